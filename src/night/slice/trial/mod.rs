//! `yonabe check`: the runner tries the task's check on the agent's present work, while the agent
//! waits. Nothing of it is stored, and the verdict after the slice starts afresh.
//!
//! A request is an empty file in the outbox, which is never opened. The answer goes into a folder
//! that the agent can only read, and the asker removes its request once it has that.

mod judge;

use std::collections::BTreeSet;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use judge::Judge;
use serde::{Deserialize, Serialize};

use super::folder::SliceDir;
use crate::config::{Config, Night, Paths};
use crate::exec::{Policy, Scope};
use crate::system::files;
use crate::task::{Branch, Task};
use crate::text::{Message, message};
use crate::workspace::Includes;

const REQUEST: &str = "check-";
const POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Serialize, Deserialize)]
pub enum Reply {
    Answer(Answer),
    Refusal(Message),
}

/// Its fields are the keys of `yonabe check --json`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Answer {
    pub would_be_verified: bool,
    pub failing_tests: Vec<String>,
    pub text: String,
}

/// All that the checks of one slice run with.
pub struct Trials<'a> {
    pub config: &'a Config,
    pub paths: &'a Paths,
    pub task: &'a Task,
    pub branch: &'a Branch,
    pub dir: &'a SliceDir,
    pub includes: &'a Includes,
    /// The runner's own, for this task's check.
    pub policy: Option<Policy>,
    pub is_agent_confined: bool,
    pub limits: Night,
}

/// What the runner's two threads know of each other.
#[derive(Default)]
pub struct Service {
    pub can_check: bool,
    is_ready: AtomicBool,
    is_busy: AtomicBool,
    is_over: AtomicBool,
}

/// Asks the runner of `slice`, and waits. `None` if it is not listening.
pub fn ask(slice: &SliceDir) -> Result<Option<Reply>> {
    let name = format!("{REQUEST}{:016x}", fastrand::u64(..));
    let request = slice.outbox().join(&name);
    if slice.answers().exists() {
        files::append_to(&request)?;
    }
    while slice.answers().exists() {
        if let Ok(json) = fs::read(slice.answers().join(&name)) {
            files::remove(&request)?;
            return Ok(Some(serde_json::from_slice(&json)?));
        }
        thread::sleep(POLL);
    }
    Ok(None)
}

impl Service {
    pub fn is_busy(&self) -> bool {
        self.is_busy.load(Ordering::Relaxed)
    }
}

/// Stops the second thread when dropped, so that a panic does not wait for it.
struct EndOfService<'a>(&'a Service, &'a thread::Thread);

impl Drop for EndOfService<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, Ordering::Relaxed);
        self.1.unpark();
    }
}

impl Trials<'_> {
    /// Answers requests for as long as `work` runs. `scope` is the agent's.
    pub fn serve_during<T>(
        &self,
        scope: &Scope,
        work: impl FnOnce(&Service) -> Result<T>,
    ) -> Result<T> {
        files::create_private_dir(&self.dir.answers())?;
        let service = &Service { can_check: self.refusal().is_none(), ..Service::default() };
        thread::scope(|threads| {
            let server = threads.spawn(|| self.serve(service));
            let has_begun = || service.is_ready.load(Ordering::Relaxed) || server.is_finished();
            while !has_begun() && !scope.is_cancelled() {
                thread::sleep(Duration::from_millis(5));
            }
            let _ends = EndOfService(service, server.thread());
            scope.ensure_not_cancelled().and_then(|()| work(service))
        })
    }

    fn refusal(&self) -> Option<Message> {
        match (&self.task.spec.check, &self.policy) {
            (None, _) => {
                Some(message!("this task has no check", "このタスクにはチェックがありません"))
            }
            (_, None) if self.is_agent_confined => Some(message!(
                "the check runs without a sandbox here, so it cannot run for a confined agent",
                "ここではチェックがサンドボックスなしで動くため、\
                 隔離されたエージェントの代わりには実行できません"
            )),
            _ => None,
        }
    }

    fn serve(&self, service: &Service) {
        let is_over = || service.is_over.load(Ordering::Relaxed);
        let judge = match self.refusal() {
            Some(reason) => Err(reason),
            None => Ok(Judge::new(self, &is_over)),
        };
        service.is_ready.store(true, Ordering::Relaxed);
        let mut answered = BTreeSet::new();
        // The last request, with the commit that was tried for it and the reply.
        let mut last: Option<(String, String, Reply)> = None;
        while !is_over() {
            let waiting = self.requests();
            let Some(request) = waiting.iter().find(|name| !answered.contains(*name)) else {
                thread::park_timeout(POLL);
                continue;
            };
            service.is_busy.store(true, Ordering::Relaxed);
            let reply = judge.as_ref().map_err(Message::clone).and_then(|judge| {
                let commit = judge.snapshot().map_err(|error| Message::of(&error))?;
                // Its asker was cut off, and asks again.
                let missed =
                    last.take().filter(|(name, of, _)| waiting.contains(name) && *of == commit);
                let reply = missed.map_or_else(|| judge.reply_to(&commit), |(.., reply)| reply);
                last = Some((request.clone(), commit, reply.clone()));
                Ok(reply)
            });
            let json =
                serde_json::to_vec(&reply.unwrap_or_else(Reply::Refusal)).unwrap_or_default();
            service.is_busy.store(false, Ordering::Relaxed);
            if files::write_atomically(&self.dir.answers().join(request), json).is_err() {
                break;
            }
            answered.insert(request.clone());
        }
        // With the folder gone, nobody waits.
        let _ = files::remove(&self.dir.answers());
    }

    fn requests(&self) -> Vec<String> {
        let entries = fs::read_dir(self.dir.outbox()).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter(|name| name.starts_with(REQUEST)).collect()
    }
}
