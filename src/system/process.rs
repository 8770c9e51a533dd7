//! Running a short-lived program with a time limit.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};
use wait_timeout::ChildExt;

use super::sweep::{self, signal_group};
use crate::text::{message, tr, when};

/// Set when we are started from a git hook or alias; they would aim every git at that repository.
const GIT_LOCATION: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];

/// A command in its own process group that cannot ask anyone anything.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.process_group(0).stdin(Stdio::null());
    command
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("GCM_INTERACTIVE", "never")
        .env("GH_PROMPT_DISABLED", "1");
    for name in GIT_LOCATION {
        command.env_remove(name);
    }
    sweep::mark_as_tool(&mut command);
    command
}

pub struct Output {
    pub status: ExitStatus,
    /// Rewound, for output that is too large to hold.
    pub stdout: File,
    pub stderr: String,
}

impl Output {
    /// Standard output without its final newline.
    pub fn text(mut self) -> Result<String> {
        let mut text = read_lossy(&mut self.stdout)?;
        text.truncate(text.trim_end_matches('\n').len());
        Ok(text)
    }

    /// An error that quotes the program, unless it succeeded.
    pub fn or_error(mut self, what: &str) -> Result<Self> {
        if self.status.success() {
            return Ok(self);
        }
        // A git hook explains its refusal on stdout.
        let printed = read_lossy(&mut self.stdout)?;
        let last_lines: Vec<&str> = printed.lines().rev().take(10).collect();
        match last_lines
            .into_iter()
            .rev()
            .chain([self.stderr.as_str()])
            .collect::<Vec<_>>()
            .join("\n")
            .trim()
        {
            "" => bail!(message!("{what} failed ({})", "{what} が失敗しました（{}）", self.status)),
            complaint => {
                bail!(message!("{what} failed: {complaint}", "{what} が失敗しました: {complaint}"))
            }
        }
    }
}

/// How a shell command went, as kept in records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellRun {
    /// `None` if it was killed.
    pub exit_code: Option<i32>,
    pub timed_out: bool,
    pub seconds: f64,
    /// The redacted end of its output.
    pub output: String,
}

impl ShellRun {
    pub fn passed(&self) -> bool {
        self.exit_code == Some(0) && !self.timed_out
    }

    /// How it ended, in words.
    pub fn result(&self) -> String {
        let time = when::length(self.seconds);
        match self.exit_code {
            _ if self.timed_out => tr!("timed out after {time}", "{time}で時間切れ"),
            Some(0) => tr!("passed ({time})", "成功（{time}）"),
            Some(code) => {
                tr!("failed with exit code {code} ({time})", "失敗、終了コード {code}（{time}）")
            }
            None => tr!("was killed ({time})", "強制終了（{time}）"),
        }
    }
}

/// Runs `command` to its end. Output goes to files, not pipes, so that neither a full pipe nor a
/// grandchild that keeps one open can make us wait.
pub fn capture(command: &mut Command, limit: Duration) -> Result<Output> {
    let program = command.get_program().to_string_lossy().into_owned();
    let mut stdout = scratch_file()?;
    let mut stderr = scratch_file()?;
    command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command
        .spawn()
        .with_context(|| message!("cannot run {program}", "{program} を実行できません"))?;
    let Some(status) = child.wait_timeout(limit)? else {
        // TERM first: it lets git remove its lock files.
        signal_group(Pid::from_child(&child), Signal::TERM);
        child.wait_timeout(Duration::from_secs(2))?;
        signal_group(Pid::from_child(&child), Signal::KILL);
        child.wait()?;
        bail!(message!(
            "{program} did not finish in {} s",
            "{program} が {} 秒以内に終了しませんでした",
            limit.as_secs()
        ));
    };
    stdout.rewind()?;
    stderr.rewind()?;
    Ok(Output { status, stdout, stderr: read_lossy(&mut stderr)? })
}

/// `content` as a standard input that ends by itself.
pub fn input(content: impl AsRef<[u8]>) -> Result<File> {
    let mut file = scratch_file()?;
    file.write_all(content.as_ref())?;
    file.rewind()?;
    Ok(file)
}

/// Where `program` is on PATH. Symlinks stay unresolved: their targets change with upgrades.
pub fn find(program: impl AsRef<OsStr>) -> Option<PathBuf> {
    which::which(program).ok()
}

/// This binary, by its name on PATH if it has one.
pub fn own_path() -> Result<PathBuf> {
    let real = std::env::current_exe().with_context(|| {
        message!("cannot find yonabe's own path", "yonabe 自身のパスがわかりません")
    })?;
    let on_path =
        find("yonabe").filter(|found| found.canonicalize().ok() == real.canonicalize().ok());
    Ok(on_path.unwrap_or(real))
}

/// What to type in a shell to run this binary.
pub fn own_name() -> Result<String> {
    let path = own_path()?;
    let is_on_path = find("yonabe").is_some_and(|found| found == path);
    Ok(if is_on_path {
        "yonabe".into()
    } else {
        shell_words::quote(&path.to_string_lossy()).into()
    })
}

fn scratch_file() -> Result<File> {
    tempfile::tempfile()
        .with_context(|| message!("cannot create a temporary file", "一時ファイルを作れません"))
}

fn read_lossy(file: &mut File) -> Result<String> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
