//! What the runner saw when it ran the check.

use serde::{Deserialize, Serialize};

use crate::system::process::ShellRun;
use crate::text::tr;

/// The most names that a stored list has.
const MAX_LISTED: usize = 200;

/// Its fields are the keys under `proof` in a task's JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub check: String,
    pub commit: String,
    pub base: String,
    /// `None` in a proof that went by exit codes alone, as the first release's did.
    result: Option<Strength>,
    pub kind: Option<Kind>,
    /// `None` if the check names no tests.
    pub tests: Option<TestReport>,
    /// The base's tests that no longer hold as it wrote them. Where no test is named, their files.
    #[serde(default)]
    pub broken: Vec<String>,
    /// Why, in the author's words.
    pub reason: Option<String>,
    /// A file that the check took from the person's checkout.
    pub imports_checkout: Option<String>,
    #[serde(default)]
    pub hunks: Vec<Hunk>,
    /// Added and removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_lines: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub screenshots: Vec<Screenshot>,
    pub on_commit: ShellRun,
    pub on_base: ShellRun,
    /// The commit without its code.
    pub on_base_with_tests: Option<ShellRun>,
    pub on_commit_with_base_tests: Option<ShellRun>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strength {
    Fails,
    /// The check ran other code than the commit's.
    ImportsCheckout,
    BreaksBaseTests,
    /// It would be verified, but for tests that fail on the base too.
    StillFailing,
    NothingBroke,
    ProvesChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Tests,
    ExitCode,
}

/// Lists of tests by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestReport {
    pub before: Option<Counts>,
    pub after: Option<Counts>,
    /// They fail without the change's code and pass with it.
    pub red_to_green: Vec<String>,
    pub red_to_green_count: usize,
    /// They did so once, and not again.
    pub unstable: Vec<String>,
    pub removed: Vec<String>,
    pub skipped: Vec<String>,
    /// They were edited, and their old form still passes.
    pub changed: Vec<String>,
    /// Their old form fails, and their file has gained a proving test.
    pub rewritten: Vec<String>,
    /// They fail on the commit and did not on the base.
    pub failing: Vec<String>,
    pub still_failing: Vec<String>,
    pub known_failing: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

/// A run of changed lines of code, as the commit numbers them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hunk {
    pub path: String,
    pub first_line: usize,
    pub last_line: usize,
    pub hold: Hold,
}

/// What the check has left under one name, without the change and with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Screenshot {
    pub name: String,
    pub before: Option<Picture>,
    pub after: Option<Picture>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    /// In the task's folder of screenshots.
    pub file: String,
    pub is_blank: bool,
}

/// What came of taking a hunk out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    Held,
    NeededToBuild,
    Unnoticed,
    NotTried,
}

impl Proof {
    /// With nothing concluded yet.
    pub fn new(
        check: &str,
        commit: &str,
        base: &str,
        on_commit: &ShellRun,
        on_base: &ShellRun,
    ) -> Self {
        Self {
            check: check.into(),
            commit: commit.into(),
            base: base.into(),
            result: Some(Strength::Fails),
            kind: None,
            tests: None,
            broken: vec![],
            reason: None,
            imports_checkout: None,
            hunks: vec![],
            changed_lines: None,
            screenshots: vec![],
            on_commit: on_commit.clone(),
            on_base: on_base.clone(),
            on_base_with_tests: None,
            on_commit_with_base_tests: None,
        }
    }

    /// Concludes it, and cuts its lists to the length that is stored.
    pub fn with_strength(mut self, strength: Strength) -> Self {
        self.result = Some(strength);
        let lists = self.tests.iter_mut().flat_map(|tests| {
            [
                &mut tests.red_to_green,
                &mut tests.unstable,
                &mut tests.removed,
                &mut tests.skipped,
                &mut tests.changed,
                &mut tests.rewritten,
                &mut tests.failing,
                &mut tests.still_failing,
                &mut tests.known_failing,
            ]
        });
        lists.chain([&mut self.broken]).for_each(|list| list.truncate(MAX_LISTED));
        self
    }

    pub fn strength(&self) -> Strength {
        let failed_before =
            std::iter::once(&self.on_base).chain(&self.on_base_with_tests).any(|run| !run.passed());
        self.result.unwrap_or(match (self.on_commit.passed(), failed_before) {
            (false, _) => Strength::Fails,
            (true, false) => Strength::NothingBroke,
            (true, true) => Strength::ProvesChange,
        })
    }

    /// Whether the check fails, or tests of the base no longer hold and nobody has said why.
    pub fn is_wanting(&self) -> bool {
        self.strength() == Strength::Fails || !self.broken.is_empty() && self.reason.is_none()
    }

    /// Of those with the change.
    pub fn blank_screenshots(&self) -> Vec<String> {
        let blank =
            self.screenshots.iter().filter(|it| it.after.as_ref().is_some_and(|it| it.is_blank));
        blank.map(|it| it.name.clone()).collect()
    }

    pub fn hunks_that_are(&self, hold: Hold) -> Vec<String> {
        self.hunks.iter().filter(|hunk| hunk.hold == hold).map(Hunk::place).collect()
    }
}

impl Strength {
    /// Whether it verifies a real diff that is said to be done.
    pub fn verifies(self, is_refactor: bool) -> bool {
        self == Self::ProvesChange || self == Self::NothingBroke && is_refactor
    }
}

impl Hold {
    pub fn words(self) -> String {
        match self {
            Self::Held => tr!("held by a test", "テストが押さえている"),
            Self::NeededToBuild => tr!("needed to build", "ビルドに必要"),
            Self::Unnoticed => tr!("noticed by no test", "どのテストも気づかない"),
            Self::NotTried => tr!("not tried", "未試行"),
        }
    }
}

impl Hunk {
    pub fn place(&self) -> String {
        let Self { path, first_line, last_line, .. } = self;
        match first_line == last_line {
            true => format!("{path}:{first_line}"),
            false => format!("{path}:{first_line}-{last_line}"),
        }
    }
}
