//! A driver for tests alone, whose agent talks both ways. It asks before it writes, is told when to
//! wrap up, and stops on request. Its script is the prompt's first line.
#![cfg(test)]

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use rustix::process::Signal;

use super::{
    BuiltIn, Capabilities, Cost, CostBasis, Driver, Ending, Input, Launch, Observed, Request,
    Session, Terms,
};
use crate::system::process;

inventory::submit!(BuiltIn { name: "two-way", driver: || Arc::new(TwoWay) });

struct TwoWay;

impl Driver for TwoWay {
    fn program(&self) -> &str {
        "sh"
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { streams_events: true, reports_usage: true, ..Capabilities::default() }
    }

    fn launch(&self, _: &Request, terms: &Terms) -> Result<Launch> {
        let mut command = process::command("sh");
        command.args(["-c", r#"read -r script; eval "$script""#]);
        command.env("CAP", terms.cap_usd.to_string());
        Ok(Launch { command, session: self.reader(None) })
    }

    fn reader(&self, _: Option<&Path>) -> Box<dyn Session> {
        Box::new(TwoWay)
    }
}

impl Session for TwoWay {
    fn start(&mut self, prompt: &str, input: &mut Input) {
        input.send(format!("{prompt}\n"));
    }

    fn read(&mut self, line: &str, observed: &mut Observed, input: &mut Input) {
        match line.split_once(' ') {
            Some(("hello", session)) => observed.session_id = Some(session.into()),
            Some(("may-write", path)) => {
                input.send(if path.starts_with('/') { "no\n" } else { "yes\n" })
            }
            Some(("cost", usd)) => {
                let cost = |usd| Cost { usd, basis: CostBasis::Reported, billed: None };
                observed.cost = usd.parse().ok().map(cost);
            }
            Some(("done", message)) => {
                observed.last_message = message.into();
                observed.ending = Some(Ending::Finished);
                input.close();
            }
            _ => {}
        }
    }

    fn wrap_up(&mut self, message: &str, input: &mut Input) {
        input.send(format!("{message}\n"));
    }

    fn stop(&mut self, input: &mut Input) -> Option<Signal> {
        input.send("stop\n");
        None
    }
}
