use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use serde_json::json;

use crate::cli::Ui;
use crate::ops::study::mine::{self, Request};
use crate::ops::{App, Permit};
use crate::report::Block;
use crate::study::mine::{Found, Limits, Mined};
use crate::study::wording::causes;
use crate::text::tr;

/// Make tasks from commits and verified night tasks whose tests fail before and pass after
#[derive(clap::Args)]
pub struct Args {
    /// A folder, or a name under [projects] [default: the current repository]
    #[arg(value_name = "REPO", conflicts_with = "repo")]
    folder: Option<String>,
    /// The folder for the tasks; those that are there already are kept
    #[arg(long, value_name = "FOLDER", default_value = "study-tasks")]
    out: PathBuf,
    #[command(flatten)]
    mining: Mining,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Mining")]
pub struct Mining {
    /// The repository to mine, as a folder or a name under [projects] [default: the current one]
    #[arg(long)]
    repo: Option<String>,
    /// The test command [default: found from the repository's files]
    #[arg(long, value_name = "CMD")]
    test: Option<String>,
    /// Where an unknown runner writes JUnit XML, if not to "$JUNIT", such as 'reports/*.xml'
    #[arg(long, value_name = "PATTERN")]
    junit: Option<String>,
    /// What a fresh copy needs first [default: the project's setup, or found from its files]
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// Make a task of this prompt, and none of commits; give it once for each
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    prompt: Vec<String>,
    /// Have an agent rewrite each statement that lacks what its tests demand
    #[arg(long)]
    rewrite: bool,
    /// Stop at this many tasks
    #[arg(long, value_name = "N", default_value = "10")]
    count: std::num::NonZeroUsize,
    /// The commits to look at, such as v1.0..main
    #[arg(long, default_value = "HEAD")]
    range: String,
    /// Look at this many of them at most
    #[arg(long, value_name = "N", default_value_t = 300)]
    commits: u32,
    /// Pass over a change with more lines than this, besides tests and lockfiles
    #[arg(long, value_name = "N", default_value_t = 1000)]
    max_lines: u64,
    /// Run the tests this often on each side, to find the flaky ones
    #[arg(
        long,
        value_name = "N",
        default_value_t = 3,
        value_parser = clap::value_parser!(u32).range(1..)
    )]
    test_runs: u32,
}

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    let request = Request {
        repo: args.folder.as_deref().or(args.mining.repo.as_deref()),
        ..args.mining.request()
    };
    let out = std::path::absolute(&args.out)?;
    let mined = mine::run(Permit::get()?, &App::open(ui)?, request, &out, ui)?;
    ui.data(|| Ok(json!(mined)), || Ok(describe(&mined, &args.out)))
}

impl Mining {
    pub fn request(&self) -> Request<'_> {
        Request {
            repo: self.repo.as_deref(),
            test: self.test.as_deref(),
            junit: self.junit.as_deref(),
            setup: self.setup.as_deref(),
            prompts: &self.prompt,
            rewrite: self.rewrite,
            limits: Limits {
                count: self.count.get(),
                range: &self.range,
                commits: self.commits,
                max_lines: self.max_lines,
                runs: self.test_runs,
            },
        }
    }
}

pub fn describe(mined: &Mined, out: &Path) -> String {
    let row = |task: &Found| {
        let flaky = task.flaky.map_or("-".into(), |count| count.to_string());
        vec![task.id.clone(), task.f2p_total.to_string(), task.p2p_total.to_string(), flaky]
    };
    let header = tr!("task,F2P,P2P,dropped as flaky", "タスク,F2P,P2P,不安定で除外");
    let skipped = (!mined.skipped.is_empty())
        .then(|| tr!("Passed over: {}.\n", "対象外: {}。\n", causes(&mined.skipped)));
    let advice = tr!(
        "Read each instruction.md in {}: it is only as clear as its commit's message, and yours \
         to edit.",
        "{} の各 instruction.md を確認してください。コミットメッセージから作ったもので、\
         自由に編集できます。",
        out.display()
    );
    let mut blocks = vec![Block::table(&header, mined.tasks.iter().map(row))];
    if mined.tasks.iter().all(|task| task.f2p_total == 0) {
        blocks.push(Block::Text(tr!(
            "No test shows that a bare prompt is done, so the study needs an expectation with \
             `gain = true`.",
            "プロンプトだけのタスクには完了を確かめるテストがないため、\
             `gain = true` の期待が必要です。"
        )));
        return super::text(blocks);
    }
    let flagged = mined.tasks.iter().filter(|task| !task.unstated.is_empty());
    blocks.extend(flagged.clone().map(|Found { id, unstated, .. }| {
        let lacks = Vec::from_iter(unstated.iter().map(|text| format!("`{text}`"))).join(", ");
        Block::Warning(tr!(
            "The tests of {id} demand what its statement lacks: {lacks}.",
            "{id} のテストは、課題文にないものを要求します: {lacks}。"
        ))
    }));
    blocks.extend(flagged.clone().any(|task| task.is_as_mined).then(|| {
        Block::Text(tr!(
            "To have an agent rewrite those: yonabe study mine --rewrite --out {}",
            "エージェントに書き直させるには: yonabe study mine --rewrite --out {}",
            super::quoted(out)
        ))
    }));
    blocks.push(Block::Text(skipped.unwrap_or_default() + &advice));
    super::text(blocks)
}
