//! The environment of an agent, setup and check: ours, less the means to act as the person.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::agent;
use crate::text::redact;

const GITHUB_LOGIN: [&str; 5] =
    ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_CONFIG_DIR"];
const KEY_AGENTS: [&str; 4] = ["SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_ASKPASS", "GIT_ASKPASS"];
/// Tells a yonabe in there that its caller is not the person.
const UNATTENDED: &str = "YONABE_UNATTENDED";

#[derive(Clone)]
pub struct Environment {
    removed: Vec<OsString>,
    added: Vec<(&'static str, OsString)>,
    git_config: Vec<(String, String)>,
}

/// Whether this process runs in a scope, and so must not change the person's data.
pub fn is_unattended() -> bool {
    std::env::var_os(UNATTENDED).is_some_and(|value| !value.is_empty())
}

impl Environment {
    /// Withholds credentials and the variables in `also`, except those in `pass_env`.
    pub(super) fn new(also: &[&str], pass_env: &[String], scratch: &Path) -> Self {
        let passed = |name: &str| pass_env.iter().any(|passed| passed == name);
        let outer_agent: Vec<&str> = agent::layouts(|layout| layout.session_variables).collect();
        let named = [&GITHUB_LOGIN[..], &KEY_AGENTS, &outer_agent, also].concat();
        let withheld = |name: &str, value: &str| {
            let github = name.contains("GITHUB") || name.split('_').any(|word| word == "GH");
            named.contains(&name)
                || github && name.split('_').any(|word| ["TOKEN", "PAT"].contains(&word))
                || !name.starts_with("GIT_CONFIG_") && redact::has_github_token(value)
        };
        let removed = std::env::vars_os().filter(|(name, value)| {
            let name = name.to_string_lossy();
            withheld(&name, &value.to_string_lossy()) && !passed(&name)
        });
        let mut environment = Self {
            removed: removed.map(|(name, _)| name).collect(),
            added: vec![(UNATTENDED, "1".into())],
            git_config: vec![],
        };
        if !GITHUB_LOGIN.into_iter().any(passed) {
            // A login is also stored in gh's configuration and behind git's credential helpers.
            environment.set("GH_CONFIG_DIR", scratch.join("no-gh-login"));
            environment.set_git_config("credential.helper".into(), String::new());
        }
        environment
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.added.push((name, value.into()));
    }

    pub fn set_git_config(&mut self, key: String, value: String) {
        self.git_config.push((key, value));
    }

    pub fn put_first_on_path(&mut self, folder: PathBuf) {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let joined = std::env::join_paths([folder].into_iter().chain(std::env::split_paths(&path)));
        self.set("PATH", joined.unwrap_or(path));
    }

    /// A yonabe in there then finds none of the person's data, and may do as it likes with its own.
    pub fn use_own_home(&mut self, home: PathBuf, pass_env: &[String]) {
        let is_ours = |name: &OsStr| {
            let name = name.to_string_lossy();
            (name.starts_with("YONABE_") || name == "OLDPWD") && !pass_env.contains(&name.into())
        };
        self.removed.extend(std::env::vars_os().map(|(name, _)| name).filter(|name| is_ours(name)));
        self.added.retain(|(name, _)| *name != UNATTENDED);
        self.set("YONABE_HOME", home);
    }

    /// Whether `name` is set here and will not be passed on.
    pub(super) fn withholds(&self, name: &str) -> bool {
        self.removed.iter().any(|removed| removed == name)
    }

    pub(super) fn apply_to(&self, command: &mut Command) {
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
