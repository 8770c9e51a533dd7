//! Who may use which operation.

use crate::support::*;

const REFUSED: [&str; 42] = [
    "run goal",
    "brief goal",
    "improve --dry-run",
    "queue add goal",
    "queue import -",
    "queue edit t --priority 1",
    "queue cancel t",
    "queue retry t",
    "queue answer t yes",
    "queue approve t",
    "queue move t up",
    "queue ready t",
    "project add --yes",
    "review --no-open",
    "queue resume t",
    "queue preflight",
    "done --task t --summary all",
    "defer --task t --reason late --next-step more",
    "tick",
    "schedule pause",
    "schedule status",
    "morning",
    "retro",
    "start --dry-run",
    "today draft",
    "plan approve --session s",
    "plan revoke --session s",
    "memory add note",
    "memory forget --all",
    "memory import -",
    "memory ingest",
    "memory promote L1",
    "memory review",
    "memory search words",
    "memory stats --project .",
    "study run study --dry-run",
    "study cancel study",
    "study rank snapshot",
    "init",
    "uninstall",
    "doctor",
    "statusline",
];

const ALLOWED: [&str; 11] = [
    "status",
    "queue list",
    "queue show t",
    "queue log t",
    "queue diff t",
    "queue export",
    "today show",
    "today pace",
    "plan show --session s",
    "memory stats",
    "config show",
];

fn ask(world: &World, command: &str) -> Ran {
    world.yonabe(&["--json"].into_iter().chain(command.split(' ')).collect::<Vec<_>>())
}

#[test]
fn a_slice_and_any_other_unattended_run_can_read_and_cannot_change() {
    for variable in ["YONABE_SLICE", "YONABE_UNATTENDED"] {
        let mut world = World::new();
        let before = world.add("t", &[]);
        world.set_env(variable, "1");
        for command in REFUSED {
            let ran = ask(&world, command);
            assert_eq!(ran.json()["error"]["kind"], "refused", "{variable}: {command}");
            assert_eq!(ran.code, Some(1), "{variable}: {command}");
        }
        assert!(!world.path("yonabe/memory.db").exists());
        assert!(!world.path("home/.claude").exists());
        for command in ALLOWED {
            ask(&world, command).ok();
        }
        assert_eq!(world.show("t"), before);
    }
}

#[test]
fn only_a_slice_is_told_to_end_with_done() {
    let slice = World::new().with_env("YONABE_SLICE", "1");
    assert_has(&ask(&slice, "queue cancel t").json()["error"]["hint"], &["`yonabe done`"]);

    let review = World::new().with_env("YONABE_UNATTENDED", "1");
    for command in ["queue cancel t", "done --summary all"] {
        let error = &ask(&review, command).json()["error"];
        assert_eq!(error["kind"], "refused");
        assert!(!error["hint"].to_string().contains("yonabe done"), "{error}");
    }
}

#[test]
fn an_empty_variable_refuses_nothing() {
    let world = World::new().with_env("YONABE_SLICE", "").with_env("YONABE_UNATTENDED", "");
    assert_eq!(world.add("t", &[])["status"], "pending");
}
