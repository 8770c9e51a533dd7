//! `init` and `uninstall`.

use anyhow::Result;
use serde_json::json;

use super::{Ui, ui};
use crate::exec::Cancelled;
use crate::night::scheduler::timer_status::TimerStatus;
use crate::ops::{self, App, Permit, Writer, memory, project, setup};
use crate::setup::Changes;
use crate::text::tr;

/// Wire hooks, the status line and skills into Claude Code, and memory into Codex
///
/// On a terminal it then offers each of the options below. Elsewhere it takes only those that are
/// given.
#[derive(clap::Args)]
pub struct Args {
    /// Hold edits in every conversation, not only under `yonabe start`
    #[arg(long)]
    gate_everywhere: bool,
    /// Register the current repository under [projects]
    #[arg(long)]
    register: bool,
    /// Find, try and save its setup and check, as `yonabe project add --yes` does
    #[arg(long)]
    find_check: bool,
    /// Learn from the transcripts that Claude Code and Codex have kept
    #[arg(long)]
    ingest: bool,
    /// Let the agent resolve conflicts and mend failed CI on its PRs
    #[arg(long)]
    repair_prs: bool,
    /// Install the timer that runs queued tasks
    #[arg(long)]
    timer: bool,
    /// Accept every offer
    #[arg(short, long)]
    yes: bool,
}

pub fn init(args: &Args, ui: &Ui) -> Result<()> {
    let permit = Permit::get()?;
    let app = App::open(ui)?;
    let changes = setup::install(permit)?;
    if !ui.json {
        ui.line(&describe(
            &changes,
            tr!(
                "Hooks, status line and skills are in place.",
                "フック・ステータスライン・スキルを設定しました。"
            ),
        ))?;
    }
    warn_of_codex(&changes, ui);
    if changes.codex_needs_trust {
        ui.note(&tr!(
            "Codex gets memory's hints once you have trusted the new hooks there, under /hooks.",
            "Codex では、/hooks で新しいフックを信頼するとメモリのヒントが届きます。"
        ));
    }
    let mut accepted = vec![];
    let mut offer = |flag: &'static str, given: bool, question: String| -> Result<bool> {
        let yes = given || args.yes || ui.can_ask() && ui::confirm(&question)?;
        if yes {
            accepted.push(flag);
        }
        if !ui.can_ask() || given || args.yes {
            ui.note(&if yes {
                tr!("{question} Yes.", "{question} はい。")
            } else {
                tr!(
                    "{question} If so: yonabe init --{flag}",
                    "{question} その場合: yonabe init --{flag}"
                )
            });
        }
        Ok(yes)
    };
    let question = tr!(
        "Hold edits until a plan is approved in every conversation, not only under `yonabe start`?",
        "`yonabe start` 以外の会話でも、計画が承認されるまで編集を止めますか？"
    );
    if !app.config.gate.everywhere && offer("gate-everywhere", args.gate_everywhere, question)? {
        setup::gate_everywhere(permit, &app)?;
    }
    if let Some(project) = setup::unregistered(&app, ".".as_ref()) {
        let question = tr!(
            "Register {} as the project `{}`?",
            "{} をプロジェクト `{}` として登録しますか？",
            project.root.display(),
            project.name
        );
        if offer("register", args.register, question)? {
            setup::register(permit, &app, &project)?;
        }
    }
    setup::save_past_times(permit, &app, ui);
    let question = tr!(
        "Learn from your past conversations with Claude Code and Codex?",
        "Claude Code や Codex との過去の会話から学習しますか？"
    );
    if app.config.memory.enabled && offer("ingest", args.ingest, question)? {
        let report = memory::ingest_everything(permit, &app, ui)?;
        ui.note(&super::memory::ingest_summary(&report));
    }
    let question = tr!(
        "Let the agent resolve conflicts and mend failed CI on its PRs, within each task's caps?",
        "PR のコンフリクトや CI の失敗を、タスクの上限内でエージェントに直させますか？"
    );
    if !app.config.night.repair_prs && offer("repair-prs", args.repair_prs, question)? {
        setup::repair_prs(permit, &app)?;
    }
    let question = tr!(
        "Install the timer that runs queued tasks at night?",
        "キューのタスクを夜に実行するタイマーを登録しますか？"
    );
    if !TimerStatus::read(&app.paths).installed && offer("timer", args.timer, question)? {
        // The rest is in place, so only a timer that was asked for by name can fail the command.
        match super::schedule::install(permit, &App::open(ui)?, ui) {
            Err(error) if !args.timer => ui.note(&tr!("warning: {error:#}", "警告: {error:#}")),
            installed => installed?,
        }
    }
    // It takes the longest, so it comes when Ctrl-C would lose nothing else.
    let question = tr!(
        "Try this repository's tests on a clean checkout, and save how they run?",
        "このリポジトリのテストをクリーンなチェックアウトで試し、実行方法を保存しますか？"
    );
    // On a terminal, the question comes with the commands that it is about.
    let asks_later = ui.can_ask() && !args.find_check && !args.yes;
    if project::is_worth_adding(&app, None)
        && (asks_later || offer("find-check", args.find_check, question)?)
    {
        let app = Writer::open(ui)?;
        let added = project::find(&app, &project::Request::default())
            .and_then(|found| super::project::add(&app, &found, !asks_later, ui));
        match added {
            Err(error) if !args.find_check && !error.is::<Cancelled>() => {
                ui.warn(&error, &tr!("the rest is in place", "ほかの設定は済んでいます"))
            }
            added => drop(added?),
        }
    }
    let next = tr!(
        "Next: `yonabe doctor` checks everything, and `yonabe start` begins the day.",
        "次は `yonabe doctor` で確認し、`yonabe start` で作業を始めてください。"
    );
    let json = json!({
        "changed": changes.changed,
        "backup": changes.backup,
        "kept": changes.kept,
        "accepted": accepted,
    });
    ui.data(|| Ok(json), || Ok(next))
}

pub fn uninstall(ui: &Ui) -> Result<()> {
    // Broken settings must not keep anyone from leaving.
    let _ = ops::settings(ui);
    let changes = setup::uninstall(Permit::get()?)?;
    warn_of_codex(&changes, ui);
    for command in &changes.plugin_removal {
        ui.note(&tr!(
            "The plugin is still installed, with its own hooks and skills. To remove it: {command}",
            "プラグインとそのフック・スキルは残っています。外すには: {command}"
        ));
    }
    let done = tr!(
        "Our hooks, status line, skills and timer are gone. Your tasks, worktrees and settings \
         are kept.",
        "フック・ステータスライン・スキル・タイマーを外しました。\
         タスク・ワークツリー・設定は残しています。"
    );
    ui.data(|| Ok(json!(changes)), || Ok(describe(&changes, done)))
}

fn warn_of_codex(changes: &Changes, ui: &Ui) {
    if let Some(fault) = &changes.codex_fault {
        ui.note(&tr!("warning: {fault}", "警告: {fault}"));
    }
}

fn describe(changes: &Changes, summary: String) -> String {
    let changed =
        changes.changed.iter().map(|file| tr!("  changed {}", "  変更: {}", file.display()));
    let backup =
        changes.backup.iter().map(|file| tr!("  backup  {}", "  バックアップ: {}", file.display()));
    let kept = changes.kept.iter().map(|file| {
        tr!("  kept    {}, which you have edited", "  編集済みのため保持: {}", file.display())
    });
    [summary].into_iter().chain(changed).chain(backup).chain(kept).collect::<Vec<_>>().join("\n")
}
