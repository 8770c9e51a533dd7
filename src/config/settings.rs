//! The keys of `config.toml` and their defaults. The comments here become docs/settings.md.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::civil::{Date, Weekday, time};
use serde::{Deserialize, Serialize};

use super::values::{
    Clock, Window, at_least_one, fraction, not_negative, percent, positive, some_fraction,
};
use crate::text::Language;

pub const DEFAULT_AGENT: &str = "claude";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// An IANA name, such as `"Asia/Tokyo"`. Unset, it is the system's.
    pub timezone: Option<String>,
    /// `"en"` or `"ja"`, for messages, PRs and what the agent writes. Unset, it is the locale's.
    /// Help and JSON stay English.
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
    /// From the cheapest to the strongest.
    pub model_ladder: Vec<String>,
    /// The per cent of the weekly quota above which the model goes down one rung.
    #[serde(deserialize_with = "percent")]
    pub weekly_downgrade_at: f64,
    /// No downgrade goes below it, and no model that yonabe picks for a slice.
    pub hard_floor_model: String,
    /// Kinds that keep their model.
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
    /// `false` turns off the gate, and starting in plan mode.
    pub require_approved_plan: bool,
    /// The tools that wait for a plan.
    pub gate_on: Vec<String>,
    /// `"ExitPlanMode"`, or `"manual"` for only `plan approve`.
    pub approve_on: ApproveOn,
    /// Also outside `yonabe start`, once `init` has run.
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
    /// When your working day begins.
    pub start: Clock,
    /// When it ends.
    pub end: Clock,
    /// When to suggest the night.
    pub suggest_queue_after: Clock,
    /// Dates, besides weekends.
    #[serde(deserialize_with = "super::values::dates")]
    pub days_off: Vec<Date>,
    /// Your list. Unset, it is `plan.md` beside the settings.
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
    /// [A built-in agent](agents.md), or a name under `[agents]`.
    pub agent: String,
    /// The agents that [take over](agents.md#a-second-agent), in turn, when it is at its limit.
    pub fallback: Vec<String>,
    /// The agent that reviews finished work. Unset, it is the one that did the work.
    pub reviewer: Option<String>,
    /// How many slices [run at once](parallel.md).
    #[serde(deserialize_with = "at_least_one")]
    pub max_parallel: u32,
    /// When tasks with no start time may start, or `"always"`.
    pub window: Window,
    /// Claude Code's permission mode.
    pub permission_mode: PermissionMode,
    /// The agent's [sandbox](sandbox.md). `"auto"` is on where available; or `"required"`, `"off"`.
    pub sandbox: Sandbox,
    /// The same for setup and checks. Where [they cannot be
    /// confined](sandbox.md#when-a-check-needs-more), `"auto"` warns and `"required"` parks.
    pub check_sandbox: Sandbox,
    /// The agent's time in one slice.
    #[serde(deserialize_with = "positive")]
    pub slice_minutes: f64,
    /// The time for each run of setup.
    #[serde(deserialize_with = "positive")]
    pub setup_minutes: f64,
    /// The time for each run of the check.
    #[serde(deserialize_with = "positive")]
    pub check_minutes: f64,
    /// The time for [taking out each hunk](proof.md#which-hunks-the-tests-hold) of a proven change.
    #[serde(deserialize_with = "not_negative")]
    pub probe_minutes: f64,
    /// An agent that prints nothing for this long is cut off.
    #[serde(deserialize_with = "positive")]
    pub silence_minutes: f64,
    /// An agent that prints nothing for this long after its start is an environment fault.
    #[serde(deserialize_with = "positive")]
    pub first_output_seconds: f64,
    /// Real failures in a row that stop a task.
    #[serde(deserialize_with = "at_least_one")]
    pub max_failures: u32,
    /// Slices that stop a task.
    #[serde(deserialize_with = "at_least_one")]
    pub max_slices: u32,
    /// Slices in a row that change nothing and stop a task.
    #[serde(deserialize_with = "at_least_one")]
    pub max_idle_slices: u32,
    /// The cap on a slice. One response can pass any cap.
    #[serde(deserialize_with = "positive")]
    pub max_slice_usd: f64,
    /// The cap on a task.
    #[serde(deserialize_with = "positive")]
    pub max_task_usd: f64,
    /// The cap on a night.
    #[serde(deserialize_with = "not_negative")]
    pub max_night_usd: f64,
    /// The weekly quota to leave for each working day.
    #[serde(deserialize_with = "percent")]
    pub reserve_percent_per_workday: f64,
    /// How much to use of a five-hour window that reaches into your day.
    #[serde(deserialize_with = "percent")]
    pub morning_window_percent: f64,
    /// Open PRs at which no new task starts.
    #[serde(deserialize_with = "at_least_one")]
    pub max_open_prs: u32,
    /// `false` keeps every result local.
    pub push: bool,
    /// Add `Signed-off-by` in your name to each commit. Unset, it follows git's `format.signOff`.
    pub sign_off: Option<bool>,
    /// A larger file is left out of commits, unless LFS takes it. GitHub's limit is 100.
    #[serde(deserialize_with = "positive")]
    pub max_file_mb: f64,
    /// Let the agent [run on an API key](night.md#who-pays), and so pay for it.
    pub use_api_key: bool,
    /// Let it go on when a subscription's run is billed as credits.
    pub use_credits: bool,
    /// Added to the command line of `night.agent`. A `--settings` is merged with ours.
    pub agent_args: Vec<String>,
    /// Withheld variables to pass on after all.
    pub pass_env: Vec<String>,
    /// More variables for [the timer](night.md#the-timer) to record. They are written to disk.
    pub timer_env: Vec<String>,
    /// Hold off sleep while tasks wait for tonight.
    pub keep_awake: bool,
    /// A program and its arguments, in place of the desktop's notification.
    pub notify_command: Vec<String>,
    /// The logins, of people or bots, whose [reviews](pull-requests.md#reviews) become follow-up
    /// slices.
    pub follow_up_from: Vec<String>,
    /// Let the agent [resolve conflicts and mend failed CI](pull-requests.md#repairs) on its PRs.
    pub repair_prs: bool,
    /// Ticks start no task until you have [approved its plan](review.md#approve-plans-first).
    pub require_plan: bool,
    /// The [review](brief.md#the-review) of finished work. Unset, it is on for every agent
    /// but a plain `command`.
    pub review: Option<bool>,
    /// The cap on a brief, a review or the weekly job.
    #[serde(deserialize_with = "positive")]
    pub max_reading_usd: f64,
}

/// Codex reports tokens only, and these prices turn them into an estimate that the dollar caps can
/// hold. The defaults are a guess, and too low for some models: set your model's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Codex {
    /// For tasks that name none. Unset, it is Codex's own.
    pub model: Option<String>,
    /// Added to its command line.
    pub args: Vec<String>,
    /// Dollars for a million input tokens.
    #[serde(deserialize_with = "not_negative")]
    pub input_usd_per_mtok: f64,
    /// The same for cached ones.
    #[serde(deserialize_with = "not_negative")]
    pub cached_input_usd_per_mtok: f64,
    /// The same for output.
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
            agent: DEFAULT_AGENT.into(),
            fallback: vec![],
            reviewer: None,
            max_parallel: 1,
            window: Window::Daily { opens: hour(22), closes: hour(7) },
            permission_mode: PermissionMode::Auto,
            sandbox: Sandbox::Auto,
            check_sandbox: Sandbox::Auto,
            slice_minutes: 45.0,
            setup_minutes: 20.0,
            check_minutes: 30.0,
            probe_minutes: 5.0,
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
            sign_off: None,
            max_file_mb: 100.0,
            use_api_key: false,
            use_credits: false,
            agent_args: vec![],
            pass_env: vec![],
            timer_env: vec![],
            keep_awake: true,
            notify_command: vec![],
            follow_up_from: vec![],
            repair_prs: false,
            require_plan: false,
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    #[serde(alias = "GitHub")]
    Github,
    #[serde(alias = "GitLab")]
    Gitlab,
    #[serde(alias = "Gitea", alias = "forgejo", alias = "Forgejo")]
    Gitea,
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    #[default]
    Open,
    Loopback,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Memory {
    /// See [switching it off](memory.md#switching-it-off).
    pub enabled: bool,
    /// The discount for each step between an action and its reward.
    #[serde(deserialize_with = "fraction")]
    pub gamma: f64,
    /// The actions that advice is chosen from, and the results of `memory search`.
    #[serde(deserialize_with = "at_least_one")]
    pub max_experiences_per_search: u32,
    /// For each project. Unknown outcomes go first, then the oldest.
    #[serde(deserialize_with = "at_least_one")]
    pub max_experiences: u32,
    /// Counted from when it was learned or last helped. Recipes expire too, rules and notes never.
    #[serde(deserialize_with = "at_least_one")]
    pub experience_ttl_days: u32,
    /// `"builtin"`, `"local"` or `"openai"`: see [embedders](memory.md#embedders).
    pub embedder: Embedder,
    /// Keep embeddings, so that no text is embedded twice.
    pub cache_embeddings: bool,
    /// The most that they may take.
    #[serde(deserialize_with = "not_negative")]
    pub max_cache_size_mb: f64,
    /// Have a model [grade the steps](memory.md#grading-by-a-model).
    pub use_llm_evaluation: bool,
    /// The model that grades.
    pub evaluation_model: String,
    /// A plain least similarity, in place of the gate.
    #[serde(deserialize_with = "some_fraction")]
    pub similarity_threshold: Option<f64>,
    /// A folder with the local model's `config.json`, `tokenizer.json` and `model.safetensors`.
    pub local_model_path: Option<PathBuf>,
    /// A base URL, such as `"http://localhost:11434/v1"`. Unset, it is `$OPENAI_BASE_URL` or
    /// OpenAI's.
    pub embedding_endpoint: Option<String>,
    /// The model at that endpoint.
    pub embedding_model: String,
    /// How long a hook waits for the endpoint.
    #[serde(deserialize_with = "at_least_one")]
    pub embedding_timeout_ms: u32,
    /// The price that the ledger records.
    #[serde(deserialize_with = "not_negative")]
    pub embedding_usd_per_mtok: f64,
    /// The variable that holds the key for both endpoints.
    pub api_key_env: String,
    /// An OpenAI-compatible base URL, in place of the agent's CLI.
    pub evaluation_endpoint: Option<String>,
    /// The cap on grading. Turns beyond it wait.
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

/// A repository's own `.yonabe.toml` may hold only [some of these](queue.md#project-defaults),
/// and this wins over it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    /// The repository. `NAME` then works wherever a repository does.
    pub path: PathBuf,
    /// The default check of its tasks.
    pub check: Option<String>,
    /// Their default setup.
    pub setup: Option<String>,
    /// A glob for the [JUnit XML](proof.md#other-runners) that the check leaves.
    pub junit: Option<String>,
    /// A glob for the [screenshots](review.md#screenshots) that the check leaves.
    pub artifacts: Option<String>,
    /// The tests that [may fail before and after](proof.md#tests-that-already-fail) a change.
    #[serde(default)]
    pub known_failing: Vec<String>,
    /// How many of its checks may [run at once](parallel.md). Unset, it is 1.
    #[serde(default = "one", deserialize_with = "at_least_one")]
    pub max_parallel_checks: u32,
    /// Their default base.
    pub base: Option<String>,
    /// Unset, it is `"yonabe/"`.
    pub branch_prefix: Option<String>,
    /// `"github"`, `"gitlab"`, `"gitea"`, `"forgejo"` or `"none"`. Unset, it is [found from the
    /// remote](forges.md).
    pub forge: Option<ForgeKind>,
    /// The forge's home page, such as `"https://example.com/git"`, if the remote does not show it.
    #[serde(default, deserialize_with = "super::values::web_address")]
    pub forge_url: Option<String>,
    /// Ticks [queue the issues](issues.md#by-a-label) that are given this label.
    pub issue_label: Option<String>,
    /// The logins that may give it. Unset, it is only your own.
    pub issue_labellers: Option<Vec<String>>,
    /// In place of `night.sign_off`.
    pub sign_off: Option<bool>,
    /// In place of `night.check_sandbox`.
    pub check_sandbox: Option<Sandbox>,
    /// Hidden paths that its setup and check may read, such as a private registry's login. A
    /// relative one is in your checkout.
    #[serde(default, deserialize_with = "super::values::paths")]
    pub sandbox_read: Vec<PathBuf>,
    /// More paths that they and the agent may write, and sockets that they may use.
    #[serde(default, deserialize_with = "super::values::paths")]
    pub sandbox_write: Vec<PathBuf>,
    /// `"loopback"` leaves its setup and check only that and `domains`. Unset, it is `"open"`.
    #[serde(default)]
    pub network: Network,
    /// The hosts that the agent's commands may reach, such as `"pypi.org"` or `"*.npmjs.org"`.
    #[serde(default, deserialize_with = "super::values::domains")]
    pub domains: Vec<String>,
    /// `false` switches memory off for it.
    pub memory: Option<bool>,
    /// The study that [measures the weekly proposals](improve.md#measurement).
    pub study: Option<PathBuf>,
    /// What each such run may cost. Unset, there is none.
    #[serde(default, deserialize_with = "not_negative")]
    pub study_budget_usd: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Improve {
    /// `false` leaves only `yonabe improve`.
    pub enabled: bool,
    /// How near the weekly reset the job is queued.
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
    /// Earlier hours belong to the day before, and to its night.
    pub day_ends: Clock,
    /// Reviewers' logins that the forge does not mark as bots.
    pub bots: Vec<String>,
}

impl Default for Retro {
    fn default() -> Self {
        Self { day_ends: hour(5), bots: vec![] }
    }
}

/// [Another agent](agents.md), or settings for `gemini`, `opencode` or `copilot`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CustomAgent {
    /// The program and its arguments, if it takes the prompt on standard input.
    #[serde(default)]
    pub command: Vec<String>,
    /// The same, if it speaks the Agent Client Protocol.
    #[serde(default)]
    pub acp: Vec<String>,
    /// For tasks that name none, with that protocol. Unset, it is the agent's own.
    pub model: Option<String>,
    /// Dollars for a million input tokens, for an agent that reports tokens and no cost.
    #[serde(default, deserialize_with = "not_negative")]
    pub input_usd_per_mtok: f64,
    /// The same for cached ones. With 0, they cost as much as the others.
    #[serde(default, deserialize_with = "not_negative")]
    pub cached_input_usd_per_mtok: f64,
    /// The same for output.
    #[serde(default, deserialize_with = "not_negative")]
    pub output_usd_per_mtok: f64,
    /// `true` runs it in [the same sandbox](sandbox.md#a-custom-agent) as a check.
    #[serde(default)]
    pub sandbox: bool,
    /// Hidden paths that it may read there, such as its login.
    #[serde(default, deserialize_with = "super::values::paths")]
    pub sandbox_read: Vec<PathBuf>,
    /// More paths that it may write there, such as its own folder.
    #[serde(default, deserialize_with = "super::values::paths")]
    pub sandbox_write: Vec<PathBuf>,
}

fn strings<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(String::from).into()
}

fn one() -> u32 {
    1
}

fn hour(hour: i8) -> Clock {
    Clock(time(hour, 0, 0, 0))
}
