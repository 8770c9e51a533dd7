//! Two-sided tests of a difference between two arms.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::function::factorial::binomial;

use super::{mean, variance};

pub const ALPHA: f64 = 0.05;
/// A normal value stays within this many standard errors nine times in ten.
pub const Z_90: f64 = 1.644_853_626_951_472;
/// Up to this many relabellings are counted one by one. Beyond it they are sampled.
const MAX_EXACT: f64 = (1 << 20) as f64;
const DRAWS: usize = 100_000;
const SEED: u64 = 0;

/// An independent contribution to the variance of a difference, with its degrees of freedom.
#[derive(Clone, Copy)]
pub struct Part {
    pub variance: f64,
    pub df: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Welch {
    pub se: f64,
    pub df: f64,
}

/// One task's values in each of two arms. Neither is empty.
pub type Pair = [Vec<f64>; 2];

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Permutation {
    pub p: f64,
    pub exact: bool,
}

impl Welch {
    /// `None` if nothing varies.
    pub fn of(parts: impl IntoIterator<Item = Part>) -> Option<Self> {
        let add = |(sum, spread), Part { variance, df }| {
            (sum + variance, spread + variance * variance / df)
        };
        let (variance, spread) = parts.into_iter().fold((0.0, 0.0), add);
        (spread > 0.0).then(|| Self { se: f64::sqrt(variance), df: variance * variance / spread })
    }

    pub fn p(self, difference: f64) -> f64 {
        2.0 * self.student().sf(difference.abs() / self.se)
    }

    /// Half the width of the 95% interval.
    pub fn margin(self) -> f64 {
        self.margin_among(1)
    }

    /// The same if `family` intervals are all to hold.
    pub fn margin_among(self, family: usize) -> f64 {
        self.se * self.student().inverse_cdf(1.0 - ALPHA / 2.0 / family as f64)
    }

    /// The smallest true difference that is found four times in five.
    pub fn detectable(self) -> f64 {
        self.margin() + self.se * self.student().inverse_cdf(0.8)
    }

    /// How often a true `difference` is found, taking the statistic to be a shifted t.
    pub fn power(self, difference: f64) -> f64 {
        let beyond = |sign: f64| self.student().sf((self.margin() + sign * difference) / self.se);
        beyond(1.0) + beyond(-1.0)
    }

    fn student(self) -> StudentsT {
        StudentsT::new(0.0, 1.0, self.df).expect("positive degrees of freedom")
    }
}

/// The sum over tasks of the second arm's mean less the first's.
pub fn difference(pairs: &[Pair]) -> f64 {
    pairs
        .iter()
        .map(|[first, second]| mean(second.iter().copied()) - mean(first.iter().copied()))
        .sum()
}

/// The standard error of [`difference`], from runs that were repeated within an arm. A task with no
/// such runs is taken to vary like the others. `None` if no task has any.
pub fn rerun_se(pairs: &[Pair]) -> Option<f64> {
    let pooled = |pair: &Pair| {
        let parts = pair.iter().filter_map(|runs| Some((variance(runs)?, (runs.len() - 1) as f64)));
        let (squares, df) =
            parts.fold((0.0, 0.0), |(sum, all), (own, df)| (sum + own * df, all + df));
        (df > 0.0).then(|| squares / df)
    };
    let usual = mean(pairs.iter().filter_map(pooled));
    let of_task = |pair: &Pair| {
        pooled(pair).unwrap_or(usual) * pair.iter().map(|runs| 1.0 / runs.len() as f64).sum::<f64>()
    };
    usual.is_finite().then(|| pairs.iter().map(of_task).sum::<f64>().sqrt())
}

/// How often relabelling the runs within each task gives a difference as large as this one.
pub fn permutation(pairs: &[Pair]) -> Permutation {
    let varies = |pair: &&Pair| pair.iter().flatten().any(|value| *value != pair[0][0]);
    let pairs: Vec<Pair> = pairs.iter().filter(varies).cloned().collect();
    let size: f64 = pairs.iter().flatten().flatten().map(|value| value.abs()).sum();
    // The same sum in another order must count as a tie.
    let bar = difference(&pairs).abs() - 1e-12 * size;
    let mut pools: Vec<(Vec<f64>, usize)> =
        pairs.iter().map(|pair| (pair.concat(), pair[1].len())).collect();
    if relabellings(&pairs) <= MAX_EXACT {
        let sums = pools.iter().fold(vec![0.0], |sums, (pool, second)| {
            let gaps: Vec<f64> =
                subset_sums(pool, *second).into_iter().map(gap(pool, *second)).collect();
            sums.iter().flat_map(|sum| gaps.iter().map(move |gap| sum + gap)).collect()
        });
        return Permutation {
            p: mean(sums.iter().map(|sum| f64::from(sum.abs() >= bar))),
            exact: true,
        };
    }
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut shuffled = |(pool, second): &mut (Vec<f64>, usize)| {
        random.shuffle(pool);
        gap(pool, *second)(pool[..*second].iter().sum())
    };
    let as_large = (0..DRAWS)
        .filter(|_| pools.iter_mut().map(&mut shuffled).sum::<f64>().abs() >= bar)
        .count();
    Permutation { p: (as_large + 1) as f64 / (DRAWS + 1) as f64, exact: false }
}

/// The same for one difference a task, whose sign is then all that can change.
pub fn sign_flip(differences: impl IntoIterator<Item = f64>) -> Permutation {
    permutation(
        &differences
            .into_iter()
            .map(|difference| [vec![0.0], vec![difference]])
            .collect::<Vec<_>>(),
    )
}

/// The lowest p that [`permutation`] could give with this many runs, whatever their results.
pub fn least_p(pairs: &[Pair]) -> f64 {
    let is_symmetric = pairs.iter().all(|[first, second]| first.len() == second.len());
    ((1.0 + f64::from(is_symmetric)) / relabellings(pairs)).min(1.0)
}

/// Holm's correction for testing all of these at once, in their order.
pub fn holm(ps: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..ps.len()).collect();
    order.sort_by(|a, b| ps[*a].total_cmp(&ps[*b]));
    let mut corrected = vec![0.0; ps.len()];
    let mut highest = 0.0;
    for (rank, place) in order.into_iter().enumerate() {
        highest = (ps[place] * (ps.len() - rank) as f64).clamp(highest, 1.0);
        corrected[place] = highest;
    }
    corrected
}

fn relabellings(pairs: &[Pair]) -> f64 {
    pairs
        .iter()
        .map(|[first, second]| binomial((first.len() + second.len()) as u64, second.len() as u64))
        .product()
}

/// Gives the difference of means when `second` of the values in `pool` add up to a sum.
fn gap(pool: &[f64], second: usize) -> impl Fn(f64) -> f64 + use<> {
    let total = pool.iter().sum::<f64>();
    let first = pool.len() - second;
    move |sum| sum / second as f64 - (total - sum) / first as f64
}

fn subset_sums(values: &[f64], size: usize) -> Vec<f64> {
    if size == 0 {
        return vec![0.0];
    }
    // The recursion is as deep as `size`.
    if size > values.len() - size {
        let total: f64 = values.iter().sum();
        return subset_sums(values, values.len() - size)
            .into_iter()
            .map(|rest| total - rest)
            .collect();
    }
    let starting_at = |first: usize| {
        subset_sums(&values[first + 1..], size - 1).into_iter().map(move |sum| sum + values[first])
    };
    (0..=values.len() - size).flat_map(starting_at).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lopsided_split_needs_no_deep_recursion() {
        assert_eq!(subset_sums(&[1.0; 60_001], 60_000), [60_000.0; 60_001]);
    }

    #[test]
    fn eight_savings_in_eight_are_two_patterns_of_256() {
        assert_eq!(sign_flip((1..=8).map(|saving| -0.1 * f64::from(saving))).p, 0.007_812_5);
        assert_eq!(sign_flip([1.0, 2.0, -3.0, 0.0]).p, 1.0);
        assert_eq!(sign_flip([]).p, 1.0);
    }

    #[test]
    fn runs_are_relabelled_only_within_their_task() {
        let pairs = [[vec![0.1, 0.2], vec![0.3, 0.4]], [vec![5.0], vec![5.1, 5.2]]];
        // Of 6 × 3 relabellings, this one and its mirror image are the most extreme.
        assert!((permutation(&pairs).p - 2.0 / 18.0).abs() < 1e-12);
        assert_eq!((least_p(&pairs), least_p(&pairs[..1])), (1.0 / 18.0, 1.0 / 3.0));
    }

    #[test]
    fn a_sampled_test_is_close_to_the_binomial_and_repeats() {
        let signs = || sign_flip((0..30).map(|task| if task < 20 { 1.0 } else { -1.0 }));
        assert!(!signs().exact && (signs().p - 0.098_737).abs() < 0.003 && signs().p == signs().p);
    }

    #[test]
    fn welch_agrees_with_the_t_table() {
        let welch = Welch::of([Part { variance: 0.5, df: 5.0 }; 2]).unwrap();
        assert!(
            (welch.margin() - 2.228_139).abs() < 1e-5 && (welch.p(2.228_139) - 0.05).abs() < 1e-6
        );
        assert!(
            (welch.power(welch.detectable()) - 0.8).abs() < 1e-3
                && (welch.power(0.0) - 0.05).abs() < 1e-6
        );
        assert!(Welch::of([Part { variance: 0.0, df: 3.0 }]).is_none());
    }

    #[test]
    fn holm_never_lets_a_larger_p_pass_a_smaller() {
        assert_eq!(holm(&[0.04, 0.01, 0.03, 0.9]), [0.09, 0.04, 0.09, 0.9]);
    }
}
