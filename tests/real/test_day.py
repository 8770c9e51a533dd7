"""The real Claude Code interface under `yonabe start`, driven in tmux."""

import json
import time

from world import CHECK, bash

ASKED = "(?i)would you like to proceed|ready to code"
PRESENT = {"tool": "ExitPlanMode", "input": {}}
DENIED = "there is no approved plan"


def write(world, name):
    return {"tool": "Write", "input": {"file_path": str(world.repo / name), "content": "x\n"}}


def plan(text):
    step = {"tool": "Write", "input": {"file_path": "$CAPTURE", "content": text}}
    return step | {"capture": r"[\w/.-]+/plans/[\w-]+\.md"}


def written(world):
    return sorted(path.name for path in world.repo.glob("*.txt"))


def denials(request):
    return json.dumps(request["messages"]).count(DENIED)


def test_an_edit_is_denied_until_the_plan_is_approved(world):
    world.write("home/.config/yonabe/plan.md", "- [ ] Tidy up\n- [ ] Greet the user #hard\n")
    world.script(
        write(world, "early.txt"),
        plan("# Plan v1\n"),
        PRESENT,
        write(world, "rejected.txt"),
        bash("echo x > rejected-too.txt"),
        plan("# Plan v2\n"),
        PRESENT,
        write(world, "approved.txt"),
        {"text": "ALLDONE"},
    )
    world.write("home/.claude/settings.json", '{"env": {"CLAUDE_CODE_EFFORT_LEVEL": "low"}}')
    world.open_terminal("yonabe", "start")
    world.see("Which work", "greet", "Enter")
    world.see("How hard", "Enter")
    world.see("Greet the user · plan needed", "go", "Enter")
    world.see(ASKED, "Down", "Down", "add a test", "Enter")
    world.see("Plan v2")
    assert (written(world), denials(world.requests()[-1])) == ([], 3)
    world.see(ASKED, "Enter")
    world.see("(?s)ALLDONE.*plan approved")

    assert written(world) == ["approved.txt"]
    first = world.requests()[0]
    assert "opus" in first["model"] and first["output_config"]["effort"] == "high"

    world.script(write(world, "tomorrow.txt"), {"text": "AGAIN"})
    world.open_terminal("yonabe", "start", "2", "--", "go", "--permission-mode", "acceptEdits")
    world.see("AGAIN")
    assert written(world) == ["approved.txt", "tomorrow.txt"]
    assert "# Plan v2" in json.dumps(world.requests()[-1]["system"])


def test_an_approval_with_clear_context_opens_the_gate(world):
    world.write("home/.claude/settings.json", json.dumps({"showClearContextOnPlanAccept": True}))
    world.script(
        write(world, "early.txt"),
        plan("# Plan v1\n"),
        PRESENT,
        write(world, "rejected.txt"),
        plan("# Plan v2\n"),
        PRESENT,
        write(world, "approved.txt"),
        {"text": "ALLDONE"},
    )
    world.open_terminal("yonabe", "start", "--difficulty", "clear", "--", "go")
    world.see(ASKED, "Down", "Down", "Down", "add a test", "Enter")
    world.see("Plan v2")
    assert (written(world), denials(world.requests()[-1])) == ([], 2)
    world.see(r"1\. Yes, clear context", "Enter")
    world.see("ALLDONE")

    assert written(world) == ["approved.txt"]
    assert denials(world.requests()[-1]) == 0, "the context was not cleared"
    assert world.yonabe("plan", "show")["plan"] == "# Plan v2\n"
    first = world.requests()[0]
    assert "sonnet" in first["model"] and first["output_config"]["effort"] == "medium"


def test_a_shell_write_into_another_repository_is_denied_too(world):
    world.git("init", "-q", "../api")
    world.script(bash("echo x > ../api/a.txt"), {"text": "ALLDONE"})
    world.open_terminal("yonabe", "start", "--", "go")
    world.see("ALLDONE")
    assert denials(world.requests()[-1]) == 1


def test_quota_from_the_status_line_lowers_the_next_launch(world):
    reset = int(time.time()) + 200_000
    window = {"7d-status": "allowed", "7d-utilization": "0.93", "7d-reset": reset}
    world.model.extra_headers = {
        f"anthropic-ratelimit-unified-{name}": value
        for name, value in (window | {"status": "allowed"}).items()
    }
    world.script({"text": "FIRST"}, plan("# Plan\n"), PRESENT, {"text": "SECOND"})
    world.open_terminal("yonabe", "start", "--", "go")
    world.see("7d 93%")
    world.open_terminal("yonabe", "start", "--", "go")
    world.see(ASKED, "Enter")
    world.see("SECOND")
    models = [request["model"].split("-")[1] for request in world.requests()]
    assert models == ["opus", "opus", "opus", "sonnet"]


def test_after_init_hooks_fire_once_and_the_queue_skill_works_in_the_sandbox(world):
    sandbox = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
    settings = {"sandbox": sandbox | {"autoAllowBashIfSandboxed": True}}
    world.write("home/.claude/settings.json", json.dumps(settings))
    world.write("my shop/draft.py", "# mine\n")
    # The hooks run this wrapper, which notes each event.
    wrapper = world.root / "bin/yonabe-noting"
    world.write("bin/yonabe-noting", f"#!/bin/sh\nawk 1 | tee -a {world.root}/events | yonabe $1\n")
    wrapper.chmod(0o755)
    world.yonabe("init")
    installed = world.home / ".claude/settings.json"
    hook = json.loads(installed.read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    installed.write_text(installed.read_text().replace(hook, f"{wrapper} hook"))

    world.script(
        {"tool": "Skill", "input": {"skill": "yonabe-queue"}},
        bash(f"yonabe queue add 'Finish add()' --id t --check '{CHECK}' --snapshot"),
        {"text": "QUEUED"},
    )
    world.open_terminal("yonabe", "start", "--no-plan", "--", "go", "--permission-mode", "manual")
    if "check:" not in world.see("(?i)do you want to"):
        world.see("(?i)do you want to", "Enter")
    assert f"check: {CHECK}" in world.see("queue this task")
    assert world.yonabe("queue", "list")["tasks"] == []
    world.see("queue this task", "Enter")
    world.see("QUEUED")

    assert "Queue the rest for the night" in json.dumps(world.requests()[1]["messages"])
    task = world.yonabe("queue", "show", "t")
    assert world.git("diff", "--name-only", "main", task["snapshot"]) == "draft.py"
    assert (world.root / "events").read_text().count('"UserPromptSubmit"') == 1


def test_a_read_only_store_is_named_and_works_again_once_it_is_writable(world):
    """It is here as this suite never runs as root, to whom nothing is read-only."""
    add = ("yonabe", "--json", "queue", "add", "Work", "--check", "true")
    world.execute(*add)
    store = world.home / ".local/share/yonabe/yonabe.db"
    store.chmod(0o444)
    before = store.read_bytes()
    assert "yonabe.db: it is read-only" in world.execute(*add, codes=(1,))
    assert "read-only" in str(world.yonabe("start", "Work", "--dry-run")["reasons"])
    assert store.read_bytes() == before
    store.chmod(0o600)
    world.execute(*add)
