//! Making tasks from a repository's own history.

mod folder;
mod instruction;
pub mod recipe;
mod signatures;
mod sorting;
mod sources;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::tasks::copy::WorkingCopy;
use super::tasks::{self, Task, verify};
use crate::config::{Config, Paths, Sandbox};
use crate::store::Db;
use crate::system::git::Git;
use crate::system::lock::RunnerLock;
use crate::system::{digest, files, signals};
use crate::task::own_commit;
use crate::text::{ProblemKind, plain, tr};
use crate::workspace::changes::{self, Change};
use folder::Scratch;
use instruction::Edit;
use recipe::Recipe;
use sorting::Sorted;
use sources::Source;

/// After this many changes in a row whose tests could not be run, older ones will do no better.
const MAX_UNRUNNABLE: usize = 5;

pub struct Miner<'a> {
    pub repository: &'a Path,
    pub out: &'a Path,
    pub recipe: Recipe,
    pub limits: Limits<'a>,
    pub config: &'a Config,
    pub paths: &'a Paths,
    pub tell: &'a dyn Fn(&str),
}

pub struct Limits<'a> {
    pub count: usize,
    pub range: &'a str,
    pub commits: u32,
    pub max_lines: u64,
    pub runs: u32,
}

#[derive(Default, Serialize)]
pub struct Mined {
    pub tasks: Vec<Found>,
    /// The number of changes that gave no task, by cause.
    pub skipped: BTreeMap<String, usize>,
}

#[derive(Serialize)]
pub struct Found {
    pub id: String,
    pub folder: PathBuf,
    pub f2p_total: usize,
    pub p2p_total: usize,
    /// `None` for a task that was there already.
    pub flaky: Option<usize>,
}

#[derive(strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Rejection {
    NoTestsChanged,
    OnlyTestsChanged,
    TooLarge,
    Duplicate,
    SetupFailed(String),
    NoReport(String),
    FailsAfterToo(String),
    NothingFailsBefore,
    OnlyFlakyTests,
}

impl Miner<'_> {
    /// A task that is in `out` already counts, and is left as it is.
    pub fn mine(&self, db: &Db) -> Result<Mined> {
        let place =
            self.paths.cells(&format!("mine-{}", digest::of(&self.repository.to_string_lossy())));
        signals::catch()?;
        let Some(_lock) = RunnerLock::take(&place.with_extension("lock"))? else {
            let hint = tr!("wait for that to end", "終了を待ってください");
            return Err(ProblemKind::Busy.error(
                tr!(
                    "this repository is being mined already",
                    "このリポジトリではすでに mine を実行中です"
                ),
                hint,
            ));
        };
        files::remove(&place)?;
        let mined = self.mine_in(&files::resolve(&place), db);
        files::remove(&place).and(mined)
    }

    fn mine_in(&self, place: &Path, db: &Db) -> Result<Mined> {
        let git = Git::at(self.repository);
        let commits = sources::commits(&git, self.limits.range, self.limits.commits)?;
        let scratch = Scratch::beside(&git, &place.join("objects.git"))?;
        let mut mined = Mined::default();
        let mut seen = BTreeSet::new();
        let mut unrunnable = vec![];
        let mut failing = None;
        let mut is_confined = None;
        for source in sources::night_tasks(db, &git)?.into_iter().chain(commits) {
            if mined.tasks.len() >= self.limits.count || unrunnable.len() >= MAX_UNRUNNABLE {
                break;
            }
            let changes = changes::between(&git, &source.base, &source.head)?;
            // A night task that was merged is among the commits too.
            let is_new = || {
                anyhow::Ok(seen.insert(git.run(&[
                    "diff-tree",
                    "-r",
                    &source.base,
                    &source.head,
                ])?))
            };
            let found = match self.unfit(&source, &changes, is_new)? {
                Some(rejection) => Err(rejection),
                None => self.task_of(&source, &changes, &scratch, place, db, &mut is_confined)?,
            };
            match found {
                Ok(found) => {
                    unrunnable.clear();
                    mined.tasks.push(found);
                }
                Err(rejection) => {
                    *mined.skipped.entry(<&str>::from(&rejection).into()).or_default() += 1;
                    match rejection {
                        Rejection::SetupFailed(output) | Rejection::NoReport(output) => {
                            unrunnable.push(output)
                        }
                        Rejection::FailsAfterToo(output) => drop(failing.get_or_insert(output)),
                        _ => {}
                    }
                }
            }
        }
        if mined.tasks.is_empty() {
            return Err(self.nothing_found(&mined, unrunnable.first().or(failing.as_ref())));
        }
        Ok(mined)
    }

    fn unfit(
        &self,
        source: &Source,
        changes: &[Change],
        is_new: impl FnOnce() -> Result<bool>,
    ) -> Result<Option<Rejection>> {
        let (tests, code): (Vec<&Change>, Vec<&Change>) =
            changes.iter().partition(|change| folder::is_hidden(&change.path));
        let is_lockfile = |change: &&&Change| {
            [".lock", "-lock.json", "-lock.yaml", ".sum"]
                .iter()
                .any(|end| change.path.ends_with(end))
        };
        let lines: u64 = code
            .iter()
            .filter(|change| !is_lockfile(change))
            .filter_map(|change| change.lines)
            .map(|(added, removed)| added + removed)
            .sum();
        Ok(match () {
            () if code.is_empty() => Some(Rejection::OnlyTestsChanged),
            () if lines > self.limits.max_lines => Some(Rejection::TooLarge),
            () if !is_new()? => Some(Rejection::Duplicate),
            // A night task is known to have made a check pass, if only one that was there before.
            () => (tests.is_empty() && source.night_task.is_none())
                .then_some(Rejection::NoTestsChanged),
        })
    }

    fn task_of(
        &self,
        source: &Source,
        changes: &[Change],
        scratch: &Scratch,
        place: &Path,
        db: &Db,
        is_confined: &mut Option<bool>,
    ) -> Result<Result<Found, Rejection>> {
        let git = Git::at(self.repository);
        let folder = self.out.join(&source.id);
        let found = |lists: &verify::Lists, flaky| Found {
            id: source.id.clone(),
            folder: folder.clone(),
            f2p_total: lists.f2p_node_ids.len(),
            p2p_total: lists.p2p_node_ids.len(),
            flaky,
        };
        if folder.exists() {
            return Ok(Ok(found(&verify::Lists::of(&folder)?, None)));
        }
        (self.tell)(&tr!(
            "{}: running its tests before and after",
            "{}: 変更前後のテストを実行しています",
            source.id
        ));
        let content = |commit: &str, path: &str| {
            anyhow::Ok(
                git.ask(&["cat-file", "blob", &format!("{commit}:{path}")])?.unwrap_or_default(),
            )
        };
        let mut edits = vec![];
        let mut tests = String::new();
        for Change { path, .. } in changes.iter().filter(|change| change.lines.is_some()) {
            if folder::is_hidden(path) {
                tests += &(content(&source.head, path)? + "\n");
            } else if ![".md", ".rst", ".txt"].iter().any(|end| path.ends_with(end)) {
                edits.push(Edit {
                    path: path.clone(),
                    before: content(&source.base, path)?,
                    after: content(&source.head, path)?,
                });
            }
        }
        let drafts = place.join("drafts");
        let draft = drafts.join(&source.id);
        files::remove(&drafts)?;
        scratch.write(&draft, source, changes, &self.recipe, &git)?;
        std::fs::write(
            draft.join(tasks::INSTRUCTION),
            instruction::write(&source.request, &edits, &tests),
        )?;

        let task = Task::read(&drafts, &source.id)?;
        let copy = WorkingCopy::at(
            &place.join("copy"),
            &task,
            self.config,
            self.paths,
            None,
            &place.join("commands.log"),
        )?;
        // A commit that holds a task's work has no say in this.
        if is_confined.is_none() && own_commit::at_or_below(db, &git, &source.base)? == source.base
        {
            let name = digest::of(&(&self.recipe.setup, &self.recipe.command, &source.base));
            *is_confined = Some(copy.can_confine(&name, self.tell)?);
        }
        let is_wanted = || self.config.check_sandbox(Some(self.repository)) != Sandbox::Off;
        let copy = copy.confined(is_confined.unwrap_or_else(is_wanted));
        let sorted =
            copy.create(None).and_then(|()| sorting::sort(&copy, &edits, self.limits.runs));
        anyhow::ensure!(
            !signals::stop_requested(),
            tr!(
                "interrupted; the tasks so far are kept",
                "中断しました。ここまでのタスクは残っています"
            )
        );
        let Sorted { lists, flaky } = match sorted
            .unwrap_or_else(|error| Err(Rejection::SetupFailed(format!("{error:#}"))))
        {
            Ok(sorted) => sorted,
            Err(rejection) => return Ok(Err(rejection)),
        };
        std::fs::write(draft.join(verify::LISTS), serde_json::to_string_pretty(&lists)? + "\n")?;
        // It appears whole or not at all.
        files::create_private_dir(self.out)?;
        let arriving = tempfile::tempdir_in(self.out)?;
        files::copy_tree(&draft, &arriving.path().join("task"))?;
        std::fs::rename(arriving.path().join("task"), &folder)?;
        tasks::answers::note(self.paths, std::slice::from_ref(&folder))?;
        Ok(Ok(found(&lists, Some(flaky))))
    }

    fn nothing_found(&self, mined: &Mined, output: Option<&String>) -> anyhow::Error {
        let causes =
            Some(super::wording::causes(&mined.skipped)).filter(|causes| !causes.is_empty());
        let causes =
            causes.unwrap_or(tr!("it has no commit with a parent", "親のあるコミットがありません"));
        let hint = match output {
            Some(output) => tr!(
                "`{}` must pass in a fresh copy and leave a JUnit report; see --test, --junit \
                 and --setup. It ended with:\n{}",
                "`{}` は新しいコピーで成功し、JUnit レポートを出力する必要があります。--test、\
                 --junit、--setup を確認してください。出力の末尾:\n{}",
                self.recipe.command,
                plain::tail(output, 400)
            ),
            None if mined.skipped.contains_key(<&str>::from(Rejection::NothingFailsBefore)) => tr!(
                "the new tests pass without their change; if they import your checkout, as after \
                 an editable install, install the copy with --setup",
                "新しいテストが変更なしでも通ります。editable \
                 インストールなどで元のチェックアウトを読んでいる場合は、--setup \
                 でコピーをインストールしてください"
            ),
            None => tr!(
                "a task takes a commit that changes code and tests together; try more --commits \
                 or --max-lines",
                "コードとテストを同時に変更したコミットが必要です。--commits か --max-lines \
                 を増やしてみてください"
            ),
        };
        ProblemKind::NotFound.error(
            tr!(
                "no task was found in {}; commits passed over: {causes}",
                "{} でタスクが見つかりません。見送ったコミット: {causes}",
                self.repository.display()
            ),
            hint,
        )
    }
}
