//! The night as a timeline of slices, and the quota over the same hours.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Entry, Morning};
use crate::quota::readings::Reading;
use crate::report::timeline::{Bar, Curves, TimeAxis, Timeline};
use crate::report::{Block, Tone};
use crate::system::clock;
use crate::task::Outcome;
use crate::task::slices::Slice;
use crate::text::{tr, when};

pub fn of(morning: &Morning) -> [Block; 2] {
    let axis = axis(morning);
    let lane = |entry: &Entry| {
        let slices = entry.slices.iter().filter(|slice| slice.started_at >= morning.since);
        let bars: Vec<Bar> = slices.map(|slice| bar(slice, morning, &axis)).collect();
        (!bars.is_empty()).then(|| (entry.task.id.clone(), bars))
    };
    let mut slots: BTreeMap<u32, Vec<Bar>> = BTreeMap::new();
    for Entry { task, slices, .. } in &morning.entries {
        for slice in slices.iter().filter(|slice| slice.started_at >= morning.since) {
            let Some(slot) = slice.slot else { continue };
            let bar = bar(slice, morning, &axis);
            let label = format!("{} · {}", task.id, bar.label);
            slots.entry(slot).or_default().push(Bar { label, ..bar });
        }
    }
    let slots = slots.into_iter().map(|(slot, bars)| (tr!("slot {slot}", "スロット {slot}"), bars));
    let timeline = Timeline {
        axis: axis.clone(),
        lanes: slots.chain(morning.entries.iter().filter_map(lane)).collect(),
        legend: vec![
            (Tone::Good, tr!("verified", "検証済み")),
            (Tone::Info, tr!("other work", "その他の作業")),
            (Tone::Bad, tr!("failure", "失敗")),
            (Tone::Warn, tr!("limit or fault", "上限・環境の問題")),
        ],
        gaps: morning.gaps.iter().map(|gap| axis.span(gap.from, gap.to)).collect(),
        gap_name: tr!("asleep", "スリープ"),
        if_empty: tr!("No slice ran.", "実行されたスライスはありません。"),
    };
    let quota = Curves {
        curves: vec![
            axis.curve(tr!("weekly", "週"), &steps(&morning.seven_day, &axis)),
            axis.curve(tr!("five-hour", "5時間"), &steps(&morning.five_hour, &axis)),
        ],
        axis,
        if_empty: tr!("No readings in this period.", "この期間の記録はありません。"),
    };
    [
        Block::Timeline(tr!("Timeline", "タイムライン"), timeline),
        Block::Curves(tr!("Quota used", "使用量"), quota),
    ]
}

/// The part of the period in which anything happened.
fn axis(morning: &Morning) -> TimeAxis {
    let gaps = morning.gaps.iter().map(|gap| gap.from.max(morning.since));
    let first = morning.slices().map(|slice| slice.started_at).chain(gaps).min();
    let from = clock::after(first.unwrap_or(morning.since), -900.0);
    TimeAxis::new(from, clock::seconds_between(from, morning.until).max(1800.0), &morning.zone)
}

fn bar(slice: &Slice, morning: &Morning, axis: &TimeAxis) -> Bar {
    let end = slice.ended_at.unwrap_or(morning.until);
    let label = format!(
        "{} · {} · {}",
        when::show(slice.started_at, &morning.zone),
        slice.outcome.map_or(tr!("running", "実行中"), |outcome| outcome.word()),
        when::length(clock::seconds_between(slice.started_at, end))
    );
    let tone = match slice.outcome {
        Some(Outcome::Verified) => Tone::Good,
        Some(outcome) if outcome.is_failure() => Tone::Bad,
        Some(outcome) if !outcome.counts() => Tone::Warn,
        _ => Tone::Info,
    };
    Bar { span: axis.span(slice.started_at, end), tone, label }
}

/// A reading holds until the next one, or until its window resets.
fn steps(readings: &[Reading], axis: &TimeAxis) -> Vec<(Timestamp, f64)> {
    let mut points = vec![];
    for (index, reading) in readings.iter().enumerate() {
        let next = readings.get(index + 1).map_or(Timestamp::MAX, |next| next.seen_at);
        let used = reading.used_percent;
        points.extend([(reading.seen_at, used), (next.min(reading.resets_at), used)]);
        if reading.resets_at < next && axis.ends_after(reading.resets_at) {
            points.extend([(reading.resets_at, 0.0), (next, 0.0)]);
        }
    }
    points
}
