//! Each other arm against the baseline, on the tasks that both have run.

use anyhow::Result;

use super::arms;
use super::comparison::{Comparison, Noise, TaskPair, Verdict};
use super::verdict;
use super::{Arm, Evidence, Outcome, Role};
use crate::stats::inference::{self, ALPHA, Pair, Welch, Z_90};
use crate::stats::mean;
use crate::study::deltaselect::power;
use crate::study::deltaselect::selection::Term;
use crate::study::snapshot::Snapshot;
use crate::text::{ProblemKind, tr};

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
            let (verdict, reasons) = verdict::of(pair, &evidence.rules);
            pair.verdict = verdict;
            pair.reasons = reasons;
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
    let cost_change = match (before > 0.0, after > 0.0) {
        // The cost of a few tasks says little about that of all.
        _ if costs.len() * 4 < terms.len() * 3 => None,
        (true, _) => Some(after / before - 1.0),
        (false, is_dearer) => (!is_dearer && !costs.is_empty()).then_some(0.0),
    };
    let f2p_diff = |is_wanted: &dyn Fn(&Term) -> bool| {
        let wanted = terms.iter().filter(|term| is_wanted(term));
        let pairs: Vec<Pair> = wanted.filter_map(|term| pair(term, Outcome::f2p)).collect();
        (!pairs.is_empty()).then(|| inference::difference(&pairs) / pairs.len() as f64)
    };
    let family = evidence.arms.iter().filter(|other| other.role == arm.role).count();
    let task_pair = |term: &Term| TaskPair {
        task: term.id.clone(),
        f2p: pair(term, Outcome::f2p).as_ref().map(means),
        cost_usd: pair(term, Outcome::usd).as_ref().map(means),
    };
    Ok(Comparison {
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
        cost_change,
        f2p_diff: f2p_diff(&|_| true),
        noise: Noise {
            score: noise(&scores, 1.0),
            f2p: noise(&f2ps, 1.0).map(|noise| noise / f2ps.len() as f64),
            cost_change: noise(&costs, after / before)
                .filter(|_| before > 0.0)
                .map(|noise| noise / before),
            from_reruns: inference::rerun_se(&scores).is_some(),
        },
        claim_possible: !is_permuted || inference::least_p(&scores) * (family as f64) < ALPHA,
        another_run_usd: (!costs.is_empty() && costs.len() == terms.len())
            .then_some(before + after),
        // No gain could show on a task that both arms pass in full.
        holdout_f2p_diff: f2p_diff(&|term| {
            evidence.swapped_in.contains(&term.id) && task_pair(term).f2p != Some([1.0; 2])
        }),
        tuned_f2p_diff: f2p_diff(&|term| !evidence.swapped_in.contains(&term.id)),
        beaten_by_control: arm.role == Role::Candidate && is_beaten_by_control(evidence, arm),
        verdict: Verdict::Inconclusive,
        reasons: vec![],
        per_task: terms.iter().map(task_pair).collect(),
    })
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
