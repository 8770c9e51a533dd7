//! The task state machine. Pure: the caller brings the time and stores the result.

use std::fmt;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::criteria::{Audit, Round};
use super::{Claim, Handoff, Landing, PrState, Task};
use crate::config::Night;
use crate::text::{ProblemKind, tr};

const MAX_FOLLOW_UPS: u32 = 3;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Status {
    Pending,
    Running,
    Verified,
    Unverified,
    Waiting,
    Stopped,
    Expired,
    Cancelled,
}

impl Status {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Pending | Self::Running | Self::Waiting)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Verified,
    Unverified,
    FalseClaim,
    Deferred,
    Question,
    OutOfTime,
    Limit,
    EnvironmentFault,
    Failure,
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::FalseClaim | Self::Failure)
    }

    pub fn meaning(self) -> String {
        match self {
            Self::Verified => {
                tr!("the check passes and backs the claim", "チェックが成功し、申告を裏づけました")
            }
            Self::Unverified => {
                tr!("finished, but not proven", "終了しましたが、検証できていません")
            }
            Self::FalseClaim => tr!(
                "reported as done, but the check fails",
                "完了と報告されましたが、チェックは失敗します"
            ),
            Self::Deferred => tr!("handed off to the next slice", "次のスライスに引き継ぎました"),
            Self::Question => tr!("there is a question for you", "質問があります"),
            Self::OutOfTime => {
                tr!("cut off, with its work kept", "打ち切られました。作業は保存済みです")
            }
            Self::Limit => tr!(
                "no more quota may be used for now, at no cost to the task",
                "いまはこれ以上枠を使えません。失敗には数えません"
            ),
            Self::EnvironmentFault => tr!(
                "not the task's fault, so it costs no attempt",
                "タスクの問題ではないため、失敗には数えません"
            ),
            Self::Failure => tr!("the agent failed", "エージェントが失敗しました"),
        }
    }

    /// Whether the task itself had its chance. If not, the slice costs it nothing.
    pub fn counts(self) -> bool {
        !matches!(self, Self::Limit | Self::EnvironmentFault)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Failures,
    Idle,
    Slices,
    Budget,
    Denied,
    Interrupted,
    PrEnded,
}

impl fmt::Display for StopReason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&match self {
            Self::Failures => tr!(
                "it kept failing (night.max_failures)",
                "失敗が続きました（night.max_failures）"
            ),
            Self::Idle => tr!(
                "its slices kept changing nothing (night.max_idle_slices)",
                "変更のないスライスが続きました（night.max_idle_slices）"
            ),
            Self::Slices => tr!(
                "it used up its slices (night.max_slices)",
                "スライス数の上限に達しました（night.max_slices）"
            ),
            Self::Budget => tr!(
                "what it spent, and what its killed slices had reserved, reached \
                 night.max_task_usd",
                "使った額と強制終了されたスライスの予約額が night.max_task_usd に達しました"
            ),
            Self::Denied => tr!(
                "the agent was denied the same tools twice; see night.permission_mode",
                "同じツールが2回続けて拒否されました。night.permission_mode を確認してください"
            ),
            Self::PrEnded => {
                tr!("its PR was merged or closed", "PR がマージまたはクローズされました")
            }
            Self::Interrupted => tr!("you interrupted it", "手動で中断されました"),
        })
    }
}

impl Task {
    /// Whether a tick has anything to do for it.
    pub fn is_active(&self) -> bool {
        matches!(self.status, Status::Pending | Status::Running)
            || self.progress.slice_open
            || self.owes_landing()
            || self.progress.waits_for_earlier
            || self.has_open_pr()
            || self.needs_cleanup()
            || self.owes_memory_its_pr()
    }

    pub fn needs_cleanup(&self) -> bool {
        let progress = &self.progress;
        let merged = self.is_merged() && self.status.is_finished();
        (merged || self.status == Status::Cancelled)
            && progress.work.is_some()
            && !progress.slice_open
            && !progress.cleaned_up
    }

    /// Takes note of its PR's new state. No more work goes into one that has ended.
    pub fn note_pr(&mut self, state: PrState) {
        self.progress.pr.iter_mut().for_each(|pr| pr.state = state);
        if state != PrState::Open && matches!(self.status, Status::Pending | Status::Waiting) {
            self.status = Status::Stopped;
            self.progress.stop = Some(StopReason::PrEnded);
        }
    }

    pub fn can_follow_up(&self) -> bool {
        matches!(self.status, Status::Verified | Status::Unverified)
            && self.has_open_pr()
            && self.progress.follow_ups < MAX_FOLLOW_UPS
    }

    /// Reopens it to answer a review. A reviewer is not the person, so the caps go on counting.
    pub fn follow_up(&mut self, review: String, now: Timestamp) {
        if self.can_follow_up() {
            self.status = Status::Pending;
            self.spec.schedule.deadline.take_if(|deadline| *deadline < now);
            self.progress.follow_ups += 1;
            self.progress.pr_feedback = Some(review);
        }
    }

    /// Expires it if its deadline has passed.
    pub fn expire(&mut self, now: Timestamp) {
        if self.status == Status::Pending
            && !self.progress.slice_open
            && self.spec.schedule.is_over(now)
        {
            self.status = Status::Expired;
            // Its PR would go on promising another slice.
            if self.has_open_pr() && self.progress.landing == Landing::Landed {
                self.progress.landing = Landing::Owed { error: None };
            }
        }
    }

    /// Claims it for a new slice, and returns that slice's number.
    pub fn begin_slice(&mut self) -> u32 {
        self.status = Status::Running;
        self.progress.stop = None;
        self.progress.last_obstacle = None;
        self.progress.cleaned_up = false;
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
        if !matches!(self.status, Status::Running | Status::Pending) {
            return;
        }
        self.status = match outcome {
            Outcome::Verified => Status::Verified,
            Outcome::Unverified => Status::Unverified,
            Outcome::Question => Status::Waiting,
            _ => Status::Pending,
        };
        progress.pr_feedback.take_if(|_| self.status.is_finished());
        let reached = [
            (progress.failures >= limits.max_failures, StopReason::Failures),
            (denied_again, StopReason::Denied),
            (progress.idle_slices >= limits.max_idle_slices, StopReason::Idle),
            (progress.counted_slices >= limits.max_slices, StopReason::Slices),
        ];
        if let Some((_, reason)) = reached.into_iter().find(|(reached, _)| *reached) {
            self.stop(reason);
        }
    }

    /// Takes in a slice's review, if it had one. Work that `finishes` without one ends a round of fixes.
    pub fn note_audit(&mut self, audit: Option<Audit>, finishes: bool) {
        match (&mut self.progress.audit, audit) {
            (kept, Some(audit)) => *kept = Some(audit),
            (Some(kept), None) if finishes && kept.round == Round::Due => {
                let is_same =
                    self.progress.work.as_ref().is_some_and(|work| work.head == kept.commit);
                kept.round = if is_same { Round::Declined } else { Round::Done };
            }
            _ => {}
        }
    }

    /// Stops it, if it would otherwise run again.
    pub fn stop(&mut self, reason: StopReason) {
        if self.status == Status::Pending {
            self.status = Status::Stopped;
            self.progress.stop = Some(reason);
        }
    }

    /// Sets it aside for the person, unless they have cancelled it.
    pub fn wait_for_person(&mut self) {
        if self.status != Status::Cancelled {
            self.status = Status::Waiting;
            self.progress.stop = None;
        }
    }

    pub fn cancel(&mut self) -> Result<()> {
        let owed = self.owes_landing();
        if matches!(self.status, Status::Verified | Status::Unverified)
            && self.has_open_pr()
            && !owed
        {
            let id = &self.id;
            let status = self.status;
            return Err(ProblemKind::State.error(
                tr!(
                    "{id} has already ended as {status}",
                    "{id} はすでに {status} で終了しています"
                ),
                tr!("to drop its work, close its PR", "成果を捨てるには PR を閉じてください"),
            ));
        }
        self.status = Status::Cancelled;
        self.progress.waits_for_earlier = false;
        if owed {
            self.progress.landing = Landing::NotDue;
        }
        Ok(())
    }

    /// Makes it pending again on the same branch, with fresh caps and without a passed deadline.
    pub fn reopen(&mut self, note: Option<String>, now: Timestamp) -> Result<()> {
        self.ensure_idle()?;
        self.status = Status::Pending;
        if self.spec.schedule.is_over(now) {
            self.spec.schedule.deadline = None;
        }
        let progress = &mut self.progress;
        progress.failures = 0;
        progress.idle_slices = 0;
        progress.counted_slices = 0;
        progress.stop = None;
        progress.reopened_after_slice = progress.last_slice;
        progress.denied.clear();
        progress.audit.take_if(|audit| audit.round != Round::Due);
        progress.waits_for_earlier = false;
        progress.last_obstacle = None;
        let question = progress.handoff.as_mut().and_then(|handoff| handoff.question.take());
        progress.notes.extend(note.map(|note| match question {
            Some(question) => format!("Q: {question}\nA: {note}"),
            None => note,
        }));
        Ok(())
    }

    /// A person's `defer`.
    pub fn hand_off(&mut self, handoff: Handoff, now: Timestamp) -> Result<()> {
        self.ensure_idle()?;
        if self.status != Status::Pending {
            self.reopen(None, now)?;
        }
        if handoff.question.is_some() {
            self.wait_for_person();
        }
        self.progress.handoff = Some(handoff);
        Ok(())
    }

    /// A person's `done` for work that is on no branch of ours, so that nothing can be checked.
    pub fn finish_unchecked(&mut self, claim: Claim) {
        self.status = Status::Unverified;
        self.progress.waits_for_earlier = false;
        self.progress.claim = Some(claim);
        self.progress.handoff = None;
        self.progress.stop = None;
    }

    pub fn ensure_idle(&self) -> Result<()> {
        if self.status != Status::Running {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use strum::VariantArray;

    use super::Outcome::*;
    use super::*;

    fn task() -> Task {
        Task {
            id: "t".into(),
            project: 1,
            repo: "/repo".into(),
            created_at: Timestamp::UNIX_EPOCH,
            status: Status::Pending,
            spec: Default::default(),
            progress: Default::default(),
        }
    }

    fn after(outcomes: &[Outcome], idle: bool) -> Task {
        let mut task = task();
        for outcome in outcomes {
            assert_eq!(task.status, Status::Pending);
            task.begin_slice();
            task.end_slice(*outcome, idle, &[], &Night::default());
        }
        task
    }

    #[test]
    fn only_real_failures_in_a_row_stop_a_task() {
        let stop = |outcomes| after(outcomes, false).progress.stop;
        assert_eq!(
            stop(&[Failure, OutOfTime, FalseClaim, Limit, Failure]),
            Some(StopReason::Failures)
        );
        assert_eq!(stop(&[Failure, Failure, Deferred, Failure, Failure]), None);
        assert_eq!(after(&[Limit, EnvironmentFault].repeat(20), true).status, Status::Pending);
    }

    #[test]
    fn idle_slices_and_too_many_slices_stop_a_task() {
        assert_eq!(
            after(&[Deferred, OutOfTime, Deferred], true).progress.stop,
            Some(StopReason::Idle)
        );
        assert_eq!(after(&[Deferred; 8], false).progress.stop, Some(StopReason::Slices));
    }

    #[test]
    fn a_cancelled_task_stays_cancelled_when_its_slice_ends() {
        let mut task = task();
        task.begin_slice();
        task.cancel().unwrap();
        task.end_slice(Verified, false, &[], &Night::default());
        assert_eq!(task.status, Status::Cancelled);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_history_passes_a_cap_or_verifies_without_proof(
            history in prop::collection::vec((prop::sample::select(Outcome::VARIANTS), any::<bool>()), 0..60),
        ) {
            let mut task = task();
            let limits = Night::default();
            for (outcome, idle) in history {
                if task.status != Status::Pending {
                    task.reopen(None, Timestamp::UNIX_EPOCH).unwrap();
                }
                task.begin_slice();
                task.end_slice(outcome, idle, &[], &limits);
                prop_assert_eq!(task.status == Status::Verified, outcome == Verified);
                prop_assert_eq!(task.status == Status::Stopped, task.progress.stop.is_some());
                prop_assert!(task.progress.failures <= limits.max_failures);
                prop_assert!(task.progress.counted_slices <= limits.max_slices);
            }
        }

        #[test]
        fn whatever_the_person_and_the_clock_do_between_and_during_slices_no_work_is_forgotten(
            steps in prop::collection::vec((0..9, prop::sample::select(Outcome::VARIANTS)), 0..60),
        ) {
            let mut task = task();
            let now = Timestamp::UNIX_EPOCH;
            for (step, outcome) in steps {
                let before = task.status;
                let stored = serde_json::to_value(&task.progress).unwrap();
                let is_open = task.progress.slice_open;
                let question = Handoff { question: Some("Which?".into()), ..Handoff::default() };
                let refused = match step {
                    0 => task.cancel().is_err(),
                    1 => task.reopen(None, now).is_err(),
                    2 => task.hand_off(question, now).is_err(),
                    _ => false,
                };
                match step {
                    0..=2 => {}
                    3 => task.stop(StopReason::Budget),
                    4 => {
                        task.spec.schedule.deadline = Some(now);
                        task.expire(Timestamp::MAX);
                    }
                    _ if is_open => task.end_slice(outcome, false, &[], &Night::default()),
                    _ if before == Status::Pending => drop(task.begin_slice()),
                    _ => {}
                }
                prop_assert!(!refused || (task.status, serde_json::to_value(&task.progress).unwrap()) == (before, stored));
                prop_assert!(task.status != Status::Running || task.progress.slice_open);
                prop_assert!(task.is_active() || !(task.progress.slice_open || task.status == Status::Pending));
                prop_assert!(task.status != Status::Verified || before == Status::Verified || step > 4 && is_open && outcome == Verified);
                prop_assert!(before != Status::Cancelled || task.status == before || step == 1 || step == 2);
            }
        }
    }
}
