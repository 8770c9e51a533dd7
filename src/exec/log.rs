//! A log of what a scope's programs print, with no secret in it.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use crate::system::files;
use crate::text::redact::{KeyBlock, Redactor};

pub struct Log<'a> {
    file: File,
    redactor: &'a Redactor,
    key: KeyBlock,
}

impl<'a> Log<'a> {
    pub fn append_to(path: &Path, redactor: &'a Redactor) -> Result<Self> {
        Ok(Self { file: files::append_to(path)?, redactor, key: KeyBlock::default() })
    }

    /// A line that is JSON stays JSON.
    pub fn write(&mut self, line: &str) -> io::Result<()> {
        if self.key.hides(line) {
            return Ok(());
        }
        self.file.write_all(format!("{}\n", self.redactor.redact_line(line)).as_bytes())
    }
}
