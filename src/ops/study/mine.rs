//! Making a study's tasks from a repository's history.

use std::path::Path;

use anyhow::Result;

use crate::config::DEFAULT_AGENT;
use crate::ops::{App, Caller, Permit};
use crate::study::design::arm_agent;
use crate::study::mine::recipe::Given;
use crate::study::mine::{Limits, Mined, Miner};
use crate::study::wording::{usd, usd_or_unknown};
use crate::system::checkout::Checkout;
use crate::text::{ProblemKind, tr};

pub struct Request<'a> {
    /// A folder, or a name under `[projects]`. Otherwise the current repository.
    pub repo: Option<&'a str>,
    pub test: Option<&'a str>,
    /// Where the test command writes its reports, if not to `$JUNIT`.
    pub junit: Option<&'a str>,
    pub setup: Option<&'a str>,
    /// If there are any, they are the tasks, and no commit is.
    pub prompts: &'a [String],
    /// Rewrite the statements that lack something, without asking.
    pub rewrite: bool,
    pub limits: Limits<'a>,
}

pub fn run(
    _: Permit,
    app: &App,
    request: Request,
    out: &Path,
    caller: &dyn Caller,
) -> Result<Mined> {
    let Request { repo, test, junit, setup, prompts, rewrite, limits } = request;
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
    let given = Given { command: test, check: defaults.check, setup, reports: junit };
    let App { config, paths, db } = app;
    let tell = &|line: &str| caller.note(line);
    let miner = Miner { repository: &checkout.root, out, given, limits, config, paths, tell };
    if !prompts.is_empty() {
        return miner.of_prompts(db, prompts);
    }
    let mut mined = miner.mine(db)?;
    offer_rewrites(app, &miner, &mut mined, rewrite, caller)?;
    Ok(mined)
}

fn offer_rewrites(
    app: &App,
    miner: &Miner,
    mined: &mut Mined,
    is_asked_for: bool,
    caller: &dyn Caller,
) -> Result<()> {
    let App { config, db, .. } = app;
    let flagged = mined.tasks.iter_mut().filter(|it| it.is_as_mined && !it.unstated.is_empty());
    let flagged = Vec::from_iter(flagged);
    let agent =
        config.built_in_agent(&config.night.agent).or(arm_agent::named(config, DEFAULT_AGENT));
    let Some(agent) = agent.filter(|_| !flagged.is_empty()) else { return Ok(()) };
    let question = tr!(
        "Statements that lack what their tests demand: {}. Have {} rewrite them, for at most {} \
         each?",
        "テストの要求が書かれていない課題文が {} 件あります。{} に書き直させますか\
         （1 件あたり最大 {}）?",
        flagged.len(),
        agent.name,
        usd(config.night.max_reading_usd)
    );
    let answers = vec![tr!("No", "いいえ"), tr!("Yes", "はい")];
    if !is_asked_for && caller.choose(&question, answers)? != Some(1) {
        return Ok(());
    }
    let model = agent.settings.model.as_deref().or(agent.layout().study_model);
    for task in flagged {
        match miner.rewrite(db, &agent, model, task) {
            Ok(cost) => caller.note(&tr!(
                "{}: its statement is rewritten, for {}",
                "{}: 課題文を書き直しました（{}）",
                task.id,
                usd_or_unknown(cost)
            )),
            Err(error) => {
                let instead =
                    tr!("the other statements stay as they are", "残りの課題文はそのままにします");
                caller.warn(&error, &instead);
                break;
            }
        }
    }
    Ok(())
}
