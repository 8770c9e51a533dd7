use anyhow::Result;
use serde_json::{Value, json};

use super::{Ui, ui};
use crate::day::pace::{Entry, Pace};
use crate::day::today::Today;
use crate::ops::today::{self, Listing, Row};
use crate::ops::{App, Permit, items};
use crate::system::clock;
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
    let Listing { rows, no_plan_launches } = today::list(app, today)?;
    let item = |Row { number, item, plan_approved, spent_minutes }: &Row| {
        json!({
            "number": number,
            "id": item.id,
            "title": item.title,
            "parents": item.parents,
            "estimate_minutes": item.estimate_minutes,
            "kind": item.kind,
            "difficulty": item.difficulty,
            "project": item.project,
            "plan_approved": plan_approved,
            "spent_minutes": spent_minutes,
        })
    };
    let json = || {
        Ok(json!({
            "date": today.date,
            "plan_file": today.path,
            "has_section": today.has_section,
            "items": rows.iter().map(item).collect::<Value>(),
            "no_plan_launches": no_plan_launches,
        }))
    };
    ui.data(json, || {
        let list = item_table(&rows);
        Ok(match no_plan_launches {
            0 => list,
            count => tr!(
                "{list}\nLaunches with --no-plan today: {count}",
                "{list}\n今日の --no-plan での起動: {count} 回"
            ),
        })
    })
}

fn item_table(rows: &[Row]) -> String {
    if rows.is_empty() {
        return tr!("Nothing is open for today.", "今日の未完了項目はありません。");
    }
    let header =
        ["#".into(), "ID".into(), tr!("ITEM", "項目"), tr!("SPENT", "実績"), tr!("PLAN", "計画")];
    let cells = |row: &Row| {
        vec![
            row.number.to_string(),
            row.item.id.clone(),
            items::label(row.item),
            spent(row.spent_minutes),
            if row.plan_approved { tr!("approved", "承認済み") } else { String::new() },
        ]
    };
    ui::table(&header, rows.iter().map(cells))
}

fn pace(app: &App, today: &Today, ui: &Ui) -> Result<()> {
    let pace = Pace::of(&app.db, &app.config, today, clock::now())?;
    let entry = |entry: &Entry| {
        json!({
            "id": entry.item.id,
            "title": entry.item.title,
            "estimate_minutes": entry.item.estimate_minutes,
            "spent_minutes": entry.spent_minutes,
            "remaining_minutes": entry.remaining_minutes,
        })
    };
    let json = || {
        let remaining = pace.remaining_minutes();
        let overflow = pace.entries.iter().filter(|entry| !entry.fits);
        Ok(json!({
            "available_minutes": pace.available_minutes,
            "remaining_minutes": remaining,
            "fits": remaining.map(|_| pace.overflow().next().is_none()),
            "ratio": pace.ratio,
            "items": pace.entries.iter().map(entry).collect::<Value>(),
            "drop_or_queue": overflow.map(entry).collect::<Value>(),
        }))
    };
    ui.data(json, || Ok(pace_text(&pace, app)))
}

fn pace_text(pace: &Pace, app: &App) -> String {
    let Some(remaining) = pace.remaining_minutes() else {
        return tr!(
            "No open item has an estimate. Write one as in `- [ ] Fix the form (45m)`.",
            "見積もりのある未完了項目がありません。`- [ ] フォームを直す (45分)` \
             のように書いてください。"
        );
    };
    let header = [
        "ID".into(),
        tr!("ITEM", "項目"),
        tr!("ESTIMATE", "見積もり"),
        tr!("SPENT", "実績"),
        tr!("TO DO", "残り"),
    ];
    let row = |entry: &Entry| {
        vec![
            entry.item.id.clone(),
            entry.item.full_title(),
            minutes(entry.item.estimate_minutes),
            spent(entry.spent_minutes),
            minutes(entry.remaining_minutes),
        ]
    };
    let ratio = match pace.ratio {
        Some(ratio) => tr!(
            "Your items take {:.2} times their estimate (median of {}, from {:.2} to {:.2}).",
            "実績は見積もりの {:.2} 倍です（{} 件の中央値、範囲 {:.2}〜{:.2}）。",
            ratio.median,
            ratio.n,
            ratio.low,
            ratio.high
        ),
        None => tr!(
            "Estimates are taken as written: no ticked item has both an estimate and time yet.",
            "見積もりと実績のそろった完了項目がまだないため、見積もりをそのまま使います。"
        ),
    };
    let to_do = minutes(Some(remaining));
    let left = minutes(Some(pace.available_minutes));
    let end = String::from(app.config.day.end);
    let mut lines = vec![
        ui::table(&header, pace.entries.iter().map(row)) + "\n",
        ratio,
        tr!(
            "{to_do} of estimated work remains, and {left} until {end}.",
            "見積もりのある作業は残り{to_do}、{end} まで{left}です。"
        ),
        match pace.overflow().next() {
            None => tr!("It fits.", "間に合います。"),
            Some(_) => tr!(
                "It no longer fits. Drop or queue:",
                "間に合いません。次を見送るか夜に回してください:"
            ),
        },
    ];
    lines.extend(pace.overflow().map(|item| {
        format!("  {}: yonabe queue add --item {} --check \"CMD\"", item.full_title(), item.id)
    }));
    lines.join("\n")
}

fn add_section(app: &App, today: &Today, dry_run: bool, ui: &Ui) -> Result<()> {
    let added = today::add_section(Permit::get()?, app, today, dry_run)?;
    if added.is_some() && !dry_run {
        ui.note(&tr!("Added to {}:", "{} に追加しました:", today.path.display()));
    }
    ui.data(
        || Ok(json!({"plan_file": today.path, "added": added})),
        || {
            Ok(added
                .clone()
                .unwrap_or_else(|| tr!("There is nothing to add.", "追加するものはありません。")))
        },
    )
}

fn spent(spent: f64) -> String {
    minutes((spent > 0.0).then_some(spent))
}

fn minutes(minutes: Option<f64>) -> String {
    minutes.map_or("-".into(), |minutes| when::length(minutes * 60.0))
}
