//! What waits for the person, with the quickest decisions first.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::memory::{self, Project};
use super::{App, Permit};
use crate::memory::rules;
use crate::memory::tables::lessons::Lesson;
use crate::night::context::Context;
use crate::night::pull_requests::sync;
use crate::night::report::group::Group;
use crate::task::proof::Hold;
use crate::task::{Status, Task, schedule};
use crate::text::{Message, tr};

/// In the order in which they are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Section {
    Running,
    Questions,
    Plans,
    Verified,
    /// Finished, but unproven or with something against it.
    Doubtful,
    Stuck,
    Queued,
    MarkedReady,
}

pub struct Proposal {
    pub project: PathBuf,
    pub lesson: Lesson,
    /// Those that it may contradict.
    pub rivals: Vec<Lesson>,
}

/// It asks no forge, and runs no git.
pub fn tasks(_: Permit, app: &App) -> Result<BTreeMap<Section, Vec<Task>>> {
    let mut sections: BTreeMap<Section, Vec<Task>> = BTreeMap::new();
    for task in app.tasks()? {
        if let Some(section) = Section::of(&task, app) {
            sections.entry(section).or_default().push(task);
        }
    }
    for (section, tasks) in &mut sections {
        match section {
            Section::Plans | Section::Queued => tasks.sort_by_key(schedule::urgency),
            _ => tasks.sort_by_cached_key(effort),
        }
    }
    Ok(sections)
}

/// The rules that memory has been offered, in all projects.
pub fn proposals(_: Permit, app: &App) -> Result<Vec<Proposal>> {
    let mut all = vec![];
    for (root, _) in rules::waiting(&app.config, &app.paths)? {
        let project = Project::open(&app.config, &app.paths, Some(&root.to_string_lossy()))?;
        let waiting = memory::review(&project)?.waiting.into_iter();
        all.extend(waiting.map(|(lesson, rivals)| Proposal {
            project: root.clone(),
            lesson,
            rivals,
        }));
    }
    Ok(all)
}

/// Reads the open PRs' states, CI and conflicts. Returns, by task, what could not be read.
pub fn refresh(_: Permit, app: &App) -> Result<BTreeMap<String, Message>> {
    let night = Context::new(&app.db, &app.config, &app.paths, &|_| {});
    Ok(sync::open_prs(night, sync::Reading::Report)?.errors)
}

/// Work with no warning and no unnoticed hunk comes first, and then the smallest.
fn effort(task: &Task) -> (bool, u64) {
    let proof = task.current_proof();
    let has_unnoticed =
        proof.is_some_and(|it| it.hunks.iter().any(|it| it.hold == Hold::Unnoticed));
    let lines = proof.and_then(|proof| proof.changed_lines).unwrap_or(u64::MAX);
    (has_unnoticed || !task.progress.warnings.is_empty(), lines)
}

impl Section {
    /// `None` if nothing is left to do.
    fn of(task: &Task, app: &App) -> Option<Self> {
        Some(match (task.status(), Group::of(task, &[])) {
            (Status::Running, _) => Self::Running,
            _ if task.awaits_approval(&app.config) => Self::Plans,
            (Status::Pending, _) => Self::Queued,
            (_, Group::Settled) => return None,
            (_, Group::Failed) => Self::Stuck,
            _ if task.is_done() && !task.is_open() => return None,
            (Status::Waiting, _) if task.question().is_some() => Self::Questions,
            (_, Group::ReadyForReview | Group::BaseMoved) if task.is_marked_ready() => {
                Self::MarkedReady
            }
            (_, Group::ReadyForReview | Group::BaseMoved) => Self::Verified,
            _ if task.is_done() => Self::Doubtful,
            _ => Self::Stuck,
        })
    }

    pub fn title(self) -> String {
        match self {
            Self::Running => tr!("Running", "実行中"),
            Self::Questions => tr!("Questions for you", "あなたへの質問"),
            Self::Plans => tr!("Plans to approve", "承認待ちの計画"),
            Self::Verified => tr!("Verified", "検証済み"),
            Self::Doubtful => tr!("Needs a closer look", "要確認"),
            Self::Stuck => tr!("Stuck", "行き詰まり"),
            Self::Queued => tr!("Queued", "実行待ち"),
            Self::MarkedReady => tr!("Marked ready", "ドラフト解除済み"),
        }
    }
}
