"""An environment for Harbor and Pier that needs no Docker: a folder of its own as the root, with
this machine's programs in it. It follows a Dockerfile's COPY, WORKDIR and RUN, but installs
nothing."""

from __future__ import annotations

import asyncio
import importlib
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

base = importlib.import_module(f"{Path(sys.argv[0]).name}.environments.base")
TOOLS = Path(__file__).resolve().parents[2] / "target/tools"
SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/etc", str(TOOLS), sys.base_prefix]


class Bubblewrap(base.BaseEnvironment):  # type: ignore[name-defined, misc]
    workdir = "/"

    @staticmethod
    def type() -> str:
        return "bubblewrap"

    @property
    def capabilities(self) -> Any:
        known = base.EnvironmentCapabilities.model_fields
        return base.EnvironmentCapabilities(
            **{name: True for name in ["preinstall_agents"] if name in known}
        )

    def _validate_definition(self) -> None:
        (self.environment_dir / "Dockerfile").stat()

    async def start(self, force_build: bool) -> None:
        self.root = Path(tempfile.mkdtemp())
        for folder in ("tmp", "root", "logs/agent", "logs/verifier", "logs/artifacts"):
            (self.root / folder).mkdir(parents=True)
        for line in (self.environment_dir / "Dockerfile").read_text().splitlines():
            word, _, rest = line.partition(" ")
            if word == "COPY":
                source, target = rest.split()
                await self.upload_dir(self.environment_dir / source, target)
            elif word == "WORKDIR":
                self.workdir = rest
            elif word == "RUN" and " install " not in rest:
                done = await self.exec(rest)
                assert done.return_code == 0, done

    async def stop(self, delete: bool) -> None:
        shutil.rmtree(self.root, ignore_errors=True)

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        self.inside(target_path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source_path, self.inside(target_path))

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        shutil.copytree(source_dir, self.inside(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        shutil.copy(self.inside(source_path), target_path)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        shutil.copytree(self.inside(source_dir), target_dir, symlinks=True, dirs_exist_ok=True)

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> Any:
        if "apt-get" in command or "claude.ai" in command:
            return base.ExecResult(stdout="", stderr="", return_code=0)
        programs = [folder for folder in os.environ["PATH"].split(":") if "/target/" in folder]
        python = Path(os.environ["TEST_PYTHON_PREFIX"])
        mounts = [("--ro-bind-try", path, path) for path in [*SYSTEM, *programs, str(python)]]
        process = await asyncio.create_subprocess_exec(
            *["bwrap", "--bind", str(self.root), "/", "--dev", "/dev", "--proc", "/proc"],
            *[word for mount in mounts for word in mount],
            *["--unshare-pid", "--die-with-parent", "--chdir", cwd or self.workdir],
            *["bash", "-c", command],
            env={"PATH": os.environ["PATH"], "HOME": "/root"} | (self._merge_env(env) or {}),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        out, err = await asyncio.wait_for(process.communicate(), timeout_sec)
        return base.ExecResult(
            stdout=out.decode(), stderr=err.decode(), return_code=process.returncode
        )

    def inside(self, path: str) -> Path:
        return self.root / str(path).lstrip("/")
