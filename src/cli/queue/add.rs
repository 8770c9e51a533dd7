use anyhow::Result;

use crate::cli::app::App;
use crate::cli::task_args::{self, NewArgs, TimeArgs};
use crate::cli::{Ui, item_args};
use crate::day::plans::{self, Subject};
use crate::task::draft::Draft;
use crate::task::queue;
use crate::text::tr;

/// Queue a task, and print when it will start
///
/// With no start time, it is due as soon as night.window is open.
#[derive(clap::Args)]
pub struct Args {
    /// What to do [default: the item's words]
    #[arg(required_unless_present = "item")]
    goal: Option<String>,
    /// Take the goal, project and approved plan from this item of plan.md
    #[arg(long)]
    item: Option<String>,
    #[command(flatten)]
    task: NewArgs,
    #[command(flatten)]
    time: TimeArgs,
}

pub fn run(args: Args, app: &App, ui: &Ui) -> Result<()> {
    let snapshot = args.task.snapshot;
    let mut draft = args.time.onto(args.task.draft(args.goal));
    if let Some(wanted) = &args.item {
        take_from_item(&mut draft, wanted, app, ui)?;
    }
    if snapshot {
        task_args::take_snapshot(&mut draft, app)?;
    }
    let task = task_args::admit(app, draft, ui)?;
    super::print_receipt(&task.id, app, ui)
}

fn take_from_item(draft: &mut Draft, wanted: &str, app: &App, ui: &Ui) -> Result<()> {
    let (item, folder) = item_args::existing(app, wanted, ui)?;
    let folder = app.config.folder_of(draft.repo.get_or_insert(folder.to_string_lossy().into()));
    draft.plan =
        draft
            .plan
            .take()
            .or(plans::get(&app.db, &folder, &Subject::Item(item.id.clone()))?.approved);
    if draft.plan.is_none() {
        ui.note(&tr!(
            "The item has no approved plan in this project, so the task has none.",
            "この項目にはこのプロジェクトで承認済みの計画がないため、計画なしで登録します。"
        ));
    }
    draft.next_step.get_or_insert(item.full_title());
    draft.kind = draft.kind.take().or(item.kind.map(|kind| kind.to_string()));
    draft.difficulty = draft.difficulty.take().or(item.difficulty.map(|level| level.to_string()));
    for twin in
        queue::unsettled(&app.db)?.iter().filter(|task| task.spec.item.as_ref() == Some(&item.id))
    {
        ui.note(&tr!(
            "warning: the item is already queued as {}",
            "警告: この項目はすでに {} として登録されています",
            twin.id
        ));
    }
    draft.item = Some(item.id);
    Ok(())
}
