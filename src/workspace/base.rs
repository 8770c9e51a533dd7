//! Choosing the commit that a task starts from.

use anyhow::{Result, bail};

use super::remotes::{Remote, RemoteHeads, Remotes};
use crate::agent::Detail;
use crate::system::git::Git;

pub struct Base {
    pub commit: String,
    /// The branch that a PR should merge into.
    pub target: String,
    pub default_branch: String,
    /// The remote's tip of that branch.
    pub published: Option<String>,
    /// There is a remote, and it could not be reached.
    pub stale: bool,
}

pub fn remote(git: &Git) -> Result<Option<Remote>> {
    Ok(Remotes::of(git, None)?.map(|remotes| remotes.base))
}

/// The commit for `wanted`, or for the default branch. `heads` is `None` if the remote is out of
/// reach.
///
/// The default branch is taken from the remote, so that the person's unpushed commits stay theirs.
/// Another branch is taken as they have it, unless the remote's is ahead.
pub fn resolve(
    git: &Git,
    remote: Option<&Remote>,
    heads: Option<&RemoteHeads>,
    wanted: Option<&str>,
) -> Result<Base> {
    let default_branch = match heads.and_then(|heads| heads.default_branch.clone()) {
        Some(branch) => branch,
        None => guess_default_branch(git, remote)?,
    };
    let wanted = wanted.unwrap_or(&default_branch);
    let without_remote =
        remote.and_then(|remote| wanted.strip_prefix(&remote.name)?.strip_prefix('/'));
    let name = without_remote.unwrap_or(wanted);

    let mut stale = remote.is_some() && heads.is_none();
    let mut published = None;
    if let Some(remote) = remote.filter(|_| heads.is_none_or(|heads| heads.tip(name).is_some())) {
        published = git.resolve(&remote.tracking(name))?;
        if heads.is_some_and(|heads| heads.tip(name) != published.as_deref()) {
            let fetched = remote.fetch(git, name).ok();
            stale = fetched.is_none();
            published = fetched.or(published);
        }
    }
    let target = if published.is_some() { name.into() } else { default_branch.clone() };
    let commit = match (published.clone(), git.branch_tip(name)?) {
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
    Ok(Base { commit, target, default_branch, published, stale })
}

/// The default branch as far as it can be told without asking the remote.
pub fn guess_default_branch(git: &Git, remote: Option<&Remote>) -> Result<String> {
    let points_at = |name: &str, prefix: &str| -> Result<Option<String>> {
        let target = git.ask(&["symbolic-ref", "--quiet", name])?;
        Ok(target.and_then(|target| target.strip_prefix(prefix).map(String::from)))
    };
    if let Some(prefix) = remote.map(|remote| remote.tracking(""))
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
    let base = resolve(checkout, remote.as_ref(), None, None)?;
    let lacks = !checkout.is_ancestor("HEAD", &base.commit)?
        || checkout.ask(&["diff", "--quiet", "HEAD"])?.is_none();
    let prefix = remote.map_or(String::new(), |remote| remote.name + "/");
    Ok(lacks.then(|| prefix + &base.target))
}
