use anyhow::Result;
use serde_json::json;

use super::app::App;
use super::{Ui, ui};
use crate::night::probe::Probe;
use crate::night::scheduler::timer_status::Ticker;
use crate::setup::timer;
use crate::system::files;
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
    let app = App::open(ui)?;
    match command {
        Command::Install { print: Some(scheduler) } => {
            return print(scheduler.unwrap_or(Scheduler::NATIVE), &app, ui);
        }
        Command::Install { print: None } => install(&app, ui)?,
        Command::Status => {}
        Command::Pause => files::write_atomically(&app.paths.paused(), "")?,
        Command::Resume => {
            files::remove(&app.paths.paused())?;
            app.keep_awake(ui);
        }
        Command::Remove => {
            timer::remove(&app.paths)?;
            ui.note(&tr!("The timer is removed.", "タイマーを削除しました。"));
        }
    }
    status(&app, ui)
}

pub fn install(app: &App, ui: &Ui) -> Result<()> {
    ui.note(&tr!(
        "Installing the timer, and probing through {}…",
        "タイマーを登録し、{} 経由で確認します…",
        Scheduler::NATIVE
    ));
    let probes = timer::install(&app.db, &app.config, &app.paths)?;
    // Without the others, a night still ends in local branches.
    if probes
        .iter()
        .all(|probe| probe.ok || !["timer", "login", "repository"].contains(&probe.name.as_str()))
    {
        return Ok(());
    }
    Err(ProblemKind::Environment.error(
        tr!(
            "the timer is installed, but a night would fail under it:\n{}",
            "タイマーは登録しましたが、このままでは夜間の実行に失敗します:\n{}",
            probe_table(&probes)
        ),
        tr!(
            "the timer gets none of your shell's tokens; mend the above and run `yonabe \
                 schedule install` again",
            "タイマーにはシェルのトークンが渡りません。上の問題を直して `yonabe schedule \
                 install` をやり直してください"
        ),
    ))
}

fn print(scheduler: Scheduler, app: &App, ui: &Ui) -> Result<()> {
    let paths = scheduler.files();
    let texts = scheduler.render(&timer::describe(&app.paths, app.config.language())?)?;
    // cron's shell does not make the folder of the log.
    files::create_private_dir(&app.paths.logs)?;
    ui.data(
        || Ok(json!({"files": texts.iter().enumerate().map(|(index, text)| json!({"path": paths.get(index), "text": text})).collect::<Vec<_>>()})),
        || match &texts[..] {
            [only] => Ok(only.clone()),
            _ => Ok(paths.iter().zip(&texts).map(|(path, text)| format!("# {}\n{text}\n", path.display())).collect()),
        },
    )
}

fn status(app: &App, ui: &Ui) -> Result<()> {
    let state = Ticker::read(&app.paths);
    let probes = timer::last_probes(&app.paths)?;
    let loaded = state.installed && state.scheduler.is_loaded();
    let warnings = [
        state.warning(),
        (state.installed && !loaded).then(|| {
            tr!(
                "the timer is not loaded; run `yonabe schedule install`",
                "タイマーが読み込まれていません。`yonabe schedule install` を実行してください"
            )
        }),
        (loaded && state.scheduler.stops_at_logout()).then(|| {
            tr!(
                "it stops when you log out; `loginctl enable-linger` prevents that",
                "ログアウトすると止まります。`loginctl enable-linger` で防げます"
            )
        }),
    ];
    let warnings: Vec<String> = warnings.into_iter().flatten().collect();
    ui.data(
        || Ok(json!({"scheduler": state.scheduler, "installed": state.installed, "loaded": loaded, "paused": state.paused, "last_tick": state.last_tick, "probes": probes, "warnings": warnings})),
        || {
            let installed = state.installed.then(|| tr!("A {} timer ticks at :00, :15, :30 and :45.", "{} のタイマーが毎時 0・15・30・45 分に動きます。", state.scheduler));
            let last = state.last_tick.map(|at| tr!("The last tick was at {}.", "最後の tick は {} でした。", when::show(at, &app.config.zone())));
            let warnings = warnings.iter().map(|warning| tr!("warning: {warning}", "警告: {warning}"));
            Ok(installed.into_iter().chain(last).chain(warnings).chain([probe_table(&probes)]).collect::<Vec<_>>().join("\n"))
        },
    )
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
