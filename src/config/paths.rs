//! Where our files live: all under `YONABE_HOME`, or else in the XDG folders, on macOS too.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;

use crate::system::files;
use crate::text::message;

#[derive(Clone, Debug)]
pub struct Paths {
    pub config: PathBuf,
    pub data: PathBuf,
    pub logs: PathBuf,
}

impl Paths {
    pub fn locate() -> Result<Self> {
        if let Some(home) = std::env::var_os("YONABE_HOME").filter(|home| !home.is_empty()) {
            return Ok(Self::under(&std::path::absolute(files::expand_home(home.as_ref()))?));
        }
        let xdg = Xdg::new().with_context(|| {
            message!(
                "there is no home folder; set HOME or YONABE_HOME",
                "ホームフォルダがありません。HOME か YONABE_HOME を設定してください"
            )
        })?;
        let state = xdg.state_dir().unwrap_or_else(|| xdg.data_dir());
        Ok(Self {
            config: xdg.config_dir().join("yonabe"),
            data: xdg.data_dir().join("yonabe"),
            logs: state.join("yonabe/logs"),
        })
    }

    pub fn under(home: &Path) -> Self {
        Self { config: home.into(), data: home.into(), logs: home.join("logs") }
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn store(&self) -> PathBuf {
        self.data.join("yonabe.db")
    }

    pub fn memory(&self) -> PathBuf {
        self.data.join("memory.db")
    }

    /// Held by the process that embeds and grades what hooks have captured.
    pub fn upkeep_lock(&self) -> PathBuf {
        self.data.join("memory-upkeep.lock")
    }

    pub fn models(&self) -> PathBuf {
        self.data.join("models")
    }

    /// Whether `folder` is one in which we, and not the person, run an agent.
    pub fn is_our_workplace(&self, folder: &Path) -> bool {
        let data = files::resolve(&self.data);
        ["worktrees", "checkouts", "cells"].iter().any(|ours| folder.starts_with(data.join(ours)))
    }

    /// Where a study's cells run, one after another.
    pub fn cells(&self, study: &str) -> PathBuf {
        self.data.join("cells").join(study)
    }

    /// Lists the folders that hold mined tasks or finished cells.
    pub fn study_folders(&self) -> PathBuf {
        self.data.join("study-folders")
    }

    /// Each project's caches for confined tools.
    pub fn caches(&self) -> PathBuf {
        self.data.join("caches")
    }

    pub fn briefs(&self) -> PathBuf {
        self.data.join("briefs")
    }

    /// The self-review's proposals for files outside a repository.
    pub fn patches(&self) -> PathBuf {
        self.data.join("patches")
    }

    /// What the forges have said of the person's PRs.
    pub fn pr_cache(&self) -> PathBuf {
        self.data.join("pr-cache")
    }

    pub fn runner_lock(&self) -> PathBuf {
        self.data.join("runner.lock")
    }

    /// A lock for each task that a process is working on.
    pub fn leases(&self) -> PathBuf {
        self.data.join("leases")
    }

    pub fn check_locks(&self) -> PathBuf {
        self.data.join("check-locks")
    }

    pub fn worktrees(&self) -> PathBuf {
        self.data.join("worktrees")
    }

    pub fn worktree(&self, task: &str) -> PathBuf {
        self.worktrees().join(task)
    }

    /// The short-lived checkout in which a task's check runs.
    pub fn clean_checkout(&self, task: &str) -> PathBuf {
        self.data.join("checkouts").join(task)
    }

    /// Held while `queue resume` has the task open.
    pub fn takeover_lock(&self, task: &str) -> PathBuf {
        self.data.join("resumed").join(task)
    }

    pub fn awake_lock(&self) -> PathBuf {
        self.data.join("awake.lock")
    }

    /// While it exists, ticks do nothing.
    pub fn paused(&self) -> PathBuf {
        self.data.join("paused")
    }

    /// The variables of the last cron line that was printed.
    pub fn cron_environment(&self) -> PathBuf {
        self.data.join("cron-environment.json")
    }

    pub fn probe_request(&self) -> PathBuf {
        self.data.join("probe-request.json")
    }

    pub fn probe_result(&self) -> PathBuf {
        self.data.join("probe.json")
    }

    pub fn heartbeats(&self) -> PathBuf {
        self.logs.join("heartbeats")
    }

    pub fn hook_faults(&self) -> PathBuf {
        self.logs.join("hook-faults.log")
    }

    pub fn task_logs(&self, task: &str) -> PathBuf {
        self.logs.join("tasks").join(task)
    }

    pub fn screenshots(&self, task: &str) -> PathBuf {
        self.task_logs(task).join("screenshots")
    }
}
