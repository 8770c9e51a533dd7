use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::{Ui, ui};
use crate::config::Paths;
use crate::ops::{self, Permit};
use crate::setup::doctor::{self, Finding, Health};
use crate::text::Language;

/// Check the agent, hooks, forge, timer and store, and say how to mend what is wrong
#[derive(clap::Args)]
pub struct Args {
    /// Also take a tiny task through your agent, in the timer's environment, for $0.50 at most
    #[arg(long)]
    live: bool,
}

pub fn run(args: &Args, ui: &Ui) -> Result<ExitCode> {
    let live = args.live.then(|| ops::live::run(Permit::get()?, ui));
    let mut findings =
        doctor::examine(&Paths::locate()?, ops::settings(ui).map(|(_, config)| config));
    findings.extend(live.map(|found| found.unwrap_or_else(|error| doctor::failed("live", &error))));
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
        "skills" => "スキル",
        "timer" => "タイマー",
        "store" => "ストア",
        "live" => "試運転",
        "disk" => "ディスク",
        "backups" => "バックアップ",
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
