//! What must not be published.

use serde_json::json;

use crate::support::*;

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
        assert_eq!((world.pushed_branches().as_str(), world.pr_count()), ("main", 0));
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

#[test]
fn what_the_base_has_published_is_no_secret() {
    let world = World::new();
    world.write("shop/.worktreeinclude", ".env\ndeps/\n");
    world.write("shop/.gitignore", "/.env\ndeps/\n");
    world.write("shop/.env.example", "JWT_SECRET=Winter2026shop\n");
    world.write("shop/fixture", &(fake_token() + "\n"));
    world.commit("Examples");
    world.sh("cp .env.example .env");
    world.write("shop/deps/codec.ex", "def q8Zx3Lm9Vb2Nc7Rk4Wd6Yh1(text)\n");
    let world = world.with_github();
    world.agent(&[&format!("cp .env sample; cat fixture deps/* .env > notes; {FIX}")]);
    let task = world.run(&[]);
    assert_eq!(json!([task["warnings"], task["pr_state"]]), json!([[], "open"]));
}

#[test]
fn a_secret_is_found_in_a_changed_key_a_long_line_a_large_file_and_utf16() {
    let key =
        |body: &str| format!("-----BEGIN {0}-----\n{body}\n-----END {0}-----\n", "PRIVATE KEY");
    let wide: String = fake_token().chars().flat_map(|c| [c, '\0']).collect();
    let long = format!("{}{} ", "x ".repeat(32_758), fake_token());
    let large = format!("{}{}", "-\n".repeat(2_100_000), fake_token());
    for text in [large, key(&"q8Zx3Lm9".repeat(8)), wide, long] {
        let world = World::new();
        world.write("shop/data", &key("..."));
        world.commit("Template");
        world.write("leak", &text);
        let world = world.with_github();
        world.agent(&[&format!("cp \"$WORLD/leak\" data; {FIX}")]);
        assert_has(&world.run(&[])["warnings"], &["looks like a secret", "in data"]);
    }
}

#[test]
fn the_password_in_a_known_url_is_published_nowhere() {
    for from_a_file in [true, false] {
        let url = "postgres://app:summer26@db.internal/shop";
        let mut world = World::new().with_github();
        match from_a_file {
            true => drop(world.sh(&format!("echo .env > .worktreeinclude; echo DB={url} > .env"))),
            false => world.set_env("DB", url),
        }
        let done = "echo 42 > answer.txt; yonabe done --summary 'With summer26'";
        world.agent(&[done, &format!("echo summer26 > db.py; {FIX}")]);
        world.yonabe(&["run", "Log in with summer26", "--check", CHECK]).ok();
        let published = world.read("prs/1/title")
            + &world.read("prs/1/body")
            + &world.remote_git(&["log", "--all"]);
        assert!(!published.contains("summer26"), "{published}");
        assert_eq!(world.run(&[])["landing"]["state"], "held");
    }
}

#[test]
fn the_goal_reaches_the_agent_as_typed_or_the_person_is_told() {
    let world = World::new();
    let add = |goal: &str| world.yonabe(&["queue", "add", goal, "--check", CHECK, "--now"]).ok();
    let goal = r#"Set "token": "color.primary" and MAX_TOKEN=200000"#;
    assert!(!add(goal).stderr.contains("REDACTED"));
    assert_has(add(&format!("Use {}", fake_token())).stderr, &["warning", "[REDACTED]"]);
    world.agent(&[FIX]);
    world.tick();
    assert_has(world.read("prompt-1"), &[goal]);
    assert_has(world.read("prompt-2"), &["Use [REDACTED]"]);
}

#[test]
fn history_that_was_purged_from_the_base_is_not_pushed_again() {
    let world = World::new().with_github();
    world.sh("echo list > customers.csv; git add .; git commit -qm oops; git push -q origin main");
    world.night("push = false");
    let rebase = format!("git rebase -q --onto origin/main HEAD~2 && {{ {FIX}; }}");
    world.agent(&[DEFER, FIX, &rebase]);
    world.add("t", &["--now"]);
    world.yonabe(&["tick", "--once"]).ok();
    world.night("");
    // Somebody else does it, so the person's own branch still has the commit.
    world.remote_git(&["update-ref", "refs/heads/main", "main~"]);
    world.tick();
    assert_has(&world.show("t")["warnings"], &["removed from the remote's history"]);
    assert_eq!(world.pushed_branches(), "main");
    world.yonabe(&["queue", "retry", "t"]).ok();
    world.tick();
    assert_eq!(world.show("t")["pr_state"], "open");
    assert!(!world.read("prs/1/body").contains("customers"));
    assert!(!world.remote_git(&["log", "--all", "--stat"]).contains("customers"));
}

#[test]
fn a_snapshot_on_a_purged_commit_is_held() {
    let world = World::new().with_github();
    world.sh("echo list > customers.csv; git add .; git commit -qm oops; git push -q origin main");
    world.remote_git(&["update-ref", "refs/heads/main", "main~"]);
    world.git(&["fetch", "-q"]);
    world.agent(&[FIX]);
    assert_eq!(world.run(&["--snapshot"])["landing"]["state"], "held");
}

#[test]
fn what_was_purged_from_the_tasks_own_branch_stays_out() {
    let world = World::new().with_github();
    world.agent(&[DEFER, FIX]);
    world.add("t", &["--now"]);
    world.yonabe(&["tick", "--once"]).ok();
    let cleaned = "$(git commit-tree -p main -m Cleaned main^{tree})";
    world.sh(&format!("git push -qf origin {cleaned}:refs/heads/yonabe/t"));
    world.tick();
    assert_eq!(world.show("t")["landing"]["state"], "landed");
    assert!(!world.remote_git(&["log", "--all", "--stat"]).contains("notes.txt"));
}
