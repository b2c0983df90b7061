"""Tells which scenario a test of pytest-bdd runs, and whether its steps have definitions."""

from __future__ import annotations

import os
import sys
from typing import Any

import git_stdd_support as support


def template_of(item: Any) -> Any:
    function = getattr(item, "obj", None) if "pytest_bdd.scenario" in sys.modules else None
    # Before version 8.2, the function has its scenario itself.
    registry = getattr(sys.modules.get("pytest_bdd.scenario"), "scenario_wrapper_template_registry", {})
    own = getattr(function, "__scenario__", None)
    return own or (registry.get(function) if hasattr(function, "__code__") else None)


def row_of(item: Any) -> dict[str, str]:
    row: dict[str, str] = getattr(getattr(item, "callspec", None), "params", {}).get(
        "_pytest_bdd_example", {}
    )
    return row


def place(item: Any) -> tuple[str, list[str]] | None:
    template, row = template_of(item), row_of(item)
    if template is None:
        return None
    names = [template.name, " | ".join(row.values())] if row else [template.name]
    return os.path.abspath(template.feature.filename), names


def is_generated(item: Any) -> bool:
    """Whether `scenarios` made this test, so that no function in the source stands for it."""
    cells = getattr(item.obj, "__closure__", None) or ()
    inner = [it.cell_contents for it in cells if hasattr(it.cell_contents, "__code__")]
    return all(it.__code__.co_filename == item.obj.__code__.co_filename for it in inner)


def has_no_steps(item: Any) -> bool:
    template = template_of(item)
    return template is not None and not template.steps


def undefined_step(item: Any) -> str | None:
    """Says which step has no definition, if one has none."""
    find = getattr(sys.modules["pytest_bdd.scenario"], "find_fixturedefs_for_step", None)
    if find is None:
        return None
    # Before version 7.1, it takes the test's id.
    node = item if "node" in find.__code__.co_varnames[:3] else item.nodeid
    for step in template_of(item).render(row_of(item)).steps:
        if not list(find(step, item.session._fixturemanager, node)):
            return f"{support.UNDEFINED} `{step.keyword} {step.name}`"
    return None
