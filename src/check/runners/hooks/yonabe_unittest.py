"""Reports what unittest's result objects are told, whichever runner made them."""

from __future__ import annotations

import functools
import os
import sys
from typing import Any

import yonabe_report

STATUSES = {
    "addError": "failed",
    "addFailure": "failed",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addSuccess": "passed",
}


def listen(result_class: Any) -> None:
    for method in [*STATUSES, "startTest", "stopTest"]:
        setattr(result_class, method, listening(method, getattr(result_class, method)))


def select(suite_class: Any) -> None:
    add = suite_class.addTest

    def add_if_selected(suite: Any, test: Any) -> None:
        is_plain = hasattr(test, "_testMethodName") and type(test).__name__ != "_FailedTest"
        if "YONABE_IN_TEST" in os.environ or not is_plain or yonabe_report.is_selected(name(test)):
            add(suite, test)

    if yonabe_report.SELECTED:
        suite_class.addTest = add_if_selected


# The tests that have started and not stopped. All but the first are some test's fixtures.
running: list[Any] = []


def listening(method: str, original: Any) -> Any:
    @functools.wraps(original)
    def listen_and_call(result: Any, test: Any, *args: Any, **keywords: Any) -> Any:
        if method == "startTest" and (running or "YONABE_IN_TEST" not in os.environ):
            os.environ["YONABE_IN_TEST"] = "1"
            running.append(test)
        elif method == "stopTest" and running and running[-1] is test:
            running.pop()
            if not running:
                os.environ.pop("YONABE_IN_TEST", None)
        elif method in STATUSES and (running == [test] or "YONABE_IN_TEST" not in os.environ):
            is_passed_subtest = method == "addSubTest" and args[-1] is None
            if not is_passed_subtest:
                note(test, STATUSES[method])
        return original(result, test, *args, **keywords)

    return listen_and_call


def note(test: Any, status: str) -> None:
    kind = type(test).__name__
    if kind == "_FailedTest":
        yonabe_report.write(load_error=find(test._testMethodName))
    elif kind == "_ErrorHolder":
        # As in "setUpClass (tests.test_a.Cart)".
        if status == "failed":
            yonabe_report.write(load_error=find(test.id().split("(")[-1].rstrip(")")))
    else:
        yonabe_report.write(test=[name(test), status])


def name(test: Any) -> str:
    if hasattr(test, "_dt_test"):
        return f"{file_of(test._dt_test.filename)}::{test.id()}"
    file = file_of(getattr(sys.modules.get(type(test).__module__), "__file__", None))
    return f"{file}::{type(test).__name__}::{test.id().rsplit('.', 1)[-1]}"


def file_of(path: str | None) -> str:
    return yonabe_report.relative(os.path.abspath(path or "."))


def find(dotted: str) -> str:
    """The file of a module, and after it the class if `dotted` goes on to one."""
    parts = dotted.split(".")
    for count in range(len(parts), 0, -1):
        for folder in sys.path:
            file = os.path.join(folder, *parts[:count]) + ".py"
            if os.path.isfile(file):
                return "::".join([file_of(file), *parts[count:]])
    # Asked for `tests.test_a`, the loader names only `test_a`.
    asked = next((word for word in sys.argv[1:] if f".{dotted}." in f"{word}."), dotted)
    return find(asked) if asked != dotted else "(all tests)"
