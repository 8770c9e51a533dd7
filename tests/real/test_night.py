"""Limits, crashes, a full disk, the units and GitHub's feedback, with the real programs."""

import json
import os
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

from test_codex import shell
from test_slice import DONE, FIX, STOP, outcomes
from world import CHECK, bash

CODEX_ENDS = "grep -q 'a + b' calc.py && touch NOTES && yonabe done --summary 'add() adds'"


def add(world, task_id):
    world.yonabe("queue", "add", "Make add() add", "--id", task_id, "--check", CHECK, "--now")


def rehearse_at(world, unix):
    world.env["YONABE_NOW"] = datetime.fromtimestamp(unix, UTC).isoformat()


def refusal(reset):
    limit = {"status": "rejected", "reset": reset, "representative-claim": "five_hour"}
    limit |= {"5h-status": "rejected", "5h-utilization": "1.0", "5h-reset": reset}
    return {
        "status": 429,
        "body": {"type": "error", "error": {"type": "rate_limit_error", "message": "limit"}},
        "headers": {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()},
        "repeat": True,
    }


def test_codex_finishes_what_claude_had_begun_at_its_limit(world):
    world.night(fallback=["codex"], max_parallel=2)
    world.script(FIX, refusal(int(time.time()) + 7200) | {"repeat": False}, shell(CODEX_ENDS), STOP)
    add(world, "t")
    [task] = world.yonabe("tick")["tasks"]
    assert outcomes(task) == ["limit", "verified"]
    assert [it["agent"] for it in task["slices"]] == ["claude", "codex"]
    assert world.git("diff", "--name-only", "main", "yonabe/t") == "NOTES\ncalc.py"
    [pr] = world.github.prs
    assert "claude" in pr["body"] and "codex" in pr["body"]


def test_a_usage_limit_parks_the_queue_and_it_finishes_after_the_reset(world):
    reset = int(time.time()) + 7200
    world.script(FIX, refusal(reset))
    add(world, "a")
    add(world, "b")
    world.yonabe("tick")
    asked = len(world.requests())
    rehearse_at(world, reset - 60)
    assert world.yonabe("tick")["tasks"] == [] and len(world.requests()) == asked
    assert world.yonabe("status")["quota"]["five_hour"]["used_percent"] == 100

    world.script(DONE, STOP, FIX, DONE, STOP)
    rehearse_at(world, reset + 1)
    first, second = world.yonabe("tick")["tasks"]
    assert (outcomes(first), outcomes(second)) == (["limit", "verified"], ["verified"])
    assert len(world.github.prs) == 2


def test_a_killed_runner_and_sandbox_leave_nothing_behind(world):
    world.script(FIX, bash("touch started; sleep 600"), DONE, STOP)
    add(world, "t")
    runner = subprocess.Popen(["yonabe", "tick"], env=world.env, cwd=world.repo)
    worktree = world.home / ".local/share/yonabe/worktrees/t"
    deadline = time.monotonic() + 60
    while not (worktree / "started").exists():
        assert time.monotonic() < deadline
        time.sleep(0.1)
    children = Path(f"/proc/{runner.pid}/task/{runner.pid}/children").read_text().split()
    runner.kill()
    for agent in children:
        os.kill(int(agent), 9)
    runner.wait()
    assert (worktree / ".git/config.lock").exists() and (worktree / ".bashrc").exists()

    [task] = world.yonabe("tick")["tasks"]
    assert outcomes(task) == ["out_of_time", "verified"]
    assert world.git("diff", "--name-only", "main", "yonabe/t") == "calc.py\nstarted"
    world.git("config", "user.name", "No lock is in the way")
    assert "sleep 600" not in world.execute("ps", "-eo", "args")


def test_the_slices_cap_is_out_of_time_and_no_failure(world):
    world.night(max_slice_usd=0.05, max_slices=1)
    world.script(bash("echo x >> NOTES") | {"usage": {"output_tokens": 2000}, "repeat": True})
    task = world.run()
    assert (outcomes(task), task["failures"]) == (["out_of_time"], 0)
    assert 0.05 < task["cost_usd"] < 0.1


def test_a_model_without_auto_mode_is_replaced_by_the_next_rung(world):
    world.night(max_slices=1)
    world.script(STOP | {"delay": 1, "repeat": True})
    task = world.run("--model", "claude-haiku-4-5")
    assert [piece["model"] for piece in task["slices"]] == ["claude-haiku-4-5", "sonnet"]


def test_a_withheld_api_key_is_named(world):
    del world.env["CLAUDE_CODE_OAUTH_TOKEN"]
    world.env["ANTHROPIC_API_KEY"] = "dummy"
    assert outcomes(world.run()) == ["environment_fault"] and world.requests() == []
    assert "use_api_key" in world.yonabe("status")["idle_reason"]


def test_a_full_disk_at_any_step_loses_nothing(world):
    """The store, the worktrees, the logs and the repository are on one small file system."""
    script = Path(__file__).with_name("full_disk.sh")
    for step in ("before", "setup", "agent", "check"):
        disk = world.root / step
        disk.mkdir()
        printed = world.execute("unshare", "-rm", "sh", str(script), str(disk), step)
        task = json.loads(printed)
        assert (task["status"], task["failures"]) == ("verified", 0), step
        assert "false_claim" not in outcomes(task), step
        assert disk.with_suffix(".runs").read_text() == "\n", "the agent was paid for once"


def test_systemd_accepts_the_units(world):
    world.env["PATH"] += ':/opt/50% "off"'
    files = world.yonabe("schedule", "install", "--print", "systemd")["files"]
    units = [world.root / Path(file["path"]).name for file in files]
    for unit, file in zip(units, files, strict=True):
        unit.write_text(file["text"])
    world.env["XDG_RUNTIME_DIR"] = str(world.root / "tmp")
    # It exits 0 on warnings, so its words count too.
    verify = 'systemd-analyze --user verify --man=no "$@" 2>&1'
    assert "yonabe" not in world.execute("sh", "-c", verify, "sh", *map(str, units))
    times = world.execute("systemd-analyze", "calendar", "*:0/15")
    assert "OnCalendar=*:0/15" in files[1]["text"] and "*:00/15:00" in times
