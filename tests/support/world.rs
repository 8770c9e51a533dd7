//! A world for one test: a scratch home, a real git repository with a failing check, and stand-ins
//! for the agent and gh. Nothing of the real environment gets in.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::process::{Ran, wait_until};

pub const YONABE: &str = env!("CARGO_BIN_EXE_yonabe");
pub const CHECK: &str = "sh tests/check.sh";

const TOOLS: [&str; 25] = [
    "tar", "git", "sh", "cat", "env", "wc", "sed", "awk", "ls", "mkdir", "mktemp", "mv", "rm",
    "cp", "ln", "sleep", "grep", "touch", "mkfifo", "head", "chmod", "tr", "basename", "dirname",
    "uname",
];

pub struct World {
    _scratch: tempfile::TempDir,
    pub root: PathBuf,
    pub repo: PathBuf,
    env: Vec<(String, String)>,
}

impl World {
    /// A repository with no remote. The agent is a custom one.
    pub fn new() -> Self {
        // The space is on purpose.
        let scratch = tempfile::Builder::new().prefix("yonabe test ").tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let world = Self { _scratch: scratch, repo: root.join("shop"), root, env: vec![] };
        fs::create_dir_all(world.path("bin")).unwrap();
        for tool in TOOLS {
            symlink(which::which(tool).unwrap(), world.path("bin").join(tool)).unwrap();
        }
        symlink(support_script("agent.sh"), world.path("bin/agent")).unwrap();
        world.write(
            "notify.sh",
            "printf '%s\\n' \"$*\" | tr '\\n' ' ' >> \"$WORLD/notified\"; echo >> \
                 \"$WORLD/notified\"",
        );
        world.write("home/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n");
        world.write("shop/answer.txt", "0\n");
        world.write(
            "shop/tests/check.sh",
            "got=$(cat answer.txt)\n[ $got = 42 ] || { echo \"wanted 42, got $got\"; exit 1; }\n",
        );
        world.git(&["init", "-qb", "main"]);
        world.commit("Start");
        world.night("");
        world
    }

    /// Adds a remote and gh.
    pub fn with_github(self) -> Self {
        let remote = self.path("remote.git");
        self.git(&["clone", "-q", "--bare", ".", remote.to_str().unwrap()]);
        self.git(&["remote", "add", "origin", "https://github.com/acme/shop.git"]);
        self.git(&[
            "config",
            &format!("url.{}.insteadOf", remote.display()),
            "https://github.com/acme/shop.git",
        ]);
        symlink(support_script("gh.sh"), self.path("bin/gh")).unwrap();
        self
    }

    /// Puts the stand-in on PATH as `claude`, and makes that the agent.
    pub fn with_claude(self) -> Self {
        symlink(support_script("agent.sh"), self.path("bin/claude")).unwrap();
        self.night("");
        self
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.set_env(name, value);
        self
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.push((name.into(), value.into()));
    }

    pub fn set_now(&mut self, now: &str) {
        self.set_env("YONABE_NOW", now);
    }

    /// Writes the settings, with `lines` under `[night]`.
    pub fn night(&self, lines: &str) {
        let agent = if self.path("bin/claude").exists() {
            "agent = 'claude'\nsandbox = 'off'"
        } else {
            "agent = 'script'"
        };
        // There is no bubblewrap on this PATH. The suite against real programs has it.
        let sandbox = if lines.contains("check_sandbox") { "" } else { "check_sandbox = 'off'\n" };
        let config = format!(
            "timezone = 'Asia/Tokyo'\n[agents.script]\ncommand = ['agent']\n[night]\n{agent}\n\
             {sandbox}notify_command = ['sh', '{}']\n{lines}\n",
            self.path("notify.sh").display()
        );
        self.write("yonabe/config.toml", &config);
    }

    pub fn notifications(&self) -> Vec<String> {
        fs::read_to_string(self.path("notified"))
            .unwrap_or_default()
            .lines()
            .map(Into::into)
            .collect()
    }

    /// What CI says of a commit on the remote, in GitHub's terms.
    pub fn set_checks(&self, revision: &str, checks: serde_json::Value) {
        let commit = self.remote_git(&["rev-parse", revision]);
        self.write(&format!("checks/{commit}"), &checks.to_string());
    }

    pub fn pr_count(&self) -> usize {
        fs::read_dir(self.path("prs")).map_or(0, Iterator::count)
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: &str, content: &str) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    pub fn write_program(&self, relative: &str, script: &str) {
        // Written by another process: while one of our threads has it open, another's fork inherits
        // the handle, and running it fails as "text file busy".
        let mut shell = self.command("sh");
        shell.args([
            "-c",
            "mkdir -p \"$(dirname \"$1\")\"; printf '#!/bin/sh\\n%s\\n' \"$2\" > \"$1\"",
            "sh",
        ]);
        Ran::of(shell.arg(self.path(relative)).arg(script), "").ok();
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative))
            .unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    pub fn remove(&self, relative: &str) {
        fs::remove_file(self.path(relative)).unwrap();
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .current_dir(&self.repo)
            .env("WORLD", &self.root)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("SAMPLES", sample(""));
        command
            .env("PATH", self.path("bin"))
            .env("HOME", self.path("home"))
            .env("YONABE_HOME", self.path("yonabe"));
        command
            .env("LANG", "en_US.UTF-8")
            .env("GIT_ALLOW_PROTOCOL", "file")
            .envs(self.env.iter().cloned());
        command
    }

    pub fn git(&self, args: &[&str]) -> String {
        Ran::of(self.command("git").args(args), "").ok().stdout.trim().into()
    }

    pub fn remote_git(&self, args: &[&str]) -> String {
        self.git(&[&["--git-dir", self.path("remote.git").to_str().unwrap()], args].concat())
    }

    pub fn pushed_branches(&self) -> String {
        self.remote_git(&["for-each-ref", "--format=%(refname:short)"])
    }

    /// Runs a script in the repository, as the person.
    pub fn sh(&self, script: &str) -> String {
        Ran::of(self.command("sh").args(["-ec", script]), "").ok().stdout.trim().into()
    }

    pub fn commit(&self, message: &str) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", message]);
    }

    /// Kills those of this world's processes whose arguments are meant, and counts them.
    pub fn kill_processes(&self, is_meant: impl Fn(&[&str]) -> bool) -> usize {
        let mark = format!("WORLD={}", self.root.display());
        let mut system = sysinfo::System::new().unwrap();
        let always = sysinfo::UpdateKind::Always;
        let detail = sysinfo::ProcessRefreshKind::nothing().without_tasks();
        let detail = detail.with_environ(always).with_cmd(always);
        system.refresh_processes_specifics(sysinfo::ProcessesToUpdate::All, true, detail);
        let ours = system.processes().values().filter(|process| {
            let args: Vec<&str> = process.cmd().iter().filter_map(|arg| arg.to_str()).collect();
            process.environ().iter().any(|entry| *entry == *mark) && is_meant(&args)
        });
        let ours: Vec<_> = ours.collect();
        // Otherwise a parent could outlive its child for long enough to record a fault.
        for process in &ours {
            process.kill_with(sysinfo::Signal::Stop);
        }
        ours.iter().filter(|process| process.kill()).count()
    }

    pub fn wait_for_file(&self, relative: &str) {
        wait_until(relative, || self.path(relative).exists());
    }
}

fn support_script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/support").join(name)
}

pub fn sample(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(relative)
}
