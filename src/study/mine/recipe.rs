//! How a task's copy is set up, and its tests are run.

use std::path::Path;

use serde::Serialize;

use crate::check::detect::{self, Commands, Files, JAVA_REPORTS, Language};
use crate::system::{files, process};

const NEXTEST: &str = concat!(
    r#"printf '[profile.default.junit]\npath = "%s"\n' "$JUNIT" > "$JUNIT.toml"; "#,
    r#"cargo nextest run --no-fail-fast --tool-config-file "yonabe:$JUNIT.toml""#,
);

/// What the person has said, by flags or in the project's settings.
pub struct Given<'a> {
    pub command: Option<&'a str>,
    pub check: Option<String>,
    pub setup: Option<String>,
    pub reports: Option<&'a str>,
}

#[derive(Clone, Default, Serialize)]
pub struct Recipe {
    /// Empty for a bare prompt with no tests.
    pub command: String,
    pub setup: Option<String>,
    /// Setup runs again before the tests only if one of these has changed. With none, always.
    pub manifests: &'static [&'static str],
    /// A shell pattern for JUnit reports that are not written to `$JUNIT`.
    pub reports: Option<String>,
    pub image: &'static str,
    pub tools: &'static str,
    /// By which the same recipe is found for an older commit.
    #[serde(skip)]
    pub way: (Option<Language>, Way),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Way {
    #[default]
    Given,
    GivenAfterInstall,
    Tests,
    WholeCheck,
    /// With what this machine has, or the person's setup brings.
    WithoutInstall,
}

impl Given<'_> {
    /// The recipes that may work for a commit, the likeliest first.
    pub fn recipes(&self, root: &Path, files: &Files) -> Vec<Recipe> {
        let kinds = detect::commands(files);
        let first = kinds.first().cloned().unwrap_or_default();
        let recipe = |kind: &Commands, way, command: &str| self.recipe(root, kind, way, command);
        let given = |command: &str| {
            [Way::Given, Way::GivenAfterInstall].map(|it| recipe(&first, it, command))
        };
        let found = |kind: &Commands| {
            let tests = with_junit(kind.tests.as_ref().unwrap_or(&kind.check), files);
            let is_python = kind.language == Some(Language::Python);
            let mut ways = [
                recipe(kind, Way::Tests, &tests),
                recipe(
                    kind,
                    Way::WholeCheck,
                    if kind.tests.is_some() { &kind.check } else { &tests },
                ),
                recipe(
                    kind,
                    Way::WithoutInstall,
                    if is_python { "python3 -m pytest" } else { &tests },
                ),
            ];
            ways.rotate_right(usize::from(self.setup.is_some()));
            ways
        };
        // A lint that fails on an old commit would hide its tests, so such a check comes last.
        let checks = |is_chain| self.check.iter().filter(move |it| it.contains("&&") == is_chain);
        let all: Vec<Recipe> = match self.command {
            Some(command) => given(command).into(),
            None => (checks(false).flat_map(|check| given(check)))
                .chain(kinds.iter().flat_map(found))
                .chain(checks(true).flat_map(|check| given(check)))
                .collect(),
        };
        let mut recipes: Vec<Recipe> = vec![];
        for new in all {
            if recipes.iter().all(|it| (&it.command, &it.setup) != (&new.command, &new.setup)) {
                recipes.push(new);
            }
        }
        recipes
    }

    fn recipe(&self, root: &Path, kind: &Commands, way: Way, command: &str) -> Recipe {
        let installs = !matches!(way, Way::Given | Way::WithoutInstall) && self.setup.is_none();
        let is_report = |name: &&str| {
            let text = || files::read_text(&root.join(name)).ok().flatten();
            // Maven's and Ant's own files end in .xml too, and must not be deleted as stale.
            name.ends_with(".xml")
                && !name.contains('$')
                && text().is_none_or(|it| it.contains("<testsuite"))
        };
        let named = command.split([' ', '=', '"', '\'', '>', ';']).find(is_report);
        let reports = self.reports.or(named).map(|pattern| pattern.replace(' ', "\\ "));
        let (image, tools) = match kind.language {
            Some(Language::Rust) => ("rust:1", "cargo install --locked cargo-nextest"),
            Some(Language::Go) => ("golang:1", "go install gotest.tools/gotestsum@latest"),
            Some(Language::JavaScript) => ("node:22", "corepack enable"),
            Some(Language::Python) => ("python:3.12", "pip install pytest uv poetry"),
            Some(Language::Java) => ("maven:3-eclipse-temurin-21", ""),
            None => ("debian:12", ""),
        };
        // The shell has no `**`, so this reaches the top module and those right below it.
        let of_java = || JAVA_REPORTS.map(|pattern| format!("{pattern} */{pattern}")).join(" ");
        Recipe {
            command: command.replace("{junit}", "\"$JUNIT\""),
            setup: if installs { kind.setup.clone() } else { self.setup.clone() },
            manifests: if installs { kind.manifests } else { &[] },
            reports: reports.or((kind.language == Some(Language::Java)).then(of_java)),
            image,
            tools,
            way: (kind.language, way),
        }
    }
}

/// Where JUnit XML takes no further install it is asked for, so that a container can grade too.
fn with_junit(command: &str, files: &Files) -> String {
    let has = |program| process::find(program).is_some();
    let is_plain = !command.contains(['|', '>']);
    match command.strip_prefix("cargo test") {
        Some(flags) if has("cargo-nextest") => format!("{NEXTEST}{flags}"),
        _ if command == "go test ./..." && has("gotestsum") => "gotestsum -- -count=1 ./...".into(),
        _ if command == "go test ./..." => "go test -count=1 ./...".into(),
        _ if is_plain && command.contains("vitest") => {
            format!(r#"{command} --reporter=default --reporter=junit --outputFile.junit="$JUNIT""#)
        }
        _ if is_plain
            && command.contains("jest")
            && files.mentions("package.json", "jest-junit") =>
        {
            format!("{command} --ci --reporters=jest-junit")
        }
        _ => command.into(),
    }
}
