//! Layout, settings, store and the demo.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::*;

/// A module imports only from lower rows.
const ROWS: [&[&str]; 8] = [
    &["system", "text", "stats"],
    &["agent", "store", "config", "report"],
    &["task", "quota", "activity", "pulls", "workspace"],
    &["memory", "routing"],
    &["day", "night", "study", "retro"],
    &["brief", "improve", "setup", "status"],
    &["demo"],
    &["cli", "hook"],
];

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|end| end == "rs")).collect()
}

/// Each source file below `src/`, with the module that it belongs to.
fn sources() -> Vec<(String, PathBuf, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let nested = rust_files(&src)
        .into_iter()
        .filter(|path| !["lib.rs", "main.rs"].map(|top| src.join(top)).contains(path));
    let read = |path: PathBuf| {
        let relative = path.strip_prefix(&src).unwrap().to_owned();
        (
            relative.iter().next().unwrap().to_str().unwrap().to_owned(),
            relative,
            fs::read_to_string(path).unwrap(),
        )
    };
    nested.map(read).collect()
}

#[test]
fn modules_import_only_from_lower_rows() {
    let row = |module: &str| {
        ROWS.iter()
            .position(|row| row.contains(&module))
            .unwrap_or_else(|| panic!("{module} is in no row"))
    };
    let import = Regex::new(r"crate::(\w+|\{)").unwrap();
    let climb = Regex::new(r"(?:super::)+(\w+)").unwrap();
    let mut imports = 0;
    for (module, path, text) in sources() {
        for found in import.captures_iter(&text).filter(|found| found[1] != module) {
            assert!(row(&found[1]) < row(&module), "{} imports {}", path.display(), &found[1]);
            imports += 1;
        }
        // `super` must not reach the crate's root either.
        let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
        let code = text.split("#[cfg(test)]").next().unwrap();
        assert!(
            climb.find_iter(code).all(|found| found.as_str().matches("super::").count() < depth),
            "{}",
            path.display()
        );
    }
    assert!(imports > 100);
}

#[test]
fn each_table_is_written_by_one_file() {
    let write = Regex::new(r"(?:INSERT(?: OR \w+)? INTO|UPDATE|DELETE FROM) ([a-z_]+)").unwrap();
    let mut owners = std::collections::HashMap::new();
    for (_, path, text) in sources() {
        for found in write.captures_iter(&text) {
            assert_eq!(
                *owners.entry(found[1].to_owned()).or_insert(path.clone()),
                path,
                "{}",
                &found[1]
            );
        }
    }
    assert!(owners.contains_key("tasks"));
}

#[test]
fn no_test_file_is_forgotten() {
    for path in rust_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli")) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(
            name == "main" || include_str!("main.rs").contains(&format!("mod {name};")),
            "{name}"
        );
    }
}

#[test]
fn the_demo_catches_a_false_done_and_leaves_nothing_behind() {
    let world = World::new();
    assert_has(
        world.yonabe(&["demo"]).ok().stdout,
        &[
            "scripted stand-in",
            "false_claim",
            "**Verified:**",
            "edge: No items",
            "An order with no items",
            "evidence: in",
            "false claims: 50%",
        ],
    );
    assert_eq!(outcomes(&world.json(&["demo"])), ["false_claim", "verified"]);
    assert_eq!(fs::read_dir(world.path("yonabe")).unwrap().count(), 1);
}

#[test]
fn a_bad_setting_is_named_with_its_file_and_the_nearest_key() {
    let world = World::new();
    for (config, parts) in [
        (
            "[night]\n\nslice_minute = 5",
            &["config.toml:3", "night.slice_minute", "`slice_minutes`"][..],
        ),
        ("[gate]\ngate_on = ['Edit, Write']", &["gate.gate_on", "its own quotes"]),
        ("[day]\nstart = 09:00:00", &["day.start", "in quotes"]),
        ("[night]\nlanguage = 'ja'", &["night.language", "at the top"]),
        ("[nigth]", &["nigth", "`night`"]),
        ("[projects.shop]\npath = '.'\nchek = 'x'", &["projects.shop.chek", "`check`"]),
        ("[night]\nmax_failures = 'three'", &["night.max_failures", "whole number"]),
        ("[night]\nslice_minutes = -1", &["night.slice_minutes", "above 0"]),
        ("[night]\nwindow = 'late'", &["night.window", "22:00-07:00"]),
        ("[night]\nagent = 'cloud'", &["night.agent", "claude"]),
        ("timezone = 'Tokyo'", &["timezone", "Asia/Tokyo"]),
        ("[night\n", &["config.toml:1", "TOML"]),
    ] {
        world.write("yonabe/config.toml", config);
        assert_has(world.yonabe(&["queue", "list"]).error(), parts);
    }
}

#[test]
fn printed_settings_read_back_the_same_from_a_windows_editor() {
    let world = World::new();
    world.night("[day]\ndays_off = [2026-07-20, '2026/8/11']");
    let before = world.json(&["config", "show"]);
    let printed = world.yonabe(&["config", "show"]).ok().stdout;
    world.write("yonabe/config.toml", &format!("\u{feff}{}", printed.replace('\n', "\r\n")));
    assert_eq!(world.json(&["config", "show"]), before);
    assert_eq!(before["day"]["days_off"][1], "2026-08-11");
}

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
fn without_yonabe_home_files_go_to_private_xdg_folders() {
    let world = World::new().with_env("YONABE_HOME", "");
    world.add("t", &[]);
    for (path, mode) in
        [("home/.local/share/yonabe", 0o700), ("home/.local/share/yonabe/yonabe.db", 0o600)]
    {
        assert_eq!(fs::metadata(world.path(path)).unwrap().permissions().mode() & 0o777, mode);
    }
    assert_has(world.yonabe(&["config", "path"]).stdout, &["home/.config/yonabe/config.toml"]);
}

#[test]
fn completions_work_in_bash_and_a_closed_pipe_is_no_error() {
    let world = World::new();
    let script = r#"eval "$("$0" completions bash)"; COMP_WORDS=(yonabe queue ret); COMP_CWORD=2; _yonabe yonabe ret queue; echo "${COMPREPLY[@]}""#;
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
