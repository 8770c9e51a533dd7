//! What can be found out about a study with no model call.

use std::path::Path;

use anyhow::Result;

use super::forecast::Forecast;
use super::harbor::solvable;
use super::update::FRESH_RUNS;
use crate::agent::Agent;
use crate::config::expectation::{Expectation, Subject};
use crate::config::{Config, Paths, Sandbox};
use crate::exec::confinement_of;
use crate::run::login;
use crate::study::design::arm::Arm;
use crate::study::design::file::{self, Backend};
use crate::study::design::plan::Plan;
use crate::study::design::state::Update;
use crate::study::design::study::Study;
use crate::study::fault::CellFault;
use crate::study::judge::Role;
use crate::study::results::uninformative::ENOUGH_TASKS;
use crate::study::tasks::copy::WorkingCopy;
use crate::study::wording::{NO_HEADROOM, dropped_tasks, no_headroom, usd};
use crate::system::files;
use crate::text::{ProblemKind, tr, trn};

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
        if backend != Backend::Local && task.is_local_only() {
            let cause = tr!(
                "the task {} has tests inside its source, or a runner that leaves no JUnit XML, \
                 which no container can grade",
                "タスク {} はソース内のテストか JUnit XML を出力しないランナーを使うため、\
                 コンテナでは採点できません",
                task.id
            );
            return Err(wrong_backend(cause, Backend::Local));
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
    let grader = check_expectations(plan, config)?;
    let mut agents: Vec<&Agent> = grader.iter().collect();
    for arm in plan.missing().map(|cell| plan.arm(cell)) {
        if backend == Backend::Pier && arm.settings.is_some() {
            let cause = tr!(
                "Pier cannot pass on an arm's settings",
                "Pier はアームの settings を渡せません"
            );
            return Err(wrong_backend(cause, Backend::Harbor));
        }
        if backend != Backend::Local && !arm.files.is_empty() {
            let cause = tr!(
                "the arm {} has `files`, which no container takes",
                "アーム {} の `files` はコンテナでは使えません",
                arm.name
            );
            return Err(wrong_backend(cause, Backend::Local));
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
    let fault = agents.into_iter().find_map(|agent| {
        login::check(config, agent)
            .err()
            .or_else(|| confinement_of(agent, config.night.sandbox).err())
    });
    fault.map_or(Ok(()), |fault| {
        Err(ProblemKind::Environment.error(
            fault.to_string(),
            tr!("nothing was run or spent", "何も実行しておらず、費用もかかっていません"),
        ))
    })
}

/// Returns the grader, if one is needed.
fn check_expectations(plan: &Plan, config: &Config) -> Result<Option<Agent>> {
    let Study { folder, design, tasks, .. } = &*plan.study;
    if design.is_on_tests()
        && let Some(bare) = plan.terms.iter().find(|term| !tasks[&term.id].has_f2p())
    {
        let cause = tr!(
            "no test shows whether the task {} is done, and no expectation is the gain",
            "タスク {} の完了を確かめるテストがなく、向上とする期待もありません",
            bare.id
        );
        let hint = tr!(
            "add [expectations.NAME] with `gain = true`, as docs/studies.md shows",
            "docs/studies.md を参考に、`gain = true` の [expectations.NAME] を追加してください"
        );
        return Err(file::fault(folder, "expectations", &cause, hint));
    }
    for (name, expectation) in &design.expectations {
        if let Some(cause) = why_not_gradable(&plan.study, expectation) {
            let hint = tr!("change or remove it", "変更するか削除してください");
            return Err(file::fault(folder, &format!("expectations.{name}"), &cause, hint));
        }
    }
    (design.rubrics() > 0).then(|| Ok(plan.study.grader(config)?.0)).transpose()
}

pub fn why_not_gradable(study: &Study, expectation: &Expectation) -> Option<String> {
    let silent = study.arms.iter().find(|arm| !arm.agent.capabilities().streams_events);
    let is_in_log = matches!(expectation.subject, Subject::Command(_) | Subject::Skill(_));
    Some(match (&expectation.subject, silent) {
        (_, Some(arm)) if is_in_log => tr!(
            "{} does not tell its commands and skills",
            "{} は実行したコマンドやスキルを報告しません",
            arm.agent.name
        ),
        _ if !is_in_log && study.design.backend != Backend::Local => tr!(
            "a container leaves only the agent's commands and skills",
            "コンテナから分かるのは、実行したコマンドとスキルだけです"
        ),
        (Subject::Skill(skill), _) if !has_skill(&study.arms, skill) => {
            tr!("no arm has the skill {skill}", "スキル {skill} を持つアームがありません")
        }
        _ => return None,
    })
}

fn has_skill(arms: &[Arm], name: &str) -> bool {
    arms.iter().flat_map(|arm| &arm.skills).any(|skill| skill.is_among(&[name.into()].into()))
}

/// Runs the solution of each task that has a missing cell through its tests. Returns the tasks for
/// which that failed, each with the cause.
pub fn try_tasks(
    plan: &Plan,
    config: &Config,
    paths: &Paths,
    place: &Path,
    is_cancelled: &dyn Fn() -> bool,
    tell: &dyn Fn(&str),
) -> Result<Vec<(String, CellFault)>> {
    let tasks = plan
        .study
        .tasks
        .values()
        .filter(|task| plan.missing().any(|cell| cell.label.task == task.id));
    if plan.study.design.backend != Backend::Local {
        return solvable::faults(&plan.study, config, tasks.collect(), place, is_cancelled, tell);
    }
    let mut faults = vec![];
    for task in tasks {
        tell(&tr!(
            "{}: trying its setup and tests",
            "{}: セットアップとテストを確認しています",
            task.id
        ));
        let log = place.with_extension("log");
        let copy =
            WorkingCopy::at(place, task, config, paths, None, &log)?.cancelled_when(is_cancelled);
        let is_confined = copy.can_confine(&task.digest, tell);
        let copy = copy.confined(*is_confined.as_ref().unwrap_or(&true));
        let tried = is_confined.and_then(|_| copy.prove_solvable());
        copy.scope.end();
        [place, &log].into_iter().try_for_each(files::remove)?;
        copy.scope.ensure_not_cancelled()?;
        faults.extend(tried.err().map(|error| (task.id.clone(), CellFault::from(&error))));
    }
    Ok(faults)
}

pub fn warnings(plan: &Plan, forecast: &Forecast, config: &Config) -> Vec<String> {
    let mut warnings = vec![];
    let arms = &plan.study.arms;
    let tasks = plan.terms.len();
    if tasks < ENOUGH_TASKS {
        warnings.push(tr!(
            "Too few tasks: with {tasks}, a verdict says little about other work. Have at least \
             {ENOUGH_TASKS}.",
            "タスクが少なすぎます: {tasks} 件では、判定はほかの作業にほとんど当てはまりません\
             （{ENOUGH_TASKS} 件以上を推奨）。"
        ));
    }
    warnings.extend(dropped_tasks(&plan.evaluation.dropped));
    let update = plan.evaluation.update.as_ref().filter(|_| plan.fresh.is_some());
    warnings.extend(update.map(|Update { from, to, .. }| {
        tr!(
            "The agent went from {from} to {to}. Before any new cell, up to {FRESH_RUNS} more runs \
             of the baseline decide whether the old cells are kept, as this forecast assumes.",
            "エージェントが {from} から {to} になりました。新しいセルの前にベースラインを最大 \
             {FRESH_RUNS} 回追加で実行し、以前のセルを使えるか判断します\
             （見込みは使える前提です）。"
        )
    }));
    let f2p = forecast.baseline_f2p().filter(|_| plan.evaluation.is_on_tests());
    warnings.extend(f2p.filter(|f2p| *f2p >= NO_HEADROOM).map(no_headroom));
    warnings.extend(plan.study.frozen_rules_notice(&plan.evaluation));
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
        warnings.push(trn!(
            tasks,
            "Memory has nothing from before the task.",
            "Memory has nothing from before {blank} of the {tasks} tasks.",
            "{tasks} タスクのうち {blank} 件は、それ以前のメモリがありません。"
        ));
    }
    warnings.extend(arms.iter().find_map(|arm| unresolved_alias(plan, arm, config)));
    for warning in arms.iter().flat_map(|arm| about_agent(plan, &arm.agent, config)) {
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    warnings
}

fn unresolved_alias(plan: &Plan, arm: &Arm, config: &Config) -> Option<String> {
    let variable = arm.agent.layout().container.as_ref()?.endpoint_variable?;
    let is_alias = config.routing.model_ladder.contains(arm.model.as_ref()?);
    let is_local = plan.study.design.backend == Backend::Local;
    (is_alias && !is_local && std::env::var_os(variable).is_some()).then(|| {
        tr!(
            "With {variable}, a container sends the model of {} as it is written. Give its full \
             id.",
            "{variable} があると、コンテナは {} のモデル名をそのまま送ります。完全な ID \
             を指定してください。",
            arm.name
        )
    })
}

fn about_agent(plan: &Plan, agent: &Agent, config: &Config) -> Vec<String> {
    let mut warnings = vec![];
    let design = &plan.study.design;
    let name = &agent.name;
    if agent.custom_command().is_none()
        && config.agents.get(name).is_some_and(|it| it.has_program())
    {
        warnings.push(tr!(
            "Arms run the built-in {name}, and not [agents.{name}]. Give that entry another name \
             to study it.",
            "アームは [agents.{name}] ではなく、組み込みの {name} を実行します。\
             その設定を試すには、別の名前を付けてください。"
        ));
    }
    if agent.capabilities().ignores_effort {
        warnings.push(tr!(
            "{name} takes no effort, so a control gets no more than the baseline unless you give \
             it a stronger model.",
            "{name} には effort を渡せません。対照アームには、より強いモデルを指定してください。"
        ));
    }
    if !agent.is_capped() {
        let cap = usd(design.max_cell_usd);
        warnings.push(tr!(
            "The cost of {name} is unknown, and only cell_minutes limits it. Each of its cells \
             counts as {cap} (max_cell_usd) against the budget.",
            "{name} の費用は不明で、制限できるのは cell_minutes だけです。セルごとに \
             {cap}（max_cell_usd）を予算から計上します。"
        ));
    }
    let wants_sandbox = design.backend == Backend::Local && config.night.sandbox == Sandbox::Auto;
    if let Some(shortfall) = wants_sandbox.then(|| agent.sandbox_shortfall()).flatten() {
        warnings.push(tr!(
            "{name} has no sandbox, so its commands run unconfined and could read the hidden \
             tests: {shortfall}.",
            "{name} にはサンドボックスがないため、コマンドは制限なしで動き、\
             隠しテストも読めてしまいます: {shortfall}。"
        ));
    }
    warnings
}
