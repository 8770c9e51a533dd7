//! Finding the recipe that works on this machine, on the newest commit and before any mining.

use std::path::Path;

use anyhow::Result;

use super::Miner;
use super::change::Change;
use super::recipe::Recipe;
use super::sources::Source;
use super::workspace::Workspace;
use crate::check::detect::Files;
use crate::check::{Attempt, CheckResult};
use crate::config::Sandbox;
use crate::study::tasks::Task;
use crate::study::tasks::copy::WorkingCopy;
use crate::study::tasks::verify::Lists;
use crate::system::git::Git;
use crate::system::{digest, signals};
use crate::text::{ProblemKind, plain, tr};

pub struct Trial {
    pub recipe: Recipe,
    pub is_confined: bool,
    /// With the tests that pass as P2P.
    pub lists: Lists,
}

impl Miner<'_> {
    /// `None` if nothing shows how the tests are run.
    pub(super) fn try_recipes(&self, space: &Workspace) -> Result<Option<Trial>> {
        let git = &Git::at(self.repository);
        let source = Source::unchanged("trial", &space.tip, "");
        let change = Change::of(git, &source)?;
        let mut first_failure = None;
        for recipe in self.given.recipes(self.repository, &Files::top(git, &space.tip)) {
            recipe
                .setup
                .iter()
                .for_each(|it| (self.tell)(&tr!("setup: {it}", "セットアップ: {it}")));
            (self.tell)(&tr!("tests: {}", "テスト: {}", recipe.command));
            let task = space.draft(&source, &change, &recipe, "")?;
            let is_confined = self.can_confine(space, &recipe)?;
            let copy = self.copy(&space.place, &task)?.confined(is_confined);
            let tried = copy.create(&[]).and_then(|()| copy.check_start());
            ensure_not_interrupted()?;
            let cause = match &tried {
                Err(error) => {
                    Some(tr!("setup failed: {error:#}", "セットアップに失敗しました: {error:#}"))
                }
                Ok(result) => why_unusable(result, &recipe, git, &space.tip)?,
            };
            let Some(cause) = cause else {
                let tests = tried?.tests.into_iter();
                let lists = Lists {
                    f2p_node_ids: vec![],
                    p2p_node_ids: tests.filter(|it| it.1.is_green()).map(|it| it.0).collect(),
                    without_junit: copy.reported()?.is_empty(),
                };
                return Ok(Some(Trial { recipe, is_confined, lists }));
            };
            first_failure.get_or_insert((recipe, cause));
        }
        let Some((recipe, cause)) = first_failure else { return Ok(None) };
        Err(ProblemKind::Environment.error(
            tr!(
                "the tests of {} do not run in a fresh copy: {cause}",
                "{} のテストを新しいコピーで実行できません: {cause}",
                self.repository.display()
            ),
            tr!(
                "install what `{}` lacks, or give --setup and --test, or an older commit as \
                 --range",
                "`{}` に足りないものをインストールするか、--setup と --test、または --range \
                 で古いコミットを指定してください",
                recipe.command
            ),
        ))
    }

    /// Judged on the person's own newest commit. One that holds a task's work has no say in it.
    fn can_confine(&self, space: &Workspace, recipe: &Recipe) -> Result<bool> {
        if self.config.check_sandbox(Some(self.repository)) == Sandbox::Off {
            return Ok(false);
        }
        let source = Source::unchanged("own", &space.own_commit, "");
        let task =
            space.draft(&source, &Change::of(&Git::at(self.repository), &source)?, recipe, "")?;
        let name = digest::of(&(&recipe.setup, &recipe.command, &source.base));
        self.copy(&space.place, &task)?.can_confine(&name, self.tell)
    }

    pub(super) fn copy<'c>(&'c self, place: &Path, task: &'c Task) -> Result<WorkingCopy<'c>> {
        let log = place.join("commands.log");
        WorkingCopy::at(&place.join("copy"), task, self.config, self.paths, None, &log)
    }
}

pub(super) fn ensure_not_interrupted() -> Result<()> {
    anyhow::ensure!(
        !signals::stop_requested(),
        tr!(
            "interrupted; the tasks so far are kept",
            "中断しました。ここまでのタスクは残っています"
        )
    );
    Ok(())
}

fn why_unusable(
    result: &CheckResult,
    recipe: &Recipe,
    repo: &Git,
    commit: &str,
) -> Result<Option<String>> {
    if recipe.command.is_empty() {
        return Ok(None);
    }
    let command = &recipe.command;
    let attempt = Attempt {
        command,
        result,
        repo,
        commit,
        task: "",
        must_load: true,
        is_its_script: &|_| false,
    };
    let cause = match attempt.obstacle()? {
        Some(obstacle) => obstacle.to_string(),
        None if result.tests.values().any(|status| status.is_green()) => return Ok(None),
        None if result.tests.is_empty() => {
            tr!("there is no report of any test", "テストの結果が 1 つもありません")
        }
        None => tr!("no test passes", "通るテストがありません"),
    };
    let output = plain::tail(result.run.output.trim(), 600);
    Ok(Some(tr!("{cause}. It ended with:\n{output}", "{cause}。出力の末尾:\n{output}")))
}
