//! Choosing the commit that a task starts from.

use anyhow::{Context, Result, bail};

use crate::agent::Detail;
use crate::system::git::Git;
use crate::text::message;

pub struct Base {
    pub commit: String,
    /// The branch that a PR should merge into.
    pub target: String,
    pub default_branch: String,
    /// There is a remote, and it could not be reached.
    pub stale: bool,
}

/// `origin`, or else the first remote.
pub fn remote(git: &Git) -> Result<Option<String>> {
    let names = git.run(&["remote"])?;
    Ok(names.lines().find(|name| *name == "origin").or(names.lines().next()).map(Into::into))
}

/// The remote's branches with their commits, and its default branch.
#[derive(Default)]
pub struct RemoteHeads {
    pub default_branch: Option<String>,
    pub branches: Vec<(String, String)>,
}

impl RemoteHeads {
    pub fn list(git: &Git, remote: &str) -> Result<Self> {
        let mut heads = Self::default();
        for line in git.remote(&["ls-remote", "--symref", remote, "HEAD", "refs/heads/*"])?.lines()
        {
            let Some((value, name)) = line.split_once('\t') else { continue };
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

    pub fn tip(&self, branch: &str) -> Option<&str> {
        self.branches.iter().find(|(name, _)| name == branch).map(|(_, commit)| commit.as_str())
    }
}

/// Updates the remote-tracking ref of one branch, and returns its commit.
pub fn fetch(git: &Git, remote: &str, branch: &str) -> Result<String> {
    let tracking = format!("refs/remotes/{remote}/{branch}");
    let refspec = format!("+refs/heads/{branch}:{tracking}");
    git.remote(&[
        "fetch",
        "--quiet",
        "--no-tags",
        "--no-write-fetch-head",
        "--no-recurse-submodules",
        remote,
        &refspec,
    ])?;
    git.resolve(&tracking)?.with_context(|| {
        message!("{tracking} is missing after a fetch", "取得後も {tracking} がありません")
    })
}

/// The commit for `wanted`, or for the default branch. `heads` is `None` if the remote is out of
/// reach.
///
/// The default branch is taken from the remote, so that the person's unpushed commits stay theirs.
/// Another branch is taken as they have it, unless the remote's is ahead.
pub fn resolve(
    git: &Git,
    remote: Option<&str>,
    heads: Option<&RemoteHeads>,
    wanted: Option<&str>,
) -> Result<Base> {
    let default_branch = match heads.and_then(|heads| heads.default_branch.clone()) {
        Some(branch) => branch,
        None => guess_default_branch(git, remote)?,
    };
    let wanted = wanted.unwrap_or(&default_branch);
    let without_remote = remote.and_then(|remote| wanted.strip_prefix(remote)?.strip_prefix('/'));
    let name = without_remote.unwrap_or(wanted);

    let mut stale = remote.is_some() && heads.is_none();
    let mut published = None;
    if let Some(remote) = remote.filter(|_| heads.is_none_or(|heads| heads.tip(name).is_some())) {
        published = git.resolve(&format!("refs/remotes/{remote}/{name}"))?;
        if heads.is_some_and(|heads| heads.tip(name) != published.as_deref()) {
            let fetched = fetch(git, remote, name).ok();
            stale = fetched.is_none();
            published = fetched.or(published);
        }
    }
    let target = if published.is_some() { name.into() } else { default_branch.clone() };
    let commit = match (published, git.branch_tip(name)?) {
        (Some(published), Some(local)) => {
            let theirs = name != default_branch
                && without_remote.is_none()
                && !git.is_ancestor(&local, &published)?;
            if theirs { local } else { published }
        }
        (Some(commit), None) | (None, Some(commit)) => commit,
        (None, None) => match git.resolve(wanted)? {
            Some(commit) => commit,
            None => bail!(Detail::NoSuchBase { name: wanted.into() }),
        },
    };
    Ok(Base { commit, target, default_branch, stale })
}

/// The default branch as far as it can be told without asking the remote.
pub fn guess_default_branch(git: &Git, remote: Option<&str>) -> Result<String> {
    let points_at = |name: &str, prefix: &str| -> Result<Option<String>> {
        let target = git.ask(&["symbolic-ref", "--quiet", name])?;
        Ok(target.and_then(|target| target.strip_prefix(prefix).map(String::from)))
    };
    if let Some(prefix) = remote.map(|remote| format!("refs/remotes/{remote}/"))
        && let Some(branch) = points_at(&format!("{prefix}HEAD"), &prefix)?
    {
        return Ok(branch);
    }
    for usual in ["main", "master", "trunk"] {
        if git.branch_tip(usual)?.is_some() {
            return Ok(usual.into());
        }
    }
    Ok(points_at("HEAD", "refs/heads/")?.unwrap_or("HEAD".into()))
}

/// The name of the default base, if `checkout` has commits or edits that it lacks.
pub fn lacking_local_work(checkout: &Git) -> Result<Option<String>> {
    let remote = remote(checkout)?;
    let base = resolve(checkout, remote.as_deref(), None, None)?;
    let lacks = !checkout.is_ancestor("HEAD", &base.commit)?
        || checkout.ask(&["diff", "--quiet", "HEAD"])?.is_none();
    Ok(lacks.then(|| remote.into_iter().chain([base.target]).collect::<Vec<_>>().join("/")))
}
