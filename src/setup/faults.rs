//! The log of what went wrong in hooks, which may show nothing themselves.

use std::io::Write;

use anyhow::Result;
use jiff::Timestamp;

use crate::config::Paths;
use crate::system::{clock, files};
use crate::text::{Language, plain, redact};

const MAX_BYTES: u64 = 256 << 10;

pub fn log(error: &anyhow::Error) {
    let fault = Language::En.scope(|| format!("{error:#}"));
    // There is nowhere left to report a failure to log.
    let _ = append(&plain::headline(&redact::redact(&fault).replace('\n', " "), 500));
}

/// The faults from `since` on, oldest first.
pub fn since(paths: &Paths, since: Timestamp) -> Result<Vec<(Timestamp, String)>> {
    let log = files::read_text(&paths.hook_faults())?.unwrap_or_default();
    let entries = log
        .lines()
        .filter_map(|line| line.split_once(' '))
        .filter_map(|(at, fault)| Some((at.parse().ok()?, fault.into())));
    Ok(entries.filter(|(at, _)| *at >= since).collect())
}

fn append(fault: &str) -> Result<()> {
    let mut log = files::append_to(&Paths::locate()?.hook_faults())?;
    if log.metadata()?.len() > MAX_BYTES {
        log.set_len(0)?;
    }
    Ok(log.write_all(format!("{} {fault}\n", clock::now()).as_bytes())?)
}
