//! Making tasks from a repository's own history.

mod change;
mod demands;
mod folder;
mod instruction;
pub mod recipe;
mod rewrite;
mod signatures;
mod sorting;
mod sources;
mod trial;
mod workspace;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::input::read_file;
use super::tasks::{self, verify};
use crate::check::detect::Files;
use crate::config::{Config, Paths};
use crate::store::Db;
use crate::system::git::Git;
use crate::text::{ProblemKind, plain, tr};
use crate::workspace::changes;
use change::Change;
use recipe::{Given, Recipe};
use sorting::Sorted;
use sources::Source;
use trial::Trial;
use workspace::Workspace;

/// After this many changes in a row whose tests could not be run, older ones will do no better.
const MAX_UNRUNNABLE: usize = 5;

pub struct Miner<'a> {
    pub repository: &'a Path,
    pub out: &'a Path,
    pub given: Given<'a>,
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
    /// The names and texts that its tests demand, and its statement lacks.
    pub unstated: Vec<String>,
    /// Nobody has edited its statement.
    #[serde(skip)]
    pub is_as_mined: bool,
    #[serde(skip)]
    source: Source,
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
        let git = Git::at(self.repository);
        let space = Workspace::open(&git, self.limits.range, self.paths, db)?;
        let commits = sources::commits(&git, self.limits.range, self.limits.commits)?;
        let mut mined = Mined::default();
        let mut seen = BTreeSet::new();
        let mut unrunnable = vec![];
        let mut failing = None;
        let mut trial = None;
        for source in sources::night_tasks(db, &git)?.into_iter().chain(commits) {
            if mined.tasks.len() >= self.limits.count || unrunnable.len() >= MAX_UNRUNNABLE {
                break;
            }
            let found = match self.fit(&git, &source, &mut seen)? {
                Err(rejection) => Err(rejection),
                Ok(change) if self.out.join(&source.id).exists() => {
                    Ok(self.found(&source, &change)?)
                }
                Ok(change) => {
                    if trial.is_none() {
                        trial = self.try_recipes(&space)?;
                    }
                    let trial = trial.as_ref().ok_or_else(|| self.no_tests())?;
                    self.task_of(&source, &change, &space, trial)?
                }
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

    /// Makes a task of each prompt, on the newest commit. The tests that pass there guard it.
    pub fn of_prompts(&self, db: &Db, prompts: &[String]) -> Result<Mined> {
        let space = Workspace::open(&Git::at(self.repository), self.limits.range, self.paths, db)?;
        let trial = self.try_recipes(&space)?;
        let untested =
            Recipe { setup: self.given.setup.clone(), image: "debian:12", ..Recipe::default() };
        let mut mined = Mined::default();
        for prompt in prompts {
            let source = Source::of_prompt(prompt, &space.tip);
            let change = Change::of(&Git::at(self.repository), &source)?;
            if !self.out.join(&source.id).exists() {
                let recipe = trial.as_ref().map_or(&untested, |trial| &trial.recipe);
                let task = space.draft(&source, &change, recipe, prompt)?;
                let lists = trial.as_ref().map(|trial| &trial.lists).filter(|_| task.has_tests());
                space.deliver(&task, lists, self.out, self.paths)?;
            }
            if mined.tasks.iter().all(|task| task.id != source.id) {
                mined.tasks.push(self.found(&source, &change)?);
            }
        }
        Ok(mined)
    }

    /// `seen` has the changes so far, since a night task that was merged is a commit too.
    fn fit(
        &self,
        git: &Git,
        source: &Source,
        seen: &mut BTreeSet<String>,
    ) -> Result<Result<Change, Rejection>> {
        let is_counted = |path: &str| {
            let lockfiles = [".lock", "-lock.json", "-lock.yaml", ".sum"];
            !changes::is_test(path) && !lockfiles.iter().any(|end| path.ends_with(end))
        };
        let files = changes::between(git, &source.base, &source.head)?;
        let lines = files.iter().filter(|file| is_counted(&file.path)).filter_map(|it| it.lines);
        if lines.map(|(added, removed)| added + removed).sum::<u64>() > self.limits.max_lines {
            return Ok(Err(Rejection::TooLarge));
        }
        let change = Change::of(git, source)?;
        Ok(match () {
            () if !change.has_code() => Err(Rejection::OnlyTestsChanged),
            () if !seen.insert(git.run(&["diff-tree", "-r", &source.base, &source.head])?) => {
                Err(Rejection::Duplicate)
            }
            // A night task is known to have made a check pass, if only one that was there before.
            () if !change.has_tests() && source.night_task.is_none() => {
                Err(Rejection::NoTestsChanged)
            }
            () => Ok(change),
        })
    }

    fn task_of(
        &self,
        source: &Source,
        change: &Change,
        space: &Workspace,
        trial: &Trial,
    ) -> Result<Result<Found, Rejection>> {
        (self.tell)(&tr!(
            "{}: running its tests before and after",
            "{}: 変更前後のテストを実行しています",
            source.id
        ));
        // An older commit may have another package manager, or other names for its extras.
        let repo = Git::at(self.repository);
        let files = Files::top(&repo, &source.head);
        let own = self.given.recipes(self.repository, &files);
        let recipe = own.iter().find(|it| it.way == trial.recipe.way).unwrap_or(&trial.recipe);
        let task = space.draft(source, change, recipe, &statement(source, change))?;
        let copy = self.copy(&space.place, &task)?.confined(trial.is_confined);
        let sorted = copy.create(&[]).and_then(|()| sorting::sort(&copy, self.limits.runs));
        trial::ensure_not_interrupted()?;
        let sorted =
            sorted.unwrap_or_else(|error| Err(Rejection::SetupFailed(format!("{error:#}"))));
        let Sorted { lists, flaky } = match sorted {
            Ok(sorted) => sorted,
            Err(rejection) => return Ok(Err(rejection)),
        };
        space.deliver(&task, Some(&lists), self.out, self.paths)?;
        Ok(Ok(Found { flaky: Some(flaky), ..self.found(source, change)? }))
    }

    /// The task as its folder has it now.
    fn found(&self, source: &Source, change: &Change) -> Result<Found> {
        let folder = self.out.join(&source.id);
        let has_lists = folder.join(verify::LISTS).exists();
        let lists = has_lists.then(|| verify::Lists::of(&folder)).transpose()?.unwrap_or_default();
        let text = read_file(&folder.join(tasks::INSTRUCTION))?;
        let git = Git::at(self.repository);
        let demands = demands::Task {
            statement: &text,
            code: &change.code(),
            tests: &change.tests(),
            // Where the build fails before, every test is F2P, whatever it is about.
            f2p: if lists.p2p_node_ids.is_empty() { &[] } else { &lists.f2p_node_ids },
            is_old: &|text| {
                Ok(git.ask(&["grep", "-qIwF", "-e", text, &source.base, "--"])?.is_some())
            },
        };
        Ok(Found {
            id: source.id.clone(),
            folder,
            f2p_total: lists.f2p_node_ids.len(),
            p2p_total: lists.p2p_node_ids.len(),
            flaky: None,
            unstated: demands.unstated()?,
            is_as_mined: text == statement(source, change),
            source: source.clone(),
        })
    }

    fn no_tests(&self) -> anyhow::Error {
        ProblemKind::Input.error(
            tr!(
                "it is not clear how the tests of {} are run",
                "{} のテストの実行方法が分かりません",
                self.repository.display()
            ),
            tr!("give the command as --test", "--test でコマンドを指定してください"),
        )
    }

    fn nothing_found(&self, mined: &Mined, output: Option<&String>) -> anyhow::Error {
        let causes =
            Some(super::wording::causes(&mined.skipped)).filter(|causes| !causes.is_empty());
        let causes =
            causes.unwrap_or(tr!("it has no commit with a parent", "親のあるコミットがありません"));
        let hint = match output {
            Some(output) => tr!(
                "the tests must pass in a fresh copy of each commit; see --test and --setup. They \
                 ended with:\n{}",
                "テストは各コミットの新しいコピーで成功する必要があります。--test と --setup \
                 を確認してください。出力の末尾:\n{}",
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

fn statement(source: &Source, change: &Change) -> String {
    instruction::write(&source.request, &change.code(), &change.test_text())
}
