//! Claude Code as a driver.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Map, Value};

use super::interactive::{Additions, Passed};
use super::stream::{self, Stream};
use super::{
    PLUGIN, PROGRAM, billing, headless, home, isolated, sandbox, transcript, transcript_events,
};
use crate::agent::transcript_event::Entry;
use crate::agent::{
    BuiltIn, Capabilities, Commits, Container, Driver, Guidance, Job, Launch, Layout, Login,
    ModelNames, Payer, Request, Session, Surroundings, Takeover, Terms,
};
use crate::system::process;
use crate::system::sandbox::Shortfall;

inventory::submit!(BuiltIn { name: PROGRAM, driver: || Arc::new(Claude) });

const LAYOUT: Layout = Layout {
    tested_version: Some("2.1.358"),
    api_keys: &[],
    api_keys_to_always_withhold: &["ANTHROPIC_API_KEY"],
    shell_marks: &["CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_PID"],
    session_variables: &[
        "CLAUDECODE",
        "CLAUDE_PID",
        "CLAUDE_CODE_SESSION_ID",
        super::plugin::OWN_HOOKS_VARIABLE,
    ],
    session_id_variable: Some("CLAUDE_CODE_SESSION_ID"),
    model_variables: &[
        "ANTHROPIC_DEFAULT_HAIKU_MODEL",
        "ANTHROPIC_DEFAULT_SONNET_MODEL",
        "ANTHROPIC_DEFAULT_OPUS_MODEL",
        "CLAUDE_CODE_SUBAGENT_MODEL",
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
        "MAX_THINKING_TOKENS",
    ],
    location_variables: &["CLAUDE_CONFIG_DIR", "ANTHROPIC_BASE_URL", "ANTHROPIC_VERTEX_PROJECT_ID"],
    setting_prefixes: &[
        "ANTHROPIC_",
        "CLAUDE_CODE_USE_",
        "CLAUDE_CODE_SKIP_",
        "CLAUDE_CODE_DISABLE_",
    ],
    instructions_file: Some("CLAUDE.md"),
    settings_format: Some("JSON"),
    study_model: Some("sonnet"),
    project_variables: &["CLAUDE_PROJECT_DIR"],
    sensitive_paths: &[".claude/settings", ".claude.json"],
    note_paths: &["/.claude/"],
    worktree_folders: &[".claude/worktrees"],
    addressed_as: &["claude"],
    skill_folders: &[".claude/skills", ".claude/commands"],
    placeholders: sandbox::PLACEHOLDERS,
    git_placeholders: &[sandbox::GIT_PLACEHOLDER],
    container: Some(Container {
        name: "claude-code",
        settings_file: "settings.json",
        pier_module: "pier.agents.installed.claude_code",
        pier_class: "ClaudeCode",
        endpoint_variable: Some("ANTHROPIC_BASE_URL"),
        cap_option: Some("max_budget_usd"),
        has_default_model: true,
    }),
    guidance: Some(Guidance {
        folder: ".claude",
        instructions_files: &["CLAUDE.md"],
        markdown_folders: &["skills", "rules"],
        settings: Some(("settings.json", &["model", "effortLevel", "language", "outputStyle"])),
        own_folder: Some(home::folder),
        offer: Some(
            "`.claude/skills/NAME/SKILL.md` or `.claude/rules/NAME.md`; the same under \
             `~/.claude/`, only for what holds in every project; `model` or `effortLevel` in \
             `.claude/settings.json`",
        ),
    }),
};

struct Claude;

impl Driver for Claude {
    fn program(&self) -> &str {
        PROGRAM
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            streams_events: true,
            reports_usage: true,
            can_read_only: true,
            has_sandbox: true,
            needs_sandbox: false,
            // Through our hook.
            hears_wrap_up: true,
            ignores_effort: false,
            commits: Commits::Yes,
            models: ModelNames::Ladder,
        }
    }

    fn launch(&self, request: &Request, terms: &Terms) -> Result<Launch> {
        let mut command = headless::command(request, terms);
        match &request.job {
            Job::Work { outbox, isolation: None } => {
                headless::for_slice(&mut command, request, terms, outbox)?
            }
            Job::Work { outbox, isolation: Some(isolation) } => {
                isolated::configure(&mut command, request, terms, outbox, isolation)?
            }
            Job::Read { schema } => headless::for_reading(&mut command, request, schema),
            Job::Answer => headless::for_answer(&mut command),
        }
        Ok(Launch { command, session: self.reader(None) })
    }

    fn reader(&self, _: Option<&Path>) -> Box<dyn Session> {
        Box::new(Stream::default())
    }

    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn probe_sandbox(&self) -> Option<Shortfall> {
        sandbox::shortfall()
    }

    fn own_files(&self) -> Vec<PathBuf> {
        vec![home::folder(), home::state_file()]
    }

    fn login_check(&self) -> Option<&'static [&'static str]> {
        Some(&["auth", "status"])
    }

    fn read_login(&self, output: &str) -> Login {
        billing::login(output)
    }

    fn payer(&self, surroundings: &Surroundings) -> Option<Payer> {
        billing::payer(surroundings)
    }

    fn owns_model(&self, model: &str) -> bool {
        model.starts_with("claude")
    }

    fn settings_fault(&self, text: &str) -> Option<String> {
        serde_json::from_str::<Map<_, _>>(text).err().map(|error| error.to_string())
    }

    fn skill_command(&self, skill: &str, in_container: bool) -> Option<String> {
        Some(if in_container { format!("/{skill} ") } else { format!("/{PLUGIN}:{skill} ") })
    }

    fn interactive(&self, takeover: &Takeover) -> Result<Vec<String>> {
        // It deletes transcripts after 30 days.
        let kept = takeover.session.filter(|id| transcript::exists(id));
        let resume = kept.into_iter().flat_map(|id| ["--resume", id]).map(String::from);
        let passed = Passed::read(&resume.chain(takeover.args.to_vec()).collect::<Vec<_>>())?;
        Ok(passed.argv(Additions {
            model: passed.model.as_deref().or(takeover.model),
            effort: passed.effort.as_deref(),
            permission_mode: passed.permission_mode.as_deref(),
            context: Some(takeover.briefing.into()),
            variable: takeover.variable,
            project: takeover.folder,
            yonabe: &process::own_path()?,
        }))
    }

    fn narrate(&self, event: &Value) -> Option<String> {
        stream::narrate(event)
    }

    fn transcript_folders(&self) -> Vec<PathBuf> {
        vec![home::folder().join("projects")]
    }

    fn read_transcript(&self, line: &[u8], awaited: &dyn Fn(&str) -> bool) -> Option<Entry> {
        transcript_events::read(line, awaited)
    }
}
