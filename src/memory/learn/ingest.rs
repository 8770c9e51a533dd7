//! Learning from the transcripts that are already on disk.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::capture::{self, Delta};
use super::describe::Describer;
use crate::agent::transcripts;
use crate::memory::tables::bookmarks::{self, Bookmark};
use crate::memory::tables::scopes;
use crate::memory::{Memory, Progress};
use crate::text::{ProblemKind, tr};

/// A transaction this large is over before a hook gives up waiting for it.
const BATCH_BYTES: u64 = 16 << 20;
/// An older conversation will hardly be resumed, so its last turns are not kept at hand.
const RESUMABLE: Duration = Duration::from_secs(7 * 86_400);
/// The line that names the folder is among the first.
const HEADER_LINES: usize = 200;

#[derive(Default, Serialize)]
pub struct Report {
    pub transcripts: usize,
    /// Those with something new.
    pub read: usize,
    pub added: usize,
    pub corrections: usize,
    /// Empty ones, our own runs, and those of other projects or with memory off.
    pub skipped: usize,
    pub broken_lines: usize,
    pub unreadable: Vec<String>,
}

impl Memory<'_> {
    /// Reads `place`, or else the agents' own folders. With `project`, it reads that project's, and
    /// adopts those in `place` whose folder is gone.
    pub fn ingest(
        &self,
        place: Option<&Path>,
        project: Option<&Path>,
        progress: Progress,
    ) -> Result<Report> {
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
            match self.delta_of(path, project, place.is_some(), &describer, &mut report) {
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
        project: Option<&Path>,
        adopts: bool,
        describer: &Describer,
        report: &mut Report,
    ) -> Result<Option<Delta>> {
        if bookmarks::peek(&self.db, path)?
            .is_some_and(|(scope, offset)| scope.is_some() && offset == capture::length(path))
        {
            return Ok(None);
        }
        let Some(bookmark) = self.bookmark_for(path, project, adopts)? else {
            report.skipped += 1;
            return Ok(None);
        };
        let mut delta = self.read(bookmark, true, None, describer)?;
        if path.metadata()?.modified()?.elapsed().is_ok_and(|age| age > RESUMABLE) {
            delta.bookmark.episode = delta.bookmark.episode.afresh();
        }
        report.broken_lines += delta.broken;
        Ok(Some(delta))
    }

    fn bookmark_for(
        &self,
        path: &Path,
        project: Option<&Path>,
        adopts: bool,
    ) -> Result<Option<Bookmark>> {
        let Some((session, recorded)) = header(path)? else { return Ok(None) };
        let folder = project.filter(|_| adopts && !recorded.exists()).unwrap_or(&recorded);
        let parent =
            path.parent().filter(|above| above.ends_with("subagents")).and_then(Path::parent);
        let was_off = |path: &Path| {
            Ok::<_, anyhow::Error>(
                bookmarks::peek(&self.db, path)?.is_some_and(|(scope, _)| scope.is_none()),
            )
        };
        if project.is_some_and(|project| scopes::root_of(project) != scopes::root_of(folder))
            || !crate::memory::is_on_for_project(self.config, folder)
            || was_off(path)?
            || parent.map(|parent| was_off(&parent.with_extension("jsonl"))).transpose()?
                == Some(true)
        {
            return Ok(None);
        }
        match bookmarks::get(&self.db, path)? {
            // A slice is learned with its verdict, and a study teaches nothing.
            None if self.paths.is_our_workplace(&recorded) => Ok(None),
            None => {
                let mut bookmark = self.new_bookmark(path, &session, folder)?;
                if !recorded.starts_with(&bookmark.episode.root) || !recorded.exists() {
                    bookmark.episode.root = recorded;
                }
                Ok(Some(bookmark))
            }
            known => Ok(known),
        }
    }

    fn keep_all(&self, batch: Vec<Delta>, report: &mut Report) -> Result<()> {
        self.write(|writer| {
            for delta in batch {
                report.corrections += self.keep(writer, delta)?.unwrap_or(0);
                report.read += 1;
            }
            report.added += writer.added;
            Ok(())
        })
    }
}

/// The conversation's id, and the folder in which it began.
fn header(path: &Path) -> Result<Option<(String, PathBuf)>> {
    for line in BufReader::new(File::open(path)?).split(b'\n').take(HEADER_LINES) {
        if let Some(entry) = transcripts::read(&line?, &|_| false)
            && let Some(cwd) = entry.cwd
        {
            let named = || path.file_stem().unwrap_or_default().to_string_lossy().into();
            // A path from another system must not be read as one below the current folder.
            return Ok(Some((entry.session.unwrap_or_else(named), Path::new("/").join(cwd))));
        }
    }
    Ok(None)
}
