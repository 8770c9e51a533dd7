//! Charts along a span of time, as positions in per cent.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;

use super::chart::Tone;
use crate::system::clock;

#[derive(Clone, Serialize)]
pub struct TimeAxis {
    #[serde(skip)]
    from: Timestamp,
    #[serde(skip)]
    seconds: f64,
    ticks: Vec<(f64, String)>,
}

/// A lane of bars for each label.
#[derive(Serialize)]
pub struct Timeline {
    pub axis: TimeAxis,
    pub lanes: Vec<(String, Vec<Bar>)>,
    pub legend: Vec<(Tone, String)>,
    /// Hatched across every lane.
    pub gaps: Vec<Span>,
    pub gap_name: String,
    /// Said in place of a chart with no lanes.
    pub if_empty: String,
}

#[derive(Serialize)]
pub struct Bar {
    pub span: Span,
    pub tone: Tone,
    /// Shows under the pointer.
    pub label: String,
}

#[derive(Serialize)]
pub struct Span {
    left: f64,
    width: f64,
}

/// Shares from 0 to 100% over time.
#[derive(Serialize)]
pub struct Curves {
    pub axis: TimeAxis,
    pub curves: Vec<Curve>,
    /// Said in place of a chart with no points.
    pub if_empty: String,
}

#[derive(Serialize)]
pub struct Curve {
    name: String,
    points: Vec<[f64; 2]>,
}

impl TimeAxis {
    /// With at most six ticks, on whole hours, or else one at the start.
    pub fn new(from: Timestamp, seconds: f64, zone: &TimeZone) -> Self {
        let mut axis = Self { from, seconds, ticks: vec![] };
        let start = zone.to_datetime(from);
        let past_the_hour = i32::from(start.minute()) * 60 + i32::from(start.second());
        let first = clock::after(from, f64::from(3600 - past_the_hour));
        let step = (seconds / 3600.0 / 6.0).ceil() as usize;
        let format = if seconds > 86400.0 { "%d %H:%M" } else { "%H:%M" };
        axis.ticks = first
            .series(1.hour())
            .step_by(step)
            .map(|hour| (axis.place(hour), zone.to_datetime(hour).strftime(format).to_string()))
            .take_while(|(place, _)| *place < 97.0)
            .collect();
        if axis.ticks.is_empty() {
            axis.ticks.push((0.0, start.strftime(format).to_string()));
        }
        axis
    }

    pub fn ends_after(&self, at: Timestamp) -> bool {
        self.place(at) < 100.0
    }

    pub fn span(&self, from: Timestamp, to: Timestamp) -> Span {
        let left = self.place(from);
        Span { left, width: self.place(to) - left }
    }

    /// Each point is a time and a percentage.
    pub fn curve(&self, name: String, points: &[(Timestamp, f64)]) -> Curve {
        let place = |&(at, percent): &(Timestamp, f64)| [self.place(at), percent.min(100.0)];
        Curve { name, points: points.iter().map(place).collect() }
    }

    fn place(&self, at: Timestamp) -> f64 {
        let share = clock::seconds_between(self.from, at) / self.seconds;
        (share.clamp(0.0, 1.0) * 1e4).round() / 100.0
    }
}
