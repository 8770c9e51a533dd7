use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::{Ui, app, ui};
use crate::config::Paths;
use crate::setup::doctor::{self, Finding, Health};

pub fn run(ui: &Ui) -> Result<ExitCode> {
    let findings = doctor::examine(&Paths::locate()?, app::settings(ui).map(|(_, config)| config));
    let healthy = findings.iter().all(|finding| finding.status != Health::Error);
    let row = |finding: &Finding| {
        let remedy =
            finding.remedy.as_ref().map(|remedy| format!("\n→ {remedy}")).unwrap_or_default();
        vec![finding.name.into(), finding.status.to_string(), format!("{}{remedy}", finding.detail)]
    };
    ui.data(
        || Ok(json!({"ok": healthy, "checks": findings})),
        || Ok(ui::table(&[], findings.iter().map(row))),
    )?;
    Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
