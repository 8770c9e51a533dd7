//! The `result.json` of a trial of Harbor's or Pier's.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{Results, Tests};
use crate::agent::Tokens;
use crate::study::fault::CellFault;
use crate::study::input::{parse_json, read_file};
use crate::system::files;
use crate::text::{plain, tr};

/// The agent ran out of time, and its work was graded all the same.
const AGENT_TIMEOUT: &str = "AgentTimeoutError";

#[derive(Deserialize)]
pub struct TrialResult {
    task_name: String,
    pub trial_name: String,
    #[serde(default)]
    config: Value,
    #[serde(default)]
    agent_info: Value,
    agent_result: Option<Usage>,
    #[serde(default)]
    verifier_result: Value,
    pub exception_info: Option<Exception>,
    reward_valid: Option<bool>,
    #[serde(default)]
    agent_execution: Value,
    #[serde(default)]
    started_at: Value,
    #[serde(default)]
    finished_at: Value,
    /// Harbor's `lock.json` beside it.
    #[serde(skip)]
    lock: Value,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Usage {
    pub cost_usd: Option<f64>,
    /// With the cached ones.
    n_input_tokens: Option<u64>,
    n_cache_tokens: Option<u64>,
    n_output_tokens: Option<u64>,
}

#[derive(Deserialize)]
pub struct Exception {
    pub exception_type: String,
    #[serde(default)]
    pub exception_message: String,
}

impl Usage {
    pub fn tokens(self) -> Option<Tokens> {
        let cached_input = self.n_cache_tokens.unwrap_or(0);
        let input = self.n_input_tokens?.saturating_sub(cached_input);
        Some(Tokens { input, cached_input, output: self.n_output_tokens? })
    }
}

/// Every trial in a job or a folder of jobs, in the order of their paths.
pub fn all_below(folder: &Path) -> Result<Vec<(PathBuf, TrialResult)>> {
    let mut trials: Vec<(PathBuf, TrialResult)> = vec![];
    let mut walk = walkdir::WalkDir::new(folder).max_depth(4).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let path = entry?.path().join("result.json");
        // A job has a file of that name too.
        if let Some(text) = path
            .is_file()
            .then(|| read_file(&path))
            .transpose()?
            .filter(|text| !text.contains("\"n_total_trials\""))
        {
            let mut trial: TrialResult = parse_json(&path, &text, || {
                tr!(
                    "move that trial's folder elsewhere, or run it again",
                    "その試行のフォルダを別の場所に移すか、実行し直してください"
                )
            })?;
            let lock = files::read_text(&path.with_file_name("lock.json"))?;
            trial.lock = lock.and_then(|lock| serde_json::from_str(&lock).ok()).unwrap_or_default();
            trials.push((path, trial));
            walk.skip_current_dir();
        }
    }
    Ok(trials)
}

/// The trials of one job. One that cannot be read must not cost us the others.
pub fn readable_in(job: &Path) -> impl Iterator<Item = (PathBuf, TrialResult)> {
    job.read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| all_below(&entry.path()).ok())
        .flatten()
}

/// What a verifier's rewards say, by the names that DeepSWE gives them.
pub fn results_of(rewards: &Value) -> Results {
    let count = |key: &str| rewards[key].as_f64().map(|count| count as u32);
    let only = || rewards.as_object().filter(|all| all.len() == 1)?.values().next()?.as_f64();
    Results {
        f2p: Tests::of(count("f2p_passed"), count("f2p_total")),
        p2p: Tests::of(count("p2p_passed"), count("p2p_total")),
        reward: rewards["reward"].as_f64().or_else(only),
    }
}

impl TrialResult {
    /// Without the organisation in front.
    pub fn task(&self) -> &str {
        self.task_name.rsplit('/').next().unwrap_or_default()
    }

    /// The name of the task's folder, which its `task.toml` need not repeat.
    pub fn folder_name(&self) -> &str {
        self.config["task"]["path"]
            .as_str()
            .and_then(|path| path.rsplit('/').next())
            .unwrap_or(self.task())
    }

    pub fn has_agent_begun(&self) -> bool {
        !self.agent_execution.is_null()
    }

    pub fn ran_out_of_time(&self) -> bool {
        self.exception_info.as_ref().is_some_and(|error| error.exception_type == AGENT_TIMEOUT)
    }

    pub fn seconds(&self) -> Option<f64> {
        let time = |value: &Value| {
            value.as_str()?.trim_end_matches('Z').parse::<jiff::civil::DateTime>().ok()
        };
        Some(time(&self.finished_at)?.duration_since(time(&self.started_at)?).as_secs_f64())
    }

    pub fn build_failed(&self) -> Option<bool> {
        let rewards = &self.verifier_result["rewards"];
        rewards["build_failed"].as_f64().or(rewards["apply_failed"].as_f64()).map(|flag| flag > 0.0)
    }

    pub fn model_and_effort(&self) -> String {
        let agent = &self.config["agent"];
        let model = [
            &self.agent_info["model_info"]["name"],
            &agent["model_name"],
            &self.agent_info["name"],
        ];
        let effort =
            [&agent["kwargs"]["reasoning_effort"], &agent["effort"], &agent["kwargs"]["effort"]];
        let first = |values: [&Value; 3]| {
            values.into_iter().find_map(Value::as_str).unwrap_or("n/a").to_owned()
        };
        format!("{}::{}", first(model), first(effort))
    }

    /// The agent and its skills: by their content where that is recorded, since an edit keeps the
    /// path.
    pub fn set_up(&self) -> String {
        let locked = |skill: &Value| {
            Some(format!(
                "{}-{:.8}",
                skill["name"].as_str()?,
                skill["digest"].as_str()?.trim_start_matches("sha256:")
            ))
        };
        let skills = self.lock["skills"].as_array().or(self.config["agent"]["skills"].as_array());
        let parts = [&self.agent_info["name"]].into_iter().chain(skills.into_iter().flatten());
        parts
            .filter_map(|part| part.as_str().map(Into::into).or(locked(part)))
            .collect::<Vec<String>>()
            .join("+")
    }

    pub fn results(&self) -> Results {
        results_of(&self.verifier_result["rewards"])
    }

    pub fn usage(&self) -> Usage {
        self.agent_result.unwrap_or_default()
    }

    pub fn cell_fault(&self) -> Option<CellFault> {
        let without_exception = match self.fault()? {
            "verifier_crashed" => {
                CellFault::VerifierCrashed { rewards: self.verifier_result["rewards"].to_string() }
            }
            _ => CellFault::NoTrialResult,
        };
        Some(self.exception_info.as_ref().map_or(without_exception, |error| {
            let message = plain::head(&error.exception_message, 300);
            CellFault::Quoted(format!("{}: {message}", error.exception_type))
        }))
    }

    /// Why it says nothing about the agent, if that is so.
    pub fn fault(&self) -> Option<&'static str> {
        let results = self.results();
        match &self.exception_info {
            Some(exception) if exception.exception_type != AGENT_TIMEOUT => Some("errored"),
            _ if results.reward.is_some_and(|reward| reward < 0.0) => Some("verifier_crashed"),
            None if self.reward_valid == Some(false) => Some("invalid_reward"),
            _ => (results == Results::default()).then_some("no_result"),
        }
    }
}
