//! `study run` on the local back end, with a stand-in for claude.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::study::{IS_EDITED, SOLVE};
use crate::support::talk::episode;
use crate::support::*;

#[test]
fn a_study_runs_to_a_verdict_and_pays_for_no_cell_twice() {
    let world = World::new().with_study(6);
    world.agent(&[&format!("init; if {IS_EDITED}; then {SOLVE}; fi; result 0.1")]);
    let dry = world.json(&["study", "run", "../s", "--dry-run"]);
    assert_eq!(
        json!([dry["missing"], dry["arms"][0]["basis"], dry["faults"]]),
        json!([18, "assumed", []])
    );
    assert!(world.runs().is_empty() && !world.path("s/state.json").exists());

    let ran = world.run_study("10").ok().json();
    assert_eq!(json!([ran["ran"], ran["complete"]]), json!([18, true]));
    assert_digits(&ran["spent_usd"], "1.80");
    let report = world.study_report();
    let baseline = &report["arms"][0];
    let pair = &report["comparisons"][0];
    assert_eq!(
        json!([baseline["runs"], baseline["f2p_passed"], baseline["failure_reasons"]]),
        json!([12, 0, {"no_change": 12}])
    );
    assert_eq!(
        json!([pair["verdict"], report["calibrated"], baseline["rerun_noise"]]),
        json!(["adopt", false, 0.0])
    );
    assert_digits(&baseline["cost_usd"], "0.60");
    assert_digits(&pair["score_diff"], "1.000");

    world.git(&["commit", "-qam", "Keep the edit"]);
    assert_eq!(world.run_study("10").ok().json()["spent_usd"], 0.0);
    world.edit_skill("Worse");
    assert_has(&world.study_report()["warnings"], &["candidate has changed since"]);
    let dry = world.json(&["study", "run", "../s", "--dry-run"]);
    assert_eq!(json!([dry["missing"], dry["arms"][1]["basis"]]), json!([6, "recorded"]));
    assert_digits(&dry["cost_usd"], "0.60");
    assert_eq!(world.run_study("10").ok().json()["ran"], 6);
    assert_eq!(world.study_report()["comparisons"][0]["verdict"], "inconclusive");

    assert_eq!(world.json(&["study", "export", "../s"])["trials"], 24);
    assert_eq!(world.json(&["study", "rank", "../s/snapshot"])["snapshot"]["configurations"], 3);
}

#[test]
fn all_that_could_affect_a_cell_makes_it_new_and_nothing_else_does() {
    let world = World::new().with_study(2);
    let ran = || world.run_study("10").ok().json()["ran"].as_u64().unwrap();
    assert_eq!(ran(), 6);
    world.write("s/rules.md", "Be brief");
    world.write("s/settings.json", r#"{"outputStyle": "plain"}"#);
    for (old, new, cells) in [
        ("[arms.candidate]", "[arms.renamed]", 0),
        ("effort = \"medium\"", "effort = \"low\"", 2),
        ("memory = false", "instructions = 'rules.md'", 2),
        ("instructions = 'rules.md'", "settings = 'settings.json'", 2),
        ("settings = 'settings.json'", "", 0),
        ("repeats = 1", "repeats = 2", 2),
        ("repeats = 2", "repeats = 1", 0),
        ("cell_minutes = 30", "cell_minutes = 20", 6),
    ] {
        world.set_study(old, new);
        assert_eq!(ran(), cells, "{new}");
    }
    world.write(&world.task_file(1, "instruction.md"), "Add part 1\nCarefully.");
    assert_eq!(ran(), 3);
    world.write("shop/.claude/skills/careful/notes.txt", "More");
    assert_eq!(ran(), 2);
}

#[test]
fn an_arm_sees_no_history_no_hidden_test_and_none_of_the_repositorys_skills() {
    let world = World::new().with_env("GH_TOKEN", "secret").with_study(2);
    world.write("s/rules.md", "Be brief");
    world.set_study("memory = false", "instructions = 'rules.md'");
    world.agent(&[r#"init; { git log --all --format=%s; ls -A . tests; cat CLAUDE.md
        grep -r Committed .; } > "$WORLD/saw-$run"
        echo true > tests/t1.sh; echo true > tests/t2.sh; result 0.1"#]);
    world.run_study("10").ok();
    let saw = world.read("saw-1");
    assert!(
        saw.starts_with("Start\n.:") && !saw.contains("t1.sh") && !saw.contains("Committed"),
        "{saw}"
    );
    assert_has(world.read("saw-2"), &["Be brief"]);
    assert!(!world.read("env-1").contains("GH_TOKEN") && !world.read("env-1").contains("/s/"));
    assert_eq!(world.study_report()["arms"][0]["f2p_passed"], 0);
    assert_eq!(
        world
            .path("yonabe/cells")
            .read_dir()
            .unwrap()
            .flatten()
            .filter(|entry| entry.path().is_dir())
            .count(),
        0
    );
}

#[test]
fn no_cell_starts_that_the_budget_cannot_cover() {
    let world = World::new().with_study(2);
    let refused = world.run_study("0.2");
    assert_eq!(
        (refused.code, &refused.json()["halt"]["reason"], world.runs().len()),
        (Some(1), &"budget".into(), 0)
    );
    world.agent(&["init; result 0.3"]);
    let partly = world.run_study("1").ok().json();
    assert_eq!(json!([partly["ran"], partly["missing"]]), json!([2, 4]));
    assert_eq!([1, 2].map(|run| world.agent_flag(run, "--max-budget-usd")), ["1", "0.7"]);

    // Cut off by the rest of the budget, it is no result. By the cell's own cap, it is one.
    world.agent(&["init; ending budget"]);
    assert_eq!(world.run_study("1").json()["missing"], 4);
    assert_eq!(world.run_study("10").ok().json()["missing"], 0);
    assert_eq!(
        world.study_report()["arms"][1]["failure_reasons"],
        json!({"out_of_budget": 1, "no_change": 1})
    );
}

#[test]
fn a_fault_is_never_a_score_and_the_next_run_tries_again() {
    let world = World::new().with_study(2);
    let fault = |script: &str, cause: &str, runs: usize| {
        let before = world.runs().len();
        world.agent(&[script]);
        let ran = world.run_study("20");
        assert_has(&ran.json()["faults"][0]["cause"], &[cause]);
        assert_eq!((ran.code, world.runs().len() - before), (Some(1), runs), "{script}");
        assert_has(&world.study_report()["left_out"], &[cause]);
    };
    fault("init; ending 401", "cannot log in", 1);
    fault("init; echo 'out of memory' >&2; kill -9 $$", "out of memory", 4);
    fault("init default; sleep 600", "permission mode", 1);
    fault(r#"init; touch "$WORLD/no-runner"; result 0.1"#, "even with the task's own solution", 2);
    assert_eq!(world.yonabe(&["study", "run", "../s", "--dry-run"]).code, Some(1));
    world.remove("no-runner");
    assert_eq!(world.study_report()["arms"][0]["score"], Value::Null);
    fault(
        &format!("if {IS_EDITED}; then plugin=; init; sleep 600; fi; init; result 0.1"),
        "careful did not load",
        2,
    );

    world.agent(&["init; touch broken; result 0.1"]);
    assert_eq!(world.run_study("10").ok().json()["ran"], 5);
    let report = world.study_report();
    assert_eq!(
        json!([
            report["arms"][1]["build_failures"],
            report["arms"][1]["score"],
            report["left_out"]
        ]),
        json!([2, 0.0, []])
    );
}

#[test]
fn it_resumes_after_ctrl_c_and_after_a_crash_without_paying_again_for_finished_work() {
    let world = World::new().with_study(1);
    let quick = format!("init; {SOLVE}; result 0.1");
    let slow = r#"init; echo $$ > "$WORLD/pid"; exec sleep 600"#;
    let start = || world.spawn(&["study", "run", "../s", "--budget", "10"]);
    world.agent(&[&quick, slow]);
    let child = start();
    world.wait_for_file("pid");
    assert_has(world.run_study("10").stdout, &["being run already"]);
    signal(child.id(), Signal::INT);
    assert_has(Ran::wait(child).stdout, &["Cells run: 1", "interrupted"]);

    // This time it is killed while the tests run.
    world.remove("pid");
    let hang = r#"echo '[ -f "$WORLD/pid" ] || { echo $$ > "$WORLD/pid"; exec sleep 600; }' |
        cat - run.sh > new; mv new run.sh"#;
    world.agent(&[&format!("{hang}; {quick}"), &quick]);
    let child = start();
    world.wait_for_file("pid");
    signal(child.id(), Signal::KILL);
    Ran::wait(child);
    let resumed = world.run_study("10").ok().json();
    assert_eq!(
        json!([resumed["ran"], resumed["spent_usd"], world.runs().len()]),
        json!([2, 0.1, 4])
    );
    assert!(!is_alive(&world.path("pid")));
    assert_has(&world.study_report()["warnings"], &["Up to $5.00 more"]);
    assert_eq!(world.study_report()["arms"][0]["f2p_passed"], 2);
}

#[test]
fn tonight_it_keeps_to_the_window_a_usage_limit_the_allowance_and_its_budget() {
    let mut world = World::new().with_study(2);
    world.night("max_night_usd = 1\nkeep_awake = false");
    world.set_now("2026-07-20T19:00:00+09:00");
    world.json(&["study", "run", "../s", "--budget", "3", "--tonight"]);
    assert_has(world.yonabe(&["status"]).ok().stdout, &["runs at night"]);
    world.tick();
    assert!(world.runs().is_empty());

    let reset = "2026-07-21T02:00:00+09:00".parse::<jiff::Timestamp>().unwrap().as_second();
    world.agent(&[
        &format!("init; quota rejected 1 0.1 {reset}; ending usage-limit"),
        "init; result 0.3",
    ]);
    for (now, runs) in [
        ("20T22:00", 1),
        ("20T23:00", 1),
        ("21T02:15", 3),
        ("21T03:00", 3),
        ("21T22:00", 5),
        ("22T22:00", 7),
    ] {
        assert!(world.notifications().is_empty());
        world.set_now(&format!("2026-07-{now}:00+09:00"));
        world.tick();
        assert_eq!(world.runs().len(), runs, "{now}");
    }
    assert_has(&world.notifications()[0], &["the study s has ended", "candidate: inconclusive"]);
    assert_eq!(world.json(&["study", "cancel", "../s"])["cancelled"], false);
}

#[test]
fn the_rules_and_the_verifiers_are_frozen() {
    let world = World::new().with_study(1);
    world.run_study("10").ok();
    world.set_study("fixes_defect = false", "fixes_defect = true");
    assert_has(world.run_study("10").ok().stderr, &["follows the frozen ones"]);
    assert_eq!(world.study_report()["comparisons"][0]["verdict"], "inconclusive");

    world.write(&world.task_file(1, "tests/more"), "");
    assert_has(world.run_study("10").stdout, &["needs a new freeze", "the verifier of add-part-1"]);
    assert_eq!(world.study_report()["needs_new_freeze"][0]["reason"], "verifier_changed");
    world.json(&["study", "freeze", "../s"]);
    assert_eq!(world.run_study("10").ok().json()["ran"], 3);
    let report = world.study_report();
    assert_eq!(report["comparisons"][0]["verdict"], "adopt");
    assert_has(&report["warnings"], &["rules were changed after"]);
}

#[test]
fn noise_above_the_effect_allows_more_runs_and_no_other_candidate() {
    let world = World::new().with_study(2);
    world.agent(&[&format!("init; if [ $run = 4 ] || [ $run = 5 ]; then {SOLVE}; fi; result 0.1")]);
    world.run_study("10").ok();
    assert_eq!(world.study_report()["needs_new_freeze"][0]["reason"], "noise_exceeds_effect");
    assert_eq!(world.json(&["study", "run", "../s", "--budget", "10", "--repeats", "2"])["ran"], 2);
    world.edit_skill("Again");
    assert_has(world.run_study("10").stdout, &["noise between reruns exceeds"]);
    world.json(&["study", "freeze", "../s"]);
    assert_eq!(world.run_study("10").ok().json()["ran"], 2);
}

#[test]
fn a_holdout_is_swapped_in_and_exposes_a_gain_that_was_tuned() {
    let world = World::new().with_study(7);
    world.set_study("rotate_holdout_every = 5", "rotate_holdout_every = 2");
    world.agent(&[&format!("init; if {IS_EDITED}; then {SOLVE}; rm -f part7; fi; result 0.1")]);
    for (edit, cells, verdict) in [(1, 18, "adopt"), (2, 6, "adopt"), (3, 7, "inconclusive")] {
        world.edit_skill(&format!("Edited {edit}"));
        assert_eq!(world.run_study("10").ok().json()["ran"], cells);
        let pair = &world.study_report()["comparisons"][0];
        assert_eq!(
            (&pair["verdict"], pair["per_task"].to_string().contains("part-7")),
            (&verdict.into(), edit == 3)
        );
    }
    world.edit_skill("Edited 4");
    assert_has(world.run_study("10").stdout, &["vanishes on the hold-out"]);
}

#[test]
fn an_arms_memory_has_nothing_newer_than_the_task_and_learns_nothing() {
    let world = World::new().with_env("GIT_COMMITTER_DATE", "2026-07-10T00:00:00Z").with_study(1);
    let dated = |command: &str, day: &str| {
        let mut line = episode(
            "Add part 1. Make this change in the repository in the current folder",
            command,
            true,
        );
        line["timestamp"] = format!("2026-07-{day}T00:00:00Z").into();
        line
    };
    world.import_episodes([dated("make older", "09"), dated("make newer", "11")]);
    world.set_study("memory = false", "memory = true");
    world.run_study("10").ok();
    assert!(!world.read("prompt-1").contains("make older"));
    assert!(
        world.read("prompt-2").contains("make older")
            && !world.read("prompt-2").contains("make newer")
    );
    assert_eq!(
        (world.experiences().len(), &world.json(&["memory", "stats"])["lookups"]),
        (2, &0.into())
    );
    world.import_episodes([dated("make later", "08")]);
    assert_eq!(world.run_study("10").ok().json()["ran"], 0);
}

#[test]
fn what_is_wrong_with_a_study_is_named_before_anything_is_spent() {
    let world = World::new().with_study(1);
    let clean = world.read("s/study.toml");
    for (old, new, message) in [
        ("repeats = 1", "repeat = 1", "nearest valid key is `repeats`"),
        ("[arms.baseline]", "[arms.first]", "needs [arms.baseline]"),
        ("agent = \"claude\"", "agent = \"other\"", "arms.candidate.agent"),
        ("skills/careful", "skills/gone", "holds no SKILL.md"),
        ("holdout = []", "holdout = ['add-part']", "the nearest is `add-part-1"),
        ("memory = false", "settings = 'study.toml'", "give a JSON file"),
        ("backend = \"local\"", "backend = \"harbor\"", "install harbor"),
    ] {
        world.set_study(old, new);
        assert_has(world.run_study("10").stdout, &[message]);
        world.write("s/study.toml", &format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    }
    assert_has(&world.json(&["study", "run", "../s", "--dry-run"])["warnings"], &["Too few tasks"]);
    world.write(
        &world.task_file(1, "tests/test.sh"),
        "apt-get install -y x; echo 1 > /logs/verifier/reward.txt",
    );
    assert_has(world.run_study("10").stdout, &["needs a container"]);
    assert!(world.runs().is_empty());
}
