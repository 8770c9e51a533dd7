"""Writes reward.json from the JUnit reports and config.json. A missing or skipped test has failed."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from xml.etree import ElementTree


def results(folder: Path) -> dict[str, bool]:
    passed: dict[str, bool] = {}
    for report in folder.iterdir():
        try:
            cases = ElementTree.parse(report).iter("testcase")
        except ElementTree.ParseError:
            continue
        for case in cases:
            name = "::".join(filter(None, [case.get("classname"), case.get("name")]))
            is_clean = not any(remark.tag in ("failure", "error", "skipped") for remark in case)
            passed[name] = passed.get(name, True) and is_clean
    return passed


def main() -> None:
    logs = Path(sys.argv[1])
    lists = json.loads(Path(__file__).with_name("config.json").read_text(encoding="utf-8"))
    passed = results(logs / "junit")
    listed = {*lists["f2p_node_ids"], *lists["p2p_node_ids"]}
    reward = {"reward": 1, "build_failed": int(not passed.keys() & listed)}
    for kind in ("f2p", "p2p"):
        names = lists[f"{kind}_node_ids"]
        count = sum(passed.get(name, False) for name in names)
        reward[f"{kind}_passed"], reward[f"{kind}_total"] = count, len(names)
        reward["reward"] &= count == len(names)
    (logs / "reward.json").write_text(json.dumps(reward))


if __name__ == "__main__":
    main()
