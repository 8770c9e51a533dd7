//! A slice's folder: its logs, and the files through which runner and agent talk.

use std::fs;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::agent::{self, Detail};
use crate::config::Paths;
use crate::exec::Scope;
use crate::memory::learn::night_results;
use crate::system::files;
use crate::task::slices::Report;
use crate::text::plain;
use crate::text::redact::Redactor;

/// Names the folder, and marks a process as being inside a slice.
const VARIABLE: &str = "YONABE_SLICE";

const MAX_REPORT_BYTES: u64 = 1 << 20;
const MAX_TEXT_CHARS: usize = 4000;
const MAX_EVIDENCE: usize = 20;
const MAX_REPLIES: usize = 200;

pub struct SliceDir(PathBuf);

impl SliceDir {
    pub fn of(paths: &Paths, task: &str, number: u32) -> Self {
        Self(paths.task_logs(task).join(number.to_string()))
    }

    /// The slice that this process runs in, if any.
    pub fn around_us() -> Option<Self> {
        std::env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(|path| Self(path.into()))
    }

    /// Lets the programs of `scope` know that they are in this slice of `task`.
    pub fn announce(&self, task: &str, scope: &mut Scope) {
        scope.environment.set(VARIABLE, self.path());
        scope.environment.set("YONABE_TASK_ID", task);
    }

    pub fn belongs_to(&self, task: &str) -> bool {
        self.0.parent().is_some_and(|logs| logs.ends_with(task))
    }

    /// The name under which memory knows this slice.
    pub fn conversation(&self) -> Option<String> {
        let mut names = self.0.iter().rev().map(|name| name.to_str());
        let number = names.next()??.parse().ok()?;
        let task = names.next()??;
        Some(night_results::conversation_of(task, number))
    }

    /// Tells the hook whose memory to search. The worktree's own link is the agent's to write.
    pub fn name_repository(&self, repo: &Path) -> Result<()> {
        files::write_atomically(&self.0.join("repository"), repo.as_os_str().as_encoded_bytes())
    }

    pub fn repository(&self) -> Option<PathBuf> {
        fs::read_to_string(self.0.join("repository")).ok().map(Into::into)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The logs in the order in which they are written: setup, agent, check.
    pub fn logs(&self) -> [PathBuf; 3] {
        [self.setup_log(), self.agent_log(), self.check_log()]
    }

    pub fn setup_log(&self) -> PathBuf {
        self.0.join("setup.log")
    }

    pub fn agent_log(&self) -> PathBuf {
        self.0.join("agent.log")
    }

    pub fn check_log(&self) -> PathBuf {
        self.0.join("check.log")
    }

    /// The only part that the sandbox lets the agent write.
    pub fn outbox(&self) -> PathBuf {
        self.0.join("outbox")
    }

    /// Removes the temporary folders that a runner has left when it died.
    pub fn clear_temp(&self) {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        for entry in entries.filter(|it| it.file_name().as_encoded_bytes().starts_with(b"tmp-")) {
            // What stays goes with the logs.
            let _ = files::remove(&entry.path());
        }
    }

    /// The output of the runs for `yonabe check`.
    pub fn trial_log(&self) -> PathBuf {
        self.0.join("trial.log")
    }

    /// Has the answers to `yonabe check`. It exists while the runner listens.
    pub fn answers(&self) -> PathBuf {
        self.0.join("answers")
    }

    /// The log of an agent that only reads: the reviewer, or the weekly job.
    pub fn review_log(&self) -> PathBuf {
        self.0.join("review.log")
    }

    /// A message there is passed to the agent by the hook, after its next tool call.
    pub fn wrap_up_file(&self) -> PathBuf {
        self.0.join("wrap-up")
    }

    /// That message, for as long as the agent has not reported.
    pub fn wrap_up_request(&self) -> Option<String> {
        fs::read_to_string(self.wrap_up_file()).ok().filter(|_| !self.report_file().exists())
    }

    pub fn write_report(&self, report: &Report) -> Result<()> {
        files::write_atomically(
            &self.report_file(),
            serde_json::to_vec(&tidy(report.clone(), &Redactor::default()))?,
        )
    }

    /// Reads the report as untrusted input: the agent may have put anything there.
    pub fn read_report(&self, redactor: &Redactor) -> Result<Option<Report>, Detail> {
        let file = match files::open_plain(&self.report_file()) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened.map_err(|_| Detail::ReportIsNoFile)?,
        };
        if !file.metadata().is_ok_and(|file| file.len() <= MAX_REPORT_BYTES) {
            return Err(Detail::ReportIsNoFile);
        }
        // serde's message would quote the file.
        let report = serde_json::from_reader(std::io::BufReader::new(file.take(MAX_REPORT_BYTES)));
        Ok(Some(tidy(report.map_err(|_| Detail::ReportIsForeign)?, redactor)))
    }

    fn report_file(&self) -> PathBuf {
        self.outbox().join("report.json")
    }
}

/// `report` redacted, without control characters, and within our limits.
pub fn tidy(mut report: Report, redactor: &Redactor) -> Report {
    let clean = |text: &mut String| {
        *text =
            plain::head(&redactor.redact(&plain::inert(text.trim())), MAX_TEXT_CHARS).into_owned();
    };
    match &mut report {
        Report::Done(claim) => {
            claim.evidence.truncate(MAX_EVIDENCE);
            claim.evidence.iter_mut().chain([&mut claim.summary]).for_each(clean);
            claim.replies.truncate(MAX_REPLIES);
            claim.reason.iter_mut().chain(&mut claim.replies).for_each(clean);
            claim.reason.take_if(|reason| reason.is_empty());
        }
        Report::Defer(handoff) => {
            handoff.amend.truncate(MAX_EVIDENCE);
            [&mut handoff.reason, &mut handoff.next_step]
                .into_iter()
                .chain(&mut handoff.question)
                .chain(&mut handoff.amend)
                .for_each(clean);
            handoff.question.take_if(|question| question.is_empty());
            handoff.model.take_if(|model| !agent::is_model_name(model));
        }
    }
    report
}
