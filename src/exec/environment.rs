//! The environment of an agent, setup and check: ours, less the means to act as the person.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::agent;
use crate::text::redact;

const GITHUB_LOGIN: [&str; 5] =
    ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_CONFIG_DIR"];
const GITLAB_LOGIN: [&str; 5] =
    ["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "OAUTH_TOKEN", "CI_JOB_TOKEN", "GLAB_CONFIG_DIR"];
const GITEA_LOGIN: [&str; 2] = ["GITEA_TOKEN", "FORGEJO_TOKEN"];
const FORGES: [&str; 5] = ["GITHUB", "GITLAB", "GITEA", "FORGEJO", "CODEBERG"];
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
        let named = [&GITHUB_LOGIN[..], &GITLAB_LOGIN, &KEY_AGENTS, &outer_agent, also].concat();
        let withheld = |name: &str, value: &str| {
            let has = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
            let of_a_forge =
                FORGES.iter().any(|it| name.contains(it)) || has(&["GH", "GL", "GLAB", "TEA"]);
            named.contains(&name)
                || of_a_forge && has(&["TOKEN", "PAT", "PASSWORD"])
                || !name.starts_with("GIT_CONFIG_") && redact::has_forge_token(value)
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
        // A login is also stored in their programs' settings, and behind git's credential helpers.
        let is_passed = |names: &[&str]| names.iter().copied().any(passed);
        if !is_passed(&GITHUB_LOGIN) {
            environment.set("GH_CONFIG_DIR", scratch.join("no-gh-login"));
        }
        if !is_passed(&GITLAB_LOGIN) {
            environment.set("GLAB_CONFIG_DIR", scratch.join("no-glab-login"));
        }
        if ![&GITHUB_LOGIN[..], &GITLAB_LOGIN, &GITEA_LOGIN].into_iter().any(is_passed) {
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
