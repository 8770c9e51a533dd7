//! Calling a forge's own command line: gh, glab or tea.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::system::http::Response;
use crate::system::process;
use crate::text::message;

const LIMIT: Duration = Duration::from_secs(120);
const QUIET: [(&str, &str); 4] = [
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("GLAB_CHECK_UPDATE", "false"),
    ("GLAB_SEND_TELEMETRY", "false"),
    ("NO_COLOR", "1"),
];
/// gh and glab would offer these to any host.
const FOR_ANY_HOST: [&str; 5] = [
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITLAB_TOKEN",
    "GITLAB_ACCESS_TOKEN",
    "OAUTH_TOKEN",
];

#[derive(Clone)]
pub struct Program {
    name: &'static str,
    path: PathBuf,
    variables: Vec<(&'static str, String)>,
}

impl Program {
    /// `None` if it is not installed.
    pub fn find(name: &'static str) -> Option<Self> {
        Some(Self { name, path: process::find(name)?, variables: vec![] })
    }

    pub(super) fn with(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub fn run(&self, args: &[&str], input: &str) -> Result<String> {
        let output = process::capture(&mut self.command(args, input)?, LIMIT)?;
        output.or_error(&self.name_of(args))?.text()
    }

    /// Whether `args` print a token that the person has stored.
    pub(super) fn has_token(&self, args: &[&str]) -> bool {
        let printed = self.command(args, "").and_then(|mut command| {
            for name in FOR_ANY_HOST {
                command.env_remove(name);
            }
            process::capture(&mut command, LIMIT)?.or_error(self.name)?.text()
        });
        printed.is_ok_and(|token| !token.trim().is_empty())
    }

    /// One request through `api`, which gh and glab both have.
    pub(super) fn request(
        &self,
        method: &str,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Response> {
        let mut args = vec!["api", path, "--include", "--method", method];
        if body.is_some() {
            args.extend(["--header", "Content-Type: application/json", "--input", "-"]);
        }
        // A newer gh prints no coloured log unless told to. An older one knows no such flag.
        const RAW: &str = "--allow-escape-sequences";
        if path.ends_with("/logs") && self.run(&["api", "--help"], "")?.contains(RAW) {
            args.push(RAW);
        }
        let input = body.map(Value::to_string).unwrap_or_default();
        let output = process::capture(&mut self.command(&args, &input)?, LIMIT)?;
        let has_failed = !output.status.success();
        let complaint = output.stderr.trim().to_owned();
        // It also fails for an answer that is an error, and for one that broke off.
        let is_whole = |response: &Response| {
            !has_failed || !response.is_success() || response.json::<Value>().is_some()
        };
        let name = self.name;
        printed_response(&output.text()?).filter(is_whole).with_context(|| {
            message!("{name} api failed: {complaint}", "{name} api が失敗しました: {complaint}")
        })
    }

    fn command(&self, args: &[&str], input: &str) -> Result<Command> {
        let mut command = process::command(&self.path);
        // In a repository, its remotes would have a say in where the request goes.
        command.args(args).current_dir("/").stdin(process::input(input)?);
        command.envs(QUIET).envs(self.variables.iter().cloned());
        command.env_remove("GH_FORCE_TTY").env_remove("CLICOLOR_FORCE");
        Ok(command)
    }

    fn name_of(&self, args: &[&str]) -> String {
        format!("{} {}", self.name, args[..args.len().min(2)].join(" "))
    }
}

fn printed_response(printed: &str) -> Option<Response> {
    let mut lines = printed.split_inclusive('\n');
    let status = lines.next()?.strip_prefix("HTTP/")?.split_whitespace().nth(1)?.parse().ok()?;
    let headers = lines.by_ref().map_while(|line| line.split_once(':'));
    let headers = headers.map(|(name, value)| (name.to_lowercase(), value.trim().into())).collect();
    Some(Response { status, headers, body: lines.collect() })
}
