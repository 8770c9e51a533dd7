//! A project's setup and check, found from its lock files, manifests and CI.

mod ci;
mod node;
mod parts;
mod python;

pub use parts::{Part, Way, parts};

use crate::system::git::Git;

/// The files in one folder of a commit.
#[derive(Clone, Copy)]
pub struct Files<'a> {
    pub repo: &'a Git,
    pub commit: &'a str,
    /// Empty for the top, and else with a final slash.
    pub folder: &'a str,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Commands {
    pub setup: Option<String>,
    pub check: String,
    /// The tests alone, where the check lints or builds too.
    pub tests: Option<String>,
    /// The files whose change calls for setup again, as git's pathspecs.
    pub manifests: &'static [&'static str],
    pub language: Option<Language>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Rust,
    Go,
    JavaScript,
    Python,
    Java,
}

impl Files<'_> {
    fn object(&self, path: &str) -> String {
        format!("{}:{}{path}", self.commit, self.folder)
    }

    /// `None` if there is no such file.
    fn read(&self, path: &str) -> Option<String> {
        self.repo.ask(&["cat-file", "blob", &self.object(path)]).ok()?
    }

    pub fn mentions(&self, path: &str, word: &str) -> bool {
        self.read(path).is_some_and(|text| text.contains(word))
    }

    fn has(&self, path: &str) -> bool {
        let object = self.object(path);
        self.repo.ask(&["cat-file", "-e", &object]).is_ok_and(|found| found.is_some())
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let tree = self.object(folder);
        self.repo.list(&["ls-tree", "-z", "--name-only", &tree]).unwrap_or_default()
    }
}

/// For each kind of project that the files show, the likeliest first.
pub fn commands(files: &Files) -> Vec<Commands> {
    let kinds = [rust, go, node::commands, python::commands, java, make];
    kinds.into_iter().filter_map(|kind| kind(files)).collect()
}

fn only(check: &str, language: Option<Language>) -> Commands {
    Commands { check: check.into(), language, ..Commands::default() }
}

fn rust(files: &Files) -> Option<Commands> {
    let is_workspace = files.read("Cargo.toml")?.lines().any(|line| line.starts_with("[workspace"));
    let check = if is_workspace { "cargo test --workspace" } else { "cargo test" };
    Some(only(check, Some(Language::Rust)))
}

fn go(files: &Files) -> Option<Commands> {
    files.has("go.mod").then(|| only("go test ./...", Some(Language::Go)))
}

fn java(files: &Files) -> Option<Commands> {
    let is_gradle = ["build.gradle", "settings.gradle"]
        .iter()
        .any(|name| files.has(name) || files.has(&format!("{name}.kts")));
    let check = match () {
        () if files.has("gradlew") => "./gradlew test --continue",
        () if is_gradle => "gradle test --continue",
        () if files.has("mvnw") => "./mvnw -B test",
        () if files.has("pom.xml") => "mvn -B test",
        () => return None,
    };
    Some(only(check, Some(Language::Java)))
}

fn make(files: &Files) -> Option<Commands> {
    let text = ["GNUmakefile", "Makefile", "makefile"].iter().find_map(|name| files.read(name))?;
    let has = |target: &&str| text.lines().any(|line| line.starts_with(&format!("{target}:")));
    Some(only(&format!("make {}", ["test", "check"].into_iter().find(has)?), None))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(files: &[(&str, &str)]) -> [String; 2] {
        let folder = tempfile::tempdir().unwrap();
        let repo = &Git::at(folder.path());
        repo.run(&["init", "-q"]).unwrap();
        for (name, text) in files {
            crate::system::files::write_atomically(&folder.path().join(name), text).unwrap();
        }
        repo.run(&["add", "-Af"]).unwrap();
        let commit = &repo.run(&["write-tree"]).unwrap();
        let first =
            commands(&Files { repo, commit, folder: "" }).into_iter().next().unwrap_or_default();
        [first.setup.unwrap_or_default(), first.tests.unwrap_or(first.check)]
    }

    #[test]
    fn each_kind_of_project_gets_its_commands() {
        let script = r#"{"scripts": {"test": "npm run lint && npm run unit", "lint": "eslint .",
            "unit": "TZ=UTC node --test"}}"#;
        let extra = "[project]\noptional-dependencies.tests = ['pytest']";
        for (files, setup, tests) in [
            (&[("Cargo.toml", "[workspace]")][..], "", "cargo test --workspace"),
            (&[("go.mod", ""), ("Makefile", "test:")], "", "go test ./..."),
            (
                &[("package.json", script), ("package-lock.json", "")],
                "npm ci",
                "; TZ=UTC node --test",
            ),
            (&[("package.json", script), ("pnpm-lock.yaml", "")], " install --frozen-lockfile", ""),
            (
                &[("pyproject.toml", extra), ("uv.lock", "")],
                "uv sync --extra tests",
                "uv run --no-sync pytest",
            ),
            (&[("pyproject.toml", "[tool.poetry]")], "poetry install", "poetry run pytest"),
            (&[("pyproject.toml", extra)], "-e '.[tests]'", ".venv/bin/python -m pytest"),
            (&[("requirements-dev.txt", ""), ("a.py", "")], "-r requirements-dev.txt", "-m pytest"),
            (&[("tests/test_a.py", ""), ("package.json", "{}")], "", "python3 -m pytest"),
            (&[("pom.xml", "")], "", "mvn -B test"),
            (&[("Makefile", "all:\ncheck: all")], "", "make check"),
        ] {
            let [found_setup, found_tests] = found(files);
            assert!(found_setup.ends_with(setup), "{files:?}: {found_setup}");
            assert_eq!(found_setup.is_empty(), setup.is_empty(), "{files:?}");
            assert!(found_tests.ends_with(tests), "{files:?}: {found_tests}");
        }
        assert_eq!(found(&[("README.md", "")]), ["", ""]);
    }
}
