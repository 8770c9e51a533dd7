//! `yonabe study`.

mod ablate;
mod init;
mod mine;
mod power;
mod price;
mod report;
mod run;
mod select;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::document::Forms;
use super::{Ui, choice, ui};
use crate::config::Config;
use crate::ops::study::{self, Frozen, tonight};
use crate::ops::{self, App, Permit};
use crate::report::{Block, Document, Tables};
use crate::study::deltaselect::rank;
use crate::study::results::export::Exported;
use crate::study::snapshot::{Metric, Snapshot};
use crate::text::{tr, trn};

#[derive(clap::Subcommand)]
pub enum Command {
    Init(init::Args),
    Run(run::Args),
    Report(report::Args),
    Mine(mine::Args),
    /// Freeze the tasks anew, and swap in a hold-out; cells that still apply are reused
    Freeze {
        dir: PathBuf,
    },
    /// Take back a `study run --tonight`
    Cancel {
        dir: PathBuf,
    },
    /// Write the finished cells of studies as a snapshot, for `study rank`
    Export {
        #[arg(required = true, value_name = "DIR")]
        dirs: Vec<PathBuf>,
        /// The snapshot's folder [default: snapshot, in the first DIR]
        #[arg(long, value_name = "FOLDER")]
        out: Option<PathBuf>,
    },
    /// Rank a snapshot's tasks by how well one run of each tracks the full score
    Rank {
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        forms: Forms,
    },
    Select(select::Args),
    Ablate(ablate::Args),
    Power(power::Args),
    Price(price::Args),
}

#[derive(clap::Args)]
pub struct Source {
    /// A folder with trials.csv, DeepSWE's trials.json, or a folder of Harbor or Pier jobs
    snapshot: PathBuf,
    /// Which of a trial's results is its value
    #[arg(long, default_value = "f2p", ignore_case = true, value_parser = choice::of::<Metric>())]
    metric: Metric,
    /// How many runs make a cell complete [default: meta.json's, or what most cells have]
    #[arg(long, value_name = "N")]
    runs: Option<std::num::NonZeroUsize>,
}

pub fn run(command: &Command, ui: &Ui) -> Result<ExitCode> {
    let (_, config) = ops::settings(ui)?;
    match command {
        Command::Run(args) => return run::run(args, ui),
        Command::Init(args) => init::run(args, ui),
        Command::Report(args) => report::run(args, &config, ui),
        Command::Mine(args) => mine::run(args, ui),
        Command::Freeze { dir } => freeze(dir, &config, ui),
        Command::Cancel { dir } => cancel(dir, ui),
        Command::Export { dirs, out } => export(dirs, out.as_deref(), ui),
        Command::Rank { source, forms } => {
            let snapshot = source.read()?;
            let ranking = rank::of(&snapshot);
            let document = |with_charts| rank::document(&snapshot, &ranking, with_charts);
            forms.show(|| rank::json(&snapshot, &ranking), document, &config, ui)
        }
        Command::Select(args) => select::run(args, &config, ui),
        Command::Ablate(args) => ablate::run(args, &config, ui),
        Command::Power(args) => power::run(args, &config, ui),
        Command::Price(args) => price::run(args, &config, ui),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn freeze(dir: &Path, config: &Config, ui: &Ui) -> Result<()> {
    let Frozen { number, swapped_in } = study::freeze(Permit::get()?, config, dir)?;
    let swap = swapped_in
        .as_ref()
        .map(|task| tr!(" The hold-out {task} is in use.", "ホールドアウトの {task} を使います。"));
    let text = tr!("This is freeze {number}.", "固定 {number} を作成しました。")
        + &swap.unwrap_or_default();
    ui.data(|| Ok(json!({"freeze": number, "swapped_in": swapped_in})), || Ok(text))
}

fn cancel(dir: &Path, ui: &Ui) -> Result<()> {
    let was_queued = tonight::cancel(Permit::get()?, &App::open(ui)?, dir)?;
    let text = if was_queued {
        tr!("No further cell of it will start at night.", "夜間にはこれ以上セルを開始しません。")
    } else {
        tr!("It was not left to the night.", "夜間の実行は予約されていません。")
    };
    ui.data(|| Ok(json!({"cancelled": was_queued})), || Ok(text))
}

fn export(dirs: &[PathBuf], out: Option<&Path>, ui: &Ui) -> Result<()> {
    let exported = study::export(Permit::get()?, dirs, out)?;
    let Exported { folder, trials, tasks, configurations, outdated } = &exported;
    if *configurations < 3 {
        ui.note(&trn!(
            *configurations,
            "warning: calibrating a task takes three configurations, and there is only one",
            "warning: calibrating a task takes three configurations, and there are \
                 {configurations}",
            "警告: 較正には 3 構成が必要ですが、{configurations} 構成しかありません"
        ));
    }
    let text = tr!(
        "Wrote {}. Trials: {trials}, tasks: {tasks}, configurations: {configurations}, left out \
         since their task changed: {outdated}.",
        "{} に書き出しました。試行 {trials} 件、{tasks} タスク、{configurations} \
         構成（タスクの変更により除外 {outdated} 件）。",
        folder.display()
    );
    ui.data(|| Ok(json!(exported)), || Ok(text))
}

/// For a report that has no other form than text and JSON.
fn text(blocks: Vec<Block>) -> String {
    Document::untitled(blocks).text(&Tables { with_header: ui::table, indented: ui::indented })
}

/// As it would be typed in a shell.
fn quoted(path: &Path) -> String {
    shell_words::quote(&path.to_string_lossy()).into_owned()
}

impl Source {
    fn read(&self) -> Result<Snapshot> {
        Snapshot::read(&self.snapshot, self.metric, self.runs.map(usize::from))
    }
}

/// Above 0, with or without a dollar sign.
fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_start_matches('$').parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number > 0.0)
        .ok_or("give a number above 0, such as 0.65")
}

/// From 0 to 1, or with a per cent sign.
fn share(text: &str) -> Result<f64, &'static str> {
    let share = text
        .strip_suffix('%')
        .map_or(text.parse(), |per_cent| per_cent.parse().map(|number: f64| number / 100.0));
    share
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("give a share from 0 to 1, such as 0.08 or 8%")
}
