//! A task as the command line prints it.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::{Ui, ui};
use crate::night::report::{next_step, status_text};
use crate::ops::App;
use crate::system::clock;
use crate::task::slices::{Slice, Spend};
use crate::task::{Spec, Task, criteria, view};
use crate::text::{plain, tr, when};

pub fn json(app: &App, task: &Task) -> Result<Value> {
    Ok(view::with_results(task, &app.slices(task)?))
}

pub fn json_array(app: &App, tasks: &[Task]) -> Result<Value> {
    tasks.iter().map(|task| json(app, task)).collect()
}

pub fn print_details(app: &App, task: &Task, ui: &Ui) -> Result<()> {
    ui.data(|| json(app, task), || details(app, task))
}

/// When a task will start, and what was frozen into it.
pub fn receipt(app: &App, task: &Task) -> Result<String> {
    Ok(format!(
        "{}: {}\n{}",
        task.id,
        app.status_reason(task)?,
        frozen_terms(&task.repo, &task.spec)
    ))
}

/// The repository and the commands that will run in it, some of which may have come from there.
pub fn frozen_terms(repo: &Path, spec: &Spec) -> String {
    ui::indented(2, labelled(terms(repo, spec)))
}

pub fn details(app: &App, task: &Task) -> Result<String> {
    let spec = task.terms();
    let progress = &task.progress;
    let slices = app.slices(task)?;
    let handoff = task.handoff();
    let handoff = handoff.as_ref();
    let lines = |lines: Vec<String>| (!lines.is_empty()).then(|| lines.join("\n"));
    let choices =
        [spec.agent.clone(), spec.model.clone(), spec.effort.map(|effort| effort.to_string())];
    let nature = [
        spec.kind.as_ref().map(ToString::to_string),
        spec.difficulty.map(|level| level.to_string()),
    ];
    let words = |words: &[Option<String>]| {
        lines(words.iter().flatten().cloned().collect()).map(|text| text.replace('\n', ", "))
    };
    let opening = vec![
        (tr!("task", "タスク"), Some(task.id.clone())),
        (tr!("status", "状態"), Some(format!("{}: {}", task.status(), app.status_reason(task)?))),
        (
            tr!("warnings", "警告"),
            lines(progress.warnings.iter().map(|warning| warning.plain()).collect()),
        ),
        (tr!("question", "質問"), handoff.and_then(|handoff| handoff.question.clone())),
        (tr!("result", "成果"), status_text::whereabouts(task)),
        (tr!("merging", "マージ"), lines(status_text::upkeep_lines(task))),
        (tr!("goal", "ゴール"), Some(spec.goal.clone())),
        (
            tr!("the issue says", "イシューの内容"),
            spec.issue.as_ref().map(|it| plain::head(&it.body, 2000).into()),
        ),
        (tr!("criteria", "受け入れ条件"), criteria::describe(&spec.criteria, str::to_owned)),
        (tr!("done when", "完了の定義"), spec.dod.clone()),
        (tr!("verify", "確認方法"), spec.verify.clone()),
        (tr!("plan", "計画"), spec.plan.clone()),
    ];
    let closing = vec![
        (tr!("runs on", "実行条件"), words(&choices)),
        (tr!("kind", "種類"), words(&nature)),
        (tr!("priority", "優先度"), (spec.priority != 0).then(|| spec.priority.to_string())),
        (tr!("notes", "メモ"), lines(progress.notes.clone())),
        (tr!("proof", "検証"), status_text::proof_lines(task)),
        (tr!("claim", "申告"), task.claim_text()),
        (tr!("hand-off", "引き継ぎ"), handoff.map(|handoff| handoff.reason.clone())),
        (tr!("next step", "次の一手"), handoff.map(|handoff| handoff.next_step.clone())),
        (tr!("slices", "スライス"), lines(slices.iter().map(slice_line).collect())),
        (tr!("cost", "費用"), (!slices.is_empty()).then(|| Spend::of(&slices).describe())),
        (
            tr!("go on", "次の操作"),
            Some(next_step::next_command(task, &app.db, &app.config, &app.paths)?)
                .filter(|command| !command.starts_with("yonabe queue show")),
        ),
    ];
    Ok(ui::table(
        &[],
        labelled(
            [opening, terms(&task.repo, &task.spec), status_text::judgements(task).into(), closing]
                .concat(),
        ),
    ))
}

fn terms(repo: &Path, spec: &Spec) -> Vec<(String, Option<String>)> {
    let no_check = || {
        tr!("none, so the result can only be unverified", "なし（結果は未検証にしかなりません）")
    };
    vec![
        (tr!("repo", "リポジトリ"), Some(repo.display().to_string())),
        (tr!("issue", "イシュー"), spec.issue.as_ref().map(|issue| issue.url.clone())),
        (tr!("check", "チェック"), Some(spec.check.clone().unwrap_or_else(no_check))),
        (
            tr!("tests", "テスト"),
            spec.tests_first.then(|| tr!("written first, and then frozen", "先に書いて固定します")),
        ),
        (
            tr!("agent", "エージェント"),
            spec.if_failing.then(|| {
                tr!("starts only if the check fails", "チェックが失敗するときだけ起動します")
            }),
        ),
        (tr!("setup", "セットアップ"), spec.setup.clone()),
        (tr!("reports", "レポート"), spec.junit.clone()),
        (tr!("screenshots", "スクリーンショット"), spec.artifacts.clone()),
        (
            tr!("known failing", "既知の失敗"),
            (!spec.known_failing.is_empty()).then(|| spec.known_failing.join("\n")),
        ),
        (tr!("base", "ベース"), spec.base.clone()),
        (tr!("snapshot", "スナップショット"), spec.snapshot.clone()),
        (tr!("after", "先行タスク"), spec.after.clone()),
        (
            tr!("deadline", "期限"),
            spec.schedule.deadline.map(|deadline| when::show(deadline, &spec.schedule.zone())),
        ),
    ]
}

fn slice_line(slice: &Slice) -> String {
    let outcome = slice.outcome.map_or("…".into(), |outcome| outcome.word());
    let took =
        slice.ended_at.map(|end| when::length(clock::seconds_between(slice.started_at, end)));
    let facts = [
        slice.model.clone(),
        slice.effort.map(|effort| effort.to_string()),
        took,
        slice.cost().map(|cost| plain::dollars(cost.usd)),
    ];
    format!(
        "{} {outcome} ({})",
        slice.number,
        facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    )
}

fn labelled(fields: Vec<(String, Option<String>)>) -> impl Iterator<Item = Vec<String>> {
    fields.into_iter().filter_map(|(label, value)| Some(vec![label, value?]))
}
