//! Pushing, and the draft PR.

use serde_json::json;

use crate::support::*;

fn pushed_branches(world: &World) -> String {
    world.remote_git(&["for-each-ref", "--format=%(refname:short)"])
}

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
fn anything_private_in_any_unpushed_commit_holds_the_push() {
    let token = "cat \"$WORLD/token\"";
    for (leak, warning) in [
        (
            format!("{token} > key; git add -A; git commit -qm a; git rm -q key; git commit -qm b"),
            "(GitHub token) in key",
        ),
        (
            format!("echo '* -diff' > .gitattributes; {{ printf '\\0'; {token}; }} > blob"),
            "in blob",
        ),
        (format!("git commit -q --allow-empty -m \"$({token})\""), "(commit message)"),
        ("echo A=1 > .env.production".into(), ".env.production, a private file"),
        (
            "tail_of() { sed 's/.*: //' $1; }; tail_of secrets.yml > fixture".into(),
            "(value of a secret variable) in fixture",
        ),
        ("git add -f .env".into(), ".env, a private file"),
        ("cp .env settings.txt".into(), "settings.txt, a private file"),
        (
            "echo 'connect(\"correct-horse-9\")' > db.py".into(),
            "(value of a secret variable) in db.py",
        ),
    ] {
        let world = World::new().with_github();
        world.write("token", &fake_token());
        world.write("shop/.worktreeinclude", ".env\nsecrets.yml\n");
        world.write("shop/secrets.yml", "db_password: correcthorsebattery\n");
        world.write("shop/.env", "DB_PASSWORD='correct-horse-9'\n");
        world.agent(&[&format!("{leak}; {FIX}")]);
        let task = world.run(&[]);
        assert_eq!(task["status"], "waiting", "{leak}");
        assert_has(&task["warnings"], &[warning]);
        world.tick();
        assert_eq!((pushed_branches(&world).as_str(), world.pr_count()), ("main", 0));
    }
}

#[test]
fn a_held_branch_lands_once_its_history_is_clean() {
    let world = World::new().with_github();
    world.agent(&[&format!("echo {} > key; {FIX}", fake_token())]);
    world.run(&[]);
    world.git(&["checkout", "-q", "yonabe/t"]);
    world.git(&["rm", "-q", "key"]);
    world.git(&["commit", "-q", "--amend", "--no-edit"]);
    let task = world.json(&["done", "--task", "t", "--summary", "Removed the key"]);
    assert_eq!(
        json!([task["status"], task["warnings"], task["pr_state"]]),
        json!(["verified", [], "open"])
    );
    assert!(!world.remote_git(&["log", "-p", "--all"]).contains(&fake_token()));
}

#[test]
fn only_the_runner_pushes() {
    let world = World::new().with_github();
    world.agent(&[&format!("git push origin HEAD:sneaky 2>/dev/null; {FIX}")]);
    world.run(&[]);
    assert_eq!(pushed_branches(&world), "main\nyonabe/t");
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
fn without_gh_or_with_push_off_the_result_is_the_local_branch() {
    for said in ["gh is not installed", "night.push is off"] {
        let world = World::new().with_github();
        if said.starts_with("gh") {
            world.remove("bin/gh")
        } else {
            world.night("push = false")
        }
        world.agent(&[FIX]);
        assert_has(
            world.yonabe(&["run", "x", "--id", "t", "--check", CHECK]).ok().stdout,
            &["local branch yonabe/t", said],
        );
        assert_eq!(pushed_branches(&world), "main");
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

#[test]
fn the_persons_pre_push_hook_runs_and_its_words_are_kept() {
    let world = World::new().with_github();
    world.write_program("shop/.git/hooks/pre-push", "echo 'lint failed'; exit 1");
    world.agent(&[FIX]);
    assert_has(&world.run(&[])["landing"]["error"], &["lint failed"]);
    assert_has(world.yonabe(&["queue", "list"]).stdout, &["landing fails"]);
}

#[test]
fn a_long_key_or_a_token_at_the_cut_of_a_failing_agents_output_is_kept_nowhere() {
    let body: String =
        (0..60).map(|line| format!("KEYBODY{line:02}{}\n", "Ab+9".repeat(14))).collect();
    let key = format!("-----BEGIN RSA {0}-----\n{body}-----END RSA {0}-----\n", "PRIVATE KEY");
    // Only the token's end is among the last 2,000 characters.
    let token = format!("{} {}", fake_token(), "x ".repeat(985));
    for (printed, secret) in [(key, "KEYBODY"), (token, "aB3xQ9")] {
        let world = World::new().with_github();
        world.night("max_failures = 2");
        world.write("printed", &printed);
        world.agent(&[DEFER, r#"cat "$WORLD/printed"; cat "$WORLD/printed" >&2; exit 1"#]);
        let task = world.run(&[]);
        assert_has(&task["handoff"]["reason"], &["The agent failed", "(exit status: 1)"]);
        for text in [task.to_string(), world.read("prs/1/body"), world.read("prompt-3")] {
            assert!(text.contains("The agent failed") && !text.contains(secret), "{text}");
        }
    }
}
