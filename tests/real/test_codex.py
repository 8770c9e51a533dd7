"""The real Codex CLI as the agent of a slice."""

import json
import time

import pytest
from test_slice import STOP, outcomes


def shell(command):
    return {
        "tool": "exec",
        "input": f"text(await tools.exec_command({{cmd:{json.dumps(command)}}}))",
    }


def windows(primary, reset):
    figures = {"primary": (primary, 300, reset), "secondary": (20, 10080, reset + 200_000)}
    names = ("used-percent", "window-minutes", "reset-at")
    return {
        f"x-codex-{window}-{name}": value
        for window, values in figures.items()
        for name, value in zip(names, values, strict=True)
    }


@pytest.fixture(autouse=True)
def codex(world):
    world.night(agent="codex")


def test_codex_defers_and_finishes_and_the_runner_commits_for_it(world):
    world.model.extra_headers = windows(42, int(time.time()) + 7200)
    world.script(
        shell("echo x > NOTES; touch ~/escaped; git commit -am x; echo COMMIT=$?"),
        shell("yonabe defer --reason 'Only notes' --next-step 'Flip the sign'"),
        STOP,
        shell("sed -i 's/a - b/a + b/' calc.py; yonabe done --summary 'add() adds'"),
        STOP,
    )
    task = world.run("--effort", "high")

    assert (outcomes(task), task["cost_basis"]) == (["deferred", "verified"], "estimated")
    assert task["slices"][1]["tokens"] == {"input": 600, "cached_input": 2000, "output": 100}
    requests = world.requests()
    assert "COMMIT=128" in json.dumps(requests[1]) and not (world.home / "escaped").exists()
    assert (
        "Flip the sign" in json.dumps(requests[3]) and requests[3]["reasoning"]["effort"] == "high"
    )
    assert world.git("diff", "--name-only", "main", "yonabe/t") == "NOTES\ncalc.py"
    assert "estimated from tokens" in world.github.prs[0]["body"]
    assert world.yonabe("status")["quota"]["five_hour"]["used_percent"] == 42
    assert "→ " in world.execute("yonabe", "queue", "log", "t")


def test_its_usage_limit_parks_the_queue_until_the_reset(world):
    reset = int(time.time()) + 7200
    error = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset}
    step = {"status": 429, "body": {"error": error}, "headers": windows(100, reset)}
    world.script(step | {"repeat": True})
    assert outcomes(world.run()) == ["limit"]
    status = world.yonabe("status")
    assert time.strftime("%H:%M", time.gmtime(reset)) in status["idle_reason"]
    assert status["allowance"]["spent_usd"] == 0


def test_a_refused_login_is_an_environment_fault(world):
    world.script({"status": 401, "body": {"error": {"message": "no"}}, "repeat": True})
    assert outcomes(world.run()) == ["environment_fault"]
    assert world.yonabe("status")["allowance"]["spent_usd"] == 0


def test_its_estimated_cost_is_held_to_the_slices_cap(world):
    world.night(agent="codex", max_slice_usd=0.5, max_slices=1)
    dear = {"usage": {"output_tokens": 10_000}, "repeat": True}
    world.script(shell("echo x >> NOTES; sleep 0.5") | dear)
    task = world.run()
    assert outcomes(task) == ["out_of_time"] and 0.5 < task["cost_usd"] < 1.5
