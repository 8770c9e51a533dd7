//! How a repository's tests are run so that they leave JUnit XML.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::system::files;
use crate::text::{ProblemKind, tr};

const NEXTEST: &str = concat!(
    r#"printf '[profile.default.junit]\npath = "%s"\n' "$JUNIT" > "$JUNIT.toml"; "#,
    r#"cargo nextest run --no-fail-fast --tool-config-file "yonabe:$JUNIT.toml""#,
);

/// The files that show a kind of project, a word that one must hold, its test command, its image,
/// and what to install there.
const KINDS: [(&str, &str, &str, &str, &str); 5] = [
    ("Cargo.toml", "", NEXTEST, "rust:1", "cargo install --locked cargo-nextest"),
    (
        "go.mod",
        "",
        "gotestsum -- -count=1 ./...",
        "golang:1",
        "go install gotest.tools/gotestsum@latest",
    ),
    (
        "package.json",
        "vitest",
        r#"npx --no-install vitest run --reporter=junit --outputFile="$JUNIT""#,
        "node:22",
        "",
    ),
    ("package.json", "jest", "npx --no-install jest --ci --reporters=jest-junit", "node:22", ""),
    (
        "pyproject.toml setup.py setup.cfg pytest.ini tox.ini conftest.py requirements.txt",
        "",
        "python3 -m pytest",
        "python:3.12",
        "pip install pytest",
    ),
];

#[derive(Serialize)]
pub struct Recipe {
    pub command: String,
    pub setup: Option<String>,
    /// A shell pattern for the reports, if the command does not write to `$JUNIT`.
    pub reports: Option<String>,
    pub image: &'static str,
    pub tools: &'static str,
}

impl Recipe {
    /// `check` is the project's own, which is taken if it runs a tool that needs no flag for JUnit.
    pub fn of(
        root: &Path,
        command: Option<&str>,
        check: Option<&str>,
        setup: Option<String>,
        reports: Option<&str>,
    ) -> Result<Self> {
        let has = |name: &str, word: &str| {
            files::read_text(&root.join(name))
                .ok()
                .flatten()
                .is_some_and(|text| text.contains(word))
        };
        let mut near = ["", "tests", "test"]
            .iter()
            .flat_map(|folder| root.join(folder).read_dir())
            .flatten()
            .flatten();
        let has_python = near.any(|entry| entry.path().extension().is_some_and(|end| end == "py"));
        let kind =
            KINDS.iter().find(|(names, word, ..)| names.split(' ').any(|name| has(name, word)));
        let kind = kind.or(KINDS.last().filter(|_| has_python));
        let check = check.filter(|check| {
            ["pytest", "gotestsum"].iter().any(|tool| check.contains(tool)) && !check.contains("&&")
        });
        let Some(command) = command.or(check).or(kind.map(|kind| kind.2)) else {
            return Err(ProblemKind::Input.error(
                tr!(
                    "it is not clear how the tests of {} are run",
                    "{} のテストの実行方法が分かりません",
                    root.display()
                ),
                tr!(
                    "give --test a command that writes JUnit XML to \"$JUNIT\", in single quotes",
                    "--test に、JUnit XML を \"$JUNIT\" \
                     に書き出すコマンドを単引用符で囲んで指定してください"
                ),
            ));
        };
        let named = command
            .split([' ', '=', '"', '\'', '>', ';'])
            .find(|word| word.ends_with(".xml") && !word.contains('$'));
        // Maven's and Ant's own files end in .xml too, and must not be deleted as stale reports.
        let named = named.filter(|name| !root.join(name).exists() || has(name, "<testsuite"));
        Ok(Self {
            reports: reports.or(named).map(|pattern| pattern.replace(' ', "\\ ")),
            command: command.replace("{junit}", "\"$JUNIT\""),
            setup,
            image: kind.map_or("debian:12", |kind| kind.3),
            tools: kind.map_or("", |kind| kind.4),
        })
    }
}
