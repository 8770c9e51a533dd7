//! Calling git.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::process::{self, Output};

const LOCAL_LIMIT: Duration = Duration::from_secs(600);
const SIGNING_LIMIT: Duration = Duration::from_secs(20);
const NETWORK_LIMIT: Duration = Duration::from_secs(300);

const SETTINGS: [&str; 6] = [
    "core.fsmonitor=false",
    "core.quotePath=false",
    "gc.auto=0",
    "maintenance.auto=false",
    // A push ignores replacements, so what we check and scan must too.
    "core.useReplaceRefs=false",
    "submodule.recurse=false",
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

    /// A git command with hooks off: in a worktree they can be files that the agent wrote.
    pub fn command<S: AsRef<OsStr>>(&self, args: &[S]) -> Command {
        let mut command = self.bare_command();
        command.args(["-c", "core.hooksPath=/dev/null"]).args(args);
        command
    }

    pub fn output(command: &mut Command) -> Result<Output> {
        process::capture(command, LOCAL_LIMIT)
    }

    /// Standard output, or an error that quotes git.
    pub fn run<S: AsRef<OsStr>>(&self, args: &[S]) -> Result<String> {
        Self::output(&mut self.command(args))?.or_error(&name_of(args))?.text()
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
        output.status.success().then(|| output.text()).transpose()
    }

    /// The entries of a command that was given `-z`.
    pub fn list(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(args)?.split_terminator('\0').map(Into::into).collect())
    }

    /// Runs a command that talks to a remote, without prompts. The person's own hooks run, as
    /// for their own pushes, so call this only in their checkout.
    pub fn remote(&self, args: &[&str]) -> Result<String> {
        let mut command = self.bare_command();
        if std::env::var_os("GIT_SSH").is_none() {
            let ssh = std::env::var("GIT_SSH_COMMAND").ok().or(self.config("core.sshCommand")?);
            let ssh = ssh.as_deref().unwrap_or("ssh");
            command.env("GIT_SSH_COMMAND", format!("{ssh} -o BatchMode=yes -o ConnectTimeout=30"));
        }
        process::capture(command.args(args), NETWORK_LIMIT)?.or_error(&name_of(args))?.text()
    }

    pub fn config(&self, key: &str) -> Result<Option<String>> {
        self.ask(&["config", "--get", key])
    }

    pub fn signs_commits(&self) -> Result<bool> {
        Ok(self
            .ask(&["config", "--type=bool", "commit.gpgSign"])?
            .is_some_and(|signs| signs == "true"))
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
        process::capture(command.stdin(process::input(input)?), limit)?
            .or_error(&name_of(args))?
            .text()
    }

    fn bare_command(&self) -> Command {
        let mut command = process::command("git");
        command.arg("-C").arg(&self.folder).env("LC_ALL", "C").env("GIT_OPTIONAL_LOCKS", "0");
        if let Some(git_dir) = &self.git_dir {
            command.arg("--git-dir").arg(git_dir).arg("--work-tree").arg(&self.folder);
        }
        for setting in SETTINGS.into_iter().chain(self.settings.iter().map(String::as_str)) {
            command.args(["-c", setting]);
        }
        command.envs(self.variables.iter().cloned());
        command
    }
}

fn name_of<S: AsRef<OsStr>>(args: &[S]) -> String {
    let mut words = args.iter().map(|arg| arg.as_ref().to_string_lossy());
    let subcommand = words.find(|word| !word.starts_with('-') && !word.contains('='));
    format!("git {}", subcommand.unwrap_or_default())
}
