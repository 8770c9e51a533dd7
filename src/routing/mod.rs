//! Choosing model and effort. The caller brings the quota.

pub mod estimate;
mod ladder;

pub use ladder::Ladder;

use crate::agent::Effort;
use crate::config::Routing;
use crate::task::{Difficulty, Kind};
use crate::text::tr;

#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub rung: usize,
    pub effort: Effort,
    pub downgraded: bool,
    pub reason: String,
}

/// `weekly_percent` is how much of the weekly quota is used, if that is known.
pub fn route(
    difficulty: Difficulty,
    kind: Option<&Kind>,
    weekly_percent: Option<f64>,
    settings: &Routing,
) -> Route {
    let ladder = Ladder(settings);
    let (needed, effort) = ladder.needed_for(difficulty);
    let model = ladder.at(needed);
    let limit = settings.weekly_downgrade_at;
    let level = difficulty_name(difficulty);
    let usual = tr!(
        "{level} work gets {model} at {effort} effort",
        "難易度「{level}」には {model}（--effort {effort}）を使います"
    );
    let Some(used) = weekly_percent.filter(|used| *used > limit) else {
        return Route { rung: needed, effort, downgraded: false, reason: usual };
    };
    let protected =
        kind.filter(|kind| settings.never_downgrade_tasks.iter().any(|word| kind.is(word)));
    let (rung, consequence) = match protected {
        _ if difficulty == Difficulty::Hard => {
            (needed, tr!("but hard work is never downgraded", "難しい作業は下げません"))
        }
        Some(kind) => {
            (needed, tr!("but {kind} work is never downgraded", "種類「{kind}」の作業は下げません"))
        }
        None if needed <= ladder.floor() => (
            needed,
            tr!(
                "but nothing goes down past {}",
                "{} より下へは下げません",
                settings.hard_floor_model
            ),
        ),
        None => (
            needed - 1,
            tr!("so it goes down one rung, to {}", "1段下げて {} にします", ladder.at(needed - 1)),
        ),
    };
    let reason = tr!(
        "{usual}; the weekly quota is at {used}%, above {limit}%, {consequence}",
        "{usual}。週の使用量が {used}% で {limit}% を超えています。{consequence}"
    );
    Route { rung, effort, downgraded: rung < needed, reason }
}

pub fn difficulty_name(difficulty: Difficulty) -> String {
    match difficulty {
        Difficulty::Routine => tr!("routine", "定型"),
        Difficulty::Clear => tr!("clear", "明確"),
        Difficulty::Normal => tr!("normal", "普通"),
        Difficulty::Hard => tr!("hard", "難しい"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::Difficulty::*;

    fn routed(difficulty: Difficulty, kind: &str, weekly: Option<f64>, floor: &str) -> String {
        let settings = Routing { hard_floor_model: floor.into(), ..Routing::default() };
        let route = route(difficulty, Kind::new(kind).as_ref(), weekly, &settings);
        format!("{} {}", Ladder(&settings).at(route.rung), route.effort)
    }

    #[test]
    fn the_model_goes_down_one_rung_above_the_limit_and_effort_never_does() {
        for (difficulty, calm, tight, tight_without_floor) in [
            (Routine, "haiku low", "haiku low", "haiku low"),
            (Clear, "sonnet medium", "sonnet medium", "haiku medium"),
            (Normal, "opus medium", "sonnet medium", "sonnet medium"),
            (Hard, "opus high", "opus high", "opus high"),
        ] {
            assert_eq!(routed(difficulty, "", None, "sonnet"), calm);
            assert_eq!(routed(difficulty, "", Some(90.0), "sonnet"), calm);
            assert_eq!(routed(difficulty, "", Some(90.1), "sonnet"), tight);
            assert_eq!(routed(difficulty, "", Some(100.0), "haiku"), tight_without_floor);
            assert_eq!(routed(difficulty, "", Some(100.0), "opus"), calm);
            assert_eq!(routed(difficulty, "レビュー対応", Some(100.0), "haiku"), calm);
        }
    }
}
