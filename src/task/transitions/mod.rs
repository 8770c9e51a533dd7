//! The task state machine. Pure: the caller brings the time and stores the result.

mod after_landing;

use anyhow::Result;
use jiff::Timestamp;

use super::review::{Review, Round};
use super::{
    Branch, Claim, Deferral, Handoff, Landing, Outcome, Phase, Proof, State, Status, StopReason,
    Task, Wait, Work,
};
use crate::config::Night;
use crate::text::{Language, ProblemKind, plain, tr};

impl Task {
    /// Whether a tick has anything to do for it.
    pub fn is_active(&self) -> bool {
        matches!(self.status(), Status::Pending | Status::Running)
            || self.progress.slice_open
            || self.owes_landing()
            || self.waits_for_earlier()
            || self.has_open_pr()
            || self.watched_issue().is_some()
            || self.needs_cleanup()
            || self.owes_memory_its_pr()
    }

    pub fn needs_cleanup(&self) -> bool {
        let merged = self.is_merged() && self.status().is_finished();
        (merged || self.status() == Status::Cancelled)
            && self.work().is_some_and(|work| !work.cleaned_up)
            && !self.progress.slice_open
    }

    /// Records where its branch is. The first time, that begins it.
    pub fn set_branch(&mut self, branch: Branch) {
        if let Some(work) = self.work_mut() {
            work.branch = branch;
        } else if let State::New(phase) = self.state.take() {
            self.state = State::Begun { phase, work: Work::on(branch).into(), proof: None };
        }
    }

    /// A verified task keeps the proof that verified it.
    pub fn set_proof(&mut self, new: Option<Proof>) {
        if let State::Begun { proof, .. } = &mut self.state {
            *proof = new.map(Box::new);
        }
    }

    pub fn set_landing(&mut self, landing: Landing) {
        if let Some(work) = self.work_mut() {
            work.landing = landing;
        }
    }

    pub fn approve_plan(&mut self) {
        self.progress.approved_plan = Some(self.spec.plan_digest());
        if self.status() == Status::Pending && self.obstacle() == Some(&Wait::Unapproved) {
            self.state.enter(Phase::PENDING);
        }
    }

    /// Notes why it could not start, and sets it aside if only the person can change that.
    pub fn note_obstacle(&mut self, wait: Wait) {
        if self.status() == Status::Pending {
            self.state.enter(match wait.needs_person() {
                true => Phase::Waiting { earlier_task: Some(wait) },
                false => Phase::Pending { obstacle: Some(wait) },
            });
        }
    }

    /// Expires it if its deadline has passed.
    pub fn expire(&mut self, now: Timestamp) {
        if let Some(Phase::Pending { obstacle }) = self.state.phase()
            && !self.progress.slice_open
            && self.spec.schedule.is_over(now)
        {
            self.state.enter(Phase::Expired { obstacle: obstacle.clone() });
            // Its PR would go on promising another slice.
            if self.has_open_pr() && *self.landing() == Landing::Landed && self.repair().is_none() {
                self.set_landing(Landing::Owed { error: None });
            }
        }
    }

    /// For when its deadline has moved.
    pub fn unexpire(&mut self) {
        if let Some(Phase::Expired { obstacle }) = self.state.phase() {
            self.state.enter(Phase::Pending { obstacle: obstacle.clone() });
        }
    }

    /// Leaves its open slice for a later runner to finish.
    pub fn postpone(&mut self) {
        if self.status() == Status::Running {
            self.state.enter(Phase::PENDING);
        }
    }

    /// Takes up a slice that was postponed.
    pub fn resume(&mut self) {
        if self.status() == Status::Pending && self.progress.slice_open {
            self.state.enter(Phase::Running);
        }
    }

    /// Claims it for a new slice, and returns that slice's number.
    pub fn begin_slice(&mut self) -> u32 {
        self.state.enter(Phase::Running);
        if let Some(work) = self.work_mut() {
            work.cleaned_up = false;
        }
        self.progress.slice_open = true;
        self.progress.last_slice += 1;
        self.progress.last_slice
    }

    /// Applies a slice's outcome. `idle` says that it had its time and changed nothing; `denied`
    /// names the tools that it was refused.
    pub fn end_slice(&mut self, outcome: Outcome, idle: bool, denied: &[String], limits: &Night) {
        let progress = &mut self.progress;
        progress.slice_open = false;
        let mut denied_again = false;
        if outcome.counts() {
            progress.counted_slices += 1;
            progress.idle_slices =
                if idle { progress.idle_slices + u32::from(!outcome.is_failure()) } else { 0 };
            progress.failures = match outcome {
                _ if outcome.is_failure() => progress.failures + 1,
                Outcome::OutOfTime => progress.failures,
                _ => 0,
            };
            let denied = if idle { denied } else { &[] };
            denied_again = !denied.is_empty() && progress.denied == denied;
            progress.denied = denied.into();
        }
        // A task that the person cancelled meanwhile stays as they left it.
        if !matches!(self.state.status(), Status::Running | Status::Pending) {
            return;
        }
        let reached = [
            (progress.failures >= limits.max_failures, StopReason::Failures),
            (denied_again, StopReason::Denied),
            (progress.idle_slices >= limits.max_idle_slices, StopReason::Idle),
            (progress.counted_slices >= limits.max_slices, StopReason::Slices),
        ];
        match outcome {
            Outcome::Verified => self.state.verify(),
            Outcome::Unverified => self.state.enter(Phase::Unverified),
            Outcome::Question => self.wait_for_person(),
            _ => self.state.enter(Phase::PENDING),
        }
        if self.status().is_finished()
            && let Some(pr) = self.pr_mut()
        {
            pr.feedback = None;
        }
        if let Some((_, reason)) = reached.into_iter().find(|(reached, _)| *reached) {
            self.stop(reason);
        }
    }

    /// Takes in a slice's review, if it had one. Work that `finishes` with none ends the fixes.
    pub fn note_review(&mut self, review: Option<Review>, finishes: bool) {
        let Some(work) = self.work_mut() else { return };
        match (&mut work.review, review) {
            (kept, Some(review)) => {
                let costs = kept.iter().chain([&review]).filter_map(|review| review.cost);
                *kept = Some(Review { cost: costs.reduce(|sum, cost| sum + cost), ..review })
            }
            (Some(kept), None) if finishes && kept.round == Round::Due => {
                let is_same = work.branch.head == kept.commit;
                kept.round = if is_same { Round::Declined } else { Round::Done };
            }
            _ => {}
        }
    }

    /// Stops it, if it would otherwise run again.
    pub fn stop(&mut self, reason: StopReason) {
        if self.status() == Status::Pending {
            self.state.enter(Phase::Stopped(reason));
        }
    }

    /// Sets it aside for the person, unless they have cancelled it.
    pub fn wait_for_person(&mut self) {
        if self.status() != Status::Cancelled {
            self.state.enter(Phase::Waiting { earlier_task: None });
        }
    }

    pub fn cancel(&mut self) {
        let is_news = self.status() != Status::Cancelled && self.has_open_pr();
        self.state.enter(Phase::Cancelled { after_stop: self.stop_reason() });
        if self.owes_landing() {
            self.set_landing(Landing::NotDue);
        }
        if let Some(pr) = self.pr_mut().filter(|_| is_news) {
            pr.upkeep.owes_notice = true;
        }
    }

    /// Ends one that has not begun, since its check passes.
    pub fn skip(&mut self) {
        if self.status() == Status::Pending && self.work().is_none() {
            self.state.enter(Phase::Skipped);
        }
    }

    /// Makes it pending again on the same branch, with fresh caps and without a passed deadline.
    pub fn reopen(&mut self, note: Option<String>, now: Timestamp) -> Result<()> {
        self.ensure_idle()?;
        self.state.enter(Phase::PENDING);
        if let Some(work) = self.work_mut() {
            work.review.take_if(|review| review.round != Round::Due);
        }
        if let Some(pr) = self.pr_mut() {
            pr.upkeep.repairs = 0;
            pr.upkeep.owes_notice = false;
        }
        if note.as_deref().is_some_and(is_yes) {
            self.allow_amending();
        }
        if note.is_some() && self.work().is_none() {
            self.progress.approved_plan = None;
        }
        // Notes are for the agent.
        let question = Language::En.scope(|| self.question());
        if self.spec.schedule.is_over(now) {
            self.spec.schedule.deadline = None;
        }
        let progress = &mut self.progress;
        progress.failures = 0;
        progress.idle_slices = 0;
        progress.counted_slices = 0;

        progress.reopened_after_slice = progress.last_slice;
        progress.denied.clear();

        progress.handoff.iter_mut().for_each(Handoff::drop_question);
        progress.notes.extend(note.map(|note| match question {
            Some(question) => format!("Q: {question}\nA: {note}"),
            None => note,
        }));
        Ok(())
    }

    /// Lets the next slice change the frozen tests that the last one asked about.
    fn allow_amending(&mut self) {
        let asked = self.handoff().map(|handoff| handoff.amend).unwrap_or_default();
        let is_asked = |path: &&String| {
            let files = asked.iter().filter_map(|asked| asked.split("::").next());
            files
                .into_iter()
                .any(|file| file.ends_with(*path) || path.ends_with(&format!("/{file}")))
        };
        if let Some(frozen) = self.work_mut().and_then(|work| work.frozen_tests.as_mut()) {
            frozen.may_amend.extend(frozen.paths.iter().filter(is_asked).cloned());
            // An amended test may have another name.
            frozen.tests.clear();
        }
    }

    /// A person's `defer`.
    pub fn hand_off(&mut self, deferral: Deferral, now: Timestamp) -> Result<()> {
        self.ensure_idle()?;
        if self.status() != Status::Pending {
            self.reopen(None, now)?;
        }
        if deferral.asks() {
            self.wait_for_person();
        }
        self.progress.handoff = Some(Handoff::Written(deferral));
        Ok(())
    }

    /// A person's `done` for work that is on no branch of ours, so that nothing can be checked.
    pub fn finish_unchecked(&mut self, claim: Claim) {
        self.state.enter(Phase::Unverified);
        self.progress.claim = Some(claim);
        self.progress.handoff = None;
    }

    pub fn ensure_idle(&self) -> Result<()> {
        if self.status() != Status::Running {
            return Ok(());
        }
        let id = &self.id;
        Err(ProblemKind::Busy.error(
            tr!("{id} is running", "{id} は実行中です"),
            tr!(
                "wait for its slice to end, or run `yonabe queue cancel {id}`; if its runner \
                 died, `yonabe tick` recovers it",
                "スライスの終了を待つか `yonabe queue cancel {id}` を実行してください。\
                 ランナーが落ちた場合は `yonabe tick` で復旧します"
            ),
        ))
    }
}

fn is_yes(answer: &str) -> bool {
    let answer = plain::fold(answer);
    let first_word = answer.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    ["yes", "y", "ok", "okay"].contains(&first_word) || answer.starts_with("はい")
}

#[cfg(test)]
mod tests;
