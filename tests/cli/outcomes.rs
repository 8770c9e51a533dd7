//! Every way in which a headless agent ends, hangs included, and who hears of it.

use serde_json::json;

use crate::support::*;

const NIGHT: &str = "2026-07-20T23:00:00+09:00";

#[test]
fn every_headless_ending_has_its_outcome() {
    for (script, outcome) in [
        (format!("{FIX}; ending success"), "verified"),
        ("ending all-denied".into(), "failure"),
        ("ending prompt-blocked".into(), "environment_fault"),
        ("quota rejected 1 0 4000000000; ending usage-limit; exit 1".into(), "limit"),
        ("ending usage-limit; exit 1".into(), "environment_fault"),
        ("quota rejected 1 0 4000000000; exit 1".into(), "limit"),
        ("ending 401; exit 1".into(), "environment_fault"),
        ("ending 529; exit 1".into(), "environment_fault"),
        ("ending auto-mode-unchecked; exit 1".into(), "environment_fault"),
        ("ending budget; exit 1".into(), "out_of_time"),
        ("ending max-turns; exit 1".into(), "out_of_time"),
        ("ending sigint".into(), "out_of_time"),
        ("exit 143".into(), "out_of_time"),
        ("kill -9 $$".into(), "out_of_time"),
        (format!("say 'usage limit reached, 429'; {FIX}; ending success"), "verified"),
    ] {
        let world = World::new().with_claude();
        world.agent(&[&format!("init; touch kept; {script}")]);
        world.add("t", &["--now"]);
        world.yonabe(&["tick", "--once"]).ok();
        let task = world.show("t");
        assert_eq!(
            (outcomes(&task), &task["failures"]),
            (vec![outcome], &json!(u8::from(outcome == "failure"))),
            "{script}"
        );
        world.git(&["cat-file", "-e", "yonabe/t:kept"]);
    }
}

#[test]
fn hangs_are_cut_at_every_layer() {
    const HANGS_WITH_THE_FIX: &str = "grep -q 42 answer.txt && sleep 600";
    for (settings, script, check, outcome) in [
        ("first_output_seconds = 1", "sleep 600".into(), CHECK, "environment_fault"),
        ("silence_minutes = 0.02", "init; sleep 600".into(), CHECK, "out_of_time"),
        (
            "slice_minutes = 0.03",
            "trap '' INT TERM; init; while :; do say busy; sleep 0.1; done".into(),
            CHECK,
            "out_of_time",
        ),
        ("", format!("init; {FIX}; result 1; sleep 600"), CHECK, "verified"),
        ("", format!("init; {FIX}; sleep 600 & result 1"), CHECK, "verified"),
        (
            "check_minutes = 0.02",
            format!("init; {FIX}; result 1"),
            HANGS_WITH_THE_FIX,
            "false_claim",
        ),
    ] {
        let world = World::new().with_claude();
        world.night(settings);
        world.agent(&[&script]);
        world.json(&["queue", "add", "x", "--id", "t", "--now", "--check", check]);
        world.yonabe(&["tick", "--once"]).ok();
        assert_eq!(outcomes(&world.show("t")), [outcome], "{script}");
    }
}

#[test]
fn a_task_that_gets_nowhere_stops_and_the_person_hears_of_it() {
    for (settings, script, reason, runs) in [
        ("", "yonabe defer --reason r --next-step n; result 1".into(), "idle", 3),
        ("max_slices = 2", format!("{DEFER}; result 1"), "slices", 2),
        ("", "ending all-denied".into(), "denied", 2),
        ("", format!("{LIE}; result 1"), "failures", 3),
    ] {
        let world = World::new().with_claude();
        world.night(settings);
        world.agent(&[&format!("init; {script}")]);
        assert_eq!((&world.run(&[])["stop_reason"], world.runs().len()), (&json!(reason), runs));
        assert_eq!(world.notifications().len(), 1);
        assert_has(&world.notifications()[0], &["t has stopped", "yonabe queue retry t"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_question_reaches_the_desktop_as_text() {
    let world = World::new();
    world.write("yonabe/config.toml", "night.agent = 'script'\nagents.script.command = ['agent']");
    world.write_program("bin/notify-send", "printf '%s\\n' \"$@\" > \"$WORLD/desktop\"");
    world.agent(&[&format!("{DEFER} --question '<b>$(which)</b>?'")]);
    world.run(&[]);
    assert_has(world.read("desktop"), &["t needs you", "&lt;b>$(which)", "yonabe queue answer t"]);
}

#[test]
fn a_fault_notifies_once_burns_no_attempt_and_parks_only_what_it_affects() {
    let mut world = World::new().with_claude().with_env("YONABE_NOW", NIGHT);
    world.night("max_slices = 1");
    world.agent(&[&format!(
        "if [ -n \"$mode\" ]; then init; [ -f \"$WORLD/logged-in\" ] || \
             {{ ending 401; exit 1; }}; fi; {FIX}; result 1"
    )]);
    world.add("login-a", &[]);
    world.add("login-b", &[]);
    world.add("setup", &["--agent", "script", "--setup", "false"]);
    world.add("fine", &["--agent", "script"]);
    for now in [NIGHT, "2026-07-20T23:05:00+09:00", "2026-07-20T23:15:00+09:00"] {
        world.set_now(now);
        world.tick();
    }
    assert_eq!(world.runs(), ["login-a", "fine", "login-a"]);
    assert_eq!(world.notifications().len(), 2);

    world.write("logged-in", "");
    world.set_now("2026-07-20T23:45:00+09:00");
    world.tick();
    assert_eq!(
        ["login-a", "login-b", "setup"].map(|id| world.show(id)["status"].clone()),
        ["verified", "verified", "pending"]
    );
}

#[test]
fn nights_over_both_dst_changes_follow_the_local_clock() {
    for (evening, too_early, start, last_minute, after) in [
        (
            "2026-03-07T19:00:00-05:00",
            "2026-03-08T01:59:00-05:00",
            "2026-03-08T03:30:00-04:00",
            "2026-03-08T06:59:00-04:00",
            "2026-03-08T08:00:30-04:00",
        ),
        (
            "2026-10-31T19:00:00-04:00",
            "2026-11-01T01:59:00-05:00",
            "2026-11-01T02:30:00-05:00",
            "2026-11-01T06:59:00-05:00",
            "2026-11-01T08:00:30-05:00",
        ),
    ] {
        let mut world = World::new().with_env("YONABE_NOW", evening);
        world.write(
            "yonabe/config.toml",
            &world.read("yonabe/config.toml").replace("Asia/Tokyo", "America/New_York"),
        );
        world.agent(&[FIX]);
        world.add("timed", &["--at", "02:30", "--by", "08:00"]);
        world.add("unlucky", &["--at", "07:30", "--by", "08:00"]);
        for (now, runs) in [(too_early, 0), (start, 1), (last_minute, 2), (after, 2)] {
            world.set_now(now);
            if now == last_minute || now == after {
                world.json(&["queue", "add", "windowed", "--check", CHECK]);
            }
            world.tick();
            assert_eq!(world.runs().len(), runs, "{now}");
        }
        assert_eq!(world.show("unlucky")["status"], "expired");
    }
}
