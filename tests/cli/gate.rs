//! The plan gate, and the hook's manners.

use serde_json::{Value, json};

use crate::support::*;

const PLAN: &str = "- [ ] Fix the login form validation\n- [ ] Rotate the keys\n";

fn world() -> World {
    let world = World::new().with_claude();
    world.plan(PLAN);
    world
}

fn bash(command: &str) -> Value {
    json!({"command": command})
}

#[test]
fn edits_wait_for_an_approval_and_a_rejection_is_none() {
    let world = world();
    let talk = world.start(&["1"]);
    let answer = talk.send(
        "PreToolUse",
        json!({"tool_name": "Edit", "tool_input": {"file_path": "answer.txt"}}),
    );
    assert_has(
        &answer["hookSpecificOutput"]["permissionDecisionReason"],
        &["ExitPlanMode", "yonabe plan approve i", "--no-plan"],
    );
    assert!(
        talk.is_denied("NotebookEdit", json!({"notebook_path": "n.ipynb"}))
            && talk.is_denied("Bash", bash("echo x > a"))
    );
    assert!(
        !talk.is_denied("Read", json!({"file_path": "answer.txt"}))
            && !talk.is_denied("Bash", bash("npm test 2>&1 > /tmp/log"))
    );

    talk.propose("Plan v1");
    assert!(!talk.can_edit());
    assert_has(talk.yonabe(&["statusline"], "{}").stdout, &["Fix the login form", "plan needed"]);
    talk.approve("Plan v2");
    assert!(talk.can_edit() && !talk.is_denied("Bash", bash("echo x > a")));
    assert_has(talk.yonabe(&["statusline"], "{}").stdout, &["plan approved"]);
    assert_eq!(world.json(&["plan", "show", "1"])["plan"], "Plan v2");
    assert!(
        talk.send(
            "PreToolUse",
            json!({"tool_name": "Write", "agent_id": "sub", "tool_input": {"file_path": "b"}})
        )
        .is_null()
    );
}

#[test]
fn an_approval_follows_its_item_and_opens_nothing_else() {
    let world = world();
    world.start(&["1"]).approve("THE PLAN");
    world.plan(
        "## Today\n* [ ] Rotate the keys\n* Forms\n  1. [ ] Repair validation of the login \
             form (2h)\n  2. [ ] Fix the logout form validation\n",
    );
    let tomorrow = world.dry_run(&["2"]);
    assert!(tomorrow["permission_mode"].is_null());
    assert_has(&tomorrow["argv"], &["THE PLAN"]);
    let talk = world.start(&["2"]);
    assert!(talk.can_edit());
    assert_has(
        talk.send("SessionStart", json!({"source": "compact"})),
        &["additionalContext", "THE PLAN"],
    );
    for other in [&["1"][..], &["3"], &[]] {
        assert!(!world.start(other).can_edit(), "{other:?}");
    }

    world.git(&["init", "-q", "../other"]);
    assert!(!talk.can_write("other/file"));
    let elsewhere = Ran::of(
        world.command(YONABE).current_dir(world.path("other")).args([
            "start",
            "2",
            "--dry-run",
            "--json",
        ]),
        "",
    );
    assert_eq!(elsewhere.json()["permission_mode"], "plan");
    world.git(&["worktree", "add", "-q", "../linked"]);
    assert!(talk.can_write("linked/answer.txt"));
}

#[test]
fn a_tick_or_a_revocation_ends_it() {
    let world = world();
    let talk = world.start(&["1"]);
    talk.approve("Plan");
    world.json(&["plan", "revoke", "1"]);
    assert!(!talk.can_edit());
    talk.approve("Plan");
    world.plan(&PLAN.replacen("[ ]", "[x]", 1));
    assert!(!talk.can_edit());
    world.plan(PLAN);
    assert!(!world.start(&["1"]).can_edit());
}

#[test]
fn a_recurring_item_needs_a_new_plan_each_time() {
    let world = world().with_env("YONABE_NOW", "2026-07-21T10:00:00+09:00");
    world.plan("## 7/20\n- [ ] Update the dependencies\n");
    world.start(&["1"]).approve("Plan");
    world.plan("## 7/20\n- [ ] Update the dependencies\n## 7/21\n- [ ] Update the dependencies\n");
    assert!(world.start(&["1"]).can_edit());
    world.plan("## 7/20\n- [x] Update the dependencies\n## 7/21\n- [ ] Update the dependencies\n");
    assert!(!world.start(&["1"]).can_edit());
}

#[test]
fn with_no_item_it_belongs_to_the_conversation() {
    let world = world();
    let mut talk = world.start(&[]);
    talk.approve("Plan");
    assert!(talk.can_edit());
    talk.session = "after /clear".into();
    talk.send("SessionStart", json!({"source": "clear"}));
    assert!(!talk.can_edit());
}

#[test]
fn clear_context_approves_once() {
    let world = world();
    let mut talk = world.start(&[]);
    talk.session = "cleared".into();
    talk.send("SessionStart", json!({"source": "clear"}));
    let write = |file| {
        let call = json!({
            "tool_name": "Write", "tool_input": {"file_path": "a"},
            "transcript_path": sample("claude/transcripts").join(file),
        });
        talk.send("PreToolUse", call).is_null()
    };
    assert!(write("plan-clear-context.after.jsonl"));
    assert_eq!(world.json(&["plan", "show"])["plan"], "# Plan v1\n1. Write a.txt\n");
    world.json(&["plan", "revoke"]);
    assert!(!write("plan-clear-context.after.jsonl"));
}

#[test]
fn the_gate_waits_for_a_transcript_that_lags_behind_the_first_edit() {
    let world = world();
    let mut talk = world.start(&["1"]);
    talk.session = "cleared".into();
    talk.send("SessionStart", json!({"source": "clear"}));
    let transcript = world.path("late.jsonl");
    let call = json!({
        "tool_name": "Write", "tool_input": {"file_path": "a"}, "transcript_path": transcript,
    });
    let never_written = talk.send("PreToolUse", call.clone());
    assert_eq!(never_written["hookSpecificOutput"]["permissionDecision"], "deny");

    // The hook takes in plan.md just before its first look, so a new item shows that it is there.
    let db = rusqlite::Connection::open(world.path("yonabe/yonabe.db")).unwrap();
    let is_stored = |item: &str| {
        db.query_row("SELECT count(*) FROM items WHERE text = ?1", [item], |row| row.get(0))
            == Ok(1)
    };
    let passes = |item: &str| {
        let _ = std::fs::remove_file(&transcript);
        world.plan(&format!("{PLAN}- [ ] {item}\n"));
        std::thread::scope(|scope| {
            let hook = scope.spawn(|| talk.send("PreToolUse", call.clone()));
            wait_until("the hook", || is_stored(item));
            let written = sample("claude/transcripts/plan-clear-context.after.jsonl");
            std::fs::copy(written, &transcript).unwrap();
            hook.join().unwrap().is_null()
        })
    };
    // Should this test stall for longer than the hook waits, the hook is right to deny.
    assert!(["Buy milk", "Paint the shed", "Call Ann"].into_iter().any(passes));
}

#[test]
fn plan_and_memory_files_stay_writable() {
    let world = world();
    world.write("shop/.claude/settings.json", r#"{"plansDirectory": "docs/plans"}"#);
    let talk = world.start(&["1"]);
    for path in [
        "home/.claude/plans/a.md",
        "home/.claude/projects/-shop/memory/MEMORY.md",
        "shop/docs/plans/a.md",
        "yonabe/plan.md",
    ] {
        assert!(talk.can_write(path), "{path}");
    }
    for path in [
        "home/.claude/settings.json",
        "home/.claude/plans/../../../shop/README.md",
        "shop/docs/plans/a.py",
        "shop/plans/a.md",
        "shop/memory/a.md",
    ] {
        assert!(!talk.can_write(path), "{path}");
    }
}

#[test]
fn it_applies_under_start_or_everywhere_and_never_to_a_slice_or_no_plan() {
    let world = world();
    let mut plain = world.plain_claude("plain");
    assert!(plain.can_edit());
    world.night("[gate]\neverywhere = true\ngate_on = ['Write', 'WebFetch']");
    assert!(
        !plain.can_edit()
            && plain.is_denied("WebFetch", json!({}))
            && !plain.is_denied("Bash", bash("rm a"))
    );
    assert!(world.start(&["1", "--no-plan"]).can_edit());
    assert_eq!(world.json(&["today", "show"])["no_plan_launches"], 1);

    let talk = world.start(&["1"]);
    assert!(!talk.can_edit());
    talk.approve("Plan");
    assert!(world.plain_claude(&talk.session).can_edit(), "resumed without start");
    plain.env.push(("YONABE_SLICE".into(), "/slice".into()));
    assert!(plain.can_edit());
    world.night("[gate]\nrequire_approved_plan = false");
    assert!(world.start(&["2"]).can_edit());
}

#[test]
fn only_the_person_approves_by_hand() {
    let world = world();
    world.night("[gate]\napprove_on = 'manual'");
    let talk = world.start(&["1"]);
    talk.approve("THE PLAN");
    assert_has(talk.yonabe(&["plan", "approve", "1"], "").error(), &["only the person"]);
    Ran::of(world.command(YONABE).env("CLAUDECODE", "1").args(["plan", "approve", "1"]), "")
        .error();
    assert!(
        talk.is_denied("Bash", bash("env -u CLAUDECODE /bin/yonabe --json plan approve 1"))
            && !talk.can_edit()
    );
    assert_eq!(world.json(&["plan", "approve"])["plan"], "THE PLAN");
    assert!(talk.can_edit());
}

#[test]
fn the_person_sees_the_check_before_an_agent_queues_it() {
    let world = world();
    world.write("shop/.yonabe.toml", "setup = 'npm ci'");
    let call = json!({
        "tool_name": "Bash",
        "tool_input": bash("yonabe queue add 'Goal' --check 'npm test -- login' --snapshot"),
    });
    let answer = &world.plain_claude("s").send("PreToolUse", call)["hookSpecificOutput"];
    assert_eq!(answer["permissionDecision"], "ask");
    assert_has(&answer["permissionDecisionReason"], &["check: npm test -- login", "setup: npm ci"]);
}

#[test]
fn the_night_gets_the_plan_the_branch_and_the_uncommitted_work() {
    let world = world();
    world.start(&["1"]).approve("THE PLAN");
    world.git(&["checkout", "-qb", "login"]);
    world.write("shop/answer.txt", "41\n");
    world.write("shop/new.txt", "mine\n");
    world.write("shop/.env", "A=1\n");
    let before = world.git(&["status", "--porcelain", "--branch"]);
    let task = world.json(&[
        "queue",
        "add",
        "--item",
        "1",
        "--id",
        "t",
        "--check",
        CHECK,
        "--snapshot",
        "--now",
    ]);
    assert_eq!(
        json!([task["next_step"], task["plan"], task["base"]]),
        json!(["Fix the login form validation", "THE PLAN", "login"])
    );
    assert_eq!(world.git(&["status", "--porcelain", "--branch"]), before);
    world.agent(&[&format!("init; {FIX}; result 1")]);
    world.tick();
    assert_has(world.read("prompt-2"), &["THE PLAN"]);
    assert_has(&world.show("t")["proof"]["on_base"]["output"], &["got 41"]);
    assert_eq!(world.git(&["diff", "--name-only", "login", "yonabe/t"]), "answer.txt\nnew.txt");
}

#[test]
fn any_input_leaves_the_hook_at_exit_0_with_one_object_or_nothing() {
    let world = world();
    let talk = world.start(&["1"]);
    let mut inputs =
        vec![String::new(), "[]".into(), "x".repeat(50 << 20), "{\"a\":".repeat(100_000)];
    inputs.push(talk.payload(
        "PreToolUse",
        json!({"tool_name": "Bash", "tool_input": bash(&"$(".repeat(20_000))}),
    ));
    let files =
        std::fs::read_dir(sample("claude/hooks")).unwrap().map(|entry| entry.unwrap().path());
    for file in files.chain([sample("codex/hooks.jsonl")]) {
        let text = std::fs::read_to_string(file).unwrap();
        inputs.extend(
            serde_json::Deserializer::from_str(&text)
                .into_iter::<Value>()
                .map(|payload| payload.unwrap().to_string()),
        );
        inputs.push(text[..text.floor_char_boundary(100)].into());
    }
    assert!(inputs.len() > 80);
    for input in inputs {
        let ran = talk.yonabe(&["hook", "--unknown"], &input).ok();
        assert!(
            ran.stderr.is_empty() && (ran.stdout.is_empty() || ran.json().is_object()),
            "{ran:?}"
        );
    }
}

#[test]
fn a_huge_write_is_denied_or_else_the_missed_deadline_is_on_record() {
    let world = world();
    let talk = world.start(&["1"]);
    let write = |bytes| json!({"file_path": "a", "content": "x".repeat(bytes)});
    assert!(talk.is_denied("Write", write(1 << 20)));
    if !talk.is_denied("Write", write(50 << 20)) {
        assert_has(world.yonabe(&["doctor"]).stdout, &["no answer within"]);
    }
}

#[test]
fn a_broken_store_opens_the_gate_and_doctor_shows_the_fault() {
    let world = world();
    let talk = world.start(&["1"]);
    rusqlite::Connection::open(world.path("yonabe/yonabe.db"))
        .unwrap()
        .pragma_update(None, "user_version", 0)
        .unwrap();
    assert!(talk.can_edit());
    assert_has(
        world.yonabe(&["doctor"]).stdout,
        &["hook faults", "PreToolUse: the store has format 0"],
    );
}

#[test]
fn a_reworded_copy_under_today_is_the_same_item_and_twins_under_two_headings_are_not() {
    let world = world().with_env("YONABE_NOW", "2026-07-21T10:00:00+09:00");
    let yesterday = "## 7/20\n- [ ] Fix login form\n";
    world.plan(yesterday);
    world.start(&["1"]).approve("Plan");
    world.plan(&format!("{yesterday}## 7/21\n- [ ] Fix the login form\n"));
    let talk = world.start(&["1"]);
    assert!(talk.can_edit());
    world.plan(&format!("{yesterday}## 7/21\n- [x] Fix the login form\n"));
    assert!(!talk.can_edit());

    world.plan("## Frontend\n- [ ] Write tests\n## Backend\n- [ ] Write tests\n");
    world.start(&["1"]).approve("Plan");
    assert!(!world.start(&["2"]).can_edit());
}

#[test]
fn resuming_another_items_conversation_does_not_bring_the_approval_along() {
    let world = world();
    let other = world.start(&["2"]).session;
    let mut talk = world.start(&["1"]);
    talk.approve("Plan");
    talk.session = other;
    talk.send("SessionStart", json!({"source": "resume"}));
    assert!(!talk.can_edit());
    assert!(world.dry_run(&["--", "--continue"])["effort"].is_null());
}

#[test]
fn output_passes_exactly_where_git_ignores_it() {
    let world = world();
    let rules =
        "*.log\n!keep.log\n/top\nout/\n!out/kept\ngen/*\n!gen/kept\ndoc/**/*.pdf\n*.py[cod]";
    world.write("shop/.gitignore", rules);
    world.write("shop/sub/.gitignore", "!*.log\n/local\n");
    world.write("shop/out/.gitignore", "!again\n");
    world.write("shop/sub/out", "a file, which `out/` does not name");
    let ignored =
        "a.log top out/a out/kept out/again gen/a doc/a/b.pdf a.pyc sub/local new/deep/a.log";
    let others = "keep.log sub/a.log sub/top sub/out gen/kept b.pdf a.py local sub/deep/local";
    let paths: Vec<&str> = ignored.split(' ').chain(others.split(' ')).collect();
    let by_git = world.git(&[&["check-ignore"], &paths[..]].concat());
    assert_eq!(by_git.lines().collect::<Vec<_>>().join(" "), ignored);

    let talk = world.start(&["1"]);
    let passes = |path: &&str| !talk.is_denied("Bash", bash(&format!("echo x > {path}")));
    assert_eq!(paths.into_iter().filter(passes).collect::<Vec<_>>().join(" "), ignored);
}

#[test]
fn private_files_are_no_output_though_git_ignores_them() {
    let world = world();
    world.write("shop/.gitignore", "*.local\n.claude/settings.local.json\n");
    world.write("shop/.git/info/exclude", "notes.txt\n");
    world.write("home/.config/git/ignore", "mine.txt\n");
    let talk = world.start(&["1"]);
    for path in [".env.local", ".claude/settings.local.json", "notes.txt", "mine.txt"] {
        assert_has(world.git(&["check-ignore", path]), &[path]);
        assert!(talk.is_denied("Bash", bash(&format!("echo x > {path}"))), "{path}");
    }
}

#[test]
fn a_test_runs_ignored_output_passes_and_the_top_of_the_repository_is_known() {
    let world = world();
    world.write("shop/.gitignore", "*.log\n/build/\n.env\n");
    let talk = world.start(&["1"]);
    assert!(!talk.is_denied("Bash", bash("mkdir -p build && pytest | tee test.log")));
    assert!(talk.is_denied("Bash", bash("echo A=1 > .env")));
    assert!(
        talk.is_denied("Bash", bash("cd \"$(git rev-parse --show-toplevel)\" && echo x > a.txt"))
    );
    world.write("home/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    assert_has(&world.dry_run(&["1"])["reasons"], &["gate is OFF"]);
}
