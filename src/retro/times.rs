//! A CSV file of start, end and task, from a time tracker or a spreadsheet.

use anyhow::Result;
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};

use super::presence::{Source, Spell};
use super::stamp::{self, DateOrder, Stamp};
use crate::text::sheet::{Column, Names, Row, Sheet};
use crate::text::{ProblemKind, plain, tr};

const START: Names = &[
    "start",
    "start time",
    "start datetime",
    "started at",
    "start at",
    "started",
    "begin",
    "from",
    "開始",
    "開始日時",
    "開始時刻",
    "開始時間",
    "始業",
    "start date",
    "開始日",
];
const END: Names = &[
    "end",
    "end time",
    "stop time",
    "end datetime",
    "ended at",
    "end at",
    "ended",
    "stop",
    "finish",
    "to",
    "終了",
    "終了日時",
    "終了時刻",
    "終了時間",
    "終業",
    "end date",
    "stop date",
    "終了日",
];
const START_DATE: Names = &["start date", "開始日", "date", "day", "日付", "作業日", "年月日"];
const END_DATE: Names = &["end date", "stop date", "終了日"];
const TASK: Names = &[
    "task",
    "task name",
    "タスク",
    "タスク名",
    "作業",
    "作業名",
    "作業内容",
    "業務内容",
    "内容",
    "件名",
    "項目",
    "title",
    "subject",
    "activity",
    "item",
    "description",
    "説明",
    "project",
    "プロジェクト",
    "案件",
];
/// Trackers export a task column that most people leave empty, and these beside it.
const STAND_INS: [Names; 2] = [&["description", "説明"], &["project", "プロジェクト", "案件"]];
/// An end before its start is on the next day, unless that would make it longer than this.
const LONGEST_NIGHT: SignedDuration = SignedDuration::from_hours(16);

pub struct Times {
    name: String,
    pub(super) spells: Vec<Spell>,
    /// Rows with no end, or with a timer that ran for more than a day.
    left_out: Vec<u64>,
    /// Rows whose end may be on a 12-hour clock.
    doubtful: Vec<u64>,
}

impl Times {
    /// With no `order`, the file's dates must allow only one.
    pub fn read(name: &str, text: &str, order: Option<DateOrder>, zone: &TimeZone) -> Result<Self> {
        let orders =
            order.map_or(vec![DateOrder::Mdy, DateOrder::Dmy, DateOrder::Ymd], |order| vec![order]);
        let mut parses = vec![];
        let mut faults = vec![];
        for order in orders {
            let mut times =
                Self { name: name.into(), spells: vec![], left_out: vec![], doubtful: vec![] };
            match times.fill(text, order, zone) {
                Ok(()) => parses.push(times),
                Err(error) => faults.push((times.spells.len(), error)),
            }
        }
        // The attempt that came furthest has met the real fault.
        let furthest = faults.into_iter().max_by_key(|(rows, _)| *rows);
        parses.dedup_by(|a, b| a.spells == b.spells);
        match (parses.pop(), furthest) {
            (Some(only), _) if parses.is_empty() => Ok(only),
            (None, Some((_, error))) => Err(error),
            _ => Err(ProblemKind::Input.error(
                tr!(
                    "the dates in {name} can be read in more than one order",
                    "{name} の日付は、年月日の順序を 1 つに決められません"
                ),
                tr!(
                    "say which with --date-order mdy, dmy or ymd",
                    "--date-order に mdy・dmy・ymd のどれかを指定してください"
                ),
            )),
        }
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let list = |rows: &[u64]| {
            rows.iter().take(20).map(u64::to_string).reduce(|all, row| all + ", " + &row)
        };
        let name = &self.name;
        let warnings = [
            list(&self.left_out).map(|rows| {
                tr!(
                    "{name}: rows with no end, or longer than a day, are left out: {rows}",
                    "{name}: 終了がない行と 1 日を超える行は除外しました: {rows}"
                )
            }),
            list(&self.doubtful).map(|rows| {
                tr!(
                    "{name}: these rows are read as ending on the next day, over 12 hours later: \
                     {rows}",
                    "{name}: 次の行は 12 時間以上後の翌日に終わるものとして読みました: {rows}"
                )
            }),
            self.spells
                .is_empty()
                .then(|| tr!("{name} has no rows.", "{name} にデータの行がありません。")),
        ];
        warnings.into_iter().flatten()
    }

    fn fill(&mut self, text: &str, order: DateOrder, zone: &TimeZone) -> Result<()> {
        let (sheet, [start, end, task]) = Sheet::open(&self.name, text, [START, END, TASK])?;
        let start_date = sheet.column(START_DATE);
        let end_date = sheet.column(END_DATE);
        let names: Vec<Column> = [task]
            .into_iter()
            .chain(STAND_INS.into_iter().filter_map(|names| sheet.column(names)))
            .collect();
        // A spreadsheet has the date only in the first row of each day.
        let mut day = None;
        sheet.each_row(|row| {
            if !row.cell(end).contains(char::is_alphanumeric) {
                day = date_in(row, start_date, order).ok().flatten().or(day);
                self.left_out
                    .extend(row.cell(start).contains(char::is_numeric).then(|| row.number()));
                return Ok(());
            }
            day = date_in(row, start_date, order)?.or(day);
            let (from, _) = instants(row, start, day, order, zone)?;
            let end_day = date_in(row, end_date, order)?;
            let (until, repeated) = instants(
                row,
                end,
                end_day
                    .or(date_in(row, Some(start), order)?)
                    .or(day)
                    .or(Some(zone.to_datetime(from).date())),
                order,
                zone,
            )?;
            let is_undated = end_day.is_none()
                && matches!(stamp::read(row.cell(end), order), Some(Stamp::Local(None, _)));
            let next_day =
                until.to_zoned_datetime(zone.clone()).saturating_add(1.day()).timestamp();
            let next_day =
                (is_undated && next_day.duration_since(from) <= LONGEST_NIGHT).then_some(next_day);
            let until = [until, repeated]
                .into_iter()
                .chain(next_day)
                .find(|until| *until >= from)
                .ok_or_else(|| {
                    row.fault(
                        &tr!("it ends before it starts", "終了が開始より前です"),
                        tr!("correct its start or its end", "開始か終了を直してください"),
                    )
                })?;
            if until.duration_since(from) > SignedDuration::from_hours(24) {
                self.left_out.push(row.number());
                return Ok(());
            }
            // A timesheet fills a day off with 0:00 to 0:00.
            if until == from {
                return Ok(());
            }
            if Some(until) == next_day
                && until.duration_since(from) > SignedDuration::from_hours(12)
            {
                self.doubtful.push(row.number());
            }
            let work = names
                .iter()
                .map(|column| plain::fold(row.cell(*column)))
                .find(|name| !name.is_empty());
            self.spells.push(Spell {
                start: from,
                end: until,
                work: work.unwrap_or_default(),
                source: Source::Times,
            });
            Ok(())
        })
    }
}

fn hint() -> String {
    tr!(
        "write it like 2026-06-01 09:30, with the year, in one column or two; --date-order says \
         how to read 01/06/2026",
        "年を含めて 2026-06-01 09:30 の形で書いてください（日付と時刻は別の列でも構いません）。\
         01/06/2026 の読み方は --date-order で指定できます"
    )
}

fn date_in(row: &Row, column: Option<Column>, order: DateOrder) -> Result<Option<Date>> {
    let Some(column) = column else { return Ok(None) };
    match stamp::read(row.cell(column), order).ok_or_else(|| row.bad_cell(column, hint()))? {
        Stamp::Local(date, _) => Ok(date),
        Stamp::Instant(_) => Ok(None),
    }
}

/// The first and the second time that the clock showed the cell's time. They differ only when DST
/// ends.
fn instants(
    row: &Row,
    column: Column,
    day: Option<Date>,
    order: DateOrder,
    zone: &TimeZone,
) -> Result<(Timestamp, Timestamp)> {
    match stamp::read(row.text(column)?, order) {
        Some(Stamp::Instant(at)) => Ok((at, at)),
        Some(Stamp::Local(date, Some(time))) if let Some(date) = date.or(day) => {
            let local =
                zone.to_ambiguous_timestamp(date.to_datetime(Time::midnight()).checked_add(time)?);
            Ok((local.compatible()?, local.later()?))
        }
        _ => Err(row.bad_cell(column, hint())),
    }
}
