//! `study rank`, `select`, `ablate`, `power` and `price`, on the made-up snapshot.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const TARGET: [&str; 2] = ["--target", "heron::low"];

/// With a copy of the example in `snap`, below the current folder.
fn world() -> World {
    let world = World::new();
    for name in ["trials.csv", "configs.csv", "tasks.csv", "meta.json"] {
        world.write(
            &format!("shop/snap/{name}"),
            &fs::read_to_string(example(&format!("snapshot/{name}"))).unwrap(),
        );
    }
    world
}

fn select(world: &World, budget: &str, more: &[&str]) -> Value {
    world.json(&[&["study", "select", "snap", "--arm-budget", budget], &TARGET[..], more].concat())
}

fn column(list: &Value, key: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

fn rows(world: &World) -> Vec<Vec<String>> {
    world
        .read("shop/snap/trials.csv")
        .lines()
        .skip(1)
        .map(|line| line.split(',').map(Into::into).collect())
        .collect()
}

#[test]
fn results_depend_neither_on_threads_nor_on_how_the_files_were_saved() {
    let mut world = world();
    select(&world, "1", &["--out", "a.json"]);
    let ablation = world.json(&["study", "ablate", "snap", "--budget-share", "30%"]);
    world.set_env("RAYON_NUM_THREADS", "5");
    for name in ["trials.csv", "configs.csv", "tasks.csv"] {
        let text = world.read(&format!("shop/snap/{name}")).replace(',', ";").replace('.', ",");
        let (header, rows) = text.split_once('\n').unwrap();
        let rows: Vec<&str> = rows.lines().rev().collect();
        world.write(
            &format!("shop/snap/{name}"),
            &format!(
                "\u{feff}Export\r\n\r\n{}\r\n{}\r\n;;\r\n",
                header.to_uppercase().replace('_', " "),
                rows.join("\r\n")
            ),
        );
    }
    select(&world, "1", &["--out", "b.json"]);
    assert_eq!(world.read("shop/a.json"), world.read("shop/b.json"));
    assert_eq!(world.json(&["study", "ablate", "snap", "--budget-share", "30%"]), ablation);
    assert_eq!(
        column(&ablation["selectors"], "name"),
        ["random", "cheapest", "median", "deltaselect", "joint"]
    );
    assert_eq!(ablation["design"], "efforts");
}

#[test]
fn the_scan_keeps_the_rankings_order_and_skips_what_does_not_fit() {
    let world = world();
    let everything = select(&world, "100", &[]);
    let ranking = world.json(&["study", "rank", "snap"]);
    assert_eq!(column(&everything["tasks"], "id"), column(&ranking["tasks"], "id"));
    for budget in [0.3, 0.65, 1.0] {
        let mut left = budget;
        let mut expected = everything["tasks"].as_array().unwrap().clone();
        expected.retain(|task| {
            let price = task["price_usd"].as_f64().unwrap();
            (price <= left).then(|| left -= price).is_some()
        });
        assert_eq!(
            column(&select(&world, &budget.to_string(), &[])["tasks"], "id"),
            column(&expected.clone().into(), "id")
        );
        assert_eq!(
            column(
                &select(&world, &(2.0 * budget).to_string(), &["--repetitions", "2"])["tasks"],
                "id"
            ),
            column(&expected.into(), "id")
        );
    }
    let precision = |place: usize| {
        everything["tasks"][place]["weight"].as_f64().unwrap()
            * ranking["tasks"][place]["residual_variance"].as_f64().unwrap()
    };
    assert!((precision(0) - precision(9)).abs() < 1e-12);
}

#[test]
fn constraints_hold_for_both_methods() {
    let world = world();
    for method in ["deltaselect", "joint"] {
        let first = select(&world, "1", &["--method", method])["tasks"][0]["id"]
            .as_str()
            .unwrap()
            .to_owned();
        let selection = select(
            &world,
            "1",
            &[
                "--method",
                method,
                "--exclude",
                &first,
                "--headroom",
                "0.2",
                "--max-per-repo",
                "1",
                "--holdout",
                "1",
            ],
        );
        let all = Value::from(
            [
                selection["tasks"].as_array().unwrap().clone(),
                selection["holdout"].as_array().unwrap().clone(),
            ]
            .concat(),
        );
        let repositories: std::collections::BTreeSet<String> =
            column(&all, "repository").iter().map(Value::to_string).collect();
        assert_eq!(repositories.len(), all.as_array().unwrap().len());
        assert!(
            !column(&all, "id").contains(&first.into())
                && column(&all, "target_mean").iter().all(|mean| mean.as_f64() <= Some(0.8))
        );
        assert!(
            selection["spend_usd"].as_f64() <= Some(1.0)
                && selection["detectable_difference"].is_null()
                    == selection["warnings"].to_string().contains("can never reach")
        );
    }
    assert_has(
        &select(&world, "100", &[])["warnings"],
        &["2 tasks are of the repository example/shop", "left to hold out: 0"],
    );
    let strong = world
        .yonabe(&["study", "select", "snap", "--target", "Eagle::HIGH", "--arm-budget", "$9"])
        .ok();
    assert_has(strong.stdout, &["No headroom", "never reach p < 0.05", "made up"]);
}

#[test]
fn agent_layers_selection_is_written_and_read() {
    let world = world();
    select(&world, "1", &["--out", "ours.json"]);
    select(&world, "1", &["--out", "theirs.json", "--format", "agent-layer"]);
    let theirs: Value = serde_json::from_str(&world.read("shop/theirs.json")).unwrap();
    let keys =
        |value: &Value| value.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ");
    assert_eq!(
        keys(&theirs),
        "schema schemaVersion snapshot selector estimatedPublishedSpendUsd manualExclusions tasks"
    );
    assert_eq!(keys(&theirs["tasks"][0]), "id repetitions weight calibration publishedMeanCostUsd");
    let project = |file| {
        world.yonabe(&["study", "power", "snap", "heron::low", "heron::high", "--selection", file])
    };
    assert_eq!(project("theirs.json").ok().stdout, project("ours.json").ok().stdout);
    for (pointer, value, cause) in [
        ("/schemaVersion", json!(3), "schemaVersion is 3"),
        ("/tasks/0/weight", json!(0.9), "add up to 1"),
        ("/selector/budgetUsd", json!(0.1), "budget of 0.1"),
    ] {
        let mut broken = theirs.clone();
        *broken.pointer_mut(pointer).unwrap() = value;
        world.write("shop/broken.json", &broken.to_string());
        assert_has(project("broken.json").error(), &["broken.json", cause]);
    }
}

#[test]
fn deepswes_file_and_job_folders_rank_like_the_same_trials_in_a_csv() {
    let world = world();
    world.remove("shop/snap/configs.csv");
    world.remove("shop/snap/meta.json");
    let mut deepswe = vec![];
    for row in rows(&world) {
        let (model, effort) = row[1].split_once("::").unwrap();
        let number = |place: usize| row[place].parse::<f64>().unwrap();
        let passed = number(3);
        let total = number(4);
        let cost = number(5);
        let name = format!("{}__{model}{effort}{}", row[0], row[2]);
        let rewards = json!({
            "reward": f64::from(passed == total), "f2p_passed": passed, "f2p_total": total,
            "p2p_passed": 3, "p2p_total": 3,
        });
        let trial = json!({
            "task_name": format!("org/{}", row[0]), "trial_name": name,
            "config": {"agent": {"kwargs": {"reasoning_effort": effort}}},
            "agent_info": {"name": "codex", "model_info": {"name": model}},
            "agent_result": {"cost_usd": cost}, "verifier_result": {"rewards": rewards},
        });
        world.write(&format!("shop/jobs/{model}-{effort}/{name}/result.json"), &trial.to_string());
        deepswe.push(json!({
            "trial_name": name, "task_name": row[0], "model": model, "reasoning_effort": effort,
            "included_in_score": true, "errored": false, "score_value": rewards["reward"],
            "f2p_passed": passed, "f2p_total": total, "cost_usd": cost,
        }));
    }
    deepswe.push(json!({
        "trial_name": "x", "task_name": "sitemap", "model": "eagle", "reasoning_effort": "low",
        "included_in_score": false,
    }));
    world.write("shop/trials.json", &json!({"rows": deepswe}).to_string());
    world.write("shop/jobs/eagle-low/result.json", r#"{"n_total_trials": 34}"#);
    for (name, more) in [
        ("crash", json!({"verifier_result": {"rewards": {"reward": -1}}})),
        ("error", json!({"exception_info": {"exception_type": "X"}})),
    ] {
        let mut trial = json!({
            "task_name": "sitemap", "trial_name": name,
            "config": {"agent": {"model_name": "eagle", "kwargs": {"reasoning_effort": "low"}}},
            "agent_info": {"name": "codex"},
        });
        trial.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        world.write(&format!("shop/jobs/eagle-low/{name}/result.json"), &trial.to_string());
    }

    let slopes = |ranking: &Value| {
        let mut slopes: Vec<String> = column(&ranking["tasks"], "slope")
            .iter()
            .map(|slope| format!("{:.9}", slope.as_f64().unwrap()))
            .collect();
        slopes.sort();
        slopes
    };
    let rank = |snapshot| world.json(&["study", "rank", snapshot]);
    let csv = rank("snap");
    let file = rank("trials.json");
    let jobs = rank("jobs");
    assert_eq!((slopes(&file), &jobs["tasks"]), (slopes(&csv), &csv["tasks"]));
    assert_eq!(file["snapshot"]["excluded"], json!({"not_included_in_score": 1}));
    assert_eq!(jobs["snapshot"]["excluded"], json!({"errored": 1, "verifier_crashed": 1}));
    assert_has(
        world.yonabe(&["study", "rank", "snap"]).stdout,
        &["Full scores were derived", "every recorded test passed"],
    );
    assert!(
        world.json(&["study", "rank", "jobs", "--metric", "p2p"])["tasks"][0]["slope"].is_null()
    );
    assert_ne!(slopes(&world.json(&["study", "rank", "jobs", "--metric", "all"])), slopes(&csv));
    assert_has(
        world.yonabe(&["study", "rank", "snap", "--metric", "all"]).error(),
        &["no p2p_passed"],
    );
}

#[test]
fn incomplete_cells_are_left_out_and_counted() {
    let world = world();
    let text = world.read("shop/snap/trials.csv");
    let (header, rest) = text.split_once('\n').unwrap();
    let rest: Vec<&str> = rest.lines().skip(4).collect();
    let flawed = "audit-log,sparrow::low,1,,5,1\naudit-log,sparrow::low,2,5,5,1\n\
             audit-log,sparrow::medium,1,5,5,\naudit-log,sparrow::high,3,5,5,1";
    world.write("shop/snap/trials.csv", &format!("{header}\n{flawed}\n{}", rest.join("\n")));
    let ranking = world.json(&["study", "rank", "snap"]);
    assert_eq!(
        ranking["snapshot"]["excluded"],
        json!({
            "beyond_a_complete_cell": 1, "in_incomplete_cells": 1, "invalid_cost": 1,
            "no_result": 1,
        })
    );
    assert_eq!(
        column(&ranking["tasks"], "complete_configs").iter().filter(|cells| **cells == 10).count(),
        1
    );
}

#[test]
fn one_pass_or_fail_run_a_cell_of_unrelated_models_works_throughout() {
    let world = world();
    let single = rows(&world).into_iter().filter(|row| row[2] == "1");
    let line = |row: Vec<String>| {
        format!(
            "{},{},1,{},1,{}\n",
            row[0],
            row[1].replace("::", "-"),
            u8::from(row[3] == row[4]),
            row[5]
        )
    };
    world.write(
        "shop/one/trials.csv",
        &format!(
            "task,config,trial,f2p_passed,f2p_total,cost_usd\n{}",
            single.map(line).collect::<String>()
        ),
    );
    let best = &world.json(&["study", "rank", "one"])["tasks"][0];
    assert!(best["p05"] == best["p95"] && best["p05"].as_f64() > Some(0.5));
    for method in ["deltaselect", "joint"] {
        let selection = world.json(&[
            "study",
            "select",
            "one",
            "--target",
            "heron-low",
            "--arm-budget",
            "4",
            "--method",
            method,
        ]);
        assert!(selection["detectable_difference"].as_f64() > Some(0.0));
    }
    let ablation = world.json(&["study", "ablate", "one", "--budget-share", "0.3"]);
    assert_eq!(ablation["design"], "models");
    assert!(
        ablation["selectors"][4]["rmse_pp"].as_f64() < ablation["zero_rmse_pp"].as_f64(),
        "{ablation:#}"
    );

    // With a cell missing from every task, each pair still has the tasks that both ran.
    let text = world.read("shop/one/trials.csv");
    let holed = text.lines().enumerate().filter(|(row, _)| row % 11 != 5);
    world.write(
        "shop/one/trials.csv",
        &holed.map(|(_, line)| format!("{line}\n")).collect::<String>(),
    );
    let holed = world.json(&["study", "ablate", "one", "--budget-share", "0.3"]);
    assert_eq!([&holed["tasks"], &holed["snapshot"]["absent_cells"]], [16, 18]);
    assert!(
        holed["selectors"][4]["rmse_pp"].as_f64() < holed["zero_rmse_pp"].as_f64(),
        "{holed:#}"
    );
}

#[test]
fn a_fault_in_trials_json_is_named() {
    let world = World::new();
    let row = json!({
        "trial_name": "a", "task_name": "t", "model": "m", "included_in_score": true,
        "f2p_passed": 1, "f2p_total": 2, "cost_usd": 1,
    });
    for (key, value, message) in [
        ("cost_usd", json!(-1), "row 1: cost_usd is -1"),
        ("f2p_total", json!(null), "no row has `f2p_total`"),
    ] {
        let mut row = row.clone();
        row[key] = value;
        world.write("shop/trials.json", &json!({"rows": [row]}).to_string());
        assert_has(
            world.yonabe(&["study", "rank", "trials.json"]).error(),
            &["trials.json", message],
        );
    }
}

#[test]
fn bad_input_names_file_row_and_remedy() {
    let world = world();
    let text = world.read("shop/snap/trials.csv");
    for (row, parts) in [
        ("sitemap,eagle::low,3,9,8,1", ["f2p_passed is 9, above f2p_total (8)", "swapped"]),
        ("sitemap,eagle::low,3,8,8,-0.5", ["cost_usd is `-0.5`", "cannot be negative"]),
        ("audit-log,sparrow::low,2,1,8,1", ["duplicate of row 3", "delete one"]),
        ("sitemap,eagel::low,3,8,8,1", ["`eagel::low` is not in configs.csv", "`eagle::low`"]),
        ("sitemap,eagle::low,3,1.5,8,1", ["f2p_passed is `1.5`", "whole number"]),
    ] {
        world.write("shop/snap/trials.csv", &format!("{text}{row}\n"));
        assert_has(
            world.yonabe(&["study", "rank", "snap"]).error(),
            &[&["snap/trials.csv, row 386"], &parts[..]].concat(),
        );
    }
    world.write("shop/snap/trials.csv", &text.replace("f2p_total", "tests"));
    assert_has(
        world.yonabe(&["study", "rank", "snap"]).error(),
        &["trials.csv, row 1", "no column `f2p_total`"],
    );
    world.write("shop/snap/trials.csv", &text);
    for (target, budget, parts) in [
        ("heron::max", "1", ["no configuration", "heron::high, heron::low"]),
        ("heron::low", "0.001", ["buys no task", "the cheapest task costs $0.0"]),
    ] {
        assert_has(
            world
                .yonabe(&["study", "select", "snap", "--target", target, "--arm-budget", budget])
                .error(),
            &parts,
        );
    }
}

#[test]
fn a_tasks_name_stays_text_on_the_page_and_in_markdown() {
    let world = world();
    world.write(
        "shop/snap/trials.csv",
        &world.read("shop/snap/trials.csv").replace("sitemap", "<script>|x"),
    );
    let markdown =
        world.yonabe(&["study", "rank", "snap", "--html", "rank.html", "--markdown"]).ok().stdout;
    assert_has(markdown, &["| \\<script\\>\\|x |"]);
    let page = world.read("shop/rank.html");
    assert!(
        page.contains("&lt;script&gt;")
            && !page.contains("<script")
            && page.matches("<figure>").count() == 16
    );
}

#[test]
fn each_request_is_priced_at_its_days_rates() {
    let world = World::new();
    let table = example("prices.csv");
    let price = |day: &str, args: &str| {
        world.json(
            &[
                &["study", "price", &table, "--model", "gpt-5-6-luna", "--on", day],
                &args.split(' ').collect::<Vec<_>>()[..],
            ]
            .concat(),
        )
    };
    for (day, request, cost) in [
        ("2026-08-16", "--input 100000 --cached 80000 --written 0 --output 2000", "0.008000"),
        ("2026-08-15", "--input 100000 --cached 80000 --written 0 --output 2000", "0.040000"),
        ("2026-09-01", "--input 272000 --cached 200000 --written 0 --output 1000", "0.019600"),
        ("2026-09-01", "--input 300000 --cached 250000 --written 10000 --output 2000", "0.034600"),
        ("2026-09-01", "--input 100000 --cached 80000 --output 2000", "0.008500"),
    ] {
        assert_digits(&price(day, request)["cost_usd"], cost);
    }
    world.write(
        "shop/requests.csv",
        "input,cached,written,output\n272000,200000,0,1000\n\"100,000\",80000,0,2000\n",
    );
    assert_digits(&price("2026-09-01", "--requests requests.csv")["cost_usd"], "0.027600");
}
