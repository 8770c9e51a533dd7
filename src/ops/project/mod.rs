//! `project add`: finding a repository's setup and check, trying them, and saving them.

mod choice;
mod outcome;

use std::path::PathBuf;

use anyhow::Result;
pub use outcome::Tried;

use super::admit::{self, flag_error};
use super::run::wait_for_runner;
use super::{App, Caller, Writer, setup};
use crate::check::detect::{self, Files, Part, Way};
use crate::config::edit;
use crate::night::SliceDir;
use crate::night::context::Context;
use crate::night::slice::branch;
use crate::proof::is_listed;
use crate::store::projects;
use crate::system::checkout::Checkout;
use crate::system::git::Git;
use crate::system::{clock, files};
use crate::task::Task;
use crate::task::draft::Draft;
use crate::text::{ProblemKind, plain, tr};

/// Names the trial's folders. No task's id begins so.
const TRIAL: &str = "_project";
/// Each is installed and tested for every run of the check.
const MAX_PARTS: usize = 12;

#[derive(Default)]
pub struct Request {
    /// A path or a project's name. Unset, it is the current repository.
    pub repo: Option<String>,
    /// In place of what is found. An empty one has it found anew.
    pub check: Option<String>,
    pub setup: Option<String>,
}

pub struct Found {
    pub name: String,
    pub root: PathBuf,
    /// The one that its tasks would start from.
    pub commit: String,
    pub parts: Vec<Part>,
    /// What the parts do not cover.
    pub warnings: Vec<String>,
    /// It has the project's settings as they are.
    task: Task,
}

pub struct Added {
    pub tried: Tried,
    pub left_out: Vec<choice::LeftOut>,
    pub file: PathBuf,
}

/// Whether the repository has no check yet, and shows how to run its tests.
pub fn is_worth_adding(app: &App, repo: Option<&str>) -> bool {
    Checkout::around(&app.config.folder_of(repo.unwrap_or("."))).is_some_and(|checkout| {
        app.config.project_defaults(&checkout).is_ok_and(|it| it.check.is_none())
            && !detect::parts(&Files::top(&Git::at(&checkout.root), "HEAD")).is_empty()
    })
}

/// It runs nothing of the repository's.
pub fn find(app: &Writer, request: &Request) -> Result<Found> {
    let now = clock::now();
    let words = || Some("-".to_owned());
    let Request { repo, check, setup } = request;
    let draft = Draft {
        repo: repo.clone(),
        next_step: words(),
        dod: words(),
        verify: words(),
        ..Draft::default()
    };
    let new = draft.validate(&app.config, now).map_err(|flaw| match flaw.field {
        "repo" => ProblemKind::Input.error(
            flaw.cause,
            tr!(
                "run it in a git repository that has a commit, or name one",
                "コミットのある git リポジトリの中で実行するか、リポジトリを指定してください"
            ),
        ),
        _ => flag_error(flaw),
    })?;
    let project = projects::register(&app.db, &new.repo)?;
    let task = Task::unqueued(TRIAL, project, new.repo, new.spec, now);
    admit::ensure_base_exists(&task)?;
    let night = Context::new(&app.db, &app.config, &app.paths, &|_| {});
    let commit = branch::starting_commit(night, &task)?;

    let mut given = task.spec.clone();
    let flags = Draft { check: check.clone(), setup: setup.clone(), ..Draft::default() };
    flags.apply(&mut given, &app.config, now).map_err(flag_error)?;
    let git = Git::at(&task.repo);
    let top = Files::top(&git, &commit);
    let mut parts = detect::parts(&top);
    let beyond = parts.split_off(parts.len().min(MAX_PARTS));
    let warnings = if given.check.is_some() { vec![] } else { omissions(&top, &beyond) };
    let finds_anew = check.as_ref().is_some_and(|it| it.trim().is_empty());
    let has_setup = setup.is_some() || given.setup.is_some() && !finds_anew;
    if let Some(check) = given.check {
        let found = choice::joined(&Vec::from_iter(parts.iter().map(|part| &part.ways[0])), &[]);
        // A check that is in the settings already has the setup that it needs.
        let setup = found.setup.filter(|_| request.check.is_some());
        let setup = if has_setup { given.setup } else { setup };
        parts = vec![Part { ways: vec![Way { check, setup, ..found }], other_setup: None }];
    } else if has_setup {
        parts.iter_mut().for_each(|part| part.use_setup(given.setup.as_deref()));
    }
    if parts.is_empty() {
        return Err(nothing_found(&task, &commit, warnings));
    }
    let (name, root) = match setup::unregistered(app, &task.repo) {
        Some(new) => (new.name, new.root),
        None => {
            let name = Checkout::around(&task.repo).and_then(|it| app.config.project_name(&it));
            (name.unwrap_or_default().into(), task.repo.clone())
        }
    };
    Ok(Found { name, root, commit, parts, warnings, task })
}

fn omissions(top: &Files, beyond: &[Part]) -> Vec<String> {
    let left_out = beyond.iter().map(|part| &part.ways[0].check).map(|check| {
        tr!(
            "only {MAX_PARTS} parts are taken, so this one is left out: {check}",
            "対象は {MAX_PARTS} 個までのため、除外しました: {check}"
        )
    });
    detect::overlooked(top).into_iter().chain(left_out).collect()
}

/// Tries what was found on a clean checkout, and saves the best that works.
pub fn add(app: &Writer, found: &Found, caller: &dyn Caller) -> Result<Added> {
    let tell = |line: &str| caller.note(line);
    let runner = wait_for_runner(app, &tell)?;
    files::remove(&app.paths.task_logs(TRIAL))?;
    let attempt = |way: &Way| {
        caller.note(&tr!("Trying: {}", "試しています: {}", way.check));
        let is_other = found.parts.iter().any(|part| part.other_setup == way.setup);
        if let Some(setup) = way.setup.as_ref().filter(|_| is_other) {
            caller.note(&tr!("  with the setup: {setup}", "  セットアップ: {setup}"));
        }
        let mut task = found.task.clone();
        task.spec.setup = way.setup.clone();
        task.spec.check = Some(way.check.clone());
        task.spec.junit = task.spec.junit.or(way.junit.clone());
        let outcome = outcome::of(way, runner.try_commands(&task, &found.commit))?;
        caller.note(&match &outcome {
            Ok(tried) => format!("  {}", tried.summary()),
            Err(miss) => format!("  {}", miss.why.replace('\n', "\n  ")),
        });
        Ok(outcome)
    };
    let (tried, left_out) = choice::best(&found.parts, attempt)?;
    let log = SliceDir::of(&app.paths, TRIAL, 0).check_log();
    let mut tried = tried.ok_or_else(|| {
        ProblemKind::Environment.error(
            tr!(
                "no check has worked, so nothing was saved; all output is in {}",
                "動くチェックがなかったため、何も保存していません。出力の全文: {}",
                log.display()
            ),
            name_the_commands(),
        )
    })?;
    tried.warnings.extend(needless_excuses(&found.task.spec.known_failing, &tried.failing));
    save(app, found, &tried)?;
    Ok(Added { tried, left_out, file: app.paths.config_file() })
}

/// They are not taken out, since the person may know them to be flaky.
fn needless_excuses(known_failing: &[String], failing: &[String]) -> Option<String> {
    let mut needless = known_failing.to_vec();
    needless.retain(|it| !failing.iter().any(|test| is_listed(test, std::slice::from_ref(it))));
    (!needless.is_empty()).then(|| {
        tr!(
            "these did not fail, so you can take them out of known_failing: {}",
            "次のテストは失敗しなかったので、known_failing から外せます: {}",
            plain::listing(&needless, str::to_owned)
        )
    })
}

/// What is in force already is not written again, so `.yonabe.toml` keeps its say.
fn save(app: &Writer, found: &Found, tried: &Tried) -> Result<()> {
    let old = &found.task.spec;
    let Way { setup, check, junit, .. } = tried.way.clone();
    let settings = app.config.projects.get(&found.name);
    let path = settings.is_none().then(|| found.root.to_string_lossy().into_owned());
    let texts = [
        ("path", path),
        ("setup", (setup != old.setup).then(|| setup.unwrap_or_default())),
        ("check", Some(check).filter(|check| Some(check) != old.check.as_ref())),
        ("junit", junit.filter(|_| old.junit.is_none())),
    ];
    let key = |key| vec!["projects", &found.name, key];
    let mut changes = Vec::from_iter(
        texts.into_iter().filter_map(|(name, text)| Some((key(name), text?.into()))),
    );
    let news = tried.failing.iter().filter(|test| !is_listed(test, &old.known_failing));
    if news.clone().next().is_some() {
        let listed = settings.into_iter().flat_map(|project| &project.known_failing);
        changes.push((key("known_failing"), listed.chain(news).collect()));
    }
    edit::set_all(&app.paths.config_file(), changes)
}

fn nothing_found(task: &Task, commit: &str, warnings: Vec<String>) -> anyhow::Error {
    let theirs = Git::at(&task.checkout());
    let changes = ["--no-optional-locks", "status", "--porcelain"];
    let first = if !detect::parts(&Files::top(&theirs, "HEAD")).is_empty() {
        tr!(
            "tasks start from that commit, and yours has more: merge and push it first, or ",
            "タスクはそのコミットから始まります。手元のコミットを先にマージしてプッシュするか、"
        )
    } else if theirs.run(&changes).is_ok_and(|changes| !changes.is_empty()) {
        tr!(
            "files that are not committed are not read: commit and push them first, or ",
            "未コミットのファイルは読みません。先にコミットしてプッシュするか、"
        )
    } else {
        String::new()
    };
    let cause = tr!(
        "no manifest or CI file in commit {commit:.10} shows how to run tests",
        "コミット {commit:.10} のマニフェストや CI からテストの実行方法を見つけられません"
    );
    ProblemKind::NotFound
        .error([vec![cause], warnings].concat().join("; "), first + &name_the_commands())
}

fn name_the_commands() -> String {
    tr!(
        "name the commands yourself: `yonabe project add --check CMD --setup CMD`",
        "`yonabe project add --check CMD --setup CMD` でコマンドを指定してください"
    )
}
