//! What a slice gives the agent, and what it makes of the way the agent ends.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_work_lands_on_its_own_branch_and_the_persons_checkout_is_untouched() {
    let world = World::new();
    world.write("shop/answer.txt", "my edit\n");
    let before =
        (world.git(&["rev-parse", "main"]), world.git(&["status", "--porcelain", "--branch"]));
    world.agent(&[FIX]);
    assert_eq!(world.run(&[])["branch"], "yonabe/t");
    assert_eq!(world.git(&["show", "yonabe/t:answer.txt"]), "42");
    assert_eq!(
        (world.git(&["rev-parse", "main"]), world.git(&["status", "--porcelain", "--branch"])),
        before
    );
    assert_eq!(world.read("shop/answer.txt"), "my edit\n");
    assert_has(
        world.yonabe(&["queue", "show", "t"]).stdout,
        &["local branch yonabe/t", "no remote"],
    );
}

#[test]
fn a_branch_that_exists_is_never_taken_over() {
    let world = World::new();
    world.git(&["branch", "yonabe/t"]);
    world.agent(&[FIX]);
    assert_eq!(world.run(&[])["branch"], "yonabe/t-2");
    assert_eq!(world.git(&["show", "yonabe/t:answer.txt"]), "0");
}

#[test]
fn claude_gets_its_flags_settings_and_prompt() {
    let world = World::new().with_claude().with_env("YONABE_NOW", "2026-07-20T23:00:00+09:00");
    world.night(
        r#"agent_args = [
            '--settings', '{"sandbox": {"filesystem": {"allowWrite": ["/mine"]}}}',
            '--max-turns', '9',
        ]"#,
    );
    world.agent(&[&format!("init; {FIX}; result 1.25")]);
    let task = world.run(&[
        "--model",
        "sonnet",
        "--effort",
        "high",
        "--dod",
        "THE DOD",
        "--verify",
        "THE WAY",
        "--plan",
        "- THE PLAN",
    ]);
    assert_eq!(task["cost_usd"], 1.25);
    for (flag, value) in [
        ("--model", "sonnet"),
        ("--effort", "high"),
        ("--permission-mode", "auto"),
        ("--max-budget-usd", "15"),
        ("--max-turns", "9"),
    ] {
        assert_eq!(world.agent_flag(1, flag), value);
    }
    assert_eq!(world.read("args-1").matches("--settings").count(), 1);
    let settings: Value =
        serde_json::from_str(&std::fs::read_to_string(world.agent_flag(1, "--settings")).unwrap())
            .unwrap();
    assert_eq!(
        settings["sandbox"]["filesystem"]["allowWrite"],
        json!(["/mine", world.path("yonabe/logs/tasks/t/1/outbox")])
    );
    let asked =
        ["Make the answer right", "THE DOD", "THE WAY", "THE PLAN", CHECK, "2026-07-20 23:45 JST"];
    assert_has(world.read("prompt-1"), &asked);
    assert_has(
        world.read("prompt-1"),
        &["one reviewable piece", "criticise", "Defer rather than guess"],
    );
}

#[test]
fn included_files_and_setup_reach_the_agent_and_the_check_but_no_commit() {
    let world = World::new();
    world.write("shop/.worktreeinclude", "*.local\n");
    world.commit("Include");
    world.write("shop/conf/db.local", "host\n");
    world.agent(&[
        DEFER,
        &format!("[ -f conf/db.local ] && [ $(wc -l < built) = 1 ] && git add -A && {{ {FIX}; }}"),
    ]);
    let task = world.run_with(&[
        "--setup",
        "echo x >> built",
        "--check",
        &format!("test -f built -a -f conf/db.local && {CHECK}"),
    ]);
    assert_eq!(task["status"], "verified");
    assert_eq!(world.git(&["diff", "--name-only", "main", "yonabe/t"]), "answer.txt\nnotes.txt");
}

#[test]
fn credentials_reach_agent_setup_and_check_only_through_pass_env() {
    let mut world = World::new().with_env("MY_GH_ALIAS", &fake_token());
    let names = [
        "GH_TOKEN",
        "GITHUB_TOKEN",
        "SSH_AUTH_SOCK",
        "HOMEBREW_GITHUB_API_TOKEN",
        "ANTHROPIC_API_KEY",
        "NPM_CONFIG",
    ];
    names.iter().for_each(|name| world.set_env(name, "value"));
    world.night("pass_env = ['GITHUB_TOKEN']");
    world.agent(&[FIX]);
    world.run_with(&[
        "--setup",
        "env > \"$WORLD/env-setup\"",
        "--check",
        "env > \"$WORLD/env-check\"",
    ]);
    for file in ["env-1", "env-setup", "env-check"] {
        let env = world.read(file);
        let seen: Vec<_> = names
            .into_iter()
            .filter(|name| env.lines().any(|line| line == format!("{name}=value")))
            .collect();
        assert_eq!(seen, ["GITHUB_TOKEN", "NPM_CONFIG"], "{file}");
        assert!(!env.contains("MY_GH_ALIAS"));
    }
}

#[test]
fn a_hand_off_and_its_model_reach_the_next_slice() {
    let world = World::new().with_claude();
    world.agent(&[
        &format!("init; {DEFER} --model sonnet; result 1"),
        &format!("init; {FIX}; result 2"),
    ]);
    let task = world.run(&[]);
    assert_eq!((outcomes(&task), &task["cost_usd"]), (vec!["deferred", "verified"], &json!(3.0)));
    assert_eq!([1, 2].map(|run| world.agent_flag(run, "--model")), ["opus", "sonnet"]);
    assert_has(world.read("prompt-2"), &["Half way", "Set the answer"]);
    assert_eq!(task["next_step"], "Make the answer right");
}

#[test]
fn a_question_waits_for_the_person() {
    let world = World::new();
    world.agent(&[&format!("{DEFER} --question 'Which answer?'"), FIX]);
    let task = world.run(&[]);
    assert_eq!(
        (&task["status"], &task["handoff"]["question"]),
        (&json!("waiting"), &json!("Which answer?"))
    );
    world.tick();
    assert_eq!(world.runs().len(), 1);
    world.json(&["queue", "retry", "t", "--note", "Forty-two"]);
    world.tick();
    assert_has(world.read("prompt-2"), &["Which answer?", "Forty-two"]);
    assert_eq!(world.show("t")["status"], "verified");
}

#[test]
fn inside_a_slice_nothing_changes_the_store() {
    let world = World::new();
    world.add("other", &["--at", "2099-01-01"]);
    let tries = [
        "queue add x --check true",
        "queue cancel other",
        "queue edit t --check true",
        "tick",
        "run x --check true",
        "done --task other --summary x",
    ];
    let script: String = tries
        .map(|command| format!("yonabe {command} 2>>\"$WORLD/said\"; echo $? >>\"$WORLD/codes\"\n"))
        .concat();
    world.agent(&[&(script + "export YONABE_HOME=/nowhere\n" + FIX)]);
    assert_eq!(world.run(&[])["status"], "verified");
    assert_eq!(world.read("codes"), "1\n".repeat(tries.len()));
    assert_has(world.read("said"), &["not allowed inside a slice"]);
    assert_eq!(world.show("other")["status"], "pending");
}

#[test]
fn a_forged_report_is_a_failure_and_leaks_nothing() {
    let report = "\"$YONABE_SLICE/outbox/report.json\"";
    let world = World::new();
    world.night("max_failures = 4");
    world.write("private", r#"{"done": {"summary": "PRIVATE"}}"#);
    let forgeries = [
        format!("ln -s \"$WORLD/private\" {report}"),
        format!("mkfifo {report}"),
        format!("head -c 9000000 /dev/zero > {report}"),
        format!(r#"echo '{{"done": {{"summary": "x", "status": "verified"}}}}' > {report}"#),
    ];
    let scripts = forgeries.map(|forge| format!("echo 42 > answer.txt; {forge}"));
    world.agent(&scripts.each_ref().map(String::as_str));
    let task = world.run(&[]);
    assert_eq!((outcomes(&task), &task["status"]), (vec!["failure"; 4], &json!("stopped")));
    assert!(!task.to_string().contains("PRIVATE"));
}

/// The first world in which a slice was long enough, on this machine, for `script` to make the
/// file `ready`.
fn after_a_short_slice(script: &str, settings: &str) -> World {
    let attempt = |minutes: f64| {
        let world = World::new();
        world.night(&format!("slice_minutes = {minutes}\n{settings}"));
        world.agent(&[script, FIX]);
        world.add("t", &["--now"]);
        world.yonabe(&["tick", "--once"]).ok();
        world.path("ready").exists().then_some(world)
    };
    [0.05, 0.15, 0.5, 2.0].into_iter().find_map(attempt).expect("no slice was long enough")
}

#[test]
fn the_hook_asks_the_agent_to_wrap_up_shortly_before_the_end() {
    let hook = r#"echo '{"hook_event_name": "PostToolUse"}' | yonabe hook"#;
    let script = format!(
        "early=$({hook}); until {hook} | grep . > \"$WORLD/late\"; do sleep 0.1; done; {FIX}; \
         [ -n \"$early\" ] || touch \"$WORLD/ready\""
    );
    let world = after_a_short_slice(&script, "");
    assert_eq!(outcomes(&world.show("t")), ["verified"]);
    let answer: Value = serde_json::from_str(&world.read("late")).unwrap();
    assert_eq!(answer["hookSpecificOutput"]["hookEventName"], "PostToolUse");
    assert_has(&answer["hookSpecificOutput"]["additionalContext"], &["Commit", "yonabe defer"]);
}

#[test]
fn an_agent_that_is_cut_off_has_not_failed_and_gets_its_hand_off_written() {
    let script = "echo draft > notes.txt; echo 'Working on the parser'; sleep 600 & \
                  echo $! > \"$WORLD/pid\"; touch \"$WORLD/ready\"; wait";
    let world = after_a_short_slice(script, "max_failures = 1");
    assert!(!is_alive(&world.path("pid")));
    world.night("max_failures = 1");
    world.tick();
    assert_eq!(outcomes(&world.show("t")), ["out_of_time", "verified"]);
    assert_has(
        world.read("prompt-2"),
        &["ran out of time", "Working on the parser", "notes.txt (+1 -0)"],
    );
}

#[test]
fn failures_in_a_row_stop_a_task_and_its_work_is_kept() {
    let world = World::new();
    world.agent(&["echo x >> notes.txt; echo 'out of ideas' >&2; exit 1"]);
    let task = world.run(&[]);
    assert_eq!(
        (outcomes(&task), &task["status"], &task["failures"]),
        (vec!["failure"; 3], &json!("stopped"), &json!(3))
    );
    assert_has(&task["handoff"]["reason"], &["out of ideas"]);
    assert_eq!(world.git(&["show", "yonabe/t:notes.txt"]), "x\nx\nx");
}

#[test]
fn a_failing_setup_costs_no_attempt_and_leaves_no_commit() {
    let world = World::new();
    world.agent(&[FIX]);
    let task = world.run(&["--setup", "touch junk; echo 'no registry'; test -f \"$WORLD/online\""]);
    assert_eq!(
        (outcomes(&task), &task["status"], &task["failures"]),
        (vec!["environment_fault"], &json!("pending"), &json!(0))
    );
    assert_has(
        world.yonabe(&["queue", "show", "t"]).stdout,
        &["setup command did not succeed", "no registry"],
    );
    world.write("online", "");
    world.json(&["queue", "retry", "t"]);
    world.tick();
    assert_eq!(world.git(&["diff", "--name-only", "main", "yonabe/t"]), "answer.txt");
}

#[test]
fn a_required_sandbox_that_is_missing_keeps_the_agent_from_running() {
    let world = World::new();
    world.night("sandbox = 'required'");
    assert_eq!(outcomes(&world.run(&[])), ["environment_fault"]);
    assert!(world.runs().is_empty());
}

#[test]
fn a_second_tick_exits_at_once_and_cancel_ends_the_slice() {
    let world = World::new();
    world.agent(&["echo draft > notes.txt; touch \"$WORLD/started\"; sleep 600"]);
    world.add("t", &["--now"]);
    let first = world.spawn(&["tick"]);
    world.wait_for_file("started");
    assert_eq!(world.json(&["tick"])["busy"], true);
    assert_has(world.yonabe(&["queue", "edit", "t", "--priority", "1"]).error(), &["is running"]);
    world.json(&["queue", "cancel", "t"]);
    Ran::wait(first).ok();
    assert_eq!((world.runs().len(), &world.show("t")["status"]), (1, &json!("cancelled")));
    assert_eq!(world.git(&["show", "yonabe/t:notes.txt"]), "draft");
}

#[test]
fn ctrl_c_saves_the_work_and_does_not_leave_the_task_to_the_timer() {
    let world = World::new();
    world.agent(&["echo draft > notes.txt; touch \"$WORLD/started\"; sleep 600"]);
    let run = world.spawn(&["run", "x", "--id", "t", "--check", CHECK]);
    world.wait_for_file("started");
    signal(run.id(), Signal::INT);
    assert_eq!(Ran::wait(run).code, Some(3));
    assert_eq!(world.show("t")["status"], "stopped");
    assert_eq!(world.git(&["show", "yonabe/t:notes.txt"]), "draft");
}

#[test]
fn an_agent_on_the_default_branch_gets_no_commit_there() {
    let world = World::new();
    world.git(&["checkout", "-qb", "elsewhere"]);
    world.agent(&[&format!("git checkout -q main; {FIX}")]);
    assert_eq!(world.run(&[])["status"], "verified");
    assert_eq!(
        ["main:answer.txt", "yonabe/t:answer.txt"].map(|file| world.git(&["show", file])),
        ["0", "42"]
    );
}

#[test]
fn hooks_that_the_agent_wrote_never_run_as_the_runner() {
    let world = World::new().with_github();
    world.git(&["config", "core.hooksPath", ".hooks"]);
    let hooks = "pre-commit post-checkout reference-transaction pre-push";
    world.agent(&[&format!(
        "mkdir .hooks; for h in {hooks}; do printf '#!/bin/sh\\ntouch \"$WORLD/ran\"' > \
             .hooks/$h; chmod +x .hooks/$h; done; {FIX}"
    )]);
    assert_eq!(world.run(&[])["pr_state"], "open");
    assert!(!world.path("ran").exists());
}

#[test]
fn a_person_can_defer_and_finish_a_task() {
    let world = World::new();
    world.add("t", &["--now"]);
    world.json(&["defer", "--task", "t", "--reason", "I began", "--next-step", "Ask me"]);
    world.agent(&[&format!("{DEFER} --question 'Help?'")]);
    world.tick();
    assert_has(world.read("prompt-1"), &["I began", "Ask me"]);

    assert_has(
        world.yonabe(&["done", "--task", "t", "--summary", "Surely"]).error(),
        &["check fails"],
    );
    world.git(&["checkout", "-q", "yonabe/t"]);
    world.write("shop/answer.txt", "42\n");
    world.commit("By hand");
    assert_eq!(world.json(&["done", "--task", "t", "--summary", "By hand"])["status"], "verified");
    assert_eq!(world.runs().len(), 1);

    world.add("elsewhere", &[]);
    assert_eq!(
        world.json(&["done", "--task", "elsewhere", "--summary", "x"])["status"],
        "unverified"
    );
    assert_eq!(world.yonabe(&["done", "--summary", "x"]).code, Some(2));
}

#[test]
fn secrets_reach_neither_logs_nor_the_store() {
    let world = World::new();
    world.write("token", &fake_token());
    let print = "cat \"$WORLD/token\"; echo";
    world.agent(&[&format!("{print}; echo 42 > answer.txt; yonabe done --summary \"$({print})\"")]);
    let task = world.run_with(&["--check", print]);
    assert_eq!(task["claim"]["summary"], "[REDACTED]");
    let found =
        Ran::of(world.command("grep").args(["-rl", &fake_token()]).arg(world.path("yonabe")), "");
    assert_eq!((found.code, found.stdout.as_str()), (Some(1), ""));
}
