"""Narrows behave to git-stdd's selection and records the result of each scenario."""

from __future__ import annotations

import os
import sys
from typing import Any

import git_stdd_support as support


def place(scenario: Any) -> tuple[str, list[str]]:
    row, file = getattr(scenario, "_row", None), os.path.abspath(scenario.filename)
    if row is None:
        return file, [scenario.name]
    # Before version 1.2.7, a row does not know its outline.
    name = getattr(scenario.parent, "name", None) if hasattr(scenario, "parent") else None
    return file, [name or scenario.name.rpartition(" -- @")[0], " | ".join(row.cells)]


def note(scenario: Any, status: str, **facts: object) -> None:
    file, names = place(scenario)
    support.record("tests", status=status, file=file, names=names, **facts)


def note_result(scenario: Any, has_failed: bool) -> None:
    steps = list(scenario.all_steps)
    stopped = next((it for it in steps if it.status.name not in ("passed", "skipped", "untested")), None)
    error = getattr(stopped or scenario, "exception", None)
    if stopped and "undefined" in stopped.status.name:
        note(scenario, "broken", message=f"{support.UNDEFINED} `{stopped.keyword} {stopped.name}`")
    elif error is not None and has_failed:
        in_fixture = stopped is None or "pending" in stopped.status.name
        note(scenario, "error", in_fixture=in_fixture, error=support.describe(error, error.__traceback__))
    elif has_failed:
        note(scenario, "broken", message=getattr(scenario, "error_message", None) or "a hook failed")
    elif scenario.was_dry_run and scenario.steps:
        note(scenario, "skipped", message=support.COLLECTED)
    else:
        has_passed = scenario.steps and all(it.status.name == "passed" for it in steps)
        note(scenario, "passed" if has_passed else "skipped")


def record_scenarios(model: Any, plan: support.Plan) -> None:
    original = model.Scenario.run

    def run(scenario: Any, runner: Any) -> Any:
        if not plan.wants(*place(scenario)):
            scenario.skip()
            return False
        note(scenario, "started")
        if support.watcher:
            support.watcher.begin_test()
        has_failed = original(scenario, runner)
        if support.watcher:
            support.watcher.end_test(*place(scenario))
        note_result(scenario, bool(has_failed))
        return has_failed

    model.Scenario.run = run


def observe(runners: Any) -> None:
    original = runners.Runner.run

    def run(runner: Any) -> Any:
        # A behave that a step starts is part of that step.
        if os.environ.pop("GIT_STDD_BEHAVE", None) is None:
            return original(runner)
        support.record("tests", status="loaded")
        support.record("tests", status="began")
        plan = support.Plan()
        runner.config.stop = plan.stops_early
        runner.config.dry_run = runner.config.dry_run or plan.only_collects
        record_scenarios(sys.modules["behave.model"], plan)
        run_model = runner.run_model

        def run_loaded(*arguments: Any) -> Any:
            if support.watcher:
                support.watcher.leave_loading()
            return run_model(*arguments)

        runner.run_model = run_loaded
        if support.watcher:
            support.watcher.become_runner()
        try:
            has_failed = original(runner)
        except Exception as error:
            message = f"{type(error).__name__}: {error}"
            support.record("tests", status="broken", file=os.getcwd(), names=[], message=message)
            has_failed = True
        support.record("tests", status="finished", code=int(bool(has_failed)))
        return has_failed and not plan.goes_on

    runners.Runner.run = run


class Finder:
    """Waits until behave is imported, since most of the Pythons that a run starts never load it."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> None:
        if name in ("behave.configuration", "behave.__main__") and cls in sys.meta_path:
            from importlib import import_module

            sys.meta_path.remove(cls)
            observe(import_module("behave.runner"))
