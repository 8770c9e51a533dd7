//! The weekly self-review, run now.

use anyhow::Result;

use super::run::wait_for_runner;
use super::{App, Caller, Writer};
use crate::improve;
use crate::improve::evidence::{self, Week};
use crate::system::checkout::Checkout;
use crate::system::clock;
use crate::task::Task;
use crate::text::{ProblemKind, tr};

pub struct Request {
    /// A folder, or a name under `[projects]`. Otherwise the project with the most evidence.
    pub project: Option<String>,
    /// Only gather the evidence.
    pub dry_run: bool,
}

pub struct Improved {
    pub week: Option<Week>,
    /// `None` in a dry run, and with too little evidence.
    pub task: Option<Task>,
}

pub fn run(app: &Writer, request: &Request, caller: &dyn Caller) -> Result<Improved> {
    let now = clock::now();
    let App { db, config, paths } = &**app;
    let week = match &request.project {
        Some(name) => {
            let folder = config.folder_of(name);
            let checkout =
                Checkout::around(&folder).filter(|_| folder.exists()).ok_or_else(|| {
                    let hint = tr!(
                        "give a repository's folder, or a name under [projects]",
                        "リポジトリのフォルダか、[projects] の名前を指定してください"
                    );
                    ProblemKind::NotFound.error(
                        tr!(
                            "{name} is not a git repository",
                            "{name} は git リポジトリではありません"
                        ),
                        hint,
                    )
                })?;
            Some(Week::of(db, config, paths, checkout.main_root(), now)?)
        }
        None => evidence::richest(db, config, paths, now)?,
    };
    let Some(Week { root, .. }) = week.as_ref().filter(|week| week.is_enough() && !request.dry_run)
    else {
        return Ok(Improved { week, task: None });
    };
    let agent = &config.night.agent;
    if !improve::can_read_only(config, agent) {
        let able = crate::agent::names(|agent| agent.capabilities().can_read_only);
        let hint = tr!(
            "set night.agent to {0}",
            "night.agent を {0} にしてください",
            able.join(&tr!(" or ", " か "))
        );
        return Err(ProblemKind::Config.error(
            tr!("{agent} cannot be kept to reading", "{agent} は読み取り専用にできません"),
            hint,
        ));
    }
    let tell = |line: &str| caller.note(line);
    let runner = wait_for_runner(app, &tell)?;
    let task = runner.run(&improve::queue(db, config, root, agent, None)?.id)?;
    Ok(Improved { week, task: Some(task) })
}
