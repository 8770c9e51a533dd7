//! Figures and counts, as every report of a study writes them.

use std::collections::BTreeMap;

use crate::text::{Language, tr};

/// An arm that passes this share of the tests leaves no room for a gain to show.
pub const NO_HEADROOM: f64 = 0.9;

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0 + 0.0)
}

/// A difference of shares, in percentage points.
pub fn points(difference: f64) -> String {
    format!("{:+.1} pp", difference * 100.0 + 0.0)
}

/// Runs can cost less than a cent.
pub fn usd(dollars: f64) -> String {
    format!("${:.*}", if dollars.abs() < 0.1 && dollars != 0.0 { 4 } else { 2 }, dollars + 0.0)
}

pub fn no_headroom(f2p: f64) -> String {
    tr!(
        "No headroom: the baseline already passes {} of the F2P tests, so a gain could hardly \
         show.",
        "伸びしろがありません: ベースラインがすでに F2P テストの {} を通過しており、\
         改善がほとんど表れません。",
        percent(f2p)
    )
}

pub fn p_value(p: f64) -> String {
    if p < 0.0001 { "<0.0001".into() } else { format!("{p:.4}") }
}

pub fn usd_or_unknown(dollars: Option<f64>) -> String {
    dollars.map_or_else(|| tr!("unknown", "不明"), usd)
}

pub fn dropped_tasks(tasks: &[String]) -> Option<String> {
    (!tasks.is_empty()).then(|| {
        tr!(
            "These tasks are left out, as earlier runs told no arm from another on them: {}. \
             `drop_uninformative = false` keeps them.",
            "これまでの実行でアームの差が出なかったため、次のタスクを除外します: {}。\
             `drop_uninformative = false` で残せます。",
            tasks.join(", ")
        )
    })
}

/// Why runs, trials or commits came to nothing, from their counts under JSON's keys.
pub fn causes(counts: &BTreeMap<String, usize>) -> String {
    let counted = |(cause, count): (&String, &usize)| match Language::current() {
        Language::En => format!("{count} {}", cause.replace('_', " ")),
        Language::Ja => format!("{} {count} 件", cause_in_japanese(cause)),
    };
    counts.iter().map(counted).collect::<Vec<_>>().join(&tr!(", ", "、"))
}

/// A key that is not ours comes from the person's data, and stays as it is.
fn cause_in_japanese(key: &str) -> &str {
    match key {
        "out_of_time" => "時間切れ",
        "out_of_budget" => "費用の上限",
        "no_change" => "変更なし",
        "build_failed" => "ビルド失敗",
        "tests_timed_out" => "テストの時間切れ",
        "f2p_failed" => "F2P テストの失敗",
        "p2p_broken" => "P2P テストの失敗",
        "errored" => "エラー終了",
        "verifier_crashed" => "検証の異常終了",
        "invalid_reward" => "報酬が不正",
        "invalid_cost" => "費用が不明か不正",
        "no_result" => "結果なし",
        "not_included_in_score" => "スコアの対象外",
        "in_incomplete_cells" => "不完全なセルの試行",
        "beyond_a_complete_cell" => "セルの定数を超える試行",
        "task_changed" => "タスクの変更",
        "no_tests_changed" => "テストの変更なし",
        "only_tests_changed" => "テストのみの変更",
        "too_large" => "大きすぎる変更",
        "duplicate" => "重複",
        "setup_failed" => "セットアップの失敗",
        "no_report" => "テストのレポートなし",
        "fails_after_too" => "変更後も失敗",
        "nothing_fails_before" => "変更前に失敗するテストなし",
        "only_flaky_tests" => "不安定なテストのみ",
        other => other,
    }
}
