"""A pytest plugin, found through its entry point wherever this folder is on the path."""

from __future__ import annotations

import os
from typing import Any

import yonabe_report


def pytest_configure(config: Any) -> None:
    is_worker = hasattr(config, "workerinput")
    # A pytest that a test starts reports on that test's fixtures, not on the project.
    if is_worker or "YONABE_IN_TEST" not in os.environ:
        os.environ["YONABE_IN_TEST"] = "1"
        config.pluginmanager.register(Plugin(config, is_worker))
        # The hook's arguments are those of pytest 7.
        if yonabe_report.SELECTED and hasattr(config, "stash"):
            config.pluginmanager.register(FileFilter())


class FileFilter:
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        is_module = collection_path.suffix == ".py" and collection_path.name != "__init__.py"
        return (is_module and not yonabe_report.is_file_selected(collection_path)) or None


class Plugin:
    def __init__(self, config: Any, is_worker: bool) -> None:
        self.root = str(config.rootpath)
        self.is_worker = is_worker
        self.statuses: dict[str, str] = {}
        # One failure must not hide the tests after it.
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True

    def name(self, nodeid: str) -> str:
        file, separator, rest = nodeid.partition("::")
        return yonabe_report.relative(os.path.join(self.root, file)) + separator + rest

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if yonabe_report.is_selected(self.name(item.nodeid))]

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.write(load_error=self.name(report.nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        known = self.statuses.get(report.nodeid, "passed")
        if report.outcome == "rerun":
            known = "flaky"
        elif report.failed:
            known = "timed_out" if "Failed: Timeout" in report.longreprtext else "failed"
        # A skipped subtest does not skip its test.
        elif report.skipped and known == "passed" and not hasattr(report, "context"):
            known = "skipped"
        self.statuses[report.nodeid] = known
        if report.when == "teardown":
            self.write(test=[self.name(report.nodeid), known])

    def pytest_unconfigure(self) -> None:
        os.environ.pop("YONABE_IN_TEST", None)

    def write(self, **record: object) -> None:
        # Under xdist the controller hears of every test.
        if not self.is_worker:
            yonabe_report.write(**record)
