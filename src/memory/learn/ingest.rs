//! Learning from the transcripts that are already on disk.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::capture::{self, Delta, Reading};
use super::describe::Describer;
use crate::agent::transcript_event::Entry;
use crate::agent::transcripts;
use crate::memory::tables::bookmarks::{self, Bookmark};
use crate::memory::tables::scopes;
use crate::memory::{Memory, Progress};
use crate::system::files;
use crate::text::{ProblemKind, tr};

/// A transaction this large is over before a hook gives up waiting for it.
const BATCH_BYTES: u64 = 16 << 20;
/// An older conversation will hardly be resumed, so its last turns are not kept at hand.
const RESUMABLE: Duration = Duration::from_secs(7 * 86_400);
/// The line that names the folder is among the first.
const HEADER_LINES: usize = 200;

/// What to read.
#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    /// A transcript or a folder. Otherwise the agents' own folders.
    pub place: Option<&'a Path>,
    /// Only this project's, with those in `place` whose folder is gone.
    pub project: Option<&'a Path>,
    /// From the start, also what has been read.
    pub again: bool,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub transcripts: usize,
    /// Those with something new.
    pub read: usize,
    pub added: usize,
    pub recipes: usize,
    /// The person's remarks, among which the weekly job looks for corrections.
    pub corrections: usize,
    pub skipped: usize,
    pub broken_lines: usize,
    pub unreadable: Vec<String>,
    /// Each that was skipped, or not wholly understood.
    pub passed_over: Vec<PassedOver>,
}

#[derive(Serialize)]
pub struct PassedOver {
    pub path: String,
    #[serde(flatten)]
    pub reason: Reason,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case", tag = "reason")]
pub enum Reason {
    /// It has lines, and none that we know names a folder.
    UnknownFormat,
    /// We know its start, and found no prompt or call after it.
    NothingUnderstood,
    UnknownCalls {
        tools: Vec<String>,
    },
    BrokenLines {
        lines: usize,
    },
    Empty,
    OtherProject,
    MemoryOff,
    /// A slice is learned with its verdict, and a study teaches nothing.
    OurOwnRun,
    /// It was read so long ago that all of it has expired.
    Expired,
}

impl Report {
    fn pass_over(&mut self, path: &Path, reason: Reason) {
        self.passed_over.push(PassedOver { path: path.display().to_string(), reason });
    }
}

impl Memory<'_> {
    pub fn ingest(&self, request: Request, progress: Progress) -> Result<Report> {
        let place = request.place;
        if let Some(place) = place.filter(|place| !place.exists()) {
            return Err(ProblemKind::NotFound.error(
                tr!("there is no {}", "{} がありません", place.display()),
                tr!(
                    "give a transcript, a folder of them, or nothing",
                    "会話の記録かそのフォルダを指定するか、省略してください"
                ),
            ));
        }
        let (paths, unreadable) = transcripts::find(place);
        let mut report = Report { unreadable, ..Report::default() };
        let total = paths.iter().map(|path| capture::length(path)).sum();
        let describer = crate::memory::describer();
        let mut done = 0;
        let mut stored = 0;
        let mut batch = vec![];
        for (number, path) in paths.iter().enumerate() {
            match self.delta_of(path, request, &describer, &mut report) {
                Ok(delta) => batch.extend(delta),
                Err(error) if crate::store::is_at_fault(&error) => return Err(error),
                Err(error) => report.unreadable.push(format!("{}: {error:#}", path.display())),
            }
            done += capture::length(path);
            if !batch.is_empty() && (done - stored > BATCH_BYTES || number + 1 == paths.len()) {
                self.keep_all(std::mem::take(&mut batch), &mut report)?;
                stored = done;
            }
            progress(&tr!("reading transcripts", "会話の記録を読み込み中"), done, total);
        }
        report.transcripts = paths.len();
        Ok(report)
    }

    fn delta_of(
        &self,
        path: &Path,
        request: Request,
        describer: &Describer,
        report: &mut Report,
    ) -> Result<Option<Delta>> {
        let known = bookmarks::peek(&self.db, path)?.filter(|(scope, _)| scope.is_some());
        let read_to = known.map(|(_, offset)| offset);
        if !request.again && read_to == Some(capture::length(path)) {
            return Ok(None);
        }
        let mut bookmark = match self.bookmark_for(path, request)? {
            Ok(bookmark) => bookmark,
            Err(reason) => {
                report.skipped += 1;
                report.pass_over(path, reason);
                return Ok(None);
            }
        };
        let stored_offset = bookmark.offset;
        let is_again = request.again && stored_offset > 0;
        if is_again {
            bookmark.offset = 0;
            bookmark.episode = bookmark.episode.afresh();
        }
        let is_whole = bookmark.offset == 0;
        let mut delta = self.read(bookmark, true, None, describer)?;
        if is_again {
            delta.from = stored_offset;
            self.leave_out_lost_turns(&mut delta)?;
        }
        if path.metadata()?.modified()?.elapsed().is_ok_and(|age| age > RESUMABLE) {
            delta.bookmark.episode = delta.bookmark.episode.afresh();
        }
        let Reading { broken, events, unknown, .. } = &delta.reading;
        report.broken_lines += broken;
        let tools = Vec::from_iter(unknown.iter().cloned());
        let doubts = [
            (is_whole && *events == 0).then_some(Reason::NothingUnderstood),
            (!tools.is_empty()).then_some(Reason::UnknownCalls { tools }),
            (*broken > 0).then_some(Reason::BrokenLines { lines: *broken }),
        ];
        doubts.into_iter().flatten().for_each(|reason| report.pass_over(path, reason));
        Ok(Some(delta))
    }

    fn bookmark_for(&self, path: &Path, request: Request) -> Result<Result<Bookmark, Reason>> {
        let (session, recorded) = match header(path)? {
            Ok(header) => header,
            Err(reason) => return Ok(Err(reason)),
        };
        let project = request.project;
        let adopts = request.place.is_some() && !recorded.exists();
        let folder = project.filter(|_| adopts).unwrap_or(&recorded);
        let parent =
            path.parent().filter(|above| above.ends_with("subagents")).and_then(Path::parent);
        let was_off = |path: &Path| {
            Ok::<_, anyhow::Error>(
                bookmarks::peek(&self.db, path)?.is_some_and(|(scope, _)| scope.is_none()),
            )
        };
        if project.is_some_and(|project| scopes::root_of(project) != scopes::root_of(folder)) {
            return Ok(Err(Reason::OtherProject));
        }
        if !crate::memory::is_on_for_project(self.config, folder)
            || was_off(path)?
            || parent.map(|parent| was_off(&parent.with_extension("jsonl"))).transpose()?
                == Some(true)
        {
            return Ok(Err(Reason::MemoryOff));
        }
        let has_expired = bookmarks::seen_at(&self.db, path)?.is_some_and(|at| at < self.horizon());
        Ok(match bookmarks::get(&self.db, path)? {
            None if self.paths.is_our_workplace(&files::resolve(&recorded)) => {
                Err(Reason::OurOwnRun)
            }
            None => {
                let mut bookmark = self.new_bookmark(path, &session, folder)?;
                if !recorded.starts_with(&bookmark.episode.root) || !recorded.exists() {
                    bookmark.episode.root = recorded;
                }
                Ok(bookmark)
            }
            Some(_) if request.again && has_expired => Err(Reason::Expired),
            Some(known) => Ok(known),
        })
    }

    fn keep_all(&self, batch: Vec<Delta>, report: &mut Report) -> Result<()> {
        self.write(|writer| {
            for delta in batch {
                let kept = self.keep(writer, delta)?.unwrap_or_default();
                report.recipes += kept.recipes;
                report.corrections += kept.remarks;
                report.read += 1;
            }
            report.added += writer.added;
            Ok(())
        })
    }
}

/// The conversation's id, and the folder in which it began.
fn header(path: &Path) -> Result<Result<(String, PathBuf), Reason>> {
    let mut reason = Reason::Empty;
    for line in BufReader::new(File::open(path)?).split(b'\n').take(HEADER_LINES) {
        let line = line?;
        let entry = transcripts::read(&line, &|_| false);
        if !line.trim_ascii().is_empty() && !transcripts::is_bookkeeping(&line) {
            reason = Reason::UnknownFormat;
        }
        if let Some(Entry { cwd: Some(cwd), session, .. }) = entry {
            let named = || path.file_stem().unwrap_or_default().to_string_lossy().into();
            // A path from another system must not be read as one below the current folder.
            return Ok(Ok((session.unwrap_or_else(named), Path::new("/").join(cwd))));
        }
    }
    Ok(Err(reason))
}
