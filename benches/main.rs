//! Every benchmark, each as whole processes against its baseline in the same run.
//! `cargo bench` runs all, `cargo bench -- WORD` those with WORD in their name. A miss exits 1.

#[path = "../tests/support/mod.rs"]
mod support;

use std::process::ExitCode;
use std::time::Instant;

use support::{CHECK, Ran, World};

/// Prints a benchmark's figures, and returns whether it met its target.
type Benchmark = fn() -> bool;

const BENCHMARKS: &[(&str, Benchmark)] = &[("slice", slice_overhead)];

fn main() -> ExitCode {
    let word = std::env::args().skip(1).find(|arg| !arg.starts_with('-')).unwrap_or_default();
    let missed = BENCHMARKS
        .iter()
        .filter(|(name, _)| name.contains(&word))
        .filter(|(_, run)| !run())
        .count();
    if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// A first slice, the dearest kind: worktree, commit, two clean checkouts, scan, push and PR, in a
/// repository of 500 files. The baseline is the same agent and the same two checks without yonabe.
fn slice_overhead() -> bool {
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
        "PATH=\"$PATH:${{0%/*}}\"; {CHECK}; YONABE_SLICE=\"$WORLD/slice\" claude; {CHECK}; echo 0 > answer.txt"
    );
    let (mut with, mut without) = (vec![], vec![]);
    for round in 0..15 {
        world.add(&format!("t{round}"), &["--now"]);
        with.push(milliseconds(|| drop(world.tick())));
        without.push(milliseconds(|| {
            drop(Ran::of(world.command("sh").args(["-c", &bare, support::YONABE]), "").ok())
        }));
    }
    assert_eq!(world.pr_count(), 15);
    let (with, without) = (median(with), median(without));
    println!(
        "slice: {with:.0} ms against {without:.0} ms bare ({:.1}x); adds {:.0} ms, target under 1000",
        with / without,
        with - without
    );
    with - without < 1000.0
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
