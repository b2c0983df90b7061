"""Makes Python run the sandbox's code, and records facts for git-stdd to judge."""

from __future__ import annotations

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType, TracebackType
    from typing import Any

    from git_stdd_reach import Watcher
    from git_stdd_worker import Worker

SCRATCH = os.path.dirname(__file__)
# The folder that holds the sandbox and all that is kept for it.
SLOT = os.path.dirname(SCRATCH)
# In a file, since a test may start Python with an empty environment.
with open(f"{SCRATCH}/places", "rb") as places:
    # An editable install may lead to any of the repository's worktrees. One that lies in another comes first.
    SANDBOX, SUITE, *CHECKOUTS = os.fsdecode(places.read()).split("\0")
DOCTEST = "(doctest)"
# What is said of a scenario that is ready to run, and of one that lacks a step.
COLLECTED, UNDEFINED = "it was only collected", "there is no definition for"
# The value of GIT_STDD_UNITTEST while its tests run.
IN_UNITTEST = "running"
TAKES_KEYWORDS = 0x08

# Tests replace these with mocks, and may still have them replaced when we write.
_open, _read, _write, _close, _stat = os.open, os.read, os.write, os.close, os.stat
_getpid, _kill = os.getpid, os.kill
# It is there in a run that wants to know the reach of some files.
watcher: Watcher | None = None
# It is there in a command that is to try many mutants.
worker: Worker | None = None


def read(path: str) -> bytes:
    file = _open(path, os.O_RDONLY)
    text = b"".join(iter(lambda: _read(file, 1 << 16), b""))
    _close(file)
    return text


def append(name: str, text: bytes, flags: int = os.O_CREAT) -> None:
    file = _open(f"{SCRATCH}/{name}", os.O_WRONLY | os.O_APPEND | flags, 0o600)
    _write(file, text)
    _close(file)


def identity(path: Any) -> object:
    """It is the same for all paths to one file, and `None` if there is none."""
    try:
        return _stat(path)[1:3]
    except (OSError, TypeError, ValueError):
        return None


def is_alive(process: int) -> bool:
    try:
        _kill(process, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def record(name: str, **facts: object) -> None:
    import json

    facts["process"] = _getpid()
    line = json.JSONEncoder(ensure_ascii=False).encode(facts) + "\n"
    append(f"{name}.jsonl", line.encode("utf-8", "replace"))


class Plan:
    """What git-stdd wants of this run."""

    def __init__(self) -> None:
        import json

        with open(f"{SCRATCH}/python-plan.json", encoding="utf-8") as file:
            plan = json.load(file)
        # The names to run in each file, or None for everything.
        self.selection: dict[str, list[list[str]]] | None = plan["selection"]
        # What ran before a test ended its process. A file with no names failed to load.
        self.tried = {(file, *names) for file, names in plan["tried"]}
        self.stops_early: bool = plan["stops_early"]
        self.only_collects: bool = plan["only_collects"]
        self.shuffle: dict[str, int] | None = plan["shuffle"]
        # The command has more test steps, which a failing status would keep from running.
        self.goes_on: bool = plan["goes_on"]
        self.is_detected: bool = plan["is_detected"]

    def wants(self, file: str, names: Sequence[str]) -> bool:
        if (file, *names) in self.tried:
            return False
        if self.selection is None:
            return True
        if names and is_feature(file):
            # A title such as `fixes #12` is asked for without what looks like the number of a namesake.
            titles = (names[0], names[0].rpartition(" #")[0])
            return any(not want or want[0] in titles for want in self.selection.get(file, ()))
        return file in self.selection and (not names or is_selected(self.selection[file], names))

    def reorder(self, tests: list[Any], name: Callable[[Any], str]) -> None:
        if self.shuffle is not None:
            import random

            # An order is the reverse of another only if both start from the same one.
            tests.sort(key=name)
            random.Random(self.shuffle["seed"]).shuffle(tests)
            if self.shuffle["is_reversed"]:
                tests.reverse()


def is_feature(file: str) -> bool:
    return file.endswith(".feature")


def is_selected(wanted: Sequence[Sequence[str]], names: Sequence[str]) -> bool:
    """Goes by the last name alone, since a class may inherit its tests."""
    own = [name.split("[")[0] for name in names]
    return any(not want or want[-1] in own for want in wanted)


def describe(error: BaseException, trace: TracebackType | None, depth: int = 0) -> dict[str, object]:
    frames = []
    while trace is not None:
        code = trace.tb_frame.f_code
        forwards = bool(code.co_flags & TAKES_KEYWORDS)
        frames.append({"file": code.co_filename, "function": code.co_name, "forwards": forwards})
        trace = trace.tb_next
    try:
        message = str(error)[:2000]
    except Exception:
        message = ""
    types = [kind.__name__ for kind in type(error).__mro__]
    printed = getattr(error, "stderr", None) if "CalledProcessError" in types else None
    if isinstance(printed, bytes):
        printed = printed.decode("utf-8", "replace")
    caught = error.__context__ if depth == 0 else None
    return {
        "types": types,
        "message": message,
        "frames": frames[-100:],
        "printed": (printed or "")[-4000:],
        "caught": describe(caught, caught.__traceback__, 1) if caught else None,
    }


def below(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + os.sep)


def in_sandbox(path: str) -> str | None:
    """The sandbox's counterpart of a path in a checkout's own code."""
    real = os.path.realpath(path)
    checkout = next((it for it in CHECKOUTS if below(real, it)), None)
    if checkout is None or below(real, SANDBOX) or below(real, SCRATCH):
        return None
    parts = real[len(checkout) :].split(os.sep)
    prefixes = (os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix))
    if {"site-packages", "dist-packages", ".venv", "venv"} & set(parts) or any(
        below(real, prefix) and below(prefix, checkout) for prefix in prefixes
    ):
        return None
    return SANDBOX + real[len(checkout) :]


class Redirected:
    """An editable install's finder, answering from the sandbox. What is absent there is absent."""

    def __init__(self, finder: Any) -> None:
        self.finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self.finder, name)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        from importlib.util import spec_from_file_location

        spec: ModuleSpec | None = self.finder.find_spec(name, path, target)
        own = in_sandbox(spec.origin) if spec and spec.origin else None
        if own is None:
            return spec
        return spec_from_file_location(name, own) if os.path.exists(own) else None


def record_provenance() -> None:
    foreign, stale = [], []
    for name, module in list(sys.modules.items()):
        try:
            # Plain attribute access would wake a lazy module.
            file = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            continue
        if not isinstance(file, str) or not os.path.isabs(file):
            continue
        if "-packages/" not in file:
            own = None if below(file, SANDBOX) else in_sandbox(file)
            if own:
                foreign.append(own[len(SANDBOX) + 1 :])
        elif "." not in name and name not in ("tests", "test", "conftest"):
            homes = (f"{SUITE}/{top}{name}" for top in ("", "src/"))
            if any(os.path.exists(home + end) for home in homes for end in (".py", "/__init__.py")):
                stale.append(file)
    packages = [path for path in sys.path if path.endswith("-packages") and not below(path, SANDBOX)]
    record("provenance", foreign=foreign, stale=stale, inputs=[os.path.realpath(sys.executable), *packages])


def note_coverage(total: float, threshold: float, precision: int) -> bool:
    """Records a missed threshold, and says that it was met, so that the exit status speaks only of tests."""
    if round(total, precision) < threshold or threshold == 100 and total < 100:
        message = f"coverage is {total:.{precision}f}%, below the threshold of {threshold:g}%"
        record("tests", status="uncovered", message=message)
    return False


class NoThreshold:
    """Takes over the threshold of `coverage report`."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> None:
        if (
            name == "coverage.cmdline"
            and "PYTEST_CURRENT_TEST" not in os.environ
            and "pytest" not in sys.modules
        ):
            from importlib import import_module

            setattr(import_module("coverage.results"), "should_fail_under", note_coverage)  # noqa: B010


def add_sources() -> None:
    """Puts the project's folders where an install would have put its code."""
    for folder in os.environ.get("GIT_STDD_SOURCES", "").split(os.pathsep):
        if folder and folder not in sys.path:
            packages = (index for index, path in enumerate(sys.path) if path.endswith("-packages"))
            sys.path.insert(next(packages, len(sys.path)), folder)


def start_helpers() -> None:
    global watcher, worker
    if not os.path.exists(f"{SCRATCH}/tracked"):
        return
    import git_stdd_bytecode

    git_stdd_bytecode.keep_imports()
    if worker is None and "GIT_STDD_WORKER" in os.environ:
        from git_stdd_worker import Worker

        worker = Worker()
    if watcher is None and os.path.exists(f"{SCRATCH}/watched"):
        paths = os.fsdecode(read(f"{SCRATCH}/watched")).split("\0")
        try:
            from git_stdd_reach import Watcher

            watcher = Watcher(paths)
        except Exception:
            record("reach", visitor="shared", is_unseen=True)


def isolate() -> None:
    """Points editable installs and search paths at the sandbox. It may be called again."""
    sys.dont_write_bytecode = True
    sys.path[:] = [path and in_sandbox(path) or path for path in sys.path]
    for index, finder in enumerate(sys.meta_path):
        if "editable" in getattr(finder, "__module__", ""):
            sys.meta_path[index] = Redirected(finder)
    atexit.unregister(record_provenance)
    atexit.register(record_provenance)
    add_sources()
    start_helpers()
    if os.environ.get("GIT_STDD_NO_THRESHOLD") and NoThreshold not in sys.meta_path:
        sys.meta_path.insert(0, NoThreshold)
    if os.environ.get("GIT_STDD_UNITTEST") == "1" and "git_stdd_unittest" not in sys.modules:
        import git_stdd_unittest

        git_stdd_unittest.install()
    if "GIT_STDD_BEHAVE" in os.environ and "git_stdd_behave" not in sys.modules:
        import git_stdd_behave

        sys.meta_path.insert(0, git_stdd_behave.Finder)
