//! Recurring tasks, and `--if-failing`.

use serde_json::json;

use crate::support::*;

/// 2026-07-20 is a Monday.
fn weekly(world: World, more: &[&str]) -> World {
    let world = world.with_env("YONABE_NOW", "2026-07-19T12:00:00+09:00");
    let added = world.add("lint", &[&["--every", "mon 22:00"], more].concat());
    assert_eq!(added["next_at"], "2026-07-20T13:00:00Z");
    world
}

fn tasks_after_a_tick(world: &mut World, day_and_time: &str) -> String {
    world.set_now(&format!("2026-{day_and_time}:00+09:00"));
    world.tick();
    let listed = world.json(&["queue", "list"]);
    let line = |task: &serde_json::Value| format!("{} {}", task["task_id"], task["status"]);
    let mut lines: Vec<String> = listed["tasks"].as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines.join(", ").replace('"', "").replace("lint-2026", "")
}

#[test]
fn none_is_queued_while_the_last_is_open_and_missed_ones_are_not_replayed() {
    let mut world = weekly(World::new().with_github(), &[]);
    world.agent(&[FIX]);
    assert_eq!(tasks_after_a_tick(&mut world, "07-20T21:59"), "");
    assert_eq!(tasks_after_a_tick(&mut world, "07-20T22:00"), "0720 verified");
    assert_eq!(tasks_after_a_tick(&mut world, "07-27T22:00"), "0720 verified");
    world.write("prs/1/state", "CLOSED\n");
    assert_eq!(tasks_after_a_tick(&mut world, "07-27T22:15"), "0720 verified");
    // It was asleep through three of them, and wakes by day.
    assert_eq!(tasks_after_a_tick(&mut world, "08-19T09:00"), "0720 verified, 0819 pending");
    assert_eq!(tasks_after_a_tick(&mut world, "08-19T22:00"), "0720 verified, 0819 verified");
    // The same tick finds that the last one has ended.
    world.write("prs/2/state", "CLOSED\n");
    assert_has(tasks_after_a_tick(&mut world, "08-24T22:00"), &["0824 verified"]);
}

#[test]
fn it_is_listed_until_it_is_ended() {
    let mut world = weekly(World::new(), &[]);
    assert_has(
        world.yonabe(&["queue", "recurring"]).ok().stdout,
        &["mon 22:00", "2026-07-20 22:00 JST"],
    );
    for (args, cause) in [
        (&["add", "x", "--check", "a", "--every", "month"][..], "write days or weeks"),
        (&["add", "x", "--check", "a", "--every", "day", "--id", "LINT"], "already"),
        (&["add", "x", "--dod", "a", "--verify", "b", "--if-failing"], "--if-failing needs one"),
        (&["recurring", "end", "lnit"], "the nearest is `lint`"),
    ] {
        assert_has(world.yonabe(&[&["queue"], args].concat()).error(), &[cause]);
    }
    world.json(&["queue", "recurring", "end", "lint"]);
    assert_eq!(world.json(&["queue", "recurring", "list"]), json!({"recurring": []}));
    assert_eq!(tasks_after_a_tick(&mut world, "07-20T22:00"), "");
}

#[test]
fn with_if_failing_a_good_night_starts_no_agent_and_makes_no_branch() {
    let world = World::new().with_github();
    world.colleague("main", "echo 42 > answer.txt");
    let mut world = weekly(world, &["--if-failing"]);
    world.agent(&[FIX]);
    assert_eq!(tasks_after_a_tick(&mut world, "07-20T22:00"), "0720 skipped");
    assert_eq!((world.runs().len(), world.git(&["branch", "--list", "yonabe/*"])), (0, "".into()));
    assert_eq!(world.standing("lint-20260720"), "settled");
    world.colleague("main", "echo 0 > answer.txt");
    assert_eq!(tasks_after_a_tick(&mut world, "07-27T22:00"), "0720 skipped, 0727 verified");
}

#[test]
fn with_if_failing_a_check_that_cannot_run_parks_the_task() {
    let world = World::new();
    world.add("t", &["--now", "--if-failing", "--setup", "exit 9"]);
    world.tick();
    assert_eq!((&world.show("t")["status"], world.runs().len()), (&json!("pending"), 0));
    assert_has(world.notifications().concat(), &["parked"]);
}

#[test]
fn a_clock_that_was_once_years_ahead_does_not_put_it_off() {
    let mut world = weekly(World::new(), &["--if-failing"]);
    world.sh("echo 42 > answer.txt; git commit -qam Right");
    world.set_now("2036-01-01T23:00:00+09:00");
    world.tick();
    assert_has(tasks_after_a_tick(&mut world, "07-20T22:00"), &["0720 skipped"]);
}
