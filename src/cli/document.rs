//! The forms in which a report can be asked for.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Ui, ui};
use crate::config::Config;
use crate::report::Document;
use crate::system::files;
use crate::text::tr;

#[derive(clap::Args)]
pub struct Forms {
    /// Print Markdown
    #[arg(long)]
    markdown: bool,
    /// Also write a self-contained page with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Forms {
    /// `document` is told whether its charts will be seen.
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
        let text = || {
            if self.markdown { document(false).markdown() } else { document(false).text(ui::table) }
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
