//! When a study's tasks must be frozen anew.

use std::fmt;

use serde::Serialize;

use super::comparison::Comparison;
use super::effects::SLACK;
use super::verdict::Verdict;
use crate::text::tr;

/// A sign that results on the frozen tasks no longer mean what they did.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "reason", content = "of", rename_all = "snake_case")]
pub enum Refreeze {
    VerifierChanged(String),
    TasksChanged,
    NoiseExceedsEffect(String),
    GainVanishedOnHoldout(String),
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
            pair.effects
                .vanishes_on_holdout
                .then(|| Self::GainVanishedOnHoldout(pair.candidate.clone())),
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
