"""A pytest plugin that narrows a run to git-stdd's selection and records each result."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

import git_stdd_bytecode
import git_stdd_pytest_bdd as bdd
import git_stdd_support as support

if TYPE_CHECKING:
    from git_stdd_reach import Watcher

# Options that stop at a failure, or that choose and order tests by what an earlier run left behind.
REMEMBERING = ["stepwise", "stepwise_skip", "stepwise_reset", "lf", "failedfirst", "newfirst", "testmon"]
# Options of plugins whose value may be the name of a folder.
TAKING_PATHS = ["--cov", "--cov-config", "--html", "--alluredir"]


def is_nested() -> bool:
    """A pytest that a test starts is part of that test."""
    return "PYTEST_CURRENT_TEST" in os.environ or os.environ.get("GIT_STDD_UNITTEST") == support.IN_UNITTEST


NESTED = is_nested()
if not NESTED and "PYTEST_XDIST_WORKER" not in os.environ:
    support.record("tests", status="loaded")
if not NESTED and support.watcher:
    support.watcher.become_runner()
git_stdd_bytecode.keep_rewritten_asserts(pytest.__version__)


def names_of(node: pytest.Item | pytest.Collector) -> list[str]:
    if type(node).__name__ == "DoctestItem":
        return [*node.name.split("."), support.DOCTEST]
    chain = node.listchain()
    files = [index for index, outer in enumerate(chain) if isinstance(outer, pytest.File)]
    return [inner.name for inner in chain[files[-1] + 1 :]] if files else []


def places(node: pytest.Item | pytest.Collector) -> list[tuple[str, list[str]]]:
    """The file and the names of a test. One that is written for a scenario has the scenario's too."""
    own, scenario = (
        (str(node.path), names_of(node)),
        bdd.place(node) if isinstance(node, pytest.Item) else None,
    )
    return [own] if scenario is None else [scenario] if bdd.is_generated(node) else [own, scenario]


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


def note(node: pytest.Item | pytest.Collector, status: str, **facts: object) -> None:
    known = places(node)
    for place in known:
        file, names = place
        support.record(
            "tests", status=status, file=file, names=names, only_repeats=place != known[-1], **facts
        )


class Recorder:
    def __init__(self, plan: support.Plan) -> None:
        self.plan = plan
        # What each test that has started comes to, unless it fails.
        self.outcomes: dict[pytest.Item, str] = {}

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if self.plan.selection is None or collection_path.name == "__init__.py":
            return None
        # Any file may run a scenario.
        wanted = any(
            support.below(it, str(collection_path)) or support.is_feature(it) for it in self.plan.selection
        )
        return None if wanted else True

    def wants(self, item: pytest.Item) -> bool:
        is_in_wanted_file = [] in (self.plan.selection or {}).get(str(item.path), [])
        return any(
            self.plan.wants(file, names) or is_in_wanted_file and (file, *names) not in self.plan.tried
            for file, names in places(item)
        )

    def note_collected(self, item: pytest.Item) -> None:
        missing = bdd.undefined_step(item)
        is_idle = item.get_closest_marker("skip") or bdd.has_no_steps(item)
        note(item, "skipped", message="" if is_idle else missing or support.COLLECTED)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, Any, None]:
        # The project's own filters and order come first.
        yield
        if self.plan.selection is not None or self.plan.tried:
            items[:] = [item for item in items if self.wants(item)]
        if self.plan.only_collects:
            for item in filter(bdd.place, items):
                self.note_collected(item)
            items.clear()
        self.plan.reorder(items, lambda item: item.nodeid)
        django: Any = config.pluginmanager.get_plugin("django")
        if self.plan.shuffle is not None and hasattr(django, "pytest_collection_modifyitems"):
            # It puts last the tests that empty the tables.
            django.pytest_collection_modifyitems(items)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if is_file and (str(collector.path),) in self.plan.tried:
            # Its result is known, and loading it again may end the process again.
            setattr(collector, "collect", list)  # noqa: B010
            is_file = False
        if is_file:
            note(collector, "started")
        outcome = yield
        if outcome.excinfo is not None:
            return
        report = outcome.get_result()
        if not report.passed:
            lines = [line[1:] for line in report.longreprtext.splitlines() if line.startswith("E ")]
            message = "\n".join(lines[-2:]) or report.longreprtext[-500:]
            note(collector, "skipped" if report.skipped else "broken", message=message)
        elif is_file:
            note(collector, "collected")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        if item in self.outcomes:
            note(item, "retried")
        note(item, "started")
        self.outcomes[item] = "skipped"
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.skipped or hasattr(report, "wasxfail"):
            self.outcomes[item] = "skipped"
        elif report.failed and report.longreprtext.startswith(("[XPASS(strict)]", "Unexpected success")):
            note(item, "unexpected")
        elif call.excinfo is not None and call.excinfo.typename == "StepDefinitionNotFoundError":
            note(item, "broken", message=bdd.undefined_step(item) or str(call.excinfo.value))
        # The error counts even where a hook has rewritten the report to say "passed".
        elif call.excinfo is not None:
            note(item, "error", in_fixture=call.when != "call", error=describe(call.excinfo.value))
        elif report.failed:
            note(item, "failed", message=report.longreprtext[:500])
        elif call.when == "call" and not bdd.has_no_steps(item):
            self.outcomes[item] = "passed"
        # Each subtest has a report too, so only now is the test known to have ended.
        if call.when == "teardown":
            note(item, self.outcomes.get(item, "skipped"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if not hasattr(session.config, "workerinput"):
            support.record("tests", status="began")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        coverage: Any = session.config.pluginmanager.get_plugin("_cov")
        threshold = coverage and coverage.options.cov_fail_under
        if threshold:
            coverage.options.cov_fail_under = 0
        yield
        if threshold and coverage.cov_total is not None:
            precision = getattr(coverage.options, "cov_precision", None) or 0
            support.note_coverage(coverage.cov_total, threshold, precision)


class Visitors:
    """Tells the watcher for whom code is running."""

    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        self.watcher.leave_loading()
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self.watcher.begin_test()
        yield
        self.watcher.end_test(*places(item)[-1])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            yield
            return
        # Finalizers run last to first, so these two enclose the fixture's own.
        fixturedef.addfinalizer(self.watcher.end_sharing)
        self.watcher.begin_sharing()
        yield
        self.watcher.end_sharing()
        fixturedef.addfinalizer(self.watcher.begin_sharing)


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, Any, None]:
    """Drops the options of plugins that CI or tox would have installed, and that are not here."""
    if support.worker:
        # pytest-cov is about to start.
        vars(early_config.known_args_namespace)["cov_source"] = []
        # With xdist installed, this plugin would start a server for it.
        if "pytest_rerunfailures" in sys.modules:
            vars(sys.modules["pytest_rerunfailures"])["HAS_PYTEST_HANDLECRASHITEM"] = False
        # From here, forks can serve even a project that starts threads or connects as it loads.
        support.worker.offer_stage()
    outcome = yield
    if NESTED or is_nested() or outcome.excinfo is not None or not support.Plan().is_detected:
        return
    for unknown in parser.parse_known_and_unknown_args(args)[1]:
        if unknown.startswith("-") and unknown in args:
            at = args.index(unknown)
            after = args[at + 1] if at + 1 < len(args) and "=" not in unknown else "-"
            is_value = unknown in TAKING_PATHS or not os.path.exists(after.split("::")[0])
            del args[at : at + 1 + (is_value and not after.startswith("-"))]


def set_options(option: Any, plan: support.Plan) -> None:
    # One file that cannot load, or one failure, must not hide the others.
    option.continue_on_collection_errors = True
    option.maxfail = int(plan.stops_early)
    vars(option).update({name: False for name in REMEMBERING if hasattr(option, name)})
    # Two trees are compared in one order, so a plugin that shuffles gets a fixed seed.
    seed = plan.shuffle["seed"] % 2**31 if plan.shuffle else 1
    if getattr(option, "randomly_seed", None) in ("default", "last"):
        option.randomly_seed = seed
    if str(getattr(option, "random_order_seed", "")).startswith("default:"):
        option.random_order_seed = f"default:{seed}"
    # One test can spoil another only in the same process, and a worker makes its own processes.
    if (plan.shuffle is not None or support.worker or plan.only_collects) and hasattr(option, "numprocesses"):
        option.numprocesses, option.dist, option.distload, option.tx = 0, "no", False, []


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    if NESTED or is_nested():
        yield
        return
    plan = support.Plan()
    set_options(config.option, plan)
    config.pluginmanager.register(Recorder(plan))
    if support.watcher:
        config.pluginmanager.register(Visitors(support.watcher))
    if support.worker:
        from git_stdd_pytest_worker import Server

        config.pluginmanager.register(Server(support.worker, lambda item: places(item)[-1]))
    outcome = yield
    if outcome.excinfo is not None or hasattr(config, "workerinput"):
        return
    # A step may hold none of the selected tests, and a file that skips itself has none.
    code = 0 if outcome.get_result() == pytest.ExitCode.NO_TESTS_COLLECTED else int(outcome.get_result() or 0)
    support.record("tests", status="finished", code=code)
    if support.worker and support.worker.request:
        support.worker.end(code)
    outcome.force_result(0 if code == pytest.ExitCode.TESTS_FAILED and plan.goes_on else code)
