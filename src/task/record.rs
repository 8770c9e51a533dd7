//! A task's state as it is stored: one flat JSON object beside its status. The indexes and queries
//! in `queue.rs` name its keys.

use serde::{Deserialize, Serialize};

use super::criteria::FrozenTests;
use super::review::Review;
use super::upkeep::Upkeep;
use super::{
    Branch, Landing, Phase, Pr, PrState, Progress, Proof, State, Status, StopReason, Task, Wait,
    Work,
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    #[serde(flatten)]
    progress: Progress,
    stop: Option<StopReason>,
    last_obstacle: Option<Wait>,
    waits_for_earlier: bool,
    work: Option<Branch>,
    proof: Option<Box<Proof>>,
    landing: Landing,
    frozen_tests: Option<FrozenTests>,
    audit: Option<Review>,
    cleaned_up: bool,
    pr: Option<PrRecord>,
    pr_feedback: Option<String>,
    follow_ups: u32,
    seen_reviews: Vec<String>,
    learned_pr: Option<PrState>,
}

#[derive(Serialize, Deserialize)]
struct PrRecord {
    url: String,
    state: PrState,
    #[serde(default)]
    upkeep: Upkeep,
}

impl Record {
    pub fn of(task: &Task) -> Self {
        let mut record = Self {
            progress: task.progress.clone(),
            stop: task.stop_reason(),
            last_obstacle: task.obstacle().cloned(),
            waits_for_earlier: task.waits_for_earlier(),
            proof: task.proof().cloned().map(Box::new),
            ..Self::default()
        };
        let Some(work) = task.work().cloned() else { return record };
        record.work = Some(work.branch);
        record.landing = work.landing;
        record.frozen_tests = work.frozen_tests;
        record.audit = work.review;
        record.cleaned_up = work.cleaned_up;
        let Some(pr) = work.pr else { return record };
        Self {
            pr: Some(PrRecord { url: pr.url, state: pr.state, upkeep: pr.upkeep }),
            pr_feedback: pr.feedback,
            follow_ups: pr.follow_ups,
            seen_reviews: pr.seen_reviews,
            learned_pr: pr.learned,
            ..record
        }
    }

    pub fn read(self, status: Status) -> (State, Progress) {
        let obstacle = self.last_obstacle;
        let phase = match status {
            Status::Pending => Phase::Pending { obstacle },
            Status::Running => Phase::Running,
            Status::Verified | Status::Unverified => Phase::Unverified,
            Status::Waiting => {
                Phase::Waiting { earlier_task: obstacle.filter(|_| self.waits_for_earlier) }
            }
            Status::Stopped => Phase::Stopped(self.stop.unwrap_or(StopReason::Interrupted)),
            Status::Expired => Phase::Expired { obstacle },
            Status::Skipped => Phase::Skipped,
            Status::Cancelled => Phase::Cancelled { after_stop: self.stop },
        };
        let Some(branch) = self.work else { return (State::New(phase), self.progress) };
        let pr = self.pr.map(|PrRecord { url, state, upkeep }| Pr {
            url,
            state,
            upkeep,
            feedback: self.pr_feedback,
            follow_ups: self.follow_ups,
            seen_reviews: self.seen_reviews,
            learned: self.learned_pr,
        });
        let work = Box::new(Work {
            branch,
            pr,
            landing: self.landing,
            frozen_tests: self.frozen_tests,
            review: self.audit,
            cleaned_up: self.cleaned_up,
        });
        let mut state = State::Begun { phase, work, proof: self.proof };
        if status == Status::Verified {
            state.verify();
        }
        (state, self.progress)
    }
}
