//! The evening's rehearsal of one task: all that its first slice would do, short of the agent.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::base_trial::{self, BaseTrial};
use super::context::Context;
use super::slice::branch;
use super::slice::context::SliceContext;
use crate::agent::Confinement;
use crate::exec::{Cancelled, confinement_of};
use crate::proof::unexcused;
use crate::run::billing;
use crate::system::process::ShellRun;
use crate::system::signals;
use crate::task::Task;
use crate::text::words::mentions;
use crate::text::{plain, tr};

/// Definitions of done that a blank page would meet.
const WEAK: &[&str] = &[
    "it starts",
    "starts locally",
    "starts up",
    "it runs",
    "runs locally",
    "it works",
    "works locally",
    "it builds",
    "it compiles",
    "no errors",
    "server starts",
    "app starts",
    "looks good",
    "起動する",
    "起動でき",
    "起動すれ",
    "立ち上が",
    "動くこと",
    "動けば",
    "動作する",
    "ビルドが通",
    "エラーが出ない",
];

#[derive(Default, Serialize)]
pub struct Rehearsal {
    pub check_on_base: Option<ShellRun>,
    /// The tests that fail there and are not in `known_failing`.
    pub failing_tests: Vec<String>,
    /// What would keep the task from running.
    pub problems: Vec<String>,
    /// What would make its result worth less.
    pub warnings: Vec<String>,
}

pub fn rehearse(night: Context, task: &Task) -> Result<Rehearsal> {
    // A quick check ends before its scope has looked.
    ensure!(!signals::stop_requested(), Cancelled);
    let mut rehearsal = Rehearsal::default();
    if let Err(error) = run_on_base(night, task, &mut rehearsal) {
        rehearsal.problems.push(base_trial::problem(error)?);
    }
    if let Some(agent) = night.config.agent(task.agent(night.config)) {
        match confinement_of(&agent, night.config.night.sandbox) {
            Err(fault) => rehearsal.problems.push(fault.to_string()),
            Ok(Confinement::Unavailable) => {
                rehearsal.warnings.extend(agent.wanted_sandbox().map(|shortfall| {
                    tr!(
                        "the agent will run without a sandbox: {shortfall}",
                        "エージェントはサンドボックスなしで動きます: {shortfall}"
                    )
                }))
            }
            Ok(_) => {}
        }
    }
    let weaknesses = weaknesses(task, rehearsal.check_on_base.as_ref());
    rehearsal.warnings.extend(weaknesses);
    Ok(rehearsal)
}

fn run_on_base(night: Context, task: &Task, rehearsal: &mut Rehearsal) -> Result<()> {
    let spec = &task.spec;
    let commit = match task.branch() {
        Some(branch) => branch.base.clone(),
        None => branch::starting_commit(night, task)?,
    };
    night.say(
        task,
        &tr!(
            "trying setup and the check on {commit:.10}",
            "{commit:.10} でセットアップとチェックを試します"
        ),
    );
    // Slice 0 is no slice, so these logs stay apart.
    let context = SliceContext::new(night, task, 0)?;
    // The project may have settings of its own for the agent.
    let agent = night.config.agent(task.agent(night.config));
    let payer = agent.and_then(|agent| billing::payer(&agent, &context.scope, &task.checkout()));
    let refusal = payer.and_then(|payer| billing::refusal(&payer, &night.config.night));
    rehearsal.problems.extend(refusal.map(|fault| fault.to_string()));
    let BaseTrial { result, problems, warnings } = base_trial::run(&context, task, &commit, false)?;
    rehearsal.problems.extend(problems);
    rehearsal.warnings.extend(warnings);
    if rehearsal.problems.is_empty() {
        rehearsal.failing_tests = unexcused(&result, &spec.known_failing).unwrap_or_default();
    }
    if let Some(glob) = spec.junit.as_ref().filter(|_| result.tests.is_empty()) {
        rehearsal.warnings.push(tr!(
            "the check left no JUnit report that matches `{glob}`",
            "`{glob}` に一致する JUnit レポートをチェックが残しませんでした"
        ));
    }
    if let Some(glob) = spec.artifacts.as_ref().filter(|_| result.screenshots.is_empty()) {
        rehearsal.warnings.push(tr!(
            "the check left no screenshot that matches `{glob}`",
            "`{glob}` に一致するスクリーンショットをチェックが残しませんでした"
        ));
    }
    if context.includes.has_build_output() {
        rehearsal.warnings.push(tr!(
            ".worktreeinclude names build output, which a check does not get; build it in setup",
            ".worktreeinclude にあるビルド成果物はチェックには渡されません。\
             セットアップでビルドしてください"
        ));
    }
    rehearsal.check_on_base = spec.check.as_ref().map(|_| result.run);
    Ok(())
}

fn weaknesses(task: &Task, on_base: Option<&ShellRun>) -> Vec<String> {
    let spec = &task.spec;
    let about_check = match on_base {
        _ if spec.check.is_none() => Some(tr!(
            "it has no check, so the result can only be unverified",
            "チェックがないため、結果は未検証にしかなりません"
        )),
        Some(run) if run.passed() && !spec.is_refactor() => Some(tr!(
            "the check already passes, so only new tests that it runs can verify the work",
            "チェックがすでに成功します。新しいテストが加わらないかぎり検証になりません"
        )),
        _ => None,
    };
    let texts = [spec.dod.as_ref().unwrap_or(&spec.goal)]
        .into_iter()
        .chain(&spec.verify)
        .map(|text| plain::fold(text));
    // A long definition that also says "it starts" has more to it.
    let weak = texts
        .filter(|text| text.chars().count() < 80)
        .find_map(|text| WEAK.iter().find(|phrase| mentions(&text, phrase)));
    let about_words = weak.map(|phrase| {
        tr!(
            "\"{phrase}\" is a weak definition of done; say what someone would see",
            "「{phrase}」は完了の定義として弱すぎます。何が見えれば完了かを書いてください"
        )
    });
    about_check.into_iter().chain(about_words).collect()
}
