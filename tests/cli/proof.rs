//! What counts as verified, and what a reviewer is warned of.

use serde_json::json;

use crate::support::*;

const DONE: &str = "yonabe done --summary 'Done'";

#[test]
fn a_false_done_is_a_failure_whose_output_feeds_the_next_slice() {
    let world = World::new();
    world.agent(&[LIE, FIX]);
    let task = world.run(&[]);
    assert_eq!(outcomes(&task), ["false_claim", "verified"]);
    assert_eq!(json!([task["failures"], task["warnings"], task["handoff"]]), json!([0, [], null]));
    assert_has(world.read("prompt-2"), &["wanted 42, got 41"]);
}

#[test]
fn the_check_sees_only_what_is_committed() {
    let world = World::new();
    world.night("max_failures = 1");
    world.agent(&[&format!("echo built > .gitignore; touch built; {DONE}")]);
    assert_eq!(outcomes(&world.run_with(&["--check", "test -f built"])), ["false_claim"]);
}

#[test]
fn a_check_that_passed_before_proves_only_a_refactor() {
    for (kind, status) in [("feature", "unverified"), ("refactor", "verified")] {
        let world = World::new();
        world.agent(&[FIX]);
        let task = world.run_with(&["--check", "true", "--kind", kind]);
        assert_eq!(task["status"], status);
        assert_has(&task["warnings"], &["already passed on the base"]);
    }
}

#[test]
fn new_tests_prove_a_change_only_if_they_fail_without_it() {
    for (test, status) in [("grep -q 42 answer.txt", "verified"), ("true", "unverified")] {
        let world = World::new();
        world.agent(&[&format!("echo '{test}' > tests/new.t; {FIX}")]);
        let task = world
            .run_with(&["--check", "for t in tests/*.t; do [ ! -f $t ] || sh $t || exit 1; done"]);
        assert_eq!(task["status"], status);
    }
}

#[test]
fn without_done_a_check_or_a_diff_the_work_is_unverified() {
    for (script, flags) in [
        ("echo 42 > answer.txt", &["--check", CHECK][..]),
        (FIX, &["--dod", "d", "--verify", "v"]),
        (DONE, &["--check", "true", "--kind", "refactor"]),
    ] {
        let world = World::new();
        world.agent(&[script]);
        assert_eq!(outcomes(&world.run_with(flags)), ["unverified"], "{script}");
    }
}

#[test]
fn edits_to_tests_and_to_what_the_check_runs_are_warnings() {
    let world = World::new();
    world.agent(&[&format!(
        "echo true > tests/check.sh; echo '{{}}' > package.json; touch tests/new.sh; {DONE}"
    )]);
    let warnings = &world.run(&[])["warnings"];
    assert_eq!(warnings[0], "Existing tests were edited or removed: tests/check.sh");
    assert_eq!(warnings[1], "Files that decide what the check runs were edited: package.json");
}

#[test]
fn a_default_branch_that_moved_is_a_warning() {
    let world = World::new();
    world.agent(&[&format!(
        "echo 42 > answer.txt; git commit -qam x; git update-ref refs/heads/main HEAD; {DONE}"
    )]);
    let task = world.run(&[]);
    assert_eq!(task["status"], "verified");
    assert_has(&task["warnings"], &["default branch main moved"]);
}

#[test]
fn a_change_that_breaks_setup_is_the_agents_failure() {
    let world = World::new();
    world.night("max_failures = 1");
    world.agent(&[&format!("touch broken; {FIX}")]);
    assert_eq!(outcomes(&world.run(&["--setup", "test ! -f broken"])), ["false_claim"]);
}

#[test]
fn a_setup_fault_during_the_check_does_not_pay_for_the_agent_again() {
    let world = World::new();
    world.agent(&[&format!("touch \"$WORLD/offline\"; {FIX}")]);
    assert_eq!(outcomes(&world.run(&["--setup", "test ! -f \"$WORLD/offline\""])), ["open"]);
    world.remove("offline");
    world.json(&["queue", "retry", "t"]);
    world.tick();
    assert_eq!((outcomes(&world.show("t")), world.runs().len()), (vec!["verified"], 1));
}

#[test]
fn a_sparse_checkout_does_not_narrow_the_check_or_the_commit() {
    let world = World::new();
    world.write("shop/other/part", "whole\n");
    world.commit("Part");
    world.git(&["sparse-checkout", "set", "tests"]);
    world.agent(&[&format!("mkdir new; touch new/file; {FIX}")]);
    assert_eq!(
        world.run_with(&["--check", &format!("test -f other/part && {CHECK}")])["status"],
        "verified"
    );
    assert_eq!(world.git(&["diff", "--name-only", "main", "yonabe/t"]), "answer.txt\nnew/file");
}

#[test]
fn what_setup_changes_is_not_the_agents_diff() {
    let world = World::new();
    world.agent(&[DONE]);
    let task = world.run_with(&[
        "--check",
        "true",
        "--kind",
        "refactor",
        "--setup",
        "echo regenerated > answer.txt",
    ]);
    assert_eq!(task["status"], "unverified");
    assert_has(&task["warnings"], &["diff is empty"]);
}

#[test]
fn inline_tests_helper_scripts_and_work_left_behind_are_warnings() {
    let world = World::new();
    let tests = "fn a() {}\n#[test]\nfn holds() {\n    assert!(a());\n}\n";
    for (path, text) in [
        ("run.sh", "sh scripts/inner.sh"),
        ("scripts/inner.sh", "false"),
        ("src/weak.rs", tests),
        ("src/more.rs", tests),
    ] {
        world.write(&format!("shop/{path}"), text);
    }
    world.commit("More");
    let edits = "echo true > scripts/inner.sh; echo 'fn a() {}' > src/weak.rs; echo '#[test] fn \
             more() {}' >> src/more.rs";
    world.agent(&[&format!("{edits}; git init -q app; touch app/main.c; {DONE}")]);
    let warnings = &world.run_with(&["--check", "sh run.sh"])["warnings"];
    assert_has(
        warnings,
        &["removed: src/weak.rs\"", "edited: scripts/inner.sh\"", "uncommitted: app/"],
    );
}

#[test]
fn a_check_whose_program_is_missing_pays_for_no_agent() {
    let world = World::new();
    assert_eq!(outcomes(&world.run_with(&["--check", "pytset -q"])), ["environment_fault"]);
    assert!(world.runs().is_empty());
}
