//! `project add`. The suite against real programs has it with real test runners.

use serde_json::json;

use crate::support::*;

const WORKFLOW: &str = "shop/.github/workflows/ci.yml";

fn with_a_script(script: &str) -> World {
    let world = World::new();
    world.write("shop/run-tests.sh", script);
    world.write(WORKFLOW, "jobs:\n  test:\n    steps:\n      - run: sh run-tests.sh\n");
    world.commit("CI");
    world
}

#[test]
fn it_runs_and_saves_nothing_without_leave_and_then_run_needs_no_flag() {
    let world = with_a_script("touch \"$WORLD/ran\"; [ $(cat answer.txt) -ge 0 ]");
    let settings = world.read("yonabe/config.toml");
    assert_has(world.yonabe(&["project", "add"]).ok().stdout, &["sh run-tests.sh", "--yes"]);
    assert!(!world.path("ran").exists() && world.read("yonabe/config.toml") == settings);

    assert_eq!(world.json(&["project", "add", "--yes"])["saved"], true);
    assert!(world.read("yonabe/config.toml").starts_with(settings.trim_end()));
    assert_eq!(world.json(&["queue", "add", "Goal"])["check"], "sh run-tests.sh");
    assert_eq!(world.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn a_check_that_needs_an_uncommitted_file_is_not_saved() {
    let world = with_a_script("cat local.txt");
    world.write("shop/local.txt", "");
    let ran = world.yonabe(&["project", "add", "--yes"]);
    assert_has(ran.error(), &["local.txt", "nothing was saved", "--setup CMD"]);
    assert!(!world.read("yonabe/config.toml").contains("projects"));

    let added = world.json(&["project", "add", "--yes", "--setup", "touch local.txt"]);
    assert_eq!(
        json!([added["setup"], added["check"]]),
        json!(["touch local.txt", "sh run-tests.sh"])
    );
}

#[test]
fn a_check_of_the_persons_stays_until_they_ask_for_it_to_be_found_anew() {
    let world = with_a_script("true");
    world.json(&["project", "add", "--yes", "--check", "ls"]);
    assert_eq!(world.json(&["project", "add", "--yes"])["check"], "ls");
    assert_eq!(world.json(&["project", "add", "--yes", "--check", ""])["check"], "sh run-tests.sh");
    assert_eq!(world.read("yonabe/config.toml").matches("[projects.").count(), 1);
}

#[test]
fn with_nothing_to_go_by_it_says_what_to_type() {
    assert_has(World::new().yonabe(&["project", "add", "--yes"]).error(), &["--check CMD"]);
}

#[test]
fn it_says_why_a_manifest_is_of_no_use() {
    let world = World::new().with_github();
    let refusal = || world.yonabe(&["project", "add"]).error();
    world.write("shop/package.json", r#"{"scripts": {"test": "true",}}"#);
    assert_has(refusal(), &["commit and push them first"]);
    world.commit("A manifest");
    world.git(&["push", "-q", "origin", "main"]);
    assert_has(refusal(), &["package.json cannot be read: trailing comma at line 1"]);
    world.write("shop/package.json", r#"{"scripts": {"test": "jest"}}"#);
    world.git(&["commit", "-qam", "No comma"]);
    assert_has(refusal(), &["yours has more"]);

    let outside = world.yonabe(&["project", "add", "../bin"]).error();
    assert!(!outside.contains("--repo"), "{outside}");
}

#[test]
fn it_names_the_parts_that_it_passes_over() {
    let world = World::new();
    for part in 10..23 {
        world.write(&format!("shop/p{part}/go.mod"), "");
    }
    world.write("shop/api/Gemfile", "");
    world.write("shop/docs/Gemfile", "");
    world.commit("Parts");
    let found = world.json(&["project", "add"]);
    assert_has(&found["warnings"], &["may not run: api/Gemfile\"", "left out: (cd p22 &&"]);
}

#[test]
fn it_points_out_a_known_failure_that_has_gone() {
    let world = with_a_script("true");
    world.write("shop/.yonabe.toml", "known_failing = ['test_online']");
    let added = world.json(&["project", "add", "--yes"]);
    assert_has(&added["warnings"], &["out of known_failing: test_online"]);
}

#[test]
fn a_missing_program_is_named_with_no_word_of_a_task() {
    let said = with_a_script("no-such-runner").yonabe(&["project", "add", "--yes"]).error();
    assert_has(&said, &["`no-such-runner` is not installed"]);
    assert!(!said.contains("queue edit"), "{said}");
}

#[test]
fn it_warns_of_a_check_that_names_no_test_and_of_what_it_leaves_behind() {
    let world = with_a_script("touch cover.out ignored.out");
    world.write("shop/.gitignore", "ignored.out");
    world.commit("Ignore");
    let added = world.json(&["project", "add", "--yes", "--setup", "touch installed.out"]);
    let warnings = added["warnings"].to_string();
    assert_has(&warnings, &["names no test", "may commit it: cover.out\""]);
}

#[test]
fn what_the_repositorys_own_file_says_is_tried_and_not_copied() {
    let world = with_a_script("false");
    world.write("shop/.yonabe.toml", "setup = 'touch made'\ncheck = 'cat made'\n");
    assert_eq!(world.json(&["project", "add", "--yes"])["check"], "cat made");
    assert!(!world.read("yonabe/config.toml").contains("made"));
}

#[test]
fn a_failure_is_shown_by_its_last_lines() {
    let ran = with_a_script("n=1000; while [ $n -le 1100 ]; do echo $n; n=$((n+1)); done; false")
        .yonabe(&["project", "add", "--yes"]);
    assert_has(ran.error(), &["exit code 1", "…\n  1093\n", "1100\n", "check.log"]);
}

#[test]
fn init_saves_a_check_only_when_asked_to() {
    let world = with_a_script("true");
    assert_has(world.yonabe(&["init"]).ok().stderr, &["init --find-check"]);
    assert!(!world.read("yonabe/config.toml").contains("run-tests"));
    world.yonabe(&["init", "--find-check"]).ok();
    assert_has(world.read("yonabe/config.toml"), &["sh run-tests.sh"]);
}
