//! A project's setup and check, found from its lock files, manifests and CI.

mod ci;
mod node;
mod overlooked;
mod parts;
mod python;
#[cfg(test)]
mod tests;
mod tox;
mod ways;

pub use overlooked::overlooked;
pub use parts::{Part, parts};
pub use ways::{JAVA_REPORTS, Way};

use crate::system::git::Git;
use crate::system::process;

/// The files in one folder of a commit.
#[derive(Clone, Copy)]
pub struct Files<'a> {
    repo: &'a Git,
    commit: &'a str,
    /// Empty for the top, and else with a final slash.
    folder: &'a str,
    /// Whether this machine has a program.
    is_installed: fn(&str) -> bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Commands {
    pub setup: Option<String>,
    /// For when that fails.
    pub other_setup: Option<String>,
    pub check: String,
    /// For when that fails.
    pub other_check: Option<String>,
    /// The tests alone, where the check lints or builds too.
    pub tests: Option<String>,
    /// The files whose change calls for setup again, as git's pathspecs.
    pub manifests: &'static [&'static str],
    pub language: Option<Language>,
    /// Put before a command, it finds what setup has installed.
    pub launcher: &'static str,
    /// The check runs the tests of the folders below too, as a workspace's does.
    pub covers_inner: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Rust,
    Go,
    JavaScript,
    Python,
    Java,
}

impl<'a> Files<'a> {
    pub fn top(repo: &'a Git, commit: &'a str) -> Self {
        Self { repo, commit, folder: "", is_installed: |name| process::find(name).is_some() }
    }

    fn object(&self, path: &str) -> String {
        format!("{}:{}{path}", self.commit, self.folder)
    }

    /// `None` if there is no such file.
    fn read(&self, path: &str) -> Option<String> {
        let text = self.repo.ask(&["cat-file", "blob", &self.object(path)]).ok()??;
        // git's answer has lost its last LF, and TOML refuses a CR alone.
        Some(text.trim_start_matches('\u{feff}').trim_end_matches('\r').into())
    }

    /// Whether a line matches, in a file of the folder that git's `pathspec` names.
    fn finds(&self, pattern: &str, pathspec: &str) -> bool {
        let tree = self.object("");
        let search = ["grep", "-qIE", "-e", pattern, &tree, "--", pathspec];
        self.repo.ask(&search).is_ok_and(|found| found.is_some())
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
    Some(Commands { covers_inner: is_workspace, ..only(check, Some(Language::Rust)) })
}

fn go(files: &Files) -> Option<Commands> {
    // A newer Go may find fault with old code, and then run none of that package's tests.
    let other_check = Some("go test -vet=off ./...".into());
    files
        .has("go.mod")
        .then(|| Commands { other_check, ..only("go test ./...", Some(Language::Go)) })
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
    Some(Commands { covers_inner: true, ..only(check, Some(Language::Java)) })
}

fn make(files: &Files) -> Option<Commands> {
    let text = ["GNUmakefile", "Makefile", "makefile"].iter().find_map(|name| files.read(name))?;
    let rules = text.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| {
        line.split_once(':')
            .filter(|(before, after)| !before.contains('=') && !after.starts_with('='))
    });
    let targets: Vec<&str> = rules.flat_map(|(targets, _)| targets.split_whitespace()).collect();
    let has = |target: &&str| targets.contains(target);
    Some(only(&format!("make {}", ["test", "tests", "check"].into_iter().find(has)?), None))
}
