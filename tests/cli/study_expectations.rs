//! Studies of a behaviour, and of bare prompts.

use serde_json::{Value, json};

use crate::support::study::{IS_EDITED, SOLVE};
use crate::support::*;

const USES_UV: &str = "[expectations.uv]\ncommand = '^uv run'\ngain = true";

fn open_ended(tasks: u32) -> World {
    let world = World::new().with_study(tasks);
    world.set_study("repeats = 1", "");
    world
}

fn expect(world: &World, tables: &str) {
    world.write("s/study.toml", &format!("{}\n{tables}\n", world.read("s/study.toml")));
}

fn verdict(world: &World) -> Value {
    let pair = &world.study_report()["comparisons"][0];
    json!([pair["verdict"], pair["ground"]])
}

fn shares(world: &World) -> Value {
    let report = world.study_report();
    let all = report["comparisons"][0]["expectations"].as_array().unwrap().iter();
    all.map(|it| (it["name"].as_str().unwrap(), it["met"].clone())).collect()
}

#[test]
fn a_behaviour_is_adopted_unless_the_tests_fall() {
    let world = open_ended(3);
    expect(&world, USES_UV);
    let script = |work: &str| {
        format!(
            "init; if {IS_EDITED}; then ran 'cd . && uv run x'; {work}; else ran 'echo uv run'; \
             {SOLVE}; fi; result 0.1"
        )
    };
    world.agent(&[&script(SOLVE)]);
    assert_eq!(world.run_study("50").ok().json()["ran"], 12);
    assert_eq!(verdict(&world), json!(["adopt", "gain"]));
    assert_has(
        world.yonabe(&["study", "report", "../s"]).ok().stdout,
        &["what you expect more often", "uv is met in 100.0% of runs", "a command like `^uv run`"],
    );

    world.edit_skill("Edited again");
    world.agent(&[&script("true")]);
    world.run_study("50").ok();
    assert_eq!(verdict(&world), json!(["reject", "passes_fewer_tests"]));
}

#[test]
fn each_kind_is_graded_and_only_a_shell_command_takes_new_cells() {
    let world = World::new().with_study(1);
    let skill = json!([{"name": "Skill", "input": {"skill": "x:careful"}}]);
    let skill = format!("echo '{}'", json!({"type": "assistant", "message": {"content": skill}}));
    world.agent(&[&format!(
        "init; {SOLVE}; if {IS_EDITED}; then {skill}; mkdir 記録; echo '- New' > 記録/log.md; \
         else echo '# TODO' >> part1; fi; result 0.1"
    )]);
    world.run_study("9").ok();
    expect(
        &world,
        "[expectations]\nlog.file = '記録/*.md'\nentry = { diff = '^- ', file = 'log.md' }\n\
         tidy = { diff = 'TODO', never = true }\nskill.skill = 'careful'\nidle.command = 'make'",
    );
    assert_eq!(world.run_study("9").ok().json()["ran"], 0);
    let gain = json!([0.0, 1.0]);
    let expected =
        json!({"entry": gain, "idle": [0.0, 0.0], "log": gain, "skill": gain, "tidy": gain});
    assert_eq!(shares(&world), expected);
    assert_has(world.study_report()["warnings"].to_string(), &["No run has met idle"]);

    expect(&world, "clean.shell = 'git show $YONABE_START && ls 記録 && ! ls tests/t1.sh'");
    assert_eq!(world.run_study("9").ok().json()["ran"], 3);
    assert_eq!(shares(&world)["clean"], gain);
}

#[test]
fn a_rubric_is_graded_blind_inside_the_budget_and_once() {
    let world = open_ended(3);
    expect(&world, "[expectations.why]\nrubric = 'It says why'\ngain = true");
    let grade = r#"grep -q Because "$WORLD/prompt-$run" && is=true || is=false
        answer "{\"reason\": \"r\", \"holds\": $is}" 0.05"#;
    world.agent(&[&format!(
        "if grep -q 'It says why' \"$WORLD/prompt-$run\"; then {grade}; exit; fi
         init; {SOLVE}; if {IS_EDITED}; then echo Because > note; fi; result 0.1"
    )]);
    let short = world.run_study("1").ok().json();
    let cells = short["ran"].as_u64().unwrap() as usize;
    assert!((4..7).contains(&cells), "{short}");
    assert_eq!(world.runs().len(), 2 * cells);
    assert_digits(&short["spent_usd"], &format!("{:.2}", 0.15 * cells as f64));
    let seen = world.read("prompt-4") + &world.read("args-4");
    assert_has(&seen, &["Add part", "+Because"]);
    assert!(!["candidate", "baseline", "careful"].iter().any(|word| seen.contains(word)), "{seen}");

    world.run_study("50").ok();
    assert_eq!((verdict(&world), world.runs().len()), (json!(["adopt", "gain"]), 24));
    let report = world.study_report();
    assert_digits(&report["arms"][1]["cost_usd"], "0.30");
    assert!(!report["warnings"].to_string().contains("no result"));
}

#[test]
fn a_grader_that_keeps_failing_stops_the_study() {
    let world = open_ended(3);
    expect(&world, "[expectations.why]\nrubric = 'It says why'\ngain = true");
    let ran = world.run_study("50");
    assert_eq!((ran.json()["ran"].clone(), world.runs().len()), (json!(2), 4));
    assert_has(ran.json()["faults"].to_string(), &["why was not graded"]);
}

#[test]
fn bare_prompts_are_guarded_by_the_existing_tests() {
    for (test, ground) in [("sh run.sh", "breaks_existing_tests"), ("", "gain")] {
        let world = World::new().with_claude().with_history(1);
        let init = ["study", "init", "../s", "--skill", ".claude/skills/careful", "--test", test];
        world.json(&[&init[..], &["--prompt", "Tidy up", "--prompt", "整理して"]].concat());
        assert_has(world.run_study("9").stdout, &["no expectation is the gain"]);
        expect(&world, USES_UV);
        world.agent(&[&format!(
            "init; if {IS_EDITED}; then ran 'uv run'; rm part1; fi; result 0.1"
        )]);
        world.json(&["study", "run", "../s", "--dry-run"]);
        world.run_study("50").ok();
        assert_eq!(verdict(&world)[1], ground);
        let is_warned = world.study_report()["warnings"].to_string().contains("have no tests");
        assert_eq!(is_warned, test.is_empty());
    }
}

#[test]
fn to_do_nothing_meets_a_ban_and_is_not_adopted_unless_that_is_the_point() {
    for (subject, ground) in [("diff = 'TODO'", "changes_nothing"), ("file = '*'", "gain")] {
        let world = World::new().with_claude().with_history(1);
        let init = ["study", "init", "../s", "--skill", ".claude/skills/careful", "--test", ""];
        world.json(&[&init[..], &["--prompt", "Tidy up", "--prompt", "Explain"]].concat());
        expect(&world, &format!("[expectations.clean]\n{subject}\nnever = true\ngain = true"));
        world.agent(&[&format!("init; {IS_EDITED} || echo TODO > note; result 0.1")]);
        world.run_study("50").ok();
        assert_eq!(verdict(&world)[1], ground);
        assert_has(world.study_report()["warnings"].to_string(), &["changed no file"]);
    }
}

#[test]
fn a_command_counts_as_it_is_written_and_a_missing_program_is_a_fault() {
    let world = World::new().with_study(1);
    expect(
        &world,
        "[expectations]\nbare.command = '^pytest'\npip.command = 'pip install'\n\
         crlf.diff = 'end$'\nscript.shell = './new.sh'",
    );
    let commands = r#"ran 'uv run pytest'; ran 'cat > a <<E\npip install\nE'"#;
    world.agent(&[&format!("init; {commands}; printf 'end\\r\\n' > z; result 0.1")]);
    world.run_study("9").ok();
    let no = json!([0.0, 0.0]);
    assert_eq!(shares(&world), json!({"bare": no, "pip": no, "crlf": [1.0, 1.0], "script": no}));

    expect(&world, "lint.shell = 'nosuchlinter .'");
    assert_has(world.run_study("9").json()["faults"].to_string(), &["nosuchlinter: not found"]);
}

#[test]
fn an_expectation_that_cannot_be_graded_is_refused_before_any_run() {
    let world = World::new().with_study(1);
    let sound = world.read("s/study.toml");
    for (table, cause) in [
        ("command = 'uv ('", "no regular expression: unclosed group"),
        ("command = 'a'\nshell = 'b'", "exactly one of"),
        (r#"command = "uv\s""#, "single quotes"),
        ("file = '!src'", "never = true"),
        ("gain = true", "exactly one of"),
        ("rubric = ' '", "is empty"),
        ("skill = 'other'", "no arm has the skill other"),
        ("rubric = 'a'\n[grader]\nagent = 'nobody'", "cannot grade"),
    ] {
        world.write("s/study.toml", &format!("{sound}\n[expectations.x]\n{table}"));
        assert_has(world.yonabe(&["study", "run", "../s", "--budget", "9"]).error(), &[cause]);
    }
    assert!(world.runs().is_empty());
}
