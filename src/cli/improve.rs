use anyhow::Result;
use serde_json::json;

use super::{Ui, task_text};
use crate::improve;
use crate::improve::evidence::{self, Week};
use crate::ops::{App, Writer};
use crate::system::checkout::Checkout;
use crate::system::clock;
use crate::text::{ProblemKind, tr};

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

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    let app = Writer::open(ui)?;
    let now = clock::now();
    let App { db, config, paths } = &*app;
    let week = config.language().scope(|| match &args.project {
        Some(name) => {
            let folder = config.folder_of(name);
            let checkout =
                Checkout::around(&folder).filter(|_| folder.exists()).ok_or_else(|| {
                    let hint = tr!(
                        "give a repository's folder, or a name under [projects]",
                        "リポジトリのフォルダか、[projects] の名前を指定してください"
                    );
                    ProblemKind::NotFound.error(
                        tr!(
                            "{name} is not a git repository",
                            "{name} は git リポジトリではありません"
                        ),
                        hint,
                    )
                })?;
            Week::of(db, config, paths, checkout.main_root(), now).map(Some)
        }
        None => evidence::richest(db, config, paths, now),
    })?;
    let is_enough = week.as_ref().is_some_and(Week::is_enough);
    let Some(root) = week.as_ref().filter(|_| is_enough && !args.dry_run).map(|week| &week.root)
    else {
        let items = week.iter().flat_map(|week| {
            [week.root.display().to_string()]
                .into_iter()
                .chain(week.items.iter().map(|item| format!("{}: {}", item.id, item.text)))
        });
        let too_little = (!is_enough).then(|| {
            tr!(
                "The last seven days have too little history to propose anything.",
                "直近 7 日間の記録が少ないため、提案はしません。"
            )
        });
        let text = items.chain(too_little).collect::<Vec<_>>().join("\n");
        return ui.data(
            || Ok(json!({"evidence": week, "enough": is_enough, "task": null})),
            || Ok(text),
        );
    };
    let agent = &config.night.agent;
    if !improve::can_read_only(config, agent) {
        let able = crate::agent::names(|agent| agent.capabilities().can_read_only);
        let hint = tr!(
            "set night.agent to {0}",
            "night.agent を {0} にしてください",
            able.join(&tr!(" or ", " か "))
        );
        return Err(ProblemKind::Config.error(
            tr!("{agent} cannot be kept to reading", "{agent} は読み取り専用にできません"),
            hint,
        ));
    }
    let tell = |line: &str| ui.note(line);
    let runner = crate::ops::run::wait_for_runner(&app, &tell)?;
    let task = runner.run(&improve::queue(db, config, root, agent, None)?.id)?;
    ui.data(
        || Ok(json!({"evidence": week, "enough": true, "task": task_text::json(&app, &task)?})),
        || task_text::details(&app, &task),
    )
}
