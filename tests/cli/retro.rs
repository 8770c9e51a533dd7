//! The retrospective's measures of the person's time. Those of PRs are in tests/real.

use serde_json::{Value, json};

use crate::support::*;

const PERIODS: [&str; 5] =
    ["retro", "--before", "2026-03-02..2026-03-06", "--after", "2026/3/9..2026/3/13"];

/// Before, its n, after and its n.
fn figures(report: &Value, name: &str) -> Value {
    let measure = report["measures"]
        .as_array()
        .unwrap()
        .iter()
        .find(|measure| measure["name"] == name)
        .unwrap();
    ["before", "n_before", "after", "n_after"]
        .iter()
        .map(|key| measure[key].as_f64().map(|value| (value * 100.0).round() as i64))
        .map(|value| match value {
            Some(cents) if cents % 100 == 0 => json!(cents / 100),
            other => json!(other.map(|cents| cents as f64 / 100.0)),
        })
        .collect()
}

fn with_times(world: &World, content: impl AsRef<[u8]>, flags: &[&str]) -> Ran {
    std::fs::write(world.path("times.csv"), content).unwrap();
    world.yonabe(&[&PERIODS[..], &["--json", "--times", "../times.csv"], flags].concat())
}

#[test]
fn times_read_alike_as_trackers_and_spreadsheets_export_them() {
    let world = World::new();
    let japanese = "作業記録\r\n\r\n日付,開始時刻,終了時刻,作業内容\r\n\
             2026年3月2日(月),9:00,10:00,設計\r\n,10:10,11:00,設計\r\n,23:00,25:30,実装\r\n\
             3/13/2026,9時,9時30分,実装\r\n合計,,,\r\n";
    let toggl = "Project,Task,Description,Start date,Start time,Stop date,Stop time\n\
             P,,a,03/02/2026,09:00:00 AM,03/02/2026,10:00:00 AM\nP,,a,03/02/2026,10:10:00 \
             AM,03/02/2026,11:00:00 AM\nP,,b,03/02/2026,11:00:00 PM,03/03/2026,01:30:00 AM\n\
             P,,b,03/13/2026,09:00:00 AM,03/13/2026,09:30:00 AM";
    let plain = "start, end, task\n2026-03-13T00:00:00Z,2026-03-13T00:30:00Z,b\n2026-03-02 \
             09:00,2026-03-02 10:00,a\n2026-03-02 10:10,11:00,A\n2026-03-02 23:00,1:30,b\n\
             2026-03-13 11:00,,running";
    let german = "\u{feff}Date;From;To;Task\n02.03.2026;9:00;10:00;a\n02.03.2026;10:10;11:00;a\n\n\
             02.03.2026;23:00;01:30;b\n13.03.2026;9:00;9:30;b";
    let shift_jis = encoding_rs::SHIFT_JIS.encode(japanese).0;
    for (content, flags) in [
        (japanese.as_bytes(), &[][..]),
        (toggl.as_bytes(), &[]),
        (plain.as_bytes(), &[]),
        (german.as_bytes(), &[]),
        (&shift_jis, &["--encoding", "shift_jis"]),
    ] {
        let report = with_times(&world, content, flags).ok().json();
        assert_eq!(figures(&report, "working_span_h"), json!([16.5, 1, 0.5, 1]));
        assert_eq!(figures(&report, "focus_min"), json!([135, 2, 30, 1]));
        assert_eq!(figures(&report, "lead_time_h"), json!([null, 0, null, 0]));
    }
    assert_has(with_times(&world, &shift_jis, &[]).stdout, &["--encoding shift_jis"]);
}

#[test]
fn a_file_that_cannot_be_read_in_one_way_gets_a_message() {
    let world = World::new();
    let unclear = "start,end,task\n03/02/2026 9:00,03/02/2026 10:00,a";
    for (content, said) in [
        (unclear, "--date-order"),
        (
            "start,end,task\n2026-03-02 9:00,10:00,a\n2026-03-02 13:00,12:00,a",
            "row 3: it ends before it starts",
        ),
        ("start,end,task\n9:00,10:00,a", "row 2: start is `9:00`"),
        (
            "start,end,task\n2026-03-02 9:00,10:00,\"a\n2026-03-02 11:00,12:00,b\n",
            "row 2: a quote opens here",
        ),
        ("start,hours,task\n2026-03-02 9:00,1,a", "no column `end`"),
    ] {
        let ran = with_times(&world, content, &[]);
        assert_has(&ran.stdout, &[said]);
        ran.error();
    }
    assert_eq!(
        figures(&with_times(&world, unclear, &["--date-order", "mdy"]).ok().json(), "focus_min"),
        json!([60, 1, null, 0])
    );
    assert_eq!(world.yonabe(&["retro", "--before", "2026-03-06..2026-03-02"]).code, Some(2));
}

#[test]
fn days_end_at_five_only_working_days_count_and_fifteen_idle_minutes_end_a_stretch() {
    let world = World::new();
    world.night("[day]\ndays_off = [2026-03-03]");
    let rows = [
        "2026-03-02 04:00,06:00,a",
        "2026-03-03 09:00,18:00,a",
        "2026-03-06 22:00,2026-03-07 07:00,a",
        "2026-03-09 0:00,0:00,off",
        "2026-03-09 09:00,09:10,a",
        "2026-03-09 09:24,09:30,a",
        "2026-03-09 09:45,10:00,a",
        "2026-03-09 10:00,10:05,b",
        "2026-03-14 09:00,18:00,a",
    ];
    let report =
        with_times(&world, format!("start,end,task\n{}", rows.join("\n")), &[]).ok().json();
    assert_eq!(figures(&report, "working_span_h"), json!([4, 2, 1.08, 1]));
    assert_eq!(figures(&report, "focus_min"), json!([540, 1, 15, 3]));
    let interrupted = with_times(
        &world,
        "start,end,task\n2026-03-02 9:00,18:00,a\n2026-03-02 10:00,10:30,b",
        &[],
    )
    .ok()
    .json();
    assert_eq!(figures(&interrupted, "focus_min"), json!([60, 3, null, 0]));
}

#[test]
fn transcripts_outlive_their_files_and_only_the_persons_own_events_count() {
    let mut world = World::new().with_claude();
    let line = |session: &str, at: &str, more: Value| {
        let mut fields = json!({"timestamp": format!("2026-03-02T{at}:00+09:00")});
        fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        world.past_talk(session).append("user", "Go on".into(), fields);
    };
    ["09:00", "09:10", "09:20", "17:00"].iter().for_each(|at| line("own", at, json!({})));
    ["09:00", "09:10"].iter().for_each(|at| line("resumed", at, json!({})));
    line("own", "21:00", json!({"origin": {"kind": "task-notification"}}));
    line("script", "22:00", json!({"entrypoint": "sdk-cli"}));
    line("slice", "23:00", json!({"cwd": world.path("yonabe/worktrees/t")}));
    world.tick();
    std::fs::remove_dir_all(world.path("home/.claude/projects")).unwrap();

    world.set_now("2026-03-09T00:00:00Z");
    let mut talk = world.start(&["Mend the form"]);
    for at in ["00:10", "00:20", "02:00"] {
        talk.at(&format!("2026-03-09T{at}:00Z"))
            .send("UserPromptSubmit", json!({"prompt": "Go on"}));
    }
    talk.at("2026-03-09T06:00:00Z").send("Stop", json!({}));
    world.set_now("2026-03-09T14:00:00Z");
    world.agent(
        &[LIE, FIX]
            .map(|script| format!("init; {script}; result 1"))
            .each_ref()
            .map(String::as_str),
    );
    world.run(&["--model", "opus"]);

    world.set_now("2026-03-11T00:00:00Z");
    let report = world.json(&["retro"]);
    assert_eq!(
        [&report["before"]["first"], &report["before"]["last"], &report["after"]["first"]],
        ["2026-02-23", "2026-03-08", "2026-03-09"]
    );
    assert_eq!(figures(&report, "working_span_h"), json!([8, 1, 2, 1]));
    assert_eq!(report["measures"][3]["before"], 20.0);
    assert_digits(&report["measures"][3]["after"], "20");
    let night = &report["after"]["nights"][0];
    assert_eq!(
        [
            &night["model"],
            &night["verified"]["value"],
            &night["false_claims"]["value"],
            &night["cost_per_merged_pr_usd"]
        ],
        [&json!("opus"), &json!(1.0), &json!(0.5), &Value::Null]
    );
    assert_has(
        world.yonabe(&["retro", "--html", "../r.html"]).ok().stdout,
        &["no data", "not proof of cause", "different sources"],
    );
    assert_has(world.read("r.html"), &["2026-03-02: 8.0, n=1"]);
}

#[test]
fn the_first_start_saves_the_times_of_earlier_conversations() {
    let world = World::new().with_claude();
    world.past_talk("old").say("Hello");
    world.start(&["Mend the form"]);
    let db = rusqlite::Connection::open(world.path("yonabe/yonabe.db")).unwrap();
    wait_until("the times", || {
        db.query_row("SELECT count(*) FROM prompts", [], |row| row.get(0)) == Ok(1)
    });
}
