//! Any other program, from `[agents.NAME]`. It gets the prompt on standard input and the rest in
//! variables.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{
    Capabilities, Driver, Input, Isolation, Job, Launch, Observed, Request, Session, Terms,
};
use crate::system::{files, process};

/// The program and its arguments.
pub struct Custom(pub Vec<String>);

impl Driver for Custom {
    fn program(&self) -> &str {
        &self.0[0]
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    fn custom_command(&self) -> Option<&[String]> {
        Some(&self.0)
    }

    fn launch(&self, request: &Request, terms: &Terms) -> Result<Launch> {
        let mut command = process::command(self.program());
        command.args(&self.0[1..]).env("YONABE_EFFORT", request.effort.to_string());
        command.envs(request.model.map(|model| ("YONABE_MODEL", model)));
        match &request.job {
            Job::Work { isolation, .. } => {
                command.args(terms.extra_args);
                if let Some(isolation) = isolation {
                    pass_arm(&mut command, isolation, terms.scratch)?;
                }
            }
            Job::Read { schema } => {
                let file = terms.scratch.join("schema.json");
                files::write_atomically(&file, schema.to_string())?;
                command.env("YONABE_SCHEMA", file);
            }
            Job::Answer => {}
        }
        Ok(Launch { command, session: self.reader(None) })
    }

    fn reader(&self, _: Option<&Path>) -> Box<dyn Session> {
        Box::new(PlainOutput)
    }
}

pub(super) fn pass_arm(command: &mut Command, isolation: &Isolation, scratch: &Path) -> Result<()> {
    let skills = scratch.join("skills");
    files::create_private_dir(&skills)?;
    for (name, folder) in &isolation.skills {
        files::copy_tree(folder, &skills.join(name))?;
    }
    command.env("YONABE_SKILLS", skills);
    if let Some(settings) = isolation.settings {
        files::write_atomically(&scratch.join("settings"), settings)?;
        command.env("YONABE_SETTINGS", scratch.join("settings"));
    }
    Ok(())
}

struct PlainOutput;

impl Session for PlainOutput {
    fn read(&mut self, line: &str, observed: &mut Observed, _: &mut Input) {
        observed.append_message(line);
    }
}
