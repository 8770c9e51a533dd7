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
    let proposal = json!({"title": "Check first", "reason": "R", "evidence": ["E1"], "file": "CLAUDE.md", "old": "", "new": "Run the check"});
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

/// What the commands show of the stores, with no repository at hand.
fn contents(stores: &Path, repo: &str) -> Value {
    let world = World::new().with_env("YONABE_NOW", READ_AT);
    for name in FILES {
        fs::copy(stores.join(name), world.path("yonabe").join(name)).unwrap();
    }
    let status = world.json(&["status"]);
    json!({
        "repo": repo,
        "tasks": world.json(&["queue", "list"])["tasks"],
        "memory": world.json(&["memory", "export", "--project", repo]),
        "found": world.json(&["memory", "search", "the table is not migrated", "--project", repo])["results"][0]["action"],
        "span": world.json(&["retro"])["measures"][0]["after"],
        "quota": status["quota"],
    })
}

/// Keys may be added, and nothing else may change.
fn assert_within(old: &Value, new: &Value, place: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(_)) => old
            .iter()
            .for_each(|(key, old)| assert_within(old, &new[key], &format!("{place}.{key}"))),
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_within(old, new, place))
        }
        _ => assert_eq!(old, new, "{place}"),
    }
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
        let old: Value =
            serde_json::from_slice(&fs::read(folder.join("contents.json")).unwrap()).unwrap();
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
