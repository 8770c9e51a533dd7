"""A small project for a real test runner, and an agent that writes given files and says done."""

from __future__ import annotations

import json
import os
import shlex
import shutil
from pathlib import Path

from model_server import Json
from world import World

# `None` removes a file.
Files = dict[str, str | None]
# Compiling Go's standard library anew for each test would take most of the suite's time.
GO_CACHE = str(Path(__file__).parents[2] / "target/go-cache")


class Project:
    def __init__(self, world: World, files: Files):
        self.world, self.tasks = world, 0
        world.env |= {
            "PATH": f"{os.environ['RUNNERS']}:{os.environ['PATH']}",
            "GOCACHE": GO_CACHE,
            "CGO_ENABLED": "0",
            "UV_OFFLINE": "1",
        }
        Path(GO_CACHE).mkdir(exist_ok=True)
        world.project["sandbox_write"] = [GO_CACHE]
        world.git("remote", "remove", "origin")
        world.git("rm", "-qr", ".")
        self.commit(
            {".gitignore": "node_modules\ntarget\n__pycache__\n.venv\nCargo.lock\n"} | files
        )

    def commit(self, files: Files) -> None:
        for path, text in files.items():
            self.world.write(f"my shop/{path}", text or "")
        self.world.git("add", "-A")
        self.world.git("commit", "-qm", "More")

    def run(self, check: str, *slices: Files, flags: tuple[str, ...] = (), **night: object) -> Json:
        """One task, with a slice for each of `slices` at most."""
        self.tasks += 1
        name, root = f"t{self.tasks}", self.world.root
        for number, files in enumerate(slices, 1):
            steps = [
                f"rm {shlex.quote(path)}"
                if text is None
                else f"mkdir -p $(dirname {path}); printf %s {shlex.quote(text)} > {path}"
                for path, text in files.items()
            ]
            self.world.write(f"{name}/{number}.sh", "\n".join(steps))
        step = f'{root}/{name}/$(basename "$YONABE_SLICE")'
        agent = f"cat > {step}.prompt; sh {step}.sh; yonabe done --summary 'As it should be'"
        self.world.more["agents.writer"] = {"command": ["sh", "-c", agent]}
        self.world.night(**{"agent": "writer", "max_slices": len(slices)} | night)
        task = self.world.yonabe("run", "Mend it", "--id", name, "--check", check, *flags)
        print(self.world.execute("yonabe", "queue", "log", name), json.dumps(task, indent=1))
        return task

    def prompt(self, number: int) -> str:
        return (self.world.root / f"t{self.tasks}/{number}.prompt").read_text()

    def link_node_modules(self) -> None:
        """Node.js looks for packages in every folder above a checkout."""
        vitest = shutil.which("vitest", path=self.world.env["PATH"]) or ""
        (self.world.root / "node_modules").symlink_to(Path(vitest).parents[1])
