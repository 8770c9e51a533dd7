//! The environment of the agent, setup and check: ours, less the means to act as the person on GitHub.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::agent::OUTER_AGENT;
use crate::text::redact;

const GITHUB_LOGIN: [&str; 5] =
    ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_CONFIG_DIR"];
const KEY_AGENTS: [&str; 4] = ["SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_ASKPASS", "GIT_ASKPASS"];

#[derive(Clone)]
pub struct Environment {
    removed: Vec<OsString>,
    added: Vec<(&'static str, OsString)>,
    git_config: Vec<(String, String)>,
}

impl Environment {
    /// Withholds credentials and the variables in `also`, except those in `pass_env`. `scratch`
    /// is a private folder.
    pub fn withholding(also: &[&str], pass_env: &[String], scratch: &Path) -> Self {
        let passed = |name: &str| pass_env.iter().any(|passed| passed == name);
        let withheld = |name: &str, value: &str| {
            let github = name.contains("GITHUB") || name.split('_').any(|word| word == "GH");
            [&GITHUB_LOGIN[..], &KEY_AGENTS, &OUTER_AGENT, also].concat().contains(&name)
                || github && name.split('_').any(|word| ["TOKEN", "PAT"].contains(&word))
                || !name.starts_with("GIT_CONFIG_") && redact::has_github_token(value)
        };
        let removed = std::env::vars_os().filter(|(name, value)| {
            let name = name.to_string_lossy();
            withheld(&name, &value.to_string_lossy()) && !passed(&name)
        });
        let mut environment = Self {
            removed: removed.map(|(name, _)| name).collect(),
            added: vec![],
            git_config: vec![],
        };
        if !GITHUB_LOGIN.into_iter().any(passed) {
            // A login is also stored in gh's configuration and behind git's credential helpers.
            environment.set("GH_CONFIG_DIR", scratch.join("no-gh-login"));
            environment.git_config.push(("credential.helper".into(), String::new()));
        }
        environment
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.added.push((name, value.into()));
    }

    pub fn put_first_on_path(&mut self, folder: PathBuf) {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let joined = std::env::join_paths([folder].into_iter().chain(std::env::split_paths(&path)));
        self.set("PATH", joined.unwrap_or(path));
    }

    /// Adds the git settings in `file` for one repository only, so that the project's own tests
    /// can still make and push theirs.
    pub fn include_git_config(&mut self, git_dir: &Path, file: &Path) {
        let pattern = super::worktree::literal_pattern(&git_dir.to_string_lossy());
        self.git_config
            .push((format!("includeIf.gitdir:{pattern}.path"), file.to_string_lossy().into()));
    }

    /// Whether `name` is set here and will not be passed on.
    pub fn withholds(&self, name: &str) -> bool {
        self.removed.iter().any(|removed| removed == name)
    }

    pub fn apply_to(&self, command: &mut Command) {
        for name in &self.removed {
            command.env_remove(name);
        }
        command.envs(self.added.iter().cloned());
        let inherited: usize = std::env::var("GIT_CONFIG_COUNT")
            .ok()
            .and_then(|count| count.parse().ok())
            .unwrap_or(0);
        for (index, (key, value)) in (inherited..).zip(&self.git_config) {
            command
                .env(format!("GIT_CONFIG_KEY_{index}"), key)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command.env("GIT_CONFIG_COUNT", (inherited + self.git_config.len()).to_string());
    }
}
