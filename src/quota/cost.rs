//! What a run has cost.

use crate::agent::{Cost, CostBasis, Observed};
use crate::config::Config;

/// What the agent reported, or else an estimate from its tokens.
pub fn of(observed: &Observed, config: &Config) -> Option<Cost> {
    let prices = &config.codex;
    let estimate = observed.tokens.map(|tokens| {
        let parts = [
            (tokens.input, prices.input_usd_per_mtok),
            (tokens.cached_input, prices.cached_input_usd_per_mtok),
            (tokens.output, prices.output_usd_per_mtok),
        ];
        Cost {
            usd: parts.iter().map(|(count, price)| *count as f64 * price).sum::<f64>() / 1e6,
            basis: CostBasis::Estimated,
            billed: observed.billed,
        }
    });
    observed.cost.or(estimate)
}

/// Claude Code keeps to its cap itself, so only an estimate counts.
pub fn has_passed(cap_usd: f64, observed: &Observed, config: &Config) -> bool {
    of(observed, config)
        .is_some_and(|cost| cost.basis == CostBasis::Estimated && cost.usd > cap_usd)
}

/// Whole ten-thousandths, so that no float's tail ends up on a command line.
pub fn as_cap(usd: f64) -> f64 {
    (usd * 1e4 + 1e-6).floor().max(1.0) / 1e4
}
