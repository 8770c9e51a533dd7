"""The real claude, sandboxed in a linked worktree, and the real gh."""

import json

import pytest
from world import bash

FIX = bash("sed -i 's/a - b/a + b/' calc.py")
DONE = bash("yonabe done --summary 'add() adds' --evidence 'unittest passes'")
STOP = {"text": "Finished."}


def outcomes(task):
    return [piece["outcome"] for piece in task["slices"]]


def test_a_failing_test_is_repaired_and_becomes_a_draft_pr(world):
    world.script(
        FIX,
        bash("git add -A && git commit -qm 'Make add() add' && echo COMMITTED-$((1+1))"),
        bash("touch ~/escaped; echo SANDBOX=$SANDBOX_RUNTIME TOKEN=${GH_TOKEN:-none}"),
        DONE,
        STOP,
    )
    world.write("home/.claude/settings.json", '{"env": {"CLAUDE_CODE_EFFORT_LEVEL": "low"}}')
    task = world.run("--model", "sonnet", "--effort", "high")

    assert (task["status"], task["warnings"]) == ("verified", [])
    assert task["cost_usd"] > 0
    last = world.requests()[-1]
    assert "sonnet" in last["model"] and last["output_config"]["effort"] == "high"
    assert "COMMITTED-2" in json.dumps(last) and "SANDBOX=1 TOKEN=none" in json.dumps(last)
    assert not (world.home / "escaped").exists()

    [pr] = world.github.prs
    assert (pr["isDraft"], pr["headRefName"], pr["baseRefName"]) == (True, "yonabe/t", "main")
    assert task["pr_url"] == pr["url"]
    assert "**Verified:**" in pr["body"] and "AssertionError: -1 != 5" in pr["body"]
    pushed = world.git("-C", "../remote.git", "log", "--format=%s", "--name-only", "main..yonabe/t")
    assert pushed == "Make add() add\n\ncalc.py"
    assert world.git("status", "--porcelain") == ""


def test_a_false_done_is_refused(world):
    world.night(max_failures=2)
    world.script(bash("sed -i 's/a - b/a * b/' calc.py"), DONE, STOP, DONE, STOP)
    task = world.run()

    assert (task["status"], outcomes(task)) == ("stopped", ["false_claim", "false_claim"])
    assert "AssertionError: 6 != 5" in json.dumps(world.requests()[3]["messages"])
    assert world.github.prs == []


@pytest.mark.parametrize("gh_can_edit", [True, False])
def test_a_deferred_task_is_finished_by_its_second_slice(world, gh_can_edit):
    world.github.allows_projects = gh_can_edit
    defer = "yonabe defer --reason 'Only notes' --next-step 'Flip the sign' --model sonnet"
    world.script(bash(f"echo notes > NOTES; {defer}"), STOP, FIX, DONE, STOP)
    task = world.run()

    assert (task["status"], outcomes(task)) == ("verified", ["deferred", "verified"])
    first, _, second, *_ = world.requests()
    assert "opus" in first["model"] and "sonnet" in second["model"]
    assert "Flip the sign" in json.dumps(second["messages"])
    [pr] = world.github.prs
    assert pr["title"] == "Make add() add" and "**Verified:**" in pr["body"]


def test_the_agent_is_told_to_wrap_up_and_then_cut_off(world):
    world.night(slice_minutes=0.3, max_slices=1)
    step = bash("echo x >> NOTES; sleep 0.3")
    world.script({"blocks": [{"text": "Still going."}, step], "repeat": True})
    task = world.run()

    assert (outcomes(task), task["failures"]) == (["out_of_time"], 0)
    told = ["almost out of time" in json.dumps(request) for request in world.requests()]
    assert (told[1], told[-1]) == (False, True)
    assert "Still going." in task["handoff"]["reason"] and "NOTES" in task["handoff"]["reason"]
    assert task["cost_usd"] > 0
    assert world.git("diff", "--name-only", "main", "yonabe/t") == "NOTES"


def test_a_repository_without_drafts_gets_no_pr(world):
    world.github.allows_drafts = False
    world.script(FIX, DONE, STOP)
    assert world.run()["landing"]["state"] == "drafts_refused"
