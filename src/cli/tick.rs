use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::{Ui, study, task_text};
use crate::improve;
use crate::night::scheduler::{heartbeat, keep_awake};
use crate::ops::App;
use crate::retro::prompts;
use crate::setup::timer;
use crate::system::{clock, signals};
use crate::task::Task;
use crate::text::tr;

const QUARTER_SECONDS: i64 = 15 * 60;

/// Run the tasks that are due; this is what a timer calls
///
/// It first finishes what an earlier runner left open, and notes which PRs were merged or closed.
/// If another runner is at work, it exits 0 at once.
#[derive(clap::Args)]
pub struct Args {
    /// Run one slice at most
    #[arg(long)]
    once: bool,
    /// Tick now and then at :00, :15, :30 and :45, for a machine with no timer
    #[arg(long = "loop")]
    forever: bool,
}

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    if !args.forever {
        return tick(args, heartbeat::started_by_timer(), ui);
    }
    signals::catch()?;
    // The wall clock decides, so that waking from sleep brings one tick at once, and only one.
    let quarter = || clock::now().as_second().div_euclid(QUARTER_SECONDS);
    while !signals::stop_requested() {
        let this_quarter = quarter();
        if let Err(error) = tick(args, true, ui) {
            ui.fail(&error);
        }
        while quarter() == this_quarter && !signals::stop_requested() {
            std::thread::sleep(Duration::from_millis(250));
        }
    }
    Ok(())
}

fn tick(args: &Args, by_timer: bool, ui: &Ui) -> Result<()> {
    let app = App::open(ui)?;
    heartbeat::beat(&app.paths, by_timer);
    let nothing = |state: &str, text: String| {
        ui.data(
            || Ok(json!({"busy": state == "busy", "paused": state == "paused", "tasks": []})),
            || Ok(text),
        )
    };
    if timer::answer_probe(&app.config, &app.paths)? {
        return nothing(
            "probed",
            tr!("Probed for `schedule install`.", "`schedule install` のための確認をしました。"),
        );
    }
    if app.paths.paused().exists() {
        return nothing(
            "paused",
            tr!(
                "Ticks are paused; `yonabe schedule resume` ends that.",
                "tick は一時停止中です。`yonabe schedule resume` で再開します。"
            ),
        );
    }
    let tell = |line: &str| ui.note(line);
    let Some(runner) = app.runner(&tell)? else {
        return nothing("busy", tr!("Another runner is at work.", "別のランナーが実行中です。"));
    };
    // After a reboot nothing else would start it again. A refusal was reported at queueing.
    let _ = keep_awake::ensure(&app.db, &app.config, &app.paths);
    // Neither may keep the tasks from running.
    let now = clock::now();
    let chores = [
        improve::queue_if_due(&app.db, &app.config, &app.paths, now).map(drop),
        prompts::save_daily(&app.db, &app.paths, now),
    ];
    chores
        .into_iter()
        .filter_map(Result::err)
        .for_each(|error| ui.warn(&error, &tr!("the tick goes on", "tick は続けます")));
    let ids = runner.tick(if args.once { 1 } else { usize::MAX })?;
    let studies = if args.once && !ids.is_empty() {
        vec![]
    } else {
        study::tonight::tick(&app, &runner, ui)?
    };
    if ids.is_empty() && studies.is_empty() {
        return nothing(
            "idle",
            tr!(
                "Nothing can start now; `yonabe status` says why.",
                "いま開始できるタスクはありません。理由は `yonabe status` で確認できます。"
            ),
        );
    }
    let tasks = ids.iter().map(|id| app.task(id)).collect::<Result<Vec<_>>>()?;
    let folders: Vec<_> = studies.iter().map(|(folder, _)| folder).collect();
    ui.data(
        || Ok(json!({"busy": false, "paused": false, "tasks": task_text::json_array(&app, &tasks)?, "studies": folders})),
        || {
            let task = |task: &Task| Ok(format!("{}: {}: {}\n", task.id, task.status, app.outlook(task)?));
            let studies = studies.iter().map(|(folder, news)| Ok(format!("{}: {news}\n", folder.display())));
            tasks.iter().map(task).chain(studies).collect()
        },
    )
}
