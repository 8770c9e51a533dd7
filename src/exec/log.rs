//! A log of what a scope's programs print, with no secret in it.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use crate::system::files;
use crate::text::redact::Redactor;

pub struct Log<'a> {
    file: File,
    redactor: &'a Redactor,
}

impl<'a> Log<'a> {
    pub fn append_to(path: &Path, redactor: &'a Redactor) -> Result<Self> {
        Ok(Self { file: files::append_to(path)?, redactor })
    }

    /// A line that is JSON stays JSON.
    pub fn write(&mut self, line: &str) -> io::Result<()> {
        self.file.write_all(format!("{}\n", self.redactor.redact_line(line)).as_bytes())
    }
}
