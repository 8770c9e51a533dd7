//! The steps of `init`, and `uninstall`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{App, Caller, Permit};
use crate::config::{Config, Paths, edit};
use crate::retro::prompts;
use crate::setup::{self, Changes, timer};
use crate::system::checkout::Checkout;
use crate::text::tr;

/// Wires hooks, the status line and skills into Claude Code.
pub fn install(_: Permit) -> Result<Changes> {
    setup::install()
}

/// Takes those out again, with the timer. It needs no settings, so broken ones keep nobody.
pub fn uninstall(_: Permit) -> Result<Changes> {
    let changes = setup::uninstall()?;
    timer::remove(&Paths::locate()?)?;
    Ok(changes)
}

pub fn gate_everywhere(_: Permit, app: &App) -> Result<()> {
    edit::set(&app.paths.config_file(), &["gate", "everywhere"], true)
}

pub fn repair_prs(_: Permit, app: &App) -> Result<()> {
    edit::set(&app.paths.config_file(), &["night", "repair_prs"], true)
}

pub struct NewProject {
    pub name: String,
    pub root: PathBuf,
}

/// The repository around `folder`, unless it is under `[projects]` already.
pub fn unregistered(app: &App, folder: &Path) -> Option<NewProject> {
    let checkout =
        Checkout::around(folder).filter(|checkout| app.config.project_of(checkout).is_none())?;
    let root = checkout.main_root();
    Some(NewProject { name: free_name(root, &app.config), root: root.into() })
}

pub fn register(_: Permit, app: &App, project: &NewProject) -> Result<()> {
    let root = project.root.to_string_lossy();
    edit::set(&app.paths.config_file(), &["projects", &project.name, "path"], &*root)
}

/// The agent deletes its transcripts after 30 days, and `retro` needs the weeks before today.
pub fn save_past_times(_: Permit, app: &App, caller: &dyn Caller) {
    if let Err(error) = prompts::save(&app.db, &app.paths, None) {
        caller.warn(&error, &tr!("`retro` will try again", "`retro` の実行時にもう一度試します"));
    }
}

/// The folder's name as one word, with a number if another project has it.
fn free_name(root: &Path, config: &Config) -> String {
    let stem =
        root.file_name().unwrap_or_default().to_string_lossy().replace(char::is_whitespace, "-");
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    [stem.clone()]
        .into_iter()
        .chain(numbered)
        .find(|name| !config.projects.contains_key(name))
        .unwrap_or_default()
}
