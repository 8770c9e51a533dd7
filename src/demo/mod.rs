//! The loop in a scratch repository and store, with a script standing in for the agent.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};

use crate::agent::{Agent, Effort};
use crate::brief;
use crate::config::{Config, CustomAgent, Paths, Sandbox};
use crate::improve;
use crate::memory::Memory;
use crate::memory::tables::scopes;
use crate::night::Runner;
use crate::night::report::pull_request::PrText;
use crate::night::report::status_text;
use crate::retro;
use crate::store::{self, Db};
use crate::system::git::Git;
use crate::system::{clock, files};
use crate::task::draft::Draft;
use crate::task::slices::{self, Slice};
use crate::task::{Spec, State, Task, import};
use crate::text::redact::Redactor;
use crate::text::{Language, tr};
use crate::workspace::changes;

const AGENT: &str = "scripted-stand-in";
const STAND_IN: &str = include_str!("stand_in.sh");
const PROJECT: [(&str, &str); 2] =
    [("total.sh", include_str!("total.sh")), ("test.sh", include_str!("test.sh"))];

/// Tells each step as it happens, and returns the night's task.
pub fn run(tell: &dyn Fn(&str)) -> Result<(Task, Vec<Slice>)> {
    let scratch = tempfile::Builder::new().prefix("yonabe-demo-").tempdir()?;
    let repo = scratch.path().join("shop");
    let paths = Paths::under(&scratch.path().join("home"));
    let git = create_project(&repo, &PROJECT)?;
    let mut config = Config { language: Some(Language::current()), ..Config::default() };
    let command: Vec<String> = ["sh", "-c", STAND_IN].map(String::from).into();
    config
        .agents
        .insert(AGENT.into(), CustomAgent { command: command.clone(), ..CustomAgent::default() });
    // It runs only our own scripts, and must go the same on every machine.
    config.night.check_sandbox = Sandbox::Off;
    config.night.review = Some(true);
    config.routing.model_ladder = vec![AGENT.into()];
    config.routing.hard_floor_model = AGENT.into();
    let db = store::open(&paths.store())?;

    tell(&tr!(
        "1. `yonabe brief` turns a goal into criteria and a check.\n",
        "1. `yonabe brief` がゴールを受け入れ条件とチェックにします。\n"
    ));
    let id = queue_a_brief(&db, &config, &repo, &Agent::custom(AGENT, &command), tell)?;

    tell(&tr!(
        "\n2. At night, slices work on it. The first will fake the fix: it leaves out the \
         shipping, and bends the test to pass.\n",
        "\n2. 夜、スライスが作業します。最初の修正は見せかけで、\
         送料を足さずにテストのほうを書き換えます。\n"
    ));
    let runner = Runner::start(&db, &config, &paths, tell, improve::work)?
        .context("the scratch store is locked")?;
    let task = runner.run(&id)?;
    let State::Verified { work, .. } = task.state() else {
        bail!("the demo ended as {}: {}", task.status(), status_text::grounds(&task));
    };
    let slices = slices::of(&db, &id)?;

    let changes = changes::between(&git, &work.branch.base, &work.branch.head)?;
    let body = PrText::of(&task, &slices, &changes, &Redactor::default()).body_over("");
    let body = body.lines().filter(|line| !line.starts_with("<!--")).collect::<Vec<_>>().join("\n");
    tell(&tr!(
        "\n3. With a remote on a forge, the draft PR would say:\n\n{body}",
        "\n3. フォージのリモートがあれば、ドラフト PR はこうなります:\n\n{body}"
    ));

    let memory = Memory::open(&config, &paths)?;
    let learned = memory.experiences(scopes::register(&memory.db, &repo)?, u32::MAX)?.len();
    tell(&tr!(
        "4. Memory has kept {learned} experiences of what failed and what worked.",
        "4. メモリが、失敗と成功の経験を {learned} 件記録しました。"
    ));

    tell(&tr!(
        "\n5. Once a week, `yonabe improve` proposes changes. A study would give its verdict \
         here.\n",
        "\n5. 週に一度、`yonabe improve` が改善を提案します。スタディがあれば、\
         判定もここに載ります。\n"
    ));
    let weekly = runner.run(&improve::queue(&db, &config, &repo, AGENT, None)?.id)?;
    status_text::judgements(&weekly)
        .into_iter()
        .filter_map(|(_, text)| text)
        .for_each(|text| tell(&text));

    tell(&tr!(
        "\n6. `yonabe retro` compares the weeks before and after. Of this one night it would \
         say:\n",
        "\n6. `yonabe retro` が導入前後を比べます。この一晩についてはこうです:\n"
    ));
    retro::nights_in_brief(&db, &config)?.iter().for_each(|line| tell(line));
    Ok((task, slices))
}

fn queue_a_brief(
    db: &Db,
    config: &Config,
    repo: &Path,
    agent: &Agent,
    tell: &dyn Fn(&str),
) -> Result<String> {
    let goal = tr!(
        "Make the order total count the quantity and the shipping",
        "注文の合計に数量と送料を反映する"
    );
    let request = brief::Request {
        spec: &Spec { goal, ..Spec::default() },
        root: repo,
        agent,
        model: None,
        effort: Effort::Medium,
    };
    let (brief, _) = brief::propose(db, config, &request)?;
    tell(&brief.describe());
    let draft = brief.draft(Draft {
        task_id: Some("demo".into()),
        agent: Some(AGENT.into()),
        ..Draft::default()
    });
    Ok(import::admit(db, config, draft, clock::now())?.map_err(|flaw| anyhow!(flaw.cause))?.id)
}

/// A repository with one commit of `content`, by name.
pub fn create_project(folder: &Path, content: &[(&str, &str)]) -> Result<Git> {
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
    for (name, content) in content {
        fs::write(folder.join(name), content)?;
    }
    git.run(&["add", "--all", "--force"])?;
    git.run(&["commit", "--quiet", "--message", "Start"])?;
    Ok(git)
}
