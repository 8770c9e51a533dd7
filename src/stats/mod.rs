//! Numbers with their uncertainty.

use serde::Serialize;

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
        let (value, pull) = (count as f64 / n as f64, Z * Z / n as f64);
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
