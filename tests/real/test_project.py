"""`project add` with real test runners, and its offer on a terminal."""

import json

import pytest
from project import Project

GO_TEST = 'package calc\n\nimport "testing"\n\nfunc TestOne(t *testing.T) { %s }\n'
GO = {"go.mod": "module calc\n\ngo 1.20\n", "calc_test.go": GO_TEST % ""}
NODE_TEST = "require('node:test').test('%s', (t) => t.assert.equal(require('./calc')(%s), %d));\n"
NODE = {
    "package.json": '{"scripts": {"test": "node --test"}}',
    "calc.js": "module.exports = (a, b) => a - b;\n",
    "zero.test.js": NODE_TEST % ("zero", "0, 0", 0),
}
NODE_FIX = {
    "calc.js": "module.exports = (a, b) => a + b;\n",
    "sums.test.js": NODE_TEST % ("sums", "2, 3", 5),
}
ASKED = r"(?s)check +npm run test.*Try them"


def within(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def add(world):
    return world.yonabe("project", "add", "--yes")


def with_an_agent(world, files, change):
    """A project, and an agent that makes `change`."""
    Project(world, files)
    for path, text in change.items():
        world.write(f"change/{path}", text)
    agent = f"cp -R {world.root}/change/. .; yonabe done --summary Mended"
    world.more["agents.writer"] = {"command": ["sh", "-c", agent]}
    world.night(agent="writer", max_slices=1, probe_minutes=0)


def test_a_monorepo_is_verified_past_a_failing_test_and_without_a_broken_part(world):
    api = GO | {"calc_test.go": GO_TEST % "" + "func TestOnline(t *testing.T) { t.Fail() }\n"}
    broken = {"package.json": '{"scripts": {"test": "no-such-runner"}}'}
    files = within("api", api) | within("old", broken) | within("web app", NODE)
    with_an_agent(world, files, within("web app", NODE_FIX))

    added = add(world)
    assert added["check"] == "(cd 'web app' && npm run test) && (cd api && go test ./...)"
    assert (added["tests_passed"], added["known_failing"]) == (2, ["calc::TestOnline"])
    assert [it["check"] for it in added["left_out"]] == ["(cd old && npm run test)"]
    task = world.yonabe("run", "Mend it")
    assert task["status"] == "verified"
    assert task["proof"]["tests"]["red_to_green"] == ["web app/sums.test.js::sums"]


def test_the_runner_alone_is_saved_when_a_lint_fails_before_it(world):
    Project(world, NODE | {"package.json": '{"scripts": {"test": "false && node --test"}}'})
    added = add(world)
    assert (added["check"], added["tests_passed"]) == ("node --test", 1)


def test_a_flag_of_ci_that_adds_tests_is_kept(world):
    slow = "//go:build slow\n\n" + (GO_TEST % "").replace("One", "Slow")
    workflow = "jobs: {test: {steps: [run: go test -tags slow -run Slow -coverprofile c.out .]}}"
    with_an_agent(world, GO | {"slow_test.go": slow, ".github/workflows/ci.yml": workflow}, {})
    added = add(world)
    assert (added["check"], added["tests_passed"]) == ("go test -tags slow ./...", 2)


def test_a_check_under_which_no_test_passes_is_not_saved(world):
    answer = world.execute("yonabe", "--json", "project", "add", "--yes", codes=(1,))
    assert "nothing was saved" in json.loads(answer)["error"]["message"]
    assert "check" not in (world.home / ".config/yonabe/config.toml").read_text()


@pytest.mark.parametrize(("answer", "ending"), [("y", "EXIT 0"), ("n", "EXIT 1")])
def test_a_first_run_offers_it(world, answer, ending):
    with_an_agent(world, NODE, NODE_FIX)
    world.open_terminal("sh", "-c", "yonabe run 'Mend it' --id t; echo EXIT $?; sleep 60")
    world.see(ASKED, answer, "Enter")
    assert ending in world.see("EXIT")
    checks = [task["check"] for task in world.yonabe("queue", "list")["tasks"]]
    assert checks == (["npm run test"] if answer == "y" else [])


def test_init_offers_it_last(world):
    with_an_agent(world, NODE, {})
    world.open_terminal("sh", "-c", "yonabe init; sleep 60")
    for question in ("Hold edits", "Learn from", "resolve conflicts", "Install the timer"):
        world.see(question, "Enter")
    world.see(ASKED, "y", "Enter")
    world.see("(?s)1 test passes.*Saved as.*Next:")
    assert world.yonabe("queue", "add", "Mend it")["check"] == "npm run test"


def test_ctrl_c_saves_nothing_and_leaves_no_checkout(world):
    with_an_agent(world, {"Makefile": "test:\n\t@echo begun; sleep 600\n"}, {})
    settings = world.home / ".config/yonabe/config.toml"
    before = settings.read_text()
    script = "trap : INT; yonabe project add --yes; echo EXIT $?; sleep 60"
    world.open_terminal("sh", "-c", script)
    world.see("Trying: make test", "C-c")
    assert "interrupted" in world.see("EXIT [1-9]")
    assert settings.read_text() == before
    assert list(world.home.rglob("Makefile")) == []
