//! `queue import` and `export`.

use serde_json::{Value, json};

use crate::support::*;

fn import(world: &World, text: &str) -> Ran {
    world.write("tasks.json", text);
    world.yonabe(&["queue", "import", "../tasks.json"])
}

fn exported(world: &World) -> Value {
    world.yonabe(&["queue", "export"]).ok().json()
}

#[test]
fn an_object_an_array_and_lines_all_import_and_print_their_commands() {
    let world = World::new();
    let task = |id| {
        json!({
            "task_id": id, "next_step": "Go", "check": format!("check {id}"), "setup": "npm ci",
        })
    };
    for text in [
        format!("{:#}", task("a")),
        format!("{:#}", json!([task("b"), task("c")])),
        format!("\u{feff}{}\r\n\r\n{}\r\n", task("d"), task("e")),
    ] {
        assert_has(import(&world, &text).ok().stdout, &["check ", "npm ci"]);
    }
    assert_eq!(exported(&world).as_array().unwrap().len(), 5);
}

#[test]
fn an_export_imports_to_the_same_tasks() {
    let world = World::new().with_env("YONABE_NOW", "2026-07-19T12:00:00+09:00");
    let schedule = json!({
        "timezone": "Asia/Tokyo", "startable_at": "2026-07-19T19:00",
        "deadline": "2026-07-20T08:00",
    });
    let task = json!({
        "task_id": "login-01", "repo": "~/../shop", "next_step": "ログイン画面", "dod": "d",
        "verify": "v", "model": "opus", "Effort": "HIGH", "status": "pending", "priority": "2",
        "schedule": schedule,
    });
    import(&world, &task.to_string()).ok();
    let first = exported(&world);
    assert_eq!(
        json!([first[0]["schedule"], first[0]["effort"], first[0]["priority"]]),
        json!([schedule, "high", 2])
    );
    world.remove("yonabe/yonabe.db");
    world.yonabe_with_input(&["queue", "import", "-"], &first.to_string()).ok();
    assert_eq!(exported(&world), first);
}

#[test]
fn finished_tasks_are_skipped_and_no_verdict_comes_in() {
    let world = World::new();
    let task = |id, status| {
        json!({
            "task_id": id, "next_step": "Go", "check": "true", "status": status, "pr_url": "x",
            "slices": [{}],
        })
    };
    assert_has(
        import(&world, &json!([task("a", "verified"), task("b", "running")]).to_string())
            .ok()
            .stdout,
        &["skipped 1"],
    );
    let tasks = &world.json(&["queue", "list"])["tasks"];
    assert_eq!(
        json!([tasks[0]["status"], tasks[0]["pr_url"], tasks[0]["slices"], tasks[1]]),
        json!(["pending", null, [], null])
    );
}

#[test]
fn a_bad_task_is_named_by_field_and_line_and_nothing_is_imported() {
    let world = World::new();
    for (bad, parts) in [
        (r#""schedule": {"timezone": "Asia/Edo"}"#, &["line 4: schedule.timezone", "Asia/Edo"][..]),
        (
            r#""schedule": {"startable_at": "2026-07-20T19:00", "deadline": "2026-07-20T08:00"}"#,
            &["line 4: schedule.deadline"],
        ),
        (r#""schedule": {"deadline": "07/08/2026"}"#, &["line 4: schedule.deadline", "year first"]),
        (r#""task_id": "good""#, &["line 4: task_id", "duplicate"]),
        (r#""repo": "../home""#, &["line 4: repo", "not a git repository"]),
        (r#""priority": "high""#, &["line 4: priority", "whole number"]),
        (r#""dod": ["a"]"#, &["line 4: dod", "expected text"]),
        (r#""deadline": "08:00""#, &["line 4: deadline", "`schedule.deadline`"]),
        (r#""modle": "opus""#, &["line 4: modle", "`model`"]),
        (r#""check": "false""#, &["line 4: check", "twice"]),
        (r#""status": "finito""#, &["line 4: status"]),
        (r#""dod" "x""#, &["line 4", "not valid JSON"]),
    ] {
        let text = format!(
            "[{{\"task_id\": \"good\", \"next_step\": \"Go\", \"check\": \"true\"}},\n\
             {{\"next_step\": \"Go\",\n\"check\": \"true\",\n{bad}}}]"
        );
        assert_has(import(&world, &text).error(), parts);
    }
    assert_has(
        import(&world, "\n{\"check\": \"true\"}\n7").error(),
        &["line 2: next_step", "line 3: task"],
    );
    assert_has(
        import(&world, &format!("{{\"dod\": {}{}}}", "[".repeat(100_000), "]".repeat(100_000)))
            .error(),
        &["line 1: dod"],
    );
    assert_eq!(exported(&world), json!([]));
}

#[test]
fn whatever_the_tasks_come_after_an_export_and_a_list_import() {
    let world = World::new();
    world.agent(&[FIX]);
    world.run(&[]);
    for id in ["early", "late", "dropped"] {
        world.add(id, &[]);
    }
    world.add("next", &["--after", "t"]);
    world.add("orphan", &["--after", "dropped"]);
    world.json(&["queue", "edit", "early", "--after", "late"]);
    world.json(&["queue", "cancel", "dropped"]);
    for text in [exported(&world), world.json(&["queue", "list"])] {
        world.remove("yonabe/yonabe.db");
        assert_has(import(&world, &format!("{text:#}")).ok().stdout, &["Imported 4; skipped 2"]);
        assert_eq!(world.show("early")["after"], "late");
        assert_eq!(world.show("next")["status"], "pending");
        assert_has(&world.show("orphan")["handoff"]["question"], &["after dropped, which failed"]);
    }
}

#[test]
fn an_export_keeps_a_question_and_imports_though_its_repository_is_gone() {
    let mut world = World::new();
    world.agent(&[&format!("{DEFER} --question 'Drop the table?'")]);
    world.run(&[]);
    let text = exported(&world).to_string();
    world.sh("mv ../shop ../moved; rm ../yonabe/yonabe.db");
    world.repo = world.path("moved");
    assert_has(import(&world, &text).ok().stderr, &["no longer a git repository"]);
    let task = world.show("t");
    assert_eq!(json!([task["status"], task["question"]]), json!(["waiting", "Drop the table?"]));
}
