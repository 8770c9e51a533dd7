//! A fresh agent's review of finished work.

use serde_json::json;

use crate::support::*;

fn world(settings: &str, later: &[&str]) -> World {
    let world = World::new().with_github().with_claude();
    world.night(&format!("# The review is on by default.\n{settings}"));
    world.agent(&[&[&*format!("init; {FIX}; result 1")], later].concat());
    world
}

fn finding(must_fix: bool) -> String {
    answer(
        json!({"findings": [{"must_fix": must_fix, "place": "answer.txt:1", "problem": "Tell @everyone why"}]}),
    )
}

#[test]
fn a_finding_gets_one_round_of_fixes_and_stands_in_the_pr() {
    let world = world(
        "",
        &[&finding(true), "init; echo why > why.txt; yonabe done --summary Explained; result 1"],
    );
    let task = world.run(&["--dod", "THE-DOD"]);
    assert_eq!(
        (&task["status"], &task["review"]["round"], &task["cost_usd"]),
        (&json!("verified"), &json!("done"), &json!(2.1))
    );
    assert_eq!(world.runs().len(), 3);
    assert_has(world.read("args-2"), &["--tools=Read,Grep,Glob"]);
    assert_has(world.read("prompt-2"), &["THE-DOD", "+42", "conventions"]);
    assert!(!world.read("prompt-2").contains("Set the answer"));
    assert_has(world.read("prompt-3"), &["one round of fixes", "Tell @everyone why"]);
    let body = world.read("prs/1/body");
    assert_has(&body, &["**Verified:**", "must fix", "not reviewed again", "why.txt"]);
    assert!(!body.contains(" @everyone"), "{body}");
}

#[test]
fn a_pr_is_not_called_finished_while_fixes_are_due() {
    let world = world("", &[&finding(true)]);
    world.add("t", &["--now"]);
    world.yonabe(&["tick", "--once"]).ok();
    assert_eq!(world.show("t")["status"], "pending");
    assert!(world.pr_count() == 0 || !world.read("prs/1/body").contains("**Verified:**"));
}

#[test]
fn fixes_that_break_the_check_are_undone_and_fixes_that_change_nothing_are_told() {
    for (fixes, said) in
        [(&*format!("touch extra; {LIE}"), "were undone"), ("true", "changed nothing")]
    {
        let world =
            world("max_failures = 1", &[&finding(true), &format!("init; {fixes}; result 1")]);
        assert_eq!((&world.run(&[])["status"], world.runs().len()), (&json!("verified"), 3));
        assert_eq!(world.remote_git(&["diff", "--name-only", "main", "yonabe/t"]), "answer.txt");
        assert_eq!(world.remote_git(&["show", "yonabe/t:answer.txt"]), "42");
        assert_has(world.read("prs/1/body"), &["**Verified:**", said, "Set the answer"]);
    }
}

#[test]
fn suggestions_a_failed_review_and_a_cap_are_told_and_hold_nothing_up() {
    for (settings, review, said) in [
        ("", finding(false), "only suggestions"),
        ("", answer(json!({"findings": []})), "found nothing"),
        ("", "init; say Fine; result 0.1".into(), "There was no review"),
        ("max_slices = 1", finding(true), "Nothing was fixed"),
        ("max_task_usd = 1", finding(true), "There was no review"),
    ] {
        let world = world(settings, &[&review]);
        assert_eq!(outcomes(&world.run(&[])), ["verified"], "{said}");
        assert_has(world.read("prs/1/body"), &[said]);
        assert_has(world.yonabe(&["morning"]).ok().stdout, &[said]);
    }
}

#[test]
fn a_custom_agent_is_reviewed_only_on_request() {
    for (setting, runs) in [("# No word on the review.", 1), ("review = true", 2)] {
        let world = World::new();
        world.night(setting);
        world.agent(&[FIX, r#"echo '{"findings": []}'"#]);
        world.run(&[]);
        assert_eq!(world.runs().len(), runs);
    }
}
