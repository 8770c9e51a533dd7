//! What can be found out about a study with no model call.

use std::path::Path;

use anyhow::Result;

use super::forecast::Forecast;
use super::harbor::solvable;
use crate::agent::{Agent, Fault, FaultKind};
use crate::config::{Config, Sandbox};
use crate::exec::Cancelled;
use crate::run::login;
use crate::stats::inference::{self, ALPHA};
use crate::study::NO_HEADROOM;
use crate::study::design::arm::Arm;
use crate::study::design::file::{self, Backend};
use crate::study::design::plan::Plan;
use crate::study::judge::Role;
use crate::study::results::evidence;
use crate::study::tasks::copy::WorkingCopy;
use crate::system::{files, signals};
use crate::text::{ProblemKind, tr};

/// With fewer, the test of the cost cannot reach p < 0.05.
const ENOUGH_TASKS: usize = 6;

/// An error for what would make every cell of some arm or task a waste.
pub fn check(plan: &Plan, config: &Config) -> Result<()> {
    let study = &plan.study;
    let backend = plan.study.design.backend;
    let wrong_backend = |cause: String, better: Backend| {
        file::fault(
            &study.folder,
            "backend",
            &cause,
            tr!("set backend = \"{better}\"", "backend = \"{better}\" にしてください"),
        )
    };
    for task in plan.missing().map(|cell| plan.task(cell)) {
        let better = if task.needs_pier() { Backend::Pier } else { Backend::Harbor };
        if backend == Backend::Local && !task.runs_locally() {
            return Err(wrong_backend(
                tr!("the task {} needs a container", "タスク {} にはコンテナが必要です", task.id),
                better,
            ));
        }
        if backend == Backend::Harbor && task.needs_pier() {
            let cause = tr!(
                "Harbor would ignore pre_artifacts.sh of {}, and score 0",
                "Harbor は {} の pre_artifacts.sh を無視し、0 点にします",
                task.id
            );
            return Err(wrong_backend(cause, better));
        }
    }
    let mut agents: Vec<&Agent> = vec![];
    for arm in plan.missing().map(|cell| plan.arm(cell)) {
        if backend == Backend::Pier && arm.settings.is_some() {
            let cause = tr!(
                "Pier cannot pass on an arm's settings",
                "Pier はアームの settings を渡せません"
            );
            return Err(wrong_backend(cause, Backend::Harbor));
        }
        let container = arm.agent.layout().container.as_ref();
        let needs_model = container.is_some_and(|container| !container.has_default_model);
        if backend != Backend::Local && needs_model && arm.model.is_none() {
            let cause = tr!(
                "{} in a container has no default model",
                "コンテナの {} には既定のモデルがありません",
                arm.agent.name
            );
            return Err(file::fault(
                &study.folder,
                &format!("arms.{}.model", arm.name),
                &cause,
                tr!("name one", "モデルを指定してください"),
            ));
        }
        if backend == Backend::Local && agents.iter().all(|agent| agent.name != arm.agent.name) {
            agents.push(&arm.agent);
        }
    }
    let lacks_sandbox =
        |agent: &Agent| config.night.sandbox == Sandbox::Required && !agent.can_sandbox();
    let fault = agents.into_iter().find_map(|agent| {
        login::fault(config, agent)
            .or(lacks_sandbox(agent).then(|| Fault::new(FaultKind::Sandbox, "")))
    });
    fault.map_or(Ok(()), |fault| {
        Err(ProblemKind::Environment.error(
            fault.to_string(),
            tr!("nothing was run or spent", "何も実行しておらず、費用もかかっていません"),
        ))
    })
}

/// Runs the solution of each task that has a missing cell through its tests. Returns the tasks for
/// which that failed, each with the cause.
pub fn try_tasks(
    plan: &Plan,
    config: &Config,
    place: &Path,
    tell: &dyn Fn(&str),
) -> Result<Vec<(String, String)>> {
    let tasks = plan
        .study
        .tasks
        .values()
        .filter(|task| plan.missing().any(|cell| cell.label.task == task.id));
    if plan.study.design.backend != Backend::Local {
        return solvable::faults(&plan.study, config, tasks.collect(), place, tell);
    }
    let mut faults = vec![];
    for task in tasks {
        tell(&tr!(
            "{}: trying its setup and tests",
            "{}: セットアップとテストを確認しています",
            task.id
        ));
        let log = place.with_extension("log");
        let tried = WorkingCopy::at(place, task, config, None, &log)?.prove_solvable();
        [place, &log].into_iter().try_for_each(files::remove)?;
        anyhow::ensure!(!signals::stop_requested(), Cancelled);
        faults.extend(tried.err().map(|error| (task.id.clone(), format!("{error:#}"))));
    }
    Ok(faults)
}

pub fn warnings(plan: &Plan, forecast: &Forecast, config: &Config) -> Vec<String> {
    let mut warnings = vec![];
    let arms = &plan.study.arms;
    let tasks = plan.terms.len();
    let runs = [0, 1].map(|arm| vec![0.0; plan.evaluation.arms[arm].runs as usize]);
    if tasks < ENOUGH_TASKS {
        warnings.push(tr!(
            "Too few tasks: with {tasks}, no saving can be significant. That takes {ENOUGH_TASKS}.",
            "タスクが少なすぎます: {tasks} 件では費用の削減が有意になりません（{ENOUGH_TASKS} \
             件必要です）。"
        ));
    }
    if inference::least_p(&vec![runs; tasks]) >= ALPHA {
        warnings.push(tr!(
            "With so few runs, no gain in score can be significant.",
            "実行数が少なく、スコアの向上は有意になりません。"
        ));
    }
    warnings.extend(
        forecast.baseline_f2p().filter(|f2p| *f2p >= NO_HEADROOM).map(crate::study::no_headroom),
    );
    warnings.extend(evidence::frozen_rules_notice(&plan.study, &plan.evaluation));
    for arm in arms.iter().filter(|arm| arm.role != Role::Baseline && arm.digest == arms[0].digest)
    {
        warnings.push(tr!(
            "{} is the same as the baseline, so it will show only noise.",
            "{} はベースラインと同一のため、ばらつきしか測れません。",
            arm.name
        ));
    }
    for arm in arms {
        for skill in arm.skills.iter().filter(|skill| skill.front_matter("description").is_none()) {
            warnings.push(tr!(
                "The skill {} of {} has no description in its front matter, so the agent may \
                 never load it.",
                "スキル {}（{}）の先頭に description がなく、\
                 エージェントが読み込まないおそれがあります。",
                skill.name,
                arm.name
            ));
        }
    }
    let blank = plan.memories.values().filter(|lines| lines.is_empty()).count();
    if blank > 0 {
        warnings.push(tr!(
            "Memory has nothing from before {blank} of the {tasks} tasks.",
            "{tasks} タスクのうち {blank} 件は、それ以前のメモリがありません。"
        ));
    }
    let is_local = plan.study.design.backend == Backend::Local;
    let is_alias = |arm: &&Arm| {
        arm.model.as_ref().is_some_and(|model| config.routing.model_ladder.contains(model))
    };
    if let Some(arm) = arms
        .iter()
        .find(is_alias)
        .filter(|_| !is_local && std::env::var_os("ANTHROPIC_BASE_URL").is_some())
    {
        warnings.push(tr!(
            "With ANTHROPIC_BASE_URL, a container sends the model of {} as it is written. Give \
             its full id.",
            "ANTHROPIC_BASE_URL があると、コンテナは {} のモデル名をそのまま送ります。完全な ID \
             を指定してください。",
            arm.name
        ));
    }
    if is_local
        && config.night.sandbox == Sandbox::Auto
        && arms.iter().any(|arm| !arm.agent.can_sandbox())
    {
        warnings.push(tr!(
            "There is no sandbox here, so the agent's commands run unconfined and could read the \
             hidden tests.",
            "サンドボックスがないため、エージェントのコマンドは制限なしで動き、\
             隠しテストも読めてしまいます。"
        ));
    }
    warnings
}
