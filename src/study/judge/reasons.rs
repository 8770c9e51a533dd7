//! A decision in words.

use super::comparison::{Comparison, Conclusion};
use super::effects::Behaviour;
use super::verdict::{Decision, Ground, Rules, Standing, Verdict};
use crate::stats::contrast::Interval;
use crate::study::wording::{percent, points, usd};
use crate::text::{tr, trn};

/// The verdict and its ground, in one sentence.
pub fn decision(pair: &Comparison) -> String {
    let Comparison { candidate, verdict, .. } = pair;
    let task = pair.gain_rests_on.as_deref().unwrap_or_default();
    let gain = match pair.effects.is_on_tests {
        true => tr!("it does the tasks better", "タスクの成績が上がります"),
        false => tr!("it does what you expect more often", "期待した振る舞いが増えます"),
    };
    let why = match pair.ground {
        Ground::NoRuns => {
            tr!("no task has a result in both arms", "両方のアームに結果のあるタスクがありません")
        }
        Ground::PassesFewerTests => {
            tr!("it passes fewer of the tasks' tests", "通過するテストが減ります")
        }
        Ground::BreaksExistingTests => {
            tr!("it breaks tests that passed before", "通っていたテストを壊します")
        }
        Ground::MeetsExpectationsLess => {
            tr!("it does what you expect less often", "期待した振る舞いが減ります")
        }
        Ground::CostsMore => tr!(
            "it costs more than the limit allows, with no gain shown",
            "向上は示されず、費用が上限を超えます"
        ),
        Ground::Gain => gain,
        Ground::GainAtACost => {
            tr!("{gain}, and costs more than the limit allows", "{gain}が、費用が上限を超えます")
        }
        Ground::Saving => tr!(
            "it costs less, and harm beyond the limit is ruled out",
            "費用が下がり、許容範囲を超える悪化はありません"
        ),
        Ground::FixesDefect => tr!(
            "you declared that it fixes a defect, and no harm has shown",
            "不具合を直す変更だと宣言されており、悪化は見られません"
        ),
        Ground::GainOnOneTask => {
            tr!("its gain rests on one task, {task}", "向上は {task} の 1 タスクだけによるものです")
        }
        Ground::GainVanishesOnHoldout => tr!(
            "its gain does not show on the task that was held out",
            "向上がホールドアウトのタスクでは見られません"
        ),
        Ground::GainAtUnknownCost => {
            tr!("{gain}, and its cost is unknown", "{gain}が、費用が不明です")
        }
        Ground::GainWithPossibleHarm => tr!(
            "its score is higher, and it may do harm beyond the limit",
            "スコアは上がりますが、許容範囲を超える悪化のおそれがあります"
        ),
        Ground::SavingWithPossibleHarm => tr!(
            "it costs less, and these runs cannot rule out harm beyond the limit",
            "費用は下がりますが、許容範囲を超える悪化を否定できません"
        ),
        Ground::NothingShown => {
            tr!("these runs show neither a gain nor a saving", "向上も削減も示されていません")
        }
    };
    tr!("{candidate}: {verdict}, as {why}.", "{candidate}: {verdict}。{why}。")
}

/// Score and cost with their intervals, and what the person should weigh with this verdict.
pub fn differences(pair: &Comparison) -> Vec<String> {
    let Some(score) = pair.intervals.score else { return vec![] };
    let score = in_points(score);
    let cost = pair.intervals.cost_ratio.map_or(tr!("unknown", "不明"), in_percent);
    let figures = tr!("Score {score}, cost {cost}.", "スコア {score}、費用 {cost}。");
    let more = match pair.verdict {
        Verdict::Adopt => Some(not_ruled_out(pair)),
        Verdict::TradeOff => Some(for_each_solved(pair)),
        Verdict::Inconclusive => pair.conclusion.map(price_of),
        Verdict::Reject => None,
    };
    let behaviours = pair.expectations.iter().map(|Behaviour { name, met, interval }| {
        let [before, after] = met.map(percent);
        let change = in_points(*interval);
        tr!(
            "{name} is met in {after} of runs, against {before}: {change}.",
            "{name} の達成率は {after}（ベースラインは {before}）: {change}。"
        )
    });
    [figures].into_iter().chain(behaviours).chain(more).collect()
}

/// Each figure against its limit.
pub fn limits(pair: &Comparison, decision: &Decision, rules: &Rules) -> Vec<String> {
    let Rules { max_f2p_drop_pp: max_drop, max_cost_rise_percent: max_rise, .. } = rules;
    let f2p = pair.intervals.f2p.map(|it| (in_points(it), words(decision.f2p)));
    let f2p = f2p.map(|(diff, standing)| {
        tr!(
            "Raw F2P {diff}, against a limit of -{max_drop} pp: {standing}.",
            "素の F2P は {diff}、下限は -{max_drop} pp: {standing}。"
        )
    });
    let intact = pair.intervals.intact.map(in_points).zip(decision.intact.map(words));
    let intact = intact.map(|(diff, standing)| {
        tr!(
            "Runs that break no existing test {diff}, against the same limit: {standing}.",
            "既存のテストを壊さない実行の割合は {diff}、下限は同じ: {standing}。"
        )
    });
    let cost = pair.intervals.cost_ratio.map(|ratio| {
        let typical = in_percent(ratio);
        let total = pair.cost_change.map_or(tr!("unknown", "不明"), change);
        let standing = words(decision.cost);
        tr!(
            "Cost of a typical run {typical} and of a pass {total}, against a limit of \
             +{max_rise}%: {standing}.",
            "費用は典型的な実行で {typical}、1 巡で {total}、上限は +{max_rise}%: {standing}。"
        )
    });
    [f2p, intact, cost].into_iter().flatten().collect()
}

fn not_ruled_out(pair: &Comparison) -> String {
    let any = || tr!("any", "不明");
    let drop = |it: Interval| if it.is_bounded() { points(it.low.clamp(-1.0, 0.0)) } else { any() };
    let rise = |it: Interval| if it.is_bounded() { change(it.high.max(1.0) - 1.0) } else { any() };
    let f2p = pair.intervals.f2p.map_or_else(any, drop);
    let cost = pair.intervals.cost_ratio.map_or_else(any, rise);
    let intact = pair.intervals.intact.map(drop).map_or(String::new(), |intact| {
        tr!(", runs that break nothing {intact}", "、既存のテストを壊さない実行 {intact}")
    });
    tr!(
        "The worst that is not ruled out: tests passed {f2p}{intact}, cost {cost}.",
        "否定できない最悪の場合: テストの通過 {f2p}{intact}、費用 {cost}。"
    )
}

fn for_each_solved(pair: &Comparison) -> String {
    let [before, after] =
        pair.cost_per_solved_usd.map(|cost| cost.map_or(tr!("none solved", "解決なし"), usd));
    tr!(
        "Cost for each solved task: {after}, against the baseline's {before}.",
        "解決 1 件あたりの費用: {after}（ベースラインは {before}）。"
    )
}

fn price_of(conclusion: Conclusion) -> String {
    let Conclusion { more_passes, usd: price, effect } = conclusion;
    let price = price.map_or(tr!("at an unknown price", "費用は不明"), |price| {
        tr!("for about {}", "約 {}", usd(price))
    });
    let effect = effect * 100.0;
    trn!(
        more_passes as usize,
        "To settle a difference of {effect:.1} pp would likely take one more pass, {price}.",
        "To settle a difference of {effect:.1} pp would likely take {more_passes} more passes, \
         {price}.",
        "{effect:.1} pp の差に結論を出すには、あと {more_passes} 巡ほど必要です（{price}）。"
    )
}

fn in_points(interval: Interval) -> String {
    let end = |end: f64| format!("{:+.1}", end * 100.0 + 0.0);
    with_ends(points(interval.value), interval, end)
}

fn in_percent(ratio: Interval) -> String {
    with_ends(change(ratio.value - 1.0), ratio, |end| change(end - 1.0))
}

fn with_ends(value: String, interval: Interval, end: fn(f64) -> String) -> String {
    let [low, high] = [interval.low, interval.high].map(end);
    match interval.is_bounded() {
        true => tr!("{value} (from {low} to {high})", "{value}（{low}〜{high}）"),
        false => tr!("{value} (too few runs for an interval)", "{value}（区間には実行数が不足）"),
    }
}

fn change(share: f64) -> String {
    format!("{:+.1}%", (share * 1000.0).round() / 10.0 + 0.0)
}

fn words(standing: Standing) -> String {
    match standing {
        Standing::Proven => tr!("it holds", "範囲内です"),
        Standing::Holds => tr!("it holds so far", "今のところ範囲内です"),
        Standing::Unknown => tr!("not known", "不明です"),
        Standing::ExceededByNoise | Standing::Exceeded => {
            tr!("exceeded, but perhaps by noise", "超えていますが、ばらつきの可能性があります")
        }
        Standing::ClearlyExceeded => {
            tr!("exceeded by more than the noise", "ばらつきを上回って超えています")
        }
    }
}
