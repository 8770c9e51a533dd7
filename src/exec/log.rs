//! A log of what a scope's programs print, with no secret in it. Of a long one, it keeps the
//! beginning and the end.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use crate::system::files;
use crate::text::redact::Redactor;

/// A program that prints in a loop must not fill the disk.
const HEAD_BYTES: usize = 64 << 20;
const TAIL_BYTES: usize = 1 << 20;

pub struct Log<'a> {
    file: File,
    redactor: &'a Redactor,
    printed: usize,
    /// It is written when the log is dropped.
    tail: VecDeque<String>,
    tail_bytes: usize,
}

impl<'a> Log<'a> {
    pub fn append_to(path: &Path, redactor: &'a Redactor) -> Result<Self> {
        let file = files::append_to(path)?;
        Ok(Self { file, redactor, printed: 0, tail: VecDeque::new(), tail_bytes: 0 })
    }

    /// A line that is JSON stays JSON.
    pub fn write(&mut self, line: &str) -> io::Result<()> {
        match self.printed > HEAD_BYTES {
            true => self.write_clean(line),
            false => self.write_clean(&self.redactor.redact_line(line)),
        }
    }

    /// For a line that has been redacted.
    pub fn write_clean(&mut self, line: &str) -> io::Result<()> {
        self.printed += line.len() + 1;
        if self.printed <= HEAD_BYTES {
            return self.file.write_all(format!("{line}\n").as_bytes());
        }
        self.tail.push_back(line.into());
        self.tail_bytes += line.len() + size_of::<String>();
        while let Some(old) = self.tail.pop_front_if(|_| self.tail_bytes > TAIL_BYTES) {
            self.tail_bytes -= old.len() + size_of::<String>();
        }
        Ok(())
    }
}

impl Drop for Log<'_> {
    fn drop(&mut self) {
        if self.printed > HEAD_BYTES {
            let tail = self.tail.iter().map(|line| self.redactor.redact_line(line) + "\n");
            let tail: String = tail.collect();
            // The run has its result by now.
            let _ = write!(self.file, "[cut at 64 MiB; it ended with:]\n{tail}");
        }
    }
}
