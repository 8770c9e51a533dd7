//! Repositories as people have them.

use serde_json::json;

use crate::support::*;

#[test]
fn no_git_setting_of_the_persons_changes_what_the_runner_does() {
    let mut world = World::new().with_github();
    world.git(&["tag", "mine"]);
    let settings = "color.ui=always color.grep=always color.diff=always core.ignoreStat=true \
        core.safecrlf=true core.autocrlf=input diff.noprefix=true diff.external=false \
        diff.suppressBlankEmpty=true diff.orderFile=/nonexistent fetch.prune=true \
        fetch.pruneTags=true grep.lineNumber=true i18n.logOutputEncoding=UTF-16 merge.ff=only \
        merge.verifySignatures=true push.followTags=true push.gpgSign=true push.default=nothing \
        remote.origin.mirror=true status.showUntrackedFiles=no log.showSignature=true \
        remote.origin.fetch=+refs/heads/*:refs/heads/*";
    for (key, value) in settings.split(' ').filter_map(|pair| pair.split_once('=')) {
        world.git(&["config", key, value]);
    }
    world.set_env("GIT_LITERAL_PATHSPECS", "1");
    let leak = format!("git commit -q --allow-empty -m {}; {FIX}", fake_token());
    world.agent(&[&format!("printf 'a\\r\\n' > dos.txt; {DEFER}"), FIX, &leak]);
    world.add("t", &["--now"]);
    world.yonabe(&["tick", "--once"]).ok();
    let theirs = "$(git commit-tree -p yonabe/t -m Theirs yonabe/t^{tree})";
    world.sh(&format!("cd ../remote.git; git update-ref refs/heads/yonabe/t {theirs}"));
    world.tick();
    let task = world.show("t");
    assert_eq!(json!([task["status"], task["landing"]["state"]]), json!(["verified", "landed"]));
    assert_eq!(world.pushed_branches(), "main\nyonabe/t");
    assert_eq!(world.git(&["tag"]), "mine");
    world.add("u", &["--now"]);
    world.tick();
    assert_has(&world.show("u")["warnings"], &["(commit message)"]);
}

#[test]
fn a_bare_layout_gives_the_files_of_the_checkout_that_the_task_was_queued_in() {
    for bare in ["project/.git", "project/.bare"] {
        let mut world = World::new();
        world.sh(&format!(
            "echo .env > .worktreeinclude; echo .env > .gitignore; git add .; git commit -qm include
             git clone -q --bare . ../{bare}; cd ../{bare}; git remote remove origin
             git worktree add -q ../main main; git worktree add -q ../topic
             echo main > ../main/.env; echo topic > ../topic/.env"
        ));
        world.repo = world.path("project/topic");
        world.agent(&[&format!("cat .env >> \"$WORLD/seen\"; {FIX}")]);
        assert_eq!(world.run(&[])["status"], "verified");
        world.add("later", &["--now"]);
        world.repo = world.path("project/main");
        world.git(&["worktree", "remove", "../topic"]);
        world.tick();
        assert_eq!(world.show("later")["status"], "verified", "{bare}");
        assert_eq!(world.read("seen"), "topic\nmain\n");
    }
}

#[test]
fn git_crypt_works_for_the_agent_and_its_plain_text_is_never_pushed() {
    let world = World::new();
    let filter = "[ -f \"$(git rev-parse --git-dir)/git-crypt/keys/default\" ] && tr a-z n-za-m";
    world.write_program("bin/git-crypt", filter);
    world.write("shop/.git/git-crypt/keys/default", "dummy");
    world.sh("echo 'vault filter=git-crypt' > .gitattributes; echo the plain text > vault
        for way in smudge clean; do git config filter.git-crypt.$way git-crypt; done
        git config filter.git-crypt.required true; git add .; git commit -qm vault");
    let world = world.with_github();
    world.agent(&[
        &format!("echo more >> vault; git commit -qam more && {{ {FIX}; }}"),
        &format!("cp vault open.txt; {FIX}"),
    ]);
    let check = format!("grep -q plain vault && {CHECK}");
    assert_eq!(world.run_with(&["--check", &check])["status"], "verified");
    assert_eq!(world.remote_git(&["show", "yonabe/t:vault"]), "gur cynva grkg\nzber");
    world.add("u", &["--now"]);
    world.tick();
    assert_has(&world.show("u")["warnings"], &["open.txt, a private file"]);
}

#[test]
fn submodules_come_from_the_persons_checkout_and_stay_apart_from_it() {
    let world = World::new();
    world.sh("for name in deep lib; do git init -q ../$name; echo $name > ../$name/code; done
        save() { git -C $1 add .; git -C $1 commit -qm save; }
        save ../deep; git -C ../lib submodule -q add \"$WORLD/deep\" deep; save ../lib
        git submodule -q add \"$WORLD/lib\" lib; git submodule -q update --init --recursive; save .
        git -C lib commit -qm 'not pushed' --allow-empty; rm -rf ../lib ../deep");
    let before = world.sh("git -C lib for-each-ref; git status --porcelain");
    let own = "git -C lib commit -qm mine --allow-empty; git -C lib checkout -q HEAD~";
    world.agent(&[&format!("cat lib/deep/code && {{ {FIX}; }}"), &format!("{own}; {FIX}")]);
    let check = format!("cat lib/deep/code && {CHECK}");
    for (id, is_kept) in [("a", false), ("b", true)] {
        let setup = ["--setup", "git submodule update --init --recursive"];
        let setup = if is_kept { &setup[..] } else { &[] };
        world.yonabe(&[&["run", "x", "--id", id, "--check", &check], setup].concat()).ok();
        assert_eq!(
            world.git(&["diff", "--name-only", "main", &format!("yonabe/{id}")]),
            "answer.txt"
        );
        world.yonabe(&["queue", "cancel", id]).ok();
        world.tick();
        assert_eq!(world.path("yonabe/worktrees").join(id).exists(), is_kept);
    }
    assert_eq!(world.sh("git -C lib for-each-ref; git status --porcelain"), before);
}

#[test]
fn a_partial_clone_fetches_nothing_for_other_peoples_branches() {
    let mut world = World::new().with_github();
    world.sh("git -C ../remote.git config uploadpack.allowFilter true
        git clone -q --filter=blob:none \"file://$WORLD/remote.git\" ../partial; cd ../remote.git
        for n in 1 2 3 4 5; do git branch b$n $(git commit-tree -p main -m $n main^{tree}); done");
    world.repo = world.path("partial");
    let packs = "ls .git/objects/pack | wc -l";
    let before = world.sh(packs);
    world.agent(&[FIX]);
    assert_eq!(world.run(&[])["commit"], world.remote_git(&["rev-parse", "yonabe/t"]));
    assert_eq!(world.sh(packs), before);
}

// APFS has no such names.
#[cfg(target_os = "linux")]
#[test]
fn file_names_that_are_not_utf8_are_like_any_others() {
    let world = World::new().with_github();
    let name = r"N=$(printf '\223\372\226\134')";
    world.sh(&format!("{name}; echo a > $N.wip; echo b > $N.env; echo '*.env' > .worktreeinclude"));
    let work = "echo \"$(cat $N.wip $N.env)\" > tests/$N.csv; echo 'sh tests/check.sh' > tests/b.t";
    world.agent(&[&format!("{name}; {work}; {FIX}")]);
    let check = "for t in tests/*.t; do [ ! -f $t ] || sh $t || exit 1; done";
    let setup = format!("{name}; touch $N.made");
    let task = world.run_with(&["--snapshot", "--check", check, "--setup", &setup]);
    assert_eq!(task["status"], "verified");
    let files = world.remote_git(&["diff", "--name-only", "main", "yonabe/t"]);
    assert!(
        files.contains(".wip") && !files.contains(".made") && !files.contains(".env"),
        "{files}"
    );
    assert_eq!(world.sh(&format!("{name}; git show yonabe/t:tests/$N.csv")), "a\nb");
    assert_has(world.read("prs/1/body"), &[r"tests/\223\372\226\.csv"]);
}

#[test]
fn a_worktree_goes_once_its_work_is_merged_in_any_way_or_given_up() {
    for ending in [
        "git merge -q --squash yonabe/t; git commit -qm squashed",
        "git push -q origin yonabe/t:main",
        "git branch -qD yonabe/t",
    ] {
        let world = World::new().with_github();
        world.night("push = false");
        world.agent(&[FIX]);
        let task = world.run(&[]);
        world.tick();
        assert!(world.path("yonabe/worktrees/t").exists());
        world.sh(ending);
        world.tick();
        assert!(!world.path("yonabe/worktrees/t").exists(), "{ending}");
        assert_eq!(world.git(&["rev-parse", "refs/yonabe/t/last"]), task["commit"]);
    }
}

#[test]
fn a_commit_that_was_pushed_only_within_the_worktree_keeps_it() {
    let world = World::new();
    let inner = "mkdir tmp; echo '*' > tmp/.gitignore; cd tmp; git init -q --bare hub.git
        git clone -q hub.git a; cd a; git commit -qm only --allow-empty; git push -q origin HEAD";
    world.agent(&[&format!("({inner}); {FIX}")]);
    world.run(&[]);
    world.json(&["queue", "cancel", "t"]);
    assert_has(world.tick().stderr, &["is kept"]);
}
