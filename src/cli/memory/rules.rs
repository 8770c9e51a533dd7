//! `memory propose`, `review` and `promote`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::look::lesson_row;
use crate::cli::{Ui, ui};
use crate::config::{Config, Paths};
use crate::memory::rules::proposal::HANDED_OVER;
use crate::memory::tables::lessons::{Lesson, Source, Status};
use crate::memory::transfer::lesson_json;
use crate::ops::memory::{self, Decision, Promoted, Proposed, Review, Writer};
use crate::text::tr;

/// For the agent: propose a rule for later conversations
///
/// It waits for `memory review`, unless the person has just asked for it in these very sentences.
#[derive(clap::Args)]
pub struct ProposeArgs {
    #[arg(required = true)]
    text: Vec<String>,
    /// The person said to remember it, and TEXT is whole sentences of their latest prompt
    #[arg(long)]
    asked: bool,
}

/// Accept, reword or drop the proposed rules, and see which may contradict each other
///
/// On a terminal it asks about each. Elsewhere it lists them, and takes the options below.
#[derive(clap::Args)]
pub struct ReviewArgs {
    /// Make these stand
    #[arg(long, value_name = "ID", num_args = 1..)]
    accept: Vec<String>,
    /// Make this one stand in other words
    #[arg(long, value_names = ["ID", "TEXT"], num_args = 2)]
    reword: Vec<String>,
    /// Turn these down, or end these rules
    #[arg(long, value_name = "ID", num_args = 1..)]
    drop: Vec<String>,
    /// Turn down all that version 0.1.0 guessed
    #[arg(long)]
    drop_guesses: bool,
}

/// Write a rule or a recipe into the project's instructions for agents, and stop injecting it
#[derive(clap::Args)]
pub struct PromoteArgs {
    /// A rule's or note's id such as L3, or a recipe's such as R12
    id: String,
    /// From the top of the checkout [default: the files of instructions that it has]
    #[arg(long)]
    file: Option<PathBuf>,
}

pub fn propose(
    args: &ProposeArgs,
    config: &Config,
    paths: &Paths,
    project: Option<&str>,
    ui: &Ui,
) -> Result<()> {
    let lesson = match memory::propose(config, paths, project, &args.text.join(" "), args.asked)? {
        Proposed::Lesson(lesson) => lesson,
        Proposed::Forgotten => {
            let text = tr!(
                "The person has removed this before, so it is not proposed.",
                "以前に本人が消去した内容のため、提案しません。"
            );
            return ui.data(|| Ok(json!({"status": "forgotten"})), || Ok(text));
        }
        Proposed::LeftToTheHook => {
            let text = format!("Memory is out of this shell's reach, so it is {HANDED_OVER}.");
            return ui.data(|| Ok(json!({"status": HANDED_OVER})), || Ok(text));
        }
    };
    let outcome = match lesson.ruling.status {
        Status::Standing => tr!(
            "It holds from the next conversation on. Tell the person.",
            "次の会話から有効です。本人に伝えてください。"
        ),
        Status::Waiting if args.asked => tr!(
            "It waits for `yonabe memory review`: it is not whole sentences of the latest prompt \
             that the person typed.",
            "本人が最後に入力した文そのままではないため、`yonabe memory review` \
             での確認を待ちます。"
        ),
        Status::Waiting => tr!(
            "It waits for `yonabe memory review`.",
            "`yonabe memory review` での確認を待ちます。"
        ),
        Status::Promoted => {
            tr!("It is in the project's instructions.", "プロジェクトの指示に記載済みです。")
        }
        Status::Dropped => tr!("The person has turned it down.", "本人が却下済みです。"),
    };
    let text = || Ok(format!("L{}: {}\n{outcome}", lesson.id, lesson.text));
    ui.data(|| Ok(lesson_json(&lesson)), text)
}

pub fn review(args: &ReviewArgs, project: &Writer, ui: &Ui) -> Result<()> {
    let each = |ids: &[String], decision: Decision| {
        Vec::from_iter(ids.iter().map(|id| (id.clone(), decision.clone())))
    };
    let reworded = args.reword.chunks(2).map(|it| (it[0].clone(), Decision::Reword(it[1].clone())));
    let mut decisions = if args.drop_guesses { guesses(project)? } else { vec![] };
    decisions.extend(each(&args.accept, Decision::Accept).into_iter().chain(reworded));
    decisions.extend(each(&args.drop, Decision::Drop));
    let decided = match decisions.is_empty() {
        true if ui.can_ask() && !args.drop_guesses => ask_about_each(project, ui)?,
        true => vec![],
        false => memory::decide(project, &decisions, ui)?,
    };
    let Review { waiting, contradictions } = memory::review(project)?;
    let all = |lessons: &[Lesson]| lessons.iter().map(lesson_json).collect::<Value>();
    let json = || {
        let waiting = waiting.iter().map(|(lesson, rivals)| {
            let mut json = lesson_json(lesson);
            json["may_contradict"] = all(rivals);
            json
        });
        Ok(json!({
            "decided": all(&decided),
            "waiting": waiting.collect::<Value>(),
            "contradictions": contradictions.iter().map(|pair| all(pair)).collect::<Value>(),
        }))
    };
    ui.data(json, || {
        let mut parts = vec![ui::table(&[], decided.iter().map(lesson_row))];
        parts.extend(waiting.iter().map(|(lesson, rivals)| with_rivals(lesson, rivals)));
        parts.push(match waiting.is_empty() {
            true => tr!("No proposal waits.", "確認待ちの提案はありません。"),
            false => tr!(
                "Decide with --accept ID, --reword ID TEXT or --drop ID.",
                "--accept ID、--reword ID TEXT、--drop ID で決めてください。"
            ),
        });
        parts.extend(contradictions.iter().map(|pair| {
            let heading = tr!("These may contradict each other:", "矛盾する可能性があります:");
            format!("{heading}\n{}", ui::table(&[], pair.iter().map(lesson_row)))
        }));
        Ok(parts.join("\n\n").trim().into())
    })
}

/// Each answer is stored at once, so that leaving loses none.
fn ask_about_each(project: &Writer, ui: &Ui) -> Result<Vec<Lesson>> {
    let mut decided = vec![];
    for (lesson, _) in memory::review(project)?.waiting {
        // An earlier answer may have dropped it, or one of its rivals.
        let now = memory::review(project)?.waiting.into_iter().find(|(it, _)| it.id == lesson.id);
        let Some((_, rivals)) = now else { continue };
        ui.line(&with_rivals(&lesson, &rivals))?;
        let this = |decision| (format!("L{}", lesson.id), decision);
        let mut options = vec![
            (tr!("Decide later", "あとで決める"), Some(vec![])),
            (tr!("Accept", "採用する"), Some(vec![this(Decision::Accept)])),
            (tr!("Reword", "書き直して採用する"), None),
            (tr!("Drop", "却下する"), Some(vec![this(Decision::Drop)])),
        ];
        options.extend(rivals.iter().filter(|rival| !rival.is_note).map(|rival| {
            let id = format!("L{}", rival.id);
            let label = tr!("Accept, and drop {id}", "採用して {id} を却下する");
            (label, Some(vec![this(Decision::Accept), (id, Decision::Drop)]))
        }));
        if lesson.ruling.source == Source::Guess {
            let label = tr!("Drop all remaining guesses", "残りの推測をすべて却下する");
            options.push((label, Some(guesses(project)?)));
        }
        let labels = options.iter().map(|(label, _)| label.clone()).collect();
        let choice = ui::choose(&tr!("Make it a rule?", "ルールにしますか？"), labels, 0)?;
        let decisions = match options.swap_remove(choice).1 {
            Some(decisions) => decisions,
            None => vec![this(Decision::Reword(ui::edit(&tr!("Rule:", "ルール:"), &lesson.text)?))],
        };
        decided.extend(memory::decide(project, &decisions, ui)?);
    }
    Ok(decided)
}

fn guesses(project: &Writer) -> Result<Vec<(String, Decision)>> {
    let waiting = memory::review(project)?.waiting.into_iter();
    let guesses = waiting.filter(|(lesson, _)| lesson.ruling.source == Source::Guess);
    Ok(guesses.map(|(lesson, _)| (format!("L{}", lesson.id), Decision::Drop)).collect())
}

fn with_rivals(lesson: &Lesson, rivals: &[Lesson]) -> String {
    let rivals = rivals.iter().take(3).map(|rival| {
        vec![
            String::new(),
            tr!("may contradict L{}", "L{} と矛盾の可能性", rival.id),
            rival.text.clone(),
        ]
    });
    ui::table(&[], [lesson_row(lesson)].into_iter().chain(rivals))
}

pub fn promote(args: &PromoteArgs, project: &Writer, ui: &Ui) -> Result<()> {
    let Promoted { item, files } = memory::promote(project, &args.id, args.file.as_deref())?;
    ui.data(
        || Ok(json!({"id": args.id, "text": item, "files": files})),
        || {
            let files = Vec::from_iter(files.iter().map(|file| file.to_string_lossy())).join(", ");
            Ok(tr!(
                "- {item}\nAdded to {files}, and no longer injected. Commit it: the team and \
                 night slices get it from the repository.",
                "- {item}\n{files} に追加しました。今後は注入しません。\
                 チームと夜のスライスに届くよう、コミットしてください。"
            ))
        },
    )
}
