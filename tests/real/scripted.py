"""A shell script as the agent, for tests that are about a forge and not about the agent."""

from __future__ import annotations

from model_server import Json
from world import CHECK, World

FIX = "sed -i 's/a - b/a + b/' calc.py; yonabe done --summary 'It adds'"


class Scripted:
    def __init__(self, world: World, **night: object):
        self.world = world
        root = world.root
        run = f"cat > {root}/prompt; env > {root}/env; echo >> {root}/runs; . {root}/script"
        world.more["agents.script"] = {"command": ["sh", "-c", run]}
        world.project["check"] = CHECK
        world.write("runs", "")
        self.does(FIX)
        self.night(**night)

    def night(self, **settings: object) -> None:
        usual = {"agent": "script", "window": "always", "check_sandbox": "off", "probe_minutes": 0}
        self.world.night(**usual | {"notify_command": ["true"]} | settings)

    def does(self, script: str) -> None:
        self.world.write("script", script)

    def tick(self) -> list[Json]:
        """The tasks that it worked on."""
        tasks: list[Json] = self.world.yonabe("tick")["tasks"]
        return tasks

    @property
    def prompt(self) -> str:
        return (self.world.root / "prompt").read_text()

    @property
    def runs(self) -> int:
        return len((self.world.root / "runs").read_text())
