//! `study.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::agent::Effort;
use crate::config::expectation::{Expectation, Subject};
use crate::config::values::{at_least_one, positive};
use crate::config::{DEFAULT_AGENT, read_toml};
use crate::study::judge::Rules;
use crate::study::judge::looks::MAX_PASSES;
use crate::system::{digest, files};
use crate::text::{ProblemKind, tr};

pub const FILE: &str = "study.toml";
pub const BASELINE: &str = "baseline";

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Design {
    pub tasks: PathBuf,
    pub selection: Option<PathBuf>,
    /// For a study with no selection, which names its own.
    pub holdout: Vec<String>,
    #[serde(deserialize_with = "at_least_one")]
    pub rotate_holdout_every: u32,
    pub drop_uninformative: bool,
    /// The most. With none, the budget decides.
    pub repeats: Option<u32>,
    pub backend: Backend,
    #[serde(deserialize_with = "positive")]
    pub max_cell_usd: f64,
    #[serde(deserialize_with = "positive")]
    pub cell_minutes: f64,
    pub rules: Rules,
    pub expectations: BTreeMap<String, Expectation>,
    pub grader: Grader,
    pub harbor: Harbor,
    pub arms: BTreeMap<String, ArmDesign>,
    /// Nobody is there to freeze it anew, so an inconclusive evaluation does not hold up the next.
    #[serde(skip)]
    pub is_unattended: bool,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Backend {
    Local,
    Harbor,
    Pier,
}

/// Who grades rubrics. What is left out is the baseline's.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grader {
    pub agent: Option<String>,
    pub model: Option<String>,
    /// For one rubric on one run.
    #[serde(deserialize_with = "positive")]
    pub max_usd: f64,
}

/// For Pier too.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Harbor {
    pub environment: String,
    #[serde(deserialize_with = "at_least_one")]
    pub concurrency: u32,
    pub args: Vec<String>,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ArmDesign {
    pub agent: String,
    pub model: Option<String>,
    pub effort: Effort,
    pub skills: Vec<PathBuf>,
    pub instructions: Option<PathBuf>,
    /// For each path in the repository, the file that takes its place.
    pub files: BTreeMap<String, PathBuf>,
    pub settings: Option<PathBuf>,
    pub memory: bool,
}

impl Default for Design {
    fn default() -> Self {
        Self {
            tasks: "tasks".into(),
            selection: None,
            holdout: vec![],
            rotate_holdout_every: 5,
            drop_uninformative: true,
            repeats: None,
            backend: Backend::Local,
            max_cell_usd: 5.0,
            cell_minutes: 30.0,
            rules: Rules::default(),
            expectations: BTreeMap::new(),
            grader: Grader::default(),
            harbor: Harbor::default(),
            arms: BTreeMap::new(),
            is_unattended: false,
        }
    }
}

impl Default for Grader {
    fn default() -> Self {
        Self { agent: None, model: None, max_usd: 0.25 }
    }
}

impl Default for Harbor {
    fn default() -> Self {
        Self { environment: "docker".into(), concurrency: 1, args: vec![] }
    }
}

impl Default for ArmDesign {
    fn default() -> Self {
        Self {
            agent: DEFAULT_AGENT.into(),
            model: None,
            effort: Effort::Medium,
            skills: vec![],
            instructions: None,
            files: BTreeMap::new(),
            settings: None,
            memory: false,
        }
    }
}

/// The real place of a study, given as its folder or its file.
pub fn locate(path: &Path) -> Result<PathBuf> {
    let path = files::resolve(&std::path::absolute(path)?);
    let folder = path.parent().filter(|_| path.ends_with(FILE)).unwrap_or(&path);
    if !folder.join(FILE).is_file() {
        return Err(ProblemKind::NotFound.error(
            tr!("there is no {}", "{} がありません", folder.join(FILE).display()),
            tr!(
                "make a study with `yonabe study init DIR --skill PATH`",
                "`yonabe study init DIR --skill PATH` で作成してください"
            ),
        ));
    }
    Ok(folder.into())
}

/// A path as the file gives it, from the study's folder.
pub fn place(study: &Path, path: &Path) -> PathBuf {
    files::resolve(&study.join(files::expand_home(path)))
}

/// What the ledger calls a study's spending.
pub fn ledger_purpose(study: &Path) -> String {
    format!("study:{}", digest::of(&study.to_string_lossy()))
}

pub fn fault(study: &Path, key: &str, cause: &str, hint: String) -> anyhow::Error {
    ProblemKind::Config.error(format!("{}: {key}: {cause}", study.join(FILE).display()), hint)
}

impl Design {
    pub fn cells_at_once(&self) -> usize {
        if self.backend == Backend::Local { 1 } else { self.harbor.concurrency as usize }
    }

    pub fn gains(&self) -> impl Iterator<Item = &Expectation> {
        self.expectations.values().filter(|expectation| expectation.gain)
    }

    pub fn is_on_tests(&self) -> bool {
        self.gains().next().is_none()
    }

    pub fn rubrics(&self) -> usize {
        self.expectations.values().filter(|it| matches!(it.subject, Subject::Rubric(_))).count()
    }

    /// The expectations' commands. Only a cell's own copy can answer them.
    pub fn shell_commands(&self) -> BTreeSet<&str> {
        let commands = self.expectations.values().filter_map(|it| match &it.subject {
            Subject::Shell(command) => Some(command.as_str()),
            _ => None,
        });
        commands.collect()
    }

    pub fn read(study: &Path) -> Result<Self> {
        let design: Self = read_toml(&study.join(FILE))?;
        let flaw = if !design.arms.contains_key(BASELINE) || design.arms.len() < 2 {
            Some((
                "arms",
                tr!(
                    "a study needs [arms.baseline] and at least one more",
                    "[arms.baseline] と、ほかに 1 つ以上のアームが必要です"
                ),
            ))
        } else if design.repeats.is_some_and(|repeats| !(1..=MAX_PASSES).contains(&repeats)) {
            Some(("repeats", tr!("give 1 to {MAX_PASSES}", "1〜{MAX_PASSES} を指定してください")))
        } else if design.selection.is_some() && !design.holdout.is_empty() {
            Some((
                "holdout",
                tr!(
                    "a selection names its own hold-outs",
                    "ホールドアウトは選択ファイルが決めます"
                ),
            ))
        } else {
            None
        };
        flaw.map_or(Ok(design), |(key, cause)| {
            Err(fault(
                study,
                key,
                &cause,
                tr!("docs/studies.md describes the file", "書き方は docs/studies.md にあります"),
            ))
        })
    }
}
