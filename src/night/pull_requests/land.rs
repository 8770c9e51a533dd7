//! Scanning, pushing and opening the draft PR. Each step can be repeated, and none needs the agent.

use anyhow::Result;

use crate::night::context::Context;
use crate::night::notify;
use crate::night::report::pull_request::PrText;
use crate::night::report::status_text;
use crate::night::slice::context::SliceContext;
use crate::pulls::{self, PullRequest, Refusal, Repository};
use crate::system::git::Git;
use crate::task::{Branch, Landing, Leak, Pr, PrState, Task, Warning, queue, slices};
use crate::text::Message;
use crate::workspace::base::{self, RemoteHeads};
use crate::workspace::{changes, scan};

/// One try at landing a task's head.
struct Attempt<'a> {
    night: Context<'a>,
    task: Task,
    branch: Branch,
    repo: Git,
    /// The task's PR, once GitHub has named it.
    found: Option<(String, PrState)>,
}

/// A failure is recorded for the next tick to retry.
pub fn if_owed(night: Context, id: &str) -> Result<()> {
    let task = queue::get(night.db, id)?;
    let Some(branch) = task.branch().filter(|_| task.owes_landing()).cloned() else {
        return Ok(());
    };
    let is_first_try = *task.landing() == Landing::Owed { error: None };
    let mut attempt = Attempt { night, repo: Git::at(&task.repo), task, branch, found: None };
    let landing = attempt.run().unwrap_or_else(|error| failed(&error));
    // One broken login fails every task's landing, and is worth one notification.
    let has_failed = |task: &Task| matches!(task.landing(), Landing::Owed { error: Some(_) });
    let is_news = is_first_try
        && matches!(landing, Landing::Owed { .. })
        && !queue::active(night.db)?.iter().any(has_failed);
    let task = queue::update(night.db, id, |task| record(task, landing, attempt.found))?;
    if is_news {
        notify::of_failed_landing(night, &task);
    }
    if *task.landing() == Landing::Held {
        notify::if_stuck(night, &task);
    }
    night.say(&task, &status_text::whereabouts(&task).unwrap_or_default());
    Ok(())
}

pub fn state_of(pr: &PullRequest) -> PrState {
    match pr.state.as_str() {
        "MERGED" => PrState::Merged,
        "CLOSED" => PrState::Closed,
        _ => PrState::Open,
    }
}

fn failed(error: &anyhow::Error) -> Landing {
    match error.downcast_ref() {
        Some(Refusal::NotGitHub) => Landing::NotGitHub,
        Some(Refusal::NoDrafts) => Landing::DraftsRefused,
        None => Landing::Owed { error: Some(Message::of(error)) },
    }
}

fn record(task: &mut Task, landing: Landing, found: Option<(String, PrState)>) {
    if landing == Landing::Held {
        task.wait_for_person();
    }
    // Cancelling drops the debt, but a PR that now exists must be known.
    if *task.landing() != Landing::NotDue || landing == Landing::Landed {
        task.set_landing(landing);
    }
    if let Some(((url, state), work)) = found.zip(task.work_mut()) {
        work.pr = Some(match work.pr.take() {
            Some(known) => Pr { url, state, ..known },
            None => Pr::new(url, state),
        });
    }
    if let Some(state) = task.pr().map(|pr| pr.state) {
        task.note_pr(state);
    }
}

impl Attempt<'_> {
    fn run(&mut self) -> Result<Landing> {
        let remote = base::remote(&self.repo)?;
        let github = remote.as_ref().map(|remote| Repository::behind(&self.task.repo, remote));
        let pushes = self.night.config.night.push;
        let stays_local = match (remote, github.transpose()?.flatten()) {
            (Some(remote), Some(github)) if pushes => return self.publish(&remote, &github),
            (None, _) => Landing::NoRemote,
            _ if pushes => Landing::NoGh,
            _ => Landing::PushIsOff,
        };
        // The person may push it themselves, so they hear of a leak all the same.
        self.scan(&[&self.branch.base.clone()])?;
        Ok(stays_local)
    }

    fn publish(&mut self, remote: &str, github: &Repository) -> Result<Landing> {
        let Branch { name, base, head, target, default_branch, .. } = self.branch.clone();
        // What is public is what the remote says. The agent can write the tracking refs.
        let heads = RemoteHeads::list(&self.repo, remote)?;
        if let Some(tip) = heads.tip(&target).filter(|tip| *tip != base)
            && self.repo.resolve(tip)?.is_none()
        {
            base::fetch(&self.repo, remote, &target)?;
        }
        let published: Vec<&str> = heads.branches.iter().map(|(_, tip)| tip.as_str()).collect();
        if self.scan(&published)? {
            return Ok(Landing::Held);
        }
        let target = if heads.tip(&target).is_some() { target } else { default_branch };
        let carried = heads.tip(&target).filter(|tip| *tip != base);
        if let Some(Ok(count @ 1..)) = carried.map(|tip| self.repo.count_commits(tip, &base)) {
            self.update(|task| task.progress.warn(Warning::CarriesCommits(count)))?;
        }

        // The push does not wait for gh, but it does not revive the branch of a PR that has ended.
        let existing = github.of_branch(&name).map(|prs| self.ours(prs));
        if let Ok(Some(pr)) = &existing {
            self.found = Some((pr.url.clone(), state_of(pr)));
            if state_of(pr) != PrState::Open {
                return Ok(Landing::PrEnded);
            }
        }
        self.push(remote, heads.tip(&name))?;

        let changes = changes::between(&self.repo, &base, &head)?;
        let slices = slices::of(self.night.db, &self.task.id)?;
        let text = self.night.for_the_person(|| PrText::of(&self.task, &slices, &changes));
        match existing? {
            Some(pr) => {
                github.rewrite(&pr.url, &text.title_over(&pr.title), &text.body_over(&pr.body))?
            }
            None => {
                let title = text.title_over(&self.night.for_the_person(|| self.task.title()));
                let body = text.body_over(&pulls::template(&self.repo, &base)?.unwrap_or_default());
                self.found =
                    Some((github.open_draft(&name, &target, &title, &body)?, PrState::Open));
            }
        }
        Ok(Landing::Landed)
    }

    /// Records what the unpublished commits leak, and says whether they do.
    fn scan(&mut self, published: &[&str]) -> Result<bool> {
        let SliceContext { includes, scope, .. } =
            SliceContext::new(self.night, &self.task, self.task.progress.last_slice)?;
        let hits = scan::unpublished(
            &self.repo,
            &self.branch.head,
            published,
            &includes,
            &scope.redactor,
        )?;
        let leaks = hits.iter().map(|hit| Leak {
            commit: hit.commit.clone(),
            path: hit.path.clone(),
            secret: hit.secret.map(Into::into),
        });
        self.update(|task| {
            task.progress.warnings.retain(|warning| !matches!(warning, Warning::Leak(_)));
            task.progress.warnings.extend(leaks.map(Warning::Leak));
        })?;
        Ok(!hits.is_empty())
    }

    /// Pushes the commit that was scanned, not whatever the local branch points at by now.
    fn push(&self, remote: &str, remote_tip: Option<&str>) -> Result<()> {
        let Branch { name, head, pushed, .. } = &self.branch;
        let is_there = match remote_tip {
            Some(tip) if tip == head => true,
            Some(tip) if Some(tip) != pushed.as_deref() => {
                self.repo.is_ancestor(head, &base::fetch(&self.repo, remote, name)?)?
            }
            _ => false,
        };
        if !is_there {
            let refspec = format!("{head}:refs/heads/{name}");
            let push = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"];
            self.repo.remote(&[&push[..], &[remote, &refspec]].concat())?;
        }
        queue::update(self.night.db, &self.task.id, |task| {
            if let Some(work) = task.work_mut() {
                work.branch.pushed = Some(head.clone());
            }
        })
        .map(drop)
    }

    /// An ended PR with the same branch name may be an older task's.
    fn ours(&self, mut prs: Vec<PullRequest>) -> Option<PullRequest> {
        let is_known = |pr: &PullRequest| {
            self.task.pr().is_some_and(|ours| ours.url == pr.url)
                || self.branch.pushed.as_ref() == Some(&pr.head_ref_oid)
        };
        let open = prs.iter().position(|pr| state_of(pr) == PrState::Open);
        Some(prs.swap_remove(open.or(prs.iter().position(is_known))?))
    }

    fn update(&mut self, change: impl FnOnce(&mut Task)) -> Result<()> {
        self.task = queue::update(self.night.db, &self.task.id, change)?;
        Ok(())
    }
}
