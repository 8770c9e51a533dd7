//! Crashes, overlap and cleaning up.

use std::process::Child;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

/// Notes an earlier run that is still alive, then does the task in two slices. `written` lists the
/// files that were certainly on disk.
const TWO_SLICES: &str = r#"
for pid in $(cat "$WORLD/pids-$YONABE_TASK_ID" 2>/dev/null); do
    if [ -d /proc/$pid ] && grep -qs "$WORLD" /proc/$pid/environ; then
        echo $pid >> "$WORLD/overlap"
    fi
done
sleep 600 &
echo $$ $! > "$WORLD/pids-$YONABE_TASK_ID"
init; echo work > work-$run; echo "$YONABE_TASK_ID:work-$run" >> "$WORLD/written"; sleep 0.02
if [ -f notes.txt ]; then echo 42 > answer.txt; yonabe done --summary Done
else echo half > notes.txt; git add -A; git commit -qm Half
    yonabe defer --reason r --next-step n
fi
result 0.01
"#;

/// Kills every process of this world at once, as a power cut would.
fn cut_the_power(world: &World) {
    wait_until("the world's processes to die", || world.kill_processes(|_| true) == 0);
}

fn kill(mut runner: Child) -> bool {
    let was_running = runner.try_wait().unwrap().is_none();
    runner.kill().unwrap();
    runner.wait().unwrap();
    was_running
}

#[test]
fn two_hundred_kills_lose_no_task_run_none_twice_and_open_no_second_pr() {
    kill_200_times(&["t"]);
}

#[test]
fn two_hundred_kills_on_four_slots_lose_nothing_and_double_nothing() {
    kill_200_times(&["a", "b", "c", "d"]);
}

/// With a slot for each task. A kill takes the tick, one slot's process, or everything.
fn kill_200_times(ids: &[&str]) {
    let mut random = fastrand::Rng::with_seed(2026);
    let mut kills = 0;
    let mut whole_tick = Duration::ZERO;
    while kills < 200 {
        let world = World::new().with_github().with_claude();
        let caps = "max_slices = 999\nmax_task_usd = 99999\nmax_night_usd = 99999";
        world.night(&format!("{caps}\nmax_parallel = {}", ids.len()));
        world.agent(&[TWO_SLICES]);
        ids.iter().for_each(|id| drop(world.add(id, &["--now", "--setup", "touch built"])));
        // The first round is not killed. It shows how long a tick takes on this machine.
        let started = Instant::now();
        let measuring = whole_tick.is_zero();
        for turn in 0..if measuring { 0 } else { 12 * ids.len() } {
            let runner = world.spawn(&["tick"]);
            let mut pause = || std::thread::sleep(whole_tick.mul_f64(random.f64() * 0.25));
            pause();
            let id = ids[kills % ids.len()];
            kills += world.kill_processes(|args| args.contains(&"--slot") && args.contains(&id));
            pause();
            if !kill(runner) {
                // The machine was busier when that was measured, and most kills would now miss.
                if turn < 2 {
                    whole_tick /= 2;
                }
                break;
            }
            kills += 1;
            if random.bool() {
                cut_the_power(&world);
            }
        }
        for id in ids {
            // The remote stands for a server, which our power cut would not have reached.
            let lock = format!("remote.git/refs/heads/yonabe/{id}.lock");
            let _ = std::fs::remove_file(world.path(&lock));
        }
        wait_until("the dead runner's lock and slots", || {
            let has_slots = std::fs::read_dir(world.path("yonabe/leases")).into_iter().flatten();
            let had_none = has_slots.count() == 0;
            world.json(&["tick"])["busy"] == false && (had_none || measuring)
        });
        whole_tick = if measuring { started.elapsed() } else { whole_tick };
        ids.iter().for_each(|id| assert_whole(&world, id));
        assert_eq!((world.pr_count(), git_directories(&world)), (ids.len(), ids.len()));
        assert_eq!(world.git(&["status", "--porcelain"]), "");
    }
}

fn assert_whole(world: &World, id: &str) {
    let task = world.show(id);
    assert_eq!(
        json!([task["status"], task["failures"], task["landing"]["state"]]),
        json!(["verified", 0, "landed"]),
        "{task:#}\n{}",
        world.yonabe(&["status"]).stdout
    );
    assert!(!world.path("overlap").exists(), "{task:#}");
    let pushed = world.remote_git(&["ls-tree", "--name-only", &format!("yonabe/{id}")]);
    let written = world.read("written");
    let mut its = written.lines().filter_map(|line| line.strip_prefix(&format!("{id}:")));
    assert!(its.all(|file| pushed.lines().any(|it| it == file)), "{pushed}");
    assert!(!pushed.contains("built"));
}

#[test]
fn the_lock_of_a_killed_fetch_does_not_keep_the_pr_from_opening() {
    let world = World::new().with_github();
    world.agent(&[FIX]);
    world.add("t", &["--now"]);
    let lock = "shop/.git/refs/remotes/origin/main.lock";
    world.git(&["commit", "-q", "--allow-empty", "-m", "Theirs"]);
    world.git(&["push", "-q", "origin", "main"]);
    world.git(&["update-ref", "refs/remotes/origin/main", "main~"]);
    world.write(lock, "");
    world.tick();
    assert_eq!((world.pr_count(), world.path(lock).exists()), (1, false));
}

#[test]
fn the_next_tick_ends_leftovers_clears_the_sandboxs_debris_and_saves_the_work() {
    let world = World::new().with_claude();
    let debris = "touch .bashrc .git/config.lock .git/index.lock; chmod 444 .git/config.lock";
    let orphan = "set -m; sleep 600 & echo $! > \"$WORLD/pid\"";
    world.agent(&[
        &format!(
            "init; say 'Half way'; echo draft > notes.txt; {debris}; {orphan}; touch \
             \"$WORLD/started\"; wait"
        ),
        &format!("init; {FIX}; result 1"),
    ]);
    world.add("t", &["--now"]);
    let runner = world.spawn(&["tick"]);
    world.wait_for_file("started");
    wait_until("the log", || world.yonabe(&["queue", "log", "t"]).stdout.contains("Half way"));
    kill(runner);
    assert!(is_alive(&world.path("pid")));
    assert_has(world.yonabe(&["queue", "list"]).stdout, &["runner died"]);

    world.tick();
    assert!(!is_alive(&world.path("pid")));
    assert!(!world.path("yonabe/worktrees/t/.git/config.lock").exists());
    assert_eq!(outcomes(&world.show("t")), ["out_of_time", "verified"]);
    assert_eq!(world.git(&["diff", "--name-only", "main", "yonabe/t"]), "answer.txt\nnotes.txt");
    assert_has(world.read("prompt-2"), &["interrupted", "Half way"]);
}

#[test]
fn a_runner_that_is_stopped_or_killed_during_the_check_does_not_pay_for_the_agent_again() {
    for stop in [Signal::TERM, Signal::KILL] {
        let world = World::new();
        world.agent(&[FIX]);
        let check = format!(
            "{CHECK} && {{ [ -f \"$WORLD/checking\" ] || \
             {{ touch \"$WORLD/checking\"; sleep 600; }}; }}"
        );
        world.json(&["queue", "add", "x", "--id", "t", "--now", "--check", &check]);
        let runner = world.spawn(&["tick"]);
        world.wait_for_file("checking");
        signal(runner.id(), stop);
        Ran::wait(runner);
        world.tick();
        assert_eq!((outcomes(&world.show("t")), world.runs().len()), (vec!["verified"], 1));
    }
}

#[test]
fn twenty_ticks_and_twenty_adds_at_once_lose_nothing_and_claim_nothing_twice() {
    let world = World::new();
    world.agent(&[&format!(
        "mkdir \"$WORLD/alone\" || touch \"$WORLD/overlap\"; {FIX}; rm -r \"$WORLD/alone\""
    )]);
    let ids: Vec<String> = (10..30).map(|number| format!("t{number}")).collect();
    let both = |id: &String| {
        [
            world.spawn(&["queue", "add", "x", "--id", id, "--check", CHECK, "--now"]),
            world.spawn(&["tick"]),
        ]
    };
    for child in ids.iter().flat_map(both).collect::<Vec<_>>() {
        Ran::wait(child).ok();
    }
    world.tick();
    let mut runs = world.runs();
    runs.sort();
    assert_eq!((runs, world.path("overlap").exists()), (ids, false));
    assert_eq!(
        world.json(&["queue", "list", "--status", "verified"])["tasks"].as_array().unwrap().len(),
        20
    );
}

#[test]
fn merged_and_cancelled_tasks_are_cleaned_up_but_never_unsaved_work() {
    let mut world = World::new().with_github();
    let ask = format!("{DEFER} --question 'Well?'");
    world.agent(&[FIX, FIX, &ask, &ask]);
    for id in ["merged", "edited", "pushed"] {
        world.add(id, &["--now"]);
    }
    world.tick();
    world.night("push = false");
    world.add("unpushed", &["--now"]);
    world.tick();
    for state in ["prs/1/state", "prs/2/state"] {
        world.write(state, "MERGED\n");
    }
    world.write("yonabe/worktrees/edited/mine.txt", "x");
    for id in ["pushed", "unpushed"] {
        world.json(&["queue", "cancel", id]);
    }
    let kept = |world: &World| {
        ["merged", "edited", "pushed", "unpushed"].map(|id| {
            ["worktrees", "logs/tasks"]
                .map(|folder| world.path(&format!("yonabe/{folder}/{id}")).exists())
        })
    };

    world.set_now("2099-01-01T00:00:00Z");
    world.tick();
    assert_eq!(kept(&world), [[true; 2]; 4], "nothing is deleted in a rehearsal");
    world.set_now("");
    world.tick();
    assert_eq!(kept(&world), [[false; 2], [true; 2], [false; 2], [false, true]]);
    assert_eq!(git_directories(&world), 1);
    assert_eq!(world.git(&["show", "yonabe/unpushed:notes.txt"]), "half");
}

#[test]
fn a_worktree_stays_for_as_long_as_it_holds_the_only_copy_of_anything() {
    let commit = "echo precious > code; git add -A; git commit -qm v2";
    let kept = true;
    let warned = true;
    for (work, expected) in [
        ("true".into(), (!kept, !warned)),
        ("git clone -q \"$WORLD/lib\" ignored; git tag mine".into(), (!kept, !warned)),
        (format!("(cd lib; {commit}; git push -q origin HEAD:refs/heads/new)"), (!kept, !warned)),
        (format!("(cd lib; {commit})"), (kept, warned)),
        ("echo edited > lib/code".into(), (kept, warned)),
        (format!("(cd lib; git switch -qc side; {commit}); git rm -qf lib"), (kept, !warned)),
        (format!("git init -q inner; (cd inner; {commit})"), (kept, warned)),
        (format!("git init -q ignored; (cd ignored; {commit})"), (kept, !warned)),
        ("echo later > later; git stash -qu".into(), (kept, !warned)),
        (format!("git switch -qc side; {commit}; git switch -q -; git gc -q"), (kept, !warned)),
    ] {
        let world = World::new();
        world.write("lib/code", "v1\n");
        world.write("shop/.gitignore", "ignored\n");
        let library = "cd ../lib; git init -q; git add -A; git commit -qm v1; cd ../shop";
        let script = format!("{library}; git submodule -q add \"$WORLD/lib\" lib");
        Ran::of(world.command("sh").args(["-ec", &script]), "").ok();
        world.commit("Add a submodule");
        world.agent(&[&format!("{work}; {DEFER} --question 'Well?'")]);
        let task = world.run_with(&[
            "--dod",
            "42",
            "--verify",
            "Read it",
            "--setup",
            "git submodule update --init",
        ]);
        assert_eq!(outcomes(&task), ["question"]);
        world.json(&["queue", "cancel", "t"]);
        world.tick();
        let has_warning = task["warnings"].to_string().contains("submodule");
        assert_eq!((world.path("yonabe/worktrees/t").exists(), has_warning), expected, "{work}");
    }
}

#[test]
fn with_no_remote_a_worktree_goes_once_the_person_has_merged_it() {
    let world = World::new();
    world.agent(&[FIX]);
    world.run(&[]);
    world.tick();
    assert!(world.path("yonabe/worktrees/t").exists());
    world.git(&["merge", "-q", "yonabe/t"]);
    world.tick();
    assert!(!world.path("yonabe/worktrees/t").exists());
    assert_eq!(world.show("t")["status"], "verified");
}

/// Those that the runner keeps in the repository, one for each worktree and checkout.
fn git_directories(world: &World) -> usize {
    std::fs::read_dir(world.path("shop/.git/yonabe")).unwrap().count()
}

#[test]
fn nothing_prompts_and_a_signature_that_fails_does_not_lose_the_commit() {
    let world = World::new().with_github();
    world.git(&["config", "commit.gpgSign", "true"]);
    world.write_program(
        "shop/.git/hooks/pre-push",
        "echo \"$GIT_TERMINAL_PROMPT $GH_PROMPT_DISABLED $GIT_SSH_COMMAND\" > \"$WORLD/push-env\"",
    );
    world.agent(&[FIX]);
    assert_has(&world.run(&[])["warnings"], &["unsigned"]);
    assert_has(world.read("push-env"), &["0 1 ssh -o BatchMode=yes"]);
    world.add("next", &[]);
    assert_has(world.yonabe(&["queue", "preflight"]).stdout, &["signing  FAILS"]);
}
