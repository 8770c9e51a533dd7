//! Stores of each format open whole, and one that cannot be used is left alone.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::*;

const FILES: [&str; 2] = ["yonabe.db", "memory.db"];
const READ_AT: &str = "2026-07-22T00:00:00Z";

fn kept() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores")
}

/// A day and a night that leave something of each kind.
fn lived_in() -> World {
    let mut world =
        World::new().with_github().with_claude().with_env("YONABE_NOW", "2026-07-21T00:00:00Z");
    world.plan("- [ ] ログイン画面を直す (30m)\n");
    world.quota((10.0, "2026-07-21T03:00:00Z"), (20.0, "2026-07-24T00:00:00Z"));
    let mut talk = world.start(&["1"]);
    talk.at("2026-07-21T00:10:00Z").approve("Mend the form");
    world.talk("s").repair(
        "Make the tests pass",
        "Error: the table is not migrated",
        "make migrate",
    );
    world.json(&["memory", "add", "Use pnpm"]);
    world.set_now("2026-07-21T14:00:00Z");
    world.reviewer(&findings(&[(false, "Why 42?")]));
    let work = |script: &str| format!("init; {script}; result 0.5");
    let proposal = json!({
        "title": "Check first", "reason": "R", "evidence": ["E1"], "file": "CLAUDE.md", "old": "",
        "new": "Run the check",
    });
    world.agent(&[
        &work(DEFER),
        &work(LIE),
        &work(FIX),
        &answer(json!({"proposals": [proposal]})),
        &work(&format!("{DEFER} --question 'どちらですか？'")),
        "init; ending 401; exit 1",
    ]);
    world.run(&["--dod", "It is 42"]);
    world.json(&["improve"]);
    for id in ["asks", "parked"] {
        world.add(id, &["--priority", "2", "--by", "2026-08-01 08:00"]);
    }
    world.tick();
    world.remove("bin/gh");
    world
}

fn with_stores(world: World, stores: &Path) -> World {
    for name in FILES {
        fs::copy(stores.join(name), world.path("yonabe").join(name)).unwrap();
    }
    world.with_env("YONABE_NOW", READ_AT)
}

fn shown_then(folder: &Path, name: &str) -> Value {
    serde_json::from_slice(&fs::read(folder.join(name)).unwrap()).unwrap()
}

/// What the commands show of the stores, with no repository at hand.
fn contents(stores: &Path, repo: &str) -> Value {
    let world = with_stores(World::new(), stores);
    let status = world.json(&["status"]);
    let found = world.json(&["memory", "search", "the table is not migrated", "--project", repo]);
    json!({
        "repo": repo,
        "tasks": world.json(&["queue", "list"])["tasks"],
        "memory": world.json(&["memory", "export", "--project", repo]),
        "found": found["results"][0]["action"],
        "span": world.json(&["retro"])["measures"][0]["after"],
        "quota": status["quota"],
    })
}

fn column(file: &Path, sql: &str) -> Vec<String> {
    let db = Connection::open(file).unwrap();
    db.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_store_of_every_format_opens_whole() {
    let folders: Vec<PathBuf> =
        fs::read_dir(kept()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let old = shown_then(&folder, "contents.json");
        assert!(
            old["tasks"][3].is_object()
                && old["memory"][2].is_object()
                && !old["found"].is_null()
                && !old["span"].is_null()
        );
        assert_within(
            &old,
            &contents(&folder, old["repo"].as_str().unwrap()),
            &folder.display().to_string(),
        );
    }
}

/// A task in each state, as the first release left them.
fn every_state() -> (World, PathBuf) {
    let folder = kept().join("v1-1-every-state");
    (with_stores(World::new().with_claude(), &folder), folder)
}

#[test]
fn tasks_in_every_state_are_reported_as_they_were() {
    let (world, folder) = every_state();
    for (command, unstable) in [
        ("status", &["/tasks/*/reason", "/idle_reason", "/timer/scheduler"][..]),
        ("morning", &["/tasks/*/reason", "/until"]),
    ] {
        let mut old = shown_then(&folder, &format!("{command}.json"));
        forget_wording(&mut old, unstable);
        let mut new = world.json(&[command]);
        if command == "morning" {
            // That release called work ready while a finding on it was open.
            for task in new["tasks"].as_array_mut().unwrap() {
                if task["group"] == "open_findings" {
                    assert_ne!(task["review"]["open"], json!([]));
                    task["group"] = json!("ready_for_review");
                }
            }
            for report in [&mut old, &mut new] {
                let tasks = report["tasks"].as_array_mut().unwrap();
                tasks.sort_by_key(|task| task["task_id"].to_string());
            }
        }
        assert_within(&old, &new, command);
    }
    for (id, cause) in [
        ("running", "runner died"),
        ("parked", "Invalid API key"),
        ("held", "held back"),
        ("after-failed", "comes after stopped-failures"),
        ("after-failed-ja", "stopped-idle"),
        ("expired-obstacle", "after pending"),
        ("landing-owed", "HTTP 502"),
        ("by-hand", "no check"),
    ] {
        assert_has(world.yonabe(&["queue", "show", id]).ok().stdout, &[cause]);
    }
}

#[test]
fn a_task_in_any_state_loses_nothing_when_it_is_written_again() {
    let (world, folder) = every_state();
    let old = shown_then(&folder, "contents.json");
    let tasks = old["tasks"].as_array().unwrap();
    assert_eq!(tasks.len(), 38);
    // An edit needs the repository, which is gone. Cancelling does not.
    let can_be_cancelled = |task: &&Value| {
        let is_done = task["status"] == "verified" || task["status"] == "unverified";
        !(is_done && task["pr_state"] == "open") && task["landing"]["state"] != "owed"
    };
    for task in tasks.iter().filter(can_be_cancelled) {
        let id = task["task_id"].as_str().unwrap();
        world.json(&["queue", "cancel", id]);
        let mut task = task.clone();
        task["status"] = "cancelled".into();
        assert_within(&task, &world.show(id), id);
    }
}

#[test]
fn the_present_format_has_a_kept_store_with_the_same_schema() {
    let world = lived_in();
    let live = FILES.map(|name| world.path("yonabe").join(name));
    let repo = world.repo.display().to_string();
    let versions = live.each_ref().map(|file| {
        column(file, "SELECT format('%d', user_version) FROM pragma_user_version").remove(0)
    });
    let folder = kept().join(format!("v{}", versions.join("-")));
    if !folder.exists() && std::env::var_os("YONABE_BLESS").is_some() {
        fs::create_dir_all(&folder).unwrap();
        for (file, name) in live.iter().zip(FILES) {
            Connection::open(file)
                .unwrap()
                .execute("VACUUM INTO ?1", [folder.join(name).to_str()])
                .unwrap();
        }
        fs::remove_dir_all(&world.repo).unwrap();
        fs::write(folder.join("contents.json"), format!("{:#}\n", contents(&folder, &repo)))
            .unwrap();
    }
    assert!(
        folder.exists(),
        "keep a store of the new format: `YONABE_BLESS=1 cargo test present_format`"
    );
    for (file, name) in live.iter().zip(FILES) {
        let schema = |file: &Path| {
            column(file, "SELECT sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY name")
        };
        assert_eq!(
            schema(file),
            schema(&folder.join(name)),
            "a released migration must not change"
        );
    }
}

#[test]
fn nothing_is_added_to_a_store_that_is_damaged_within_or_cut_short() {
    for (name, command) in FILES
        .into_iter()
        .zip([&["queue", "add", "More", "--check", "true"][..], &["memory", "add", "Use pnpm"]])
    {
        let world = World::new();
        let whole = fs::read(kept().join("v1-1").join(name)).unwrap();
        let mut within = whole.clone();
        within[whole.len() - 8192..].fill(0xa5);
        for content in [&within[..], &whole[..whole.len() - 100], &whole[..1]] {
            fs::write(world.path("yonabe").join(name), content).unwrap();
            assert_has(world.yonabe(command).error(), &[name, "move it aside"]);
            assert_eq!(fs::read(world.path("yonabe").join(name)).unwrap(), content);
        }
    }
}

#[test]
fn the_day_goes_on_while_another_program_holds_the_store() {
    let world = World::new().with_claude();
    world.tick();
    let other = Connection::open(world.path("yonabe/yonabe.db")).unwrap();
    other.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").unwrap();
    assert_has(&world.dry_run(&["Mend the form"])["reasons"], &["yonabe.db", "locked"]);
    assert!(world.start(&["Mend the form"]).can_edit());
}

#[test]
fn a_damaged_or_newer_store_is_refused_and_left_alone_while_the_day_goes_on() {
    for (name, command) in FILES.into_iter().zip([&["tick"][..], &["memory", "add", "Use pnpm"]]) {
        let world = World::new().with_claude();
        world.yonabe(command).ok();
        let file = world.path("yonabe").join(name);
        Connection::open(&file).unwrap().pragma_update(None, "user_version", 99).unwrap();
        for (content, said) in [
            (fs::read(&file).unwrap(), "newer yonabe"),
            (b"not a database ".repeat(100), "not a database"),
        ] {
            fs::write(&file, &content).unwrap();
            assert_has(world.yonabe(command).error(), &[name, said]);
            world.start(&["Mend the form"]).send("UserPromptSubmit", json!({"prompt": "Go on"}));
            assert_eq!(fs::read(&file).unwrap(), content);
        }
    }
}
