//! `queue edit`, `cancel`, `retry` and `answer`.

use anyhow::Result;

use crate::cli::Ui;
use crate::cli::app::App;
use crate::cli::task_args::{self, FieldArgs, TimeArgs};
use crate::memory::Verdict;
use crate::night::learning;
use crate::night::pull_requests::sync;
use crate::system::clock;
use crate::task::draft::{self, Draft};
use crate::task::{Status, Task, backoff, queue};
use crate::text::{ProblemKind, redact, tr};

/// Change a task that is not running; an empty value clears a field
///
/// The goal never changes. To add to it, use `queue retry --note`.
#[derive(clap::Args)]
pub struct EditArgs {
    id: String,
    #[command(flatten)]
    fields: FieldArgs,
    #[command(flatten)]
    time: TimeArgs,
}

/// Reopen a task on the same branch and PR, with fresh caps
#[derive(clap::Args)]
pub struct RetryArgs {
    id: String,
    /// What to tell the next slice
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    #[command(flatten)]
    time: TimeArgs,
}

pub fn edit(args: EditArgs, app: &App, ui: &Ui) -> Result<()> {
    let id = &args.id;
    let draft = args.time.onto(args.fields.draft());
    let refuse = |message, hint| Err(ProblemKind::State.error(message, hint));
    queue::try_update(&app.db, id, |task| {
        task.ensure_idle()?;
        let before = task.spec.clone();
        apply(&draft, task, app)?;
        let spec = &task.spec;
        if *spec == before {
            ui.note(&tr!(
                "Nothing changed; `yonabe queue edit --help` lists the fields.",
                "変更はありません。項目は `yonabe queue edit --help` で確認できます。"
            ));
        }
        if task.progress.work.is_some()
            && (spec.base != before.base || spec.after.is_some() && spec.after != before.after)
        {
            return refuse(
                tr!(
                    "{id} already has a branch, so its base cannot change",
                    "{id} にはすでにブランチがあるため、ベースは変更できません"
                ),
                tr!("cancel it and add a new task", "取り消して新しいタスクを追加してください"),
            );
        }
        if (&spec.check, &spec.setup, &spec.kind) != (&before.check, &before.setup, &before.kind) {
            if matches!(task.status, Status::Verified | Status::Unverified) {
                return refuse(
                    tr!(
                        "{id} has been judged by its present check, setup and kind",
                        "{id} は現在のチェック・セットアップ・種類で判定済みです"
                    ),
                    tr!(
                        "reopen it first with `yonabe queue retry {id}`",
                        "先に `yonabe queue retry {id}` で再開してください"
                    ),
                );
            }
            task.progress.proof = None;
        }
        if spec.model != before.model {
            task.progress.raised_model = None;
        }
        if task.status == Status::Expired && spec.schedule.deadline != before.schedule.deadline {
            task.status = Status::Pending;
        }
        task_args::ensure_base_exists(task)
    })?;
    super::print_receipt(id, app, ui)
}

pub fn cancel(id: &str, app: &App, ui: &Ui) -> Result<()> {
    let task = queue::try_update(&app.db, id, Task::cancel)?;
    ui.data(|| app.task_json(&task), || Ok(tr!("{id}: cancelled", "{id}: 取り消しました")))
}

pub fn retry(args: RetryArgs, app: &App, ui: &Ui) -> Result<()> {
    reopen(&args.id, args.note.as_deref(), &args.time.onto(Draft::default()), app, ui)?;
    let Some(note) = args.note.filter(|note| !note.trim().is_empty()) else { return Ok(()) };
    if let Err(error) =
        learning::judge(&app.config, &app.paths, &app.task(&args.id)?, Verdict::Retried(note))
    {
        ui.note(&tr!(
            "warning: memory was not told: {error:#}",
            "警告: メモリに記録できません: {error:#}"
        ));
    }
    Ok(())
}

pub fn answer(id: &str, text: &str, app: &App, ui: &Ui) -> Result<()> {
    let task = app.task(id)?;
    if task.status != Status::Waiting {
        return Err(ProblemKind::State.error(
            tr!(
                "{id} is {}, not waiting for an answer",
                "{id} は {} で、回答を待っていません",
                task.status
            ),
            tr!(
                "to tell it something anyway, use `yonabe queue retry {id} --note TEXT`",
                "それでも伝えるには `yonabe queue retry {id} --note TEXT` を使ってください"
            ),
        ));
    }
    // The person has seen that the earlier task failed, and wants this one to go on without it.
    let after = task.progress.waits_for_earlier.then(String::new);
    reopen(id, Some(text), &Draft { after, ..Draft::default() }, app, ui)
}

fn reopen(id: &str, note: Option<&str>, draft: &Draft, app: &App, ui: &Ui) -> Result<()> {
    let task = app.task(id)?;
    task.ensure_idle()?;
    sync::reopen_pr(&app.db, &task)?;
    let note = note.map(|note| redact::redact(note.trim())).filter(|note| !note.is_empty());
    queue::try_update(&app.db, id, |task| {
        task.reopen(note, clock::now())?;
        apply(draft, task, app)
    })?;
    super::print_receipt(id, app, ui)
}

fn apply(draft: &Draft, task: &mut Task, app: &App) -> Result<()> {
    draft.apply(&mut task.spec, &app.config, clock::now()).map_err(task_args::flag_error)?;
    let find = |id: &str| queue::find(&app.db, id).ok().flatten();
    draft::check_links(Some(&task.id), &task.repo, &task.spec, find)
        .map_err(task_args::flag_error)?;
    backoff::lift_faults_over(&app.db, task, task.agent(&app.config))
}
