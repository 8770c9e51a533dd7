//! What `memory ingest` says.

use std::collections::BTreeMap;

use crate::memory::learn::ingest::{PassedOver, Reason, Report};
use crate::text::tr;

/// Of each reason. `--json` has all.
const MAX_NAMED: usize = 5;

pub fn summary(report: &Report) -> String {
    let Report { transcripts, read, added, recipes, corrections, skipped, .. } = report;
    let unchanged = transcripts.saturating_sub(read + skipped + report.unreadable.len());
    let mut lines = vec![tr!(
        "Experiences learned: {added}, recipes: {recipes}, your remarks: {corrections}.\n\
         Transcripts read: {read}, unchanged since the last time: {unchanged}, skipped: {skipped}.",
        "経験 {added} 件、レシピ {recipes} 件、発言 {corrections} 件を学習しました。\n\
         読んだ会話 {read} 件、前回から変化なし {unchanged} 件、対象外 {skipped} 件。"
    )];
    let mut by_reason = BTreeMap::<String, Vec<&str>>::new();
    for PassedOver { path, reason } in &report.passed_over {
        by_reason.entry(describe(reason)).or_default().push(path);
    }
    for (reason, paths) in by_reason {
        lines.push(format!("{reason} ({}):", paths.len()));
        lines.extend(paths.iter().take(MAX_NAMED).map(|path| format!("  {path}")));
        if paths.len() > MAX_NAMED {
            lines.push(tr!("  … (--json names all)", "  …（すべて見るには --json）"));
        }
    }
    lines.join("\n")
}

fn describe(reason: &Reason) -> String {
    match reason {
        Reason::UnknownFormat => {
            tr!("Not understood, as no known kind of transcript", "形式がわからない記録")
        }
        Reason::NothingUnderstood => tr!(
            "Read, but no prompt or command was found",
            "読みましたが、プロンプトもコマンドも見つからない記録"
        ),
        Reason::UnknownCalls { tools } => {
            let tools = tools.join(", ");
            tr!("Calls of {tools} were not understood", "{tools} の呼び出しを読めなかった記録")
        }
        Reason::BrokenLines { .. } => tr!("Some lines were not JSON", "JSON でない行がある記録"),
        Reason::Empty => tr!("Skipped, as empty", "空のため対象外"),
        Reason::OtherProject => {
            tr!("Skipped, as another project's", "別のプロジェクトのため対象外")
        }
        Reason::MemoryOff => tr!("Skipped, as memory was off", "メモリが無効のため対象外"),
        Reason::OurOwnRun => tr!("Skipped, as yonabe's own runs", "yonabe 自身の実行のため対象外"),
        Reason::Expired => tr!("Skipped, as expired", "期限切れのため対象外"),
    }
}
