//! Making a study's tasks from a repository's history.

use std::path::Path;

use anyhow::Result;

use crate::ops::{App, Caller, Permit};
use crate::study::mine::recipe::Recipe;
use crate::study::mine::{Limits, Mined, Miner};
use crate::system::checkout::Checkout;
use crate::text::{ProblemKind, tr};

pub struct Request<'a> {
    /// A folder, or a name under `[projects]`. Otherwise the current repository.
    pub repo: Option<&'a str>,
    pub test: Option<&'a str>,
    /// Where the test command writes its reports, if not to `$JUNIT`.
    pub junit: Option<&'a str>,
    pub setup: Option<&'a str>,
    pub limits: Limits<'a>,
}

pub fn run(
    _: Permit,
    app: &App,
    request: Request,
    out: &Path,
    caller: &dyn Caller,
) -> Result<Mined> {
    let Request { repo, test, junit, setup, limits } = request;
    let folder = std::path::absolute(app.config.folder_of(repo.unwrap_or(".")))?;
    let checkout = Checkout::around(&folder).filter(|_| folder.exists()).ok_or_else(|| {
        ProblemKind::NotFound.error(
            tr!(
                "{} is not in a git repository",
                "{} は git リポジトリではありません",
                folder.display()
            ),
            tr!(
                "name the repository to mine with --repo",
                "--repo で対象のリポジトリを指定してください"
            ),
        )
    })?;
    let defaults = app.config.project_defaults(&checkout)?;
    let setup = setup.map(String::from).or(defaults.setup);
    let recipe = Recipe::of(&checkout.root, test, defaults.check.as_deref(), setup, junit)?;
    recipe
        .setup
        .iter()
        .for_each(|setup| caller.note(&tr!("setup: {setup}", "セットアップ: {setup}")));
    caller.note(&tr!("tests: {}", "テスト: {}", recipe.command));
    let App { config, paths, db } = app;
    let tell = &|line: &str| caller.note(line);
    Miner { repository: &checkout.root, out, recipe, limits, config, paths, tell }.mine(db)
}
