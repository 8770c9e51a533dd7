//! `memory add`, `forget`, `import` and `prepare`.

use std::path::Path;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NotEmpty;
use serde_json::json;

use super::look;
use crate::cli::{Ui, input, ui};
use crate::memory::forget::{Forgotten, Unwanted};
use crate::memory::transfer::{self, Imported};
use crate::ops::memory::{self, Add, Forget, Writer};
use crate::text::{plain, tr};

const MAX_PREVIEWED: usize = 40;

/// Add a note that comes at the start of every conversation and slice, and never expires
#[derive(clap::Args)]
pub struct AddArgs {
    #[arg(required = true)]
    text: Vec<String>,
    /// For every project
    #[arg(long)]
    global: bool,
}

/// Forget for good: it leaves every file of ours, and is not learned again
///
/// On a terminal, --matching and --all first show what would go.
#[derive(clap::Args)]
#[command(group(
    clap::ArgGroup::new("what").args(["ids", "matching", "all"]).required(true).multiple(true)
))]
pub struct ForgetArgs {
    /// An experience's number, a lesson's id such as L3, or a recipe's such as R12
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// All of the project's that mention this text
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        value_parser = NotEmpty::new()
    )]
    matching: Option<String>,
    /// All of the project's
    #[arg(long)]
    all: bool,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

pub fn add(args: &AddArgs, project: &Writer, ui: &Ui) -> Result<()> {
    let note = memory::add(project, &Add { text: args.text.join(" "), global: args.global }, ui)?;
    ui.data(|| Ok(transfer::lesson_json(&note)), || Ok(format!("L{}: {}", note.id, note.text)))
}

pub fn forget(args: &ForgetArgs, project: &Writer, ui: &Ui) -> Result<()> {
    let matching = args.matching.clone().or(args.all.then(String::new));
    let asks = matching.is_some() && ui.can_ask() && !args.yes;
    let unwanted = memory::unwanted(project, &Forget { ids: args.ids.clone(), matching })?;
    let rows = preview(&unwanted);
    if asks && !rows.is_empty() {
        let more = rows.len().saturating_sub(MAX_PREVIEWED);
        ui.line(&ui::table(&[], rows.into_iter().take(MAX_PREVIEWED)))?;
        if more > 0 {
            ui.line(&tr!("and {more} more", "ほか {more} 件"))?;
        }
        let counts = counted(&unwanted.counts());
        if !ui::confirm(&tr!("{counts} Forget these for good?", "{counts}完全に消去しますか？"))?
        {
            return ui.line(&tr!("Nothing was forgotten.", "何も消去していません。"));
        }
    }
    let forgotten = memory::forget(project, unwanted, ui)?;
    let text = || Ok(tr!("Forgotten. {}", "消去しました。{}", counted(&forgotten)));
    ui.data(|| Ok(json!(forgotten)), text)
}

fn counted(counts: &Forgotten) -> String {
    let Forgotten { experiences, lessons, recipes, remarks } = counts;
    tr!(
        "Experiences: {experiences}, lessons: {lessons}, recipes: {recipes}, remarks: {remarks}.",
        "経験 {experiences} 件、メモとルール {lessons} 件、レシピ {recipes} 件、発言 {remarks} 件。"
    )
}

fn preview(unwanted: &Unwanted) -> Vec<Vec<String>> {
    let row = |id: String, kind: String, text: &str| vec![id, kind, plain::headline(text, 100)];
    let lessons = unwanted.lessons.iter().map(look::lesson_row);
    let failures = unwanted.failures.iter().map(|case| match case.failure.fix() {
        Some(fix) => {
            row(format!("R{}", case.id), tr!("recipe", "レシピ"), &fix.command.to_string())
        }
        None => row(String::new(), tr!("failure", "失敗"), &case.failure.command.to_string()),
    });
    let remarks =
        unwanted.remarks.iter().map(|it| row(String::new(), tr!("remark", "発言"), &it.text));
    let experiences = unwanted.experiences.iter().map(|stored| {
        row(stored.id.to_string(), tr!("experience", "経験"), &stored.experience.action.label())
    });
    lessons.chain(failures).chain(remarks).chain(experiences).collect()
}

pub fn import(file: &Path, project: &Writer, ui: &Ui) -> Result<()> {
    let imported = memory::import(project, &file.display().to_string(), || input::open(file), ui)?;
    let Imported { added, known, lessons, .. } = imported;
    let text = || {
        Ok(tr!(
            "Imported into {}. Experiences: {added}, lessons: {lessons}, known or forgotten \
             before: {known}.",
            "{} に経験 {added} 件と指摘 {lessons} 件を取り込みました（既知または消去済み {known} \
             件）。",
            project.root().display()
        ))
    };
    ui.data(|| Ok(json!(imported)), text)
}

pub fn prepare(project: &Writer, ui: &Ui) -> Result<()> {
    memory::prepare(project, ui)?;
    let embedder = project.config.memory.embedder;
    ui.data(
        || Ok(json!({"embedder": embedder})),
        || {
            Ok(tr!(
                "The {embedder} embedder is ready.",
                "埋め込み（{embedder}）の準備ができました。"
            ))
        },
    )
}
