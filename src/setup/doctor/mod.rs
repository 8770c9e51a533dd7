//! Checking each thing that yonabe depends on, with the remedy for what is wrong.

mod forges;
mod hooks;
mod stores;

use std::ffi::OsStr;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::{faults, timer};
use crate::agent::Confinement;
use crate::agent::{Agent, FaultKind};
use crate::config::{Config, Paths, Sandbox};
use crate::exec::confinement_of;
use crate::night::scheduler::timer_status::TimerStatus;
use crate::run::login;
use crate::system::{clock, process, sandbox};
use crate::text::{Problem, tr, when};

/// The oldest git with every option that we use.
const OLDEST_GIT: [u32; 2] = [2, 31];

#[derive(Serialize)]
pub struct Finding {
    pub name: &'static str,
    pub status: Health,
    pub detail: String,
    pub remedy: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Health {
    Ok,
    /// A part of yonabe will not work.
    Warning,
    /// Its main job will not.
    Error,
}

impl Health {
    fn found(self, name: &'static str, detail: String, remedy: String) -> Finding {
        Finding { name, status: self, detail, remedy: Some(remedy) }
    }
}

fn fine(name: &'static str, detail: String) -> Finding {
    Finding { name, status: Health::Ok, detail, remedy: None }
}

pub fn failed(name: &'static str, error: &anyhow::Error) -> Finding {
    let hint = error.downcast_ref::<Problem>().map(|problem| problem.hint.clone());
    Health::Error.found(
        name,
        format!("{error:#}"),
        hint.unwrap_or_else(|| {
            tr!(
                "mend that and run `yonabe doctor` again",
                "原因を取り除いて `yonabe doctor` をやり直してください"
            )
        }),
    )
}

pub fn examine(paths: &Paths, config: Result<Config>) -> Vec<Finding> {
    let mut findings = vec![config.as_ref().map_or_else(
        |error| failed("settings", error),
        |_| fine("settings", paths.config_file().display().to_string()),
    )];
    let config = config.unwrap_or_default();
    findings.extend(agents(&config));
    findings.extend(sandboxes(&config));
    findings.extend(hooks::examine());
    findings.extend([git()].into_iter().chain(forges::examine(&config)).chain([the_timer(paths)]));
    findings.extend(stores::examine(paths, &config));
    findings
        .push(hook_faults(paths, &config).unwrap_or_else(|error| failed("hook faults", &error)));
    findings
}

/// The night's own, and each other that the settings name.
fn agents(config: &Config) -> Vec<Finding> {
    let mut names = config.night_agents();
    let others: Vec<&str> =
        config.agents.keys().map(String::as_str).filter(|it| !names.contains(it)).collect();
    names.extend(others);
    let agents = names.into_iter().filter_map(|name| config.agent(name));
    let of_one = |it: Agent| {
        let worst = if it.name == config.night.agent { Health::Error } else { Health::Warning };
        agent(config, &it, worst)
    };
    agents.flat_map(of_one).collect()
}

fn agent(config: &Config, agent: &Agent, worst: Health) -> Vec<Finding> {
    let program = agent.program();
    let Some(path) = process::find(program) else {
        return vec![worst.found(
            "agent",
            tr!("{program} is not on PATH", "{program} が PATH にありません"),
            tr!(
                "install it, or put its folder on PATH",
                "インストールするか、そのフォルダを PATH に加えてください"
            ),
        )];
    };
    let tested = agent.layout().tested_version;
    let version = tested.and_then(|_| version_of(program));
    let mut findings = vec![match (tested, version.as_deref()) {
        (None, _) => fine("agent", path.display().to_string()),
        (Some(tested), Some(version)) if numbers(version) >= numbers(tested) => {
            fine("agent", format!("{program} {version} ({})", path.display()))
        }
        (Some(tested), Some(version)) => Health::Warning.found(
            "agent",
            tr!(
                "{program} {version} is older than {tested}, which yonabe is tested with",
                "{program} {version} は検証済みの {tested} より古いバージョンです"
            ),
            tr!("update it", "更新してください"),
        ),
        (_, None) => worst.found(
            "agent",
            tr!("`{program} --version` fails", "`{program} --version` が失敗します"),
            tr!("install it again", "インストールし直してください"),
        ),
    }];
    if let Err(fault) = login::check(config, agent) {
        let detail = match fault.kind {
            FaultKind::NotAllowedToPay => {
                tr!("{program} would be billed", "{program} は課金されます")
            }
            FaultKind::Launch => tr!("{program} does not start", "{program} が起動しません"),
            _ => tr!("{program} is not logged in", "{program} はログインしていません"),
        };
        findings.push(worst.found("login", detail, fault.to_string()));
    }
    findings
}

/// The agents' and ours. Other agents than the night's count if they are in use here.
fn sandboxes(config: &Config) -> Vec<Finding> {
    let night = &config.night;
    let mut names = config.agent_names();
    names.sort_unstable();
    names.dedup();
    let agents = names.into_iter().filter_map(|name| config.agent(name));
    let agents = agents.filter(|agent| process::find(agent.program()).is_some());
    let mut findings = vec![];
    for agent in agents {
        let name = &agent.name;
        let health = match confinement_of(&agent, night.sandbox) {
            Ok(Confinement::Off) => continue,
            Err(_) if *name == night.agent => Health::Error,
            _ => Health::Warning,
        };
        findings.push(match agent.sandbox_shortfall() {
            None => fine(
                "sandbox",
                tr!("{name}'s commands are confined", "{name} のコマンドは隔離されます"),
            ),
            Some(lack) => health.found(
                "sandbox",
                tr!(
                    "{name} has no sandbox: {}",
                    "{name} にサンドボックスがありません: {}",
                    lack.cause()
                ),
                lack.remedy(),
            ),
        });
    }
    let projects = config.projects.values().filter_map(|project| project.check_sandbox);
    let settings: Vec<Sandbox> = projects.chain([night.check_sandbox]).collect();
    if settings.iter().any(|setting| *setting != Sandbox::Off) {
        let health =
            if settings.contains(&Sandbox::Required) { Health::Error } else { Health::Warning };
        findings.push(match sandbox::shortfall() {
            None => fine(
                "check sandbox",
                tr!("setup and checks can be confined", "セットアップとチェックを隔離できます"),
            ),
            Some(lack) => health.found(
                "check sandbox",
                tr!(
                    "setup and checks have no sandbox: {}",
                    "セットアップとチェックにサンドボックスがありません: {}",
                    lack.cause()
                ),
                lack.remedy(),
            ),
        });
    }
    findings
}

fn git() -> Finding {
    let remedy = || {
        tr!(
            "install git {}.{} or later",
            "git {}.{} 以降をインストールしてください",
            OLDEST_GIT[0],
            OLDEST_GIT[1]
        )
    };
    match version_of("git") {
        Some(version) if numbers(&version)[..] >= OLDEST_GIT[..] => fine("git", version),
        Some(version) => Health::Error.found(
            "git",
            tr!("{version} is too old", "{version} は古すぎます"),
            remedy(),
        ),
        None => Health::Error.found(
            "git",
            tr!("git is not on PATH", "git が PATH にありません"),
            remedy(),
        ),
    }
}

fn the_timer(paths: &Paths) -> Finding {
    let state = TimerStatus::read(paths);
    let install =
        tr!("run `yonabe schedule install`", "`yonabe schedule install` を実行してください");
    let failed = timer::last_probes(paths).unwrap_or_default().into_iter().find(|probe| !probe.ok);
    match failed {
        _ if state.paused => Health::Warning.found(
            "timer",
            tr!("ticks are paused", "tick は一時停止中です"),
            tr!("run `yonabe schedule resume`", "`yonabe schedule resume` を実行してください"),
        ),
        _ if !state.installed && !state.ticking => Health::Warning.found(
            "timer",
            tr!(
                "not installed, so queued tasks do not start by themselves",
                "未登録のため、キューのタスクは自動では始まりません"
            ),
            install,
        ),
        _ if state.installed && !state.scheduler.is_loaded() => Health::Error.found(
            "timer",
            tr!("{} has not loaded it", "{} に読み込まれていません", state.scheduler),
            install,
        ),
        Some(probe) => Health::Warning.found(
            "timer",
            format!("{}, {}: {}", probe.name, probe.subject, probe.detail),
            tr!("mend that, then {install}", "それを直してから {install}"),
        ),
        None if state.ticking => fine("timer", tr!("ticking", "動作中")),
        None => Health::Warning.found(
            "timer",
            tr!("no tick has come in the last 25 minutes", "この25分間 tick がありません"),
            tr!("unless the machine has just woken, {install}", "スリープ明けでなければ {install}"),
        ),
    }
}

fn hook_faults(paths: &Paths, config: &Config) -> Result<Finding> {
    let recent = faults::since(paths, clock::after(clock::now(), -7.0 * 86400.0))?;
    let Some((at, fault)) = recent.last() else {
        return Ok(fine("hook faults", tr!("none in the last week", "この1週間はありません")));
    };
    let detail = tr!(
        "{} in the last week; the last, at {}: {fault}",
        "この1週間で {} 件。最後は {}: {fault}",
        recent.len(),
        when::show(*at, &config.zone())
    );
    Ok(Health::Warning.found(
        "hook faults",
        detail,
        tr!(
            "mend its cause, then delete {}",
            "原因を直してから {} を削除してください",
            paths.hook_faults().display()
        ),
    ))
}

/// The first word of `PROGRAM --version` that starts with a digit.
fn version_of(program: impl AsRef<OsStr>) -> Option<String> {
    let printed =
        process::capture(process::command(program).arg("--version"), Duration::from_secs(20))
            .ok()?
            .text()
            .ok()?;
    printed
        .split_whitespace()
        .find(|word| word.starts_with(|c: char| c.is_ascii_digit()))
        .map(Into::into)
}

fn numbers(version: &str) -> Vec<u32> {
    version.split('.').map_while(|part| part.parse().ok()).collect()
}
