//! `init`, `uninstall` and `doctor`.

use serde_json::{Value, json};

use crate::support::*;

const SETTINGS: &str = "home/.claude/settings.json";
const SKILL: &str = "home/.claude/skills/yonabe:queue/SKILL.md";

fn settings(world: &World) -> Value {
    serde_json::from_str(&world.read(SETTINGS)).unwrap()
}

fn finding(world: &World, name: &str) -> Value {
    let report = world.yonabe(&["doctor", "--json"]).json();
    report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap().clone()
}

#[test]
fn init_adds_only_ours_once_and_uninstall_keeps_the_persons_later_edits() {
    let world = World::new();
    let mut theirs = json!({
        "statusLine": {"type": "command", "command": "echo \"it's mine\"", "padding": 2},
        "hooks": {
            "Stop": [{"hooks": [{"type": "command", "command": "echo yonabe hook"}]}],
            "Notification": [],
        },
        "model": "sonnet",
    });
    world.write("dotfiles/claude.json", &theirs.to_string());
    std::fs::create_dir_all(world.path("home/.claude")).unwrap();
    std::os::unix::fs::symlink(world.path("dotfiles/claude.json"), world.path(SETTINGS)).unwrap();

    let backup = world.json(&["init"])["backup"].clone();
    assert_eq!(std::fs::read_to_string(backup.as_str().unwrap()).unwrap(), theirs.to_string());
    assert!(world.path(SETTINGS).is_symlink());
    assert_has(&settings(&world)["statusLine"]["command"], &["statusline --chain"]);
    assert_has(world.read(SKILL), &["続きは夜にやって", "--snapshot"]);
    assert_eq!(world.json(&["init"])["changed"], json!([]));
    assert_eq!(finding(&world, "hooks")["status"], "ok");

    let mut edited = settings(&world);
    edited["model"] = "opus".into();
    theirs["model"] = "opus".into();
    world.write(SETTINGS, &edited.to_string());
    world.write(SKILL, &(world.read(SKILL) + "My addition\n"));
    world.add("t", &[]);
    world.json(&["uninstall"]);
    assert_eq!(settings(&world), theirs);
    assert!(world.path(SKILL).exists() && !world.path("home/.claude/skills/yonabe:today").exists());
    world.show("t");
}

#[test]
fn settings_that_cannot_be_parsed_are_left_alone() {
    let world = World::new();
    for broken in ["{ // mine\n}", "[]", r#"{"hooks": {"Stop": "x"}}"#] {
        world.write(SETTINGS, broken);
        assert_has(world.yonabe(&["init"]).error(), &["settings.json", "nothing was changed"]);
        assert_eq!(world.read(SETTINGS), broken);
    }
    assert!(!world.path(SKILL).exists());
}

#[test]
fn start_uses_the_installed_hook_line_so_that_nothing_fires_twice() {
    let world = World::new();
    world.json(&["init"]);
    world.write_program("elsewhere/yonabe", "true");
    world.write(
        SETTINGS,
        &world
            .read(SETTINGS)
            .replace(YONABE, &format!("'{}'", world.path("elsewhere/yonabe").display())),
    );
    let argv = &world.dry_run(&[])["argv"];
    let launched: Value =
        serde_json::from_str(argv.as_array().unwrap().last().unwrap().as_str().unwrap()).unwrap();
    assert_eq!(launched["hooks"], settings(&world)["hooks"]);
    assert!(!launched["statusLine"].to_string().contains("--chain"));

    world.remove("elsewhere/yonabe");
    assert_eq!(finding(&world, "hooks")["remedy"], "run `yonabe init`");
    world.json(&["init"]);
    assert!(!world.read(SETTINGS).contains("elsewhere"));
}

#[test]
fn offers_are_taken_only_when_accepted_and_keep_the_persons_comments() {
    let world = World::new();
    world.write("yonabe/config.toml", "# mine\n[gate]\neverywhere = false # for now\n");
    assert_has(world.yonabe(&["init"]).ok().stderr, &["--gate-everywhere", "--register"]);
    assert_eq!(world.json(&["config", "show"])["gate"]["everywhere"], false);
    world.json(&["init", "--gate-everywhere", "--register"]);
    let expected = format!(
        "# mine\n[gate]\neverywhere = true # for now\n\n[projects.shop]\npath = \"{}\"\n",
        world.repo.display()
    );
    assert_eq!(world.read("yonabe/config.toml"), expected);
}

#[test]
fn doctor_names_each_fault_with_its_remedy() {
    let world = World::new().with_claude().with_env("ANTHROPIC_API_KEY", "dummy");
    world.yonabe(&["doctor"]).ok();
    assert_has(finding(&world, "agent"), &["2.1.358"]);
    assert_has(finding(&world, "gh"), &["warning", "install"]);
    world.write("logged-out", "");
    assert_has(finding(&world, "login"), &["error", "use_api_key"]);
    world.remove("bin/claude");
    assert_has(finding(&world, "agent"), &["not on PATH"]);
    assert_eq!(world.yonabe(&["doctor"]).code, Some(1));
}

#[test]
fn doctor_relinks_a_project_that_moved() {
    let mut world = World::new();
    world.agent(&[&format!("{DEFER} --question 'Well?'"), FIX]);
    world.run(&[]);
    std::fs::rename(&world.repo, world.path("moved")).unwrap();
    world.repo = world.path("moved");
    assert_has(finding(&world, "projects"), &["re-linked"]);
    world.json(&["queue", "retry", "t"]);
    world.tick();
    assert_eq!(world.git(&["diff", "--name-only", "main", "yonabe/t"]), "answer.txt\nnotes.txt");
}

#[test]
fn codex_gets_the_hooks_beside_its_own_and_a_broken_file_of_its_holds_nothing_up() {
    let world = World::new();
    let file = "home/.codex/hooks.json";
    let theirs = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "beep"}]}]}});
    let read = || serde_json::from_str::<Value>(&world.read(file)).unwrap();
    world.write(file, &theirs.to_string());
    assert_has(world.yonabe(&["init"]).ok().stderr, &["/hooks"]);
    assert_has(&read()["hooks"]["Stop"], &["beep", "yonabe hook"]);
    assert!(!world.yonabe(&["init"]).ok().stderr.contains("/hooks"));
    let with_ours = world.read(file);
    world.write(file, &theirs.to_string());
    assert_has(world.yonabe(&["doctor"]).stdout, &["Codex gets no hints"]);
    world.write(file, &with_ours);
    world.yonabe(&["uninstall"]).ok();
    assert_eq!(read(), theirs);

    world.write(file, "{ // mine");
    assert_has(world.yonabe(&["init"]).ok().stderr, &["warning: cannot edit", "hooks.json"]);
    assert_eq!(world.read(file), "{ // mine");
}

#[test]
fn a_slow_status_line_of_the_persons_is_waited_for() {
    let shown = World::new().yonabe(&["statusline", "--chain", "sleep 6; echo MINE"]).ok().stdout;
    assert!(shown.starts_with("MINE\n"), "{shown}");
}

/// Records the plugin as both agents do when they install it.
fn with_plugin() -> World {
    let world = World::new();
    let scopes = json!([{"scope": "user"}, {"scope": "local", "projectPath": "/my shop"}]);
    let installed = json!({"plugins": {"yonabe@team": scopes, "other@yonabe": scopes}});
    world.write("home/.claude/plugins/installed_plugins.json", &installed.to_string());
    world.write(SETTINGS, r#"{"enabledPlugins": {"yonabe@team": true, "other@yonabe": true}}"#);
    world.write("home/.codex/config.toml", "[plugins.\"yonabe@team\"]\nenabled = true\n");
    std::os::unix::fs::symlink(YONABE, world.path("bin/yonabe")).unwrap();
    world
}

#[test]
fn doctor_and_uninstall_know_of_the_plugin() {
    let world = with_plugin();
    for name in ["hooks", "codex hooks"] {
        assert_has(finding(&world, name), &["\"ok\"", "from the plugin yonabe@team"]);
    }
    assert_eq!(
        world.json(&["uninstall"])["plugin_removal"],
        json!([
            "claude plugin uninstall yonabe@team --scope user",
            "cd '/my shop' && claude plugin uninstall yonabe@team --scope local",
            "codex plugin remove yonabe@team",
        ])
    );
    assert_has(world.yonabe(&["uninstall"]).ok().stderr, &["codex plugin remove"]);

    world.remove("bin/yonabe");
    for name in ["hooks", "codex hooks"] {
        assert_has(finding(&world, name), &["warning", "does nothing", "not on PATH"]);
    }
    let off = r#"{"enabledPlugins": {"yonabe@team": false}}"#;
    world.write("shop/.claude/settings.local.json", off);
    assert_has(finding(&world, "hooks"), &["warning", "not installed"]);
    world.json(&["init"]);
    assert_has(finding(&world, "codex hooks"), &["\"ok\"", "hooks.json"]);
}

#[test]
fn init_asks_codex_for_no_new_trust_while_the_plugin_serves_it() {
    let world = with_plugin();
    let file = world.path("home/.codex/hooks.json");
    world.json(&["init"]);
    assert!(!file.exists());
    assert_has(finding(&world, "hooks"), &["\"ok\"", "yonabe@team give way"]);
    world.write("home/.codex/config.toml", "[plugins.\"yonabe@team\"]\nenabled = false\n");
    world.json(&["init"]);
    assert!(file.exists());
}

#[test]
fn the_plugins_hook_gives_way_only_to_a_line_that_works_for_that_event() {
    let world = World::new();
    world.write("yonabe/config.toml", "[gate]\neverywhere = true\n");
    let conversation = world.plain_claude("s");
    let write = json!({"tool_name": "Write", "tool_input": {"file_path": world.repo.join("a")}});
    let payload = conversation.payload("PreToolUse", write);
    let answers = || conversation.yonabe(&["hook", "--plugin"], &payload).ok().stdout;
    let wire = |file: &str, event: &str| {
        let line = format!("'{}' hook", world.path("old/yonabe").display());
        let hooks = json!({"hooks": {event: [{"hooks": [{"type": "command", "command": line}]}]}});
        world.write(file, &hooks.to_string());
    };
    world.write_program("old/yonabe", "true");
    wire(SETTINGS, "Stop");
    assert_has(answers(), &["deny"]);
    wire("shop/.claude/settings.json", "PreToolUse");
    assert_eq!(answers(), "");
    assert!(!conversation.can_edit());
    world.remove("old/yonabe");
    assert_has(answers(), &["deny"]);
}

#[test]
fn a_skill_of_the_first_release_takes_the_plugins_name_and_keeps_its_edits() {
    let world = with_plugin();
    let earlier = "home/.claude/skills/yonabe-queue/SKILL.md";
    world.write(earlier, "Mine\n");
    assert_has(finding(&world, "skills"), &["warning", "yonabe-queue", "yonabe init"]);
    assert_eq!(world.json(&["uninstall"])["kept"], json!([world.path(earlier)]));
    assert_eq!(world.json(&["init"])["kept"], json!([world.path(SKILL)]));
    assert_eq!((world.read(SKILL).as_str(), world.path(earlier).exists()), ("Mine\n", false));
}

#[test]
fn skills_name_the_binary_by_its_path_when_it_is_not_on_path() {
    let world = World::new();
    world.json(&["init"]);
    let name = shell_words::quote(YONABE);
    assert_has(world.read(SKILL), &["\nname: yonabe-queue\n", &format!("{name} queue add")]);
    let today = world.read("home/.claude/skills/yonabe:today/SKILL.md");
    assert_eq!(today.matches(&format!("`{name} ")).count(), 4);
}

#[test]
fn doctor_sees_hooks_that_an_upgrade_has_left_with_the_old_binary() {
    let world = World::new();
    world.json(&["init"]);
    world.write_program("old/yonabe", "echo yonabe 0.0.1");
    let old = format!("'{}'", world.path("old/yonabe").display());
    world.write(SETTINGS, &world.read(SETTINGS).replace(YONABE, &old));
    assert_has(finding(&world, "hooks"), &["warning", "0.0.1", "schedule install"]);
}
