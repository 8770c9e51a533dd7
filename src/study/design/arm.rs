//! An arm with its files read and named by their content.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::file::{self, ArmDesign};
use crate::agent::{self, Agent, Effort};
use crate::config::Config;
use crate::study::judge::Role;
use crate::study::{digest, read_file};
use crate::system::files;
use crate::text::tr;

pub const SKILL_FILE: &str = "SKILL.md";

/// Most agents read this one.
const COMMON_INSTRUCTIONS_FILE: &str = "AGENTS.md";

pub struct Arm {
    pub name: String,
    pub role: Role,
    pub agent: Agent,
    pub model: Option<String>,
    pub effort: Effort,
    pub skills: Vec<Skill>,
    pub instructions: Option<String>,
    pub settings: Option<String>,
    pub memory: bool,
    /// Of all of the above but its name and role.
    pub digest: String,
}

pub struct Skill {
    pub name: String,
    pub folder: PathBuf,
    pub digest: String,
}

impl Arm {
    pub fn read(study: &Path, name: &str, design: &ArmDesign, config: &Config) -> Result<Self> {
        let fault = |key: &str, cause: String, hint: String| {
            file::fault(study, &format!("arms.{name}.{key}"), &cause, hint)
        };
        let correct = || tr!("correct or remove that setting", "その設定を直すか削除してください");
        let agent = config.built_in_agent(&design.agent).ok_or_else(|| {
            fault(
                "agent",
                format!("`{}`", design.agent),
                tr!("give claude or codex", "claude か codex を指定してください"),
            )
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
        let settings = text(&design.settings)?;
        if let Some(cause) = settings.as_ref().and_then(|text| agent.settings_fault(text)) {
            let hint = tr!(
                "give a JSON file for claude, or a TOML file for codex",
                "claude には JSON、codex には TOML のファイルを指定してください"
            );
            return Err(fault("settings", cause, hint));
        }
        let mut skills = vec![];
        for path in &design.skills {
            let found = skills_at(&study.join(files::expand_home(path)))?;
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
        let ArmDesign { model, effort, memory, .. } = design;
        Ok(Self {
            digest: digest::of(&json!([
                agent.name,
                model,
                effort,
                contents,
                instructions,
                settings,
                memory
            ])),
            name: name.into(),
            role: if name == file::BASELINE { Role::Baseline } else { Role::of(name) },
            model: model.clone(),
            effort: *effort,
            memory: *memory,
            agent,
            skills,
            instructions,
            settings,
        })
    }

    /// The command that must start its prompt, if the agent hides a skill from the model.
    pub fn invocation(&self, in_container: bool) -> String {
        let is_hidden = |skill: &&Skill| {
            skill.front_matter("disable-model-invocation").is_some_and(|value| value == "true")
        };
        let hidden = self.skills.iter().find(is_hidden);
        hidden
            .and_then(|skill| self.agent.skill_command(&skill.name, in_container))
            .unwrap_or_default()
    }

    pub fn instructions_file(&self) -> &'static str {
        self.agent.layout().instructions_file.unwrap_or(COMMON_INSTRUCTIONS_FILE)
    }

    /// As a snapshot names a configuration.
    pub fn model_and_effort(&self) -> String {
        format!("{}::{}", self.model.as_deref().unwrap_or(&self.agent.name), self.effort)
    }
}

impl Skill {
    /// An agent knows it by its folder's name, or by the one in its front matter.
    pub fn is_among(&self, names: &BTreeSet<String>) -> bool {
        names.contains(&self.name)
            || self.front_matter("name").is_some_and(|name| names.contains(&name))
    }

    pub fn front_matter(&self, key: &str) -> Option<String> {
        let text = files::read_text(&self.folder.join(SKILL_FILE)).ok()??;
        let mut head =
            text.strip_prefix("---")?.lines().skip(1).take_while(|line| !line.starts_with("---"));
        head.find_map(|line| {
            Some(line.strip_prefix(key)?.strip_prefix(':')?.trim().trim_matches(['"', '\'']).into())
        })
    }

    /// Copies it, unless it has been edited since its cells were named.
    pub fn copy_to(&self, folder: &Path) -> Result<()> {
        files::copy_tree(&self.folder, folder)?;
        anyhow::ensure!(
            digest::of_folder(folder)? == self.digest,
            tr!(
                "the skill {} was edited during the run",
                "実行中にスキル {} が編集されました",
                self.name
            )
        );
        Ok(())
    }
}

/// The skill that `path` is, as its folder or its `SKILL.md`, or else those in it.
pub fn skills_at(path: &Path) -> Result<Vec<Skill>> {
    let path = path.parent().filter(|_| path.ends_with(SKILL_FILE)).unwrap_or(path);
    let mut folders = vec![path.to_owned()];
    if !path.join(SKILL_FILE).is_file() {
        folders =
            path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        folders.retain(|folder| folder.join(SKILL_FILE).is_file());
        folders.sort();
    }
    let skill = |named: PathBuf| {
        // The name is that of the link, if it is one.
        let folder = files::resolve(&named);
        let name =
            named.file_name().or(folder.file_name()).unwrap_or_default().to_string_lossy().into();
        Ok(Skill { name, digest: digest::of_folder(&folder)?, folder })
    };
    folders.into_iter().map(skill).collect()
}
