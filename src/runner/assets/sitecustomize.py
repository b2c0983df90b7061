"""Starts git-stdd's helpers in every Python that a test run starts."""

from __future__ import annotations

import sys
from importlib.machinery import PathFinder

import git_stdd_support


def run_shadowed_sitecustomize() -> None:
    others = [path for path in sys.path if path != git_stdd_support.SCRATCH]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


git_stdd_support.isolate()
run_shadowed_sitecustomize()
