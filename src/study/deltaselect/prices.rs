//! Pricing requests from a dated table. Each is priced alone, since a long one costs more per
//! token.

use std::path::Path;

use anyhow::Result;
use jiff::civil::Date;
use serde::Serialize;

use crate::study::input::read_file;
use crate::text::sheet::{Column, Row, Sheet};
use crate::text::{ProblemKind, plain, tr, when};

/// Dollars for a million tokens, from a date on.
#[derive(Clone, Serialize)]
pub struct Rates {
    pub model: String,
    pub from: Date,
    input: f64,
    cached: f64,
    written: f64,
    output: f64,
    /// Above so many input tokens, input and output of the whole request are multiplied by these.
    long_context: Option<(u32, [f64; 2])>,
}

/// `input` includes what was read from the cache and written to it, and `output` the reasoning.
#[derive(Clone, Copy)]
pub struct Request {
    pub input: u32,
    pub cached: u32,
    /// `None` if it was not reported.
    pub written: Option<u32>,
    pub output: u32,
}

impl Rates {
    /// The latest row of the table at `path` for `model` that is not after `day`.
    pub fn find(path: &Path, model: &str, day: Date) -> Result<Self> {
        let text = read_file(path)?;
        let mut rows = vec![];
        let (sheet, [name, from, input, cached, output]) = Sheet::open(
            &path.display().to_string(),
            &text,
            [&["model"], &["from", "date"], &["input"], &["cached"], &["output"]],
        )?;
        let long = [&["long_context_tokens"], &["long_input_factor"], &["long_output_factor"]]
            .map(|names| sheet.column(names));
        let mut seen = std::collections::HashSet::new();
        sheet.each_row(|row| {
            let rate = |column| row.dollars(column)?.ok_or_else(|| row.blank(column));
            let optional = |column: Option<Column>| {
                anyhow::Ok(column.map(|column| row.dollars(column)).transpose()?.flatten())
            };
            let date = when::date(row.text(from)?).ok_or_else(|| {
                row.bad_cell(from, tr!("write it as 2026-08-16", "2026-08-16 の形で書いてください"))
            })?;
            let given = [
                long[0].map(|column| row.count(column)).transpose()?.flatten().map(f64::from),
                optional(long[1])?,
                optional(long[2])?,
            ];
            if given[0].is_some() != (given[1].is_some() || given[2].is_some()) {
                let cause = tr!(
                    "long_context_tokens and its factors go together",
                    "long_context_tokens と倍率は両方必要です"
                );
                return Err(row.fault(
                    &cause,
                    tr!("give both, or neither", "両方を書くか、両方を空欄にしてください"),
                ));
            }
            if !seen.insert((plain::fold(row.text(name)?), date)) {
                let cause = tr!(
                    "an earlier row has the same model and date",
                    "同じモデルと日付の行がすでにあります"
                );
                return Err(
                    row.fault(&cause, tr!("delete one of them", "どちらかを削除してください"))
                );
            }
            let factors = [given[1], given[2]].map(|factor| factor.unwrap_or(1.0));
            rows.push(Self {
                model: row.text(name)?.into(),
                from: date,
                input: rate(input)?,
                cached: rate(cached)?,
                written: optional(sheet.column(&["written"]))?.unwrap_or(rate(input)?),
                output: rate(output)?,
                long_context: long[0]
                    .map(|column| row.count(column))
                    .transpose()?
                    .flatten()
                    .map(|tokens| (tokens, factors)),
            });
            Ok(())
        })?;
        let applies =
            |rates: &&Self| plain::fold(&rates.model) == plain::fold(model) && rates.from <= day;
        rows.iter().filter(applies).max_by_key(|rates| rates.from).cloned().ok_or_else(|| {
            let known: Vec<String> =
                rows.iter().map(|rates| format!("{} ({})", rates.model, rates.from)).collect();
            ProblemKind::NotFound.error(
                tr!(
                    "{} has no price for {model} on {day}",
                    "{} には {model} の {day} 時点の価格がありません",
                    path.display()
                ),
                tr!(
                    "add a row, or choose from: {}",
                    "行を追加するか、次から選んでください: {}",
                    known.join(", ")
                ),
            )
        })
    }

    /// The least and the most that it cost, which differ if the cache writes are not known.
    pub fn price(&self, request: Request) -> [f64; 2] {
        let long = self.long_context.filter(|(tokens, _)| request.input > *tokens);
        let [on_input, on_output] = long.map_or([1.0; 2], |(_, factors)| factors);
        let fresh = request.input - request.cached;
        let [a, b] = request.written.map_or([0, fresh], |written| [written; 2]).map(|written| {
            let input = f64::from(fresh - written) * self.input
                + f64::from(request.cached) * self.cached
                + f64::from(written) * self.written;
            (on_input * input + on_output * f64::from(request.output) * self.output) / 1e6
        });
        [a.min(b), a.max(b)]
    }
}

impl Request {
    /// The error's two texts, if its parts are more than its whole.
    pub fn checked(self) -> Result<Self, (String, String)> {
        let is_possible = self.cached.saturating_add(self.written.unwrap_or(0)) <= self.input;
        is_possible.then_some(self).ok_or_else(|| {
            (
                tr!(
                    "the cached and written tokens are more than the input",
                    "cached と written の合計が input を超えています"
                ),
                tr!("count them in the input too", "input には両方を含めてください"),
            )
        })
    }

    pub fn all_in(path: &Path) -> Result<Vec<Self>> {
        let text = read_file(path)?;
        let mut requests = vec![];
        let (sheet, [input, output]) = Sheet::open(
            &path.display().to_string(),
            &text,
            [&["input", "input_tokens"], &["output", "output_tokens"]],
        )?;
        let cached = sheet.column(&["cached", "cached_input_tokens"]);
        let written = sheet.column(&["written"]);
        sheet.each_row(|row: &Row| {
            let count = |column| row.count(column)?.ok_or_else(|| row.blank(column));
            let optional = |column: Option<Column>| {
                anyhow::Ok(column.map(|column| row.count(column)).transpose()?.flatten())
            };
            let request = Self {
                input: count(input)?,
                cached: optional(cached)?.unwrap_or(0),
                written: optional(written)?,
                output: count(output)?,
            };
            requests.push(request.checked().map_err(|(cause, hint)| row.fault(&cause, hint))?);
            Ok(())
        })?;
        Ok(requests)
    }
}
