//! Where a task stands. Each state holds what exists in it, and nothing else.

use super::proof::Proof;
use super::status::{Status, StopReason};
use super::wait::Wait;
use super::work::Work;

#[derive(Clone, Debug)]
pub enum State {
    /// No slice has made its branch yet.
    New(Phase),
    Begun {
        phase: Phase,
        work: Box<Work>,
        /// The last run of its check, which may have been on an earlier commit.
        proof: Option<Box<Proof>>,
    },
    Verified {
        work: Box<Work>,
        proof: Box<Proof>,
    },
}

/// Where a task stands that is not verified.
#[derive(Clone, Debug, PartialEq)]
pub enum Phase {
    Pending {
        /// Why it last could not start when it was due.
        obstacle: Option<Wait>,
    },
    Running,
    Unverified,
    Waiting {
        /// Set if it waits because the task that it comes after has failed.
        earlier_task: Option<Wait>,
    },
    Stopped(StopReason),
    Expired {
        obstacle: Option<Wait>,
    },
    Cancelled {
        after_stop: Option<StopReason>,
    },
    /// It was only for a check that fails, and that passes.
    Skipped,
}

impl State {
    pub fn status(&self) -> Status {
        match self.phase() {
            None => Status::Verified,
            Some(Phase::Pending { .. }) => Status::Pending,
            Some(Phase::Running) => Status::Running,
            Some(Phase::Unverified) => Status::Unverified,
            Some(Phase::Waiting { .. }) => Status::Waiting,
            Some(Phase::Stopped(_)) => Status::Stopped,
            Some(Phase::Expired { .. }) => Status::Expired,
            Some(Phase::Skipped) => Status::Skipped,
            Some(Phase::Cancelled { .. }) => Status::Cancelled,
        }
    }

    /// `None` if it is verified.
    pub fn phase(&self) -> Option<&Phase> {
        match self {
            Self::New(phase) | Self::Begun { phase, .. } => Some(phase),
            Self::Verified { .. } => None,
        }
    }

    /// Its work and its proof stay.
    pub(super) fn enter(&mut self, phase: Phase) {
        *self = match self.take() {
            Self::New(_) => Self::New(phase),
            Self::Begun { work, proof, .. } => Self::Begun { phase, work, proof },
            Self::Verified { work, proof } => Self::Begun { phase, work, proof: Some(proof) },
        };
    }

    /// With no proof to show, it is only unverified.
    pub(super) fn verify(&mut self) {
        self.enter(Phase::Unverified);
        *self = match self.take() {
            Self::Begun { work, proof: Some(proof), .. } => Self::Verified { work, proof },
            unproven => unproven,
        };
    }

    pub(super) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::New(Phase::Running))
    }
}

impl Phase {
    pub const PENDING: Self = Self::Pending { obstacle: None };
}
