"""Keeps a runner waiting, and forks it for each attempt.

A process waits where the tests are about to start. Before it, others wait where a file with mutants is about
to be read, for the mutants that act at load. Each is the parent of the next, passes a request on to it, and
answers only what that one declines.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import json
import os
import sys
from collections import Counter
from select import select
from time import CLOCK_MONOTONIC, clock_gettime

import git_stdd_support as support
from git_stdd_forks import Inheritance, fork
from git_stdd_lines import Tracer
from git_stdd_swap import Functions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, NoReturn

# Each waiting process takes memory, so a further one must save this many seconds.
MOST_STAGES, LEAST_GAIN = 5, 0.02
STARTS = {"subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.exec"}
# Elsewhere only the command's own process group is sure to be ended with it.
HAS_GROUPS = sys.platform == "linux"
# It is there once a runner of the command has come to its tests.
SERVED = f"{support.SCRATCH}/served"


class Channel:
    """Lines to and from another process."""

    def __init__(self, source: int, target: int) -> None:
        self.source, self.target = source, target

    def say(self, line: str) -> None:
        os.write(self.target, f"{line}\n".encode())

    def hear(self) -> str:
        """It is empty once the other side has gone. No more than one line is taken from the pipe."""
        line = b""
        while True:
            byte = os.read(self.source, 1)
            if byte in (b"", b"\n"):
                return line.decode()
            line += byte

    def close(self) -> None:
        os.close(self.source)
        os.close(self.target)


class Request:
    def __init__(self, tests: list[tuple[str, ...]]) -> None:
        request = json.loads(support.read(f"{support.SCRATCH}/request.json"))
        self.tests = [tests[number] for number in request["tests"]]
        # The number of the file that is mutated on disk.
        self.file: int | None = request["file"]
        self.acts_at_load: bool = request["acts_at_load"]
        # Only this waiting process is to answer.
        self.stage: int | None = request["stage"]
        self.seeks_caches: bool = request["seeks_caches"]


class Worker:
    def __init__(self) -> None:
        self.paths: list[str] = json.loads(support.read(f"{support.SCRATCH}/mutated.json"))
        self.numbers = {support.identity(path): number for number, path in enumerate(self.paths)}
        self.texts = [support.read(path) for path in self.paths]
        listed = json.loads(support.read(f"{support.SCRATCH}/tests.json"))
        self.tests: list[tuple[str, ...]] = [(file, *names) for file, names in listed]
        self.inheritance = Inheritance()
        self.first = os.getpid()
        # The files that this process has opened, and those of them that it did not merely import.
        self.opened: set[int] = set()
        self.copied: set[int] = set()
        self.stage, self.last_fork = 0, 0.0
        self.earlier: Channel | None = None
        self.is_starting = True
        # These are set in an attempt.
        self.request: Request | None = None
        self.is_early = self.has_started_others = False
        self.last_words = -1
        sys.addaudithook(self.hear)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.is_starting:
            if event in STARTS:
                self.has_started_others = True
        elif event in self.inheritance.EVENTS:
            self.inheritance.note(event, arguments)
            file = self.numbers.get(support.identity(arguments[0])) if event == "open" else None
            if file is not None:
                self.before_opening(file)

    def before_opening(self, file: int) -> None:
        reader = getattr(sys._getframe(1).f_back, "f_globals", {}).get("__name__", "__main__")
        if file not in self.opened and clock_gettime(CLOCK_MONOTONIC) > self.last_fork + LEAST_GAIN:
            self.offer_stage()
            self.last_fork = clock_gettime(CLOCK_MONOTONIC)
        if self.request is None:
            self.opened.add(file)
            support.record("opened", first=self.first, file=file)
            if not reader.endswith(("_external", "tokenize")):
                self.copied.add(file)

    def note_other_processes(self) -> None:
        """What an earlier step or a child has made of a file, no fork makes again."""
        with contextlib.suppress(FileNotFoundError):
            for record in map(json.loads, support.read(f"{support.SCRATCH}/opened.jsonl").splitlines()):
                if record["first"] != self.first:
                    self.opened.add(record["file"])

    def offer_stage(self) -> None:
        """Waits here, if forks would work. Returns in the child that goes on starting, and in attempts."""
        if not self.is_starting or self.stage == MOST_STAGES or not self.inheritance.can_be_shared():
            return
        self.note_other_processes()
        down, up = os.pipe(), os.pipe()
        child = fork()
        outward, inward = Channel(up[0], down[1]), Channel(down[0], up[1])
        if child == 0:
            for channel in filter(None, [outward, self.earlier]):
                channel.close()
            self.inheritance.allow(inward.source, inward.target)
            self.earlier, self.stage = inward, self.stage + 1
            return
        inward.close()
        self.is_starting = False
        state = outward.hear()
        if state not in ("ready", "gone"):
            # It was no runner, or one that cannot serve.
            os._exit(code_of(os.waitpid(child, 0)[1]))
        self.is_early = True
        Stage(self, None, outward, child).serve(state)
        if self.request is None:
            os._exit(0)

    def serve(self, can_fork: bool = True) -> Request | None:
        """Is called when the tests have been found. It returns in each attempt, and then with `None`."""
        if self.request is None and not os.path.exists(SERVED):
            self.is_starting = False
            os.mkdir(SERVED)
            if can_fork and self.inheritance.can_be_shared():
                self.note_other_processes()
                Stage(self, Functions(self.paths, self.texts)).serve("ready")
            else:
                self.channel().say("gone" if can_fork else "unfit")
        return self.request

    def channel(self) -> Channel:
        pipes = (os.open(f"{support.SCRATCH}/{name}", os.O_RDWR) for name in ("requests", "replies"))
        return self.earlier or Channel(*pipes)

    def rounds(self) -> Iterator[None]:
        """Goes once through the tests, or twice to find the lines that run less often the second time."""
        if self.request is None or not self.request.seeks_caches:
            yield
            return
        counts: Counter[tuple[int, int]] = Counter()
        files: dict[str, int | None] = {}

        def count(file: int, line: int) -> None:
            counts[file, line] += step

        def file_of(code: Any) -> int | None:
            name = code.co_filename
            if name not in files:
                files[name] = self.numbers.get(support.identity(name))
            return files[name]

        Tracer(count, file_of).start()
        for step in (1, -1):  # noqa: B007
            yield
        support.record("cached", places=list(+counts))

    def end(self, code: int) -> NoReturn:
        """Ends an attempt as the interpreter would, but for freeing its memory."""
        if "threading" in sys.modules:
            vars(sys.modules["threading"])["_shutdown"]()
        atexit._run_exitfuncs()
        with contextlib.suppress(OSError):
            os.write(self.last_words, bytes([code % 256, self.has_started_others]))
        os._exit(code)


def code_of(status: int) -> int:
    return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


class Stage:
    """A process that waits."""

    def __init__(
        self, worker: Worker, functions: Functions | None, later: Channel | None = None, child: int = 0
    ) -> None:
        self.worker, self.functions, self.later, self.child = worker, functions, later, child
        self.channel = worker.channel()

    def serve(self, state_of_later: str) -> None:
        """Returns in each attempt, and when this process has no more to do."""
        if state_of_later == "gone":
            self.outlive_later()
        self.worker.inheritance.settle()
        # A collection would copy each page that holds an object.
        gc.freeze()
        self.channel.say("ready")
        for line in iter(self.channel.hear, ""):
            if line == "quit":
                break
            if line != "try" or self.later and self.pass_on(self.later):
                continue
            if not self.worker.inheritance.is_unchanged():
                # The last process can clear up as the runner does.
                self.channel.say("declined" if self.worker.is_early else "gone")
                if self.worker.is_early:
                    continue
                return
            request = Request(self.worker.tests)
            put_in_place = self.plan(request)
            if put_in_place is None:
                self.channel.say("declined")
            elif self.attempt(request):
                put_in_place()
                return
        if self.later:
            self.later.say("quit")
            self.outlive_later()

    def outlive_later(self) -> None:
        os.waitpid(self.child, 0)
        if self.later:
            self.later.close()
        self.later = None

    def pass_on(self, later: Channel) -> bool:
        """Whether a later process has answered."""
        later.say("try")
        while True:
            if later.source not in select([later.source, self.channel.source], [], [])[0]:
                later.say(self.channel.hear() or "stop")
                continue
            line = later.hear()
            if not line:
                os._exit(1)
            if line == "gone":
                self.outlive_later()
            if line in ("gone", "declined"):
                return False
            self.channel.say(line)
            if line.startswith("ended"):
                return True

    def plan(self, request: Request) -> Callable[[], object] | None:
        """What a fork must do to hold the mutant; `None` if it cannot."""
        worker, file = self.worker, request.file
        if request.stage not in (None, worker.stage):
            return None
        if file is None or file not in worker.opened:
            return lambda: None
        if self.functions is None or request.acts_at_load or file in worker.copied:
            return None
        return self.functions.swap(file)

    def attempt(self, request: Request) -> bool:
        """Returns at once in the fork, which it tells by `True`."""
        worker = self.worker
        if worker.is_early:
            self.channel.say(f"early {worker.stage}")
        worker.inheritance.rewind()
        heard, worker.last_words = os.pipe()
        child = fork()
        if child == 0:
            if HAS_GROUPS:
                os.setpgid(0, 0)
            os.close(heard)
            for channel in filter(None, [self.channel, self.later]):
                channel.close()
            # What the start has registered is for the waiting process to do.
            atexit._clear()
            os.environ.pop("GIT_STDD_WORKER", None)
            worker.request, worker.has_started_others = request, False
            return True
        os.close(worker.last_words)
        words, status = self.wait_for(child, heard)
        os.close(heard)
        with contextlib.suppress(OSError):
            if status is None:
                os.kill(child, 9)
            if HAS_GROUPS:
                os.killpg(child, 9)
        is_tidy = words[1:] == b"\0"
        if is_tidy:
            self.channel.say(f"ended {words[0]} alone")
        if status is None:
            status = os.waitpid(child, 0)[1]
        if not is_tidy:
            self.channel.say(f"ended {words[0] if words else code_of(status)} with-others")
        return False

    def wait_for(self, child: int, heard: int) -> tuple[bytes, int | None]:
        """Gives an attempt's last words, or its status if it ended without any, or neither after a `stop`."""
        sources = [heard, self.channel.source]
        while True:
            # A child of the attempt may hold the pipe open, and a test may have closed it.
            ready = select(sources, [], [], 0.02 if heard in sources else 0.001)[0]
            if heard in ready:
                words = os.read(heard, 2)
                if words:
                    return words, None
                sources.remove(heard)
            elif ready:
                self.channel.hear()
                return b"", None
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                return b"", status
