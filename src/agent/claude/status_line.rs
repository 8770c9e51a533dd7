//! What Claude Code gives a status line command.

use std::path::PathBuf;

use serde_json::Value;

use crate::agent::{QuotaWindow, Span, unix_seconds};

pub struct Input {
    pub session: String,
    pub project: Option<PathBuf>,
    /// Changes with each response of the model.
    pub response: i64,
    /// Empty before the first response, and on an API key.
    pub quota: Vec<QuotaWindow>,
}

pub fn parse(input: &[u8]) -> Input {
    let input: Value = serde_json::from_slice(input).unwrap_or_default();
    let window = |span: Span| {
        let window = &input["rate_limits"][<&str>::from(span)];
        Some(QuotaWindow {
            span,
            used_percent: window["used_percentage"].as_f64()?,
            resets_at: unix_seconds(&window["resets_at"])?,
        })
    };
    Input {
        session: input["session_id"].as_str().unwrap_or_default().into(),
        project: input["workspace"]["project_dir"]
            .as_str()
            .or(input["cwd"].as_str())
            .map(Into::into),
        response: input["cost"]["total_api_duration_ms"].as_i64().unwrap_or_default(),
        quota: [Span::FiveHour, Span::SevenDay].into_iter().filter_map(window).collect(),
    }
}
