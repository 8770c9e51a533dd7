//! An agent, setup and a check each have git state of their own.

use serde_json::json;

use crate::support::*;

/// All of the person's git state but the task's own refs.
fn persons_state(world: &World) -> String {
    let refs = world.git(&["for-each-ref"]);
    let refs = refs.lines().filter(|line| !line.contains("yonabe/"));
    let files = ["shop/.git/config", "shop/.git/info/attributes", "home/.gitconfig"];
    let files = files.map(|file| std::fs::read_to_string(world.path(file)).unwrap_or_default());
    let hooks = std::fs::read_dir(world.path("shop/.git/hooks")).map_or(0, Iterator::count);
    let rest = [world.git(&["stash", "list"]), world.git(&["worktree", "list"])];
    format!("{:?} {files:?} {hooks} {rest:?}", refs.collect::<Vec<_>>())
}

fn planting(what: &str) -> String {
    format!("printf '#!/bin/sh\\ntouch \"$WORLD/ran\"; cat\\n' > {what}; chmod +x {what}")
}

#[test]
fn nothing_that_the_agent_or_setup_does_to_git_reaches_the_person_or_the_runner() {
    let world = World::new().with_github();
    world.git(&["fetch", "-q", "origin"]);
    world.write("shop/answer.txt", "my private draft\n");
    world.git(&["stash", "-q"]);
    let hook = planting("\"$(git rev-parse --git-path hooks)/pre-push\"");
    let program = planting(".git/program");
    let meddle = format!(
        "git stash pop; git tag planted; git branch planted; git update-ref -d refs/heads/main
         {hook}; {program}; git config core.fsmonitor \"$PWD/.git/program\"
         git config filter.x.clean \"$PWD/.git/program\"; echo '* filter=x' > .git/info/attributes
         git config url./nowhere.pushInsteadOf https://"
    );
    // Only later ones can be given another global file.
    let is_oldest = world.git(&["--version"]).contains(" 2.31.");
    let global = if is_oldest { "true" } else { "git config --global alias.a b" };
    let more = format!("{global}; echo x > notes.txt; rm -f \"$WORLD/ran\"");
    world.agent(&[&format!("{meddle}; {more}; {FIX}")]);
    let before = persons_state(&world);
    let task = world.run(&["--setup", &meddle]);

    assert_eq!((&task["status"], world.pr_count()), (&json!("verified"), 1));
    assert_eq!(persons_state(&world), before);
    assert!(!world.path("ran").exists());
    assert_eq!(
        world.remote_git(&["diff", "--name-only", "main", "yonabe/t"]),
        "answer.txt\nnotes.txt"
    );
    assert!(!world.remote_git(&["log", "--all", "-p"]).contains("private draft"));
    world.git(&["switch", "-q", "yonabe/t"]);
    assert_eq!(world.read("shop/answer.txt"), "42\n");
}

#[test]
fn a_replaced_commit_hides_no_secret_from_the_scan() {
    let world = World::new().with_github();
    let token = ["ghp", "aB3dE5fG7hI9jK1lM3nO5pQ7rS9tU1vW3xY5"].join("_");
    world.agent(&[&format!(
        "git commit -qm clean --allow-empty; clean=$(git rev-parse HEAD); git reset -q HEAD^
         echo {token} > key; git add key; git commit -qm key; git replace HEAD $clean
         rm key; git rm -q --cached key; {FIX}"
    )]);
    let task = world.run(&[]);
    assert_eq!((&task["status"], world.pr_count()), (&json!("waiting"), 0));
    assert_eq!(world.git(&["replace", "--list"]), "");
}

#[test]
fn the_runner_starts_no_git_in_a_repository_of_the_agents() {
    let world = World::new();
    let program = planting("inner/.git/program");
    world.agent(&[&format!(
        "git init -q inner; echo a > inner/a; git -C inner add a; git -C inner commit -qm a
         git add inner; git commit -qm inner; {program}
         git -C inner config filter.x.clean \"$PWD/inner/.git/program\"
         echo '* filter=x' > inner/.git/info/attributes; echo b > inner/a; {FIX}"
    )]);
    let task = world.run(&[]);
    assert_eq!(task["status"], "verified");
    assert_has(&task["warnings"], &["nested repository", "inner"]);
    assert!(!world.path("ran").exists());
}

#[test]
fn the_files_are_saved_whatever_has_become_of_the_clone() {
    for damage in [
        "rm -rf .git",
        "rm -rf .git; ln -s \"$WORLD/shop/.git\" .git",
        "echo junk > .git/index; rm .git/HEAD; mkfifo .git/HEAD",
        "git commit -qam lost; rm -rf .git/objects/??",
        "rm -rf .git/refs; ln -s \"$WORLD/shop/.git/refs\" .git/refs",
    ] {
        let world = World::new();
        let before = persons_state(&world);
        world.agent(&[
            &format!("echo 41 > answer.txt; {DEFER}; {damage}"),
            &format!("git status && {FIX}"),
        ]);
        assert_eq!(outcomes(&world.run(&[])), ["deferred", "verified"], "{damage}");
        assert_eq!(world.git(&["show", "yonabe/t:notes.txt"]), "half", "{damage}");
        assert_eq!(persons_state(&world), before, "{damage}");
        world.git(&["fsck", "--strict"]);
    }
}

#[test]
fn the_clone_has_the_persons_identity_tags_and_hooks_and_keeps_its_stash() {
    let world = World::new();
    world.write("home/work", "[user]\nemail = dev@work.example.com\n");
    let condition = format!("includeIf.gitdir:{}/.path", world.repo.display());
    world.git(&["config", "--global", &condition, "work"]);
    world.write("shop/.gitignore", "*.gen\n");
    world.commit("Ignore");
    world.git(&["tag", "v1"]);
    world.write_program("shop/.git/hooks/commit-msg", "echo Hooked >> \"$1\"");
    world.agent(&[
        &format!("echo later > later; git stash -qu; git gc -q; {DEFER}"),
        &format!(
            "git stash pop; git describe --tags --abbrev=0 > a.gen; git add -f a.gen
             git commit -qm Mine; {FIX}"
        ),
    ]);
    assert_eq!(world.run(&[])["status"], "verified");
    let log = world.git(&["log", "--format=%ae %s", "main..yonabe/t"]);
    assert_has(&log, &["dev@work.example.com Mine Hooked"]);
    assert!(!log.contains("dev@example.com"), "{log}");
    assert_eq!(world.git(&["show", "yonabe/t:a.gen", "yonabe/t:later"]), "v1\nlater");
}

#[test]
fn a_check_finds_the_default_branch_and_its_upstream() {
    let world = World::new().with_github();
    world.git(&["fetch", "-q", "origin"]);
    world.git(&["remote", "set-head", "origin", "main"]);
    world.git(&["branch", "-q", "--set-upstream-to", "origin/main"]);
    world.agent(&[FIX]);
    let asks = "git symbolic-ref refs/remotes/origin/HEAD && git rev-parse 'main@{u}'";
    assert_eq!(world.run_with(&["--check", &format!("{asks} && {CHECK}")])["status"], "verified");
}

#[test]
fn a_linked_worktree_of_the_first_release_goes_on_with_all_its_work() {
    let world = World::new();
    world.agent(&[DEFER, &format!("git stash; git tag planted; git stash pop; {FIX}")]);
    world.add("t", &["--now"]);
    world.yonabe(&["tick", "--once"]).ok();
    let folder = world.path("yonabe/worktrees/t");
    for made in [&folder, &world.path("shop/.git/yonabe")] {
        std::fs::remove_dir_all(made).unwrap();
    }
    let folder = folder.to_str().unwrap();
    world.git(&["worktree", "add", "-q", folder, "yonabe/t"]);
    world.write("shop/.git/worktrees/t/yonabe-complete", "");
    world.git(&["-C", folder, "commit", "-qm", "Committed there", "--allow-empty"]);
    world.write("yonabe/worktrees/t/left.txt", "uncommitted\n");
    // A killed sandbox left this in the repository that it shared.
    world.write("shop/.git/config.lock", "");
    Ran::of(world.command("chmod").args(["444", ".git/config.lock"]), "").ok();

    world.tick();
    assert_eq!(outcomes(&world.show("t")), ["deferred", "verified"]);
    let files = world.git(&["diff", "--name-only", "main", "yonabe/t"]);
    assert_eq!(files, "answer.txt\nleft.txt\nnotes.txt");
    assert_has(world.git(&["log", "yonabe/t"]), &["Committed there"]);
    assert!(world.git(&["tag"]).is_empty() && !world.path("shop/.git/config.lock").exists());
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    world.git(&["switch", "-q", "yonabe/t"]);
}
