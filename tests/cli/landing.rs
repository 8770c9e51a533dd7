//! Pushing, and the draft PR.

use serde_json::json;

use crate::support::*;

#[test]
fn verified_work_becomes_one_draft_pr_built_from_facts() {
    let world = World::new().with_github().with_claude();
    world.agent(&[&format!("init; {FIX}; result 0.5")]);
    let task = world.run(&[]);
    assert_eq!(
        json!([task["pr_url"], task["pr_state"]]),
        json!(["https://github.com/acme/shop/pull/1", "open"])
    );
    assert_eq!(
        ["draft", "head", "base", "title"]
            .map(|part| world.read(&format!("prs/1/{part}")))
            .concat(),
        "true\nyonabe/t\nmain\nMake the answer right\n"
    );
    let facts = [
        "**Verified:**",
        "Make the answer right",
        "failed with exit code 1",
        "wanted 42, got 0",
        "passed",
        "`answer.txt` +1 -1",
    ];
    assert_has(world.read("prs/1/body"), &facts);
    assert_has(
        world.read("prs/1/body"),
        &["The agent's claim", "ran the check", "`opus`", "$0.50", "API-equivalent"],
    );
    assert_has(world.read("gh-calls"), &["-R github.com/acme/shop"]);
    assert_eq!(world.remote_git(&["rev-parse", "yonabe/t"]), task["commit"]);
}

#[test]
fn deferred_work_lands_marked_so_and_the_same_pr_is_updated_inside_its_template() {
    let world = World::new();
    world.write(
        "shop/.github/Pull_Request_Template.md",
        "## Summary\r\n\r\n## Checklist\r\n- [ ] Tried it\r\n",
    );
    world.commit("Template");
    let world = world.with_github();
    world.agent(&[DEFER, &format!("echo '# x' >> tests/check.sh; {FIX}")]);
    world.add("t", &["--now"]);
    world.yonabe(&["tick", "--once"]).ok();
    assert_eq!(world.read("prs/1/title"), "[unfinished] Make the answer right\n");
    assert_has(world.read("prs/1/body"), &["**Unfinished:**", "Half way"]);

    world.write("prs/1/body", &world.read("prs/1/body").replace("[ ]", "[x]"));
    world.tick();
    assert_eq!(world.show("t")["landing"], json!({"state": "landed", "error": null}));
    let body = world.read("prs/1/body");
    assert_eq!(
        (world.pr_count(), world.read("prs/1/title").as_str()),
        (1, "Make the answer right\n")
    );
    let places =
        ["Existing tests were edited", "**Verified:**", "## Summary", "### Goal", "- [x] Tried it"]
            .map(|part| body.find(part).unwrap());
    assert!(places.is_sorted() && !body.contains("Half way"), "{body}");
}

#[test]
fn the_pr_is_in_the_persons_language_and_the_agents_words_stay_text() {
    let world = World::new().with_github().with_env("LANG", "ja_JP.UTF-8");
    world.agent(&[
        "echo 42 > answer.txt; yonabe done --summary 'Closes #1 @all ``` <!-- /yonabe:facts -->'",
    ]);
    let task = world.run_with(&["--check", "true"]);
    assert_eq!(task["warnings"], json!(["The check already passed on the base."]));
    let body = world.read("prs/1/body");
    assert_has(&body, &["**未検証:**", "ベースでも成功", "````text\nCloses #1 @all"]);
    assert_eq!(body.matches("<!-- /yonabe:facts -->").count(), 1);
    assert_has(world.read("prompt-1"), &["in Japanese"]);
}

#[test]
fn the_base_is_the_remotes_default_branch_or_the_named_one() {
    let world = World::new().with_github();
    world.write("shop/upstream.txt", "x");
    world.commit("Upstream");
    world.git(&[
        "push",
        "-q",
        world.path("remote.git").to_str().unwrap(),
        "main:main",
        "main:develop",
    ]);
    world.git(&["reset", "-q", "--hard", "HEAD~"]);
    world.write("shop/private.txt", "x");
    world.commit("Not pushed");
    world.agent(&[FIX]);
    world.add("a", &["--now"]);
    world.add("b", &["--now", "--base", "develop"]);
    world.tick();
    assert_eq!(
        world.git(&["ls-tree", "--name-only", "yonabe/a"]),
        "answer.txt\ntests\nupstream.txt"
    );
    assert_eq!(world.read("prs/2/base"), "develop\n");
}

#[test]
fn only_the_runner_pushes() {
    let world = World::new().with_github();
    world.agent(&[&format!("git push origin HEAD:sneaky 2>/dev/null; {FIX}")]);
    world.run(&[]);
    assert_eq!(world.pushed_branches(), "main\nyonabe/t");
}

#[test]
fn rewritten_history_is_pushed_without_force() {
    let world = World::new().with_github();
    world.remote_git(&["config", "receive.denyNonFastForwards", "true"]);
    world.agent(&[DEFER, &format!("git reset -q --hard main; {FIX}")]);
    assert_eq!(world.run(&[])["landing"]["state"], "landed");
    assert_eq!(world.remote_git(&["diff", "--name-only", "main", "yonabe/t"]), "answer.txt");
}

#[test]
fn a_failed_push_or_pr_is_retried_without_the_agent() {
    let world = World::new().with_github();
    world.write_program("remote.git/hooks/pre-receive", "echo 'down for repairs'; exit 1");
    world.write("gh-create-error", "HTTP 502");
    world.agent(&[FIX]);
    assert_has(&world.run(&[])["landing"]["error"], &["down for repairs"]);
    world.remove("remote.git/hooks/pre-receive");
    world.tick();
    assert_has(&world.show("t")["landing"]["error"], &["HTTP 502"]);
    world.remove("gh-create-error");
    world.tick();
    world.tick();
    assert_eq!(
        (&world.show("t")["pr_state"], world.pr_count(), world.runs().len()),
        (&json!("open"), 1, 1)
    );
}

#[test]
fn with_no_forge_the_branch_is_still_pushed_unless_that_is_off() {
    for (said, state, pushed) in [
        ("pushed; no PR, because gh is not installed", "no_gh", "main\nyonabe/t"),
        ("pushed; no PR, because the remote is on no forge", "not_git_hub", "main\nyonabe/t"),
        ("local branch yonabe/t (night.push is off)", "push_is_off", "main"),
    ] {
        let world = World::new().with_github();
        match state {
            "no_gh" => world.remove("bin/gh"),
            "not_git_hub" => drop(world.sh("git remote set-url origin \"$WORLD/remote.git\"")),
            _ => world.night("push = false"),
        }
        world.agent(&[FIX]);
        assert_has(world.yonabe(&["run", "x", "--id", "t", "--check", CHECK]).ok().stdout, &[said]);
        assert_eq!(world.show("t")["landing"]["state"], state);
        assert_eq!(world.pushed_branches(), pushed);
    }
}

#[test]
fn a_repository_that_refuses_drafts_never_gets_a_ready_pr() {
    let world = World::new().with_github();
    world.write(
        "gh-create-error",
        "GraphQL: Draft pull requests are not supported in this repository. (createPullRequest)",
    );
    world.agent(&[FIX]);
    assert_eq!(world.run(&[])["landing"]["state"], "drafts_refused");
    world.tick();
    assert_eq!(world.read("gh-calls").matches("pr create").count(), 1);
}

#[test]
fn the_persons_unpushed_commits_are_mentioned_when_left_out_and_when_carried() {
    let world = World::new().with_github();
    world.git(&["fetch", "-q"]);
    world.git(&["checkout", "-qb", "mine"]);
    world.write("shop/wip.txt", "x");
    world.commit("Mine");
    assert_has(
        world.yonabe(&["queue", "add", "x", "--check", "true", "--at", "2099-01-01"]).ok().stderr,
        &["starts from origin/main", "--snapshot"],
    );
    world.agent(&[FIX]);
    world.run(&["--base", "mine"]);
    assert_has(world.read("prs/1/body"), &["1 commit that the target branch lacks"]);
}
