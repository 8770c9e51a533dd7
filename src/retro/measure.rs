//! A measure's points in the two periods, and what they come to.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::Serialize;
use serde_json::{Value, json};

use crate::stats::Estimate;

/// Values with their working days. For a share, each is 1 or 0.
pub type Points = Vec<(Date, f64)>;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Name {
    WorkingSpanH,
    LeadTimeH,
    ReadyToMergeH,
    NightPrShare,
    RunnerOnly,
    WithoutRunner,
    FocusMin,
    ReviewRounds,
    WithBots,
}

pub struct Measure {
    pub name: Name,
    /// Before and after.
    pub points: [Points; 2],
    /// Other views of the same thing.
    pub parts: Vec<Measure>,
}

impl Measure {
    pub fn is_share(&self) -> bool {
        matches!(self.name, Name::NightPrShare | Name::RunnerOnly | Name::WithoutRunner)
    }

    pub fn estimates(&self) -> [Option<Estimate>; 2] {
        self.points.each_ref().map(|points| self.estimate(points.iter().map(|(_, value)| *value)))
    }

    pub fn change(&self) -> Option<Estimate> {
        let [before, after] = self.estimates();
        Some(after?.change_from(before?))
    }

    /// What each day of each period comes to by itself.
    pub fn daily(&self) -> [Vec<(Date, Estimate)>; 2] {
        self.points.each_ref().map(|points| {
            let mut days = BTreeMap::<Date, Vec<f64>>::new();
            points.iter().for_each(|(day, value)| days.entry(*day).or_default().push(*value));
            days.into_iter()
                .filter_map(|(day, values)| Some((day, self.estimate(values.into_iter())?)))
                .collect()
        })
    }

    fn estimate(&self, values: impl Iterator<Item = f64>) -> Option<Estimate> {
        if self.is_share() {
            Estimate::share(values.map(|value| value > 0.0))
        } else {
            Estimate::median(values)
        }
    }

    pub fn json(&self) -> Value {
        let mut fields = json!({"name": self.name, "change": self.change()});
        for ((side, estimate), daily) in
            ["before", "after"].into_iter().zip(self.estimates()).zip(self.daily())
        {
            fields[side] = json!(estimate.map(|estimate| estimate.value));
            fields[format!("n_{side}")] = json!(estimate.map_or(0, |estimate| estimate.n));
            let interval = estimate.map(|Estimate { low, high, confidence, .. }| {
                json!({"low": low, "high": high, "confidence": confidence})
            });
            fields[format!("interval_{side}")] = json!(interval);
            fields[format!("days_{side}")] = daily
                .iter()
                .map(
                    |(day, estimate)| json!({"day": day, "value": estimate.value, "n": estimate.n}),
                )
                .collect();
        }
        fields["parts"] = self.parts.iter().map(Self::json).collect();
        fields
    }
}
