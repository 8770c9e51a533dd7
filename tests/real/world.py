"""One test's scratch home, repository and servers, with an environment built from nothing."""

from __future__ import annotations

import json
import os
import re
import subprocess
import threading
import time
from pathlib import Path

from github_server import GitHubServer
from model_server import Json, MockServer

REMOTE_URL = "http://github.localhost/acme/shop.git"
CHECK = "python3 -B -m unittest -q"
CODEX_CONFIG = """model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, apps = false }
model_providers.mock = { name = "mock", base_url = "URL/v1", env_key = "MOCK_API_KEY" }
"""
TEST = """import unittest

from calc import add


class AddTest(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(add(2, 3), 5)
"""


def bash(command: str) -> Json:
    return {"tool": "Bash", "input": {"command": command, "description": "run"}}


class World:
    def __init__(self, root: Path):
        self.root, self.home, self.repo = root, root / "home", root / "my shop"
        self.terminals = 0
        self.project: Json = {}
        self.more: dict[str, Json] = {}
        self.model = MockServer(0, [], [], {}, root / "requests.jsonl")
        self.github = GitHubServer(root)
        threading.Thread(target=self.model.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{self.model.server_port}"
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "TMPDIR": str(root / "tmp"),
            "CLAUDE_CODE_TMPDIR": str(root / "tmp"),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "GIT_CONFIG_NOSYSTEM": "1",
            "ANTHROPIC_BASE_URL": self.url,
            "CLAUDE_CODE_OAUTH_TOKEN": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "MOCK_API_KEY": "dummy",
            "GH_HOST": "github.localhost",
            "GH_TOKEN": "dummy",
            "GH_TELEMETRY": "false",
            "GLAB_CHECK_UPDATE": "false",
            "GLAB_SEND_TELEMETRY": "false",
        }
        (root / "tmp").mkdir()
        self.write("home/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n")
        self.write("home/.config/gh/config.yml", f"http_unix_socket: {root}/gh.sock\n")
        self.write("home/.codex/config.toml", CODEX_CONFIG.replace("URL", self.url))
        self.write("my shop/calc.py", "def add(a, b):\n    return a - b\n")
        self.write("my shop/test_calc.py", TEST)
        self.git("init", "-qb", "main")
        self.git("add", "-A")
        self.git("commit", "-qm", "Start")
        self.git("clone", "-q", "--bare", ".", "../remote.git")
        self.git("remote", "add", "origin", REMOTE_URL)
        self.git("config", f"url.{root}/remote.git.insteadOf", REMOTE_URL)
        self.night()

    def close(self) -> None:
        self.tmux("kill-server")
        self.model.shutdown()
        self.model.server_close()
        self.github.close()

    def night(self, **settings: object) -> None:
        """Writes the settings, with `project` and `more` as they are."""
        night = {"keep_awake": False, "review": False} | settings
        project = {"path": str(self.repo)} | self.project
        tables = {"night": night, "projects.shop": project} | self.more
        lines = []
        for name, table in tables.items():
            lines.append(f"[{name}]")
            lines += [f"{key} = {json.dumps(it)}" for key, it in table.items() if it is not None]
        self.write("home/.config/yonabe/config.toml", "\n".join([*lines, ""]))

    def script(self, *steps: Json) -> None:
        self.model.steps = list(steps)

    def requests(self) -> list[Json]:
        """The bodies of the requests that consumed a step."""
        log = self.root / "requests.jsonl"
        entries = map(json.loads, log.read_text().splitlines() if log.exists() else [])
        return [entry["body"] for entry in entries if entry["scripted"]]

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def execute(self, *argv: str, codes: tuple[int, ...] = (0,)) -> str:
        done = subprocess.run(
            argv,
            cwd=self.repo,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
            check=False,
        )
        print(done.stderr, end="")
        assert done.returncode in codes, done
        return done.stdout.strip()

    def git(self, *args: str) -> str:
        return self.execute("git", *args)

    def yonabe(self, *args: str) -> Json:
        answer: Json = json.loads(self.execute("yonabe", "--json", *args, codes=(0, 3)))
        return answer

    def run(self, *flags: str) -> Json:
        """Runs the task `t`. Its log is printed for pytest to show on a failure."""
        task = self.yonabe("run", "Make add() add", "--id", "t", "--check", CHECK, *flags)
        print(self.execute("yonabe", "queue", "log", "t"), json.dumps(task, indent=1))
        return task

    def open_terminal(self, *argv: str) -> None:
        """Runs a command in tmux, with Claude Code's first-run questions already answered."""
        trusted = {str(self.repo): {"hasTrustDialogAccepted": True}}
        state = {"hasCompletedOnboarding": True, "projects": trusted}
        self.write("home/.claude.json", json.dumps(state))
        self.tmux("kill-server")
        self.terminals += 1
        self.tmux("new-session", "-d", "-x", "200", "-y", "60", "-c", str(self.repo), *argv)

    def tmux(self, *args: str) -> str:
        socket = f"{self.root}/tmux{self.terminals}.sock"
        return self.execute("tmux", "-f", "/dev/null", "-u", "-S", socket, *args, codes=(0, 1))

    def see(self, pattern: str, *keys: str) -> str:
        """Waits for the screen to show `pattern`, then types `keys`."""
        deadline = time.monotonic() + 60
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p")):
            assert time.monotonic() < deadline, f"never saw {pattern!r} in:\n{screen}"
            time.sleep(0.2)
        for key in keys:
            # A dialog ignores keys that come at once.
            time.sleep(0.8)
            self.tmux("send-keys", key)
        return screen
