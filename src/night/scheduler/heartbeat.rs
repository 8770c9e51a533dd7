//! Signs of life from ticks and running slices. Where they pause, the machine slept.
//!
//! They go to a plain file, unsynced, so that an idle tick stays cheap.

use std::io::Write;

use anyhow::Result;
use jiff::Timestamp;

use crate::config::Paths;
use crate::system::{clock, files};

/// Set by whatever ticks regularly, so that a tick by hand does not pass for a timer.
pub const TIMER_VARIABLE: &str = "YONABE_TIMER";
/// A quarter of an hour, and some grace.
pub const LONGEST_PAUSE_SECONDS: f64 = 25.0 * 60.0;
const MAX_BYTES: u64 = 512 << 10;

#[derive(Clone, Copy)]
pub struct Beat {
    pub at: Timestamp,
    pub by_timer: bool,
}

/// A beat that cannot be written only makes the morning report a gap.
pub fn beat(paths: &Paths, by_timer: bool) {
    let append = || -> Result<()> {
        let mut file = files::append_to(&paths.heartbeats())?;
        if file.metadata()?.len() > MAX_BYTES {
            let old = files::read_text(&paths.heartbeats())?.unwrap_or_default();
            file.set_len(0)?;
            file.write_all(old[old.len() / 2..].split_once('\n').unwrap_or_default().1.as_bytes())?;
        }
        Ok(file.write_all(
            format!("{} {}\n", clock::now().as_second(), u8::from(by_timer)).as_bytes(),
        )?)
    };
    let _ = append();
}

pub fn started_by_timer() -> bool {
    std::env::var_os(TIMER_VARIABLE).is_some()
}

/// Those up to now, oldest first.
pub fn all(paths: &Paths) -> Vec<Beat> {
    let text = files::read_text(&paths.heartbeats()).ok().flatten().unwrap_or_default();
    let read = |(at, by_timer): (&str, &str)| {
        Some(Beat { at: Timestamp::from_second(at.parse().ok()?).ok()?, by_timer: by_timer == "1" })
    };
    let mut beats: Vec<Beat> = text
        .lines()
        .filter_map(|line| read(line.split_once(' ')?))
        .filter(|beat| beat.at <= clock::now())
        .collect();
    beats.sort_by_key(|beat| beat.at);
    beats
}
