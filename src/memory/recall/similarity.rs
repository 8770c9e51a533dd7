//! How like a query each candidate is, and the gate: whether that stands out from chance.
//!
//! Chance is what the query's fourth to thirteenth best candidates reach. Near-copies of the best
//! ones are left out of that, and an empty place counts as a typical unrelated text. So the gate
//! works with one situation in the store, and with twenty of the same. docs/memory.md has the
//! measurements.

use crate::memory::tables::index::{Situation, SituationId, Survey};
use crate::text::grams::Grams;

/// Rarity is counted as if the store had this many more situations, which steadies a small one.
const UNSEEN: f32 = 200.0;
const RARITY_POWER: f32 = 1.3;
const NEAR_COPY: f32 = 0.75;
const LEADERS: usize = 3;
const CROWD: usize = 10;
/// The share of an embedding in the similarity, where there is one.
const DENSE_SHARE: f32 = 0.35;
const CJK_DENSE_SHARE: f32 = 0.2;

/// The similarity of an unrelated text by grams, and the most that chance is ever taken to reach.
const UNRELATED: f32 = 0.12;
const MAX_CHANCE: f32 = 0.5;
/// CJK texts share more by chance, since single characters count.
const MARGIN: f32 = 0.275;
const CJK_MARGIN: f32 = 0.32;
const CJK_DENSE_MARGIN: f32 = 0.33;
/// By embedding alone, a candidate must lead the runner-up by this much.
const LEAD_ACROSS_SCRIPTS: f32 = 0.16;
const LEAD: f32 = 0.3;

pub struct Candidate {
    pub situation: Situation,
    /// The cosine of the embeddings, if both have one.
    pub dense: Option<f32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub situation: SituationId,
    pub similarity: f32,
    pub passes: bool,
}

pub struct Query<'a> {
    pub grams: &'a Grams,
    pub is_cjk: bool,
    pub survey: &'a Survey,
    /// The cosine that the embedder gives to the nearest of some unrelated texts.
    pub unrelated_cosine: f32,
    /// The person's own gate: a plain least similarity.
    pub threshold: Option<f64>,
}

impl Query<'_> {
    /// Each gram's weight, when `counts` situations have it.
    pub fn weights(&self, counts: &[u32]) -> Vec<f32> {
        let all = self.survey.situations as f32 + UNSEEN;
        let rarity = |count: u32| ((all + 1.0) / (count as f32 + 0.5)).ln().powf(RARITY_POWER);
        self.grams
            .0
            .iter()
            .zip(counts)
            .map(|((_, weight), count)| weight * rarity(*count))
            .collect()
    }

    /// The candidates, best first.
    pub fn judge(&self, mut candidates: Vec<Candidate>) -> Vec<Hit> {
        candidates.sort_by_key(|candidate| -candidate.situation.id);
        let first = self.ranked(&candidates, &self.survey.counts);
        // For each candidate, the leader of which it is a near-copy.
        let mut leaders = Vec::<usize>::new();
        let mut copy_of = vec![None; candidates.len()];
        let mut counts = self.survey.counts.clone();
        for (place, _) in &first {
            let grams = &candidates[*place].situation.grams;
            copy_of[*place] = leaders
                .iter()
                .copied()
                .find(|leader| grams.cosine(&candidates[*leader].situation.grams) >= NEAR_COPY);
            match copy_of[*place] {
                // Twenty copies must not make their words look common.
                Some(_) => {
                    self.grams.shared_with(grams, |gram, _| counts[gram] = counts[gram].max(2) - 1)
                }
                None if leaders.len() < LEADERS => leaders.push(*place),
                None => {}
            }
        }
        let ranked =
            if counts == self.survey.counts { first } else { self.ranked(&candidates, &counts) };

        let is_dense = candidates.iter().any(|candidate| candidate.dense.is_some());
        let unrelated =
            if is_dense { self.blend(UNRELATED, self.unrelated_cosine * 0.7) } else { UNRELATED };
        let distinct = ranked.iter().filter(|(place, _)| copy_of[*place].is_none());
        let crowd = distinct.skip(LEADERS).map(|(_, similarity)| similarity.max(unrelated));
        let chance =
            crowd.chain(std::iter::repeat(unrelated)).take(CROWD).sum::<f32>() / CROWD as f32;
        let margin = match (self.is_cjk, is_dense) {
            (false, _) => MARGIN,
            (true, false) => CJK_MARGIN,
            (true, true) => CJK_DENSE_MARGIN,
        };
        let bar = chance.min(MAX_CHANCE) + margin;

        let leads = |place: usize| {
            let candidate = &candidates[place];
            let family = copy_of[place].unwrap_or(place);
            let others =
                (0..candidates.len()).filter(|other| copy_of[*other].unwrap_or(*other) != family);
            let runner_up = others
                .filter_map(|other| candidates[other].dense)
                .fold(self.unrelated_cosine, f32::max);
            let lead =
                if candidate.situation.is_cjk == self.is_cjk { LEAD } else { LEAD_ACROSS_SCRIPTS };
            candidate.dense.is_some_and(|dense| dense - runner_up >= lead)
        };
        let judged = ranked.iter().map(|&(place, similarity)| Hit {
            situation: candidates[place].situation.id,
            similarity,
            passes: match self.threshold {
                Some(threshold) => f64::from(similarity) >= threshold,
                None => similarity >= bar || is_dense && leads(place),
            },
        });
        judged.collect()
    }

    fn ranked(&self, candidates: &[Candidate], counts: &[u32]) -> Vec<(usize, f32)> {
        let weights = self.weights(counts);
        let own: f32 =
            self.grams.0.iter().zip(&weights).map(|((_, plain), weight)| plain * weight).sum();
        let similarity = |candidate: &Candidate| {
            let mut sum = 0.0;
            let mut cosine = 0.0;
            self.grams.shared_with(&candidate.situation.grams, |gram, theirs| {
                sum += weights[gram] * theirs;
                cosine += self.grams.0[gram].1 * theirs;
            });
            // A text of only the query's rarest words would otherwise beat the query's own.
            let by_grams =
                if sum > 0.0 { (sum / own).min(0.9 + 0.1 * cosine).min(1.0) } else { 0.0 };
            candidate.dense.map_or(by_grams, |dense| self.blend(by_grams, dense))
        };
        let mut ranked: Vec<(usize, f32)> = candidates.iter().map(similarity).enumerate().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }

    fn blend(&self, by_grams: f32, dense: f32) -> f32 {
        let share = if self.is_cjk { CJK_DENSE_SHARE } else { DENSE_SHARE };
        // Squared, since unrelated texts still have a cosine of about 0.3.
        (1.0 - share) * by_grams + share * dense.clamp(0.0, 1.0).powi(2)
    }
}
