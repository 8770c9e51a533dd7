//! Numbers with their uncertainty.

pub mod contrast;
pub mod inference;

use serde::Serialize;
use statrs::distribution::{Binomial, DiscreteCDF};

/// NaN for no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// The sample variance. `None` for fewer than two values.
pub fn variance(values: &[f64]) -> Option<f64> {
    let centre = mean(values.iter().copied());
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    let is_constant = values.iter().all(|value| *value == values[0]);
    (values.len() > 1).then(|| if is_constant { 0.0 } else { squares / (values.len() - 1) as f64 })
}

/// The quantiles at rising `shares` of at least one value, interpolated linearly. It reorders
/// `values`.
pub fn quantiles<const N: usize>(values: &mut [f64], shares: [f64; N]) -> [f64; N] {
    let last = values.len() - 1;
    let mut settled = 0;
    shares.map(|share| {
        let position = share * last as f64;
        let place = position as usize;
        let (_, low, above) =
            values[settled..].select_nth_unstable_by(place - settled, f64::total_cmp);
        let low = *low;
        let high = above.iter().copied().reduce(f64::min);
        settled = place;
        low + (high.unwrap_or(low) - low) * (position - place as f64)
    })
}

/// The median of some values, with the lowest, the highest and their number.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spread {
    pub median: f64,
    pub low: f64,
    pub high: f64,
    pub n: usize,
}

impl Spread {
    /// `None` for no values.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        let n = values.len();
        Some(Self {
            low: *values.first()?,
            high: values[n - 1],
            median: values[(n - 1) / 2].midpoint(values[n / 2]),
            n,
        })
    }
}

/// A share of `n` cases, with its 95% Wilson interval.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Share {
    pub value: f64,
    pub low: f64,
    pub high: f64,
    pub n: usize,
}

impl Share {
    /// `None` for no cases.
    pub fn of(count: usize, n: usize) -> Option<Self> {
        const Z: f64 = 1.959_963_984_540_054;
        let value = count as f64 / n as f64;
        let pull = Z * Z / n as f64;
        let centre = (value + pull / 2.0) / (1.0 + pull);
        let half = (pull * value * (1.0 - value) + pull * pull / 4.0).sqrt() / (1.0 + pull);
        (n > 0).then(|| Self {
            value,
            low: (centre - half).max(0.0),
            high: (centre + half).min(1.0),
            n,
        })
    }
}

/// A median or a share, with an interval that holds the true one with the chance `confidence`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
    pub confidence: f64,
    pub n: usize,
}

impl Estimate {
    /// The interval is the narrowest pair of the values themselves that reaches 95%. Fewer than six
    /// values have no such pair, and give their whole range.
    pub fn median(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        let Spread { median, n, .. } = Spread::of(values.iter().copied())?;
        let below = Binomial::new(0.5, n as u64).ok()?;
        let confidence = |dropped: usize| 1.0 - 2.0 * below.cdf(dropped as u64);
        let dropped = (1..n / 2).take_while(|dropped| confidence(*dropped) >= 0.95).count();
        Some(Self {
            value: median,
            low: values[dropped],
            high: values[n - 1 - dropped],
            confidence: confidence(dropped).max(0.0),
            n,
        })
    }

    /// This less `earlier`. The two intervals are joined as by Newcombe, so they may be lopsided.
    pub fn change_from(self, earlier: Self) -> Self {
        let value = self.value - earlier.value;
        Self {
            value,
            low: value - (self.value - self.low).hypot(earlier.high - earlier.value),
            high: value + (self.high - self.value).hypot(earlier.value - earlier.low),
            confidence: self.confidence.min(earlier.confidence),
            n: self.n + earlier.n,
        }
    }

    pub fn share(cases: impl IntoIterator<Item = bool>) -> Option<Self> {
        let (count, n) =
            cases.into_iter().fold((0, 0), |(count, n), case| (count + usize::from(case), n + 1));
        Share::of(count, n).map(|Share { value, low, high, n }| Self {
            value,
            low,
            high,
            confidence: 0.95,
            n,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_of_shares_has_newcombes_published_interval() {
        let share = |count, n| Estimate::share((0..n).map(|case| case < count)).unwrap();
        let change = share(56, 70).change_from(share(48, 80));
        assert_eq!(format!("{:.4} {:.4}", change.low, change.high), "0.0524 0.3339");
    }

    #[test]
    fn a_medians_interval_has_the_ranks_of_the_sign_test() {
        for (n, low, high, confidence) in
            [(1, 1, 1, "0.000"), (5, 1, 5, "0.938"), (10, 2, 9, "0.979"), (100, 40, 61, "0.965")]
        {
            let found = Estimate::median((1..=n).rev().map(f64::from)).unwrap();
            assert_eq!((found.low, found.high), (low.into(), high.into()));
            assert_eq!(format!("{:.3}", found.confidence + 1e-9), confidence);
        }
    }
}
