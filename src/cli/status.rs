use anyhow::Result;
use serde_json::json;

use super::{Ui, ui};
use crate::ops::{App, reports};
use crate::quota::readings::Reading;
use crate::status::Slot;
use crate::system::clock;
use crate::text::{plain, tr, trn, when};

pub fn run(ui: &Ui) -> Result<()> {
    let app = App::open(ui)?;
    let now = clock::now();
    let overview = reports::status(&app)?;
    let zone = app.config.zone();
    let reading = |reading: Option<Reading>| match reading {
        Some(Reading { used_percent, resets_at, seen_at }) => {
            let reset = when::show(resets_at, &zone);
            let age = when::length(clock::seconds_between(seen_at, now).max(0.0));
            tr!(
                "{used_percent}% used, resets at {reset} (read {age} ago)",
                "{used_percent}% 使用、{reset} にリセット（{age}前の値）"
            )
        }
        None => tr!("no current reading", "有効な記録がありません"),
    };
    let start = String::from(app.config.day.start);
    let counted = plain::dollars(overview.allowance.spent_usd);
    let spend = match overview.spend {
        spend if spend.known.is_none() && spend.unknown_slices == 0 => {
            tr!("nothing since {start}", "{start} 以降はありません")
        }
        spend => tr!(
            "{} since {start}; {counted} counts against the cap",
            "{start} 以降 {}。上限に数えるのは {counted}",
            spend.describe()
        ),
    };
    let last_tick =
        overview.timer.last_tick.map_or(tr!("no tick yet", "tick はまだありません"), |at| {
            tr!("last tick at {}", "最後の tick は {}", when::show(at, &zone))
        });
    let total = overview.max_parallel;
    let busy = overview.slots.len();
    let in_use = match total {
        1 => tr!("a slice is running", "スライスを実行中です"),
        _ => tr!(
            "{busy} of {total} slots are in use",
            "スロット {total} 個のうち {busy} 個を使用中です"
        ),
    };
    let slots = overview.slots.iter().filter(|_| total > 1).map(
        |Slot { slot, task_id, slice, agent, started_at }| {
            let agent = agent.as_deref().unwrap_or("-");
            let time = when::length(clock::seconds_between(*started_at, now).max(0.0));
            (
                tr!("slot {slot}", "スロット {slot}"),
                tr!(
                    "{task_id}, slice {slice} ({agent}, {time})",
                    "{task_id}、スライス {slice}（{agent}、{time}）"
                ),
            )
        },
    );
    let running = overview.idle_reason.as_ref().map_or(in_use, |why| {
        tr!("nothing is running: {why}", "実行中のタスクはありません: {why}")
    });
    let open = overview.tasks.len();
    let open = trn!(open, "{open} open task", "{open} open tasks", "未完了 {open} 件");
    let prs = overview.open_prs;
    let queue = trn!(
        prs,
        "{open}; {prs} PR awaits review",
        "{open}; {prs} PRs await review",
        "{open}、レビュー待ちの PR {prs} 件"
    );
    let rows = [
        (tr!("five-hour", "5時間枠"), reading(overview.quota.five_hour)),
        (tr!("weekly", "週の枠"), reading(overview.quota.seven_day)),
        (tr!("spend", "費用"), spend),
        (tr!("allowance", "夜間の枠"), overview.allowance.to_string()),
        (tr!("timer", "タイマー"), overview.timer.warning().unwrap_or(last_tick)),
        (tr!("queue", "キュー"), queue),
        (tr!("runner", "ランナー"), running),
    ];
    let tasks = overview.tasks.iter().map(|line| {
        vec![line.task_id.clone(), line.status.to_string(), plain::headline(&line.reason, 160)]
    });
    let tasks = tasks.chain(overview.studies.iter().map(|study| {
        let budget = plain::dollars(study.budget_usd);
        let reason =
            tr!("runs at night, for at most {budget}", "夜間に実行します（予算 {budget}）");
        vec![study.folder.display().to_string(), tr!("study", "スタディ"), reason]
    }));
    ui.data(
        || {
            let mut data = json!(overview);
            data["cost_usd"] = json!(overview.spend.known.map(|cost| cost.usd));
            Ok(data)
        },
        || {
            Ok(format!(
                "{}\n\n{}",
                ui::table(
                    &[],
                    rows.into_iter().chain(slots).map(|(label, text)| vec![label, text])
                ),
                ui::table(&[], tasks)
            ))
        },
    )
}
