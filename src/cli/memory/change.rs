//! `memory add`, `forget`, `import`, `ingest` and `prepare`.

use std::path::Path;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NotEmpty;
use serde_json::json;

use crate::cli::{Ui, input};
use crate::memory::forget::Forgotten;
use crate::memory::learn::ingest::Report;
use crate::memory::transfer::{self, Imported};
use crate::ops::memory::{self, Add, Forget, Writer};
use crate::text::tr;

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
#[derive(clap::Args)]
#[group(required = true)]
pub struct ForgetArgs {
    /// An experience's number, or a lesson's id such as L3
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
}

pub fn add(args: &AddArgs, project: &Writer, ui: &Ui) -> Result<()> {
    let note = memory::add(project, &Add { text: args.text.join(" "), global: args.global }, ui)?;
    ui.data(|| Ok(transfer::lesson_json(&note)), || Ok(format!("L{}: {}", note.id, note.text)))
}

pub fn forget(args: &ForgetArgs, project: &Writer, ui: &Ui) -> Result<()> {
    let matching = args.matching.clone().or(args.all.then(String::new));
    let forgotten = memory::forget(project, &Forget { ids: args.ids.clone(), matching }, ui)?;
    let Forgotten { experiences, lessons } = forgotten;
    ui.data(
        || Ok(json!(forgotten)),
        || {
            Ok(tr!(
                "Forgotten. Experiences: {experiences}, lessons: {lessons}.",
                "経験 {experiences} 件と指摘 {lessons} 件を消去しました。"
            ))
        },
    )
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

pub fn ingest_summary(report: &Report) -> String {
    let Report { transcripts, read, added, corrections, skipped, .. } = report;
    let unchanged = transcripts.saturating_sub(read + skipped + report.unreadable.len());
    tr!(
        "Experiences learned: {added}, corrections: {corrections}.\nTranscripts read: {read}, \
         unchanged since the last time: {unchanged}, empty or with memory off: {skipped}.",
        "経験 {added} 件と指摘 {corrections} 件を学習しました。\n読んだ会話 {read} 件、\
         前回から変化なし {unchanged} 件、空またはメモリ対象外 {skipped} 件。"
    )
}
