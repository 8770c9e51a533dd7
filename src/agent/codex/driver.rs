//! Codex as a driver.

use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::rollout::Rollout;
use super::{PROGRAM, home, isolated, sandbox, stream, transcript_events};
use crate::agent::transcript_event::Entry;
use crate::agent::{
    BuiltIn, Capabilities, Commits, Container, Driver, Guidance, Input, Job, Launch, Layout,
    ModelNames, Observed, Request, Session, Takeover, Terms,
};
use crate::system::sandbox::Shortfall;
use crate::system::{files, process};

const NO_HOOKS: [&str; 4] = ["-c", "features.hooks=false", "-c", "notify=[]"];

inventory::submit!(BuiltIn { name: PROGRAM, driver: || Arc::new(Codex) });

const LAYOUT: Layout = Layout {
    tested_version: Some("0.177.3"),
    api_keys: &["CODEX_API_KEY", "OPENAI_API_KEY"],
    shell_marks: &["CODEX_THREAD_ID", "CODEX_SANDBOX"],
    location_variables: &["CODEX_HOME"],
    instructions_file: Some("AGENTS.md"),
    settings_format: Some("TOML"),
    sensitive_paths: &[".codex/"],
    skill_folders: &[".agents/skills", ".codex/skills"],
    container: Some(Container {
        name: "codex",
        settings_file: "config.toml",
        pier_module: "pier.agents.installed.codex",
        pier_class: "Codex",
        endpoint_variable: None,
        cap_option: None,
        has_default_model: false,
    }),
    guidance: Some(Guidance {
        folder: ".agents",
        instructions_files: &[],
        markdown_folders: &["skills"],
        settings: None,
        own_folder: None,
        offer: None,
    }),
    ..Layout::NONE
};

struct Codex;

impl Driver for Codex {
    fn program(&self) -> &str {
        PROGRAM
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            streams_events: true,
            reports_usage: true,
            can_read_only: true,
            has_sandbox: true,
            needs_sandbox: true,
            hears_wrap_up: false,
            // Its sandbox keeps it from the git directory.
            commits: Commits::No,
            models: ModelNames::Own,
        }
    }

    fn launch(&self, request: &Request, terms: &Terms) -> Result<Launch> {
        let mut command = process::command(PROGRAM);
        let mut own_home = None;
        let effort = format!("model_reasoning_effort={}", request.effort);
        let unattended = ["-c", &effort, "-c", "approval_policy=never"];
        command.args(["exec", "--json"]);
        command.args(request.model.iter().flat_map(|model| ["--model", model]));
        match &request.job {
            Job::Work { outbox, isolation } => {
                let unreadable = isolation.as_ref().map(|isolation| isolation.unreadable);
                command.args(sandbox::args(terms, outbox, unreadable)).args(unattended);
                // A login shell would reset PATH, and lose `yonabe done` with it.
                command.args(["-c", "allow_login_shell=false"]).args(terms.extra_args);
                if let Some(isolation) = isolation {
                    own_home = Some(isolated::configure(&mut command, terms.scratch, isolation)?);
                }
            }
            Job::Read { schema } => {
                let file = terms.scratch.join("schema.json");
                files::write_atomically(&file, schema.to_string())?;
                command.args(["--sandbox", "read-only", "--output-schema"]).arg(file);
                command.args(NO_HOOKS).args(unattended);
            }
            Job::Answer => {
                command.args(["--sandbox", "read-only", "--skip-git-repo-check", "--ephemeral"]);
                command.args(NO_HOOKS);
            }
        }
        command.arg("-");
        Ok(Launch { command, session: self.reader(own_home.as_deref()) })
    }

    fn reader(&self, own_home: Option<&Path>) -> Box<dyn Session> {
        Box::new(Exec(Rollout::under(own_home.map_or_else(home, Into::into))))
    }

    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn probe_sandbox(&self) -> Option<Shortfall> {
        sandbox::shortfall()
    }

    fn own_files(&self) -> Vec<PathBuf> {
        vec![home()]
    }

    /// Another provider has its own key, of which `codex login status` knows nothing.
    fn login_check(&self) -> Option<&'static [&'static str]> {
        let text = files::read_text(&home().join("config.toml")).ok().flatten();
        let config: toml::Table = text.and_then(|text| text.parse().ok()).unwrap_or_default();
        let provider = config.get("model_provider");
        provider.is_none_or(|name| name.as_str() == Some("openai")).then_some(&["login", "status"])
    }

    fn settings_fault(&self, text: &str) -> Option<String> {
        text.parse::<toml::Table>().err().map(|error| error.message().into())
    }

    fn interactive(&self, takeover: &Takeover) -> Result<Vec<String>> {
        let resume = takeover.session.into_iter().flat_map(|session| ["resume", session]);
        let ours = [PROGRAM].into_iter().chain(resume).map(String::from);
        Ok(ours.chain(takeover.args.to_vec()).collect())
    }

    fn narrate(&self, event: &Value) -> Option<String> {
        stream::narrate(event)
    }

    fn transcript_folders(&self) -> Vec<PathBuf> {
        vec![home().join("sessions"), home().join("archived_sessions")]
    }

    fn read_transcript(&self, line: &[u8], _: &dyn Fn(&str) -> bool) -> Option<Entry> {
        transcript_events::read(line)
    }
}

/// One `codex exec`.
struct Exec(Rollout);

impl Session for Exec {
    fn read(&mut self, line: &str, observed: &mut Observed, _: &mut Input) {
        stream::read(line, observed);
    }

    fn catch_up(&mut self, observed: &mut Observed) {
        self.0.catch_up(observed);
    }

    fn was_signalled(&self, observed: &Observed, status: ExitStatus) -> bool {
        observed.session_id.is_some() && status.code() == Some(1)
    }
}
