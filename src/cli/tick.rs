use anyhow::Result;
use serde_json::json;

use super::app::App;
use super::{Ui, task_text};
use crate::text::tr;

/// Run the tasks that are due; this is what a timer calls
///
/// It first finishes what an earlier runner left open. If another runner is at work, it exits 0 at once.
#[derive(clap::Args)]
pub struct Args {
    /// Run one slice at most
    #[arg(long)]
    once: bool,
}

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    let app = App::open(ui)?;
    let tell = |line: &str| ui.note(line);
    let Some(runner) = app.runner(&tell)? else {
        return ui.data(
            || Ok(json!({"busy": true, "tasks": []})),
            || Ok(tr!("Another runner is at work.", "別のランナーが実行中です。")),
        );
    };
    let ids = runner.tick(if args.once { 1 } else { usize::MAX })?;
    let tasks = ids.iter().map(|id| app.task(id)).collect::<Result<Vec<_>>>()?;
    ui.data(
        || Ok(json!({"busy": false, "tasks": app.tasks_json(&tasks)?})),
        || match tasks.is_empty() {
            true => Ok(tr!("Nothing is due.", "実行するタスクはありません。")),
            false => tasks
                .iter()
                .map(|task| {
                    Ok(format!(
                        "{}: {}: {}\n",
                        task.id,
                        task.status,
                        task_text::outlook(&app, task)?
                    ))
                })
                .collect(),
        },
    )
}
