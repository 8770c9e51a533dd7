//! Who is told, and what.

use std::path::{Path, PathBuf};

use crate::memory::experience::Experience;
use crate::memory::tables::scopes::Scope;

/// A conversation, and where it works.
pub struct Audience<'a> {
    pub scope: Scope,
    pub conversation: &'a str,
    /// The earlier slices of its task.
    pub earlier: &'a [String],
    /// The top of its checkout.
    pub root: PathBuf,
    pub cwd: &'a Path,
}

pub struct Recalled {
    /// For the model.
    pub text: String,
    /// For the person.
    pub notice: String,
}

impl<'a> Audience<'a> {
    pub fn at(root: &'a Path, scope: Scope, conversation: &'a str) -> Self {
        Self { scope, conversation, earlier: &[], root: root.into(), cwd: root }
    }

    pub(super) fn has_seen(&self, experience: &Experience) -> bool {
        let theirs = &experience.conversation;
        !theirs.is_empty() && (theirs == self.conversation || self.earlier.contains(theirs))
    }

    /// Whether `file` is gone. Of a folder that is empty or out of sight, nothing is known.
    pub(super) fn has_lost(&self, file: &str) -> bool {
        [&self.root, self.cwd].iter().all(|folder| !folder.join(file).exists())
            && self.root.read_dir().is_ok_and(|mut entries| entries.next().is_some())
    }
}
