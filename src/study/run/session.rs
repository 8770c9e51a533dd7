//! One command's runs: pass by pass, with a look at each planned point, and then the control.

use std::collections::VecDeque;

use anyhow::Result;

use super::forecast::Forecast;
use super::progress::Progress;
use super::{Runner, budget};
use crate::study::design::file::Backend;
use crate::study::design::plan::Cell;
use crate::study::judge::{Look, Role, Stop, Verdict};
use crate::study::results::evidence;

pub struct Session<'a> {
    runner: &'a Runner<'a>,
    pub progress: Progress,
    /// The missing cells that neither a fault nor a decision has put aside.
    waiting: VecDeque<&'a Cell>,
    /// The cells that it has set out to run.
    begun: Vec<&'a Cell>,
    must_try_solutions: bool,
}

impl<'a> Session<'a> {
    pub fn new(runner: &'a Runner<'a>, progress: Progress) -> Self {
        Self {
            runner,
            progress,
            waiting: runner.plan.missing().collect(),
            begun: vec![],
            must_try_solutions: runner.plan.study.design.backend != Backend::Local,
        }
    }

    pub fn run(&mut self) -> Result<()> {
        let plan = self.runner.plan;
        let mut is_sound = true;
        for step in plan.steps() {
            let is_due = |cell: &Cell| plan.is_due(cell, step);
            if self.waiting.iter().any(|cell| is_due(cell)) {
                if step > 1 {
                    self.drop_what_is_settled(step)?;
                }
                is_sound = self.run_cells(is_due)?;
            }
            if !is_sound {
                break;
            }
        }
        if is_sound {
            let adopted = self.looks(None)?.into_iter().find(|it| it.1.verdict == Verdict::Adopt);
            let passes = adopted.map_or(0, |(_, look)| look.passes.ceil() as u32);
            self.run_cells(|cell| {
                plan.arm(cell).role == Role::Control && cell.id.repeat <= passes
            })?;
        } else if plan.size.repeats.is_some() {
            self.begun.extend(plan.missing().filter(|cell| plan.is_due(cell, u32::MAX)));
        }
        let is_begun = |cell: &&Cell| self.begun.iter().any(|it| it.id == cell.id);
        self.progress.missing = plan.missing().filter(is_begun).count();
        Ok(())
    }

    /// Returns whether it is worth going on.
    fn run_cells(&mut self, is_due: impl Fn(&Cell) -> bool) -> Result<bool> {
        let Self { runner, progress, waiting, .. } = self;
        self.begun.extend(waiting.iter().filter(|cell| is_due(cell)));
        let ran = progress.ran;
        let faults = progress.faults.len();
        while progress.halt.is_none() {
            let due: VecDeque<&Cell> = waiting.iter().copied().filter(|it| is_due(it)).collect();
            if due.is_empty() {
                break;
            }
            match budget::next_batch(runner, &due, progress.spent_usd)? {
                Err(halt) => progress.halt = Some(halt),
                Ok(batch) => {
                    runner.plan.commit()?;
                    if std::mem::take(&mut self.must_try_solutions) {
                        runner.set_aside_unsolvable(waiting, progress)?;
                        continue;
                    }
                    let cells = Vec::from_iter(due.into_iter().take(batch.cells));
                    waiting.retain(|cell| cells.iter().all(|it| it.id != cell.id));
                    runner.run_batch(batch, cells, waiting, progress)?;
                    let has_partner = |it: &&Cell| runner.plan.arm(it).role != Role::Baseline;
                    if progress.faults.len() > faults && !waiting.iter().any(has_partner) {
                        return Ok(false);
                    }
                }
            }
        }
        let faults = progress.faults.len() - faults;
        let has_candidate = waiting.iter().any(|it| runner.plan.arm(it).role == Role::Candidate);
        // More passes would pay for the same faults again.
        let is_failing = faults > 0 && (faults >= progress.ran - ran || !has_candidate);
        Ok(progress.halt.is_none() && !is_failing)
    }

    /// Looks at the results before paying for `step`.
    fn drop_what_is_settled(&mut self, step: u32) -> Result<()> {
        let plan = self.runner.plan;
        // A command that has bought nothing yet was given in order to go on.
        let is_bought =
            |it: &&Cell| plan.arm(it).role != Role::Control && plan.store.is_done(&it.id);
        let has_run = self.begun.iter().any(is_bought);
        if plan.is_extended && !has_run {
            return Ok(());
        }
        let left = self.runner.budget_usd - self.progress.spent_usd;
        let affordable = Forecast::read(plan)?.horizon(left);
        let is_out_of_reach = has_run && plan.size.repeats.is_none() && affordable < Some(step);
        let horizon = affordable.filter(|horizon| has_run && *horizon >= step);
        let mut stops = vec![];
        for (arm, look) in self.looks(horizon)? {
            let stop = look.stop.or(is_out_of_reach.then_some(Stop::Futile));
            self.waiting.retain(|cell| stop.is_none() || cell.arm != arm);
            stops.push(stop);
        }
        if let Some(stops) = stops.into_iter().collect::<Option<Vec<Stop>>>() {
            self.waiting.retain(|cell| plan.arm(cell).role == Role::Control);
            let is_futile = stops.contains(&Stop::Futile);
            self.progress.stop = Some(if is_futile { Stop::Futile } else { Stop::Decided });
        }
        Ok(())
    }

    /// With each candidate's place among the arms.
    fn looks(&self, horizon: Option<u32>) -> Result<Vec<(usize, Look)>> {
        let plan = self.runner.plan;
        plan.commit()?;
        let evidence = evidence::of_last_run(&plan.study.folder)?;
        let candidates = evidence.arms.iter().enumerate().filter(|it| it.1.role == Role::Candidate);
        Ok(candidates.map(|(place, arm)| (place, evidence.look(arm, horizon))).collect())
    }
}
