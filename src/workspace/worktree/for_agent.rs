//! The git settings that an agent gets in a worktree, and what its sandbox leaves there.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::{Worktree, literal_pattern, placeholder_excludes};
use crate::agent;
use crate::exec::Environment;
use crate::system::files;
use crate::workspace::clone_config::entry;
use crate::workspace::commits::{self, FALLBACK_IDENTITY};
use crate::workspace::git_dir;

impl Worktree {
    /// Makes the agent's git work in the sandbox, and its pushes fail.
    pub fn configure_for_agent(&self, environment: &mut Environment, scratch: &Path) -> Result<()> {
        let excludes = scratch.join("git-excludes");
        files::write_atomically(&excludes, self.all_excludes(&placeholder_excludes())?)?;

        let mut config = entry("core.excludesFile", &excludes.to_string_lossy());
        for remote in self.git.run(&["remote"])?.lines() {
            config += &entry(&format!("remote.{remote}.pushurl"), "/only-the-yonabe-runner-pushes");
        }
        if !commits::has_identity(&self.git)? {
            config.extend(FALLBACK_IDENTITY.map(|(key, value)| entry(key, value)));
        }
        let file = scratch.join("git-config");
        files::write_atomically(&file, config)?;
        // For this repository only, so that the project's own tests can still make and push theirs.
        let git_dir = literal_pattern(&self.clone.git_dir().to_string_lossy());
        let key = format!("includeIf.gitdir:{git_dir}.path");
        environment.set_git_config(key, file.to_string_lossy().into());
        Ok(())
    }

    /// Removes what a killed git or sandbox left. Call it only when none of our jobs runs.
    pub fn clear_debris(&self, branch: &str) -> Result<()> {
        git_dir::open_up(self.folder());
        let is_empty_file = |path: &Path| {
            fs::symlink_metadata(path).is_ok_and(|file| file.is_file() && file.len() == 0)
        };
        let git_placeholders = || agent::layouts(|layout| layout.git_placeholders);
        for lock in
            ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"].into_iter().chain(git_placeholders())
        {
            files::remove(&self.git_dir.join(lock))?;
        }
        files::remove(&self.git_dir.join(format!("../../refs/heads/{branch}.lock")))?;
        // git's own lock file would be writable; the sandbox makes its placeholder read-only.
        let in_use = |file: fs::Metadata| {
            !file.permissions().readonly()
                && file
                    .modified()
                    .is_ok_and(|at| at.elapsed().is_ok_and(|age| age.as_millis() < 200))
        };
        for shared in git_placeholders().map(|name| self.git_dir.join("../..").join(name)) {
            if self.shares_git_state()
                && is_empty_file(&shared)
                && !fs::metadata(&shared).is_ok_and(in_use)
            {
                files::remove(&shared)?;
            }
        }
        let left: Vec<&str> = agent::layouts(|layout| layout.placeholders)
            .filter(|path| is_empty_file(&self.folder().join(path)))
            .collect();
        if !left.is_empty() {
            // `--others` lists none that is tracked, or that lies behind a link.
            for path in
                self.git.list(&[&["ls-files", "-z", "--others", "--"], &left[..]].concat())?
            {
                files::remove(&self.folder().join(path))?;
            }
        }
        Ok(())
    }
}

/// Gives `git config --global` a file of its own to write, which includes the person's.
pub fn own_global_config(environment: &mut Environment, scratch: &Path) -> Result<()> {
    let usual =
        vec![files::config_home().join("git/config"), files::expand_home("~/.gitconfig".as_ref())];
    let theirs = std::env::var_os("GIT_CONFIG_GLOBAL").map_or(usual, |file| vec![file.into()]);
    let includes = theirs.iter().map(|file| entry("include.path", &file.to_string_lossy()));
    let file = scratch.join("git-global-config");
    files::write_atomically(&file, includes.collect::<String>())?;
    environment.set("GIT_CONFIG_GLOBAL", file);
    Ok(())
}
