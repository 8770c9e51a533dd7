//! Making commits as the person would: signed, signed off, and with no file that cannot be pushed.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::screenshots::{self, Screenshots};
use super::tree;
use crate::config::Config;
use crate::system::checkout::Checkout;
use crate::system::git::Git;

pub const FALLBACK_IDENTITY: [(&str, &str); 2] =
    [("user.name", "yonabe"), ("user.email", "yonabe@localhost")];

#[derive(Clone)]
pub struct CommitRules {
    /// `None` follows `format.signOff`.
    pub sign_off: Option<bool>,
    pub max_file_bytes: u64,
    /// Those to leave out.
    pub screenshots: Option<Screenshots>,
}

pub struct Committer {
    git: Git,
    rules: CommitRules,
    /// The trailer, if one is wanted.
    sign_off: Option<String>,
    signs: bool,
    /// A second try would wait for the same dialog.
    pub signing_failed: Cell<bool>,
}

impl CommitRules {
    pub fn of(config: &Config, repo: &Path) -> Self {
        let project = Checkout::around(repo).and_then(|checkout| config.project_of(&checkout));
        Self {
            sign_off: project.and_then(|project| project.sign_off).or(config.night.sign_off),
            max_file_bytes: ((config.night.max_file_mb * 1048576.0) as u64).min(u64::MAX >> 1),
            screenshots: None,
        }
    }

    /// For a task's worktree, in which its check may have run.
    pub fn without_screenshots(self, screenshots: Screenshots) -> Self {
        Self { screenshots: Some(screenshots), ..self }
    }

    pub const NONE: Self =
        Self { sign_off: Some(false), max_file_bytes: u64::MAX >> 1, screenshots: None };
}

impl Committer {
    pub fn new(git: &Git, rules: CommitRules) -> Result<Self> {
        let git = with_identity(git)?;
        let signs_off = rules.sign_off.map_or_else(|| git.is_on("format.signOff"), Ok)?;
        let author = signs_off.then(|| git.run(&["var", "GIT_AUTHOR_IDENT"])).transpose()?;
        let name = author.as_ref().and_then(|author| author.rsplit_once("> "));
        Ok(Self {
            sign_off: name.map(|(name, _)| format!("Signed-off-by: {name}>")),
            signs: git.is_on("commit.gpgSign")?,
            rules,
            signing_failed: Cell::new(false),
            git,
        })
    }

    pub fn git(&self) -> &Git {
        &self.git
    }

    pub fn commit(&self, tree: &str, parents: &[String], message: &str) -> Result<String> {
        self.commit_as(&self.git, tree, parents, message)
    }

    /// Makes the commits up to `head` anew where they break the rules, and returns the last. Those
    /// that `start` or any ref of the repository has stay as they are.
    pub fn redo(&self, start: &str, head: &str) -> Result<String> {
        if head == start {
            return Ok(head.into());
        }
        let range = [head, "--not", start, "--branches", "--remotes", "--tags", "--"];
        let limit = format!("--filter=blob:limit={}", self.rules.max_file_bytes + 1);
        let list = ["rev-list", "--objects", "--quiet", "--filter-print-omitted", &limit];
        let omitted = self.git.run(&[&list[..], &range].concat())?;
        let oversized: Vec<&str> = omitted.lines().filter_map(|it| it.strip_prefix('~')).collect();
        let screenshots = match &self.rules.screenshots {
            Some(all) => {
                all.among(screenshots::changed_by(&self.git, &range)?, &self.git, start, &[head])?
            }
            None => vec![],
        };
        if oversized.is_empty() && screenshots.is_empty() && !self.signs && self.sign_off.is_none()
        {
            return Ok(head.into());
        }
        let list = ["rev-list", "--reverse", "--topo-order", "--parents"];
        let mut redone = BTreeMap::new();
        for line in self.git.run(&[&list[..], &range].concat())?.lines() {
            let ids: Vec<&str> = line.split(' ').collect();
            let new = |id: &&str| redone.get(*id).cloned().unwrap_or(id.to_string());
            let parents: Vec<String> = ids[1..].iter().map(new).collect();
            let format = "--format=%an%x00%ae%x00%aI%x00%B";
            let shown = self.git.run(&["log", "-1", "--no-mailmap", format, ids[0], "--"])?;
            let mut fields = shown.splitn(4, '\0');
            let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"].into_iter();
            let author = names.zip(&mut fields);
            let git = author.fold(self.git.clone(), |git, (name, value)| git.with(name, value));
            let tree = self.without(ids[0], &oversized, &screenshots, start)? + "^{tree}";
            let message = format!("{}\n", fields.next().unwrap_or_default());
            redone.insert(ids[0].to_owned(), self.commit_as(&git, &tree, &parents, &message)?);
        }
        Ok(redone.remove(head).unwrap_or(head.into()))
    }

    /// `commit`, with `paths` and the files that hold `blobs` as `start` has them.
    fn without(
        &self,
        commit: &str,
        blobs: &[&str],
        paths: &[String],
        start: &str,
    ) -> Result<String> {
        if blobs.is_empty() && paths.is_empty() {
            return Ok(commit.into());
        }
        let mut files = tree::entries(&self.git, start, commit)?;
        files.retain(|file| {
            paths.contains(&file.path)
                || file.after.as_ref().is_some_and(|it| blobs.iter().any(|id| it.is(id)))
        });
        let edits = files.into_iter().map(|file| (file.path, file.before));
        tree::commit_with(&self.git, commit, &edits.collect())
    }

    fn commit_as(
        &self,
        git: &Git,
        tree: &str,
        parents: &[String],
        message: &str,
    ) -> Result<String> {
        let message = match &self.sign_off {
            Some(trailer) => {
                let add = ["interpret-trailers", "--no-divider", "--if-exists=addIfDifferent"];
                let add = [&add[..], &["--if-missing=add", "--trailer", trailer]].concat();
                git.run_with_input(&add, &format!("{}\n", message.trim_end()))? + "\n"
            }
            None => message.into(),
        };
        let mut args = vec!["commit-tree", tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        if self.signs && !self.signing_failed.get() {
            match git.run_signing(&[&args[..], &["-S"]].concat(), &message) {
                Ok(commit) => return Ok(commit),
                Err(_) => self.signing_failed.set(true),
            }
        }
        git.run_with_input(&args, &message)
    }
}

pub fn has_identity(git: &Git) -> Result<bool> {
    Ok(git.ask(&["var", "GIT_COMMITTER_IDENT"])?.is_some())
}

fn with_identity(git: &Git) -> Result<Git> {
    let missing = if has_identity(git)? { &[][..] } else { &FALLBACK_IDENTITY };
    Ok(missing
        .iter()
        .fold(git.clone(), |git, (key, value)| git.configured(format!("{key}={value}"))))
}
