//! The open items of plan.md, and which of them are today's.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;

use super::copies;
use super::items::{self, Seen};
use super::plan_file::PlanFile;
use crate::config::{Config, Paths};
use crate::store::{Db, key_value};
use crate::system::files;
use crate::task::{Difficulty, Kind};
use crate::text::words::Words;
use crate::text::{ProblemKind, plain, tr};

const MAX_BYTES: usize = 2 << 20;
const SYNCED: &str = "plan_file";

#[derive(Clone, Debug, Default)]
pub struct Item {
    pub id: String,
    pub title: String,
    /// The titles above it in the list, the outermost first.
    pub parents: Vec<String>,
    /// The ids of the open items among those.
    pub parent_ids: Vec<String>,
    pub estimate_minutes: Option<f64>,
    pub kind: Option<Kind>,
    pub difficulty: Option<Difficulty>,
    pub project: Option<String>,
}

#[derive(Default)]
pub struct Today {
    pub date: Date,
    pub path: PathBuf,
    pub exists: bool,
    /// Whether the file has a heading for today.
    pub has_section: bool,
    /// What is on offer, in the file's order. An item's number is its place here, from 1.
    pub offered: Vec<Item>,
    /// The other open items.
    pub later: Vec<Item>,
}

pub enum Found<'a> {
    One(&'a Item),
    Several(Vec<&'a Item>),
    None,
}

impl Item {
    pub fn full_title(&self) -> String {
        self.parents.iter().chain([&self.title]).map(String::as_str).collect::<Vec<_>>().join(" › ")
    }
}

impl Today {
    pub fn load(db: &Db, config: &Config, paths: &Paths, now: Timestamp) -> Result<Self> {
        let path = config.plan_file(paths);
        let date = config.zone().to_datetime(now).date();
        let version = version_of(&path);
        let Some(text) = files::read_text(&path)? else {
            return Ok(Self { date, path, ..Self::default() });
        };
        anyhow::ensure!(
            text.len() <= MAX_BYTES,
            ProblemKind::Input.error(
                tr!("{} is larger than 2 MiB", "{} が 2 MiB を超えています", path.display()),
                tr!(
                    "move its past days to another file",
                    "過去の日の分を別のファイルに移してください"
                ),
            )
        );
        let file = parse(&text, config, date);
        let groups = copies::group(&file, date);
        let seen: Vec<Seen> = groups.iter().map(|group| group.seen(&file)).collect();
        let ids = items::sync(db, &seen, now)?;
        key_value::set(db, SYNCED, &version)?;

        let id_of_line: HashMap<usize, &String> = groups
            .iter()
            .zip(&ids)
            .filter_map(|(group, id)| Some((group, id.as_ref()?)))
            .flat_map(|(group, id)| group.lines.iter().map(move |line| (*line, id)))
            .collect();
        let has_section = file.sections.iter().any(|section| section.when.date(date) == date);
        let mut today = Self { date, path, exists: true, has_section, ..Self::default() };
        let mut current: Vec<usize> = groups.iter().map(|group| group.current).collect();
        current.sort_unstable();
        for (line, id) in current
            .into_iter()
            .filter_map(|index| Some((&file.lines[index], *id_of_line.get(&index)?)))
        {
            let mut parents: Vec<usize> = file.parents_of(line).collect();
            parents.reverse();
            let item = Item {
                id: id.clone(),
                title: line.title.clone(),
                parents: parents.iter().map(|index| file.lines[*index].title.clone()).collect(),
                parent_ids: parents
                    .iter()
                    .filter_map(|index| Some((*id_of_line.get(index)?).clone()))
                    .collect(),
                estimate_minutes: line.tags.estimate_minutes,
                kind: line.tags.kind.clone(),
                difficulty: line.tags.difficulty,
                project: line.project().map(Into::into),
            };
            let is_offered = !has_section || line.when.is_some_and(|when| when.date(date) == date);
            if is_offered { today.offered.push(item) } else { today.later.push(item) }
        }
        Ok(today)
    }

    /// Notices ticks without reading a file that has not changed.
    pub fn refresh(db: &Db, config: &Config, paths: &Paths, now: Timestamp) -> Result<()> {
        let version = version_of(&config.plan_file(paths));
        if version.is_empty() || key_value::get(db, SYNCED)?.as_ref() == Some(&version) {
            return Ok(());
        }
        Self::load(db, config, paths, now).map(drop)
    }

    /// The item that a number, an id or some words stand for.
    pub fn find(&self, wanted: &str) -> Result<Found<'_>> {
        let folded = plain::fold(wanted);
        let words = Words::of(wanted);
        if let Ok(number) = folded.parse::<usize>() {
            let count = self.offered.len();
            return self.offered.get(number.wrapping_sub(1)).map(Found::One).ok_or_else(|| {
                ProblemKind::NotFound.error(
                    tr!(
                        "there is no item {number}: today's list has {count}",
                        "項目 {number} はありません。今日のリストは {count} 件です"
                    ),
                    tr!(
                        "`yonabe today show` lists them",
                        "一覧は `yonabe today show` で見られます"
                    ),
                )
            });
        }
        let tests: [&dyn Fn(&Item) -> bool; 3] = [
            &|item| item.id == folded || plain::fold(&item.title) == folded,
            &|item| {
                words.is_within(&Words::of(&item.title))
                    || plain::fold(&item.title).contains(&folded)
            },
            &|item| words.is_within(&Words::of(&item.full_title())),
        ];
        for (test, among) in
            tests.into_iter().flat_map(|test| [(test, &self.offered), (test, &self.later)])
        {
            match among.iter().filter(|item| test(item)).collect::<Vec<_>>() {
                found if found.len() > 1 => return Ok(Found::Several(found)),
                found if found.len() == 1 => return Ok(Found::One(found[0])),
                _ => {}
            }
        }
        Ok(Found::None)
    }
}

pub(super) fn parse(text: &str, config: &Config, today: Date) -> PlanFile {
    PlanFile::parse(text, &config.projects.keys().map(String::as_str).collect::<Vec<_>>(), today)
}

/// Changes whenever the file does. Empty if there is none.
fn version_of(path: &Path) -> String {
    let describe = |file: std::fs::Metadata| {
        format!("{}:{}:{}.{}", file.ino(), file.len(), file.ctime(), file.ctime_nsec())
    };
    std::fs::metadata(path).map(describe).unwrap_or_default()
}
