//! One command's runs: pass by pass, with a look at each planned point, and then the control.

use std::collections::VecDeque;

use anyhow::Result;

use super::forecast::Forecast;
use super::grading::Grading;
use super::progress::Progress;
use super::{Runner, budget, update};
use crate::study::design::file::Backend;
use crate::study::design::plan::{Cell, Plan};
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
    /// The plan without the cells of the agent's earlier version, until that update is tried.
    fresh: Option<&'a Plan>,
    /// Those cells no longer count.
    pub is_outdated: bool,
    grading: Grading,
}

impl<'a> Session<'a> {
    pub fn new(runner: &'a Runner<'a>, progress: Progress) -> Self {
        Self {
            runner,
            progress,
            waiting: runner.plan.missing().collect(),
            begun: vec![],
            must_try_solutions: runner.plan.study.design.backend != Backend::Local,
            fresh: runner.plan.fresh.as_deref(),
            is_outdated: false,
            grading: Grading::default(),
        }
    }

    pub fn run(&mut self) -> Result<()> {
        let plan = self.runner.plan;
        let mut is_sound = true;
        if plan.cells.iter().any(|cell| cell.arm > 0 && plan.store.is_done(&cell.id)) {
            // What is graded now belongs in the report, even if no cell is bought.
            plan.commit()?;
        }
        for step in plan.steps() {
            let is_due = |cell: &Cell| plan.is_due(cell, step);
            if self.waiting.iter().any(|cell| is_due(cell)) {
                if step > 1 {
                    self.drop_what_is_settled(step)?;
                }
                is_sound = self.run_cells(is_due)?;
            }
            is_sound = is_sound && self.grade(step)?;
            if !is_sound {
                break;
            }
        }
        if is_sound {
            let adopted = self.looks(None)?.into_iter().find(|it| it.1.verdict == Verdict::Adopt);
            // More effort is no rival in a behaviour that only the edit asks for.
            let adopted = adopted.filter(|_| plan.study.design.is_on_tests());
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

    /// Grades the runs of the first `passes` that have a partner. Returns whether it can go on.
    fn grade(&mut self, passes: u32) -> Result<bool> {
        let plan = self.runner.plan;
        if plan.study.design.expectations.is_empty() {
            return Ok(true);
        }
        let is_compared = |cell: &&Cell| cell.arm > 0 && plan.store.is_done(&cell.id);
        let compared = plan.cells.iter().filter(is_compared).map(|cell| cell.id.repeat).max();
        let passes = passes.min(compared.unwrap_or(0));
        let cells = plan.cells.iter().filter(|cell| cell.id.repeat <= passes);
        self.grading.grade(self.runner, cells, &mut self.progress)?;
        Ok(self.progress.halt.is_none() && !self.grading.has_given_up())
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
                    if let Some(fresh) = self.fresh.take() {
                        let is_kept = update::try_out(runner, fresh, progress)?;
                        self.is_outdated = is_kept == Some(false);
                        if is_kept != Some(true) {
                            return Ok(false);
                        }
                        continue;
                    }
                    if std::mem::take(&mut self.must_try_solutions) {
                        runner.set_aside_unsolvable(waiting, progress)?;
                        continue;
                    }
                    let cells = Vec::from_iter(due.into_iter().take(batch.cells));
                    waiting.retain(|cell| cells.iter().all(|it| it.id != cell.id));
                    runner.run_batch(batch, cells.clone(), waiting, progress)?;
                    // With its partner, which an earlier evaluation may have left ungraded.
                    let is_beside = |other: &&Cell| cells.iter().any(|it| it.is_beside(other));
                    let pairs = runner.plan.cells.iter().filter(is_beside);
                    self.grading.grade(runner, pairs, progress)?;
                    if self.grading.has_given_up() {
                        return Ok(false);
                    }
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
