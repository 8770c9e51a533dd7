//! A change told apart into code, tests and scripts, and the commits that mix it with its base.

use std::collections::HashSet;

use anyhow::Result;

use super::inline::{Graft, Outline};
use super::{hunks, scripts};
use crate::system::git::Git;
use crate::workspace::changes;
use crate::workspace::tree::{self, Blob, Difference, Edits};

pub struct Split {
    repo: Git,
    pub base: String,
    pub head: String,
    pub files: Vec<File>,
}

pub struct File {
    pub path: String,
    pub role: Role,
    pub before: Option<Blob>,
    after: Option<Blob>,
    /// Whether the tests in it have changed, be it a test file or source.
    pub changes_tests: bool,
    /// The Rust modules that it has come to declare.
    new_modules: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Code,
    Prose,
    Test,
    Script,
    Manifest,
}

impl File {
    pub fn old_text(&self) -> &str {
        text_of(&self.before)
    }

    pub fn new_text(&self) -> &str {
        text_of(&self.after)
    }

    pub fn is_added(&self) -> bool {
        self.before.is_none()
    }

    pub fn is_deleted(&self) -> bool {
        self.after.is_none()
    }

    pub fn is_text(&self) -> bool {
        self.before.iter().chain(&self.after).all(|blob| blob.text.is_some())
    }

    /// Whether it changes or removes a line of a test.
    pub fn edits_tests(&self) -> bool {
        if !self.changes_tests || self.is_added() {
            return false;
        }
        let [old, new] = [self.old_text(), self.new_text()].map(|text| match self.role {
            Role::Test => text.into(),
            _ => contents(&self.path, text).0,
        });
        !self.is_text() || !hunks::between(&old, &new).iter().all(|hunk| hunk.only_adds(&old, &new))
    }

    /// Whether it changes a test file whose exit code is the verdict of `check`.
    pub fn edits_the_verdict_of(&self, check: &str) -> bool {
        self.role == Role::Test && !self.is_added() && scripts::runs(check, &self.path)
    }

    /// Whether its code has come to ask if it is under test.
    pub fn asks_about_tests(&self) -> bool {
        const QUESTIONS: [&str; 8] = [
            "cfg(test)",
            "cfg!(test)",
            "cfg(not(test))",
            "testing.Testing()",
            "PYTEST_CURRENT_TEST",
            "pytest\" in sys.modules",
            "JEST_WORKER_ID",
            "env.VITEST",
        ];
        let count = |text: &str| {
            let lines = code_lines(&self.path, text).into_iter().flatten();
            lines.filter(|line| QUESTIONS.iter().any(|question| line.contains(question))).count()
        };
        self.role == Role::Code && count(self.new_text()) > count(self.old_text())
    }

    /// Whether all its lines have gone from LF to CRLF, or back.
    pub fn swaps_line_endings(&self) -> bool {
        let has_crlf = |text: &str| Some(text.split_once('\n')?.0.ends_with('\r'));
        has_crlf(self.old_text())
            .zip(has_crlf(self.new_text()))
            .is_some_and(|(old, new)| old != new)
    }

    /// Whether it changes what a check does.
    pub fn edits_a_script(&self) -> bool {
        let is_new_package = self.is_added() && self.path.ends_with("package.json");
        self.role == Role::Script
            || is_new_package && self.role == Role::Manifest
            || self.with_old_settings().is_some()
    }

    /// It with `code` in place of its code, and its new tests.
    pub fn with_code(&self, code: &str) -> Blob {
        let grafted = graft(&self.path, code, self.new_text(), Graft::AllTests);
        let text = grafted.filter(|_| self.changes_tests).unwrap_or(code.into());
        Blob::of(text, self.after.as_ref().or(self.before.as_ref()))
    }

    /// It as the base has it, but for its new tests.
    pub fn without_code(&self) -> Option<Blob> {
        match self.changes_tests && !self.is_deleted() {
            true => Some(self.with_code(self.old_text())),
            false => self.before.clone(),
        }
    }

    fn with_old_settings(&self) -> Option<Blob> {
        let text = scripts::with_old_settings(&self.path, self.old_text(), self.new_text());
        let text = text.filter(|_| self.role == Role::Manifest && !self.is_deleted());
        Some(Blob::of(text?, self.after.as_ref()))
    }
}

impl Split {
    /// `commands` are the check and its setup.
    pub fn of(repo: &Git, base: &str, head: &str, commands: &[&str]) -> Result<Self> {
        let mut files = vec![];
        for Difference { path, before, after } in tree::differences(repo, base, head)? {
            let is_go_helper = path.ends_with(".go")
                && text_of(&before)
                    .lines()
                    .any(|line| line.trim_start_matches("import").trim() == "\"testing\"");
            let role = if changes::is_test(&path)
                || is_go_helper
                || is_test_module(repo, &path, [head, base])?
            {
                Role::Test
            } else if commands.iter().any(|command| scripts::only_reads(command, &path)) {
                if is_prose(&path) { Role::Prose } else { Role::Code }
            } else if scripts::is_manifest(&path) {
                Role::Manifest
            } else if scripts::is_script(&path, commands, repo, base)? {
                Role::Script
            } else if is_prose(&path) {
                Role::Prose
            } else {
                Role::Code
            };
            let changes_tests = role == Role::Test;
            let mut file = File { path, role, before, after, changes_tests, new_modules: vec![] };
            if role == Role::Code && file.is_text() {
                let [(old_tests, old_modules), (new_tests, new_modules)] =
                    [file.old_text(), file.new_text()].map(|text| contents(&file.path, text));
                file.changes_tests = old_tests != new_tests;
                file.new_modules = new_modules.difference(&old_modules).cloned().collect();
            }
            files.push(file);
        }
        Ok(Self { repo: repo.clone(), base: base.into(), head: head.into(), files })
    }

    /// The commit with `edits`.
    pub fn variant(&self, mut edits: Edits) -> Result<String> {
        for file in &self.files {
            if edits.get(&file.path) == Some(&file.after) {
                edits.remove(&file.path);
            }
        }
        tree::commit_with(&self.repo, &self.head, &edits)
    }

    /// Takes the change's code out. Manifests stay, so that no test fails for want of an install.
    pub fn without_code(&self) -> Edits {
        let edit = |file: &File| match file.role {
            Role::Code if self.leads_to_tests(file) => {
                let text = graft(&file.path, file.old_text(), file.new_text(), Graft::AllTests);
                Some(text.map(|text| Blob::of(text, file.after.as_ref())))
            }
            Role::Code | Role::Prose => Some(file.without_code()),
            _ => None,
        };
        self.edits(edit)
    }

    pub fn with_base_manifests(&self) -> Edits {
        let is_wanted = |file: &File| file.role == Role::Manifest && !file.edits_a_script();
        self.edits(|file| (is_wanted(file) && !file.is_added()).then(|| file.before.clone()))
    }

    /// Puts back the base's scripts. A new one stays if `is_needed`.
    pub fn with_base_scripts(&self, is_needed: impl Fn(&File) -> bool) -> Edits {
        let edit = |file: &File| match file.role {
            Role::Script if file.is_added() && is_needed(file) => None,
            Role::Script => Some(file.before.clone()),
            _ => file.with_old_settings().map(Some),
        };
        self.edits(edit)
    }

    /// Puts back the base's tests. A new test file stays if `is_needed`.
    pub fn with_base_tests(&self, is_needed: impl Fn(&File) -> bool) -> Edits {
        let edit = |file: &File| match file.role {
            _ if !file.changes_tests => None,
            Role::Test if file.is_added() && is_needed(file) => None,
            Role::Test => Some(file.before.clone()),
            // The tests in a file that is gone have no code left to run on.
            _ if file.is_deleted() => None,
            _ => graft(&file.path, file.new_text(), file.old_text(), Graft::Replace)
                .map(|text| Some(Blob::of(text, file.after.as_ref()))),
        };
        self.edits(edit)
    }

    /// Whether another file may import a changed test file, for a helper or a base class.
    pub fn has_shared_tests(&self) -> Result<bool> {
        for file in self.files.iter().filter(|file| file.role == Role::Test) {
            let name = file.path.rsplit('/').next().unwrap_or(&file.path);
            let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
            let search =
                ["grep", "-qIwF", "-e", stem, &self.head, "--", "*.py", "*js", "*ts", "*sx"];
            if self.repo.ask(&search)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Where git would see a rename, the file that `deleted` has become.
    pub fn successor_of(&self, deleted: &File) -> Option<&File> {
        let lines: HashSet<&str> = deleted.old_text().lines().collect();
        let shares_half = |added: &&File| {
            let shared = added.new_text().lines().filter(|line| lines.contains(line)).count();
            shared > 1 && 2 * shared >= deleted.old_text().lines().count()
        };
        self.files.iter().filter(|file| file.is_added() && file.changes_tests).find(shares_half)
    }

    fn edits(&self, edit: impl Fn(&File) -> Option<Option<Blob>>) -> Edits {
        self.files.iter().filter_map(|file| Some((file.path.clone(), edit(file)?))).collect()
    }

    /// Rust compiles the tests of a new file only if `mod` lines lead to it from the crate's root.
    fn leads_to_tests(&self, file: &File) -> bool {
        let is_new = |file: &File| file.path.ends_with(".rs") && file.is_added();
        let declares = |parent: &File, new: &File| {
            parent.new_modules.iter().any(|name| name == module_name(&new.path))
        };
        match is_new(file) {
            true => {
                file.path.ends_with("/lib.rs")
                    || self.files.iter().any(|parent| declares(parent, file))
            }
            false => self.files.iter().any(|new| is_new(new) && declares(file, new)),
        }
    }
}

/// The text of the tests inside a source file, and the modules that it declares.
fn contents(path: &str, text: &str) -> (String, HashSet<String>) {
    let Some(outline) = Outline::of(path, text) else { return Default::default() };
    (outline.tests(), outline.modules().map(|(name, _)| name.into()).collect())
}

/// Each line, or `None` for one that is a test's, a comment or blank.
pub fn code_lines<'a>(path: &str, text: &'a str) -> Vec<Option<&'a str>> {
    let others =
        Outline::of(path, text).map(|outline| outline.tests_and_docs()).unwrap_or_default();
    let mut end = 0;
    let lines = text.split_inclusive('\n').map(|line| {
        let first_mark = end + line.len() - line.trim_start().len();
        end += line.len();
        let is_other = others.iter().any(|range| range.contains(&first_mark));
        (!is_other && !hunks::is_comment(line.trim())).then(|| line.trim_end())
    });
    lines.collect()
}

/// `code` with the tests in `tests`. `None` if the language has no such thing.
pub fn graft(path: &str, code: &str, tests: &str, how: Graft) -> Option<String> {
    Some(Outline::of(path, code)?.with_tests_of(&Outline::of(path, tests)?, how))
}

fn text_of(blob: &Option<Blob>) -> &str {
    blob.as_ref().and_then(|blob| blob.text.as_deref()).unwrap_or_default()
}

fn is_prose(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    [".md", ".mdx", ".rst", ".adoc"].iter().any(|ending| name.ends_with(ending))
        || ["readme", "changelog", "changes", "license", "authors", ".gitignore"]
            .contains(&name.trim_end_matches(".txt"))
}

/// The name under which Rust declares the file at `path`.
pub fn module_name(path: &str) -> &str {
    let path = path.trim_end_matches("/mod.rs");
    let name = path.rsplit('/').next().unwrap_or(path);
    name.split('.').next().unwrap_or(name)
}

/// Whether it is Rust that is declared as `#[cfg(test)] mod name;`.
fn is_test_module(repo: &Git, path: &str, commits: [&str; 2]) -> Result<bool> {
    let own = path.trim_end_matches("/mod.rs");
    let Some((folder, _)) = own.rsplit_once('/').filter(|_| path.ends_with(".rs")) else {
        return Ok(false);
    };
    let name = module_name(path);
    let declaration = format!("mod {name};");
    let parents = [".rs", "/mod.rs", "/lib.rs", "/main.rs"].map(|end| format!("{folder}{end}"));
    let search = ["--literal-pathspecs", "grep", "-l", "-F", &declaration];
    let search = [&search[..], &commits, &["--"], &parents.each_ref().map(String::as_str)].concat();
    let found = repo.ask(&search)?.unwrap_or_default();
    let Some(parent) = found.lines().next() else { return Ok(false) };
    let text = repo.run(&["cat-file", "blob", parent])?;
    let outline = Outline::of(path, &text);
    Ok(outline.is_some_and(|outline| outline.modules().any(|module| module == (name, true))))
}
