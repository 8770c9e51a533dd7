//! The rules by which a draft becomes a task, shared by `queue add`, `run` and `brief`.

use std::path::Path;

use anyhow::{Context, Result};

use super::{Caller, Writer};
use crate::agent;
use crate::day::conversations::Conversation;
use crate::day::launch::Launch;
use crate::day::plans::{self, Subject};
use crate::forge::address::Link;
use crate::night::issues;
use crate::store;
use crate::system::checkout::Checkout;
use crate::system::clock;
use crate::system::git::Git;
use crate::task::draft::{Draft, Flaw};
use crate::task::{Task, id, import, queue};
use crate::text::{ProblemKind, plain, tr};
use crate::workspace::{CommitRules, base, snapshot};

pub fn admit(app: &Writer, draft: Draft, caller: &dyn Caller) -> Result<Task> {
    let folder = app.config.folder_of(draft.repo.as_deref().unwrap_or("."));
    let now = clock::now();
    let has_own_check = draft.check.is_some();
    let draft = with_whole_ids(draft, app)?;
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
    warn_of_hidden_secrets(&task, 0, caller);
    if task.spec.check.is_some() {
        say_where_the_check_runs(&folder, has_own_check, caller);
    }
    let repo = Git::at(&task.repo);
    if let Some(base) = &task.spec.base
        && repo.resolve(base)?.is_none()
        && repo.run(&["for-each-ref", &format!("refs/remotes/*/{base}")])?.is_empty()
    {
        caller.note(&tr!(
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
        caller.note(&tr!(
            "note: the task starts from {base}, without the commits and edits that only this \
             checkout has; --snapshot takes them along",
            "注意: タスクは {base} から始まり、\
             このチェックアウトだけにあるコミットや編集は含みません。含めるには --snapshot \
             を使います"
        ));
    }
    Ok(task)
}

/// The person may type only the beginning of an id.
pub fn with_whole_ids(draft: Draft, app: &Writer) -> Result<Draft> {
    let after = draft.after.as_ref().map(|typed| id::by_prefix(typed, app.task_ids()?));
    Ok(Draft { after: after.transpose()?, ..draft })
}

fn say_where_the_check_runs(folder: &Path, is_typed_here: bool, caller: &dyn Caller) {
    let folder = folder.canonicalize().unwrap_or_default();
    let inside = Checkout::around(&folder).filter(Checkout::has_files);
    let inside = inside.and_then(|checkout| folder.strip_prefix(checkout.root).ok());
    let Some(inside) = inside.map(Path::to_string_lossy).filter(|it| !it.is_empty()) else {
        return;
    };
    let inside = shell_words::quote(&inside);
    let remedy = tr!(
        "; to run it here, begin it with `cd {inside} && `",
        "。ここで実行するには、先頭に `cd {inside} && ` を付けてください"
    );
    let note = tr!(
        "note: the check runs at the repository's root, not in {inside}",
        "注意: チェックは {inside} ではなく、リポジトリのルートで実行します"
    );
    caller.note(&(note + if is_typed_here { &remedy } else { "" }));
}

/// Reads the issue that the draft names, with `--issue` or as its goal, into it.
pub fn take_issue(draft: &mut Draft, app: &Writer, caller: &dyn Caller) -> Result<()> {
    let is_a_link = |goal: &mut String| Link::of(goal).is_some_and(|link| link.is_issue);
    let Some(named) = draft.named_issue.take().or_else(|| draft.next_step.take_if(is_a_link))
    else {
        return Ok(());
    };
    let (issue, folder) = issues::read_named(&app.config, draft.repo.as_deref(), &named)?;
    for twin in queue::with_an_issue(&app.db)?.iter().filter(|task| task.is_open()) {
        if twin.spec.issue.as_ref().is_some_and(|its| its.url == issue.url) {
            let id = &twin.id;
            caller.note(&tr!(
                "warning: the issue is already queued as {id}",
                "警告: このイシューはすでに {id} として登録されています"
            ));
        }
    }
    draft.repo = Some(folder.to_string_lossy().into());
    draft.issue = Some(issue);
    Ok(())
}

/// `before` is how many it had before this change.
pub fn warn_of_hidden_secrets(task: &Task, before: usize, caller: &dyn Caller) {
    if task.hidden_secrets() > before {
        caller.note(&tr!(
            "warning: what looks like a secret in the text of {} is now [REDACTED], for the agent \
             too; if it needs the value, put that in a file that .worktreeinclude names",
            "警告: {} の文中の秘密情報らしきものを [REDACTED] に置き換えました。\
             エージェントに値が必要なら、.worktreeinclude に載せたファイルで渡してください",
            task.id
        ));
    }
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
pub fn take_snapshot(draft: &mut Draft, app: &Writer, caller: &dyn Caller) -> Result<()> {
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
    let taken = snapshot::take(&checkout.root, CommitRules::of(&app.config, &checkout.root))?;
    if !taken.oversized.is_empty() {
        caller.note(&tr!(
            "warning: the snapshot lacks these files, which are over night.max_file_mb: {}",
            "警告: night.max_file_mb を超えるため、スナップショットに含めません: {}",
            plain::listing(&taken.oversized, str::to_owned)
        ));
    }
    draft.base = Some(taken.branch.unwrap_or(taken.commit.clone()));
    draft.snapshot = Some(taken.commit);
    Ok(())
}
