//! Charts as positions in per cent, so that a page draws them at any width with undistorted text.

use serde::Serialize;

/// A colour on the page.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Neutral,
    Info,
    Good,
    Warn,
    Bad,
}

/// Points and lines between two axes.
#[derive(Serialize)]
pub struct Plot {
    title: String,
    x: Axis,
    y: Axis,
    points: Vec<Point>,
    lines: Vec<[f64; 4]>,
}

/// One row for each label, with points along one axis.
#[derive(Serialize)]
pub struct Rows {
    axis: Axis,
    legend: Vec<String>,
    rows: Vec<Row>,
}

#[derive(Clone, Serialize)]
pub struct Axis {
    title: String,
    #[serde(skip)]
    range: [f64; 2],
    ticks: Vec<(f64, String)>,
}

#[derive(Serialize)]
struct Point {
    x: f64,
    y: f64,
    series: usize,
    label: String,
    is_labelled: bool,
}

#[derive(Serialize)]
struct Row {
    label: String,
    span: Option<[f64; 2]>,
    /// Each with its series.
    points: Vec<(usize, f64)>,
}

impl Axis {
    /// From round number to round number, around all of `values`.
    pub fn around(
        title: String,
        values: impl IntoIterator<Item = f64>,
        label: impl Fn(f64) -> String,
    ) -> Self {
        let (low, high) = values
            .into_iter()
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let (low, high) = if low > high { (0.0, 1.0) } else { (low, high.max(low + 0.01)) };
        let power = 10f64.powf(((high - low) / 4.0).log10().floor());
        let step = [1.0, 2.0, 2.5, 5.0, 10.0]
            .map(|factor| factor * power)
            .into_iter()
            .find(|step| (high - low) / step <= 4.0 + 1e-9);
        let step = step.unwrap_or(10.0 * power);
        let first = (low / step + 1e-9).floor() as i64;
        let last = (high / step - 1e-9).ceil() as i64;
        let mut axis =
            Self { title, range: [first, last].map(|tick| tick as f64 * step), ticks: vec![] };
        axis.ticks = (first..=last)
            .map(|tick| (axis.place(tick as f64 * step), label(tick as f64 * step)))
            .collect();
        axis
    }

    /// From 0 to 100%.
    pub fn of_shares(title: String) -> Self {
        Self::around(title, [0.0, 1.0], |share| format!("{:.0}%", share * 100.0))
    }

    fn place(&self, value: f64) -> f64 {
        ((value - self.range[0]) / (self.range[1] - self.range[0]) * 1000.0).round() / 10.0
    }
}

impl Plot {
    pub fn new(title: String, x: Axis, y: Axis) -> Self {
        Self { title, x, y, points: vec![], lines: vec![] }
    }

    /// Its label shows under the pointer, and in a numbered legend if `is_labelled`.
    pub fn point(&mut self, [x, y]: [f64; 2], series: usize, label: String, is_labelled: bool) {
        self.points.push(Point {
            x: self.x.place(x),
            y: self.y.place(y),
            series,
            label,
            is_labelled,
        });
    }

    pub fn line(&mut self, from: [f64; 2], to: [f64; 2]) {
        self.lines.push([
            self.x.place(from[0]),
            self.y.place(from[1]),
            self.x.place(to[0]),
            self.y.place(to[1]),
        ]);
    }
}

impl Rows {
    pub fn new(axis: Axis, legend: Vec<String>) -> Self {
        Self { axis, legend, rows: vec![] }
    }

    /// `points` has a place for each series.
    pub fn add(
        &mut self,
        label: &str,
        span: Option<[f64; 2]>,
        points: impl IntoIterator<Item = Option<f64>>,
    ) {
        let points = points
            .into_iter()
            .enumerate()
            .filter_map(|(series, point)| Some((series, self.axis.place(point?))));
        let span = span.map(|[a, b]| [a.min(b), a.max(b)].map(|end| self.axis.place(end)));
        self.rows.push(Row { label: label.into(), span, points: points.collect() });
    }
}
