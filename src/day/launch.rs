//! The decisions of `start`, and how a launch tells its hooks about them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::plans::{self, Subject};
use super::precedents;
use super::today::Item;
use crate::agent::claude::interactive::{Additions, PLAN_WITH_OPUS, Passed};
use crate::config::Config;
use crate::quota::readings;
use crate::routing::estimate::{self, Guess};
use crate::routing::{self, Ladder};
use crate::store::Db;
use crate::system::checkout::Checkout;
use crate::system::{clock, process};
use crate::task::{Difficulty, Kind};
use crate::text::{plain, tr, when};

pub const VARIABLE: &str = "YONABE_LAUNCH";
/// One argument may have 128 KiB, and a character up to four bytes.
const MAX_PLAN_CHARS: usize = 30_000;

/// What the hooks and the status line of one launch need to know. It travels in the environment,
/// which outlives "clear context" where the session's id does not.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub folder: PathBuf,
    pub item: Option<String>,
    pub no_gate: bool,
    pub no_memory: bool,
    /// Folders for plans and memory that only `--settings` names.
    pub note_folders: Vec<PathBuf>,
}

impl Launch {
    pub fn around_us() -> Option<Self> {
        serde_json::from_str(&std::env::var(VARIABLE).ok()?).ok()
    }

    pub fn variable(&self) -> Result<String> {
        Ok(serde_json::to_string(self)?)
    }
}

#[derive(Default)]
pub struct Request {
    pub item: Option<Item>,
    pub difficulty: Option<Difficulty>,
    pub kind: Option<Kind>,
    pub no_plan: bool,
    pub no_memory: bool,
    /// An approval could not be stored, so the gate would never open.
    pub store_is_broken: bool,
    /// With the person's explicit model and effort, however they gave them.
    pub passed: Passed,
}

pub struct Decision {
    /// `None` leaves it to the agent.
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    pub difficulty: Difficulty,
    pub kind: Option<Kind>,
    pub plan_reason: String,
    pub model_reason: String,
    pub quota_note: Option<String>,
    pub launch: Launch,
    pub argv: Vec<String>,
}

/// The folder to work in: `here` if that is in the item's project or the item names none.
pub fn folder_for(item: Option<&Item>, config: &Config, here: &Path) -> Result<PathBuf, String> {
    let Some(name) = item.and_then(|item| item.project.as_ref()) else { return Ok(here.into()) };
    let folder = config.folder_of(name).canonicalize().ok().filter(|folder| folder.is_dir());
    let folder = folder.ok_or_else(|| {
        tr!(
            "the project `{name}` is not under [projects], or its folder is missing",
            "プロジェクト `{name}` が [projects] にないか、フォルダがありません"
        )
    })?;
    let repository = |folder| Checkout::around(folder).map(|checkout| checkout.common_dir);
    Ok(if repository(here).is_some_and(|ours| Some(ours) == repository(&folder)) {
        here.into()
    } else {
        folder
    })
}

/// The difficulty of the requested work, and how it is known.
pub fn difficulty(db: &Db, config: &Config, request: &Request) -> Result<Guess> {
    let item = request.item.as_ref();
    Ok(match (request.difficulty, item.and_then(|item| item.difficulty)) {
        (Some(value), _) => Guess { value, reason: tr!("your choice", "指定どおり") },
        (None, Some(value)) => Guess { value, reason: tr!("the item's tag", "項目のタグ") },
        (None, None) => estimate::difficulty(
            item.map_or("", |item| &item.title),
            &precedents::all(db, &config.routing)?,
        ),
    })
}

pub fn kind(request: &Request) -> Option<Kind> {
    let of_item = |item: &Item| item.kind.clone().or(estimate::kind(&item.title));
    request.kind.clone().or(request.item.as_ref().and_then(of_item))
}

pub fn decide(
    db: &Db,
    config: &Config,
    request: &Request,
    folder: &Path,
    now: Timestamp,
) -> Result<Decision> {
    let item = request.item.as_ref();
    let passed = &request.passed;
    let plan = item
        .map(|item| plans::get(db, folder, &Subject::Item(item.id.clone())))
        .transpose()?
        .unwrap_or_default();
    let (plans_first, plan_reason) = plan_or_implement(request, plan.approved_at, config);
    let permission_mode = passed.permission_mode.clone().or(plans_first.then(|| "plan".into()));

    let Guess { value: difficulty, reason: how_known } = difficulty(db, config, request)?;
    let kind = kind(request);
    let weekly = readings::current(db, "claude", now)?.seven_day;
    let route = routing::route(
        difficulty,
        kind.as_ref(),
        weekly.map(|reading| reading.used_percent),
        &config.routing,
    );
    let ladder = Ladder(&config.routing);
    let level = routing::difficulty_name(difficulty);
    let mut reasons = vec![format!("{level} ({how_known})"), route.reason];
    let mut model = ladder.at(route.rung);
    if let Some(chosen) = &passed.model {
        model = chosen;
        reasons.push(tr!("but --model wins", "ただし --model を優先します"));
    } else if route.downgraded
        && permission_mode.as_deref() == Some("plan")
        && (model, ladder.above(model)) == ("sonnet", Some("opus"))
    {
        model = PLAN_WITH_OPUS;
        reasons.push(tr!(
            "{model} keeps opus for the planning",
            "{model} なら計画には opus を使えます"
        ));
    }
    if permission_mode.as_deref() == Some("plan") && model == "haiku" {
        reasons.push(tr!(
            "in plan mode Claude Code itself uses sonnet in place of haiku",
            "プランモードの間は、Claude Code が haiku の代わりに sonnet を使います"
        ));
    }
    reasons.extend(
        passed.effort.as_ref().map(|_| tr!("but --effort wins", "ただし --effort を優先します")),
    );
    reasons.extend(weekly.map(|reading| {
        let used = reading.used_percent;
        let age = when::length(clock::seconds_between(reading.seen_at, now).max(0.0));
        tr!("weekly quota {used}%, read {age} ago", "週の使用量 {used}%（{age}前）")
    }));
    let mut model = Some(model.to_owned());
    let mut effort = passed.effort.clone().or(Some(route.effort.to_string()));
    if passed.resumes() && item.is_none() && request.difficulty.is_none() {
        model = passed.model.clone();
        effort = passed.effort.clone();
        reasons = vec![tr!(
            "a resumed conversation is not routed; name its item or --difficulty for that",
            "再開する会話はルーティングしません。必要なら項目か --difficulty を指定してください"
        )];
    }

    let launch = Launch {
        folder: folder.into(),
        item: item.map(|item| item.id.clone()),
        no_gate: request.no_plan || request.store_is_broken,
        no_memory: request.no_memory,
        note_folders: passed.note_folders(folder),
    };
    let argv = passed.argv(Additions {
        model: model.as_deref(),
        effort: effort.as_deref(),
        permission_mode: permission_mode.as_deref(),
        context: context(
            item.map(Item::full_title).as_deref(),
            plan.approved.as_deref(),
            MAX_PLAN_CHARS,
        ),
        variable: (VARIABLE, &launch.variable()?),
        project: folder,
        yonabe: &process::own_path()?,
    });
    let quota_note = weekly.is_none().then(|| {
        tr!(
            "no current quota reading, so nothing is downgraded",
            "有効な使用量の記録がないため、モデルは下げません"
        )
    });
    Ok(Decision {
        model,
        effort,
        permission_mode,
        difficulty,
        kind,
        plan_reason,
        model_reason: reasons.join("; "),
        quota_note,
        launch,
        argv,
    })
}

/// What the agent is told about the work in hand.
pub fn context(
    title: Option<&str>,
    approved_plan: Option<&str>,
    max_plan_chars: usize,
) -> Option<String> {
    let work = title.map(|title| {
        tr!(
            "# The work that the person has chosen\n\n{}",
            "# ユーザーが選んだ作業\n\n{}",
            plain::head(title, 300)
        )
    });
    let plan = approved_plan
        .filter(|plan| !plan.trim().is_empty())
        .map(|plan| plain::head(plan, max_plan_chars));
    let plan = plan.map(|plan| {
        tr!("# The plan that the person has approved\n\n{plan}", "# 承認済みの計画\n\n{plan}")
    });
    work.into_iter().chain(plan).reduce(|work, plan| format!("{work}\n\n{plan}"))
}

/// Whether to start in plan mode, and why.
fn plan_or_implement(
    request: &Request,
    approved_at: Option<Timestamp>,
    config: &Config,
) -> (bool, String) {
    let reason = match (approved_at, &request.passed.permission_mode) {
        _ if request.no_plan => tr!(
            "implement: --no-plan skips the plan and the gate for this launch, and is recorded",
            "実装: --no-plan により、この起動では計画とゲートを省きます（記録されます）"
        ),
        _ if request.store_is_broken => tr!(
            "implement: without the store there are no approvals, so the gate is off",
            "実装: ストアがないと承認を扱えないため、ゲートは無効です"
        ),
        (Some(at), _) => tr!(
            "implement: the plan approved at {} is in context",
            "実装: {} に承認された計画を渡します",
            when::show(at, &config.zone())
        ),
        _ if !config.gate.require_approved_plan => tr!(
            "implement: gate.require_approved_plan is off",
            "実装: gate.require_approved_plan が無効です"
        ),
        (None, Some(mode)) => tr!(
            "{mode} mode, as you asked; edits still wait for an approved plan",
            "指定どおり {mode} モードです。編集には計画の承認が必要です"
        ),
        _ if request.passed.resumes() && request.item.is_none() => {
            tr!("as the resumed conversation was", "再開する会話の状態に従います")
        }
        (None, None) => {
            return (
                true,
                tr!(
                    "plan first: there is no approved plan, so edits wait for one",
                    "まず計画: 承認済みの計画がないため、承認されるまで編集はできません"
                ),
            );
        }
    };
    (false, reason)
}
