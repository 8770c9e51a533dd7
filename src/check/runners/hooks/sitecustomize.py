"""Loaded into every Python process of a check. It imports nothing before it is needed."""

from __future__ import annotations

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))


class UnittestFinder:
    """Waits for unittest to be imported."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name == "unittest.loader" and self in sys.meta_path:
            sys.meta_path.remove(self)
            import yonabe_unittest

            yonabe_unittest.listen(sys.modules["unittest.result"].TestResult)
            yonabe_unittest.select(sys.modules["unittest.suite"].BaseTestSuite)
        return None


def note_imports(checkout: str) -> None:
    for module in list(sys.modules.values()):
        # Asking a lazy module for an attribute would load it.
        file = vars(module).get("__file__") if type(module) is type(sys) else None
        if not isinstance(file, str) or "site-packages" in file:
            continue
        if os.path.realpath(file).startswith(checkout + os.sep):
            import yonabe_report

            yonabe_report.write(**{"import": os.path.realpath(file)})


def load_the_persons_own() -> None:
    for folder in sys.path:
        file = os.path.join(folder, "sitecustomize.py")
        is_ours = os.path.isfile(os.path.join(folder, "yonabe_report.py"))
        if not is_ours and os.path.isfile(file):
            import importlib.machinery

            module = type(sys)("sitecustomize")
            module.__file__ = file
            importlib.machinery.SourceFileLoader("sitecustomize", file).exec_module(module)
            return


sys.meta_path.insert(0, UnittestFinder())
atexit.register(note_imports, os.environ.get("YONABE_CHECKOUT", HERE))
load_the_persons_own()
