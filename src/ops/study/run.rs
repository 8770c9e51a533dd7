//! Running the cells that a study is missing: on trial, tonight or now.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::ops::{App, Caller, Permit};
use crate::study::design::file;
use crate::study::design::plan::{Plan, Size};
use crate::study::design::study::Study;
use crate::study::judge::{Report, Test};
use crate::study::results::latest;
use crate::study::run::forecast::{ArmForecast, Forecast};
use crate::study::run::night_queue::{self, Queued};
use crate::study::run::progress::Progress;
use crate::study::run::reach::Reach;
use crate::study::run::{self, Runner, preflight};
use crate::study::wording::usd;
use crate::system::clock;
use crate::text::tr;

pub struct Request {
    pub dir: PathBuf,
    pub size: Size,
    pub mode: Mode,
}

#[derive(Clone, Copy)]
pub enum Mode {
    /// Check everything, with no model call.
    DryRun {
        budget_usd: Option<f64>,
    },
    Tonight {
        budget_usd: f64,
    },
    Now {
        budget_usd: f64,
    },
}

/// What the missing cells should take.
#[derive(Serialize)]
pub struct Estimate {
    pub arms: Vec<ArmForecast>,
    pub missing: usize,
    /// `None` if that of any arm is unknown.
    pub cost_usd: Option<f64>,
    /// With the caps of cells whose cost is unknown.
    pub budget_usd: f64,
    pub hours: f64,
    pub reach: Reach,
    pub warnings: Vec<String>,
}

pub enum Outcome {
    Tried {
        estimate: Estimate,
        faults: Vec<String>,
    },
    Queued {
        estimate: Estimate,
        starts_at: Timestamp,
        budget_usd: f64,
    },
    /// There is a report once no cell is missing, or the budget has run out.
    Ran {
        progress: Progress,
        report: Option<Box<Report>>,
    },
}

pub fn run(_: Permit, app: &App, request: &Request, caller: &dyn Caller) -> Result<Outcome> {
    let App { db, config, paths } = app;
    let folder = file::locate(&request.dir)?;
    let _lock = run::lock(&folder)?;
    let plan = &Plan::of(Study::read(&folder, config)?, request.size, config, paths)?;
    preflight::check(plan, config)?;
    let estimate = estimate(plan, request.mode, app)?;
    for warning in &estimate.warnings {
        caller.note(&tr!("warning: {warning}", "警告: {warning}"));
    }
    match request.mode {
        Mode::DryRun { .. } => {
            let faults = preflight::try_tasks(
                plan,
                config,
                paths,
                &plan.study.workplace(paths).with_extension("dry"),
                &|| false,
                &|line| caller.note(line),
            )?;
            let faults: Vec<String> =
                faults.into_iter().map(|(task, cause)| format!("{task}: {cause}")).collect();
            Ok(Outcome::Tried { estimate, faults })
        }
        Mode::Tonight { budget_usd } => {
            let queued = Queued {
                folder: folder.clone(),
                budget_usd,
                size: request.size,
                queued_at: clock::now(),
            };
            night_queue::set(db, &folder, Some(queued))?;
            app.see_to_the_night(caller);
            let starts_at = config.night.window.open_from(clock::now(), &config.zone());
            Ok(Outcome::Queued { estimate, starts_at, budget_usd })
        }
        Mode::Now { budget_usd } => {
            let runner = Runner {
                plan,
                db,
                config,
                paths,
                budget_usd,
                at_night: None,
                is_cancelled: &|| false,
                tell: &|line| caller.note(line),
            };
            let progress = runner.run()?;
            let report = progress
                .has_news()
                .then(|| {
                    Report::of(latest::evidence(&request.dir, db, config)?, &Test::Permutation)
                        .map(Box::new)
                })
                .transpose()?;
            Ok(Outcome::Ran { progress, report })
        }
    }
}

fn estimate(plan: &Plan, mode: Mode, app: &App) -> Result<Estimate> {
    let forecast = Forecast::read(plan)?;
    let budget = match mode {
        Mode::DryRun { budget_usd } => budget_usd,
        Mode::Tonight { budget_usd } | Mode::Now { budget_usd } => Some(budget_usd),
    };
    let affordable = budget.and_then(|budget| forecast.horizon(budget));
    let next = || plan.steps().find(|step| forecast.usd_up_to(*step) > 0.0).unwrap_or(1);
    let passes = match plan.size.repeats {
        Some(repeats) => budget.map_or(repeats, |_| affordable.unwrap_or(0)),
        None => budget.map_or_else(next, |_| affordable.unwrap_or(0)),
    };
    let arms = forecast.arms(plan.size.repeats.map_or(passes.max(next()), |_| u32::MAX));
    let mut warnings = preflight::warnings(plan, &forecast, &app.config);
    let cost_usd = arms.iter().map(|arm| arm.cost_usd).sum();
    let budget_usd: f64 = arms.iter().map(|arm| arm.budget_usd).sum();
    if let Some(budget) = budget.filter(|budget| *budget < budget_usd - 1e-9) {
        warnings.push(tr!(
            "The budget of {} may not cover the forecast of {}.",
            "予算 {} では見込みの {} に足りないおそれがあります。",
            usd(budget),
            usd(budget_usd)
        ));
    }
    let night_usd = app.config.night.max_night_usd;
    let is_too_dear = plan
        .missing()
        .filter(|cell| plan.is_due(cell, next()))
        .any(|cell| forecast.cover(cell) > night_usd);
    if matches!(mode, Mode::Tonight { .. }) && is_too_dear {
        warnings.push(tr!(
            "A cell needs more than night.max_night_usd ({}), so no night can start it. Lower \
             max_cell_usd.",
            "セルに必要な額が night.max_night_usd（{}）を超えるため、夜間には開始できません。\
             max_cell_usd を下げてください。",
            usd(night_usd)
        ));
    }
    Ok(Estimate {
        missing: arms.iter().map(|arm| arm.missing).sum(),
        hours: arms.iter().map(|arm| arm.hours).sum(),
        reach: Reach::of(plan, &forecast, passes),
        arms,
        cost_usd,
        budget_usd,
        warnings,
    })
}
