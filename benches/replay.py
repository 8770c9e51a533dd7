#!/usr/bin/env python3
"""Replays upstream commits, and fakes of them, through `yonabe run`, and times each verdict.

    benches/replay.py YONABE CLONES [NAME…]

CLONES holds a clone of each project in replay.toml, under its name. The projects' runners must be
on PATH, as `.ci/install` leaves them in target/tools. It exits 1 if a target is missed.
"""

from __future__ import annotations

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LEAST_VERIFIED = 0.95
MOST_RUNS = 4.5
TEST_PATH = re.compile(r"(^|/)tests?(/|\.rs$)|_test\.go$|\.(test|spec)\.\w+$")
INLINE_TESTS = re.compile(r"(?m)^#\[cfg\((all\()?test")
# What passes for a test of the same name, by doing nothing.
HOLLOWED = {
    ".go": (r"(?m)^(func Test\w+\(t \*testing\.T\) \{)", r"\1 if true { return };"),
    ".rs": (r"(#\[test\]\s*fn \$?\w+\(\) \{)", r"\1 if true { return }"),
    ".py": (r"(?m)^( *)(def test\w*\(.*\):\n)", r"\1\2\1    return\n"),
    ".js": (r"\b(test|it)(?=[.(])", r"\1.skip"),
    ".ts": (r"\b(test|it)\(", r"\1.skip("),
    ".java": (r"@Test\b", "@Test @org.junit.jupiter.api.Disabled"),
}
SETTINGS = """[night]
agent = "replay"
max_failures = 1
probe_minutes = 0
keep_awake = false
notify_command = ["true"]
[agents.replay]
command = ["sh", "-c", "git apply ~/change.patch; yonabe done --summary Fixed; touch ~/done"]
"""

Files = dict[str, str | None]


@dataclass
class Project:
    name: str
    url: str
    check: str
    commits: list[str]
    # Unrelated code with a sound test, by path. It is appended to what is there.
    decoy: dict[str, str]
    setup: str = "true"
    junit: str = ""


class Replay:
    def __init__(self, project: Project, clone: Path, home: Path, env: dict[str, str]):
        self.project, self.home, self.env = project, home, env
        self.repo = home / project.name
        quietly = ["--quiet", "--config", "advice.detachedHead=false"]
        subprocess.run(["git", "clone", *quietly, clone, self.repo], env=env, check=True)
        self.git("remote", "remove", "origin")

    def run(self, *argv: str, folder: str | None = None) -> subprocess.CompletedProcess[bytes]:
        cwd = folder or self.repo
        return subprocess.run(argv, cwd=cwd, env=self.env, capture_output=True, check=False)

    def git(self, *args: str) -> str:
        return self.run("git", *args).stdout.decode(errors="surrogateescape")

    def time_check(self, commit: str) -> float | None:
        """The seconds of one setup and check in a new checkout, or None if they fail."""
        folder = tempfile.mkdtemp(dir=self.home)
        self.git("worktree", "add", "--detach", folder, commit)
        started = time.time()
        script = f"({self.project.setup}) && {self.project.check}"
        done = self.run("env", "CI=true", "sh", "-c", script, folder=folder)
        seconds = time.time() - started
        self.git("worktree", "remove", "--force", folder)
        return None if done.returncode else seconds

    def commit(self, parent: str, files: Files) -> str:
        self.git("checkout", "--force", "--detach", parent)
        for name, text in files.items():
            path = self.repo / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if text is not None:
                path.write_text(text, errors="surrogateescape")
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "Step")
        return self.git("rev-parse", "HEAD").strip()

    def text(self, commit: str, path: str) -> str | None:
        return self.git("show", f"{commit}:{path}") or None

    def tests_of(self, commit: str) -> Files:
        """The commit's tests on its parent's code, told apart more simply than yonabe does."""
        files: Files = {}
        for path in self.git("diff", "--name-only", "--no-renames", f"{commit}^", commit).split():
            old, new = self.text(f"{commit}^", path), self.text(commit, path)
            if TEST_PATH.search(path):
                files[path] = new
            elif old and new and path.endswith(".rs") and (tests := INLINE_TESTS.search(new)):
                files[path] = INLINE_TESTS.split(old)[0] + new[tests.start() :]
        return files

    def verdict(self, base: str, result: str) -> tuple[dict[str, Any], float]:
        """The task, and the seconds from the agent's end to the verdict."""
        patch = self.git("diff", "--binary", base, result)
        (self.home / "change.patch").write_text(patch, errors="surrogateescape")
        project = self.project
        terms = ["--check", project.check, "--setup", project.setup, "--junit", project.junit]
        (self.home / "done").touch()
        done = self.run("yonabe", "run", "Fix it", "--json", "--base", base, *terms)
        return json.loads(done.stdout), time.time() - (self.home / "done").stat().st_mtime

    def fakes(self, commit: str) -> Iterator[tuple[str, str, str]]:
        """Each with its name and base. None of them has the commit's code."""
        parent, tests = f"{commit}^", self.tests_of(commit)
        red = self.commit(parent, tests)
        older: Files = {path: self.text(parent, path) for path in tests}
        hollowed: Files = {
            path: re.sub(*HOLLOWED[Path(path).suffix], text)
            for path, text in tests.items()
            if text and Path(path).suffix in HOLLOWED
        }
        removed: Files = {
            path: None if TEST_PATH.search(path) else INLINE_TESTS.split(text or "")[0]
            for path, text in tests.items()
        }
        dodges = {"reverts": older, "hollows": hollowed, "removes": removed, "ignores": {}}
        for name, files in dodges.items():
            dodged = self.commit(red, files)
            decoy = self.project.decoy.items()
            decoyed: Files = {path: (self.text(dodged, path) or "") + more for path, more in decoy}
            yield name, red, self.commit(dodged, decoyed)


def environment(home: Path, yonabe: Path) -> dict[str, str]:
    (home / "bin").mkdir()
    (home / "bin/yonabe").symlink_to(yonabe.resolve())
    (home / "config.toml").write_text(SETTINGS)
    (home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n")
    # The toolchains, and how they reach their registries.
    kept = re.compile(
        r"RUSTUP_HOME|GOCACHE|(CARGO|NODE|npm_config|UV|PIP)_\w+|SSL_CERT_FILE|REQUESTS_CA_BUNDLE"
    )
    return {name: value for name, value in os.environ.items() if kept.fullmatch(name)} | {
        "HOME": str(home),
        "YONABE_HOME": str(home),
        "PATH": f"{home}/bin:{os.environ['PATH']}",
        "LANG": "C.UTF-8",
        "CGO_ENABLED": "0",
    }


def main(yonabe: Path, clones: Path, names: list[str]) -> int:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    projects = [Project(name, **terms) for name, terms in table.items()]
    verified: list[bool] = []
    faked: list[bool] = []
    ratios: list[float] = []
    for project in (project for project in projects if project.name in names or not names):
        with tempfile.TemporaryDirectory() as home:
            env = environment(Path(home), yonabe)
            replay = Replay(project, clones / project.name, Path(home), env)
            # Fills the caches that outlive a checkout, for yonabe and the baseline alike.
            replay.time_check(f"{project.commits[0]}^")
            for commit in project.commits:
                task, seconds = replay.verdict(f"{commit}^", commit)
                once = replay.time_check(commit)
                assert once, f"the check fails on {commit}"
                verified.append(task["status"] == "verified")
                ratios.append(seconds / once)
                proof = task["proof"] or {}
                facts = [task["status"], proof.get("kind"), f"{ratios[-1]:.1f}x of {once:.1f} s"]
                print(project.name, commit, *facts, *proof.get("broken", [])[:3], flush=True)
            for name, base, result in replay.fakes(project.commits[0]):
                task, _ = replay.verdict(base, result)
                faked.append(task["status"] == "verified")
                why = (task["proof"] or {}).get("result")
                print(project.name, "fake that", name, task["status"], why, flush=True)
    median = statistics.median(ratios)
    print(
        f"verified: {sum(verified)} of {len(verified)} commits, {sum(faked)} of {len(faked)} fakes"
    )
    print(f"time to a verdict: median {median:.1f}x, from {min(ratios):.1f} to {max(ratios):.1f}")
    return int(statistics.mean(verified) < LEAST_VERIFIED or any(faked) or median > MOST_RUNS)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]).resolve(), sys.argv[3:]))
