//! From similar experiences to what to do and what to avoid. All of it is pure.

use serde::{Deserialize, Serialize};

use crate::memory::tables::experience_rows::{ExperienceId, Stored};

const SHOWN_OF_EACH: usize = 2;
const MAX_RECOMMENDATIONS: usize = 3;
/// Steps of one repair differ by less, through the discount alone.
const LEAST_ADVANTAGE: f64 = 0.5;

#[derive(Clone, Debug)]
pub struct Neighbour {
    pub stored: Stored,
    pub similarity: f64,
    pub passes: bool,
}

/// One action, with all the neighbours that took it.
#[derive(Clone, Debug)]
pub struct Pattern<'a> {
    /// The one that speaks for the others.
    pub best: &'a Neighbour,
    pub worked: bool,
    pub figures: Figures,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Figures {
    pub action: String,
    pub key: i64,
    pub experiences: Vec<ExperienceId>,
    pub n: usize,
    pub similarity: f64,
    /// The mean return.
    pub score: f64,
    /// `None` with no other action to compare it with.
    pub advantage: Option<f64>,
}

#[derive(Default)]
pub struct Advice<'a> {
    pub worked: Vec<Pattern<'a>>,
    pub avoid: Vec<Pattern<'a>>,
    pub recommended: Vec<Pattern<'a>>,
}

impl Neighbour {
    /// Its return, lowered by the failures that have followed its injection.
    pub fn score(&self) -> f64 {
        let Stored { went_well, went_badly, experience, .. } = &self.stored;
        let trust = f64::from(1 + went_well) / f64::from(1 + went_well + went_badly);
        experience.score.min(experience.score * trust)
    }

    pub fn has_sunk(&self) -> bool {
        self.stored.went_badly >= 3 + 2 * self.stored.went_well
    }

    fn failed(&self) -> bool {
        self.stored.experience.advice() == Some(false)
    }
}

impl Pattern<'_> {
    fn may_be_recommended(&self) -> bool {
        self.worked && self.best.stored.experience.action.may_be_given()
    }

    fn is_explained(&self) -> bool {
        let experience = &self.best.stored.experience;
        let outcome = &experience.outcome;
        experience.is_imported()
            && outcome.user_feedback.is_some() | outcome.error_summary.is_some()
    }
}

fn rank(similarity: f64, score: f64) -> f64 {
    0.3 * similarity + 0.7 * score / 10.0
}

/// The best `count` neighbours: those past the gate by rank, and then the others by similarity.
pub fn shortlist(mut neighbours: Vec<Neighbour>, count: usize) -> Vec<Neighbour> {
    let order = |neighbour: &Neighbour| {
        if neighbour.passes {
            rank(neighbour.similarity, neighbour.score())
        } else {
            neighbour.similarity
        }
    };
    // That the tests passed in the end scores higher than the fix, and helps nobody.
    let class =
        |neighbour: &Neighbour| (!neighbour.passes, neighbour.stored.experience.outcome.probe);
    neighbours.sort_by(|a, b| class(a).cmp(&class(b)).then(order(b).total_cmp(&order(a))));
    let mut failures: Vec<&Neighbour> =
        neighbours.iter().filter(|neighbour| neighbour.passes && neighbour.failed()).collect();
    failures.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
    let reserved: Vec<ExperienceId> =
        failures.iter().take(places_for_failures(count)).map(|failure| failure.stored.id).collect();
    let mut free = 0..count - reserved.len();
    neighbours.retain(|neighbour| reserved.contains(&neighbour.stored.id) || free.next().is_some());
    neighbours
}

/// Failures have the lowest scores, and would always be the first to fall off a list.
fn places_for_failures(count: usize) -> usize {
    (count / 2).min(SHOWN_OF_EACH)
}

/// The actions among the neighbours that passed the gate and have a known outcome, by rank.
pub fn patterns(neighbours: &[Neighbour]) -> Vec<Pattern<'_>> {
    let known = neighbours
        .iter()
        .filter(|neighbour| neighbour.passes && neighbour.stored.experience.advice().is_some());
    let mut keyed: Vec<(i64, &Neighbour)> =
        known.map(|neighbour| (neighbour.stored.experience.action.key(), neighbour)).collect();
    keyed.sort_by(|(a, ours), (b, theirs)| {
        a.cmp(b)
            .then(theirs.similarity.total_cmp(&ours.similarity))
            .then(theirs.stored.id.cmp(&ours.stored.id))
    });
    let mean = |some: &[(i64, &Neighbour)]| {
        some.iter().map(|(_, neighbour)| neighbour.score()).sum::<f64>() / some.len() as f64
    };
    let overall = mean(&keyed);
    let groups = keyed.chunk_by(|a, b| a.0 == b.0).filter_map(|same| {
        let n = same.len();
        let score = mean(same);
        let worked =
            score > 0.0 && same.iter().filter(|(_, neighbour)| neighbour.failed()).count() * 2 <= n;
        let best = same.iter().find(|(_, neighbour)| neighbour.failed() != worked)?.1;
        let figures = Figures {
            action: best.stored.experience.action.label(),
            key: same[0].0,
            experiences: same.iter().map(|(_, neighbour)| neighbour.stored.id).collect(),
            n,
            similarity: best.similarity,
            score,
            advantage: (n < keyed.len()).then(|| (score - overall) * n as f64 / (n as f64 + 1.0)),
        };
        Some(Pattern { best, worked, figures })
    });
    let mut patterns: Vec<Pattern> = groups.collect();
    let order = |pattern: &Pattern| rank(pattern.figures.similarity, pattern.figures.score);
    patterns.sort_by(|a, b| {
        order(b).total_cmp(&order(a)).then(b.best.stored.id.cmp(&a.best.stored.id))
    });
    patterns
}

/// What to say, from at most `count` patterns, and without those that were `shown` before.
pub fn advise<'a>(neighbours: &'a [Neighbour], count: usize, shown: &[i64]) -> Advice<'a> {
    let (mut worked, mut avoid): (Vec<_>, Vec<_>) =
        patterns(neighbours).into_iter().partition(|pattern| pattern.worked);
    worked.retain(|pattern| pattern.may_be_recommended() && !pattern.best.has_sunk());
    // A warning helps only beside something to do instead, or with the reason that it came with.
    let is_new = |pattern: &Pattern| !shown.contains(&pattern.figures.key);
    if !worked.iter().take(SHOWN_OF_EACH).any(is_new) {
        avoid.retain(Pattern::is_explained);
    }
    // The closest and the worst come first.
    let harm = |pattern: &Pattern| rank(pattern.figures.similarity, -pattern.figures.score);
    avoid.sort_by(|a, b| harm(b).total_cmp(&harm(a)));
    avoid.truncate(if worked.is_empty() {
        count.min(SHOWN_OF_EACH)
    } else {
        places_for_failures(count)
    });
    worked.truncate(count - avoid.len());

    let advantage = |pattern: &Pattern| pattern.figures.advantage.unwrap_or(0.0);
    let mut recommended: Vec<Pattern> =
        worked.iter().filter(|pattern| advantage(pattern) >= LEAST_ADVANTAGE).cloned().collect();
    recommended.sort_by(|a, b| advantage(b).total_cmp(&advantage(a)));
    recommended.truncate(MAX_RECOMMENDATIONS);
    worked.truncate(SHOWN_OF_EACH);
    // Once the best has been said, the next best is not worth saying in its place.
    for list in [&mut worked, &mut avoid, &mut recommended] {
        list.retain(is_new);
    }
    Advice { worked, avoid, recommended }
}
