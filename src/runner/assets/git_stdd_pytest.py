"""A pytest plugin that narrows a run to git-stdd's selection and records each result."""

from __future__ import annotations

import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

import git_stdd_support as support

# A pytest that a test starts is part of that test.
NESTED = "PYTEST_CURRENT_TEST" in os.environ
if not NESTED:
    support.record("tests", status="loaded")


def names_of(node: pytest.Item | pytest.Collector) -> list[str]:
    if type(node).__name__ == "DoctestItem":
        return [*node.name.split("."), support.DOCTEST]
    chain = node.listchain()
    files = [index for index, outer in enumerate(chain) if isinstance(outer, pytest.File)]
    return [inner.name for inner in chain[files[-1] + 1 :]] if files else []


def describe(error: BaseException) -> dict[str, object]:
    """Looks through the wrappers that doctests and exception groups put round an error."""
    inner = getattr(error, "failures", None) or getattr(error, "exceptions", None)
    if type(error).__name__ in ("MultipleDoctestFailures", "ExceptionGroup") and inner:
        return describe(inner[0])
    wrapped: Any = error
    if type(error).__name__ == "UnexpectedException":
        return support.describe(wrapped.exc_info[1], wrapped.exc_info[2])
    if type(error).__name__ == "DocTestFailure":
        example = wrapped.example
        error = AssertionError(f"{example.source.strip()} gave {wrapped.got!r}, not {example.want!r}")
    return support.describe(error, error.__traceback__)


class Recorder:
    def __init__(self) -> None:
        self.plan = support.Plan()
        self.selection = self.plan.selection

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if self.selection is None or collection_path.name == "__init__.py":
            return None
        wanted = any(support.below(file, str(collection_path)) for file in self.selection)
        return None if wanted else True

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self.selection is not None:
            wanted = self.selection
            items[:] = [
                item for item in items if support.is_selected(wanted.get(str(item.path), []), names_of(item))
            ]
        self.plan.reorder(items)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if not report.passed:
            lines = [line[1:] for line in report.longreprtext.splitlines() if line.startswith("E ")]
            support.record(
                "tests",
                status="skipped" if report.skipped else "broken",
                file=str(collector.path),
                names=names_of(collector),
                message="\n".join(lines[-2:]) or report.longreprtext[-500:],
            )

    def pytest_runtest_protocol(self, item: pytest.Item) -> None:
        support.record("tests", status="started", file=str(item.path), names=names_of(item))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        report = (yield).get_result()
        facts: dict[str, object] = {"file": str(item.path), "names": names_of(item)}
        if report.skipped:
            support.record("tests", status="skipped", **facts)
        # The error counts even where a hook has rewritten the report to say "passed".
        elif call.excinfo is not None:
            error = describe(call.excinfo.value)
            support.record("tests", status="error", in_fixture=call.when != "call", error=error, **facts)
        elif report.failed:
            support.record("tests", status="failed", message=report.longreprtext[:500], **facts)
        elif call.when == "call":
            support.record("tests", status="passed", **facts)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not hasattr(session.config, "workerinput"):
            support.record("tests", status="finished")


def pytest_configure(config: pytest.Config) -> None:
    if NESTED or "PYTEST_CURRENT_TEST" in os.environ:
        return
    recorder = Recorder()
    config.pluginmanager.register(recorder)
    # One file that cannot load, or one failure, must not hide the others.
    config.option.continue_on_collection_errors = True
    config.option.maxfail = int(recorder.plan.stops_early)
    coverage: Any = config.pluginmanager.get_plugin("_cov")
    if coverage and recorder.selection is not None:
        coverage.options.cov_fail_under = 0
