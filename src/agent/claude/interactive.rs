//! The command line of an interactive Claude Code.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::{EFFORT_VARIABLE, home, settings, wiring};
use crate::system::args::take_flag;
use crate::system::files;

/// Plans with the strong model, and implements with the one below.
pub const PLAN_WITH_OPUS: &str = "opusplan";

/// The person's own arguments, less those that we must merge with ours.
#[derive(Default)]
pub struct Passed {
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    settings: Value,
    system_prompt: Vec<String>,
    rest: Vec<String>,
}

/// What a launch adds to them.
pub struct Additions<'a> {
    pub model: Option<&'a str>,
    pub effort: Option<&'a str>,
    pub permission_mode: Option<&'a str>,
    pub context: Option<String>,
    /// A variable for our hooks.
    pub variable: (&'a str, &'a str),
    pub project: &'a Path,
    pub yonabe: &'a Path,
}

impl Passed {
    pub fn read(args: &[String]) -> Result<Self> {
        let (mut rest, settings) = settings::extract(args)?;
        let mut take = |flag| take_flag(&mut rest, flag);
        let mut system_prompt = take("--append-system-prompt");
        for file in take("--append-system-prompt-file") {
            system_prompt.push(
                files::read_text(file.as_ref())?
                    .with_context(|| format!("there is no file {file}"))?,
            );
        }
        let model = take("--model").pop();
        let effort = take("--effort").pop();
        let permission_mode = take("--permission-mode").pop();
        let skips = rest
            .iter()
            .any(|arg| arg == "--dangerously-skip-permissions")
            .then(|| "bypassPermissions".into());
        Ok(Self {
            model,
            effort,
            permission_mode: permission_mode.or(skips),
            settings,
            system_prompt,
            rest,
        })
    }

    /// Whether they go back to an earlier conversation.
    pub fn resumes(&self) -> bool {
        self.has_any(&["-c", "--continue", "-r", "--resume", "--from-pr"])
    }

    /// Whether they keep our hooks from running.
    pub fn disables_hooks(&self, project: &Path) -> bool {
        self.has_any(&["--bare", "--safe-mode"])
            || self.setting("/disableAllHooks", project) == true
    }

    pub fn note_folders(&self, project: &Path) -> Vec<PathBuf> {
        home::note_folders(&self.settings, project)
    }

    /// The whole command line. Theirs come last, since a variadic flag would swallow ours.
    pub fn argv(&self, ours: Additions) -> Vec<String> {
        let their_line = self.setting("/statusLine", ours.project);
        let mut settings = wiring::for_launch(ours.yonabe, &wiring::EVENTS);
        settings["statusLine"] = wiring::status_line(ours.yonabe, &their_line);
        settings["env"][ours.variable.0] = ours.variable.1.into();
        // The variable beats `--effort`. It also blocks `/effort`, so it is set only to replace
        // theirs.
        if ours.effort.is_some()
            && (std::env::var_os(EFFORT_VARIABLE).is_some()
                || !self.setting(&format!("/env/{EFFORT_VARIABLE}"), ours.project).is_null())
        {
            settings["env"][EFFORT_VARIABLE] = ours.effort.into();
        }
        let settings = settings::merged(self.settings.clone(), settings).to_string();
        let context =
            self.system_prompt.iter().cloned().chain(ours.context).collect::<Vec<_>>().join("\n\n");
        let flags = [
            ("--model", ours.model),
            ("--effort", ours.effort),
            ("--permission-mode", ours.permission_mode),
            (
                "--append-system-prompt",
                Some(context.as_str()).filter(|context| !context.is_empty()),
            ),
            ("--settings", Some(&settings)),
        ];
        let flags = flags.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten();
        ["claude"]
            .into_iter()
            .chain(flags)
            .map(String::from)
            .chain(self.rest.iter().cloned())
            .collect()
    }

    /// The value in force at a JSON pointer, or null.
    fn setting(&self, pointer: &str, project: &Path) -> Value {
        let mut layers = [self.settings.clone()].into_iter().chain(home::settings_in(project));
        layers.find_map(|settings| settings.pointer(pointer).cloned()).unwrap_or_default()
    }

    fn has_any(&self, flags: &[&str]) -> bool {
        self.rest.iter().any(|arg| flags.contains(&arg.split('=').next().unwrap_or(arg)))
    }
}
