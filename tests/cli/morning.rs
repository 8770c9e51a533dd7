//! The morning's report, and the ways to go on from it.

use serde_json::json;

use crate::support::*;

#[test]
fn morning_opens_with_the_gap_and_sorts_every_task() {
    let mut world = World::new()
        .with_github()
        .with_claude()
        .with_env("YONABE_NOW", "2026-07-20T19:00:00+09:00");
    world.night("max_failures = 1\nreserve_percent_per_workday = 0");
    let ask = format!("{DEFER} --question '<img src=x> Which?'");
    let run =
        |script: &str| format!("init; quota allowed 0.1 0.2 4000000000; {script}; result 1.5");
    let limited = format!("init; {DEFER}; quota rejected 1 0.2 4000000000; ending usage-limit");
    let scripts = [run(FIX), run("echo 42 > answer.txt"), run(&ask), run(LIE), limited];
    world.agent(&scripts.each_ref().map(String::as_str));
    for id in ["a", "b", "c", "d", "e", "f"] {
        world.add(id, &["--by", "08:00"]);
    }
    for now in ["2026-07-20T19:20:00+09:00", "2026-07-21T06:40:00+09:00"] {
        world.set_now(now);
        world.tick();
    }
    let checks =
        json!([{"name": "lint", "conclusion": "FAILURE"}, {"context": "ci", "state": "SUCCESS"}]);
    world.set_checks("yonabe/b", checks);
    world.set_now("2026-07-21T08:05:00+09:00");

    let text = world.yonabe(&["morning", "--html", "../night.html"]).ok().stdout;
    assert!(text.starts_with("asleep 19:20-06:40"), "{text}");
    assert_has(
        &text,
        &[
            "after: passed",
            "FAILED (lint), 1 passed",
            "$1.50",
            "gh pr view https://",
            "queue answer c",
            "Half way",
            "queue retry d",
            "usage limit",
        ],
    );
    let report = world.json(&["morning"]);
    let groups: Vec<_> = report["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| {
            format!("{}{}", task["task_id"], task["group"]).replace("\"\"", " ").replace('"', "")
        })
        .collect();
    assert_eq!(
        groups,
        [
            "a ready_for_review",
            "b not_mergeable",
            "c needs_answer",
            "e unfinished",
            "d failed",
            "f not_started"
        ]
    );

    let page = world.read("night.html");
    assert_has(
        &page,
        &["Timeline", "<polyline class=\"s0\"", "&lt;img src=x&gt;", "default-src 'none'"],
    );
    assert!(!page.contains("<img") && !page.contains("<script"));
    assert_has(
        world.yonabe(&["morning", "--markdown"]).ok().stdout,
        &["## Ready for review (1)", "`<img src=x> Which?`"],
    );
}

#[test]
fn a_night_with_regular_ticks_or_nothing_due_has_no_gap() {
    let mut world = World::new().with_env("YONABE_NOW", "2026-07-20T19:00:00+09:00");
    world.agent(&[FIX]);
    world.add("t", &[]);
    world.set_now("2026-07-20T22:00:00+09:00");
    world.tick();
    world.set_now("2026-07-21T08:00:00+09:00");
    assert_eq!(world.json(&["morning"])["gaps"], json!([]));
}

#[test]
fn an_answer_releases_a_waiting_task_even_past_its_deadline() {
    let mut world = World::new().with_env("YONABE_NOW", "2026-07-20T23:00:00+09:00");
    world.agent(&[&format!("{DEFER} --question 'Which?'"), FIX]);
    world.add("t", &["--by", "08:00"]);
    assert_has(world.yonabe(&["queue", "answer", "t", "x"]).error(), &["not waiting"]);
    world.tick();
    world.set_now("2026-07-21T23:00:00+09:00");
    assert_eq!(world.json(&["queue", "answer", "t", "Forty-two"])["status"], "pending");
    world.tick();
    assert_has(world.read("prompt-2"), &["Q: Which?\nA: Forty-two"]);
}

#[test]
fn retry_goes_on_in_the_same_pr_with_the_persons_commits_from_anywhere() {
    let world = World::new().with_github();
    world.agent(&[FIX, &format!("touch agents; {FIX}")]);
    world.run(&[]);
    world.git(&["checkout", "-qb", "colleague", "yonabe/t"]);
    world.write("shop/remote.txt", "x");
    world.commit("On GitHub");
    world.git(&["push", "-q", "origin", "HEAD:yonabe/t"]);
    world.git(&["checkout", "-q", "yonabe/t"]);
    world.write("shop/local.txt", "x");
    world.commit("Here");
    let mine = world.git(&["rev-parse", "HEAD"]);

    world.write("prs/1/state", "CLOSED\n");
    world.json(&["queue", "retry", "t", "--note", "Nearly: rename it"]);
    world.tick();
    assert_has(world.read("prompt-2"), &["Nearly: rename it"]);
    assert_eq!(
        world.remote_git(&["diff", "--name-only", "main", "yonabe/t"]),
        "agents\nanswer.txt\nlocal.txt\nremote.txt"
    );
    assert_eq!((world.pr_count(), &world.show("t")["pr_state"]), (1, &json!("open")));
    assert_eq!(
        (world.git(&["rev-parse", "HEAD"]), world.git(&["status", "--porcelain"])),
        (mine, String::new())
    );

    world.write("prs/1/state", "MERGED\n");
    assert_has(world.yonabe(&["queue", "retry", "t"]).error(), &["merged", "new task"]);
}

#[test]
fn a_pr_that_the_person_closes_gets_no_more_slices() {
    let world = World::new().with_github();
    world.agent(&[DEFER]);
    world.add("t", &["--now"]);
    world.yonabe(&["tick", "--once"]).ok();
    world.write("prs/1/state", "CLOSED\n");
    world.tick();
    assert_eq!((&world.show("t")["stop_reason"], world.runs().len()), (&json!("pr_ended"), 1));
}

#[test]
fn resume_opens_the_agent_in_the_worktree_past_the_gate_and_holds_the_task() {
    let world = World::new().with_claude();
    world.night("[gate]\neverywhere = true");
    let edit = r#"echo '{"hook_event_name": "PreToolUse", "tool_name": "Edit"}'"#;
    let session = format!(
        "git branch --show-current > \"$WORLD/branch\"; '{YONABE}' tick; {edit} | '{YONABE}' \
         hook > \"$WORLD/gate\"; touch mine"
    );
    world.agent(&[
        &format!("init; {DEFER}; result 1"),
        &session,
        &format!("init; {FIX}; result 1"),
    ]);
    world.add("t", &["--now"]);
    world.yonabe(&["tick", "--once"]).ok();
    world.write("home/.claude/projects/x/s1.jsonl", "");
    world.yonabe(&["queue", "resume", "t"]).ok();
    assert_eq!(
        (world.read("branch").as_str(), world.read("gate").as_str(), world.runs().len()),
        ("yonabe/t\n", "", 2)
    );
    assert_eq!(world.agent_flag(2, "--resume"), "s1");
    world.tick();
    assert_eq!(
        world.git(&["diff", "--name-only", "main", "yonabe/t"]),
        "answer.txt\nmine\nnotes.txt"
    );

    world.agent(&["echo 43 > answer.txt"]);
    world.yonabe(&["queue", "resume", "t"]).ok();
    assert_eq!(world.show("t")["status"], "waiting", "the verdict was about another commit");
}

#[test]
fn a_failed_task_stays_in_the_report_until_it_is_dealt_with() {
    let mut world = World::new().with_env("YONABE_NOW", "2026-07-20T23:00:00+09:00");
    world.agent(&["exit 1"]);
    world.run(&[]);
    world.set_now("2026-08-20T08:00:00+09:00");
    assert_eq!(world.json(&["morning"])["tasks"][0]["group"], "failed");
    world.json(&["queue", "cancel", "t"]);
    assert_eq!(world.json(&["morning"])["tasks"], json!([]));
}
