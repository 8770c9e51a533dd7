//! The commands of a project with a package.json.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::ci::Run;
use super::{Commands, Files, Language};
use crate::system::shell;

const MANIFESTS: &[&str] = &["*package.json", "*lock*"];
const TEST_SCRIPTS: [&str; 4] = ["test", "test:unit", "test:ci", "unit"];
const LOCKS: [(&str, &str); 6] = [
    ("pnpm", "pnpm-lock.yaml"),
    ("bun", "bun.lock"),
    ("bun", "bun.lockb"),
    ("yarn", "yarn.lock"),
    ("npm", "package-lock.json"),
    ("npm", "npm-shrinkwrap.json"),
];
/// How deep one script may call another.
const MAX_DEPTH: usize = 4;

static RUNNER: LazyLock<Regex> = LazyLock::new(|| {
    let runners = "vitest|jest|mocha|ava|tap|tape|uvu|borp|jasmine|(node|tsx) .*--test|bun test";
    Regex::new(&format!("(^|[ /])({runners})( |$)")).expect("tested")
});
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:npm|pnpm|yarn|bun)(?: run)?(?: -s| --silent)? ([\w:.-]+)(?: -|$)")
        .expect("tested")
});
static WATCH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r" (--watch(All)?(=true)?|watch)( |$)").expect("tested"));

struct Manager {
    name: &'static str,
    /// How this machine starts it.
    start: String,
    /// Yarn 2 or later.
    is_berry: bool,
    has_lock: bool,
}

pub fn commands(files: &Files) -> Option<Commands> {
    let package = package(files)?;
    let manager = Manager::of(files, &package);
    let start = &manager.start;
    let scripts = TEST_SCRIPTS.into_iter().filter_map(|name| {
        Some((name, package["scripts"][name].as_str().filter(|script| !is_placeholder(script))?))
    });
    let scripts = scripts.map(|(name, script)| (name, runner_in(script, &package, 0)));
    // `test` may only lint, where another script has the runner.
    let script = scripts.min_by_key(|(_, runner)| runner.is_none());
    let is_workspace = !package["workspaces"].is_null()
        || files.read("pnpm-workspace.yaml").is_some_and(|text| text.contains("packages:"));
    let (check, tests) = match script {
        Some((_, Some(runner))) if WATCH.is_match(runner) => (alone(runner), None),
        Some((name, runner)) => {
            let inner = test_script_in(package["scripts"][name].as_str()?, &package);
            let inner = inner.map(|inner| format!("{start} run {inner}"));
            (format!("{start} run {name}"), runner.map(alone).or(inner))
        }
        None if is_workspace => (format!("{start} {}", manager.in_each_package()), None),
        None if manager.name == "bun" => (format!("{start} test"), None),
        None => {
            let has = |name: &&str| !package["devDependencies"][name].is_null();
            (alone(["vitest", "jest", "mocha"].into_iter().find(has)?), None)
        }
    };
    let can_build = !package["scripts"]["build"].is_null();
    Some(Commands {
        other_check: can_build.then(|| format!("{start} run build && {check}")),
        check,
        tests,
        covers_inner: is_workspace,
        ..without_a_check(files)?
    })
}

/// For a package whose tests only CI shows.
pub fn without_a_check(files: &Files) -> Option<Commands> {
    let package = package(files)?;
    let manager = Manager::of(files, &package);
    let kinds = ["dependencies", "devDependencies", "workspaces"];
    let has_needs = manager.has_lock || kinds.iter().any(|kind| !package[kind].is_null());
    let [setup, other_setup] =
        manager.installs().map(|words| has_needs.then(|| format!("{} {words}", manager.start)));
    let language = Some(Language::JavaScript);
    Some(Commands { setup, other_setup, manifests: MANIFESTS, language, ..Commands::default() })
}

/// `run` as this machine would start it, unless it reaches no test runner, as `test:lint` does.
pub fn from_ci(files: &Files, run: &Run) -> Option<String> {
    let package = package(files)?;
    runner_in(&run.command, &package, 0).filter(|runner| !WATCH.is_match(runner))?;
    let manager = Manager::of(files, &package);
    let steps = run.build.iter().chain([&run.command]).map(|step| {
        let rest = step.strip_prefix(manager.name);
        rest.map_or(step.clone(), |rest| format!("{}{rest}", manager.start))
    });
    Some(steps.collect::<Vec<_>>().join(" && ").replace(" --coverage ", " "))
        .map(|command| command.trim_end_matches(" --coverage").into())
}

fn package(files: &Files) -> Option<Value> {
    serde_json::from_str(&files.read("package.json")?).ok()
}

impl Manager {
    fn of(files: &Files, package: &Value) -> Self {
        let named = package["packageManager"].as_str().unwrap_or_default();
        let (named, version) = named.split_once('@').unwrap_or((named, ""));
        let version = version.split('+').next().filter(|it| !it.is_empty());
        let (name, _) = (LOCKS.into_iter().find(|(name, _)| *name == named))
            .or_else(|| LOCKS.into_iter().find(|(_, lock)| files.has(lock)))
            .unwrap_or((if files.has("pnpm-workspace.yaml") { "pnpm" } else { "npm" }, ""));
        let is_berry = name == "yarn"
            && version.map_or(files.has(".yarnrc.yml"), |version| !version.starts_with("1."));
        // Any Yarn starts the one that a repository holds, but only Corepack's fetches another.
        let needs_berry = is_berry && !files.mentions(".yarnrc.yml", "yarnPath");
        let fetched = |package: &str, version: Option<&str>| {
            let package =
                format!("{package}{}", version.map_or(String::new(), |it| format!("@{it}")));
            format!("npx --yes {}", shell_words::quote(&package))
        };
        let start = match name {
            _ if needs_berry => fetched("@yarnpkg/cli-dist", version),
            _ if name == "npm" || (files.is_installed)(name) => name.into(),
            _ => fetched(name, version.filter(|_| !is_berry)),
        };
        let has_lock = LOCKS.iter().any(|(owner, lock)| *owner == name && files.has(lock));
        Self { name, start, is_berry, has_lock }
    }

    /// Its words for a clean install, and for one that puts up with a stale lock file.
    fn installs(&self) -> [&'static str; 2] {
        let [locked, unlocked] = match self.name {
            "npm" if self.has_lock => ["ci", "install --no-save --legacy-peer-deps"],
            "npm" => {
                return [
                    "install --no-package-lock",
                    "install --no-package-lock --legacy-peer-deps",
                ];
            }
            "yarn" if self.is_berry => ["install --immutable", "install --no-immutable"],
            "yarn" => ["install --frozen-lockfile", "install --pure-lockfile"],
            "bun" => ["install --frozen-lockfile", "install --no-save"],
            _ => ["install --frozen-lockfile", "install --no-lockfile"],
        };
        [if self.has_lock { locked } else { unlocked }, unlocked]
    }

    fn in_each_package(&self) -> &'static str {
        match self.name {
            "npm" => "run test --workspaces --if-present",
            "pnpm" => "--recursive --no-bail --if-present run test",
            "bun" => "run --filter '*' test",
            _ if self.is_berry => "workspaces foreach --all run test",
            _ => "workspaces run test",
        }
    }
}

/// Whether `script` only says that there are no tests.
fn is_placeholder(script: &str) -> bool {
    let is_idle = |name| ["echo", "exit", "true", "false", ":"].contains(&name);
    shell::commands(script).iter().all(|command| command.split(' ').next().is_some_and(is_idle))
}

/// The part of a script that starts a test runner.
fn runner_in<'a>(script: &'a str, package: &'a Value, depth: usize) -> Option<&'a str> {
    script.split("&&").map(str::trim).find_map(|part| {
        let called = CALL.captures(part).and_then(|call| package["scripts"][&call[1]].as_str());
        match called.filter(|_| !part.starts_with("bun test")) {
            Some(script) if depth < MAX_DEPTH => runner_in(script, package, depth + 1),
            _ => RUNNER.is_match(part).then_some(part),
        }
    })
}

/// Of a script with several steps, the one that its name shows to be the tests.
fn test_script_in<'a>(script: &'a str, package: &Value) -> Option<&'a str> {
    let steps = script.split("&&").filter(|_| script.contains("&&"));
    let mut called = steps.filter_map(|step| Some(CALL.captures(step.trim())?.get(1)?.as_str()));
    let is_tests = |name: &&str| {
        name.contains("test")
            && !["lint", "type", "format"].iter().any(|word| name.contains(word))
            && package["scripts"][name].is_string()
    };
    called.find(is_tests)
}

/// A runner's command for use outside its script, so that it ends after one run.
fn alone(command: &str) -> String {
    let mut command = WATCH.replace(command, " ").trim_end().to_owned();
    if command.contains("vitest") && !command.contains("run") {
        command += " --run";
    }
    let program = command.split(' ').next().unwrap_or_default();
    match program {
        _ if program.contains('=') || command.contains(['|', ';']) => {
            format!(r#"export PATH="$PWD/node_modules/.bin:$PATH"; {command}"#)
        }
        "node" | "bun" | "npx" => command,
        _ => format!("npx --no-install {command}"),
    }
}
