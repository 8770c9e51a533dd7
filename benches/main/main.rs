//! Every benchmark, each as whole processes against its baseline in the same run.
//! `cargo bench` runs all, `cargo bench -- WORD` those with WORD in their name. A miss exits 1.

mod daily;
mod memory;
mod review;
mod sandbox;
mod scale;
mod study;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use support::World;

/// Prints a benchmark's figures, and returns whether it met its target.
type Benchmark = fn() -> bool;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("slice", daily::slice_overhead),
    ("sandbox", sandbox::overhead),
    ("gate", daily::gate),
    ("warning", daily::warning),
    ("start", daily::start),
    ("tick", daily::idle_tick),
    ("open-prs", daily::open_prs),
    ("slots", daily::slots),
    ("memory-prompt", memory::prompt_hook),
    ("memory-local", memory::local_prompt_hook),
    ("memory-ingest", memory::ingest),
    ("rank", study::rank),
    ("review", review::first_screen),
    ("scale", scale::ten_times),
];

fn main() -> ExitCode {
    if let Some(folder) = std::env::var_os(memory::PARSE_ONLY) {
        return memory::parse_only(folder.as_ref());
    }
    let word = std::env::args().skip(1).find(|arg| !arg.starts_with('-')).unwrap_or_default();
    let missed = BENCHMARKS
        .iter()
        .filter(|(name, _)| name.contains(&word))
        .filter(|(_, run)| !run())
        .count();
    if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Runs a script in benches/baselines with the Python that `.ci/install` sets up.
fn baseline(world: &World, script: &str) -> Command {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let python = root.join("target/tools/python/bin/python");
    assert!(python.exists(), "the baselines need `.ci/install` to have run");
    let mut command = world.command(python);
    command.arg(root.join("benches/baselines").join(script));
    command
}

fn milliseconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1000.0
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
