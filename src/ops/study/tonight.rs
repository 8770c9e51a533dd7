//! Running queued studies from a tick, after the night's tasks.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::night;
use crate::ops::{App, Caller, Permit};
use crate::quota::allowance::Allowance;
use crate::study::design::file;
use crate::study::design::plan::Plan;
use crate::study::design::study::Study;
use crate::study::judge::{Report, Test};
use crate::study::results::latest;
use crate::study::run::night_queue::{self, Queued};
use crate::study::run::progress::Halt;
use crate::study::run::{self, Runner, preflight};
use crate::system::{clock, files, signals};
use crate::text::{Problem, ProblemKind, tr};

/// A study that a tick worked on or gave up.
pub struct Advanced {
    pub folder: PathBuf,
    pub news: String,
}

pub(in crate::ops) fn tick(
    app: &App,
    night: &night::Runner,
    caller: &dyn Caller,
) -> Result<Vec<Advanced>> {
    let mut worked = vec![];
    for queued in night_queue::all(&app.db)? {
        if signals::stop_requested() || !may_go_on(app, &queued.folder)? {
            continue;
        }
        let (is_over, news) = match advance(app, &queued, caller) {
            Ok(Some(advanced)) => advanced,
            Ok(None) => continue,
            Err(error)
                if error
                    .downcast_ref::<Problem>()
                    .is_some_and(|problem| problem.kind == ProblemKind::Busy) =>
            {
                continue;
            }
            Err(error) => (true, format!("{error:#}")),
        };
        if is_over {
            night_queue::set(&app.db, &queued.folder, None)?;
            let name = queued.folder.file_name().unwrap_or_default().display();
            let title =
                tr!("yonabe: the study {name} has ended", "yonabe: スタディ {name} が終了しました");
            night.notify(
                &title,
                &format!(
                    "{news}\nyonabe study report {}",
                    shell_words::quote(&queued.folder.to_string_lossy())
                ),
            );
        }
        worked.push(Advanced { folder: queued.folder, news });
    }
    Ok(worked)
}

/// Takes a study off the night's queue, and returns whether it was on it.
pub fn cancel(_: Permit, app: &App, dir: &Path) -> Result<bool> {
    // Its folder may be gone.
    let folder = file::locate(dir).unwrap_or(files::resolve(&std::path::absolute(dir)?));
    night_queue::set(&app.db, &folder, None)
}

fn may_go_on(app: &App, folder: &Path) -> Result<bool> {
    let now = clock::now();
    Ok(app.config.night.window.open_from(now, &app.config.zone()) <= now
        && !app.paths.paused().exists()
        && night_queue::all(&app.db)?.iter().any(|queued| queued.folder == folder))
}

/// Whether it is over, and what came of it. `None` if it could do nothing yet.
fn advance(app: &App, queued: &Queued, caller: &dyn Caller) -> Result<Option<(bool, String)>> {
    let App { db, config, paths } = app;
    let folder = file::locate(&queued.folder)?;
    let _lock = run::lock(&folder)?;
    let plan = Plan::of(Study::read(&folder, config)?, queued.size, config, paths)?;
    preflight::check(&plan, config)?;
    let may_go_on = |agent: &str| {
        let tonight = Allowance::read(db, config, agent, clock::now())?;
        Ok(may_go_on(app, &folder)? && tonight.quota_exhausted().is_none())
    };
    let budget_usd = queued.left_usd(db)?;
    let progress = Runner {
        plan: &plan,
        db,
        config,
        paths,
        budget_usd,
        at_night: Some(&may_go_on),
        is_cancelled: &|| false,
        tell: &|line| caller.note(line),
    }
    .run()?;
    let is_over = matches!(progress.halt, None | Some(Halt::Budget { .. }));
    let mut lines = vec![progress.to_string()];
    if progress.has_news() {
        lines.extend(
            Report::of(latest::evidence(&folder, db, config)?, &Test::Permutation)?.findings(),
        );
    }
    Ok((is_over || progress.spent_usd > 0.0).then(|| (is_over, lines.join("\n"))))
}
