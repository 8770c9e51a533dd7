//! The main job in a scratch repository and store, with a script standing in for the agent.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};

use crate::config::{Config, CustomAgent, Paths};
use crate::night::Runner;
use crate::night::pr_text::PrText;
use crate::store;
use crate::system::git::Git;
use crate::system::{clock, files};
use crate::task::draft::Draft;
use crate::task::slices::{self, Slice};
use crate::task::{Task, import};
use crate::text::{Language, tr};
use crate::workspace::changes;

const STAND_IN: &str = include_str!("stand_in.sh");
const PROJECT: [(&str, &str); 2] =
    [("total.sh", include_str!("total.sh")), ("test.sh", include_str!("test.sh"))];

pub struct Shown {
    pub task: Task,
    pub slices: Vec<Slice>,
    /// What the draft PR would say, if the repository had a remote.
    pub pr_body: String,
}

pub fn run(tell: &dyn Fn(&str)) -> Result<Shown> {
    let scratch = tempfile::Builder::new().prefix("yonabe-demo-").tempdir()?;
    let (repo, paths) = (scratch.path().join("shop"), Paths::under(&scratch.path().join("home")));
    let git = create_project(&repo)?;
    let mut config = Config { language: Some(Language::current()), ..Config::default() };
    let command = ["sh", "-c", STAND_IN].map(String::from).into();
    config.agents.insert("scripted-stand-in".into(), CustomAgent { command });

    let db = store::open(&paths.store())?;
    let draft = Draft {
        task_id: Some("demo".into()),
        repo: Some(repo.to_string_lossy().into()),
        next_step: Some(tr!(
            "Make the order total count the quantity and the shipping",
            "注文の合計に数量と送料を反映する"
        )),
        check: Some("sh test.sh".into()),
        agent: Some("scripted-stand-in".into()),
        model: Some("no-model".into()),
        ..Draft::default()
    };
    let task =
        import::admit(&db, &config, draft, clock::now())?.map_err(|flaw| anyhow!(flaw.cause))?;
    let task = Runner::start(&db, &config, &paths, tell)?
        .context("the scratch store is locked")?
        .run(&task.id)?;

    let slices = slices::of(&db, &task.id)?;
    let work = task.progress.work.as_ref().context("the demo's task never started")?;
    let pr_body =
        PrText::of(&task, &slices, &changes::between(&git, &work.base, &work.head)?).body_over("");
    Ok(Shown { task, slices, pr_body })
}

fn create_project(folder: &Path) -> Result<Git> {
    files::create_private_dir(folder)?;
    let git = Git::at(folder);
    git.run(&["init", "--quiet", "--initial-branch=main", "--template="])?;
    let own_settings = [
        ("user.name", "yonabe demo"),
        ("user.email", "demo@localhost"),
        ("commit.gpgSign", "false"),
        ("core.autocrlf", "false"),
    ];
    for (key, value) in own_settings {
        git.run(&["config", key, value])?;
    }
    for (name, content) in PROJECT {
        fs::write(folder.join(name), content)?;
    }
    git.run(&["add", "--all", "--force"])?;
    git.run(&["commit", "--quiet", "--message", "Add the order total"])?;
    Ok(git)
}
