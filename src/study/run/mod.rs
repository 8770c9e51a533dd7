//! Running the missing cells inside a budget.

mod attempt;
mod budget;
pub mod forecast;
mod grading;
mod harbor;
mod local;
pub mod night_queue;
pub mod preflight;
pub mod progress;
pub mod reach;
mod record;
mod session;
pub mod update;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::design::file::Backend;
use super::design::plan::{Cell, Plan};
use super::results::cells;
use super::wording::usd;
use crate::config::{Config, Paths};
use crate::store::Db;
use crate::system::lock::RunnerLock;
use crate::system::signals;
use crate::text::{ProblemKind, tr};
use attempt::{CappedCell, FaultScope};
use budget::Batch;
use progress::{Halt, Progress};
use session::Session;

#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub plan: &'a Plan,
    pub db: &'a Db,
    pub config: &'a Config,
    pub paths: &'a Paths,
    pub budget_usd: f64,
    /// For a run that keeps to the night's dollar cap as well. `None` if the person runs it.
    pub at_night: Option<MayStart<'a>>,
    pub is_cancelled: &'a dyn Fn() -> bool,
    pub tell: &'a dyn Fn(&str),
}

/// Whether the agent of this name may start a cell now.
pub type MayStart<'a> = &'a dyn Fn(&str) -> Result<bool>;

/// Only one process may run or freeze a study. It also ends what a crashed one left running.
pub fn lock(study: &Path) -> Result<RunnerLock> {
    signals::catch()?;
    RunnerLock::take(&study.join("run.lock"))?.ok_or_else(|| {
        ProblemKind::Busy.error(
            tr!("{} is being run already", "{} はすでに実行中です", study.display()),
            tr!(
                "wait for that run, or stop it with Ctrl-C",
                "終了を待つか、Ctrl-C で止めてください"
            ),
        )
    })
}

impl Runner<'_> {
    /// The caller holds the study's [`lock`].
    pub fn run(&self) -> Result<Progress> {
        let is_local = self.plan.study.design.backend == Backend::Local;
        let mut progress = Progress::default();
        let fresh = self.plan.fresh.as_deref().map(|plan| Runner { plan, ..*self });
        for runner in fresh.iter().chain([self]) {
            let left_over =
                if is_local { local::resume(runner)? } else { harbor::job::resume(runner)? };
            for (capped, attempt) in left_over {
                record::attempt(runner, &capped, attempt, &mut progress)?;
            }
        }
        // Those were paid for out of an earlier budget.
        progress.forget_spending();
        let mut session = Session::new(self, progress);
        session.run()?;
        let Some(fresh) = fresh.filter(|_| session.is_outdated) else {
            return Ok(session.progress);
        };
        let mut session = Session::new(&fresh, session.progress);
        session.run()?;
        Ok(session.progress)
    }

    fn run_batch(
        &self,
        batch: Batch,
        cells: Vec<&Cell>,
        waiting: &mut VecDeque<&Cell>,
        progress: &mut Progress,
    ) -> Result<()> {
        let mut capped: Vec<_> =
            cells.iter().map(|cell| self.announce(cell, batch.cap_usd)).collect();
        let attempts = if self.plan.study.design.backend == Backend::Local {
            vec![local::run(self, cells[0], &capped[0])]
        } else if budget::reserve_all(self, &mut capped)? {
            harbor::job::run(self, &cells, &capped)
        } else {
            progress.halt = Some(Halt::Allowance);
            return Ok(());
        };
        for ((cell, capped), attempt) in cells.into_iter().zip(&capped).zip(attempts) {
            if let Some(scope) = record::attempt(self, capped, attempt, progress)? {
                waiting.retain(|other| !self.shares_fault(scope, cell, other));
            }
        }
        Ok(())
    }

    fn set_aside_unsolvable(
        &self,
        waiting: &mut VecDeque<&Cell>,
        progress: &mut Progress,
    ) -> Result<()> {
        let faults = preflight::try_tasks(
            self.plan,
            self.config,
            self.paths,
            &self.workplace(),
            self.is_cancelled,
            self.tell,
        )?;
        for (task, fault) in faults {
            if let Some(cell) = waiting.iter().find(|cell| cell.label.task == task) {
                let news = record::fault(self, &cell.id, &cell.label, &fault, progress)?;
                (self.tell)(&format!("{task}: {news}"));
            }
            waiting.retain(|cell| cell.label.task != task);
        }
        Ok(())
    }

    fn announce(&self, cell: &Cell, cap_usd: f64) -> CappedCell {
        let step = self.plan.steps().find(|step| *step >= cell.id.repeat).unwrap_or_default();
        let passes = self.plan.size.repeats.map_or(step, |_| u32::MAX);
        let is_counted = |other: &&Cell| {
            self.plan.is_due(other, passes) || other.arm == cell.arm && other.id.repeat <= passes
        };
        let all = self.plan.cells.iter().filter(is_counted).count();
        let done = all - self.plan.missing().filter(is_counted).count();
        let name = self.cell_name(&cell.id, &cell.label);
        let cap = usd(cap_usd);
        (self.tell)(&if self.plan.arm(cell).agent.is_capped() {
            tr!(
                "[{done}/{all}] {name} starts, with a cap of {cap}",
                "[{done}/{all}] {name} を開始します（上限 {cap}）"
            )
        } else {
            tr!(
                "[{done}/{all}] {name} starts, and counts as {cap}",
                "[{done}/{all}] {name} を開始します（{cap} として計上）"
            )
        });
        CappedCell { id: cell.id.clone(), label: cell.label.clone(), cap_usd, entry: None }
    }

    fn shares_fault(&self, scope: FaultScope, hit: &Cell, other: &Cell) -> bool {
        match scope {
            FaultScope::Cell => false,
            FaultScope::Task => hit.label.task == other.label.task,
            // With no baseline, the other arms would be paid for and compared with nothing.
            FaultScope::Arm => hit.arm == other.arm || hit.arm == 0,
            FaultScope::Agent => {
                self.plan.arm(hit).agent.name == self.plan.arm(other).agent.name || hit.arm == 0
            }
        }
    }

    fn workplace(&self) -> PathBuf {
        self.plan.study.workplace(self.paths)
    }

    /// Whether the cell has less than its usual cap.
    fn is_short(&self, capped: &CappedCell) -> bool {
        capped.cap_usd < self.plan.study.design.max_cell_usd - 1e-4
    }

    fn arm_name<'s>(&'s self, id: &cells::Id, label: &'s cells::Label) -> &'s str {
        self.plan.cell(id).map_or(&label.configuration, |cell| &self.plan.arm(cell).name)
    }

    fn cell_name(&self, id: &cells::Id, label: &cells::Label) -> String {
        format!("{} / {} #{}", self.arm_name(id, label), label.task, id.repeat)
    }
}
