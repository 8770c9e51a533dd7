use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::{Ui, task_text};
use crate::night::scheduler::heartbeat;
use crate::ops::study::tonight::Advanced;
use crate::ops::tick::{self, Request, Ticked};
use crate::ops::{App, Permit};
use crate::system::{clock, signals};
use crate::text::tr;

const QUARTER_SECONDS: i64 = 15 * 60;

/// Run the tasks that are due; this is what a timer calls
///
/// It also finishes what an earlier runner left open, keeps the open PRs mergeable, and queues
/// labelled issues and recurring tasks. If another runner is at work, it exits 0 at once.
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
    let permit = Permit::get()?;
    let app = App::open(ui)?;
    let ticked = tick::run(permit, &app, &Request { once: args.once, by_timer }, ui)?;
    let json = || {
        let mut json = json!({
            "busy": matches!(ticked, Ticked::Busy),
            "paused": matches!(ticked, Ticked::Paused),
            "tasks": [],
        });
        if let Ticked::Worked { tasks, studies } = &ticked {
            json["tasks"] = task_text::json_array(&app, tasks)?;
            json["studies"] = studies.iter().map(|study| json!(study.folder)).collect();
        }
        Ok(json)
    };
    ui.data(json, || describe(&ticked, &app))
}

fn describe(ticked: &Ticked, app: &App) -> Result<String> {
    Ok(match ticked {
        Ticked::Probed => {
            tr!("Probed for `schedule install`.", "`schedule install` のための確認をしました。")
        }
        Ticked::Paused => tr!(
            "Ticks are paused; `yonabe schedule resume` ends that.",
            "tick は一時停止中です。`yonabe schedule resume` で再開します。"
        ),
        Ticked::Busy => tr!("Another runner is at work.", "別のランナーが実行中です。"),
        Ticked::Idle => tr!(
            "Nothing can start now; `yonabe status` says why.",
            "いま開始できるタスクはありません。理由は `yonabe status` で確認できます。"
        ),
        Ticked::Worked { tasks, studies } => {
            let mut text = String::new();
            for task in tasks {
                text += &format!("{}: {}: {}\n", task.id, task.status(), app.status_reason(task)?);
            }
            for Advanced { folder, news } in studies {
                text += &format!("{}: {news}\n", folder.display());
            }
            text
        }
    })
}
