//! The flags that describe a task, shared by `run` and the queue's commands.

use anyhow::{Context, Result};

use super::Ui;
use super::app::App;
use crate::agent;
use crate::day::conversations::Conversation;
use crate::day::launch::Launch;
use crate::day::plans::{self, Subject};
use crate::store;
use crate::system::checkout::Checkout;
use crate::system::clock;
use crate::system::git::Git;
use crate::task::draft::{Draft, Flaw};
use crate::task::{Task, import};
use crate::text::{ProblemKind, tr};
use crate::workspace::{base, snapshot};

#[derive(clap::Args)]
pub struct NewArgs {
    /// The task's id [default: made from the goal]
    #[arg(long, alias = "task-id")]
    id: Option<String>,
    /// The repository, as a path or a project's name [default: the current one]
    #[arg(long, value_name = "PATH|NAME")]
    repo: Option<String>,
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
        Draft {
            task_id: self.id,
            repo: self.repo,
            next_step: goal,
            tests_first: self.tests_first.then_some(true),
            ..self.fields.draft()
        }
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
        let startable_at =
            if self.now { Some(crate::text::when::whole_second(clock::now())) } else { self.at };
        Draft { startable_at, deadline: self.by, timezone: self.timezone, ..draft }
    }
}

pub fn admit(app: &App, draft: Draft, ui: &Ui) -> Result<Task> {
    let folder = app.config.folder_of(draft.repo.as_deref().unwrap_or("."));
    let now = clock::now();
    let task = store::atomically(&app.db, || {
        let task = import::admit(&app.db, &app.config, draft, now)?.map_err(flag_error)?;
        if task.spec.schedule.is_over(now) {
            return Err(flag_error(Flaw {
                field: "schedule.deadline",
                cause: tr!("that time has passed", "その時刻はすでに過ぎています"),
            }));
        }
        ensure_base_exists(&task)?;
        task.spec
            .snapshot
            .iter()
            .try_for_each(|commit| snapshot::pin(&Git::at(&task.repo), commit))?;
        Ok(task)
    })?;
    let repo = Git::at(&task.repo);
    if let Some(base) = &task.spec.base
        && repo.resolve(base)?.is_none()
        && repo.run(&["for-each-ref", &format!("refs/remotes/*/{base}")])?.is_empty()
    {
        ui.note(&tr!(
            "warning: `{base}` is unknown here, so it must be on the remote; `yonabe queue \
             preflight` finds out",
            "警告: `{base}` は手元にないため、リモートに必要です。`yonabe queue preflight` \
             で確認できます"
        ));
    }
    if task.spec.base.is_none()
        && task.spec.after.is_none()
        && let Ok(Some(base)) = base::lacking_local_work(&Git::at(&folder))
    {
        ui.note(&tr!(
            "note: the task starts from {base}, without the commits and edits that only this \
             checkout has; --snapshot takes them along",
            "注意: タスクは {base} から始まり、\
             このチェックアウトだけにあるコミットや編集は含みません。含めるには --snapshot \
             を使います"
        ));
    }
    Ok(task)
}

/// With a remote, a base that is unknown here may be there, so only the slice can tell.
pub fn ensure_base_exists(task: &Task) -> Result<()> {
    let repo = Git::at(&task.repo);
    let name = task.spec.base.as_deref().unwrap_or("HEAD");
    if repo.resolve(name)?.is_some() || base::remote(&repo)?.is_some() {
        return Ok(());
    }
    if task.spec.base.is_none() {
        return Err(flag_error(Flaw {
            field: "repo",
            cause: tr!(
                "the repository has no commit yet; make a first one",
                "リポジトリにまだコミットがありません。最初のコミットを作ってください"
            ),
        }));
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
        "criteria" => field.into(),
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

/// From inside a conversation, its item and approved plan go along too.
pub fn take_snapshot(draft: &mut Draft, app: &App) -> Result<()> {
    let folder = app.config.folder_of(draft.repo.as_deref().unwrap_or("."));
    let checkout = Checkout::around(&folder).with_context(|| {
        tr!(
            "--snapshot: {} is not in a git repository",
            "--snapshot: {} は git リポジトリではありません",
            folder.display()
        )
    })?;
    if let Some(session) = agent::calling_session().filter(|_| draft.item.is_none()) {
        app.today()?;
        let subject =
            Conversation::of(&app.db, &session, Launch::around_us().as_ref())?.subject(&app.db)?;
        draft.plan = draft.plan.take().or(plans::get(&app.db, &checkout.root, &subject)?.approved);
        if let Subject::Item(id) = subject {
            draft.item = Some(id);
        }
    }
    let taken = snapshot::take(&checkout.root)?;
    draft.base = Some(taken.branch.unwrap_or(taken.commit.clone()));
    draft.snapshot = Some(taken.commit);
    Ok(())
}
