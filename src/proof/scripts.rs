//! Which files decide what a check runs, as against the code that it judges.

use std::sync::LazyLock;

use anyhow::Result;
use globset::GlobSet;
use serde_json::Value;
use toml_edit::DocumentMut;

use crate::system::git::Git;
use crate::system::shell;
use crate::workspace::changes::anywhere;

static SETTINGS: LazyLock<GlobSet> = LazyLock::new(|| {
    anywhere(&[
        "{deno.json,deno.jsonc,.npmrc,bunfig.toml,turbo.json,nx.json,tsconfig*.json}",
        "{jest,vitest,vite,playwright,cypress,karma,babel,eslint,ava,wdio}.\
         {config,conf,workspace}.*",
        "{.mocharc*,.babelrc*,.eslintrc*,.eslintignore,.prettierignore,biome.json}",
        "{setup.cfg,pytest.ini,pytest.toml,tox.ini,noxfile.py}",
        "{sitecustomize.py,.coveragerc,mypy.ini,ruff.toml,.ruff.toml,.flake8}",
        "{clippy.toml,.cargo/config*,.config/nextest.toml,.golangci.*}",
        "{Rakefile,.rspec,phpunit.xml*,gradlew,mvnw}",
        "{Makefile,makefile,GNUmakefile,*.mk,justfile,Justfile,Taskfile.y*ml}",
        "{.yonabe.toml,.worktreeinclude,.github/workflows/**}",
    ])
});

/// What is to be installed or built. Some hold a check's settings as well.
static MANIFESTS: LazyLock<GlobSet> = LazyLock::new(|| {
    anywhere(&[
        "{package.json,package-lock.json,pnpm-lock.yaml,pnpm-workspace.yaml,*.lock}",
        "{pyproject.toml,setup.py,requirements*.txt,Pipfile}",
        "{Cargo.toml,rust-toolchain*,go.mod,go.sum,go.work}",
        "{Gemfile,*.gemspec,composer.json,mix.exs}",
        "{pom.xml,*.gradle,*.gradle.kts,build.sbt,*.csproj,Package.swift,pubspec.yaml}",
        "{CMakeLists.txt,meson.build,BUILD.bazel}",
    ])
});

/// Scripts that are tooling, as against the code under test, which a test script runs too.
static HELPERS: LazyLock<GlobSet> = LazyLock::new(|| {
    anywhere(&["{script,scripts,ci,.ci,tools,hack}/**", "*{check,lint,verify,ci}*.sh"])
});

const IN_PACKAGE_JSON: [&str; 6] = ["scripts", "jest", "mocha", "ava", "c8", "eslintConfig"];
const IN_PYPROJECT: [&str; 7] = ["pytest", "coverage", "ruff", "mypy", "pyright", "black", "tox"];

pub fn is_manifest(path: &str) -> bool {
    MANIFESTS.is_match(path)
}

/// Whether `path` is a tool's settings, a script that one of `commands` runs, or a helper that
/// such a file runs in `commit`.
pub fn is_script(path: &str, commands: &[&str], repo: &Git, commit: &str) -> Result<bool> {
    let is_direct =
        |path: &str| SETTINGS.is_match(path) || commands.iter().any(|command| runs(command, path));
    if is_direct(path) || !HELPERS.is_match(path) {
        return Ok(is_direct(path));
    }
    let name = path.rsplit('/').next().unwrap_or(path);
    let calls = repo.ask(&["grep", "-I", "-z", "-F", "-e", name, commit])?.unwrap_or_default();
    Ok(calls.lines().filter_map(|call| call.split_once(':')?.1.split_once('\0')).any(
        |(caller, line)| {
            let is_tooling = is_direct(caller) || is_manifest(caller) || HELPERS.is_match(caller);
            // In package.json, and after make's `@`.
            let line = line.replace("\": \"", ";").replace("\",", "").replace("\t@", "");
            is_tooling && runs(&line, name)
        },
    ))
}

/// The manifest `after` with the settings of checks as `before` has them, if they differ.
pub fn with_old_settings(path: &str, before: &str, after: &str) -> Option<String> {
    if path.ends_with("package.json") {
        let before: Value = serde_json::from_str(before).unwrap_or_default();
        let mut after: serde_json::Map<String, Value> = serde_json::from_str(after).ok()?;
        let unchanged = after.clone();
        for key in IN_PACKAGE_JSON {
            match before.get(key) {
                Some(old) => after.insert(key.into(), old.clone()),
                None => after.remove(key),
            };
        }
        return (after != unchanged).then(|| Value::Object(after).to_string());
    }
    let (table, keys): (Option<&str>, &[&str]) = match path.rsplit('/').next()? {
        "pyproject.toml" => (Some("tool"), &IN_PYPROJECT),
        "Cargo.toml" => (None, &["lints"]),
        _ => return None,
    };
    let [before, after] = [before, after].map(|text| text.parse::<DocumentMut>().ok());
    let (before, mut after) = before.zip(after)?;
    let section = |document: &DocumentMut, key: &str| {
        table.map_or(Some(document.as_item()), |table| document.get(table))?.get(key).cloned()
    };
    let values = |document: &DocumentMut, key: &str| {
        let all: toml::Value = toml::from_str(&document.to_string()).ok()?;
        table.map_or(Some(&all), |table| all.get(table))?.get(key).cloned()
    };
    let changed: Vec<_> =
        keys.iter().filter(|key| values(&before, key) != values(&after, key)).collect();
    for key in &changed {
        let parent = match table {
            Some(table) => after.entry(table).or_insert(toml_edit::table()),
            None => after.as_item_mut(),
        };
        parent[key] = section(&before, key).unwrap_or_default();
    }
    (!changed.is_empty()).then(|| after.to_string())
}

/// Whether the file at `path` is what `command` inspects, as with `grep lint Makefile`.
pub fn only_reads(command: &str, path: &str) -> bool {
    const READERS: [&str; 9] =
        ["grep", "test", "[", "cat", "jq", "yq", "yamllint", "actionlint", "shellcheck"];
    let reads = |step: &str| {
        let mut words = step.split_whitespace().skip_while(|word| *word == "!");
        words.next().is_some_and(|program| READERS.contains(&program))
            && words.any(|word| word.trim_start_matches("./") == path)
    };
    let is_used = runs(command, path) || path.ends_with("akefile") && command.contains("make ");
    !is_used && command.split(['&', '|', ';', '\n']).any(reads)
}

/// Whether `command` takes its verdict from running the file at `path`. It does not if it only
/// reads the file, as `grep ok out.txt` does, or judges what the file prints.
pub fn runs(command: &str, path: &str) -> bool {
    const INTERPRETERS: [&str; 14] = [
        "sh", "bash", "zsh", "dash", "source", ".", "node", "deno", "bun", "tsx", "ruby", "perl",
        "php", "bats",
    ];
    const ONLY_READING: [&str; 4] = ["-n", "-m", "-c", "--check"];
    const JUDGES: [&str; 5] = ["grep", "diff", "cmp", "jq", "wc"];
    let names_it = |word: &str| {
        let word = word.trim_matches(['"', '\'']).trim_start_matches("./");
        path == word
            || path.ends_with(&format!("/{word}")) && command.contains("cd ")
            || !path.contains('/') && word.ends_with(&format!("/{path}"))
    };
    let is_interpreter = |word: &str| {
        let name = word.rsplit('/').next().unwrap_or(word);
        INTERPRETERS.contains(&name) || name.starts_with("python")
    };
    let runs_it = |step: &str| {
        let mut words = step
            .split_whitespace()
            .skip_while(|word| !names_it(word) && shell::leads_up(word) || word.contains('='))
            .peekable();
        if words.peek().is_some_and(|program| names_it(program)) {
            return true;
        }
        let arguments = words.skip_while(|word| !is_interpreter(word)).skip(1);
        let mut arguments = arguments.take_while(|word| !ONLY_READING.contains(word));
        arguments.find(|word| !word.starts_with('-') && *word != "run").is_some_and(names_it)
    };
    let command = command.replace("||", ";").replace("sh -c '", ";").replace("sh -c \"", ";");
    // A substitution stays in the middle of its step, where it is nobody's program.
    let command = command.replace("$(", "$").replace("2>&1", "");
    command.split(['&', ';', '\n', '(', ')']).any(|pipeline| {
        let mut steps = pipeline.split('|');
        let is_judge = |step: &str| step.split_whitespace().any(|word| JUDGES.contains(&word));
        steps.any(runs_it) && !steps.any(is_judge)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_runs_its_scripts_and_not_its_subjects() {
        for (command, path, expected) in [
            ("CI=1 ./ci/all.sh --fast", "ci/all.sh", true),
            ("make && uv run python3.12 -u verify.py", "verify.py", true),
            ("cd web && sh run.sh 2>&1 | tee log", "web/run.sh", true),
            ("bash -c 'set -o pipefail; sh check.sh | cat'", "check.sh", true),
            ("timeout -k 5 10m ./check.sh", "check.sh", true),
            ("/usr/bin/env CI=1 nice ./check.sh", "check.sh", true),
            ("uv run --frozen verify.py", "verify.py", true),
            ("time grep -q ok out.txt", "out.txt", false),
            ("grep -q ok out.txt", "out.txt", false),
            ("python3 -m mypy app.py", "app.py", false),
            ("python3 verify.py app.py", "app.py", false),
            ("sh -n deploy.sh", "deploy.sh", false),
            ("sh greet.sh 2>&1 | grep -q hello", "greet.sh", false),
            ("test \"$(python3 app.py)\" = 1", "app.py", false),
        ] {
            assert_eq!(runs(command, path), expected, "{command}");
        }
    }

    #[test]
    fn a_manifest_keeps_its_new_dependencies_beside_its_old_settings() {
        let before = r#"{"scripts":{"test":"jest"}}"#;
        let after = r#"{"scripts":{"test":"true"},"dependencies":{"a":"1"}}"#;
        let mixed = with_old_settings("package.json", before, after).unwrap();
        assert_eq!(mixed, after.replace("true", "jest"));
        assert_eq!(with_old_settings("package.json", before, &mixed), None);

        let after = "[project]\nversion = '2'\n[tool.pytest.ini_options]\naddopts = '-k none'\n";
        let mixed = with_old_settings("pyproject.toml", "", after).unwrap();
        assert!(mixed.contains("version") && !mixed.contains("addopts"), "{mixed}");
    }
}
