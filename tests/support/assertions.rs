//! Reading and checking what a command printed.

use serde_json::Value;

pub fn outcomes(task: &Value) -> Vec<&str> {
    task["slices"]
        .as_array()
        .unwrap()
        .iter()
        .map(|slice| slice["outcome"].as_str().unwrap_or("open"))
        .collect()
}

#[track_caller]
pub fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// Asserts that a number is `expected` to the digits that are written.
#[track_caller]
pub fn assert_digits(value: &Value, expected: &str) {
    let digits = expected.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    assert_eq!(format!("{:.digits$}", value.as_f64().unwrap_or(f64::NAN)), expected);
}
