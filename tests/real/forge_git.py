"""The git side of a test forge."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path


class Bare:
    """A bare repository, worked on as `lead` and without the world's git configuration."""

    def __init__(self, path: Path):
        self.path = path

    def run(self, *args: str, text: str = "") -> subprocess.CompletedProcess[str]:
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": str(self.path)}
        argv = ["git", "-c", "user.name=Lead", "-c", "user.email=lead@example.com", *args]
        return subprocess.run(
            argv, env=env, input=text, capture_output=True, text=True, timeout=60, check=False
        )

    def git(self, *args: str, text: str = "") -> str:
        done = self.run(*args, text=text)
        assert done.returncode == 0, done
        return done.stdout.rstrip("\n")

    def commit(self, name: str) -> str | None:
        return self.run("rev-parse", "-q", "--verify", f"{name}^{{commit}}").stdout.strip() or None

    def tip(self, branch: str) -> str | None:
        return self.commit(f"refs/heads/{branch}")

    def holds(self, descendant: str, commit: str) -> bool:
        return self.run("merge-base", "--is-ancestor", commit, descendant).returncode == 0

    def keep(self, source: Bare, branch: str, ref: str) -> None:
        """Forges keep each pull request's head under a ref of the target repository."""
        self.git("fetch", "-q", str(source.path), f"+refs/heads/{branch}:{ref}")

    def changed(self, base: str, head: str) -> list[str]:
        return self.git("diff", "-z", "--name-only", f"{base}...{head}").split("\0")[:-1]

    def messages(self, base: str, head: str) -> str:
        return self.git("log", "--reverse", "--format=%B", f"{base}..{head}")

    def line(self, commit: str, path: str, number: int) -> list[str]:
        return self.run("show", f"{commit}:{path}").stdout.splitlines()[number - 1 : number]

    def merged(self, base: str, head: str, message: str, *parents: str) -> str:
        """A commit with the merge's tree. A conflict fails."""
        tree = self.git("merge-tree", "--write-tree", base, head)
        flags = [word for parent in parents for word in ("-p", parent)]
        return self.git("commit-tree", tree, *flags, text=message)

    def add(self, parent: str, files: dict[str, str]) -> str:
        self.git("read-tree", parent)
        for path, text in files.items():
            blob = self.git("hash-object", "-w", "--stdin", text=text)
            self.git("update-index", "--add", "--cacheinfo", "100644", blob, path)
        message = f"Change {', '.join(files)}"
        return self.git("commit-tree", self.git("write-tree"), "-p", parent, text=message)
