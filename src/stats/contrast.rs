//! The difference between two arms that ran the same tasks, with its interval.
//!
//! The interval holds each shift of the second arm under which relabelling the runs within their
//! tasks would often give a difference like this one. That test is taken as normal, so a few runs
//! give a wide interval or none, however well they agree.

use serde::Serialize;

use super::inference::Pair;
use super::mean;

/// One task's runs. The weights of all tasks add up to 1.
pub struct Stratum {
    pub weight: f64,
    pub runs: Pair,
    /// The least by which two of its values can differ, such as one test.
    pub step: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Contrast {
    pub value: f64,
    /// The variance under a shift of `value + u` is `rest - 2 * tilt * u + curve * u * u`.
    rest: f64,
    tilt: f64,
    curve: f64,
}

/// An end is infinite, and null in JSON, where the runs are too few to give one.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Interval {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Stratum {
    pub fn means(&self) -> [f64; 2] {
        self.runs.each_ref().map(|values| mean(values.iter().copied()))
    }

    pub fn difference(&self) -> f64 {
        let [first, second] = self.means();
        second - first
    }
}

impl Contrast {
    /// `None` for no tasks. Weights that add up to less than 1 are scaled.
    pub fn of(tasks: &[Stratum]) -> Option<Self> {
        tasks.first()?;
        let total: f64 = tasks.iter().map(|task| task.weight).sum();
        let value = tasks.iter().map(|task| task.weight * task.difference()).sum::<f64>() / total;
        let mut contrast = Self { value, rest: 0.0, tilt: 0.0, curve: 0.0 };
        for task in tasks {
            let [first, second] = task.runs.each_ref().map(|values| values.len() as f64);
            let weight = (task.weight / total).powi(2);
            let share = weight / (first + second - 1.0);
            let sides = task.runs.iter().zip(task.means());
            let within: f64 = sides
                .flat_map(|(values, centre)| values.iter().map(move |it| (it - centre).powi(2)))
                .sum();
            let gap = task.difference() - value;
            contrast.rest += share * (within * (1.0 / first + 1.0 / second) + gap * gap);
            contrast.tilt += share * gap;
            contrast.curve += share;
            // Runs that all agree do not show that none could differ, so half of one is added.
            contrast.rest +=
                0.5 * weight * (task.step / first.min(second)).powi(2) / tasks.len() as f64;
        }
        Some(contrast)
    }

    pub fn standard_error(self) -> f64 {
        self.rest.sqrt()
    }

    /// By how many standard errors it is above `shift`, if that were the true difference.
    pub fn z(self, shift: f64) -> f64 {
        let u = shift - self.value;
        let variance = self.rest - 2.0 * self.tilt * u + self.curve * u * u;
        if u.abs() < 1e-9 { 0.0 } else { -u / variance.sqrt() }
    }

    /// The shifts that are within `z` standard errors.
    pub fn interval(self, z: f64) -> Interval {
        let Self { value, rest, tilt, curve } = self;
        let square = z * z;
        let leading = 1.0 - square * curve;
        if leading <= 0.0 {
            return Interval { value, low: f64::NEG_INFINITY, high: f64::INFINITY };
        }
        let centre = value - square * tilt / leading;
        let half = ((square * tilt).powi(2) + leading * square * rest).sqrt() / leading;
        Interval { value, low: centre - half, high: centre + half }
    }
}

impl Interval {
    pub fn is_bounded(self) -> bool {
        self.high.is_finite()
    }

    pub fn map(self, change: fn(f64) -> f64) -> Self {
        let end = |end: f64| if end.is_finite() { change(end) } else { end };
        Self { value: change(self.value), low: end(self.low), high: end(self.high) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn once_each(differences: &[f64], step: f64) -> Contrast {
        let task = |it: &f64| Stratum { weight: 1.0, runs: [vec![0.0], vec![*it]], step };
        Contrast::of(&Vec::from_iter(differences.iter().map(task))).unwrap()
    }

    #[test]
    fn single_runs_give_the_z_of_flipping_their_signs() {
        assert!((once_each(&[1.0, 2.0, -2.0, 4.0], 0.0).z(0.0) - 1.0).abs() < 1e-12);
    }

    #[test]
    fn the_ends_are_where_the_test_begins_to_refuse() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut runs = |count| Vec::from_iter((0..count).map(|_| random.f64()));
        let task = |size: usize| Stratum {
            weight: size as f64,
            runs: [runs(size), runs(size + 1)],
            step: 0.1,
        };
        let contrast = Contrast::of(&Vec::from_iter((1..7).map(task))).unwrap();
        let Interval { low, high, .. } = contrast.interval(2.0);
        assert!((contrast.z(low) - 2.0).abs() < 1e-9 && (contrast.z(high) + 2.0).abs() < 1e-9);
    }

    #[test]
    fn a_few_runs_that_agree_rule_out_little() {
        assert!(!once_each(&[1.0; 4], 0.0).interval(2.0).is_bounded());
        assert!(once_each(&[0.0; 9], 1.0).interval(2.0).low < -0.2);
        assert!(once_each(&[0.0; 9], 0.01).interval(2.0).low > -0.01);
    }
}
