use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::{Ui, ui};
use crate::config::Paths;
use crate::ops;
use crate::setup::doctor::{self, Finding, Health};
use crate::text::Language;

pub fn run(ui: &Ui) -> Result<ExitCode> {
    let findings = doctor::examine(&Paths::locate()?, ops::settings(ui).map(|(_, config)| config));
    let healthy = findings.iter().all(|finding| finding.status != Health::Error);
    let row = |finding: &Finding| {
        let remedy =
            finding.remedy.as_ref().map(|remedy| format!("\n→ {remedy}")).unwrap_or_default();
        vec![
            label(finding.name),
            label(&finding.status.to_string()),
            format!("{}{remedy}", finding.detail),
        ]
    };
    ui.data(
        || Ok(json!({"ok": healthy, "checks": findings})),
        || Ok(ui::table(&[], findings.iter().map(row))),
    )?;
    Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The name of a check or of its state, which JSON has in English.
pub fn label(name: &str) -> String {
    let japanese = match name {
        "ok" => "正常",
        "warning" => "警告",
        "error" => "エラー",
        "settings" => "設定",
        "agent" => "エージェント",
        "login" => "ログイン",
        "sandbox" => "サンドボックス",
        "check sandbox" => "チェックの隔離",
        "hooks" => "フック",
        "timer" => "タイマー",
        "store" => "ストア",
        "projects" => "プロジェクト",
        "memory" => "メモリ",
        "hook faults" => "フックの障害",
        "repository" => "リポジトリ",
        "remote" => "リモート",
        "signing" => "署名",
        other => other,
    };
    if Language::current() == Language::Ja { japanese } else { name }.into()
}
