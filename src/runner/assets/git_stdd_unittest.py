"""Narrows unittest's text runner to git-stdd's selection and records each result."""

from __future__ import annotations

import copy
import os
import sys
import unittest
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import git_stdd_support as support

if TYPE_CHECKING:
    from git_stdd_worker import Worker


def flatten(test: Any) -> Iterator[Any]:
    if isinstance(test, unittest.TestSuite):
        for inner in test:
            yield from flatten(inner)
    else:
        yield test


def locate(dotted: str) -> tuple[str, list[str]]:
    """The file of the longest module in a dotted name, and the names inside it."""
    parts = dotted.split(".")
    for count in range(len(parts), 0, -1):
        loaded = getattr(sys.modules.get(".".join(parts[:count])), "__file__", None)
        guesses = [os.path.join(folder, *parts[:count]) + ".py" for folder in sys.path]
        for file in [loaded] if loaded else guesses:
            if os.path.isfile(file):
                return os.path.abspath(file), parts[count:]
    return dotted, []


def place(test: Any) -> tuple[str, list[str]]:
    test = getattr(test, "test_case", test)
    if type(test).__module__ == "unittest.loader":
        return locate(test._testMethodName)[0], []
    if not isinstance(test, unittest.TestCase):
        # An error in a class's or module's set-up, described as "setUpClass (module.Class)".
        return locate(test.id().rpartition("(")[2].rstrip(")"))
    module = type(test).__module__
    loaded = getattr(sys.modules.get(module), "__file__", None)
    # Looking for the class and the method along `sys.path` would cost more than most tests do.
    if loaded and test.id().startswith(f"{module}.") and os.path.isfile(loaded):
        return os.path.abspath(loaded), test.id()[len(module) + 1 :].split(".")
    file, names = locate(test.id())
    return file, [*names, support.DOCTEST] if type(test).__module__ == "doctest" else names


def note(test: Any, status: str, error: Any = None) -> None:
    file, names = place(test)
    if error is None:
        support.record("tests", status=status, file=file, names=names)
    elif type(test).__module__ == "unittest.loader" or not isinstance(test, unittest.TestCase):
        message = str(error[1]).strip().rpartition("\n")[2]
        support.record("tests", status="broken", file=file, names=names, message=message)
    else:
        facts: Any = support.describe(error[1], error[2])
        in_fixture = any(frame["function"] in ("setUp", "tearDown") for frame in facts["frames"])
        support.record("tests", status=status, file=file, names=names, error=facts, in_fixture=in_fixture)


def recording(base: Any) -> Any:
    class Recording(base):  # type: ignore[misc]
        has_passing_subtest = has_skipped_subtest = False

        def startTest(self, test: Any) -> None:
            note(test, "started")
            self.has_passing_subtest = self.has_skipped_subtest = False
            super().startTest(test)
            if support.watcher:
                support.watcher.begin_test()

        def stopTest(self, test: Any) -> None:
            if support.watcher:
                support.watcher.end_test(*place(test))
            # unittest gives no result for a test that has skipped a subtest.
            if self.has_skipped_subtest:
                note(test, "passed" if self.has_passing_subtest else "skipped")
            self.has_skipped_subtest = False
            super().stopTest(test)

        def addSuccess(self, test: Any) -> None:
            note(test, "passed")
            super().addSuccess(test)

        def addError(self, test: Any, err: Any) -> None:
            note(test, "error", err)
            super().addError(test, err)

        def addFailure(self, test: Any, err: Any) -> None:
            note(test, "error", err)
            super().addFailure(test, err)

        def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
            if err is not None:
                note(test, "error", err)
            self.has_passing_subtest |= err is None
            super().addSubTest(test, subtest, err)

        def addSkip(self, test: Any, reason: str) -> None:
            self.has_skipped_subtest = hasattr(test, "test_case")
            if not self.has_skipped_subtest:
                note(test, "skipped")
            super().addSkip(test, reason)

        def addExpectedFailure(self, test: Any, err: Any) -> None:
            note(test, "skipped")
            self.has_skipped_subtest = False
            super().addExpectedFailure(test, err)

        def addUnexpectedSuccess(self, test: Any) -> None:
            note(test, "unexpected")
            super().addUnexpectedSuccess(test)

    return Recording


def needs_tables_kept(test: Any) -> bool:
    """Django runs these first, since its other tests empty the tables."""
    return any(
        kind.__name__ == "TestCase" and kind.__module__ == "django.test.testcases"
        for kind in type(test).__mro__
    )


def arranged(suite: Any, plan: support.Plan) -> Any:
    # A worker of Django's `--parallel` cannot send every failure back, and the run hangs if one dies.
    is_parallel = hasattr(suite, "subsuites")
    if plan.selection is None and plan.shuffle is None and not plan.tried and not is_parallel:
        return suite
    cases = [case for case in flatten(suite) if plan.wants(*place(case))]
    plan.reorder(cases, lambda case: case.id())
    if plan.shuffle is not None:
        cases.sort(key=lambda case: not needs_tables_kept(case))
    return unittest.TestSuite(cases)


def serve(worker: Worker, runner: Any, run: Callable[[Any, Any], Any], suite: Any) -> Any:
    """Waits as a worker, and runs the tests of an attempt in each fork."""
    cases: dict[tuple[str, ...], list[Any]] = {}
    for case in flatten(suite):
        file, names = place(case)
        cases.setdefault((file, *names), []).append(case)
    request = worker.serve()
    if request is None:
        return run(runner, unittest.TestSuite())
    # A file that could not be loaded has one test, which says so.
    unloaded = [(test[0],) for test in request.tests if request.file is not None]
    wanted = [case for test in dict.fromkeys(unloaded + request.tests) for case in cases.get(test, ())]
    runner.failfast = not request.seeks_caches
    for _ in worker.rounds():
        # Some tests can be run only once.
        result = run(runner, unittest.TestSuite(map(copy.copy, wanted) if request.seeks_caches else wanted))
    if not worker.is_early:
        # A test database is the waiting process's to drop.
        support.record("tests", status="finished", code=int(not result.wasSuccessful()))
        worker.end(int(not result.wasSuccessful()))
    return result


def install() -> None:
    original = unittest.TextTestRunner.run

    def run(runner: Any, test: Any) -> Any:
        # A runner that a test starts, here or in a child process, is part of that test.
        if os.environ.get("GIT_STDD_UNITTEST") != "1" or "PYTEST_CURRENT_TEST" in os.environ:
            return original(runner, test)
        os.environ["GIT_STDD_UNITTEST"] = support.IN_UNITTEST
        support.record("tests", status="began")
        plan = support.Plan()
        runner.failfast = plan.stops_early
        runner.resultclass = recording(runner.resultclass)
        if support.watcher:
            support.watcher.become_runner()
            support.watcher.leave_loading()
        try:
            if support.worker:
                result = serve(support.worker, runner, original, test)
            else:
                result = original(runner, arranged(test, plan))
        finally:
            os.environ["GIT_STDD_UNITTEST"] = "1"
        support.record("tests", status="finished", code=int(not result.wasSuccessful()))
        # Since Python 3.12 a run of no tests has a failing status.
        result.testsRun = result.testsRun or 1
        if plan.goes_on:
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
        return result

    setattr(unittest.TextTestRunner, "run", run)  # noqa: B010
