//! Experience memory: what was tried and how it turned out, brought back when it is relevant.
//! docs/memory.md explains the method. It has its own file, so that it can never stop the queue.

mod embed;
pub mod experience;
pub mod forget;
pub mod heuristics;
pub mod learn;
pub mod recall;
pub mod recipe;
pub mod rules;
pub mod tables;
pub mod transfer;
pub mod upkeep;

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite_migration::M;

pub use heuristics::risk::fetches_and_runs;
pub use learn::reward::Verdict;

use crate::config::{self, Config, Paths};
use crate::store::{Db, Format};
use crate::system::{clock, files};
use crate::text::redact::Redactor;
use learn::describe::Describer;

/// Set to `off`, it switches memory off for a process and all that it starts.
pub const VARIABLE: &str = "YONABE_MEMORY";

const INITIAL: M = M::up(include_str!("migrations/0001_initial.sql"));
const RECIPES_AND_RULES: &str = include_str!("migrations/0002_recipes_and_rules.sql");
pub const FORMAT: Format = Format(&[INITIAL, M::up(RECIPES_AND_RULES)]);

pub struct Memory<'a> {
    pub db: Db,
    config: &'a Config,
    paths: &'a Paths,
    /// The store has yet to be migrated. It can advise, but learns nothing until then.
    pub is_outdated: bool,
}

/// Gets what is being done, how much of it is done, and how much there is.
pub type Progress<'a> = &'a dyn Fn(&str, u64, u64);

impl<'a> Memory<'a> {
    pub fn open(config: &'a Config, paths: &'a Paths) -> Result<Self> {
        Ok(Self { db: FORMAT.open(&paths.memory())?, config, paths, is_outdated: false })
    }

    /// For a hook, which neither waits long nor migrates.
    pub fn open_briefly(config: &'a Config, paths: &'a Paths) -> Result<Self> {
        let (db, version) = FORMAT.open_briefly_from(1, &paths.memory())?;
        let is_outdated = version == 1;
        if is_outdated {
            // With empty stand-ins for the new tables, the person's notes outlast an upgrade.
            db.execute_batch(&RECIPES_AND_RULES.replace("CREATE TABLE", "CREATE TEMP TABLE"))?;
        }
        Ok(Self { db, config, paths, is_outdated })
    }

    /// The same even if the file is damaged, which `true` says.
    pub fn open_to_export(config: &'a Config, paths: &'a Paths) -> Result<(Self, bool)> {
        let (db, is_damaged) = FORMAT.open_to_export(&paths.memory())?;
        Ok((Self { db, config, paths, is_outdated: false }, is_damaged))
    }

    fn settings(&self) -> &'a config::Memory {
        &self.config.memory
    }

    /// What was kept before this has expired.
    fn horizon(&self) -> Timestamp {
        clock::after(clock::now(), -86_400.0 * f64::from(self.settings().experience_ttl_days))
    }
}

/// Whether to learn and advise in `folder`, in this process.
pub fn is_on(config: &Config, folder: &Path) -> bool {
    let switch = std::env::var(VARIABLE).unwrap_or_default().to_lowercase();
    !["off", "0", "false", "no"].contains(&switch.as_str()) && is_on_for_project(config, folder)
}

pub fn is_on_for_project(config: &Config, folder: &Path) -> bool {
    let mut excluded = config.projects.values().filter(|project| project.memory == Some(false));
    config.memory.enabled
        && !excluded.any(|project| {
            let theirs = tables::scopes::root_of(&files::expand_home(&project.path));
            let ours = tables::scopes::root_of(folder);
            // A folder that is gone can be known only by its path.
            theirs == ours || !folder.exists() && ours.starts_with(theirs)
        })
}

fn describer() -> Describer {
    Describer::new(Redactor::of_environment())
}
