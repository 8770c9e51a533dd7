//! The planned looks at a study's results, and what each must see.
//!
//! They depend on nothing but the number of passes, so a study that goes on with more money, or a
//! CSV that grows, is still the same test. `tests.rs` measures its error rate.

use statrs::distribution::{ContinuousCDF, Normal};

/// After so many passes, which are one run of each task in each arm.
pub const LOOKS: [u32; 13] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, MAX_PASSES];
pub const MAX_PASSES: u32 = 100;
/// In standard errors. Over all looks, chance passes it about 4% of the time.
const AT_A_LOOK: f64 = 2.47;
/// A budget can end anywhere. This is strict enough to add little to that rate.
const BETWEEN_LOOKS: f64 = 2.9;
/// A true difference is found four times in five if it is this much more than the bound.
const POWER: f64 = 0.8416;

/// The standard errors that a difference must reach. `family` is the number of candidates.
pub fn bound(passes: f64, family: usize) -> f64 {
    // A run that had a fault does not move the look.
    let is_planned = LOOKS.iter().any(|look| (passes / f64::from(*look) - 1.0).abs() < 0.03);
    let alone = if is_planned { AT_A_LOOK } else { BETWEEN_LOOKS };
    let normal = Normal::standard();
    if family > 1 { normal.inverse_cdf(1.0 - normal.sf(alone) / family as f64) } else { alone }
}

/// Whether a difference of `z` standard errors is too far behind, once `share` of the runs that
/// the money buys have been made. It only ever ends a study, so it adds no false gain.
pub fn is_futile(z: f64, share: f64) -> bool {
    // Earlier, a bad start says too little.
    share > 0.1 && z < 2.6 * share - 0.9
}

/// The smallest true difference that is found four times in five.
pub fn detectable(standard_error: f64, family: usize) -> f64 {
    (bound(1.0, family) + POWER) * standard_error
}

/// The first look with at least `passes`. Past the last, it is that many.
pub fn at_or_after(passes: f64) -> u32 {
    LOOKS.into_iter().find(|look| f64::from(*look) >= passes - 1e-9).unwrap_or(passes.ceil() as u32)
}
