//! The prompt hook against a Python and Faiss hook, and ingesting against parsing.

use std::path::Path;
use std::process::ExitCode;

use serde_json::{Value, json};

use crate::support::talk::episode;
use crate::support::{self, Ran, World, YONABE};
use crate::{baseline, median, milliseconds};

/// Makes this program the baseline of `ingest`, on the folder that it names.
pub const PARSE_ONLY: &str = "YONABE_BENCH_PARSE";

/// So many prompts are short, and the same number after them are long.
const LONG: u64 = 200;

pub fn prompt_hook() -> bool {
    let usual = filled(10_000, "");
    let large = filled(100_000, "");
    let mut faiss = faiss(&usual);
    let mut short = vec![];
    let mut long = vec![];
    let mut at_scale = vec![];
    let mut theirs = vec![];
    for round in 0..LONG {
        short.push(hook(&usual, &prompt(round)));
        at_scale.push(hook(&large, &prompt(round)));
        long.push(hook(&usual, &prompt(LONG + round)));
        theirs.extend((round % 10 == 0).then(&mut faiss));
    }
    let short = median(short);
    let long = median(long);
    let at_scale = median(at_scale);
    let theirs = median(theirs);
    let mut timed = usual.command("/usr/bin/time");
    let peak = Ran::of(timed.args(["-f", "%M", YONABE, "hook"]), &payload(&usual, &prompt(0))).ok();
    let megabytes = peak.stderr.trim().parse::<f64>().unwrap() * 1024.0 / 1e6;
    println!(
        "memory-prompt: {short:.2} ms against {theirs:.0} ms ({:.0}x faster), target 50x",
        theirs / short
    );
    println!("memory-prompt, peak: {megabytes:.1} MB, target under 20");
    for (name, time) in [("100,000 experiences", at_scale), ("2,000 characters", long)] {
        println!("memory-prompt, {name}: {time:.2} ms ({:.2}x), target 2x", time / short);
    }
    theirs / short >= 50.0 && megabytes < 20.0 && long.max(at_scale) <= 2.0 * short
}

pub fn local_prompt_hook() -> bool {
    let world = filled(10_000, &support::local_model());
    let mut faiss = faiss(&world);
    // No prompt is in the cache, so the model runs each time.
    let round = |number| (hook(&world, &format!("Please {}", prompt(number))), faiss());
    let (ours, theirs): (Vec<f64>, Vec<f64>) = (0..20).map(round).unzip();
    assert!(!world.yonabe(&["doctor"]).stdout.contains("not ready"));
    let ours = median(ours);
    let theirs = median(theirs);
    println!(
        "memory-local: {ours:.0} ms against {theirs:.0} ms ({:.1}x faster), target above 1x",
        theirs / ours
    );
    ours < theirs
}

pub fn ingest() -> bool {
    let folder = support::public_data("transcripts");
    let round = |_| {
        let world = World::new();
        let mut parse = world.command(std::env::current_exe().unwrap());
        let ours = milliseconds(|| {
            assert!(world.json(&["memory", "ingest", folder.to_str().unwrap()])["added"] != 0)
        });
        (ours, milliseconds(|| drop(Ran::of(parse.env(PARSE_ONLY, &folder), "").ok())))
    };
    let (ours, parsing): (Vec<f64>, Vec<f64>) = (0..20).map(round).unzip();
    let ours = median(ours);
    let parsing = median(parsing);
    println!(
        "memory-ingest: {ours:.0} ms against {parsing:.0} ms ({:.2} of the speed), target 0.25",
        parsing / ours
    );
    parsing / ours >= 0.25
}

pub fn parse_only(folder: &Path) -> ExitCode {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    for file in files.filter(|file| file.path().extension().is_some_and(|end| end == "jsonl")) {
        for line in std::fs::read(file.path()).unwrap().split(|byte| *byte == b'\n') {
            std::hint::black_box(serde_json::from_slice::<Value>(line).ok());
        }
    }
    ExitCode::SUCCESS
}

/// Each experience has a goal of its own, which is the worst case for the index.
fn filled(count: u64, settings: &str) -> World {
    let world = World::new();
    world.memory(&format!("max_experiences = {count}\n{settings}"));
    // A failure alone is not injected, so the goals that are asked for have worked.
    let has_worked = |number: u64| number < 2 * LONG || !number.is_multiple_of(4);
    let episodes = (0..count)
        .map(|number| episode(&prompt(number), &format!("make part{number}"), has_worked(number)));
    assert_eq!(world.import_episodes(episodes)["added"], count);
    world
}

/// Made-up words, whose frequencies follow Zipf's law: twelve, or 2,000 characters of them.
fn prompt(number: u64) -> String {
    let mut random = fastrand::Rng::with_seed(number);
    let word = |_| {
        let mut letters = fastrand::Rng::with_seed(20_000f64.powf(random.f64()) as u64);
        let syllable =
            |_| [*b"bdfgklmnprstv".get(letters.usize(..13)).unwrap(), b"aeiou"[letters.usize(..5)]];
        (0..3).flat_map(syllable).map(char::from).collect::<String>()
    };
    (0..if (LONG..2 * LONG).contains(&number) { 286 } else { 12 })
        .map(word)
        .collect::<Vec<_>>()
        .join(" ")
}

/// Each call is a new conversation, so each one injects and records.
fn payload(world: &World, prompt: &str) -> String {
    let talk = world.talk(&fastrand::u64(..).to_string());
    talk.hooks
        .payload("UserPromptSubmit", json!({"prompt": prompt, "transcript_path": talk.transcript}))
}

fn hook(world: &World, prompt: &str) -> f64 {
    let payload = payload(world, prompt);
    let mut command = world.command(YONABE);
    milliseconds(|| {
        support::assert_has(
            Ran::of(command.arg("hook"), &payload).ok().stdout,
            &["Recorded history"],
        )
    })
}

/// Fills the baseline's store with 10,000 experiences, and returns a function that times one
/// prompt.
fn faiss(world: &World) -> impl FnMut() -> f64 {
    Ran::of(baseline(world, "faiss_hook.py").args(["fill", "../faiss", "10000"]), "").ok();
    let mut ask = baseline(world, "faiss_hook.py");
    let payload = payload(world, &prompt(0));
    ask.args(["ask", "../faiss"]);
    move || milliseconds(|| drop(Ran::of(&mut ask, &payload).ok()))
}
