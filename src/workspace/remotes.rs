//! Which remote the work starts from, and which one gets the branch. With a fork they differ.

use std::time::Duration;

use anyhow::{Context, Result};

use super::clone_config::Settings;
use super::git_dir;
use crate::system::files;
use crate::system::git::Git;
use crate::text::message;

/// A git that is alive holds a ref's lock for far less.
const LONGEST_LOCK: Duration = Duration::from_secs(3);

pub struct Remotes {
    /// It has the default branch, and gets the PR.
    pub base: Remote,
    pub push: Remote,
    /// `OWNER/NAME`, if `gh repo set-default` has named a repository that is no remote.
    pub default_repository: Option<String>,
}

#[derive(Clone, PartialEq)]
pub struct Remote {
    pub name: String,
    /// Where pushes go, if that is not where the remote is read.
    pub push_url: Option<String>,
}

/// A remote's branches with their commits, and its default branch.
#[derive(Clone, Default)]
pub struct RemoteHeads {
    pub default_branch: Option<String>,
    pub branches: Vec<(String, String)>,
}

impl Remotes {
    /// `None` if there is none. A branch that is on the remote `pushed_to` stays there.
    pub fn of(git: &Git, pushed_to: Option<&str>) -> Result<Option<Self>> {
        let names = git.run(&["remote"])?;
        let names: Vec<&str> = names.lines().collect();
        let Some(first) = names.first() else { return Ok(None) };
        let settings = Settings::of(git)?;
        let of_remote = |name: &str, key: &str| settings.get(&format!("remote.{name}.{key}"));
        let of_trunk = |key: &str| {
            let trunks = ["main", "master", "trunk", "develop"].iter();
            trunks.filter_map(|branch| settings.get(&format!("branch.{branch}.{key}"))).next()
        };
        let first_known = |wanted: &[Option<&str>]| {
            wanted.iter().flatten().find(|name| names.contains(name)).unwrap_or(first).to_string()
        };
        // A remote that is only called `upstream` may be a stranger's, and must get no PR.
        let chosen = names.iter().copied().find(|name| of_remote(name, "gh-resolved").is_some());
        let base = first_known(&[chosen, of_trunk("remote"), Some("origin")]);
        let push = first_known(&[
            pushed_to,
            of_trunk("pushremote"),
            settings.get("remote.pushdefault"),
            Some("origin"),
            Some(&base),
        ]);
        let named = of_remote(&base, "gh-resolved").filter(|it| it.contains('/'));
        Ok(Some(Self {
            default_repository: named.map(Into::into),
            base: Remote { name: base, push_url: None },
            push: Remote { push_url: push_url(&settings, &push), name: push },
        }))
    }
}

/// `None` if one of the remote's pushes goes to the repository that it reads. Others are mirrors.
fn push_url(settings: &Settings, remote: &str) -> Option<String> {
    let url = settings.get(&format!("remote.{remote}.url"))?;
    let key = format!("remote.{remote}.pushurl");
    let listed = settings.all().filter(|(name, _)| *name == key).map(|(_, url)| url.to_owned());
    let mut urls: Vec<String> = listed.collect();
    let rewritten = settings.all().filter_map(|(name, start)| {
        let to = name.strip_prefix("url.")?.strip_suffix(".pushinsteadof")?;
        Some((start.len(), format!("{to}{}", url.strip_prefix(start)?)))
    });
    urls.extend(rewritten.max().map(|(_, url)| url).filter(|_| urls.is_empty()));
    let owner_and_name = |url: &str| {
        let path = url.trim_end_matches('/').trim_end_matches(".git").to_lowercase();
        path.rsplit(['/', ':']).take(2).map(String::from).collect::<Vec<_>>()
    };
    let is_same = urls.iter().any(|other| owner_and_name(other) == owner_and_name(url));
    urls.into_iter().next().filter(|_| !is_same)
}

/// Whether `tracking` had a lock. A fetch that was killed leaves one for good, and the ref is only
/// a copy of the remote's.
fn clear_stale_lock(git: &Git, tracking: &str) -> Result<bool> {
    let path = git.run(&["rev-parse", "--git-path", &format!("{tracking}.lock")])?;
    let lock = git.folder().join(path);
    let made_at = || lock.metadata().and_then(|file| file.modified()).ok();
    let Some(first) = made_at() else { return Ok(false) };
    std::thread::sleep(LONGEST_LOCK.saturating_sub(first.elapsed().unwrap_or_default()));
    if made_at() == Some(first) {
        files::remove(&lock)?;
    }
    Ok(true)
}

impl Remote {
    pub fn heads(&self, git: &Git) -> Result<RemoteHeads> {
        let mut heads = RemoteHeads::default();
        let list = ["ls-remote", "--symref", self.address(), "HEAD", "refs/heads/*"];
        for (value, name) in git.remote(&list, "")?.lines().filter_map(|it| it.split_once('\t')) {
            match (value.strip_prefix("ref: refs/heads/"), name.strip_prefix("refs/heads/")) {
                (Some(branch), None) if name == "HEAD" => {
                    heads.default_branch = Some(branch.into())
                }
                (None, Some(branch)) => heads.branches.push((branch.into(), value.into())),
                _ => {}
            }
        }
        Ok(heads)
    }

    /// Updates the remote-tracking ref of one branch and no other, and returns its commit.
    pub fn fetch(&self, git: &Git, branch: &str) -> Result<String> {
        // Of two fetches that move one ref at once, one would fail.
        let turn = files::append_to(&git_dir::common_dir(git)?.join("yonabe-fetch.lock"))?;
        turn.lock()?;
        let tracking = self.tracking(branch);
        let refspec = format!("+refs/heads/{branch}:{tracking}");
        let only = ["--no-tags", "--no-prune", "--refmap=", "--no-recurse-submodules"];
        let fetch = ["fetch", "--quiet", "--no-write-fetch-head", self.address(), &refspec];
        let fetch = || git.remote(&[&fetch[..], &only].concat(), "");
        if let Err(error) = fetch() {
            if !clear_stale_lock(git, &tracking)? {
                return Err(error);
            }
            fetch()?;
        }
        git.resolve(&tracking)?.with_context(|| {
            message!("{tracking} is missing after a fetch", "取得後も {tracking} がありません")
        })
    }

    /// Brings a commit that may be on no branch any more.
    pub fn fetch_commit(&self, git: &Git, commit: &str) -> Result<()> {
        let only = ["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--"];
        git.remote(&[&["fetch", "--quiet"], &only[..], &[self.address(), commit]].concat(), "")
            .map(drop)
    }

    /// It pushes nothing else, and never by force.
    pub fn push(&self, git: &Git, commit: &str, branch: &str, flags: &[&str]) -> Result<()> {
        let git = git.clone().configured(format!("remote.{}.mirror=false", self.name));
        let refspec = format!("{commit}:refs/heads/{branch}");
        let push = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"];
        git.remote(&[&push, flags, &[&self.name, &refspec]].concat(), "").map(drop)
    }

    /// The commits at which this repository has seen `branch` there.
    pub fn earlier_tips(&self, git: &Git, branch: &str) -> Result<Vec<String>> {
        let walk = ["rev-list", "--walk-reflogs", &self.tracking(branch), "--"];
        let mut tips: Vec<String> =
            git.ask(&walk)?.iter().flat_map(|it| it.lines()).map(Into::into).collect();
        // A clone's first commit there is only the old value of an entry.
        let first = format!("{}@{{{}}}", self.tracking(branch), tips.len());
        tips.extend(git.resolve(&first)?);
        Ok(tips)
    }

    pub fn tracking(&self, branch: &str) -> String {
        format!("refs/remotes/{}/{branch}", self.name)
    }

    /// As written and as git reads it, since `insteadOf` may turn it into a mirror's.
    pub fn urls(&self, git: &Git) -> Result<Vec<String>> {
        let written = self.push_url.clone().or(git.config(&format!("remote.{}.url", self.name))?);
        let read = git.ask(&["ls-remote", "--get-url", self.address()])?;
        Ok(written.into_iter().chain(read).collect())
    }

    fn address(&self) -> &str {
        self.push_url.as_ref().unwrap_or(&self.name)
    }
}

impl RemoteHeads {
    pub fn tip(&self, branch: &str) -> Option<&str> {
        self.branches.iter().find(|(name, _)| name == branch).map(|(_, commit)| commit.as_str())
    }

    pub fn tips(&self) -> impl Iterator<Item = &str> {
        self.branches.iter().map(|(_, commit)| commit.as_str())
    }
}
