//! `today draft`, time on items, the pace and the evening's suggestion.

use serde_json::{Value, json};

use crate::support::*;

fn titles(items: &Value) -> Vec<&str> {
    items.as_array().unwrap().iter().map(|item| item["title"].as_str().unwrap()).collect()
}

#[test]
fn draft_adds_yesterdays_open_items_and_the_nights_results_once() {
    let mut world = World::new().with_env("YONABE_NOW", "2026-07-20T23:00:00+09:00");
    let text = "\u{feff}# Mine\r\n\r\n## 2026-07-17\r\n- [ ] Forgotten\r\n## 2026-07-20\r\n- [x] \
             Done\r\n- [ ] Forms\r\n  - [x] Login\r\n  - [ ] Search (1h)\r\nA note";
    world.plan(text);
    let ids = |world: &World| {
        world.json(&["today", "show"])["items"].as_array().unwrap()[..2]
            .iter()
            .map(|item| item["id"].clone())
            .collect::<Vec<_>>()
    };
    let before = ids(&world);
    world.agent(&[FIX]);
    world.run(&[]);
    world.set_now("2026-07-21T08:00:00+09:00");
    world.json(&["today", "draft"]);
    let added = "\r\n\r\n## 2026-07-21\r\n\r\n- [ ] Forms\r\n  - [ ] Search (1h)\r\n- [ ] Read the \
             verified result: Make the answer right (task t)\r\n";
    assert_eq!(world.read("yonabe/plan.md"), format!("{text}{added}"));
    assert_eq!(ids(&world), before);
    assert!(world.json(&["today", "draft"])["added"].is_null());
}

#[test]
fn draft_keeps_newest_first_order_and_adds_to_a_section_that_exists() {
    let world = World::new().with_env("YONABE_NOW", "2026-07-21T08:00:00+09:00");
    for (before, after) in [
        ("# 7/20\n- [ ] a\n# 7/17\n", "# 2026-07-21\n\n- [ ] a\n\n# 7/20\n- [ ] a\n# 7/17\n"),
        (
            "## 今日やる\n- [ ] b\n\n## 7/20\n- [ ] a\n- [ ] b\n",
            "## 今日やる\n- [ ] b\n- [ ] a\n\n## 7/20\n- [ ] a\n- [ ] b\n",
        ),
        ("- [ ] a\n", "- [ ] a\n\n## 2026-07-21\n\n- [ ] a\n"),
    ] {
        world.plan(before);
        world.json(&["today", "draft"]);
        assert_eq!(world.read("yonabe/plan.md"), after);
    }
}

#[test]
fn the_pace_uses_the_persons_own_ratio_and_names_what_no_longer_fits() {
    let mut world = World::new().with_claude().with_env("YONABE_NOW", "2026-07-20T09:00:00+09:00");
    let plan = "- [ ] First (10m)\n- [ ] Second (1h)\n- [ ] Third (2h)\n- [ ] Fourth (30m)\n- [ ] \
             Unknown\n";
    world.plan(plan);
    let mut talk = world.start(&["1"]);
    // The gap before noon is a break.
    for time in ["09:10", "09:15", "12:00", "12:05"] {
        talk.at(&format!("2026-07-20T{time}:00+09:00"))
            .send("UserPromptSubmit", json!({"prompt": "PRIVATE WORDS"}));
    }
    world.plan(&plan.replacen("[ ]", "[x]", 1));
    world.set_now("2026-07-20T10:30:00+09:00");
    assert_eq!(world.json(&["today", "pace"])["fits"], true);
    world.set_now("2026-07-20T14:00:00+09:00");
    let pace = world.json(&["today", "pace"]);
    assert!((pace["ratio"]["median"].as_f64().unwrap() - 2.0).abs() < 0.02, "{pace}");
    assert_eq!(
        (titles(&pace["drop_or_queue"]), &pace["items"][3]["remaining_minutes"]),
        (vec!["Third"], &json!(null))
    );
    assert_has(
        world.yonabe(&["today", "pace"]).stdout,
        &["no longer fits", "Third: yonabe queue add --item i"],
    );
    assert_has(world.yonabe_with_input(&["statusline"], "{}").stdout, &["3 h over", "Third"]);

    world.json(&["queue", "add", "--item", "Third", "--check", "true"]);
    assert_eq!(world.json(&["today", "pace"])["fits"], true);
    assert!(
        !String::from_utf8_lossy(&std::fs::read(world.path("yonabe/yonabe.db")).unwrap())
            .contains("PRIVATE")
    );
}

#[test]
fn a_late_typed_prompt_on_a_working_day_gets_one_suggestion() {
    let world = World::new();
    world.night("[day]\ndays_off = [2026-07-22]");
    let mut talk = world.plain_claude("s");
    for (time, prompt, suggested) in [
        ("20T19:59", "go", false),
        ("20T20:30", "<task-notification>x", false),
        ("20T20:30", "go", true),
        ("20T21:00", "go", false),
        ("21T01:00", "go", false),
        ("22T01:00", "go", true),
        ("22T21:00", "day off", false),
        ("25T21:00", "Saturday", false),
    ] {
        let answer = talk
            .at(&format!("2026-07-{time}:00+09:00"))
            .send("UserPromptSubmit", json!({"prompt": prompt}));
        assert_eq!(answer["systemMessage"].is_string(), suggested, "{time} {prompt}");
    }
    talk.env.push(("CLAUDE_CODE_ENTRYPOINT".into(), "sdk-cli".into()));
    assert!(
        talk.at("2026-07-27T21:00:00+09:00")
            .send("UserPromptSubmit", json!({"prompt": "headless"}))
            .is_null()
    );
}
