//! The paper's figures, on its data.

use serde_json::Value;

use crate::support::*;

const LUNA: &str = "gpt-5-6-luna::low";

pub fn snapshot() -> String {
    public_data("deepswe-v1.1").display().to_string()
}

fn study(world: &World, command: &str, args: &[&str]) -> Value {
    world.json(&[&["study", command, &snapshot()], args].concat())
}

pub fn the_eight(world: &World, more: &[&str]) -> Value {
    study(world, "select", &[&["--target", LUNA, "--arm-budget", "0.65"], more].concat())
}

fn ids(selection: &Value) -> Vec<&str> {
    selection["tasks"].as_array().unwrap().iter().map(|task| task["id"].as_str().unwrap()).collect()
}

#[test]
#[ignore = "needs the public data"]
fn the_ranking_is_the_published_one() {
    let ranking = study(&World::new(), "rank", &[]);
    let tasks = ranking["tasks"].as_array().unwrap();
    let table =
        std::fs::read_to_string(public_data("deepswe-v1.1/published_task_stats.csv")).unwrap();
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!((tasks.len(), rows.len()), (113, 114));
    for row in &rows[1..] {
        let ours = tasks.iter().find(|task| task["id"] == row[0]).unwrap();
        for (name, published) in rows[0].iter().zip(row).skip(1) {
            assert!(
                (ours[name].as_f64().unwrap() - published.parse::<f64>().unwrap()).abs() < 1e-9,
                "{name}: {ours}"
            );
        }
    }
    let count = |name: &str, holds: fn(f64) -> bool| {
        tasks.iter().filter(|task| holds(task[name].as_f64().unwrap())).count()
    };
    assert_eq!(
        [
            count("p05", |p05| p05 >= 0.5),
            count("p05", |p05| p05 > 0.7),
            count("slope", |slope| slope < 0.0)
        ],
        [22, 2, 3]
    );
    assert_digits(&tasks[56]["p05"], "0.320768");
    assert_eq!(
        [&ranking["snapshot"]["complete_cells"], &ranking["snapshot"]["cells"]],
        [5511, 5643]
    );
}

#[test]
#[ignore = "needs the public data"]
fn sixty_five_cents_buy_the_papers_eight_tasks() {
    let world = World::new();
    let selection = the_eight(&world, &[]);
    let expected = [
        "1 koota-composite-trait-aspects 0.742083 -0.439530 1.021270 0.171639",
        "2 wasmi-trap-coredumps 0.708883 0.013030 0.581963 0.129087",
        "3 koota-pair-relation-tracking 0.658685 0.123027 0.505048 0.141775",
        "4 go-git-worktree-merge-conflicts 0.625882 -0.309102 0.904696 0.112063",
        "5 testem-bail-on-test-failure 0.621569 -0.495927 1.108397 0.124363",
        "6 scriggo-method-declarations 0.618628 0.208648 0.372349 0.106975",
        "7 expr-try-catch-errors 0.606613 -0.000923 0.591528 0.118031",
        "25 bandit-interprocedural-taint-checks 0.488570 -0.070847 0.646328 0.096067",
    ];
    let tasks = selection["tasks"].as_array().unwrap();
    let line = |task: &Value| {
        let figures = ["p05", "intercept", "slope", "weight"]
            .map(|name| format!("{:.6}", task[name].as_f64().unwrap()));
        format!("{} {} {}", task["rank"], task["id"].as_str().unwrap(), figures.join(" "))
    };
    assert_eq!(tasks.iter().map(line).collect::<Vec<_>>(), expected);
    let first_seven: f64 = tasks[..7].iter().map(|task| task["price_usd"].as_f64().unwrap()).sum();
    assert_digits(&(0.65 - first_seven).into(), "0.056324");
    assert_digits(&selection["spend_usd"], "0.645446");
    assert_digits(&selection["target_score"], "-0.005408");
    let text = world
        .yonabe(&["study", "select", &snapshot(), "--target", LUNA, "--arm-budget", "0.65"])
        .ok()
        .stdout;
    assert_has(
        text,
        &[
            "411 F2P tests",
            "from -13.72% to 59.58%",
            "scores -0.54%",
            "19 configuration",
            "2 tasks are of the repository pmndrs/koota",
        ],
    );
    let configs = std::fs::read_to_string(public_data("deepswe-v1.1/configs.csv")).unwrap();
    let rows: Vec<Vec<&str>> = configs.lines().map(|line| line.split(',').collect()).collect();
    let column = rows[0].iter().position(|name| *name == "full_score").unwrap();
    // One more lies between 59.58% and 60%.
    assert_eq!(
        rows[1..].iter().filter(|row| row[column].parse::<f64>().unwrap() > 0.6).count(),
        18
    );
    let repriced = study(
        &world,
        "select",
        &["--target", LUNA, "--arm-budget", "0.13", "--price-factor", "0.2"],
    );
    assert_eq!(ids(&repriced), ids(&selection));
}

#[test]
#[ignore = "needs the public data"]
fn other_seeds_give_nearly_the_same() {
    let world = World::new();
    let published = study(&world, "rank", &[]);
    let eight = the_eight(&world, &[]);
    for name in ["trials.csv", "configs.csv"] {
        world.write(
            &format!("other/{name}"),
            &std::fs::read_to_string(public_data("deepswe-v1.1").join(name)).unwrap(),
        );
    }
    for seed in 0..12 {
        world.write("other/meta.json", &format!("{{\"sha256\": \"{seed}\"}}"));
        let ranking = world.json(&["study", "rank", "../other"]);
        let p05s = |ranking: &Value| {
            let tasks = ranking["tasks"].as_array().unwrap().iter();
            tasks
                .map(|task| (task["id"].to_string(), task["p05"].as_f64().unwrap()))
                .collect::<std::collections::BTreeMap<_, _>>()
        };
        let ours = p05s(&ranking);
        let theirs = p05s(&published);
        assert!(ours.iter().all(|(id, p05)| (p05 - theirs[id]).abs() < 0.02));
        assert!((21..=23).contains(&ours.values().filter(|p05| **p05 >= 0.5).count()));
        let selection =
            world.json(&["study", "select", "../other", "--target", LUNA, "--arm-budget", "0.65"]);
        assert!(
            ids(&selection).len() == 8 && ids(&selection).iter().all(|id| ids(&eight).contains(id)),
            "{seed}"
        );
    }
}

#[test]
#[ignore = "needs the public data"]
fn nine_tasks_tell_the_papers_pair_apart() {
    let world = World::new();
    let power = study(&world, "power", &["gemini-3-6-flash::high", "claude-opus-5::medium"]);
    let nine = &power["projections"][8];
    let all = &power["projections"][108];
    assert_eq!((&power["first_significant"], &power["projections"][109]), (nine, &Value::Null));
    for (value, expected) in [
        (&power["published_trials"], "898"),
        (&power["published_cost_usd"], "3063.63"),
        (&power["full_score_diff"], "0.2035"),
        (&nine["cost_usd"], "113.08"),
        (&nine["p"], "0.047337"),
        (&all["cost_usd"], "740.58"),
        (&all["p"], "0.003785"),
        (&all["score_diff"], "0.035"),
    ] {
        assert_digits(value, expected);
    }
    let strongest = ["--target", "claude-opus-5::medium", "--arm-budget", "56"];
    assert_has(&study(&world, "select", &strongest)["warnings"], &["No headroom"]);
}

#[test]
#[ignore = "needs the public data"]
fn joint_beats_deltaselect_by_a_quarter_on_held_out_models() {
    let ablation = study(&World::new(), "ablate", &[]);
    let figure = |place: usize, name: &str| ablation["selectors"][place][name].as_f64().unwrap();
    assert_eq!(
        (&ablation["pairs"], &ablation["held_out_models"], &ablation["recommended"]),
        (&77.into(), &9.into(), &"joint".into())
    );
    assert!(
        figure(4, "rmse_pp") <= 0.75 * figure(3, "rmse_pp") && figure(4, "spend_share") <= 0.084,
        "{ablation:#}"
    );
}
