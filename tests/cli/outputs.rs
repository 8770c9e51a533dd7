//! The main outputs, whole and in both languages.

use serde_json::json;

use crate::support::snapshot::Snapshots;
use crate::support::*;

const EVENING: &str = "2026-07-20T19:00:00+09:00";
/// Friday noon, in Unix time.
const RESET: u32 = 1784862000;

/// Each task's id, goal and flags, in the order in which they run.
const TASKS: [(&str, &str, &str); 8] = [
    ("verified", "Make the answer right", " --dod 'It is 42' --by 08:00"),
    ("second-try", "Mend the total", " --difficulty hard"),
    ("question", "ログイン画面を直す", ""),
    ("stopped", "Speed up the search", ""),
    ("unverified", "Tidy the notes", " --kind refactor"),
    ("reviewed", "Explain the answer", " --model opus --effort high"),
    ("parked", "Rotate the keys", ""),
    ("expired", "Write the release notes", " --at 07:30 --by 07:40"),
];

fn slice(script: &str) -> String {
    format!("init; quota allowed 0.1 0.2 {RESET}; say 'On it'; {script}; result 1.5")
}

fn shown(ids: &[&str]) -> Vec<String> {
    ids.iter().map(|id| format!("queue show {id}")).collect()
}

fn evening(snapshots: &Snapshots) -> World {
    let world = World::new().with_github().with_claude().with_env("YONABE_NOW", EVENING);
    snapshots.configure(&world, "max_failures = 2\nmax_open_prs = 7");
    world.write_program("bin/pmset", "echo \"Now drawing from 'AC Power'\"");
    snapshots.commands(&world, "empty", &["queue list", "status", "morning"]);
    let add = |(id, goal, flags)| format!("queue add '{goal}' --id {id} --check '{CHECK}'{flags}");
    snapshots.commands(&world, "queue_add", &TASKS.map(add));
    snapshots.commands(&world, "evening", &["queue list", "queue show verified", "status"]);
    snapshots.commands(&world, "queue_preflight", &["queue preflight"]);
    world
}

fn night(snapshots: &Snapshots, world: &mut World) {
    let problems = [(true, "Say why it is 42"), (false, "End the line")];
    world.reviewer(&format!(
        "if grep -q 'Explain the answer' \"$WORLD/review-prompt-$run\"; then {} 0.25; else {} \
         0.25; fi",
        findings(&problems),
        findings(&[]),
    ));
    world.agent(&[
        &slice(FIX),
        &slice(LIE),
        &slice(FIX),
        &slice(&format!("{DEFER} --question 'どちらの画面ですか？'")),
        &slice(LIE),
        &slice(LIE),
        &slice("echo 42 > answer.txt"),
        &slice(FIX),
        &slice("echo why > why.txt; yonabe done --summary 'Said why'"),
        "init; ending 401; exit 1",
    ]);
    world.set_now("2026-07-20T22:00:00+09:00");
    snapshots.commands(world, "tick_once", &["tick --once"]);
    world.set_now("2026-07-20T23:00:00+09:00");
    snapshots.commands(world, "false_claim", &["tick --once", "queue show second-try"]);
    world.set_now("2026-07-21T00:00:00+09:00");
    snapshots.commands(world, "tick", &["tick", "queue show parked"]);
    snapshots.text(world, "notifications", &world.notifications().join("\n"));
}

fn morning(snapshots: &Snapshots, world: &mut World) {
    let checks =
        json!([{"name": "lint", "conclusion": "FAILURE"}, {"context": "ci", "state": "SUCCESS"}]);
    world.set_checks(world.read("prs/2/head").trim(), checks);
    world.set_now("2026-07-21T08:00:00+09:00");
    snapshots.commands(world, "queue_list", &["queue list"]);
    snapshots.commands(world, "queue_show", &shown(&TASKS.map(|task| task.0)));
    snapshots.commands(world, "queue_log", &["queue log verified", "queue log stopped"]);
    snapshots.commands(world, "status", &["status", "status --json"]);
    snapshots.commands(world, "morning", &["morning"]);
    snapshots.commands(world, "morning_markdown", &["morning --markdown"]);
    snapshots.commands(world, "morning_json", &["morning --json"]);
    snapshots.commands(
        world,
        "queue_json",
        &["queue show reviewed --json", "queue show stopped --json"],
    );
    let pull_request = |number| {
        let title = world.read(&format!("prs/{number}/title"));
        let body = world.read(&format!("prs/{number}/body"));
        format!("======= #{number} {title}{body}\n")
    };
    let all: String = (1..=world.pr_count()).map(pull_request).collect();
    snapshots.text(world, "pull_requests", &all);
    let changes = [
        "queue answer question 'The new one'",
        "queue retry stopped --note 'Try an index'",
        "queue edit parked --priority 2",
        "queue cancel parked",
    ];
    snapshots.commands(world, "queue_changes", &changes);
}

fn a_night(snapshots: &Snapshots) {
    let mut world = evening(snapshots);
    night(snapshots, &mut world);
    morning(snapshots, &mut world);
}

fn one_task(snapshots: &Snapshots) {
    let world = World::new().with_env("YONABE_NOW", EVENING);
    snapshots.configure(&world, "");
    world.agent(&[DEFER, LIE, FIX, "exit 1"]);
    let run = |id| format!("run 'Make the answer right' --id {id} --check '{CHECK}'");
    snapshots.commands(&world, "run", &["t", "fails"].map(run));
    let mistakes = [
        "queue show nope",
        "queue show nope --json",
        "queue shove",
        "queue add x --id t --check true",
        "queue add x --check true --at soon",
        "queue add x --dod y",
        "queue answer t Yes",
        "queue edit t --check false",
        "done --summary Done",
        "memory import nowhere.jsonl",
    ];
    snapshots.commands(&world, "errors", &mistakes);
    snapshots.configure(&world, "slice_minute = 5");
    snapshots.commands(&world, "bad_setting", &["queue list"]);
}

fn a_day(snapshots: &Snapshots) {
    let world = World::new().with_claude().with_env("YONABE_NOW", "2026-07-21T14:00:00+09:00");
    snapshots.configure(&world, "");
    world.plan(
        "## 2026-07-20\n- [ ] Rotate the keys (30m)\n\n## 2026-07-21\n- [x] Read the mail (10m)\n\
         - [ ] ログイン画面を直す (2h)\n- [ ] Fix the search form (3h) #hard\n  - [ ] Paging\n",
    );
    world.quota((35.0, "2026-07-21T08:00:00Z"), (60.0, "2026-07-24T03:00:00Z"));
    snapshots.commands(&world, "today", &["today show", "today draft", "today pace"]);
    let starts = ["start --dry-run 1", "start --dry-run 'Fix a typo' --difficulty routine"];
    snapshots.commands(&world, "start", &starts);

    let episodes = [
        ("Slow sitemap generation", "make sitemap-cache", true),
        ("The sitemap is empty", "rm -r public", false),
        ("型エラーを直す", "npm run typecheck", true),
    ];
    world.import_episodes(episodes.map(|(prompt, command, success)| {
        let mut episode = talk::episode(prompt, command, success);
        episode["timestamp"] = "2026-07-19T10:00:00Z".into();
        episode
    }));
    let memory = [
        "memory add 'Use pnpm'",
        "memory search 'sitemap generation is slow'",
        "memory search 型エラー",
        "memory stats",
    ];
    snapshots.commands(&world, "memory", &memory);
}

fn reports(snapshots: &Snapshots) {
    let world = World::new().with_env("YONABE_NOW", EVENING);
    snapshots.configure(&world, "");
    let mut runs = "task,arm,f2p_passed,f2p_total,cost_usd\n".to_owned();
    for (task, passed) in (1..).zip([5, 6, 4, 7, 3, 5, 4, 6]) {
        runs += &format!("t{task},baseline,{passed},10,0.{task}0\n");
        runs += &format!("t{task},new,{},10,0.{task}2\n", passed + 1 + task % 2);
        runs += &format!("t{task},control,{},10,0.{task}1\n", passed - task % 2);
    }
    world.write("runs.csv", &runs);
    snapshots.commands(&world, "study_report", &["study report ../runs.csv"]);

    world.write(
        "times.csv",
        "start,end,task\n2026-03-02 09:00,12:00,a\n2026-03-02 13:00,21:00,b\n\
         2026-03-03 09:00,20:00,a\n2026-03-09 09:00,17:00,c\n2026-03-10 10:00,17:30,c\n",
    );
    let retro = "retro --times ../times.csv --before 2026-03-02..2026-03-06 \
                 --after 2026-03-09..2026-03-13";
    snapshots.commands(&world, "retro", &[retro]);
}

#[test]
fn a_night_in_english() {
    a_night(&Snapshots::new("en"));
}

#[test]
fn a_night_in_japanese() {
    a_night(&Snapshots::new("ja"));
}

#[test]
fn one_task_and_some_mistakes() {
    one_task(&Snapshots::new("en"));
    one_task(&Snapshots::new("ja"));
}

#[test]
fn the_days_commands() {
    a_day(&Snapshots::new("en"));
    a_day(&Snapshots::new("ja"));
}

#[test]
fn the_study_report_and_the_retrospective() {
    reports(&Snapshots::new("en"));
    reports(&Snapshots::new("ja"));
}

#[test]
fn help() {
    Snapshots::new("en").commands(&World::new(), "help", &["--help", "queue --help"]);
}
