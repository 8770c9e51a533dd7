use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use strum::VariantArray;

use super::Outcome::*;
use super::*;
use crate::task::record::Record;

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

fn new_task() -> Task {
    Task {
        id: "t".into(),
        project: 1,
        repo: "/repo".into(),
        created_at: NOW,
        state: State::New(Phase::PENDING),
        spec: Default::default(),
        progress: Default::default(),
    }
}

/// One that has a branch, on which its check has run.
fn task() -> Task {
    let run = json!({"exit_code": 0, "timed_out": false, "seconds": 1.0, "output": ""});
    let proof = json!({"check": "x", "commit": "b", "base": "a", "on_commit": run, "on_base": run});
    let mut task = new_task();
    task.set_branch(Branch {
        name: "yonabe/t".into(),
        base: "a".into(),
        target: "main".into(),
        default_branch: "main".into(),
        head: "b".into(),
        lags: false,
        pushed: None,
        remote: None,
        target_tip: None,
    });
    task.set_proof(serde_json::from_value(proof).unwrap());
    task
}

fn stored(task: &Task) -> (Status, Value) {
    (task.status(), json!(Record::of(task)))
}

fn after(outcomes: &[Outcome], idle: bool) -> Task {
    let mut task = task();
    for outcome in outcomes {
        assert_eq!(task.status(), Status::Pending);
        task.begin_slice();
        task.end_slice(*outcome, idle, &[], &Night::default());
    }
    task
}

#[test]
fn only_real_failures_in_a_row_stop_a_task() {
    let stop = |outcomes| after(outcomes, false).stop_reason();
    assert_eq!(stop(&[Failure, OutOfTime, FalseClaim, Limit, Failure]), Some(StopReason::Failures));
    assert_eq!(stop(&[Failure, Failure, Deferred, Failure, Failure]), None);
    assert_eq!(after(&[Limit, EnvironmentFault].repeat(20), true).status(), Status::Pending);
}

#[test]
fn idle_slices_and_too_many_slices_stop_a_task() {
    assert_eq!(after(&[Deferred, OutOfTime, Deferred], true).stop_reason(), Some(StopReason::Idle));
    assert_eq!(after(&[Deferred; 8], false).stop_reason(), Some(StopReason::Slices));
}

#[test]
fn a_cancelled_task_stays_cancelled_when_its_slice_ends() {
    let mut task = task();
    task.begin_slice();
    task.cancel();
    task.end_slice(Verified, false, &[], &Night::default());
    assert_eq!(task.status(), Status::Cancelled);
}

#[test]
fn nothing_is_verified_without_a_branch_and_a_proof() {
    let mut unchecked = task();
    unchecked.set_proof(None);
    for mut task in [new_task(), unchecked] {
        let (state, _) = Record::of(&task).read(Status::Verified);
        assert_eq!(state.status(), Status::Unverified);
        task.begin_slice();
        task.end_slice(Verified, false, &[], &Night::default());
        assert_eq!(task.status(), Status::Unverified);
    }
}

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

fn any_outcome() -> impl Strategy<Value = Outcome> {
    prop::sample::select(Outcome::VARIANTS)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_history_passes_a_cap_or_verifies_without_proof(
        history in prop::collection::vec((any_outcome(), any::<bool>()), 0..60),
    ) {
        let mut task = task();
        let limits = Night::default();
        for (outcome, idle) in history {
            if task.status() != Status::Pending {
                task.reopen(None, NOW).unwrap();
            }
            task.begin_slice();
            task.end_slice(outcome, idle, &[], &limits);
            prop_assert_eq!(task.status() == Status::Verified, outcome == Verified);
            prop_assert!(task.progress.failures <= limits.max_failures);
            prop_assert!(task.progress.counted_slices <= limits.max_slices);
        }
    }

    #[test]
    fn whatever_the_person_and_the_clock_do_between_and_during_slices_no_work_is_forgotten(
        steps in prop::collection::vec((0..10, any_outcome()), 0..60),
    ) {
        let mut task = task();
        for (step, outcome) in steps {
            let before = stored(&task);
            let was_open = task.progress.slice_open;
            let question = Deferral { question: Some("Which?".into()), ..Deferral::default() };
            let refused = match step {
                0 => { task.cancel(); false }
                1 => task.reopen(None, NOW).is_err(),
                2 => task.hand_off(question, NOW).is_err(),
                _ => false,
            };
            match step {
                0..=2 => {}
                3 => task.stop(StopReason::Budget),
                4 => {
                    task.spec.schedule.deadline = Some(NOW);
                    task.expire(Timestamp::MAX);
                }
                5 => task.note_obstacle(Wait::OpenPrs(3)),
                _ if was_open => task.end_slice(outcome, false, &[], &Night::default()),
                _ if before.0 == Status::Pending => drop(task.begin_slice()),
                _ => {}
            }
            let status = task.status();
            let is_open = task.progress.slice_open;
            let was_judged = step > 5 && was_open && outcome == Verified;
            prop_assert!(!refused || stored(&task) == before);
            prop_assert!(status != Status::Running || is_open);
            prop_assert!(task.is_active() || !(is_open || status == Status::Pending));
            prop_assert!(status != Status::Verified || before.0 == status || was_judged);
            prop_assert!(before.0 != Status::Cancelled || status == before.0 || step < 3);
            prop_assert!(task.branch().is_some() && task.proof().is_some());

            let record: Record = serde_json::from_value(stored(&task).1).unwrap();
            let (state, progress) = record.read(status);
            let reread = Task { state, progress, ..task.clone() };
            prop_assert_eq!(reread.state.phase(), task.state.phase());
            prop_assert_eq!(stored(&reread), stored(&task));
        }
    }
}
