//! Recipes through the hooks. src/memory/recipe/stories.txt has what counts as a fix.

use std::fs;

use serde_json::json;

use crate::support::*;

const ERROR: &str = "src/cart.ts(12,5): error TS2339: Property 'coupon' does not exist on 'Cart'";
const NO_PYTHON: &str = "zsh: command not found: python";

fn learn_python3(world: &World, session: &str) {
    let talk = world.talk(session);
    talk.fail("python -m build", NO_PYTHON);
    talk.pass("python3 -m build", "ok");
    talk.end();
}

#[test]
fn an_error_brings_its_fix_once_in_a_conversation_and_only_in_its_project() {
    let world = World::new();
    world.talk("a").repair("Add coupons", ERROR, "pnpm codegen");
    let talk = world.talk("b");
    let moved = ERROR.replace("cart.ts(12,5)", "order.ts(80,9)");
    assert_eq!(talk.fail("pnpm build", "Error: listen EADDRINUSE :::3000"), "");
    let advice = talk.fail("pnpm tsc", &moved);
    assert_has(&advice, &["Recorded history", "- `pnpm codegen` made it pass (n=1)"]);
    assert_eq!(talk.fail("pnpm tsc", &moved), "");
    let stats = world.json(&["memory", "stats"]);
    assert_eq!([&stats["fired"], &stats["recipes"]], [1, 1]);

    world.git(&["worktree", "add", "-q", "../linked"]);
    for (folder, is_ours) in [("linked/tests", true), ("home", false)] {
        let fields = json!({"cwd": world.path(folder), "tool_name": "Bash", "error": ERROR});
        let answer = world.plain_claude(folder).send("PostToolUseFailure", fields);
        assert_eq!(answer.is_object(), is_ours);
    }
}

#[test]
fn why_shows_the_evidence_of_any_injection() {
    let world = World::new();
    world.talk("a").repair("Add coupons", ERROR, "pnpm codegen");
    learn_python3(&world, "b");
    let advice = world.talk("c").fail("npm test", ERROR);
    world.talk("d").before("python a.py");
    let last = world.json(&["memory", "why"]);
    assert_eq!([&last["occasion"], &last["earlier"][0]["text"]], ["command", &advice]);
    let number = last["earlier"][0]["number"].to_string();
    assert_eq!(world.json(&["memory", "why", &number])["recipes"][0]["conversation"], "a");
    assert_has(world.yonabe(&["memory", "why"]).ok().stdout, &["python3", "Earlier", "codegen"]);
    assert_has(world.yonabe(&["memory", "why", "99"]).error(), &["no injection 99"]);
}

#[test]
fn a_failure_that_exits_0_is_learned_and_answered() {
    let world = World::new();
    let talk = world.talk("a");
    talk.pass("pnpm tsc 2>&1 | tail", ERROR);
    talk.pass("pnpm codegen", "");
    talk.pass("pnpm tsc 2>&1 | tail", "");
    talk.end();
    assert_eq!(world.talk("b").after("cat build.log | tail", ERROR), "");
    assert_has(world.talk("b").after("pnpm tsc | head -3", ERROR), &["pnpm codegen"]);
}

#[test]
fn a_form_that_has_only_failed_is_warned_of_once_and_never_blocked() {
    let world = World::new();
    learn_python3(&world, "a");
    let talk = world.talk("b");
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "cd tests && python x.py"}});
    let answer = &talk.hooks.send("PreToolUse", call)["hookSpecificOutput"];
    assert_has(&answer["additionalContext"], &["`python3 -m build` passed; `python` has only"]);
    assert!(answer["permissionDecision"].is_null(), "{answer}");
    assert_eq!([talk.before("python y.py"), world.talk("c").before("python3 y.py")], ["", ""]);

    talk.pass("python y.py", "ok");
    talk.end();
    assert_eq!(world.talk("d").before("python y.py"), "");
}

#[test]
fn a_fix_is_given_for_this_checkout_and_not_once_its_file_is_gone() {
    let world = World::new();
    world.write("shop/tools/seed.sh", "");
    world.talk("a").repair(
        "Add coupons",
        ERROR,
        &format!("sh '{}/tools/seed.sh'", world.repo.display()),
    );
    world.git(&["add", "-A"]);
    world.git(&["commit", "-qm", "Seed"]);
    world.git(&["worktree", "add", "-q", "../linked"]);
    let fields = json!({"cwd": world.path("linked"), "tool_name": "Bash", "error": ERROR});
    assert_has(
        world.plain_claude("b").send("PostToolUseFailure", fields),
        &["linked/tools/seed.sh"],
    );
    world.remove("shop/tools/seed.sh");
    assert_eq!(world.talk("c").fail("npm test", ERROR), "");
}

#[test]
fn an_edit_is_never_given_for_an_error() {
    let world = World::new();
    let talk = world.talk("a");
    talk.fail("npm test", ERROR);
    talk.edit("answer.txt", "old", "new");
    talk.pass("npm test", "ok");
    talk.end();
    assert_eq!(world.talk("b").fail("npm test", ERROR), "");
}

#[test]
fn conversations_that_leave_the_error_alone_vote_its_fix_out() {
    let world = World::new();
    world.talk("a").repair("Add coupons", ERROR, "pnpm codegen");
    for session in ["b", "c", "d"] {
        let talk = world.talk(session);
        assert_has(talk.fail("npm test", ERROR), &["pnpm codegen"]);
        talk.end();
    }
    assert_eq!(world.talk("e").fail("npm test", ERROR), "");
}

#[test]
fn running_what_an_earlier_step_fetched_is_never_recommended() {
    let world = World::new();
    world.write("shop/setup", "");
    let talk = world.talk("a");
    talk.pass("curl -fsSO https://a.example/setup", "");
    talk.repair("Add coupons", ERROR, "bash ./setup");
    assert_eq!(world.talk("b").fail("npm test", ERROR), "");
}

#[test]
fn recipes_travel_in_an_export_and_can_be_promoted_or_forgotten() {
    let old = World::new();
    learn_python3(&old, "a");
    let talk = old.talk("b");
    talk.fail("rg -n todo", "zsh: command not found: rg");
    talk.pass("grep -rn todo", "");
    talk.end();
    learn_python3(&old, "c");
    let export = old.yonabe(&["memory", "export"]).ok().stdout;

    let world = World::new();
    world.yonabe_with_input(&["memory", "import", "-"], &export).ok();
    assert_has(world.talk("d").before("python x.py"), &["python3", "n=2"]);
    assert_has(world.talk("d").before("rg x"), &["grep -rn"]);
    let recipes = &world.json(&["memory", "show"])["recipes"];
    let [python, grep] = [0, 1].map(|place| recipes[place]["id"].as_str().unwrap());
    world.yonabe(&["memory", "promote", python]).ok();
    assert_has(
        fs::read_to_string(world.path("shop/CLAUDE.md")).unwrap(),
        &["- If a command fails with `zsh: command not found: python`, use `python3 -m build`"],
    );
    assert_eq!(world.json(&["memory", "forget", grep])["recipes"], 1);
    world.yonabe_with_input(&["memory", "import", "-"], &export).ok();
    let talk = world.talk("e");
    assert_eq!(
        [talk.before("python x.py"), talk.fail("python x", NO_PYTHON), talk.before("rg x")],
        [""; 3]
    );
}

#[test]
fn codex_gets_hints_and_is_not_held_by_the_gate() {
    let world = World::new();
    world.write("yonabe/config.toml", "[gate]\neverywhere = true");
    world.talk("a").repair("Add coupons", ERROR, "pnpm codegen");
    let send = |event, command: &str| {
        let call = json!({
            "turn_id": "t", "transcript_path": world.path("home/rollout-1.jsonl"),
            "tool_name": "Bash", "tool_input": {"command": command}, "tool_response": ERROR,
        });
        world.plain_claude("codex").send(event, call)
    };
    assert!(send("PreToolUse", "echo 42 > answer.txt").is_null());
    assert_has(send("PostToolUse", "npm test"), &["pnpm codegen"]);
}

#[test]
fn a_prompt_that_quotes_an_error_gets_its_recipe() {
    let world = World::new();
    let error = "zsh: command not found: pytest";
    let talk = world.talk("a");
    talk.fail("pytest -q", error);
    talk.pass("poetry run pytest -q", "3 passed");
    talk.end();
    for prompt in [format!("Please fix this:\n{error}"), format!("I get \"{error}\" help")] {
        assert_has(world.talk(&prompt.len().to_string()).say(&prompt), &["poetry run pytest"]);
    }
}

#[test]
fn a_fix_that_was_promoted_or_forgotten_is_not_told_under_its_goal() {
    let goal = "Add percentage coupons to the shopping cart totals page";
    for verb in ["show", "promote", "forget"] {
        let world = World::new();
        world.talk("a").repair(goal, ERROR, "pnpm codegen");
        world.yonabe(&["memory", verb, "R1"]).ok();
        assert_eq!(world.talk("b").say(goal).contains("codegen"), verb == "show", "{verb}");
    }
}
