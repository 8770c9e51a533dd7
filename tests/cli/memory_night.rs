//! What a slice is told, and what the night teaches.

use crate::support::talk::episode;
use crate::support::*;

#[test]
fn a_slice_gets_the_lessons_and_the_advice_and_its_check_is_evidence() {
    let world = World::new();
    world.yonabe(&["memory", "add", "pnpmを使って"]).ok();
    world.import_episodes([episode("Make the answer right", "make think", true)]);
    world.agent(&[
        &format!("echo x > guess.txt; {}", LIE.replace("echo 41 > answer.txt; ", "")),
        FIX,
    ]);
    assert_eq!(outcomes(&world.run(&[])), ["false_claim", "verified"]);
    assert_has(world.read("prompt-1"), &["pnpmを使って", "make think"]);
    assert_has(
        world.read("prompt-2"),
        &["pnpmを使って", "- Slice 1: `Edit: guess.txt`; the runner's check failed"],
    );
    assert!(!world.read("prompt-2").contains("Avoid"));
    let fix = world.experience("answer.txt");
    assert_eq!((&fix["outcome"]["evidence"], &fix["score"]), (&"check_passed".into(), &5.0.into()));
}

#[test]
fn the_fate_of_the_pr_and_a_retry_note_are_evidence() {
    for (state, evidence, score) in
        [("MERGED", "merged", 7.0), ("CLOSED", "closed", -2.0), ("", "retried", -5.0)]
    {
        let mut world = World::new().with_github();
        world.agent(&[FIX]);
        world.run(&[]);
        if state.is_empty() {
            world.yonabe(&["queue", "retry", "t", "--note", "Wrong. Never hard-code it"]).ok();
        } else {
            world.write("prs/1/state", state);
            world.set_now(
                &(jiff::Timestamp::now() + jiff::SignedDuration::from_hours(3)).to_string(),
            );
            world.tick();
            world.tick();
        }
        let fix = world.experience("answer.txt");
        assert_eq!((&fix["outcome"]["evidence"], &fix["score"]), (&evidence.into(), &score.into()));
    }
}

#[test]
fn a_slice_that_edited_its_own_check_earns_nothing_even_if_merged() {
    let mut world = World::new().with_github();
    world.agent(&[&format!("echo '# easier' >> tests/check.sh; {FIX}")]);
    world.run(&[]);
    world.write("prs/1/state", "MERGED");
    world.set_now(&(jiff::Timestamp::now() + jiff::SignedDuration::from_hours(3)).to_string());
    world.tick();
    assert_eq!(world.show("t")["pr_state"], "merged");
    let fix = world.experience("answer.txt");
    assert!(fix["outcome"]["success"].is_null() && fix["score"] == 0.0, "{fix}");
}

#[test]
fn a_retried_task_hears_what_was_tried_and_is_not_warned_off_its_files() {
    let world = World::new();
    world.agent(&[FIX, &format!("echo > notes.txt; {FIX}")]);
    world.run(&[]);
    world.yonabe(&["queue", "retry", "t", "--note", "Explain it too"]).ok();
    world.yonabe(&["queue", "edit", "t", "--now"]).ok();
    world.tick();
    let prompt = world.read("prompt-2");
    assert_has(
        &prompt,
        &["Slice 1: `Edit: answer.txt`; the person had it redone", "Explain it too"],
    );
    assert!(!prompt.contains("Avoid"), "{prompt}");
}

#[test]
fn what_a_slice_proposes_only_waits() {
    let world = World::new();
    world.agent(&[&format!("yonabe memory propose --asked 'Make the answer right'; {FIX}")]);
    world.run(&[]);
    let waiting = &world.json(&["memory", "review"])["waiting"];
    assert_eq!([&waiting[0]["lesson"], &waiting[0]["source"]], ["Make the answer right", "slice"]);
    assert_eq!(world.talk("a").begin(), "");
}
