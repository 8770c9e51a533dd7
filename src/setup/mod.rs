//! Wiring yonabe into Claude Code, taking it out again, and checking that it all works.

pub mod doctor;
pub mod faults;
mod lasting;
mod relink;
mod skills;
pub mod timer;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use crate::agent::claude::{self, home, wiring};
use crate::agent::codex;
use crate::system::{clock, files, process};
use crate::text::{ProblemKind, tr};

#[derive(Default, Serialize)]
pub struct Changes {
    pub changed: Vec<PathBuf>,
    /// Of Claude Code's settings.
    pub backup: Option<PathBuf>,
    /// Codex runs a new hook only once the person has trusted it.
    pub codex_needs_trust: bool,
    /// Why Codex's hooks were left as they are. That must not hold up the rest.
    pub codex_fault: Option<String>,
    /// Skills that the person has edited, and that we therefore left alone.
    pub kept: Vec<PathBuf>,
    /// The commands that remove the plugin, which an agent has installed and `uninstall` leaves.
    pub plugin_removal: Vec<String>,
}

impl Changes {
    /// Returns whether the file has changed.
    fn edit_codex(&mut self, edit: impl FnOnce(&mut Value) -> Result<()>) -> bool {
        let edited = edit_settings(codex::hooks::file(), edit);
        self.codex_fault = edited.as_ref().err().map(|error| format!("{error:#}"));
        let changed = edited.unwrap_or_default().changed;
        self.changed.extend_from_slice(&changed);
        !changed.is_empty()
    }
}

/// Adds our hooks, status line and skills for every launch.
pub fn install() -> Result<Changes> {
    let yonabe = lasting::own_path()?;
    let name = process::own_name()?;
    let mut changes =
        edit_settings(home::settings_file(), |it| wiring::install(it, &yonabe, &name))?;
    skills::install(&name, &mut changes)?;
    if codex::hooks::is_installed() && !codex_has_only_the_plugin() {
        let install = |it: &mut Value| wiring::install_hooks(it, &yonabe, &codex::hooks::EVENTS);
        changes.codex_needs_trust = changes.edit_codex(install);
    }
    Ok(changes)
}

/// Its working hooks would give way to new lines, which Codex skips until they are trusted.
fn codex_has_only_the_plugin() -> bool {
    let lines = wiring::installed(&home::read_settings(&codex::hooks::file()));
    lines.iter().all(Option::is_none)
        && codex::plugin::enabled().is_some()
        && process::find("yonabe").is_some()
}

pub fn uninstall() -> Result<Changes> {
    let remove = |settings: &mut Value| {
        wiring::uninstall(settings);
        Ok(())
    };
    let mut changes = edit_settings(home::settings_file(), remove)?;
    skills::uninstall(&mut changes)?;
    changes.edit_codex(remove);
    changes.plugin_removal =
        [claude::plugin::removal_commands(), codex::plugin::removal_commands()].concat();
    Ok(changes)
}

fn edit_settings(file: PathBuf, edit: impl FnOnce(&mut Value) -> Result<()>) -> Result<Changes> {
    let refuse = |error: anyhow::Error| {
        ProblemKind::Config.error(
            tr!("cannot edit {}: {error:#}", "{} を編集できません: {error:#}", file.display()),
            tr!(
                "nothing was changed; make it valid settings, in JSON without comments, and try \
                 again",
                "何も変更していません。コメントのない正しい JSON \
                 に直してからやり直してください"
            ),
        )
    };
    let before = read_settings(&file).map_err(refuse)?;
    let mut after = before.clone();
    edit(&mut after).map_err(refuse)?;
    if after == before {
        return Ok(Changes::default());
    }
    let backup = file.exists().then(|| back_up(&file)).transpose()?;
    files::rewrite(&file, &format!("{after:#}\n"))?;
    Ok(Changes { changed: vec![file], backup, ..Changes::default() })
}

fn read_settings(file: &Path) -> Result<Value> {
    let text = files::read_text(file)?.filter(|text| !text.trim().is_empty());
    Ok(text
        .map(|text| serde_json::from_str(&text).map(Value::Object))
        .transpose()?
        .unwrap_or(json!({})))
}

fn back_up(file: &Path) -> Result<PathBuf> {
    let backup = file
        .with_added_extension(format!("yonabe-{}.bak", clock::now().strftime("%Y%m%dT%H%M%S%3f")));
    files::write_atomically(&backup, std::fs::read(file)?)?;
    Ok(backup)
}
