"""Real projects' tools, under the default settings: in each agent's own sandbox, and the runner's."""

import functools
import io
import json
import os
import shutil
import tarfile
import threading
import zipfile
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from project import Project
from test_codex import shell
from test_sandbox import FETCH, with_namespaces_for
from test_slice import STOP
from world import bash

FIX = "sed -i 's/a - b/a + b/' calc.*"
DONE = "yonabe done --summary 'add() adds'"
WHEEL = {
    "helper.py": "FIVE = 5\n",
    "helper-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: helper\nVersion: 1.0\n",
    "helper-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "helper-1.0.dist-info/RECORD": "",
}
PYTHON = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": "import unittest, calc, helper\nclass Add(unittest.TestCase):\n"
    "    def test_adds(self): self.assertEqual(calc.add(2, 3), helper.FIVE)\n",
}
UV = """[project]
name = "shop"
version = "1"
requires-python = ">=3.9"
dependencies = ["helper"]
"""
GO = {
    "go.mod": "module example.com/shop\n\ngo 1.22\n\nrequire example.com/helper v1.0.0\n",
    "calc.go": "package shop\nfunc Add(a, b int) int { return a - b }\n",
    "calc_test.go": 'package shop\nimport ("testing"; "example.com/helper")\n'
    "func TestAdds(t *testing.T) { if Add(2, 3) != helper.Five { t.Fail() } }\n",
}
PAGE = "exports.page = '<script>const a = 2, b = 3; document.write(a - b)</script>';\n"
PLAYWRIGHT = {
    "calc.js": PAGE,
    "serve.js": "require('http').createServer((_, out) => out.end(require('./calc').page))"
    ".listen(4567, '127.0.0.1');\n",
    "page.spec.js": "const { test, expect } = require('@playwright/test');\n"
    "test('adds', async ({ page }) => { await page.goto('http://127.0.0.1:4567');\n"
    "expect(await page.innerText('body')).toBe('5'); });\n",
}


@pytest.fixture
def registry(world):
    """Python's, npm's, Go's and Cargo's, each with the package `helper`, on the host's loopback."""
    folder = world.root / "registry"
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    server = HTTPServer(("127.0.0.1", 0), handler)
    url = f"http://127.0.0.1:{server.server_port}"

    def publish(path, files):
        world.write(f"registry/{path}", "")
        if path.endswith((".zip", ".whl")):
            with zipfile.ZipFile(folder / path, "w") as archive:
                for name, text in files.items():
                    archive.writestr(name, text)
            return
        with tarfile.open(folder / path, "w:gz") as archive:
            for name, text in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))

    publish("simple/helper/helper-1.0-py3-none-any.whl", WHEEL)
    module = "module example.com/helper\n"
    source = {"go.mod": module, "a.go": "package helper\nconst Five = 5\n"}
    source = {f"example.com/helper@v1.0.0/{name}": text for name, text in source.items()}
    publish("example.com/helper/@v/v1.0.0.zip", source)
    world.write("registry/example.com/helper/@v/v1.0.0.mod", module)
    world.write("registry/example.com/helper/@v/v1.0.0.info", '{"Version": "v1.0.0"}')
    package = {"name": "helper", "version": "1.0.0"}
    publish("helper.tgz", {"package/package.json": json.dumps(package), "package/index.js": ""})
    versions = {"1.0.0": package | {"dist": {"tarball": f"{url}/helper.tgz"}}}
    index = {"name": "helper", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
    world.write("registry/helper", json.dumps(index))
    manifest = '[package]\nname = "helper"\nversion = "1.0.0"\n'
    crate = {"helper-1.0.0/Cargo.toml": manifest, "helper-1.0.0/src/lib.rs": ""}
    publish("helper.crate", crate)
    digest = world.execute("sha256sum", str(folder / "helper.crate")).split()[0]
    entry = {"name": "helper", "vers": "1.0.0", "deps": [], "cksum": digest, "features": {}}
    world.write("registry/he/lp/helper", json.dumps(entry))
    world.write("registry/config.json", json.dumps({"dl": url + "/{crate}.crate"}))
    mirror = f'[source]\ncrates-io.replace-with = "near"\nnear.registry = "sparse+{url}/"\n'
    world.write("home/.cargo/config.toml", mirror)
    world.write("home/.npmrc", f"registry={url}\naudit=false\nupdate-notifier=false\n")
    world.env |= {"UV_DEFAULT_INDEX": f"{url}/simple", "PIP_INDEX_URL": f"{url}/simple"}
    world.env |= {"GOPROXY": url, "GOSUMDB": "off"}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def project(world, files):
    """With no setting for the project, so that its caches start empty."""
    made = Project(world, files)
    world.project.clear()
    del world.env["UV_OFFLINE"]
    return made


def step(agent, command):
    if agent == "claude":
        return {"tool": "Bash", "input": {"command": command, "timeout": 1_800_000}}
    start = f"let r = await tools.exec_command({{cmd: {json.dumps(command)}}}); let all = r.output;"
    poll = "r = await tools.write_stdin({session_id: r.session_id, chars: ''}); all += r.output;"
    code = f"{start} while (r.session_id) {{ {poll} }} text(all);"
    return {"tool": "exec", "input": f'// @exec: {{"yield_time_ms": 600000}}\n{code}'}


def work(world, agent, commands, check, *flags):
    """Returns the task, and what each of `commands` printed."""
    world.night(agent=agent)
    world.script(*[step(agent, f"{it}; echo CODE-$?") for it in [*commands, DONE]], STOP)
    task = world.yonabe("run", "Make add() add", "--id", "t", "--check", check, *flags)
    print(world.execute("yonabe", "queue", "log", "t"), json.dumps(task, indent=1))
    said = []
    for request in world.requests()[1 : len(commands) + 1]:
        items = map(json.dumps, request.get("messages") or request["input"])
        said.append([it for it in items if "tool_result" in it or "call_output" in it][-1])
    print(*said, sep="\n")
    return task, said


def assert_verified(task, test):
    assert (task["status"], task["warnings"]) == ("verified", [])
    assert task["proof"]["tests"]["red_to_green"] == [test]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_uv_project(world, registry, agent):
    made = project(world, PYTHON | {"pyproject.toml": UV})
    world.execute("uv", "lock", "--no-cache")
    made.commit({})
    check = "uv run python -m unittest"
    commands = ["yonabe check", FIX, f"rm -r .venv && {check}", "yonabe check"]
    task, said = work(world, agent, commands, check, "--setup", "uv sync --frozen")

    test = "test_calc.py::Add::test_adds"
    assert_verified(task, test)
    assert "would not be verified" in said[0] and test in said[0] and "CODE-3" in said[0]
    assert "Ran 1 test" in said[2] and "CODE-0" in said[2]
    assert "This would be verified" in said[3] and "CODE-0" in said[3]
    assert "run `yonabe check`" in json.dumps(world.requests()[0])


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_go_project_with_a_cold_cache(world, registry, agent):
    made = project(world, GO)
    world.execute("env", f"GOMODCACHE={world.root}/once", "go", "mod", "tidy", "-modcacherw")
    made.commit({})
    task, said = work(world, agent, [FIX, "go test ./...", "yonabe check"], "go test ./...")

    assert_verified(task, "example.com/shop::TestAdds")
    assert "CODE-0" in said[1] and "This would be verified" in said[2]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_playwright_test_against_its_own_server(world, agent):
    browser = {"executablePath": shutil.which("chromium") or shutil.which("google-chrome")}
    # The two can run at once.
    port = {"claude": 4567, "codex": 4568}[agent]
    files = {path: text.replace("4567", str(port)) for path, text in PLAYWRIGHT.items()}
    server = {"command": "node serve.js", "port": port}
    config = json.dumps({"use": {"launchOptions": browser}, "webServer": server})
    made = project(world, files | {"playwright.config.js": f"module.exports = {config};"})
    made.link_node_modules()
    task, said = work(world, agent, [FIX, "yonabe check"], "playwright test")

    assert_verified(task, "page.spec.js::adds")
    assert "This would be verified" in said[1]


@pytest.mark.parametrize(("agent", "setting"), [("claude", "auto"), ("codex", "off")])
def test_pip_npm_pnpm_and_cargo_work_offline_on_what_setup_installed(
    world, registry, agent, setting
):
    package = json.dumps({"dependencies": {"helper": "1"}, "scripts": {"test": "node -r helper"}})
    cargo = '[package]\nname = "shop"\nversion = "0.1.0"\n[dependencies]\nhelper = "1"\n'
    files = {"npm/package.json": package, "pnpm/package.json": package, "Cargo.toml": cargo}
    project(world, PYTHON | files | {"src/lib.rs": ""})
    # The person's own Cargo knows only of an older version.
    index = world.root / "registry/he/lp/helper"
    index.write_text(index.read_text().replace("1.0.0", "0.9.0"))
    world.execute("cargo", "generate-lockfile", codes=(101,))
    index.write_text(index.read_text().replace("0.9.0", "1.0.0"))
    os.utime(index, (4e9, 4e9))
    pip = f"{os.path.dirname(shutil.which('pytest'))}/pip --python .venv install helper"
    setup = f"python3 -m venv --without-pip .venv && {pip} && cargo fetch"
    setup += " && (cd npm && npm install) && (cd pnpm && pnpm install)"
    commands = [
        f"{FIX} && {pip} && .venv/bin/python -m unittest",
        "(cd npm && npm ci && npm test < /dev/null)",
        "(cd pnpm && rm -r node_modules && pnpm install && pnpm test < /dev/null)",
        "cargo check",
    ]
    # With no check, setup runs only twice.
    words = ["--dod", "It adds", "--verify", "Call it"]
    world.night(agent=agent, check_sandbox=setting)
    world.script(*[step(agent, f"{it}; echo CODE-$?") for it in [*commands, DONE]], STOP)
    task = world.yonabe("run", "Make add() add", "--id", "t", "--setup", setup, *words)
    print(world.execute("yonabe", "queue", "log", "t"), json.dumps(world.requests()[-1])[-9000:])

    assert (task["status"], task["warnings"]) == ("unverified", [])
    assert json.dumps(world.requests()[-1]).count("CODE-0") == len(commands) + 1
    assert world.git("diff", "--name-only", "main", "yonabe/t") == "calc.py"


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize("is_listed", [False, True])
def test_the_agent_has_no_network_but_the_projects_domains(world, registry, agent, is_listed):
    world.project["domains"] = ["127.0.0.1"] if is_listed else []
    world.night(agent=agent, max_slices=1)
    url = f"http://127.0.0.1:{registry.server_port}/config.json"
    command = f"no_proxy= NO_PROXY= {FETCH} {url}; echo CODE-$?"
    asks = bash(command)
    asks["input"]["allowed_domains"] = ["127.0.0.1"]
    world.script(*([asks, bash(command)] if agent == "claude" else [shell(command)]), STOP)
    assert world.run()["warnings"] == []

    said = json.dumps(world.requests()[-1])
    assert ("CODE-0" in said, "CODE-1" in said) == (is_listed, not is_listed)
    assert "WebFetch" not in [tool.get("name") for tool in world.requests()[0].get("tools", [])]


def test_with_nesting_refused_claude_goes_on_with_a_warning(world):
    with_namespaces_for(world, 1)
    world.script(bash(f"{FIX}; {DONE}"), STOP)
    task = world.run()
    assert (task["status"], task["failures"]) == ("verified", 0)
    assert task["warnings"] == ["The agent ran without a sandbox, because this machine has none."]
