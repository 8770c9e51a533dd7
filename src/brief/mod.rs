//! From a goal to acceptance criteria, test viewpoints and a check, by an agent that only reads.

pub mod file;

use std::path::Path;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::{Agent, Effort, Ending};
use crate::config::Config;
use crate::exec::Scope;
use crate::quota::ledger::Budget;
use crate::routing;
use crate::run::structured::{self, Reply};
use crate::store::Db;
use crate::task::criteria::{self, Criterion};
use crate::task::draft::Draft;
use crate::task::{Difficulty, Issue, Spec};
use crate::text::{ProblemKind, markdown, plain, tr};

const PURPOSE: &str = "brief:";
const MAX_CRITERIA: usize = 12;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Brief {
    pub goal: String,
    pub repo: String,
    pub check: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difficulty: Option<Difficulty>,
    pub criteria: Vec<Criterion>,
    pub questions: Vec<Question>,
    /// Set if the area has too few tests to be left alone.
    pub too_few_tests: Option<Gap>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue: Option<Issue>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Question {
    pub question: String,
    pub answer: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gap {
    pub why: String,
    /// What tests of today's behaviour should cover, and the command that would run them.
    pub to_cover: String,
    pub check: String,
}

#[derive(Deserialize, JsonSchema)]
struct Answer {
    criteria: Vec<Criterion>,
    /// One line of shell that proves the work
    check: String,
    /// Open questions for the person
    questions: Vec<String>,
    tests: Coverage,
    /// routine: mechanical. clear: small, with an obvious way. hard: subtle, risky or wide
    difficulty: Option<Difficulty>,
}

#[derive(Deserialize, JsonSchema)]
struct Coverage {
    /// The paths of the files that test this area today
    existing: Vec<String>,
    /// They would notice if the area's present behaviour broke
    are_enough: bool,
    /// What they cover or miss
    why: String,
    /// The present behaviour that needs tests first
    to_cover: String,
    /// One line of shell that runs the area's tests
    command: String,
}

pub struct Request<'a> {
    /// Its check is the project's usual one.
    pub spec: &'a Spec,
    pub root: &'a Path,
    pub agent: &'a Agent,
    pub model: Option<&'a str>,
    pub effort: Effort,
}

/// Returns the brief and its cost. An answer that does not hold is sent back once.
pub fn propose(db: &Db, config: &Config, request: &Request) -> Result<(Brief, Option<f64>)> {
    let mut prompt = prompt(request, config);
    let mut cost_usd = Some(0.0);
    let mut tries = 1..=2;
    let scratch = tempfile::tempdir()?;
    let scope = Scope::new(config, Some(request.agent), scratch.path());
    loop {
        let question = structured::Question {
            agent: request.agent,
            scope: &scope,
            folder: request.root,
            prompt: &prompt,
            model: request.model,
            effort: request.effort,
            budget: Some(Budget::exactly(PURPOSE, config.night.max_reading_usd)),
            log: None,
        };
        let Reply { answer, run } = question.ask(db, config)?;
        cost_usd = cost_usd.zip(run.cost).map(|(sum, cost)| sum + cost.usd);
        let answer = answer.map_err(|ending| structured::why_no_answer(&ending));
        let flaw = match answer.and_then(|answer| brief_of(answer, request)) {
            Ok(brief) => return Ok((brief, cost_usd)),
            Err(flaw) => flaw,
        };
        tries.next();
        if run.ending != Ending::Finished || tries.is_empty() {
            return Err(ProblemKind::Environment.error(
                tr!("there is no brief: {flaw}", "ブリーフを作れませんでした: {flaw}"),
                tr!(
                    "nothing was queued; try again, or queue it with `yonabe queue add --dod … \
                     --check …`",
                    "何も登録していません。もう一度試すか、`yonabe queue add --dod … --check …` \
                     で登録してください"
                ),
            ));
        }
        prompt += &format!("\nAn earlier answer was refused: {flaw}\n");
    }
}

fn brief_of(answer: Answer, request: &Request) -> Result<Brief, String> {
    let Answer { criteria, check, questions, tests, difficulty } = answer;
    let lacks_a_kind = |criterion: &Criterion| {
        [&criterion.normal, &criterion.edge, &criterion.failure].iter().any(|kind| kind.is_empty())
    };
    let has_blank = criteria
        .clone()
        .iter_mut()
        .flat_map(Criterion::texts_mut)
        .any(|text| text.trim().is_empty());
    if !(1..=MAX_CRITERIA).contains(&criteria.len())
        || has_blank
        || criteria.iter().any(lacks_a_kind)
    {
        return Err(tr!(
            "it takes 1 to {MAX_CRITERIA} criteria, each with a normal, an edge and a failure \
             viewpoint",
            "受け入れ条件は 1〜{MAX_CRITERIA} 件で、それぞれに正常系・境界・異常系の観点が必要です"
        ));
    }
    if [&check, &tests.command]
        .iter()
        .any(|command| plain::inert(command) != **command || command.contains('\n'))
        || check.trim().is_empty()
    {
        return Err(tr!(
            "the check must be one line of shell",
            "チェックは 1 行のシェルコマンドにしてください"
        ));
    }
    // That there are tests is believed only of files that exist.
    let has_tests = tests
        .existing
        .iter()
        .any(|path| request.root.join(path.split(':').next().unwrap_or(path)).exists());
    let why = if tests.are_enough {
        tr!("no existing test of it was found", "該当する既存のテストが見つかりません")
    } else {
        tests.why
    };
    let suite = [request.spec.check.as_deref().unwrap_or_default(), &tests.command, &check]
        .into_iter()
        .find(|command| !command.trim().is_empty());
    let gap = Gap { why, to_cover: tests.to_cover, check: suite.unwrap_or_default().into() };
    Ok(Brief {
        goal: request.spec.goal.clone(),
        issue: request.spec.issue.clone(),
        repo: request.root.to_string_lossy().into(),
        too_few_tests: (!has_tests || !tests.are_enough).then_some(gap),
        questions: questions
            .into_iter()
            .map(|question| Question { question, answer: String::new() })
            .collect(),
        criteria,
        check,
        difficulty,
    })
}

fn prompt(request: &Request, config: &Config) -> String {
    let issue =
        request.spec.issue.as_ref().map(|it| format!("\n## The issue\n\n{}\n", it.quoted()));
    let usual =
        request.spec.check.as_deref().map(|check| {
            format!("\nThe project's usual check is:\n\n{}\n", markdown::block(check))
        });
    format!(
        "An agent will do the work below at night, with nobody to ask. Read this repository, \
         change nothing, and write the brief that it will be held to.\n\n\
         - Make each criterion something that a user would observe. \"It starts\" gets a server \
         that starts and a page that is blank: say what the page shows.\n\
         - Give each criterion concrete test viewpoints: the normal case, its edges, and how it \
         fails.\n\
         - The check runs without a person on a clean checkout. It must fail until the work is \
         done, or once its new tests are added, and use only tools that the project has.\n\
         - Ask only what the repository cannot answer and what would change the work.\n\
         - Say honestly whether existing tests would notice if this area were broken.\n\
         - Judge the difficulty by the code and data that the work touches, not by its words.\n\n\
         Write in {}.\n\n## The goal\n\n{}\n{}{}",
        config.language().english_name(),
        request.spec.goal_for_the_agent(),
        issue.unwrap_or_default(),
        usual.unwrap_or_default(),
    )
}

impl Brief {
    /// What the person has given in `flags` wins.
    pub fn draft(&self, flags: Draft) -> Draft {
        let question = |Question { question, answer }: &Question| match answer.trim() {
            "" => tr!(
                "Open: {question} If the work depends on it, ask and do not guess.",
                "未回答: {question} 作業に影響する場合は、推測せずに質問してください。"
            ),
            answer => format!("Q: {question}\nA: {answer}"),
        };
        let dod: Vec<String> =
            flags.dod.clone().into_iter().chain(self.questions.iter().map(question)).collect();
        Draft {
            next_step: Some(self.goal.clone()),
            repo: flags.repo.clone().or(Some(self.repo.clone())),
            check: flags.check.clone().or(Some(self.check.clone())),
            dod: Some(dod.join("\n\n")),
            criteria: Some(self.criteria.clone()),
            difficulty: flags.difficulty.clone().or(self.difficulty.map(|it| it.to_string())),
            issue: self.issue.clone(),
            ..flags
        }
    }

    /// The task that builds the missing tests. They must pass, as they describe what is there.
    pub fn tests_draft(&self, main: &Draft) -> Option<Draft> {
        let Gap { to_cover, check, .. } = self.too_few_tests.as_ref()?;
        let title = plain::headline(&self.goal, 50);
        Some(Draft {
            task_id: main.task_id.as_ref().map(|id| format!("{id}-tests")),
            next_step: Some(tr!(
                "Add tests of today's behaviour before: {title}",
                "着手前に現状の動作のテストを追加する: {title}"
            )),
            dod: Some(tr!(
                "Only tests are added, and they cover: {to_cover}",
                "テストだけを追加し、次を確かめる: {to_cover}"
            )),
            check: Some(check.clone()),
            kind: Some("refactor".into()),
            criteria: None,
            issue: None,
            tests_first: None,
            plan: None,
            verify: None,
            ..main.clone()
        })
    }

    pub fn describe(&self) -> String {
        let questions =
            self.questions.iter().map(|open| format!("\n- {} {}", open.question, open.answer));
        let parts = [
            criteria::describe(&self.criteria, str::to_owned),
            Some(tr!(
                "The check, which the runner will run as you:\n  {}",
                "チェック（ランナーがあなたの権限で実行します）:\n  {}",
                self.check
            )),
            self.difficulty.map(routing::difficulty_name).map(|level| {
                tr!(
                    "Difficulty, which sets the model: {level}",
                    "難易度（モデルを決めます）: {level}"
                )
            }),
            (!self.questions.is_empty()).then(|| {
                tr!("Open questions:{}", "未解決の質問:{}", questions.collect::<String>())
            }),
            self.too_few_tests.as_ref().map(|Gap { why, to_cover, check }| {
                tr!(
                    "This area has too few tests to be left alone: {why}\nA task could build \
                     them first: {to_cover}\n  {check}",
                    "この領域は、任せきりにするにはテストが足りません: {why}\n\
                     先にテストを作るタスクを登録できます: {to_cover}\n  {check}"
                )
            }),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }
}
