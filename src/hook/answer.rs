//! What each event does.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::remember;
use crate::activity::{self, Cause, Moment};
use crate::agent::claude::hooks::{self, Call, Event, Kind, MAX_CONTEXT_CHARS, Start};
use crate::agent::claude::transcript::{self, Opening};
use crate::config::{ApproveOn, Config, Paths};
use crate::day::conversations::Conversation;
use crate::day::gate::{Gate, Need};
use crate::day::launch::{self, Launch};
use crate::day::plans::{self, Subject};
use crate::day::today::Today;
use crate::day::{evening, items};
use crate::memory::recall::wording::{MAX_INSTRUCTION_CHARS, MAX_LESSONS_CHARS};
use crate::night::SliceDir;
use crate::setup::faults;
use crate::store::{self, Db};
use crate::system::clock;
use crate::text::Language;

pub fn to(event: &Event) -> Result<Option<Value>> {
    let slice = SliceDir::around_us();
    let wrap_up = || {
        let request = slice.as_ref()?.wrap_up_request()?;
        Some(hooks::context(&event.name, &request))
    };
    match (&event.kind, &slice) {
        (Kind::AfterTool(Some(_)) | Kind::BeforeTool { call: Call::Shell(_), .. }, _) => {}
        // An unattended run passes the gate, and is not the person's time.
        (Kind::AfterTool(None), Some(_)) => return Ok(wrap_up()),
        (Kind::Other, _) | (_, Some(_)) => return Ok(None),
        _ => {}
    }
    let paths = Paths::locate()?;
    // Codex may itself have been started from a conversation with Claude Code.
    let launch = Launch::around_us().filter(|_| !event.is_from_codex);
    // `start` goes on with the defaults too.
    let loaded = Config::load_for_hook(&paths.config_file()).inspect_err(faults::log);
    // Broken settings may be the ones that switch memory off.
    let may_remember = loaded.is_ok();
    let config = loaded.unwrap_or_default();
    config.language().make_current();
    let started_in =
        std::env::var_os("CLAUDE_PROJECT_DIR").filter(|_| !event.is_from_codex).map(PathBuf::from);
    let folder = launch
        .as_ref()
        .map(|launch| launch.folder.clone())
        .or(started_in)
        .unwrap_or(event.cwd.clone());

    // Each store's faults stay its own.
    let remember =
        || may_remember.then(|| remember::on(event, &config, &paths, &folder, slice.as_ref()));
    let answer_day = || match slice {
        Some(_) => Ok(wrap_up().filter(|_| matches!(event.kind, Kind::AfterTool(_)))),
        None if event.is_from_codex => Ok(None),
        None => config
            .language()
            .scope(|| for_the_day(event, &config, &paths, launch.as_ref(), &folder)),
    };
    let (remembered, ours) = match event.kind {
        // The person is waiting, so the two stores are visited side by side.
        Kind::Prompt(Some(_)) => std::thread::scope(|scope| {
            let ours = scope.spawn(answer_day);
            (remember(), ours.join().unwrap_or(Ok(None)))
        }),
        // A call that is denied is not about to run.
        Kind::BeforeTool { .. } => match answer_day() {
            Ok(Some(denial)) if hooks::is_denial(&denial) => (None, Ok(Some(denial))),
            ours => (remember(), ours),
        },
        _ => (remember(), answer_day()),
    };
    let log = |error: anyhow::Error| faults::log(&error.context(event.name.clone()));
    let answers = [ours]
        .into_iter()
        .chain(remembered)
        .filter_map(|answer| answer.map_err(log).ok().flatten());
    Ok(answers.reduce(hooks::joined))
}

fn for_the_day(
    event: &Event,
    config: &Config,
    paths: &Paths,
    launch: Option<&Launch>,
    folder: &Path,
) -> Result<Option<Value>> {
    let gate = Gate { config, paths, launch, folder };

    match &event.kind {
        Kind::BeforeTool { call: Call::ProposePlan(plan), .. } => {
            Visit::open(&gate, event)?.propose(plan)
        }
        // Most calls need nothing, and are answered without opening the store.
        Kind::BeforeTool { tool, call } => match gate.need(tool, call, &event.cwd) {
            Need::Nothing => Ok(None),
            Need::Refusal(reason) => Ok(Some(hooks::deny(&reason))),
            Need::Plan { projects, then_ask } => {
                let mut visit = Visit::open(&gate, event)?;
                let mut denial = visit.deny_without_plan(&projects)?;
                if denial.is_some() && !visit.conversation.opening_read {
                    // An approval with "clear context" may still be on its way to the disk.
                    visit.read_opening(event, transcript::wait_for_opening)?;
                    denial = visit.deny_without_plan(&projects)?;
                }
                Ok(denial.or(ask(then_ask)))
            }
            Need::Consent(question) => Ok(ask(Some(question))),
        },
        Kind::SessionStart(start) => Visit::open(&gate, event)?.begin(*start),
        Kind::Prompt(Some(_)) if hooks::is_attended() => {
            let visit = Visit::open(&gate, event)?;
            visit.note(Cause::Person)?;
            let suggestion = evening::suggestion(
                &visit.db,
                config,
                visit.conversation.item.as_deref(),
                clock::now(),
            )?;
            Ok(suggestion.map(|text| hooks::notice(&text)))
        }
        Kind::PlanApproved(plan) => {
            let visit = Visit::open(&gate, event)?;
            visit.approve(plan)?;
            visit.note(Cause::Person)
        }
        Kind::AfterTool(_) => Visit::open(&gate, event)?.note(Cause::Tool),
        Kind::TurnEnd | Kind::SessionEnd => Visit::open(&gate, event)?.note(Cause::TurnEnd),
        Kind::Prompt(_) | Kind::Other => Ok(None),
    }
}

/// With nobody there to ask, the agent's own permission rules decide.
fn ask(question: Option<String>) -> Option<Value> {
    question.filter(|_| hooks::is_attended()).map(|question| hooks::ask(&question))
}

/// One event's dealings with the store.
struct Visit<'a> {
    db: Db,
    gate: &'a Gate<'a>,
    conversation: Conversation,
}

impl<'a> Visit<'a> {
    fn open(gate: &'a Gate, event: &Event) -> Result<Self> {
        let db = store::open_briefly(&gate.paths.store())?;
        let find = if matches!(event.kind, Kind::SessionStart(Start::Continued)) {
            Conversation::resumed
        } else {
            Conversation::of
        };
        let mut visit = Self { conversation: find(&db, &event.session, gate.launch)?, db, gate };
        if visit.conversation.item.is_some() {
            let refresh = || Today::refresh(&visit.db, gate.config, gate.paths, clock::now());
            // Its fault is for the log, which is English.
            Language::En.scope(refresh).unwrap_or_else(|error| faults::log(&error));
        }
        if !matches!(event.kind, Kind::SessionStart(_)) {
            visit.read_opening(event, transcript::opening)?;
        }
        Ok(visit)
    }

    fn read_opening(&mut self, event: &Event, read: fn(&Path) -> Option<Opening>) -> Result<()> {
        if !self.conversation.opening_read
            && let Some(opening) = event.transcript.as_deref().and_then(read)
        {
            self.conversation.opening_read = true;
            store::atomically(&self.db, || {
                if let Opening::ApprovedPlan(plan) = &opening {
                    self.approve(plan)?;
                }
                self.conversation.save(&self.db, self.gate.folder, clock::now())
            })?;
        }
        Ok(())
    }

    fn begin(mut self, start: Start) -> Result<Option<Value>> {
        // A plan at the top of an older conversation was not approved for this item.
        self.conversation.opening_read |=
            start != Start::Cleared && self.conversation.item.is_some();
        self.conversation.save(&self.db, self.gate.folder, clock::now())?;
        if start != Start::Continued {
            return self.note(Cause::Person);
        }
        // A resumed conversation ignores a new system prompt, and a summary may have lost the plan.
        let subject = self.subject()?;
        let plan = plans::get(&self.db, self.gate.folder, &subject)?.approved;
        let title = match &subject {
            Subject::Item(id) => items::find_open(&self.db, id)?.map(|item| item.text),
            Subject::Conversation(_) => None,
        };
        let context = launch::context(
            title.as_deref(),
            plan.as_deref(),
            MAX_CONTEXT_CHARS - 500 - MAX_LESSONS_CHARS - MAX_INSTRUCTION_CHARS,
        );
        Ok(context.map(|context| hooks::context("SessionStart", &context)))
    }

    fn deny_without_plan(&self, projects: &[PathBuf]) -> Result<Option<Value>> {
        let subject = self.subject()?;
        for project in projects {
            if plans::get(&self.db, project, &subject)?.approved.is_none() {
                return Ok(Some(hooks::deny(&self.gate.denial(&subject, project))));
            }
        }
        Ok(None)
    }

    fn propose(&self, plan: &str) -> Result<Option<Value>> {
        plans::propose(&self.db, self.gate.folder, &self.subject()?, plan).map(|()| None)
    }

    /// The person has accepted `plan` in the agent's interface.
    fn approve(&self, plan: &str) -> Result<()> {
        match self.gate.config.gate.approve_on {
            ApproveOn::ExitPlanMode => {
                plans::approve(&self.db, self.gate.folder, &self.subject()?, plan, clock::now())
            }
            ApproveOn::Manual => self.propose(plan).map(drop),
        }
    }

    fn note(&self, cause: Cause) -> Result<Option<Value>> {
        if hooks::is_attended() {
            let Conversation { session, item, .. } = &self.conversation;
            let moment = Moment { session, item: item.as_deref(), cause };
            activity::record(&self.db, &moment, clock::now())?;
        }
        Ok(None)
    }

    fn subject(&self) -> Result<Subject> {
        self.conversation.subject(&self.db)
    }
}
