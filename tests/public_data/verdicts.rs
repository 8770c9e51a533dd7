//! `study report` on the paper's recorded runs, replayed as if they were a study's.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::deltaselect::{snapshot, the_eight};
use crate::support::*;

const HEADER: &str = "task,arm,f2p_passed,f2p_total,cost_usd\n";

/// Of each pair. The manual's figures take 100, which is a quarter of an hour.
fn replays() -> usize {
    std::env::var("YONABE_REPLAYS").map_or(20, |count| count.parse().unwrap())
}

/// Each cell's runs as the end of a CSV row, by configuration and task.
struct Trials(BTreeMap<String, BTreeMap<String, Vec<String>>>);

fn table(name: &str) -> Vec<BTreeMap<String, String>> {
    let mut reader = csv::Reader::from_path(public_data("deepswe-v1.1").join(name)).unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}

impl Trials {
    fn read() -> Self {
        let mut all = Self(BTreeMap::new());
        for row in table("trials.csv") {
            let cell = all
                .0
                .entry(row["config"].clone())
                .or_default()
                .entry(row["task"].clone())
                .or_default();
            cell.push(format!("{},{},{}", row["f2p_passed"], row["f2p_total"], row["cost_usd"]));
        }
        all
    }

    /// Freezes the selection for 8% of a full run of `config`, and returns its tasks.
    fn select(&self, world: &World, config: &str) -> Vec<String> {
        let cost = |run: &String| run.rsplit(',').next().unwrap().parse::<f64>().unwrap();
        let full: f64 = self.0[config]
            .values()
            .map(|runs| runs.iter().map(cost).sum::<f64>() / runs.len() as f64)
            .sum();
        let budget = (0.08 * full).to_string();
        tasks_of(&world.json(&[
            "study",
            "select",
            &snapshot(),
            "--target",
            config,
            "--arm-budget",
            &budget,
            "--out",
            "../frozen.json",
        ]))
    }

    /// The comparison of `runs` recorded runs an arm. No run is drawn twice.
    fn replay(
        &self,
        world: &World,
        tasks: &[String],
        pair: [&str; 2],
        runs: usize,
        random: &mut fastrand::Rng,
    ) -> Value {
        let mut text = HEADER.to_owned();
        for task in tasks {
            let mut order = [0, 1, 2, 3];
            random.shuffle(&mut order);
            for ((arm, config), drawn) in
                ["baseline", "new"].iter().zip(pair).zip(order.chunks(runs))
            {
                let cell = self.0[config].get(task).filter(|cell| cell.len() == 4);
                text.extend(cell.iter().flat_map(|cell| {
                    drawn.iter().map(move |run| format!("{task},{arm},{}\n", cell[*run]))
                }));
            }
        }
        report(world, &text, &[])["comparisons"][0].take()
    }
}

fn tasks_of(selection: &Value) -> Vec<String> {
    selection["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| task["id"].as_str().unwrap().into())
        .collect()
}

fn report(world: &World, text: &str, flags: &[&str]) -> Value {
    world.write("runs.csv", text);
    world.json(
        &[&["study", "report", "../runs.csv", "--selection", "../frozen.json"], flags].concat(),
    )
}

fn share(pairs: &[Value], holds: fn(&Value) -> bool) -> f64 {
    pairs.iter().filter(|pair| holds(pair)).count() as f64 / pairs.len() as f64
}

fn claims(pair: &Value) -> bool {
    pair["score_p"].as_f64().unwrap() < 0.05
}

#[test]
#[ignore = "needs the public data"]
fn a_configuration_is_seldom_told_from_itself() {
    let world = World::new();
    let trials = Trials::read();
    let mut random = fastrand::Rng::with_seed(1);
    let mut by_runs = [vec![], vec![]];
    for config in trials.0.keys() {
        let tasks = trials.select(&world, config);
        for (runs, pairs) in (1..).zip(&mut by_runs) {
            pairs.extend(
                (0..replays())
                    .map(|_| trials.replay(&world, &tasks, [config, config], runs, &mut random)),
            );
        }
    }
    for (runs, pairs) in (1..).zip(&by_runs) {
        let claimed = share(pairs, claims);
        let adopted = share(pairs, |pair| pair["verdict"] == "adopt");
        let rejected = share(pairs, |pair| pair["verdict"] == "reject");
        println!(
            "itself, {runs} runs, n={}: claims {claimed:.3}, adopts {adopted:.3}, rejects \
             {rejected:.3}",
            pairs.len()
        );
        assert!(claimed <= 0.06 && adopted <= 0.10);
    }
}

#[test]
#[ignore = "needs the public data"]
fn effort_levels_fifteen_points_apart_are_mostly_told_apart() {
    let world = World::new();
    let trials = Trials::read();
    let mut random = fastrand::Rng::with_seed(1);
    let configs = table("configs.csv");
    let mut by_runs = [vec![], vec![]];
    let score = |config: &BTreeMap<String, String>| config["full_score"].parse::<f64>().unwrap();
    for low in &configs {
        for high in configs
            .iter()
            .filter(|high| high["model"] == low["model"] && score(high) - score(low) >= 0.15)
        {
            let tasks = trials.select(&world, &low["config"]);
            let pair = [&*low["config"], &high["config"]];
            for (runs, pairs) in (1..).zip(&mut by_runs) {
                pairs.extend(
                    (0..replays()).map(|_| trials.replay(&world, &tasks, pair, runs, &mut random)),
                );
            }
        }
    }
    let [once, twice] = by_runs
        .each_ref()
        .map(|pairs| share(pairs, |pair| claims(pair) && pair["score_diff"].as_f64() > Some(0.0)));
    println!("15 points, n={}: one run {once:.3}, two runs {twice:.3}", by_runs[0].len());
    assert!(once >= 0.5 && twice >= 0.85);
}

#[test]
#[ignore = "needs the public data"]
fn the_eight_tasks_give_the_papers_scores_and_costs() {
    let world = World::new();
    let trials = Trials::read();
    let mut text = HEADER.to_owned();
    for task in tasks_of(&the_eight(&world, &["--out", "../frozen.json"])) {
        for effort in ["low", "medium", "high"] {
            text.extend(
                trials.0[&format!("gpt-5-6-luna::{effort}")][&task]
                    .iter()
                    .map(|run| format!("{task},{effort},{run}\n")),
            );
        }
    }
    let json = report(&world, &text, &["--baseline", "low"]);
    for (arm, (score, cost)) in
        [("-0.005408", "0.6454"), ("0.193820", "1.9193"), ("0.533429", "10.1756")]
            .into_iter()
            .enumerate()
    {
        assert_digits(&json["arms"][arm]["score"], score);
        assert_digits(&json["arms"][arm]["cost_usd"], cost);
    }
}

#[test]
#[ignore = "needs the public data"]
fn transferred_variance_gives_the_papers_p_and_its_warning() {
    let world = World::new();
    let selection = the_eight(&world, &["--out", "../frozen.json"]);
    let reach: f64 = selection["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| task["weight"].as_f64().unwrap() * task["slope"].as_f64().unwrap())
        .sum();
    // The same gain on every task, which adds up to the paper's 5.90 points, and a saving on each.
    let gain = (0.059 / reach * 1e8).round();
    let rows = tasks_of(&selection)
        .into_iter()
        .map(|task| format!("{task},baseline,0,100000000,2\n{task},new,{gain},100000000,1\n"));
    let text = HEADER.to_owned() + &rows.collect::<String>();
    let folder = snapshot();
    let donor = ["--donor", "gpt-5-6-luna::medium", "--snapshot", &folder];
    for (flags, df, p) in [(&[][..], "14.6157", "0.3337"), (&["--paper-df"], "29.2314", "0.3257")] {
        let json = report(&world, &text, &[&donor, flags].concat());
        let pair = &json["comparisons"][0];
        for (value, expected) in [
            (&pair["welch"]["se"], "0.059021"),
            (&pair["welch"]["df"], df),
            (&pair["score_p"], p),
            (&pair["cost_p"], "0.0078125"),
        ] {
            assert_digits(value, expected);
        }
        assert_has(&json["warnings"], &["false alarms"]);
    }
}
