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

/// Stands for any text.
const ANY_TEXT: &str = "[any text]";

/// Lets the texts at these JSON pointers differ in `assert_within`. A `*` is each item of a list.
pub fn forget_wording(value: &mut Value, pointers: &[&str]) {
    for pointer in pointers {
        match pointer.split_once("/*") {
            Some((list, rest)) => {
                let items = value.pointer_mut(list).unwrap().as_array_mut().unwrap();
                items.iter_mut().for_each(|item| forget_wording(item, &[rest]));
            }
            None => *value.pointer_mut(pointer).unwrap() = ANY_TEXT.into(),
        }
    }
}

/// Keys may be added, and nothing else may change.
pub fn assert_within(old: &Value, new: &Value, place: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(_)) => {
            for (key, old) in old {
                assert_within(old, &new[key], &format!("{place}.{key}"));
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                let name = old["task_id"].as_str().map_or(index.to_string(), Into::into);
                assert_within(old, new, &format!("{place}[{name}]"));
            }
        }
        (Value::String(old), Value::String(_)) if old == ANY_TEXT => {}
        _ => assert_eq!(old, new, "{place}"),
    }
}
