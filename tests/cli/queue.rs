//! Adding, ordering, timing and changing tasks.

use serde_json::json;

use crate::support::*;

const EVENING: &str = "2026-07-20T18:00:00+09:00";

#[test]
fn adding_prints_when_the_task_will_start_and_what_it_will_run() {
    let world = World::new().with_env("YONABE_NOW", EVENING);
    world.write("shop/.yonabe.toml", "check = 'make test'\nsetup = 'make deps'");
    let add = |more: &[&str]| {
        world.yonabe(&[&["queue", "add", "Fix the login form"], more].concat()).ok().stdout
    };
    assert_has(
        add(&[]),
        &["fix-login-form-", "starts at 2026-07-20 22:00 JST", "make test", "make deps"],
    );
    assert_has(
        add(&["--at", "19:00", "--by", "08:00"]),
        &["starts at 2026-07-20 19:00 JST", "2026-07-21 08:00 JST"],
    );
    assert_has(add(&["--now"]), &["next tick"]);
    assert_has(add(&["--by", "20:00"]), &["will expire first"]);
}

#[test]
fn project_settings_win_over_the_repositorys_and_both_are_frozen() {
    let world = World::new();
    world.write("shop/.yonabe.toml", "check = 'theirs'\nsetup = 'their setup'");
    world.night(&format!("[projects.store]\npath = '{}'\ncheck = 'mine'", world.repo.display()));
    let added = Ran::of(
        world
            .command(YONABE)
            .current_dir("/")
            .args(["queue", "add", "x", "--id", "t", "--repo", "store"]),
        "",
    );
    added.ok();
    world.write("shop/.yonabe.toml", "setup = 'changed'\nagent_args = ['x']");
    let task = world.show("t");
    assert_eq!((&task["check"], &task["setup"]), (&json!("mine"), &json!("their setup")));
    assert_has(world.yonabe(&["queue", "add", "x"]).error(), &[".yonabe.toml:2", "agent_args"]);
}

#[test]
fn the_window_holds_back_only_tasks_without_a_start_of_their_own() {
    let mut world = World::new().with_env("YONABE_NOW", EVENING);
    world.agent(&[FIX]);
    world.add("windowed", &[]);
    world.add("timed", &["--at", "19:00"]);
    world.add("new-york", &["--at", "2026-07-20T09:30", "--timezone", "America/New_York"]);
    world.add("now", &["--now"]);
    for (time, expected) in [("18:30", 1), ("19:00", 2), ("21:59", 2), ("22:00", 3), ("22:30", 4)] {
        world.set_now(&format!("2026-07-20T{time}:00+09:00"));
        world.tick();
        assert_eq!(world.runs(), ["now", "timed", "windowed", "new-york"][..expected], "{time}");
    }
}

#[test]
fn a_task_expires_after_its_deadline_and_never_without_one() {
    let mut world = World::new().with_env("YONABE_NOW", EVENING);
    world.agent(&[FIX]);
    world.add("late", &["--by", "08:00"]);
    world.add("patient", &[]);
    world.set_now("2027-07-20T23:00:00+09:00");
    assert_eq!(world.show("late")["status"], "expired");
    world.tick();
    assert_eq!(world.runs(), ["patient"]);
    world.json(&["queue", "retry", "late"]);
    world.tick();
    assert_eq!(world.show("late")["status"], "verified");
}

#[test]
fn the_order_is_priority_then_deadline_then_age() {
    let world = World::new().with_env("YONABE_NOW", "2026-07-20T23:00:00+09:00");
    world.agent(&[FIX]);
    world.add("low", &["--priority", "-1", "--by", "01:00"]);
    world.add("old", &[]);
    world.add("young", &[]);
    world.add("later", &["--by", "06:00"]);
    world.add("sooner", &["--by", "05:00"]);
    world.add("high", &["--priority", "2"]);
    world.yonabe(&["tick", "--once"]).ok();
    assert_eq!(world.runs(), ["high"]);
    world.tick();
    assert_eq!(world.runs(), ["high", "sooner", "later", "old", "young", "low"]);
}

#[test]
fn bad_flags_are_named_and_queue_nothing() {
    let world = World::new();
    world.add("t", &[]);
    for (flags, parts) in [
        (&["--id", "T"][..], &["--id", "duplicate"][..]),
        (&["--id", "../up"], &["--id", "branch"]),
        (&["--timezone", "Mars/Olympus"], &["--timezone", "Mars/Olympus"]),
        (&["--at", "2026-07-20 19:00", "--by", "2026-07-20 08:00"], &["--by", "not after"]),
        (&["--at", "soon"], &["--at", "soon", "tomorrow 01:00"]),
        (&["--repo", "../home"], &["--repo", "not a git repository"]),
        (&["--effort", "huge"], &["--effort", "xhigh"]),
        (&["--agent", "nobody"], &["--agent", "script"]),
        (&["--base", "nowhere"], &["--base", "nowhere"]),
        (&["--by", "2020-01-01"], &["--by", "has passed"]),
        (&["--setup", "true \x1b]; touch hidden #\x07"], &["--setup", "control characters"]),
        (&["--after", "ghost"], &["--after", "ghost"]),
    ] {
        assert_has(
            world.yonabe(&[&["queue", "add", "x", "--check", "true"], flags].concat()).error(),
            parts,
        );
    }
    assert_has(world.yonabe(&["queue", "add", "x", "--dod", "y"]).error(), &["--verify"]);
    assert_eq!(world.json(&["queue", "list"])["tasks"].as_array().unwrap().len(), 1);
}

#[test]
fn edit_changes_and_clears_fields_and_cancel_keeps_a_task_from_running() {
    let world = World::new();
    world.add("t", &["--now", "--model", "haiku"]);
    let task =
        world.json(&["queue", "edit", "t", "--model", "", "--priority", "3", "--check", "true"]);
    assert_eq!(json!([task["model"], task["priority"], task["check"]]), json!([null, 3, "true"]));
    assert_has(world.yonabe(&["queue", "edit", "t", "--after", "t"]).error(), &["wait for itself"]);
    assert_eq!(world.json(&["queue", "cancel", "t"])["status"], "cancelled");
    world.tick();
    assert!(world.runs().is_empty());
}

#[test]
fn a_verdict_cannot_be_moved_to_another_check() {
    let world = World::new();
    world.agent(&[FIX]);
    world.run(&[]);
    assert_has(
        world.yonabe(&["queue", "edit", "t", "--check", "false"]).error(),
        &["queue retry t"],
    );
}

#[test]
fn log_follows_a_running_slice_to_its_end() {
    let world = World::new().with_claude();
    world.agent(&[&format!(
        "init; say 'first'; until [ -f \"$WORLD/go\" ]; do sleep 0.05; done; say 'second'; \
             {FIX}; result 1"
    )]);
    world.add("t", &["--now"]);
    let tick = world.spawn(&["tick"]);
    let mut log = world.spawn(&["queue", "log", "t", "-f"]);
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(log.stdout.take().unwrap()))
        .map(Result::unwrap);
    assert!(lines.any(|line| line == "first"));
    world.write("go", "");
    assert_has(
        lines.collect::<Vec<_>>().join("\n"),
        &["second", "$ sh tests/check.sh", "wanted 42, got 0"],
    );
    Ran::wait(log).ok();
    Ran::wait(tick).ok();
    assert_has(world.yonabe(&["queue", "log", "t", "--raw"]).stdout, &[r#"{"type":"result""#]);
}

#[test]
fn stored_text_cannot_drive_the_terminal() {
    let world = World::new();
    world.json(&[
        "queue",
        "add",
        "a\x1b[2J\x1b]0;x\x07b'; DROP TABLE tasks; --",
        "--id",
        "t",
        "--check",
        "true",
    ]);
    for args in [&["queue", "list"][..], &["queue", "show", "t"]] {
        assert_has(world.yonabe(args).ok().stdout, &["ab'; DROP TABLE"]);
    }
}
