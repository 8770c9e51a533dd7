//! Backups, restoring, and saving what is left of a damaged store.

use std::fs;

use serde_json::{Value, json};

use crate::support::talk::episode;
use crate::support::*;

fn with_tasks(count: u32) -> World {
    let world = World::new();
    let task = |number| {
        let goal = format!("Goal {number} {}", "x".repeat(300));
        json!({"next_step": goal, "check": "true"}).to_string() + "\n"
    };
    let lines: String = (0..count).map(task).collect();
    world.yonabe_with_input(&["queue", "import", "-"], &lines).ok();
    world
}

fn wipe_the_page_with(text: &str, world: &World, store: &str) {
    let mut bytes = fs::read(world.path(store)).unwrap();
    let pages = bytes.chunks_mut(4096);
    let has_it = |page: &&mut [u8]| page.windows(text.len()).any(|it| it == text.as_bytes());
    pages.filter(has_it).for_each(|page| page.fill(0));
    fs::write(world.path(store), bytes).unwrap();
}

fn count(value: &Value) -> usize {
    value.as_array().unwrap().len()
}

#[test]
fn an_export_saves_what_is_readable_and_a_restore_brings_back_all() {
    let cut = |world: &World| {
        let file = fs::File::options().write(true).open(world.path("yonabe/yonabe.db")).unwrap();
        file.set_len(file.metadata().unwrap().len() - 20_000).unwrap();
    };
    let wipe = |world: &World| wipe_the_page_with("Goal 150 ", world, "yonabe/yonabe.db");
    for damage in [cut, wipe] as [fn(&World); 2] {
        let world = with_tasks(300);
        damage(&world);
        assert_has(world.yonabe(&["doctor"]).stdout, &["damaged", "yonabe restore"]);
        let saved = world.yonabe(&["queue", "export"]).ok();
        assert!((270..300).contains(&count(&saved.json())));
        assert_has(&saved.stderr, &["warning", "damaged"]);

        let damaged = fs::read(world.path("yonabe/yonabe.db")).unwrap();
        let replaced = world.json(&["restore"])["restored"][0]["replaced"].clone();
        assert_eq!(fs::read(replaced.as_str().unwrap()).unwrap(), damaged);
        assert_eq!(count(&world.json(&["queue", "list"])["tasks"]), 300);
        assert_has(world.yonabe(&["restore"]).ok().stdout, &["No store is damaged"]);

        world.remove("yonabe/yonabe.db");
        world.yonabe_with_input(&["queue", "import", "-"], &saved.stdout).ok();
    }
}

#[test]
fn a_store_of_zero_bytes_is_damage_and_a_bad_backup_is_passed_over() {
    let world = with_tasks(2);
    world.add("later", &[]);
    world.json(&["memory", "add", "Use pnpm"]);
    for store in ["yonabe.db", "memory.db", "backups/yonabe.2.db"] {
        world.write(&format!("yonabe/{store}"), "");
    }
    for command in ["queue list", "queue export", "tick", "memory show"] {
        let said = world.yonabe(&command.split(' ').collect::<Vec<_>>()).error();
        assert_has(said, &["it is empty", "yonabe restore"]);
    }
    assert_has(world.yonabe(&["restore"]).ok().stderr, &["yonabe.2.db", "an older one"]);
    assert_eq!(count(&world.json(&["queue", "list"])["tasks"]), 2);
    assert_has(world.yonabe(&["memory", "show"]).ok().stdout, &["Use pnpm"]);
}

#[test]
fn a_fresh_start_keeps_the_last_backup_and_a_restore_can_be_undone() {
    let world = with_tasks(7);
    world.remove("yonabe/yonabe.db");
    assert_has(world.yonabe(&["queue", "list"]).stderr, &["restore yonabe.1.kept.db"]);
    for id in ["a", "b", "c", "d", "e"] {
        world.add(id, &[]);
    }
    let listed = world.json(&["restore", "--list"]);
    assert!(count(&listed["backups"]) <= 5, "{listed}");
    for (name, tasks) in [("yonabe.1.kept.db", 7), ("yonabe.7.replaced.db", 5)] {
        world.json(&["restore", name]);
        assert_eq!(count(&world.json(&["queue", "list"])["tasks"]), tasks);
    }
    world.json(&["memory", "add", "Use pnpm"]);
    fs::copy(world.path("yonabe/backups/memory.1.db"), world.path("other.db")).unwrap();
    assert_has(world.json(&["restore", "../other.db"]), &["yonabe/memory.db"]);
    let foreign = rusqlite::Connection::open(world.path("foreign.db")).unwrap();
    foreign.execute_batch("CREATE TABLE pets (name)").unwrap();
    assert_has(world.yonabe(&["restore", "../foreign.db"]).error(), &["not a copy of"]);
}

#[test]
fn memory_is_saved_past_damage_and_what_is_forgotten_leaves_its_backups() {
    let world = World::new();
    let line = |number| episode(&format!("Mend part{number}"), &format!("make p{number}x"), true);
    let lines: String = (0..200).map(|number| format!("{}\n", line(number))).collect();
    world.yonabe_with_input(&["memory", "import", "-"], &lines).ok();
    wipe_the_page_with("make p100x", &world, "yonabe/memory.db");
    assert!((150..200).contains(&count(&world.json(&["memory", "export"]))));
    world.json(&["restore"]);
    assert_eq!(count(&world.json(&["memory", "export"])), 200);
    world.json(&["memory", "forget", "--matching", "p7x"]);
    assert_eq!(world.sh("grep -rl 'make p7x' ../yonabe || true"), "");
    assert_has(world.sh("grep -rl 'make p8x' ../yonabe"), &["backups/memory."]);
}

#[test]
fn a_tick_backs_up_once_a_day_what_the_hooks_have_written() {
    let world = with_tasks(1);
    world.night("window = '03:00-03:01'");
    world.sh("touch -t 202001010000 ../yonabe/backups/yonabe.1.db");
    let world = world.with_env("YONABE_NOW", "2026-07-19T12:00:00+09:00");
    for _ in 0..2 {
        world.tick();
        assert_eq!(count(&world.json(&["restore", "--list"])["backups"]), 2);
    }
}
