//! Bringing a task's branch into its worktree, and saving the worktree back to the branch.

use anyhow::{Result, ensure};

use crate::agent::Detail;
use crate::night::context::Context;
use crate::system::checkout::Checkout;
use crate::system::git::Git;
use crate::task::{Branch, Task, Warning, queue};
use crate::text::{message, tr};
use crate::workspace::base::Base;
use crate::workspace::merge::Merge;
use crate::workspace::remotes::{Remote, RemoteHeads, Remotes};
use crate::workspace::{Worktree, base, changes, git_dir, worktree};

/// A task's branch, checked out.
pub struct Entered {
    pub branch: Branch,
    pub worktree: Worktree,
}

impl Entered {
    pub fn finish_preparing(&self) -> Result<()> {
        self.worktree.finish_preparing(&self.branch.name)
    }
}

/// Checks out the task's work, with whatever the person has added to its branch here or on the
/// remote. The worktree is left preparing.
pub fn enter(night: Context, task: &mut Task) -> Result<Entered> {
    let checkout = Checkout::around(&task.repo).filter(|checkout| checkout.root == task.repo);
    let checkout = checkout.ok_or_else(|| Detail::RepositoryGone { path: task.repo.clone() })?;
    let repo = Git::at(&task.repo);
    let remotes = Remotes::of(&repo, task.branch().and_then(Branch::pushed_to))?;
    let mut branch = match task.branch().cloned() {
        None => begin(night, task, remotes.as_ref(), &checkout)?,
        Some(branch) => save(night, task, branch, "Changes made in the worktree between slices")?,
    };
    let folder = night.paths.worktree(&task.id);
    let worktree = match Worktree::open(&repo, &folder) {
        Some(worktree) => worktree,
        None => Worktree::create(&repo, &folder, &branch.head)?,
    };
    let worktree = worktree.under(task.commit_rules(night.config));
    // The branch is the truth, even if the person rewrote it, unless it could not follow us.
    let (mut start, mut others) = match repo.branch_tip(&branch.name)? {
        Some(tip) if branch.lags => (branch.head.clone(), vec![tip]),
        tip => (tip.unwrap_or(branch.head.clone()), vec![]),
    };
    if let Some((remotes, pushed)) = remotes.as_ref().zip(branch.pushed.clone())
        && let Some(tip) = remotes.push.fetch(&repo, &branch.name).ok().filter(|tip| *tip != pushed)
    {
        // If it was rewritten there, a merge would bring back what was taken out.
        if !repo.is_ancestor(&pushed, &tip)? {
            if start == pushed {
                start = tip.clone();
            }
            if !repo.is_ancestor(&pushed, &start)? {
                branch.pushed = Some(tip.clone());
            }
        }
        others.push(tip);
    }
    let head = worktree.enter(&branch.name, &start, &others)?;
    if head != branch.head {
        branch.base = base_after_update(&repo, &branch, &head)?;
        branch.head = head;
    }
    *task = queue::update(night.db, &task.id, |task| task.set_branch(branch.clone()))?;
    Ok(Entered { branch, worktree })
}

/// Commits what the worktree holds, and records and returns the branch with that.
pub fn save(night: Context, task: &mut Task, mut branch: Branch, message: &str) -> Result<Branch> {
    let repo = Git::at(&task.repo);
    let Some(worktree) = Worktree::open(&repo, &night.paths.worktree(&task.id)) else {
        return Ok(branch);
    };
    let worktree = worktree.under(task.commit_rules(night.config));
    worktree.clear_debris(&branch.name)?;
    worktree.undo_preparing(&branch.head)?;
    let work = worktree.collect(&branch.name, &branch.head)?;
    if work.is_untouched {
        return Ok(branch);
    }
    let saved = worktree.save(&branch.name, work, branch.pushed.as_deref(), message)?;
    // The checkpoint keeps this slice's result, whatever later happens to the branch.
    worktree.keep(&format!("refs/yonabe/{}/{}", task.id, task.progress.last_slice), &saved.head)?;
    if task.progress.warnings.iter().any(|warning| matches!(warning, Warning::Purged(_))) {
        branch.base = base_after_update(&repo, &branch, &saved.head)?;
    }
    let mut is_merged = false;
    if let Some(incoming) = task.owed_merge()
        && repo.is_ancestor(&incoming.commit, &saved.head)?
    {
        branch.rebase_on(incoming);
        is_merged = true;
    }
    branch.head = saved.head;
    branch.lags = saved.branch_lags;
    *task = queue::update(night.db, &task.id, |task| {
        task.set_branch(branch.clone());
        if let Some(repair) = task.pr_mut().and_then(|pr| pr.upkeep.repair.as_mut()) {
            repair.is_merged |= is_merged;
        }
        if saved.unsigned {
            task.progress.warn(Warning::Unsigned);
        }
    })?;
    Ok(branch)
}

/// Goes back to `from`, so that the next [`save`] makes the later commits anew, less `screenshots`.
pub fn unsave(
    night: Context,
    task: &mut Task,
    branch: Branch,
    from: &str,
    screenshots: &[String],
) -> Result<()> {
    let repo = Git::at(&task.repo);
    if repo.branch_tip(&branch.name)?.as_ref() == Some(&branch.head) {
        worktree::move_branch(&repo, &branch.name, from)?;
    }
    *task = queue::update(night.db, &task.id, |task| {
        task.set_branch(Branch { head: from.into(), ..branch });
        task.progress.screenshots.extend_from_slice(screenshots);
    })?;
    Ok(())
}

/// Where `task` would begin now.
pub fn starting_commit(night: Context, task: &Task) -> Result<String> {
    let repo = Git::at(&task.repo);
    let remote = base::remote(&repo)?;
    let heads = remote.as_ref().and_then(|remote| remote.heads(&repo).ok());
    Ok(base_of(night, task, remote.as_ref(), heads.as_ref())?.commit)
}

/// Leaves the merge that a repair owes unfinished in the worktree. Setup has run before this, since
/// it would fail on a manifest with conflict markers.
pub fn begin_owed_merge(night: Context, task: &mut Task, entered: &mut Entered) -> Result<()> {
    let Some(incoming) = task.owed_merge().cloned() else { return Ok(()) };
    let repo = Git::at(&task.repo);
    let Entered { branch, worktree } = entered;
    if !repo.is_ancestor(&incoming.commit, &branch.head)? {
        let merge = Merge::of(&repo, &branch.head, &incoming.commit, incoming.hidden_base())?;
        let changed = changes::paths(&repo, &branch.head, &merge.tree)?;
        *task = queue::update(night.db, &task.id, |task| {
            if let Some(frozen) = task.work_mut().and_then(|work| work.frozen_tests.as_mut()) {
                frozen.may_amend.extend(changed.into_iter().filter(|it| frozen.paths.contains(it)));
            }
        })?;
        worktree.begin_merge(&branch.name, &merge.tree, &incoming.commit)?;
    }
    branch.rebase_on(&incoming);
    Ok(())
}

/// For before the runner moves the branch by itself. The next slice makes a new one.
pub fn remove_worktree(night: Context, task: &Task, branch: &Branch) -> Result<()> {
    let repo = Git::at(&task.repo);
    let folder = night.paths.worktree(&task.id);
    let Some(worktree) = Worktree::open(&repo, &folder) else { return Ok(()) };
    let worktree = worktree.under(task.commit_rules(night.config));
    ensure!(
        worktree.is_spare(&branch.name, &branch.head, &branch.base)?,
        message!(
            "{} holds work that is nowhere else",
            "{} に、ほかにない作業が残っています",
            folder.display()
        )
    );
    git_dir::discard(&repo, &folder)
}

/// Lets the local branch follow to `head`, unless the person uses it or has added to it.
pub fn move_local(repo: &Git, branch: &Branch, head: &str) -> Result<bool> {
    let tip = repo.branch_tip(&branch.name)?.filter(|tip| *tip != branch.head);
    let loses_nothing = tip.map_or(Ok(true), |tip| repo.is_ancestor(&tip, head))?;
    Ok(loses_nothing && worktree::move_branch(repo, &branch.name, head)?)
}

/// Fixes the base and the branch's name. They are stored before git hears of them.
fn begin(
    night: Context,
    task: &mut Task,
    remotes: Option<&Remotes>,
    checkout: &Checkout,
) -> Result<Branch> {
    let repo = Git::at(&task.repo);
    let remote = remotes.map(|remotes| &remotes.base);
    let heads = remote.and_then(|remote| remote.heads(&repo).ok());
    let base = base_of(night, task, remote, heads.as_ref())?;
    let commit = &base.commit;
    let from = task.spec.base.as_ref().unwrap_or(&base.target);
    night.say(
        task,
        &tr!("starting from {commit:.10} ({from})", "{commit:.10}（{from}）から始めます"),
    );
    let fork = remotes.filter(|remotes| remotes.push != remotes.base);
    let taken = fork.map_or(heads, |remotes| remotes.push.heads(&repo).ok());
    let branch = Branch {
        name: free_name(&repo, taken.as_ref(), night.config.branch_prefix(checkout), &task.id)?,
        head: base.commit.clone(),
        base: base.commit,
        target: base.target,
        default_branch: base.default_branch,
        lags: false,
        pushed: None,
        remote: None,
        target_tip: base.published,
    };
    *task = queue::update(night.db, &task.id, |task| {
        task.set_branch(branch.clone());
        if base.stale {
            task.progress.warn(Warning::BaseNotFetched);
        }
    })?;
    Ok(branch)
}

fn base_of(
    night: Context,
    task: &Task,
    remote: Option<&Remote>,
    heads: Option<&RemoteHeads>,
) -> Result<Base> {
    let repo = Git::at(&task.repo);
    let mut base = base::resolve(&repo, remote, heads, task.spec.base.as_deref())?;
    let earlier = task.spec.after.as_ref().map(|id| queue::get(night.db, id)).transpose()?;
    if let Some(theirs) =
        earlier.filter(|task| !task.is_merged()).and_then(|task| task.branch().cloned())
    {
        base.commit =
            repo.branch_tip(&theirs.name)?.filter(|_| !theirs.lags).unwrap_or(theirs.head);
        base.target = if theirs.pushed.is_some() { theirs.name } else { theirs.target };
    }
    if let Some(commit) = task.spec.snapshot.clone() {
        base.commit = repo.resolve(&commit)?.ok_or(Detail::NoSuchSnapshot { commit })?;
    }
    Ok(base)
}

/// A name that no branch has, here or on the remote.
fn free_name(repo: &Git, heads: Option<&RemoteHeads>, prefix: &str, id: &str) -> Result<String> {
    // git cannot keep a branch `yonabe` beside `yonabe/t`.
    let clash = prefix
        .strip_suffix('/')
        .filter(|name| repo.branch_tip(name).is_ok_and(|tip| tip.is_some()));
    let wanted = clash.map_or(format!("{prefix}{id}"), |name| format!("{name}-{id}"));
    let is_valid = repo.ask(&["check-ref-format", &format!("refs/heads/{wanted}")])?.is_some();
    ensure!(is_valid && !wanted.starts_with('-'), Detail::BadBranchName { name: wanted });
    let mut name = wanted.clone();
    for number in 2.. {
        if repo.branch_tip(&name)?.is_none() && heads.is_none_or(|heads| heads.tip(&name).is_none())
        {
            break;
        }
        name = format!("{wanted}-{number}");
    }
    Ok(name)
}

/// If the person has merged or rebased onto a newer target, its commits are not the task's change.
fn base_after_update(repo: &Git, branch: &Branch, head: &str) -> Result<String> {
    let target = match base::remote(repo)? {
        Some(remote) => remote.fetch(repo, &branch.target).ok(),
        None => repo.branch_tip(&branch.target)?,
    };
    let Some(target) = target else { return Ok(branch.base.clone()) };
    let Some(newer) = repo.ask(&["merge-base", head, &target])?.filter(|it| it != head) else {
        return Ok(branch.base.clone());
    };
    let is_purged = !repo.is_ancestor(&branch.base, head)?
        && branch
            .target_tip
            .as_ref()
            .is_none_or(|tip| !repo.is_ancestor(tip, &target).unwrap_or(true))
        && !repo.is_ancestor(&branch.base, &target)?;
    Ok(if is_purged || repo.is_ancestor(&branch.base, &newer)? {
        newer
    } else {
        branch.base.clone()
    })
}
