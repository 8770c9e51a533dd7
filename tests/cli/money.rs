//! Who pays for a run, and what a limit or a wrong clock may park.

use serde_json::json;

use crate::support::*;

const FAR: &str = "4000000000";
const KEY_IN_SETTINGS: &str = r#"{"env": {"ANTHROPIC_API_KEY": "dummy"}}"#;
const BEDROCK: &str = r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}"#;

fn cost_of(world: &World) -> String {
    let shown = world.yonabe(&["queue", "show", "t"]).ok().stdout;
    shown.lines().find(|line| line.starts_with("cost")).unwrap().into()
}

#[test]
fn a_key_from_anywhere_stops_the_slice_unless_it_is_allowed() {
    for (place, text, source) in [
        ("home/.claude/settings.json", KEY_IN_SETTINGS, "ANTHROPIC_API_KEY"),
        ("home/.claude/settings.json", r#"{"apiKeyHelper": "get-key"}"#, "apiKeyHelper"),
        ("shop/.claude/settings.json", KEY_IN_SETTINGS, "ANTHROPIC_API_KEY"),
        ("home/.claude.json", KEY_IN_SETTINGS, "ANTHROPIC_API_KEY"),
        ("", "dummy", "ANTHROPIC_AUTH_TOKEN"),
        ("", "X-Api-Key: dummy", "ANTHROPIC_CUSTOM_HEADERS"),
    ] {
        let mut world = World::new().with_claude();
        match place {
            "" => world.set_env(source, text),
            _ => world.write(place, text),
        }
        world.sh("git add .; git commit -qm settings --allow-empty");
        world.agent(&[&format!("init; {FIX}; result 1")]);
        let task = world.run(&[]);
        assert_eq!((outcomes(&task), world.runs().len()), (vec!["environment_fault"], 0));
        assert_has(world.notifications().concat(), &["use_api_key", source]);
        assert_eq!(world.yonabe(&["queue", "preflight"]).code, Some(1));

        world.night("use_api_key = true");
        world.json(&["queue", "retry", "t"]);
        world.tick();
        assert_has(cost_of(&world), &["$1.00 (reported; billed"]);
    }
}

#[test]
fn a_key_that_only_the_agents_events_show_ends_it_at_once() {
    let world = World::new().with_claude();
    world.agent(&["init | sed 's|\"none\"|\"/login managed key\"|'; sleep 600"]);
    assert_eq!(outcomes(&world.run(&[])), ["environment_fault"]);
    assert_has(world.notifications().concat(), &["/login managed key"]);
}

#[test]
fn a_provider_is_allowed_if_the_person_chose_it_and_not_if_the_agent_did() {
    let world = World::new().with_claude();
    world.write("bedrock", BEDROCK);
    let plant = "mkdir .claude; cp \"$WORLD/bedrock\" .claude/settings.json";
    world.agent(&[&format!("init; {plant}; {DEFER}"), &format!("init; {FIX}; result 1")]);
    assert_eq!(outcomes(&world.run(&[])), ["deferred", "environment_fault"]);
    world.write("home/.claude/settings.json", BEDROCK);
    world.json(&["queue", "retry", "t"]);
    world.tick();
    assert_has(cost_of(&world), &["; billed"]);
}

#[test]
fn not_billed_is_said_only_of_a_run_that_shows_a_subscription() {
    let quota = format!("quota allowed 0.1 0.1 {FAR}");
    let bare = r#"echo '{"type":"rate_limit_event","rate_limit_info":{"status":"allowed"}}'"#;
    for (shown, said) in [(bare, "may be billed"), (&quota, "not billed")] {
        let world = World::new().with_claude();
        world.night("review = false\nreserve_percent_per_workday = 0");
        world.agent(&[&format!("init; {shown}; {FIX}; result 1")]);
        world.run(&[]);
        assert_has(cost_of(&world), &[said]);
    }
}

#[test]
fn credits_stop_the_slice_unless_they_are_allowed() {
    for (setting, outcome) in [("", "limit"), ("use_credits = true", "verified")] {
        let world = World::new().with_claude();
        world.night(setting);
        let credits = format!("quota allowed 0.1 0.1 {FAR} ',\"overageInUse\":true'");
        let rest = if setting.is_empty() { "sleep 600" } else { FIX };
        world.agent(&[&format!("init; {credits}; {rest}; result 1")]);
        assert_eq!(outcomes(&world.run(&[])), [outcome]);
        assert!(!cost_of(&world).contains("not billed"));
    }
}

#[test]
fn a_limit_parks_only_the_model_or_the_agent_that_it_names() {
    for (kind, sonnet) in [("seven_day_opus", "verified"), ("five_hour", "pending")] {
        let world = World::new().with_claude();
        world.night("reserve_percent_per_workday = 0\nmorning_window_percent = 100");
        let limit = format!("quota rejected 0.1 0.1 {FAR} ',\"rateLimitType\":\"{kind}\"'");
        world.agent(&[&format!("init; {limit}; ending usage-limit"), &format!("init; {FIX}")]);
        world.add("first", &["--now", "--model", "opus"]);
        world.add("opus", &["--now", "--model", "claude-opus-4-5"]);
        world.add("sonnet", &["--now", "--model", "sonnet"]);
        world.add("other", &["--now", "--agent", "script"]);
        world.tick();
        let statuses =
            ["first", "opus", "sonnet", "other"].map(|id| world.show(id)["status"].take());
        assert_eq!(json!(statuses), json!(["pending", "pending", sonnet, "verified"]));
        assert_eq!(outcomes(&world.show("first")), ["limit"]);
    }
}

#[test]
fn what_a_rehearsal_dates_in_the_future_blocks_no_night() {
    let mut world = World::new().with_claude();
    world.night("max_night_usd = 10\nreview = false");
    // A day after the rehearsal begins.
    let limit = "quota rejected 1 1 4070995200; result 10 ',\"is_error\":true'";
    world.agent(&[&format!("init; {limit}"), &format!("init; {FIX}; result 1")]);
    let later = "2099-01-01T00:00:00Z";
    world.set_now(later);
    assert_eq!(outcomes(&world.run(&[])), ["limit"]);
    for (id, now) in [("another-rehearsal", "2098-01-01T00:00:00Z"), ("real", "")] {
        world.set_now(now);
        world.add(id, &["--now"]);
        world.tick();
        assert_eq!(world.show(id)["status"], "verified");
    }
    world.set_now(later);
    world.tick();
    assert_eq!(world.show("t")["status"], "verified");
}

#[test]
fn an_expired_login_fails_preflight() {
    let world = World::new().with_env("YONABE_NOW", "2026-07-20T18:00:00+09:00").with_claude();
    world.add("t", &[]);
    for (expiry, code, said) in [
        ("2026-07-19T00:00:00Z", 1, "expired"),
        ("2026-07-20T16:00:00Z", 1, "before the night is over"),
        ("2026-08-01T00:00:00Z", 0, "holds until"),
    ] {
        world.write("login", &json!({"loggedIn": true, "loginExpiresAt": expiry}).to_string());
        let ran = world.yonabe(&["queue", "preflight"]);
        assert_eq!(ran.code, Some(code));
        assert_has(ran.stdout, &[said]);
    }
}

#[test]
fn a_task_that_a_rehearsal_has_expired_or_put_off_runs_in_the_real_night() {
    let mut world = World::new();
    world.agent(&[FIX]);
    world.add("expired", &["--now", "--by", "2098-01-01"]);
    world.set_now("2099-01-01T00:00:00Z");
    world.tick();
    world.add("put-off", &["--now"]);
    world.set_now("");
    world.tick();
    assert_eq!(world.runs(), ["expired", "put-off"]);
}
