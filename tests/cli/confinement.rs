//! The reviewer, the brief, the weekly job and memory's grading are held as a slice is.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

const WITHHELD: [&str; 6] = [
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "HOMEBREW_GITHUB_API_TOKEN",
    "SSH_AUTH_SOCK",
    "GIT_ASKPASS",
    "ANTHROPIC_API_KEY",
];
/// Withheld too, but for `night.pass_env`.
const PASSED: &str = "SSH_AGENT_PID";
const SETTINGS: &str = "pass_env = ['SSH_AGENT_PID']";
const SAVE_ENVIRONMENT: &str = "env > \"$WORLD/seen\"";
/// Waits for a child of its own. Should nothing end them, they go with the world.
const HANG: &str = r#"init; while [ -d "$WORLD" ]; do sleep 1; done &
    echo $! > "$WORLD/child"; echo $$ > "$WORLD/agent"; touch "$WORLD/started"; wait"#;

#[derive(Clone, Copy)]
enum Role {
    Reviewer,
    Brief,
    WeeklyJob,
}

impl Role {
    /// A world in which this role's agent plays `script`, and then gives a valid answer.
    fn world(self, script: &str) -> World {
        let world = with_secrets(World::new().with_github());
        let fix = format!("init; {FIX}; result 0.1");
        match self {
            Self::Reviewer => {
                world.agent(&[&fix]);
                world.reviewer(&format!("{script}; {}", findings(&[])));
                world.add("t", &["--now"]);
            }
            Self::Brief => world.agent(&[&format!("{script}; {}", answer(brief()))]),
            Self::WeeklyJob => {
                // It needs a week's evidence. Without a push, any PR is the job's.
                world.night("push = false");
                let before = [DEFER, LIE].map(|script| format!("init; {script}; result 0.1"));
                world.agent(&[&before[0], &before[1], &fix]);
                world.run(&[]);
                world.night(SETTINGS);
                world.agent(&[&format!("{script}; {}", answer(proposals()))]);
            }
        }
        world
    }

    fn command(self) -> &'static [&'static str] {
        match self {
            Self::Reviewer => &["tick"],
            Self::Brief => &["brief", "Make the answer right"],
            Self::WeeklyJob => &["improve"],
        }
    }
}

fn brief() -> Value {
    json!({
        "criteria": [{"text": "It is 42", "normal": ["42"], "edge": ["042"], "failure": ["41"]}],
        "check": CHECK,
        "questions": [],
        "tests": {
            "existing": ["tests/check.sh"], "are_enough": true, "why": "", "to_cover": "",
            "command": CHECK,
        },
    })
}

fn proposals() -> Value {
    json!({"proposals": [{
        "title": "Check first", "reason": "It would have helped", "evidence": ["E1"],
        "file": "CLAUDE.md", "old": "", "new": "Run the check",
    }]})
}

fn with_secrets(world: World) -> World {
    let mut world = world.with_claude().with_env(PASSED, "dummy");
    WITHHELD.iter().for_each(|name| world.set_env(name, "dummy"));
    world.night(SETTINGS);
    world
}

#[track_caller]
fn assert_nothing_withheld_was_seen(world: &World) {
    let seen = world.read("seen");
    let was_seen = |name: &&str| seen.lines().any(|line| line.starts_with(&format!("{name}=")));
    let names: Vec<&str> = WITHHELD.into_iter().chain([PASSED]).filter(was_seen).collect();
    assert_eq!(names, [PASSED]);
}

fn tasks(world: &World) -> Vec<Value> {
    world.json(&["queue", "list"])["tasks"].as_array().unwrap().clone()
}

fn gets_no_withheld_variable(role: Role) {
    let world = role.world(SAVE_ENVIRONMENT);
    world.yonabe(role.command()).ok();
    assert_nothing_withheld_was_seen(&world);
}

fn cannot_change_the_queue(role: Role) {
    let changes = [
        "queue add More --id added --check true --repo \"$WORLD/shop\" --at 2099-01-01",
        "queue edit other --priority 9",
        "done --task other --summary Done",
        "queue cancel other",
    ];
    let attempt = |change| format!("'{YONABE}' --json {change} >> \"$WORLD/answers\"");
    let world = role.world(&changes.map(attempt).join("; "));
    world.add("other", &["--at", "2099-01-01"]);
    let before = world.show("other");
    world.yonabe(role.command()).ok();

    let answers = world.read("answers");
    let kinds: Vec<Value> = serde_json::Deserializer::from_str(&answers)
        .into_iter::<Value>()
        .map(|answer| answer.unwrap()["error"]["kind"].clone())
        .collect();
    assert_eq!(kinds, ["refused"; 4]);
    assert_eq!(world.show("other"), before);
    assert!(tasks(&world).iter().all(|task| task["task_id"] != "added"));
}

/// Has `stop` end the role's command while its agent runs.
fn stopped(role: Role, stop: impl FnOnce(&World, u32)) -> World {
    let world = role.world(HANG);
    let mut command = world.spawn(role.command());
    world.wait_for_file("started");
    stop(&world, command.id());
    wait_until("the command to end", || command.try_wait().unwrap().is_some());
    for process in ["agent", "child"] {
        assert!(!is_alive(&world.path(process)), "the {process} lives on");
    }
    assert_eq!(world.pr_count(), 0);
    world
}

fn stops_on_cancel(role: Role) {
    let mut id = String::new();
    let world = stopped(role, |world, _| {
        let running = world.json(&["queue", "list", "--status", "running"]);
        id = running["tasks"][0]["task_id"].as_str().unwrap().into();
        world.json(&["queue", "cancel", &id]);
    });
    world.tick();
    assert_eq!((&world.show(&id)["status"], world.pr_count()), (&json!("cancelled"), 0));
}

#[test]
fn the_reviewer_gets_no_withheld_variable() {
    gets_no_withheld_variable(Role::Reviewer);
}

#[test]
fn the_reviewer_cannot_change_the_queue() {
    cannot_change_the_queue(Role::Reviewer);
}

#[test]
fn the_reviewer_stops_on_cancel() {
    stops_on_cancel(Role::Reviewer);
}

#[test]
fn the_brief_gets_no_withheld_variable() {
    gets_no_withheld_variable(Role::Brief);
}

#[test]
fn the_brief_cannot_change_the_queue() {
    cannot_change_the_queue(Role::Brief);
}

#[test]
fn the_brief_stops_on_a_signal() {
    for stop in [Signal::INT, Signal::TERM] {
        let world = stopped(Role::Brief, |_, pid| signal(pid, stop));
        assert_eq!((tasks(&world).len(), world.runs().len()), (0, 1));
    }
}

#[test]
fn the_weekly_job_gets_no_withheld_variable() {
    gets_no_withheld_variable(Role::WeeklyJob);
}

#[test]
fn the_weekly_job_cannot_change_the_queue() {
    cannot_change_the_queue(Role::WeeklyJob);
}

#[test]
fn the_weekly_job_stops_on_cancel() {
    stops_on_cancel(Role::WeeklyJob);
}

/// A world in which the agent has graded one turn.
fn graded() -> World {
    let world = with_secrets(World::new());
    world.night(&format!("{SETTINGS}\n[memory]\nuse_llm_evaluation = true"));
    world.agent(&[&format!(
        "{SAVE_ENVIRONMENT}; init; quota allowed 0.25 0.5 4000000000; say '[2]'; result 0.01"
    )]);
    let talk = world.talk("a");
    talk.say("Make the header sticky");
    talk.edit("a.css", "static", "sticky");
    talk.end();
    assert_eq!(world.experience("a.css")["grade"], 2.0);
    world
}

#[test]
fn grading_gets_no_withheld_variable() {
    assert_nothing_withheld_was_seen(&graded());
}

#[test]
fn grading_records_its_quota_readings() {
    let quota = &graded().json(&["status"])["quota"];
    let used = ["five_hour", "seven_day"].map(|window| quota[window]["used_percent"].as_f64());
    assert_eq!(used, [Some(25.0), Some(50.0)]);
}
