//! What the protocol leaves to each agent: where its files are, and who pays for it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::agent::{Layout, Payer, Surroundings};

pub struct Vendor {
    pub command: &'static [&'static str],
    pub layout: Layout,
    /// Its folder in the home of a run, which has its `skills` and its `settings_file`.
    pub folder: &'static str,
    pub settings_file: &'static str,
    /// What that home gets of the person's.
    pub files: fn() -> Vec<File>,
    pub move_home: fn(&mut Command, &Path) -> Result<()>,
    /// Where the person's login and conversations are.
    pub private: fn() -> Vec<PathBuf>,
    /// Takes away the tools that change things, where it would not ask before using them.
    pub read_only: fn(&mut Command),
    pub payer: fn(&Surroundings) -> Option<Payer>,
    pub has_model_flag: bool,
    pub reports_dollars: bool,
    /// The count at the end of a turn includes the turns before.
    pub has_cumulative_tokens: bool,
    /// It reports an error as a message of the model's.
    pub says_errors: bool,
}

pub struct File {
    pub theirs: PathBuf,
    /// In the home of a run.
    pub ours: PathBuf,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Linked and writable, so that a renewed token is the person's too.
    Login,
    /// Copied. An arm of a study gets only these keys, which say how to log in.
    Settings(&'static [&'static str]),
    /// Copied.
    State,
    /// Instructions, skills and the like: linked and read-only. An arm of a study gets none.
    Guidance,
}

impl Vendor {
    pub const UNKNOWN: Self = Self {
        command: &[],
        layout: Layout::NONE,
        folder: "",
        settings_file: "",
        files: Vec::new,
        move_home: |_, _| Ok(()),
        private: Vec::new,
        read_only: |_| {},
        payer: |_| None,
        has_model_flag: false,
        reports_dollars: false,
        has_cumulative_tokens: false,
        says_errors: false,
    };
}

/// Each group has names with spaces between them.
pub fn files_in(theirs: &Path, ours: &str, groups: &[(Role, &str)]) -> Vec<File> {
    let all = groups.iter().flat_map(|(role, names)| names.split(' ').map(|name| (*role, name)));
    let file =
        |(role, name)| File { theirs: theirs.join(name), ours: Path::new(ours).join(name), role };
    all.map(file).collect()
}
