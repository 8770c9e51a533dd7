//! The part of a CI job's log that shows why it failed.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::plain;

const MAX_CHARS: usize = 8000;
const FAILURES: [&str; 2] = ["##[error]", "Failure - Main "];
/// What follows these is the runner's cleaning up.
const CLEANING_UP: [&str; 5] = [
    "Post job cleanup.",
    ":after_script",
    ":archive_cache_on_failure",
    ":upload_artifacts_on_failure",
    ":cleanup_file_variables",
];

/// A line's time, and GitLab's marks for streams and sections.
static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"^\u{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z (\d\d[OE][ +])?";
    Regex::new(&format!(r"(?m){time}|section_(start|end):\d+:[\w.-]+(\[.*?\])?\r?"))
        .expect("tested")
});

pub fn excerpt(log: &str) -> String {
    // Steps that always run can print much after the last error.
    let last_error = FAILURES.iter().filter_map(|mark| log.rfind(mark)).max();
    let last_error = last_error.and_then(|at| Some(at + log[at..].find('\n')?));
    let cleaning = CLEANING_UP.iter().filter_map(|mark| log.find(mark)).min();
    let line_before = |at: usize| log[..at].rfind('\n').unwrap_or(at);
    let end = last_error.or(cleaning.map(line_before)).unwrap_or(log.len());
    let plain = plain::inert(&DECORATION.replace_all(&plain::tail(&log[..end], 8 * MAX_CHARS), ""));
    plain::tail(plain.trim(), MAX_CHARS).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_ends_at_the_failure_and_has_only_what_was_printed() {
        let at = "2026-01-01T00:00:00.1234567Z";
        let github =
            format!("\u{feff}{at} \x1b[31mE501\x1b[0m\n{at} ##[error]1\n{at} Post job cleanup.");
        assert_eq!(excerpt(&github), "E501\n##[error]1");
        let gitlab = format!(
            "section_start:1:step_script\r\x1b[0K$ lint\n{at} 01O E501\n\
             section_end:2:step_script\r\nsection_start:2:cleanup_file_variables\rCleaning\n"
        );
        assert_eq!(excerpt(&gitlab), "$ lint\nE501");
    }
}
