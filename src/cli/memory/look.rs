//! `memory stats`, `show` and `export`.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::recipe;
use crate::cli::{Ui, ui};
use crate::config::{Config, Paths};
use crate::memory::recall::wording;
use crate::memory::tables::experience_rows::{Counts, Stored};
use crate::memory::tables::lessons::{self, Lesson, Source, Status};
use crate::memory::tables::{failures, remarks, scopes};
use crate::memory::transfer::{experience_json, lesson_json};
use crate::ops::Permit;
use crate::ops::memory::{Found, Project};
use crate::system::checkout::Checkout;
use crate::text::{plain, tr, trn, when};

/// Show one thing by its id, or else the lessons and the newest recipes and experiences
#[derive(clap::Args)]
pub struct ShowArgs {
    /// An experience's number, a lesson's id such as L3, or a recipe's such as R12
    id: Option<String>,
    /// How many of each to list
    #[arg(short, value_name = "N", default_value_t = 20)]
    n: u32,
}

pub fn stats(project: &Project, ui: &Ui) -> Result<()> {
    let memory = &project.memory;
    let scope = project.scope()?;
    // Outside any project, the only useful answer is about all of them.
    let is_about_all =
        !project.is_named && scope == 0 && Checkout::around(&project.folder).is_none();
    let mut total = Counts::default();
    let mut lookups = 0;
    let mut fired = 0;
    let mut recipes = 0;
    let mut projects = vec![];
    for usage in scopes::all(&memory.db)? {
        let counts = memory.counts(usage.scope)?;
        if is_about_all || usage.scope == scope {
            total = Counts {
                experiences: total.experiences + counts.experiences,
                worked: total.worked + counts.worked,
                failed: total.failed + counts.failed,
            };
            lookups += usage.lookups;
            fired += usage.fired;
            recipes += recipe::distinct(failures::recipes(memory, usage.scope)?).len();
        }
        projects.extend((counts.experiences > 0).then_some((usage.root, counts.experiences)));
    }
    let lessons =
        if is_about_all { lessons::all(&memory.db)? } else { lessons::of(&memory.db, scope)? };
    let standing = lessons.iter().filter(|lesson| lesson.stands()).count();
    let waiting = lessons.iter().filter(|lesson| lesson.waits()).count();
    let Counts { experiences, worked, failed } = total;
    let unknown = experiences - worked - failed;
    let root = (!is_about_all).then(|| project.root());
    let embedder = project.config.memory.embedder;
    let is_on = crate::memory::is_on(project.config, &project.folder);
    let json = || {
        let projects =
            projects.iter().map(|(root, count)| json!({"project": root, "experiences": count}));
        Ok(json!({
            "project": root,
            "enabled": is_on,
            "embedder": embedder,
            "experiences": experiences,
            "worked": worked,
            "failed": failed,
            "unknown": unknown,
            "lessons": standing,
            "other_corrections": lessons.len() - standing,
            "waiting": waiting,
            "recipes": recipes,
            "lookups": lookups,
            "fired": fired,
            "cache_bytes": memory.cache_bytes()?,
            "projects": projects.collect::<Value>(),
        }))
    };
    ui.data(json, || {
        let name = root
            .as_ref()
            .map_or(tr!("all projects", "すべて"), |root| root.display().to_string());
        let mut rows = vec![
            vec![
                tr!("project", "プロジェクト"),
                if is_on {
                    name
                } else {
                    tr!("{name} (memory is off)", "{name}（メモリは無効）")
                },
            ],
            vec![
                tr!("experiences", "経験"),
                tr!(
                    "{experiences}: {worked} worked, {failed} failed, {unknown} not advice",
                    "{experiences} 件: 成功 {worked}、失敗 {failed}、助言外 {unknown}"
                ),
            ],
            vec![
                tr!("lessons", "メモとルール"),
                tr!(
                    "{standing} standing, {waiting} waiting",
                    "有効 {standing} 件、確認待ち {waiting} 件"
                ),
            ],
            vec![tr!("recipes", "レシピ"), recipes.to_string()],
            vec![
                tr!("fired", "注入"),
                trn!(
                    lookups,
                    "on {fired} of {lookups} prompt, error or slice",
                    "on {fired} of {lookups} prompts, errors and slices",
                    "プロンプト・エラー・スライス {lookups} 回のうち {fired} 回"
                ),
            ],
            vec![tr!("embedder", "埋め込み"), embedder.to_string()],
        ];
        let others = projects.iter().filter(|(other, _)| Some(other) != root.as_ref());
        rows.extend(others.map(|(root, count)| {
            vec![tr!("also", "ほか"), format!("{} ({count})", root.display())]
        }));
        Ok(ui::table(&[], rows))
    })
}

pub fn show(args: &ShowArgs, project: &Project, ui: &Ui) -> Result<()> {
    match args.id.as_ref().map(|id| project.find(id)).transpose()? {
        Some(Found::Experience(stored)) => {
            return ui.data(|| Ok(experience_json(&stored)), || Ok(details(&stored, project)));
        }
        Some(Found::Lesson(lesson)) => {
            return ui
                .data(|| Ok(lesson_json(&lesson)), || Ok(ui::table(&[], [lesson_row(&lesson)])));
        }
        Some(Found::Recipe(case)) => {
            return ui.data(|| Ok(recipe::json(&case)), || Ok(recipe::details(&case, project)));
        }
        None => {}
    }
    let scope = project.scope()?;
    let mut lessons = lessons::of(&project.memory.db, scope)?;
    let mut recipes = recipe::distinct(failures::recipes(&project.memory, scope)?);
    recipes.truncate(args.n as usize);
    let mut remarks = remarks::since(&project.memory.db, scope, Timestamp::MIN)?;
    remarks.truncate(args.n as usize);
    let newest = project.memory.experiences(scope, args.n)?;
    lessons.sort_by_key(|lesson| (!lesson.stands(), lesson.id));
    let json = || {
        Ok(json!({
            "lessons": lessons.iter().map(lesson_json).collect::<Value>(),
            "recipes": recipes.iter().map(|(case, conversations)| {
                let mut json = recipe::json(case);
                json["conversations"] = json!(conversations);
                json
            }).collect::<Value>(),
            "remarks": remarks,
            "experiences": newest.iter().map(experience_json).collect::<Value>(),
        }))
    };
    ui.data(json, || {
        if lessons.is_empty() && recipes.is_empty() && newest.is_empty() {
            return Ok(tr!(
                "Nothing is remembered for {}. `yonabe memory ingest` learns from past \
                     conversations.",
                "{} の記憶はありません。`yonabe memory ingest` で過去の会話から学習できます。",
                project.root().display()
            ));
        }
        let row = |stored: &Stored| {
            vec![
                stored.id.to_string(),
                outcome_of(stored),
                format!("{:+.1}", stored.experience.score),
                plain::headline(&stored.experience.action.label(), 100),
            ]
        };
        let tables = [
            ui::table(&[], lessons.iter().map(lesson_row)),
            ui::table(&[], recipes.iter().map(|(case, count)| recipe::row(case, *count))),
            ui::table(&[], newest.iter().map(row)),
        ];
        Ok(Vec::from_iter(tables.into_iter().filter(|it| !it.trim().is_empty())).join("\n\n"))
    })
}

pub fn export(config: &Config, paths: &Paths, name: Option<&str>, ui: &Ui) -> Result<()> {
    let mut array = ui.json.then(|| ui::JsonArray::new("", 1));
    Project::export(Permit::get()?, config, paths, name, ui, |line| match &mut array {
        Some(array) => array.push(&line),
        None => ui.json_text(&line.to_string()),
    })?;
    array.map_or(Ok(()), |array| array.end(""))
}

fn outcome_of(stored: &Stored) -> String {
    match stored.experience.advice() {
        Some(true) => tr!("worked", "成功"),
        Some(false) => tr!("failed", "失敗"),
        None => "-".into(),
    }
}

pub fn details(stored: &Stored, project: &Project) -> String {
    let Stored { id, went_well, went_badly, experience, .. } = stored;
    let sequels = (went_well + went_badly > 0).then(|| {
        trn!(
            *went_well,
            "went well once, badly {went_badly}",
            "went well {went_well} times, badly {went_badly}",
            "成功 {went_well} 回、失敗 {went_badly} 回"
        )
    });
    let fields = [
        (
            tr!("experience", "経験"),
            Some(format!(
                "{id}, {} {}",
                when::show(experience.timestamp, &project.config.zone()),
                experience.conversation
            )),
        ),
        (tr!("goal", "目的"), Some(experience.state.prompt.clone())),
        (tr!("files", "ファイル"), Some(experience.state.files.join(", "))),
        (tr!("error", "エラー"), experience.state.error.clone()),
        (tr!("action", "行動"), Some(experience.action.label())),
        (tr!("outcome", "結果"), Some(wording::reason(experience))),
        (tr!("score", "スコア"), Some(format!("{:+.2}", experience.score))),
        (tr!("model's grade", "モデルの評価"), experience.grade.map(|grade| format!("{grade:+}"))),
        (tr!("once injected", "注入のあと"), sequels),
    ];
    ui::table(
        &[],
        fields
            .into_iter()
            .filter_map(|(name, value)| Some(vec![name, value.filter(|value| !value.is_empty())?])),
    )
}

pub fn lesson_row(lesson: &Lesson) -> Vec<String> {
    let times = lesson.origins.len();
    let file = lesson.ruling.promoted_to.as_deref().unwrap_or_default();
    let kind = match (lesson.ruling.status, lesson.ruling.source) {
        (Status::Promoted, _) => tr!("in {file}", "{file} に記載"),
        _ if lesson.scope.is_none() => tr!("global note", "共通のメモ"),
        _ if lesson.is_note => tr!("note", "メモ"),
        (Status::Standing, _) => tr!("rule", "ルール"),
        (Status::Dropped, _) => tr!("dropped", "却下"),
        (_, Source::Guess) => {
            trn!(times, "guess, said once", "guess, said {times} times", "推測（{times} 回の指摘）")
        }
        (_, Source::WeeklyJob) => {
            trn!(
                times,
                "proposed, said once",
                "proposed, said {times} times",
                "提案（{times} 回の指摘）"
            )
        }
        (_, Source::Slice) => tr!("proposed by a slice", "スライスの提案"),
        _ => tr!("proposed by the agent", "エージェントの提案"),
    };
    vec![format!("L{}", lesson.id), kind, lesson.text.clone()]
}
