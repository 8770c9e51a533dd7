//! All that the page can ask for. No request has a field for a command, or for a file to show.

use std::cell::RefCell;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::views;
use crate::night::report::status_text;
use crate::ops::inbox::{self, Section};
use crate::ops::memory::{self, Decision};
use crate::ops::review::{self, SendBack};
use crate::ops::{self, App, Caller, Permit, ProgressBar, Writer, queue};
use crate::task::Task;
use crate::task::order::Move;
use crate::text::{Language, Problem, tr};

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case", deny_unknown_fields)]
pub enum Ask {
    /// The sections in `whole` have all their tasks.
    Inbox {
        whole: Vec<Section>,
    },
    Task {
        id: String,
    },
    /// What changes when the task does, so that the page need not be made anew to find out.
    Version {
        id: String,
    },
    Diff {
        id: String,
    },
    Screenshots {
        id: String,
    },
    Log {
        id: String,
    },
    Refresh {},
    Answer {
        id: String,
        seen: String,
        text: String,
    },
    Retry {
        id: String,
        request: SendBack,
    },
    Cancel {
        id: String,
    },
    Ready {
        id: String,
        seen: String,
    },
    Approve {
        id: String,
        seen: String,
        plan: Option<String>,
    },
    Move {
        id: String,
        to: Move,
    },
    Rule {
        project: String,
        rule: String,
        accept: bool,
    },
}

/// Keeps what an operation says, for the page to show.
#[derive(Default)]
struct Notes(RefCell<Vec<String>>);

/// It has `html` for a view, and `error` for a refusal.
pub fn answer(permit: Permit, ask: Ask) -> Value {
    let notes = Notes::default();
    match carry_out(permit, ask, &notes) {
        Ok(html) => json!({"html": html, "notes": notes.0.take()}),
        Err(error) => {
            let Problem { message, hint, .. } = ops::explain(&error);
            json!({"error": format!("{message}\n{hint}")})
        }
    }
}

fn carry_out(permit: Permit, ask: Ask, notes: &Notes) -> Result<Option<String>> {
    let view = |id: &str, show: fn(&App, &Task) -> Result<String>| {
        let app = App::open(notes)?;
        show(&app, &app.task(id)?).map(Some)
    };
    let change = |act: &dyn Fn(&Writer) -> Result<Task>| {
        let app = Writer::open(notes)?;
        let task = act(&app)?;
        let place = status_text::whereabouts(&task).filter(|_| task.is_done());
        let news = place.map_or_else(|| app.status_reason(&task), Ok)?;
        notes.0.borrow_mut().insert(0, format!("{}: {news}", task.id));
        Ok(None)
    };
    match ask {
        Ask::Inbox { whole } => views::inbox(permit, &App::open(notes)?, &whole).map(Some),
        Ask::Task { id } => view(&id, views::task),
        Ask::Version { id } => view(&id, |_, task| Ok(views::version(task))),
        Ask::Diff { id } => view(&id, views::diff),
        Ask::Screenshots { id } => view(&id, views::screenshots),
        Ask::Log { id } => view(&id, views::log),
        Ask::Refresh {} => {
            if let Some(error) = inbox::refresh(permit, &App::open(notes)?)?.values().next() {
                notes.note(&tr!("A PR could not be read: {error}", "PR を取得できません: {error}"));
            }
            Ok(None)
        }
        Ask::Answer { id, seen, text } => {
            change(&|app| review::answer(app, &id, &seen, &text, notes))
        }
        Ask::Retry { id, request } => change(&|app| review::send_back(app, &id, &request, notes)),
        Ask::Cancel { id } => change(&|app| queue::cancel(app, &id, notes)),
        Ask::Ready { id, seen } => change(&|app| review::mark_ready(app, &id, &seen)),
        Ask::Approve { id, seen, plan } => {
            change(&|app| queue::approve(app, &id, Some(&seen), plan.clone(), notes))
        }
        Ask::Move { id, to } => queue::reorder(&Writer::open(notes)?, &id, to, true).map(|_| None),
        Ask::Rule { project, rule, accept } => {
            let (paths, config) = ops::settings(notes)?;
            let project = memory::Writer::open(&config, &paths, Some(&project))?;
            let (decision, news) = match accept {
                true => {
                    (Decision::Accept, tr!("{rule} is a rule now.", "{rule} をルールにしました。"))
                }
                false => (Decision::Drop, tr!("{rule} is dropped.", "{rule} を却下しました。")),
            };
            memory::decide(&project, &[(rule, decision)], notes)?;
            notes.note(&news);
            Ok(None)
        }
    }
}

impl Caller for Notes {
    fn speak(&self, language: Language) {
        language.make_current();
    }

    fn note(&self, text: &str) {
        self.0.borrow_mut().push(text.into());
    }

    fn warn(&self, error: &anyhow::Error, instead: &str) {
        let cause = ops::explain(error).message;
        self.note(&tr!("warning: {cause}; {instead}", "警告: {cause}。{instead}"));
    }

    fn progress_bar(&self) -> ProgressBar {
        Box::new(|_, _, _| {})
    }

    fn choose(&self, _: &str, _: Vec<String>) -> Result<Option<usize>> {
        Ok(None)
    }
}
