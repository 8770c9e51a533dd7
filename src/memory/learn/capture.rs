//! Reading transcripts from where the last read stopped.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};

use super::describe::Describer;
use super::episode::{Episode, Moment, News};
use crate::agent::transcript_event::TranscriptEvent::{Call, Prompt};
use crate::agent::transcripts;
use crate::memory::Memory;
use crate::memory::recall::Context;
use crate::memory::tables::bookmarks::{self, Bookmark};
use crate::memory::tables::experience_rows::Writer;
use crate::memory::tables::{failures, forgotten, injections, passes, remarks, scopes};
use crate::store;
use crate::system::checkout::Checkout;
use crate::system::{clock, files};
use crate::text::message;

/// A conversation that has been silent for this long is taken to have died.
const DEAD_AFTER_SECONDS: f64 = 3600.0;

/// A conversation that hooks tell us about.
pub struct Live<'a> {
    pub session: &'a str,
    pub transcript: PathBuf,
    pub folder: &'a Path,
}

/// What was new in a transcript, not yet stored.
pub struct Delta {
    pub bookmark: Bookmark,
    /// Where the stored bookmark stood.
    pub(super) from: u64,
    pub(super) news: News,
    pub reading: Reading,
}

/// How the reading of some lines went.
#[derive(Default)]
pub struct Reading {
    pub is_cut_short: bool,
    /// Lines that were not JSON.
    pub broken: usize,
    pub events: usize,
    /// Tools whose calls were not understood.
    pub unknown: BTreeSet<String>,
}

/// What a delta has added, besides experiences.
#[derive(Default)]
pub struct Kept {
    pub recipes: usize,
    pub remarks: usize,
}

impl<'a> Live<'a> {
    pub fn new(session: &'a str, transcript: &Path, folder: &'a Path) -> Self {
        Self { session, transcript: files::resolve(transcript), folder }
    }
}

impl Memory<'_> {
    /// Notes a conversation, so that it is read even if no hook tells of it again.
    pub fn watch(&self, live: &Live) -> Result<()> {
        let is_watched = || {
            Ok::<_, anyhow::Error>(
                bookmarks::peek(&self.db, &live.transcript)?
                    .is_some_and(|(scope, _)| scope.is_some()),
            )
        };
        if is_watched()? {
            return Ok(());
        }
        store::atomically(&self.db, || {
            if is_watched()? {
                return Ok(());
            }
            let mut bookmark = self.new_bookmark(&live.transcript, live.session, live.folder)?;
            // It is resumed with memory on. What was said with memory off stays unread.
            if bookmarks::peek(&self.db, &live.transcript)?.is_some() {
                bookmark.offset = length(&live.transcript);
            }
            bookmarks::save(&self.db, &bookmark)
        })
    }

    /// Notes that a conversation must not be learned from, by a later `ingest` either.
    pub fn ignore(&self, live: &Live) -> Result<()> {
        let path = live.transcript.clone();
        bookmarks::save(
            &self.db,
            &Bookmark { path, scope: None, offset: 0, open: false, episode: Episode::default() },
        )
    }

    /// Learns what is new in a conversation and its subagents. False if `limit` was too short for
    /// it.
    pub fn capture(&self, live: &Live, has_ended: bool, limit: Option<Duration>) -> Result<bool> {
        self.watch(live)?;
        self.catch_up(&live.transcript, has_ended, limit.map(|limit| Instant::now() + limit))
    }

    /// The same for the conversations that have gone on or died without telling us.
    pub fn capture_strays(&self, limit: Option<Duration>) -> Result<bool> {
        let deadline = limit.map(|limit| Instant::now() + limit);
        for (path, seen_at) in bookmarks::open_paths(&self.db)? {
            let is_dead = clock::seconds_between(seen_at, clock::now()) > DEAD_AFTER_SECONDS;
            let has_grown =
                bookmarks::peek(&self.db, &path)?.is_some_and(|(_, offset)| length(&path) > offset);
            if (is_dead || has_grown) && !self.catch_up(&path, is_dead, deadline)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The last error and files of a conversation.
    pub fn context(&self, live: &Live) -> Result<Context> {
        self.capture(live, false, Some(Duration::from_millis(200)))?;
        let episode = bookmarks::get(&self.db, &live.transcript)?
            .map(|bookmark| bookmark.episode)
            .unwrap_or_default();
        Ok(Context {
            error: episode.open_error().or(episode.last_error.as_deref()).map(Into::into),
            files: episode.files,
        })
    }

    /// Keeps an error that a hook has seen, until the transcript shows it.
    pub fn note_error(&self, live: &Live, error: &str) -> Result<()> {
        self.watch(live)?;
        store::atomically(&self.db, || {
            let Some(mut bookmark) = bookmarks::get(&self.db, &live.transcript)? else {
                return Ok(());
            };
            bookmark.episode.last_error = Some(error.into());
            bookmarks::save(&self.db, &bookmark)
        })
    }

    fn catch_up(
        &self,
        transcript: &Path,
        has_ended: bool,
        deadline: Option<Instant>,
    ) -> Result<bool> {
        let main = bookmarks::get(&self.db, transcript)?;
        let Some(main) = main.filter(|main| main.scope.is_some() && !self.is_outdated) else {
            return Ok(true);
        };
        let subagents = std::fs::read_dir(transcript.with_extension("").join("subagents"))
            .into_iter()
            .flatten()
            .flatten();
        let mut bookmarks = vec![];
        for path in
            subagents.map(|entry| entry.path()).filter(|path| transcripts::is_transcript(path))
        {
            let first = || Bookmark {
                path: path.clone(),
                scope: main.scope,
                offset: 0,
                open: false,
                episode: main.episode.afresh(),
            };
            let bookmark = bookmarks::get(&self.db, &path)?.unwrap_or_else(first);
            bookmarks.extend(
                (bookmark.scope.is_some() && length(&path) > bookmark.offset).then_some(bookmark),
            );
        }
        // The main one is last, so that it stays open until all is read.
        bookmarks.push(Bookmark { open: true, ..main });
        let describer = crate::memory::describer();
        for bookmark in bookmarks {
            let delta = self.read(bookmark, has_ended, deadline, &describer)?;
            let is_cut_short = delta.reading.is_cut_short;
            if self.write(|writer| self.keep(writer, delta))?.is_none() {
                // Another process has just read it, but perhaps not as far, or not as ended.
                return self.catch_up(transcript, has_ended, deadline);
            }
            if is_cut_short {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn new_bookmark(&self, path: &Path, session: &str, folder: &Path) -> Result<Bookmark> {
        let root = top_of(folder);
        let scope = Some(scopes::register(&self.db, folder)?);
        Ok(Bookmark {
            path: path.into(),
            scope,
            offset: 0,
            open: true,
            episode: Episode::new(session, root),
        })
    }

    pub fn read(
        &self,
        mut bookmark: Bookmark,
        has_ended: bool,
        deadline: Option<Instant>,
        describer: &Describer,
    ) -> Result<Delta> {
        let from = bookmark.offset;
        let gamma = self.settings().gamma;
        let mut reading = Reading::default();
        // It may not exist yet, and opening a FIFO would block.
        if bookmark.path.is_file() {
            if length(&bookmark.path) < from {
                bookmark.offset = 0;
                bookmark.episode = bookmark.episode.afresh();
            }
            let mut file = File::open(&bookmark.path).with_context(|| {
                message!("cannot read {}", "{} を読めません", bookmark.path.display())
            })?;
            file.seek(SeekFrom::Start(bookmark.offset))?;
            reading = read_lines(
                BufReader::with_capacity(256 << 10, file),
                &mut bookmark.episode,
                &mut bookmark.offset,
                describer,
                gamma,
                deadline,
            )?;
        }
        if has_ended && !reading.is_cut_short {
            bookmark.episode.end();
            bookmark.open = false;
        }
        Ok(Delta { news: bookmark.episode.news(gamma), bookmark, from, reading })
    }

    /// Stores a delta, unless another process was quicker.
    pub fn keep(&self, writer: &mut Writer, delta: Delta) -> Result<Option<Kept>> {
        let Delta { mut bookmark, from, news, .. } = delta;
        let stored = bookmarks::peek(&self.db, &bookmark.path)?.unwrap_or((bookmark.scope, 0));
        let Some(scope) = bookmark.scope.filter(|_| stored == (bookmark.scope, from)) else {
            return Ok(None);
        };
        let origins = news.experiences.iter().map(|(origin, _)| *origin);
        let of_failures = news.failures.iter().flat_map(|failure| failure.origins.clone());
        let of_remarks = news.remarks.iter().map(|(_, remark)| remark.origin);
        for origin in origins.chain(of_failures).chain(of_remarks) {
            // The turns that are kept at hand would bring back what was forgotten.
            if forgotten::covers(&self.db, origin)? {
                bookmark.episode = bookmark.episode.afresh();
            }
        }
        for (origin, experience) in news.experiences {
            writer.put(scope, origin, experience, clock::now())?;
        }
        for (cue, went_well) in news.sequels {
            injections::settle(&self.db, &bookmark.episode.conversation, Some(cue), went_well)?;
        }
        bookmarks::save(&self.db, &bookmark)?;
        let mut kept = Kept::default();
        for failure in &news.failures {
            kept.recipes += usize::from(failures::put(&self.db, scope, failure, clock::now())?);
        }
        for (_, remark) in &news.remarks {
            kept.remarks += usize::from(remarks::add(&self.db, scope, remark)?);
        }
        passes::add(&self.db, scope, news.passes)?;
        Ok(Some(kept))
    }
}

/// Feeds whole lines to `episode`.
pub fn read_lines(
    mut source: impl BufRead,
    episode: &mut Episode,
    offset: &mut u64,
    describer: &Describer,
    gamma: f64,
    deadline: Option<Instant>,
) -> Result<Reading> {
    let mut line = Vec::new();
    let mut reading = Reading::default();
    while source.read_until(b'\n', &mut line)? > 0 {
        let entry = transcripts::read(&line, &|id| episode.awaits(id));
        match entry {
            Some(entry) if !entry.events.is_empty() => {
                let place =
                    entry.id.unwrap_or_else(|| format!("{}@{offset}", episode.conversation));
                let place = format!("{place} {}", entry.at.unwrap_or_default().as_millisecond());
                let moment = Moment {
                    place: &place,
                    at: entry.at.unwrap_or_else(clock::now),
                    describer,
                    gamma,
                    marks_pastes: entry.marks_pastes,
                };
                let is_deed = |event: &&_| matches!(event, Prompt(..) | Call { .. });
                reading.events += entry.events.iter().filter(is_deed).count();
                entry.events.into_iter().for_each(|event| episode.take_in(event, &moment));
            }
            // The agent is still writing it.
            None if !line.ends_with(b"\n") => break,
            None => {
                reading.broken += usize::from(
                    !line.trim_ascii().is_empty()
                        && serde_json::from_slice::<serde::de::IgnoredAny>(&line).is_err(),
                )
            }
            Some(entry) => reading.unknown.extend(entry.unknown),
        }
        *offset += line.len() as u64;
        line.clear();
        if deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Ok(Reading { is_cut_short: true, ..reading });
        }
    }
    Ok(reading)
}

/// The top of the checkout around `folder`, by way of the same links: commands name it so.
pub fn top_of(folder: &Path) -> PathBuf {
    let Some(Checkout { root, .. }) = Checkout::around(folder) else { return folder.into() };
    folder.ancestors().find(|above| files::resolve(above) == root).map_or(root, Into::into)
}

pub fn length(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}
