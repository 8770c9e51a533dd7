//! Ten times the usual size against the usual size, in time and in peak memory.

use std::io::Write;

use serde_json::json;

use crate::support::talk::episode;
use crate::support::{self, CHECK, Ran, World, YONABE};
use crate::{median, milliseconds};

/// Milliseconds and megabytes.
type Figures = [f64; 2];
/// Ten times the input may take ten times as long, with room for noise and for indexes.
const LINEAR: f64 = 15.0;
/// What is read as a stream needs hardly more memory.
const STREAMED: f64 = 2.0;

pub fn ten_times() -> bool {
    let mut met = true;
    let mut compare = |name: &str, [usual, large]: [Figures; 2], memory_target: f64| {
        let time = large[0] / usual[0];
        let memory = large[1] / usual[1];
        println!(
            "scale, {name}: {:.0} ms ({time:.1}x, target {LINEAR}x), {:.0} MB ({memory:.1}x, \
             target {memory_target}x)",
            large[0], large[1]
        );
        met &= time <= LINEAR && memory <= memory_target;
    };
    let queues = [1000, 10_000].map(|count| {
        let world = World::new().with_claude();
        // Every other task comes after the one before it.
        let task = |number: u32| {
            json!({
                "task_id": format!("t{number}"), "next_step": "Repair it", "check": "true",
                "after": (number % 2 == 1).then(|| format!("t{}", number - 1)),
            })
        };
        write_lines(&world, "tasks.jsonl", (0..count).map(task));
        (measure(&world, &["queue", "import", "../tasks.jsonl"]), world)
    });
    compare("10,000 tasks, queue import", queues.each_ref().map(|(figures, _)| *figures), STREAMED);
    let exports = queues.each_ref().map(|(_, world)| repeated(world, &["queue", "export"]));
    compare("10,000 tasks, queue export", exports, STREAMED);
    for command in ["queue list", "status", "morning"] {
        let figures = queues
            .each_ref()
            .map(|(_, world)| repeated(world, &command.split(' ').collect::<Vec<_>>()));
        compare(&format!("10,000 tasks, {command}"), figures, LINEAR);
    }

    let memories = [10_000, 100_000].map(|count| {
        let world = World::new();
        world.memory("max_experiences = 100000");
        write_lines(
            &world,
            "all.jsonl",
            (0..count).map(|number| {
                episode(
                    &format!("Mend part{number} of area{}", number % 300),
                    &format!("make part{number}"),
                    true,
                )
            }),
        );
        (measure(&world, &["memory", "import", "../all.jsonl"]), world)
    });
    compare(
        "100,000 experiences, memory import",
        memories.each_ref().map(|(figures, _)| *figures),
        STREAMED,
    );
    let exports = memories.each_ref().map(|(_, world)| repeated(world, &["memory", "export"]));
    compare("100,000 experiences, memory export", exports, STREAMED);
    compare(
        "100,000 experiences, memory search",
        memories
            .each_ref()
            .map(|(_, world)| repeated(world, &["memory", "search", "Mend part7 of area7"])),
        STREAMED,
    );

    compare("1 GB of transcripts, memory ingest", [50, 500].map(ingest), STREAMED);
    let logs = [10, 100].map(slice_with_log);
    compare("100 MB of agent log, run", logs.each_ref().map(|(figures, _)| *figures), STREAMED);
    compare(
        "100 MB of agent log, queue log",
        logs.each_ref().map(|(_, world)| repeated(world, &["queue", "log", "t"])),
        STREAMED,
    );
    compare("100 MB from the check, run", [10, 100].map(slice_with_check_output), STREAMED);
    compare(
        "a diff of 100 MB in 1,000 files, run",
        [100, 1000].map(|it| slice_with_diff(it, 1)),
        STREAMED,
    );
    compare(
        "a diff of 90 MB in one file, run",
        [90, 900].map(|it| slice_with_diff(1, it)),
        STREAMED,
    );
    met
}

fn slice_with_check_output(megabytes: usize) -> Figures {
    let world = World::new();
    world.write(
        "output",
        &"test shop::cart::adds ... a line of output\n".repeat(megabytes * 23_000),
    );
    world.agent(&[support::FIX]);
    measure(&world, &["run", "Work", "--check", &format!("cat \"$WORLD/output\"; {CHECK}")])
}

/// Each of `files` has `tenths` of a megabyte. It is reviewed, scanned and pushed.
fn slice_with_diff(files: u32, tenths: u32) -> Figures {
    let world = World::new().with_github().with_claude();
    // The remote's git is a child of ours here, and its memory would count.
    world.remote_git(&["config", "core.bigFileThreshold", "4m"]);
    for file in 0..files {
        let lines =
            (0..tenths * 2500).map(|line| format!("export const part{file}_{line} = 'a value';\n"));
        world.write(&format!("generated/{file}.js"), &lines.collect::<String>());
    }
    world.night("probe_minutes = 0");
    world.agent(&[&format!("init; cp -R \"$WORLD/generated\" .; {}; result 1", support::FIX)]);
    measure(&world, &["run", "Work", "--check", CHECK])
}

/// Each conversation is 2 MB.
fn ingest(conversations: u32) -> Figures {
    let world = World::new();
    let output = "a line of the build's output\n".repeat(700);
    for number in 0..conversations {
        let talk = world.past_talk(&format!("s{number}"));
        for turn in 0..10 {
            talk.say(&format!("Mend part{number} of area{turn}"));
            talk.fail("npm test", &format!("Error: table{turn} is missing"));
            (0..9).for_each(|step| talk.pass(&format!("make step{step}"), &output));
            talk.pass("npm test", &output);
        }
    }
    measure(&world, &["memory", "ingest"])
}

fn slice_with_log(megabytes: u32) -> (Figures, World) {
    let world = World::new().with_claude();
    let line = json!({
        "type": "assistant",
        "message": {"content": [{"type": "text", "text": "I am reading the code. ".repeat(84)}]},
    });
    write_lines(&world, "stream.jsonl", (0..megabytes * 500).map(|_| line.clone()));
    world.agent(&[&format!("init; cat \"$WORLD/stream.jsonl\"; {}; result 1", support::FIX)]);
    (measure(&world, &["run", "Work", "--id", "t", "--check", CHECK]), world)
}

fn write_lines(world: &World, name: &str, lines: impl Iterator<Item = serde_json::Value>) {
    let mut file = std::io::BufWriter::new(std::fs::File::create(world.path(name)).unwrap());
    lines.for_each(|line| writeln!(file, "{line}").unwrap());
}

fn repeated(world: &World, args: &[&str]) -> Figures {
    let runs = [(); 3].map(|()| measure(world, args));
    [0, 1].map(|figure| median(runs.map(|run| run[figure]).into()))
}

fn measure(world: &World, args: &[&str]) -> Figures {
    let mut command = world.command("/usr/bin/time");
    command.args(["-f", "%M", "-o", "../peak", YONABE]).args(args);
    let time = milliseconds(|| drop(Ran::of(&mut command, "").ok()));
    [time, world.read("peak").trim().parse::<f64>().unwrap() * 1024.0 / 1e6]
}
