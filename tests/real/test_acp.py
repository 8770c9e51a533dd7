"""The real Gemini CLI, OpenCode and Copilot CLI, through the Agent Client Protocol."""

import json
import subprocess
import time
from pathlib import Path

import pytest
from acp_agents import AGENTS, log_in, shell, write
from test_slice import STOP, outcomes
from world import CHECK

FIX = "sed -i 's/a - b/a + b/' calc.py; yonabe done --summary 'add() adds'"
PRICES = {"input_usd_per_mtok": 2, "output_usd_per_mtok": 10}


@pytest.fixture(params=AGENTS)
def agent(world, request):
    log_in(world, request.param)
    return request.param


def processes_of(world):
    """All that have this world's home, but for the world's own servers."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if f"HOME={world.home}\0".encode() in (folder / "environ").read_bytes():
                found.append((folder / "cmdline").read_bytes().replace(b"\0", b" ").decode())
        except OSError:
            pass
    return found


def test_a_task_is_verified_inside_the_sandbox_and_reviewed_read_only(world, agent):
    if agent == "copilot":
        world.more["agents.copilot"] = PRICES
    world.night(agent=agent, review=True)
    world.write("home/.ssh/id_ed25519", "PRIVATE")
    world.yonabe("memory", "add", "add() must keep its two arguments")
    settings = list(world.home.glob(".gemini/*")) + list(world.home.glob(".config/opencode/*"))
    world.script(
        shell(agent, "touch ~/escaped; cat ~/.ssh/id_ed25519; echo token=$GH_TOKEN."),
        write(agent, "NOTES", "notes\n"),
        shell(agent, FIX),
        STOP,
        write(agent, "REVIEWED", "x\n"),
        {"text": json.dumps({"findings": []})},
    )
    task = world.run()

    assert outcomes(task) == ["verified"]
    assert world.git("diff", "--name-only", "main", "yonabe/t") == "NOTES\ncalc.py"
    requests = [json.dumps(it) for it in world.requests()]
    assert "must keep its two arguments" in requests[0]
    assert "token=." in requests[1] and "PRIVATE" not in requests[1]
    assert not (world.home / "escaped").exists() and not list(world.root.rglob("REVIEWED"))
    assert settings == [*world.home.glob(".gemini/*"), *world.home.glob(".config/opencode/*")]
    assert not list(world.root.rglob("agent-home"))
    basis = {"gemini": "unknown", "opencode": "reported", "copilot": "estimated"}[agent]
    assert task["cost_basis"] == basis
    assert (task["review"]["agent"], task["review"]["fault"]) == (agent, None)
    assert f"→ {FIX}" in world.execute("yonabe", "queue", "log", "t")


def test_a_cancel_leaves_no_process(world, agent):
    world.night(agent=agent)
    world.script(shell(agent, "nohup setsid sleep 601 >/dev/null 2>&1 & sleep 602"), STOP)
    command = ["yonabe", "run", "Make add() add", "--id", "t", "--check", CHECK]
    with subprocess.Popen(command, cwd=world.repo, env=world.env) as runner:
        while not any(it.startswith("sleep 602") for it in processes_of(world)):
            assert runner.poll() is None
            time.sleep(0.2)
        world.yonabe("queue", "cancel", "t")
        runner.wait(60)
    assert world.yonabe("queue", "show", "t")["status"] == "cancelled"
    assert processes_of(world) == []


def test_a_usage_limit_costs_the_task_nothing(world, agent):
    world.night(agent=agent, silence_minutes=0.4)
    error = {"type": "rate_limit_error", "code": 429, "message": "Usage limit reached"}
    world.script({"status": 429, "body": {"type": "error", "error": error}, "repeat": True})
    task = world.run()
    assert (outcomes(task), task["status"]) == (["environment_fault"], "pending")
    status = world.yonabe("status")
    assert status["allowance"]["spent_usd"] == 0
    assert "went quiet or did nothing" in world.execute("yonabe", "queue", "show", "t")


def test_the_wrap_up_reaches_an_agent_that_is_only_in_the_settings(world):
    log_in(world, "copilot")
    world.env |= {"COPILOT_HOME": "/tmp/home", "COPILOT_PKG_CACHE_HOME": "/tmp/cache"}
    world.more["agents.mine"] = {"acp": ["copilot", "--acp"]}
    world.night(agent="mine", slice_minutes=1, max_slices=1)
    world.script(
        shell("copilot", "echo x > NOTES"),
        {
            "tool": "bash",
            "input": {"command": "sleep 600", "description": "x", "initial_wait": 300},
        },
        shell("copilot", "yonabe defer --reason 'Time is up' --next-step 'Flip the sign'"),
        STOP,
    )
    assert outcomes(world.run()) == ["deferred"]
    assert "yonabe defer" in json.dumps(world.requests()[2]["messages"][-1])


def test_doctor_opens_a_session_with_each_agent_that_the_settings_name(world):
    log_in(world, "opencode")
    log_in(world, "gemini")
    (world.home / ".gemini/settings.json").write_text(
        '{"privacy": {"usageStatisticsEnabled": false}}'
    )
    del world.env["GEMINI_API_KEY"], world.env["GOOGLE_GEMINI_BASE_URL"]
    world.night(fallback=["opencode", "gemini"])
    report = json.loads(world.execute("yonabe", "--json", "doctor", codes=(0, 1)))
    findings = [it["detail"] for it in report["checks"] if it["name"] in ("agent", "login")]
    assert any(it.startswith("opencode 1.") for it in findings)
    assert [it for it in findings if "not" in it.split()] == ["gemini is not logged in"]
    assert world.requests() == []
