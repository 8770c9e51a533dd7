//! The rules of ARCHITECTURE.md that a test can hold.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A module imports only from lower rows.
const ROWS: &[&[&str]] = &[
    &["text", "stats"],
    &["system"],
    &["agent", "store", "report"],
    &["config"],
    &["exec", "quota", "activity", "pulls"],
    &["run", "workspace"],
    &["check"],
    &["task"],
    &["memory", "routing"],
    &["day", "night", "study", "retro"],
    &["brief", "improve", "setup", "status"],
    &["demo"],
    &["ops"],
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
fn the_command_line_changes_state_only_through_operations() {
    let writers = Regex::new(
        r"(?x) task::(\{[^}]*)?\b(queue|import|backoff)\b
        | \b(try_update|atomically|write_atomically|claim_by_hand|write_report|add_note)\b
        | \b(Runner|Miner)\b
        | \b(night_queue|launch_log|keep_awake|timer|prompts)::
        | \b(queue::update|import::admit|edit::set|items::save|scopes::register|files::remove)\b
        | \bplans::(approve|propose|revoke)\b",
    )
    .unwrap();
    let mut in_operations = 0;
    for (module, path, text) in sources() {
        match (module.as_str(), writers.find(&text)) {
            ("cli", Some(found)) => panic!("{} uses {}", path.display(), found.as_str()),
            ("ops", Some(_)) => in_operations += 1,
            _ => {}
        }
    }
    assert!(in_operations > 10);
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
