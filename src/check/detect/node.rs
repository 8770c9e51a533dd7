//! The commands of a project with a package.json.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Commands, Files, Language};
use crate::system::process;

const MANIFESTS: &[&str] = &["*package.json", "*lock*"];
const TEST_SCRIPTS: [&str; 4] = ["test", "test:unit", "test:ci", "unit"];
/// How deep one script may call another.
const MAX_DEPTH: usize = 4;

static RUNNER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(^|[ /])(vitest|jest|mocha|ava|tap|(node|tsx) .*--test|bun test)( |$)")
        .expect("tested")
});
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:npm|pnpm|yarn|bun)(?: run)?(?: -s| --silent)? ([\w:.-]+)$").expect("tested")
});

pub fn commands(files: &Files) -> Option<Commands> {
    let package = package(files)?;
    let depends_on = |name: &&str| {
        ["dependencies", "devDependencies"].iter().any(|kind| !package[kind][name].is_null())
    };
    let (manager, _) = manager(files, &package);
    let script = TEST_SCRIPTS.into_iter().find_map(|name| {
        let script = package["scripts"][name].as_str();
        Some((name, script.filter(|it| !it.contains("no test specified"))?))
    });
    let is_workspace = !package["workspaces"].is_null() || files.has("pnpm-workspace.yaml");
    let (check, tests) = match script {
        Some((name, script)) => (format!("{manager} run {name}"), runner_in(script, &package, 0)),
        None if is_workspace => (format!("{manager} {}", in_each_package(files, &manager)), None),
        None if manager.ends_with("bun") => (format!("{manager} test"), None),
        None => {
            let runner = ["vitest", "jest", "mocha"].into_iter().find(depends_on)?;
            (with_local_programs(&once(runner)), None)
        }
    };
    Some(Commands {
        setup: setup(files),
        check,
        tests: tests.map(|command| with_local_programs(&once(command))),
        manifests: MANIFESTS,
        language: Some(Language::JavaScript),
    })
}

/// `None` if there is nothing to install.
pub fn setup(files: &Files) -> Option<String> {
    let package = package(files)?;
    let has_needs = ["dependencies", "devDependencies", "workspaces"]
        .iter()
        .any(|kind| !package[kind].is_null());
    let has_lock = files.names_in("").iter().any(|name| name.contains("lock"));
    let (manager, install) = manager(files, &package);
    (has_needs || has_lock).then(|| format!("{manager} {install}"))
}

/// `command`, which begins with a package manager, as this machine would start it.
pub fn with_our_manager(files: &Files, command: &str) -> String {
    let ours = package(files).map(|package| manager(files, &package).0);
    match command.split_once(' ').zip(ours) {
        Some(((name, rest), ours)) if name != "npx" && ours.contains(name) => {
            format!("{ours} {rest}")
        }
        _ => command.into(),
    }
}

fn package(files: &Files) -> Option<Value> {
    serde_json::from_str(files.read("package.json")?.trim_start_matches('\u{feff}')).ok()
}

fn in_each_package(files: &Files, manager: &str) -> &'static str {
    match manager {
        "npm" => "run test --workspaces --if-present",
        _ if manager.contains("pnpm") => "--recursive --no-bail --if-present run test",
        _ if manager.contains("bun") => "run --filter '*' test",
        _ if files.has(".yarnrc.yml") => "workspaces foreach --all run test",
        _ => "workspaces run test",
    }
}

/// How to start the package manager, and its words for a clean install.
fn manager(files: &Files, package: &Value) -> (String, &'static str) {
    let named = package["packageManager"].as_str().and_then(|it| it.split('+').next());
    let (name, install) = match () {
        () if files.has("pnpm-lock.yaml") => ("pnpm", "install --frozen-lockfile"),
        () if files.has("bun.lock") || files.has("bun.lockb") => {
            ("bun", "install --frozen-lockfile")
        }
        () if files.has(".yarnrc.yml") => ("yarn", "install --immutable"),
        () if files.has("yarn.lock") => ("yarn", "install --frozen-lockfile"),
        () if files.has("package-lock.json") || files.has("npm-shrinkwrap.json") => ("npm", "ci"),
        () if files.has("pnpm-workspace.yaml") => ("pnpm", "install --no-lockfile"),
        () => ("npm", "install --no-package-lock"),
    };
    // Later versions of Yarn are not in the registry, and its first one starts them.
    let version = named.filter(|it| it.starts_with("pnpm@") && name == "pnpm").unwrap_or(name);
    let is_there = name == "npm" || process::find(name).is_some();
    (
        if is_there { name.into() } else { format!("npx --yes {}", shell_words::quote(version)) },
        install,
    )
}

/// The part of a script that starts a test runner.
fn runner_in<'a>(script: &'a str, package: &'a Value, depth: usize) -> Option<&'a str> {
    script.split("&&").map(str::trim).find_map(|part| {
        let called = CALL.captures(part).and_then(|call| package["scripts"][&call[1]].as_str());
        match called {
            Some(script) if depth < MAX_DEPTH => runner_in(script, package, depth + 1),
            _ => RUNNER.is_match(part).then_some(part),
        }
    })
}

/// Vitest would wait for changes.
fn once(command: &str) -> String {
    let is_watching = command.contains("vitest") && !command.contains("run");
    if is_watching { format!("{command} --run") } else { command.into() }
}

fn with_local_programs(command: &str) -> String {
    format!(r#"export PATH="$PWD/node_modules/.bin:$PATH"; {command}"#)
}
