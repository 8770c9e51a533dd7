//! What an entry under `[agents]` means.

use std::path::PathBuf;

use super::CustomAgent;
use crate::agent::{self, Agent, Prices};
use crate::system::files;
use crate::text::tr;

impl CustomAgent {
    /// Whether it is an agent of its own, and not settings for a built-in one.
    pub fn has_program(&self) -> bool {
        !self.command.is_empty() || !self.acp.is_empty()
    }

    pub(super) fn apply_to(&self, agent: &mut Agent) {
        let named = |paths: &[PathBuf]| -> Vec<PathBuf> {
            paths.iter().map(|it| files::expand_home(it)).collect()
        };
        if self.sandbox || agent.settings.confined.is_some() {
            let mut own = agent.sandbox_paths().unwrap_or_default();
            own.readable.extend(named(&self.sandbox_read));
            own.writable.extend(named(&self.sandbox_write));
            agent.settings.confined = Some(own);
        }
        agent.settings.model = self.model.clone();
        agent.settings.prices = self.prices();
    }

    /// The key that cannot work, with the cause.
    pub(super) fn inconsistency(&self, name: &str) -> Option<(String, String)> {
        let has_protocol = match self.has_program() {
            true => !self.acp.is_empty(),
            false => agent::names(|it| it.sandbox_paths().is_some()).contains(&name),
        };
        let prices =
            [self.input_usd_per_mtok, self.cached_input_usd_per_mtok, self.output_usd_per_mtok];
        let has_a_price = prices.iter().any(|price| *price > 0.0);
        let needs_protocol = || tr!("this needs `acp`", "この設定には `acp` が必要です");
        let (key, cause) = match () {
            () if !has_protocol && self.command.is_empty() => {
                ("command", tr!("the command is empty", "コマンドが空です"))
            }
            () if has_protocol && !self.command.is_empty() => (
                "acp",
                tr!("give `acp` or `command`, not both", "`acp` と `command` は併用できません"),
            ),
            () if !has_protocol && self.model.is_some() => ("model", needs_protocol()),
            () if !has_protocol && has_a_price => ("input_usd_per_mtok", needs_protocol()),
            () if has_a_price && self.prices().is_none() => (
                "output_usd_per_mtok",
                tr!("give the prices of both input and output", "入力と出力の両方の価格が必要です"),
            ),
            () if !self.model.as_deref().is_none_or(agent::is_model_name) => {
                ("model", tr!("this is no model's name", "モデル名として使えません"))
            }
            () => return None,
        };
        Some((format!("agents.{name}.{key}"), cause))
    }

    fn prices(&self) -> Option<Prices> {
        let given = |price: f64| (price > 0.0).then_some(price);
        let input = given(self.input_usd_per_mtok)?;
        Some(Prices {
            cached_input: given(self.cached_input_usd_per_mtok).unwrap_or(input),
            output: given(self.output_usd_per_mtok)?,
            input,
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::config::Config;

    #[test]
    fn an_entry_with_a_program_leaves_no_built_in_acp_agent_of_its_name() {
        let entries = "gemini.command = ['a']\ncodex.command = ['b']\ncopilot.model = 'c'";
        let config: Config = toml::from_str(&format!("[agents]\n{entries}")).unwrap();
        assert!(config.built_in_agent("gemini").is_none());
        assert_eq!(config.agent("gemini").unwrap().program(), "a");
        assert_eq!(config.built_in_agent("codex").unwrap().program(), "codex");
        assert_eq!(config.agent("copilot").unwrap().settings.model.as_deref(), Some("c"));
    }
}
