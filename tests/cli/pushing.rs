//! Where a branch goes, and what may keep it back.

use serde_json::json;

use crate::support::*;

#[test]
fn the_branch_goes_to_the_fork_and_the_pr_to_the_shared_repository() {
    let fork = "https://github.com/dev/shop.git";
    for layout in [
        format!("git remote add mine {fork}; git config remote.pushDefault mine"),
        format!("git remote add mine {fork}; git config branch.main.pushRemote mine"),
        format!("git config remote.origin.pushurl {fork}"),
        format!(
            "git remote rename origin upstream; git remote add origin {fork}
             git config remote.upstream.gh-resolved base"
        ),
        format!(
            "git remote rename origin upstream; git remote add origin {fork}
             git config branch.main.remote upstream"
        ),
    ] {
        let world = World::new().with_github();
        world.sh(&format!(
            "git clone -q --bare . ../fork.git; git config \"url.$WORLD/fork.git.insteadOf\" {fork}
             echo x > newer; git add .; git commit -qm newer; git push -q origin main; {layout}"
        ));
        world.agent(&[DEFER, FIX]);
        assert_eq!(world.run(&[])["landing"]["state"], "landed", "{layout}");
        assert_eq!((world.pushed_branches().as_str(), world.pr_count()), ("main", 1));
        assert_has(world.sh("git -C ../fork.git ls-tree yonabe/t"), &["newer", "notes.txt"]);
        assert_has(world.read("gh-calls"), &["--head dev:yonabe/t", "-R github.com/acme/shop"]);
        assert!(!world.read("gh-calls").contains("dev/shop"));
    }
}

#[test]
fn a_mirror_or_a_remote_that_is_merely_called_upstream_gets_no_pr() {
    let world = World::new().with_github();
    world.sh("git init -q --bare ../mirror.git
        git config remote.origin.pushurl $(git config remote.origin.url)
        git config --add remote.origin.pushurl https://github.com/stranger/mirror.git
        git config \"url.$WORLD/mirror.git.insteadOf\" https://github.com/stranger/mirror.git");
    world.git(&["remote", "add", "upstream", "https://github.com/stranger/shop.git"]);
    world.agent(&[FIX]);
    assert_eq!(world.run(&[])["pr_state"], "open");
    assert!(!world.read("gh-calls").contains("stranger"));
}

#[test]
fn the_persons_hook_judges_the_pushed_tree_without_tokens() {
    let hook = "cd \"$(dirname \"$0\")/UP\"; read from commit to before
        echo \"$1 $to $(git branch --show-current) [$GH_TOKEN]\" >> \"$WORLD/hooked\"
        [ $commit = $(git rev-parse HEAD) ] && sh tests/check.sh";
    for (folder, up) in [(".git/hooks", "../.."), (".githooks", "..")] {
        let world = World::new().with_github().with_env("GH_TOKEN", "dummy");
        world.write_program(&format!("shop/{folder}/pre-push"), &hook.replace("UP", up));
        if up == ".." {
            world.git(&["config", "core.hooksPath", folder]);
        }
        let own = "mkdir .githooks; echo true > .githooks/pre-push; chmod +x .githooks/pre-push";
        world.agent(&[&format!("{own}; {DEFER}"), FIX]);
        assert_eq!(world.run(&[])["pr_state"], "open");
        assert_has(world.read("prompt-2"), &["The last push was refused", "wanted 42"]);
        assert_eq!(world.read("hooked"), "origin refs/heads/yonabe/t yonabe/t []\n".repeat(2));
    }
}

#[test]
fn a_push_that_can_never_succeed_waits_for_the_person_and_is_told_to_the_next_slice() {
    for (hook, words, tries) in [
        ("shop/.git/hooks/pre-push", "lint failed", 1),
        ("remote.git/hooks/pre-receive", "GH013: Repository rule violations", 1),
        ("remote.git/hooks/pre-receive", "no ticket number", 2),
    ] {
        let world = World::new().with_github();
        world.write_program(hook, &format!("echo >> \"$WORLD/tries\"; echo '{words}'; exit 1"));
        world.agent(&[FIX]);
        world.run(&[]);
        world.tick();
        world.tick();
        let task = world.show("t");
        assert_eq!(
            json!([task["status"], task["landing"]["state"]]),
            json!(["waiting", "refused"])
        );
        assert_has(&task["landing"]["error"], &[words]);
        assert_has(world.notifications().concat(), &["t needs you", words]);
        assert_eq!(world.read("tries").len(), tries);

        world.remove(hook);
        world.yonabe(&["queue", "retry", "t", "--now"]).ok();
        world.tick();
        assert_has(world.read("prompt-2"), &[words]);
        assert_eq!(world.show("t")["pr_state"], "open");
    }
}

#[test]
fn an_oversized_file_is_left_out_of_every_commit_and_is_not_lost() {
    let big = "head -c 20000 /dev/zero >";
    for (work, kept) in [
        (format!("{big} dump.bin"), "dump.bin"),
        (format!("{big} dump.bin; echo x > a; git add -A; git commit -qm dump"), "dump.bin"),
        (format!("{big} data.csv; git commit -qam grow"), "data.csv.too-large-*"),
    ] {
        let world = World::new();
        world.sh("echo a > data.csv; git add .; git commit -qm data");
        let world = world.with_github();
        world.night("max_file_mb = 0.01");
        world.agent(&[&format!("{work}; {DEFER}"), FIX]);
        let task = world.run(&[]);
        assert_eq!(json!([task["status"], task["pr_state"]]), json!(["verified", "open"]));
        assert_has(&task["warnings"], &["max_file_mb", kept.trim_end_matches('*')]);
        assert_has(world.read("prompt-2"), &["too large"]);
        let sizes = ["cat-file", "--batch-all-objects", "--batch-check=%(objectsize)"];
        assert!(!world.remote_git(&sizes).contains("20000"));
        world.write("prs/1/state", "MERGED");
        world.tick();
        assert_eq!(world.sh(&format!("cat ../yonabe/worktrees/t/{kept} | wc -c")), "20000");
        world.sh(&format!("rm ../yonabe/worktrees/t/{kept}"));
        world.tick();
        assert!(!world.path("yonabe/worktrees/t").exists());
    }
}

#[test]
fn every_commit_is_signed_and_signed_off_though_the_agent_has_no_key() {
    let world = World::new().with_github().with_env("SSH_AUTH_SOCK", "/nonexistent");
    world.write_program(
        "signer",
        "[ -n \"$SSH_AUTH_SOCK\" ] || exit 2; cat >/dev/null
         printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
         printf -- '-----BEGIN PGP SIGNATURE-----\\nx\\n-----END PGP SIGNATURE-----\\n'",
    );
    world.sh("git config commit.gpgSign true; git config gpg.program \"$WORLD/signer\"");
    world.write("shop/wip.txt", "mine");
    world.night("sign_off = true");
    let commits =
        "echo a > a; git add a; git commit -qm first; git commit -qsm second --allow-empty";
    world.agent(&[&format!("{commits}; {DEFER}"), FIX]);
    assert_eq!(world.run(&["--snapshot"])["landing"]["state"], "landed");
    let log = world.remote_git(&["log", "--format=raw", "main..yonabe/t"]);
    let counts = ["\nauthor Dev", "\ngpgsig ", "Signed-off-by: Dev <dev@example.com>"];
    assert_eq!(counts.map(|part| log.matches(part).count()), [5; 3], "{log}");
}

#[test]
fn a_hook_that_is_a_link_finds_what_lies_beside_its_script() {
    let world = World::new();
    let real = "$(ls -l \"$0\" | sed 's/.* -> //')";
    world.write_program("shop/tests/pre-push", &format!("sh \"$(dirname \"{real}\")/check.sh\""));
    world.sh("git add .; git commit -qm hook; ln -s ../../tests/pre-push .git/hooks/pre-push");
    let world = world.with_github();
    world.agent(&[FIX]);
    assert_eq!(world.run(&[])["pr_state"], "open");
}
