//! Drafting today's section of plan.md. Text is only ever inserted.

use std::collections::BTreeSet;

use jiff::civil::Date;

use super::plan_file::{PlanFile, When};
use super::{copies, today};
use crate::config::Config;
use crate::task::{Status, Task};
use crate::text::{plain, tr};

/// Text to insert at a byte of the file.
pub struct Insertion {
    pub at: usize,
    pub text: String,
}

/// What today's section still lacks: the open items of the last day, and one for each of the
/// night's `results`. `None` if it lacks nothing.
pub fn insertion(text: &str, results: &[Task], config: &Config, today: Date) -> Option<Insertion> {
    let body = text.trim_start_matches('\u{feff}');
    let file = today::parse(body, config, today);
    let section = file.sections.iter().rfind(|section| section.when.date(today) == today);
    let mut entries = carried_over(&file, today, section.is_some());
    let is_listed = |task: &Task| {
        let mentions = file.lines.iter().filter(|line| line.written.contains(&reference(task)));
        mentions
            .into_iter()
            .any(|line| !line.ticked || line.when.is_none_or(|when| when.date(today) == today))
    };
    entries.extend(results.iter().filter(|task| !is_listed(task)).filter_map(entry_for));
    if entries.is_empty() {
        return None;
    }
    let entries = entries.join("\n") + "\n";
    let dated: Vec<_> =
        file.sections.iter().filter(|section| section.when != When::Today).collect();
    let heading = format!(
        "{} {today}\n\n",
        "#".repeat(dated.first().map_or(2, |section| section.level).min(6))
    );
    let (at, added) = match (section, &dated[..]) {
        (Some(section), _) => {
            (body[..section.bytes.end].trim_end().len(), format!("\n{}", entries.trim_end()))
        }
        (None, [first, .., last]) if first.when.date(today) > last.when.date(today) => {
            (first.bytes.start, format!("{heading}{entries}\n"))
        }
        (None, _) if body.is_empty() => (0, heading + &entries),
        (None, _) => (
            body.len(),
            format!("{}\n{heading}{entries}", if body.ends_with('\n') { "" } else { "\n" }),
        ),
    };
    let added = if body.contains("\r\n") { added.replace('\n', "\r\n") } else { added };
    Some(Insertion { at: at + text.len() - body.len(), text: added })
}

/// The open items of the latest earlier day, with the lines above them. A file that has never had
/// a day's heading gives all its open items, since the new heading would hide them.
fn carried_over(file: &PlanFile, today: Date, has_today: bool) -> Vec<String> {
    let last_day = file
        .sections
        .iter()
        .map(|section| section.when.date(today))
        .filter(|date| *date < today)
        .max();
    let mut wanted = BTreeSet::new();
    for group in copies::group(file, today) {
        let line = &file.lines[group.current];
        if !line.ticked
            && line.when.map(|when| when.date(today)) == last_day
            && (last_day.is_some() || !has_today)
        {
            wanted.extend(file.parents_of(line).chain([group.current]));
        }
    }
    let copy = |index: usize| {
        let line = &file.lines[index];
        let project = line
            .inherited_project
            .as_ref()
            .filter(|_| line.parent.is_none() && line.tags.project.is_none());
        let indent = "  ".repeat(file.parents_of(line).count());
        let checkbox = if line.is_task { "[ ] " } else { "" };
        format!(
            "{indent}- {checkbox}{}{}",
            line.written,
            project.map(|name| format!(" @{name}")).unwrap_or_default()
        )
    };
    wanted.into_iter().map(copy).collect()
}

fn entry_for(task: &Task) -> Option<String> {
    let title = plain::headline(&task.spec.goal, 60).replace("<!--", "<!-");
    let words = match task.status() {
        Status::Verified => {
            tr!("Read the verified result: {title}", "検証済みの成果を確認: {title}")
        }
        Status::Unverified => {
            tr!("Try the unverified result: {title}", "未検証の成果を確認: {title}")
        }
        Status::Waiting => tr!("Answer the night's task: {title}", "夜間タスクに回答: {title}"),
        Status::Stopped | Status::Expired => {
            tr!("Look into the unfinished task: {title}", "未完了のタスクを調べる: {title}")
        }
        Status::Pending | Status::Running | Status::Cancelled | Status::Skipped => return None,
    };
    let url = task.pr().map(|pr| format!(" {}", pr.url)).unwrap_or_default();
    Some(format!("- [ ] {words} {}{url}", reference(task)))
}

fn reference(task: &Task) -> String {
    format!("(task {})", task.id)
}
