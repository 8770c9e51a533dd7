use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use super::app::App;
use super::{Ui, item_args};
use crate::agent;
use crate::day::conversations::Conversation;
use crate::day::items;
use crate::day::launch::Launch;
use crate::day::plans::{self, Subject};
use crate::system::{clock, files};
use crate::text::{ProblemKind, tr, when};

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

pub fn run(command: &Command, ui: &Ui) -> Result<()> {
    let (Command::Show(target) | Command::Approve { target, .. } | Command::Revoke(target)) =
        command;
    if matches!(command, Command::Approve { .. })
        && (agent::is_our_caller() || Launch::around_us().is_some())
    {
        return Err(ProblemKind::Refused.error(
            tr!(
                "only the person can approve a plan, and this runs inside an agent",
                "計画を承認できるのはユーザーだけです。エージェントの中からは実行できません"
            ),
            tr!(
                "run it in a terminal of your own, or approve in plan mode",
                "別のターミナルで実行するか、プランモードで承認してください"
            ),
        ));
    }
    let app = App::open(ui)?;
    let (subject, folder) = target.resolve(&app, ui)?;
    match command {
        Command::Show(_) => {}
        Command::Revoke(_) => plans::revoke(&app.db, &subject)?,
        Command::Approve { file, .. } => {
            let known = plans::get(&app.db, &folder, &subject)?;
            let text = match file {
                Some(file) if file.as_os_str() == "-" => files::read_all(std::io::stdin())?,
                Some(file) => files::read_text(file)?.with_context(|| {
                    tr!("there is no file {}", "ファイル {} がありません", file.display())
                })?,
                None => known.proposed.or(known.approved).unwrap_or_default(),
            };
            plans::approve(&app.db, &folder, &subject, &text, clock::now())?;
        }
    }
    print(&app, &subject, &folder, ui)
}

impl Target {
    fn resolve(&self, app: &App, ui: &Ui) -> Result<(Subject, PathBuf)> {
        let named = self
            .repo
            .as_ref()
            .map(|name| {
                app.config.folder_of(name).canonicalize().with_context(|| format!("--repo {name}"))
            })
            .transpose()?;
        if let Some(wanted) = &self.item {
            let (item, folder) = item_args::existing(app, wanted, ui)?;
            return Ok((Subject::Item(item.id), named.unwrap_or(folder)));
        }
        app.today()?;
        let folder = named.map_or_else(std::env::current_dir, Ok)?;
        let conversation = match self.session.clone().or_else(agent::calling_session) {
            Some(session) => Some(Conversation::of(&app.db, &session, None)?),
            None => Conversation::latest_in(&app.db, &folder)?,
        };
        let conversation = conversation.ok_or_else(|| {
            ProblemKind::NotFound.error(
                tr!(
                    "this project has had no conversation yet",
                    "このプロジェクトにはまだ会話がありません"
                ),
                tr!(
                    "name an item; `yonabe today show` lists them",
                    "項目を指定してください。一覧は `yonabe today show` で見られます"
                ),
            )
        })?;
        Ok((conversation.subject(&app.db)?, folder))
    }
}

fn print(app: &App, subject: &Subject, folder: &std::path::Path, ui: &Ui) -> Result<()> {
    let plan = plans::get(&app.db, folder, subject)?;
    let (item, session, name) = match subject {
        Subject::Item(id) => (
            Some(id),
            None,
            items::find_open(&app.db, id)?.map(|item| item.text).unwrap_or_default(),
        ),
        Subject::Conversation(session) => {
            (None, Some(session), tr!("conversation {session}", "会話 {session}"))
        }
    };
    ui.data(
        || Ok(json!({"item": item, "session": session, "approved": plan.approved.is_some(), "approved_at": plan.approved_at, "plan": plan.approved, "proposed": plan.proposed})),
        || {
            let state = match (plan.approved_at, &plan.proposed) {
                (Some(at), _) => tr!("approved at {}", "{} に承認済み", when::show(at, &app.config.zone())),
                (None, Some(_)) => tr!("not approved; the last proposal follows", "未承認です。最後の提案は次のとおりです"),
                (None, None) => tr!("no approved plan", "承認済みの計画はありません"),
            };
            Ok(format!("{name}: {state}\n\n{}", plan.approved.as_deref().or(plan.proposed.as_deref()).unwrap_or_default()))
        },
    )
}
