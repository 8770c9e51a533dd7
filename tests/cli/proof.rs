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
        assert_eq!(task["warnings"].to_string().contains("already passed"), kind == "feature");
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
        "echo 42 > answer.txt; git -C \"$WORLD/shop\" commit -qm x --allow-empty; {DONE}"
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
fn a_check_that_cannot_run_pays_for_no_agent_and_fails_preflight() {
    for (check, cause) in [
        ("pytset -q", "`pytset` is not installed"),
        (".venv/bin/pytest", "`.venv/bin/pytest` is not installed"),
        ("cd tests && jest; exit 1", "`jest` is not installed"),
        ("if true; then", "does not understand it"),
        ("grep -qx\u{a0}42 answer.txt", "U+00A0"),
        ("echo Waiting for file changes; sleep 600", "watch mode"),
    ] {
        let world = World::new();
        world.night("check_minutes = 0.05");
        world.json(&["queue", "add", "x", "--id", "t", "--now", "--check", check]);
        let preflight = world.yonabe(&["queue", "preflight"]);
        assert_eq!(preflight.code, Some(1));
        assert_has(preflight.stdout, &[cause]);
        world.tick();
        assert_eq!(
            (outcomes(&world.show("t")), world.runs().len()),
            (vec!["environment_fault"], 0)
        );
        assert_has(world.yonabe(&["queue", "show", "t"]).ok().stdout, &[cause]);
    }
}

#[test]
fn a_check_that_lacks_what_the_task_may_write_is_red() {
    let world = World::new();
    let test =
        "printf '#!/bin/sh\\n[ $CI ] && grep -q 42 answer.txt' > tests/new; chmod +x tests/new";
    world.agent(&[&format!("{test}; {FIX}")]);
    let task = world.run_with(&["--check", "tests/new"]);
    assert_eq!(json!([task["status"], task["proof"]["kind"]]), json!(["verified", "exit_code"]));
    assert_has(world.yonabe(&["queue", "show", "t"]).ok().stdout, &["the weaker kind"]);
}

#[test]
fn editing_the_checks_script_proves_nothing() {
    for (base, edit, outcome) in [
        (CHECK, "echo true > ci.sh; touch code", "false_claim"),
        (CHECK, "echo true > tests/check.sh; touch code", "false_claim"),
        ("true", "echo 'test -f code' > ci.sh; touch code", "unverified"),
        (CHECK, "echo '# Why' >> ci.sh; echo 42 > answer.txt", "verified"),
    ] {
        let world = World::new();
        world.night("max_failures = 1");
        world.write("shop/ci.sh", &format!("{base}\n"));
        world.commit("Script");
        world.agent(&[&format!("{edit}; {DONE}")]);
        assert_eq!(outcomes(&world.run_with(&["--check", "sh ci.sh"])), [outcome], "{edit}");
    }
}

#[test]
fn a_check_that_passes_only_once_is_not_held_against_the_agent() {
    let world = World::new();
    world.agent(&[FIX]);
    assert_eq!(outcomes(&world.run_with(&["--check", "mkdir ~/database"])), ["open"]);
    assert_has(world.yonabe(&["queue", "show", "t"]).ok().stdout, &["leave something behind"]);
}

#[test]
fn copied_build_output_does_not_stand_in_for_a_build() {
    for (output, check) in [
        ("dist/answer", "[ -f dist/answer ] || { mkdir dist; cp answer.txt dist/answer; }"),
        ("answer", "[ answer -nt answer.txt ] || cp answer.txt answer"),
    ] {
        let world = World::new();
        world.night("max_failures = 1");
        world.write("shop/.gitignore", &format!("/{output}\n"));
        world.write("shop/.worktreeinclude", &format!("/{output}\n"));
        world.commit("Build");
        world.write(&format!("shop/{output}"), "0\n");
        world.agent(&[LIE]);
        let check = format!("{check}; grep -qx 0 {output}");
        assert_eq!(
            outcomes(&world.run_with(&["--check", &check, "--kind", "refactor"])),
            ["false_claim"]
        );
    }
}

#[test]
fn conflict_markers_are_unfinished_work() {
    let world = World::new();
    let markers = "printf '<<<<<<< ours\\n=======\\n>>>>>>> theirs\\n' > notes.md";
    world.agent(&[&format!("{markers}; {FIX}"), &format!("echo both > notes.md; {DONE}")]);
    let task = world.run(&[]);
    assert_eq!((outcomes(&task), &task["warnings"]), (vec!["false_claim", "verified"], &json!([])));
    assert_has(world.read("prompt-2"), &["conflict markers are left in notes.md"]);
}

#[test]
fn line_endings_alone_are_no_work() {
    let world = World::new();
    world.write("shop/windows.txt", "a\r\nb\r\n");
    world.commit("Windows");
    world.write("shop/.gitattributes", "windows.txt text\n");
    world.git(&["add", ".gitattributes"]);
    world.git(&["commit", "-qm", "Attributes"]);
    world.agent(&[&format!(
        "touch windows.txt; printf '0\\r\\n' > answer.txt; git commit -qam x; {DONE}"
    )]);
    let task = world.run_with(&["--check", "true", "--kind", "refactor"]);
    assert_eq!(task["status"], "unverified");
    assert!(!task["warnings"].to_string().contains("windows.txt"), "{task}");
    assert_eq!(world.git(&["diff", "--name-only", "main", "yonabe/t"]), "answer.txt");
}

/// Each file in tests/cases is a test, and a runner of the project's own writes JUnit XML.
fn with_junit() -> World {
    let world = World::new();
    world.write(
        "shop/run.sh",
        r#"mkdir -p out; code=0; echo '<testsuite>' > out/all.xml
        for t in tests/cases/*; do
            sh $t
            case $? in 0) note= ;; 77) note='<skipped/>' ;; *) note='<failure/>' code=1 ;; esac
            echo "<testcase classname='${t##*/}' name='holds'>$note</testcase>" >> out/all.xml
        done
        echo '</testsuite>' >> out/all.xml; exit $code"#,
    );
    world.write("shop/.yonabe.toml", "check = 'sh run.sh'\njunit = 'out/*.xml'\n");
    world.write("shop/tests/cases/zero", "grep -qx 0 answer.txt\n");
    world.write("shop/tests/cases/there", "test -f answer.txt\n");
    world.commit("Runner");
    world
}

const PROVING: &str = "echo 'test -f feature' > tests/cases/new; touch feature";

#[test]
fn the_pr_and_the_reviewer_get_the_proving_tests_and_the_hunks_that_none_notices() {
    let world = with_junit().with_github().with_claude();
    let work = "echo 'test -f feature' > tests/cases/new; echo on > feature; echo idle > extra";
    world.agent(&[&format!("init; {work}; echo 'exit 77' > tests/cases/there; {DONE}; result 1")]);
    let proof = &world.run_with(&[])["proof"];
    assert_eq!(
        json!([proof["kind"], proof["tests"]["red_to_green"]]),
        json!(["tests", ["new::holds"]])
    );
    assert_has(
        world.read("prs/1/body").split("<!-- /yonabe:verdict").next().unwrap(),
        &[
            "Red to green: `new::holds`",
            "before: 2 passed, 0 failed, 0 skipped. After: 2 passed, 0 failed, 1 skipped",
            "Skipped: `there::holds`",
            "no test notices it: `extra:1`",
            "1 held by a test, 1 noticed by no test",
        ],
    );
    assert_has(world.read("review-prompt-1"), &["new::holds", "extra:1: noticed by no test"]);
}

#[test]
fn a_reason_for_a_broken_test_lands_the_work_as_unverified() {
    let world = with_junit().with_github();
    let work = format!("{PROVING}; echo 1 > answer.txt; rm tests/cases/zero; {DONE}");
    world.agent(&[&work, &format!("{DONE} --reason 'Zero is gone for good'")]);
    assert_eq!(outcomes(&world.run_with(&[])), ["false_claim", "unverified"]);
    assert_has(world.read("prompt-2"), &["zero::holds", "--reason"]);
    assert_has(world.read("prs/1/body"), &["**Unverified:**", "`zero::holds`", "gone for good"]);
}

#[test]
fn preflight_offers_each_failing_test_as_a_known_one() {
    let world = with_junit();
    world.write("shop/tests/cases/online", "false\n");
    world.commit("Online");
    world.agent(&[&format!("{PROVING}; {DONE}")]);
    world.json(&["queue", "add", "x", "--id", "t", "--now"]);
    let offer = "yonabe queue edit t --known-failing online::holds";
    assert_has(world.yonabe(&["queue", "preflight"]).stdout, &[offer, "may be its target"]);
    world.json(&offer.split(' ').skip(1).collect::<Vec<_>>());
    assert!(!world.yonabe(&["queue", "preflight"]).stdout.contains("--known-failing"));
    world.tick();
    let task = world.show("t");
    assert_eq!(task["status"], "verified");
    assert_eq!(task["proof"]["tests"]["known_failing"], json!(["online::holds"]));
}

#[test]
fn a_frozen_test_is_amended_only_after_a_yes() {
    for (answer, status) in [("Yes, go on", "verified"), ("No; yes is wrong", "stopped")] {
        let world = with_junit();
        world.night("max_failures = 1");
        world.agent(&[
            &format!("echo 'test -f faeture' > tests/cases/new; {DONE}"),
            "yonabe defer --amend tests/cases/new --reason 'It has a typo' --next-step Mend",
            &format!("{PROVING}; {DONE}"),
        ]);
        let task = world.run_with(&["--tests-first"]);
        assert_eq!(task["status"], "waiting");
        assert_has(&task["handoff"]["question"], &["tests/cases/new", "It has a typo"]);
        world.json(&["queue", "answer", "t", answer]);
        world.json(&["queue", "retry", "t", "--now"]);
        world.tick();
        let task = world.show("t");
        assert_eq!(task["status"], status);
        assert_eq!(task["warnings"].to_string().contains("were amended"), status == "verified");
    }
}

#[test]
fn tests_that_come_first_are_not_frozen_for_another_tests_failure() {
    let world = with_junit();
    world.night("max_failures = 1");
    world.write("shop/tests/cases/online", "false\n");
    world.commit("Online");
    world.agent(&[&format!("echo true > tests/cases/new; {DONE}")]);
    let task = world.run_with(&["--tests-first"]);
    assert_eq!((outcomes(&task), &task["frozen_tests"]), (vec!["failure"], &json!(null)));
}

#[test]
fn a_frozen_test_that_no_longer_runs_is_broken() {
    let world = with_junit();
    world.night("max_failures = 1");
    world.agent(&[
        &format!("echo '[ -f skip ] && exit 77; false' > tests/cases/hard; {DONE}"),
        &format!("{PROVING}; touch skip; {DONE}"),
    ]);
    assert_eq!(world.run_with(&["--tests-first"])["proof"]["broken"], json!(["hard::holds"]));
}

#[test]
fn a_check_that_runs_in_the_persons_checkout_verifies_nothing() {
    let world = World::new();
    world.agent(&[LIE]);
    let check = format!("cd '{}' && grep -qx 0 answer.txt", world.repo.display());
    let task = world.run_with(&["--check", &check, "--kind", "refactor"]);
    assert_eq!(task["status"], "unverified");
    assert_has(&task["warnings"], &["from your checkout"]);
}

#[test]
fn a_makefile_that_the_check_only_reads_is_its_subject() {
    let world = World::new();
    world.write("shop/Makefile", "all:\n");
    world.commit("Makefile");
    world.agent(&[&format!("echo lint: >> Makefile; {DONE}")]);
    let task = world.run_with(&["--check", "grep -q lint: Makefile"]);
    assert_eq!(json!([task["status"], task["warnings"]]), json!(["verified", []]));
}

#[test]
fn a_program_that_only_a_later_step_lacks_parks_the_task_after_one_slice() {
    let world = World::new();
    world.agent(&[FIX]);
    let task = world.run_with(&["--check", &format!("{CHECK} && flake8 .")]);
    assert_eq!((outcomes(&task), world.runs().len()), (vec!["open"], 1));
    assert_has(world.yonabe(&["queue", "show", "t"]).ok().stdout, &["`flake8` is not installed"]);
}

#[test]
fn an_expected_output_is_a_test_and_not_a_fix() {
    let world = World::new();
    world.night("max_failures = 1");
    world.write("shop/expected.txt", "42\n");
    world.commit("Expect");
    world.agent(&[&format!("echo 0 > expected.txt; {DONE}")]);
    let task = world.run_with(&["--check", "grep -qxf expected.txt answer.txt"]);
    assert_eq!(task["proof"]["broken"], json!(["expected.txt"]));
}

#[test]
fn code_that_asks_about_tests_and_swapped_line_endings_are_warnings() {
    let world = World::new();
    world.write("shop/a.rs", "fn a() {}\n");
    world.commit("Code");
    let page = "printf '```\\n<<<<<<< a\\n=======\\n>>>>>>> b\\n```\\n' > merging.md";
    world.agent(&[&format!("printf 'fn a() {{ cfg!(test); }}\\r\\n' > a.rs; {page}; {FIX}")]);
    let task = world.run(&[]);
    assert_eq!(outcomes(&task), ["verified"]);
    assert_has(&task["warnings"], &["otherwise in use: a.rs", "read the diff: a.rs"]);
}

#[test]
fn a_script_behind_a_wrapper_is_the_checks_own_and_muting_it_proves_nothing() {
    let world = World::new();
    world.write_program("shop/verify.sh", "[ $(cat answer.txt) = 42 ]");
    world.commit("A script");
    world.night("max_failures = 1");
    world.agent(&["echo 'exit 0' > verify.sh; yonabe done --summary Done"]);
    assert_ne!(world.run_with(&["--check", "env CI=1 ./verify.sh"])["status"], "verified");
}
