use anyhow::Result;
use serde_json::json;

use crate::cli::{Ui, task_text, ui};
use crate::ops::{App, tasks};
use crate::task::{Landing, Status, Task};
use crate::text::{plain, tr};

/// List the tasks: the open ones in the order in which they will run, then the finished ones
#[derive(clap::Args)]
pub struct Args {
    /// Only tasks with one of these statuses
    #[arg(long, value_delimiter = ',')]
    status: Vec<Status>,
}

pub fn run(args: &Args, app: &App, ui: &Ui) -> Result<()> {
    let tasks = tasks::list(app, &args.status)?;
    ui.data(
        || Ok(json!({"tasks": task_text::json_array(app, &tasks)?})),
        || {
            if tasks.is_empty() {
                return Ok(tr!(
                    "No tasks. Add one with `yonabe queue add`.",
                    "タスクはありません。`yonabe queue add` で追加できます。"
                ));
            }
            let header = [
                "ID".into(),
                tr!("STATUS", "状態"),
                tr!("PROJECT", "プロジェクト"),
                tr!("GOAL", "ゴール"),
                tr!("NOTE", "備考"),
            ];
            Ok(ui::table(
                &header,
                tasks.iter().map(|task| row(app, task)).collect::<Result<Vec<_>>>()?,
            ))
        },
    )
}

fn row(app: &App, task: &Task) -> Result<Vec<String>> {
    let result = task.pr().map(|pr| &pr.url).or(task.branch().map(|branch| &branch.name));
    let note = match result {
        _ if matches!(task.landing(), Landing::Owed { error: Some(_) }) => tr!(
            "landing fails; see `queue show`",
            "PR にできていません。`queue show` を確認してください"
        ),
        Some(result) if let Some(trouble) = task.troubles().first() => {
            format!("{} {result}", plain::headline(&trouble.cause, 100))
        }
        Some(result) if task.status().is_finished() && !task.open_findings().is_empty() => {
            tr!("a finding is open: {result}", "指摘あり: {result}")
        }
        Some(result) if task.is_done() => result.clone(),
        _ => plain::headline(&app.status_reason(task)?, 100),
    };
    let project = task.repo.file_name().unwrap_or_default().to_string_lossy().into();
    Ok(vec![
        task.id.clone(),
        task.status().to_string(),
        project,
        plain::headline(&task.terms().goal, 40),
        note,
    ])
}
