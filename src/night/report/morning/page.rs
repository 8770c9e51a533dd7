//! The report as one self-contained HTML page, with a timeline and the quota curve.

use anyhow::Result;
use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use super::{Entry, Morning};
use crate::quota::readings::Reading;
use crate::report;
use crate::system::clock;
use crate::task::slices::Slice;
use crate::text::{Language, plain, tr, when};

/// The part of the period in which anything happened.
struct Axis {
    from: Timestamp,
    seconds: f64,
}

impl Morning {
    pub fn html(&self) -> Result<String> {
        let first = self
            .slices()
            .map(|slice| slice.started_at)
            .chain(self.gaps.iter().map(|gap| gap.from.max(self.since)))
            .min();
        let from = clock::after(first.unwrap_or(self.since), -900.0);
        let axis = Axis { from, seconds: clock::seconds_between(from, self.until).max(1800.0) };
        let group = |(group, entries): (super::Group, &[Entry])| json!({"key": group, "title": group.title(), "entries": entries.iter().map(card).collect::<Value>()});
        let lanes = self
            .entries
            .iter()
            .filter(|entry| entry.slices.iter().any(|slice| slice.started_at >= self.since));
        let lane = |entry: &Entry| json!({"id": entry.task.id, "bars": entry.slices.iter().filter(|slice| slice.started_at >= self.since).map(|slice| self.bar(slice, &axis)).collect::<Value>()});
        let curve = |key: &str, name: String, readings: &[Reading]| json!({"key": key, "name": name, "points": axis.steps(readings)});
        let context = json!({
            "language": Language::current(),
            "title": tr!("Last night", "昨夜の結果"),
            "summary": self.summary(),
            "gaps": self.gaps.iter().map(|gap| json!({"text": gap.describe(&self.zone), "span": axis.span(gap.from, gap.to)})).collect::<Value>(),
            "groups": self.groups().map(group).collect::<Value>(),
            "lanes": lanes.map(lane).collect::<Value>(),
            "hours": self.hours(&axis),
            "curves": [curve("weekly", tr!("weekly", "週"), &self.seven_day), curve("five-hour", tr!("five-hour", "5時間"), &self.five_hour)],
            "words": {
                "timeline": tr!("Timeline", "タイムライン"),
                "quota": tr!("Quota used", "使用量"),
                "no_slices": tr!("No slice ran.", "実行されたスライスはありません。"),
                "no_readings": tr!("No readings in this period.", "この期間の記録はありません。"),
                "legend": [
                    ["verified", tr!("verified", "検証済み")],
                    ["deferred", tr!("other work", "その他の作業")],
                    ["failure", tr!("failure", "失敗")],
                    ["limit", tr!("limit or fault", "上限・環境の問題")],
                    ["gap", tr!("asleep", "スリープ")],
                ],
            },
        });
        report::page(include_str!("page.html"), &context)
    }

    fn bar(&self, slice: &Slice, axis: &Axis) -> Value {
        let end = slice.ended_at.unwrap_or(self.until);
        let outcome = slice.outcome.map_or("running".into(), |outcome| outcome.to_string());
        let title = format!(
            "{} · {outcome} · {}",
            when::show(slice.started_at, &self.zone),
            when::length(clock::seconds_between(slice.started_at, end))
        );
        json!({"span": axis.span(slice.started_at, end), "outcome": outcome, "title": title})
    }

    /// At most six labels, on whole hours.
    fn hours(&self, axis: &Axis) -> Value {
        let step = (axis.seconds / 3600.0 / 6.0).ceil() as usize;
        let start = axis.from.to_zoned_datetime(self.zone.clone());
        let first = clock::after(
            axis.from,
            f64::from(3600 - i32::from(start.minute()) * 60 - i32::from(start.second())),
        );
        let format = if axis.seconds > 86400.0 { "%d %H:%M" } else { "%H:%M" };
        let hours =
            first.series(1.hour()).step_by(step).take_while(|hour| axis.percent(*hour) < 97.0);
        hours.map(|hour| json!({"at": axis.percent(hour), "label": self.zone.to_datetime(hour).strftime(format).to_string()})).collect()
    }
}

fn card(entry: &Entry) -> Value {
    let url = entry
        .task
        .progress
        .pr
        .as_ref()
        .map(|pr| &pr.url)
        .filter(|url| url.starts_with("https://") || url.starts_with("http://"));
    json!({"id": entry.task.id, "title": plain::headline(&entry.task.spec.goal, 160), "url": url, "facts": entry.facts(), "command": entry.next_command})
}

impl Axis {
    fn percent(&self, at: Timestamp) -> f64 {
        ((clock::seconds_between(self.from, at) / self.seconds).clamp(0.0, 1.0) * 1e4).round()
            / 100.0
    }

    fn span(&self, from: Timestamp, to: Timestamp) -> String {
        format!("left:{}%;width:{:.2}%", self.percent(from), self.percent(to) - self.percent(from))
    }

    /// SVG points. A reading holds until the next one, or until its window resets.
    fn steps(&self, readings: &[Reading]) -> String {
        let mut points = vec![];
        for (index, reading) in readings.iter().enumerate() {
            let next = readings.get(index + 1).map_or(Timestamp::MAX, |next| next.seen_at);
            let height = 100.0 - reading.used_percent.min(100.0);
            points.extend([(reading.seen_at, height), (next.min(reading.resets_at), height)]);
            if reading.resets_at < next && self.percent(reading.resets_at) < 100.0 {
                points.extend([(reading.resets_at, 100.0), (next, 100.0)]);
            }
        }
        points.iter().map(|(at, height)| format!("{},{height:.1} ", self.percent(*at))).collect()
    }
}
