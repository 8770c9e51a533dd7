//! Each other arm against the baseline, on the tasks that both have run.

use anyhow::Result;

use super::comparison::{Comparison, Conclusion, Noise, TaskPair};
use super::effects::Effects;
use super::verdict::{Decision, Ground, Rules};
use super::{Arm, Evidence, Outcome, Role, arms, looks, reasons};
use crate::stats::contrast::{Contrast, Interval};
use crate::stats::inference::{self, Pair, Welch, Z_90};
use crate::stats::mean;
use crate::study::deltaselect::power;
use crate::study::deltaselect::selection::Term;
use crate::study::snapshot::Snapshot;
use crate::text::{ProblemKind, tr};

const LEAST_EFFECT: f64 = 0.01;

/// How the difference in score is tested.
pub enum Test {
    Permutation,
    /// With the variance of the runs themselves.
    Welch,
    Transferred(Box<Donor>),
}

/// A published configuration whose variance stands in for the arms' own.
pub struct Donor {
    pub snapshot: Snapshot,
    pub config: usize,
    /// The paper counts the one estimate once for each arm.
    pub paper_df: bool,
}

pub fn all(evidence: &Evidence, test: &Test) -> Result<Vec<Comparison>> {
    let others = evidence.arms[1..].iter().map(|arm| compare(evidence, arm, test));
    let mut comparisons = others.collect::<Result<Vec<_>>>()?;
    // The control is there for reference, so it does not raise the candidates' bar.
    for family in comparisons.chunk_by_mut(|a, b| a.role == b.role) {
        let corrected = |p: fn(&Comparison) -> Option<f64>| {
            inference::holm(&family.iter().map(|pair| p(pair).unwrap_or(1.0)).collect::<Vec<_>>())
        };
        let scores = corrected(|pair| pair.score_p);
        let costs = corrected(|pair| pair.cost_p);
        for ((pair, score), cost) in family.iter_mut().zip(scores).zip(costs) {
            pair.score_p_holm = pair.score_p.and(Some(score));
            pair.cost_p_holm = pair.cost_p.and(Some(cost));
        }
    }
    Ok(comparisons)
}

fn compare(evidence: &Evidence, arm: &Arm, test: &Test) -> Result<Comparison> {
    let arms = [&evidence.arms[0], arm];
    let terms = evidence.shared(&arms);
    let pair = |term: &Term, of: fn(&Outcome) -> Option<f64>| {
        Some(arms.map(|arm| arm.values(&term.id, of)))
            .filter(|pair| !pair.iter().any(Vec::is_empty))
    };
    let pairs = |of| terms.iter().filter_map(|term| pair(term, of)).collect::<Vec<Pair>>();
    let scores: Vec<Pair> =
        terms.iter().map(|term| arms.map(|arm| evidence.scores(arm, term))).collect();
    let f2ps = pairs(Outcome::f2p);
    let costs = pairs(Outcome::usd);
    let score_diff = (!terms.is_empty()).then(|| inference::difference(&scores));
    let by_score = inference::permutation(&scores);
    let by_cost = inference::sign_flip(costs.chunks(1).map(inference::difference));
    let (score_test, welch) = welch(test, &terms, &scores)?;
    let is_permuted = matches!(test, Test::Permutation);

    let [before, after] =
        [0, 1].map(|side| costs.iter().map(|pair| means(pair)[side]).sum::<f64>());
    let mut effects = Effects::of(evidence, arm);
    let family = effects.family;
    if let Some((welch, value)) = welch.zip(score_diff) {
        let margin = welch.margin_among(family);
        effects.intervals.score =
            Some(Interval { value, low: value - margin, high: value + margin });
    }
    let decision = Decision::of(&effects, &evidence.rules, arm.role);
    let another_run_usd =
        (!costs.is_empty() && costs.len() == terms.len()).then_some(before + after);
    let task_pair = |term: &Term| TaskPair {
        task: term.id.clone(),
        f2p: pair(term, Outcome::f2p).as_ref().map(means),
        met: (!evidence.is_on_tests())
            .then(|| means(&arms.map(|arm| arm.values(&term.id, |run| evidence.value(run))))),
        cost_usd: pair(term, Outcome::usd).as_ref().map(means),
    };
    let mut comparison = Comparison {
        candidate: arm.name.clone(),
        baseline: arms[0].name.clone(),
        role: arm.role,
        tasks: terms.len(),
        score_diff,
        score_test,
        score_p: score_diff
            .and_then(|diff| if is_permuted { Some(by_score.p) } else { Some(welch?.p(diff)) }),
        score_p_holm: None,
        cost_p_holm: None,
        welch,
        cost_p: (!costs.is_empty()).then_some(by_cost.p),
        p_is_exact: by_score.exact && by_cost.exact,
        cost_diff_usd: (!costs.is_empty()).then_some(after - before),
        cost_change: effects.cost_change,
        f2p_diff: effects.f2p.map(|it| it.value),
        noise: Noise {
            score: noise(&scores, 1.0),
            f2p: noise(&f2ps, 1.0).map(|noise| noise / f2ps.len() as f64),
            cost_change: noise(&costs, after / before)
                .filter(|_| before > 0.0)
                .map(|noise| noise / before),
            from_reruns: inference::rerun_se(&scores).is_some(),
        },
        claim_possible: effects.intervals.score.is_some_and(Interval::is_bounded),
        another_run_usd,
        holdout_f2p_diff: effects.holdout_f2p_diff,
        tuned_f2p_diff: effects.tuned_f2p_diff,
        beaten_by_control: arm.role == Role::Candidate && is_beaten_by_control(evidence, arm),
        intervals: effects.intervals,
        expectations: effects.expectations.clone(),
        gain_rests_on: effects.rests_on.clone(),
        cost_per_solved_usd: arms.map(|arm| arms::cost_per_solved(arm, &terms)),
        conclusion: conclusion(&effects, decision.ground, &evidence.rules, another_run_usd)
            .filter(|_| arm.role == Role::Candidate),
        verdict: decision.ground.verdict(),
        ground: decision.ground,
        reasons: vec![],
        per_task: terms.iter().map(task_pair).collect(),
        effects,
    };
    comparison.reasons = reasons::limits(&comparison, &decision, &evidence.rules);
    comparison.reasons.push(reasons::decision(&comparison));
    Ok(comparison)
}

/// `None` where more runs of the same tasks would settle nothing.
fn conclusion(
    effects: &Effects,
    ground: Ground,
    rules: &Rules,
    pass_usd: Option<f64>,
) -> Option<Conclusion> {
    // What was seen may be chance, so a small difference is priced as one of the limit's size.
    let least = rules.max_drop().max(LEAST_EFFECT);
    let needs = |contrast: Contrast, effect: f64| {
        let ratio = looks::detectable(contrast.standard_error(), effects.family) / effect;
        (effect, effects.passes * ratio * ratio)
    };
    let (effect, passes) = match ground {
        Ground::NothingShown => effects.score.map(|it| needs(it, it.value.abs().max(least)))?,
        Ground::SavingWithPossibleHarm | Ground::GainWithPossibleHarm => {
            let met = effects.score.filter(|_| !effects.is_on_tests);
            let guards = [effects.f2p, effects.intact, effects.p2p, effects.active, met];
            let guards = guards.into_iter().flatten();
            let all = guards.map(|it| needs(it, (it.value + least).abs().max(least)));
            all.max_by(|a, b| a.1.total_cmp(&b.1))?
        }
        _ => return None,
    };
    let done = effects.passes.floor();
    let more_passes = looks::at_or_after(passes.max(done + 1.0)) - done as u32;
    Some(Conclusion { effect, more_passes, usd: pass_usd.map(|usd| usd * f64::from(more_passes)) })
}

fn means(pair: &Pair) -> [f64; 2] {
    pair.each_ref().map(|values| mean(values.iter().copied()))
}

/// With no reruns, what is left once the first arm is scaled by `ratio` is taken for noise.
fn noise(pairs: &[Pair], ratio: f64) -> Option<f64> {
    let between_tasks = || {
        let rests: Vec<f64> =
            pairs.iter().map(means).map(|[first, second]| second - ratio * first).collect();
        Some((crate::stats::variance(&rests)? * rests.len() as f64).sqrt())
    };
    inference::rerun_se(pairs).or_else(between_tasks).map(|se| Z_90 * se)
}

fn welch(test: &Test, terms: &[Term], scores: &[Pair]) -> Result<(&'static str, Option<Welch>)> {
    let share = |values: &Vec<f64>| 1.0 / values.len() as f64;
    match test {
        Test::Permutation => Ok(("permutation", None)),
        Test::Welch => {
            let parts = scores.iter().flatten().map(|values| power::part(values, share(values)));
            let parts = parts.collect::<Option<Vec<_>>>().ok_or_else(|| {
                ProblemKind::Input.error(
                    tr!(
                        "Welch's test needs two runs of every task in every arm",
                        "Welch 検定には、全アームの全タスクに 2 回以上の実行が必要です"
                    ),
                    tr!(
                        "leave out --test, or borrow a variance with --donor and --snapshot",
                        "--test を外すか、--donor と --snapshot で分散を借りてください"
                    ),
                )
            })?;
            Ok(("welch_observed", Welch::of(parts)))
        }
        Test::Transferred(donor) => {
            let mut parts = vec![];
            for (term, pair) in terms.iter().zip(scores) {
                let published = power::published(&donor.snapshot, term, donor.config)?;
                let shares = pair.each_ref().map(share);
                let shares =
                    if donor.paper_df { shares.to_vec() } else { vec![shares[0] + shares[1]] };
                parts.extend(shares.into_iter().filter_map(|share| power::part(&published, share)));
            }
            Ok(("welch_transferred", Welch::of(parts)))
        }
    }
}

fn is_beaten_by_control(evidence: &Evidence, candidate: &Arm) -> bool {
    evidence.arms.iter().filter(|arm| arm.role == Role::Control).any(|control| {
        let terms = evidence.shared(&[candidate, control]);
        let scores = [candidate, control].map(|arm| arms::score(evidence, arm, &terms));
        let costs = [candidate, control].map(|arm| arms::cost(arm, &terms));
        matches!(scores, [Some(ours), Some(theirs)] if theirs > ours + 1e-12)
            && matches!(costs, [Some(ours), Some(theirs)] if theirs < ours - 1e-12)
    })
}
