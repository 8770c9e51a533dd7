//! The settings, and where files go.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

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
