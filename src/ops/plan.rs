//! The plan that opens the gate for an item or a conversation.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{App, Caller, Writer};
use crate::agent;
use crate::day::conversations::Conversation;
use crate::day::items;
use crate::day::plans::{self, Plan, Subject};
use crate::system::clock;
use crate::text::{ProblemKind, tr};

/// Whose plan. With neither an item nor a session, it is the project's last conversation's.
pub struct Target {
    /// A number, an id or words of an item.
    pub item: Option<String>,
    pub session: Option<String>,
    /// The project, if not the item's or the current one.
    pub repo: Option<String>,
}

pub struct Shown {
    pub subject: Subject,
    /// The item's text, if the subject is an open item.
    pub title: Option<String>,
    pub plan: Plan,
}

pub fn show(app: &App, target: &Target, caller: &dyn Caller) -> Result<Shown> {
    let (subject, folder) = target.resolve(app, caller)?;
    read(app, subject, &folder)
}

/// Approves what `text` gives, or else the last proposal. A refusal comes before it is called.
pub fn approve(
    app: &Writer,
    target: &Target,
    text: impl FnOnce() -> Result<Option<String>>,
    caller: &dyn Caller,
) -> Result<Shown> {
    super::Permit::for_the_person()?;
    let (subject, folder) = target.resolve(app, caller)?;
    let known = plans::get(&app.db, &folder, &subject)?;
    let text = text()?.or(known.proposed).or(known.approved).unwrap_or_default();
    plans::approve(&app.db, &folder, &subject, &text, clock::now())?;
    read(app, subject, &folder)
}

pub fn revoke(app: &Writer, target: &Target, caller: &dyn Caller) -> Result<Shown> {
    let (subject, folder) = target.resolve(app, caller)?;
    plans::revoke(&app.db, &subject)?;
    read(app, subject, &folder)
}

fn read(app: &App, subject: Subject, folder: &Path) -> Result<Shown> {
    let title = match &subject {
        Subject::Item(id) => items::find_open(&app.db, id)?.map(|item| item.text),
        Subject::Conversation(_) => None,
    };
    Ok(Shown { plan: plans::get(&app.db, folder, &subject)?, subject, title })
}

impl Target {
    fn resolve(&self, app: &App, caller: &dyn Caller) -> Result<(Subject, PathBuf)> {
        let named = self
            .repo
            .as_ref()
            .map(|name| {
                app.config.folder_of(name).canonicalize().with_context(|| format!("--repo {name}"))
            })
            .transpose()?;
        if let Some(wanted) = &self.item {
            let (item, folder) = super::items::existing(app, wanted, caller)?;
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
