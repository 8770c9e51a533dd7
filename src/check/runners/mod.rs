//! Learning each test's result from the runners that a check starts, whatever starts them.
//!
//! Python's and JavaScript's runners load a hook that the environment names, which writes a report.
//! Go's and Rust's are asked to name each test, and their output is read.

mod cargo;
mod go;
mod hooks;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use self::hooks::Hooks;
pub use self::hooks::allowing_hooks;
use super::clues::Clues;
use super::results::{ALL_TESTS, CheckResult, Sightings};
use super::{Suite, junit, screenshots};
use crate::system::process::ShellRun;
use crate::text::redact::Redactor;
use crate::text::{names, plain};

/// Follows one run of a check.
pub struct Listener<'a> {
    suite: &'a Suite<'a>,
    folder: &'a Path,
    hooks: Hooks,
    go: go::Reader,
    cargo: cargo::Reader,
    seen: Sightings,
    clues: Clues,
}

impl<'a> Listener<'a> {
    pub fn start(suite: &'a Suite, folder: &'a Path, command: &mut Command) -> Result<Self> {
        if let Some(glob) = suite.junit {
            junit::remove_matching(folder, glob)?;
        }
        Ok(Self {
            suite,
            folder,
            hooks: Hooks::install(suite, folder, command)?,
            go: go::Reader::default(),
            cargo: cargo::Reader::default(),
            seen: Sightings::default(),
            clues: Clues::default(),
        })
    }

    /// Returns whether the line is the check's own, and not one that we asked for.
    pub fn read(&mut self, line: &str) -> bool {
        self.clues.read(line);
        self.cargo.read(line, &mut self.seen);
        self.go.read(line, &mut self.seen) && !self.hooks.is_named_in(line)
    }

    pub fn finish(mut self, run: ShellRun, redactor: &Redactor) -> Result<CheckResult> {
        let copies = self.hooks.copied_outputs();
        if !copies.is_empty() {
            // What came through the check may have been filtered or cut.
            self.seen = Sightings::default();
        }
        for copy in copies {
            let mut go = go::Reader::default();
            let mut cargo = cargo::Reader::default();
            for line in BufReader::new(File::open(copy)?).split(b'\n') {
                let line = plain::inert(&String::from_utf8_lossy(&line?));
                cargo.read(&line, &mut self.seen);
                go.read(&line, &mut self.seen);
            }
        }
        let imports = self.hooks.collect(&mut self.seen)?;
        if let Some(glob) = self.suite.junit {
            self.seen.add_unseen(junit::read_matching(self.folder, glob)?);
        }
        let mut result = self.seen.into_result(run, self.clues, |name| {
            redactor.redact(&name.replace(&*self.folder.to_string_lossy(), ".")).into_owned()
        });
        result.imports = imports;
        if let Some(wanted) = self.suite.screenshots {
            let [started, playwright] = self.hooks.start_marks();
            let found = screenshots::collect(wanted, self.folder, &started, &playwright)?;
            let clean = |name: &str| redactor.redact(&plain::inert(&names::escaped(name))).into();
            result.screenshots =
                found.into_iter().map(|(name, file)| (clean(&name), file)).collect();
        }
        if !result.run.passed() && result.red().is_empty() && result.clues.has_build_error() {
            result.load_errors.insert(ALL_TESTS.into());
        }
        Ok(result)
    }
}
