use anyhow::Result;
use serde_json::json;

use super::{Ui, ui};
use crate::night::probe::Probe;
use crate::ops::schedule::{self, Status, TimerFile};
use crate::ops::{App, Permit};
use crate::system::scheduler::Scheduler;
use crate::text::{ProblemKind, tr, when};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Install a timer with this shell's PATH and language, and probe through it what a night needs
    Install {
        /// Only print it, for launchd, systemd or cron [default: this system's]
        #[arg(long, value_name = "SCHEDULER", num_args = 0..=1)]
        print: Option<Option<Scheduler>>,
    },
    /// Show whether the timer is installed and ticking, and what its probe found
    Status,
    /// Have ticks start nothing until `resume`; a running slice goes on to its end
    Pause,
    /// End a pause
    Resume,
    /// Remove the timer
    Remove,
}

pub fn run(command: &Command, ui: &Ui) -> Result<()> {
    let permit = Permit::get()?;
    let app = App::open(ui)?;
    match command {
        Command::Install { print: Some(scheduler) } => {
            let files = schedule::render(permit, &app, scheduler.unwrap_or(Scheduler::NATIVE))?;
            return ui.data(|| Ok(json!({"files": files})), || Ok(listing(&files)));
        }
        Command::Install { print: None } => install(permit, &app, ui)?,
        Command::Status => {}
        Command::Pause => schedule::pause(permit, &app)?,
        Command::Resume => schedule::resume(permit, &app, ui)?,
        Command::Remove => {
            schedule::remove(permit, &app)?;
            ui.note(&tr!("The timer is removed.", "タイマーを削除しました。"));
        }
    }
    status(&app, ui)
}

pub fn install(permit: Permit, app: &App, ui: &Ui) -> Result<()> {
    ui.note(&tr!(
        "Installing the timer, and probing through {}…",
        "タイマーを登録し、{} 経由で確認します…",
        Scheduler::NATIVE
    ));
    let installed = schedule::install(permit, app)?;
    if !installed.night_would_fail() {
        return Ok(());
    }
    Err(ProblemKind::Environment.error(
        tr!(
            "the timer is installed, but a night would fail under it:\n{}",
            "タイマーは登録しましたが、このままでは夜間の実行に失敗します:\n{}",
            probe_table(&installed.probes)
        ),
        tr!(
            "the timer gets none of your shell's tokens; mend the above and run `yonabe \
                 schedule install` again",
            "タイマーにはシェルのトークンが渡りません。上の問題を直して `yonabe schedule \
                 install` をやり直してください"
        ),
    ))
}

fn listing(files: &[TimerFile]) -> String {
    if let [only] = files {
        return only.text.clone();
    }
    let section =
        |file: &TimerFile| Some(format!("# {}\n{}\n", file.path.as_ref()?.display(), file.text));
    files.iter().filter_map(section).collect()
}

fn status(app: &App, ui: &Ui) -> Result<()> {
    let Status { timer_status, loaded, probes, warnings } = schedule::status(app)?;
    let json = || {
        Ok(json!({
            "scheduler": timer_status.scheduler,
            "installed": timer_status.installed,
            "loaded": loaded,
            "paused": timer_status.paused,
            "last_tick": timer_status.last_tick,
            "probes": probes,
            "warnings": warnings,
        }))
    };
    ui.data(json, || {
        let mut lines = vec![];
        if timer_status.installed {
            lines.push(tr!(
                "A {} timer ticks at :00, :15, :30 and :45.",
                "{} のタイマーが毎時 0・15・30・45 分に動きます。",
                timer_status.scheduler
            ));
        }
        if let Some(at) = timer_status.last_tick {
            let at = when::show(at, &app.config.zone());
            lines.push(tr!("The last tick was at {at}.", "最後の tick は {at} でした。"));
        }
        lines.extend(warnings.iter().map(|warning| tr!("warning: {warning}", "警告: {warning}")));
        lines.push(probe_table(&probes));
        Ok(lines.join("\n"))
    })
}

pub fn probe_table(probes: &[Probe]) -> String {
    let row = |probe: &Probe| {
        vec![
            super::doctor::label(&probe.name),
            if probe.ok { tr!("ok", "正常") } else { tr!("FAILS", "失敗") },
            format!("{}: {}", probe.subject, probe.detail),
        ]
    };
    ui::table(&[], probes.iter().map(row))
}
