use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::task_args::{NewArgs, TimeArgs};
use super::{Ui, task_text, ui};
use crate::brief::{Brief, file};
use crate::ops::Writer;
use crate::ops::brief::{self, Accept, Proposed, Queued};
use crate::system::args::take_flag;
use crate::text::tr;

/// Turn a goal into acceptance criteria, test viewpoints and a check, and queue it once you accept
/// them
///
/// An agent reads the repository and changes nothing. In a pipe the brief is saved for you to edit,
/// unless you give --yes.
#[derive(clap::Args)]
pub struct Args {
    /// What to do, or an issue's URL
    #[arg(required_unless_present_any = ["from", "issue"])]
    goal: Option<String>,
    /// Queue a saved brief, with no model call
    #[arg(long, value_name = "FILE", conflicts_with_all = ["goal", "issue"])]
    from: Option<PathBuf>,
    /// Queue it as it is proposed, its check included, unless that comes from an issue
    #[arg(long, short)]
    yes: bool,
    /// If the area has too few tests, first queue a task that builds them
    #[arg(long)]
    build_tests: bool,
    #[command(flatten)]
    task: NewArgs,
    #[command(flatten)]
    time: TimeArgs,
}

pub fn run(args: Args, ui: &Ui) -> Result<()> {
    let app = Writer::open(ui)?;
    let snapshot = args.task.snapshot;
    let flags = args.time.onto(args.task.draft(args.goal));
    let Proposed { mut brief, file: path, cost_usd } = match &args.from {
        Some(path) => brief::read(&app, path, &flags, args.yes, ui)?,
        None => brief::propose(&app, &flags, args.yes, ui)?,
    };
    let build_tests = match () {
        () if args.yes || args.from.is_some() => Some(args.build_tests),
        () if ui.can_ask() => {
            go_over(&mut brief, &path, ui)?.map(|wanted| wanted || args.build_tests)
        }
        () => None,
    };
    let mut json = json!({
        "brief": brief,
        "file": path,
        "cost_usd": cost_usd,
        "task": null,
        "tests_task": null,
    });
    let Some(build_tests) = build_tests else {
        let others = other_flags(flags.next_step.as_deref().unwrap_or_default().trim());
        let offer =
            if brief.too_few_tests.is_some() && !args.build_tests { " --build-tests" } else { "" };
        let next = tr!(
            "Nothing is queued yet. Edit the file if you like, and then run:\n  yonabe brief \
             --from {}{others}{offer}",
            "まだ登録していません。必要ならファイルを編集してから実行してください:\n  yonabe \
             brief --from {}{others}{offer}",
            shell_words::quote(&path.to_string_lossy())
        );
        return ui.data(
            || Ok(json),
            || Ok(if ui.can_ask() { next } else { format!("{}\n\n{next}", brief.describe()) }),
        );
    };
    ui.note(&tr!("The brief is kept in {}", "ブリーフは {} に保存しています", path.display()));
    let request = Accept { draft: flags, snapshot, build_tests };
    let Queued { tests_task: first, task } = brief::accept(&app, &brief, request, ui)?;
    json["tests_task"] =
        json!(first.as_ref().map(|first| task_text::json(&app, first)).transpose()?);
    json["task"] = task_text::json(&app, &task)?;
    let shown = (args.yes || args.from.is_some()).then(|| Ok(brief.describe()));
    let receipts = first.iter().chain([&task]).map(|task| task_text::receipt(&app, task));
    ui.data(
        || Ok(json),
        || Ok(shown.into_iter().chain(receipts).collect::<Result<Vec<_>>>()?.join("\n\n")),
    )
}

/// This command's flags that the file does not hold, to be given again.
fn other_flags(goal: &str) -> String {
    let mut words: Vec<String> =
        std::env::args().skip_while(|word| word != "brief").skip(1).collect();
    take_flag(&mut words, "--check");
    take_flag(&mut words, "--issue");
    words.retain(|word| word.trim() != goal && word != "--");
    words.iter().map(|word| format!(" {}", shell_words::quote(word))).collect()
}

/// `None` if the person queues nothing, and otherwise whether they want the tests built first.
fn go_over(brief: &mut Brief, path: &Path, ui: &Ui) -> Result<Option<bool>> {
    loop {
        ui.line(&format!("\n{}\n", brief.describe()))?;
        let choices = [
            Some(tr!("Accept, and queue it", "受け入れて登録する")),
            brief.too_few_tests.as_ref().map(|_| {
                tr!(
                    "Accept, and queue the tests' task before it",
                    "受け入れて、先にテストのタスクを登録する"
                )
            }),
            Some(tr!("Edit it, or answer its questions", "編集する・質問に回答する")),
            Some(tr!("Keep it for later", "保存だけする")),
        ];
        let offered: Vec<(usize, String)> = choices
            .into_iter()
            .enumerate()
            .filter_map(|(place, label)| Some((place, label?)))
            .collect();
        let labels = offered.iter().map(|(_, label)| label.clone()).collect();
        match offered[ui::choose(
            &tr!("This brief", "このブリーフ"),
            labels,
            usize::from(offered.len() == 4),
        )?]
        .0
        {
            place @ (0 | 1) => return Ok(Some(place == 1)),
            2 => match edit(path).and_then(|()| file::read(path)) {
                Ok(edited) => *brief = edited,
                Err(error) => ui.warn(
                    &error,
                    &tr!(
                        "your edit is kept in the file, and not in use",
                        "編集内容はファイルに残っていますが、反映していません"
                    ),
                ),
            },
            _ => return Ok(None),
        }
    }
}

fn edit(path: &Path) -> Result<()> {
    let editor = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.trim().is_empty()));
    let words = shell_words::split(editor.as_deref().unwrap_or("vi"))?;
    let (program, args) =
        words.split_first().with_context(|| tr!("EDITOR is empty", "EDITOR が空です"))?;
    let status = Command::new(program)
        .args(args)
        .arg(path)
        .status()
        .with_context(|| tr!("cannot run {program}", "{program} を実行できません"))?;
    ensure!(
        status.success(),
        tr!("{program} ended with {status}", "{program} が失敗しました（{status}）")
    );
    Ok(())
}
