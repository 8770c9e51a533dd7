//! How things stand, at a glance: quota, spend, the queue, and why nothing is running.

pub mod line;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::config::{Config, Paths};
use crate::night::report::next_step;
use crate::night::scheduler::timer_status::TimerStatus;
use crate::night::slots::lease;
use crate::quota::allowance::Allowance;
use crate::quota::readings::{self, Quota};
use crate::store::Db;
use crate::study::run::night_queue::{self, Queued};
use crate::task::slices::{self, Slice, Spend};
use crate::task::{Status, Task, queue, schedule};
use crate::text::{tr, when};

#[derive(Serialize)]
pub struct Overview {
    pub quota: Quota,
    pub allowance: Allowance,
    /// What the slices since the last `day.start` cost.
    #[serde(skip)]
    pub spend: Spend,
    pub timer: TimerStatus,
    pub open_prs: u32,
    /// The tasks that have not finished or not landed, in the order in which they will run.
    pub tasks: Vec<Line>,
    /// Those that are left to the night.
    pub studies: Vec<Queued>,
    /// `None` while a slice runs.
    pub idle_reason: Option<String>,
    pub max_parallel: u32,
    /// The slices that are running.
    pub slots: Vec<Slot>,
}

#[derive(Serialize)]
pub struct Slot {
    pub slot: u32,
    pub task_id: String,
    pub slice: u32,
    pub agent: Option<String>,
    pub started_at: Timestamp,
}

#[derive(Serialize)]
pub struct Line {
    pub task_id: String,
    pub status: Status,
    pub reason: String,
}

impl Overview {
    pub fn read(db: &Db, config: &Config, paths: &Paths, now: Timestamp) -> Result<Self> {
        let mut open: Vec<Task> = queue::unsettled(db)?;
        open.iter_mut().for_each(|task| task.expire(now));
        open.retain(|task| !task.status().is_finished() || task.owes_landing());
        open.sort_by_key(|task| {
            (
                task.status() != Status::Running,
                task.status() != Status::Pending,
                schedule::urgency(task),
            )
        });
        let line = |task: &Task| {
            Ok(Line {
                task_id: task.id.clone(),
                status: task.status(),
                reason: next_step::of(task, db, config, paths)?,
            })
        };
        let tasks = open.iter().map(line).collect::<Result<Vec<_>>>()?;
        let timer = TimerStatus::read(paths);
        let studies = night_queue::all(db)?;
        let idle_reason = match tasks.first() {
            None if !studies.is_empty() => Some(tr!(
                "no task is queued, and a study runs only in night.window and the allowance",
                "キューにタスクはなく、スタディは night.window と夜間の枠の中でだけ実行します"
            )),
            None => Some(tr!("the queue is empty", "キューは空です")),
            Some(first) if first.status == Status::Waiting => {
                Some(tr!("every open task waits for you", "未完了のタスクはすべて対応待ちです"))
            }
            Some(first)
                if first.status == Status::Running && lease::is_held(paths, &first.task_id) =>
            {
                None
            }
            Some(first) => Some(
                [format!("{}: {}", first.task_id, first.reason)]
                    .into_iter()
                    .chain(timer.warning().filter(|_| !timer.paused))
                    .collect::<Vec<_>>()
                    .join("; "),
            ),
        };
        let today = slices::since(db, when::last_at(config.day.start.0, now, &config.zone()))?;
        let mut slots = vec![];
        for task_id in lease::holders(paths) {
            let open = slices::open_of(db, &task_id)?;
            slots.extend(open.map(|Slice { slot, number, agent, started_at, .. }| Slot {
                slot: slot.unwrap_or(1),
                task_id,
                slice: number,
                agent,
                started_at,
            }));
        }
        slots.sort_by_key(|slot| slot.slot);
        Ok(Self {
            max_parallel: config.night.max_parallel,
            slots,
            quota: readings::current(db, &config.night.agent, now)?,
            allowance: Allowance::read(db, config, &config.night.agent, now)?,
            spend: Spend::of(today.iter().map(|(_, slice)| slice)),
            open_prs: queue::count_open_prs(db)?,
            studies,
            timer,
            tasks,
            idle_reason,
        })
    }
}
