//! Settings, and where our files live.

mod agents;
pub mod edit;
pub mod expectation;
mod paths;
mod project;
mod settings;
pub mod values;

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;

pub use paths::Paths;
pub use settings::{
    ApproveOn, Config, CustomAgent, DEFAULT_AGENT, Embedder, ForgeKind, Memory, Network, Night,
    Project, Routing, Sandbox,
};
pub use values::Window;

use crate::agent::{self, Agent, ModelNames, Prices};
use crate::system::files;
use crate::text::{Language, ProblemKind, nearest, tr};

impl Config {
    /// The settings in `path`, or the defaults if there is no such file.
    pub fn load(path: &Path) -> Result<Self> {
        let config = Self::load_for_hook(path)?;
        match config.timezone.as_ref().filter(|zone| TimeZone::get(zone).is_err()) {
            Some(zone) => {
                let cause = tr!(
                    "unknown time zone `{zone}`; use a name such as Asia/Tokyo",
                    "タイムゾーン `{zone}` は不明です。Asia/Tokyo のような名前にしてください"
                );
                Err(bad_setting(&path.display().to_string(), "timezone", &cause))
            }
            None => Ok(config),
        }
    }

    /// Without looking up the time zone, which is slow and which most hooks never need.
    pub fn load_for_hook(path: &Path) -> Result<Self> {
        let config: Self = read_toml(path)?;
        match config.inconsistency() {
            Some((key, cause)) => Err(bad_setting(&path.display().to_string(), &key, &cause)),
            None => Ok(config),
        }
    }

    pub fn zone(&self) -> TimeZone {
        let named = self.timezone.as_deref().and_then(|name| TimeZone::get(name).ok());
        named.unwrap_or_else(TimeZone::system)
    }

    pub fn language(&self) -> Language {
        self.language.unwrap_or_else(Language::of_locale)
    }

    pub fn plan_file(&self, paths: &Paths) -> PathBuf {
        paths
            .config
            .join(self.day.plan_file.as_deref().map_or("plan.md".into(), files::expand_home))
    }

    /// An entry under `[agents]` with a program wins over a built-in agent of its name.
    pub fn agent(&self, name: &str) -> Option<Agent> {
        let Some(entry) = self.agents.get(name).filter(|entry| entry.has_program()) else {
            return self.built_in_agent(name);
        };
        let agent = match entry.acp.as_slice() {
            [] => Agent::custom(name, &entry.command),
            command => Agent::acp(name, command),
        };
        Some(self.with_settings(agent, Some(entry)))
    }

    /// One that speaks ACP gives way to an entry with a program, which may be older than it.
    pub fn built_in_agent(&self, name: &str) -> Option<Agent> {
        let found = agent::built_in().iter().find(|agent| agent.name == name)?;
        let entry = self.agents.get(name).filter(|_| found.sandbox_paths().is_some());
        let is_replaced = entry.is_some_and(CustomAgent::has_program);
        (!is_replaced).then(|| self.with_settings(found.clone(), entry))
    }

    /// For reading and judging. `None` leaves it to the agent.
    pub fn strongest_model<'a>(&'a self, agent: &'a Agent) -> Option<&'a str> {
        match agent.capabilities().models {
            ModelNames::Own => agent.settings.model.as_deref(),
            _ => self.routing.model_ladder.last().map(String::as_str),
        }
    }

    pub fn agent_names(&self) -> Vec<&str> {
        let mut names = agent::names(|_| true);
        names.extend(self.agents.iter().filter(|it| it.1.has_program()).map(|it| it.0.as_str()));
        names
    }

    /// Those that a night may use unasked, without repeats.
    pub fn night_agents(&self) -> Vec<&str> {
        let mut names = vec![];
        for name in
            [&self.night.agent].into_iter().chain(&self.night.fallback).chain(&self.night.reviewer)
        {
            names.extend((!names.contains(&name.as_str())).then_some(name.as_str()));
        }
        names
    }

    fn with_settings(&self, mut agent: Agent, entry: Option<&CustomAgent>) -> Agent {
        agent.settings.confined =
            agent.sandbox_paths().filter(|_| self.night.sandbox != Sandbox::Off);
        entry.inspect(|entry| entry.apply_to(&mut agent));
        if agent.name == "codex" {
            let codex = &self.codex;
            agent.settings.args = codex.args.clone();
            agent.settings.model = codex.model.clone();
            agent.settings.prices = Some(Prices {
                input: codex.input_usd_per_mtok,
                cached_input: codex.cached_input_usd_per_mtok,
                output: codex.output_usd_per_mtok,
            });
        }
        // Another agent would not know these flags.
        if agent.name == self.night.agent {
            agent.settings.args.splice(..0, self.night.agent_args.clone());
        }
        agent
    }

    /// A key whose value has the right type and still cannot work, with the cause.
    fn inconsistency(&self) -> Option<(String, String)> {
        let night = &self.night;
        let agents = self.agent_names();
        let fallback = night.fallback.iter().map(|name| ("fallback", name));
        let reviewer = night.reviewer.iter().map(|name| ("reviewer", name));
        let mut named = [("agent", &night.agent)].into_iter().chain(fallback).chain(reviewer);
        if let Some((key, agent)) = named.find(|(_, name)| !agents.contains(&name.as_str())) {
            let cause = tr!(
                "no agent `{agent}`; there are: {}",
                "エージェント `{agent}` はありません。使えるもの: {}",
                agents.join(", ")
            );
            return Some((format!("night.{key}"), cause));
        }
        if let Some(found) = self.agents.iter().find_map(|(name, it)| it.inconsistency(name)) {
            return Some(found);
        }
        if let Some(name) = self
            .gate
            .gate_on
            .iter()
            .find(|name| name.is_empty() || name.contains([',', ' ', '|', ';', '、']))
        {
            let cause = tr!(
                "`{name}` is not one tool's name; give each its own quotes",
                "`{name}` はツール名 1 つではありません。1 つずつ引用符で囲んでください"
            );
            return Some(("gate.gate_on".into(), cause));
        }
        let floor = &self.routing.hard_floor_model;
        (!self.routing.model_ladder.contains(floor)).then(|| {
            let cause = tr!(
                "`{floor}` is not in routing.model_ladder",
                "`{floor}` が routing.model_ladder にありません"
            );
            ("routing.hard_floor_model".into(), cause)
        })
    }
}

/// The defaults if there is no such file. An error names the line, the key and the nearest valid
/// one.
pub fn read_toml<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    files::read_text(path)?.map_or_else(|| Ok(T::default()), |text| parse_toml(path, &text))
}

/// The same for `text`, which is or would be at `path`.
pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    let place = |error: &toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("{}:{}", path.display(), before.matches('\n').count() + 1)
    };
    let document = toml::Deserializer::parse(text).map_err(|error| {
        let hint = match error.message().contains("escape") {
            true => tr!(
                "put text that has a backslash in single quotes",
                "バックスラッシュを含む文字列は一重引用符で囲んでください"
            ),
            false => tr!(
                "write each setting as `key = value`, with plain spaces, and text in straight \
                 quotes",
                "各設定は `key = value` の形で、空白は半角にし、\
                 文字列は半角の引用符で囲んでください"
            ),
        };
        ProblemKind::Config.error(
            tr!(
                "{}: not valid TOML: {}",
                "{}: TOML として読めません: {}",
                place(&error),
                error.message()
            ),
            hint,
        )
    })?;
    serde_path_to_error::deserialize(document).map_err(|error| {
        let key = error.path().to_string();
        let message = error.inner().message();
        // serde names the unknown key and then every valid one, each in backticks.
        let mut names = message.split('`').skip(1).step_by(2);
        let valid = names.next().and_then(|unknown| nearest(unknown, names));
        let cause = match valid.filter(|_| message.starts_with("unknown field")) {
            Some(_) if key.ends_with(".language") || key.ends_with(".timezone") => {
                tr!(
                    "it belongs at the top of the file, before any [section]",
                    "どの [セクション] よりも前、ファイルの先頭に書いてください"
                )
            }
            Some(valid) => tr!(
                "unknown setting; the nearest valid key is `{valid}`",
                "不明な設定です。最も近い有効なキーは `{valid}` です"
            ),
            // TOML's own dates and times arrive as maps.
            None if message == "invalid type: map, expected a string" => {
                tr!("expected text in quotes", "引用符で囲んだ文字列が必要です")
            }
            None => message.into(),
        };
        bad_setting(&place(error.inner()), &key, &cause)
    })
}

fn bad_setting(place: &str, key: &str, cause: &str) -> anyhow::Error {
    ProblemKind::Config.error(
        format!("{place}: {key}: {cause}"),
        tr!("correct or remove that setting", "その設定を直すか削除してください"),
    )
}
