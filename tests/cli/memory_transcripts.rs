//! Transcripts as they really are, and what `ingest` says of them.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::*;

const ERROR: &str = "Error: Cannot find module './generated/schema'";

/// As Codex 0.141 writes one. The build outlasts its first call.
fn older_rollout(world: &World) -> String {
    let call = |id: &str, name: &str, arguments: Value, head: &str, output: &str| {
        let arguments = arguments.to_string();
        let output = format!("Wall time: 1 seconds\n{head}\nOutput:\n{output}");
        [
            json!({"type": "function_call", "name": name, "arguments": arguments, "call_id": id}),
            json!({"type": "function_call_output", "call_id": id, "output": output}),
        ]
        .map(|payload| ("response_item", payload))
    };
    let run =
        |id, cmd: &str, head, output| call(id, "exec_command", json!({"cmd": cmd}), head, output);
    let changes = json!({"a.txt": {"type": "add", "content": "hello"}});
    let mut lines = vec![
        ("session_meta", json!({"id": "old", "cwd": world.repo, "source": "cli"})),
        ("event_msg", json!({"type": "user_message", "message": "Make the build pass"})),
    ];
    lines.extend(run("1", "pnpm build", "Process running with session ID 7", ""));
    lines.extend(call(
        "2",
        "write_stdin",
        json!({"session_id": 7}),
        "Process exited with code 1",
        ERROR,
    ));
    lines.extend(run("3", "pnpm codegen", "Process exited with code 0", ""));
    lines.extend(call("4", "shell_command", json!({"command": "pnpm build"}), "Exit code: 0", ""));
    lines.push((
        "event_msg",
        json!({"type": "patch_apply_end", "success": true, "changes": changes}),
    ));
    let line = |(kind, payload)| format!("{}\n", json!({"type": kind, "payload": payload}));
    lines.into_iter().map(line).collect()
}

#[test]
fn an_older_rollout_is_learned_and_one_that_was_read_in_vain_is_learned_again() {
    let world = World::new();
    let rollout = older_rollout(&world);
    let file = "home/.codex/sessions/rollout-old.jsonl";
    // Of the same length, and as good as unreadable: so it was to the first release.
    world.write(file, &rollout.replace("response_item", "response_xxxx").replace("_msg", "_xxx"));
    let first = world.json(&["memory", "ingest"]);
    assert_eq!(first["passed_over"][0]["reason"], "nothing_understood");
    world.write(file, &rollout);
    assert_eq!(world.json(&["memory", "ingest"])["added"], 0);
    for expected in [[4, 1], [0, 0]] {
        let report = world.json(&["memory", "ingest", "--again"]);
        assert_eq!([&report["added"], &report["recipes"]], expected);
    }
    assert_has(world.talk("a").fail("pnpm build", ERROR), &["pnpm codegen"]);
}

#[test]
fn reading_again_leaves_out_the_turns_that_were_forgotten_or_had_memory_off() {
    let world = World::new();
    let mut talk = world.talk("a");
    talk.repair("Make the build pass", ERROR, "pnpm codegen");
    talk.say("Ship the launch");
    talk.fail("rg zanzibar", "zsh: command not found: rg");
    talk.pass("grep -r zanzibar", "");
    talk.pass("make zanzibar", "");
    talk.stop();
    talk.hooks.env.push(("YONABE_MEMORY".into(), "off".into()));
    talk.repair("Work on kilimanjaro", "Error: no kilimanjaro here", "make kilimanjaro");
    talk.hooks.env.clear();
    talk.begin();
    talk.say("Carry on with the form");
    talk.end();
    // Only the experience is forgotten, as it was before there were recipes.
    world.json(&["memory", "forget", &world.experience("make zanzibar")["id"].to_string()]);
    let db = rusqlite::Connection::open(world.path("yonabe/memory.db")).unwrap();
    db.execute_batch("DELETE FROM failures").unwrap();
    drop(db);

    assert_eq!(world.json(&["memory", "ingest", "--again"])["recipes"], 1);
    let known = world.json(&["memory", "show"]).to_string();
    assert!(!known.contains("zanzibar") && !known.contains("kilimanjaro"), "{known}");
}

#[test]
fn words_typed_in_mid_turn_are_the_persons_and_a_queued_notification_is_not() {
    let world = World::new();
    let talk = world.talk("a");
    talk.say("Add the date library");
    talk.pass("npm install dayjs", "");
    for (prompt, mode) in [("Use pnpm here", "prompt"), ("Task finished", "task-notification")] {
        let queued = json!({"type": "queued_command", "prompt": prompt, "commandMode": mode});
        talk.append("attachment", Value::Null, json!({"message": null, "attachment": queued}));
    }
    talk.stop();
    assert_eq!(world.json(&["memory", "show"])["remarks"].as_array().unwrap().len(), 1);
    assert_has(
        talk.yonabe(&["memory", "propose", "--asked", "Use pnpm here"]).stdout,
        &["It holds"],
    );
}

#[test]
fn half_an_emoji_costs_neither_the_line_nor_the_hint() {
    let world = World::new();
    let talk = world.past_talk("a");
    talk.repair("Make the build pass", &format!("{ERROR}\nlog HALF"), "pnpm codegen");
    let halved = |json: String| json.replace("HALF", "\\ud83d");
    fs::write(&talk.transcript, halved(fs::read_to_string(&talk.transcript).unwrap())).unwrap();
    assert_eq!(world.json(&["memory", "ingest"])["recipes"], 1);
    let failure = json!({"tool_name": "Bash", "error": format!("{ERROR}\nHALF")});
    let payload = halved(world.plain_claude("b").payload("PostToolUseFailure", failure));
    assert_has(world.yonabe_with_input(&["hook"], &payload).stdout, &["pnpm codegen"]);
}

#[test]
fn linked_folders_are_followed_once_and_lead_to_the_same_project() {
    let world = World::new();
    let talk = world.past_talk("a");
    let link = world.path("link");
    symlink(&world.repo, &link).unwrap();
    talk.repair("Make the build pass", ERROR, &format!("sh '{}/tools/gen.sh'", link.display()));
    world.write("shop/tools/gen.sh", "");
    let text = fs::read_to_string(&talk.transcript).unwrap();
    world.write(
        "disk/shop/a.jsonl",
        &text.replace(world.repo.to_str().unwrap(), link.to_str().unwrap()),
    );
    fs::remove_file(&talk.transcript).unwrap();
    for (name, target) in [("one", "disk"), ("two", "disk/shop"), ("loop", "home/.claude/projects")]
    {
        symlink(world.path(target), world.path("home/.claude/projects").join(name)).unwrap();
    }
    let report = world.json(&["memory", "ingest"]);
    assert_eq!((&report["transcripts"], &report["unreadable"]), (&json!(1), &json!([])));
    assert_has(world.talk("b").fail("npm test", ERROR), &["shop/tools/gen.sh"]);
}

#[test]
fn ingest_names_what_it_passes_over() {
    let world = World::new();
    world.write("old/empty.jsonl", "");
    world.write("old/foreign.jsonl", "{\"role\": \"user\", \"parts\": []}\n");
    world.write("old/odd.jsonl", &(older_rollout(&world).replace("cmd", "argv") + "oops\n"));
    let said = world.yonabe(&["memory", "ingest", "../old"]).ok().stdout.replace("\n ", "");
    let line = |name: &str| said.lines().filter(|it| it.ends_with(name)).collect::<String>();
    assert_has(line("empty.jsonl"), &["as empty"]);
    assert_has(line("foreign.jsonl"), &["Not understood"]);
    assert_has(line("odd.jsonl"), &["exec_command were not understood", "not JSON"]);
}
