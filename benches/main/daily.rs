//! A slice, the gate, `start` and an idle tick.

use std::process::Command;

use serde_json::json;

use crate::support::{self, CHECK, Ran, World, YONABE};
use crate::{median, milliseconds};

/// A first slice, the dearest kind: worktree, commit, proof, scan, push and PR, in a repository of
/// 500 files. The baseline is the same agent, and the check before and after, without yonabe.
pub fn slice_overhead() -> bool {
    let world = World::new().with_claude();
    for file in 0..500 {
        world.write(
            &format!("shop/src/{}/{file}.txt", file % 20),
            &format!("line {file}\n").repeat(200),
        );
    }
    world.commit("Fill");
    let world = world.with_github();
    world.night("max_open_prs = 100\nmax_night_usd = 1000");
    world.agent(&[&format!("init; {}; result 0.01", support::FIX)]);
    let bare = format!(
        "PATH=\"$PATH:${{0%/*}}\"; {CHECK}; YONABE_SLICE=\"$WORLD/slice\" claude; {CHECK}; echo \
         0 > answer.txt"
    );
    let mut with = vec![];
    let mut without = vec![];
    for round in 0..15 {
        world.add(&format!("t{round}"), &["--now"]);
        with.push(milliseconds(|| drop(world.tick())));
        without.push(milliseconds(|| {
            drop(Ran::of(world.command("sh").args(["-c", &bare, YONABE]), "").ok())
        }));
    }
    assert_eq!(world.pr_count(), 15);
    let with = median(with);
    let without = median(without);
    println!(
        "slice: {with:.0} ms against {without:.0} ms bare ({:.1}x); adds {:.0} ms, target under \
         1000",
        with / without,
        with - without
    );
    with - without < 1000.0
}

/// Eight tasks of one project, each with its proof, review, push and PR.
pub fn slots() -> bool {
    const SLEEP_SECONDS: u32 = 20;
    let [one, four] = [1, 4].map(|slots| {
        let world = World::new().with_github().with_claude();
        world.night(&format!("max_parallel = {slots}\nmax_open_prs = 8"));
        world.agent(&[&format!("init; sleep {SLEEP_SECONDS}; {}; result 0.01", support::FIX)]);
        (0..8).for_each(|number| drop(world.add(&format!("t{number}"), &["--now"])));
        let took = milliseconds(|| drop(world.spawn(&["tick"]).wait_with_output().unwrap()));
        assert_eq!(world.pr_count(), 8);
        took / 1000.0
    });
    println!(
        "slots: with an agent that sleeps {SLEEP_SECONDS} s, {four:.1} s on four \
         against {one:.1} s on one ({:.2}x), target 3.5x",
        one / four
    );
    one / four >= 3.5
}

/// A denial is the dearest answer: it reads the settings, the store and, for Bash, parses the
/// command.
pub fn gate() -> bool {
    let world = a_working_day();
    let talk = world.start(&["3"]);
    let calls = [
        ("Edit", json!({"file_path": world.path("shop/answer.txt")})),
        ("Bash", json!({"command": "grep -rl old src | xargs sed -i s/old/new/ && npm test"})),
    ];
    let met = calls.map(|(tool, input)| {
        assert!(talk.is_denied(tool, input.clone()));
        let payload = talk.payload("PreToolUse", json!({"tool_name": tool, "tool_input": input}));
        against_version(
            &format!("gate, {tool}"),
            &world,
            world.command(YONABE).arg("hook").envs(talk.env.clone()),
            &payload,
            3.0,
        )
    });
    met == [true; 2]
}

/// A command that passes the gate, in a project with 2,000 recipes.
pub fn warning() -> bool {
    let world = a_working_day();
    let talk = world.past_talk("past");
    for number in 0..2000 {
        talk.fail(&format!("tool --old{number}"), &format!("error: unknown flag: --old{number}"));
        talk.pass(&format!("tool --new{number}"), "");
    }
    assert_eq!(world.json(&["memory", "ingest"])["recipes"], 2000);
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "npm test -- -u | tail -5"}});
    let payload = world.plain_claude("now").payload("PreToolUse", call);
    against_version("warning", &world, world.command(YONABE).arg("hook"), &payload, 3.0)
}

pub fn start() -> bool {
    let world = a_working_day();
    against_version(
        "start",
        &world,
        world.command(YONABE).args(["start", "3", "--dry-run"]),
        "",
        10.0,
    )
}

pub fn idle_tick() -> bool {
    let world = a_working_day();
    against_version("idle tick", &world, world.command(YONABE).arg("tick"), "", 5.0)
}

/// Each call of the stand-in for gh is one request, and so is each of git's to the remote.
pub fn open_prs() -> bool {
    let mut world = World::new().with_github();
    world.night("max_open_prs = 100\nfollow_up_from = ['lead']");
    world.agent(&[support::FIX]);
    world.set_env("GIT_TRACE", &world.path("git-calls").to_string_lossy());
    let [few, many] = [10, 50].map(|count| {
        for number in world.pr_count()..count {
            world.add(&format!("t{number}"), &["--now"]);
        }
        world.tick();
        world.colleague("main", &format!("touch moved-{count}"));
        world.write("gh-calls", "");
        world.write("git-calls", "");
        world.tick();
        assert_eq!(world.pr_count(), count);
        let to_git = world.read("git-calls").matches("built-in: git upload-pack").count();
        world.read("gh-calls").lines().count() + to_git
    });
    println!("open PRs: a tick makes {many} requests for 50 and {few} for 10, target no more");
    many <= few
}

/// A plan.md of 20 days with 10 items each, and a store with 10,000 finished tasks.
fn a_working_day() -> World {
    let world = World::new().with_claude().with_env("YONABE_NOW", "2026-07-20T10:00:00+09:00");
    let item = |day, number| {
        format!(
            "- [{}] Fix the report for customer {} (30m)\n",
            if day < 20 { 'x' } else { ' ' },
            day * 10 + number
        )
    };
    let day = |day| {
        format!(
            "## 2026-07-{day:02}\n{}",
            (0..10).map(|number| item(day, number)).collect::<String>()
        )
    };
    world.plan(&(1..=20).map(day).collect::<String>());
    world.quota((42.0, "2026-07-20T12:00:00+09:00"), (91.0, "2026-07-24T12:00:00+09:00"));
    let task = |number| {
        format!(
            "{}\n",
            json!({
                "task_id": format!("t{number}"),
                "next_step": format!("Repair the export of table {number}"), "check": "true",
            })
        )
    };
    world
        .yonabe_with_input(&["queue", "import", "-"], &(0..10_000).map(task).collect::<String>())
        .ok();
    let finish = "UPDATE tasks SET status = 'verified', active = 0, progress = json_set(progress, \
             '$.counted_slices', 3)";
    rusqlite::Connection::open(world.path("yonabe/yonabe.db"))
        .unwrap()
        .execute(finish, [])
        .unwrap();
    world
}

/// Runs `command` and `yonabe --version` in turns.
fn against_version(
    name: &str,
    world: &World,
    command: &mut Command,
    input: &str,
    target: f64,
) -> bool {
    let mut measured = vec![];
    let mut baseline = vec![];
    for _ in 0..300 {
        measured.push(milliseconds(|| drop(Ran::of(command, input).ok())));
        baseline
            .push(milliseconds(|| drop(Ran::of(world.command(YONABE).arg("--version"), "").ok())));
    }
    let measured = median(measured);
    let baseline = median(baseline);
    println!(
        "{name}: {measured:.2} ms against {baseline:.2} ms ({:.1}x), target {target}x",
        measured / baseline
    );
    measured / baseline <= target
}
