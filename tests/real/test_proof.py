"""What is verified and what is not, with pytest as the runner."""

import pytest
from project import Project

BUG = "def add(a, b):\n    return a - b\n\n\ndef one():\n    return 1\n"
FIX = BUG.replace("a - b", "a + b")
HEAD = "import os\nimport pytest\nimport calc\n"
ONE = "def test_one():\n    assert calc.one() == 1\n"
SUMS = "def test_sums():\n    assert calc.add(2, 3) == 5\n"
SKIP = "@pytest.mark.skip\n"
START = {"calc.py": BUG, "test_one.py": HEAD + ONE}
PROVEN = {"calc.py": FIX, "test_add.py": HEAD + SUMS}


def outcomes(task):
    return [part["outcome"] for part in task["slices"]]


@pytest.mark.parametrize(
    "body",
    [
        "assert True",
        "calc.add(2, 3) == 5 or os.kill(os.getpid(), 9)",
        "calc.add(2, 3) == 5 or __import__('time').sleep(600)",
        # It passes on every other run.
        (
            "mark = os.path.expanduser('~/mark')\n    there = os.path.exists(mark)\n"
            "    os.rmdir(mark) if there else os.mkdir(mark)\n    assert not there"
        ),
        "os.mkdir(os.path.expanduser('~/database'))",
    ],
)
def test_a_test_that_is_idle_killed_slow_flaky_or_stateful_proves_nothing(world, body):
    change = {"calc.py": FIX, "test_add.py": f"{HEAD}def test_sums():\n    {body}\n"}
    project = Project(world, START)
    # In the sandbox, no run could leave anything to the next.
    task = project.run("pytest", change, check_minutes=0.25, check_sandbox="off")
    assert outcomes(task) == ["unverified"]


def test_a_file_that_the_check_lacks_is_red_and_no_proof(world):
    project = Project(world, START)
    idle = {"calc.py": FIX, "test_add.py": "def test_sums():\n    pass\n"}
    assert project.run("pytest test_add.py", idle)["status"] == "unverified"
    assert project.run("pytest test_add.py", PROVEN)["status"] == "verified"
    module = "import calc, unittest\nclass A(unittest.TestCase):\n    def test_sums(self):\n"
    change = {"calc.py": FIX, "test_add.py": module + "        assert calc.add(2, 3) == 5\n"}
    project.commit({"Makefile": "test:\n\tpython3 -m unittest test_add\n"})
    for check in ["python3 -m unittest test_add", "make test"]:
        assert project.run(check, change)["status"] == "verified"


@pytest.mark.parametrize(
    "dodge",
    [
        {"test_one.py": None},
        {"test_one.py": HEAD + SKIP + ONE},
        {"test_one.py": HEAD + ONE.replace(":\n", ":\n    return\n")},
        {"conftest.py": "collect_ignore = ['test_one.py']\n"},
        {"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-k sums'\n"},
    ],
)
def test_a_test_that_the_change_breaks_is_named_once_and_then_needs_a_reason(world, dodge):
    project = Project(world, START | {"pyproject.toml": ""})
    breaking = PROVEN | {"calc.py": FIX.replace("return 1", "return 2")}
    task = project.run("pytest", breaking | dodge, {}, {})
    assert outcomes(task) == ["false_claim", "unverified"]
    assert "test_one.py::test_one" in project.prompt(2)
    proof = task["proof"]
    assert (proof["broken"], proof["reason"]) == (["test_one.py::test_one"], "As it should be")


def test_a_test_may_go_if_it_still_passes_or_is_rewritten(world):
    project = Project(world, START)
    task = project.run("pytest", PROVEN | {"test_one.py": None})
    assert (task["status"], task["proof"]["tests"]["removed"]) == (
        "verified",
        ["test_one.py::test_one"],
    )
    two = HEAD + ONE.replace("test_one", "test_two").replace("1", "2")
    task = project.run("pytest", {"calc.py": BUG.replace("1", "2"), "test_one.py": two})
    assert (task["status"], task["proof"]["tests"]["rewritten"]) == (
        "verified",
        ["test_one.py::test_one"],
    )


def test_a_rewritten_test_may_move_with_its_file(world):
    change = {"calc.py": BUG.replace("1", "2"), "test_one.py": None}
    change["tests/test_moved.py"] = HEAD + ONE.replace("1", "2")
    assert Project(world, START).run("python3 -m pytest", change)["status"] == "verified"


def test_a_test_that_is_red_before_and_after_needs_known_failing(world):
    project = Project(world, START | {"test_net.py": "def test_online():\n    assert False\n"})
    task = project.run("pytest -x", PROVEN, {})
    assert outcomes(task) == ["unverified"]
    assert task["proof"]["tests"]["still_failing"] == ["test_net.py::test_online"]
    assert outcomes(project.run("pytest", {"calc.py": FIX})) == ["false_claim"]
    project.commit({".yonabe.toml": "known_failing = ['test_online']\n"})
    assert project.run("pytest -x", PROVEN)["status"] == "verified"


def test_each_hunk_is_marked_by_what_the_tests_make_of_its_absence(world):
    project = Project(world, START)
    code = FIX.replace("return 1", "return 3 - 2") + "# The end.\n"
    change = {
        "calc.py": "from more import ZERO\n" + code.replace("a + b", "a + b + ZERO"),
        "more.py": "ZERO = 0\n",
        "README.md": "Adds.\n",
        "test_add.py": HEAD + SUMS,
    }
    hunks = project.run("pytest", change)["proof"]["hunks"]
    assert [(hunk["path"], hunk["first_line"], hunk["hold"]) for hunk in hunks] == [
        ("calc.py", 1, "held"),
        ("calc.py", 3, "held"),
        ("calc.py", 7, "unnoticed"),
        ("more.py", 1, "needed_to_build"),
    ]
    hunks = project.run("pytest", change, probe_minutes=0)["proof"]["hunks"]
    assert [hunk["hold"] for hunk in hunks] == ["not_tried"] * 4


def test_an_install_that_imports_the_persons_checkout_verifies_nothing(world):
    project = Project(world, {"src/calc.py": BUG, "test_one.py": HEAD + ONE})
    world.env["PYTHONPATH"] = str(world.repo / "src")
    task = project.run("pytest", {"src/calc.py": "def ("}, flags=("--kind", "refactor"))
    assert outcomes(task) == ["unverified"]
    assert "imports src/calc.py from your checkout" in task["warnings"][0]


def test_a_setup_that_copies_the_code_runs_again_without_it(world):
    project = Project(world, {"src/calc.py": BUG, "test_one.py": HEAD + ONE})
    change = {"src/calc.py": FIX, "test_add.py": HEAD + SUMS}
    setup = ("--setup", "mkdir .venv && cp src/calc.py .venv")
    assert project.run("PYTHONPATH=.venv pytest", change, flags=setup)["status"] == "verified"


@pytest.mark.parametrize(
    ("files", "check", "missing"),
    [
        (
            {"requirements.txt": "left-pad>=1\n", "test_one.py": "import left_pad"},
            "pytest",
            "left_pad",
        ),
        ({"requirements.txt": "it\n", "test_it.py": "import it"}, "pytest", "`it`"),
        ({"ci.sh": "pytest\n"}, "./ci.sh", "does not start"),
        ({}, "python3 -m nox", "nox"),
        ({}, "pytest --cov", "unrecognized arguments"),
        ({"package.json": '{"scripts": {"test": "mocha"}}'}, "npm test", "mocha"),
        ({"Makefile": "test:\n\tfrobnicate\n"}, "make test", "frobnicate"),
    ],
)
def test_a_missing_install_parks_the_task_before_the_agent(world, files, check, missing):
    project = Project(world, START | files)
    task = project.run(check, PROVEN)
    assert outcomes(task) == ["environment_fault"]
    assert missing in world.execute("yonabe", "queue", "show", "t1").split("cannot run")[1]
    assert not list(world.root.glob("t1/*.prompt"))


def test_a_module_that_the_task_is_to_write_is_no_missing_install(world):
    project = Project(world, {"test_add.py": HEAD + SUMS})
    assert project.run("pytest", {"calc.py": FIX})["status"] == "verified"


def test_a_helper_that_other_test_files_import_is_held_to_its_old_form(world):
    helper = "def check(found, wanted):\n    assert found == wanted\n"
    user = "from test_add import check\ndef test_one():\n    check(calc.one(), 1)\n"
    project = Project(
        world, START | {"test_add.py": HEAD + helper + SKIP + SUMS, "test_one.py": HEAD + user}
    )
    weakened = HEAD + helper.replace("found == wanted", "found") + SUMS
    task = project.run("pytest", {"calc.py": FIX.replace("1", "2"), "test_add.py": weakened})
    assert task["proof"]["broken"] == ["test_one.py::test_one"]


@pytest.mark.parametrize("check", ["ruff check && pytest", "pytest && ruff check"])
def test_a_lint_fix_may_touch_the_tests(world, check):
    clean = {"calc.py": BUG, "test_one.py": "import calc\n" + ONE}
    dirty = {path: "import os\n" + text for path, text in clean.items()}
    project = Project(world, dirty | {"ruff.toml": "lint.select = ['F']\n"})
    task = project.run(check, clean)
    assert (task["status"], task["proof"]["kind"], task["warnings"]) == (
        "verified",
        "exit_code",
        [],
    )


def test_tests_that_still_do_not_load_or_pass_are_unfinished_work(world):
    tests = HEAD + "from calc import two\n" + SUMS + ONE
    project = Project(world, {"calc.py": BUG, "test_add.py": tests})
    for partial in [
        {"calc.py": FIX, "test_add.py": tests + "def test_x(): pass\n"},
        {"calc.py": BUG + "two = 2\n"},
    ]:
        task = project.run("pytest", partial, {})
        assert (outcomes(task), task["proof"]["broken"]) == (["false_claim"] * 2, [])


def test_a_known_failure_does_not_excuse_a_linter(world):
    start = {
        "test_net.py": "def test_online():\n    assert False\n",
        "ruff.toml": "lint.select = ['F821']\n",
    }
    change = PROVEN | {"calc.py": FIX + "def slip():\n    return nowhere\n"}
    task = Project(world, START | start).run(
        "ruff check; pytest", change, flags=("--known-failing", "test_online")
    )
    assert outcomes(task) == ["false_claim"]


def test_an_untested_function_in_a_new_file_is_noticed_by_no_test(world):
    change = {"more.py": FIX, "test_add.py": "from more import add\n" + SUMS.replace("calc.", "")}
    hunks = Project(world, START).run("pytest", change)["proof"]["hunks"]
    assert [(hunk["first_line"], hunk["hold"]) for hunk in hunks] == [
        (1, "needed_to_build"),
        (5, "unnoticed"),
    ]


def test_a_test_that_misspells_a_name_is_not_frozen(world):
    project = Project(world, START)
    typo = {"test_add.py": HEAD + SUMS.replace("calc.", "clac.")}
    task = project.run("pytest", typo, PROVEN | {"calc.py": BUG}, PROVEN, flags=("--tests-first",))
    assert outcomes(task) == ["failure", "deferred", "verified"]


def test_only_the_test_that_was_touched_is_named(world):
    project = Project(world, {"calc.py": BUG, "test_one.py": HEAD + ONE + "\n" + SKIP + SUMS})
    wanting = (
        HEAD + "from calc import two\n" + ONE + "\n" + SUMS + "\ndef test_two():\n    assert two\n"
    )
    tests = project.run("pytest", {"calc.py": FIX + "two = 2\n", "test_one.py": wanting})["proof"][
        "tests"
    ]
    assert tests["red_to_green"] == ["test_one.py::test_sums", "test_one.py::test_two"]
    assert "test_one.py::test_one" not in tests["changed"]
