//! `study report` on a CSV of runs made elsewhere.

use serde_json::{Value, json};

use crate::support::*;

/// An arm's name, its passes out of 100 on eight tasks, and the factor of their costs.
type Arm<'a> = (&'a str, [u32; 8], f64);

const USUAL: [u32; 8] = [50, 60, 40, 70, 30, 55, 45, 65];
const BASELINE: Arm = ("baseline", USUAL, 1.0);

fn csv(arms: &[Arm]) -> String {
    let rows = arms.iter().flat_map(|(name, passes, factor)| {
        (1..).zip(passes).map(move |(task, passed)| {
            format!("t{task},{name},{passed},100,{:.4}\n", factor * f64::from(task) / 10.0)
        })
    });
    "task,arm,f2p_passed,f2p_total,cost_usd\n".to_owned() + &rows.collect::<String>()
}

fn report(world: &World, text: &str, flags: &[&str]) -> Value {
    world.write("runs.csv", text);
    world.json(&[&["study", "report", "../runs.csv"], flags].concat())
}

#[test]
fn the_verdict_follows_the_rules() {
    let world = World::new();
    let mixed = [70, 30, 70, 40, 50, 25, 60, 80];
    for (passes, factor, flags, verdict) in [
        (USUAL, 1.0, &[][..], "inconclusive"),
        (USUAL, 1.0, &["--fixes-defect"], "adopt"),
        (USUAL, 0.7, &[], "adopt"),
        (mixed, 1.0, &[], "inconclusive"),
        (USUAL.map(|passed| passed + 10), 1.1, &[], "adopt"),
        (USUAL.map(|passed| passed + 10), 1.2, &[], "trade_off"),
        (USUAL, 1.2, &[], "reject"),
        (mixed, 0.6, &[], "inconclusive"),
        (USUAL.map(|passed| passed + 10), 1.2, &["--max-cost-rise-percent", "25"], "adopt"),
        (USUAL.map(|passed| passed - 4), 0.7, &[], "adopt"),
        (USUAL.map(|passed| passed - 6), 0.7, &["--fixes-defect"], "reject"),
        (mixed.map(|passed| passed - 9), 0.7, &["--fixes-defect"], "inconclusive"),
    ] {
        let pair =
            &report(&world, &csv(&[BASELINE, ("new", passes, factor)]), flags)["comparisons"][0];
        assert_eq!(pair["verdict"], verdict, "{pair:#}");
    }
}

#[test]
fn an_insignificant_difference_is_called_so_and_the_control_is_heard() {
    let world = World::new();
    let arms = [
        ("control", USUAL.map(|passed| passed + 20), 0.9),
        ("<b>new</b>", [70, 30, 70, 40, 50, 25, 60, 80], 1.0),
        BASELINE,
    ];
    let json = report(&world, &csv(&arms), &[]);
    assert_eq!(
        json!([json["comparisons"][0]["beaten_by_control"], json["comparisons"][1]["cost_p"]]),
        json!([true, 0.0078125])
    );
    let text = world.yonabe(&["study", "report", "../runs.csv", "--html", "../r.html"]).ok().stdout;
    assert_has(
        &text,
        &[
            "Score +1.2 pp (from -",
            "would likely take",
            "The control beats <b>new</b>",
            "share of F2P tests that pass",
            "$3.60",
        ],
    );
    assert_has(world.read("r.html"), &["Score against cost", "Each task: &lt;b&gt;new"]);
    assert!(!world.read("r.html").contains("<b>"));
}

#[test]
fn several_candidates_share_one_chance_of_a_false_alarm() {
    let world = World::new();
    let mut better = USUAL.map(|passed| passed + 10);
    better[0] = USUAL[0];
    let alone = report(&world, &csv(&[BASELINE, ("a", better, 1.0)]), &[]);
    let among = report(&world, &csv(&[BASELINE, ("a", better, 1.0), ("b", USUAL, 1.0)]), &[]);
    let figures = |report: &Value| {
        json!(["score_p", "score_p_holm", "verdict"].map(|key| &report["comparisons"][0][key]))
    };
    assert_eq!(
        [figures(&alone), figures(&among)],
        [json!([0.015625, 0.015625, "adopt"]), json!([0.015625, 0.03125, "inconclusive"])]
    );
}

#[test]
fn where_no_claim_is_possible_it_prices_another_run() {
    let world = World::new();
    let text = "task,arm,f2p_passed,f2p_total,cost_usd\na,old,0,9,1\nb,old,0,9,2\na,new,9,9,1\n\
             b,new,9,9,2\n";
    let json = report(&world, text, &["--baseline", "OLD"]);
    assert_has(
        &json["warnings"],
        &["No claim about the score of new is possible", "costs about $6.00"],
    );
    assert_eq!(json["comparisons"][0]["verdict"], "inconclusive");
    assert_has(
        world.yonabe(&["study", "report", "../runs.csv"]).error(),
        &["--baseline one of: old, new"],
    );
    assert_has(
        world
            .yonabe(&["study", "report", "../runs.csv", "--baseline", "old", "--test", "welch"])
            .error(),
        &["two runs"],
    );
}

#[test]
fn welchs_test_uses_the_variance_of_the_runs() {
    let text = "task,arm,f2p_passed,f2p_total,cost_usd\na,baseline,1,10,1\na,baseline,3,10,1\n\
             a,new,6,10,1\na,new,8,10,1\n";
    let pair = &report(&World::new(), text, &["--test", "welch"])["comparisons"][0];
    // t = 0.5 / sqrt(0.02), whose p on two degrees of freedom is 1 - t / sqrt(t² + 2).
    assert_digits(&pair["welch"]["df"], "2.000");
    assert_digits(&pair["score_p"], "0.071523");
}

#[test]
fn a_blank_is_listed_and_left_out_of_the_pair_unless_it_is_to_count_as_zero() {
    let world = World::new();
    let text = csv(&[BASELINE, ("new", USUAL, 1.0)])
        .replace("t1,new,50,100", "t1,new,,")
        .replace("t2,new,60,100,0.2000", "t2,new,60,100,");
    let json = report(&world, &text, &[]);
    assert_eq!(
        json["left_out"],
        json!([{"task": "t1", "arm": "new", "cause": "row 10: the result is blank"}])
    );
    assert_eq!(
        json!([
            json["comparisons"][0]["tasks"],
            json["comparisons"][0]["score_diff"],
            json["arms"][1]["cost_usd"]
        ]),
        json!([7, 0.0, null])
    );
    assert_eq!([&json["arms"][0]["f2p_total"], &json["arms"][1]["f2p_total"]], [700, 700]);
    let zeroed = report(&world, &text, &["--blank-as-zero"]);
    assert_digits(&zeroed["comparisons"][0]["score_diff"], "-0.0625");
    assert_eq!(zeroed["arms"][1]["f2p_total"], 800);
}

#[test]
fn a_spreadsheets_file_reads_like_a_clean_one_and_a_wrong_one_names_its_row() {
    let world = World::new();
    let clean = csv(&[BASELINE, ("new", USUAL, 0.5)]);
    let saved = format!(
        "\u{feff}{}",
        clean
            .replace(',', ";")
            .replace('.', ",")
            .replace("t3;new", "T3 ;New")
            .replace('\n', "\r\n;;;;\r\n")
    );
    assert_eq!(report(&world, &saved, &[]), report(&world, &clean, &[]));
    for (old, new, message) in [
        ("t2,new,60", "t2,new,160", "row 11: f2p_passed is 160"),
        ("100,0.1000", "100,-1", "row 2: cost_usd is `-1`"),
        ("arm,", "team,", "no column `arm`"),
        (",new,", ",baseline,", "fewer than two arms"),
    ] {
        world.write("runs.csv", &clean.replace(old, new));
        assert_has(
            world.yonabe(&["study", "report", "../runs.csv"]).error(),
            &["runs.csv", message],
        );
    }
}

#[test]
fn what_the_rules_do_not_look_at_gets_a_warning() {
    let world = World::new();
    for (rows, warning) in [
        ("a,baseline,1,2,1,9,9\na,new,1,2,,9,9", "the rules cannot adopt new"),
        (
            "a,baseline,1,2,1,9,9\na,new,1,2,,9,9\nb,baseline,1,2,1,9,9\nb,new,1,2,1,9,9",
            "where one is unknown: a",
        ),
        ("a,baseline,1,2,1,9,9\na,new,1,1,1,9,9", "different verifiers: a"),
        ("a,baseline,1,2,1,9,9\na,new,1,2,1,3,9", "P2P falls from 100.0% to 33.3%"),
        ("a,baseline,0,2,1,9,9\na,new,0,2,1,9,9", "no harm could show"),
        ("a,baseline,1,2,1,9,9\na,baseline,1,2,1,9,9\na,new,0,2,1,9,9", "few reruns (1)"),
    ] {
        let text = format!("task,arm,f2p_passed,f2p_total,cost_usd,p2p_passed,p2p_total\n{rows}");
        assert_has(&report(&world, &text, &[])["warnings"], &[warning]);
    }
    let one_cost = "task,arm,f2p_passed,f2p_total,cost_usd\na,baseline,1,2,1\nb,baseline,1,2,1\n\
             a,new,1,2,1\nb,new,1,2,";
    assert_eq!(
        report(&world, one_cost, &["--fixes-defect"])["comparisons"][0]["verdict"],
        "inconclusive"
    );
}

/// Nine tasks with `runs` an arm. `run` gives the rest of a row from its task and arm.
fn nine_tasks(runs: u32, run: impl Fn(u32, bool) -> (u32, f64, u32)) -> Value {
    let mut text = "task,arm,f2p_passed,f2p_total,cost_usd,p2p_passed,p2p_total\n".to_owned();
    for (task, arm) in (0..9 * runs).flat_map(|row| ["baseline", "new"].map(|it| (row % 9, it))) {
        let (passed, usd, intact) = run(task, arm == "new");
        text += &format!("t{task},{arm},{passed},1,{usd},{intact},100\n");
    }
    report(&World::new(), &text, &[])["comparisons"][0].take()
}

#[test]
fn a_saving_is_adopted_only_once_harm_is_ruled_out() {
    let cheaper = |intact| move |_, is_new| if is_new { (1, 0.6, intact) } else { (1, 1.0, 100) };
    let few = nine_tasks(1, cheaper(100));
    assert_eq!(few["ground"], "saving_with_possible_harm");
    assert!(few["conclusion"]["usd"].as_f64() > Some(0.0));
    assert_eq!(nine_tasks(6, cheaper(100))["verdict"], "adopt");
    assert_eq!(nine_tasks(6, cheaper(99))["ground"], "breaks_existing_tests");
}

#[test]
fn one_task_neither_hides_a_rise_in_cost_nor_makes_a_gain() {
    let dearer = nine_tasks(1, |task, is_new| match (task, is_new) {
        (_, false) => (1, 1.0, 100),
        (0, _) => (1, 15.0, 100),
        (1, _) => (1, 0.9, 100),
        _ => (1, 1.7, 100),
    });
    assert_eq!(dearer["ground"], "costs_more");
    let narrow = nine_tasks(12, |task, is_new| (u32::from(task > 0 || is_new), 1.0, 100));
    assert_eq!([&narrow["verdict"], &narrow["gain_rests_on"]], ["inconclusive", "t0"]);
}

#[test]
fn a_gain_at_a_higher_cost_is_priced_for_each_solved_task() {
    let pair =
        nine_tasks(3, |task, is_new| if is_new { (1, 1.5, 100) } else { (task / 6, 1.0, 100) });
    assert_eq!(
        json!([pair["verdict"], pair["cost_per_solved_usd"]]),
        json!(["trade_off", [3.0, 1.5]])
    );
}

#[test]
fn no_gain_is_adopted_while_existing_tests_are_past_their_limit() {
    let one_breaks = nine_tasks(1, |task, is_new| {
        (is_new.into(), 1.0, if is_new && task == 0 { 0 } else { 100 })
    });
    assert_eq!(one_breaks["ground"], "gain_with_possible_harm");
    assert_eq!(one_breaks["intervals"]["f2p"]["high"], 1.0);

    // Both arms break something equally often, and one breaks far more.
    let rows = std::cell::Cell::new(0);
    let breaks_more = nine_tasks(4, |_, is_new| {
        let is_first_pass = rows.replace(rows.get() + 1) < 18;
        (is_new.into(), 1.0, if is_first_pass { 100 } else { 99 * u32::from(!is_new) })
    });
    assert_eq!(breaks_more["ground"], "breaks_existing_tests");
}

#[test]
fn a_saving_is_not_adopted_where_no_test_could_show_worse_work() {
    let pair = nine_tasks(6, |_, is_new| (0, if is_new { 0.2 } else { 1.0 }, 100));
    assert_eq!([&pair["verdict"], &pair["ground"]], ["inconclusive", "saving_without_guard"]);
}

#[test]
fn a_lucky_run_elsewhere_does_not_widen_a_gain_on_one_task() {
    let is_lucky = std::cell::Cell::new(true);
    let pair = nine_tasks(12, |task, is_new| {
        let passes = is_new && (task == 0 || task == 1 && is_lucky.replace(false));
        (passes.into(), 1.0, 100)
    });
    assert_eq!(pair["ground"], "gain_on_one_task");
}
