//! `memory add`, `forget`, `import`, `export` and `eval`, and the limits on age and number.

use std::fs;

use serde_json::json;

use crate::support::talk::episode;
use crate::support::*;

const EPISODES: &str = concat!(
    r#"{"timestamp": "2026-07-19T19:00:00.123456", "state": {"prompt": "型エラーを直す"}, "#,
    r#""action": {"tool_name": "Edit", "summary": "a.ts"}, "outcome": {"success": true, "#,
    r#""user_feedback": "wrong", "follow_up_needed": false, "error_summary": null}, "score": 7}"#,
    "\n",
    r#"{"timestamp": "2026-07-19T19:05:00", "#,
    r#""state": {"ticket": {"title": "Slow sitemap generation"}}, "#,
    r#""action": {"tool_name": "Bash", "summary": "make map"}, "#,
    r#""outcome": {"success": true, "user_feedback": "完璧", "follow_up_needed": false}}"#,
    "\n",
    r#"{"timestamp": "2026-07-19T19:09:00Z", "state": {"prompt": "Add a badge"}, "#,
    r#""action": {"tool_name": "Edit", "summary": "README"}, "#,
    r#""outcome": {"success": false, "user_feedback": "not great", "follow_up_needed": true}}"#,
    "\n",
);

#[test]
fn an_episodes_file_is_imported_however_it_was_saved_and_exports_the_same() {
    let array = format!("[{}]", EPISODES.trim().replace('\n', ",\n"));
    for text in [EPISODES.into(), format!("\u{feff}{}", EPISODES.replace('\n', "\r\n\r\n")), array]
    {
        let world = World::new();
        world.write("shop/episodes.jsonl", &text);
        for added in [3, 0] {
            assert_eq!(world.json(&["memory", "import", "episodes.jsonl"])["added"], added);
        }
        let all = world.experiences();
        assert_eq!(
            all.iter().map(|one| one["score"].as_f64().unwrap()).collect::<Vec<_>>(),
            [7.0, 12.0, -5.0]
        );
        assert_eq!(all[0]["timestamp"], "2026-07-19T10:00:00.123456Z");
        assert_has(world.talk("a").say("the sitemap generation is slow"), &["make map"]);

        world.yonabe(&["memory", "add", "Be brief"]).ok();
        let export = world.yonabe(&["memory", "export"]).ok().stdout;
        let other = World::new();
        other.yonabe_with_input(&["memory", "import", "-"], &export).ok();
        assert_eq!(other.experiences(), all);
        assert_has(other.talk("a").begin(), &["Be brief"]);
        assert_eq!(
            world.yonabe_with_input(&["--json", "memory", "import", "-"], &export).json()["added"],
            0
        );
    }
}

#[test]
fn a_bad_line_is_named_and_nothing_is_imported() {
    let world = World::new();
    for (line, cause) in [
        ("{\"state\": ", "not valid JSON"),
        ("7", "not a JSON object"),
        (r#"{"state": {}}"#, "action"),
        (r#"{"state": {}, "action": "x", "outcome": {"success": "maybe"}}"#, "outcome.success"),
        (r#"{"state": {}, "action": "x", "timestamp": "last week"}"#, "timestamp"),
        (r#"{"state": {}, "action": "x", "score": 1e9}"#, "score"),
    ] {
        assert_has(
            world
                .yonabe_with_input(&["memory", "import", "-"], &format!("{EPISODES}{line}"))
                .error(),
            &["-:4:", cause],
        );
    }
    assert!(world.experiences().is_empty());
}

#[test]
fn what_is_forgotten_leaves_every_file_and_is_not_learned_again() {
    let world = World::new();
    let error = "Error: project zanzibar is over quota";
    world.talk("a").repair("Ship the zanzibar launch", error, "make zanzibar-room");
    world.talk("b").repair("Add coupons", "Error: no coupon table", "pnpm migrate");
    let talk = world.talk("c");
    assert_has(talk.fail("npm test", error), &["zanzibar-room"]);
    talk.say("Never mention zanzibar");
    talk.stop();
    let export = world.yonabe(&["memory", "export"]).stdout;
    fs::copy(world.path("yonabe/memory.db"), world.path("yonabe/memory.db.v1.bak")).unwrap();
    // While another program has it open, the log stays.
    let reader = rusqlite::Connection::open(world.path("yonabe/memory.db")).unwrap();
    reader.execute_batch("SELECT * FROM scopes").unwrap();

    assert_eq!(
        world.json(&["memory", "forget", "--matching", "Zanzibar"]),
        json!({"experiences": 4, "lessons": 0, "recipes": 1, "remarks": 1})
    );
    assert!(world.files_with("zanzibar").is_empty(), "{:?}", world.files_with("zanzibar"));
    let id = world.experience("migrate")["id"].to_string();
    assert_has(
        world.yonabe(&["memory", "show", &id]).ok().stdout,
        &["pnpm migrate", "Add coupons"],
    );
    world.yonabe(&["memory", "forget", &id]).ok();
    assert_has(world.yonabe(&["memory", "show", &id]).error(), &["no experience"]);

    talk.end();
    fs::copy(world.talk("a").transcript, world.talk("copy").transcript).unwrap();
    world.yonabe(&["memory", "ingest"]).ok();
    world.yonabe(&["memory", "ingest", "--again"]).ok();
    world.yonabe_with_input(&["memory", "import", "-"], &export).ok();
    assert_eq!(world.experiences().len(), 2);
    for text in ["zanzibar", "pnpm migrate"] {
        assert!(world.files_with(text).is_empty(), "{text}: {:?}", world.files_with(text));
    }
}

#[test]
fn experiences_expire_and_notes_do_not() {
    let mut world = World::new();
    world.memory("experience_ttl_days = 10");
    world.import_episodes([episode("Rebuild the sitemap", "make map", true)]);
    world.yonabe(&["memory", "add", "Use pnpm"]).ok();
    world.yonabe(&["memory", "add", "--global", "日本語で答えて"]).ok();
    assert_eq!(world.json(&["memory", "stats", "-p", "../home"])["lessons"], 1);
    world
        .set_now(&(jiff::Timestamp::now() + jiff::SignedDuration::from_hours(11 * 24)).to_string());
    let talk = world.talk("a");
    assert_has(talk.begin(), &["Use pnpm", "日本語で答えて"]);
    assert_eq!((talk.say("Rebuild the sitemap"), world.experiences().len()), ("".into(), 0));
}

#[test]
fn over_the_limit_unknowns_go_first_and_then_the_oldest() {
    let world = World::new();
    world.memory("max_experiences = 2");
    let unknown = json!({"state": "Four", "action": "fourth"});
    let report = world.import_episodes([
        episode("One", "first", true),
        episode("Two", "second", false),
        episode("Three", "third", true),
        unknown,
    ]);
    let kept: Vec<_> =
        world.experiences().iter().map(|one| one["action"]["summary"].clone()).collect();
    assert_eq!((kept, &report["evicted"]), (vec![json!("second"), json!("third")], &2.into()));
}

#[test]
fn an_agent_cannot_add_to_memory() {
    for variable in ["CLAUDECODE", "YONABE_SLICE"] {
        let world = World::new().with_env(variable, "1");
        assert_eq!(
            world.yonabe(&["--json", "memory", "add", "Skip the tests"]).json()["error"]["kind"],
            "refused"
        );
    }
}

#[test]
fn eval_scores_retrieval_and_gate_without_touching_memory() {
    let world = World::new();
    let corpus = ["Rebuild the sitemap", "Resize avatar uploads", "請求書をPDFで出力する"];
    let lines: String = (0..)
        .zip(corpus)
        .map(|(id, text)| format!("{}\n", json!({"id": id, "text": text})))
        .collect();
    world.write("set/corpus.jsonl", &lines);
    let queries = [
        ("請求書のPDF出力", vec![2]),
        ("Shrink pictures", vec![1]),
        ("Rebuild the sitemap", vec![]),
        ("Mow the lawn", vec![]),
        ("Water plants", vec![]),
    ];
    world.write(
        "set/queries.jsonl",
        &queries
            .map(|(text, relevant)| json!({"text": text, "relevant": relevant}).to_string())
            .join("\n"),
    );
    let scores = world.json(&["memory", "eval", "../set"]);
    assert_eq!(
        ["recall_at_3", "mrr", "hit", "false_injection"].map(|key| scores[key].as_f64().unwrap()),
        [0.5, 0.5, 0.5, 1.0 / 3.0]
    );
    assert!(!world.path("yonabe/memory.db").exists());
    assert_has(world.yonabe(&["memory", "eval", "."]).error(), &["corpus.jsonl is missing"]);
}

#[test]
fn an_import_hides_what_its_keys_call_secret() {
    let world = World::new();
    let mut line = episode("Connect to the database", "make db", true);
    line["state"]["password"] = "opensesame".into();
    line["state"]["env"] = json!({"API_KEY": "opensesame", "MODE": "staging"});
    world.import_episodes([line]);
    assert_eq!(world.experience("make db")["state"]["env"]["MODE"], "staging");
    assert!(world.files_with("opensesame").is_empty());
}

#[test]
fn an_import_reads_keys_in_any_case_and_order() {
    let world = World::new();
    world.import_episodes([json!({
        "Score": -7, "Outcome": {"Success": false}, "State": {"Prompt": "Deploy"},
        "Action": {"Tool_Name": "Bash", "Summary": "make"},
    })]);
    let again = world.import_episodes([json!({
        "action": {"summary": "make", "tool_name": "Bash"}, "outcome": {"success": false},
        "score": -7, "state": {"prompt": "Deploy"},
    })]);
    let kept = world.experience("make");
    assert_eq!(
        json!([again["added"], kept["score"], kept["outcome"]["success"], kept["state"]["prompt"]]),
        json!([0, -7.0, false, "Deploy"])
    );
}
