//! Collisions as the morning tells them, with an order in which to merge.

use std::path::PathBuf;

use serde::Serialize;

use super::{Together, Waiting};
use crate::task::{Status, Task};
use crate::text::plain::listing;
use crate::text::tr;

/// Its fields are the keys in `morning --json`.
#[derive(Serialize)]
pub struct Advice {
    pub repo: PathBuf,
    pub collisions: Vec<Collision>,
    /// These can be merged as they are, one after the other.
    pub merge_first: Vec<String>,
    /// These will then need mending.
    pub merge_later: Vec<String>,
}

#[derive(Serialize)]
pub struct Collision {
    /// One alone collides with what has been merged since.
    pub tasks: Vec<String>,
    /// They conflict in these.
    pub files: Vec<String>,
    /// With no such files, the check fails. These are its tests, if it names any.
    pub tests: Vec<String>,
}

impl Advice {
    /// `None` if nothing collides.
    pub fn of(waiting: &Waiting) -> Option<Self> {
        let found = waiting.collisions();
        let collision = |(tasks, result): &(Vec<&Task>, &Together)| {
            let (files, tests) = match (*result).clone() {
                Together::Conflicts(files) => (files, vec![]),
                Together::Fails(tests) => (vec![], tests),
                Together::Passes => (vec![], vec![]),
            };
            Collision { tasks: tasks.iter().map(|task| task.id.clone()).collect(), files, tests }
        };
        let collisions: Vec<Collision> = found.iter().map(collision).collect();
        let repo = found.first()?.0.first()?.repo.clone();
        // Those that collide least go first, so that fewest need mending.
        let mut left: Vec<&Task> = waiting.tasks.iter().collect();
        left.sort_by_key(|task| {
            let count = collisions.iter().filter(|it| it.tasks.contains(&task.id)).count();
            (count, task.status() != Status::Verified)
        });
        let mut advice = Self { repo, collisions, merge_first: vec![], merge_later: vec![] };
        let can_go = |task: &Task, left: &[&Task]| {
            left.iter().all(|other| Some(&other.id) != task.spec.after.as_ref())
        };
        while let Some(place) = left.iter().position(|task| can_go(task, &left)) {
            advice.place(left.remove(place));
        }
        Some(advice)
    }

    fn place(&mut self, task: &Task) {
        let is_in = |id: &String| *id == task.id || self.merge_first.contains(id);
        let must_wait = self.collisions.iter().any(|it| it.tasks.iter().all(is_in))
            || task.does_not_fit()
            || task.spec.after.as_ref().is_some_and(|id| self.merge_later.contains(id));
        if must_wait { &mut self.merge_later } else { &mut self.merge_first }.push(task.id.clone());
    }

    /// Every name goes through `quote`.
    pub fn lines(&self, quote: fn(&str) -> String) -> Vec<String> {
        let all = |ids: &[String]| ids.iter().map(|id| quote(id)).collect::<Vec<_>>().join(", ");
        let line = |Collision { tasks, files, tests }: &Collision| {
            let base = (tasks.len() == 1).then(|| tr!(" and the new base", " と新しいベース"));
            let tasks = all(tasks) + &base.unwrap_or_default();
            match files.is_empty() {
                false => tr!(
                    "{tasks} conflict in {}.",
                    "{tasks} は {} で衝突します。",
                    listing(files, quote)
                ),
                true => tr!(
                    "{tasks} pass alone and fail together. {}",
                    "{tasks} は単独では成功し、合わせると失敗します。{}",
                    listing(tests, quote)
                )
                .trim()
                .into(),
            }
        };
        let order = tr!(
            "Merge in this order: {}. That leaves {} to be mended on the new base.",
            "次の順にマージしてください: {}。そのあと {} を新しいベースで直す必要があります。",
            all(&self.merge_first),
            all(&self.merge_later)
        );
        self.collisions
            .iter()
            .map(line)
            .chain((!self.merge_first.is_empty()).then_some(order))
            .collect()
    }
}
