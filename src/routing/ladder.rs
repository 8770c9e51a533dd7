//! The ladder of models.

use crate::agent::Effort;
use crate::config::Routing;
use crate::task::Difficulty;

/// The models from the cheapest to the strongest.
pub struct Ladder<'a>(pub &'a Routing);

impl<'a> Ladder<'a> {
    /// Where `model` stands, by its alias or by an id that contains the alias.
    pub fn rung_of(&self, model: &str) -> Option<usize> {
        let rungs = &self.0.model_ladder;
        let model = model.to_lowercase();
        rungs
            .iter()
            .position(|rung| rung.to_lowercase() == model)
            .or_else(|| rungs.iter().rposition(|rung| model.contains(&rung.to_lowercase())))
    }

    pub fn at(&self, rung: usize) -> &'a str {
        &self.0.model_ladder[rung.min(self.top())]
    }

    pub fn floor(&self) -> usize {
        self.rung_of(&self.0.hard_floor_model).unwrap_or(0)
    }

    pub fn above(&self, model: &str) -> Option<&'a str> {
        self.0.model_ladder.get(self.rung_of(model)? + 1).map(String::as_str)
    }

    /// The rung and effort that work of this difficulty needs. A ladder of other names or of
    /// another length uses the places that haiku, sonnet and opus have on the default one.
    pub fn needed_for(&self, difficulty: Difficulty) -> (usize, Effort) {
        let (alias, place, effort) = match difficulty {
            Difficulty::Routine => ("haiku", 0, Effort::Low),
            Difficulty::Clear => ("sonnet", self.top().div_ceil(2), Effort::Medium),
            Difficulty::Normal => ("opus", self.top(), Effort::Medium),
            Difficulty::Hard => ("opus", self.top(), Effort::High),
        };
        (
            self.0
                .model_ladder
                .iter()
                .position(|rung| rung.to_lowercase().contains(alias))
                .unwrap_or(place),
            effort,
        )
    }

    fn top(&self) -> usize {
        self.0.model_ladder.len() - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letter_case_does_not_move_the_floor() {
        let model_ladder = ["Small", "Mid", "Big"].map(String::from).into();
        assert_eq!(
            Ladder(&Routing { model_ladder, hard_floor_model: "Mid".into(), ..Routing::default() })
                .floor(),
            1
        );
    }
}
