//! Bringing a task's branch into its worktree, and saving the worktree back to the branch.

use anyhow::{Context, Result, ensure};

use crate::night::Runner;
use crate::system::checkout::Checkout;
use crate::system::git::Git;
use crate::task::{PrState, Task, Warning, Work, queue};
use crate::text::tr;
use crate::workspace::Worktree;
use crate::workspace::base::{self, RemoteHeads};

impl Runner<'_> {
    /// Checks out the task's work, with whatever the person has added to its branch here or on the
    /// remote. The worktree is left preparing.
    pub fn enter_branch(&self, task: &mut Task) -> Result<Worktree> {
        let checkout = Checkout::around(&task.repo).filter(|checkout| checkout.root == task.repo);
        let checkout = checkout.with_context(|| {
            tr!(
                "{} is no longer a git repository; if it has moved, run `yonabe doctor` in its \
                 new place",
                "{} はもう git リポジトリではありません。移動した場合は、移動先で `yonabe \
                 doctor` を実行してください",
                task.repo.display()
            )
        })?;
        let repo = Git::at(&task.repo);
        let remote = base::remote(&repo)?;
        let work = match task.progress.work {
            None => self.start_work(task, &repo, remote.as_deref(), &checkout)?,
            Some(_) => self.save_work(task, "Changes made in the worktree between slices")?,
        };
        let folder = self.paths.worktree(&task.id);
        let worktree = match Worktree::open(&repo, &folder) {
            Some(worktree) => worktree,
            None => Worktree::create(&repo, &folder, &work.head)?,
        };

        // The branch is the truth, even if the person rewrote it, unless it could not follow us.
        let (start, mut others) = match repo.branch_tip(&work.branch)? {
            Some(tip) if work.branch_lags => (work.head.clone(), vec![tip]),
            tip => (tip.unwrap_or(work.head.clone()), vec![]),
        };
        if let (Some(remote), Some(pushed)) = (&remote, &work.pushed) {
            others
                .extend(base::fetch(&repo, remote, &work.branch).ok().filter(|tip| tip != pushed));
        }
        let head = worktree.enter(&work.branch, &start, &others)?;
        let base = if head == work.head {
            work.base.clone()
        } else {
            base_after_update(&repo, remote.as_deref(), &work, &head)?
        };
        *task = queue::update(self.db, &task.id, |task| {
            task.progress.work = Some(Work { head, base, ..work });
        })?;
        Ok(worktree)
    }

    /// Commits what the worktree holds, and records the result.
    pub fn save_work(&self, task: &mut Task, message: &str) -> Result<Work> {
        let mut work = task.progress.work.clone().context("the task has no branch")?;
        let repo = Git::at(&task.repo);
        let Some(worktree) = Worktree::open(&repo, &self.paths.worktree(&task.id)) else {
            return Ok(work);
        };
        worktree.clear_debris(&work.branch)?;
        worktree.undo_preparing(&work.head)?;
        if worktree.rests_at(&work.head)? {
            return Ok(work);
        }
        let saved = worktree.save(&work.branch, &work.head, work.pushed.as_deref(), message)?;
        // The checkpoint keeps this slice's result, whatever later happens to the branch.
        worktree
            .keep(&format!("refs/yonabe/{}/{}", task.id, task.progress.last_slice), &saved.head)?;
        work.head = saved.head;
        work.branch_lags = saved.branch_lags;
        *task = queue::update(self.db, &task.id, |task| {
            task.progress.work = Some(work.clone());
            if saved.unsigned {
                task.progress.warn(Warning::Unsigned);
            }
        })?;
        Ok(work)
    }

    /// Fixes the base and the branch's name. They are stored before git hears of them.
    fn start_work(
        &self,
        task: &mut Task,
        repo: &Git,
        remote: Option<&str>,
        checkout: &Checkout,
    ) -> Result<Work> {
        let heads = remote.and_then(|remote| RemoteHeads::list(repo, remote).ok());
        let mut base = base::resolve(repo, remote, heads.as_ref(), task.spec.base.as_deref())?;
        if let Some(earlier) =
            task.spec.after.as_ref().map(|id| queue::get(self.db, id)).transpose()?
            && let Some(work) = earlier.progress.work
            && earlier.progress.pr.is_none_or(|pr| pr.state != PrState::Merged)
        {
            base.commit =
                repo.branch_tip(&work.branch)?.filter(|_| !work.branch_lags).unwrap_or(work.head);
            base.target = if work.pushed.is_some() { work.branch } else { work.target };
        }
        if let Some(snapshot) = &task.spec.snapshot {
            base.commit = repo
                .resolve(snapshot)?
                .with_context(|| format!("the snapshot {snapshot} is not in this repository"))?;
        }
        self.say(
            task,
            &tr!(
                "starting from {:.10} ({})",
                "{:.10}（{}）から始めます",
                base.commit,
                task.spec.base.as_ref().unwrap_or(&base.target)
            ),
        );
        let prefix = self.config.branch_prefix(checkout);
        // git cannot keep a branch `yonabe` beside `yonabe/t`.
        let clash = prefix
            .strip_suffix('/')
            .filter(|name| repo.branch_tip(name).is_ok_and(|tip| tip.is_some()));
        let wanted =
            clash.map_or(format!("{prefix}{}", task.id), |name| format!("{name}-{}", task.id));
        ensure!(
            !wanted.starts_with('-')
                && repo.ask(&["check-ref-format", &format!("refs/heads/{wanted}")])?.is_some(),
            tr!(
                "`{wanted}` is not a valid branch name; see the project's branch_prefix",
                "`{wanted}` はブランチ名として無効です。プロジェクトの branch_prefix \
                 を確認してください"
            )
        );
        let mut branch = wanted.clone();
        for number in 2.. {
            if repo.branch_tip(&branch)?.is_none()
                && heads.as_ref().is_none_or(|heads| heads.tip(&branch).is_none())
            {
                break;
            }
            branch = format!("{wanted}-{number}");
        }
        let work = Work {
            branch,
            head: base.commit.clone(),
            base: base.commit,
            target: base.target,
            default_branch: base.default_branch,
            branch_lags: false,
            pushed: None,
        };
        *task = queue::update(self.db, &task.id, |task| {
            task.progress.work = Some(work.clone());
            if base.stale {
                task.progress.warn(Warning::BaseNotFetched);
            }
        })?;
        Ok(work)
    }
}

/// If the person has merged or rebased onto a newer target, its commits are not the task's change.
fn base_after_update(repo: &Git, remote: Option<&str>, work: &Work, head: &str) -> Result<String> {
    let target = match remote {
        Some(remote) => base::fetch(repo, remote, &work.target).ok(),
        None => repo.branch_tip(&work.target)?,
    };
    let Some(target) = target else { return Ok(work.base.clone()) };
    Ok(match repo.ask(&["merge-base", head, &target])? {
        Some(newer) if newer != head && repo.is_ancestor(&work.base, &newer)? => newer,
        _ => work.base.clone(),
    })
}
