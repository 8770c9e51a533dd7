//! `queue preflight`, and tasks that come after others.

use serde_json::{Value, json};

use crate::support::*;

const EVENING: &str = "2026-07-20T19:00:00+09:00";

#[test]
fn preflight_tries_everything_but_the_agent_and_warns_of_weak_definitions() {
    let world = World::new().with_github().with_claude().with_env("YONABE_NOW", EVENING);
    world.write_program("bin/pmset", "echo \"Now drawing from 'Battery Power'\"");
    world.add("good", &[]);
    world.json(&["queue", "add", "x", "--id", "passes", "--check", "true"]);
    world.json(&[
        "queue",
        "add",
        "x",
        "--id",
        "vague",
        "--dod",
        "ローカルで起動すること",
        "--verify",
        "見る",
    ]);
    let report = world.json(&["queue", "preflight"]);
    assert_eq!(
        json!([
            report["tasks"][0]["check_on_base"]["exit_code"],
            report["tasks"][0]["warnings"],
            report["tasks"][0]["forecast"]
        ]),
        json!([1, [], {"fits": null}])
    );
    assert_has(&report["tasks"][1]["warnings"], &["already passes"]);
    assert_has(&report["tasks"][2]["warnings"], &["no check", "weak definition"]);
    assert_has(&report["warnings"], &["battery", "no timer"]);
    assert_eq!(
        report["probes"].as_array().unwrap().iter().map(|probe| &probe["name"]).collect::<Vec<_>>(),
        ["login", "remote", "gh"]
    );

    world.add("broken", &["--setup", "echo 'no registry'; false"]);
    world.write("logged-out", "");
    world.write("gh-error", "HTTP 401");
    let failed = world.yonabe(&["queue", "preflight"]);
    assert_has(
        &failed.stdout,
        &["PROBLEM", "no registry", "cannot log in", "HTTP 401", "$100.00 left"],
    );
    assert_eq!((failed.code, world.runs().len()), (Some(1), 0));
    assert_eq!(
        (
            world.git(&["branch", "--list", "yonabe*"]),
            world.remote_git(&["branch", "--list", "yonabe*"])
        ),
        (String::new(), String::new())
    );
}

#[test]
fn the_forecast_goes_by_what_earlier_tasks_took() {
    let mut world = World::new().with_claude().with_env("YONABE_NOW", "2026-07-19T23:00:00+09:00");
    world.night("max_night_usd = 25");
    world.agent(&[&format!("init; {FIX}; result 10")]);
    world.run(&[]);
    world.set_now(EVENING);
    for id in ["a", "b", "c"] {
        world.add(id, &[]);
    }
    world.add("next-week", &["--at", "2026-07-27 22:00"]);
    let report = world.json(&["queue", "preflight"]);
    let fits: Value = report["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| task["forecast"]["fits"].clone())
        .collect();
    assert_eq!(
        (fits, &report["typical_task"]["usd"]["n"]),
        (json!([true, true, false, false]), &json!(1))
    );
}

#[test]
fn a_task_after_another_builds_on_its_branch() {
    let world = World::new().with_github();
    world.agent(&[FIX, "cp answer.txt copy.txt; yonabe done --summary Copied"]);
    world.add("first", &["--now"]);
    world.json(&[
        "queue",
        "add",
        "Copy it",
        "--id",
        "second",
        "--after",
        "first",
        "--priority",
        "9",
        "--now",
        "--check",
        "grep 42 copy.txt",
    ]);
    world.tick();
    assert_eq!(
        (world.runs(), &world.show("second")["status"]),
        (vec!["first".into(), "second".into()], &json!("verified"))
    );
    assert_eq!(world.read("prs/2/base"), "yonabe/first\n");
}

#[test]
fn it_waits_for_the_person_if_that_one_fails_and_goes_on_when_they_retry_it() {
    let world = World::new();
    world.night("max_failures = 1");
    world.agent(&[LIE, FIX]);
    world.add("first", &["--now"]);
    world.add("second", &["--now", "--after", "first"]);
    world.tick();
    assert_eq!(
        (&world.show("second")["status"], world.notifications().len()),
        (&json!("waiting"), 2)
    );
    assert_has(
        world.yonabe(&["queue", "show", "second"]).stdout,
        &["ended as stopped", "yonabe queue retry first"],
    );
    world.json(&["queue", "retry", "first"]);
    world.tick();
    assert_eq!(world.runs(), ["first", "first", "second"]);
}

#[test]
fn nothing_is_built_on_work_whose_pr_was_closed() {
    let world = World::new().with_github();
    world.agent(&[FIX]);
    world.run(&[]);
    world.add("second", &["--now", "--after", "t"]);
    world.write("prs/1/state", "CLOSED\n");
    world.tick();
    assert_eq!((&world.show("second")["status"], world.runs().len()), (&json!("waiting"), 1));
    assert_eq!(world.json(&["queue", "cancel", "t"])["status"], "cancelled");
}

#[test]
fn ctrl_c_ends_preflight_though_each_check_is_quick() {
    let world = World::new();
    let first = r#"touch "$WORLD/started"; until [ -e "$WORLD/go" ]; do sleep 0.01; done"#;
    world.json(&["queue", "add", "x", "--now", "--check", first]);
    world.json(&["queue", "add", "y", "--check", r#"touch "$WORLD/second""#, "--priority=-1"]);
    let preflight = world.spawn(&["queue", "preflight"]);
    world.wait_for_file("started");
    signal(preflight.id(), rustix::process::Signal::INT);
    world.write("go", "");
    assert_ne!(Ran::wait(preflight).code, Some(0));
    assert!(!world.path("second").exists());
}
