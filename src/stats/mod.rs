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
