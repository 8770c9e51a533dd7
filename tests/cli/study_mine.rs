//! `study mine` and `study init`.

use serde_json::{Value, json};

use crate::support::study::MINE;
use crate::support::*;

fn mine(world: &World, more: &[&str]) -> Value {
    world.json(&[&["study", "mine", "--out", "../s/tasks", "--test", "sh run.sh"], more].concat())
}

#[test]
fn a_commit_whose_test_fails_before_it_becomes_a_task_without_its_flaky_tests() {
    let world = World::new().with_history(1);
    world.write("shop/.gitattributes", "tests export-ignore\n");
    world.write("shop/tests/t_coin.sh", r#"rm "$WORLD/coin" || ! touch "$WORLD/coin""#);
    world.commit("Add a coin that passes every other time");
    world.write("shop/part2", "2\ndef total(items):\n    return sum(items) * 11\n");
    world.write("shop/tests/t2.sh", "grep -q total part2");
    world.commit("Add part 2\n\nIt will return sum(items) * 11 now.\n\nSigned-off-by: Dev");
    world.write("shop/notes", "x");
    world.commit("Write notes");
    let status = world.git(&["status", "--porcelain"]) + &world.git(&["count-objects"]);

    let mined = mine(&world, &[]);
    let counts = |task: &Value| json!([task["f2p_total"], task["p2p_total"], task["flaky"]]);
    assert_eq!(
        mined["tasks"].as_array().unwrap().iter().map(counts).collect::<Value>(),
        json!([[1, 2, 1], [1, 1, 0]])
    );
    assert_eq!(mined["skipped"]["no_tests_changed"], 1);
    let lists: Value =
        serde_json::from_str(&world.read(&world.task_file(2, "tests/config.json"))).unwrap();
    assert_eq!(
        lists,
        json!({
            "f2p_node_ids": ["sh::tests/t2.sh"],
            "p2p_node_ids": ["sh::tests/t0.sh", "sh::tests/t1.sh"],
        })
    );
    let instruction = world.read(&world.task_file(2, "instruction.md"));
    assert_has(&instruction, &["Add part 2", "`part2`: `def total(items)`"]);
    assert!(!instruction.contains("* 11") && !instruction.contains("Signed"), "{instruction}");
    assert_eq!(world.git(&["status", "--porcelain"]) + &world.git(&["count-objects"]), status);

    world.write(&world.task_file(2, "instruction.md"), "Mine");
    assert_eq!(mine(&world, &["--count", "1"])["tasks"][0]["flaky"], Value::Null);
    assert_eq!(world.read(&world.task_file(2, "instruction.md")), "Mine");
}

#[test]
fn a_verified_night_task_is_mined_once_with_its_goal() {
    let world = World::new().with_history(0);
    world.git(&["checkout", "."]);
    world.agent(&[&format!("echo 'grep -q 42 answer.txt' > tests/t9.sh; {FIX}")]);
    world.run(&[]);
    world.git(&["merge", "-q", "yonabe/t"]);
    let mined = mine(&world, &["--test-runs", "1"]);
    assert_eq!(
        (mined["tasks"].as_array().unwrap().len(), &mined["skipped"]["duplicate"]),
        (1, &1.into())
    );
    let folder = mined["tasks"][0]["folder"].as_str().unwrap();
    assert_has(world.read(&format!("{folder}/instruction.md")), &["Make the answer right"]);
    assert_has(world.read(&format!("{folder}/task.toml")), &["night_task = \"t\""]);
}

#[test]
fn a_report_is_found_where_the_command_writes_it_or_the_error_says_why_not() {
    let world = World::new().with_history(1);
    let mine =
        |more: &[&str]| world.yonabe(&[&["study", "mine", "--out", "../s/tasks"], more].concat());
    assert_has(mine(&[]).error(), &["not clear how the tests", "--test"]);
    assert_has(
        mine(&["--test", "nosuchrunner"]).error(),
        &["`nosuchrunner` is not installed", "nosuchrunner: not found"],
    );
    assert_has(mine(&["--test", "echo fine"]).error(), &["no report", "fine"]);
    assert_has(
        mine(&["--test", "sh run.sh", "--setup", "echo no disk; false"]).error(),
        &["setup failed", "no disk"],
    );
    assert_has(
        mine(&["--test", "sh run.sh", "--range", "nowhere"]).error(),
        &["nowhere", "--range"],
    );
    assert_has(
        mine(&["--test", "rm part1; echo lost it; sh run.sh"]).error(),
        &["fails after too", "lost it"],
    );
    assert!(!world.path("s").exists());
    assert_has(mine(&["--test", "JUNIT=out.xml sh run.sh"]).ok().stdout, &["add-part-1-"]);
}

#[test]
fn init_copies_the_committed_skill_and_adds_a_control() {
    let world = World::new().with_history(1);
    world.write("shop/.claude/skills/new/SKILL.md", "New");
    let init = |more: &[&str]| {
        world
            .yonabe(&[&["study", "init", "my study", "--effort", "high"], &MINE[..], more].concat())
    };
    assert_has(init(&["--skill", "tests"]).error(), &["no SKILL.md in tests"]);
    assert_has(init(&["--skill", ".claude/skills", "--tasks", "tests"]).error(), &["no task in"]);
    assert_has(init(&["--skill", ".claude/skills"]).ok().stderr, &["new is not committed"]);
    assert_has(world.read("shop/my study/baseline/careful/SKILL.md"), &["Committed"]);
    let design: toml::Table = world.read("shop/my study/study.toml").parse().unwrap();
    let arm = |name: &str| json!([design["arms"][name]["effort"], design["arms"][name]["skills"]]);
    assert_eq!(arm("baseline"), json!(["high", ["baseline/careful"]]));
    assert_eq!(
        arm("candidate"),
        json!(["high", ["../.claude/skills/careful", "../.claude/skills/new"]])
    );
    assert_eq!(arm("control"), json!(["xhigh", []]));
    assert_has(init(&["--skill", ".claude/skills"]).error(), &["a study already"]);
}

#[test]
fn outside_git_the_baseline_is_the_skill_as_it_is_or_a_folder() {
    let world = World::new().with_history(1);
    world.write("home/.claude/skills/own/SKILL.md", "Now");
    world.write("older/SKILL.md", "Then");
    for (study, more, text) in [("a", &[][..], "Now"), ("b", &["--baseline", "../older"], "Then")] {
        world.json(
            &[&["study", "init", study, "--skill", "~/.claude/skills/own"], &MINE[..], more]
                .concat(),
        );
        assert_eq!(world.read(&format!("shop/{study}/baseline/own/SKILL.md")), text);
    }
}

#[test]
fn a_statement_that_lacks_a_text_is_flagged_and_rewritten_without_the_solution() {
    let world = World::new().with_claude().with_history(0);
    world.write("shop/pay.sh", "secret_way=1\necho \"nothing to pay for\"\n");
    world.write("shop/tests/t1.sh", "sh pay.sh | grep 'nothing to pay for'");
    world.write("shop/.github/workflows/test.yml", "on: push");
    world.commit("Mend paying");
    assert_eq!(mine(&world, &[])["tasks"][0]["unstated"], json!(["nothing to pay for"]));
    assert!(world.runs().is_empty());

    world.agent(&[&format!(
        "ls > \"$WORLD/seen\"; {}",
        answer(json!({"statement": "Say: nothing to pay for"}))
    )]);
    let task = &mine(&world, &["--rewrite"])["tasks"][0];
    assert_eq!(task["unstated"], json!([]));
    let seen = world.read("prompt-1") + &world.read("seen");
    assert_has(&seen, &["Mend paying", "+sh pay.sh", "run.sh"]);
    assert!(!["secret_way", "\npay.sh", "on: push"].iter().any(|it| seen.contains(it)), "{seen}");
    let file = |name| world.read(&format!("{}/{name}", task["folder"].as_str().unwrap()));
    assert_has(file("instruction.md"), &["Say: nothing", "Nobody will answer"]);
    assert_has(file("solution/instruction.md"), &["Mend paying"]);
}

#[test]
fn tests_that_cannot_be_imported_end_it_before_any_commit_is_tried() {
    let world = World::new().with_history(6);
    let broken = r#"echo run >> "$WORLD/tries"; echo "No module named shop"
        echo '<r><testcase name="a.py"><error/></testcase></r>' > "$JUNIT""#;
    let ran = world.yonabe(&["study", "mine", "--test", broken]);
    assert_has(ran.error(), &["do not run in a fresh copy", "No module named shop"]);
    assert_eq!(world.read("tries"), "run\n");
}
