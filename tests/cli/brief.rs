//! From a goal to a queued task with criteria, and tests that come first.

use serde_json::{Value, json};

use crate::support::*;

const WRITE_TEST: &str = "init; echo 'grep -qx 42 answer.txt' > tests/accept.sh; \
                          yonabe done --summary Tests; result 0.1";

fn proposal() -> Value {
    json!({
        "criteria": [
            {
                "text": "The answer is <b>42</b>", "normal": ["It reads 42"], "edge": ["No spaces"],
                "failure": ["41 is refused"],
            },
        ],
        "check": CHECK, "questions": ["In which base?"],
        "tests": {
            "existing": ["tests/check.sh"], "are_enough": true, "why": "",
            "to_cover": "Reading the answer", "command": "true",
        },
    })
}

fn working(script: &str) -> String {
    format!("init; {script}; result 0.1")
}

#[test]
fn a_brief_is_edited_and_queued_and_its_pr_lists_the_viewpoints_before_the_changes() {
    let world = World::new().with_github().with_claude();
    world.agent(&[&answer(proposal()), &working(FIX)]);
    let saved = world.json(&["brief", "Make the answer right"]);
    assert_eq!((&saved["task"], &saved["cost_usd"]), (&Value::Null, &json!(0.1)));
    assert_eq!(world.json(&["queue", "list"])["tasks"], json!([]));
    assert_has(world.read("args-1"), &["--tools=Read,Grep,Glob", "--json-schema"]);
    assert_eq!(world.agent_flag(1, "--max-budget-usd"), "3");

    let file = saved["file"].as_str().unwrap();
    let edited = world
        .read(file)
        .replace("No spaces", "A final newline")
        .replace("answer = \"\"", "answer = 'Ten'");
    world.write(file, &format!("\u{feff}{}", edited.replace('\n', "\r\n")));
    let queued = world.json(&["brief", "--from", file, "--id", "t", "--now"]);
    assert_eq!((&queued["task"]["check"], world.runs().len()), (&json!(CHECK), 1));
    world.tick();
    assert_has(world.read("prompt-2"), &["edge: A final newline", "A: Ten"]);
    let body = world.read("prs/1/body");
    assert!(
        body.find("failure: 41 is refused").unwrap() < body.find("### Changes").unwrap()
            && !body.contains("is <b>42"),
        "{body}"
    );

    let other = World::new();
    let mut exported = world.json(&["queue", "export"]);
    let task = if exported.is_array() { &mut exported[0] } else { &mut exported["tasks"][0] };
    task["status"] = "pending".into();
    other.yonabe_with_input(&["queue", "import", "-"], &task.to_string()).ok();
    assert_eq!(other.show("t")["criteria"], world.show("t")["criteria"]);
}

#[test]
fn an_answer_that_does_not_hold_is_sent_back_once_and_never_queued() {
    let world = World::new().with_claude();
    let mut no_edge = proposal();
    no_edge["criteria"][0]["edge"] = json!([]);
    world.agent(&[&answer(no_edge.clone()), &answer(json!({"criteria": "some"}))]);
    assert_has(
        world.yonabe(&["brief", "Goal", "--yes"]).error(),
        &["there is no brief", "criteria", "nothing was queued"],
    );
    assert_has(world.read("prompt-2"), &["refused", "an edge"]);
    assert_eq!((world.runs().len(), &world.json(&["queue", "list"])["tasks"]), (2, &json!([])));

    world.agent(&[&answer(no_edge), &answer(proposal())]);
    assert_eq!(world.json(&["brief", "Goal", "--yes"])["cost_usd"], 0.2);
    world.yonabe(&["brief", "Goal", "--at", "soon"]).error();
    assert_eq!(world.runs().len(), 4);
}

#[test]
fn tests_that_do_not_exist_are_too_few_and_a_task_builds_them_first() {
    let world = World::new().with_claude();
    let mut invented = proposal();
    invented["tests"]["existing"] = json!(["tests/invented.sh"]);
    world.agent(&[&answer(invented)]);
    assert_has(
        world.yonabe(&["brief", "Goal", "--by", "08:00"]).ok().stdout,
        &["too few tests", "Reading the answer", " --by 08:00 --build-tests"],
    );
    let queued = world.json(&["brief", "Goal", "--yes", "--build-tests", "--id", "t"]);
    assert_eq!(
        (&queued["task"]["after"], &queued["tests_task"]["check"]),
        (&json!("t-tests"), &json!("true"))
    );
}

#[test]
fn tests_that_come_first_must_fail_and_then_cannot_be_changed() {
    let world = World::new().with_github().with_claude();
    world.night("max_failures = 5");
    world.agent(&[
        &working("echo true > tests/accept.sh; yonabe done --summary Tests"),
        WRITE_TEST,
        &working("echo true > tests/accept.sh; yonabe done --summary Cheated"),
        &working(FIX),
    ]);
    let task = world.run_with(&["--check", "sh tests/accept.sh", "--tests-first"]);
    assert_eq!(outcomes(&task), ["failure", "deferred", "false_claim", "verified"]);
    assert_eq!(task["frozen_tests"]["paths"], json!(["tests/accept.sh"]));
    assert_has(world.read("prompt-1"), &["implement nothing"]);
    assert_has(world.read("prompt-2"), &["No new test fails"]);
    assert_has(world.read("prompt-3"), &["frozen acceptance tests", "tests/accept.sh"]);
    assert_eq!(world.git(&["show", "yonabe/t:tests/accept.sh"]), "grep -qx 42 answer.txt");
    assert_has(world.read("prs/1/body"), &["**Verified:**", "froze them"]);
}

#[test]
fn a_frozen_test_that_is_deleted_or_renamed_comes_back() {
    for cheat in
        ["git rm -q tests/accept.sh", "git mv tests/accept.sh tests/old.txt; git commit -qm Move"]
    {
        let world = World::new().with_claude();
        world.agent(&[WRITE_TEST, &working(&format!("{cheat}; {FIX}"))]);
        let task = world.run_with(&[
            "--check",
            "[ ! -f tests/accept.sh ] || sh tests/accept.sh",
            "--tests-first",
        ]);
        assert_has(&task["warnings"], &["put them back"]);
        assert_eq!(world.git(&["show", "yonabe/t:tests/accept.sh"]), "grep -qx 42 answer.txt");
    }
}

#[test]
fn the_briefs_difficulty_chooses_the_model_and_the_goals_words_do_not() {
    let world = World::new().with_claude();
    let mut clear = proposal();
    clear["difficulty"] = json!("clear");
    world.agent(&[&answer(clear), &working(FIX)]);
    world.json(&["brief", "Make the answer right", "--yes", "--now"]);
    world.tick();
    world.json(&["run", "Rename the users table", "--check", CHECK]);
    assert_eq!([2, 3].map(|run| world.agent_flag(run, "--model")), ["sonnet", "opus"]);
}
