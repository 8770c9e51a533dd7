//! What the missing cells will cost, and how long they will take.

use anyhow::Result;
use serde::Serialize;

use crate::stats::mean;
use crate::study::deltaselect::selection::Term;
use crate::study::design::arm::Arm;
use crate::study::design::plan::{Cell, Plan};
use crate::study::judge::{Outcome, Role};
use crate::study::results::cells::{Label, Record};
use crate::study::results::evidence;
use crate::study::snapshot::Metric;

/// For a cell of which nothing is known.
const ASSUMED_USD: f64 = 0.5;
const ASSUMED_GRADE_USD: f64 = 0.05;
const ASSUMED_SECONDS: f64 = 600.0;
/// A cell starts only if this many times its forecast is left, or else its whole cap.
const MARGIN: f64 = 1.5;

/// From the most to the least certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Recorded,
    Published,
    Assumed,
    /// The agent reports no cost.
    Unknown,
}

#[derive(Serialize)]
pub struct ArmForecast {
    pub name: String,
    pub cells: usize,
    pub missing: usize,
    /// `None` for an agent that reports none.
    pub cost_usd: Option<f64>,
    /// What it will take of the budget: that cost, or else its cells' caps.
    pub budget_usd: f64,
    pub hours: f64,
    /// `None` with nothing missing.
    pub basis: Option<Basis>,
}

pub struct Forecast<'a> {
    plan: &'a Plan,
    /// Each finished run, with the first cell of its task and arm.
    runs: Vec<(&'a Cell, Outcome)>,
    /// Runs of the same tasks from before an edit or an update of the agent.
    earlier: Vec<Record>,
    rubrics: usize,
    /// Of one rubric on one run.
    grade_usd: f64,
}

impl<'a> Forecast<'a> {
    pub fn read(plan: &'a Plan) -> Result<Self> {
        let mut runs = vec![];
        for cell in plan.cells.iter().filter(|cell| cell.id.repeat == 1) {
            let outcomes = evidence::outcomes(&plan.store, &cell.id.key, &plan.evaluation)?;
            runs.extend(outcomes.into_iter().map(|(_, outcome)| (cell, outcome)));
        }
        let is_known = |term: &Term| runs.iter().any(|(cell, _)| cell.label.task == term.id);
        // A file that cannot be read is an error only where it is a result.
        let earlier = match plan.terms.iter().all(is_known) {
            true => vec![],
            false => plan.store.all().unwrap_or_default(),
        };
        let design = &plan.study.design;
        let rubrics = design.rubrics();
        let paid = if rubrics > 0 { mean(plan.store.grading_costs()) } else { 0.0 };
        let grade_usd = if paid.is_finite() { paid } else { ASSUMED_GRADE_USD };
        Ok(Self { plan, runs, earlier, rubrics, grade_usd: grade_usd.min(design.grader.max_usd) })
    }

    /// For the first `passes`.
    pub fn arms(&self, passes: u32) -> Vec<ArmForecast> {
        let at_once = self.plan.terms.len().min(self.plan.study.design.cells_at_once());
        let forecast = |(place, arm): (usize, &Arm)| {
            let is_wanted = |cell: &&Cell| cell.arm == place && self.plan.is_due(cell, passes);
            let missing: Vec<&Cell> = self.plan.missing().filter(is_wanted).collect();
            let seconds = missing.iter().map(|cell| {
                self.recorded(cell, |run| run.seconds)
                    .or(self.overall(|run| run.seconds))
                    .unwrap_or(ASSUMED_SECONDS)
            });
            let budget_usd = missing.iter().map(|cell| self.graded_usd(cell)).sum::<f64>() + 0.0;
            let basis = missing.iter().map(|cell| self.cost(cell).1).max();
            ArmForecast {
                name: arm.name.clone(),
                cells: self.plan.cells.iter().filter(is_wanted).count(),
                missing: missing.len(),
                cost_usd: (basis != Some(Basis::Unknown)).then_some(budget_usd),
                budget_usd,
                hours: seconds.sum::<f64>() / 3600.0 / at_once as f64 + 0.0,
                basis,
            }
        };
        self.plan.study.arms.iter().enumerate().map(forecast).collect()
    }

    /// What the baseline and the candidates still need to have `passes` each.
    pub fn usd_up_to(&self, passes: u32) -> f64 {
        let firsts = self.plan.cells.iter().filter(|cell| cell.id.repeat == 1);
        let price = |cell: &Cell| {
            let done = self.runs.iter().filter(|(ran, _)| ran.id == cell.id).count();
            (passes as usize).saturating_sub(done) as f64 * self.graded_usd(cell)
        };
        firsts.filter(|cell| self.plan.arm(cell).role != Role::Control).map(price).sum::<f64>()
            + 0.0
    }

    /// The last step that `usd` pays for.
    pub fn horizon(&self, usd: f64) -> Option<u32> {
        let most = self.plan.size.repeats.unwrap_or(u32::MAX);
        let mut steps = self.plan.steps().map(|step| step.min(most));
        steps.rfind(|step| self.usd_up_to(*step) <= usd + 1e-9)
    }

    /// What is to be gained, in the runs of each task and arm.
    pub fn reruns(&self) -> Vec<Vec<f64>> {
        let gains = Vec::from_iter(self.plan.evaluation.gains().map(|(name, _)| name.as_str()));
        let value = |run: &Outcome| run.gain(gains.iter().copied(), Metric::F2p);
        let cells = self.runs.chunk_by(|a, b| a.0.id == b.0.id);
        cells.map(|runs| runs.iter().filter_map(|(_, run)| value(run)).collect()).collect()
    }

    /// What must be left for `cell` to start.
    pub fn cover(&self, cell: &Cell) -> f64 {
        let again = self.plan.store.cut_off_at(&cell.id).map(|cap| after_a_cut(self.plan, cap));
        let usual = (self.cost(cell).0 * MARGIN).min(self.plan.study.design.max_cell_usd);
        usual.max(again.unwrap_or(0.0))
    }

    /// What must be left after a cell to grade it: all but the last rubric, and that one's cap.
    pub fn grading_cover(&self) -> f64 {
        let cap = self.plan.study.design.grader.max_usd;
        self.rubrics.checked_sub(1).map_or(0.0, |others| others as f64 * self.grade_usd + cap)
    }

    /// Of a cell with its grading, unless that is a guess.
    pub fn known_usd(&self, cell: &Cell) -> Option<f64> {
        (self.cost(cell).1 == Basis::Recorded).then(|| self.graded_usd(cell))
    }

    fn graded_usd(&self, cell: &Cell) -> f64 {
        self.cost(cell).0 + self.rubrics as f64 * self.grade_usd
    }

    /// The baseline's raw F2P so far, or else that of the snapshot's target.
    pub fn baseline_f2p(&self) -> Option<f64> {
        let own = self.runs.iter().filter(|(cell, _)| cell.arm == 0);
        let own = mean(own.filter_map(|(_, run)| run.results.value(Metric::F2p)));
        [own, mean(self.plan.terms.iter().filter_map(|term| term.target_mean))]
            .into_iter()
            .find(|f2p| f2p.is_finite())
    }

    fn cost(&self, cell: &Cell) -> (f64, Basis) {
        if !self.plan.arm(cell).agent.is_capped() {
            return (self.plan.study.design.max_cell_usd, Basis::Unknown);
        }
        let price =
            |cell: &Cell| self.plan.terms.iter().find(|term| term.id == cell.label.task)?.price_usd;
        let priced = || self.runs.iter().filter_map(|(ran, run)| run.usd().zip(price(ran)));
        let paid: f64 = priced().map(|(paid, _)| paid).sum();
        let published: f64 = priced().map(|(_, published)| published).sum();
        let (usd, basis) =
            match (self.recorded(cell, Outcome::usd), price(cell), self.overall(Outcome::usd)) {
                (Some(usd), ..) => (usd, Basis::Recorded),
                // What the other tasks have cost here corrects this one's published price.
                (None, Some(price), _) if published > 0.0 => {
                    (price * paid / published, Basis::Recorded)
                }
                (None, Some(price), _) => (price, Basis::Published),
                (None, None, Some(usd)) => (usd, Basis::Recorded),
                (None, None, None) => (ASSUMED_USD, Basis::Assumed),
            };
        (usd.min(self.plan.study.design.max_cell_usd), basis)
    }

    /// The mean on this task: in this arm, or else in any, or else earlier with the same model.
    fn recorded(&self, cell: &Cell, of: fn(&Outcome) -> Option<f64>) -> Option<f64> {
        let among = |any_arm: bool| {
            let runs = self.runs.iter().filter(|(ran, _)| {
                ran.label.task == cell.label.task && (any_arm || ran.arm == cell.arm)
            });
            mean(runs.filter_map(|(_, run)| of(run)))
        };
        let earlier = self.earlier.iter().filter(|run| {
            run.label.task == cell.label.task && model(&run.label) == model(&cell.label)
        });
        let earlier = mean(earlier.filter_map(|run| of(&run.outcome)));
        [among(false), among(true), earlier].into_iter().find(|value| value.is_finite())
    }

    fn overall(&self, of: fn(&Outcome) -> Option<f64>) -> Option<f64> {
        let is_of_an_arm =
            |run: &&Record| self.plan.cells.iter().any(|it| model(&it.label) == model(&run.label));
        let earlier = self.earlier.iter().filter(is_of_an_arm).filter_map(|run| of(&run.outcome));
        let known = |value: f64| value.is_finite().then_some(value);
        known(mean(self.runs.iter().filter_map(|(_, run)| of(run))))
            .or_else(|| known(mean(earlier)))
    }
}

/// What must be left to try a cell again that the budget has ended at `cap_usd`.
pub fn after_a_cut(plan: &Plan, cap_usd: f64) -> f64 {
    (2.0 * cap_usd).min(plan.study.design.max_cell_usd)
}

fn model(label: &Label) -> Option<&str> {
    label.configuration.split("::").next()
}
