//! Keeping PRs mergeable without an agent: a base that moves, and a parent's commits.

use serde_json::json;

use crate::support::*;

const COPY: &str = "echo copy > copy.txt; yonabe done --summary Copied";

fn verified() -> World {
    let world = World::new().with_github();
    world.remote_git(&["config", "receive.denyNonFastForwards", "true"]);
    world.agent(&[FIX]);
    world.run(&[]);
    world
}

/// `t`, with `child` after it.
fn stacked(child: &str) -> World {
    let world = verified();
    world.agent(&[child]);
    world.json(&["run", "Copy", "--id", "child", "--after", "t", "--check", "cat copy.txt"]);
    world
}

fn pr_diff(world: &World, pr: u32) -> String {
    let [head, base] = ["head", "base"].map(|part| world.read(&format!("prs/{pr}/{part}")));
    world.remote_git(&["diff", "--name-only", &format!("{}...{}", base.trim(), head.trim())])
}

#[test]
fn a_moved_base_is_proven_once_with_no_agent_and_no_push() {
    let world = verified();
    let pushed = world.remote_git(&["rev-parse", "yonabe/t"]);
    world.colleague("main", "touch other");
    assert_eq!(world.standing("t"), "base_moved base_moved");
    assert_has(world.tick().stderr, &["proving it again", "holds there too"]);
    assert_eq!(world.standing("t"), "ready_for_review");
    assert_eq!(world.tick().stderr, "");
    assert_eq!((world.remote_git(&["rev-parse", "yonabe/t"]), world.runs().len()), (pushed, 1));
}

#[test]
fn by_day_the_timer_notices_a_conflict_and_leaves_the_check_to_the_night() {
    let mut world = verified().with_env("YONABE_TIMER", "1");
    world.colleague("main", "touch other");
    for (now, troubles) in [("2099-07-20T12:00:00+09:00", 1), ("2099-07-20T23:00:00+09:00", 0)] {
        world.set_now(now);
        world.tick();
        assert_eq!(world.show("t")["troubles"].as_array().unwrap().len(), troubles);
    }
    world.set_now("2099-07-21T12:00:00+09:00");
    world.colleague("main", "echo 7 > answer.txt");
    assert_has(world.tick().stderr, &["conflicts with main", "answer.txt"]);
    assert_eq!((world.standing("t").as_str(), world.runs().len()), ("not_mergeable conflict", 1));
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn the_pr_says_while_the_merged_result_fails_or_needs_it_no_longer() {
    let world = verified();
    for (change, standing, said) in [
        ("echo 'exit 1' >> tests/check.sh", "not_mergeable fails_when_merged", "the check fails"),
        ("git revert -n HEAD", "ready_for_review", ""),
        ("echo 42 > answer.txt", "not_mergeable no_longer_proven", "no longer proves"),
    ] {
        world.colleague("main", change);
        world.tick();
        assert_eq!(world.standing("t"), standing);
        let body = world.read("prs/1/body");
        assert_eq!(
            (body.contains("Merged with `main`"), body.contains(said)),
            (!said.is_empty(), true)
        );
    }
}

#[test]
fn merge_drivers_and_renames_count_as_in_the_persons_own_merge() {
    let world = World::new();
    world.sh("echo 'LOG merge=union' > .gitattributes; echo a > LOG; ls /dev > list");
    world.commit("More");
    let world = world.with_github();
    world.agent(&[&format!("echo ours | cat - LOG > x; mv x LOG; echo ours >> list; {FIX}")]);
    world.run(&[]);
    world.colleague("main", "echo theirs | cat - LOG > x; mv x LOG; git mv list moved");
    world.tick();
    assert_eq!(world.standing("t"), "ready_for_review");
}

#[test]
fn a_parents_new_commits_reach_all_that_come_after_it_in_one_tick() {
    let world = stacked(COPY);
    world.agent(&["touch last; yonabe done --summary Last"]);
    world.json(&["run", "Last", "--id", "last", "--after", "child", "--check", "cat last"]);
    world.agent(&[&format!("touch more; {FIX}")]);
    world.json(&["queue", "retry", "t", "--now"]);
    world.tick();
    assert_has(world.remote_git(&["ls-tree", "yonabe/last"]), &["more"]);
    assert_eq!([pr_diff(&world, 2), pr_diff(&world, 3)], ["copy.txt", "last"]);
    let last = world.show("last");
    assert_eq!((&last["status"], &last["proof"]["commit"]), (&json!("verified"), &last["commit"]));
    assert_eq!(last["commit"], world.git(&["rev-parse", "yonabe/last"]));
    assert_eq!(world.runs().len(), 4);
}

#[test]
fn after_its_parents_squash_a_pr_has_only_its_own_diff_though_it_changes_the_same_line() {
    let world = stacked(&format!("echo '42 ' > answer.txt; {COPY}"));
    world.colleague("yonabe/child", "touch by-hand");
    world.colleague("yonabe/t", "touch late");
    world.squash_merge(1);
    world.tick();
    assert_eq!(world.read("prs/2/base").trim(), "main");
    assert_eq!(pr_diff(&world, 2), "answer.txt\nby-hand\ncopy.txt");
    assert_eq!(world.standing("child"), "ready_for_review");
    assert_eq!(world.show("child")["warnings"], json!([]));
    assert_eq!(world.tick().stderr, "");

    world.agent(&[&format!("touch again; {COPY}")]);
    world.json(&["queue", "retry", "child", "--now"]);
    world.tick();
    assert_eq!(pr_diff(&world, 2), "again\nanswer.txt\nby-hand\ncopy.txt");
}

#[test]
fn work_that_its_parent_breaks_is_no_longer_called_verified() {
    let world = verified();
    world.agent(&[COPY]);
    let check = "cat copy.txt && grep 42 answer.txt";
    world.json(&["run", "Copy", "--id", "child", "--after", "t", "--check", check]);
    world.colleague("yonabe/t", "echo 43 > answer.txt");
    world.tick();
    assert_eq!(world.standing("child"), "not_mergeable fails_when_merged");
    assert_eq!(world.read("prs/2/title"), "[unverified] Copy\n");
}

#[test]
fn carrying_costs_the_person_nothing_that_they_have_in_the_worktree_or_on_the_branch() {
    let world = stacked(COPY);
    world.write("yonabe/worktrees/child/mine.txt", "x");
    world.git(&["switch", "-q", "yonabe/child"]);
    let mine = world.git(&["rev-parse", "HEAD"]);
    world.squash_merge(1);
    assert_has(world.tick().stderr, &["holds work that is nowhere else"]);
    assert_eq!(world.standing("child"), "not_mergeable behind_parent");
    world.remove("yonabe/worktrees/child/mine.txt");
    world.tick();
    assert_eq!(
        (pr_diff(&world, 2).as_str(), world.git(&["rev-parse", "HEAD"])),
        ("copy.txt", mine)
    );
}

#[test]
fn ci_that_the_base_has_mended_since_gets_the_base_merged_in() {
    let world = verified();
    let lint = |conclusion: &str| json!([{"name": "lint", "conclusion": conclusion}]);
    world.set_checks("main", lint("FAILURE"));
    world.set_checks("yonabe/t", lint("FAILURE"));
    world.colleague("main", "touch mended");
    world.set_checks("main", lint("SUCCESS"));
    world.tick();
    assert_has(world.remote_git(&["ls-tree", "yonabe/t"]), &["mended"]);
    assert_eq!((world.standing("t").as_str(), world.runs().len()), ("ready_for_review", 1));
}

#[test]
fn work_that_was_merged_into_a_dead_branch_is_told_of_and_not_taken_out_of_the_next_pr() {
    for (order, diff, standing) in
        [([1, 2], "copy.txt\nlast", "failed"), ([2, 1], "last", "settled")]
    {
        let world = stacked(COPY);
        world.agent(&["touch last; yonabe done --summary Last"]);
        world.json(&["run", "Last", "--id", "last", "--after", "child", "--check", "cat last"]);
        order.into_iter().for_each(|pr| world.squash_merge(pr));
        world.tick();
        assert_eq!([pr_diff(&world, 3), world.standing("child")], [diff, standing]);
        assert_eq!(world.notifications().concat().contains("no further"), standing == "failed");
    }
}

#[test]
fn what_is_taken_out_of_a_rewritten_parent_leaves_the_next_pr_too() {
    let world = World::new().with_github();
    world.agent(&[&format!("touch debug; {FIX}"), COPY]);
    world.run(&[]);
    world.json(&["run", "Copy", "--id", "child", "--after", "t", "--check", "cat copy.txt"]);
    world.sh("git switch -qc clean yonabe/t; git rm -q debug; git commit -q --amend -m Clean
        git push -qf origin HEAD:yonabe/t");
    world.tick();
    assert_eq!([pr_diff(&world, 1), pr_diff(&world, 2)], ["answer.txt", "copy.txt"]);
}

#[test]
fn a_parents_commits_that_the_person_brought_in_cause_no_conflict_after_the_squash() {
    let world = stacked(COPY);
    world.colleague("yonabe/t", "echo 1 > notes");
    world.colleague("yonabe/child", "git merge -q --no-commit origin/yonabe/t");
    world.colleague("yonabe/t", "echo 2 > notes");
    world.squash_merge(1);
    world.remote_git(&["update-ref", "refs/pull/1/head", "yonabe/t"]);
    world.remote_git(&["branch", "-D", "yonabe/t"]);
    world.tick();
    assert_eq!([pr_diff(&world, 2), world.standing("child")], ["copy.txt", "ready_for_review"]);
}

#[test]
fn a_closed_parent_and_a_retargeted_prs_conflict_are_noticed() {
    let world = stacked(COPY);
    world.write("prs/1/state", "CLOSED\n");
    assert_eq!(world.standing("child"), "not_mergeable parent_closed");
    let world = stacked(COPY);
    world.write("prs/2/base", "main\n");
    world.colleague("main", "echo 7 > answer.txt");
    assert_eq!(world.standing("child"), "not_mergeable conflict");
}

#[test]
fn what_somebody_pushes_to_a_pr_is_proven_too() {
    let world = verified();
    world.colleague("yonabe/t", "touch theirs");
    world.colleague("main", "touch other");
    assert_eq!(world.standing("t"), "base_moved head_moved");
    world.tick();
    assert_eq!(world.standing("t"), "ready_for_review");
    assert_eq!(world.show("t")["proof"]["commit"], world.remote_git(&["rev-parse", "yonabe/t"]));
    world.colleague("yonabe/t", "echo 1 > answer.txt");
    world.tick();
    assert_eq!(world.standing("t"), "not_mergeable fails_when_merged");
    assert_has(world.read("prs/1/title"), &["[unverified]"]);
}

#[test]
fn ci_that_the_base_broke_in_between_is_not_blamed_on_the_task_afterwards() {
    let world = verified();
    world.night("repair_prs = true");
    let lint = |conclusion: &str| json!([{"name": "lint", "conclusion": conclusion}]);
    world.set_checks("yonabe/t", lint("FAILURE"));
    for conclusion in ["FAILURE", "SUCCESS"] {
        world.colleague("main", &format!("touch {conclusion}"));
        world.set_checks("main", lint(conclusion));
        world.tick();
    }
    assert_eq!((world.standing("t").as_str(), world.runs().len()), ("ready_for_review", 1));
}
