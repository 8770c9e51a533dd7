//! A study with no set number of repeats: pairs, early stops, the control and what a budget buys.

use serde_json::{Value, json};

use crate::support::study::{IS_EDITED, MINE, SOLVE};
use crate::support::*;

fn with_a_skill(tasks: u32) -> World {
    let world = World::new().with_claude().with_history(tasks);
    let init = ["study", "init", "../s", "--skill", ".claude/skills/careful"];
    world.json(&[&init[..], &MINE[..]].concat());
    world
}

fn runs_by_arm(world: &World) -> Value {
    world.study_report()["arms"].as_array().unwrap().iter().map(|it| it["runs"].clone()).collect()
}

#[test]
fn a_clear_gain_stops_it_and_only_then_does_the_control_run() {
    let world = with_a_skill(3);
    world.agent(&[&format!("init; if {IS_EDITED}; then {SOLVE}; fi; result 0.5")]);
    let short = world.yonabe(&["study", "run", "../s", "--budget", "2.4"]).ok().stdout;
    assert_has(short, &["candidate: inconclusive", "Score +100.0 pp"]);
    assert_eq!(runs_by_arm(&world), json!([2, 2]));

    let ran = world.run_study("100").ok().json();
    assert_eq!(json!([ran["stop"], ran["complete"]]), json!(["decided", true]));
    assert_eq!(runs_by_arm(&world), json!([6, 6, 6]));
    assert_eq!(world.run_study("100").ok().json()["ran"], 0);

    let text = world.yonabe(&["study", "report", "../s", "--html", "../r.html"]).ok().stdout;
    assert_has(text, &["candidate: adopt, as it does", "The worst that is not ruled out"]);
    let diff = world.study_report()["cells"][0]["diff"].as_str().unwrap().to_owned();
    assert!(std::path::Path::new(&diff).exists());
    assert_eq!(world.read("r.html").matches("change.patch\">diff</a>").count(), 18);
}

#[test]
fn with_no_difference_it_stops_early_and_goes_on_when_run_again() {
    let world = with_a_skill(1);
    world.agent(&[&format!("init; {SOLVE}; result 0.5")]);
    let ran = world.run_study("8.5").ok().json();
    assert_eq!(json!([ran["stop"], ran["ran"], ran["complete"]]), json!(["futile", 6, true]));
    world.json(&["study", "run", "../s", "--budget", "3.5", "--control"]);
    assert_eq!(runs_by_arm(&world), json!([4, 4, 2]));
}

#[test]
fn a_dry_run_says_what_the_budget_can_find_at_the_prices_of_an_earlier_agent() {
    let world = with_a_skill(2);
    let dry = |budget| world.json(&["study", "run", "../s", "--dry-run", "--budget", budget]);
    assert_eq!(dry("2")["reach"]["smallest_effect_pp"], Value::Null);
    let reach = dry("200")["reach"].take();
    assert_eq!(reach["passes"], 100);
    // (2.47 + 0.84) × √(2 × 0.15 / 200), and the first look at which that is under 0.2.
    assert_digits(&reach["smallest_effect_pp"], "12.8");
    assert_eq!(reach["prices"][0], json!({"effect_pp": 20.0, "passes": 48, "usd": 96.0}));

    world.agent(&["init; result 0.125"]);
    world.json(&["study", "run", "../s", "--budget", "10", "--repeats", "1"]);
    world.set_study("cell_minutes = 30", "cell_minutes = 20");
    let anew = dry("0.5");
    assert_eq!(json!([anew["cost_usd"], anew["arms"][0]["basis"]]), json!([0.5, "recorded"]));
}

#[test]
fn instructions_are_studied_against_their_committed_version() {
    let world = World::new().with_claude().with_history(1);
    world.write("shop/CLAUDE.md", "Be brief\n");
    world.git(&["add", "CLAUDE.md"]);
    world.git(&["commit", "-qm", "Instruct"]);
    world.write("shop/CLAUDE.md", "Be thorough\n");
    world.json(&[&["study", "init", "../s", "--instructions", "CLAUDE.md"], &MINE[..]].concat());
    world.agent(&[r#"init; cp CLAUDE.md "$WORLD/saw-$run"; result 0.1"#]);
    world.json(&["study", "run", "../s", "--budget", "10", "--repeats", "1"]);
    assert_eq!([world.read("saw-1"), world.read("saw-2")], ["Be brief\n", "Be thorough\n"]);
}

#[test]
fn instructions_stay_in_their_places_and_bring_what_they_import() {
    for given in ["CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md"] {
        let world = World::new().with_claude().with_history(1);
        world.write("shop/CLAUDE.md", "See @AGENTS.md. Ask @somebody\n");
        world.write("shop/AGENTS.md", "Old\n");
        world.write("shop/.claude/CLAUDE.md", "Inner\n");
        world.git(&["add", "*.md"]);
        world.git(&["commit", "-qm", "Instruct"]);
        world.write("shop/AGENTS.md", "New @docs/規則.md\n");
        world.write("shop/docs/規則.md", "Rules\n");
        world.json(&[&["study", "init", "../s", "--instructions", given], &MINE[..]].concat());
        world.agent(&[
            r#"init; cat CLAUDE.md AGENTS.md docs/* .claude/*.md > "$WORLD/saw-$run"; result 0.1"#,
        ]);
        world.json(&["study", "run", "../s", "--budget", "10", "--repeats", "1"]);
        let inner = if given.starts_with('.') { "Inner\n" } else { "" };
        let saw = |rest| format!("See @AGENTS.md. Ask @somebody\n{rest}{inner}");
        assert_eq!(world.read("saw-1"), saw("Old\n"));
        assert_eq!(world.read("saw-2"), saw("New @docs/規則.md\nRules\n"));

        world.set_study("files.\"AGENTS.md\"", "files.\"../AGENTS.md\"");
        assert_has(world.run_study("10").stdout, &["not a path inside the repository"]);
    }
}

#[test]
fn no_money_goes_to_a_run_that_cannot_finish_or_have_a_partner() {
    let world = World::new().with_study(3);
    world.agent(&["init; result 1"]);
    assert_eq!(world.run_study("2.6").ok().json()["ran"], 2);
    assert_eq!(world.run_study("2").json()["halt"]["needs_usd"], 2.5);

    world.agent(&["init; ending budget"]);
    for _ in 0..2 {
        assert_eq!(world.run_study("2.5").json()["halt"]["needs_usd"], 5.0);
        assert_eq!(world.runs().len(), 3);
    }
}

#[test]
fn after_a_small_update_a_few_fresh_runs_decide_whether_the_cells_are_kept() {
    let world = World::new().with_study(4);
    let run_under = |version: &str| {
        world.write("version", &format!("{version} (stand-in)\n"));
        world.edit_skill(version);
        world.json(&["study", "freeze", "../s"]);
        world.run_study("50").ok().json()["ran"].clone()
    };
    let is_mixed = || world.study_report()["warnings"].to_string().contains("versions 2.1.358");
    assert_eq!(run_under("2.1.358"), 12);
    assert_eq!(run_under("2.1.359"), 3 + 4);
    assert_eq!(run_under("2.1.371"), 3 + 4);
    assert!(is_mixed());
    assert_eq!(world.run_study("50").ok().json()["ran"], 0);

    world.agent(&["init; result 0.1"]);
    assert_eq!(run_under("2.1.372"), 12);
    assert!(!is_mixed());
    world.agent(&["init; result 0.3"]);
    assert_eq!(run_under("2.1.373"), 12);
    assert_eq!(run_under("2.2.0"), 12);
}

#[test]
fn the_next_candidate_skips_the_tasks_that_told_nothing() {
    let world = World::new().with_study(8);
    world.set_study("repeats = 1", "repeats = 2");
    let is_possible = r#"! grep -q 'Add part 3' "$WORLD/prompt-$run""#;
    world.agent(&[&format!("init; if {IS_EDITED} && {is_possible}; then {SOLVE}; fi; result 0.1")]);
    world.set_study("fixes_defect = false", "fixes_defect = true");
    world.json(&["study", "run", "../s", "--budget", "50"]);
    assert_eq!(world.study_report()["comparisons"][0]["tasks"], 7);
    world.edit_skill("Edited again");
    let forecast = world.json(&["study", "run", "../s", "--dry-run"]);
    assert_has(forecast["warnings"].to_string(), &["left out", "add-part-3-"]);
    assert_eq!(forecast["missing"], 12);
    world.set_study("rotate_", "drop_uninformative = false\nrotate_");
    assert_eq!(world.json(&["study", "run", "../s", "--dry-run"])["missing"], 14);
}
