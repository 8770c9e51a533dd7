"""The whole loop with the real claude and gh, and readings by the real codex."""

import json

import pytest
from test_codex import shell
from test_slice import DONE, FIX, STOP, outcomes
from test_study import FIX as DOUBLE
from test_study import SKILL, edit, study  # noqa: F401
from world import CHECK, bash

BRIEF = {
    "criteria": [
        {
            "text": "add() adds",
            "normal": ["2 and 3"],
            "edge": ["Zero"],
            "failure": ["Text is refused"],
        }
    ],
    "check": CHECK,
    "questions": [],
    "tests": {
        "existing": ["test_calc.py"],
        "are_enough": True,
        "why": "",
        "to_cover": "",
        "command": CHECK,
    },
}
FINDING = {"must_fix": True, "place": "calc.py:2", "problem": "NAME-THE-SUM"}
ACCEPT = "cp test_calc.py test_accept.py; sed -i 's/2, 3), 5/0, 3), 3/' test_accept.py"


def structured(answer):
    return {"tool": "StructuredOutput", "input": answer}


def at(world, now):
    world.env["YONABE_NOW"] = world.github.now = now


def test_from_a_brief_to_the_retrospective(world, study):  # noqa: F811
    study()
    edit(world, "# repeats", "repeats")
    world.execute("sed", "-i", "s/a + b/a - b/", "calc.py")
    world.git("commit", "-qm", "Break add()", "calc.py")
    world.git("push", "-q", "origin", "main")
    world.project = {"study": "../s", "study_budget_usd": 20}
    world.night(review=None)
    config = world.home / ".config/yonabe/config.toml"
    config.write_text(f"timezone = 'UTC'\n{config.read_text()}")

    at(world, "2026-07-20T17:00:00Z")
    write = {"tool": "Write", "input": {"file_path": str(world.repo / "x"), "content": "x"}}
    world.script(write, bash("touch x"), structured({"criteria": "invalid"}), structured(BRIEF))
    check = "python3 -B -m unittest -q test_calc test_accept"
    world.yonabe("brief", "Make add() add", "--yes", "--tests-first", "--id", "t", "--check", check)
    offered = {tool["name"] for tool in world.requests()[0]["tools"]} - {"DeferredToolPlaceholder"}
    assert (
        offered == {"Read", "Grep", "Glob", "StructuredOutput"} and not (world.repo / "x").exists()
    )

    at(world, "2026-07-20T23:00:00Z")
    world.script(
        *(bash(ACCEPT), DONE, STOP),
        *(bash("sed -i 's/a - b/a * b/' calc.py"), DONE, STOP),
        *(bash("git checkout main calc.py; yonabe defer --reason Undone --next-step Add"), STOP),
        *(FIX, DONE, STOP),
        structured({"findings": [FINDING]}),
        *(bash("echo '# The sum.' >> calc.py"), DONE, STOP),
        structured({"findings": []}),
    )
    world.yonabe("tick")
    task = world.yonabe("queue", "show", "t")
    assert outcomes(task) == ["deferred", "false_claim", "deferred", "verified", "verified"]
    [pr] = world.github.prs
    for part in ("**Verified:**", "Text is refused", "test_accept.py", "NAME-THE-SUM"):
        assert part in pr["body"]

    at(world, "2026-07-21T09:00:00Z")
    pr.update(state="MERGED", mergedAt=world.github.now, closedAt=world.github.now)
    world.git("-C", "../remote.git", "branch", "-f", "main", "yonabe/t")
    world.yonabe("morning")
    world.yonabe("tick")
    assert world.yonabe("queue", "show", "t")["pr_state"] == "merged"
    found = world.yonabe("memory", "search", "Make add() add")["results"]
    assert "merged" in json.dumps(found)

    at(world, "2026-07-23T10:00:00Z")
    windows = {"seven_day": {"used_percentage": 95, "resets_at": 1784815200}}
    world.write("reading.json", json.dumps({"session_id": "q", "rate_limits": windows}))
    world.execute("sh", "-c", "yonabe statusline < ../reading.json")
    proposal = {
        "title": "Check before done",
        "reason": "A claim was false",
        "evidence": ["E1", "E2"],
        "file": SKILL.partition("/")[2],
        "old": "",
        "new": "RUN-THE-CHECK-FIRST",
    }
    skill = {"tool": "Skill", "input": {"skill": "skills:careful"}}
    world.script(
        structured({"proposals": [proposal]}), skill, STOP, skill, bash(DOUBLE), STOP, STOP
    )
    world.yonabe("tick")
    [_, weekly] = world.github.prs
    assert weekly["isDraft"] and "RUN-THE-CHECK-FIRST" in json.dumps(world.requests()[-2])
    for part in ("Check before done", "add() adds", "as a candidate, for $", "inconclusive"):
        assert part in weekly["body"].replace("\\", "")
    assert "Check before done" in world.execute("yonabe", "morning")

    report = world.yonabe("retro")
    measures = {one["name"]: (one["before"], one["after"]) for one in report["measures"]}
    assert measures["lead_time_h"] == (None, 10) and measures["night_pr_share"] == (None, 0.5)
    assert measures["working_span_h"] == (None, None)
    [night] = report["after"]["nights"]
    assert (night["merged"]["value"], night["false_claims"]["value"]) == (1, 0.25)
    assert night["cost_per_merged_pr_usd"] == pytest.approx(task["cost_usd"])


def test_codex_briefs_and_reviews_and_can_write_in_neither(world):
    world.night(agent="codex", review=None)
    world.script(shell("touch x; echo TOUCH=$?"), {"text": json.dumps(BRIEF)})
    world.yonabe("brief", "Make add() add", "--yes", "--id", "t", "--now")
    assert "TOUCH=1" in json.dumps(world.requests()[1]) and not (world.repo / "x").exists()
    assert world.requests()[0]["text"]["format"]["schema"]["required"] == [*BRIEF, "difficulty"]

    world.script(
        shell("sed -i 's/a - b/a + b/' calc.py; yonabe done --summary 'add() adds'"),
        STOP,
        shell("touch x; echo TOUCH=$?"),
        {"text": json.dumps({"findings": [FINDING | {"must_fix": False}]})},
    )
    world.yonabe("tick")
    assert "TOUCH=1" in json.dumps(world.requests()[-1])
    assert "NAME-THE-SUM" in world.github.prs[0]["body"]
