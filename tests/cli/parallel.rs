//! Several slices at once.

use std::process::Child;

use serde_json::json;

use crate::support::*;

/// It says that it has begun, and works until it is let go.
const WAITS: &str = r#"init; say "I am $YONABE_TASK_ID"; echo $$ > "$WORLD/pid-$YONABE_TASK_ID"
echo "$YONABE_TASK_ID" >> "$WORLD/begun"
while [ ! -f "$WORLD/go" ]; do sleep 0.05; done
echo 42 > answer.txt; yonabe done --summary Done; result 1"#;

fn queued(settings: &str, ids: &[&str]) -> World {
    let world = World::new().with_claude();
    world.night(settings);
    world.agent(&[WAITS]);
    world.write("begun", "");
    ids.iter().for_each(|id| drop(world.add(id, &["--now"])));
    world
}

/// A tick, once `count` agents are at work, and their tasks.
fn tick_until(world: &World, count: usize) -> (Child, String) {
    let tick = world.spawn(&["tick"]);
    wait_until("the agents", || world.read("begun").lines().count() >= count);
    let slots = world.json(&["status"])["slots"].clone();
    let ids = slots.as_array().unwrap().iter().map(|slot| slot["task_id"].as_str().unwrap());
    (tick, ids.collect::<Vec<_>>().join(" "))
}

fn finish(world: &World, tick: Child) {
    world.write("go", "");
    assert!(tick.wait_with_output().unwrap().status.success());
}

fn outcomes(world: &World, id: &str) -> String {
    let slices = world.show(id)["slices"].clone();
    let all = slices.as_array().unwrap().iter().map(|slice| slice["outcome"].as_str().unwrap());
    all.collect::<Vec<_>>().join(" ")
}

#[test]
fn killing_or_cancelling_one_slot_leaves_the_others_alone() {
    let world = queued("max_parallel = 3", &["a", "b", "c"]);
    let (tick, running) = tick_until(&world, 3);
    assert_eq!(running, "a b c");
    assert_has(world.yonabe(&["status"]).stdout, &["3 of 3 slots", "slot 2", "b, slice 1 (claude"]);
    let follower = world.spawn(&["queue", "log", "-f"]);
    let first = ["a", "b", "c"].map(|id| world.read(&format!("pid-{id}")));
    assert_eq!(world.kill_processes(|args| args.contains(&"--slot") && args.contains(&"a")), 1);
    world.json(&["queue", "cancel", "b"]);
    let is_alive =
        |pid: &String| std::path::Path::new(&format!("/proc/{}/cwd", pid.trim())).exists();
    wait_until("a's next slice and b's end", || {
        world.read("pid-a") != first[0] && !is_alive(&first[1])
    });
    assert_eq!((is_alive(&first[0]), &world.read("pid-c")), (false, &first[2]));
    finish(&world, tick);
    let all = ["a", "b", "c"].map(|id| outcomes(&world, id));
    assert_eq!(all, ["out_of_time verified", "out_of_time", "verified"]);
    let followed = String::from_utf8(follower.wait_with_output().unwrap().stdout).unwrap();
    assert_has(followed, &["[3 c] I am c"]);
    world.yonabe(&["morning", "--html", "../night.html"]).ok();
    assert_has(world.read("night.html"), &["<span>slot 3</span>"]);
}

#[test]
fn slices_outlive_their_tick_and_the_next_one_counts_them() {
    let world = queued("max_parallel = 2", &["a", "b", "c"]);
    let (mut tick, _) = tick_until(&world, 2);
    tick.kill().unwrap();
    tick.wait().unwrap();
    assert_eq!(world.json(&["tick"])["tasks"], json!([]));
    assert_has(world.yonabe(&["restore"]).error(), &["a runner is at work"]);
    world.write("go", "");
    wait_until("the third", || {
        world.json(&["tick"])["busy"] == false && world.show("c")["status"] == "verified"
    });
    wait_until("the first two", || world.json(&["status"])["tasks"] == json!([]));
    assert_eq!(["a", "b", "c"].map(|id| outcomes(&world, id)), ["verified"; 3]);
}

#[test]
fn a_signal_to_the_tick_has_every_slot_save_its_work() {
    let world = queued("max_parallel = 2", &["a", "b", "c"]);
    let (tick, _) = tick_until(&world, 2);
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&tick),
        rustix::process::Signal::TERM,
    )
    .unwrap();
    tick.wait_with_output().unwrap();
    assert_eq!(["a", "b", "c"].map(|id| outcomes(&world, id)), ["out_of_time", "out_of_time", ""]);
}

#[test]
fn fewer_start_as_dollars_quota_or_room_for_prs_run_low() {
    let ids = ["a", "b", "c", "d"];
    let low = |world: World| {
        let world = world.with_env("YONABE_NOW", "2026-07-25T23:00:00+09:00");
        world.quota((0.0, "2026-07-26T01:00:00+09:00"), (95.0, "2026-07-26T12:00:00+09:00"));
        world
    };
    let worlds = [
        queued("max_parallel = 4\nmax_night_usd = 40", &ids),
        low(queued("max_parallel = 4\n[improve]\nenabled = false", &[])),
        queued("max_parallel = 4\nmax_open_prs = 2", &ids).with_github(),
    ];
    ids.iter().for_each(|id| drop(worlds[1].add(id, &["--now"])));
    for (world, in_all) in worlds.iter().zip([4, 4, 2]) {
        let (tick, running) = tick_until(world, 2);
        assert_eq!(running, "a b");
        finish(world, tick);
        assert_eq!(world.runs().len(), in_all);
    }
}

#[test]
fn urgency_comes_first_then_the_project_with_fewest_slots_and_after_holds() {
    let world = queued("max_parallel = 4", &["a", "b", "c"]);
    world.sh("git clone -q . ../other; git -C ../other remote remove origin");
    world.add("x", &["--now", "--repo", "../other"]);
    world.add("urgent", &["--now", "--priority", "1"]);
    world.add("later", &["--now", "--priority", "2", "--after", "a"]);
    world.add("soon", &["--now", "--by", "2099-01-01"]);
    let (tick, running) = tick_until(&world, 4);
    assert_eq!(running, "urgent soon x a");
    finish(&world, tick);
}

#[test]
fn a_projects_checks_take_turns_unless_it_allows_more() {
    let alone = r#"mkdir "$WORLD/port" || touch "$WORLD/clash"; sleep 0.2; rm -r "$WORLD/port""#;
    let both = r#"touch "$WORLD/in-$YONABE_TASK_ID"; "#.to_owned()
        + r#"until ls "$WORLD/in-a" "$WORLD/in-b"; do sleep 0.1; done"#;
    for (count, check) in [(1, alone), (2, &both)] {
        let world = queued("", &[]);
        let project = format!("[projects.shop]\npath = '{}'", world.repo.display());
        world.night(&format!("max_parallel = 2\n{project}\nmax_parallel_checks = {count}"));
        for id in ["a", "b"] {
            world.json(&[
                "queue",
                "add",
                "x",
                "--id",
                id,
                "--now",
                "--check",
                &format!("{check}; {CHECK}"),
            ]);
        }
        finish(&world, world.spawn(&["tick"]));
        assert_eq!(
            (outcomes(&world, "b").as_str(), world.path("clash").exists()),
            ("verified", false)
        );
    }
}

#[test]
fn one_fault_in_every_slot_parks_once() {
    let world = queued("max_parallel = 3", &["a", "b", "c"]);
    world.agent(&["init; sleep 0.5; ending 401; exit 1"]);
    world.tick();
    assert_eq!(world.notifications().len(), 1);
}

#[test]
fn the_forecast_fills_the_slots() {
    let world = queued("max_parallel = 2\nkeep_awake = false", &[]);
    world.write("go", "");
    world.run(&[]);
    ["a", "b", "c"].iter().for_each(|id| drop(world.add(id, &["--now"])));
    let tasks = world.json(&["queue", "preflight"])["tasks"].clone();
    assert_eq!([0, 1, 2].map(|place| tasks[place]["forecast"]["slot"].clone()), [1, 2, 1]);
}
