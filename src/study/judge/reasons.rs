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
        Ground::ChangesNothing => {
            tr!("it more often changes no file at all", "ファイルを何も変更しない実行が増えます")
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
        Ground::SavingWithoutGuard => tr!(
            "it costs less, and no test here could show that its work is worse",
            "費用は下がりますが、作業の質の悪化を検出できるテストがありません"
        ),
        Ground::NothingShown if !pair.claim_possible => {
            tr!("the runs are too few to show a gain", "向上を示すには実行数が足りません")
        }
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
    let line = |name: String, interval: Option<Interval>, standing: Option<Standing>| {
        let [diff, standing] = [in_points(interval?), words(standing?)];
        Some(tr!(
            "{name} {diff}, against a limit of -{max_drop} pp: {standing}.",
            "{name}: {diff}、下限は -{max_drop} pp: {standing}。"
        ))
    };
    let f2p = line(tr!("Raw F2P", "素の F2P"), pair.intervals.f2p, Some(decision.f2p));
    let intact = tr!("Runs that break no existing test", "既存のテストを壊さない実行の割合");
    let intact = line(intact, pair.intervals.intact, decision.intact);
    let p2p = decision.p2p.filter(|standing| *standing > Standing::Holds);
    let p2p = line(tr!("P2P tests passed", "P2P テストの通過率"), pair.intervals.p2p, p2p);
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
    [f2p, intact, p2p, cost].into_iter().flatten().collect()
}

fn not_ruled_out(pair: &Comparison) -> String {
    let how_much = |harm: Option<f64>, show: fn(f64) -> String| match harm {
        Some(harm) if harm <= 0.0 => tr!("none", "なし"),
        Some(harm) if harm.is_finite() => tr!("up to {}", "最大 {}", show(harm)),
        _ => tr!("not known", "不明"),
    };
    let fall = |interval: Option<Interval>| {
        how_much(interval.map(|it| -it.low), |share| format!("{:.1} pp", share * 100.0))
    };
    let f2p = fall(pair.intervals.f2p);
    let cost = how_much(pair.intervals.cost_ratio.map(|it| it.high - 1.0), percent);
    let intact = pair.intervals.intact.map_or(String::new(), |it| {
        tr!(
            " more runs that break an existing test, {};",
            "既存のテストを壊す実行の増加は{}、",
            fall(Some(it))
        )
    });
    tr!(
        "The worst that is not ruled out: fewer of the tasks' tests passed, {f2p};{intact} more \
         cost, {cost}.",
        "否定できない最悪の場合: テストの通過率の低下は{f2p}、{intact}費用の増加は{cost}。"
    )
}

fn for_each_solved(pair: &Comparison) -> String {
    let [before, after] = pair
        .cost_per_solved_usd
        .map(|cost| cost.map_or(tr!("none (it solved none)", "解決なし"), usd));
    tr!(
        "Cost for each solved task: {after}, and for the baseline {before}.",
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
