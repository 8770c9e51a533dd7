//! What a project's tasks use by default: `[projects.NAME]` over the repository's `.yonabe.toml`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::settings::{Config, Project, Sandbox};
use crate::system::checkout::Checkout;
use crate::system::files;

/// All that a repository may set. It is not the person, so it gets no say in anything else.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProjectDefaults {
    pub check: Option<String>,
    pub setup: Option<String>,
    pub base: Option<String>,
    pub junit: Option<String>,
    pub artifacts: Option<String>,
    #[serde(default)]
    pub known_failing: Vec<String>,
}

impl Config {
    /// The folder that a project's name or a path stands for.
    pub fn folder_of(&self, name_or_path: &str) -> PathBuf {
        let named = self.projects.get(name_or_path).map(|project| project.path.as_path());
        files::expand_home(named.unwrap_or(Path::new(name_or_path)))
    }

    pub fn project_defaults(&self, checkout: &Checkout) -> Result<ProjectDefaults> {
        let theirs: ProjectDefaults = super::read_toml(&checkout.root.join(".yonabe.toml"))?;
        let Some(ours) = self.project_of(checkout) else { return Ok(theirs) };
        Ok(ProjectDefaults {
            check: ours.check.clone().or(theirs.check),
            setup: ours.setup.clone().or(theirs.setup),
            base: ours.base.clone().or(theirs.base),
            junit: ours.junit.clone().or(theirs.junit),
            artifacts: ours.artifacts.clone().or(theirs.artifacts),
            known_failing: [theirs.known_failing, ours.known_failing.clone()].concat(),
        })
    }

    pub fn branch_prefix(&self, checkout: &Checkout) -> &str {
        self.project_of(checkout)
            .and_then(|project| project.branch_prefix.as_deref())
            .unwrap_or("yonabe/")
    }

    pub fn check_sandbox(&self, repo: Option<&Path>) -> Sandbox {
        let project = repo.and_then(Checkout::around).and_then(|found| self.project_of(&found));
        project.and_then(|project| project.check_sandbox).unwrap_or(self.night.check_sandbox)
    }

    pub fn project_of(&self, checkout: &Checkout) -> Option<&Project> {
        self.projects.get(self.project_name(checkout)?)
    }

    pub fn project_name(&self, checkout: &Checkout) -> Option<&str> {
        let found = self.projects.iter().find(|(_, project)| {
            let theirs = Checkout::around(&files::expand_home(&project.path));
            theirs.is_some_and(|theirs| theirs.common_dir == checkout.common_dir)
        });
        found.map(|(name, _)| name.as_str())
    }
}
