//! `start`: which work, plan or implement, and which model.

use serde_json::{Value, json};

use crate::support::*;

const MONDAY: &str = "2026-07-20T10:00:00+09:00";
const FRIDAY: &str = "2026-07-24T10:00:00+09:00";
const PLAN: &str = "## Backlog\n- [ ] Rotate the keys\n## 2026-07-20\n- [x] Done already\n\
                    - [ ] Fix the login form (1h)\n- [ ] Fix the search form #hard\n";

fn world() -> World {
    let world = World::new().with_claude().with_env("YONABE_NOW", MONDAY);
    world.plan(PLAN);
    world
}

fn route(decision: &Value) -> String {
    format!("{} {} {}", decision["model"], decision["effort"], decision["permission_mode"])
        .replace('"', "")
}

#[test]
fn an_item_is_named_by_number_id_or_words() {
    let world = world();
    let item = |wanted: &str| world.dry_run(&[wanted])["item"].clone();
    let login = item("1");
    assert_eq!(login["title"], "Fix the login form");
    assert_eq!(
        [item("１"), item(login["id"].as_str().unwrap()), item("LOGIN")],
        [login.clone(), login.clone(), login]
    );
    assert_eq!(item("keys")["title"], "Rotate the keys");
    assert_eq!(item("Something new")["title"], "Something new");
    assert_has(world.yonabe(&["start", "form"]).error(), &["several items", "login", "search"]);
    assert_has(world.yonabe(&["start", "3"]).error(), &["no item 3"]);
    assert!(world.runs().is_empty() && !world.path("yonabe/yonabe.db-wal").exists());
}

#[test]
fn it_becomes_the_agent_in_the_items_repository_with_the_persons_arguments() {
    let world = world();
    world.write("blog/.keep", "");
    world.night("[projects.blog]\npath = '~/../blog'");
    world.plan("- [ ] Write a post @blog\n");
    world.agent(&["pwd > \"$WORLD/cwd\"; echo $$ > \"$WORLD/pid\"; exit 7"]);
    let theirs = json!({
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "theirs"}]}]},
        "statusLine": {"type": "command", "command": "echo 'my line'", "padding": 1},
    });
    let child = world.spawn(&[
        "start",
        "1",
        "--",
        "--settings",
        &theirs.to_string(),
        "--add-dir",
        "a b",
        "--append-system-prompt",
        "Be brief",
    ]);
    let pid = child.id();
    let ran = Ran::wait(child);
    assert_eq!(
        (ran.code, world.read("pid"), world.read("cwd")),
        (Some(7), format!("{pid}\n"), format!("{}\n", world.path("blog").display()))
    );
    assert_has(ran.stderr, &["work:  Write a post", "plan:  plan first", "model: opus at medium"]);

    let args = world.read("args-1");
    assert!(
        args.ends_with("--add-dir\na b\n") && args.matches("--settings").count() == 1,
        "{args}"
    );
    assert_has(args, &["Be brief\n\n#", "Write a post"]);
    let settings: Value = serde_json::from_str(&world.agent_flag(1, "--settings")).unwrap();
    assert_has(&settings["hooks"]["Stop"], &["theirs", "yonabe hook"]);
    assert_eq!(settings["statusLine"]["padding"], 1);
    let line = Ran::of(
        world.command("sh").args(["-c", settings["statusLine"]["command"].as_str().unwrap()]),
        "{}",
    )
    .ok();
    assert!(line.stdout.starts_with("my line\n"), "{line:?}");
}

#[test]
fn quota_lowers_the_model_until_its_window_resets() {
    let mut world = world();
    assert_eq!(route(&world.dry_run(&["1"])), "opus medium plan");
    assert_has(&world.dry_run(&["1"])["reasons"], &["no current quota reading"]);
    assert_has(
        world.quota((42.0, "2026-07-20T12:00:00+09:00"), (91.0, FRIDAY)),
        &["5h 42%", "7d 91%"],
    );
    for (args, expected) in [
        (&["1"][..], "opusplan medium plan"),
        (&["1", "--no-plan"], "sonnet medium null"),
        (&["2"], "opus high plan"),
        (&["1", "--kind", "review"], "opus medium plan"),
        (&["レビュー対応"], "opus medium plan"),
        (&["1", "--difficulty", "clear"], "sonnet medium plan"),
        (&["議事録の要約"], "opusplan medium plan"),
        (&["議事録の要約", "--difficulty", "routine"], "haiku low plan"),
        (&["1", "--model", "opus", "--effort", "max"], "opus max plan"),
        (
            &["1", "--", "--model=fable", "--permission-mode", "acceptEdits"],
            "fable medium acceptEdits",
        ),
    ] {
        assert_eq!(route(&world.dry_run(args)), expected, "{args:?}");
    }
    world.set_now("2026-07-20T13:00:00+09:00");
    let line = world.yonabe_with_input(&["statusline"], "{}").ok().stdout;
    assert!(line.contains("7d 91% (3 h ago)") && !line.contains("5h"), "{line}");
    world.set_now(FRIDAY);
    assert_eq!(route(&world.dry_run(&["login"])), "opus medium plan");
}

#[test]
fn an_idle_session_does_not_bring_back_its_old_reading() {
    let world = world();
    let report = |session: &str, used: u32| {
        let input = json!({
            "session_id": session,
            "rate_limits": {
                "seven_day": {"used_percentage": used, "resets_at": 4_000_000_000u64},
            },
        });
        world.yonabe_with_input(&["statusline"], &input.to_string()).ok().stdout
    };
    report("idle", 50);
    report("busy", 95);
    assert_has(report("idle", 50), &["7d 95%"]);
}

#[test]
fn a_slice_keeps_its_quota_readings_for_the_day() {
    let world = world();
    world.write(
        "event",
        &serde_json::from_str::<Value>(
            &std::fs::read_to_string(sample("claude/stream/rate_limit_event.json")).unwrap(),
        )
        .unwrap()
        .to_string(),
    );
    world.agent(&[&format!("init; cat \"$WORLD/event\"; echo; {FIX}; result 1")]);
    world.run(&[]);
    assert_has(&world.dry_run(&["1"])["reasons"], &["weekly quota 91%"]);
}

#[test]
fn similar_work_that_went_badly_raises_the_estimate() {
    let world = world();
    world.agent(&["init; exit 1"]);
    assert_eq!(world.run(&[])["status"], "stopped");
    let decision = world.dry_run(&["Make the second answer right"]);
    assert_eq!(route(&decision), "opus high plan");
    assert_has(&decision["reasons"], &["similar work"]);
}

#[test]
fn whatever_is_missing_or_broken_it_says_so_and_launches() {
    for (file, content, said) in [
        ("plan.md", None, "no plan.md"),
        ("plan.md", Some(&b"\xff\xfe"[..]), "not UTF-8"),
        ("config.toml", Some(b"[nigth]"), "settings are broken"),
        ("yonabe.db", Some(&[b'x'; 5000]), "store cannot be used"),
    ] {
        let world = world();
        match content {
            Some(bytes) => std::fs::write(world.path("yonabe").join(file), bytes).unwrap(),
            None => world.remove("yonabe/plan.md"),
        }
        world.agent(&["true"]);
        assert_has(world.yonabe(&["start", "1"]).ok().stderr, &[said]);
        assert_eq!(world.agent_flag(1, "--model"), "opus");
    }
}

#[test]
fn a_locked_store_stops_neither_start_nor_a_hook() {
    let world = world();
    let conversation = world.start(&["1"]);
    let other = rusqlite::Connection::open(world.path("yonabe/yonabe.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_has(world.yonabe(&["start", "2"]).ok().stderr, &["locked"]);
    assert!(conversation.send("Stop", json!({})).is_null());
    assert!(!conversation.can_edit());
}
