use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::Ui;
use crate::day::plans::Subject;
use crate::ops::plan::{self, Shown};
use crate::ops::{App, Writer};
use crate::system::files;
use crate::text::{tr, when};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the approved plan, or the last one proposed
    Show(Target),
    /// Approve a plan yourself; an agent cannot run this
    Approve {
        #[command(flatten)]
        target: Target,
        /// The plan's text, or - for standard input [default: the agent's last proposal]
        #[arg(long)]
        file: Option<PathBuf>,
    },
    /// End an approval, so that edits are held again
    Revoke(Target),
}

#[derive(clap::Args)]
pub struct Target {
    /// A number, an id or words of an item [default: the last conversation in this project]
    item: Option<String>,
    /// A conversation, by its id
    #[arg(long, value_name = "ID", conflicts_with = "item")]
    session: Option<String>,
    /// The project, if not the item's or the current one
    #[arg(long, value_name = "PATH|NAME")]
    repo: Option<String>,
}

impl From<Target> for plan::Target {
    fn from(Target { item, session, repo }: Target) -> Self {
        Self { item, session, repo }
    }
}

pub fn run(command: Command, ui: &Ui) -> Result<()> {
    match command {
        Command::Show(target) => {
            let app = App::open(ui)?;
            print(&app, &plan::show(&app, &target.into(), ui)?, ui)
        }
        Command::Approve { target, file } => {
            let app = Writer::open(ui)?;
            let text = || file.as_deref().map(read).transpose();
            print(&app, &plan::approve(&app, &target.into(), text, ui)?, ui)
        }
        Command::Revoke(target) => {
            let app = Writer::open(ui)?;
            print(&app, &plan::revoke(&app, &target.into(), ui)?, ui)
        }
    }
}

fn read(file: &Path) -> Result<String> {
    if file == "-" {
        return files::read_all(std::io::stdin());
    }
    files::read_text(file)?
        .with_context(|| tr!("there is no file {}", "ファイル {} がありません", file.display()))
}

fn print(app: &App, Shown { subject, title, plan }: &Shown, ui: &Ui) -> Result<()> {
    let json = || {
        let (item, session) = match subject {
            Subject::Item(id) => (Some(id), None),
            Subject::Conversation(session) => (None, Some(session)),
        };
        Ok(json!({
            "item": item,
            "session": session,
            "approved": plan.approved.is_some(),
            "approved_at": plan.approved_at,
            "plan": plan.approved,
            "proposed": plan.proposed,
        }))
    };
    ui.data(json, || {
        let name = match subject {
            Subject::Item(_) => title.clone().unwrap_or_default(),
            Subject::Conversation(session) => tr!("conversation {session}", "会話 {session}"),
        };
        let state = match (plan.approved_at, &plan.proposed) {
            (Some(at), _) => {
                tr!("approved at {}", "{} に承認済み", when::show(at, &app.config.zone()))
            }
            (None, Some(_)) => tr!(
                "not approved; the last proposal follows",
                "未承認です。最後の提案は次のとおりです"
            ),
            (None, None) => tr!("no approved plan", "承認済みの計画はありません"),
        };
        let text = plan.approved.as_deref().or(plan.proposed.as_deref()).unwrap_or_default();
        Ok(format!("{name}: {state}\n\n{text}"))
    })
}
