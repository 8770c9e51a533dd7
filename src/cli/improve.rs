use anyhow::Result;
use serde_json::json;

use super::{Ui, task_text};
use crate::improve::evidence::Week;
use crate::ops::Writer;
use crate::ops::improve::{self, Improved, Request};
use crate::text::tr;

/// Run the weekly self-review now: propose changes to skills, instructions or settings from the
/// week's evidence
///
/// Nothing is applied: the result is a draft PR, or a patch for a file outside the repository.
#[derive(clap::Args)]
pub struct Args {
    /// A folder, or a name under [projects] [default: the project with the most evidence]
    #[arg(short, long, alias = "repo")]
    project: Option<String>,
    /// Only show the evidence
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let app = Writer::open(ui)?;
    let request = Request { project: args.project, dry_run: args.dry_run };
    let Improved { week, task } = improve::run(&app, &request, ui)?;
    let is_enough = week.as_ref().is_some_and(Week::is_enough);
    let json = || {
        let task = task.as_ref().map(|task| task_text::json(&app, task)).transpose()?;
        Ok(json!({"evidence": week, "enough": is_enough, "task": task}))
    };
    ui.data(json, || {
        if let Some(task) = &task {
            return task_text::details(&app, task);
        }
        let items = week.iter().flat_map(|week| {
            [week.root.display().to_string()]
                .into_iter()
                .chain(week.items.iter().map(|item| format!("{}: {}", item.id, item.evidence)))
        });
        let too_little = (!is_enough).then(|| {
            tr!(
                "The last seven days have too little history to propose anything.",
                "直近 7 日間の記録が少ないため、提案はしません。"
            )
        });
        Ok(items.chain(too_little).collect::<Vec<_>>().join("\n"))
    })
}
