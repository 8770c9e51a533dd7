//! Tasks: what was asked, how far it has come, and the rules for moving on.

pub mod backoff;
mod branch;
pub mod criteria;
pub mod draft;
pub mod every;
pub mod handoff;
pub mod id;
pub mod import;
mod issue;
pub mod order;
pub mod own_commit;
pub mod proof;
pub mod proposal;
pub mod queue;
mod record;
pub mod recurring;
pub mod review;
pub mod schedule;
pub mod slices;
mod spec;
mod state;
mod status;
mod transitions;
pub mod trouble;
pub mod upkeep;
pub mod view;
mod wait;
mod warning;
mod work;

use std::borrow::Cow;
use std::path::PathBuf;

pub use branch::Branch;
pub use handoff::{Deferral, Handoff};
pub use issue::Issue;
use jiff::Timestamp;
pub use proof::{Proof, Strength};
pub use schedule::Schedule;
use serde::{Deserialize, Serialize};
pub use spec::{Difficulty, Kind, Spec};
pub use state::{Phase, State};
pub use status::{Outcome, Status, StopReason};
pub use wait::{Earlier, Wait};
pub use warning::{Leak, Warning};
pub use work::{Landing, Pr, Work};

use crate::config::Config;
pub use crate::forge::PrState;
use crate::store::projects::ProjectId;
use crate::system::checkout::Checkout;
use crate::text::{plain, redact};
use crate::workspace::CommitRules;
use crate::workspace::screenshots::Screenshots;

#[derive(Clone, Debug)]
pub struct Task {
    pub id: String,
    pub project: ProjectId,
    pub repo: PathBuf,
    pub created_at: Timestamp,
    pub spec: Spec,
    /// Only `transitions/` changes it.
    state: State,
    pub progress: Progress,
}

/// What a task keeps in every state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// Real failures in a row.
    pub failures: u32,
    /// Slices in a row that changed nothing without failing.
    pub idle_slices: u32,
    /// Slices that count towards `max_slices`, since the person last reopened the task.
    pub counted_slices: u32,
    /// The number of the last slice that began.
    pub last_slice: u32,
    /// Whether that slice still has no outcome.
    pub slice_open: bool,
    /// `last_slice` when the person last reopened the task. Caps count from there.
    pub reopened_after_slice: u32,
    /// The tools whose denial made the last slice fail.
    pub denied: Vec<String>,
    pub handoff: Option<Handoff>,
    /// What the person has said since queueing, oldest first.
    pub notes: Vec<String>,
    /// The model to use because a weaker one could not run in our permission mode.
    pub raised_model: Option<String>,
    /// The agent that had its last slice in place of `night.agent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<String>,
    pub claim: Option<Claim>,
    /// The base's tests of which a slice has been told that they no longer hold.
    pub told_of: Vec<String>,
    pub warnings: Vec<Warning>,
    pub self_review: Option<proposal::SelfReview>,
    /// Its issue was found closed, and the task cancelled for that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub issue_closed: bool,
    /// The [`Spec::plan_digest`] that the person has approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_plan: Option<String>,
    /// The new files that only a run of the check has shown to be its screenshots.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub screenshots: Vec<String>,
}

/// A statement that the work is done. It proves nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub summary: String,
    #[serde(default)]
    pub evidence: Vec<String>,
    /// Why it is right that tests of the base no longer hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What was done about reviewers' remarks. Each begins with its remark's number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replies: Vec<String>,
}

impl Task {
    /// One that is in no queue, for a trial of its commands.
    pub fn unqueued(
        id: &str,
        project: ProjectId,
        repo: PathBuf,
        spec: Spec,
        now: Timestamp,
    ) -> Self {
        let state = State::New(Phase::PENDING);
        Self {
            id: id.into(),
            project,
            repo,
            created_at: now,
            spec,
            state,
            progress: Progress::default(),
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn status(&self) -> Status {
        self.state.status()
    }

    /// `None` until it has begun.
    pub fn work(&self) -> Option<&Work> {
        match &self.state {
            State::New(_) => None,
            State::Begun { work, .. } | State::Verified { work, .. } => Some(work),
        }
    }

    pub fn work_mut(&mut self) -> Option<&mut Work> {
        match &mut self.state {
            State::New(_) => None,
            State::Begun { work, .. } | State::Verified { work, .. } => Some(work),
        }
    }

    pub fn branch(&self) -> Option<&Branch> {
        self.work().map(|work| &work.branch)
    }

    pub fn landing(&self) -> &Landing {
        self.work().map_or(&Landing::NotDue, |work| &work.landing)
    }

    pub fn pr(&self) -> Option<&Pr> {
        self.work()?.pr.as_ref()
    }

    pub fn pr_mut(&mut self) -> Option<&mut Pr> {
        self.work_mut()?.pr.as_mut()
    }

    pub fn upkeep(&self) -> Option<&upkeep::Upkeep> {
        self.pr().map(|pr| &pr.upkeep)
    }

    /// What CI last said of its open PR.
    pub fn ci(&self) -> Option<&upkeep::Ci> {
        self.upkeep().filter(|_| self.has_open_pr() && !self.is_cancelled())?.ci.as_ref()
    }

    /// The one that is under way.
    pub fn repair(&self) -> Option<&upkeep::Repair> {
        self.upkeep()?.repair.as_deref()
    }

    /// The commits that its repair has still to merge in.
    pub fn owed_merge(&self) -> Option<&upkeep::Incoming> {
        self.repair().filter(|repair| !repair.is_merged)?.incoming.as_ref()
    }

    /// Its issue, for as long as closing that would cancel it.
    pub fn watched_issue(&self) -> Option<&Issue> {
        let has_ended = self.pr().is_some_and(|pr| pr.state != PrState::Open);
        let is_live = match self.status() {
            Status::Cancelled | Status::Skipped => false,
            Status::Verified | Status::Unverified => self.has_open_pr() || self.owes_landing(),
            _ => !has_ended,
        };
        self.spec.issue.as_ref().filter(|_| is_live && !self.progress.issue_closed)
    }

    pub fn review(&self) -> Option<&review::Review> {
        self.work()?.review.as_ref()
    }

    pub fn frozen_tests(&self) -> Option<&criteria::FrozenTests> {
        self.work()?.frozen_tests.as_ref()
    }

    /// The last run of its check.
    pub fn proof(&self) -> Option<&Proof> {
        match &self.state {
            State::New(_) => None,
            State::Begun { proof, .. } => proof.as_deref(),
            State::Verified { proof, .. } => Some(proof),
        }
    }

    /// The same, if it is about the task's present head.
    pub fn current_proof(&self) -> Option<&Proof> {
        let head = &self.branch()?.head;
        self.proof().filter(|proof| proof.commit == *head)
    }

    pub fn stop_reason(&self) -> Option<StopReason> {
        match self.state.phase()? {
            Phase::Stopped(reason) => Some(*reason),
            Phase::Cancelled { after_stop } => *after_stop,
            _ => None,
        }
    }

    /// Why it last could not start when it was due.
    pub fn obstacle(&self) -> Option<&Wait> {
        match self.state.phase()? {
            Phase::Pending { obstacle } | Phase::Expired { obstacle } => obstacle.as_ref(),
            Phase::Waiting { earlier_task } => earlier_task.as_ref(),
            _ => None,
        }
    }

    /// Whether it waits because the task that it comes after has failed.
    pub fn waits_for_earlier(&self) -> bool {
        matches!(self.state.phase(), Some(Phase::Waiting { earlier_task: Some(_) }))
    }

    /// Whether its next slice is to write the acceptance tests, and nothing else.
    pub fn awaits_tests(&self) -> bool {
        self.spec.tests_first && self.frozen_tests().is_none()
    }

    pub fn has_approved_plan(&self) -> bool {
        self.progress.approved_plan.as_ref().is_some_and(|it| *it == self.spec.plan_digest())
    }

    /// Whether its first slice must wait for the person's approval.
    pub fn awaits_approval(&self, config: &Config) -> bool {
        config.night.require_plan
            && self.status() == Status::Pending
            && self.work().is_none()
            && !self.spec.is_self_review
            && !self.has_approved_plan()
    }

    /// Whether its PR is a draft of finished work, with all of that work pushed.
    pub fn can_be_marked_ready(&self) -> bool {
        self.is_done()
            && self.has_open_pr()
            && *self.landing() == Landing::Landed
            && !self.is_marked_ready()
    }

    pub fn is_marked_ready(&self) -> bool {
        let marked = self.upkeep().and_then(|upkeep| upkeep.marked_ready.as_ref());
        marked.is_some() && marked == self.branch().map(|branch| &branch.head)
    }

    /// Whether a review has asked for fixes that have not been made yet.
    pub fn owes_fixes(&self) -> bool {
        self.review().is_some_and(|review| review.round == review::Round::Due)
    }

    /// What a review says must be fixed, and has not been.
    pub fn open_findings(&self) -> Vec<&review::Finding> {
        self.review().map(review::Review::open_findings).unwrap_or_default()
    }

    /// What was asked, as it is shown. The weekly job's terms are ours, and so are translated.
    pub fn terms(&self) -> Cow<'_, Spec> {
        match self.spec.is_self_review {
            true => Cow::Owned(proposal::translate_terms(self.spec.clone())),
            false => Cow::Borrowed(&self.spec),
        }
    }

    /// How many secrets have been taken out of the person's words.
    pub fn hidden_secrets(&self) -> usize {
        let words = serde_json::json!([self.spec, self.progress.notes]);
        words.to_string().matches(redact::MASK).count()
    }

    /// The person's checkout, with their private files and hooks.
    pub fn checkout(&self) -> PathBuf {
        let queued_in = self.spec.checkout.as_deref().and_then(Checkout::at);
        let repo = Checkout::at(&self.repo);
        let is_same =
            |it: &Checkout| repo.as_ref().is_some_and(|repo| repo.common_dir == it.common_dir);
        let any = || Checkout::linked_to(&repo.as_ref().filter(|it| !it.has_files())?.common_dir);
        queued_in.filter(is_same).map(|it| it.root).or_else(any).unwrap_or(self.repo.clone())
    }

    pub fn commit_rules(&self, config: &Config) -> CommitRules {
        let named = Screenshots::of(self.spec.artifacts.as_deref());
        CommitRules::of(config, &self.repo)
            .without_screenshots(named.and(&self.progress.screenshots))
    }

    pub fn title(&self) -> String {
        plain::headline(&self.terms().goal, 72)
    }

    pub fn agent<'a>(&'a self, config: &'a Config) -> &'a str {
        self.spec
            .agent
            .as_deref()
            .or(self.progress.fallback.as_deref())
            .unwrap_or(&config.night.agent)
    }

    /// In words.
    pub fn handoff(&self) -> Option<Deferral> {
        self.progress.handoff.as_ref().map(Handoff::words)
    }

    pub fn question(&self) -> Option<String> {
        self.handoff()?.question
    }

    /// Its claim's summary and evidence, a line each.
    pub fn claim_text(&self) -> Option<String> {
        let claim = self.progress.claim.as_ref()?;
        Some(match &self.progress.self_review {
            Some(review) if review.is_summed_up_by(claim) => review.summary(),
            _ => [std::slice::from_ref(&claim.summary), &claim.evidence].concat().join("\n"),
        })
    }

    /// Whether a task that comes after it has nothing to build on.
    pub fn has_failed(&self) -> bool {
        match self.pr().map(|pr| pr.state) {
            Some(PrState::Closed) => true,
            Some(PrState::Merged) => false,
            _ => matches!(self.status(), Status::Stopped | Status::Expired | Status::Cancelled),
        }
    }

    /// Whether its work is finished, proven or not.
    pub fn is_done(&self) -> bool {
        matches!(self.status(), Status::Verified | Status::Unverified)
    }

    pub fn is_cancelled(&self) -> bool {
        self.status() == Status::Cancelled
    }

    pub fn is_merged(&self) -> bool {
        self.pr().is_some_and(|pr| pr.state == PrState::Merged)
    }

    /// Whether its PR has ended in a way that memory has not been told of.
    pub fn owes_memory_its_pr(&self) -> bool {
        self.pr().is_some_and(|pr| pr.state != PrState::Open && pr.learned != Some(pr.state))
    }

    pub fn owes_landing(&self) -> bool {
        matches!(self.landing(), Landing::Owed { .. })
    }

    pub fn has_open_pr(&self) -> bool {
        self.pr().is_some_and(|pr| pr.state == PrState::Open)
    }
}

impl Progress {
    pub fn warn(&mut self, warning: Warning) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}
