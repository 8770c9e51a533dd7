//! The forms in which a report can be asked for.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Ui, ui};
use crate::config::Config;
use crate::report::{Document, Tables};
use crate::system::files;
use crate::text::tr;

#[derive(clap::Args)]
pub struct Forms {
    /// Print Markdown
    #[arg(long)]
    pub markdown: bool,
    /// Also write a self-contained page with charts
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

impl Forms {
    /// `document` is told whether it is for the page, where charts are seen.
    pub fn show(
        &self,
        json: impl FnOnce() -> Value,
        document: impl Fn(bool) -> Document,
        config: &Config,
        ui: &Ui,
    ) -> Result<()> {
        if let Some(file) = &self.html {
            write(file, &config.language().scope(|| document(true).html())?, ui)?;
        }
        let tables = Tables { with_header: ui::table, indented: ui::indented };
        let text = || {
            if self.markdown { document(false).markdown() } else { document(false).text(&tables) }
        };
        ui.data(|| Ok(json()), || Ok(text()))
    }
}

/// Writes a file that the person has named, and says so.
pub fn write(file: &Path, content: &str, ui: &Ui) -> Result<()> {
    files::rewrite(&std::path::absolute(file)?, content)?;
    ui.note(&tr!("Wrote {}", "{} に書き出しました", file.display()));
    Ok(())
}
