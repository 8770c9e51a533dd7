//! The flags that describe a task, shared by `run` and the queue's commands.

use anyhow::Result;
use jiff::Timestamp;

use super::app::App;
use crate::system::clock;
use crate::system::git::Git;
use crate::task::draft::{Draft, Flaw};
use crate::task::{Task, import};
use crate::text::{ProblemKind, tr};
use crate::workspace::base;

#[derive(clap::Args)]
pub struct NewArgs {
    /// The task's id [default: made from the goal]
    #[arg(long, alias = "task-id")]
    id: Option<String>,
    /// The repository, as a path or a project's name [default: the current one]
    #[arg(long, value_name = "PATH|NAME")]
    repo: Option<String>,
    #[command(flatten)]
    fields: FieldArgs,
}

#[derive(clap::Args)]
pub struct FieldArgs {
    /// The shell command that proves the work [default: the project's]
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// The definition of done, in prose
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    dod: Option<String>,
    /// How a person would verify it, in prose
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    verify: Option<String>,
    /// The shell command that prepares a fresh checkout [default: the project's]
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// The branch, tag or commit to start from [default: the project's, or the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The plan to follow
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    plan: Option<String>,
    /// The agent [default: night.agent]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The model [default: by difficulty]
    #[arg(long)]
    model: Option<String>,
    /// low, medium, high, xhigh or max [default: by difficulty]
    #[arg(long)]
    effort: Option<String>,
    /// One word for the work, such as plan, review or refactor
    #[arg(long)]
    kind: Option<String>,
    /// routine, clear, normal or hard
    #[arg(long)]
    difficulty: Option<String>,
    /// Higher goes first [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i64>,
    /// The task that must finish first, and whose branch this one builds on
    #[arg(long, value_name = "ID")]
    after: Option<String>,
}

#[derive(clap::Args)]
pub struct TimeArgs {
    /// Start at the next 19:00, or at 2026-07-19T19:00, whatever the window
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Start at the next tick, whatever the window
    #[arg(long, conflicts_with = "at")]
    now: bool,
    /// Expire at the next such time after the start
    #[arg(long, value_name = "TIME")]
    by: Option<String>,
    /// The zone of those times, such as Asia/Tokyo [default: the settings', or the system's]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
}

impl NewArgs {
    pub fn draft(self, goal: Option<String>) -> Draft {
        Draft { task_id: self.id, repo: self.repo, next_step: goal, ..self.fields.draft() }
    }
}

impl FieldArgs {
    pub fn draft(self) -> Draft {
        let Self {
            check,
            dod,
            verify,
            setup,
            base,
            plan,
            agent,
            model,
            effort,
            kind,
            difficulty,
            priority,
            after,
        } = self;
        Draft {
            check,
            dod,
            verify,
            setup,
            base,
            plan,
            agent,
            model,
            effort,
            kind,
            difficulty,
            priority,
            after,
            ..Draft::default()
        }
    }
}

impl TimeArgs {
    pub fn onto(self, draft: Draft) -> Draft {
        let startable_at = if self.now { Some(whole_second(clock::now())) } else { self.at };
        Draft { startable_at, deadline: self.by, timezone: self.timezone, ..draft }
    }
}

pub fn whole_second(instant: Timestamp) -> String {
    instant.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

pub fn admit(app: &App, draft: Draft) -> Result<Task> {
    crate::store::atomically(&app.db, || {
        let task = import::admit(&app.db, &app.config, draft, clock::now())?.map_err(flag_error)?;
        ensure_base_exists(&task)?;
        Ok(task)
    })
}

/// With a remote, a base that is unknown here may be there, so only the slice can tell.
pub fn ensure_base_exists(task: &Task) -> Result<()> {
    let (repo, name) = (Git::at(&task.repo), task.spec.base.as_deref().unwrap_or("HEAD"));
    if repo.resolve(name)?.is_some() || base::remote(&repo)?.is_some() {
        return Ok(());
    }
    let cause = tr!(
        "the repository has no commit `{name}` to start from",
        "開始点にするコミット `{name}` がリポジトリにありません"
    );
    Err(flag_error(Flaw { field: "base", cause }))
}

/// A flaw under both its names: the flag, and the field of the task's JSON.
pub fn flag_error(Flaw { field, cause }: Flaw) -> anyhow::Error {
    let flag = match field {
        "task_id" => "--id (task_id)".into(),
        "next_step" => "GOAL (next_step)".into(),
        "schedule.startable_at" => "--at (startable_at)".into(),
        "schedule.deadline" => "--by (deadline)".into(),
        other => format!("--{}", other.trim_start_matches("schedule.")),
    };
    ProblemKind::Input.error(
        format!("{flag}: {cause}"),
        tr!(
            "nothing was changed; correct it and run the command again",
            "何も変更していません。直してからもう一度実行してください"
        ),
    )
}
