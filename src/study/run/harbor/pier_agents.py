"""Uploads skills into the environment of one of Pier's agents. Pier has no flag for that.

yonabe appends a class that joins this to the arm's agent.
"""

from pathlib import Path
from typing import Any

SKILLS = Path(__file__).parent / "skills"


class WithSkills:
    async def setup(self, environment: Any) -> None:
        await super().setup(environment)  # type: ignore[misc]
        self.skills_dir = "/installed-agent/skills"
        await environment.exec(command=f"mkdir -p {self.skills_dir}", user="root")
        await environment.upload_dir(SKILLS, self.skills_dir)
        await environment.exec(command=f"chmod -R a+rX {self.skills_dir}", user="root")
