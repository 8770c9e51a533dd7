//! How a run has ended, and what went wrong around it.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::system::process::ShellRun;
use crate::system::sandbox::{self, Shortfall};
use crate::text::{Message, plain, tr};

const KEPT_CHARS: usize = 2000;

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
    /// We ended it to leave the quota that is reserved for the day, or had no dollars to start it.
    Reserve,
    /// It started in another permission mode than we asked for.
    WrongMode {
        got: String,
    },
    /// It never started: this commit was added to the branch, and conflicts with the work.
    Conflict {
        commit: String,
    },
    Fault(Fault),
    Failed(Detail),
}

impl Ending {
    pub fn fault(kind: FaultKind, detail: impl Into<Detail>) -> Self {
        Self::Fault(Fault::new(kind, detail))
    }
}

/// Something wrong around the task, not with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub detail: Detail,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    Launch,
    Login,
    /// Login failed, and we had withheld an API key.
    ApiKeyDropped,
    Billing,
    /// The run would be billed in a way that the person has not allowed.
    NotAllowedToPay,
    Service,
    /// It has done nothing, which is how some agents meet a usage limit.
    Stalled,
    Model,
    PermissionMode,
    PromptBlocked,
    Sandbox,
    Repository,
    Setup,
    Check,
    CheckSandbox,
}

/// The particulars of a fault or a failure. It is an error too, for those that arise as one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    NoOutput {
        seconds: f64,
    },
    NotInSettings {
        agent: String,
    },
    StartedIn {
        mode: String,
    },
    LogNotWritten {
        error: String,
    },
    NoSandbox(Shortfall),
    Unconfined(sandbox::Obstacle),
    LoginExpired(Timestamp),
    NoAnswer,
    WrongShape {
        error: String,
    },
    ReportIsNoFile,
    ReportIsForeign,
    Command(ShellRun),
    CannotRun {
        obstacle: Obstacle,
        run: Box<ShellRun>,
    },
    /// An agent's exit with no result.
    Exited {
        stderr: String,
        wait_status: i32,
    },
    RepositoryGone {
        path: PathBuf,
    },
    BadBranchName {
        name: String,
    },
    NoSuchBase {
        name: String,
    },
    NoSuchSnapshot {
        commit: String,
    },
    Error(Message),
    /// Another program's words.
    #[serde(untagged)]
    Quoted(String),
}

/// Why a check would fail whatever an agent did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    NotInstalled(String),
    /// A tool's own words on what it lacks.
    Said(String),
    CannotStart(String),
    ShellSyntax,
    Character(char),
    Watches,
    TooSlow,
    PassesOnlyOnce,
}

impl Fault {
    pub fn new(kind: FaultKind, detail: impl Into<Detail>) -> Self {
        Self { kind, detail: detail.into() }
    }
}

impl From<&str> for Detail {
    fn from(text: &str) -> Self {
        // It is cut once it has been redacted.
        Self::Quoted(text.trim().into())
    }
}

impl From<&anyhow::Error> for Detail {
    fn from(error: &anyhow::Error) -> Self {
        error.downcast_ref().cloned().unwrap_or_else(|| Self::Error(Message::of(error)))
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
            FaultKind::NotAllowedToPay => tr!(
                "the agent would be billed through an API key or a provider; take that away, or \
                 set night.use_api_key = true. It is set by",
                "エージェントが API キーかプロバイダー経由で課金されます。その設定を外すか \
                 night.use_api_key = true にしてください。設定元"
            ),
            FaultKind::Service => tr!(
                "the model's service or the network is unavailable",
                "モデルのサービスまたはネットワークが使えません"
            ),
            FaultKind::Stalled => tr!(
                "the agent went quiet or did nothing, as it does at a usage limit",
                "エージェントが応答しないか、何もしませんでした。利用上限に達した可能性があります"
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
                "the agent has no sandbox here, and night.sandbox does not let it run without",
                "エージェントのサンドボックスがなく、night.sandbox \
                 の設定ではそのまま実行できません"
            ),
            FaultKind::CheckSandbox => tr!(
                "check_sandbox is \"required\", and setup and the check cannot be confined",
                "check_sandbox が \"required\" ですが、セットアップとチェックを隔離できません"
            ),
            FaultKind::Repository => tr!(
                "the repository or its worktree cannot be used",
                "リポジトリまたはワークツリーが使えません"
            ),
            FaultKind::Check => tr!(
                "the check cannot run; mend the machine, or use `yonabe queue edit ID` with \
                 --check or --setup",
                "チェックを実行できません。環境を直すか、`yonabe queue edit ID` の --check か \
                 --setup で変更してください"
            ),
            FaultKind::Setup => {
                tr!("the setup command did not succeed", "セットアップコマンドが成功しませんでした")
            }
        };
        match self.detail.to_string().as_str() {
            "" => write!(out, "{cause}"),
            detail => write!(out, "{cause}: {detail}"),
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&match self {
            Self::NotInstalled(name) => tr!(
                "`{name}` is not installed or not on PATH, and a clean checkout has only what \
                 setup installs",
                "`{name}` がインストールされていないか PATH にありません。\
                 クリーンなチェックアウトにはセットアップで入れたものしかありません"
            ),
            Self::Said(line) => {
                tr!("an install is missing ({line})", "インストールが足りません（{line}）")
            }
            Self::CannotStart(script) => tr!(
                "{script} does not start; it needs its execute bit, LF line endings and the \
                 program in its first line",
                "{script} を起動できません。実行権限、LF の改行、1 行目のプログラムを\
                 確認してください"
            ),
            Self::ShellSyntax => tr!(
                "/bin/sh does not understand it; for bash's syntax, write `bash -c '…'`",
                "/bin/sh が解釈できません。bash の構文には `bash -c '…'` を使ってください"
            ),
            Self::Character(character) => tr!(
                "it holds U+{:04X}, which only looks like a space, a hyphen or a quote; type it \
                 anew",
                "空白・ハイフン・引用符に見える別の文字 U+{:04X} があります。入力し直してください",
                u32::from(*character)
            ),
            Self::Watches => tr!(
                "it waits for files to change; turn its watch mode off",
                "ファイルの変更を待ち続けます。監視モードを切ってください"
            ),
            Self::TooSlow => tr!(
                "it does not end within night.check_minutes; is it in a watch mode?",
                "night.check_minutes 以内に終わりません。監視モードではありませんか"
            ),
            Self::PassesOnlyOnce => tr!(
                "it passed on the base and now fails there; does it leave something behind?",
                "ベースで一度成功しましたが、いまは失敗します。何かを残していませんか"
            ),
        })
    }
}

impl fmt::Display for Detail {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&match self {
            Self::NoOutput { seconds } => tr!(
                "no output in {seconds} s (night.first_output_seconds)",
                "{seconds} 秒間出力がありません（night.first_output_seconds）"
            ),
            Self::NotInSettings { agent } => tr!(
                "[agents.{agent}] is not in the settings",
                "設定に [agents.{agent}] がありません"
            ),
            Self::StartedIn { mode } => {
                tr!("the agent started in `{mode}`", "エージェントが `{mode}` で起動しました")
            }
            Self::LogNotWritten { error } => {
                tr!("cannot write the log: {error}", "ログを書き込めません: {error}")
            }
            Self::NoSandbox(shortfall) => shortfall.to_string(),
            Self::Unconfined(obstacle) => obstacle.describe(str::to_owned),
            Self::LoginExpired(at) => {
                tr!("its login expired at {at:.0}", "ログインの有効期限は {at:.0} に切れています")
            }
            Self::NoAnswer => tr!(
                "the agent gave no structured answer",
                "エージェントが構造化された回答を返しませんでした"
            ),
            Self::WrongShape { error } => tr!(
                "its answer has the wrong shape: {error}",
                "回答の形式が正しくありません: {error}"
            ),
            Self::ReportIsNoFile => tr!(
                "the report is not a plain file of at most 1 MiB",
                "報告が 1 MiB 以下の通常のファイルではありません"
            ),
            Self::ReportIsForeign => tr!(
                "the report is not what `yonabe done` or `yonabe defer` writes",
                "報告が `yonabe done` や `yonabe defer` の書く形式ではありません"
            ),
            Self::Command(run) => {
                format!("{}\n{}", run.result(), plain::tail(&run.output, KEPT_CHARS)).trim().into()
            }
            Self::CannotRun { obstacle, run } => {
                format!("{obstacle}\n{}", Self::Command(*run.clone()))
            }
            Self::Exited { stderr, wait_status } => {
                let status = ExitStatus::from_raw(*wait_status);
                let in_japanese = match status.signal() {
                    Some(signal) => format!("シグナル {signal}"),
                    None => format!("終了コード {}", status.code().unwrap_or_default()),
                };
                tr!("{stderr} ({status})", "{stderr}（{in_japanese}）").trim().into()
            }
            Self::RepositoryGone { path } => tr!(
                "{} is no longer a git repository; if it has moved, run `yonabe doctor` in its \
                 new place",
                "{} はもう git リポジトリではありません。移動した場合は、移動先で `yonabe \
                 doctor` を実行してください",
                path.display()
            ),
            Self::BadBranchName { name } => tr!(
                "`{name}` is not a valid branch name; see the project's branch_prefix",
                "`{name}` はブランチ名として無効です。プロジェクトの branch_prefix \
                 を確認してください"
            ),
            Self::NoSuchBase { name } => tr!(
                "there is no branch, tag or commit `{name}` to start from",
                "開始点にするブランチ・タグ・コミット `{name}` がありません"
            ),
            Self::NoSuchSnapshot { commit } => tr!(
                "the snapshot {commit} is not in this repository",
                "スナップショット {commit} がこのリポジトリにありません"
            ),
            Self::Error(message) => message.to_string(),
            Self::Quoted(text) => text.clone(),
        })
    }
}
