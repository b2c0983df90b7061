"""Records for whom each line of the watched files runs: a test, all tests, or a file that is being loaded."""

from __future__ import annotations

import os
import sys
from _thread import get_ident
from posix import close, getpid, pread, pwrite
from posix import open as open_file
from time import CLOCK_MONOTONIC, clock_gettime

import git_stdd_lines as lines
import git_stdd_support as support

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from types import CodeType, FrameType
    from typing import Any

# Any other visitor is one run of a test.
LOAD, SHARED = "load", "shared"
# A runner's file starts with its visitor, in this many bytes. Its children add their process numbers.
WIDTH = 32
LIBRARY = (os.path.dirname(os.__file__) + os.sep, "<frozen ", support.SCRATCH + os.sep)
# These modules read source in order to run it, or to show where something went wrong.
NO_READERS = {"importlib._bootstrap_external", "_frozen_importlib_external", "runpy", "py_compile", "doctest"}
NO_READERS |= {"traceback", "warnings", "_py_warnings", "inspect", "bdb"}


def callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def is_library(path: str) -> bool:
    return path.startswith(LIBRARY) or "-packages/" in path


def plain(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").lstrip(b"\xef\xbb\xbf").strip()


def escapes(command: Any, environment: Any) -> bool:
    """Whether this command may start a Python that does not load our helpers."""
    import re
    from shutil import which

    words = [os.fsdecode(it) for it in (command if isinstance(command, (list, tuple)) else [command])]
    text, program = " ".join(words), which(words[0]) or ""
    options = "".join(re.findall(r"python[\d.]*['\"]?((?: +-[A-Za-z]+)+)", text))
    variables = os.environ if environment is None else environment
    has_path = support.SCRATCH in os.fsdecode(variables.get("PYTHONPATH", ""))
    if "S" in options:
        return True
    if has_path and not re.search("[IE]", options) and not re.search(r"\benv +-|\bPYTHONPATH\b", text):
        return False
    # A copied environment loads them by itself.
    if sys.prefix != sys.base_prefix and os.path.dirname(words[0]) == f"{sys.prefix}/bin":
        return not any(os.path.exists(f"{folder}/zzz-git-stdd.pth") for folder in sys.path)
    if "python" in text or not program or os.path.basename(program) in ("sh", "bash", "env", "make", "uv"):
        return True
    with open(program, "rb") as file:
        return file.read(2) == b"#!"


class Watcher:
    def __init__(self, paths: list[str]) -> None:
        self.numbers: dict[object, int] = {path: number for number, path in enumerate(paths)}
        self.numbers.update({support.identity(path): number for number, path in enumerate(paths)})
        self.numbers.pop(None, None)
        texts = [support.read(path) for path in paths]
        self.texts = {plain(text): number for number, text in enumerate(texts) if plain(text)}
        # The name under which a watched file's text has just been compiled, and that file.
        self.copy: tuple[object, int | None] = None, None
        self.runner = os.environ.get("GIT_STDD_RUNNER") or str(os.getppid())
        self.recorded: set[tuple[str, int, int]] = set()
        self.count = self.children_read = 0
        self.started = 0.0
        self.has_read = self.may_be_loading = False
        self.lines: lines.Monitor | lines.Probes
        if hasattr(sys, "monitoring"):
            self.lines = lines.Monitor(self.visit)
        else:
            self.lines = lines.Probes(self.visit, texts, self.number_of)
        self.join_runner()
        self.note(self.visitor, '"starts": true')
        os.register_at_fork(after_in_child=self.join_runner)
        handlers: dict[str, Callable[..., None]] = {
            "compile": self.on_compile,
            "exec": self.on_exec,
            "open": self.on_open,
            "sys.settrace": self.check_tracer,
            "subprocess.Popen": lambda program, words, folder, variables: self.on_start(words, variables),
            "os.exec": lambda program, words, variables: self.on_start(words, variables),
            "os.posix_spawn": lambda program, words, variables: self.on_start(words, variables),
            "os.system": lambda command: self.on_start(command, None),
        }

        def hear(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                try:
                    handlers[event](*arguments)
                except Exception:
                    self.lose_sight()

        sys.addaudithook(hear)

    def join_runner(self) -> None:
        """Starts a process's record. It works for the test that its runner is in."""
        self.thread, self.is_runner = get_ident(), False
        self.older_threads: set[int] = set()
        self.test: str | None = None
        # The places of the runner's test are written when it ends. A child may end at any moment.
        self.places: set[tuple[int, int]] = set()
        self.depth = 0
        try:
            support.append(f"runner-{self.runner}", b"%d " % getpid(), 0)
            self.visitor = support.read(f"{support.SCRATCH}/runner-{self.runner}")[:WIDTH].decode().strip()
        except OSError:
            self.visitor = SHARED if os.path.exists(f"{support.SCRATCH}/has-runner") else LOAD
        self.own = self.visitor
        self.lines.listen_again()

    def note(self, visitor: str, facts: str) -> None:
        # Importing `json` would slow each child.
        line = f'{{"process": {getpid()}, "visitor": "{visitor}", {facts}}}\n'
        support.append("reach.jsonl", line.encode())

    def lose_sight(self) -> None:
        self.note(self.visitor, '"is_unseen": true')

    def number_of(self, path: Any) -> int | None:
        return self.numbers.get(
            path if isinstance(path, str) and path in self.numbers else support.identity(path)
        )

    def is_loading(self) -> bool:
        for frame in callers():
            code = frame.f_code
            if code.co_name == "<module>" and not code.co_filename.startswith("<"):
                name = frame.f_globals.get("__name__")
                if name != "__main__" and (name in sys.modules or code.co_filename in self.numbers):
                    return True
        return False

    def visit(self, file: int, line: int) -> bool:
        visitor, thread = self.visitor, get_ident()
        if visitor != LOAD and (self.may_be_loading or thread != self.thread):
            if self.is_loading():
                visitor = LOAD
            elif thread == self.thread:
                self.may_be_loading = False
                self.lines.listen_again()
            elif thread in self.older_threads:
                visitor = SHARED
        if visitor == self.test:
            self.places.add((file, line))
        elif (visitor, file, line) not in self.recorded:
            self.recorded.add((visitor, file, line))
            self.note(visitor, f'"places": [[{file}, {line}]]')
        # The test may yet enter this function itself.
        return line > 0 or visitor == self.visitor

    def on_compile(self, source: object, name: object) -> None:
        is_own = isinstance(name, str) and support.below(name, support.SANDBOX)
        if isinstance(source, bytes) and not is_own:
            self.copy = name, self.texts.get(plain(source))

    def on_exec(self, code: CodeType) -> None:
        path = getattr(code, "co_filename", "<")
        file = self.number_of(path)
        if file is None and self.copy[0] == path:
            file = self.copy[1]
        if file is not None:
            self.lines.watch(code, file)
        if not path.startswith("<"):
            self.may_be_loading = True
            self.lines.listen_again()
        if self.has_read and not is_library(path):
            caller = next(it for it in callers() if not it.f_code.co_filename.startswith(support.SCRATCH))
            is_routine = is_library(caller.f_code.co_filename)
            if file is not None and not (is_routine and path in self.numbers):
                self.note(self.visitor, f'"runs": {file}')
            elif file is None and not (is_routine and path.startswith("<")):
                # It may be a part of the text, or a copy that was changed.
                self.lose_sight()

    def on_open(self, path: object, mode: object, flags: int) -> None:
        if self.visitor not in (LOAD, SHARED) and not flags & os.O_WRONLY and not isinstance(path, int):
            self.on_read(path, NO_READERS)

    def on_read(self, path: object, excused: set[str]) -> None:
        file = self.number_of(path)
        for frame in callers() if file is not None else ():
            name = frame.f_code.co_filename
            if frame.f_globals.get("__name__") in excused or "-packages/" in name:
                return
            if not is_library(name):
                self.has_read = True
                self.note(self.visitor, f'"reads": {file}')
                return

    def on_start(self, command: Any, environment: Any) -> None:
        # What the runner's own command does before the tests is none of theirs.
        is_for_tests = self.visitor != LOAD or any(
            support.below(it.f_code.co_filename, support.SANDBOX) and not is_library(it.f_code.co_filename)
            for it in callers()
        )
        if is_for_tests and escapes(command, environment):
            self.lose_sight()

    def check_tracer(self) -> None:
        caller = sys._getframe(2).f_globals.get("__name__")
        if caller != lines.__name__ and get_ident() == self.thread and self.lines.is_displaced():
            self.lose_sight()

    def watch_inspect(self) -> None:
        import inspect

        def getsourcelines(it: Any) -> Any:
            found = original(it)
            self.on_read(inspect.getsourcefile(inspect.unwrap(it)), NO_READERS - {"inspect"})
            return found

        # It opens no file that `linecache` holds. `getsource` calls it.
        original = inspect.getsourcelines
        setattr(inspect, "getsourcelines", getsourcelines)  # noqa: B010

    def become_runner(self) -> None:
        self.watch_inspect()
        self.runner = os.environ["GIT_STDD_RUNNER"] = str(getpid())
        self.is_runner, self.own = True, LOAD
        self.switch(LOAD)

    def switch(self, visitor: str) -> None:
        if self.lines.is_displaced():
            self.lose_sight()
        self.visitor, self.thread, self.has_read = visitor, get_ident(), False
        self.lines.listen_again()
        if not self.is_runner:
            return
        file = open_file(f"{support.SCRATCH}/runner-{self.runner}", os.O_RDWR | os.O_CREAT, 0o600)
        pwrite(file, visitor.ljust(WIDTH).encode(), 0)
        children = pread(file, 1 << 20, WIDTH + self.children_read)
        close(file)
        self.children_read += len(children)
        # A child that is still there may go on to work for other tests.
        for child in filter(support.is_alive, map(int, children.split())):
            self.note(SHARED, f'"stays": {child}')

    def leave_loading(self) -> None:
        """All tests have been found."""
        support.append("has-runner", b"")
        self.own = SHARED
        self.switch(SHARED)

    def begin_test(self) -> None:
        self.count += 1
        self.test = self.own = f"{self.runner}-{self.count}"
        self.older_threads, self.depth = set(sys._current_frames()), 0
        self.switch(self.test)
        self.started = clock_gettime(CLOCK_MONOTONIC)

    def end_test(self, file: str, names: Sequence[str]) -> None:
        seconds = clock_gettime(CLOCK_MONOTONIC) - self.started
        test, places = self.test, self.places
        self.test, self.own, self.places = None, SHARED, set()
        self.switch(SHARED)
        if test is not None:
            support.record("reach", visitor=test, places=list(places), test=[file, names, seconds])

    def begin_sharing(self) -> None:
        """What runs until `end_sharing` is for other tests too, and takes none of this one's time."""
        self.depth += 1
        if self.depth == 1:
            self.started -= clock_gettime(CLOCK_MONOTONIC)
            self.switch(SHARED)

    def end_sharing(self) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.started += clock_gettime(CLOCK_MONOTONIC)
            self.older_threads = set(sys._current_frames())
            self.switch(self.own)
