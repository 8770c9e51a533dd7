"""Pier's agents, with skills uploaded into their environment. Pier has no flag for that."""

from pathlib import Path
from typing import Any

from pier.agents.installed.claude_code import ClaudeCode
from pier.agents.installed.codex import Codex

SKILLS = Path(__file__).parent / "skills"


class WithSkills:
    async def setup(self, environment: Any) -> None:
        await super().setup(environment)  # type: ignore[misc]
        self.skills_dir = "/installed-agent/skills"
        await environment.exec(command=f"mkdir -p {self.skills_dir}", user="root")
        await environment.upload_dir(SKILLS, self.skills_dir)
        await environment.exec(command=f"chmod -R a+rX {self.skills_dir}", user="root")


class ClaudeWithSkills(WithSkills, ClaudeCode):  # type: ignore[misc]
    pass


class CodexWithSkills(WithSkills, Codex):  # type: ignore[misc]
    pass
