//! What we learn from a run, in terms that do not depend on the vendor.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::text::{plain, tr};

const KEPT_CHARS: usize = 2000;

/// Filled in line by line as an agent works.
#[derive(Debug, Default)]
pub struct Observed {
    pub session_id: Option<String>,
    pub permission_mode: Option<String>,
    pub last_message: String,
    pub stderr: String,
    /// Set once the agent has given its result.
    pub ending: Option<Ending>,
    pub cost: Option<Cost>,
    /// Only from an agent that reports no cost.
    pub tokens: Option<Tokens>,
    /// The tools that it was not allowed to use.
    pub denied: Vec<String>,
    /// A usage limit that is in force, with its reset if that is known.
    pub limit: Option<Option<Timestamp>>,
    /// Usage has passed the subscription and is being billed, until this reset if known.
    pub overage: Option<Option<Timestamp>>,
    /// Quota figures that nobody has taken yet.
    pub quota: Vec<QuotaWindow>,
    /// Whether it runs on an API key.
    pub billed: bool,
    pub conduct: Conduct,
    /// The answer to a run that was given a schema.
    pub(super) structured: Option<serde_json::Value>,
    /// Where Codex keeps its files in this run, if that is not the usual place.
    pub(super) codex_home: Option<PathBuf>,
    /// The rollout file of Codex, and how much of it has been read.
    pub(super) rollout: Option<(PathBuf, u64)>,
    /// The skills that the rollout has named up to there.
    pub(super) skills_so_far: BTreeSet<String>,
    /// The vendor's name for the last API error.
    pub(super) api_error: Option<String>,
}

/// How it went about its work, for a study.
#[derive(Debug, Default)]
pub struct Conduct {
    pub model: Option<String>,
    pub tokens: Option<Tokens>,
    /// One id for each response of the model.
    pub responses: BTreeSet<String>,
    /// By their own names. `None` until it has named all that it has.
    pub skills: Option<BTreeSet<String>>,
    pub skills_used: BTreeSet<String>,
    /// The input of each call that it was not allowed to make.
    pub denied_inputs: Vec<String>,
}

impl Conduct {
    /// Notes each skill whose `SKILL.md` a command or a path names.
    pub(super) fn note_reading(&mut self, text: &str) {
        self.skills_used.extend(skills_named_in(text));
    }
}

pub(super) fn skills_named_in(text: &str) -> impl Iterator<Item = String> {
    let before = text.match_indices("/SKILL.md").map(|(at, _)| &text[..at]);
    before.filter_map(|path| path.rsplit('/').next()).map(Into::into)
}

impl Observed {
    /// For a run that kept the agent's own files in `home`.
    pub fn at_home(home: &Path) -> Self {
        Self { codex_home: Some(home.into()), ..Self::default() }
    }

    pub(super) fn append_message(&mut self, line: &str) {
        append(&mut self.last_message, line);
    }

    pub fn append_stderr(&mut self, line: &str) {
        append(&mut self.stderr, line);
    }

    /// All that there is to say of an exit with no result.
    pub fn complaint(&self, status: ExitStatus) -> String {
        format!("{} ({status})", self.stderr.trim()).trim().to_owned()
    }
}

fn append(text: &mut String, line: &str) {
    text.push_str(line);
    text.push('\n');
    if text.len() > 8 * KEPT_CHARS {
        *text = plain::tail(text, KEPT_CHARS).into_owned();
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Finished,
    OutOfTime,
    /// It reached its cap on dollars or turns.
    OutOfBudget,
    /// It went silent for too long.
    Hung,
    /// It or its runner was stopped from outside.
    Interrupted,
    UsageLimit {
        resets_at: Option<Timestamp>,
    },
    Overage {
        resets_at: Option<Timestamp>,
    },
    /// We ended it to leave the quota that is reserved for the day.
    Reserve,
    /// It started in another permission mode than we asked for.
    WrongMode {
        got: String,
    },
    Fault(Fault),
    Failed(String),
}

impl Ending {
    /// With its texts put through `clean`, and a failed login blamed on the key if we withheld one.
    pub fn for_the_record(self, key_dropped: bool, clean: impl Fn(&str) -> String) -> Self {
        match self {
            Self::Fault(Fault { kind, detail }) => {
                let kind = if kind == FaultKind::Login && key_dropped {
                    FaultKind::ApiKeyDropped
                } else {
                    kind
                };
                Self::Fault(Fault::new(kind, &clean(&detail)))
            }
            Self::Failed(cause) => Self::Failed(clean(&cause)),
            other => other,
        }
    }
}

/// Something wrong around the task, not with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    Launch,
    Login,
    /// Login failed, and we had withheld an API key.
    ApiKeyDropped,
    Billing,
    Service,
    Model,
    PermissionMode,
    PromptBlocked,
    Sandbox,
    Repository,
    Setup,
    Check,
}

impl Fault {
    pub fn new(kind: FaultKind, detail: &str) -> Self {
        Self { kind, detail: plain::tail(detail.trim(), KEPT_CHARS).into_owned() }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let cause = match self.kind {
            FaultKind::Launch => tr!(
                "the agent did not start; check that it is installed and on PATH",
                "エージェントが起動しません。インストールと PATH を確認してください"
            ),
            FaultKind::Login => tr!(
                "the agent cannot log in; run it once by hand and log in",
                "エージェントがログインできません。一度手で起動してログインしてください"
            ),
            FaultKind::ApiKeyDropped => tr!(
                "the agent cannot log in, and its API key was withheld to avoid surprise bills; \
                 log in with a subscription or set night.use_api_key = true",
                "エージェントがログインできません。想定外の請求を避けるため API \
                 キーは渡していません。サブスクリプションでログインするか night.use_api_key = \
                 true にしてください"
            ),
            FaultKind::Billing => tr!(
                "the account has no credit; see its billing page",
                "アカウントの残高がありません。請求設定を確認してください"
            ),
            FaultKind::Service => tr!(
                "the model's service or the network is unavailable",
                "モデルのサービスまたはネットワークが使えません"
            ),
            FaultKind::Model => tr!(
                "the model is not available; choose another with `yonabe queue edit`",
                "そのモデルは使えません。`yonabe queue edit` で変更してください"
            ),
            FaultKind::PermissionMode => tr!(
                "the permission mode is not available; change night.permission_mode",
                "その権限モードは使えません。night.permission_mode を変更してください"
            ),
            FaultKind::PromptBlocked => tr!(
                "one of the agent's hooks blocked the prompt",
                "エージェントのフックがプロンプトを止めました"
            ),
            FaultKind::Sandbox => tr!(
                "night.sandbox is \"required\" but there is none (on Linux, Claude Code needs \
                 bubblewrap and socat; a custom agent has none)",
                "night.sandbox が \"required\" ですがサンドボックスがありません（Linux の Claude \
                 Code には bubblewrap と socat が必要です。独自エージェントにはありません）"
            ),
            FaultKind::Repository => tr!(
                "the repository or its worktree cannot be used",
                "リポジトリまたはワークツリーが使えません"
            ),
            FaultKind::Check => tr!(
                "the check's program is not on PATH; install it, or use `yonabe queue edit ID \
                 --check CMD`. Missing",
                "チェックのプログラムが PATH にありません。インストールするか `yonabe queue edit \
                 ID --check CMD` で直してください。見つからないもの"
            ),
            FaultKind::Setup => {
                tr!("the setup command did not succeed", "セットアップコマンドが成功しませんでした")
            }
        };
        if self.detail.is_empty() {
            write!(out, "{cause}")
        } else {
            write!(out, "{cause}: {}", self.detail)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub usd: f64,
    pub basis: CostBasis,
    /// False on a subscription, where dollars are only the API's equivalent.
    pub billed: bool,
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            usd: self.usd + other.usd,
            basis: if self.basis == other.basis { self.basis } else { CostBasis::Estimated },
            billed: self.billed || other.billed,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CostBasis {
    Reported,
    Estimated,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    /// Without the cached ones.
    pub input: u64,
    pub cached_input: u64,
    pub output: u64,
}

impl std::ops::Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input + other.input,
            cached_input: self.cached_input + other.cached_input,
            output: self.output + other.output,
        }
    }
}

/// How much of one of the subscription's windows is used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct QuotaWindow {
    pub span: Span,
    pub used_percent: f64,
    pub resets_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::IntoStaticStr, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Span {
    FiveHour,
    SevenDay,
}
