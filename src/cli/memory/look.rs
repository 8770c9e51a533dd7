//! `memory stats`, `show`, `why` and `export`.

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::{Ui, ui};
use crate::config::{Config, Paths};
use crate::memory::recall::wording;
use crate::memory::tables::experience_rows::{self, Counts, Stored};
use crate::memory::tables::injections::{self, Occasion, Past};
use crate::memory::tables::lessons::{self, Lesson};
use crate::memory::tables::scopes;
use crate::memory::transfer::{experience_json, lesson_json};
use crate::ops::Permit;
use crate::ops::memory::{Found, Project};
use crate::system::checkout::Checkout;
use crate::text::{plain, tr, trn, when};

/// Show one experience or lesson, or else the lessons and the newest experiences
#[derive(clap::Args)]
pub struct ShowArgs {
    /// An experience's number, or a lesson's id such as L3
    id: Option<String>,
    /// How many experiences to list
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
        }
        projects.extend((counts.experiences > 0).then_some((usage.root, counts.experiences)));
    }
    let lessons =
        if is_about_all { lessons::all(&memory.db)? } else { lessons::of(memory, scope)? };
    let standing = lessons::standing(&lessons).len();
    let Counts { experiences, worked, failed } = total;
    let unknown = experiences - worked - failed;
    let once = lessons.len() - standing;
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
            "other_corrections": once,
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
                tr!("lessons", "指摘とメモ"),
                trn!(
                    once,
                    "{standing} standing, {once} other correction",
                    "{standing} standing, {once} other corrections",
                    "常に伝えるもの {standing} 件、その他の指摘 {once} 件"
                ),
            ],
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
        None => {}
    }
    let scope = project.scope()?;
    let mut lessons = lessons::of(&project.memory, scope)?;
    let newest = project.memory.experiences(scope, args.n)?;
    lessons.sort_by_key(|lesson| (!lesson.stands(), lesson.id));
    let json = || {
        Ok(json!({
            "lessons": lessons.iter().map(lesson_json).collect::<Value>(),
            "experiences": newest.iter().map(experience_json).collect::<Value>(),
        }))
    };
    ui.data(json, || {
        if lessons.is_empty() && newest.is_empty() {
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
            ui::table(&[], newest.iter().map(row)),
        ];
        Ok(tables.join("\n\n").trim().into())
    })
}

pub fn why(project: &Project, ui: &Ui) -> Result<()> {
    let db = &project.memory.db;
    let Some(Past { injection, conversation, went_well, .. }) =
        injections::latest(db, project.scope()?, 1)?.pop()
    else {
        let text = || {
            Ok(tr!(
                "Nothing has been injected in {}.",
                "{} ではまだ何も注入していません。",
                project.root().display()
            ))
        };
        return ui.data(|| Ok(json!({"text": null, "patterns": [], "lessons": []})), text);
    };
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
        Ok(json!({
            "at": injection.at,
            "conversation": conversation,
            "occasion": injection.occasion,
            "subject": injection.subject,
            "text": injection.text,
            "went_well": went_well,
            "patterns": patterns.collect::<Value>(),
            "lessons": lessons.iter().map(lesson_json).collect::<Value>(),
        }))
    };
    ui.data(json, || {
        let at = when::show(injection.at, &project.config.zone());
        let about = &injection.subject;
        let occasion = match injection.occasion {
            Occasion::Start => {
                tr!("At {at}, at the start of {conversation}:", "{at}、{conversation} の開始時:")
            }
            Occasion::Prompt | Occasion::Slice => {
                tr!("At {at}, for \"{about}\":", "{at}、「{about}」に対して:")
            }
            Occasion::Error => {
                tr!("At {at}, for the error \"{about}\":", "{at}、エラー「{about}」に対して:")
            }
        };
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
            .chain(lessons)
            .chain(sequel);
        Ok(parts.collect::<Vec<_>>().join("\n\n"))
    })
}

pub fn export(config: &Config, paths: &Paths, name: Option<&str>, ui: &Ui) -> Result<()> {
    let mut array = ui.json.then(|| ui::JsonArray::new("", 1));
    Project::export(Permit::get()?, config, paths, name, ui, |line| match &mut array {
        Some(array) => array.push(&line),
        None => ui.line_raw(&line.to_string()),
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

fn details(stored: &Stored, project: &Project) -> String {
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

fn lesson_row(lesson: &Lesson) -> Vec<String> {
    let kind = match (lesson.is_note, lesson.scope, lesson.origins.len()) {
        (true, None, _) => tr!("global note", "共通のメモ"),
        (true, ..) => tr!("note", "メモ"),
        _ if lesson.retired => tr!("reversed since", "撤回済み"),
        (.., 1) => tr!("said once", "1 回の指摘"),
        (.., times) => tr!("said {times} times", "{times} 回の指摘"),
    };
    vec![format!("L{}", lesson.id), kind, lesson.text.clone()]
}
