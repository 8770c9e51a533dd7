//! What a diff contains, and which of its files bear on the check.

use std::sync::LazyLock;

use anyhow::Result;
use globset::{GlobBuilder, GlobSet};

use crate::system::git::Git;

static TESTS: LazyLock<GlobSet> = LazyLock::new(|| {
    anywhere(&[
        "{test,tests,Test,Tests,__tests__,spec,specs,e2e,cypress}/**",
        "{testdata,__snapshots__,__mocks__,androidTest}/**",
        "{test,tests,spec}.*",
        "{test,tests}{_,-}*",
        "*{_,-,.}{test,tests,spec,e2e,cy}.*",
        "*{Test,Tests,Spec,IT}.{java,kt,scala,groovy,cs,swift,php,m}",
        "*{.Tests,Tests}/**",
        "*.{snap,feature,bats}",
    ])
});

static CHECK_INPUTS: LazyLock<GlobSet> = LazyLock::new(|| {
    anywhere(&[
        "{package.json,deno.json,deno.jsonc,.npmrc,bunfig.toml,turbo.json,nx.json,tsconfig*.json}",
        "{jest,vitest,vite,playwright,cypress,karma,babel,eslint,ava,wdio}.\
         {config,conf,setup,workspace}.*",
        "{.mocharc*,.babelrc*,.eslintrc*,.eslintignore,biome.json}",
        "{pyproject.toml,setup.py,setup.cfg,pytest.ini,tox.ini}",
        "{noxfile.py,conftest.py,requirements*.txt,Pipfile}",
        "{sitecustomize.py,.coveragerc,mypy.ini,ruff.toml,.ruff.toml,.flake8}",
        "{Cargo.toml,build.rs,rust-toolchain*,clippy.toml,.cargo/config*,.config/nextest.toml}",
        "{go.mod,go.work,.golangci.*}",
        "{Gemfile,Rakefile,.rspec,*.gemspec,composer.json,phpunit.xml*,mix.exs}",
        "{pom.xml,*.gradle,*.gradle.kts,gradlew,mvnw,build.sbt}",
        "{*.csproj,Package.swift,pubspec.yaml}",
        "{Makefile,makefile,GNUmakefile,*.mk,justfile,Justfile,Taskfile.y*ml}",
        "{CMakeLists.txt,meson.build,BUILD.bazel}",
        "{.yonabe.toml,.worktreeinclude,.github/workflows/**}",
    ])
});

/// Scripts that are tooling, as against the code under test, which a test script names too.
static HELPERS: LazyLock<GlobSet> = LazyLock::new(|| {
    anywhere(&["{script,scripts,ci,.ci,tools,hack}/**", "*{check,lint,verify}*.sh"])
});

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: String,
    pub action: Action,
    /// Lines added and removed; `None` for a binary file.
    pub lines: Option<(u64, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Added,
    Modified,
    Deleted,
}

pub fn is_test(path: &str) -> bool {
    TESTS.is_match(path)
}

impl Change {
    pub fn is_test(&self) -> bool {
        is_test(&self.path)
    }

    /// Whether it edits or removes a test that `base` has, in a test file or at the end of Rust
    /// source.
    pub fn alters_tests(&self, git: &Git, base: &str, head: &str) -> Result<bool> {
        if self.action == Action::Added || self.is_test() || !self.path.ends_with(".rs") {
            return Ok(self.is_test() && self.action != Action::Added);
        }
        let [before, after] = [base, head]
            .map(|commit| git.ask(&["cat-file", "blob", &format!("{commit}:{}", self.path)]));
        let before = before?.unwrap_or_default();
        let after = after?.unwrap_or_default();
        let is_mark = |line: &&str| ["#[cfg(test)]", "#[test]"].contains(line);
        let mut kept = after.lines().map(str::trim);
        let mut tests = before.lines().map(str::trim).skip_while(|line| !is_mark(line));
        Ok(!tests.all(|line| kept.any(|kept| kept == line))
            || after.matches("#[ignore").count() > before.matches("#[ignore").count())
    }

    /// Whether it is a helper script that a file which steers the check names.
    pub fn is_called_by_the_check(&self, git: &Git, base: &str, commands: &[&str]) -> Result<bool> {
        if self.action == Action::Added || !HELPERS.is_match(&self.path) {
            return Ok(false);
        }
        let name = self.path.rsplit('/').next().unwrap_or(&self.path);
        let callers = git.ask(&["grep", "-l", "-F", "-e", name, base])?.unwrap_or_default();
        Ok(callers
            .lines()
            .filter_map(|line| line.split_once(':'))
            .any(|(_, path)| steers(path, commands)))
    }

    /// Whether it is a manifest, a test configuration, or a file that one of `commands` runs.
    pub fn steers(&self, commands: &[&str]) -> bool {
        steers(&self.path, commands)
    }
}

fn steers(path: &str, commands: &[&str]) -> bool {
    CHECK_INPUTS.is_match(path) || commands.iter().any(|command| runs(command, path))
}

/// The files that differ between two commits. A rename is a deletion and an addition.
pub fn between(git: &Git, from: &str, to: &str) -> Result<Vec<Change>> {
    let entries =
        git.list(&["diff-tree", "-r", "-z", "--no-renames", "--raw", "--numstat", from, to])?;
    // Each file has two raw entries, and after all of those, one of counts.
    let (raw, counts) = entries.split_at(entries.len() / 3 * 2);
    let change = |(raw, counts): (&[String], &String)| {
        let mut numbers = counts.split('\t').map(|number| number.parse().ok());
        let action = match raw[0].chars().last() {
            Some('A') => Action::Added,
            Some('D') => Action::Deleted,
            _ => Action::Modified,
        };
        Change {
            path: raw[1].clone(),
            action,
            lines: numbers.next().flatten().zip(numbers.next().flatten()),
        }
    };
    Ok(raw.chunks(2).zip(counts).map(change).collect())
}

/// Whether `command` executes the file at `path`, as against reading it as `grep ok out.txt` does.
fn runs(command: &str, path: &str) -> bool {
    const RUNNERS: [&str; 16] = [
        "sh", "bash", "zsh", "dash", "source", ".", "python", "node", "deno", "bun", "tsx", "ruby",
        "perl", "php", "pytest", "bats",
    ];
    let names_it = |word: &str| {
        let word = word.trim_matches(['"', '\'']).trim_start_matches("./");
        path == word || path.ends_with(&format!("/{word}")) && command.contains("cd ")
    };
    command.split(['&', '|', ';', '\n', '(', ')']).any(|step| {
        let mut words = step.split_whitespace().skip_while(|word| word.contains('=')).peekable();
        let is_runner = |word: &str| {
            RUNNERS.contains(&word.trim_end_matches(|c: char| c.is_ascii_digit()))
                || word.starts_with("python3.")
        };
        words.peek().is_some_and(|program| names_it(program))
            || words.skip_while(|word| !is_runner(word)).any(names_it)
    })
}

fn anywhere(patterns: &[&str]) -> GlobSet {
    let glob = |pattern| {
        GlobBuilder::new(&format!("**/{pattern}")).literal_separator(true).build().expect("tested")
    };
    GlobSet::new(patterns.iter().map(glob)).expect("tested")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(path: &str) -> Change {
        Change { path: path.into(), action: Action::Modified, lines: None }
    }

    #[test]
    fn tests_are_told_from_code() {
        for path in [
            "tests/a.rs",
            "pkg/a_test.go",
            "test_calc.py",
            "src/a.spec.tsx",
            "test.sh",
            "app/src/FooTest.java",
            "Shop.Tests/A.cs",
        ] {
            assert!(change(path).is_test(), "{path}");
        }
        for path in
            ["src/contest.rs", "latest.py", "src/attestation/a.rs", "testimony.md", "special.rb"]
        {
            assert!(!change(path).is_test(), "{path}");
        }
    }

    #[test]
    fn manifests_and_scripts_steer_the_check_but_its_subjects_do_not() {
        for (path, check) in [
            ("web/package.json", "npm test"),
            ("conftest.py", "pytest"),
            ("ci/all.sh", "CI=1 ./ci/all.sh --fast"),
            ("verify.py", "make && uv run python3 -u verify.py"),
            ("web/run.sh", "cd web && sh run.sh"),
        ] {
            assert!(change(path).steers(&[check]), "{path}");
        }
        assert!(!change("out.txt").steers(&["grep -q ok out.txt"]));
        assert!(!change("src/calc.py").steers(&["python3 -m pytest"]));
    }
}
