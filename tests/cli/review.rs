//! A fresh agent's review of finished work.

use serde_json::json;

use crate::support::*;

/// The first slice does the work, and `fixes` plays in any later one.
fn world(settings: &str, review: &str, fixes: &str) -> World {
    let world = World::new().with_github().with_claude();
    world.night(settings);
    world.agent(&[&format!("init; {FIX}; result 1"), &format!("init; {fixes}; result 1")]);
    world.reviewer(review);
    world
}

fn finding(must_fix: bool) -> String {
    findings(&[(must_fix, "Tell @everyone why")])
}

#[test]
fn a_finding_gets_one_round_of_fixes_and_is_checked_again() {
    let review = format!("if [ -f why.txt ]; then {}; else {}; fi", findings(&[]), finding(true));
    let world = world("", &review, "echo why > why.txt; yonabe done --summary Explained");
    let task = world.run(&["--dod", "THE-DOD"]);
    assert_eq!(
        json!([task["status"], task["review"]["round"], task["review"]["open"], task["cost_usd"]]),
        json!(["verified", "done", [], 2.2])
    );
    assert_eq!((world.runs().len(), world.review_count()), (2, 2));
    assert_has(world.read("review-args-1"), &["--tools=Read,Grep,Glob"]);
    assert_has(world.read("review-prompt-1"), &["THE-DOD", "+42", "hard-coded", "conventions"]);
    assert!(!world.read("review-prompt-1").contains("Set the answer"));
    assert_has(world.read("prompt-2"), &["one round of fixes", "Tell @everyone why"]);
    assert_has(world.read("review-prompt-2"), &["Tell @everyone why", "Explained"]);
    let body = world.read("prs/1/body");
    assert_has(&body, &["**Verified:**", "nothing left", "Set the answer", "Explained"]);
    assert!(!body.contains(" @everyone") && !body.contains("WARNING"), "{body}");
    assert_eq!(world.json(&["morning"])["tasks"][0]["group"], "ready_for_review");
}

#[test]
fn a_finding_that_stays_open_leads_the_pr_and_is_not_ready_for_review() {
    let unanswered = format!("if [ -f why.txt ]; then init; result 0; else {}; fi", finding(true));
    for review in [finding(true), unanswered] {
        let world = world("", &review, "echo why > why.txt; yonabe done --summary Explained");
        assert_eq!(world.run(&[])["review"]["open"][0]["problem"], "Tell @everyone why");
        let body = world.read("prs/1/body");
        assert!(
            body.find("Must fix, says").unwrap() < body.find("**Verified:**").unwrap(),
            "{body}"
        );
        assert_has(world.read("prs/1/title"), &["[open finding] "]);
        assert_eq!(world.json(&["morning"])["tasks"][0]["group"], "open_findings");
    }
}

#[test]
fn a_pr_is_not_called_finished_while_fixes_are_due() {
    let world = world("", &finding(true), FIX);
    world.add("t", &["--now"]);
    world.yonabe(&["tick", "--once"]).ok();
    let task = world.show("t");
    assert_eq!(json!([task["status"], task["review"]["round"]]), json!(["pending", "due"]));
    let body = world.read("prs/1/body");
    assert!(!body.contains("**Verified:**"), "{body}");

    world.tick();
    assert_eq!(world.pr_count(), 1);
    assert_has(world.read("prs/1/body"), &["**Verified:**"]);
}

#[test]
fn fixes_that_break_the_check_are_undone_and_fixes_that_change_nothing_are_told() {
    for (fixes, said) in
        [(&*format!("touch extra; {LIE}"), "were undone"), ("true", "changed nothing")]
    {
        let world = world("max_failures = 1", &finding(true), fixes);
        assert_eq!((&world.run(&[])["status"], world.runs().len()), (&json!("verified"), 2));
        assert_eq!(world.remote_git(&["diff", "--name-only", "main", "yonabe/t"]), "answer.txt");
        assert_eq!(world.remote_git(&["show", "yonabe/t:answer.txt"]), "42");
        assert_has(world.read("prs/1/body"), &["**Verified:**", said, "Set the answer"]);
    }
}

#[test]
fn suggestions_a_failed_review_and_a_cap_are_told_and_hold_nothing_up() {
    for (settings, review, said) in [
        ("", finding(false), "only suggestions"),
        ("", findings(&[]), "found nothing"),
        ("", "init; say Fine; result 0.1".into(), "There was no review"),
        ("max_slices = 1", finding(true), "Nothing was fixed"),
        ("max_task_usd = 1", finding(true), "There was no review"),
    ] {
        let world = world(settings, &review, FIX);
        assert_eq!(outcomes(&world.run(&[])), ["verified"], "{said}");
        assert_has(world.read("prs/1/body"), &[said]);
        assert_has(world.yonabe(&["morning"]).ok().stdout, &[said]);
    }
}

#[test]
fn the_review_is_on_by_default_except_for_a_custom_agent() {
    for (world, setting, reviews) in [
        (World::new().with_claude(), "", 1),
        (World::new().with_claude(), "review = false", 0),
        (World::new(), "", 0),
        (World::new(), "review = true", 1),
    ] {
        world.night(setting);
        world.agent(&[&format!("init; {FIX}; result 1")]);
        assert_eq!(world.run(&[])["status"], "verified");
        assert_eq!(world.review_count(), reviews, "{setting}");
    }
}

#[test]
fn undone_fixes_leave_work_that_was_never_claimed_unverified() {
    let world = World::new().with_github().with_claude();
    world.agent(&["init; echo 42 > answer.txt; result 1", &format!("init; {LIE}; result 1")]);
    world.reviewer(&finding(true));
    let task = world.run(&[]);
    assert_eq!(task["review"]["round"], "undone");
    assert_eq!((&task["status"], &task["claim"]), (&json!("unverified"), &json!(null)));
}
