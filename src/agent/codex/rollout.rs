//! Following the rollout file of a running Codex: quota and token counts are only there.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agent::observed::skills_named_in;
use crate::agent::{Ending, FaultKind, Observed, QuotaWindow, Span, Tokens, unix_seconds};

#[derive(Default)]
pub struct Rollout {
    home: PathBuf,
    /// The file, once it is found, and how much of it has been read.
    file: Option<PathBuf>,
    offset: u64,
    /// The skills that it has named up to there.
    skills: BTreeSet<String>,
}

impl Rollout {
    pub fn under(home: PathBuf) -> Self {
        Self { home, ..Self::default() }
    }

    /// Takes in what has been written since the last call.
    pub fn catch_up(&mut self, observed: &mut Observed) -> Option<()> {
        if self.file.is_none() {
            self.file = find(&self.home.join("sessions"), observed.session_id.as_ref()?, 3);
        }
        let mut file = BufReader::new(File::open(self.file.as_ref()?).ok()?);
        let mut line = Vec::new();
        file.seek(SeekFrom::Start(self.offset)).ok()?;
        while file.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
            self.offset += line.len() as u64;
            let event = serde_json::from_slice::<Value>(&line).unwrap_or_default();
            read(&event["payload"], observed, &mut self.skills);
            line.clear();
        }
        if observed.ending.is_some() {
            // It came to an end without a single response, and so without a cost.
            observed.tokens.get_or_insert(Tokens { input: 0, cached_input: 0, output: 0 });
        }
        if let (Some(Ending::UsageLimit { resets_at }), Some(known)) =
            (&mut observed.ending, observed.limit)
        {
            *resets_at = known;
        }
        Some(())
    }
}

fn read(payload: &Value, observed: &mut Observed, skills: &mut BTreeSet<String>) {
    // Codex gives an empty account the same name, and no reset mends that.
    let is_unpaid =
        matches!(&observed.ending, Some(Ending::Fault(fault)) if fault.kind == FaultKind::Billing);
    if payload["error"]["codex_error_info"] == "usage_limit_exceeded" && !is_unpaid {
        observed.ending = Some(Ending::UsageLimit { resets_at: None });
    }
    let conduct = &mut observed.conduct;
    conduct.model = payload["model"].as_str().map(Into::into).or(conduct.model.take());
    note_skills(payload, observed, skills);
    if payload["type"] != "token_count" {
        return;
    }
    // An event that only repeats the totals is no new response.
    observed.conduct.responses.extend(
        payload["info"]["total_token_usage"]["input_tokens"]
            .as_u64()
            .map(|total| total.to_string()),
    );
    observed.tokens =
        super::stream::tokens(&payload["info"]["total_token_usage"]).or(observed.tokens);
    let window = |name: &str| {
        let window = &payload["rate_limits"][name];
        let span = if window["window_minutes"].as_u64()? <= 24 * 60 {
            Span::FiveHour
        } else {
            Span::SevenDay
        };
        Some(QuotaWindow {
            span,
            used_percent: window["used_percent"].as_f64()?,
            resets_at: unix_seconds(&window["resets_at"])?,
        })
    };
    let windows: Vec<QuotaWindow> =
        ["primary", "secondary"].into_iter().filter_map(window).collect();
    let full = windows.iter().filter(|window| window.used_percent >= 100.0);
    let limit = full.map(|window| window.resets_at).max().map(Some);
    // Some models have a quota of their own.
    let is_of_a_model = payload["rate_limits"]["limit_id"].as_str().is_some_and(|id| id != "codex");
    if limit.is_some() || !is_of_a_model && observed.limited_model.is_none() {
        observed.limit = limit;
        observed.limited_model = observed.conduct.model.clone().filter(|_| is_of_a_model);
    }
    if payload["rate_limits"]["credits"]["has_credits"] == true {
        // Past a full window it goes on, on paid credits.
        observed.overage = observed.overage.or(limit);
    }
    observed.is_on_subscription |= !windows.is_empty();
    observed.quota.extend(windows.into_iter().filter(|_| !is_of_a_model));
}

/// Any line of the opening instructions may list skills, and we can read between two of them. The
/// list counts as whole at the first response, so a run that is ended over it has a known cost too.
fn note_skills(payload: &Value, observed: &mut Observed, skills: &mut BTreeSet<String>) {
    if payload["role"] == "developer" {
        skills.extend(skills_named_in(&payload["content"].to_string()));
    }
    let has_answered = payload["info"]["total_token_usage"].is_object()
        || payload["type"] == "task_complete" && payload["error"].is_null();
    if has_answered {
        observed.conduct.skills = Some(skills.clone());
    }
}

/// Rollouts lie in `YEAR/MONTH/DAY`. Ours is in one of the last two of each.
fn find(folder: &Path, session: &str, depth: u32) -> Option<PathBuf> {
    let mut entries: Vec<PathBuf> =
        fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).collect();
    if depth == 0 {
        return entries
            .into_iter()
            .find(|file| file.to_string_lossy().ends_with(&format!("{session}.jsonl")));
    }
    entries.retain(|entry| entry.is_dir());
    entries.sort();
    entries.iter().rev().take(2).find_map(|inner| find(inner, session, depth - 1))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_captured_rollout_gives_tokens_and_both_windows() {
        let rollout = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/codex/rollout.jsonl");
        let mut observed = Observed::default();
        Rollout { file: Some(rollout.into()), ..Rollout::default() }
            .catch_up(&mut observed)
            .unwrap();
        assert_eq!(observed.tokens, Some(Tokens { input: 1500, cached_input: 5000, output: 250 }));
        let last =
            observed.quota.iter().rev().take(2).map(|window| (window.span, window.used_percent));
        assert_eq!(last.collect::<Vec<_>>(), [(Span::SevenDay, 91.0), (Span::FiveHour, 42.0)]);
    }

    #[test]
    fn wherever_the_rollout_breaks_off_its_skills_are_unknown_or_all_there_with_a_cost() {
        let sample = include_str!("../../../tests/samples/codex/rollout.jsonl");
        let rollout = sample.replace("MK_SS", "- careful (file: /skills/careful/SKILL.md)");
        let mut observed = Observed::default();
        let mut skills = BTreeSet::new();
        for line in rollout.lines() {
            read(
                &serde_json::from_str::<Value>(line).unwrap()["payload"],
                &mut observed,
                &mut skills,
            );
            let listed = observed.conduct.skills.as_ref().map(|skills| skills.contains("careful"));
            assert_eq!(listed, observed.tokens.map(|_| true), "after {line}");
        }
        assert!(observed.conduct.skills.is_some());
    }

    #[test]
    fn credits_past_a_full_window_are_overage_and_another_models_quota_gives_no_reading() {
        for (id, has_credits, readings, is_overage) in
            [("codex", true, 1, true), ("codex", false, 1, false), ("codex_other", true, 0, true)]
        {
            let full = json!({"used_percent": 100, "window_minutes": 300, "resets_at": 1.8e9});
            let credits = json!({"has_credits": has_credits});
            let limits = json!({"limit_id": id, "primary": full, "credits": credits});
            let mut observed = Observed::default();
            read(
                &json!({"type": "token_count", "rate_limits": limits}),
                &mut observed,
                &mut BTreeSet::new(),
            );
            assert_eq!((observed.quota.len(), observed.overage.is_some()), (readings, is_overage));
        }
    }
}
