"""What one conversation with the real claude teaches, and what reaches the model in the next."""

import json
import time

from test_codex import shell
from world import CHECK, bash

STOP = {"text": "Finished."}
ALLOW = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
HISTORY = "Recorded history of this project"


def converse(world, prompt, *steps):
    """Returns the conversation's requests, as text."""
    before = len(world.requests())
    world.script(*steps, STOP)
    world.execute("claude", "-p", prompt, *ALLOW)
    return [json.dumps(request, ensure_ascii=False) for request in world.requests()[before:]]


def test_a_fix_returns_with_its_error_and_not_with_other_work(world):
    world.yonabe("init")
    path = str(world.repo / "calc.py")
    read = {"tool": "Read", "input": {"file_path": path}}
    edit = {"file_path": path, "old_string": "a - b", "new_string": "a + b"}
    fix = [bash(CHECK), read, {"tool": "Edit", "input": edit}, bash(CHECK)]
    assert HISTORY not in converse(world, "Make the sums right", *fix)[-1]

    world.git("checkout", "calc.py")
    before, after = converse(world, "リリースの準備をして", bash(CHECK))
    assert HISTORY not in before
    assert HISTORY in after and "calc.py: a - b → a + b" in after
    assert HISTORY not in converse(world, "Translate the README into German")[0]


def test_a_repeated_correction_reaches_unrelated_work_by_day_and_by_night(world):
    world.yonabe("init")
    for task, correction in [
        ("依存関係を入れて", "pnpmを使って"),
        ("ビルドして", "違う、pnpmを使って"),
    ]:
        world.script(bash("npm --version"), {"text": "FIRST"}, {"text": "SECOND"})
        world.open_terminal("claude", task, *ALLOW)
        world.see("FIRST", correction, "Enter")
        world.see("SECOND", "/exit", "Enter")
        wait_for(lambda: not world.tmux("list-sessions"))

    world.script({"text": "THIRD"})
    world.open_terminal("claude", "Write the release notes")
    assert "yonabe memory" in world.see("THIRD")
    assert "pnpmを使って" in json.dumps(world.requests()[-1], ensure_ascii=False)

    world.script(bash("sed -i 's/a - b/a + b/' calc.py; yonabe done --summary Added"), STOP)
    assert world.run()["status"] == "verified"
    assert json.dumps(world.requests()[-1], ensure_ascii=False).count("pnpmを使って") == 1
    [step] = [line for line in world.yonabe("memory", "export") if "sed" in str(line.get("action"))]
    assert step["outcome"]["evidence"] == "check_passed"


def test_claude_grades_a_turn_without_firing_our_hooks(world):
    world.write("home/.config/yonabe/config.toml", "[memory]\nuse_llm_evaluation = true\n")
    world.yonabe("init")
    # Claude Code keeps the token in its environment from hooks, so this needs a stored login.
    login = {"accessToken": "dummy", "expiresAt": 4 * 10**12, "scopes": ["user:inference"]}
    world.write("home/.claude/.credentials.json", json.dumps({"claudeAiOauth": login}))
    world.yonabe("memory", "add", "Keep it short")
    world.model.side = [{"when": "Grade how much", "text": '{"grades": [2]}'}]
    converse(world, "Start a changelog", bash("touch CHANGES"))

    wait_for(lambda: world.yonabe("memory", "export")[0]["grade"] == 2)
    log = (world.root / "requests.jsonl").read_text().splitlines()
    [grading] = [line for line in log if "Grade how much" in line and "touch CHANGES" in line]
    assert "haiku" in json.loads(grading)["body"]["model"] and "Keep it short" not in grading
    assert world.yonabe("memory", "stats")["lookups"] == 1


def test_a_real_codex_rollout_is_ingested(world):
    world.script(shell(CHECK), shell("sed -i 's/a - b/a + b/' calc.py"), shell(CHECK), STOP)
    world.execute("codex", "exec", "--sandbox", "workspace-write", "Make the sums right")
    assert world.yonabe("memory", "ingest")["added"] == 3
    best = world.yonabe("memory", "search", "AssertionError: -1 != 5")["results"][0]
    assert best["action"]["summary"].startswith("sed -i") and best["outcome"]["success"]


def wait_for(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.2)
