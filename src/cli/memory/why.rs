//! `memory why`.

use anyhow::Result;
use serde_json::{Value, json};

use super::look::{details, lesson_row};
use super::recipe;
use crate::cli::{Ui, ui};
use crate::memory::tables::injections::{self, Injection, Occasion, Past};
use crate::memory::tables::lessons::{self, Lesson};
use crate::memory::tables::{experience_rows, failures};
use crate::memory::transfer::{experience_json, lesson_json};
use crate::ops::memory::Project;
use crate::text::{ProblemKind, plain, tr, when};

/// Show what was injected, and on what evidence
#[derive(clap::Args)]
pub struct Args {
    /// The number of an earlier injection [default: the last]
    number: Option<i64>,
    /// How many earlier ones to list
    #[arg(short, value_name = "N", default_value_t = 10)]
    n: usize,
}

pub fn run(args: &Args, project: &Project, ui: &Ui) -> Result<()> {
    let db = &project.memory.db;
    let all = injections::all(db, project.scope()?)?.into_iter();
    let mut from = all.skip_while(|past| args.number.is_some_and(|number| past.id != number));
    let Some(Past { id, injection, conversation, went_well }) = from.next() else {
        if let Some(number) = args.number {
            return Err(ProblemKind::NotFound.error(
                tr!("this project has no injection {number}", "注入 {number} はありません"),
                tr!(
                    "`yonabe memory why -n 100` lists them",
                    "一覧は `yonabe memory why -n 100` です"
                ),
            ));
        }
        let text = || {
            Ok(tr!(
                "Nothing has been injected in {}.",
                "{} ではまだ何も注入していません。",
                project.root().display()
            ))
        };
        let json =
            json!({"text": null, "patterns": [], "lessons": [], "recipes": [], "earlier": []});
        return ui.data(|| Ok(json), text);
    };
    let earlier: Vec<Past> = from.take(args.n).collect();
    let voters = injection.recipes.iter().flat_map(|given| given.voters.iter().take(3));
    let voters = voters.filter_map(|id| failures::get(db, *id).transpose());
    let recipes = voters.map(|found| Ok(found?.1)).collect::<Result<Vec<_>>>()?;
    let mut patterns = vec![];
    for (worked, figures) in &injection.patterns {
        let evidence = figures.experiences.iter().map(|id| experience_rows::get(db, *id));
        patterns.push((
            worked,
            figures,
            evidence.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?,
        ));
    }
    let lessons: Vec<Lesson> = lessons::all(db)?
        .into_iter()
        .filter(|lesson| injection.lessons.contains(&lesson.id))
        .collect();
    let json = || {
        let patterns = patterns.iter().map(|(worked, figures, evidence)| {
            json!({
                "action": figures.action,
                "worked": worked,
                "similarity": figures.similarity,
                "score": figures.score,
                "advantage": figures.advantage,
                "n": figures.n,
                "evidence": evidence.iter().map(experience_json).collect::<Value>(),
            })
        });
        let earlier = earlier.iter().map(|Past { id, conversation, injection, .. }| {
            let Injection { at, occasion, subject, text, .. } = injection;
            json!({
                "number": id, "at": at, "conversation": conversation, "occasion": occasion,
                "subject": subject, "text": text,
            })
        });
        Ok(json!({
            "number": id,
            "at": injection.at,
            "conversation": conversation,
            "occasion": injection.occasion,
            "subject": injection.subject,
            "text": injection.text,
            "went_well": went_well,
            "patterns": patterns.collect::<Value>(),
            "lessons": lessons.iter().map(lesson_json).collect::<Value>(),
            "recipes": recipes.iter().map(recipe::json).collect::<Value>(),
            "earlier": earlier.collect::<Value>(),
        }))
    };
    ui.data(json, || {
        let show = |at| when::show(at, &project.config.zone());
        let occasion = tr!(
            "At {}, {}:",
            "{}、{}:",
            show(injection.at),
            occasion_of(&injection, &conversation)
        );
        let row = |Past { id, conversation, injection, .. }: &Past| {
            let given = injection.text.lines().find(|line| line.starts_with("- "));
            let about = plain::headline(&occasion_of(injection, conversation), 60);
            vec![
                id.to_string(),
                show(injection.at),
                about,
                plain::headline(given.unwrap_or(""), 60),
            ]
        };
        let earlier = (!earlier.is_empty()).then(|| {
            let heading = tr!(
                "Earlier (`yonabe memory why NUMBER`):",
                "それ以前（`yonabe memory why 番号`）:"
            );
            format!("{heading}\n{}", ui::table(&[], earlier.iter().map(row)))
        });
        let evidence = patterns
            .iter()
            .flat_map(|(.., evidence)| evidence.iter().take(3))
            .map(|stored| details(stored, project));
        let sequel = went_well.map(|well| {
            if well {
                tr!("What followed went well.", "その後はうまくいきました。")
            } else {
                tr!("What followed failed.", "その後は失敗しました。")
            }
        });
        let lessons = (!lessons.is_empty()).then(|| ui::table(&[], lessons.iter().map(lesson_row)));
        let parts = [occasion, injection.text.clone(), tr!("The evidence:", "根拠:")]
            .into_iter()
            .chain(evidence)
            .chain(recipes.iter().map(|case| recipe::details(case, project)))
            .chain(lessons)
            .chain(sequel)
            .chain(earlier);
        Ok(parts.collect::<Vec<_>>().join("\n\n"))
    })
}

fn occasion_of(injection: &Injection, conversation: &str) -> String {
    let about = &injection.subject;
    match injection.occasion {
        Occasion::Start => tr!("at the start of {conversation}", "{conversation} の開始時"),
        Occasion::Prompt | Occasion::Slice => tr!("for \"{about}\"", "「{about}」に対して"),
        Occasion::Error => tr!("for the error \"{about}\"", "エラー「{about}」に対して"),
        Occasion::Command => tr!("before `{about}`", "`{about}` の実行前"),
    }
}
