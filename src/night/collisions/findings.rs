//! What is known of a project's branches together, and which of them to try next. Pure.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Branches, by their heads.
pub type Group = BTreeSet<String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Together {
    Passes,
    /// With the files.
    Conflicts(Vec<String>),
    /// With the tests, if the check names any.
    Fails(Vec<String>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// Each pair of these has been merged.
    pub merged: Group,
    found: Vec<(Group, Together)>,
}

impl Findings {
    pub fn add(&mut self, group: Group, result: Together) {
        self.found.push((group, result));
    }

    /// What has passed still says something of the rest of its group. What has failed does only if
    /// the others are in the base now.
    pub fn keep_only(&mut self, heads: &Group, is_in_base: impl Fn(&str) -> bool) {
        self.merged.retain(|head| heads.contains(head));
        self.found.retain_mut(|(group, result)| {
            let passes = *result == Together::Passes;
            let holds = passes || group.difference(heads).all(|head| is_in_base(head));
            group.retain(|head| heads.contains(head));
            holds && group.len() > usize::from(passes)
        });
    }

    /// Those that no smaller one explains.
    pub fn collisions(&self) -> impl Iterator<Item = &(Group, Together)> {
        self.bad()
            .filter(|(group, _)| !self.bad().any(|(it, _)| it != group && it.is_subset(group)))
    }

    /// As many as possible at once, since most nights all pass. A group that has failed is then
    /// tried pair by pair. `heads` are the branches that can be tried.
    pub fn next(&self, heads: &[String]) -> Option<Group> {
        let is_known = |pair: &Group| {
            let mut found = self.found.iter();
            found.any(|(group, it)| {
                group == pair || *it == Together::Passes && pair.is_subset(group)
            })
        };
        let open: Vec<Group> = pairs(heads)
            .map(|(a, b)| [a.clone(), b.clone()].into())
            .filter(|it| !is_known(it))
            .collect();
        let is_suspect = |pair: &&Group| self.collisions().any(|(group, _)| pair.is_subset(group));
        if let Some(pair) = open.iter().find(is_suspect) {
            return Some(pair.clone());
        }
        let mut group = open.first()?.clone();
        for head in heads {
            if group.insert(head.clone()) && self.bad().any(|(bad, _)| bad.is_subset(&group)) {
                group.remove(head);
            }
        }
        Some(group)
    }

    fn bad(&self) -> impl Iterator<Item = &(Group, Together)> {
        self.found.iter().filter(|(_, result)| *result != Together::Passes)
    }
}

pub fn pairs<T>(items: &[T]) -> impl Iterator<Item = (&T, &T)> {
    (0..items.len()).flat_map(move |later| items[..later].iter().map(move |it| (it, &items[later])))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is found where the branches in each of `bad` fail together, and in how many runs.
    fn search(count: u8, bad: &[&str]) -> (Vec<String>, usize) {
        let heads: Vec<String> = (b'a'..b'a' + count).map(|it| char::from(it).into()).collect();
        let mut findings = Findings::default();
        while let Some(group) = findings.next(&heads) {
            let fails = bad.iter().any(|bad| bad.chars().all(|it| group.contains(&it.to_string())));
            findings.add(group, if fails { Together::Fails(vec![]) } else { Together::Passes });
        }
        let found = findings.collisions().map(|(group, _)| group.iter().cloned().collect());
        (found.collect(), findings.found.len())
    }

    #[test]
    fn a_good_night_takes_one_run_and_a_bad_one_is_narrowed_down() {
        assert_eq!(search(12, &[]), (vec![], 1));
        assert_eq!(search(5, &["bd", "ae"]).0, ["bd", "ae"]);
        assert_eq!(search(3, &["abc"]).0, ["abc"]);
    }
}
