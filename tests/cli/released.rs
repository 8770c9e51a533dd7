//! A study and exports that the first release wrote, in `tests/released`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::study::SOLVE;
use crate::support::*;

/// Where the files were made.
const THEN: &str = "/tmp/yonabe-kept";

fn released(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(name)
}

/// The file's text, as if it had been made in `world`.
fn read(world: &World, name: &str) -> String {
    fs::read_to_string(released(name)).unwrap().replace(THEN, world.root.to_str().unwrap())
}

#[test]
fn a_study_reports_the_same_and_pays_only_for_the_cell_that_had_a_fault() {
    let world = World::new().with_claude();
    let mut tar = Command::new("tar");
    Ran::of(tar.arg("xzf").arg(released("study.tar.gz")).current_dir(&world.root), "").ok();
    let design = world.read("study/study.toml").replace(THEN, world.root.to_str().unwrap());
    world.write("study/study.toml", &design);
    world.edit_skill("Edited");

    let mut old: Value = serde_json::from_str(&read(&world, "study-report.json")).unwrap();
    let new = world.json(&["study", "report", "../study"]);
    assert_has(&new["left_out"][0]["cause"], &["cannot log in", "Invalid API key"]);
    // The reasons are prose, and existing tests now have a sentence among them.
    old["comparisons"][0].as_object_mut().unwrap().remove("reasons").unwrap();
    assert!(new["comparisons"][0]["reasons"][0].is_string());
    forget_wording(&mut old, &["/warnings/*", "/left_out/*/cause"]);
    assert_within(&old, &new, "the report");

    world.agent(&[&format!("init; {SOLVE}; result 0.1")]);
    let ran = world.json(&["study", "run", "../study", "--budget", "10"]);
    assert_eq!(json!([ran["ran"], ran["complete"], world.runs().len()]), json!([1, true, 1]));
    let report = world.json(&["study", "report", "../study"]);
    assert_eq!(json!([report["left_out"], report["arms"][1]["f2p_passed"]]), json!([[], 2]));
}

#[test]
fn an_exported_queue_imports_with_every_open_task() {
    let world = World::new().with_claude().with_env("YONABE_NOW", "2026-07-22T00:00:00Z");
    // Finished tasks are skipped, and open ones come after these two.
    world.add("stopped-failures", &[]);
    world.add("stopped-idle", &[]);
    let text = read(&world, "queue.json");
    world.yonabe_with_input(&["queue", "import", "-"], &text).ok();

    let mut old: Vec<Value> = serde_json::from_str(&text).unwrap();
    old.retain(|task| ["pending", "running", "waiting"].iter().any(|open| task["status"] == *open));
    old.iter_mut().for_each(|task| task["status"] = "pending".into());
    assert_eq!(old.len(), 14);
    let new = world.yonabe(&["queue", "export"]).ok().json();
    assert_within(&json!(old), &json!(new.as_array().unwrap()[2..]), "the tasks");
}

#[test]
fn an_exported_memory_imports_whole() {
    let world = World::new().with_env("YONABE_NOW", "2026-07-22T00:00:00Z");
    let text = read(&world, "memory.jsonl");
    world.yonabe_with_input(&["memory", "import", "-"], &text).ok();

    let mut old: Vec<Value> = text.lines().map(|line| line.parse().unwrap()).collect();
    for line in &mut old {
        // These name things in the store that it came from.
        line.as_object_mut().unwrap().retain(|key, _| key != "id" && key != "conversation");
        if line["lesson"].is_string() {
            // A lesson dates from its import.
            line.as_object_mut().unwrap().remove("timestamp");
        }
    }
    let mut new = world.json(&["memory", "export"]).as_array().unwrap().clone();
    for lines in [&mut old, &mut new] {
        lines.sort_by_key(|line| line["origin"].to_string());
    }
    assert_eq!(old.len(), 31);
    assert_within(&json!(old), &json!(new), "the memory");
}
