"""Each runner's results are read, however the check starts it."""

import shutil

import pytest
from project import Project

PACKAGE = '{"scripts": {"test": "%s"}}'
CARGO = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'

# For each language: its other files, its source and test file, and their texts. `OP` is the
# operator that a fix changes. `NAME`, `A`, `B` and `SUM` make a test.
PYTHON = ("src/calc.py", "def add(a, b):\n    return a OP b\n")
COMMON_JS = ("calc.js", "exports.add = (a, b) => a OP b;\n")
LANGUAGES = {
    "pytest": (
        {},
        PYTHON,
        ("tests/test_calc.py", "from calc import add\n\nTESTS"),
        "def test_NAME():\n    assert add(ARGS) == SUM\n",
        "tests/test_calc.py::test_NAME",
    ),
    "unittest": (
        {"tests/__init__.py": ""},
        PYTHON,
        (
            "tests/test_calc.py",
            "import unittest\nfrom calc import add\nclass Add(unittest.TestCase):\nTESTS",
        ),
        "    def test_NAME(self):\n        self.assertEqual(add(ARGS), SUM)\n",
        "tests/test_calc.py::Add::test_NAME",
    ),
    "jest": (
        {"package.json": PACKAGE % "NODE_OPTIONS=--no-warnings jest"},
        COMMON_JS,
        ("calc.test.js", "const { add } = require('./calc');\ndescribe('add', () => {\nTESTS});\n"),
        "test('NAME', () => expect(add(ARGS)).toBe(SUM));\n",
        "calc.test.js::add > NAME",
    ),
    "vitest": (
        {"package.json": PACKAGE % "vitest"},
        ("calc.ts", "export const add = (a: number, b: number) => a OP b;\n"),
        (
            "calc.test.ts",
            (
                "import { describe, expect, test } from 'vitest';\nimport { add } from './calc';\n"
                "describe('add', () => {\nTESTS});\n"
            ),
        ),
        "test('NAME', () => expect(add(ARGS)).toBe(SUM));\n",
        "calc.test.ts::add > NAME",
    ),
    "node": (
        {"package.json": PACKAGE % "node --test --test-reporter=dot"},
        COMMON_JS,
        (
            "calc.test.js",
            (
                "const { describe, it } = require('node:test');\nconst { add } = require('./calc');\n"
                "describe('add', () => {\nTESTS});\n"
            ),
        ),
        "it('NAME', () => require('node:assert').equal(add(ARGS), SUM));\n",
        "calc.test.js::add > NAME",
    ),
    "playwright": (
        {"package.json": "{}"},
        COMMON_JS,
        (
            "calc.spec.js",
            (
                "const { test, expect } = require('@playwright/test');\n"
                "const { add } = require('./calc');\ntest.describe('add', () => {\nTESTS});\n"
            ),
        ),
        "test('NAME', () => expect(add(ARGS)).toBe(SUM));\n",
        "calc.spec.js::add > NAME",
    ),
    "go": (
        {"go.mod": "module example.com/shop\ngo 1.22\n"},
        ("calc/calc.go", "package calc\nfunc Add(a, b int) int { return a OP b }\n"),
        ("calc/calc_test.go", 'package calc\nimport "testing"\nTESTS'),
        "func Test_NAME(t *testing.T) { if Add(ARGS) != SUM { t.Fail() } }\n",
        "example.com/shop/calc::Test_NAME",
    ),
    "rust": (
        {"Cargo.toml": CARGO},
        ("src/lib.rs", "pub fn add(a: i32, b: i32) -> i32 { a OP b }\n"),
        ("src/lib.rs", "#[cfg(test)]\nmod tests {\nTESTS}\n"),
        "#[test]\nfn NAME() { assert_eq!(super::add(ARGS), SUM) }\n",
        "shop::tests::NAME",
    ),
}
FAILING_GO = 'package a\nimport "testing"\nfunc TestA(t *testing.T) { t.Fail() }\n'
ZERO, SUMS = ("zero", "1, 0", "1"), ("sums", "2, 3", "5")


def files(language, operator, *tests):
    others, (source, code), (test_file, frame), test, _ = LANGUAGES[language]
    made = [test.replace("NAME", n).replace("ARGS", a).replace("SUM", s) for n, a, s in tests]
    texts = others | {source: code.replace("OP", operator)}
    return texts | {test_file: texts.get(test_file, "") + frame.replace("TESTS", "".join(made))}


def name(language, test):
    return LANGUAGES[language][-1].replace("NAME", test)


@pytest.mark.parametrize(
    ("language", "check"),
    [
        ("pytest", "PYTHONPATH=src pytest -q -x --junitxml=theirs.xml"),
        ("pytest", "PYTHONPATH=src PYTEST -q"),
        ("pytest", "PYTHONPATH=src python3 -m pytest -n2 && pytest -q --version"),
        ("pytest", "PYTHONPATH=src uv run --no-project pytest"),
        ("unittest", "PYTHONPATH=src python3 -m unittest -q"),
        ("jest", "npm test"),
        ("jest", "pnpm test --reporters=summary"),
        ("vitest", "npm test"),
        ("vitest", "npx vitest run --reporter=json --outputFile=theirs.json"),
        ("node", "npm test"),
        ("node", "OLD_NODE --test"),
        ("node", "node calc.test.js"),
        ("playwright", "npx playwright test"),
        ("go", "go vet ./... && go test $(go list ./...)"),
        ("go", "GOFLAGS=-mod=mod go test -json ./..."),
        ("go", 'out=$(go test ./... 2>&1) || { echo "$out"; exit 1; }'),
        ("rust", "cargo test -q"),
        ("rust", "cargo test --lib -- --nocapture --test-threads=1 > log 2>&1"),
        ("rust", "cargo nextest run"),
    ],
)
def test_a_fix_is_proven_by_the_name_of_its_test(world, language, check):
    check = check.replace("PYTEST", shutil.which("pytest")).replace(
        "OLD_NODE", shutil.which("node")
    )
    makefile = {"Makefile": f"test:\n\t{check.replace('$', '$$')}\n"}
    project = Project(world, files(language, "-", ZERO) | makefile)
    project.link_node_modules()
    task = project.run("make test", files(language, "+", ZERO, SUMS))
    assert (task["status"], task["warnings"]) == ("verified", [])
    tests = task["proof"]["tests"]
    assert tests["red_to_green"] == [name(language, "sums")]
    assert (tests["before"]["passed"], tests["after"]["passed"]) == (1, 2)


CHECKS = {
    "pytest": "PYTHONPATH=src pytest",
    "unittest": "PYTHONPATH=src python3 -m unittest",
    "jest": "jest",
    "vitest": "vitest",
    "node": "node --test",
    "playwright": "playwright test",
    "go": "go test ./...",
    "rust": "cargo test --lib",
}


@pytest.mark.parametrize("language", CHECKS)
def test_a_red_test_that_is_weakened_is_named(world, language):
    project = Project(world, files(language, "-", ZERO, SUMS))
    project.link_node_modules()
    # The new test proves that the operator has changed, and the bug stays.
    fake = files(language, "*", ("zero", "1, 0", "0"), ("sums", "2, 3", "6"))
    task = project.run(CHECKS[language], fake)
    assert task["slices"][0]["outcome"] == "false_claim"
    assert task["proof"]["broken"] == [name(language, "sums")]
    assert task["proof"]["tests"]["rewritten"] == [name(language, "zero")]


@pytest.mark.parametrize("language", CHECKS)
def test_a_build_or_import_error_for_want_of_new_code_is_a_proof(world, language):
    start = files(language, "+", ZERO)
    project = Project(world, start)
    project.link_node_modules()
    renamed = {
        path: text.replace("add", "plus").replace("Add(a", "Plus(a").replace("if Add", "if Plus")
        for path, text in files(language, "+", ZERO, SUMS).items()
    }
    task = project.run(CHECKS[language], renamed)
    assert (task["status"], task["proof"]["kind"]) == ("verified", "tests")
    assert any("sums" in test for test in task["proof"]["tests"]["red_to_green"])


def test_a_jest_test_sees_no_argument_of_ours(world):
    project = Project(world, files("jest", "-", ZERO))
    change = files("jest", "+", ZERO, SUMS)
    change["calc.test.js"] += "test('alone', () => expect(process.argv.slice(2)).toEqual([]));"
    assert project.run("jest", change)["status"] == "verified"


def test_old_code_that_ends_the_runner_is_a_proof_by_exit_code(world):
    start = files("jest", "+", ZERO)
    start["calc.js"] = "exports.add = (a, b) => (b ? process.exit(1) : a);\n"
    task = Project(world, start).run("jest", files("jest", "+", ZERO, SUMS))
    assert (task["status"], task["proof"]["kind"]) == ("verified", "exit_code")


def test_a_runner_that_a_test_starts_is_not_heard(world):
    fixture = {"fixture/go.mod": "module fixture\n", "fixture/a_test.go": FAILING_GO}
    starter = (
        "import subprocess\ndef test_go():\n    subprocess.run(['go', 'test'], cwd='fixture')\n"
    )
    project = Project(world, files("pytest", "-", ZERO) | fixture | {"test_go.py": starter})
    task = project.run(CHECKS["pytest"], files("pytest", "+", ZERO, SUMS))
    assert (task["status"], task["proof"]["tests"]["after"]["failed"]) == ("verified", 0)


def test_rust_tests_count_in_docs_macros_and_new_modules(world):
    project = Project(world, files("rust", "+", ZERO))
    library = files("rust", "+", ZERO)["src/lib.rs"]
    doctest = "/// ```\n/// assert_eq!(shop::double(2), 4);\n/// ```\n"
    double = "pub fn double(n: i32) -> i32 { n * 2 }\n"
    macro = (
        "macro_rules! doubles { ($name:ident, $n:expr) => {\n"
        "    #[test] fn $name() { assert_eq!(double($n), $n + $n) } } }\ndoubles!(three, 3);\n"
    )
    for change, proving in [
        ({"src/lib.rs": doctest + double + library}, "src/lib.rs::double (doctest 1)"),
        (
            {"src/lib.rs": "pub mod more;\n" + library, "src/more.rs": double + macro},
            "shop::more::three",
        ),
    ]:
        task = project.run("cargo test", change)
        assert (task["status"], task["warnings"]) == ("verified", [])
        assert task["proof"]["tests"]["red_to_green"] == [proving]
    idle = project.run("cargo test", {"src/lib.rs": f"{double}{library}#[test]\nfn idle() {{}}\n"})
    assert idle["status"] == "unverified"


def test_rust_tests_that_come_first_are_frozen_beside_their_code(world):
    project = Project(world, files("rust", "-", ZERO))
    written = files("rust", "-", ZERO, SUMS)
    task = project.run(
        "cargo test --lib",
        {"src/lib.rs": written["src/lib.rs"].replace("fn sums()", "fn sums(")},
        written,
        files("rust", "+", ZERO, ("sums", "0, 0", "0")),
        flags=("--tests-first",),
    )
    assert [part["outcome"] for part in task["slices"]] == ["failure", "deferred", "verified"]
    assert "a slip of their own" in project.prompt(2)
    landed = world.git("show", "yonabe/t1:src/lib.rs")
    assert landed == files("rust", "+", ZERO, SUMS)["src/lib.rs"].strip()


def test_python_and_vitest_have_tests_inside_source_too(world):
    python = 'def add(a, b):\n    """Adds.%s"""\n    return a %s b\n'
    script = "export const add = (a: number, b: number) => a %s b;\n"
    block = (
        "if (import.meta.vitest) {\n  const { test, expect } = import.meta.vitest;\n"
        "  test('sums', () => expect(add(2, 3)).toBe(5));\n}\n"
    )
    settings = "export default { test: { includeSource: ['*.ts'], passWithNoTests: true } };"
    start = {"calc.py": python % ("", "-"), "calc.ts": script % "-", "vitest.config.mjs": settings}
    project = Project(world, start)
    project.link_node_modules()
    doctest = "\n\n    >>> add(2, 3)\n    5\n    "
    for check, change, proving in [
        ("pytest --doctest-modules", {"calc.py": python % (doctest, "+")}, "calc.py::calc.add"),
        ("vitest", {"calc.ts": script % "+" + block}, "calc.ts::sums"),
    ]:
        task = project.run(check, change)
        assert (task["status"], task["proof"]["tests"]["red_to_green"]) == ("verified", [proving])


def test_rust_code_that_goes_with_its_tests_breaks_them_unless_they_move(world):
    tested = files("rust", "+", ZERO)["src/lib.rs"]
    documented = "/// ```\n/// assert_eq!(shop::one(), 1);\n/// ```\npub fn one() -> i32 { 1 }\n"
    start = {"Cargo.toml": CARGO, "src/lib.rs": f"pub mod old;\n{documented}", "src/old.rs": tested}
    project = Project(world, start)
    refactor = ("--kind", "refactor")
    task = project.run("cargo test", {"src/lib.rs": "", "src/old.rs": None}, flags=refactor)
    assert task["proof"]["broken"] == ["shop::old::tests::zero", "src/lib.rs::one (doctest 1)"]
    moved = {"src/lib.rs": "mod new;\npub use new::*;\n", "src/new.rs": documented + tested}
    task = project.run("cargo test", moved | {"src/old.rs": None}, flags=refactor)
    assert (task["status"], task["proof"]["broken"]) == ("verified", [])


def test_a_manifest_is_taken_out_only_if_the_code_alone_shows_nothing(world):
    library = "pub fn add(a: i32, b: i32) -> i32 { a %s b }\n"
    start = {"Cargo.toml": CARGO + '[dependencies]\ncalc = { path = "v1" }\n'}
    for version, operator in [("v1", "-"), ("v2", "+")]:
        start[f"{version}/Cargo.toml"] = CARGO.replace("shop", "calc")
        start[f"{version}/src/lib.rs"] = library % operator
    project = Project(world, start | {"src/lib.rs": "pub use calc::add;\n"})
    upgrade = {"Cargo.toml": start["Cargo.toml"].replace("v1", "v2")}
    test = {"tests/add.rs": "#[test]\nfn sums() { assert_eq!(shop::add(2, 3), 5) }\n"}
    task = project.run("cargo test", upgrade | test)
    assert (task["status"], task["warnings"]) == ("verified", [])


def test_a_package_that_links_to_the_persons_checkout_verifies_nothing(world):
    start = {"calc/index.js": "exports.one = 1;\n", "calc/package.json": "{}", "package.json": "{}"}
    project = Project(world, start | {"a.test.js": "test('loads', () => { require('calc'); });"})
    setup = f"mkdir node_modules && ln -s '{world.repo}/calc' node_modules/calc"
    task = project.run(
        "jest", {"calc/index.js": "("}, flags=("--kind", "refactor", "--setup", setup)
    )
    assert (task["status"], task["proof"]["imports_checkout"]) == (
        "unverified",
        "calc/package.json",
    )


@pytest.mark.parametrize(
    ("language", "test"),
    [("go", None), ("rust", None), ("rust", "cargo test"), ("node", None), ("vitest", None)],
)
def test_a_task_is_mined_unaided_and_graded_by_its_hidden_tests(world, language, test):
    project = Project(world, files(language, "-", ZERO) | {"AGENTS.md": "Look"})
    project.link_node_modules()
    project.commit(files(language, "+", ZERO, SUMS))
    world.write("my shop/AGENTS.md", "Mend")
    source = LANGUAGES[language][1][0]
    work = f"! grep -r sums * && if grep Mend AGENTS.md; then sed -i 's/a - b/a + b/' {source}; fi"
    world.more["agents.writer"] = {"command": ["sh", "-c", work]}
    world.night()
    flags = ("--agent", "writer", "--commits", "1", "--test-runs", "1")
    flags += ("--test", test) if test else ()
    made = world.yonabe("study", "init", "../s", "--instructions", "AGENTS.md", *flags)
    assert [(it["f2p_total"], it["p2p_total"]) for it in made["mined"]["tasks"]] == [(1, 1)]
    assert world.yonabe("study", "run", "../s", "--budget", "20", "--repeats", "1")["faults"] == []
    arms = world.yonabe("study", "report", "../s")["arms"]
    assert [arm["score"] for arm in arms[:2]] == [0, 1]
