//! What the gate lets a command write without a plan: what the project's `.gitignore` files cover.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ignore::{IncrementalIgnore, WalkBuilder};

/// Reads a project's rules only once a command is seen to write there.
#[derive(Default)]
pub struct BuildOutput {
    rules: HashMap<PathBuf, Option<IncrementalIgnore>>,
}

impl BuildOutput {
    /// Whether `path`, which need not exist, is such as a test's log or cache.
    pub fn covers(&mut self, root: &Path, path: &Path) -> bool {
        let Ok(relative) = path.strip_prefix(root) else { return false };
        if path == root || relative.iter().any(|part| holds_settings(&part.to_string_lossy())) {
            return false;
        }
        let rules = self.rules.entry(root.into()).or_insert_with(|| rules_of(root));
        let Some(rules) = rules else { return false };
        let mut is_ignored = |is_dir| rules.matched(relative, is_dir).is_ignore();
        match path.metadata() {
            Ok(found) => is_ignored(found.is_dir()),
            // `mkdir build` is about to make what `build/` names.
            Err(_) => is_ignored(false) || is_ignored(true),
        }
    }
}

/// Without `info/exclude` and the global excludes, which list private files and not output.
fn rules_of(root: &Path) -> Option<IncrementalIgnore> {
    let mut builder = WalkBuilder::new(root);
    builder.standard_filters(false).git_ignore(true).require_git(false).build_matchers().pop()
}

/// These are ignored because they are private, and the agent's own could switch the gate off.
fn holds_settings(name: &str) -> bool {
    name.contains(".env") || name == ".claude"
}
