//! `memory add`, `forget`, `import`, `ingest` and `prepare`.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::Subject;
use super::look::{self, Found};
use crate::agent;
use crate::cli::Ui;
use crate::cli::progress::Bar;
use crate::config::{Config, Paths};
use crate::memory::forget::{Forgotten, Unwanted};
use crate::memory::learn::ingest::Report;
use crate::memory::recall::wording;
use crate::memory::tables::{lessons, scopes};
use crate::memory::transfer::{self, Imported};
use crate::memory::{Memory, upkeep};
use crate::text::{ProblemKind, tr};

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
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    matching: Option<String>,
    /// All of the project's
    #[arg(long)]
    all: bool,
}

pub fn add(args: &AddArgs, subject: &Subject, ui: &Ui) -> Result<()> {
    ensure_the_person_calls()?;
    let memory = &subject.memory;
    let db = &subject.memory.db;
    anyhow::ensure!(
        !(args.global && subject.is_named),
        ProblemKind::Usage.error(
            tr!(
                "--global cannot be used with --project",
                "--global と --project は同時に使えません"
            ),
            tr!("give one of them", "どちらか一方を指定してください"),
        )
    );
    let scope = (!args.global).then(|| scopes::register(db, &subject.folder)).transpose()?;
    let note = lessons::add_note(db, scope, &args.text.join(" "))?;
    let all = lessons::of(memory, subject.scope()?)?;
    let standing = lessons::standing(&all);
    let left_out =
        standing.len() - wording::lessons(&standing).map_or(0, |(_, fitted)| fitted.len());
    if left_out > 0 {
        ui.note(&tr!(
            "warning: {left_out} older lessons no longer fit into {} characters; see `yonabe \
             memory show`",
            "警告: 古い指摘 {left_out} 件が {} 文字に収まりません。`yonabe memory show` \
             で確認してください",
            wording::MAX_LESSONS_CHARS
        ));
    }
    if let Err(off) = super::ensure_on(subject.config, &subject.folder) {
        ui.warn(&off, &tr!("the note is kept", "メモは保存しました"));
    }
    ui.data(|| Ok(transfer::lesson_json(&note)), || Ok(format!("L{}: {}", note.id, note.text)))
}

pub fn forget(args: &ForgetArgs, subject: &Subject, ui: &Ui) -> Result<()> {
    let mut unwanted = Unwanted::default();
    for id in &args.ids {
        match look::find(subject, id)? {
            Found::Experience(stored) => unwanted.experiences.push(*stored),
            Found::Lesson(lesson) => unwanted.lessons.push(lesson),
        }
    }
    if let Some(text) = args.matching.as_deref().or(args.all.then_some("")) {
        unwanted.add_matching(&subject.memory.db, subject.scope()?, text)?;
    }
    let goals: Vec<_> = unwanted
        .experiences
        .iter()
        .map(|stored| (stored.scope, stored.experience.state.prompt.clone()))
        .collect();
    let forgotten = subject.memory.forget(unwanted)?;
    if let [(scope, goal)] = &goals[..] {
        let others = subject
            .memory
            .experiences(*scope, u32::MAX)?
            .iter()
            .filter(|stored| stored.experience.state.prompt == *goal)
            .count();
        if others > 0 {
            ui.note(&tr!(
                "{others} other experiences have the same goal; --matching TEXT forgets by text.",
                "同じ目的の経験がほかに {others} 件あります。--matching TEXT なら文字列で消せます。"
            ));
        }
    }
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

pub fn import(file: &Path, subject: &Subject, ui: &Ui) -> Result<()> {
    ensure_the_person_calls()?;
    let memory = &subject.memory;
    let name = file.display().to_string();
    let text = crate::cli::input::read(file)?;
    let imported = memory.import(scopes::register(&memory.db, &subject.folder)?, &name, &text)?;
    let Imported { added, known, expired, evicted, lessons } = imported;
    if expired > 0 {
        ui.note(&tr!(
            "warning: {expired} are past memory.experience_ttl_days and were left out",
            "警告: {expired} 件は memory.experience_ttl_days を過ぎているため除きました"
        ));
    }
    if evicted > 0 {
        ui.note(&tr!(
            "warning: {evicted} old ones were dropped to keep to memory.max_experiences",
            "警告: memory.max_experiences に収めるため、古い {evicted} 件を削除しました"
        ));
    }
    super::ready_searcher(memory, ui);
    let text = || {
        Ok(tr!(
            "Imported into {}. Experiences: {added}, lessons: {lessons}, known or forgotten \
             before: {known}.",
            "{} に経験 {added} 件と指摘 {lessons} 件を取り込みました（既知または消去済み {known} \
             件）。",
            subject.root().display()
        ))
    };
    ui.data(|| Ok(json!(imported)), text)
}

pub fn ingest(
    memory: &Memory,
    config: &Config,
    path: Option<&Path>,
    project: Option<&Path>,
    ui: &Ui,
) -> Result<()> {
    let report = learn(memory, config, path, project, ui)?;
    ui.data(|| Ok(json!(report)), || Ok(summary(&report)))
}

/// Returns a line on what it learned.
pub fn ingest_everything(config: &Config, paths: &Paths, ui: &Ui) -> Result<String> {
    Ok(summary(&learn(&Memory::open(config, paths)?, config, None, None, ui)?))
}

pub fn prepare(subject: &Subject, ui: &Ui) -> Result<()> {
    let bar = Bar::new();
    subject.memory.embed_waiting(Some(&|what, done, total| bar.show(what, done, total)))?;
    drop(bar);
    let embedder = subject.config.memory.embedder;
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

fn learn(
    memory: &Memory,
    config: &Config,
    path: Option<&Path>,
    project: Option<&Path>,
    ui: &Ui,
) -> Result<Report> {
    super::ensure_on(config, project.unwrap_or("/".as_ref()))?;
    let bar = Bar::new();
    let report = memory.ingest(path, project, &|what, done, total| bar.show(what, done, total))?;
    drop(bar);
    report.unreadable.iter().for_each(|fault| ui.note(&tr!("warning: {fault}", "警告: {fault}")));
    if report.broken_lines > 0 {
        ui.note(&tr!(
            "warning: {} lines were not JSON and were passed over",
            "警告: JSON でない {} 行を飛ばしました",
            report.broken_lines
        ));
    }
    if upkeep::is_needed(config) {
        super::ready_searcher(memory, ui);
    }
    if config.memory.use_llm_evaluation
        && let Err(error) = memory.see_to_upkeep()
    {
        ui.warn(&error, &tr!("the rest stays ungraded for now", "残りの評価は後で行います"));
    }
    Ok(report)
}

fn summary(report: &Report) -> String {
    let Report { transcripts, read, added, corrections, skipped, .. } = report;
    let unchanged = transcripts.saturating_sub(read + skipped + report.unreadable.len());
    tr!(
        "Experiences learned: {added}, corrections: {corrections}.\nTranscripts read: {read}, \
         unchanged since the last time: {unchanged}, empty or with memory off: {skipped}.",
        "経験 {added} 件と指摘 {corrections} 件を学習しました。\n読んだ会話 {read} 件、\
         前回から変化なし {unchanged} 件、空またはメモリ対象外 {skipped} 件。"
    )
}

/// Notes come back as the person's words, so an agent must not be able to write them.
fn ensure_the_person_calls() -> Result<()> {
    if !agent::is_our_caller() {
        return Ok(());
    }
    Err(ProblemKind::Refused.error(
        tr!(
            "only the person can add to memory, and this is an agent's shell",
            "メモリに追加できるのは本人だけです（ここはエージェントのシェルです）"
        ),
        tr!("run it in a terminal of your own", "自分の端末で実行してください"),
    ))
}
