//! Running the week's proposals as a candidate in the project's study.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::night::slice::self_review::Job;
use crate::study::design::file::{self, BASELINE, Design};
use crate::study::design::plan::{Plan, Size};
use crate::study::design::state::State;
use crate::study::design::study::Study;
use crate::study::design::{arm_agent, skill};
use crate::study::judge::{Report, Test};
use crate::study::results::evidence;
use crate::study::run::progress::Halt;
use crate::study::run::{self, Runner, preflight};

use crate::system::checkout::Checkout;
use crate::system::{clock, files};
use crate::task::proposal::{Measurement, Proposal};
use crate::text::{Language, Message, redact};

/// `before` has each changed file's earlier text. `spent_usd` gets the costs that are known.
pub fn of(
    job: &Job,
    proposals: &[Proposal],
    before: &BTreeMap<PathBuf, Option<String>>,
    spent_usd: &mut f64,
) -> Measurement {
    // An error takes its words where it arises, and is stored.
    let language = Language::current();
    Language::En.scope(|| {
        measure(job, proposals, before, language, spent_usd).unwrap_or_else(|error| {
            Measurement::Failed { error: redact::redact(&format!("{error:#}")) }
        })
    })
}

/// `language` is that of the lines of progress.
fn measure(
    job: &Job,
    proposals: &[Proposal],
    before: &BTreeMap<PathBuf, Option<String>>,
    language: Language,
    spent_usd: &mut f64,
) -> Result<Measurement> {
    let Job { db, config, paths, task, tell, .. } = *job;
    let project = Checkout::around(&task.repo).and_then(|checkout| config.project_of(&checkout));
    let Some(project) = project.filter(|project| project.study_budget_usd > 0.0) else {
        return Ok(Measurement::NoStudy);
    };
    let Some(study) = &project.study else { return Ok(Measurement::NoStudy) };
    let budget_usd = project.study_budget_usd;
    let folder = file::locate(&task.repo.join(files::expand_home(study)))?;
    let scratch = tempfile::tempdir()?;
    let _lock = run::lock(&folder)?;
    let (design, measured) = two_arms(&folder, job, before, scratch.path())?;
    if measured.is_empty() {
        return Ok(Measurement::NothingToRun);
    }
    let mut study = Study::of(folder.clone(), design, config)?;
    expect(&mut study, proposals, &measured);
    let plan = Plan::of(study, Size::default(), config, paths)?;
    preflight::check(&plan, config)?;
    // The reserve is for the days before the reset, and there are none. The night's dollar cap
    // holds.
    let may_start = |_: &str| Ok(!task.spec.schedule.is_over(clock::now()));
    let persons = State::read(&folder)?.evaluations.pop();
    let is_cancelled = &|| job.scope.is_cancelled();
    let runner = Runner {
        plan: &plan,
        db,
        config,
        paths,
        budget_usd,
        at_night: Some(&may_start),
        is_cancelled,
        tell,
    };
    let progress = language.scope(|| runner.run());
    let findings = in_both_languages(|| findings(&folder));
    // `study report` is to go on showing what the person ran.
    persons
        .map(|evaluation| State::read(&folder)?.put_last(evaluation).write(&folder))
        .transpose()?;
    let progress = progress?;
    *spent_usd = progress.spent_usd - progress.unknown_usd;
    // The job does not come back, so what the night has allowed is all that there will be.
    let is_cut_short = progress.ran > 0 && progress.halt == Some(Halt::Allowance);
    if !progress.has_news() && !is_cut_short {
        let progress = in_both_languages(|| Ok(progress.to_string()))?;
        return Ok(Measurement::Unfinished { progress });
    }
    let changed = before.keys().map(|file| file.display().to_string());
    Ok(Measurement::Measured {
        unmeasured: changed.filter(|file| !measured.contains(file)).collect(),
        files: measured,
        cost_usd: progress.cost_usd(),
        findings: findings?,
    })
}

/// Makes the expectations of the proposals for the `measured` files the gain, if there are any.
fn expect(study: &mut Study, proposals: &[Proposal], measured: &[String]) {
    let mut ours = vec![];
    for (number, proposal) in (1..).zip(proposals) {
        let is_measured = measured.contains(&proposal.file.display().to_string());
        let expectation = proposal.expectation.clone().filter(|_| is_measured);
        let expectation = expectation.filter(|it| preflight::why_not_gradable(study, it).is_none());
        ours.extend(expectation.map(|it| (format!("proposal-{number}"), it)));
    }
    let expectations = &mut study.design.expectations;
    expectations.values_mut().for_each(|persons| persons.gain &= ours.is_empty());
    expectations.extend(ours);
}

/// The last run's verdict, with its reasons and warnings.
fn findings(study: &Path) -> Result<String> {
    let report = Report::of(evidence::of_last_run(study)?, &Test::Permutation)?;
    let reasons = report.comparisons.iter().map(|pair| pair.limits().join(" "));
    let lines: Vec<String> = report.findings().chain(reasons).chain(report.warnings()).collect();
    Ok(redact::redact(&lines.join("\n")))
}

fn in_both_languages(write: impl Fn() -> Result<String>) -> Result<Message> {
    Ok(Message { en: Language::En.scope(&write)?, ja: Language::Ja.scope(&write)? })
}

/// The study's baseline with the changed files as they were, against the same with them as
/// proposed.
/// Also names those files.
fn two_arms(
    study: &Path,
    job: &Job,
    before: &BTreeMap<PathBuf, Option<String>>,
    scratch: &Path,
) -> Result<(Design, Vec<String>)> {
    let worktree = job.worktree;
    let mut design = Design::read(study)?;
    let mut baseline = design.arms.remove(BASELINE).context("the study has no baseline")?;
    baseline.skills = skill::folders(study, &baseline.skills)?;
    let mut candidate = baseline.clone();
    let mut measured = vec![];
    let instructions =
        arm_agent::named(job.config, &baseline.agent).map(|agent| agent.instructions_file());
    for (file, text) in before {
        let parts: Vec<&str> = file.iter().filter_map(|part| part.to_str()).collect();
        match parts[..] {
            [name] if Some(name) == instructions => {
                baseline.instructions = Some(scratch.join(file));
                candidate.instructions = Some(worktree.join(file));
            }
            [top, "skills", name, _, ..] => {
                let skill = Path::new(top).join("skills").join(name);
                if !scratch.join(&skill).exists() {
                    files::copy_tree(&worktree.join(&skill), &scratch.join(&skill))?;
                }
                for (arm, root) in [(&mut baseline, scratch), (&mut candidate, worktree)] {
                    arm.skills.retain(|other| !other.ends_with(name));
                    arm.skills.push(root.join(&skill));
                }
            }
            _ => continue,
        }
        match text {
            None if parts.len() > 1 => files::remove(&scratch.join(file))?,
            text => {
                files::write_atomically(&scratch.join(file), text.as_deref().unwrap_or_default())?
            }
        }
        measured.push(file.display().to_string());
    }
    // A new skill has no earlier version.
    baseline.skills.retain(|skill| skill.join("SKILL.md").exists());
    design.arms = BTreeMap::from([(BASELINE.into(), baseline), ("proposal".into(), candidate)]);
    design.rules.fixes_defect = false;
    design.is_unattended = true;
    Ok((design, measured))
}
