//! Calling GitHub's command line.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::process;

const LIMIT: Duration = Duration::from_secs(120);

pub struct Gh {
    program: PathBuf,
    folder: PathBuf,
}

impl Gh {
    /// `None` if gh is not installed.
    pub fn at(folder: &Path) -> Option<Self> {
        Some(Self { program: process::find("gh")?, folder: folder.into() })
    }

    /// Whether the person has named `host`, or logged in to it.
    pub fn knows(&self, host: &str) -> bool {
        let mut command = process::command(&self.program);
        // gh would offer these to any host.
        command
            .args(["auth", "token", "--hostname", host])
            .env_remove("GH_ENTERPRISE_TOKEN")
            .env_remove("GITHUB_ENTERPRISE_TOKEN");
        std::env::var("GH_HOST").is_ok_and(|named| named == host)
            || process::capture(&mut command, LIMIT).is_ok_and(|output| output.status.success())
    }

    pub fn run(&self, args: &[&str], input: &str) -> Result<String> {
        let mut command = process::command(&self.program);
        command.args(args).current_dir(&self.folder).stdin(process::input(input)?);
        command.env("GH_NO_UPDATE_NOTIFIER", "1").env("NO_COLOR", "1");
        command.env_remove("GH_FORCE_TTY").env_remove("CLICOLOR_FORCE");
        let name = format!("gh {}", args[..args.len().min(2)].join(" "));
        process::capture(&mut command, LIMIT)?.or_error(&name)?.text()
    }
}
