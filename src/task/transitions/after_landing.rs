//! What happens to a task because of its PR: reviews, a newer base, and repairs.

use jiff::Timestamp;

use crate::forge::Comment;
use crate::task::upkeep::{Before, Fit, Incoming, Remark, Repair};
use crate::task::{Branch, Landing, Phase, Pr, PrState, Proof, Status, StopReason, Task, Warning};
use crate::text::plain;

const MAX_FOLLOW_UPS: u32 = 3;
const MAX_REPAIRS: u32 = 3;

impl Task {
    /// Takes note of its PR's new state. No more work goes into one that has ended.
    pub fn note_pr(&mut self, state: PrState) {
        if let Some(pr) = self.pr_mut() {
            pr.state = state;
        }
        if state != PrState::Open && matches!(self.status(), Status::Pending | Status::Waiting) {
            self.state.enter(Phase::Stopped(StopReason::PrEnded));
        }
    }

    /// Its PR, if that is open and the agent has finished with it.
    pub fn finished_pr(&self) -> Option<&Pr> {
        self.pr().filter(|pr| self.is_done() && pr.state == PrState::Open)
    }

    pub fn can_follow_up(&self) -> bool {
        self.finished_pr().is_some_and(|pr| pr.follow_ups < MAX_FOLLOW_UPS)
    }

    /// Reopens it to answer reviews. A reviewer is not the person, so the caps go on counting.
    pub fn follow_up(&mut self, comments: Vec<Comment>, now: Timestamp) {
        let commit = self.branch().map(|branch| branch.head.clone()).unwrap_or_default();
        if self.can_follow_up()
            && let Some(pr) = self.pr_mut()
        {
            let numbered = (pr.upkeep.remarks.len() + 1..).zip(&comments).map(|(number, it)| {
                let place = it.place().map(|place| format!(", on {place}")).unwrap_or_default();
                format!("[{number}] {}{place}:\n{}\n\n", it.author, it.text)
            });
            pr.feedback = Some(numbered.collect());
            pr.follow_ups += 1;
            pr.upkeep.remarks.extend(comments.into_iter().map(|mut comment| {
                comment.text = plain::headline(&plain::one_line(&comment.text), 120);
                Remark { comment, commit: commit.clone(), answer: None }
            }));
            self.go_on(now);
        }
    }

    /// Moves it to a head that has commits of others. Finished work is judged by `proof` anew.
    pub fn carry(&mut self, branch: Branch, proof: Option<Proof>, is_proven: bool) {
        self.set_branch(branch);
        self.set_landing(Landing::Owed { error: None });
        if self.finished_pr().is_some() {
            self.conclude(proof, is_proven && self.progress.claim.is_some());
        }
        if let Some(pr) = self.pr_mut() {
            pr.upkeep.incoming = None;
        }
    }

    /// Whether a slice may be spent on its PR's conflict or CI.
    pub fn can_repair(&self) -> bool {
        *self.landing() == Landing::Landed
            && !self.spec.is_self_review
            && self.finished_pr().is_some_and(|pr| pr.upkeep.repairs < MAX_REPAIRS)
    }

    pub fn begin_repair(
        &mut self,
        incoming: Option<Incoming>,
        logs: Vec<(String, String)>,
        local_tip: Option<String>,
        now: Timestamp,
    ) {
        let Some(branch) = self.branch().filter(|_| self.can_repair()).cloned() else { return };
        let before = Before {
            branch,
            local_tip,
            is_verified: self.status() == Status::Verified,
            proof: self.proof().cloned(),
            claim: self.progress.claim.clone(),
            warnings: self.progress.warnings.clone(),
        };
        if let Some(pr) = self.pr_mut() {
            pr.upkeep.repair = Some(Repair { incoming, is_merged: false, logs, before }.into());
        }
        self.go_on(now);
    }

    /// Counts a repair's slice, after [`Self::end_slice`].
    pub fn count_repair(&mut self) {
        let is_done = self.finished_pr().is_some();
        let Some(work) = self.work_mut() else { return };
        let Some(upkeep) = work.pr.as_mut().map(|pr| &mut pr.upkeep) else { return };
        let Some(repair) = &upkeep.repair else { return };
        upkeep.repairs += 1;
        if is_done {
            let head = &work.branch.head;
            upkeep.left_as_is = (*head == repair.before.branch.head).then(|| head.clone());
            let merged = upkeep.repair.take().and_then(|repair| repair.incoming);
            if let Some(Fit::Conflicts(paths)) = merged.map(|incoming| incoming.fit) {
                self.progress.warn(Warning::ConflictsResolved(paths));
            }
        } else if upkeep.repairs >= MAX_REPAIRS {
            self.stop(StopReason::Slices);
        }
    }

    /// The repair that it has stopped in, and that must be taken back.
    pub fn failed_repair(&self) -> Option<&Repair> {
        self.repair().filter(|_| matches!(self.status(), Status::Stopped | Status::Expired))
    }

    /// It is then as it was before that repair, but for what it has spent.
    pub fn undo_repair(&mut self, lags: bool) {
        let Some(Repair { before, .. }) = self.failed_repair().cloned() else { return };
        let was_overtaken = self.stop_reason() == Some(StopReason::Interrupted);
        self.set_branch(Branch { lags: lags || before.branch.lags, ..before.branch });
        self.conclude(before.proof, before.is_verified);
        self.progress.claim = before.claim;
        self.progress.warnings = before.warnings;
        self.progress.handoff = None;
        self.progress.failures = 0;
        self.progress.idle_slices = 0;
        if let Some(pr) = self.pr_mut() {
            pr.upkeep.repair = None;
            match was_overtaken {
                true => pr.upkeep.forget_the_head(),
                false => pr.upkeep.repairs = MAX_REPAIRS,
            }
        }
    }

    fn go_on(&mut self, now: Timestamp) {
        self.state.enter(Phase::PENDING);
        self.spec.schedule.deadline.take_if(|deadline| *deadline < now);
    }

    fn conclude(&mut self, proof: Option<Proof>, is_verified: bool) {
        self.state.enter(Phase::Unverified);
        self.set_proof(proof);
        if is_verified {
            self.state.verify();
        }
    }
}
