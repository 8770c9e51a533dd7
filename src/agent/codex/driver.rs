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
    ModelNames, Observed, Payer, Request, Session, Surroundings, Takeover, Terms,
};
use crate::system::sandbox::Shortfall;
use crate::system::{files, process};

const NO_HOOKS: [&str; 4] = ["-c", "features.hooks=false", "-c", "notify=[]"];

inventory::submit!(BuiltIn { name: PROGRAM, driver: || Arc::new(Codex) });

const LAYOUT: Layout = Layout {
    tested_version: Some("0.177.3"),
    api_keys: &["CODEX_API_KEY", "OPENAI_API_KEY"],
    shell_marks: &["CODEX_THREAD_ID", "CODEX_SANDBOX"],
    session_id_variable: Some("CODEX_THREAD_ID"),
    location_variables: &["CODEX_HOME"],
    setting_prefixes: &["OPENAI_"],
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
            ignores_effort: false,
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
                files::write_atomically(&file, all_required((*schema).clone()).to_string())?;
                command.args(["--sandbox", "read-only", "--output-schema"]).arg(file);
                command.arg("--skip-git-repo-check").args(NO_HOOKS).args(unattended);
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

    fn login_check(&self) -> Option<&'static [&'static str]> {
        Some(&["login", "status"])
    }

    fn payer(&self, around: &Surroundings) -> Option<Payer> {
        let config = super::read_config();
        let mut passed = around.args.iter().filter_map(|arg| {
            let named = arg.split_once("model_provider=").map(|(_, name)| name.trim_matches('"'));
            named.or((arg == "--oss").then_some("oss"))
        });
        let provider =
            passed.next_back().or(config.get("model_provider").and_then(|it| it.as_str()));
        let uses_our_login = |name: &str| {
            let entry = config.get("model_providers").and_then(|all| all.get(name));
            name == "openai"
                || entry.and_then(|it| it.get("requires_openai_auth")?.as_bool()) == Some(true)
        };
        if let Some(name) = provider.filter(|name| !uses_our_login(name)) {
            return Some(Payer::Provider(name.into()));
        }
        let login = files::read_text(&home().join("auth.json")).ok().flatten().unwrap_or_default();
        let login: Value = serde_json::from_str(&login).unwrap_or_default();
        let has_key = login["OPENAI_API_KEY"].is_string() && login["auth_mode"] != "chatgpt";
        let variable = (around.variable)("CODEX_API_KEY").map(|_| "CODEX_API_KEY");
        variable.or(has_key.then_some("auth.json")).map(|source| Payer::Key(source.into()))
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

/// Its API refuses a schema with an optional property.
fn all_required(mut schema: Value) -> Value {
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        properties.values_mut().for_each(|property| *property = all_required(property.take()));
        schema["required"] = properties.keys().cloned().collect();
    }
    if let Some(items) = schema.get_mut("items") {
        *items = all_required(items.take());
    }
    schema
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
