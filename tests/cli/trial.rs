//! `yonabe check`, and a machine with no sandbox. tests/real has both with one.

use serde_json::{Value, json};

use crate::support::*;

const ASK: &str = "yonabe check --json >> \"$WORLD/answers\"; echo $? >> \"$WORLD/codes\"";

fn answers(world: &World) -> Vec<Value> {
    let text = world.read("answers");
    serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect()
}

#[test]
fn it_says_whether_the_present_work_would_be_verified_and_leaves_that_work_alone() {
    let world = World::new();
    world.agent(&[&format!(
        "echo 41 > answer.txt; {ASK}; echo true > tests/check.sh; {ASK}
         git checkout -q tests; echo 42 > answer.txt; {ASK}
         git status --porcelain > \"$WORLD/status\"; {FIX}"
    )]);
    assert_eq!(world.run(&[])["status"], "verified");
    let [red, weakened, green] = &answers(&world)[..] else { panic!() };
    assert_has(&red["text"], &["would not be verified: the check fails", "wanted 42, got 41"]);
    assert_has(&weakened["text"], &["would not be verified", "tests/check.sh"]);
    assert_eq!(green["would_be_verified"], true);
    assert_eq!(world.read("codes"), "3\n3\n0\n");
    assert_eq!(world.read("status"), " M answer.txt\n");
    assert_has(world.read("prompt-1"), &["run `yonabe check`"]);
}

#[test]
fn its_answer_is_never_the_verdict() {
    let world = World::new();
    world.night("max_slices = 1");
    world.agent(&[&format!("echo 42 > answer.txt; {ASK}; {LIE}")]);
    assert_eq!(outcomes(&world.run(&[])), ["false_claim"]);
    assert_eq!(world.read("codes"), "0\n");
}

#[test]
fn it_takes_no_command_and_answers_only_the_agent_of_a_task_with_a_check() {
    let world = World::new();
    assert_has(world.yonabe(&["check"]).stderr, &["only the agent of a running slice"]);
    let forged = "echo \"touch '$WORLD/ran'\" > \"$YONABE_SLICE/outbox/check-1\"";
    world.agent(&[&format!(
        "{forged}; {ASK}; yonabe check true; echo $? >> \"$WORLD/codes\"; {FIX}"
    )]);
    world.run_with(&["--dod", "It is 42", "--verify", "Read it"]);
    assert_has(&answers(&world)[0]["error"], &["this task has no check"]);
    assert_eq!(world.read("codes"), "1\n2\n");
    assert!(!world.path("ran").exists() && !world.read("prompt-1").contains("yonabe check"));
}

#[test]
fn a_waiting_agent_is_not_silent_and_one_that_was_cut_off_gets_the_same_run() {
    let world = World::new().with_claude();
    world.night("silence_minutes = 0.05");
    // Only the first run on the work is slow.
    let check = format!(
        "{CHECK} && echo >> \"$WORLD/passes\" && {{ ! mkdir \"$WORLD/slow\" || sleep 4; }}"
    );
    let first =
        "yonabe check & until [ -d \"$WORLD/slow\" ]; do say Waiting; sleep 0.1; done; kill $!";
    let count = "wc -l < \"$WORLD/passes\" >> \"$WORLD/counts\"; say Asked";
    world.agent(&[&format!(
        "init; echo 42 > answer.txt; {first}; {ASK}; {count}; {ASK}; {count}; {FIX}; result 0.1"
    )]);
    assert_eq!(outcomes(&world.run_with(&["--check", &check])), ["verified"]);
    let counts: Vec<u32> = world.read("counts").split_whitespace().flat_map(str::parse).collect();
    assert!(counts[0] > 0 && counts[1] == 2 * counts[0], "{counts:?}");
}

#[test]
fn it_tells_whether_tests_that_come_first_would_be_frozen() {
    let world = World::new();
    world.write("shop/answer.txt", "42\n");
    world.commit("Pass");
    world.night("max_slices = 1");
    let test = "echo 'test -f feature || exit 1' >> tests/check.sh";
    world.agent(&[&format!("{ASK}; {test}; {ASK}; yonabe done --summary Tests")]);
    world.run(&["--tests-first"]);
    assert_has(&answers(&world)[0]["text"], &["would not be frozen"]);
    assert_has(&answers(&world)[1]["text"], &["would be frozen"]);
}

#[test]
fn with_no_sandbox_on_the_machine_auto_warns_and_required_parks() {
    if cfg!(target_os = "macos") {
        return eprintln!("every Mac has sandbox-exec");
    }
    let world = World::new();
    world.agent(&[FIX]);
    world.night("check_sandbox = 'required'");
    let task = world.run(&[]);
    assert_eq!((outcomes(&task), &task["failures"]), (vec!["environment_fault"], &json!(0)));
    assert!(world.runs().is_empty());
    for command in [&["doctor"][..], &["queue", "preflight"]] {
        let ran = world.yonabe(&[&["--json"], command].concat());
        assert_ne!(ran.code, Some(0));
        assert_has(ran.stdout, &["bubblewrap is not installed", "apt install bubblewrap"]);
    }

    world.night("check_sandbox = 'auto'");
    world.json(&["queue", "retry", "t", "--now"]);
    world.tick();
    let task = world.show("t");
    assert_eq!(task["status"], "verified");
    assert_has(&task["warnings"], &["ran without a sandbox", "bubblewrap is not installed"]);
}

#[test]
fn a_url_for_a_domain_and_a_pattern_for_a_path_are_named() {
    let world = World::new();
    world.night("[projects.shop]\npath = '.'\ndomains = ['https://pypi.org/']");
    assert_has(world.yonabe(&["status"]).error(), &["projects.shop.domains", "no host name"]);
    world.night("[projects.shop]\npath = '.'\nsandbox_write = ['$HOME/.tool']");
    assert_has(world.yonabe(&["status"]).error(), &["projects.shop.sandbox_write", "with ~"]);
}
