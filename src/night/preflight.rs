//! The evening's rehearsal of one task: all that its first slice would do, short of the agent.

use anyhow::Result;
use serde::Serialize;

use super::context::Context;
use super::slice::context::SliceContext;
use super::slice::prove;
use crate::check::{self, SetupFailed};
use crate::exec::Cancelled;
use crate::system::git::Git;
use crate::system::process::ShellRun;
use crate::task::Task;
use crate::text::words::mentions;
use crate::text::{plain, redact, tr};
use crate::workspace::base::{self, RemoteHeads};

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
    /// What would keep the task from running.
    pub problems: Vec<String>,
    /// What would make its result worth less.
    pub warnings: Vec<String>,
}

pub fn rehearse(night: Context, task: &Task) -> Result<Rehearsal> {
    let mut rehearsal = Rehearsal::default();
    match run_on_base(night, task) {
        Ok(Ok(run)) => rehearsal.check_on_base = task.spec.check.as_ref().map(|_| run),
        Ok(Err(problem)) => rehearsal.problems.push(problem),
        Err(error) if error.is::<Cancelled>() => return Err(error),
        Err(error) => rehearsal.problems.push(match error.downcast_ref() {
            Some(failed @ SetupFailed(_)) => failed.fault().to_string(),
            None => redact::redact(&format!("{error:#}")),
        }),
    }
    rehearsal.warnings = weaknesses(task, rehearsal.check_on_base.as_ref());
    Ok(rehearsal)
}

fn run_on_base(night: Context, task: &Task) -> Result<Result<ShellRun, String>> {
    let repo = Git::at(&task.repo);
    let spec = &task.spec;
    let commit = match task.branch().map(|branch| &branch.base).or(spec.snapshot.as_ref()) {
        Some(commit) => commit.clone(),
        None => {
            let remote = base::remote(&repo)?;
            let heads = remote.as_ref().and_then(|remote| RemoteHeads::list(&repo, remote).ok());
            base::resolve(&repo, remote.as_deref(), heads.as_ref(), spec.base.as_deref())?.commit
        }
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
    let check = spec.check.as_deref().unwrap_or(":");
    let run = prove::check_at(&context, task, check, &commit, &[], &commit)?;
    Ok(check::missing_program(check).map_or(Ok(run), |fault| Err(fault.to_string())))
}

fn weaknesses(task: &Task, on_base: Option<&ShellRun>) -> Vec<String> {
    let spec = &task.spec;
    let is_refactor = spec.kind.as_ref().is_some_and(|kind| kind.is("refactor"));
    let about_check = match on_base {
        _ if spec.check.is_none() => Some(tr!(
            "it has no check, so the result can only be unverified",
            "チェックがないため、結果は未検証にしかなりません"
        )),
        Some(run) if run.timed_out => Some(tr!(
            "the check times out on the base; see night.check_minutes",
            "ベースでチェックが時間切れになります。night.check_minutes を確認してください"
        )),
        Some(run) if run.passed() && !is_refactor => Some(tr!(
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
