//! The places in which a tick's jobs run. With several, each job is a process of its own, so that
//! one can be killed and the others go on. They outlive a tick that is killed, too.

mod job;
pub mod lease;
pub mod room;

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use rustix::process::{Pid, Signal};

pub use job::Job;

use super::context::Context;
use super::slice::self_review;
use crate::system::{clock, process, signals, sweep};
use crate::task::slices;
use crate::text::{message, tr};

/// The hidden command that runs one job.
const COMMAND: &str = "work";
const POLL: Duration = Duration::from_millis(20);
/// With a slot free, this often the queue is looked at again.
const LOOK_AGAIN: Duration = Duration::from_secs(5);
/// A task whose process is killed more often than this is left to the next tick.
const MAX_KILLS: u32 = 3;

pub struct Slots<'a> {
    night: Context<'a>,
    size: u32,
    weekly_job: self_review::Worker,
    /// By slot, from 1.
    workers: BTreeMap<u32, Worker>,
    ended: Vec<Ended>,
    kills: BTreeMap<String, u32>,
    /// The tasks whose process has failed, having said why.
    failed: Vec<String>,
}

struct Worker {
    task: String,
    child: Child,
}

pub struct Ended {
    pub task: String,
    pub was_killed: bool,
}

impl<'a> Slots<'a> {
    pub fn new(night: Context<'a>, size: u32, weekly_job: self_review::Worker) -> Self {
        Self {
            night,
            size,
            weekly_job,
            workers: BTreeMap::new(),
            ended: vec![],
            kills: BTreeMap::new(),
            failed: vec![],
        }
    }

    /// Jobs of an earlier tick take up slots too.
    pub fn has_a_free_one(&self) -> bool {
        let is_ours = |task: &String| self.workers.values().any(|worker| worker.task == *task);
        let others = lease::holders(self.night.paths).into_iter().filter(|task| !is_ours(task));
        self.workers.len() + others.count() < self.size as usize
    }

    pub fn is_idle(&self) -> bool {
        self.workers.is_empty()
    }

    /// Whether a job may be started for `task`.
    pub fn can_take(&self, task: &str) -> bool {
        !self.workers.values().any(|worker| worker.task == task)
            && !lease::is_held(self.night.paths, task)
            && !self.failed.iter().any(|failed| failed == task)
            && self.kills.get(task).is_none_or(|kills| *kills <= MAX_KILLS)
    }

    /// With one slot, it returns when the job is done.
    pub fn start(&mut self, job: Job, task: String) -> Result<()> {
        let Context { paths, .. } = self.night;
        if self.size == 1 {
            job.run(self.night, &task, self.weekly_job)?;
            self.ended.push(Ended { task, was_killed: false });
            return Ok(());
        }
        let slot = self.free_number()?;
        let mut command = process::command(process::own_path()?);
        command.args([COMMAND, &job.to_string(), &task, "--slot", &slot.to_string()]);
        sweep::unmark(command.stdout(Stdio::null()).envs(clock::for_a_child()));
        let mut child = command.spawn().with_context(|| {
            message!("cannot start a process for {task}", "{task} のプロセスを起動できません")
        })?;
        // From here on, all else can tell by the lease that the task is taken.
        while !lease::is_held(paths, &task) && child.try_wait()?.is_none() {
            std::thread::sleep(POLL / 10);
        }
        self.workers.insert(slot, Worker { task, child });
        Ok(())
    }

    /// Until a job has ended, or for a while.
    pub fn wait(&mut self) -> Result<()> {
        let started = Instant::now();
        while self.ended.is_empty() && started.elapsed() < LOOK_AGAIN {
            std::thread::sleep(POLL);
            if signals::stop_requested() {
                self.signal_all();
            }
            self.reap()?;
        }
        Ok(())
    }

    /// The jobs that have ended since this was last asked.
    pub fn take_ended(&mut self) -> Result<Vec<Ended>> {
        self.reap()?;
        Ok(std::mem::take(&mut self.ended))
    }

    pub fn ensure_none_failed(&self) -> Result<()> {
        let failed = self.failed.join(", ");
        ensure!(
            failed.is_empty(),
            message!("the work on {failed} has failed", "{failed} の処理に失敗しました")
        );
        Ok(())
    }

    fn reap(&mut self) -> Result<()> {
        for slot in Vec::from_iter(self.workers.keys().copied()) {
            let exit = self.workers.get_mut(&slot).map(|worker| worker.child.try_wait());
            let Some(status) = exit.transpose()?.flatten() else { continue };
            let Some(Worker { task, .. }) = self.workers.remove(&slot) else { continue };
            let was_killed = status.signal().is_some();
            if was_killed {
                (self.night.tell)(&tr!(
                    "{task}: its process was killed",
                    "{task}: プロセスが強制終了されました"
                ));
                *self.kills.entry(task.clone()).or_default() += 1;
                lease::take(self.night.paths, &task)?;
            } else if !status.success() {
                self.failed.push(task.clone());
            }
            self.ended.push(Ended { task, was_killed });
        }
        Ok(())
    }

    /// Each then saves its work, as the tick would.
    fn signal_all(&self) {
        for worker in self.workers.values() {
            // It has not been waited for, so the id is still its own.
            let _ = rustix::process::kill_process(Pid::from_child(&worker.child), Signal::TERM);
        }
    }

    fn free_number(&self) -> Result<u32> {
        let mut taken = Vec::from_iter(self.workers.keys().copied());
        for task in lease::holders(self.night.paths) {
            let open = slices::open_of(self.night.db, &task)?;
            taken.extend(open.and_then(|slice| slice.slot));
        }
        Ok((1..).find(|slot| !taken.contains(slot)).unwrap_or_default())
    }
}
