//! From a goal to a brief, and from a brief to its tasks.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Caller, Writer, admit};
use crate::agent::{Agent, Effort};
use crate::brief::{self, Brief, Request, file};
use crate::store;
use crate::system::{clock, signals};
use crate::task::draft::{Draft, NewTask};
use crate::task::{Task, import};
use crate::text::{ProblemKind, plain, tr};

pub struct Proposed {
    pub brief: Brief,
    /// Where it is kept.
    pub file: PathBuf,
    pub cost_usd: Option<f64>,
}

/// Has an agent read the repository and write a brief for the goal in `flags`. `is_unread` says
/// that nobody will look at it before it is queued.
pub fn propose(
    app: &Writer,
    flags: &Draft,
    is_unread: bool,
    caller: &dyn Caller,
) -> Result<Proposed> {
    let flags = &mut flags.clone();
    admit::take_issue(flags, app, caller)?;
    // A wrong flag is found before anything is paid.
    let new = without_a_check(flags.clone(), app)?;
    if is_unread && new.spec.issue.is_some() {
        flags.check = Some(own_check(&new, caller)?);
    }
    let can_read_only = |agent: &Agent| agent.capabilities().can_read_only;
    let name = new.spec.agent.as_deref().unwrap_or(&app.config.night.agent);
    let agent = app.config.agent(name).filter(can_read_only).ok_or_else(|| {
        ProblemKind::Usage.error(
            tr!(
                "{name} cannot be kept from changing the repository",
                "{name} は読み取り専用にできません"
            ),
            tr!(
                "give --agent {}",
                "--agent {} を指定してください",
                crate::agent::names(can_read_only).join(&tr!(" or --agent ", " か --agent "))
            ),
        )
    })?;
    let request = Request {
        spec: &new.spec,
        root: &new.repo,
        agent: &agent,
        model: new.spec.model.as_deref().or(app.config.strongest_model(&agent)),
        effort: new.spec.effort.unwrap_or(Effort::Medium),
    };
    let cap = plain::dollars(app.config.night.max_reading_usd);
    let cap =
        agent.capabilities().reports_usage.then(|| tr!(", for at most {cap}", "（上限 {cap}）"));
    let cap = cap.unwrap_or_default();
    caller.note(&tr!(
        "{name} is reading the repository{cap}",
        "{name} がリポジトリを読んでいます{cap}"
    ));
    signals::catch()?;
    let (mut brief, cost_usd) = brief::propose(&app.db, &app.config, &request)?;
    cost_usd.map(plain::dollars).inspect(|cost| {
        caller.note(&tr!("The brief cost {cost}.", "ブリーフの費用は {cost} でした。"))
    });
    brief.check = flags.check.clone().unwrap_or(brief.check);
    // It is paid for, so it is kept whatever comes next.
    Ok(Proposed { file: file::save(&brief, &app.paths)?, brief, cost_usd })
}

/// A brief that was saved before, with the check in `flags` if there is one.
pub fn read(
    app: &Writer,
    path: &Path,
    flags: &Draft,
    is_unread: bool,
    caller: &dyn Caller,
) -> Result<Proposed> {
    let mut brief = file::read(path)?;
    brief.check = flags.check.clone().unwrap_or(brief.check);
    if is_unread && brief.issue.is_some() {
        let draft = brief.draft(flags.clone());
        let new = without_a_check(Draft { check: flags.check.clone(), ..draft }, app)?;
        brief.check = own_check(&new, caller)?;
        brief.too_few_tests.iter_mut().for_each(|gap| gap.check = brief.check.clone());
    }
    Ok(Proposed { brief, file: path.into(), cost_usd: Some(0.0) })
}

/// `draft`, validated as far as it can be before it has a check.
fn without_a_check(draft: Draft, app: &Writer) -> Result<NewTask> {
    let stand_in = Some("-".to_owned());
    let trial = Draft { dod: stand_in.clone(), verify: stand_in, tests_first: None, ..draft };
    import::validate(&app.db, &app.config, admit::with_whole_ids(trial, app)?, clock::now())
        .map_err(admit::flag_error)
}

/// The person's, or the project's. An issue can talk the agent into proposing any command.
fn own_check(new: &NewTask, caller: &dyn Caller) -> Result<String> {
    let check = new.spec.check.clone().ok_or_else(|| {
        ProblemKind::Refused.error(
            tr!(
                "--yes does not accept a check that is proposed from an issue",
                "イシューから提案されたチェックは --yes では受け入れません"
            ),
            tr!(
                "give --check, or leave out --yes and read the check first",
                "--check を指定するか、--yes を外してチェックを確認してください"
            ),
        )
    })?;
    caller.note(&tr!(
        "note: --yes takes no check that is proposed from an issue, so the check is: {check}",
        "注意: --yes ではイシューから提案されたチェックを使いません。チェック: {check}"
    ));
    Ok(check)
}

pub struct Accept {
    /// What the task gets besides the brief. The brief's own check holds.
    pub draft: Draft,
    /// Start from the checkout's uncommitted work.
    pub snapshot: bool,
    /// If the area has too few tests, first queue a task that builds them.
    pub build_tests: bool,
}

pub struct Queued {
    pub tests_task: Option<Task>,
    pub task: Task,
}

pub fn accept(app: &Writer, brief: &Brief, request: Accept, caller: &dyn Caller) -> Result<Queued> {
    let mut draft = brief.draft(Draft { check: None, ..request.draft });
    if request.snapshot {
        admit::take_snapshot(&mut draft, app, caller)?;
    }
    let queued = store::atomically(&app.db, || {
        let tests = brief.tests_draft(&draft).filter(|_| request.build_tests);
        let tests_task = tests.map(|tests| admit::admit(app, tests, caller)).transpose()?;
        if let Some(first) = &tests_task {
            draft.after = Some(first.id.clone());
            draft.snapshot = None;
        }
        Ok(Queued { tests_task, task: admit::admit(app, draft, caller)? })
    })?;
    app.see_to_the_night(caller);
    Ok(queued)
}
