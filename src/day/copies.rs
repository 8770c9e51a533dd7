//! Which lines of plan.md are copies of one piece of work, as a list that is carried from day to
//! day has.

use std::collections::HashMap;

use jiff::civil::Date;

use super::items::Seen;
use super::plan_file::{Line, PlanFile};
use crate::text::plain;
use crate::text::words::is_same_work;

pub struct Group {
    context: String,
    /// The copy that says how it stands: the one under the latest day up to today.
    pub current: usize,
    pub lines: Vec<usize>,
}

impl Group {
    pub fn seen<'a>(&'a self, file: &'a PlanFile) -> Seen<'a> {
        let line = &file.lines[self.current];
        let ticks = self.lines.iter().filter(|index| file.lines[**index].ticked).count() as u32;
        Seen {
            text: &line.title,
            context: &self.context,
            open: !line.ticked,
            ticks,
            estimate_minutes: line.tags.estimate_minutes,
        }
    }
}

pub fn group(file: &PlanFile, today: Date) -> Vec<Group> {
    let day = |index: usize| {
        file.lines[index].when.map(|when| when.date(today)).filter(|date| *date <= today)
    };
    let mut groups = by_equal_words(file);
    for group in &mut groups {
        group.current = group
            .lines
            .iter()
            .copied()
            .max_by_key(|index| (day(*index), !file.lines[*index].ticked))
            .unwrap_or(group.current);
    }
    // The latest day's copy may have been reworded, while the day before still has it open.
    let mut days: Vec<Date> = groups.iter().filter_map(|group| day(group.current)).collect();
    days.sort();
    days.dedup();
    let [.., before, latest] = days[..] else { return groups };
    let is_left_over =
        |group: &mut Group| day(group.current) == Some(before) && !file.lines[group.current].ticked;
    for old in groups.extract_if(.., is_left_over).collect::<Vec<_>>() {
        let is_its_copy = |new: &&mut Group| {
            new.lines.iter().all(|index| day(*index) == Some(latest))
                && is_same_work(&file.lines[new.current].title, &file.lines[old.current].title)
        };
        match groups.iter_mut().filter(|new| new.context == old.context).find(is_its_copy) {
            Some(new) => new.lines.extend(old.lines),
            None => groups.push(old),
        }
    }
    groups
}

/// Equal words under different parents or projects are different work, and so are two that stand
/// open side by side under different headings. A copy with no context joins its original, if there
/// is only one.
fn by_equal_words(file: &PlanFile) -> Vec<Group> {
    let mut by_title: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, line) in file.lines.iter().enumerate().filter(|(_, line)| line.is_task) {
        by_title.entry(plain::fold(&line.title)).or_default().push(index);
    }
    let mut groups = vec![];
    for same_title in by_title.into_values() {
        let open =
            || same_title.iter().map(|index| &file.lines[*index]).filter(|line| !line.ticked);
        let context = |line: &Line| {
            let has_twin = open()
                .any(|other| other.when == line.when && other.heading_title != line.heading_title);
            let parents = file.parents_of(line).map(|index| file.lines[index].title.as_str());
            plain::fold(
                &parents
                    .chain(line.project())
                    .chain(has_twin.then_some(line.heading_title.as_str()))
                    .collect::<Vec<_>>()
                    .join("\n"),
            )
        };
        let mut copies: Vec<(usize, String)> =
            same_title.iter().map(|index| (*index, context(&file.lines[*index]))).collect();
        copies.sort_by_key(|(_, context)| context.is_empty());
        let mut found: Vec<Group> = vec![];
        for (index, context) in copies {
            let joins_any = found.len() == 1 && context.is_empty();
            match found.iter_mut().find(|group| joins_any || group.context == context) {
                Some(group) => group.lines.push(index),
                None => found.push(Group { context, current: index, lines: vec![index] }),
            }
        }
        groups.extend(found);
    }
    groups.sort_by_key(|group| group.current);
    groups
}
