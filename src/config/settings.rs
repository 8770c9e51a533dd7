//! The keys of `config.toml` and their defaults. docs/settings.md explains each.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::civil::{Date, Weekday, time};
use serde::{Deserialize, Serialize};

use super::values::{
    Clock, Window, at_least_one, fraction, not_negative, percent, positive, some_fraction,
};
use crate::text::Language;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub timezone: Option<String>,
    pub language: Option<Language>,
    pub routing: Routing,
    pub gate: Gate,
    pub day: Day,
    pub night: Night,
    pub codex: Codex,
    pub memory: Memory,
    pub improve: Improve,
    pub retro: Retro,
    pub projects: BTreeMap<String, Project>,
    pub agents: BTreeMap<String, CustomAgent>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Routing {
    pub model_ladder: Vec<String>,
    #[serde(deserialize_with = "percent")]
    pub weekly_downgrade_at: f64,
    pub hard_floor_model: String,
    pub never_downgrade_tasks: Vec<String>,
}

impl Default for Routing {
    fn default() -> Self {
        Self {
            model_ladder: strings(["haiku", "sonnet", "opus"]),
            weekly_downgrade_at: 90.0,
            hard_floor_model: "sonnet".into(),
            never_downgrade_tasks: strings(["plan", "review"]),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    pub require_approved_plan: bool,
    pub gate_on: Vec<String>,
    pub approve_on: ApproveOn,
    pub everywhere: bool,
}

impl Default for Gate {
    fn default() -> Self {
        Self {
            require_approved_plan: true,
            gate_on: strings(["Edit", "Write", "NotebookEdit", "Bash"]),
            approve_on: ApproveOn::ExitPlanMode,
            everywhere: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ApproveOn {
    ExitPlanMode,
    #[serde(rename = "manual")]
    Manual,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Day {
    pub start: Clock,
    pub end: Clock,
    pub suggest_queue_after: Clock,
    #[serde(deserialize_with = "super::values::dates")]
    pub days_off: Vec<Date>,
    pub plan_file: Option<PathBuf>,
}

impl Day {
    pub fn is_working(&self, date: Date) -> bool {
        !matches!(date.weekday(), Weekday::Saturday | Weekday::Sunday)
            && !self.days_off.contains(&date)
    }
}

impl Default for Day {
    fn default() -> Self {
        Self {
            start: hour(9),
            end: hour(18),
            suggest_queue_after: hour(20),
            days_off: vec![],
            plan_file: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Night {
    pub agent: String,
    pub window: Window,
    pub permission_mode: PermissionMode,
    pub sandbox: Sandbox,
    #[serde(deserialize_with = "positive")]
    pub slice_minutes: f64,
    #[serde(deserialize_with = "positive")]
    pub setup_minutes: f64,
    #[serde(deserialize_with = "positive")]
    pub check_minutes: f64,
    #[serde(deserialize_with = "positive")]
    pub silence_minutes: f64,
    #[serde(deserialize_with = "positive")]
    pub first_output_seconds: f64,
    #[serde(deserialize_with = "at_least_one")]
    pub max_failures: u32,
    #[serde(deserialize_with = "at_least_one")]
    pub max_slices: u32,
    #[serde(deserialize_with = "at_least_one")]
    pub max_idle_slices: u32,
    #[serde(deserialize_with = "positive")]
    pub max_slice_usd: f64,
    #[serde(deserialize_with = "positive")]
    pub max_task_usd: f64,
    #[serde(deserialize_with = "not_negative")]
    pub max_night_usd: f64,
    #[serde(deserialize_with = "percent")]
    pub reserve_percent_per_workday: f64,
    #[serde(deserialize_with = "percent")]
    pub morning_window_percent: f64,
    #[serde(deserialize_with = "at_least_one")]
    pub max_open_prs: u32,
    pub push: bool,
    pub use_api_key: bool,
    pub agent_args: Vec<String>,
    pub pass_env: Vec<String>,
    pub keep_awake: bool,
    pub notify_command: Vec<String>,
    pub follow_up_from: Vec<String>,
    /// Unset, it is on for the built-in agents.
    pub review: Option<bool>,
    #[serde(deserialize_with = "positive")]
    pub max_reading_usd: f64,
}

/// Codex reports tokens only. These prices turn them into an estimate that the dollar caps can hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Codex {
    pub model: Option<String>,
    pub args: Vec<String>,
    #[serde(deserialize_with = "not_negative")]
    pub input_usd_per_mtok: f64,
    #[serde(deserialize_with = "not_negative")]
    pub cached_input_usd_per_mtok: f64,
    #[serde(deserialize_with = "not_negative")]
    pub output_usd_per_mtok: f64,
}

impl Default for Codex {
    fn default() -> Self {
        Self {
            model: None,
            args: vec![],
            input_usd_per_mtok: 5.0,
            cached_input_usd_per_mtok: 0.5,
            output_usd_per_mtok: 30.0,
        }
    }
}

impl Default for Night {
    fn default() -> Self {
        Self {
            agent: "claude".into(),
            window: Window::Daily { opens: hour(22), closes: hour(7) },
            permission_mode: PermissionMode::Auto,
            sandbox: Sandbox::Auto,
            slice_minutes: 45.0,
            setup_minutes: 20.0,
            check_minutes: 30.0,
            silence_minutes: 20.0,
            first_output_seconds: 120.0,
            max_failures: 3,
            max_slices: 8,
            max_idle_slices: 3,
            max_slice_usd: 15.0,
            max_task_usd: 40.0,
            max_night_usd: 100.0,
            reserve_percent_per_workday: 12.0,
            morning_window_percent: 30.0,
            max_open_prs: 5,
            push: true,
            use_api_key: false,
            agent_args: vec![],
            pass_env: vec![],
            keep_awake: true,
            notify_command: vec![],
            follow_up_from: vec![],
            review: None,
            max_reading_usd: 3.0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum PermissionMode {
    Auto,
    AcceptEdits,
    BypassPermissions,
    DontAsk,
    #[serde(alias = "default")]
    Manual,
    Plan,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sandbox {
    Auto,
    Required,
    Off,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Memory {
    pub enabled: bool,
    #[serde(deserialize_with = "fraction")]
    pub gamma: f64,
    #[serde(deserialize_with = "at_least_one")]
    pub max_experiences_per_search: u32,
    #[serde(deserialize_with = "at_least_one")]
    pub max_experiences: u32,
    #[serde(deserialize_with = "at_least_one")]
    pub experience_ttl_days: u32,
    pub embedder: Embedder,
    pub cache_embeddings: bool,
    #[serde(deserialize_with = "not_negative")]
    pub max_cache_size_mb: f64,
    pub use_llm_evaluation: bool,
    pub evaluation_model: String,
    #[serde(deserialize_with = "some_fraction")]
    pub similarity_threshold: Option<f64>,
    pub local_model_path: Option<PathBuf>,
    pub embedding_endpoint: Option<String>,
    pub embedding_model: String,
    #[serde(deserialize_with = "at_least_one")]
    pub embedding_timeout_ms: u32,
    #[serde(deserialize_with = "not_negative")]
    pub embedding_usd_per_mtok: f64,
    pub api_key_env: String,
    pub evaluation_endpoint: Option<String>,
    #[serde(deserialize_with = "not_negative")]
    pub max_evaluation_usd_per_day: f64,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            enabled: true,
            gamma: 0.95,
            max_experiences_per_search: 5,
            max_experiences: 10_000,
            experience_ttl_days: 90,
            embedder: Embedder::Builtin,
            cache_embeddings: true,
            max_cache_size_mb: 500.0,
            use_llm_evaluation: false,
            evaluation_model: "haiku".into(),
            similarity_threshold: None,
            local_model_path: None,
            embedding_endpoint: None,
            embedding_model: "text-embedding-3-small".into(),
            embedding_timeout_ms: 1000,
            embedding_usd_per_mtok: 0.02,
            api_key_env: "OPENAI_API_KEY".into(),
            evaluation_endpoint: None,
            max_evaluation_usd_per_day: 1.0,
        }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Embedder {
    Builtin,
    Local,
    Openai,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    pub path: PathBuf,
    pub check: Option<String>,
    pub setup: Option<String>,
    pub base: Option<String>,
    pub branch_prefix: Option<String>,
    pub memory: Option<bool>,
    pub study: Option<PathBuf>,
    #[serde(default, deserialize_with = "not_negative")]
    pub study_budget_usd: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Improve {
    pub enabled: bool,
    #[serde(deserialize_with = "positive")]
    pub hours_before_reset: f64,
}

impl Default for Improve {
    fn default() -> Self {
        Self { enabled: true, hours_before_reset: 6.0 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retro {
    pub day_ends: Clock,
    /// Reviewers that GitHub does not mark as bots.
    pub bots: Vec<String>,
}

impl Default for Retro {
    fn default() -> Self {
        Self { day_ends: hour(5), bots: vec![] }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CustomAgent {
    pub command: Vec<String>,
}

fn strings<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(String::from).into()
}

fn hour(hour: i8) -> Clock {
    Clock(time(hour, 0, 0, 0))
}
