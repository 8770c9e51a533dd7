//! Running the missing cells inside a budget.

pub(super) mod attempt;
pub mod forecast;
pub mod harbor;
pub mod local;
pub mod night_queue;
pub mod preflight;

use std::collections::VecDeque;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::design::file::Backend;
use super::design::plan::{Cell, Plan};
use super::judge::Gap;
use super::results::cells::{self, Label, Record};
use super::snapshot::Metric;
use super::{percent, usd};
use crate::config::{Config, Paths};
use crate::quota::ledger::{self, Budget, Limit, Reservation};
use crate::store::{self, Db};
use crate::system::lock::RunnerLock;
use crate::system::{clock, signals};
use crate::task::backoff::{self, Cause, Scope};
use crate::text::redact::Redactor;
use crate::text::{ProblemKind, plain, tr};
use attempt::{Attempt, CellError, FaultScope};
use forecast::Forecast;

pub struct Runner<'a> {
    pub plan: &'a Plan,
    pub db: &'a Db,
    pub config: &'a Config,
    pub paths: &'a Paths,
    pub budget_usd: f64,
    /// `None` if the person is running it themselves.
    pub night: Option<Unattended<'a>>,
    pub is_cancelled: &'a dyn Fn() -> bool,
    pub tell: &'a dyn Fn(&str),
}

/// A run that keeps to the night's dollar cap as well.
#[derive(Clone, Copy)]
pub struct Unattended<'a> {
    /// Whether the agent of this name may start a cell now.
    pub may_go_on: &'a dyn Fn(&str) -> Result<bool>,
}

#[derive(Default, Serialize)]
pub struct Progress {
    pub ran: usize,
    /// With the whole cap of a cell whose cost is unknown.
    pub spent_usd: f64,
    pub missing: usize,
    pub faults: Vec<Gap>,
    /// `None` if every missing cell was tried.
    pub halt: Option<Halt>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Halt {
    Budget { needs_usd: f64 },
    Allowance,
    UsageLimit { until: Timestamp },
    Interrupted,
}

/// A cell that is about to run, with its cap.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    pub id: cells::Id,
    pub label: Label,
    pub cap_usd: f64,
    /// Its number in the ledger, where a container runs the agent and we settle afterwards.
    pub entry: Option<u32>,
}

/// Only one process may run or freeze a study. It also ends what a crashed one left running.
pub fn lock(study: &Path) -> Result<RunnerLock> {
    signals::catch()?;
    RunnerLock::take(&study.join("run.lock"))?.ok_or_else(|| {
        ProblemKind::Busy.error(
            tr!("{} is being run already", "{} はすでに実行中です", study.display()),
            tr!(
                "wait for that run, or stop it with Ctrl-C",
                "終了を待つか、Ctrl-C で止めてください"
            ),
        )
    })
}

/// What the ledger calls a study's spending.
pub(super) fn purpose(study: &Path) -> String {
    format!("study:{}", super::digest::of(&study.to_string_lossy()))
}

impl Runner<'_> {
    /// The caller holds the study's [`lock`].
    pub fn run(&self) -> Result<Progress> {
        let mut progress = Progress::default();
        let backend = self.plan.study.design.backend;
        let left_over = if backend == Backend::Local {
            local::resume(self)?
        } else {
            harbor::job::resume(self)?
        };
        for (ticket, attempt) in left_over {
            self.conclude(&ticket, attempt, &mut progress)?;
        }
        // Those were paid for out of an earlier budget.
        progress.spent_usd = 0.0;
        let mut waiting: VecDeque<&Cell> = self.plan.missing().collect();
        if waiting.is_empty() {
            self.plan.commit()?;
        }
        let mut is_tried = backend == Backend::Local;
        while !waiting.is_empty() && progress.halt.is_none() {
            let (batch, cap_usd) = match self.next_batch(&mut waiting, progress.spent_usd)? {
                Ok(next) => next,
                Err(halt) => {
                    progress.halt = Some(halt);
                    break;
                }
            };
            self.plan.commit()?;
            if !std::mem::replace(&mut is_tried, true) {
                waiting = batch.into_iter().chain(waiting).collect();
                self.set_aside_unsolvable(&mut waiting, &mut progress)?;
                continue;
            }
            let mut tickets: Vec<Ticket> =
                batch.iter().map(|cell| self.ticket(cell, cap_usd)).collect();
            let attempts = match backend {
                Backend::Local => vec![local::run(self, batch[0], &tickets[0])],
                _ if self.reserve_all(&mut tickets)? => harbor::job::run(self, &batch, &tickets),
                _ => {
                    progress.halt = Some(Halt::Allowance);
                    break;
                }
            };
            for ((cell, ticket), attempt) in batch.into_iter().zip(&tickets).zip(attempts) {
                if let Some(reach) = self.conclude(ticket, attempt, &mut progress)? {
                    waiting.retain(|other| !self.shares_fault(reach, cell, other));
                }
            }
        }
        progress.missing = self.plan.missing().count();
        Ok(progress)
    }

    pub(super) fn workplace(&self) -> PathBuf {
        self.plan.study.workplace(self.paths)
    }

    pub(super) fn cell_of(&self, ticket: &Ticket) -> Option<&Cell> {
        self.plan.cells.iter().find(|cell| cell.id == ticket.id)
    }

    /// Whether the cell has less than its usual cap.
    pub(super) fn is_short(&self, ticket: &Ticket) -> bool {
        ticket.cap_usd < self.plan.study.design.max_cell_usd - 1e-4
    }

    /// The cells to start together, and the cap of each.
    fn next_batch<'c>(
        &self,
        waiting: &mut VecDeque<&'c Cell>,
        spent_usd: f64,
    ) -> Result<Result<(Vec<&'c Cell>, f64), Halt>> {
        let first = waiting[0];
        let design = &self.plan.study.design;
        let now = clock::now();
        let parked = backoff::all(self.db)?
            .into_iter()
            .filter(|hold| hold.is_about_quota() && hold.until > now);
        if let Some(until) = parked.map(|hold| hold.until).max() {
            return Ok(Err(Halt::UsageLimit { until }));
        }
        let forecast = Forecast::read(self.plan)?;
        let left = self.budget_usd - spent_usd;
        let needs_usd = forecast.cover(first);
        let allowed = self.allowed_usd(&self.plan.arm(first).agent.name)?;
        let covers = |dollars: f64, need: f64| dollars >= need.max(1e-4);
        match () {
            () if signals::stop_requested() || (self.is_cancelled)() => {
                return Ok(Err(Halt::Interrupted));
            }
            () if !covers(left, needs_usd) => return Ok(Err(Halt::Budget { needs_usd })),
            () if !covers(allowed, needs_usd) => return Ok(Err(Halt::Allowance)),
            () => {}
        }
        let left = left.min(allowed);
        let mut dearest = 0.0;
        let most =
            if design.backend == Backend::Local { 1 } else { design.harbor.concurrency as usize };
        let fits = |(count, cell): &(usize, &&Cell)| {
            dearest = forecast.cover(cell).max(dearest);
            (cell.arm, cell.id.repeat) == (first.arm, first.id.repeat)
                && covers(left / *count as f64, dearest)
        };
        let count = (1..=most).zip(waiting.iter()).take_while(fits).count();
        let cap_usd = ledger::as_cap(design.max_cell_usd.min(left / count as f64));
        Ok(Ok((waiting.drain(..count).collect(), cap_usd)))
    }

    fn set_aside_unsolvable(
        &self,
        waiting: &mut VecDeque<&Cell>,
        progress: &mut Progress,
    ) -> Result<()> {
        for (task, cause) in
            preflight::try_tasks(self.plan, self.config, &self.workplace(), self.tell)?
        {
            if let Some(cell) = waiting.iter().find(|cell| cell.label.task == task) {
                let what = self.note_fault(&cell.id, &cell.label, &cause, progress)?;
                (self.tell)(&format!("{task}: {what}"));
            }
            waiting.retain(|cell| cell.label.task != task);
        }
        Ok(())
    }

    /// Returns what to say of it.
    fn note_fault(
        &self,
        id: &cells::Id,
        label: &Label,
        cause: &str,
        progress: &mut Progress,
    ) -> Result<String> {
        let cause = Redactor::of_environment()
            .redact(&plain::inert(cause))
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        self.plan.store.note_fault(id, &cause)?;
        progress.faults.push(Gap {
            task: label.task.clone(),
            arm: self.arm_name(id, label).into(),
            cause: cause.clone(),
        });
        Ok(tr!("fault, and no score: {cause}", "障害のため採点しません: {cause}"))
    }

    fn ticket(&self, cell: &Cell, cap_usd: f64) -> Ticket {
        let done = self.plan.cells.len() - self.plan.missing().count();
        (self.tell)(&tr!(
            "[{done}/{}] {} starts, with a cap of {}",
            "[{done}/{}] {} を開始します（上限 {}）",
            self.plan.cells.len(),
            self.name_of(&cell.id, &cell.label),
            usd(cap_usd)
        ));
        Ticket { id: cell.id.clone(), label: cell.label.clone(), cap_usd, entry: None }
    }

    /// The dollars that an agent may use now, apart from the budget.
    fn allowed_usd(&self, agent: &str) -> Result<f64> {
        Ok(match self.night {
            None => f64::INFINITY,
            Some(night) if (night.may_go_on)(agent)? => {
                self.config.night.max_night_usd
                    - ledger::tonight(self.db, self.config, clock::now())?
            }
            Some(_) => 0.0,
        })
    }

    pub(super) fn budget<'b>(&self, purpose: &'b str, usd: f64) -> Budget<'b> {
        Budget::exactly(purpose, usd)
            .within(self.night.map(|_| Limit::night(self.config, clock::now())))
    }

    /// Reserves for every ticket, or for none.
    fn reserve_all(&self, tickets: &mut [Ticket]) -> Result<bool> {
        let purpose = purpose(&self.plan.study.folder);
        store::atomically(self.db, || {
            let mut entries = vec![];
            for ticket in tickets {
                let Some(entry) =
                    self.budget(&purpose, ticket.cap_usd).reserve(self.db, clock::now())?
                else {
                    entries
                        .iter()
                        .try_for_each(|entry: &Reservation| entry.settle(self.db, 0.0))?;
                    return Ok(false);
                };
                ticket.entry = Some(entry.number);
                entries.push(entry);
            }
            Ok(true)
        })
    }

    /// Settles and stores an attempt. Returns how far its fault reaches, if it had one.
    fn conclude(
        &self,
        ticket: &Ticket,
        attempt: Attempt,
        progress: &mut Progress,
    ) -> Result<Option<FaultScope>> {
        let Ticket { id, label, .. } = ticket;
        let store = &self.plan.store;
        if let Some((entry, cost)) = ticket.entry.zip(attempt.cost_usd) {
            ledger::settle(self.db, &purpose(&self.plan.study.folder), entry, cost)?;
        }
        progress.spent_usd += attempt.cost_usd.unwrap_or(ticket.cap_usd);
        let name = self.name_of(id, label);
        let spent = usd(progress.spent_usd);
        let budget = usd(self.budget_usd);
        let say = |what: &str| {
            (self.tell)(&tr!(
                "{name}: {what}. Spent {spent} of {budget}",
                "{name}: {what}。{budget} のうち {spent} を使用"
            ))
        };
        let halt = match attempt.result {
            Ok(_) if store.is_done(id) => return Ok(None),
            Ok(outcome) => {
                let f2p = outcome.results.value(Metric::F2p).map_or("-".into(), percent);
                let cost = outcome.usd().map_or(tr!("cost unknown", "費用不明"), usd);
                store.finish(id, &Record { label: label.clone(), at: clock::now(), outcome })?;
                backoff::lift(self.db, |hold| hold.is_about_quota() && hold.until <= clock::now())?;
                progress.ran += 1;
                say(&format!("F2P {f2p}, {cost}"));
                return Ok(None);
            }
            Err(CellError::Fault(reach, cause)) => {
                say(&self.note_fault(id, label, &cause, progress)?);
                return Ok(Some(reach));
            }
            Err(CellError::Limit(resets_at, is_overage)) => {
                let cause = if is_overage { Cause::Overage } else { Cause::UsageLimit };
                Halt::UsageLimit {
                    until: backoff::place(self.db, Scope::Queue, cause, resets_at, clock::now())?
                        .until,
                }
            }
            Err(CellError::Budget) if progress.spent_usd + ticket.cap_usd < self.budget_usd => {
                Halt::Allowance
            }
            Err(CellError::Budget) => {
                Halt::Budget { needs_usd: self.plan.study.design.max_cell_usd }
            }
            Err(CellError::Interrupted) => Halt::Interrupted,
        };
        say(&tr!("cut off, and no score", "中断のため採点しません"));
        progress.halt = Some(halt);
        Ok(None)
    }

    fn shares_fault(&self, reach: FaultScope, hit: &Cell, other: &Cell) -> bool {
        match reach {
            FaultScope::Cell => false,
            FaultScope::Task => hit.label.task == other.label.task,
            // With no baseline, the other arms would be paid for and compared with nothing.
            FaultScope::Arm => hit.arm == other.arm || hit.arm == 0,
            FaultScope::Agent => {
                self.plan.arm(hit).agent.name == self.plan.arm(other).agent.name || hit.arm == 0
            }
        }
    }

    fn arm_name<'s>(&'s self, id: &cells::Id, label: &'s Label) -> &'s str {
        let cell = self.plan.cells.iter().find(|cell| cell.id == *id);
        cell.map_or(&label.configuration, |cell| &self.plan.arm(cell).name)
    }

    fn name_of(&self, id: &cells::Id, label: &Label) -> String {
        format!("{} / {} #{}", self.arm_name(id, label), label.task, id.repeat)
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { ran, missing, .. } = self;
        let spent = usd(self.spent_usd);
        let faults = self.faults.len();
        out.write_str(&tr!(
            "Cells run: {ran}, for {spent}. Missing: {missing}.",
            "{ran} セルを実行しました（{spent}）。残りは {missing} セルです。"
        ))?;
        if faults > 0 {
            out.write_str(&tr!(
                " Faults: {faults}; running again retries them.",
                "障害が {faults} 件あります。もう一度実行すると再試行します。"
            ))?;
        }
        out.write_str(&match self.halt {
            None => String::new(),
            Some(Halt::Budget { needs_usd }) => {
                tr!(
                    " The budget cannot cover the next cell, which needs {}.",
                    "次のセルには {} が必要で、予算が足りません。",
                    usd(needs_usd)
                )
            }
            Some(Halt::Allowance) => tr!(
                " It waits for the night's window or allowance.",
                "夜間の時間帯か枠を待ちます。"
            ),
            Some(Halt::UsageLimit { .. }) => {
                tr!(" It is parked by a usage limit.", "利用上限のため保留しています。")
            }
            Some(Halt::Interrupted) => tr!(
                " It was interrupted; running again resumes.",
                "中断しました。もう一度実行すると再開します。"
            ),
        })
    }
}
