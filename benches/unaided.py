#!/usr/bin/env python3
"""Takes upstream commits through `yonabe project add --yes` and `yonabe run`, with no setting.

    benches/unaided.py YONABE CLONES [NAME…]

CLONES holds a clone or a bundle of each project in unaided.toml, under its name. The projects'
package managers must be on PATH, and reach their registries. It exits 1 unless all are verified.
"""

from __future__ import annotations

import json
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from replay import Project, Replay, environment


def is_verified(replay: Replay, commit: str) -> bool:
    patch = replay.git("diff", "--binary", f"{commit}^", commit)
    (replay.home / "change.patch").write_text(patch, errors="surrogateescape")
    replay.git("checkout", "--force", "-B", "main", f"{commit}^")
    started = time.time()
    done = replay.run("yonabe", "project", "add", "--yes", "--json")
    check = json.loads(done.stdout).get("check")
    if check:
        done = replay.run("yonabe", "run", "Fix it", "--json")
    task = json.loads(done.stdout)
    status, kind = task.get("status", "not added"), (task.get("proof") or {}).get("kind")
    print(replay.project.name, status, kind, f"{time.time() - started:.0f} s", check, flush=True)
    if status != "verified":
        print(done.stderr.decode(errors="replace"), task.get("error", ""), flush=True)
    return bool(status == "verified")


def main(yonabe: Path, clones: Path, names: list[str]) -> int:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    verified = []
    for name in names or table:
        project = Project(name, table[name]["url"], "", [table[name]["commit"]], {})
        bundle = clones / f"{name}.bundle"
        with tempfile.TemporaryDirectory() as home:
            env = environment(Path(home), yonabe)
            replay = Replay(project, bundle if bundle.exists() else clones / name, Path(home), env)
            verified.append(is_verified(replay, project.commits[0]))
    print(f"verified with no setting: {sum(verified)} of {len(verified)}")
    return int(not all(verified))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]).resolve(), sys.argv[3:]))
