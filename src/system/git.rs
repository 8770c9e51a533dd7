//! Calling git.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::process::{self, Output};
use crate::text::names;

const LOCAL_LIMIT: Duration = Duration::from_secs(600);
const SIGNING_LIMIT: Duration = Duration::from_secs(20);
const NETWORK_LIMIT: Duration = Duration::from_secs(300);

/// None of the person's settings may change what our own calls print or do.
const SETTINGS: &[&str] = &[
    "color.diff=false",
    "color.grep=false",
    "color.ui=false",
    // git then streams a larger file, and takes it for binary.
    "core.bigFileThreshold=4m",
    "core.fsmonitor=false",
    // In a worktree, hooks can be or start files that the agent wrote.
    "core.hooksPath=/dev/null",
    "core.ignoreStat=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    // A push ignores replacements, so what we check and scan must too.
    "core.useReplaceRefs=false",
    "diff.autoRefreshIndex=true",
    "diff.ignoreSubmodules=dirty",
    "diff.mnemonicPrefix=false",
    "diff.noprefix=false",
    "diff.orderFile=/dev/null",
    "diff.relative=false",
    "diff.submodule=short",
    "diff.suppressBlankEmpty=false",
    "fetch.pruneTags=false",
    "gc.auto=0",
    "grep.column=false",
    "grep.lineNumber=false",
    "grep.patternType=basic",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "log.follow=false",
    "log.showSignature=false",
    "maintenance.auto=false",
    "merge.autoStash=false",
    "merge.verifySignatures=false",
    "push.gpgSign=false",
    "rerere.enabled=false",
    "submodule.recurse=false",
];
/// The same for their variables.
const UNSET: [&str; 7] = [
    "GIT_CONFIG",
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
];
/// A check on part of the files would prove nothing, and an index is copied as one file.
const PINNED_SETTINGS: [&str; 3] =
    ["core.sparseCheckout=false", "core.splitIndex=false", "core.untrackedCache=false"];

#[derive(Clone, Debug)]
pub struct Git {
    folder: PathBuf,
    git_dir: Option<PathBuf>,
    settings: Vec<String>,
    variables: Vec<(&'static str, OsString)>,
}

impl Git {
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.into(), git_dir: None, settings: vec![], variables: vec![] }
    }

    /// For a folder whose `.git` is somebody else's to write.
    pub fn pinned(folder: &Path, git_dir: &Path) -> Self {
        let settings = PINNED_SETTINGS.map(String::from).into();
        Self { git_dir: Some(git_dir.into()), settings, ..Self::at(folder) }
    }

    pub fn in_folder(&self, folder: &Path) -> Self {
        Self { folder: folder.into(), ..self.clone() }
    }

    /// With an environment variable.
    pub fn with(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// Able to read the objects in another git directory too.
    pub fn with_objects_of(self, git_dir: &Path) -> Self {
        let objects = git_dir.join("objects");
        if !objects.is_dir() {
            return self;
        }
        // Quoted, a colon in it does not start another path.
        let escaped = objects.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
        self.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("\"{escaped}\""))
    }

    /// With a setting, as `key=value`.
    pub fn configured(mut self, setting: String) -> Self {
        self.settings.push(setting);
        self
    }

    pub fn index_file(&self) -> PathBuf {
        self.git_dir.clone().unwrap_or(self.folder.join(".git")).join("index")
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn command<S: AsRef<str>>(&self, args: &[S]) -> Command {
        let mut command = process::command("git");
        command.arg("-C").arg(&self.folder).env("LC_ALL", "C").env("GIT_OPTIONAL_LOCKS", "0");
        if let Some(git_dir) = &self.git_dir {
            command.arg("--git-dir").arg(git_dir).arg("--work-tree").arg(&self.folder);
        }
        for setting in SETTINGS.iter().copied().chain(self.settings.iter().map(String::as_str)) {
            command.args(["-c", setting]);
        }
        for name in UNSET {
            command.env_remove(name);
        }
        command.envs(self.variables.iter().cloned());
        command.args(args.iter().map(|arg| names::path(arg.as_ref())));
        command
    }

    pub fn output(command: &mut Command) -> Result<Output> {
        process::capture(command, LOCAL_LIMIT)
    }

    /// Standard output, or an error that quotes git.
    pub fn run<S: AsRef<str>>(&self, args: &[S]) -> Result<String> {
        text_of(Self::output(&mut self.command(args))?.or_error(&name_of(args))?)
    }

    pub fn run_with_input(&self, args: &[&str], input: &str) -> Result<String> {
        self.feed(args, input, LOCAL_LIMIT)
    }

    /// Like [`Self::run_with_input`], but soon gives up on a passphrase dialog that nobody answers.
    pub fn run_signing(&self, args: &[&str], input: &str) -> Result<String> {
        self.feed(args, input, SIGNING_LIMIT)
    }

    /// Standard output, or `None` if git answers with a failure.
    pub fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        let output = Self::output(&mut self.command(args))?;
        output.status.success().then(|| text_of(output)).transpose()
    }

    /// The entries of a command that was given `-z`.
    pub fn list(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(args)?.split_terminator('\0').map(Into::into).collect())
    }

    /// Runs a command that talks to a remote, without prompts.
    pub fn remote(&self, args: &[&str], input: &str) -> Result<String> {
        let git = self.clone().with("GIT_SSH_COMMAND", self.quiet_ssh()?);
        git.feed(args, input, NETWORK_LIMIT)
    }

    /// The person's command for SSH, asking nothing.
    pub fn quiet_ssh(&self) -> Result<String> {
        let own = std::env::var("GIT_SSH_COMMAND").ok().or(self.config("core.sshCommand")?);
        Ok(match (own, std::env::var("GIT_SSH")) {
            // Such a program may not be OpenSSH.
            (None, Ok(program)) => shell_words::quote(&program).into(),
            (own, _) => {
                format!("{} -o BatchMode=yes -o ConnectTimeout=30", own.as_deref().unwrap_or("ssh"))
            }
        })
    }

    pub fn config(&self, key: &str) -> Result<Option<String>> {
        self.ask(&["config", "--get", key])
    }

    pub fn is_on(&self, key: &str) -> Result<bool> {
        Ok(self.ask(&["config", "--type=bool", key])?.is_some_and(|value| value == "true"))
    }

    /// Replaces `paths`, which have NUL between them, with their versions in `commit`.
    pub fn check_out(&self, commit: &str, paths: &str) -> Result<()> {
        let args = [
            "--literal-pathspecs",
            "checkout",
            commit,
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ];
        self.run_with_input(&args, paths).map(drop)
    }

    /// The commit that `revision` names, if any.
    pub fn resolve(&self, revision: &str) -> Result<Option<String>> {
        self.ask(&[
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])
    }

    pub fn branch_tip(&self, branch: &str) -> Result<Option<String>> {
        self.resolve(&format!("refs/heads/{branch}"))
    }

    /// How many commits `to` has that `from` lacks.
    pub fn count_commits(&self, from: &str, to: &str) -> Result<u32> {
        Ok(self.run(&["rev-list", "--count", &format!("{from}..{to}")])?.parse()?)
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(older == newer || self.ask(&["merge-base", "--is-ancestor", older, newer])?.is_some())
    }

    fn feed(&self, args: &[&str], input: &str, limit: Duration) -> Result<String> {
        let mut command = self.command(args);
        command.stdin(process::input(names::bytes(input))?);
        text_of(process::capture(&mut command, limit)?.or_error(&name_of(args))?)
    }
}

/// Without its final newline. A file's name in it may be in any encoding.
fn text_of(mut output: Output) -> Result<String> {
    let mut bytes = vec![];
    output.stdout.read_to_end(&mut bytes)?;
    let mut text = names::text(&bytes);
    text.truncate(text.trim_end_matches('\n').len());
    Ok(text)
}

fn name_of<S: AsRef<str>>(args: &[S]) -> String {
    let mut words = args.iter().map(AsRef::as_ref);
    let subcommand = words.find(|word| !word.starts_with('-') && !word.contains('='));
    format!("git {}", subcommand.unwrap_or_default())
}
