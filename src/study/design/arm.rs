//! An arm with its files read and named by their content.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::arm_agent;
use super::file::{self, ArmDesign};
use super::instructions;
use super::skill::{self, SKILL_FILE, Skill};
use crate::agent::{self, Agent, Effort};
use crate::config::Config;
use crate::study::fault::CellFault;
use crate::study::input::read_file;
use crate::study::judge::Role;
use crate::system::{digest, files};
use crate::text::tr;

pub struct Arm {
    pub name: String,
    pub role: Role,
    pub agent: Agent,
    pub model: Option<String>,
    pub effort: Effort,
    pub skills: Vec<Skill>,
    pub instructions: Option<String>,
    /// Texts, by their paths in the repository.
    pub files: BTreeMap<String, String>,
    pub settings: Option<String>,
    pub memory: bool,
    /// Of all of the above but its name and role.
    pub digest: String,
    agent_identity: Value,
}

impl Arm {
    pub fn read(study: &Path, name: &str, design: &ArmDesign, config: &Config) -> Result<Self> {
        let fault = |key: &str, cause: String, hint: String| {
            file::fault(study, &format!("arms.{name}.{key}"), &cause, hint)
        };
        let correct = || tr!("correct or remove that setting", "その設定を直すか削除してください");
        let agent = arm_agent::named(config, &design.agent).ok_or_else(|| {
            fault("agent", format!("`{}`", design.agent), arm_agent::names_hint(config))
        })?;
        if let Some(model) = design.model.as_ref().filter(|model| !agent::is_model_name(model)) {
            return Err(fault(
                "model",
                tr!("`{model}` is not a model's name", "`{model}` はモデル名ではありません"),
                correct(),
            ));
        }
        let text = |path: &Option<PathBuf>| {
            path.as_ref().map(|path| read_file(&file::place(study, path))).transpose()
        };
        let instructions = text(&design.instructions)?;
        let mut files = BTreeMap::new();
        for (place, path) in &design.files {
            if !instructions::is_inside(place) {
                let cause = tr!(
                    "`{place}` is not a path inside the repository",
                    "`{place}` はリポジトリ内のパスではありません"
                );
                return Err(fault("files", cause, correct()));
            }
            files.insert(place.clone(), read_file(&file::place(study, path))?);
        }
        let settings = text(&design.settings)?;
        if let Some(cause) = settings.as_ref().and_then(|text| agent.settings_fault(text)) {
            let format = agent.layout().settings_format.unwrap_or_default();
            let hint = tr!(
                "give a {format} file for {}",
                "{} には {format} のファイルを指定してください",
                agent.name
            );
            return Err(fault("settings", cause, hint));
        }
        let mut skills = vec![];
        for path in &design.skills {
            let found = skill::all_at(&study.join(files::expand_home(path)))?;
            if found.is_empty() {
                return Err(fault(
                    "skills",
                    tr!(
                        "{} holds no {SKILL_FILE}",
                        "{} に {SKILL_FILE} がありません",
                        path.display()
                    ),
                    correct(),
                ));
            }
            skills.extend(found);
        }
        skills.sort_by(|a, b| a.name.cmp(&b.name));
        if let Some([twice, _]) = skills.array_windows().find(|[a, b]| a.name == b.name) {
            return Err(fault(
                "skills",
                tr!("`{}` is there twice", "`{}` が重複しています", twice.name),
                correct(),
            ));
        }
        let contents: Vec<_> = skills.iter().map(|skill| (&skill.name, &skill.digest)).collect();
        let agent_identity = arm_agent::identity(&agent);
        let ArmDesign { model, effort, memory, .. } = design;
        let parts =
            json!([agent_identity, model, effort, contents, instructions, settings, memory]);
        Ok(Self {
            // An arm of 0.1.0, which had no files, keeps its cells.
            digest: digest::of(&if files.is_empty() { parts } else { json!([parts, files]) }),
            name: name.into(),
            role: if name == file::BASELINE { Role::Baseline } else { Role::of(name) },
            model: model.clone(),
            effort: *effort,
            memory: *memory,
            agent_identity,
            agent,
            skills,
            instructions,
            files,
            settings,
        })
    }

    /// The command that must start its prompt, if the agent hides a skill from the model.
    pub fn invocation(&self, in_container: bool) -> String {
        self.hidden_skill()
            .and_then(|skill| self.agent.skill_command(&skill.name, in_container))
            .unwrap_or_default()
    }

    /// Whether the prompt itself invokes `skill`.
    pub fn invokes(&self, skill: &Skill) -> bool {
        self.hidden_skill().is_some_and(|hidden| hidden.name == skill.name)
    }

    fn hidden_skill(&self) -> Option<&Skill> {
        self.skills.iter().find(|skill| {
            skill.front_matter("disable-model-invocation").is_some_and(|value| value == "true")
        })
    }

    /// Fails if its agent is no longer the one after which its cells were named.
    pub fn ensure_same_agent(&self) -> Result<()> {
        let is_same = arm_agent::identity(&self.agent) == self.agent_identity;
        anyhow::ensure!(is_same, CellFault::AgentEdited { agent: self.agent.name.clone() });
        Ok(())
    }

    /// As a snapshot names a configuration.
    pub fn model_and_effort(&self) -> String {
        format!("{}::{}", self.model.as_deref().unwrap_or(&self.agent.name), self.effort)
    }
}
