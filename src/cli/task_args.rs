//! The flags that describe a task, shared by `run` and the queue's commands.

use crate::system::clock;
use crate::task::draft::Draft;

#[derive(clap::Args)]
pub struct NewArgs {
    /// The task's id [default: made from the goal]
    #[arg(long, alias = "task-id")]
    id: Option<String>,
    /// The repository, as a path or a project's name [default: the current one]
    #[arg(long, value_name = "PATH|NAME")]
    repo: Option<String>,
    /// The issue to resolve; its text is quoted to the agent, and the PR closes it
    #[arg(long, value_name = "URL|NUMBER")]
    issue: Option<String>,
    /// Start from the current branch with its uncommitted work; the checkout is not touched
    #[arg(long, conflicts_with_all = ["base", "after"])]
    pub snapshot: bool,
    /// Have a first slice write the acceptance tests, which must fail and are then frozen
    #[arg(long)]
    tests_first: bool,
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
    /// The JUnit XML that the check leaves, for a runner that is not built in [default: the
    /// project's]
    #[arg(long, value_name = "GLOB")]
    junit: Option<String>,
    /// The screenshots that the check leaves, besides Playwright's [default: the project's]
    #[arg(long, value_name = "GLOB")]
    artifacts: Option<String>,
    /// A test that may fail before and after, beside the project's; can be repeated
    #[arg(long, value_name = "TEST")]
    known_failing: Vec<String>,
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
    /// Start at the next 19:00, "tomorrow 01:00", tonight or 2026-07-19T19:00, whatever the window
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
        Draft {
            task_id: self.id,
            repo: self.repo,
            next_step: goal,
            named_issue: self.issue,
            tests_first: self.tests_first.then_some(true),
            ..self.fields.draft()
        }
    }
}

impl FieldArgs {
    pub fn draft(self) -> Draft {
        let Self {
            artifacts,
            check,
            junit,
            known_failing,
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
            artifacts,
            check,
            junit,
            known_failing,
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
        let startable_at =
            if self.now { Some(crate::text::when::whole_second(clock::now())) } else { self.at };
        Draft { startable_at, deadline: self.by, timezone: self.timezone, ..draft }
    }
}
