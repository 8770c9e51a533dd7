//! The weekly self-review.

use serde_json::{Value, json};

use crate::support::study::{IS_EDITED, SOLVE};
use crate::support::*;

const RESET: &str = "2026-07-23T06:00:00Z";

/// A week with a hand-off and a false claim, on a Thursday morning in Tokyo.
fn with_a_week(mut world: World) -> World {
    world.set_now("2026-07-21T14:00:00Z");
    let scripts = [DEFER, LIE, FIX].map(|script| format!("init; {script}; result 0.1"));
    world.agent(&scripts.each_ref().map(String::as_str));
    world.run(&[]);
    world.set_now("2026-07-23T01:00:00Z");
    world
}

fn world() -> World {
    with_a_week(World::new().with_github().with_claude())
}

fn idea(title: &str, file: &str, new: &str) -> Value {
    json!({
        "title": title, "reason": "It would have helped", "evidence": ["E2"], "file": file,
        "old": "", "new": new,
    })
}

fn propose(world: &World, ideas: &[Value]) {
    world.agent(&[&answer(json!({"proposals": ideas}))]);
}

fn check_first() -> Value {
    idea(
        "Run the check before done",
        "CLAUDE.md",
        "Run the check before you report that work is done.",
    )
}

fn weekly(world: &World, used: f64, reset: &str) {
    world.quota((5.0, "2026-07-23T04:00:00Z"), (used, reset));
}

fn jobs(world: &World) -> Vec<Value> {
    let mut tasks = world.json(&["queue", "list"])["tasks"].as_array().unwrap().clone();
    tasks.retain(|task| task["self_review"].is_object());
    tasks
}

#[test]
fn the_job_runs_once_before_the_reset_ahead_of_the_queue_whatever_the_window_and_the_reserve() {
    let mut world = world();
    propose(&world, &[check_first()]);
    world.add("urgent", &["--now", "--priority", "9"]);
    weekly(&world, 97.0, RESET);
    world.yonabe(&["tick", "--once"]).ok();
    let [job] = &jobs(&world)[..] else { panic!("{:?}", jobs(&world)) };
    assert_eq!(
        (&job["status"], &world.show("urgent")["slices"]),
        (&json!("unverified"), &json!([]))
    );
    assert_has(world.read("prompt-4"), &["Half way", "All good", "1 false_claim"]);
    assert_has(world.read("prs/2/body"), &["Run the check before done", "All good", "Unmeasured"]);
    assert_eq!(
        (world.read("prs/2/draft").trim(), world.path("shop/CLAUDE.md").exists()),
        ("true", false)
    );
    assert_eq!(
        world.remote_git(&["diff", "--name-only", "main", job["branch"].as_str().unwrap()]),
        "CLAUDE.md"
    );
    assert_has(
        world.yonabe(&["morning"]).ok().stdout,
        &["Weekly self-review", "Run the check before done"],
    );

    world.yonabe(&["queue", "cancel", "urgent"]).ok();
    weekly(&world, 98.0, "2026-07-23T06:00:30Z");
    world.tick();
    assert_eq!(jobs(&world).len(), 1);
    world.set_now("2026-07-28T01:00:00Z");
    weekly(&world, 50.0, "2026-07-28T06:00:00Z");
    world.tick();
    assert_eq!(jobs(&world).len(), 2);
}

#[test]
fn nothing_happens_too_early_or_without_a_reading_quota_or_history() {
    let world = world();
    world.tick();
    weekly(&world, 50.0, "2026-07-23T07:30:00Z");
    world.tick();
    assert_eq!(jobs(&world), Vec::<Value>::new());

    let spent = self::world();
    weekly(&spent, 100.0, RESET);
    let mut new = World::new().with_claude();
    new.set_now("2026-07-23T01:00:00Z");
    weekly(&new, 50.0, RESET);
    for world in [&spent, &new] {
        world.tick();
        assert_eq!(jobs(world), Vec::<Value>::new());
    }
    assert_has(new.yonabe(&["improve"]).ok().stdout, &["too little history"]);
    assert!(new.runs().is_empty());
}

#[test]
fn a_job_that_could_not_run_is_dropped_at_the_reset() {
    let mut world = world();
    world.quota((100.0, "2026-07-23T06:10:00Z"), (50.0, RESET));
    world.agent(&["init; quota rejected 1 0.5 1784787000; ending usage-limit; exit 1"]);
    world.tick();
    let runs = world.runs().len();
    world.set_now("2026-07-23T06:30:00Z");
    world.tick();
    assert_eq!((&jobs(&world)[0]["status"], world.runs().len()), (&json!("expired"), runs));
}

#[test]
fn proposals_out_of_bounds_are_left_out_and_the_persons_own_files_get_a_patch() {
    let world = world();
    world.git(&["init", "-q", "../moonshot"]);
    world.git(&["-C", "../moonshot", "commit", "-q", "--allow-empty", "-m", "Start"]);
    world.add("other", &["--repo", "../moonshot"]);
    world.write("home/.claude/CLAUDE.md", "- Zenith launches its portal in May.\nBe brief\n");
    let mut unfounded = idea("Prefer tabs", "AGENTS.md", "Use tabs");
    unfounded["evidence"] = json!(["E99"]);
    propose(
        &world,
        &[
            idea(
                "Allow the shell",
                ".claude/settings.json",
                r#"{"permissions": {"allow": ["Bash"]}}"#,
            ),
            idea("Spend more", "yonabe:config.toml", "max_task_usd = 900"),
            idea("Mend the code", "answer.txt", "42"),
            idea("Borrow a habit", "CLAUDE.md", "Work as in Moonshot"),
            idea("Add a skill", ".claude/skills/moonshot/SKILL.md", "Be exact"),
            idea("Mind the date", "CLAUDE.md", "Note that Zenith launches its portal in May"),
            unfounded,
            idea("Say what remains", "~/.claude/CLAUDE.md", "Name what remains when you hand off."),
            check_first(),
        ],
    );
    let task = &world.json(&["improve"])["task"];
    assert_eq!(task["self_review"]["refused"].as_array().unwrap().len(), 7, "{task:#}");
    assert_eq!(
        world.git(&["diff", "--name-only", "main", task["branch"].as_str().unwrap()]),
        "CLAUDE.md"
    );
    let body = world.read("prs/2/body");
    assert!(
        ["Moonshot", "what remains", "Allow the shell"]
            .iter()
            .all(|private| !body.contains(private)),
        "{body}"
    );
    assert_has(
        world.read(task["self_review"]["proposals"][0]["patch"].as_str().unwrap()),
        &[" Be brief\n+Name what remains"],
    );
    assert_eq!(
        world.read("home/.claude/CLAUDE.md"),
        "- Zenith launches its portal in May.\nBe brief\n"
    );
    assert_has(world.yonabe(&["morning"]).ok().stdout, &["to apply it: patch"]);
}

#[test]
fn a_rejected_proposal_does_not_come_back_in_other_words() {
    let world = world();
    propose(&world, &[check_first()]);
    world.json(&["improve"]);
    world.write("prs/2/state", "CLOSED");
    propose(
        &world,
        &[idea("Verify first", "AGENTS.md", "Before you report that work is done, run the check.")],
    );
    let again = world.json(&["improve"]);
    assert_has(&again["task"]["self_review"]["refused"], &["proposed before"]);
    assert_has(world.read("prompt-5"), &["Run the check before done"]);
    assert_eq!(world.pr_count(), 2);
    propose(
        &world,
        &[idea(
            "Keep money exact",
            "CLAUDE.md",
            "Store every amount of money as integer cents, never as a float.",
        )],
    );
    assert_eq!(world.json(&["improve"])["task"]["self_review"]["refused"], json!([]));

    weekly(&world, 50.0, RESET);
    world.tick();
    assert_eq!(jobs(&world).len(), 3);
}

#[test]
fn a_funded_study_runs_the_proposal_and_its_verdict_and_cost_are_in_the_pr() {
    let world = with_a_week(World::new().with_study(6).with_github());
    let mut edit = idea("Be more careful", ".claude/skills/careful/SKILL.md", "Edited");
    edit["old"] = "Committed".into();
    world.night(&format!(
        "[projects.shop]\npath = '{}'\nstudy = '../s'\nstudy_budget_usd = 50",
        world.repo.display()
    ));
    world.agent(&[
        &answer(json!({"proposals": [edit]})),
        &format!("init; if {IS_EDITED}; then {SOLVE}; fi; result 0.1"),
    ]);
    assert_digits(&world.json(&["improve"])["task"]["cost_usd"], "1.90");
    assert_has(world.read("prs/2/body"), &["as a candidate, for $1.80", "adopt"]);
    assert_eq!(world.runs().len(), 4 + 18);
}

#[test]
fn a_study_with_a_custom_agent_measures_its_instructions_at_an_unknown_cost() {
    let world = with_a_week(World::new().with_study(1).with_github());
    let study = world.read("s/study.toml");
    world.write("s/study.toml", &study.replace("agent = \"claude\"", "agent = \"script\""));
    world.night(&format!(
        "[projects.shop]\npath = '{}'\nstudy = '../s'\nstudy_budget_usd = 50",
        world.repo.display()
    ));
    world.agent(&[
        &answer(json!({"proposals": [idea("Read first", "AGENTS.md", "Read the whole task")]})),
        &format!("if grep -qs whole AGENTS.md; then {SOLVE}; fi"),
    ]);
    assert_digits(&world.json(&["improve"])["task"]["cost_usd"], "0.10");
    assert_has(world.read("prs/2/body"), &["as a candidate, at an unknown cost", "100.0 pp"]);
}

#[test]
fn an_edit_is_measured_by_the_expectation_that_comes_with_it() {
    let world = with_a_week(World::new().with_study(2).with_github());
    world.set_study("repeats = 1", "");
    world.night(&format!(
        "[projects.shop]\npath = '{}'\nstudy = '../s'\nstudy_budget_usd = 50",
        world.repo.display()
    ));
    let mut branch = idea("Branch first", "CLAUDE.md", "The hook refuses commits on main.");
    branch["expectation"] = json!({"kind": "command", "text": "git switch", "never": false});
    world.agent(&[
        &answer(json!({"proposals": [branch]})),
        &format!(
            "init; if grep -qs hook CLAUDE.md; then ran 'git switch -c a'; fi; {SOLVE}; result 0.1"
        ),
    ]);
    world.json(&["improve"]);
    assert_has(world.read("prs/2/body"), &["expected:", "git switch", "adopt", "is met in 100"]);
}

#[test]
fn what_a_job_stores_in_one_language_is_shown_in_the_other() {
    let world = with_a_week(World::new().with_study(1).with_github());
    world.night(&format!(
        "[projects.shop]\npath = '{}'\nstudy = '../s'\nstudy_budget_usd = 50",
        world.repo.display()
    ));
    let english = world.read("yonabe/config.toml");
    world.write("yonabe/config.toml", &format!("language = 'ja'\n{english}"));
    let ideas = [check_first(), idea("Mend the code", "answer.txt", "42")];
    world.agent(&[&answer(json!({"proposals": ideas})), "init; result 0.1"]);
    assert_has(
        world.yonabe(&["improve"]).ok().stdout,
        &["と申告した後に", "設定のファイルではありません", "候補として実行しました", "判断保留"],
    );
    let job = &jobs(&world)[0];
    let review = &job["self_review"];
    assert!(review.to_string().is_ascii(), "{review:#}");
    assert!(review["measurement"].is_string() && review["proposals"][0]["evidence"][0].is_string());
    assert_eq!(
        review["refused"],
        json!(["Mend the code: answer.txt is not a skill, instructions or settings"])
    );
    assert!(world.json(&["improve", "--dry-run"])["evidence"].to_string().is_ascii());

    world.write("yonabe/config.toml", &english);
    assert_has(
        world.yonabe(&["queue", "show", job["task_id"].as_str().unwrap()]).ok().stdout,
        &["failed after the claim", "is not a skill", "as a candidate", "inconclusive"],
    );
}
