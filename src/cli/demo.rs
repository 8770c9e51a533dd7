use anyhow::{Result, ensure};

use super::{Ui, app};
use crate::demo;
use crate::night::pr_text;
use crate::task::{Status, view};
use crate::text::tr;

pub fn run(ui: &Ui) -> Result<()> {
    // Only the language is taken from the person's settings, so broken ones do not matter.
    let _ = app::settings(ui);
    let tell = |line: &str| if ui.json { ui.note(line) } else { drop(ui.line(line)) };
    tell(&tr!(
        "This demo uses a scratch repository and store, no account and no network.\n\
         The agent is a scripted stand-in, not a model. Everything else is the real runner.\n\
         The check is `sh test.sh`. The stand-in's first \"done\" will be false.\n",
        "このデモは使い捨てのリポジトリとストアを使います。アカウントもネットワークも不要です。\n\
         エージェントはモデルではなく、台本どおりに動く代役です。それ以外は本物のランナーです。\n\
         チェックは `sh test.sh` です。代役の最初の「完了」は嘘です。\n"
    ));
    let shown = demo::run(&tell)?;
    ensure!(
        shown.task.status == Status::Verified,
        "the demo ended as {}: {}",
        shown.task.status,
        pr_text::grounds(&shown.task)
    );
    let body = shown
        .pr_body
        .lines()
        .filter(|line| !line.starts_with("<!--"))
        .collect::<Vec<_>>()
        .join("\n");
    ui.data(
        || Ok(view::with_results(&shown.task, &shown.slices)),
        || {
            Ok(tr!(
                "\nWith a GitHub remote, the draft PR would say:\n\n{body}\nNow try it in a repository of yours: yonabe run \"GOAL\" --check \"CMD\"",
                "\nGitHub のリモートがあれば、ドラフト PR はこうなります:\n\n{body}\n自分のリポジトリで試すには: yonabe run \"ゴール\" --check \"コマンド\""
            ))
        },
    )
}
