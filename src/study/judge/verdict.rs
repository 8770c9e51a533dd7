//! The rules that turn differences into a decision, and say when a study can stop.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::effects::{Effects, SLACK};
use super::{Role, looks};
use crate::config::values::not_negative;
use crate::stats::contrast::{Contrast, Interval};
use crate::stats::inference::Z_90;
use crate::text::tr;

/// A smaller saving is no reason for a change. It also keeps chance from showing one.
const LEAST_SAVING: f64 = 0.02;
/// With a gain of so many standard errors, a dearer arm may yet prove to be a trade-off.
const PROMISING: f64 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub fixes_defect: bool,
    /// Also for the share of runs that break no existing test.
    #[serde(deserialize_with = "not_negative")]
    pub max_f2p_drop_pp: f64,
    #[serde(deserialize_with = "not_negative")]
    pub max_cost_rise_percent: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Adopt,
    Reject,
    Inconclusive,
    TradeOff,
}

/// What a verdict comes from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ground {
    NoRuns,
    PassesFewerTests,
    BreaksExistingTests,
    MeetsExpectationsLess,
    ChangesNothing,
    CostsMore,
    Gain,
    GainAtACost,
    Saving,
    FixesDefect,
    GainOnOneTask,
    GainVanishesOnHoldout,
    GainAtUnknownCost,
    GainWithPossibleHarm,
    SavingWithPossibleHarm,
    SavingWithoutGuard,
    NothingShown,
}

/// How a figure stands to its limit, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// The whole interval is within it.
    Proven,
    Holds,
    Unknown,
    /// Past it, and no different from no change.
    ExceededByNoise,
    Exceeded,
    ClearlyExceeded,
}

pub struct Decision {
    pub ground: Ground,
    pub f2p: Standing,
    /// `None` with no existing tests.
    pub intact: Option<Standing>,
    pub p2p: Option<Standing>,
    pub cost: Standing,
    /// The worst of what must not fall.
    harm: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Decided,
    /// The money that is left would hardly bring a decision.
    Futile,
}

impl Default for Rules {
    fn default() -> Self {
        Self { fixes_defect: false, max_f2p_drop_pp: 5.0, max_cost_rise_percent: 10.0 }
    }
}

impl Rules {
    pub fn max_drop(&self) -> f64 {
        self.max_f2p_drop_pp / 100.0
    }
}

impl Ground {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Gain | Self::Saving | Self::FixesDefect => Verdict::Adopt,
            Self::PassesFewerTests
            | Self::BreaksExistingTests
            | Self::MeetsExpectationsLess
            | Self::ChangesNothing
            | Self::CostsMore => Verdict::Reject,
            Self::GainAtACost => Verdict::TradeOff,
            _ => Verdict::Inconclusive,
        }
    }
}

impl Decision {
    pub fn of(effects: &Effects, rules: &Rules, role: Role) -> Self {
        let intervals = effects.intervals;
        let drop = |(contrast, interval)| of_a_drop(contrast, interval, rules.max_drop());
        let f2p = effects.f2p.zip(intervals.f2p).map_or(Standing::Unknown, drop);
        let intact = effects.intact.zip(intervals.intact).map(drop);
        let p2p = effects.p2p.zip(intervals.p2p).map(drop);
        let active = effects.active.zip(intervals.active).map(drop);
        let cost = of_the_cost(effects, 1.0 + rules.max_cost_rise_percent / 100.0);
        let met = effects.score.zip(intervals.score).filter(|_| !effects.is_on_tests).map(drop);
        // A bare prompt has no F2P tests.
        let solving = (effects.is_on_tests || effects.f2p.is_some()).then_some(f2p);
        let guards = [solving, intact, p2p, met, active];
        let harm = guards.into_iter().flatten().max().unwrap_or(Standing::Unknown);
        let gains = intervals.score.is_some_and(|score| score.low > 0.0);
        let gain = gains.then(|| match () {
            _ if effects.rests_on.is_some() => Ground::GainOnOneTask,
            _ if effects.vanishes_on_holdout => Ground::GainVanishesOnHoldout,
            _ if harm > Standing::Holds => Ground::GainWithPossibleHarm,
            _ if cost == Standing::Unknown => Ground::GainAtUnknownCost,
            _ if cost > Standing::Holds => Ground::GainAtACost,
            _ => Ground::Gain,
        });
        let saves = cost <= Standing::Holds
            && intervals.cost_ratio.is_some_and(|ratio| ratio.high < 1.0 - LEAST_SAVING);
        let is_harmless = harm <= Standing::Holds && cost <= Standing::Holds;
        let has_sole_gain =
            effects.rests_on.is_some() && effects.score.is_some_and(|it| it.z(0.0) > Z_90);
        let ground = match gain {
            _ if effects.score.is_none() => Ground::NoRuns,
            _ if intact.max(p2p) == Some(Standing::ClearlyExceeded) => Ground::BreaksExistingTests,
            _ if f2p == Standing::ClearlyExceeded => Ground::PassesFewerTests,
            _ if met == Some(Standing::ClearlyExceeded) => Ground::MeetsExpectationsLess,
            _ if active == Some(Standing::ClearlyExceeded) => Ground::ChangesNothing,
            Some(ground @ (Ground::Gain | Ground::GainAtACost)) => ground,
            _ if cost == Standing::ClearlyExceeded => Ground::CostsMore,
            _ if saves && harm == Standing::Proven && effects.can_show_worse_work => Ground::Saving,
            _ if rules.fixes_defect && role == Role::Candidate && is_harmless => {
                Ground::FixesDefect
            }
            Some(ground) => ground,
            None if saves && !effects.can_show_worse_work => Ground::SavingWithoutGuard,
            None if saves => Ground::SavingWithPossibleHarm,
            None if has_sole_gain => Ground::GainOnOneTask,
            None => Ground::NothingShown,
        };
        Self { ground, f2p, intact, p2p, cost, harm }
    }

    /// At a look. `share` is the part of the affordable passes that has been run, if it is known.
    pub fn stop(&self, effects: &Effects, rules: &Rules, share: Option<f64>) -> Option<Stop> {
        let z = |contrast: Option<Contrast>, shift: f64| contrast.map(|it| it.z(shift));
        let gain = z(effects.score, 0.0).filter(|_| effects.rests_on.is_none()).unwrap_or(0.0);
        let is_decided = match self.ground {
            Ground::CostsMore => gain < PROMISING,
            // Nothing but the runs can show that the declared fix does no harm.
            Ground::FixesDefect => self.harm == Standing::Proven,
            Ground::GainVanishesOnHoldout | Ground::GainAtUnknownCost => true,
            ground => ground.verdict() != Verdict::Inconclusive,
        };
        let safety = z(effects.f2p.or(effects.score), -rules.max_drop()).unwrap_or(0.0);
        let cost = effects.cost.filter(|_| effects.can_show_worse_work);
        let saving = z(cost, (1.0 - LEAST_SAVING).ln()).map_or(0.0, |z| -z);
        let best = gain.max(if rules.fixes_defect { safety } else { safety.min(saving) });
        match () {
            _ if is_decided => Some(Stop::Decided),
            _ => share.is_some_and(|share| looks::is_futile(best, share)).then_some(Stop::Futile),
        }
    }
}

/// To reject takes less than to adopt, as the limit already stands between it and no change.
fn of_a_drop(contrast: Contrast, interval: Interval, limit: f64) -> Standing {
    let floor = -limit - SLACK;
    let high = contrast.interval(Z_90).high;
    match () {
        _ if interval.low >= floor => Standing::Proven,
        _ if contrast.value >= floor => Standing::Holds,
        _ if high < floor => Standing::ClearlyExceeded,
        _ if high < 0.0 => Standing::Exceeded,
        _ => Standing::ExceededByNoise,
    }
}

/// The limit is on a typical run and on the sum, so that no dear task hides or is hidden.
fn of_the_cost(effects: &Effects, limit: f64) -> Standing {
    let Some((cost, ratio)) = effects.cost.zip(effects.intervals.cost_ratio) else {
        return Standing::Unknown;
    };
    // Costs are often saved with four decimals, which moves their ratios.
    let limit = limit + 1e-4;
    let low = cost.interval(Z_90).low.exp();
    let total = effects.cost_change.map_or(f64::INFINITY, |change| 1.0 + change);
    match () {
        _ if low > limit => Standing::ClearlyExceeded,
        _ if ratio.value.max(total) > limit && low > 1.0 => Standing::Exceeded,
        _ if ratio.value.max(total) > limit => Standing::ExceededByNoise,
        _ if ratio.high > limit => Standing::Holds,
        _ => Standing::Proven,
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&match self {
            Self::Adopt => tr!("adopt", "採用"),
            Self::Reject => tr!("reject", "不採用"),
            Self::Inconclusive => tr!("inconclusive", "判断保留"),
            Self::TradeOff => tr!("trade-off", "トレードオフ"),
        })
    }
}
