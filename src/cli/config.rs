use anyhow::Result;
use serde_json::json;

use super::Ui;
use crate::config::Paths;
use crate::ops;
use crate::system::files;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the settings in force, defaults included
    Show,
    /// Print where the settings file is, or would be
    Path,
}

pub fn run(command: &Command, ui: &Ui) -> Result<()> {
    match command {
        Command::Show => {
            let (_, config) = ops::settings(ui)?;
            ui.data(|| Ok(json!(config)), || Ok(toml::to_string(&config)?))
        }
        Command::Path => {
            let paths = Paths::locate()?;
            let file = paths.config_file();
            // So that `$EDITOR "$(yonabe config path)"` can save. The path is right even if this
            // fails.
            let _ = file.parent().map(files::create_private_dir);
            ui.data(
                || Ok(json!({"path": file, "data": paths.data, "logs": paths.logs})),
                || Ok(file.display().to_string()),
            )
        }
    }
}
