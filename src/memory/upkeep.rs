//! The work that is too slow for a hook: long transcripts, embeddings and grades.

use std::process::Stdio;

use anyhow::Result;

use super::embed::Embedder;
use super::learn::capture::Live;
use super::learn::grading;
use super::recall::Searcher;
use super::tables::{bookmarks, lessons, passes, remarks, scopes, vectors};
use super::{Memory, Progress};
use crate::config::{self, Config};
use crate::system::{clock, lock, process, sweep};

const RESTED_SECONDS: f64 = 7.0 * 86_400.0;

/// Whether new experiences leave anything to do.
pub fn is_needed(config: &Config) -> bool {
    config.memory.embedder != config::Embedder::Builtin || config.memory.use_llm_evaluation
}

/// Starts `yonabe memory upkeep`, which outlives us. It first reads `unfinished`, if that is given.
pub fn start(unfinished: Option<(&Live, bool)>) -> Result<()> {
    let mut command = process::command(std::env::current_exe()?);
    sweep::unmark(&mut command);
    command.args(["memory", "upkeep"]).stdout(Stdio::null()).stderr(Stdio::null());
    if let Some((live, has_ended)) = unfinished {
        command.arg("--project").arg(live.folder).args(has_ended.then_some("--ended"));
        command.arg("--").arg(&live.transcript).arg(live.session);
    }
    Ok(command.spawn().map(drop)?)
}

impl<'a> Memory<'a> {
    /// Embeds and grades what waits, unless another process is at it.
    pub fn see_to_upkeep(&self) -> Result<()> {
        let Some(_only_one) = lock::try_hold(&self.paths.upkeep_lock())? else { return Ok(()) };
        let embedded = self.embed_waiting(None).map(drop);
        if self.settings().use_llm_evaluation {
            grading::catch_up(self)?;
            // More may have come while the model was thinking.
            return embedded.and_then(|()| self.embed_waiting(None).map(drop));
        }
        embedded
    }

    /// Gives every situation a vector of the present embedder's, and returns a searcher with that.
    /// Only with `progress`, which is to say for a person, is a missing model downloaded.
    pub fn embed_waiting(&'a self, progress: Option<Progress>) -> Result<Searcher<'a>> {
        let embedder = Embedder::prepared(self, progress)?;
        if let Some(embedder) = &embedder {
            vectors::catch_up(self, embedder, progress.unwrap_or(&|_, _, _| {}))?;
        }
        Ok(self.patient_searcher(embedder))
    }

    /// Deletes what has expired in any project.
    pub fn sweep(&self) -> Result<()> {
        // Nothing is deleted in a rehearsal.
        if clock::is_shifted() {
            return Ok(());
        }
        self.write(|writer| {
            for usage in scopes::all(&self.db)? {
                writer.prune(usage.scope)?;
                passes::prune(self, usage.scope)?;
            }
            remarks::remove_expired(&self.db)?;
            lessons::remove_expired(self)?;
            bookmarks::clear_rested(&self.db, clock::after(clock::now(), -RESTED_SECONDS))
        })
    }

    pub fn cache_bytes(&self) -> Result<i64> {
        vectors::cache_bytes(&self.db)
    }
}
