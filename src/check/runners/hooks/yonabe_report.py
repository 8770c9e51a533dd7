"""What the Python hooks share: the terms of this run, and its report."""

from __future__ import annotations

import contextlib
import json
import os

HOOKS = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# Kept from now, since tests replace them with mocks.
OPEN, WRITE, CLOSE, GETPID = os.open, os.write, os.close, os.getpid

with open(os.path.join(HOOKS, "run.json"), encoding="utf-8") as terms:
    RUN = json.load(terms)
SELECTED = {name.split("[")[0] for name in RUN["only"] if name.split("::")[0].endswith(".py")}
FILES = {name.split("::")[0] for name in SELECTED}


def write(**record: object) -> None:
    report = os.path.join(HOOKS, "reports", f"{GETPID()}.jsonl")
    # A hook must not fail the person's tests.
    with contextlib.suppress(OSError):
        handle = OPEN(report, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        WRITE(handle, json.dumps(record).encode() + b"\n")
        CLOSE(handle)


def relative(file: object) -> str:
    return os.path.relpath(str(file), str(RUN["root"]))


def is_file_selected(file: object) -> bool:
    return not SELECTED or relative(file) in FILES


def is_selected(name: str) -> bool:
    return not SELECTED or not SELECTED.isdisjoint([name.split("[")[0], name.split("::")[0]])
