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
