//! The loop, with an agent that talks both ways.

use std::cell::Cell;
use std::fs;

use jiff::Timestamp;

use super::*;
use crate::agent::Effort;
use crate::agent::Job;
use crate::quota::ledger::Limit;
use crate::store;

const PURPOSE: &str = "test:";

struct Fixture {
    db: Db,
    folder: tempfile::TempDir,
    night_usd: f64,
}

impl Fixture {
    fn new() -> Self {
        Self {
            db: store::in_memory().unwrap(),
            folder: tempfile::tempdir().unwrap(),
            night_usd: 3.0,
        }
    }

    /// The run is cancelled once the script has made the file `cancel`.
    fn run(&self, script: &str, limits: Limits) -> Finished {
        let config = Config::default();
        let agent = config.agent("two-way").unwrap();
        let folder = self.folder.path();
        let scope = Scope::new(&config, Some(&agent), folder)
            .cancelled_when(|| folder.join("cancel").exists());
        let night = Limit::All { since: Timestamp::UNIX_EPOCH, usd: self.night_usd };
        let run = Run {
            agent: &agent,
            scope: &scope,
            request: Request {
                job: Job::Work { outbox: folder, isolation: None },
                folder,
                prompt: script,
                model: None,
                effort: Effort::Low,
            },
            budget: Some(Budget {
                least_usd: 0.5,
                ..Budget::exactly(PURPOSE, 2.0).within([night])
            }),
            limits,
            log: Some(&folder.join("log")),
        };
        run.start(&self.db, &config).unwrap()
    }

    fn spent_usd(&self) -> f64 {
        ledger::of_purpose_since(&self.db, PURPOSE, Timestamp::UNIX_EPOCH).unwrap()
    }
}

fn no_hurry() -> Limits<'static> {
    Limits::until(Deadline::Minutes(10.0))
}

#[test]
fn an_agent_gets_answers_and_is_logged_and_settled() {
    let fixture = Fixture::new();
    let script = "echo hello 1; echo may-write /etc/x; read a; echo may-write x; read b; \
                  echo cost 0.25; echo done $a $b; cat";
    let finished = fixture.run(script, no_hurry());
    assert_eq!(finished.ending, Ending::Finished);
    assert_eq!(finished.observed.last_message, "no yes");
    assert_eq!(fixture.spent_usd(), 0.25);
    let log = fs::read_to_string(fixture.folder.path().join("log")).unwrap();
    assert_eq!(log, "hello 1\nmay-write /etc/x\nmay-write x\ncost 0.25\ndone no yes\n");
}

#[test]
fn a_request_to_wrap_up_reaches_the_agent() {
    let fixture = Fixture::new();
    let file = fixture.folder.path().join("wrap-up");
    let wrap_up = WrapUp { at: Timestamp::UNIX_EPOCH, message: "hurry".into(), file: file.clone() };
    let limits = Limits { wrap_up: Some(wrap_up), ..no_hurry() };
    let finished = fixture.run("echo hello 1; read word; echo done $word", limits);
    assert_eq!(finished.observed.last_message, "hurry");
    assert_eq!(fs::read_to_string(file).unwrap(), "hurry");
}

#[test]
fn a_cancelled_agent_is_asked_to_stop_and_can_still_report_its_cost() {
    let fixture = Fixture::new();
    let script = "echo hello 1; : >cancel; read word; [ $word = stop ] && echo cost 0.5";
    assert_eq!(fixture.run(script, no_hurry()).ending, Ending::Interrupted);
    assert_eq!(fixture.spent_usd(), 0.5);
}

#[test]
fn an_unknown_cost_counts_as_the_cap_and_a_run_gets_only_what_is_left() {
    let fixture = Fixture::new();
    assert_eq!(fixture.run("exit 1", no_hurry()).charge_usd, Some(0.0));
    for cap in ["2", "1"] {
        let finished = fixture.run("echo hello 1; echo done $CAP", no_hurry());
        assert_eq!((&*finished.observed.last_message, finished.charge_usd), (cap, None));
    }
    assert_eq!(fixture.run(": >started", no_hurry()).ending, Ending::Reserve);
    assert!(!fixture.folder.path().join("started").exists());
    assert_eq!(fixture.spent_usd(), 3.0);
}

#[test]
fn a_deadline_and_a_callers_objection_each_end_it() {
    let fixture = Fixture::new();
    let script = "echo hello 1; echo cost 0; read word";
    let past = Limits::until(Deadline::At(Timestamp::UNIX_EPOCH));
    assert_eq!(fixture.run(script, past).ending, Ending::OutOfTime);
    let asked = Cell::new(false);
    let is_wasted = |observed: &crate::agent::Observed| {
        asked.set(true);
        observed.cost.is_some()
    };
    let finished = fixture.run(script, Limits { is_wasted: &is_wasted, ..no_hurry() });
    assert_eq!((finished.ending, asked.get()), (Ending::Interrupted, true));
}
