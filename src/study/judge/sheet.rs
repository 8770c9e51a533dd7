//! Runs that were made elsewhere, as a CSV file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::{Arm, Evidence, Gap, Outcome, Role, Run};
use crate::agent::{Cost, CostBasis, Tokens};
use crate::study::deltaselect::selection::{Selection, Term};
use crate::study::input::read_file;
use crate::study::snapshot::folder::{COST, F2P_PASSED, F2P_TOTAL, ResultColumns, TASK};
use crate::study::snapshot::{Results, Tests};
use crate::text::sheet::{Names, Row, Sheet};
use crate::text::{ProblemKind, plain, tr};

pub struct Options<'a> {
    pub baseline: Option<&'a str>,
    pub selection: Option<Selection>,
    pub blank_as_zero: bool,
}

struct Line {
    arm: String,
    row: u64,
    run: Run,
}

pub fn read(path: &Path, options: Options) -> Result<Evidence> {
    let name = path.display().to_string();
    let mut lines = lines(&name, &read_file(path)?, options.selection.as_ref())?;
    let mut evidence =
        Evidence { arms: arms(&name, &lines, options.baseline)?, ..Evidence::default() };
    let mut totals = BTreeMap::<String, u32>::new();
    for run in lines.iter().map(|line| &line.run) {
        let total = totals.entry(run.task.clone()).or_default();
        *total = run.outcome.results.f2p.map_or(*total, |tests| tests.total);
    }
    match options.selection {
        Some(selection) => {
            evidence.terms = selection.tasks;
            evidence.metric = selection.metric;
            evidence.is_calibrated = true;
        }
        None => {
            evidence.terms =
                totals.keys().map(|task| Term::uncalibrated(task, totals.len())).collect()
        }
    }
    let mut zeroed = vec![];
    for Line { arm, row, run: Run { task, outcome } } in &mut lines {
        let is_blank = outcome.results.value(evidence.metric).is_none();
        let cause = match is_blank {
            _ if !evidence.terms.iter().any(|term| term.id == *task) => {
                tr!("row {row}: not in the selection", "{row} 行目: 選択に含まれません")
            }
            true if options.blank_as_zero => {
                let none_of = |total: u32| Some(Tests { passed: 0, total: total.max(1) });
                outcome.results =
                    Results { f2p: none_of(totals[task]), reward: Some(0.0), ..outcome.results };
                zeroed.push(format!("{task} ({arm})"));
                continue;
            }
            true => tr!("row {row}: the result is blank", "{row} 行目: 結果が空欄です"),
            false => continue,
        };
        evidence.gaps.push(Gap { task: task.clone(), arm: arm.clone(), cause });
    }
    if !zeroed.is_empty() {
        evidence.warnings.push(tr!(
            "Blank results count as 0: {}.",
            "空欄の結果を 0 として数えています: {}。",
            zeroed.join(", ")
        ));
    }
    for arm in &mut evidence.arms {
        let name = arm.name.clone();
        arm.add(lines.extract_if(.., |line| line.arm == name).map(|line| line.run));
        let missing = evidence.terms.iter().filter(|term| arm.runs_of(&term.id).next().is_none());
        let gap = |term: &Term| Gap {
            task: term.id.clone(),
            arm: arm.name.clone(),
            cause: tr!("no row", "行がありません"),
        };
        evidence.gaps.extend(missing.map(gap));
    }
    evidence.title = tr!("Study of {name}", "{name} の比較");
    Ok(evidence)
}

/// Names that differ only in case or width are one name, spelt as the selection or their first row
/// has it.
fn lines(name: &str, text: &str, selection: Option<&Selection>) -> Result<Vec<Line>> {
    let (sheet, [task, arm, passed, total, cost]) =
        Sheet::open(name, text, [TASK, &["arm", "アーム"], F2P_PASSED, F2P_TOTAL, COST])?;
    let results = ResultColumns::new(&sheet, [passed, total]);
    let repeat = sheet.column(&["trial", "run", "attempt", "repeat"]);
    let selected = selection.iter().flat_map(|selection| &selection.tasks);
    let mut spellings: BTreeMap<String, String> =
        selected.map(|term| (plain::fold(&term.id), term.id.clone())).collect();
    let mut lines = vec![];
    let mut numbered = BTreeSet::new();
    let details = Details::of(&sheet);
    sheet.each_row(|row| {
        let mut spelt =
            |text: &str| spellings.entry(plain::fold(text)).or_insert(text.into()).clone();
        let task = spelt(row.text(task)?);
        let arm = spelt(row.text(arm)?);
        let results = results.read(row)?;
        if let Some((kind, Tests { passed, total })) = results.impossible() {
            return Err(row.fault(
                &tr!(
                    "{kind}_passed is {passed}, above {kind}_total of {total}",
                    "{kind}_passed の {passed} が {kind}_total の {total} を超えています"
                ),
                tr!("correct one of the two", "どちらかを直してください"),
            ));
        }
        if let Some(column) = repeat.filter(|column| !row.cell(*column).is_empty())
            && !numbered.insert((task.clone(), arm.clone(), row.cell(column).to_owned()))
        {
            let hint = tr!(
                "this run is there twice: delete one row, or number it anew",
                "同じ実行が重複しています。行を削除するか、番号を付け直してください"
            );
            return Err(row.bad_cell(column, hint));
        }
        let cost = row.dollars(cost)?.map(|usd| Cost {
            usd,
            basis: CostBasis::Reported,
            billed: Some(true),
        });
        let outcome = Outcome { results, cost, ..details.read(row)? };
        lines.push(Line { arm, row: row.number(), run: Run { task, outcome } });
        Ok(())
    })?;
    Ok(lines)
}

/// The optional columns.
struct Details([Option<crate::text::sheet::Column>; 7]);

impl Details {
    fn of(sheet: &Sheet) -> Self {
        let names: [Names; 7] = [
            &["input_tokens"],
            &["cached_input_tokens", "cached_tokens"],
            &["output_tokens"],
            &["model_calls"],
            &["skill_invoked"],
            &["build_failed"],
            &["failure_reason"],
        ];
        Self(names.map(|names| sheet.column(names)))
    }

    fn read(&self, row: &Row) -> Result<Outcome> {
        let count = |place: usize| self.0[place].map_or(Ok(None), |column| row.count(column));
        let cached = count(1)?.unwrap_or(0);
        let tokens = count(0)?.zip(count(2)?).map(|(input, output)| Tokens {
            input: input.saturating_sub(cached).into(),
            cached_input: cached.into(),
            output: output.into(),
        });
        Ok(Outcome {
            tokens,
            model_calls: count(3)?,
            used_skill: count(4)?.map(|count| count > 0),
            build_failed: count(5)?.map(|count| count > 0),
            failure: self.0[6]
                .and_then(|column| row.text(column).ok())
                .map(|text| plain::headline(text, 80)),
            ..Outcome::default()
        })
    }
}

fn arms(file: &str, lines: &[Line], baseline: Option<&str>) -> Result<Vec<Arm>> {
    let mut names: Vec<&str> = vec![];
    for line in lines {
        if !names.contains(&line.arm.as_str()) {
            names.push(&line.arm);
        }
    }
    if names.len() < 2 {
        return Err(ProblemKind::Input.error(
            tr!("{file} has fewer than two arms", "{file} のアームが 2 つ未満です"),
            tr!(
                "give each run a row, with its arm's name in the column `arm`",
                "実行ごとに 1 行とし、`arm` 列にアーム名を入れてください"
            ),
        ));
    }
    let wanted = baseline.unwrap_or("baseline");
    let first = names.iter().position(|name| plain::fold(name) == plain::fold(wanted)).ok_or_else(
        || {
            ProblemKind::NotFound.error(
                tr!("{file} has no arm `{wanted}`", "{file} にアーム `{wanted}` はありません"),
                tr!(
                    "give --baseline one of: {}",
                    "--baseline に次のどれかを指定してください: {}",
                    names.join(", ")
                ),
            )
        },
    )?;
    let arm = |(place, name): (usize, &str)| {
        Arm::new(name.into(), if place == first { Role::Baseline } else { Role::of(name) })
    };
    Ok(names.into_iter().enumerate().map(arm).collect())
}
