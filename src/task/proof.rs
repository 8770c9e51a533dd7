//! What the runner saw when it ran the check.

use serde::{Deserialize, Serialize};

use crate::system::process::ShellRun;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub check: String,
    pub commit: String,
    pub base: String,
    pub on_commit: ShellRun,
    pub on_base: ShellRun,
    /// Run only if the check passes on both, and the change has tests.
    pub on_base_with_tests: Option<ShellRun>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strength {
    Fails,
    NothingBroke,
    ProvesChange,
}

impl Proof {
    pub fn strength(&self) -> Strength {
        let failed_before =
            std::iter::once(&self.on_base).chain(&self.on_base_with_tests).any(|run| !run.passed());
        match (self.on_commit.passed(), failed_before) {
            (false, _) => Strength::Fails,
            (true, false) => Strength::NothingBroke,
            (true, true) => Strength::ProvesChange,
        }
    }
}
