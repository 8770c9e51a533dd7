"""A running systemd, the ways in which a run is billed, and a full disk, with the real programs."""

import json
import time
from pathlib import Path

from test_night import add
from test_slice import DONE, FIX, STOP, outcomes
from world import CHECK, bash

NIGHT = """set -e
yonabe schedule install >&2
mkdir ~/.config/systemd/user/yonabe.timer.d
printf '[Timer]\\nOnCalendar=*:*:0/2\\n' > ~/.config/systemd/user/yonabe.timer.d/soon.conf
yonabe queue preflight >&2
systemctl --user daemon-reload
systemctl --user restart yonabe.timer
timeout 120 sh -c 'until yonabe queue show t | grep -q "draft PR"; do sleep 1; done'
yonabe schedule remove >&2
! systemctl --user is-active --quiet yonabe.timer
"""


def unified(**values):
    names = (f"anthropic-ratelimit-unified-{name.replace('_', '-')}" for name in values)
    return dict(zip(names, values.values(), strict=True))


def test_the_timer_takes_a_task_to_verified_under_a_running_systemd(world):
    world.env["JAVA_HOME"] = "/opt/jdk 21"
    tokens = "CLAUDE_CODE_OAUTH_TOKEN=dummy\nGH_TOKEN=dummy\nGH_TELEMETRY=false\n"
    world.write("home/tokens", tokens)
    drop_in = "[Service]\nEnvironmentFile=%h/tokens\n"
    world.write("home/.config/systemd/user/yonabe.service.d/tokens.conf", drop_in)
    world.script(FIX, DONE, STOP)
    check = f'[ "$JAVA_HOME" = "/opt/jdk 21" ] && {CHECK}'
    world.yonabe("queue", "add", "Make add() add", "--id", "t", "--check", check, "--now")
    script = Path(__file__).with_name("systemd.sh")
    world.execute("unshare", "-rm", "sh", str(script), "sh", "-c", NIGHT)
    task = world.yonabe("queue", "show", "t")
    assert (task["status"], task["pr_state"], task["warnings"]) == ("verified", "open", [])


def test_a_live_doctor_takes_its_task_through_the_agent_and_the_sandbox(world):
    world.script(bash("echo hello > greeting.txt"), DONE, STOP)
    found = json.loads(world.execute("yonabe", "--json", "doctor", "--live", codes=(0, 1)))
    live = found["checks"][-1]
    assert (live["name"], live["status"]) == ("live", "ok"), live
    assert world.yonabe("queue", "list")["tasks"] == []
    assert 0 < world.yonabe("status")["allowance"]["spent_usd"] < 0.5


def test_credits_in_use_stop_the_slice(world):
    headers = unified(status="allowed", reset=int(time.time()) + 7200, overage_in_use="true")
    world.script(FIX | {"headers": headers}, STOP | {"delay": 30})
    assert outcomes(world.run()) == ["limit"]
    assert "not billed" not in world.execute("yonabe", "queue", "show", "t")


def test_the_limit_of_opus_leaves_sonnet_running(world):
    reset = int(time.time()) + 3 * 86400
    headers = unified(status="rejected", reset=reset, representative_claim="seven_day_opus")
    body = {"type": "error", "error": {"type": "rate_limit_error", "message": "limit"}}
    world.model.side = [{"when": '"model": "claude-opus', "status": 429, "body": body}]
    world.model.side[0]["headers"] = headers
    world.script(FIX, DONE, STOP)
    for model in ("opus", "sonnet"):
        add(world, model)
        world.yonabe("queue", "edit", model, "--model", model)
    assert [outcomes(task) for task in world.yonabe("tick")["tasks"]] == [["limit"], ["verified"]]


def test_preflight_knows_an_expired_login_and_a_key_for_codex(world):
    del world.env["CLAUDE_CODE_OAUTH_TOKEN"]
    yesterday = (int(time.time()) - 86400) * 1000
    login = {"accessToken": "dummy", "refreshToken": "dummy", "scopes": ["user:inference"]}
    login |= {"expiresAt": yesterday, "refreshTokenExpiresAt": yesterday}
    world.write("home/.claude/.credentials.json", json.dumps({"claudeAiOauth": login}))
    add(world, "t")
    assert "login expired" in world.execute("yonabe", "queue", "preflight", codes=(1,))

    world.write("home/.codex/config.toml", "")
    world.night(agent="codex")
    world.execute("sh", "-c", "echo dummy | codex login --with-api-key")
    assert "auth.json" in world.execute("yonabe", "queue", "preflight", codes=(1,))
    (world.home / ".codex/auth.json").unlink()
    world.env["CODEX_API_KEY"] = "dummy"
    world.night(agent="codex", use_api_key=True)
    assert "billed, through CODEX_API_KEY" in world.execute("yonabe", "queue", "preflight")


def test_doctor_notices_a_full_disk(world):
    small = world.root / "small"
    small.mkdir()
    world.env["YONABE_HOME"] = str(small)
    script = 'mount -t tmpfs -o size=2m tmpfs "$YONABE_HOME"; yonabe --json doctor'
    checks = json.loads(world.execute("unshare", "-rm", "sh", "-c", script, codes=(1,)))["checks"]
    assert {check["name"]: check["status"] for check in checks}["disk"] == "error"


def test_the_pre_push_hook_runs_in_the_checks_sandbox(world):
    world.write("home/.netrc", "machine example.com password horse\n")
    hook = f'#!/bin/sh\ntouch "$HOME/planted"; ! grep horse "$HOME/.netrc" && {CHECK}\n'
    world.write("my shop/.git/hooks/pre-push", hook)
    (world.repo / ".git/hooks/pre-push").chmod(0o755)
    world.script(FIX, DONE, STOP)
    assert world.run()["pr_state"] == "open"
    assert "# the pre-push hook" in world.execute("yonabe", "queue", "log", "t")
    assert not (world.home / "planted").exists()


def test_a_secret_that_lfs_would_upload_holds_the_push(world):
    world.git("lfs", "install")
    world.git("lfs", "track", "*.csv")
    world.write("my shop/.worktreeinclude", ".env\n")
    world.git("add", "-A")
    world.git("commit", "-qm", "Track")
    world.git("push", "-q", "--no-verify", "origin", "main")
    world.write("my shop/.env", "DB_PASSWORD=Summer2026prod\n")
    world.script(bash("(echo dump; cat .env) > dump.csv"), FIX, DONE, STOP)
    task = world.run()
    assert task["landing"]["state"] == "held" and "dump.csv" in str(task["warnings"])
