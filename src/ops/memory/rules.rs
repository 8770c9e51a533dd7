//! Proposing, reviewing and promoting rules.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::change::{Writer, ensure_the_person_calls, warn_if_full};
use super::project::{Found, Project, ensure_on};
use crate::agent;
use crate::config::{Config, Paths};
use crate::memory::learn::capture;
use crate::memory::rules::proposal::Proposal;
use crate::memory::rules::{self, promote};
use crate::memory::tables::lessons::{self, Lesson, Source, Status};
use crate::memory::tables::{failures, scopes};
use crate::memory::{self, Memory};
use crate::night::SliceDir;
use crate::ops::{Caller, Permit};
use crate::store;
use crate::text::{ProblemKind, tr};

pub enum Proposed {
    Lesson(Lesson),
    Forgotten,
    /// The agent's sandbox keeps us from the store.
    LeftToTheHook,
}

/// The one way in which an agent adds to memory. `is_asked_for` is only its claim.
pub fn propose(
    config: &Config,
    paths: &Paths,
    project: Option<&str>,
    text: &str,
    is_asked_for: bool,
) -> Result<Proposed> {
    let slice = SliceDir::around_us();
    if slice.is_none() || project.is_some() {
        Permit::get()?;
    }
    let named = project.map(|name| config.folder_of(name));
    let folder = named.or(slice.as_ref().and_then(SliceDir::repository)).unwrap_or(".".into());
    let folder = std::path::absolute(folder)?;
    ensure_on(memory::is_on(config, &folder))?;
    rules::tidied(text)?;
    let session = agent::calling_session().filter(|_| is_asked_for && slice.is_none());
    let proposal = Proposal {
        text,
        source: if slice.is_some() { Source::Slice } else { Source::Agent },
        asked_in: session.as_deref().filter(|_| project.is_none()),
        ..Proposal::default()
    };
    let proposed = Memory::open(config, paths).and_then(|memory| {
        // A sandbox may let us read the store and not write it.
        store::atomically(&memory.db, || Ok(()))?;
        memory.propose(scopes::register(&memory.db, &folder)?, proposal)
    });
    match proposed {
        Err(error) if store::is_at_fault(&error) && agent::is_our_caller() => {
            Ok(Proposed::LeftToTheHook)
        }
        proposed => Ok(proposed?.map_or(Proposed::Forgotten, Proposed::Lesson)),
    }
}

pub struct Review {
    /// Each with those that it may contradict.
    pub waiting: Vec<(Lesson, Vec<Lesson>)>,
    /// The pairs among those that stand.
    pub contradictions: Vec<[Lesson; 2]>,
}

pub fn review(project: &Project) -> Result<Review> {
    let all = lessons::of(&project.memory.db, project.scope()?)?;
    let mut review = Review { waiting: vec![], contradictions: vec![] };
    for lesson in &all {
        let rivals = || rules::rivals(lesson, &all).into_iter().cloned();
        if lesson.waits() {
            review.waiting.push((lesson.clone(), rivals().collect()));
        } else if lesson.ruling.status != Status::Dropped {
            let earlier = rivals().filter(|other| other.id < lesson.id && !other.waits());
            review.contradictions.extend(earlier.map(|other| [other, lesson.clone()]));
        }
    }
    review.waiting.sort_by_key(|(it, _)| {
        (it.ruling.source == Source::Guess, Reverse(it.origins.len()), it.id)
    });
    Ok(review)
}

#[derive(Clone)]
pub enum Decision {
    Accept,
    /// Accept it in these words.
    Reword(String),
    Drop,
}

/// Carries out all of `decisions`, or none.
pub fn decide(
    project: &Writer,
    decisions: &[(String, Decision)],
    caller: &dyn Caller,
) -> Result<Vec<Lesson>> {
    ensure_the_person_calls()?;
    let db = &project.memory.db;
    let decide = |(id, decision): &(String, Decision)| {
        let lesson = match project.find_own(id)? {
            Found::Lesson(lesson) if !lesson.is_note => lesson,
            _ => {
                return Err(ProblemKind::Input.error(
                    tr!("{id} is no rule or proposal", "{id} はルールでも提案でもありません"),
                    tr!(
                        "`yonabe memory forget {id}` removes it",
                        "削除するには `yonabe memory forget {id}` を実行してください"
                    ),
                ));
            }
        };
        match decision {
            Decision::Accept => rules::accept(db, lesson, None),
            Decision::Reword(words) => rules::accept(db, lesson, Some(words)),
            Decision::Drop => rules::drop(db, lesson),
        }
    };
    let decided = store::atomically(db, || decisions.iter().map(decide).collect())?;
    warn_if_full(project, caller).map(|()| decided)
}

pub struct Promoted {
    pub item: String,
    pub files: Vec<PathBuf>,
}

/// `file` is from the top of the checkout.
pub fn promote(project: &Writer, id: &str, file: Option<&Path>) -> Result<Promoted> {
    ensure_the_person_calls()?;
    let db = &project.memory.db;
    let found = project.find_own(id)?;
    let item = match &found {
        Found::Lesson(lesson) if lesson.scope.is_some() => Some(promote::of_rule(&lesson.text)),
        Found::Recipe(case) => promote::of_recipe(&case.failure),
        _ => None,
    };
    let item = item.ok_or_else(|| {
        ProblemKind::Input.error(
            tr!(
                "{id} is not a rule, note or recipe of this project alone",
                "{id} はこのプロジェクト専用のルール・メモ・レシピではありません"
            ),
            tr!(
                "give an id such as L3 or R12, from `yonabe memory show`",
                "`yonabe memory show` にある L3 や R12 のような id を指定してください"
            ),
        )
    })?;
    let root = capture::top_of(&project.folder);
    ensure!(root.is_dir(), tr!("{} is gone", "{} がありません", root.display()));
    let agent = project.config.built_in_agent(&project.config.night.agent);
    let usual = agent.map_or(agent::instructions_files()[0], |agent| agent.instructions_file());
    let files = file.map_or_else(|| promote::files_in(&root, usual), |file| vec![root.join(file)]);
    files.iter().try_for_each(|file| promote::write(file, &item))?;
    let name = files[0].file_name().unwrap_or_default().to_string_lossy();
    match found {
        Found::Recipe(case) => failures::mark_promoted(db, case.id, &name)?,
        Found::Lesson(mut lesson) => {
            lesson.ruling.status = Status::Promoted;
            lesson.ruling.promoted_to = Some(name.into());
            lessons::save(db, lesson)?;
        }
        Found::Experience(_) => {}
    }
    Ok(Promoted { item, files })
}
