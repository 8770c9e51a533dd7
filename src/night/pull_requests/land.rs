//! Scanning, pushing and opening the draft PR. Every step can be repeated, and none needs the agent.

use anyhow::{Context, Result};

use crate::night::Runner;
use crate::night::report::{pull_request, status_text};
use crate::night::slice::context::SliceContext;
use crate::pulls::{self, PullRequest, Refusal, Repository};
use crate::system::git::Git;
use crate::task::{Landing, Leak, Pr, PrState, Task, Warning, Work, queue, slices};
use crate::text::{plain, redact, tr};
use crate::workspace::base::{self, RemoteHeads};
use crate::workspace::{changes, scan};

impl Runner<'_> {
    /// Lands the task's head if that is owed. A failure is recorded for the next tick to retry.
    pub fn land(&self, id: &str) -> Result<()> {
        let mut task = queue::get(self.db, id)?;
        if !task.owes_landing() {
            return Ok(());
        }
        let landing =
            self.try_to_land(&mut task).unwrap_or_else(|error| match error.downcast_ref() {
                Some(Refusal::NotGitHub) => Landing::NotGitHub,
                Some(Refusal::NoDrafts) => Landing::DraftsRefused,
                None => Landing::Owed {
                    error: Some(
                        plain::head(&redact::redact(&format!("{error:#}")), 1000).into_owned(),
                    ),
                },
            });
        let first_failure = task.progress.landing == Landing::Owed { error: None }
            && matches!(landing, Landing::Owed { .. });
        // One broken login fails every task's landing, and is worth one notification.
        let is_news = first_failure
            && !queue::active(self.db)?
                .iter()
                .any(|other| matches!(other.progress.landing, Landing::Owed { error: Some(_) }));
        let task = queue::update(self.db, id, |stored| {
            if landing == Landing::Held {
                stored.wait_for_person();
            }
            // Cancelling drops the debt, but a PR that now exists must be known.
            if stored.progress.landing != Landing::NotDue || landing == Landing::Landed {
                stored.progress.landing = landing;
            }
            stored.progress.pr = task.progress.pr.clone();
            task.progress.pr.iter().for_each(|pr| stored.note_pr(pr.state));
        })?;
        if is_news {
            self.config.language().scope(|| {
                self.notify(
                    &tr!("yonabe: {id} cannot land", "yonabe: {id} を PR にできません"),
                    &status_text::whereabouts(&task).unwrap_or_default(),
                )
            });
        }
        if task.progress.landing == Landing::Held {
            self.notify_if_stuck(&task);
        }
        self.say(&task, &status_text::whereabouts(&task).unwrap_or_default());
        Ok(())
    }

    fn try_to_land(&self, task: &mut Task) -> Result<Landing> {
        let work = task.progress.work.clone().context("the task has no branch")?;
        let repo = Git::at(&task.repo);
        let remote = base::remote(&repo)?;
        let github = remote
            .as_ref()
            .map(|remote| Repository::behind(&task.repo, remote))
            .transpose()?
            .flatten();
        let (remote, github) = match (remote, github) {
            (Some(remote), Some(github)) if self.config.night.push => (remote, github),
            (remote, _) => {
                // The person may push it themselves, so they hear of a leak all the same.
                self.scan(task, &work, &[&work.base])?;
                let pushes = self.config.night.push;
                return Ok(if remote.is_none() {
                    Landing::NoRemote
                } else if pushes {
                    Landing::NoGh
                } else {
                    Landing::PushIsOff
                });
            }
        };

        // What is public is what the remote says, not what tracking refs say: the agent can write those.
        let heads = RemoteHeads::list(&repo, &remote)?;
        if let Some(tip) = heads.tip(&work.target).filter(|tip| *tip != work.base)
            && repo.resolve(tip)?.is_none()
        {
            base::fetch(&repo, &remote, &work.target)?;
        }
        let published: Vec<&str> =
            heads.branches.iter().map(|(_, commit)| commit.as_str()).collect();
        if self.scan(task, &work, &published)? {
            return Ok(Landing::Held);
        }

        let target =
            if heads.tip(&work.target).is_some() { &work.target } else { &work.default_branch };
        let carried = heads
            .tip(target)
            .filter(|tip| *tip != work.base)
            .map(|tip| repo.count_commits(tip, &work.base));
        if let Some(count @ 1..) = carried.and_then(Result::ok) {
            *task = queue::update(self.db, &task.id, |task| {
                task.progress.warn(Warning::CarriesCommits(count))
            })?;
        }

        // The push does not wait for gh, but it does not revive the branch of a PR that has ended.
        let existing = github.of_branch(&work.branch).map(|prs| ours(prs, task, &work));
        if let Ok(Some(pr)) = &existing {
            task.progress.pr = Some(Pr { url: pr.url.clone(), state: state_of(pr) });
            if state_of(pr) != PrState::Open {
                return Ok(Landing::PrEnded);
            }
        }
        self.push(task, &remote, heads.tip(&work.branch))?;

        let changes = changes::between(&repo, &work.base, &work.head)?;
        let slices = slices::of(self.db, &task.id)?;
        let text =
            self.config.language().scope(|| pull_request::PrText::of(task, &slices, &changes));
        match existing? {
            Some(pr) => {
                github.rewrite(&pr.url, &text.title_over(&pr.title), &text.body_over(&pr.body))?
            }
            None => {
                let body = text.body_over(&pulls::template(&repo, &work.base)?.unwrap_or_default());
                let url = github.open_draft(
                    &work.branch,
                    target,
                    &text.title_over(&task.title()),
                    &body,
                )?;
                task.progress.pr = Some(Pr { url, state: PrState::Open });
            }
        }
        Ok(Landing::Landed)
    }

    /// Records what the unpublished commits leak, and says whether they do.
    fn scan(&self, task: &mut Task, work: &Work, published: &[&str]) -> Result<bool> {
        let context = SliceContext::new(self, task, task.progress.last_slice)?;
        let hits = scan::unpublished(
            &Git::at(&task.repo),
            &work.head,
            published,
            &context.includes,
            &context.scope.redactor,
        )?;
        let leaks = hits.iter().map(|hit| Leak {
            commit: hit.commit.clone(),
            path: hit.path.clone(),
            secret: hit.secret.map(Into::into),
        });
        *task = queue::update(self.db, &task.id, |task| {
            task.progress.warnings.retain(|warning| !matches!(warning, Warning::Leak(_)));
            task.progress.warnings.extend(leaks.map(Warning::Leak));
        })?;
        Ok(!hits.is_empty())
    }

    /// Pushes the commit that was scanned, not whatever the local branch points at by now.
    fn push(&self, task: &Task, remote: &str, remote_tip: Option<&str>) -> Result<()> {
        let repo = Git::at(&task.repo);
        let work = task.progress.work.as_ref().context("the task has no branch")?;
        let is_there = match remote_tip {
            Some(tip) if tip == work.head => true,
            Some(tip) if Some(tip) != work.pushed.as_deref() => {
                repo.is_ancestor(&work.head, &base::fetch(&repo, remote, &work.branch)?)?
            }
            _ => false,
        };
        if !is_there {
            let refspec = format!("{}:refs/heads/{}", work.head, work.branch);
            repo.remote(&[
                "push",
                "--quiet",
                "--no-follow-tags",
                "--recurse-submodules=no",
                remote,
                &refspec,
            ])?;
        }
        queue::update(self.db, &task.id, |task| {
            task.progress
                .work
                .iter_mut()
                .for_each(|stored| stored.pushed = Some(work.head.clone()));
        })
        .map(drop)
    }
}

/// An ended PR with the same branch name may be an older task's.
fn ours(mut prs: Vec<PullRequest>, task: &Task, work: &Work) -> Option<PullRequest> {
    let known = |pr: &PullRequest| {
        task.progress.pr.as_ref().is_some_and(|ours| ours.url == pr.url)
            || work.pushed.as_ref() == Some(&pr.head_ref_oid)
    };
    let found =
        prs.iter().position(|pr| state_of(pr) == PrState::Open).or(prs.iter().position(known))?;
    Some(prs.swap_remove(found))
}

pub fn state_of(pr: &PullRequest) -> PrState {
    match pr.state.as_str() {
        "MERGED" => PrState::Merged,
        "CLOSED" => PrState::Closed,
        _ => PrState::Open,
    }
}
