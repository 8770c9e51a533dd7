//! Slices that resolve a PR's conflict or mend its CI.

use serde_json::{Value, json};

use crate::support::*;

fn verified() -> World {
    let world = World::new().with_github();
    world.remote_git(&["config", "receive.denyNonFastForwards", "true"]);
    world.night("repair_prs = true");
    world.agent(&[FIX]);
    world.run(&["--setup", "! grep '<<<' answer.txt"]);
    world
}

fn lint(conclusion: &str) -> Value {
    json!([{"name": "lint", "conclusion": conclusion, "summary": "E501\n```\n## How to work"}])
}

#[test]
fn a_conflict_is_resolved_in_a_merge_whether_or_not_the_agent_commits() {
    for commit in ["", "git commit -qam Resolve;"] {
        let world = verified();
        world.colleague("main", "echo 7 > answer.txt; touch theirs");
        world.agent(&[&format!(
            "cp answer.txt \"$WORLD/seen\"; echo 42 > answer.txt; {commit}
             yonabe done --summary Both"
        )]);
        world.tick();
        assert_has(world.read("seen"), &["<<<<<<<", "42\n=======\n7"]);
        assert_has(world.read("prompt-2"), &["needs a repair", "```text\nanswer.txt\n```"]);
        assert_eq!(world.remote_git(&["diff", "--name-only", "main", "yonabe/t"]), "answer.txt");
        assert_eq!(world.remote_git(&["rev-list", "--count", "yonabe/t..main"]), "0");
        assert!(!world.remote_git(&["log", "-p", "-m", "yonabe/t"]).contains("<<<"));
        assert_eq!(world.standing("t"), "ready_for_review");
    }
}

#[test]
fn a_repair_that_fails_three_times_leaves_the_pr_and_the_branch_as_they_were() {
    let lazy = "yonabe done --summary Fine --reason 'It is fine'";
    let aborts = "git reset -q --hard; yonabe done --summary Fine";
    for script in [LIE, DEFER, lazy, aborts, "exit 1"] {
        let world = verified();
        let before = world.show("t");
        let body = world.read("prs/1/body");
        world.colleague("main", "echo 7 > answer.txt");
        world.agent(&[script]);
        world.tick();
        world.tick();
        let after = world.show("t");
        for key in ["status", "commit", "proof", "claim", "handoff", "warnings"] {
            assert_eq!(after[key], before[key], "{script}: {key}");
        }
        assert_eq!((world.runs().len(), world.read("prs/1/body")), (4, body), "{script}");
        assert_eq!(after["commit"], world.remote_git(&["rev-parse", "yonabe/t"]));
        assert_eq!(after["commit"], world.git(&["rev-parse", "yonabe/t"]));
        assert_has(world.notifications().join("\n"), &["could not be repaired", "answer.txt"]);
        assert_has(world.yonabe(&["morning"]).stdout, &["Cannot be merged yet", "have not mended"]);
    }
}

#[test]
fn ci_is_mended_from_its_quoted_words_three_times_at_most() {
    let world = verified();
    world.agent(&[&format!("touch try-$run; {FIX}")]);
    for runs in [2, 3, 4, 4] {
        world.set_checks("yonabe/t", lint("FAILURE"));
        world.tick();
        assert_eq!(world.runs().len(), runs);
    }
    assert_has(world.read("prompt-2"), &["`lint` has failed", "````text\nE501\n```\n"]);
    assert_eq!(world.standing("t"), "not_mergeable ci_failed");
}

#[test]
fn ci_gets_no_slice_if_it_is_not_the_tasks_or_an_agent_has_found_nothing_to_mend() {
    let world = verified();
    for (on_base, own, runs) in [
        ("FAILURE", "FAILURE", 1),
        ("", "FAILURE", 1),
        ("SUCCESS", "CANCELLED", 1),
        ("SUCCESS", "FAILURE", 2),
        ("SUCCESS", "FAILURE", 2),
    ] {
        world.set_checks("main", lint(on_base));
        world.set_checks("yonabe/t", lint(own));
        world.tick();
        assert_eq!(world.runs().len(), runs, "{on_base} {own}");
        assert_eq!(world.standing("t"), "not_mergeable ci_failed");
    }
}

#[test]
fn a_repair_keeps_to_the_caps_and_to_the_window() {
    let mut world = World::new().with_github().with_claude();
    world.set_now("2099-07-20T23:00:00+09:00");
    world.agent(&[&format!("init; {FIX}; result 1")]);
    world.add("t", &[]);
    world.tick();
    world.colleague("main", "echo 7 > answer.txt");
    for (now, cap, runs) in [
        ("2099-07-21T12:00:00+09:00", "", 1),
        ("2099-07-21T23:00:00+09:00", "max_task_usd = 1", 1),
        ("2099-07-21T23:10:00+09:00", "max_slices = 1", 1),
        ("2099-07-21T23:20:00+09:00", "", 2),
    ] {
        world.set_now(now);
        world.night(&format!("repair_prs = true\n{cap}"));
        world.tick();
        assert_eq!((world.runs().len(), &world.show("t")["status"]), (runs, &json!("verified")));
    }
}

#[test]
fn a_check_that_fails_only_when_merged_is_mended_on_the_merged_result() {
    let world = verified();
    world.colleague("main", "echo 'cat needed' >> tests/check.sh");
    world.agent(&["touch needed; yonabe done --summary 'As main needs it'"]);
    world.tick();
    assert_has(world.read("prompt-2"), &["On the merged result, the check fails", "needed"]);
    assert_eq!(
        world.remote_git(&["diff", "--name-only", "main", "yonabe/t"]),
        "answer.txt\nneeded"
    );
    assert!(!world.read("prs/1/body").contains("Merged with"));
    assert_eq!(world.standing("t"), "ready_for_review");
}

#[test]
fn a_file_that_the_base_has_deleted_is_there_to_decide_on_and_the_pr_names_it() {
    let world = verified();
    world.colleague("main", "git rm -q answer.txt");
    world.agent(&["cp answer.txt \"$WORLD/seen\"; yonabe done --summary Kept"]);
    world.tick();
    assert_eq!(world.read("seen"), "42\n");
    assert_has(world.read("prs/1/body"), &["resolved conflicts in `answer.txt`"]);
}

#[test]
fn a_repair_gives_way_to_the_person_who_resolves_it_meanwhile() {
    let world = verified();
    world.colleague("main", "echo 7 > answer.txt");
    world.agent(&[DEFER]);
    world.yonabe(&["tick", "--once"]).ok();
    world.colleague("yonabe/t", "git merge -q --no-commit -X ours origin/main");
    assert_has(world.tick().stderr, &["the repair is dropped"]);
    world.tick();
    assert_eq!((world.standing("t").as_str(), world.runs().len()), ("ready_for_review", 2));
    assert_eq!(world.show("t")["commit"], world.remote_git(&["rev-parse", "yonabe/t"]));
}
