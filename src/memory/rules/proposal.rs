//! Proposals for rules, from the agent in a conversation or from the weekly job.

use std::time::Duration;

use anyhow::Result;

use super::{is_same_text, tidied};
use crate::memory::Memory;
use crate::memory::learn::capture::Live;
use crate::memory::tables::lessons::{self, Lesson, LessonId, Ruling, Source, Status};
use crate::memory::tables::scopes::Scope;
use crate::memory::tables::{bookmarks, forgotten};
use crate::store;
use crate::system::{clock, poll};
use crate::text::grams::stable_hash;
use crate::text::{ProblemKind, tr};

/// More than this many would not be reviewed, and can only be a flood.
const MAX_WAITING: usize = 50;
/// The agent writes its transcript in batches, so the prompt may not be there yet.
const TRANSCRIPT_LAG: Duration = Duration::from_millis(1500);

/// `memory propose` prints this where it cannot reach the store, and the hook looks for it.
pub const HANDED_OVER: &str = "handed to yonabe's hook";

#[derive(Default)]
pub struct Proposal<'a> {
    pub text: &'a str,
    pub source: Source,
    /// The conversation in which the agent says that the person asked for it, if they are there.
    pub asked_in: Option<&'a str>,
    /// The remarks that it was drawn from.
    pub origins: Vec<i64>,
    pub contradicts: Vec<LessonId>,
}

impl Memory<'_> {
    /// Returns the lesson with its text, which may be an earlier one. `None` if it was forgotten.
    pub fn propose(&self, scope: Scope, proposal: Proposal) -> Result<Option<Lesson>> {
        let Proposal { text: typed, source, asked_in, mut origins, contradicts } = proposal;
        let text = tidied(typed)?;
        let is_typed = |session: &&str| self.was_typed(session, typed);
        let asked_in = asked_in.filter(is_typed);
        let of_text = stable_hash(&["rule", &scope.to_string(), &text]);
        if origins.is_empty() {
            origins.push(of_text);
        }
        store::atomically(&self.db, || {
            let all = lessons::of(&self.db, scope)?;
            let known = all.iter().find(|lesson| is_same_text(&lesson.text, &text));
            let is_in_force = |it: &Lesson| it.stands() || it.ruling.status == Status::Promoted;
            if known.is_some_and(|known| asked_in.is_none() || is_in_force(known)) {
                return Ok(known.cloned());
            }
            if asked_in.is_none() {
                if forgotten::covers(&self.db, of_text)? {
                    return Ok(None);
                }
                ensure_room(&all)?;
            }
            let ruling = Ruling {
                status: if asked_in.is_some() { Status::Standing } else { Status::Waiting },
                source: if asked_in.is_some() { Source::Person } else { source },
                to_show_in: asked_in.map(Into::into),
                contradicts,
                promoted_to: None,
            };
            let id = known.map_or(0, |known| known.id);
            let said_at = clock::now();
            let scope = Some(scope);
            let lesson = Lesson { id, scope, is_note: false, text, origins, said_at, ruling };
            lessons::save(&self.db, lesson).map(Some)
        })
    }

    /// The rules that were accepted in `session`, and that the person has not been shown.
    pub fn take_rules_to_show(&self, scope: Scope, session: &str) -> Result<Vec<Lesson>> {
        let mut rules = lessons::of(&self.db, scope)?;
        rules.retain_mut(|rule| rule.ruling.to_show_in.take().is_some_and(|it| it == session));
        rules.into_iter().map(|rule| lessons::save(&self.db, rule)).collect()
    }

    /// Whether `text` is whole sentences of the latest prompt that the person typed in `session`.
    /// Only the agent's transcript can tell a typed prompt from any other.
    fn was_typed(&self, session: &str, text: &str) -> bool {
        let Ok(Some(bookmark)) = bookmarks::of_conversation(&self.db, session) else {
            return false;
        };
        let live = Live::new(session, &bookmark.path, &bookmark.episode.root);
        let is_there = || {
            self.capture(&live, false, Some(TRANSCRIPT_LAG)).ok().filter(|is_read| *is_read)?;
            bookmarks::get(&self.db, &bookmark.path).ok()??.episode.typed.has(text).then_some(())
        };
        bookmark.scope.is_some() && poll::find(TRANSCRIPT_LAG, is_there).is_some()
    }
}

fn ensure_room(all: &[Lesson]) -> Result<()> {
    let waiting = all.iter().filter(|it| it.waits() && it.ruling.source != Source::Guess).count();
    anyhow::ensure!(
        waiting < MAX_WAITING,
        ProblemKind::Refused.error(
            tr!(
                "{waiting} proposals are waiting already",
                "すでに {waiting} 件の提案が待っています"
            ),
            tr!(
                "the person can go through them with `yonabe memory review`",
                "`yonabe memory review` で確認してください"
            ),
        )
    );
    Ok(())
}
