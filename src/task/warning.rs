//! What a reviewer should know before trusting a result.

use serde::{Deserialize, Serialize};

use crate::system::sandbox::{Denial, Obstacle};
use crate::text::plain::listing;
use crate::text::{names, tr, trn};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Warning {
    TestsEdited(Vec<String>),
    CheckInputsEdited(Vec<String>),
    PassedOnBase,
    /// Only in stores of the first release.
    TimedOutOnBase,
    /// The check took this file from the person's checkout.
    ImportsCheckout(String),
    ConflictMarkers(Vec<String>),
    CodeAsksAboutTests(Vec<String>),
    LineEndings(Vec<String>),
    EmptyDiff,
    BlankScreenshots(Vec<String>),
    PicturesLeftOut(Vec<String>),
    ReviewLeft,
    LeftBehind(Vec<String>),
    /// The PR also holds this many commits that were in the base and not in its target.
    CarriesCommits(u32),
    DefaultBranchMoved {
        branch: String,
        from: String,
        to: String,
    },
    BaseNotFetched,
    Unsigned,
    Unsandboxed,
    CheckUnconfined(Obstacle),
    /// The check failed on the commit, and its output names these.
    SandboxDenied(Vec<Denial>),
    FrozenTestsRestored(Vec<String>),
    FrozenTestsAmended(Vec<String>),
    Leak(Leak),
    /// The branch holds this commit, which was force-pushed away from the remote.
    Purged(String),
    Oversized(Vec<String>),
    /// A repair has resolved conflicts in these.
    ConflictsResolved(Vec<String>),
    /// Its PR was merged into this branch, after that had itself been merged.
    Stranded(String),
}

/// Something in an unpushed commit that must not be published. Never the secret itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leak {
    pub commit: String,
    pub path: String,
    /// The kind of secret, or `None` for a file that was copied from the person's checkout.
    pub secret: Option<String>,
}

impl Warning {
    /// Whether it describes the branch as it is now, and so is worked out anew after each slice.
    /// The others record an event, and stay.
    pub fn is_about_the_diff(&self) -> bool {
        matches!(
            self,
            Self::TestsEdited(_)
                | Self::CheckInputsEdited(_)
                | Self::PassedOnBase
                | Self::TimedOutOnBase
                | Self::ImportsCheckout(_)
                | Self::ConflictMarkers(_)
                | Self::CodeAsksAboutTests(_)
                | Self::LineEndings(_)
                | Self::CarriesCommits(_)
                | Self::ReviewLeft
                | Self::EmptyDiff
                | Self::BlankScreenshots(_)
                | Self::PicturesLeftOut(_)
                | Self::SandboxDenied(_)
                | Self::Oversized(_)
        )
    }

    /// Of those, the ones that merging in a newer base does not change.
    pub fn outlasts_a_merge(&self) -> bool {
        matches!(self, Self::PicturesLeftOut(_) | Self::ReviewLeft | Self::Oversized(_))
    }

    /// Such a one stays until a scan no longer finds it.
    pub fn holds_the_push(&self) -> bool {
        matches!(self, Self::Leak(_) | Self::Purged(_))
    }

    /// A sentence, with every name passed through `quote`.
    pub fn describe(&self, quote: fn(&str) -> String) -> String {
        let list = |paths: &[String]| listing(paths, quote);
        match self {
            Self::TestsEdited(paths) => tr!(
                "Existing tests were edited or removed: {}",
                "既存のテストが変更または削除されました: {}",
                list(paths)
            ),
            Self::CheckInputsEdited(paths) => tr!(
                "Files that decide what the check runs were edited: {}",
                "チェックの内容を左右するファイルが変更されました: {}",
                list(paths)
            ),
            Self::FrozenTestsRestored(paths) => tr!(
                "The agent edited the frozen acceptance tests, and the runner put them back: {}",
                "エージェントが固定済みの受け入れテストを変更したため、ランナーが元に戻しました: \
                 {}",
                list(paths)
            ),
            Self::FrozenTestsAmended(paths) => tr!(
                "Frozen acceptance tests were amended, with the person's leave: {}",
                "固定済みの受け入れテストが、本人の許可を得て変更されました: {}",
                list(paths)
            ),
            Self::ImportsCheckout(path) => tr!(
                "The check imports {} from your checkout and not from the commit, as an editable \
                 install or a link does. Have setup install the project into the checkout.",
                "チェックが {} をコミットではなく手元のチェックアウトから import しています\
                 （editable インストールやリンクなど）。\
                 セットアップでチェックアウトの中にインストールしてください。",
                quote(path)
            ),
            Self::ConflictMarkers(paths) => tr!(
                "Conflict markers are left in: {}",
                "コンフリクトのマーカーが残っています: {}",
                list(paths)
            ),
            Self::CodeAsksAboutTests(paths) => tr!(
                "New code asks whether it is under test, so it may act otherwise in use: {}",
                "テスト中かどうかで分岐するコードが加わりました。\
                 実際の動作は違うかもしれません: {}",
                list(paths)
            ),
            Self::LineEndings(paths) => tr!(
                "Line endings were changed throughout, so hide whitespace to read the diff: {}",
                "改行コードが全体で変わっています。差分は空白を無視して読んでください: {}",
                list(paths)
            ),
            Self::PassedOnBase => tr!(
                "The check already passed on the base.",
                "チェックは変更前のベースでも成功していました。"
            ),
            Self::TimedOutOnBase => tr!(
                "On the base the check did not fail but time out.",
                "ベースでのチェックは失敗ではなく時間切れでした。"
            ),
            Self::LeftBehind(paths) => tr!(
                "Changes in a submodule or a nested repository stay in the worktree and are not \
                 pushed, be they committed there or uncommitted: {}",
                "サブモジュールや入れ子のリポジトリの変更は、\
                 push されずワークツリーに残っています: {}",
                list(paths)
            ),
            Self::CarriesCommits(count) => trn!(
                *count,
                "The task started from {count} commit that the target branch lacks. It is in \
                 this PR too, and not in its list of changes.",
                "The task started from {count} commits that the target branch lacks. They are \
                 in this PR too, and not in its list of changes.",
                "このタスクは、マージ先にない {count} 件のコミットの上で始まりました。\
                 それらもこの PR に含まれますが、変更一覧には載っていません。"
            ),
            Self::ReviewLeft => tr!(
                "A review was not taken up, because the task has reached its caps.",
                "タスクが上限に達しているため、レビューには対応していません。"
            ),
            Self::BlankScreenshots(names) => tr!(
                "The check has left a blank screenshot, so the screen may show nothing: {}",
                "チェックが残したスクリーンショットが空白です。\
                 画面に何も表示されていないかもしれません: {}",
                list(names)
            ),
            Self::PicturesLeftOut(paths) => tr!(
                "Pictures that pass for screenshots are not committed, and stay in the worktree. \
                 The check did not make these: {}",
                "スクリーンショットとみなした画像はコミットせず、ワークツリーに残しています。\
                 次の画像はチェックが作ったものではありません: {}",
                list(paths)
            ),
            Self::EmptyDiff => tr!(
                "The diff is empty: nothing was changed.",
                "差分が空です。何も変更されていません。"
            ),
            Self::DefaultBranchMoved { branch, from, to } => tr!(
                "The local default branch {} moved during a slice, from {from:.10} to {to:.10}. \
                 If that was not you, look before you push it.",
                "ローカルのデフォルトブランチ {} がスライス中に {from:.10} から {to:.10} \
                 へ動きました。心当たりがなければ push の前に確認してください。",
                quote(branch)
            ),
            Self::BaseNotFetched => tr!(
                "The remote could not be fetched, so the base may be out of date.",
                "リモートを取得できなかったため、ベースが古い可能性があります。"
            ),
            Self::ConflictsResolved(paths) => tr!(
                "The agent resolved conflicts in {}. See that both sides are kept.",
                "エージェントが {} のコンフリクトを解消しました。\
                 両方の変更が残っているか確認してください。",
                listing(paths, quote)
            ),
            Self::Stranded(branch) => tr!(
                "Its PR was merged into {} after that had been merged, so its work has gone no \
                 further. Open a PR from that branch.",
                "すでにマージ済みの {} にマージされたため、変更がその先に届いていません。\
                 そのブランチから PR を作ってください。",
                quote(branch)
            ),
            Self::Unsigned => tr!(
                "Signing failed, so commits on this branch are unsigned.",
                "署名に失敗したため、このブランチには未署名のコミットがあります。"
            ),
            Self::Unsandboxed => tr!(
                "The agent ran without a sandbox, because this machine has none.",
                "このマシンにはサンドボックスがないため、\
                 エージェントはサンドボックスなしで動きました。"
            ),
            Self::CheckUnconfined(obstacle) => tr!(
                "Setup and the check ran without a sandbox, because {}.",
                "セットアップとチェックはサンドボックスなしで動きました。{}。",
                obstacle.describe(quote)
            ),
            Self::SandboxDenied(denials) => tr!(
                "The sandbox may be why the check fails: {}.",
                "チェックの失敗はサンドボックスが原因かもしれません。{}。",
                Denial::describe(denials, quote)
            ),
            Self::Oversized(paths) => tr!(
                "Files over night.max_file_mb are left out, and stay in the worktree: {}",
                "night.max_file_mb を超えるファイルはコミットせず、ワークツリーに残しています: {}",
                list(paths)
            ),
            Self::Purged(commit) => tr!(
                "Commit {commit:.10} has been removed from the remote's history, and a push would \
                 put it back. Rebase the task's own commits onto what the remote has now.",
                "コミット {commit:.10} はリモートの履歴から消されており、push すると復活します。\
                 タスク自身のコミットを現在のリモートの上にリベースしてください。"
            ),
            Self::Leak(Leak { commit, path, secret: Some(kind) }) => tr!(
                "Commit {commit:.10} holds what looks like a secret ({kind}) in {}.",
                "コミット {commit:.10} の {} に秘密情報らしきもの（{kind}）があります。",
                quote(path)
            ),
            Self::Leak(Leak { commit, path, secret: None }) => tr!(
                "Commit {commit:.10} holds {}, a private file that must stay on this machine.",
                "コミット {commit:.10} に、このマシンの外へ出してはいけないファイル {} \
                 があります。",
                quote(&names::escaped(path))
            ),
        }
    }

    pub fn plain(&self) -> String {
        self.describe(str::to_owned)
    }
}
