//! Which of a repository's git settings its private clones get.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::system::files;
use crate::system::git::Git;

/// Who commits and how, how files are converted, and where the remotes are. No login.
const SHARED: [&str; 23] = [
    "user.",
    "author.",
    "committer.",
    "commit.",
    "gpg.",
    "filter.",
    "diff.",
    "merge.",
    "lfs.",
    "remote.",
    "branch.",
    "submodule.",
    "url.",
    "protocol.",
    "core.autocrlf",
    "core.eol",
    "core.filemode",
    "core.symlinks",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.repositoryformatversion",
    "extensions.objectformat",
    "extensions.partialclone",
];

/// In git's order, with those that an `includeIf` has chosen for this repository.
pub struct Settings(Vec<(String, String)>);

impl Settings {
    pub fn of(repo: &Git) -> Result<Self> {
        let entries = repo.list(&["config", "--list", "-z", "--show-scope"])?;
        let stored = entries.as_chunks().0.iter().filter(|[scope, _]| scope != "command");
        let pairs = stored.map(|[_, entry]| entry.split_once('\n').unwrap_or((entry, "true")));
        Ok(Self(pairs.map(|(key, value)| (key.into(), value.into())).collect()))
    }

    /// The hooks to copy, unless they are files of the checkout.
    pub fn hooks_folder(&self, common_dir: &Path) -> Option<PathBuf> {
        let named = self.hooks_path().map(|path| files::expand_home(path.as_ref()));
        Some(named.unwrap_or(common_dir.join("hooks"))).filter(|path| path.is_absolute())
    }

    pub fn for_a_clone(&self) -> String {
        let shared = self.0.iter().filter(|(key, _)| {
            SHARED.iter().any(|start| key.starts_with(start)) && key != "lfs.storage"
        });
        let shared = shared.map(|(key, value)| entry(&without_login(key), &without_login(value)));
        // A folder elsewhere is the person's, and a tool would install its hooks there.
        let hooks = self.hooks_path().map(|path| match path.starts_with(['/', '~']) {
            true => entry("core.hooksPath", ".git/hooks"),
            false => entry("core.hooksPath", path),
        });
        // We read its index and refs as plain files.
        let ours = [("core.splitIndex", "false"), ("gc.auto", "0"), ("maintenance.auto", "false")];
        // The keys are out of reach there, so the runner signs afterwards.
        let ours = ours.into_iter().chain([("commit.gpgSign", "false"), ("tag.gpgSign", "false")]);
        shared.chain(hooks).chain(ours.map(|(key, value)| entry(key, value))).collect()
    }

    pub fn hooks_path(&self) -> Option<&str> {
        self.get("core.hookspath")
    }

    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Of `key`, only the middle part has capitals.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rev().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}

/// One setting in the syntax of git's files.
pub fn entry(key: &str, value: &str) -> String {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    };
    let (section, rest) = key.split_once('.').unwrap_or((key, ""));
    match rest.rsplit_once('.') {
        Some((part, name)) => format!("[{section} {}]\n{name} = {}\n", quoted(part), quoted(value)),
        None => format!("[{section}]\n{rest} = {}\n", quoted(value)),
    }
}

pub fn without_login(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else { return text.into() };
    let host_ends = rest.find('/').unwrap_or(rest.len());
    match rest[..host_ends].rfind('@').filter(|_| !scheme.ends_with("ssh")) {
        Some(at) => format!("{scheme}://{}", &rest[at + 1..]),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clone_gets_the_identity_and_the_remotes_but_no_login() {
        let settings = [
            ("user.name", "A \"B\""),
            ("remote.a.b.url", "https://me:horse@example.com/a@b.git"),
            ("remote.c.url", "ssh://git@example.com/c.git"),
            ("http.extraheader", "Authorization: horse"),
            ("core.worktree", "/shop"),
            ("core.hookspath", "~/hooks"),
        ];
        let text = Settings(settings.map(|(key, value)| (key.into(), value.into())).into());
        let expected = "[user]\nname = \"A \\\"B\\\"\"\n\
            [remote \"a.b\"]\nurl = \"https://example.com/a@b.git\"\n\
            [remote \"c\"]\nurl = \"ssh://git@example.com/c.git\"\n\
            [core]\nhooksPath = \".git/hooks\"\n[core]\nsplitIndex";
        assert!(text.for_a_clone().starts_with(expected), "{}", text.for_a_clone());
    }
}
