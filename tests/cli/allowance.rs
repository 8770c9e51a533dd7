//! Quota and money at night.

use serde_json::json;

use crate::support::*;

/// 2026-07-20 is a Monday.
const NIGHT: &str = "2026-07-20T23:00:00+09:00";
const SOON: &str = "2026-07-21T01:00:00+09:00";
/// Three working days come before this.
const THURSDAY: &str = "2026-07-23T12:00:00+09:00";

fn world() -> World {
    World::new().with_claude().with_env("YONABE_NOW", NIGHT)
}

fn unix(time: &str) -> i64 {
    time.parse::<jiff::Timestamp>().unwrap().as_second()
}

fn fix(cost: f64) -> String {
    format!("init; {FIX}; result {cost}")
}

#[test]
fn the_weekly_reserve_keeps_ticks_from_starting_but_not_the_person() {
    let world = world();
    world.agent(&[&fix(1.0)]);
    world.add("a", &[]);
    world.quota((0.0, SOON), (64.0, THURSDAY));
    world.tick();
    assert!(world.runs().is_empty());
    assert_has(
        world.yonabe(&["status"]).ok().stdout,
        &["64% used", "nothing is running", "reserve", "a  pending"],
    );
    assert_eq!(world.run(&[])["status"], "verified");
    world.quota((0.0, SOON), (63.0, THURSDAY));
    world.tick();
    assert_eq!(world.runs(), ["t", "a"]);
}

#[test]
fn a_slice_that_reaches_the_reserve_is_ended_at_no_cost_to_the_task() {
    let world = world();
    world.agent(&[&format!(
        "init; echo draft > notes.txt; quota allowed 0 0.64 {}; sleep 600",
        unix(THURSDAY)
    )]);
    world.add("t", &[]);
    world.tick();
    let task = world.show("t");
    assert_eq!(
        (outcomes(&task), &task["status"], &task["failures"]),
        (vec!["limit"], &json!("pending"), &json!(0))
    );
    assert_eq!(world.git(&["show", "yonabe/t:notes.txt"]), "draft");
}

#[test]
fn a_five_hour_window_that_reaches_into_the_day_is_not_drained() {
    for (reset, runs) in [("2026-07-21T09:30:00+09:00", 0), ("2026-07-21T08:30:00+09:00", 1)] {
        let world = world().with_env("YONABE_NOW", "2026-07-21T05:00:00+09:00");
        world.agent(&[&fix(1.0)]);
        world.add("t", &[]);
        world.quota((60.0, reset), (1.0, THURSDAY));
        world.tick();
        assert_eq!(world.runs().len(), runs);
    }
}

#[test]
fn a_usage_limit_or_paid_overage_parks_the_agents_tasks_until_the_reset() {
    let reset = unix(SOON);
    for script in [
        format!("init; quota rejected 1 0.1 {reset}; ending usage-limit; exit 1"),
        format!("init; quota allowed 1 0.1 {reset} ',\"isUsingOverage\":true'; sleep 600"),
    ] {
        let mut world = world();
        world.agent(&[&script, &fix(1.0)]);
        world.add("a", &[]);
        world.add("b", &[]);
        for now in [NIGHT, "2026-07-21T00:59:00+09:00"] {
            world.set_now(now);
            world.tick();
        }
        assert_eq!(world.runs(), ["a"]);
        assert_has(&world.json(&["status"])["idle_reason"], &["parked until 2026-07-21 01:00"]);
        world.set_now("2026-07-21T01:00:01+09:00");
        world.tick();
        assert_eq!(
            (outcomes(&world.show("a")), world.runs().len()),
            (vec!["limit", "verified"], 3)
        );
    }
}

#[test]
fn the_dollar_caps_hold_without_any_reading_and_start_afresh_each_day() {
    let mut world = world();
    world.night("max_slice_usd = 4\nmax_task_usd = 6\nmax_night_usd = 9");
    let spend = |cost| format!("init; {DEFER}; result {cost}");
    world.agent(&[&spend(4), &spend(2), &fix(3.0)]);
    for id in ["a", "b", "c"] {
        world.add(id, &[]);
    }
    world.tick();
    assert_eq!([1, 2, 3].map(|run| world.agent_flag(run, "--max-budget-usd")), ["4", "2", "3"]);
    assert_eq!(world.runs(), ["a", "a", "b"]);
    assert_eq!(world.show("a")["stop_reason"], "budget");
    let status = world.json(&["status"]);
    assert_eq!(status["cost_usd"], 9.0);
    assert_has(&status["idle_reason"], &["max_night_usd"]);
    world.set_now("2026-07-21T23:00:00+09:00");
    world.tick();
    assert_eq!(world.show("c")["status"], "verified");
}

#[test]
fn a_killed_agent_keeps_its_reservation() {
    let world = world();
    world.agent(&["init; kill -9 $$"]);
    world.add("t", &[]);
    world.yonabe(&["tick", "--once"]).ok();
    assert_eq!(world.json(&["status"])["allowance"]["spent_usd"], 15.0);
    assert!(world.show("t")["cost_usd"].is_null());
}

#[test]
fn no_new_task_starts_while_too_many_prs_await_review() {
    let world = world().with_github();
    world.night("max_open_prs = 1");
    world.agent(&[&format!("init; {DEFER}; result 1"), &fix(1.0)]);
    for id in ["a", "b"] {
        world.add(id, &[]);
    }
    world.tick();
    assert_eq!(world.runs(), ["a", "a"]);
    assert_has(&world.json(&["status"])["idle_reason"], &["max_open_prs"]);
    world.write("prs/1/state", "MERGED\n");
    world.tick();
    assert_eq!(
        (&world.show("a")["pr_state"], &world.show("b")["status"]),
        (&json!("merged"), &json!("verified"))
    );
}

#[test]
fn the_model_is_the_tasks_then_the_hand_offs_then_the_routings_above_the_floor() {
    let world = world();
    world.night("reserve_percent_per_workday = 0");
    world.quota((0.0, SOON), (95.0, THURSDAY));
    let recommend = |model| format!("init; {DEFER} --model {model}; result 1");
    world.agent(&[
        &recommend("haiku"),
        &recommend("opus"),
        &recommend("dearest"),
        &fix(1.0),
        &recommend("opus"),
        &fix(1.0),
    ]);
    world.add("routed", &[]);
    world.add("own", &["--model", "haiku", "--difficulty", "normal"]);
    world.add("routine", &["--difficulty", "routine"]);
    world.add("hard", &["--difficulty", "hard"]);
    world.tick();
    let choices: Vec<String> = (1..=8)
        .map(|run| {
            format!("{} {}", world.agent_flag(run, "--model"), world.agent_flag(run, "--effort"))
        })
        .collect();
    assert_eq!(
        choices,
        [
            "sonnet medium",
            "sonnet medium",
            "opus medium",
            "sonnet medium",
            "haiku medium",
            "haiku medium",
            "sonnet low",
            "opus high"
        ]
    );
}

#[test]
fn another_permission_mode_ends_the_slice_at_once_and_goes_one_rung_up() {
    let world = world();
    world.agent(&["init default; sleep 600", &fix(1.0)]);
    let task = world.run(&["--model", "claude-haiku-4-5"]);
    assert_eq!(
        (outcomes(&task), world.agent_flag(2, "--model").as_str()),
        (vec!["environment_fault", "verified"], "sonnet")
    );
}

#[test]
fn a_withheld_api_key_is_named_when_login_fails() {
    let world = world().with_env("ANTHROPIC_API_KEY", "dummy");
    world.agent(&[&format!(
        "init; if [ -z \"$ANTHROPIC_API_KEY\" ]; then ending 401; exit 1; fi; {FIX}; result 1"
    )]);
    world.run(&[]);
    assert_has(&world.notifications()[0], &["use_api_key"]);
    world.night("use_api_key = true");
    world.json(&["queue", "retry", "t"]);
    world.tick();
    assert_eq!(world.show("t")["status"], "verified");
}

#[test]
fn work_that_cannot_land_is_reported_once_stays_in_view_and_counts_as_an_open_pr() {
    let mut world = world().with_github();
    world.night("max_open_prs = 2");
    world.write("gh-error", "HTTP 401");
    world.agent(&[&fix(1.0)]);
    for id in ["a", "b", "c"] {
        world.add(id, &[]);
    }
    world.tick();
    world.tick();
    assert_eq!((world.runs().len(), world.notifications().len()), (2, 1));
    world.set_now("2026-07-24T08:00:00+09:00");
    assert_has(world.yonabe(&["status"]).stdout, &["not landed yet"]);
    assert_has(
        world.yonabe(&["morning"]).stdout,
        &["3 tasks", "HTTP 401", "queue list --status verified"],
    );
}

#[test]
fn the_evening_is_told_of_a_reserve_and_of_a_reset_during_the_night() {
    let world = world().with_env("YONABE_NOW", "2026-07-20T19:00:00+09:00");
    world.quota((0.0, SOON), (95.0, THURSDAY));
    assert_has(
        world.yonabe(&["queue", "add", "x", "--check", "false"]).stdout,
        &["but as things stand, no allowance until 2026-07-23"],
    );
    assert_eq!(world.json(&["queue", "preflight"])["tasks"][0]["forecast"]["fits"], false);
    world.quota((0.0, SOON), (100.0, SOON));
    assert!(world.json(&["queue", "preflight"])["tasks"][0]["forecast"]["fits"].is_null());
    // There is no inhibitor here, so the warning shows that staying awake was tried.
    assert_has(
        world.yonabe(&["queue", "add", "x", "--check", "false"]).stderr,
        &["cannot be kept awake"],
    );
}

#[test]
fn slices_that_a_limit_cut_off_do_not_use_up_the_tasks_dollars() {
    let mut world = world();
    world.night("max_task_usd = 15");
    world.agent(&[&format!("init; quota rejected 1 0.1 {}; exit 1", unix(SOON)), &fix(1.0)]);
    world.add("t", &[]);
    world.tick();
    world.add("hurried", &["--by", "00:30"]);
    assert_has(
        &world.json(&["queue", "preflight"])["tasks"][0]["forecast"]["reason"],
        &["until 2026-07-21 01:00"],
    );
    world.set_now("2026-07-21T01:01:00+09:00");
    world.tick();
    assert_eq!(
        (outcomes(&world.show("t")), &world.json(&["status"])["allowance"]["spent_usd"]),
        (vec!["limit", "verified"], &json!(16.0))
    );
}
