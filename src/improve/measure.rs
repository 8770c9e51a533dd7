//! Running the week's proposals as a candidate in the project's study.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::night::slice::self_review::Job;
use crate::study::design::file::{self, BASELINE, Design};
use crate::study::design::plan::Plan;
use crate::study::design::state::State;
use crate::study::design::study::Study;
use crate::study::design::{arm_agent, skill};
use crate::study::judge::{Report, Test};
use crate::study::results::evidence;
use crate::study::run::{self, Runner, preflight};
use crate::study::wording::usd;
use crate::system::checkout::Checkout;
use crate::system::{clock, files};
use crate::text::tr;

/// The verdict and its cost, or why there is none. `before` has each changed file's earlier text.
pub fn of(job: &Job, before: &BTreeMap<PathBuf, Option<String>>, spent_usd: &mut f64) -> String {
    measure(job, before, spent_usd)
        .unwrap_or_else(|error| tr!("Unmeasured: {error:#}", "未計測です: {error:#}"))
}

fn measure(
    job: &Job,
    before: &BTreeMap<PathBuf, Option<String>>,
    spent_usd: &mut f64,
) -> Result<String> {
    let Job { db, config, paths, task, tell, .. } = *job;
    let project = Checkout::around(&task.repo).and_then(|checkout| config.project_of(&checkout));
    let funded = project.and_then(|project| {
        Some((project.study.as_ref()?, project.study_budget_usd))
            .filter(|(_, budget)| *budget > 0.0)
    });
    let (study, budget_usd) = funded.with_context(|| {
        tr!(
            "the project has no study with a budget.",
            "このプロジェクトには予算のあるスタディがありません。"
        )
    })?;
    let folder = file::locate(&task.repo.join(files::expand_home(study)))?;
    let scratch = tempfile::tempdir()?;
    let _lock = run::lock(&folder)?;
    let (design, measured) = two_arms(&folder, job, before, scratch.path())?;
    let plan = Plan::of(Study::of(folder.clone(), design, config)?, None, config, paths)?;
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
    let progress = runner.run();
    let evidence = evidence::of_last_run(&folder);
    // `study report` is to go on showing what the person ran.
    persons
        .map(|evaluation| State::read(&folder)?.put_last(evaluation).write(&folder))
        .transpose()?;
    let progress = progress?;
    *spent_usd = progress.spent_usd;
    if progress.missing > 0 {
        bail!("{progress}");
    }
    let report = Report::of(evidence?, &Test::Permutation)?;
    let others: Vec<String> = before
        .keys()
        .map(|file| file.display().to_string())
        .filter(|file| !measured.contains(file))
        .collect();
    let measured = measured.join(", ");
    let mut lines = vec![tr!(
        "The project's study ran {measured} as a candidate, for {}.",
        "プロジェクトのスタディで {measured} を候補として実行しました（{}）。",
        usd(progress.spent_usd)
    )];
    lines.extend(
        report
            .findings()
            .chain(report.comparisons.iter().map(|pair| pair.reasons.join(" ")))
            .chain(report.warnings()),
    );
    lines.extend(
        (!others.is_empty()).then(|| tr!("Unmeasured: {}", "未計測です: {}", others.join(", "))),
    );
    Ok(lines.join("\n"))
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
    if measured.is_empty() {
        bail!(tr!(
            "a study can run only skills and the top instructions file.",
            "スタディで試せるのは、スキルと最上位の指示ファイルだけです。"
        ));
    }
    // A new skill has no earlier version.
    baseline.skills.retain(|skill| skill.join("SKILL.md").exists());
    design.arms = BTreeMap::from([(BASELINE.into(), baseline), ("proposal".into(), candidate)]);
    design.rules.fixes_defect = false;
    Ok((design, measured))
}
