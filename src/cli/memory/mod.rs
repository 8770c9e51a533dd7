//! `yonabe memory`.

mod change;
mod eval;
mod look;
mod search;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use change::ingest_everything;

use super::Ui;
use super::progress::Bar;
use crate::config::{Config, Embedder};
use crate::memory::Memory;
use crate::memory::learn::capture::Live;
use crate::memory::recall::Searcher;
use crate::memory::tables::scopes::{self, Scope};
use crate::retro::prompts;
use crate::setup::faults;
use crate::store;
use crate::text::{ProblemKind, tr};

/// What worked and what failed, and the person's standing lessons
#[derive(clap::Args)]
pub struct Args {
    /// A folder, or a name under [projects] [default: the current folder's]
    #[arg(short, long, global = true)]
    project: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Count the experiences and lessons, and how often memory has fired
    Stats,
    Search(search::Args),
    Show(look::ShowArgs),
    /// Show what was last injected, and on what evidence
    Why,
    Add(change::AddArgs),
    Forget(change::ForgetArgs),
    /// Print the project's memory as JSON Lines that `memory import` reads
    Export,
    /// Take in an export or an episodes.jsonl, all or nothing
    Import {
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// Learn from existing Claude Code transcripts and Codex rollouts
    ///
    /// With --project it reads only that project's, and those under PATH whose folder is gone.
    Ingest {
        /// A transcript or a folder [default: the agents' own folders]
        path: Option<PathBuf>,
    },
    /// Make the embedder ready: download the local model if it is set, and embed what waits
    Prepare,
    Eval(eval::Args),
    /// Finish what a hook had no time for
    #[command(hide = true)]
    Upkeep {
        #[arg(requires = "session")]
        transcript: Option<PathBuf>,
        session: Option<String>,
        #[arg(long)]
        ended: bool,
    },
}

/// One command's memory and project.
struct Subject<'a> {
    memory: Memory<'a>,
    config: &'a Config,
    folder: PathBuf,
    is_named: bool,
}

impl Args {
    pub fn only_reads(&self) -> bool {
        self.project.is_none()
            && matches!(self.command, Command::Stats | Command::Show(_) | Command::Why)
    }
}

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    let (paths, config) = super::app::settings(ui)?;
    let folder = std::path::absolute(
        args.project.as_ref().map_or(".".into(), |project| config.folder_of(project)),
    )?;
    if matches!(
        args.command,
        Command::Add(_)
            | Command::Forget(_)
            | Command::Import { .. }
            | Command::Ingest { .. }
            | Command::Prepare
    ) {
        store::health::ensure_sound(&Memory::open(&config, &paths)?.db)?;
    }
    let open = || {
        let subject = Subject {
            memory: Memory::open(&config, &paths)?,
            config: &config,
            folder: folder.clone(),
            is_named: args.project.is_some(),
        };
        subject.ensure_known().map(|()| subject)
    };
    match &args.command {
        Command::Stats => look::stats(&open()?, ui),
        Command::Search(args) => search::run(args, &open()?, ui),
        Command::Show(args) => look::show(args, &open()?, ui),
        Command::Why => look::why(&open()?, ui),
        Command::Add(args) => change::add(args, &open()?, ui),
        Command::Forget(args) => change::forget(args, &open()?, ui),
        Command::Export => look::export(&open()?, ui),
        Command::Import { file } => change::import(file, &open()?, ui),
        Command::Ingest { path } => {
            let project = args.project.as_ref().map(|_| &*folder);
            let memory = Memory::open(&config, &paths)?;
            std::thread::scope(|scope| {
                let times = scope.spawn(|| {
                    prompts::save(
                        &store::open_without_waiting(&paths.store())?,
                        &paths,
                        path.as_deref(),
                    )
                });
                change::ingest(&memory, &config, path.as_deref(), project, ui)?;
                if let Ok(Err(error)) = times.join() {
                    ui.warn(
                        &error,
                        &tr!(
                            "their times were not saved for `retro`",
                            "`retro` 用の時刻は保存していません"
                        ),
                    );
                }
                Ok(())
            })
        }
        Command::Prepare => change::prepare(&open()?, ui),
        Command::Eval(args) => eval::run(args, &config, &paths, ui),
        Command::Upkeep { transcript, session, ended } => {
            let live = transcript
                .as_ref()
                .zip(session.as_ref())
                .map(|(path, session)| Live::new(session, path, &folder));
            // Like a hook, it never migrates, and nobody sees what it prints.
            let upkeep = Memory::open_briefly(&config, &paths).and_then(|memory| {
                memory.db.busy_timeout(std::time::Duration::from_secs(60))?;
                live.map(|live| memory.capture(&live, *ended, None)).transpose()?;
                memory.capture_strays(None)?;
                memory.see_to_upkeep()
            });
            upkeep.inspect_err(faults::log)
        }
    }
}

impl Subject<'_> {
    /// A project that memory has never seen has the scope 0, which holds nothing.
    fn scope(&self) -> Result<Scope> {
        Ok(scopes::find(&self.memory.db, &self.folder)?.unwrap_or(0))
    }

    fn root(&self) -> PathBuf {
        scopes::root_of(&self.folder)
    }

    fn ensure_known(&self) -> Result<()> {
        if self.folder.is_dir() || self.scope()? != 0 {
            return Ok(());
        }
        let known: Vec<String> = scopes::all(&self.memory.db)?
            .iter()
            .map(|usage| usage.root.display().to_string())
            .chain(self.config.projects.keys().cloned())
            .collect();
        Err(ProblemKind::NotFound.error(
            tr!(
                "there is no project or folder {}",
                "プロジェクトもフォルダもありません: {}",
                self.folder.display()
            ),
            tr!(
                "give a folder, or one of: {}",
                "フォルダか、次のどれかを指定してください: {}",
                known.join(", ")
            ),
        ))
    }
}

/// A searcher whose embedder has seen everything. If that cannot be had, it says so and uses grams.
fn ready_searcher<'a>(memory: &'a Memory<'a>, ui: &Ui) -> Searcher<'a> {
    let bar = Bar::new();
    memory.embed_waiting(Some(&|what, done, total| bar.show(what, done, total))).unwrap_or_else(
        |error| {
            warn_of_fallback(&error, ui);
            memory.patient_searcher(None)
        },
    )
}

fn warn_of_fallback(error: &anyhow::Error, ui: &Ui) {
    ui.warn(error, &tr!("using the {} embedder", "埋め込みには {} を使います", Embedder::Builtin));
}

fn ensure_on(config: &Config, folder: &Path) -> Result<()> {
    if crate::memory::is_on_for_project(config, folder) {
        return Ok(());
    }
    Err(ProblemKind::Config.error(
        tr!("memory is switched off here", "ここではメモリが無効です"),
        tr!(
            "see memory.enabled, and `memory` under the project in the settings",
            "設定の memory.enabled と、プロジェクトの `memory` を確認してください"
        ),
    ))
}
