//! What all commands share: errors, completions and pipes.

use crate::support::*;

#[test]
fn errors_are_json_when_asked_and_english_in_any_language() {
    let world = World::new().with_env("LANG", "ja_JP.UTF-8");
    assert_has(world.yonabe(&["queue", "show", "nope"]).error(), &["タスク `nope` はありません"]);
    let missing = world.yonabe(&["queue", "show", "nope", "--json"]);
    assert_eq!((missing.code, &missing.json()["error"]["kind"]), (Some(1), &"not_found".into()));
    assert_has(&missing.json()["error"]["message"], &["there is no task"]);
    let usage = world.yonabe(&["queue", "--json", "shove"]);
    assert_eq!((usage.code, &usage.json()["error"]["kind"]), (Some(2), &"usage".into()));
}

#[test]
fn completions_work_in_bash_and_a_closed_pipe_is_no_error() {
    let world = World::new();
    let script = r#"eval "$("$0" completions bash)"; COMP_WORDS=(yonabe queue ret)
        COMP_CWORD=2; _yonabe yonabe ret queue; echo "${COMPREPLY[@]}""#;
    let ran = Ran::of(
        world.command(which::which("bash").unwrap()).args(["--norc", "-c", script, YONABE]),
        "",
    )
    .ok();
    assert_eq!(ran.stdout, "retry\n");
    let fish = world.yonabe(&["completions", "fish"]).ok().stdout;
    assert!(fish.contains("xhigh\\t") && !fish.contains("stay-awake") && !fish.contains("upkeep"));
    for args in [
        &["completions", "zsh"][..],
        &["config", "show"],
        &["--help"],
        &["retro", "--json"],
        &["demo"],
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let output = world.command(YONABE).args(args).stdout(closed).output().unwrap();
        assert_eq!(
            (output.status.code(), String::from_utf8(output.stderr).unwrap()),
            (Some(0), String::new()),
            "{args:?}"
        );
    }
}
