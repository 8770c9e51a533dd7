//! What one slice tells the next.

use serde::{Deserialize, Serialize};

use crate::agent::Ending;
use crate::text::{plain, tr};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Handoff {
    /// By the agent or the person.
    Written(Deferral),
    ByRunner(Box<RunnerNote>),
}

/// What `defer` says, and any hand-off in words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deferral {
    pub reason: String,
    pub next_step: String,
    pub model: Option<String>,
    pub question: Option<String>,
    /// The files of frozen tests that the agent asks to change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub amend: Vec<String>,
}

/// What the runner saw of a slice that left no hand-off of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunnerNote {
    pub cause: Cause,
    pub next: NextStep,
    /// As an earlier slice recommended.
    pub model: Option<String>,
    pub denied: Vec<String>,
    pub last_message: String,
    /// The first of the changed files, each with its lines added and removed unless it is binary.
    pub files: Vec<(String, Option<(u64, u64)>)>,
    pub has_more_files: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    FalseClaim,
    /// The agent ended without `done`, and the check fails.
    CheckFails,
    Ended(Ending),
    NoTestsWritten,
    NewTestsPass,
    NewTestsDidNotRun,
    /// With the line of output that shows it.
    NewTestsAreFaulty(String),
    BaseTestsBroken(Vec<String>),
    ConflictMarkers(Vec<String>),
    TestsFrozen,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NextStep {
    FixCheck,
    MendOrExplain,
    ResolveConflicts,
    GoOn,
    LeaveOnlyTests,
    Implement,
    /// The person is asked to merge this commit.
    AwaitMerge(String),
    GoOnFromMerge,
    /// As an earlier hand-off had it.
    Written(String),
}

impl Handoff {
    pub fn by_runner(cause: Cause, next: NextStep) -> Self {
        Self::ByRunner(RunnerNote::new(cause, next).into())
    }

    /// In the current language, where the words are ours.
    pub fn words(&self) -> Deferral {
        match self {
            Self::Written(deferral) => {
                Deferral { question: deferral.whole_question(), ..deferral.clone() }
            }
            Self::ByRunner(note) => Deferral {
                reason: note.reason(),
                next_step: note.next.words(),
                model: note.model.clone(),
                question: note.next.question(),
                amend: vec![],
            },
        }
    }

    pub fn model(&self) -> Option<&str> {
        match self {
            Self::Written(deferral) => deferral.model.as_deref(),
            Self::ByRunner(note) => note.model.as_deref(),
        }
    }

    /// Its next step, for a later hand-off that has nothing better.
    pub fn next_step(&self) -> NextStep {
        match self {
            Self::Written(deferral) => NextStep::Written(deferral.next_step.clone()),
            Self::ByRunner(note) => note.next.clone(),
        }
    }

    /// For when the person has answered.
    pub fn drop_question(&mut self) {
        match self {
            Self::Written(deferral) => {
                deferral.question = None;
                deferral.amend.clear();
            }
            Self::ByRunner(note) if matches!(note.next, NextStep::AwaitMerge(_)) => {
                note.next = NextStep::GoOnFromMerge
            }
            Self::ByRunner(_) => {}
        }
    }
}

impl Deferral {
    pub fn asks(&self) -> bool {
        self.question.is_some() || !self.amend.is_empty()
    }

    fn whole_question(&self) -> Option<String> {
        if self.amend.is_empty() {
            return self.question.clone();
        }
        Some(tr!(
            "May the frozen tests in {} be amended? An answer that begins with \"yes\" allows it \
             for one slice. The agent says: {}",
            "{} の固定済みテストを変更してよいですか。「はい」で始まる回答で、1 \
             スライスに限り許可します。エージェントの説明: {}",
            self.amend.join(", "),
            self.question.as_ref().unwrap_or(&self.reason)
        ))
    }
}

impl RunnerNote {
    pub fn new(cause: Cause, next: NextStep) -> Self {
        Self {
            cause,
            next,
            model: None,
            denied: vec![],
            last_message: String::new(),
            files: vec![],
            has_more_files: false,
        }
    }

    fn reason(&self) -> String {
        let mut lines = vec![self.cause.words()];
        if !self.denied.is_empty() {
            lines.push(tr!("Denied tools: {}", "拒否されたツール: {}", self.denied.join(", ")));
        }
        if !self.last_message.is_empty() {
            lines.push(tr!("Its last message: {}", "最後のメッセージ: {}", self.last_message));
        }
        if !self.files.is_empty() {
            let files = self.files.iter().map(|(path, lines)| match lines {
                Some((added, removed)) => format!("{path} (+{added} -{removed})"),
                None => path.clone(),
            });
            let files: Vec<_> = files.chain(self.has_more_files.then(|| "…".into())).collect();
            lines.push(tr!("Changed so far: {}", "ここまでの変更: {}", files.join(", ")));
        }
        lines.join("\n")
    }
}

impl Cause {
    fn words(&self) -> String {
        match self {
            Self::FalseClaim => tr!(
                "The work was reported as done, but the check failed.",
                "完了と報告されましたが、チェックは失敗しました。"
            ),
            Self::CheckFails => tr!(
                "The agent ended without `yonabe done`, and the check failed.",
                "エージェントは `yonabe done` なしで終了し、チェックは失敗しました。"
            ),
            Self::Ended(ending) => ending_in_words(ending),
            Self::NoTestsWritten => tr!(
                "No test file was added or changed.",
                "テストファイルが追加も変更もされていません。"
            ),
            Self::NewTestsPass => tr!(
                "No new test fails, so the tests prove nothing or the feature was implemented too.",
                "新しく失敗するテストがありません。テストが何も確かめていないか、\
                 機能まで実装されています。"
            ),
            Self::NewTestsDidNotRun => tr!(
                "The check did not fail: it could not run, or timed out.",
                "チェックは失敗したのではなく、実行できないか時間切れでした。"
            ),
            Self::NewTestsAreFaulty(line) => tr!(
                "The tests fail by a slip of their own, not for want of the feature: {line}",
                "テストは機能がないためではなく、テスト自体の誤りで失敗しています: {line}"
            ),
            Self::BaseTestsBroken(tests) => tr!(
                "These were removed, skipped or edited, and fail as the base wrote them: {}",
                "次は削除・スキップ・変更されており、ベースにある形のままでは失敗します: {}",
                plain::listing(tests, str::to_owned)
            ),
            Self::ConflictMarkers(paths) => tr!(
                "The work is unfinished: conflict markers are left in {}.",
                "作業は未完了です。{} にコンフリクトのマーカーが残っています。",
                plain::listing(paths, str::to_owned)
            ),
            Self::TestsFrozen => tr!(
                "The acceptance tests are written, fail, and are now frozen.",
                "受け入れテストを作成し、失敗を確認して固定しました。"
            ),
        }
    }
}

impl NextStep {
    fn words(&self) -> String {
        match self {
            Self::FixCheck => tr!(
                "Run the check, find out why it fails, and fix the cause.",
                "チェックを実行し、失敗の原因を調べて直してください。"
            ),
            Self::MendOrExplain => tr!(
                "Put them back and make them pass. If it is right that they no longer hold, as \
                 when a feature is removed or a test was wrong, say why with `yonabe done \
                 --reason`; the work then lands as unverified.",
                "元に戻して通るようにしてください。機能の削除やテストの誤りなど、\
                 通らないのが正しい場合は `yonabe done --reason` で理由を伝えてください。\
                 その場合は未検証になります。"
            ),
            Self::ResolveConflicts => {
                tr!("Resolve the conflicts.", "コンフリクトを解消してください。")
            }
            Self::GoOn => tr!(
                "Go on from the committed work, and end with `yonabe done` or `yonabe defer`.",
                "コミット済みの作業から続け、`yonabe done` か `yonabe defer` で終えてください。"
            ),
            Self::LeaveOnlyTests => tr!(
                "Leave only tests, which the check runs and which fail.",
                "チェックで実行され、失敗するテストだけを残してください。"
            ),
            Self::Implement => tr!(
                "Implement the goal, so that they pass as they are.",
                "テストを変えずに通るよう、ゴールを実装してください。"
            ),
            Self::AwaitMerge(_) | Self::GoOnFromMerge => {
                tr!("Go on from the merged branch.", "マージ後のブランチから続けてください。")
            }
            Self::Written(text) => text.clone(),
        }
    }

    fn question(&self) -> Option<String> {
        let Self::AwaitMerge(commit) = self else { return None };
        Some(tr!(
            "Please merge it: check out the task's branch, run `git merge {commit:.10}`, resolve \
             the conflicts and commit. Then answer this.",
            "タスクのブランチをチェックアウトして `git merge {commit:.10}` を実行し、\
             衝突を解消してコミットしてから、回答してください。"
        ))
    }
}

fn ending_in_words(ending: &Ending) -> String {
    match ending {
        Ending::Finished => tr!(
            "The agent ended without changing anything.",
            "エージェントは何も変更せずに終了しました。"
        ),
        Ending::OutOfTime => tr!(
            "The slice ran out of time and was cut off.",
            "スライスが時間切れで打ち切られました。"
        ),
        Ending::OutOfBudget => tr!(
            "The slice reached its cap on dollars or turns.",
            "スライスが金額またはターン数の上限に達しました。"
        ),
        Ending::Hung => tr!(
            "The agent went silent and was cut off.",
            "エージェントの応答がなくなり、打ち切られました。"
        ),
        Ending::Conflict { commit } => tr!(
            "Commit {commit:.10}, which was added to the branch, conflicts with the task's work.",
            "ブランチに追加されたコミット {commit:.10} がタスクの作業と衝突します。"
        ),
        Ending::Interrupted => {
            tr!("The slice was interrupted.", "スライスが中断されました。")
        }
        Ending::UsageLimit { .. } | Ending::Overage { .. } => {
            tr!("The slice stopped at the usage limit.", "スライスは利用上限で止まりました。")
        }
        Ending::Reserve => tr!(
            "The slice stopped to leave quota for the working days.",
            "勤務日の分を残すため、スライスを止めました。"
        ),
        Ending::WrongMode { got } => tr!(
            "The agent started in permission mode {got}.",
            "エージェントが権限モード {got} で起動しました。"
        ),
        Ending::Fault(fault) => {
            tr!("The slice could not go on: {fault}", "スライスを続けられませんでした: {fault}")
        }
        Ending::Failed(cause) => {
            tr!("The agent failed: {cause}", "エージェントが失敗しました: {cause}")
        }
    }
}
