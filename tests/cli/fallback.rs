//! A second agent: at the first one's limit, and as the reviewer.

use serde_json::{Value, json};

use crate::support::*;

const LIMITED: &str = "init; echo half > notes.txt; say 'Half way'
    quota rejected 1 0.2 4000000000; ending usage-limit";

fn agents(task: &Value) -> Value {
    task["slices"].as_array().unwrap().iter().map(|slice| slice["agent"].clone()).collect()
}

#[test]
fn at_a_limit_the_next_agent_goes_on_from_the_hand_off_unless_the_task_names_its_own() {
    let world = World::new().with_github().with_claude();
    world.night("fallback = ['script']");
    world.agent(&[LIMITED, FIX]);
    world.add("t", &["--now", "--model", "claude-special"]);
    world.add("named", &["--now", "--agent", "claude"]);
    assert_has(world.tick().stderr, &["script takes over"]);
    assert_eq!(agents(&world.show("t")), json!(["claude", "script"]));
    assert_has(world.read("prompt-2"), &["Half way", "notes.txt"]);
    assert!(!world.read("env-2").contains("claude-special"));
    assert_has(
        world.read("prs/1/body"),
        &["Slice 1: limit (`claude`", "Slice 2: verified (`script`"],
    );
    assert_eq!(agents(&world.show("named")), json!([]));
}

#[test]
fn it_also_takes_over_at_the_reserve_and_hands_back_after_the_reset() {
    let mut world = World::new().with_claude().with_env("YONABE_NOW", "2026-07-20T23:00:00+09:00");
    world.night("fallback = ['script']\n[improve]\nenabled = false");
    world.quota((0.0, "2026-07-21T01:00:00+09:00"), (95.0, "2026-07-23T12:00:00+09:00"));
    world.agent(&[DEFER, &format!("init; {FIX}; result 1")]);
    world.add("t", &[]);
    world.yonabe(&["tick", "--once"]).ok();
    world.set_now("2026-07-23T23:00:00+09:00");
    world.tick();
    assert_eq!(agents(&world.show("t")), json!(["script", "claude"]));
}

#[test]
fn another_fault_than_a_limit_brings_no_other_agent() {
    let world = World::new().with_claude();
    world.night("fallback = ['script']");
    world.agent(&["init; ending 401; exit 1"]);
    assert_eq!(agents(&world.run(&[])), json!(["claude"]));
}

#[test]
fn the_reviewer_is_another_agent_for_as_long_as_one_can_review() {
    let limited = "[ -n \"$YONABE_SCHEMA\" ] && echo '{\"findings\": []}' && exit
        init; quota rejected 1 0.2 4000000000; ending usage-limit";
    for (review, reviewer) in [(findings(&[]), "claude"), (limited.into(), "script")] {
        let world = World::new().with_github().with_claude();
        world.night("reviewer = 'claude'\nreview = true");
        world.agent(&[FIX]);
        world.reviewer(&review);
        assert_eq!(world.run(&["--agent", "script"])["review"]["agent"], reviewer);
        assert_has(world.read("prs/1/body"), &[&format!(", reviewed by `{reviewer}`")]);
    }
}
