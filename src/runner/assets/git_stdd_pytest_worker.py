"""Has pytest run the tests that a worker is asked for."""

from __future__ import annotations

import difflib  # noqa: F401 (Each fork would import it to explain a failed comparison.)
import functools
import shutil
from collections.abc import Generator, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Callable

import pytest

import git_stdd_support as support

if TYPE_CHECKING:
    from git_stdd_worker import Worker

# What these plugins do for each test only goes into their reports.
REPORTERS = ["terminalreporter", "lfplugin", "stepwiseplugin", "terminalprogress-plugin"]


def silence(config: pytest.Config) -> None:
    """The reporters stay registered, since other plugins ask for them."""
    reporters = [config.pluginmanager.get_plugin(name) for name in REPORTERS]
    if reporters[0] is not None:
        # Colouring a failed comparison would load Pygments in each fork.
        config.get_terminal_writer().hasmarkup = False
    hooks: Any = config.hook
    for hook in (
        hooks.pytest_runtest_logstart,
        hooks.pytest_runtest_logreport,
        hooks.pytest_runtest_logfinish,
    ):
        for implementation in hook.get_hookimpls():
            if any(implementation.plugin is it for it in reporters):
                implementation.function = lambda *arguments: None


def unformatted(error: Any, *arguments: object, **options: object) -> str:
    return str(error.typename)


def by_function(tests: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], list[tuple[str, ...]]]:
    cases: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
    for test in dict.fromkeys(tests):
        cases.setdefault((*test[:-1], test[-1].partition("[")[0]), []).append(test)
    return cases


class Server:
    def __init__(self, worker: Worker, place: Callable[[pytest.Item], tuple[str, list[str]]]) -> None:
        self.worker, self.place = worker, place
        self.listed = by_function(worker.tests)
        self.items: dict[tuple[str, ...], list[pytest.Item]] = {}
        # An attempt that began before the files were collected leaves each until one of its tests is due.
        self.uncollected: dict[str, list[pytest.Collector]] = {}
        self.is_running = self.owns_session = False

    def pytest_sessionstart(self) -> None:
        self.owns_session = self.worker.request is not None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if not is_file or self.worker.request is None or self.is_running:
            yield
            return
        self.uncollected.setdefault(str(collector.path), []).append(collector)
        vars(collector)["collect"] = list
        yield
        del vars(collector)["collect"]

    def add(self, items: Iterable[pytest.Item]) -> None:
        found: dict[tuple[str, ...], list[pytest.Item]] = {}
        for item in items:
            file, names = self.place(item)
            found.setdefault((file, *names), []).append(item)
        # A case that is named after the time or a random value is known by its place in its function.
        for function, cases in by_function(found).items():
            listed = self.listed.get(function, [])
            if len(listed) == len(cases):
                missing, known = [case for case in listed if case not in found], set(listed)
                for old, new in zip(missing, [case for case in cases if case not in known]):
                    found[old] = found.pop(new)
                    for item in found[old]:
                        item.name = old[-1]
        for test, own in found.items():
            self.items.setdefault(test, []).extend(own)

    def find(self, session: pytest.Session, tests: list[tuple[str, ...]]) -> Iterator[pytest.Item]:
        for test in dict.fromkeys(tests):
            # Any file may run a scenario.
            files = list(self.uncollected) if support.is_feature(test[0]) else [test[0]]
            collectors = [collector for file in files for collector in self.uncollected.pop(file, [])]
            if collectors:
                items = [item for collector in collectors for item in session.genitems(collector)]
                session.config.hook.pytest_collection_modifyitems(
                    session=session, config=session.config, items=items
                )
                session.items += items
                session.testscollected += len(items)
                self.add(items)
            if session.shouldfail:
                return
            yield from self.items.get(test, ())

    def run(self, session: pytest.Session, items: Iterator[pytest.Item]) -> None:
        item = next(items, None)
        while item is not None and not session.shouldfail and not session.shouldstop:
            following = next(items, None)
            vars(item).update(repr_failure=unformatted, _repr_failure_py=unformatted)
            # A doctest clears its variables, and may be run again.
            variables = getattr(getattr(item, "dtest", None), "globs", {})
            before = dict(variables)
            session.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            variables.update(before)
            item = following

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.add(session.items)
        silence(session.config)
        # Every `conftest.py` has been loaded, and this is asked ten times for each test.
        vars(session)["gethookproxy"] = functools.lru_cache(None)(session.gethookproxy)
        temporary: Any = getattr(session.config, "_tmp_path_factory", None)
        inherited = getattr(temporary, "_basetemp", None)
        # A plugin with a loop of its own may be the only one that can run the tests.
        loops = session.config.hook.pytest_runtestloop.get_hookimpls()
        has_usual_loop = sum(not it.hookwrapper and not getattr(it, "wrapper", False) for it in loops) == 2
        request, self.is_running = self.worker.serve(has_usual_loop), True
        if request is None:
            return True
        session.config.option.maxfail = int(not request.seeks_caches)
        for _ in self.worker.rounds():
            self.run(session, self.find(session, request.tests))
        if self.owns_session:
            return True
        # The session is the waiting process's to finish, but these are the attempt's own.
        vars(session)["_setupstate"].teardown_exact(None)
        if getattr(temporary, "_basetemp", None) != inherited:
            shutil.rmtree(temporary._basetemp, ignore_errors=True)
        code = int(bool(session.testsfailed or session.shouldstop))
        support.record("tests", status="finished", code=code)
        self.worker.end(code)
