"""The plugin in the real claude and codex, and the packages that .ci/packages has made."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
import tomllib
import zipfile
from pathlib import Path

import pytest
from npm_registry import NpmRegistry
from test_codex import shell
from test_memory import ALLOW, RIGHT, STOP, WRONG, converse
from test_slice import DONE, FIX
from test_study import run_and_report, study  # noqa: F401
from world import bash

CHECKOUT = Path(__file__).parents[2]
PACKAGES = CHECKOUT / "target/packages"
VERSION = tomllib.loads((CHECKOUT / "Cargo.toml").read_text())["package"]["version"]
SKILLS = ["yonabe:queue", "yonabe:today"]
# Its start, the prompt, before and after one command, the turn's end, and its own.
EVENTS_OF_A_CONVERSATION = 6


def add_plugin(world, agent="claude", *flags):
    """From a copy, since an agent may read the plugin where it lies."""
    market = world.root / "market"
    for folder in (".claude-plugin", "plugin"):
        shutil.copytree(CHECKOUT / folder, market / folder, dirs_exist_ok=True)
    config = world.home / ".codex/config.toml"
    config.write_text(config.read_text().replace("plugins = false", "plugins = true"))
    world.execute(agent, "plugin", "marketplace", "add", str(market))
    verb = "install" if agent == "claude" else "add"
    world.execute(agent, "plugin", verb, "yonabe@yonabe", *flags)


def set_up(world, agent, steps):
    for step in steps.split():
        if step == "init":
            world.yonabe("init")
        else:
            add_plugin(world, agent)


def counting(world):
    """A variable under which each hook that acts logs one fault, for its broken settings."""
    world.write("counting/config.toml", "[")
    return {"YONABE_HOME": str(world.root / "counting")}


def fired(world):
    log = world.root / "counting/logs/hook-faults.log"
    return sum("config.toml" in line for line in log.read_text().splitlines() if line)


def talk(world, agent, *commands):
    """Returns all that the agent printed."""
    world.script(*map(bash if agent == "claude" else shell, commands), STOP)
    flags = {
        "claude": ["--output-format=stream-json", "--verbose", "--include-hook-events", *ALLOW],
        "codex": ["--dangerously-bypass-hook-trust", "--sandbox", "workspace-write"],
    }
    argv = [agent, "-p" if agent == "claude" else "exec", "Say which version", *flags[agent]]
    return world.execute("sh", "-c", f"{shlex.join(argv)} 2>&1")


def listed(request):
    return sorted(re.findall(r"\\n- (yonabe[:-][a-z]+)", json.dumps(request)))


def findings(world):
    checks = json.loads(world.execute("yonabe", "--json", "doctor", codes=(0, 1)))["checks"]
    return {check["name"]: f"{check['status']}: {check['detail']}" for check in checks}


def set_path(world, *folders):
    """With those first, and without the checkout's own yonabe."""
    others = [it for it in os.environ["PATH"].split(":") if not Path(it, "yonabe").exists()]
    world.env["PATH"] = ":".join([*map(str, folders), *others])


@pytest.mark.parametrize("folder", [".", "plugin"])
def test_claude_finds_the_manifests_valid(world, folder):
    world.execute("claude", "plugin", "validate", "--strict", str(CHECKOUT / folder))


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_plugin_alone_brings_back_a_fix(world, agent):
    add_plugin(world, agent)
    printed = talk(world, agent, WRONG, RIGHT)
    assert "hooks.json" not in printed, "it warns of our hooks"
    assert "passed instead" not in json.dumps(world.requests()[-1])
    talk(world, agent, WRONG)
    assert json.dumps(world.requests()[-1]).count(f"`{RIGHT}` passed instead") == 1


def test_the_plugin_alone_holds_an_edit_and_gives_its_skill(world):
    add_plugin(world)
    world.more["gate"] = {"everywhere": True}
    world.night()
    skill = {"tool": "Skill", "input": {"skill": "yonabe:queue"}}
    last = converse(world, "Go", bash("echo x > early.txt"), skill)[-1]
    assert "there is no approved plan" in last and not (world.repo / "early.txt").exists()
    assert "yonabe queue add 'GOAL'" in last


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize("steps", ["plugin", "plugin init", "init plugin"])
def test_each_hook_fires_once_and_each_skill_is_listed_once(world, agent, steps):
    set_up(world, agent, steps)
    world.env |= counting(world)
    talk(world, agent, "true")
    assert (fired(world), listed(world.requests()[0])) == (EVENTS_OF_A_CONVERSATION, SKILLS)


@pytest.mark.parametrize("steps", ["plugin", "init plugin"])
def test_start_and_a_slice_fire_each_hook_once(world, steps):
    set_up(world, "claude", steps)
    settings = world.home / ".claude/settings.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"env": counting(world)}))
    world.script(bash("true"), STOP)
    world.execute("yonabe", "start", "--no-plan", "--", "-p", "Go", *ALLOW)
    assert (fired(world), listed(world.requests()[0])) == (EVENTS_OF_A_CONVERSATION, SKILLS)

    world.script(FIX, DONE, STOP)
    assert world.run()["status"] == "verified"
    assert fired(world) == EVENTS_OF_A_CONVERSATION + 4, "before and after each of two commands"


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_studys_agent_does_not_get_the_plugin(world, agent, request):
    add_plugin(world, agent)
    if agent == "claude":
        # The study's history then has settings that switch it on.
        add_plugin(world, agent, "--scope", "project")
    world.night(agent=agent)
    request.getfixturevalue("study")("--agent", agent)
    run_and_report(world)
    assert world.requests() and not any(map(listed, world.requests()))
    talk(world, agent)
    assert listed(world.requests()[-1]) == SKILLS


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize("binary", ["missing", "broken"])
def test_the_plugin_without_a_working_binary_does_no_harm(world, agent, binary):
    add_plugin(world, agent)
    set_path(world, world.root / "bin")
    if binary == "broken":
        world.write("bin/yonabe", "#!/bin/sh\necho BROKEN >&2; exit 2\n")
        (world.root / "bin/yonabe").chmod(0o755)
    # The events of that command are more than a pipe holds.
    printed = talk(world, agent, f"touch ran # {'x' * 70_000}")
    assert (world.repo / "ran").exists()
    if agent == "claude":
        events = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
        ends = {
            (it["outcome"], it["output"])
            for it in events
            if it.get("hook_event") and "outcome" in it
        }
        assert ends == {("success", "")}
    else:
        assert set(re.findall(r"(?m)^hook: \w+ (\w+)", printed)) == {"Completed"}


def test_doctor_sees_the_plugin_and_uninstall_says_how_to_remove_it(world):
    add_plugin(world, "claude")
    add_plugin(world, "claude", "--scope", "local")
    add_plugin(world, "codex")
    found = findings(world)
    assert found["hooks"].startswith("ok: from the plugin yonabe@yonabe")
    assert found["codex hooks"].startswith("ok: from the plugin yonabe@yonabe")

    world.yonabe("init")
    commands = world.yonabe("uninstall")["plugin_removal"]
    assert len(commands) == 3 and findings(world)["hooks"] == found["hooks"]
    for command in commands:
        world.execute("sh", "-c", f"cd / && {command}")
    assert world.yonabe("uninstall")["plugin_removal"] == []
    found = findings(world)
    assert found["hooks"].startswith("warning: not installed") and "codex hooks" not in found


def made(pattern):
    found = sorted(PACKAGES.glob(pattern))
    assert found, f"there is no {pattern} in {PACKAGES}: run .ci/packages first"
    return found[0]


def runner(name):
    return shutil.which(name, path=os.environ["RUNNERS"])


@pytest.fixture
def registry(world):
    server = NpmRegistry(made("dist"), world.root / "registry")
    world.env |= {"npm_config_registry": server.url, "npm_config_audit": "false"}
    world.env |= {"npm_config_prefix": str(world.root / "npm"), "UV_OFFLINE": "1"}
    set_path(world, world.root / "npm/bin", world.home / ".local/bin")
    yield
    server.shutdown()
    server.server_close()


def run_the_demo(world, *yonabe):
    assert world.execute(*yonabe, "--version") == f"yonabe {VERSION}"
    assert "**Verified:**" in world.execute(*yonabe, "demo")


def wired_binary(world):
    """The one file that `init` has the hooks and the timer run."""
    world.yonabe("init")
    settings = json.loads((world.home / ".claude/settings.json").read_text())
    binary, _ = shlex.split(settings["hooks"]["Stop"][0]["hooks"][0]["command"])
    assert binary in world.execute("yonabe", "schedule", "install", "--print", "systemd")
    with open(binary, "rb") as file:
        assert file.read(4) == b"\x7fELF"
    assert VERSION not in binary, "an upgrade would leave it behind"
    return Path(binary)


@pytest.mark.parametrize("source", ["crate", "git"])
def test_what_cargo_has_installed_runs_the_demo(world, source):
    set_path(world, made(f"{source}/bin"))
    run_the_demo(world, "yonabe")


def test_the_release_archive_runs_the_demo(world):
    world.execute("tar", "xzf", str(made("dist/*.tar.gz")), "-C", str(world.root))
    [folder] = world.root.glob(f"yonabe-v{VERSION}-*")
    set_path(world, folder)
    run_the_demo(world, "yonabe")
    assert "yonabe" in (folder / "completions/_yonabe").read_text()


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_wheel_runs_the_demo(world, registry, installer):
    wheel = str(made(f"dist/yonabe-{VERSION}-py3-none-manylinux*.whl"))
    assert any(name.endswith("/LICENSE") for name in zipfile.ZipFile(wheel).namelist())
    if installer == "pip":
        world.execute(
            "python", "-m", "pip", "install", "--no-index", "--prefix=../home/.local", wheel
        )
    else:
        world.execute(runner("uv"), "tool", "install", wheel)
    run_the_demo(world, "yonabe")
    assert wired_binary(world) == world.home / ".local/bin/yonabe"


def test_npm_takes_this_platforms_package_and_it_runs_the_demo(world, registry):
    world.execute("npm", "install", "--global", "yonabe")
    run_the_demo(world, "yonabe")
    binary = wired_binary(world)
    platforms = (world.root / "npm").glob("**/node_modules/yonabe-*")
    assert [it / "bin/yonabe" for it in platforms] == [binary]

    # A bad flag's status, a question on the terminal, and a signal.
    world.execute("yonabe", "--no-such-flag", codes=(2,))
    world.open_terminal("yonabe", "init")
    world.see("Hold edits until", "y", "Enter")
    world.see("Learn from")
    with subprocess.Popen(["yonabe", "statusline"], env=world.env, stdin=subprocess.PIPE) as child:
        deadline = time.monotonic() + 30
        while Path(f"/proc/{child.pid}/exe").resolve() != binary:
            assert time.monotonic() < deadline, "the wrapper has not become the binary"
            time.sleep(0.01)
        child.terminate()
        assert child.wait() == -signal.SIGTERM

    binary.unlink()
    told = world.execute("sh", "-c", "yonabe demo 2>&1", codes=(1,))
    assert "optional dependencies" in told


def test_npm_installs_a_releases_files_with_no_registry(world, registry):
    files = made(f"dist/yonabe-{VERSION}.tgz"), made("dist/yonabe-linux-*.tgz")
    world.execute("npm", "install", "--global", "--offline", *map(str, files))
    assert world.execute("yonabe", "--version") == f"yonabe {VERSION}"


@pytest.mark.parametrize("tool", ["npx", "pnpm", "uvx"])
def test_a_cached_copy_runs_but_is_wired_into_nothing(world, registry, tool):
    once, install = {
        "npx": (["npx", "--yes", "yonabe"], "npm install --global yonabe"),
        "pnpm": ([runner("pnpm"), "--silent", "dlx", "yonabe"], "pnpm add --global yonabe"),
        "uvx": ([runner("uvx"), "--from", str(made("dist/*.whl")), "yonabe"], "uv tool install"),
    }[tool]
    assert world.execute(*once, "--version") == f"yonabe {VERSION}"
    for command in (["init"], ["schedule", "install"]):
        told = world.execute(*once, "--json", *command, codes=(1,))
        assert "is in a cache" in told and install in told
    assert not (world.home / ".claude").exists() and not (world.home / ".config/systemd").exists()
