//! The retrospective as a report.

use jiff::ToSpan;
use jiff::civil::Date;

use super::measure::{Measure, Name};
use super::nights::Record;
use super::presence::Source;
use super::{Retro, Side};
use crate::report::chart::{Axis, Plot};
use crate::report::{Block, Document};
use crate::stats::Estimate;
use crate::text::{plain, tr};

pub fn caveat() -> String {
    tr!(
        "A change is not proof of cause: the work, the team and the season changed too.",
        "変化は因果の証明ではありません。仕事の内容・チーム・時期も変わっています。"
    )
}

impl Retro {
    pub fn document(&self) -> Document {
        let [before, after] = self.sides.each_ref().map(|side| side.period);
        let all =
            self.measures.iter().flat_map(|measure| [measure].into_iter().chain(&measure.parts));
        let row = |measure: &Measure| {
            [label(measure.name)]
                .into_iter()
                .chain(measure.estimates().map(|estimate| cell(estimate, measure.is_share())))
                .chain([measure.change().map_or("-".into(), |it| change(it, measure.is_share()))])
                .collect()
        };
        let fact = |label: String, value: &dyn Fn(&Side) -> Option<String>| {
            [label]
                .into_iter()
                .chain(self.sides.iter().map(|side| value(side).unwrap_or_else(no_data)))
                .chain(["-".into()])
                .collect()
        };
        let sources = |side: &Side| {
            side.activity_sources
                .iter()
                .copied()
                .map(source_name)
                .reduce(|all, one| all + ", " + &one)
        };
        let facts = [
            fact(tr!("PRs open at the end", "期末に未完了の PR"), &|side| {
                side.open_prs.map(|count| count.to_string())
            }),
            fact(tr!("Activity from", "活動の記録元"), &sources),
        ];
        let mut blocks = vec![
            Block::Text(tr!(
                "Working days only. Before: {before}. After: {after}.",
                "稼働日のみ。前: {before}、後: {after}"
            )),
            Block::table(
                &tr!("measure,before,after,change", "指標,前,後,変化"),
                all.map(row).chain(facts),
            ),
            Block::Text(tr!(
                "Times and rounds are medians. In brackets is a 95% interval; * marks the whole \
                 range of fewer than six values, which is less sure.",
                "時間と回数は中央値、括弧内は 95% 区間です。* は 6 \
                 件未満のため全範囲を示しており、確かさは劣ります。"
            )),
            Block::Finding(caveat()),
        ];
        blocks.extend(self.warnings.iter().cloned().map(Block::Warning));
        let plots: Vec<Plot> = self.measures.iter().filter_map(plot).collect();
        blocks.extend((!plots.is_empty()).then(|| {
            Block::Plots(
                tr!("Day by day: before in blue, after in orange", "日ごとの値（青が前、橙が後）"),
                plots,
            )
        }));
        for Side { period, nights, .. } in self.sides.iter().filter(|side| !side.nights.is_empty())
        {
            blocks.push(Block::Heading(tr!(
                "Unattended tasks, {period}",
                "無人実行のタスク（{period}）"
            )));
            blocks.push(Block::table(&night_header(), nights.iter().map(night_row)));
        }
        blocks.push(Block::Text(if self.sides.iter().all(|side| side.nights.is_empty()) {
            tr!("Unattended tasks: no data.", "無人実行のタスク: データなし")
        } else {
            tr!(
                "The cost counts unmerged tasks too. On a subscription it is API-equivalent.",
                "費用には未マージのタスクも含みます。サブスクリプションでは API 換算です。"
            )
        }));
        Document { title: tr!("Retrospective", "振り返り"), blocks }
    }
}

fn label(name: Name) -> String {
    match name {
        Name::WorkingSpanH => tr!("Working span, h", "稼働時間の幅（時間）"),
        Name::LeadTimeH => tr!("PR creation to merge, h", "PR 作成からマージ（時間）"),
        Name::ReadyToMergeH => tr!("– from ready for review", "– レビュー依頼から"),
        Name::NightPrShare => tr!("PRs created at night", "夜間に作成した PR"),
        Name::RunnerOnly => tr!("– of the runner's", "– ランナーの PR のみ"),
        Name::WithoutRunner => tr!("– of your own", "– 自分の PR のみ"),
        Name::FocusMin => tr!("Unbroken time, min", "連続作業時間（分）"),
        Name::ReviewRounds => tr!("Review rounds, no bots", "レビュー回数（ボット除く）"),
        Name::WithBots => tr!("– with bots", "– ボットを含む"),
    }
}

fn source_name(source: Source) -> String {
    match source {
        Source::Hooks => tr!("hooks", "フック"),
        Source::Transcripts => tr!("transcripts", "会話の記録"),
        Source::Times => tr!("times", "勤務記録"),
    }
}

fn no_data() -> String {
    tr!("no data", "データなし")
}

fn figure(value: f64, is_share: bool) -> String {
    if is_share { format!("{:.0}%", value * 100.0) } else { format!("{value:.1}") }
}

fn cell(estimate: Option<Estimate>, is_share: bool) -> String {
    estimate.map_or_else(no_data, |Estimate { value, low, high, confidence, n }| {
        let [value, low, high] = [value, low, high].map(|value| figure(value, is_share));
        format!("{value} ({low}–{high}{}) n={n}", if confidence < 0.95 { "*" } else { "" })
    })
}

fn change(change: Estimate, is_share: bool) -> String {
    let [value, low, high] = [change.value, change.low, change.high].map(|value| match is_share {
        true => format!("{:+}", (value * 100.0).round() + 0.0),
        false => format!("{:+.1}", (value * 10.0).round() / 10.0 + 0.0),
    });
    let unit = if is_share { tr!(" points", " ポイント") } else { String::new() };
    let mark = if change.confidence < 0.95 { "*" } else { "" };
    tr!("{value}{unit} ({low} to {high}{mark})", "{value}{unit} ({low}〜{high}{mark})")
}

pub fn night_header() -> String {
    tr!(
        "model,verified,merged,false claims,cost a merged PR",
        "モデル,検証済み,マージ済み,虚偽の完了報告,マージ 1 件の費用"
    )
}

pub fn night_row(record: &Record) -> Vec<String> {
    let shares =
        [record.verified, record.merged, record.false_claims].map(|share| cell(share, true));
    let model = record.model.clone().unwrap_or_else(|| tr!("all", "全体"));
    [model]
        .into_iter()
        .chain(shares)
        .chain([record.cost_per_merged_pr_usd.map_or_else(no_data, plain::dollars)])
        .collect()
}

/// The days of both periods on one axis, with a line at what each period comes to.
fn plot(measure: &Measure) -> Option<Plot> {
    let daily = measure.daily();
    let first = daily.iter().flatten().map(|(day, _)| *day).min()?;
    let place = |day: Date| f64::from((day - first).get_days());
    let date = |days: f64| {
        if days.fract() == 0.0 {
            first.saturating_add((days as i64).days()).strftime("%m-%d").to_string()
        } else {
            String::new()
        }
    };
    let x = Axis::around(
        String::new(),
        daily.iter().flatten().map(|(day, _)| place(*day)).chain([4.0]),
        date,
    );
    let values = daily.iter().flatten().map(|(_, estimate)| estimate.value).chain([0.0, 1.0]);
    let y = if measure.is_share() {
        Axis::of_shares(String::new())
    } else {
        Axis::around(String::new(), values, |value| value.to_string())
    };
    let mut plot = Plot::new(label(measure.name), x, y);
    for (side, (days, whole)) in daily.iter().zip(measure.estimates()).enumerate() {
        if let (Some((from, _)), Some((to, _)), Some(whole)) = (days.first(), days.last(), whole) {
            plot.line([place(*from), whole.value], [place(*to), whole.value]);
        }
        for (day, Estimate { value, n, .. }) in days {
            plot.point(
                [place(*day), *value],
                side,
                format!("{day}: {}, n={n}", figure(*value, measure.is_share())),
                false,
            );
        }
    }
    Some(plot)
}
