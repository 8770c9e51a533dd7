//! Scanning, pushing and opening the draft PR. Each step can be repeated, and none needs the agent.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{location, pre_push};
use crate::forge::{self, PullRequest, Refusal};
use crate::night::context::Context;
use crate::night::notify;
use crate::night::report::pull_request::{self, PrText};
use crate::night::report::status_text;
use crate::night::slice::context::SliceContext;
use crate::system::git::Git;
use crate::task::{Branch, Landing, Leak, Pr, PrState, Task, Warning, queue, slices};
use crate::text::{Message, plain};
use crate::workspace::remotes::{Remote, Remotes};
use crate::workspace::{changes, lfs, scan};

/// What git prints when the remote will never take these commits from this login.
const FOR_GOOD: [&str; 20] = [
    "GH001",
    "GH006",
    "GH007",
    "GH013",
    "[rejected]",
    "protected branch",
    "refusing to allow",
    "push declined",
    "Permission to",
    "Write access to repository not granted",
    "was archived",
    "is archived",
    "an archived project",
    "not allowed to push code",
    "User permission denied",
    "marked as read only",
    "exists; cannot create",
    "refname conflict",
    "exceeds maximum allowed size",
    "HTTP 413",
];
/// A server's hook also declines while it is down, so these count the second time.
const IF_AGAIN: [&str; 5] = [
    "does not appear to be a git repository",
    "hook declined",
    "prohibited",
    "not allowed",
    "deny updating",
];

#[derive(Debug, thiserror::Error)]
#[error("the push was refused")]
struct Refused(Message);

/// One try at landing a task's head.
struct Attempt<'a> {
    night: Context<'a>,
    task: Task,
    branch: Branch,
    repo: Git,
    /// The task's PR, once the forge has named it.
    found: Option<(String, PrState)>,
}

/// A failure is recorded for the next tick to retry.
pub fn if_owed(night: Context, id: &str) -> Result<()> {
    let task = queue::get(night.db, id)?;
    let is_owed = task.owes_landing() && task.repair().is_none();
    let Some(branch) = task.branch().filter(|_| is_owed).cloned() else {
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
    if matches!(task.landing(), Landing::Held | Landing::Refused { .. }) {
        notify::if_stuck(night, &task);
    }
    night.say(&task, &status_text::whereabouts(&task).unwrap_or_default());
    Ok(())
}

fn failed(error: &anyhow::Error) -> Landing {
    match error.downcast_ref() {
        Some(Refusal::NoForge) => Landing::NoForge,
        Some(Refusal::NoGh) => Landing::NoGh,
        Some(Refusal::NoGlab) => Landing::NoGlab,
        Some(Refusal::DraftsRefused) => Landing::DraftsRefused,
        None if let Some(Refused(error)) = error.downcast_ref() => {
            Landing::Refused { error: error.clone() }
        }
        None => Landing::Owed { error: Some(Message::of(error)) },
    }
}

fn record(task: &mut Task, landing: Landing, found: Option<(String, PrState)>) {
    // Unfinished work may well fail a hook, and its next slice is told why.
    let is_stuck = matches!(landing, Landing::Refused { .. }) && task.status().is_finished();
    if landing == Landing::Held || is_stuck {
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
        let task = self.task.clone();
        let context = SliceContext::new(self.night, &task, task.progress.last_slice)?;
        let remotes = Remotes::of(&self.repo, self.branch.pushed_to())?;
        let stays_local = match remotes {
            Some(remotes) if self.night.config.night.push => {
                return self.publish(&context, &remotes);
            }
            Some(_) => Landing::PushIsOff,
            None => Landing::NoRemote,
        };
        // The person may push it themselves, so they hear of a leak all the same.
        self.scan(&context, &[&self.branch.base.clone()], &[])?;
        Ok(stays_local)
    }

    fn publish(&mut self, context: &SliceContext, remotes: &Remotes) -> Result<Landing> {
        let Branch { name, base, head, target, default_branch, .. } = self.branch.clone();
        // What is public is what the remotes say now.
        let heads = remotes.base.heads(&self.repo)?;
        let is_one = remotes.push == remotes.base;
        let own = match is_one {
            true => heads.clone(),
            false => remotes.push.heads(&self.repo).map_err(|error| self.if_for_good(error))?,
        };
        // Only a branch that is still there can have been rewritten. Others were merged.
        let mut once = Vec::from_iter(self.branch.target_tip.clone());
        once.retain(|_| heads.tip(&target).is_some());
        for branch in BTreeSet::from([&target, &default_branch]) {
            let Some(tip) = heads.tip(branch) else { continue };
            if tip != base {
                remotes.base.fetch(&self.repo, branch)?;
            }
            once.extend(remotes.base.earlier_tips(&self.repo, branch)?);
        }
        if own.tip(&name).is_some_and(|tip| Some(tip) != self.branch.pushed.as_deref()) {
            remotes.push.fetch(&self.repo, &name)?;
            once.extend(self.branch.pushed.clone());
        }
        let published: Vec<&str> = heads.tips().chain(own.tips()).collect();
        if self.scan(context, &published, &Vec::from_iter(once.iter().map(String::as_str)))? {
            return Ok(Landing::Held);
        }
        let target = if heads.tip(&target).is_some() { target } else { default_branch };
        let carried = heads.tip(&target).filter(|tip| *tip != base);
        if let Some(Ok(count @ 1..)) = carried.map(|tip| self.repo.count_commits(tip, &base)) {
            self.update(|task| task.progress.warn(Warning::CarriesCommits(count)))?;
        }

        // The push does not wait for the forge, but does not revive the branch of an ended PR.
        let known = self.task.pr();
        let url = known.map(|pr| pr.url.as_str());
        let found =
            location::behind(self.night.config, &self.repo, remotes, url).and_then(|place| {
                let forge = place.connect()?;
                let existing = self.ours(forge.of_branch(&name, known.map(Pr::number))?);
                Ok((place, forge, existing))
            });
        if let Ok((.., Some(pr))) = &found {
            self.found = Some((pr.url.clone(), pr.state));
            if pr.state != PrState::Open {
                return Ok(Landing::PrEnded);
            }
        }
        self.push(context, &remotes.push, own.tip(&name))?;

        let (place, forge, existing) = found?;
        let changes = changes::between(&self.repo, &base, &head)?;
        let slices = slices::of(self.night.db, &self.task.id)?;
        let redactor = context.scope.redactor.clone().thorough();
        let task = &self.task;
        let (text, title) = self.night.for_the_person(|| {
            let goal = plain::headline(&redactor.redact(&task.terms().goal), 72);
            let title = existing.as_ref().map_or(&goal, |pr| &pr.title);
            let text =
                PrText::of(task, &slices, &changes, &redactor).for_forge(task, &place, &*forge);
            (text, pull_request::title_over(task, title))
        });
        match existing {
            Some(pr) => forge.rewrite(&pr, &title, &text.body_over(&pr.body))?,
            None => {
                let template = forge::template(&self.repo, &base, place.site.kind)?;
                let body = text.body_over(&template.unwrap_or_default());
                self.found =
                    Some((forge.open_draft(&name, &target, &title, &body)?, PrState::Open));
            }
        }
        Ok(Landing::Landed)
    }

    /// Records what the unpublished commits leak, and says whether they do. `once` are commits
    /// that the remote has had.
    fn scan(&mut self, context: &SliceContext, published: &[&str], once: &[&str]) -> Result<bool> {
        let SliceContext { includes, scope, .. } = context;
        let head = &self.branch.head;
        let hits = scan::unpublished(&self.repo, head, published, includes, &scope.redactor)?;
        let leaks = hits.into_iter().map(|hit| {
            Warning::Leak(Leak {
                commit: hit.commit,
                path: hit.path,
                secret: hit.secret.map(Into::into),
            })
        });
        let is_news = once.iter().any(|commit| !published.contains(commit));
        let purged = if is_news { scan::purged(&self.repo, head, published, once)? } else { None };
        self.update(|task| {
            task.progress.warnings.retain(|warning| !warning.holds_the_push());
            task.progress.warnings.extend(purged.map(Warning::Purged).into_iter().chain(leaks));
        })?;
        Ok(self.task.progress.warnings.iter().any(Warning::holds_the_push))
    }

    /// Pushes the commit that was scanned, not whatever the local branch points at by now.
    fn push(&mut self, context: &SliceContext, remote: &Remote, tip: Option<&str>) -> Result<()> {
        let Branch { name, head, .. } = &self.branch.clone();
        if !tip.map_or(Ok(false), |tip| self.repo.is_ancestor(head, tip))? {
            let url = remote.urls(&self.repo)?.pop().unwrap_or_default();
            let before = tip.map_or("0".repeat(head.len()), Into::into);
            let update = format!("refs/heads/{name} {head} refs/heads/{name} {before}\n");
            let push = pre_push::Push { remote: &remote.name, url: &url, update: &update };
            if let Some(refusal) = pre_push::refusal(context, &self.task, &self.branch, &push)? {
                return Err(Refused(refusal).into());
            }
            lfs::upload(&self.repo, &remote.name, &url, &update)?;
            remote.push(&self.repo, head, name, &[]).map_err(|error| self.if_for_good(error))?;
        }
        self.update(|task| {
            if let Some(work) = task.work_mut() {
                let is_new = work.branch.pushed.replace(head.clone()).as_ref() != Some(head);
                if let Some(pr) = work.pr.as_mut().filter(|_| is_new) {
                    pr.upkeep.forget_the_head();
                }
                work.branch.remote = Some(remote.name.clone());
            }
        })
    }

    fn if_for_good(&self, error: anyhow::Error) -> anyhow::Error {
        let says = |text: &str, signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        let said = format!("{error:#}");
        let is_again = matches!(
            self.task.landing(),
            Landing::Owed { error: Some(last) } if says(&last.en, &IF_AGAIN)
        );
        match says(&said, &FOR_GOOD) || is_again && says(&said, &IF_AGAIN) {
            true => Refused(Message::of(&error)).into(),
            false => error,
        }
    }

    /// An ended PR with the same branch name may be an older task's.
    fn ours(&self, mut prs: Vec<PullRequest>) -> Option<PullRequest> {
        let is_known = |pr: &PullRequest| {
            self.task.pr().is_some_and(|ours| ours.url == pr.url)
                || self.branch.pushed.as_ref() == Some(&pr.head)
        };
        let open = prs.iter().position(|pr| pr.state == PrState::Open);
        Some(prs.swap_remove(open.or(prs.iter().position(is_known))?))
    }

    fn update(&mut self, change: impl FnOnce(&mut Task)) -> Result<()> {
        self.task = queue::update(self.night.db, &self.task.id, change)?;
        Ok(())
    }
}
