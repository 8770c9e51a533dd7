use anyhow::{Result, ensure};
use jiff::civil::Time;
use serde_json::{Value, json};

use super::app::App;
use super::{Ui, item_args, ui};
use crate::activity;
use crate::day::pace::{Entry, Pace};
use crate::day::plans::{self, Subject};
use crate::day::today::{Item, Today};
use crate::day::{draft, launch, launch_log};
use crate::night::report::morning;
use crate::system::{clock, files};
use crate::task::{queue, slices};
use crate::text::{tr, when};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List today's open items of plan.md
    Show,
    /// Add today's section to plan.md, from the last day's open items and the night's results
    Draft {
        /// Only print what would be added
        #[arg(long)]
        dry_run: bool,
    },
    /// Compare what remains with the end of the day, and name what to drop or queue
    Pace,
}

pub fn run(command: &Command, ui: &Ui) -> Result<()> {
    let app = App::open(ui)?;
    let today = app.today()?;
    match command {
        Command::Draft { dry_run } => return add_section(&app, &today, *dry_run, ui),
        _ if today.exists => {}
        _ => ui.note(&tr!(
            "There is no plan.md at {}. Write a Markdown task list there.",
            "plan.md がありません。{} に Markdown のタスクリストを書いてください。",
            today.path.display()
        )),
    }
    if matches!(command, Command::Show) { show(&app, &today, ui) } else { pace(&app, &today, ui) }
}

fn show(app: &App, today: &Today, ui: &Ui) -> Result<()> {
    let here = std::env::current_dir()?;
    let mut rows = vec![];
    for (number, item) in (1..).zip(&today.offered) {
        let folder = launch::folder_for(Some(item), &app.config, &here).unwrap_or(here.clone());
        let approved =
            plans::get(&app.db, &folder, &Subject::Item(item.id.clone()))?.approved.is_some();
        rows.push((number, item, approved, activity::minutes_on(&app.db, &item.id)?));
    }
    let midnight = when::last_at(Time::midnight(), clock::now(), &app.config.zone());
    let unplanned = launch_log::without_plan(&app.db, midnight)?;
    ui.data(
        || {
            let items = rows.iter().map(|(number, item, approved, spent)| {
                json!({"number": number, "id": item.id, "title": item.title, "parents": item.parents, "estimate_minutes": item.estimate_minutes,
                       "kind": item.kind, "difficulty": item.difficulty, "project": item.project, "plan_approved": approved, "spent_minutes": spent})
            });
            Ok(json!({"date": today.date, "plan_file": today.path, "has_section": today.has_section, "items": items.collect::<Value>(), "no_plan_launches": unplanned}))
        },
        || {
            let header = ["#".into(), "ID".into(), tr!("ITEM", "項目"), tr!("SPENT", "実績"), tr!("PLAN", "計画")];
            let cells = rows.iter().map(|(number, item, approved, spent)| {
                let plan = if *approved { tr!("approved", "承認済み") } else { String::new() };
                vec![format!("{number}"), item.id.clone(), item_args::label(item), minutes(Some(*spent).filter(|spent| *spent > 0.0)), plan]
            });
            let list = if rows.is_empty() { tr!("Nothing is open for today.", "今日の未完了項目はありません。") } else { ui::table(&header, cells) };
            Ok(match unplanned {
                0 => list,
                _ => tr!("{list}\nLaunches with --no-plan today: {unplanned}", "{list}\n今日の --no-plan での起動: {unplanned} 回"),
            })
        },
    )
}

fn pace(app: &App, today: &Today, ui: &Ui) -> Result<()> {
    let pace = Pace::of(&app.db, &app.config, today, clock::now())?;
    let remaining = pace.remaining_minutes();
    let overflow = pace.overflow().collect::<Vec<&Item>>();
    let entry = |entry: &Entry| {
        json!({"id": entry.item.id, "title": entry.item.title, "estimate_minutes": entry.item.estimate_minutes,
               "spent_minutes": entry.spent_minutes, "remaining_minutes": entry.remaining_minutes})
    };
    ui.data(
        || {
            Ok(json!({
                "available_minutes": pace.available_minutes,
                "remaining_minutes": remaining,
                "fits": remaining.map(|_| overflow.is_empty()),
                "ratio": pace.ratio,
                "items": pace.entries.iter().map(entry).collect::<Value>(),
                "drop_or_queue": pace.entries.iter().filter(|entry| !entry.fits).map(entry).collect::<Value>(),
            }))
        },
        || {
            if remaining.is_none() {
                return Ok(tr!("No open item has an estimate. Write one as in `- [ ] Fix the form (45m)`.", "見積もりのある未完了項目がありません。`- [ ] フォームを直す (45分)` \
                         のように書いてください。"));
            }
            let header = ["ID".into(), tr!("ITEM", "項目"), tr!("ESTIMATE", "見積もり"), tr!("SPENT", "実績"), tr!("TO DO", "残り")];
            let row = |Entry { item, spent_minutes, remaining_minutes, .. }: &Entry| {
                let spent = Some(*spent_minutes).filter(|spent| *spent > 0.0);
                vec![item.id.clone(), item.full_title(), minutes(item.estimate_minutes), minutes(spent), minutes(*remaining_minutes)]
            };
            let to_do = minutes(remaining);
            let left = minutes(Some(pace.available_minutes));
            let end = String::from(app.config.day.end);
            let mut lines = vec![
                ui::table(&header, pace.entries.iter().map(row)) + "\n",
                match pace.ratio {
                    Some(ratio) => tr!(
                        "Your items take {:.2} times their estimate (median of {}, from {:.2} to \
                         {:.2}).",
                        "実績は見積もりの {:.2} 倍です（{} 件の中央値、範囲 {:.2}〜{:.2}）。",
                        ratio.median, ratio.n, ratio.low, ratio.high
                    ),
                    None => tr!("Estimates are taken as written: no ticked item has both an estimate \
                             and time yet.", "見積もりと実績のそろった完了項目がまだないため、\
                             見積もりをそのまま使います。"),
                },
                tr!("{to_do} of estimated work remains, and {left} until {end}.", "見積もりのある作業は残り{to_do}、{end} まで{left}です。"),
                if overflow.is_empty() { tr!("It fits.", "間に合います。") } else { tr!("It no longer fits. Drop or queue:", "間に合いません。次を見送るか夜に回してください:") },
            ];
            lines.extend(overflow.iter().map(|item| format!("  {}: yonabe queue add --item {} --check \"CMD\"", item.full_title(), item.id)));
            Ok(lines.join("\n"))
        },
    )
}

fn add_section(app: &App, today: &Today, dry_run: bool, ui: &Ui) -> Result<()> {
    let since = morning::default_since(&app.config, clock::now());
    let mut ids: Vec<String> =
        slices::since(&app.db, since)?.into_iter().map(|(id, _)| id).collect();
    ids.sort();
    ids.dedup();
    let results = ids.iter().map(|id| queue::get(&app.db, id)).collect::<Result<Vec<_>>>()?;

    // Read as it is, byte order mark included, since it is written back.
    let read =
        || if today.exists { std::fs::read_to_string(&today.path) } else { Ok(String::new()) };
    let mut text = read()?;
    let insertion =
        app.config.language().scope(|| draft::insertion(&text, &results, &app.config, today.date));
    if let Some(insertion) = insertion.as_ref().filter(|_| !dry_run) {
        ensure!(read()? == text, "{} changed meanwhile", today.path.display());
        text.insert_str(insertion.at, &insertion.text);
        files::rewrite(&today.path, &text)?;
        ui.note(&tr!("Added to {}:", "{} に追加しました:", today.path.display()));
    }
    let added = insertion.map(|insertion| insertion.text.trim_matches(['\r', '\n']).to_owned());
    ui.data(
        || Ok(json!({"plan_file": today.path, "added": added})),
        || {
            Ok(added
                .clone()
                .unwrap_or_else(|| tr!("There is nothing to add.", "追加するものはありません。")))
        },
    )
}

fn minutes(minutes: Option<f64>) -> String {
    minutes.map_or("-".into(), |minutes| when::length(minutes * 60.0))
}
