use anyhow::Result;

use super::Ui;
use crate::demo;
use crate::ops;
use crate::task::view;
use crate::text::tr;

pub fn run(ui: &Ui) -> Result<()> {
    // Only the language is taken from the person's settings, so broken ones do not matter.
    let _ = ops::settings(ui);
    let tell = |line: &str| if ui.json { ui.note(line) } else { drop(ui.line(line)) };
    tell(&tr!(
        "This demo uses a scratch repository and store, no account and no network.\n\
         The agent is a scripted stand-in, not a model. Everything else is the real thing.\n",
        "このデモは使い捨てのリポジトリとストアを使います。アカウントもネットワークも不要です。\n\
         エージェントはモデルではなく、台本どおりに動く代役です。それ以外は本物です。\n"
    ));
    let (task, slices) = demo::run(&tell)?;
    let next = tr!(
        "\nNow try it in a repository of yours: yonabe brief \"GOAL\"",
        "\n自分のリポジトリで試すには: yonabe brief \"ゴール\""
    );
    ui.data(|| Ok(view::with_results(&task, &slices)), || Ok(next))
}
