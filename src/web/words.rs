//! The labels in the templates.

use std::collections::BTreeMap;

use crate::text::tr;

pub fn all() -> BTreeMap<&'static str, String> {
    BTreeMap::from([
        ("inbox", tr!("Inbox", "受信箱")),
        ("refresh", tr!("Refresh PRs", "PR を更新")),
        ("keys", tr!("Keys", "キー操作")),
        (
            "empty",
            tr!(
                "Nothing waits for you. `yonabe queue add` adds a task.",
                "対応が必要なものはありません。タスクは `yonabe queue add` で追加できます。"
            ),
        ),
        ("show_all", tr!("Show all", "すべて表示")),
        ("proposals", tr!("Proposed rules", "ルール案")),
        ("rival", tr!("May contradict:", "矛盾するかもしれないルール:")),
        ("accept", tr!("Accept", "採用")),
        ("drop", tr!("Drop", "却下")),
        ("up", tr!("Move up", "上へ")),
        ("down", tr!("Move down", "下へ")),
        ("open_pr", tr!("Open the PR", "PR を開く")),
        ("ready", tr!("Mark the PR ready", "ドラフトを解除")),
        ("cancel", tr!("Cancel the task", "タスクを取り消す")),
        (
            "sure",
            tr!(
                "Cancel this task? Its work stays on its branch.",
                "このタスクを取り消しますか？作業はブランチに残ります。"
            ),
        ),
        ("question", tr!("Question", "質問")),
        ("your_answer", tr!("Your answer", "回答")),
        ("answer", tr!("Answer", "回答する")),
        ("change_plan", tr!("Change the plan", "計画を変更")),
        ("plan", tr!("Plan", "計画")),
        ("approve", tr!("Approve the plan", "計画を承認")),
        ("approved", tr!("You have approved its plan.", "計画は承認済みです。")),
        ("screenshots", tr!("Screenshots", "スクリーンショット")),
        ("diff", tr!("Diff", "差分")),
        ("log", tr!("Log", "ログ")),
        (
            "how_to_comment",
            tr!(
                "To comment, click a line's number, or press c on the line.",
                "行番号をクリックするか、行の上で c を押すとコメントできます。"
            ),
        ),
        ("comment", tr!("Comment for the agent", "エージェントへのコメント")),
        ("remove", tr!("Remove", "削除")),
        ("to_actions", tr!("To the actions", "操作へ")),
        (
            "unsent",
            tr!(
                "Your comments have not been sent. Go on?",
                "コメントを送信していません。続けますか？"
            ),
        ),
        ("note", tr!("Note for the agent", "エージェントへのメモ")),
        ("comments", tr!("Comments on lines:", "行へのコメント:")),
        ("now", tr!("Start at the next tick, not at night", "夜を待たず、次の tick で開始")),
        (
            "changed",
            tr!(
                "This task has changed. Press here to show it anew.",
                "タスクが更新されました。ここを押すと再表示します。"
            ),
        ),
        (
            "locked",
            tr!(
                "This link does not work. Open the one that `yonabe review` has printed.",
                "このリンクは使えません。`yonabe review` が表示したリンクを開いてください。"
            ),
        ),
        (
            "gone",
            tr!(
                "`yonabe review` has ended. What you have typed is kept in this tab.",
                "`yonabe review` は終了しています。入力した内容はこのタブに残っています。"
            ),
        ),
        ("too_long", tr!("The text is too long to send.", "長すぎて送信できません。")),
        ("key_move", tr!("next and previous task or line", "次・前のタスクや行へ")),
        ("key_open", tr!("open the task", "タスクを開く")),
        ("key_change", tr!("next and previous change", "次・前の変更へ")),
        ("key_comment", tr!("comment on the line", "行にコメント")),
        ("key_actions", tr!("go to the actions", "操作へ移動")),
        ("key_back", tr!("back to the inbox", "受信箱へ戻る")),
        ("key_send", tr!("send the answer or the note", "回答やメモを送信")),
        ("close", tr!("Close", "閉じる")),
    ])
}
