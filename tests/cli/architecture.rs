//! The rules of ARCHITECTURE.md that a test can hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

const ARCHITECTURE: &str = include_str!("../../ARCHITECTURE.md");

struct Source {
    /// From the top of the repository.
    path: String,
    text: String,
}

static FILES: LazyLock<Vec<Source>> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders =
        ["src", "tests", "benches"].map(|folder| walkdir::WalkDir::new(root.join(folder)));
    let paths = folders.into_iter().flatten().map(|entry| entry.unwrap().into_path());
    let read = |path: std::path::PathBuf| Source {
        text: fs::read_to_string(&path).unwrap(),
        path: path.strip_prefix(root).unwrap().to_str().unwrap().into(),
    };
    paths.filter(|path| path.extension().is_some_and(|end| end == "rs")).map(read).collect()
});

impl Source {
    /// As `crate::` would be followed.
    fn module(&self) -> Vec<&str> {
        let parts = self.path.trim_end_matches(".rs").split('/').skip(1);
        parts.filter(|part| *part != "mod").collect()
    }

    /// Without its unit tests.
    fn code(&self) -> &str {
        let is_test = ["/tests.rs", "/properties.rs"].iter().any(|end| self.path.ends_with(end));
        if is_test { "" } else { self.text.split("#[cfg(test)]\nmod tests {").next().unwrap() }
    }
}

/// The files of the library's modules.
fn sources() -> impl Iterator<Item = &'static Source> {
    FILES.iter().filter(|file| file.path.starts_with("src/") && file.path.matches('/').count() > 1)
}

/// The files whose code has `pattern`, but for those that start with one of `allowed`.
fn offenders(pattern: &str, allowed: &[&str]) -> Vec<&'static str> {
    let pattern = Regex::new(pattern).unwrap();
    let mut found: Vec<&str> = sources()
        .filter(|file| pattern.is_match(file.code()))
        .map(|file| &file.path[4..])
        .collect();
    assert!(!found.is_empty(), "{pattern} is nowhere, so this rule holds nothing");
    found.retain(|path| !allowed.iter().any(|start| path.starts_with(start)));
    found
}

const NONE: [&str; 0] = [];

#[test]
fn modules_import_only_from_lower_rows_of_the_table() {
    let table = Regex::new(r"(?m)^\| (\d+) \| `(\w+)` \|").unwrap();
    let rows: BTreeMap<String, u32> = table
        .captures_iter(ARCHITECTURE)
        .map(|row| (row[2].into(), row[1].parse().unwrap()))
        .collect();
    let modules: BTreeSet<&str> = sources().map(|file| file.module()[0]).collect();
    assert_eq!(modules, rows.keys().map(String::as_str).collect());
    for (file, imported) in imports() {
        let own = file.module()[0];
        for other in imported.iter().map(|other| other.module()[0]) {
            assert!(other == own || rows[other] < rows[own], "{} imports {other}", file.path);
        }
    }
}

#[test]
fn every_file_and_folder_that_the_map_names_exists() {
    let named = Regex::new(r"`([\w/]+(?:\.rs|/))`").unwrap();
    for name in named.captures_iter(ARCHITECTURE).map(|name| format!("/{}", &name[1])) {
        assert!(FILES.iter().any(|file| format!("/{}", file.path).contains(&name)), "{name}");
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let is_parent = |other: &Source, of: &Source| of.module().starts_with(&other.module());
    let mut left: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (file, imported) in imports() {
        let others = imported.into_iter().filter(|other| !is_parent(other, file));
        left.insert(&file.path, others.map(|other| other.path.as_str()).collect());
    }
    assert!(left["src/night/slots/job.rs"].contains(&"src/night/slice/lifecycle.rs"));
    // What cannot be peeled off from either end is on a circle.
    loop {
        let before = left.clone();
        let used: BTreeSet<&&str> = before.values().flatten().collect();
        left.retain(|file, uses| {
            used.contains(file) && uses.iter().any(|it| before.contains_key(it))
        });
        if left.len() == before.len() {
            break;
        }
    }
    assert_eq!(left.into_keys().collect::<Vec<_>>(), NONE);
}

#[test]
fn each_table_is_written_by_one_file() {
    let write = Regex::new(r"(?:INSERT(?: OR \w+)? INTO|UPDATE|DELETE FROM) ([a-z_]+)").unwrap();
    let mut owners = BTreeMap::new();
    for file in sources() {
        for table in write.captures_iter(&file.text).map(|found| found[1].to_owned()) {
            assert_eq!(*owners.entry(table.clone()).or_insert(&file.path), &file.path, "{table}");
        }
    }
    assert!(owners.contains_key("tasks"));
}

#[test]
fn agents_start_in_one_loop_and_checks_in_one_module_and_both_in_a_scope() {
    assert_eq!(offenders(r"\bFamily\b", &["exec/", "system/sweep.rs"]), NONE);
    assert_eq!(offenders(r"agent\s*\.launch\(", &["run/monitor.rs"]), NONE);
    assert_eq!(
        offenders(r"scope\s*\.spawn\(command", &["run/", "check/", "study/run/harbor/"]),
        NONE
    );
    assert_eq!(offenders(r"roxmltree", &["check/"]), NONE);
}

#[test]
fn the_command_line_and_the_page_change_state_only_through_operations() {
    let writes = r"(?x) task::(\{[^}]*)?\b(queue|import|backoff)\b
        | \b(try_update|atomically|write_atomically|claim_by_hand|write_report|add_note)\b
        | \b(Runner|Miner)\b
        | \b(night_queue|launch_log|keep_awake|timer|prompts)::
        | \b(queue::update|import::admit|edit::set|items::save|scopes::register|files::remove)\b
        | \bplans::(approve|propose|revoke)\b";
    let mut writers = offenders(writes, &[]);
    writers.retain(|path| path.starts_with("cli/") || path.starts_with("web/"));
    assert_eq!(writers, NONE);
}

#[test]
fn a_vendor_is_named_only_by_its_driver_the_settings_and_the_launcher() {
    let launcher = [
        "day/build_output.rs",
        "day/gate.rs",
        "day/launch",
        "hook/",
        "setup/",
        "status/line.rs",
        "cli/init.rs",
        "cli/mod.rs",
        "cli/start.rs",
        "cli/statusline.rs",
        "ops/setup.rs",
        "ops/start.rs",
        "ops/status_line.rs",
    ];
    // The last has the shapes of many vendors' keys.
    let others =
        ["agent/claude/", "agent/codex/", "agent/mod.rs", "config/", "text/secrets/rules.rs"];
    assert_eq!(offenders("(?i)claude|codex|anthropic", &[&launcher[..], &others].concat()), NONE);
}

#[test]
fn lines_fit_the_screen_and_bind_one_thing_and_count_in_words() {
    let packed = Regex::new(r"^\s*let \(\w.*, .*\) =( \(.*, .*\);| \()$").unwrap();
    let lazy_plural = Regex::new(r"[a-zR]\(s\)[ ,.;:]").unwrap();
    let mut faults = vec![];
    for file in FILES.iter() {
        for (line, number) in file.text.lines().zip(1..) {
            let is_message = file.path.starts_with("src/") && line.contains('"');
            if textwrap::core::display_width(line) > 100
                || packed.is_match(line)
                || is_message && lazy_plural.is_match(line)
            {
                faults.push(format!("{}:{number}", file.path));
            }
        }
    }
    assert_eq!(faults, NONE);
}

#[test]
fn no_test_file_is_forgotten() {
    for file in FILES.iter().filter(|file| file.path.starts_with("tests/cli/")) {
        let name = file.module()[1];
        assert!(
            name == "main" || include_str!("main.rs").contains(&format!("mod {name};")),
            "{name}"
        );
    }
}

/// Each source file, with the files that define what it uses.
fn imports() -> Vec<(&'static Source, Vec<&'static Source>)> {
    let modules: BTreeMap<String, &Source> =
        sources().map(|file| (format!("crate::{}", file.module().join("::")), file)).collect();
    let statement = Regex::new(r"(?m)^\s*(pub(?:\(\w+\))? )?use ([^;]+);|//.*").unwrap();
    let qualified = Regex::new(r"[\w$]+(?:::\w+)+").unwrap();
    // What each name in each module stands for, which follows re-exports too.
    let mut aliases: BTreeMap<String, String> = BTreeMap::new();
    let mut mentions: Vec<(&Source, Vec<String>)> = vec![];
    for (module, file) in &modules {
        let mut paths = vec![];
        for found in statement.captures_iter(file.code()) {
            for leaf in found.get(2).into_iter().flat_map(|tree| leaves("", tree.as_str())) {
                let (path, name) =
                    leaf.split_once(" as ").unwrap_or((&leaf, leaf.rsplit(':').next().unwrap()));
                aliases.insert(format!("{module}::{name}"), absolute(module, path));
                paths.extend(found.get(1).is_none().then(|| absolute(module, path)));
            }
        }
        let body = statement.replace_all(file.code(), "");
        paths.extend(qualified.find_iter(&body).map(|path| absolute(module, path.as_str())));
        mentions.push((file, paths));
    }
    let home = |mut path: String| loop {
        let ends: Vec<usize> =
            path.match_indices("::").map(|(at, _)| at).chain([path.len()]).collect();
        let depth = ends.iter().rposition(|end| modules.contains_key(&path[..*end]))?;
        let item = *ends.get(depth + 1).unwrap_or(&ends[depth]);
        match aliases.get(&path[..item]).filter(|target| !target.starts_with(&path[..item])) {
            Some(target) => path = format!("{target}{}", &path[item..]),
            None => return Some(modules[&path[..ends[depth]]]),
        }
    };
    let resolve =
        |(file, paths): (_, Vec<String>)| (file, paths.into_iter().filter_map(home).collect());
    mentions.into_iter().map(resolve).collect()
}

/// The paths in the tree of a `use`.
fn leaves(prefix: &str, tree: &str) -> Vec<String> {
    let Some((head, rest)) = tree.trim().split_once('{') else {
        return vec![format!("{prefix}{}", tree.trim()).replace("::self", "")];
    };
    let mut depth = 0;
    let branches = rest[..rest.len() - 1].split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    let prefix = format!("{prefix}{head}");
    branches.filter(|it| !it.trim().is_empty()).flat_map(|it| leaves(&prefix, it)).collect()
}

/// A path from another crate comes out as an item of `module` itself.
fn absolute(module: &str, path: &str) -> String {
    match path.trim_start_matches('$').split_once("::") {
        Some(("crate", rest)) => format!("crate::{rest}"),
        Some(("super", rest)) => absolute(module.rsplit_once("::").unwrap().0, rest),
        _ => format!("{module}::{path}"),
    }
}
