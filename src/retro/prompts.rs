//! The `prompts` and `timed_transcripts` tables: when the person spoke to an agent, without the
//! words. An agent may delete a transcript after 30 days, so the times are copied at the first
//! chance.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use crate::agent::transcript_event::{Ended, TranscriptEvent, Voice};
use crate::agent::transcripts;
use crate::config::Paths;
use crate::store::{self, Db, Millis, key_value};
use crate::system::process;

const SAVED_ON: &str = "prompts_saved_on";

/// Saves from `place`, or else from the agents' own folders. Returns what could not be read.
pub fn save(db: &Db, paths: &Paths, place: Option<&Path>) -> Result<Vec<String>> {
    let (transcripts, mut unreadable) = transcripts::find(place);
    for path in transcripts {
        let name = path.to_string_lossy();
        let bytes = path.metadata().map_or(0, |file| file.len() as i64);
        let sql = "SELECT 1 FROM timed_transcripts WHERE path = ?1 AND bytes = ?2";
        if store::row(db, sql, params![name, bytes], |_| Ok(()))?.is_some() {
            continue;
        }
        match times_in(&path, paths) {
            Err(error) => unreadable.push(format!("{name}: {error}")),
            Ok((session, times)) => store::atomically(db, || {
                // A forked conversation repeats the times of its original, which was read first.
                for at in times {
                    store::change(
                        db,
                        "INSERT OR IGNORE INTO prompts (at, session) VALUES (?1, ?2)",
                        params![Millis(at), session],
                    )?;
                }
                store::change(
                    db,
                    "REPLACE INTO timed_transcripts (path, bytes) VALUES (?1, ?2)",
                    params![name, bytes],
                )
                .map(drop)
            })?,
        }
    }
    Ok(unreadable)
}

/// The same, at most once a day.
pub fn save_daily(db: &Db, paths: &Paths, now: Timestamp) -> Result<()> {
    if key_value::set(db, SAVED_ON, &now.strftime("%F").to_string())? {
        save(db, paths, None)?;
    }
    Ok(())
}

/// For `start`, which cannot wait, and may be the only command that a person uses.
pub fn save_once_in_background(db: &Db) -> Result<()> {
    if transcripts::folders().iter().any(|folder| folder.exists())
        && key_value::get(db, SAVED_ON)?.is_none()
    {
        let mut command = process::command(std::env::current_exe()?);
        command
            .args(["retro", "--save-times"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(drop)?;
    }
    Ok(())
}

/// Each time with its conversation.
pub fn between(db: &Db, from: Timestamp, until: Timestamp) -> Result<Vec<(Timestamp, String)>> {
    let sql = "SELECT at, session FROM prompts WHERE at BETWEEN ?1 AND ?2";
    store::rows(db, sql, [Millis(from), Millis(until)], |row| {
        Ok((row.get::<_, Millis>(0)?.0, row.get(1)?))
    })
}

fn times_in(path: &Path, paths: &Paths) -> std::io::Result<(String, Vec<Timestamp>)> {
    let mut session = None;
    let mut times = vec![];
    let mut is_attended = false;
    for line in BufReader::new(File::open(path)?).split(b'\n') {
        let Some(entry) = transcripts::read(&line?, &|_| false) else { continue };
        let is_unattended = |event: &TranscriptEvent| match event {
            TranscriptEvent::Opening(voice) => *voice != Voice::Typed,
            _ => false,
        };
        let is_ours =
            times.is_empty() && entry.cwd.is_some_and(|folder| paths.is_our_workplace(&folder));
        if is_ours || entry.events.iter().any(is_unattended) {
            break;
        }
        session = session.or(entry.session);
        for event in entry.events {
            let is_persons = match event {
                TranscriptEvent::Prompt(_, Voice::Other) => false,
                TranscriptEvent::Prompt(_, voice) => {
                    is_attended = voice == Voice::Typed;
                    is_attended
                }
                TranscriptEvent::PersonRan(_) => true,
                // A signal interrupts a headless run with the same line.
                TranscriptEvent::Interrupt
                | TranscriptEvent::Result { ended: Ended::Rejected(_), .. } => is_attended,
                _ => false,
            };
            times.extend(entry.at.filter(|_| is_persons));
        }
    }
    Ok((session.unwrap_or_else(|| path.to_string_lossy().into()), times))
}
