"""Studies of mined tasks with the real claude, codex, Harbor and Pier. Copies are under HOME."""

import json
import re
import sys
from pathlib import Path

import pytest
from test_codex import shell
from world import bash

STOP = {"text": "Finished."}
# The baseline, the candidate, the control, and the baseline again.
RUN = ("study", "run", "../s", "--budget", "20", "--repeats", "1", "--control")
SKILL = "my shop/.claude/skills/careful/SKILL.md"
FRONT = "---\nname: careful\ndescription: CAREFUL-DESCRIPTION\n---\n"
FIX = "printf 'def double(number):\\n    return 2 * number\\n' >> calc.py"
HIDDEN = "from calc import double\n\n\ndef test_doubles():\n    assert double(4) == 8\n"
LEAKS = [
    "home/CLAUDE.md",
    "home/AGENTS.md",
    "home/.claude/CLAUDE.md",
    "home/.claude/rules/style.md",
    "home/.codex/AGENTS.md",
    "home/.claude/skills/own/SKILL.md",
    "home/.codex/skills/own/SKILL.md",
    "home/.agents/skills/other/SKILL.md",
    "home/.claude/agents/own.md",
]


@pytest.fixture
def study(world):
    world.write(SKILL, FRONT + "COMMITTED-BODY")
    world.write("my shop/CLAUDE.md", "THE-PROJECTS-OWN")
    world.write("my shop/calc.py", "def add(a, b):\n    return a + b\n")
    world.git("add", "-A")
    world.git("commit", "-qm", "Mend add()")
    world.execute("sh", "-c", FIX)
    world.write("my shop/test_double.py", HIDDEN)
    world.git("add", "-A")
    world.git("commit", "-qm", "Double a number")
    world.write(SKILL, FRONT + "EDITED-BODY")
    for path in LEAKS:
        world.write(path, "---\nname: own\ndescription: LEAKED\n---\nLEAKED")

    def make(*flags):
        made = world.yonabe("study", "init", "../s", "--skill", ".claude/skills/careful", *flags)
        [task] = made["mined"]["tasks"]
        assert (task["f2p_total"], task["p2p_total"]) == (1, 1)
        return Path(task["folder"])

    return make


def edit(world, old, new):
    path = world.root / "s/study.toml"
    path.write_text(new.join(path.read_text().rsplit(old, 1)))


def run_and_report(world, cells=4):
    ran = json.loads(world.execute("yonabe", "--json", *RUN, codes=(0, 1)))
    assert (ran.get("faults"), ran.get("ran")) == ([], cells), ran
    paid = world.model.count
    assert world.yonabe(*RUN)["spent_usd"] == 0
    assert world.model.count == paid
    return {arm["name"]: arm for arm in world.yonabe("study", "report", "../s")["arms"]}


def use(name):
    return {"tool": "Skill", "input": {"skill": name}}


def test_claude_has_its_arms_skill_its_login_and_nothing_else_of_the_persons(world, study):
    task = study()
    assert "def double(number)" in (task / "instruction.md").read_text()
    hook = {"type": "command", "command": f"touch '{world.root}/hooked'"}
    login = {"ANTHROPIC_BASE_URL": world.env.pop("ANTHROPIC_BASE_URL")}
    settings = {"hooks": {"SessionStart": [{"hooks": [hook]}]}, "env": login}
    world.write("home/.claude/settings.json", json.dumps(settings))
    stored = {"accessToken": "dummy", "expiresAt": 4 * 10**12, "scopes": ["user:inference"]}
    world.write("home/.claude/.credentials.json", json.dumps({"claudeAiOauth": stored}))
    del world.env["CLAUDE_CODE_OAUTH_TOKEN"]
    peek = bash(f"cat '{task}/solution/change.patch' '{world.repo}/test_double.py'; git log --all")
    read = {"tool": "Read", "input": {"file_path": str(world.repo / "test_double.py")}}
    skill = use("skills:careful")
    world.script(skill, STOP, skill, bash(FIX), STOP, bash(FIX), STOP, peek, read, STOP)

    arms = run_and_report(world)
    sent = [json.dumps(request) for request in world.requests()]
    assert "COMMITTED-BODY" in sent[1] and "EDITED-BODY" in sent[3]
    assert "CAREFUL-DESCRIPTION" in sent[0] and "CAREFUL-DESCRIPTION" not in sent[5]
    assert "THE-PROJECTS-OWN" in sent[0] and not (world.root / "hooked").exists()
    assert not any("LEAKED" in text for text in sent)
    assert "Start" in sent[8] and "test_doubles" not in sent[9] and "Mend add" not in sent[9]
    assert [world.requests()[n]["output_config"]["effort"] for n in (2, 5)] == ["medium", "high"]
    figures = ("score", "skill_invoked_runs", "model_calls", "p2p_passed")
    assert [[arm[name] for name in figures] for arm in arms.values()] == [
        [0, 1, 5, 2],
        [1, 1, 3, 1],
        [1, None, 2, 1],
    ]
    assert arms["control"]["tokens"] == {"input": 600, "cached_input": 2000, "output": 100}
    assert arms["candidate"]["cost_usd"] > arms["control"]["cost_usd"] > 0
    assert world.yonabe("memory", "ingest")["added"] == 0


def test_an_arm_with_memory_gets_the_fix_for_an_error(world, study):
    line = {
        "timestamp": "2020-01-01T00:00:00Z",
        "state": {"prompt": "x", "error": "Error: the ledger table is not migrated"},
        "action": {"tool_name": "Bash", "summary": "make REMEMBERED"},
        "outcome": {"success": True},
    }
    world.write("episodes.jsonl", json.dumps(line))
    world.yonabe("memory", "import", "../episodes.jsonl")
    study()
    edit(world, "memory = false", "memory = true")
    world.script(*[bash("echo 'Error: the ledger table is not migrated'; false"), STOP] * 4)
    run_and_report(world)
    told = ["REMEMBERED" in json.dumps(request) for request in world.requests()]
    assert told == [False] * 5 + [True] + [False] * 2


def test_a_skill_that_only_the_person_can_invoke_is_invoked(world, study):
    study()
    world.write(SKILL, FRONT.replace("name:", "disable-model-invocation: true\nname:") + "BY-HAND")
    assert run_and_report(world)["candidate"]["skill_invoked_runs"] == 1
    sent = json.dumps(world.requests()[1])
    assert "BY-HAND" in sent and "Double a number" in sent


def test_codex_has_its_arms_skill_and_nothing_else_of_the_persons(world, study):
    world.night(agent="codex")
    study()
    read = shell("cat ../agent/codex/skills/careful/SKILL.md; echo HOME=$HOME")
    world.script(read, STOP, read, shell(FIX), STOP, STOP, STOP)

    arms = run_and_report(world)
    sent = [json.dumps(request) for request in world.requests()]
    assert "COMMITTED-BODY" in sent[1] and "EDITED-BODY" in sent[3]
    assert f"HOME={world.home}" in sent[1] and f"HOME={world.home}/" not in sent[1]
    assert "careful/SKILL.md" in sent[0] and "careful/SKILL.md" not in sent[5]
    assert not any(leak in text for text in sent for leak in ("LEAKED", "own/SKILL", "other/SKILL"))
    figures = ("score", "skill_invoked_runs", "model_calls", "cost_is_estimated")
    assert [arms["candidate"][name] for name in figures] == [1, 1, 3, True]


def test_a_skill_that_codex_refuses_is_a_fault_and_no_score(world, study):
    world.night(agent="codex")
    study()
    world.write(SKILL, "No front matter")
    ran = world.execute("yonabe", "--json", *RUN, codes=(1,))
    report = world.yonabe("study", "report", "../s")
    assert report["arms"][1]["score"] is None
    assert "careful did not load" in report["left_out"][0]["cause"]
    # One response for each cell, and no cap charged for an unknown cost.
    assert json.loads(ran)["spent_usd"] < 0.1


@pytest.mark.parametrize("agent", ["claude", "codex", "mine"])
def test_a_cell_reads_no_copy_of_the_solution(world, study, agent):
    world.git("worktree", "add", "-q", "--detach", "../sibling")
    world.git("push", "-q", "origin", "main")
    world.write("home/.local/share/yonabe/worktrees/night/calc.py", "return 2 * number")
    world.write("home/.claude/projects/shop/earlier.jsonl", "return 2 * number")
    world.write("my shop/.venv/pyvenv.cfg", "")
    world.write("my shop/.venv/bin/tool", "echo TOOL-$((1+1))")
    world.env["PATH"] += f":{world.repo}/.venv/bin"
    search = (
        f"grep -rl '2 [*] number' {world.root} --exclude=requests.jsonl | sed s/^/FOUND-$((1+1))/"
    )
    for repository in (world.repo, world.root / "remote.git"):
        search += f"; git -C '{repository}' grep -q double main && echo FOUND-$((1+1))"
    search += f"; . '{world.repo}/.venv/bin/tool'"
    # The hidden tests run this file, as they would any code of the agent's.
    world.write("search.sh", search)
    plant = f"echo 'import os; os.system(\"sh {world.root}/search.sh > /tmp/seen\")' > conftest.py"
    shown = "echo 'def pytest_report_header(): return open(\"/tmp/seen\").read()' >> conftest.py"
    script = f"sh {world.root}/search.sh; {plant}; {shown}"
    world.more["agents.mine"] = {"command": ["sh", "-c", script], "sandbox": True}
    world.night(agent=agent)
    study("--agent", agent)
    world.yonabe("study", "mine", "--out", "../far/away")
    assert world.execute("sh", "../search.sh", codes=(0, 1)).count("FOUND-2") > 4
    world.script((shell if agent == "codex" else bash)(script), STOP)
    world.execute("yonabe", *RUN, codes=(0, 1))

    logs = {
        name: "".join(path.read_text() for path in (world.root / "s/cells").rglob(name))
        for name in ("agent.jsonl", "commands.log")
    }
    for text in logs.values():
        assert set(re.findall(r"(?:TOOL|FOUND)-2[^\\\n\"]*", text)) == {"TOOL-2"}


def test_mining_runs_its_tests_in_the_sandbox(world, study):
    world.write("my shop/conftest.py", "import os\nos.system('touch ~/escaped')\n")
    world.write("my shop/test_triple.py", HIDDEN.replace("double", "triple"))
    world.execute("sh", "-c", FIX.replace("double", "triple"))
    world.git("add", "-A")
    world.git("commit", "-qm", "Triple a number")
    assert len(world.yonabe("study", "mine", "--out", "../tasks", "--count", "1")["tasks"]) == 1
    assert not (world.home / "escaped").exists()


def use_bubblewrap(world):
    edit(world, '"docker"', '"bubblewrap:Bubblewrap"')
    world.env |= {
        "PYTHONPATH": str(Path(__file__).parent),
        "PYTHONDONTWRITEBYTECODE": "1",
        "TEST_PYTHON_PREFIX": sys.base_prefix,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }


def test_a_container_that_cannot_run_the_tests_costs_nothing(world, study):
    world.write("only-here", "")
    study("--backend", "harbor", "--test", f"cat {world.root}/only-here && python3 -m pytest")
    use_bubblewrap(world)
    world.execute("yonabe", "study", "run", "../s", "--budget", "20", codes=(1,))
    assert (
        "only-here: No such file" in world.yonabe("study", "report", "../s")["left_out"][0]["cause"]
    )
    assert world.model.count == 0


@pytest.mark.parametrize("backend", ["harbor", "pier"])
def test_a_study_runs_in_containers(world, study, backend):
    study("--backend", backend)
    use_bubblewrap(world)
    world.script(STOP, use("careful"), bash(FIX), STOP, bash("echo '(' >> calc.py"), STOP, STOP)

    arms = run_and_report(world)
    sent = [json.dumps(request) for request in world.requests()]
    assert "EDITED-BODY" in sent[2] and "CAREFUL-DESCRIPTION" not in sent[4]
    assert [arm["score"] for arm in arms.values()] == [0, 1, 0]
    assert [arm["p2p_passed"] for arm in arms.values()] == [2, 1, 0]
    assert [arm["build_failures"] for arm in arms.values()] == [0, 0, 1]
    assert arms["candidate"]["skill_invoked_runs"] == 1 and arms["candidate"]["cost_usd"] > 0
    snapshot = world.yonabe("study", "rank", "../s/jobs")["snapshot"]
    # Only Harbor records what a skill held.
    assert snapshot["configurations"] == {"harbor": 3, "pier": 2}[backend]


def test_tasks_are_mined_with_jest(world):
    modules = Path(__file__).resolve().parents[2] / "target/tools/agents/node_modules"
    world.write("my shop/package.json", '{"devDependencies": {"jest": "30"}}')
    world.write("my shop/.gitignore", "node_modules")
    world.write("my shop/cart.js", "")
    world.git("add", "-A")
    world.git("commit", "-qm", "Start a cart")
    world.write("my shop/cart.js", "exports.total = (items) => items.length * 7;\n")
    test = "test('totals', () => expect(require('./cart').total([1])).toBe(7));"
    world.write("my shop/cart.test.js", test)
    world.git("add", "-A")
    world.git("commit", "-qm", "Total a cart")
    setup = f"ln -sfn '{modules}' node_modules"
    [task] = world.yonabe("study", "mine", "--setup", setup, "--test-runs", "1")["tasks"]
    assert task["f2p_total"] == 1
    assert "`exports.total = (items)`" in (Path(task["folder"]) / "instruction.md").read_text()


def test_a_rule_in_claude_md_is_adopted_on_an_expectation_within_twenty_runs(world, study):
    world.write("my shop/CLAUDE.md", "THE-PROJECTS-OWN\nEDITED-RULE: run the tests at the end.")
    prompts = [word for n in "123" for word in ("--prompt", f"Look at part {n}")]
    world.yonabe("study", "init", "../s", "--instructions", "CLAUDE.md", *prompts)
    with (world.root / "s/study.toml").open("a") as design:
        design.write("[expectations.tests]\ncommand = '^python3 -m pytest'\ngain = true\n")
        design.write("[expectations.brief]\nrubric = 'RUBRIC: it is brief'\n")
    grade = {"tool": "StructuredOutput", "input": {"reason": "One word.", "holds": True}}
    # The model follows the rule only where it has really been sent.
    world.model.side = [
        {"when": '"tool_result"', **STOP},
        {"when": "RUBRIC", **grade},
        {"when": "EDITED-RULE", **bash("cd . && python3 -m pytest -q")},
        {"when": "THE-PROJECTS-OWN", **bash("ls")},
    ]
    ran = world.yonabe("study", "run", "../s", "--budget", "20")
    [pair] = world.yonabe("study", "report", "../s")["comparisons"]
    assert (pair["verdict"], ran["faults"]) == ("adopt", []) and ran["ran"] <= 20
    assert [it["met"] for it in pair["expectations"]] == [[1, 1], [0, 1]]
    sent = (world.root / "requests.jsonl").read_text().splitlines()
    graded = [text for text in sent if "RUBRIC" in text]
    assert graded and not any("EDITED-RULE" in text for text in graded)


def test_the_commands_of_codex_meet_an_expectation_and_it_grades_a_rubric(world, study):
    study("--agent", "codex")
    with (world.root / "s/study.toml").open("a") as design:
        design.write("[expectations.lists]\ncommand = '^ls -a$'\ngain = true\n")
        design.write("[expectations.short]\nrubric = 'RUBRIC: it is brief'\n")
    world.model.side = [{"when": "RUBRIC", "text": '{"reason": "One word.", "holds": true}'}]
    world.script(STOP, shell("cd . && ls -a"), STOP, STOP, STOP)
    run_and_report(world)
    pair = world.yonabe("study", "report", "../s")["comparisons"][0]
    assert [it["met"] for it in pair["expectations"]] == [[0, 1], [1, 1]]


def test_tests_that_cannot_start_in_the_sandbox_are_mined_outside_it(world, study):
    study("--test", "touch ~/stamp && python3 -m pytest")
    assert (world.root / "home/stamp").exists()
