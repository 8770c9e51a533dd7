//! DeepSWE's recorded runs, drawn at random as if a study had made them, through its own looks and
//! verdicts. Each study has nine random tasks, and a run costs $0.50 on average.

use std::collections::BTreeMap;
use std::path::Path;

use fastrand::Rng;

use super::looks::{LOOKS, MAX_PASSES};
use super::{Arm, Evidence, Outcome, Role, Run, Verdict};
use crate::agent::{Cost, CostBasis};
use crate::stats::contrast::{Contrast, Stratum};
use crate::stats::mean;
use crate::study::deltaselect::selection::Term;
use crate::study::snapshot::{Results, Tests};

const TASKS: usize = 9;
const STUDIES: u64 = 1000;
const EFFECT: f64 = 0.1;
/// The weaker and the stronger configuration, and whether a task is all or nothing.
const PAIRS: [(&str, &str, bool); 2] = [
    ("gpt-5-6-luna::medium", "gpt-5-6-luna::high", false),
    ("claude-sonnet-5::medium", "claude-opus-5::high", true),
];

type Trial = (Tests, f64);

struct Recorded {
    /// Each task's four trials in both configurations.
    tasks: Vec<[Vec<Trial>; 2]>,
    /// The share of stronger runs that makes an arm ten points better.
    mix: f64,
    usd_scale: f64,
}

#[derive(Clone, Copy)]
struct Setup {
    is_better: bool,
    cost_factor: f64,
}

const PLAIN: Setup = Setup { is_better: false, cost_factor: 1.0 };
const BETTER: Setup = Setup { is_better: true, ..PLAIN };

struct Study<'a> {
    recorded: &'a Recorded,
    tasks: Vec<usize>,
    setups: [Setup; 2],
    evidence: Evidence,
    random: Rng,
    pairs: usize,
    spent_usd: f64,
}

impl Recorded {
    fn read((weak, strong, is_binary): (&str, &str, bool)) -> Self {
        let data = std::env::var_os("YONABE_TEST_DATA").expect("YONABE_TEST_DATA names the data");
        let file = Path::new(&data).join("deepswe-v1.1/trials.csv");
        let mut tasks = BTreeMap::<String, [Vec<Trial>; 2]>::new();
        for row in csv::Reader::from_path(file).unwrap().deserialize() {
            let (task, config, _, passed, total, usd): (_, String, u32, u32, u32, _) = row.unwrap();
            let Some(side) = [weak, strong].iter().position(|it| *it == config) else { continue };
            let solved = Tests { passed: u32::from(passed == total), total: 1 };
            let tests = if is_binary { solved } else { Tests { passed, total } };
            tasks.entry(task).or_default()[side].push((tests, usd));
        }
        tasks.retain(|_, sides| sides.iter().all(|trials| trials.len() == 4));
        let over = |side: usize, of: fn(&Trial) -> f64| {
            mean(tasks.values().flat_map(|sides| &sides[side]).map(of))
        };
        let share = |trial: &Trial| trial.0.share().unwrap();
        Self {
            mix: EFFECT / (over(1, share) - over(0, share)),
            usd_scale: 0.5 / over(0, |trial| trial.1),
            tasks: tasks.into_values().collect(),
        }
    }

    fn studies(&self, setups: [Setup; 2]) -> impl Iterator<Item = Study<'_>> {
        (0..STUDIES).map(move |seed| {
            let mut random = Rng::with_seed(seed);
            let tasks = random.choose_multiple(0..self.tasks.len(), TASKS);
            let terms = tasks.iter().map(|task| Term::uncalibrated(&task.to_string(), TASKS));
            let arms = [Role::Baseline, Role::Candidate].map(|role| Arm::new(String::new(), role));
            let evidence = Evidence { terms: terms.collect(), arms: arms.into(), ..<_>::default() };
            Study { recorded: self, tasks, setups, evidence, random, pairs: 0, spent_usd: 0.0 }
        })
    }
}

impl Study<'_> {
    /// Both arms pay the weaker configuration's prices.
    fn run(&mut self, task: usize, side: usize) {
        let Setup { is_better, cost_factor } = self.setups[side];
        let trials = &self.recorded.tasks[task];
        let trial = self.random.usize(..4);
        let is_strong = is_better && self.random.f64() < self.recorded.mix;
        let usd = trials[0][trial].1 * self.recorded.usd_scale * cost_factor;
        let outcome = Outcome {
            results: Results {
                f2p: Some(trials[usize::from(is_strong)][trial].0),
                ..<_>::default()
            },
            cost: Some(Cost { usd, basis: CostBasis::Reported, billed: None }),
            ..Outcome::default()
        };
        self.evidence.arms[side].add([Run { task: task.to_string(), outcome }]);
        self.spent_usd += usd;
    }

    fn run_to(&mut self, pairs: usize) {
        for pair in self.pairs..pairs {
            [0, 1].into_iter().for_each(|side| self.run(self.tasks[pair % TASKS], side));
        }
        self.pairs = pairs;
    }

    /// As `study run --budget` does. Returns whether it has shown a gain.
    fn spend(&mut self, budget_usd: f64) -> bool {
        for (look, next) in LOOKS.into_iter().zip(LOOKS.into_iter().skip(1).chain([u32::MAX])) {
            self.run_to(look as usize * TASKS);
            let pass_usd = self.spent_usd / f64::from(look);
            let affordable = LOOKS.into_iter().rfind(|it| f64::from(*it) * pass_usd <= budget_usd);
            let horizon = affordable.unwrap_or(look);
            let seen = self.evidence.look(&self.evidence.arms[1], Some(horizon));
            if seen.stop.is_some() || horizon < next {
                return [Verdict::Adopt, Verdict::TradeOff].contains(&seen.verdict);
            }
        }
        unreachable!("the last look has no next")
    }

    /// Whether any report says `adopt`: at a look, or where a budget ends between two.
    fn ends_in_adopt(mut self) -> bool {
        let looks = LOOKS.map(|look| look as usize * TASKS);
        let mut ends = Vec::from_iter((0..20).map(|_| self.random.f64().powi(2)));
        ends.sort_by(f64::total_cmp);
        let ends =
            ends.into_iter().map(|share| (share * f64::from(MAX_PASSES)) as usize * TASKS + 4);
        let mut reports = Vec::from_iter(looks.into_iter().chain(ends));
        reports.sort();
        reports.into_iter().any(|pairs| {
            self.run_to(pairs);
            self.evidence.look(&self.evidence.arms[1], None).verdict == Verdict::Adopt
        })
    }

    /// Whether a single test at 5% on two sides shows a gain.
    fn has_fixed_gain(&self) -> bool {
        let task = |term: &Term| Stratum {
            weight: 1.0,
            runs: [0, 1].map(|side| self.evidence.arms[side].values(&term.id, Outcome::f2p)),
            step: 0.0,
        };
        Contrast::of(&Vec::from_iter(self.evidence.terms.iter().map(task))).unwrap().z(0.0) > 1.96
    }
}

/// The price of 80% power with a fixed number of repeats in three arms, one of them a control.
fn fixed_design_usd(recorded: &Recorded) -> f64 {
    let mut studies = Vec::from_iter(recorded.studies([PLAIN, BETTER]));
    usd_at_four_in_five((1..=MAX_PASSES as usize).map(|repeats| {
        studies.iter_mut().for_each(|study| study.run_to(repeats * TASKS));
        let power = mean(studies.iter().map(|study| f64::from(study.has_fixed_gain())));
        (power, 1.5 * mean(studies.iter().map(|study| study.spent_usd)))
    }))
}

/// Between the two sizes whose power is on either side of 80%. Each comes with its mean cost.
fn usd_at_four_in_five(sizes: impl Iterator<Item = (f64, f64)>) -> f64 {
    let mut last = None;
    for (power, usd) in sizes {
        if power >= 0.8 {
            let (less_power, less_usd) = last.unwrap_or((0.8 - 1e-9, usd));
            return less_usd + (usd - less_usd) * (0.8 - less_power) / (power - less_power);
        }
        last = Some((power, usd));
    }
    panic!("it never has 80% power: {last:?}")
}

#[test]
#[ignore = "needs the public data"]
fn neither_an_equal_nor_a_worse_and_cheaper_arm_is_adopted_however_long_it_goes_on() {
    for pair in PAIRS {
        let recorded = Recorded::read(pair);
        let cheaper = Setup { cost_factor: 0.6, ..PLAIN };
        let [equal, worse] = [[PLAIN, PLAIN], [BETTER, cheaper]].map(|setups| {
            mean(recorded.studies(setups).map(|study| f64::from(study.ends_in_adopt())))
        });
        println!("{}: adopted if equal {equal:.3}, if worse and cheaper {worse:.3}", pair.0);
        assert!(equal <= 0.05 && worse <= 0.05);
    }
}

#[test]
#[ignore = "needs the public data"]
fn ten_points_are_found_for_half_the_price_of_a_fixed_design() {
    for pair in PAIRS {
        let recorded = Recorded::read(pair);
        let fixed = fixed_design_usd(&recorded);
        let budgets = (0..10).map(|step| fixed * 1.1f64.powi(step));
        let spent = usd_at_four_in_five(budgets.map(|budget| {
            let studies = recorded.studies([PLAIN, BETTER]);
            let ends = studies.map(|mut study| (f64::from(study.spend(budget)), study.spent_usd));
            let (found, spent): (Vec<f64>, Vec<f64>) = ends.unzip();
            let [power, spent] = [found, spent].map(mean);
            println!("{}: power {power:.3} for ${spent:.0} of a budget of ${budget:.0}", pair.0);
            (power, spent)
        }));
        println!("{}: power 0.8 for ${spent:.0}, {:.3} of ${fixed:.0}", pair.0, spent / fixed);
        assert!(spent <= 0.5 * fixed);
    }
}
