"""Lets unittest run plain `test_` functions, as pytest does in five times as long.

Use it as `python3 -m unittest plain_tests`.
"""

from __future__ import annotations

import os
import unittest
from types import FunctionType, ModuleType
from typing import Any


class Loader(unittest.TestLoader):
    # At the top of the module, unittest would take this for a test.
    class Function(unittest.FunctionTestCase):
        def __init__(self, name: str, function: FunctionType) -> None:
            super().__init__(function)
            self.name = name

        def id(self) -> str:
            return self.name

    def loadTestsFromModule(self, module: ModuleType, *args: Any, **options: Any) -> unittest.TestSuite:
        return unittest.TestSuite(
            self.Function(f"{module.__name__}.{name}", value)
            for name, value in vars(module).items()
            if name.startswith("test_") and isinstance(value, FunctionType)
        )


def load_tests(*_: object) -> unittest.TestSuite:
    suite = unittest.TestSuite()
    for folder, inner, _files in os.walk("."):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        suite.addTest(Loader().discover(folder, "test_*.py"))
    return suite
