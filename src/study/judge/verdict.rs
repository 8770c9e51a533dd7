//! The rules that turn a comparison into a decision.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Role;
use super::comparison::{Comparison, Verdict};
use crate::config::values::not_negative;
use crate::stats::inference::ALPHA;
use crate::study::wording::points;
use crate::text::tr;

/// A figure that is exactly at its limit must not pass it through rounding.
const SLACK: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub fixes_defect: bool,
    #[serde(deserialize_with = "not_negative")]
    pub max_f2p_drop_pp: f64,
    #[serde(deserialize_with = "not_negative")]
    pub max_cost_rise_percent: f64,
}

/// A sign that results on the frozen tasks no longer mean what they did.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "reason", content = "of", rename_all = "snake_case")]
pub enum Refreeze {
    VerifierChanged(String),
    TasksChanged,
    NoiseExceedsEffect(String),
    GainVanishedOnHoldout(String),
}

impl Default for Rules {
    fn default() -> Self {
        Self { fixes_defect: false, max_f2p_drop_pp: 5.0, max_cost_rise_percent: 10.0 }
    }
}

/// How a figure stands to its limit.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Holds,
    Unknown,
    ExceededWithinNoise,
    Exceeded,
}

pub fn of(pair: &Comparison, rules: &Rules) -> (Verdict, Vec<String>) {
    if pair.tasks == 0 {
        let reason = tr!(
            "No task has a result in both arms.",
            "両方のアームに結果のあるタスクがありません。"
        );
        return (Verdict::Inconclusive, vec![reason]);
    }
    let Rules { max_f2p_drop_pp: max_drop, max_cost_rise_percent: max_rise, .. } = *rules;
    let f2p = standing(pair.f2p_diff.map(|diff| -diff), max_drop, pair.noise.f2p);
    let cost = standing(pair.cost_change, max_rise, pair.noise.cost_change);
    let f2p_diff = pair.f2p_diff.map_or("?".into(), points);
    let cost_change = pair
        .cost_change
        .map_or(tr!("unknown", "不明"), |change| format!("{:+.1}%", change * 100.0 + 0.0));
    let mut reasons = vec![
        tr!(
            "Raw F2P {f2p_diff}, against a limit of -{max_drop} pp: {f2p}.",
            "素の F2P は {f2p_diff}（下限 -{max_drop} pp）: {f2p}。"
        ),
        tr!(
            "Cost {cost_change}, against a limit of +{max_rise}%: {cost}.",
            "費用は {cost_change}（上限 +{max_rise}%）: {cost}。"
        ),
    ];
    if [f2p, cost].contains(&Standing::Exceeded) {
        return (Verdict::Reject, reasons);
    }
    let is_shown = |p: Option<f64>| p.is_some_and(|p| p < ALPHA);
    let gains = is_shown(pair.score_p_holm) && pair.score_diff > Some(0.0);
    let grounds = [
        (
            rules.fixes_defect && pair.role == Role::Candidate,
            tr!("You declared that it fixes a defect.", "不具合を直す変更だと宣言されています。"),
        ),
        (
            is_shown(pair.cost_p_holm) && pair.cost_diff_usd < Some(0.0),
            tr!("The saving is significant.", "費用の削減は有意です。"),
        ),
        (
            gains && !vanishes_on_holdout(pair),
            tr!("The gain in score is significant.", "スコアの向上は有意です。"),
        ),
    ];
    let grounds: Vec<String> =
        grounds.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text).collect();
    let adopts = !grounds.is_empty() && [f2p, cost] == [Standing::Holds; 2];
    if grounds.is_empty() {
        reasons.push(if gains {
            tr!("The gain does not show on the hold-out.", "向上がホールドアウトでは見られません。")
        } else {
            tr!(
                "Neither a gain nor a saving is shown, and no defect is declared fixed.",
                "向上も削減も示されておらず、不具合の修正も宣言されていません。"
            )
        });
    }
    reasons.extend(grounds);
    (if adopts { Verdict::Adopt } else { Verdict::Inconclusive }, reasons)
}

/// `harm` and `noise` are shares, and `limit` is in per cent.
fn standing(harm: Option<f64>, limit: f64, noise: Option<f64>) -> Standing {
    match harm.map(|harm| harm - limit / 100.0 - SLACK) {
        None => Standing::Unknown,
        Some(..=0.0) => Standing::Holds,
        Some(excess) if noise.is_some_and(|noise| excess > noise) => Standing::Exceeded,
        Some(_) => Standing::ExceededWithinNoise,
    }
}

fn vanishes_on_holdout(pair: &Comparison) -> bool {
    pair.tuned_f2p_diff > Some(SLACK) && pair.holdout_f2p_diff.is_some_and(|diff| diff <= SLACK)
}

impl Refreeze {
    pub(super) fn of(pair: &Comparison) -> Vec<Self> {
        // A decision that rests on the cost or on a limit is an effect, whatever the score did.
        let is_drowned = pair.noise.from_reruns
            && pair.verdict == Verdict::Inconclusive
            && pair
                .noise
                .score
                .zip(pair.score_diff)
                .is_some_and(|(noise, diff)| noise > diff.abs() + SLACK);
        let signs = [
            is_drowned.then(|| Self::NoiseExceedsEffect(pair.candidate.clone())),
            vanishes_on_holdout(pair).then(|| Self::GainVanishedOnHoldout(pair.candidate.clone())),
        ];
        signs.into_iter().flatten().collect()
    }
}

impl fmt::Display for Refreeze {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&match self {
            Self::VerifierChanged(task) => {
                tr!("the verifier of {task} has changed", "{task} の検証内容が変わりました")
            }
            Self::TasksChanged => tr!(
                "the set of tasks or their weights have changed",
                "タスクの集合か重みが変わりました"
            ),
            Self::NoiseExceedsEffect(arm) => {
                tr!(
                    "the noise between reruns exceeds the effect of {arm}",
                    "再実行のばらつきが {arm} の効果を上回っています"
                )
            }
            Self::GainVanishedOnHoldout(arm) => {
                tr!(
                    "the gain of {arm} vanishes on the hold-out",
                    "{arm} の向上がホールドアウトでは消えています"
                )
            }
        })
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&match self {
            Self::Holds => tr!("it holds", "範囲内です"),
            Self::Unknown => tr!("not known", "不明です"),
            Self::ExceededWithinNoise => {
                tr!("exceeded, but perhaps by noise", "超えていますが、ばらつきの可能性があります")
            }
            Self::Exceeded => {
                tr!("exceeded by more than the noise", "ばらつきを上回って超えています")
            }
        })
    }
}
