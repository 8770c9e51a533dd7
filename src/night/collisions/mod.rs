//! Finished branches that conflict with each other, or pass alone and fail together.

mod findings;
pub mod order;
mod trial;

use std::collections::BTreeMap;

use anyhow::Result;

pub use findings::Together;
use findings::{Findings, Group, pairs};

use super::context::Context;
use super::pull_requests::cleanup;
use super::scheduler::readiness;
use crate::exec::Cancelled;
use crate::store::key_value;
use crate::system::git::Git;
use crate::task::{Branch, Task, queue};
use crate::workspace::changes;
use crate::workspace::merge::Merge;

/// The pairs grow with the square of this.
const MAX_BRANCHES: usize = 20;
/// In one tick, for one project.
const MAX_TRIALS: usize = 30;

/// The finished work that waits to be merged into one branch of a project, oldest first.
pub struct Waiting {
    pub tasks: Vec<Task>,
    key: String,
    findings: Findings,
}

/// Each set that can have a collision, with their conflicts. This runs no check.
pub fn survey(night: Context) -> Result<Vec<Waiting>> {
    let mut tasks = queue::active(night.db)?;
    // A branch with no PR needs nothing else of a tick, but keeps its worktree.
    for task in cleanup::with_a_worktree(night) {
        tasks.extend((!task.is_active()).then_some(task));
    }
    tasks.retain(|task| task.is_done() && task.is_open() && !task.spec.is_self_review);
    tasks.sort_by_key(|task| task.created_at);
    let mut by_target: BTreeMap<String, Vec<Task>> = BTreeMap::new();
    for task in &tasks {
        let key = format!("collisions {} {}", task.project, final_target(task, &tasks));
        by_target.entry(key).or_default().push(task.clone());
    }
    let mut all = vec![];
    for (key, mut tasks) in by_target {
        tasks.drain(..tasks.len().saturating_sub(MAX_BRANCHES));
        let stored = key_value::get(night.db, &key)?.and_then(|it| serde_json::from_str(&it).ok());
        if tasks.len() == 1 && stored.is_none() {
            continue;
        }
        let mut waiting = Waiting { tasks, key, findings: stored.unwrap_or_default() };
        // A branch may be gone with its commits, or the whole repository.
        match waiting.find_conflicts(night) {
            Ok(()) => all.push(waiting),
            Err(error) => night.say_error(&waiting.tasks[0], &error),
        }
    }
    Ok(all)
}

/// Runs the checks on one merge of branches, and says whether there was one to try. `trials` counts
/// them for each set through a tick.
pub fn try_next(night: Context, trials: &mut BTreeMap<String, usize>) -> Result<bool> {
    for mut waiting in survey(night)? {
        let count = trials.entry(waiting.key.clone()).or_default();
        let can_be_tried = |task: &&Task| {
            task.current_proof().is_some_and(|proof| !proof.is_wanting())
                && !task.does_not_fit()
                && !readiness::is_taken(night.paths, task)
        };
        let heads: Vec<String> = waiting.tasks.iter().filter(can_be_tried).map(head).collect();
        let next = waiting.findings.next(&heads).filter(|_| *count < MAX_TRIALS);
        let Some(group) = next else { continue };
        *count += 1;
        let mut members = waiting.members(&group);
        // The first one's log gets the run.
        members.sort_by_key(|task| &task.id);
        match trial::run(night, &members) {
            Ok(result) => {
                waiting.findings.add(group, result);
                waiting.save(night)?;
            }
            Err(error) => {
                if !error.is::<Cancelled>() {
                    night.say_error(members[0], &error);
                }
                *count = MAX_TRIALS;
            }
        }
        return Ok(true);
    }
    Ok(false)
}

impl Waiting {
    /// Each with the tasks that collide.
    pub fn collisions(&self) -> Vec<(Vec<&Task>, &Together)> {
        self.findings.collisions().map(|(group, result)| (self.members(group), result)).collect()
    }

    fn members(&self, group: &Group) -> Vec<&Task> {
        self.tasks.iter().filter(|task| group.contains(&head(task))).collect()
    }

    fn find_conflicts(&mut self, night: Context) -> Result<()> {
        let heads: Group = self.tasks.iter().map(head).collect();
        if self.findings.merged == heads {
            return Ok(());
        }
        let repo = Git::at(&self.tasks[0].repo);
        let target = format!("refs/heads/{}", final_target(&self.tasks[0], &self.tasks));
        // A PR is proven again on its new base, which says more.
        let has_prs = self.tasks.iter().any(|task| task.pr().is_some());
        let is_in_base = |head: &str| !has_prs && repo.is_ancestor(head, &target).unwrap_or(false);
        self.findings.keep_only(&heads, is_in_base);
        let with_paths = |branch: &Branch| {
            Ok((branch.head.clone(), changes::paths(&repo, &branch.base, &branch.head)?))
        };
        let branches = self.tasks.iter().filter_map(Task::branch).map(with_paths);
        for ((a, in_a), (b, in_b)) in pairs(&branches.collect::<Result<Vec<_>>>()?) {
            let pair: Group = [a.clone(), b.clone()].into();
            if pair.is_subset(&self.findings.merged) || in_a.is_disjoint(in_b) {
                continue;
            }
            // Elsewhere it is their bases that differ.
            let mut paths = Merge::of(&repo, a, b, None)?.conflicts;
            paths.retain(|path| in_a.contains(path) && in_b.contains(path));
            if !paths.is_empty() {
                self.findings.add(pair, Together::Conflicts(paths));
            }
        }
        self.findings.merged = heads;
        self.save(night)
    }

    fn save(&self, night: Context) -> Result<()> {
        key_value::set(night.db, &self.key, &serde_json::to_string(&self.findings)?).map(drop)
    }
}

fn head(task: &Task) -> String {
    task.branch().map(|branch| branch.head.clone()).unwrap_or_default()
}

/// A task that comes after another ends up where that one does.
fn final_target<'a>(task: &'a Task, all: &'a [Task]) -> &'a str {
    let earlier = all.iter().find(|it| Some(&it.id) == task.spec.after.as_ref());
    earlier.map_or(task.branch().map_or("", |it| &it.target), |it| final_target(it, all))
}
