//! Agents that speak the Agent Client Protocol. They run in our sandbox, and we answer their
//! requests for permission.

mod calls;
mod copilot;
mod failure;
mod gemini;
mod home;
mod messages;
mod narration;
mod opencode;
mod session;
#[cfg(test)]
mod tests;
mod usage;
mod vendor;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use home::Home;
pub use narration::Narration;
use session::{Client, Purpose};
use vendor::Vendor;

use super::{
    Capabilities, Commits, Driver, Job, Launch, Layout, ModelNames, OwnPaths, Payer, Request,
    Session, Surroundings, Takeover, Terms, custom,
};
use crate::system::process;

pub struct Acp {
    command: Vec<String>,
    vendor: &'static Vendor,
}

impl Acp {
    /// One of which we know only the command.
    pub fn custom(command: &[String]) -> Self {
        Self { command: command.into(), vendor: &Vendor::UNKNOWN }
    }

    fn built_in(vendor: &'static Vendor) -> Arc<dyn Driver> {
        Arc::new(Self { command: vendor.command.iter().map(|it| (*it).into()).collect(), vendor })
    }

    fn is_custom(&self) -> bool {
        self.vendor.command.is_empty()
    }

    fn command(&self) -> std::process::Command {
        let mut command = process::command(self.program());
        command.args(&self.command[1..]);
        command
    }
}

impl Driver for Acp {
    fn program(&self) -> &str {
        &self.command[0]
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            streams_events: true,
            reports_usage: self.vendor.reports_dollars,
            can_read_only: true,
            has_sandbox: false,
            // We grant all that it asks for.
            needs_sandbox: true,
            hears_wrap_up: true,
            ignores_effort: true,
            commits: Commits::Unknown,
            models: ModelNames::Own,
        }
    }

    fn custom_command(&self) -> Option<&[String]> {
        self.is_custom().then_some(&self.command)
    }

    fn sandbox_paths(&self) -> Option<OwnPaths> {
        Some(home::paths(&(self.vendor.files)()))
    }

    fn launch(&self, request: &Request, terms: &Terms) -> Result<Launch> {
        let mut command = self.command();
        let isolation = request.job.isolation();
        let home = Home::make(terms.scratch, self.vendor, isolation)?;
        (self.vendor.move_home)(&mut command, home.path())?;
        let purpose = match &request.job {
            Job::Work { .. } => Purpose::Work,
            Job::Read { schema } => Purpose::Read(Some((*schema).clone())),
            Job::Answer => Purpose::Read(None),
        };
        match purpose {
            Purpose::Work => {
                command.args(terms.extra_args);
            }
            _ => (self.vendor.read_only)(&mut command),
        }
        if let Some(isolation) = isolation.filter(|_| self.is_custom()) {
            custom::pass_arm(&mut command, isolation, terms.scratch)?;
        }
        let mut client = Client::new(self.vendor, purpose, request.folder, Some(home));
        client.cap_usd = terms.cap_usd;
        match request.model {
            Some(model) if self.vendor.has_model_flag => {
                command.args(["--model", model]);
            }
            model => client.model = model.map(Into::into),
        }
        Ok(Launch { command, session: Box::new(client) })
    }

    fn probe(&self, scratch: &Path) -> Result<Option<Launch>> {
        let mut command = self.command();
        let home = Home::make(scratch, self.vendor, None)?;
        (self.vendor.move_home)(&mut command, home.path())?;
        let client = Client::new(self.vendor, Purpose::Probe, scratch, Some(home));
        Ok(Some(Launch { command, session: Box::new(client) }))
    }

    fn reader(&self, _: Option<&Path>) -> Box<dyn Session> {
        Box::new(Client::new(self.vendor, Purpose::Work, "".as_ref(), None))
    }

    fn layout(&self) -> &'static Layout {
        &self.vendor.layout
    }

    fn own_files(&self) -> Vec<PathBuf> {
        (self.vendor.private)()
    }

    fn payer(&self, around: &Surroundings) -> Option<Payer> {
        (self.vendor.payer)(around)
    }

    fn settings_fault(&self, text: &str) -> Option<String> {
        let format = self.vendor.layout.settings_format;
        format.and(home::parse(text).err()).map(|error| error.to_string())
    }

    fn interactive(&self, takeover: &Takeover) -> Result<Vec<String>> {
        Ok(takeover.with((!self.is_custom()).then(|| self.program())))
    }
}
