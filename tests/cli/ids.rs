//! Typing less: prefixes of ids, their completion, and times in words.

use crate::support::*;

#[test]
fn every_command_takes_a_unique_prefix_and_names_the_choices_of_another() {
    let world = World::new();
    for id in ["login", "login-form", "logout", "search"] {
        world.add(id, &[]);
    }
    assert_eq!(world.show("login")["task_id"], "login");
    assert_eq!(world.add("next", &["--after", "SEA"])["after"], "search");
    for command in [
        "show se",
        "edit se --priority 1",
        "approve se",
        "move se last",
        "diff se",
        "cancel se",
        "retry se",
    ] {
        let args = Vec::from_iter(["queue"].into_iter().chain(command.split(' ')));
        assert_eq!(world.json(&args)["task_id"], "search", "{command}");
    }
    let error = world.yonabe(&["queue", "cancel", "log"]);
    assert_has(error.error(), &["several ids", "login-form", "logout"]);
    assert_has(world.yonabe(&["queue", "cancel", ""]).error(), &["there is no task"]);
    assert_eq!(world.show("logo")["status"], "pending");
}

#[test]
fn bash_completes_ids_where_a_command_takes_one() {
    let world = World::new();
    world.add("login", &[]);
    world.add("search", &[]);
    std::os::unix::fs::symlink(YONABE, world.path("bin/yonabe")).unwrap();
    for (words, expected) in [
        ("queue show lo", "login"),
        ("queue add goal --after se", "search"),
        ("done --task lo", "login"),
        ("queue add lo", ""),
    ] {
        let script = format!(
            r#"eval "$(yonabe completions bash)"; COMP_WORDS=(yonabe {words})
            COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _yonabe yonabe "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"
            echo "${{COMPREPLY[@]}}""#
        );
        let mut bash = world.command(which::which("bash").unwrap());
        assert_eq!(Ran::of(bash.args(["--norc", "-c", &script]), "").ok().stdout.trim(), expected);
    }
}

#[test]
fn a_japanese_goal_names_its_task_and_branch() {
    let world = World::new().with_github();
    world.agent(&[FIX]);
    let task = world.json(&["run", "ログイン画面のエラー表示を直す", "--check", CHECK]);
    assert_has(&task["branch"], &["yonabe/ログイン画面-エラー表示-"]);
    assert_eq!(world.show("ログイン")["pr_state"], "open");
}

#[test]
fn times_in_words_count_from_now_in_the_tasks_zone() {
    let world = World::new().with_env("YONABE_NOW", "2026-07-19T15:30:00Z");
    let task = world.add("t", &["--at", "今夜1時", "--by", "tomorrow 08:00"]);
    assert_eq!(task["schedule"]["startable_at"], "2026-07-20T01:00");
    assert_eq!(task["schedule"]["deadline"], "2026-07-21T08:00");

    let world = World::new().with_env("YONABE_NOW", "2026-07-19T03:00:00Z");
    world.night("window = '23:30-05:00'");
    let task = world.add("t", &["--at", "tonight", "--by", "tonight"]);
    assert_eq!(task["schedule"]["startable_at"], "2026-07-19T23:30");
    assert_eq!(task["schedule"]["deadline"], "2026-07-20T05:00");
}

#[test]
fn in_a_subfolder_it_says_where_the_check_runs() {
    let world = World::new();
    let add = |folder: &str| {
        let mut command = world.command(YONABE);
        command.current_dir(world.path(folder)).args(["queue", "add", "Goal", "--check", CHECK]);
        Ran::of(&mut command, "").ok().stderr
    };
    assert_has(add("shop/tests"), &["runs at the repository's root, not in tests", "cd tests &&"]);
    assert!(!add("shop").contains("the check runs"));
}
