"""Knows what forks of this process would share with each other, or would lack."""

from __future__ import annotations

import contextlib
import fcntl
import os
import stat
import sys

import git_stdd_support as support

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# The values of `mmap`'s access with which no other process sees a write.
PRIVATE_MEMORY = (1, 3)


def fork() -> int:
    """Keeps the seed of `random`, which a fork would replace."""
    random: Any = sys.modules.get("random")
    state = random.getstate() if hasattr(random, "getstate") else None
    child = os.fork()
    if child == 0 and state:
        random.setstate(state)
    return child


def descriptors() -> Iterator[tuple[int, os.stat_result]]:
    for number in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            yield number, os.fstat(number)


def stamps(path: str) -> Iterator[object]:
    with contextlib.suppress(OSError):
        found = os.lstat(path)
        if not stat.S_ISDIR(found.st_mode):
            yield path, found.st_size, found.st_mtime_ns
            return
        yield path
        for name in sorted(os.listdir(path)):
            yield from stamps(os.path.join(path, name))


def has_children() -> bool:
    """A child that has ended unseen is a mistake to reap, so where we can look without that, we do."""
    try:
        if hasattr(os, "waitid"):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        else:
            os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


class Inheritance:
    EVENTS = {"open", "os.mkdir", "os.remove", "os.rename", "os.truncate", "shutil.rmtree", "sqlite3.connect"}
    EVENTS |= {"socket.connect", "mmap.__new__"}

    def __init__(self) -> None:
        # The open files that are the command's or ours.
        self.allowed = {found[1:3] for _, found in descriptors()}
        # What the start has made or cleared outside the sandbox. A cold run would do so again.
        self.prepared: set[str] = set()
        self.has_hidden_state = False
        self.offsets: dict[int, int] = {}
        self.settled: list[object] = []

    def allow(self, *numbers: int) -> None:
        self.allowed.update(os.fstat(number)[1:3] for number in numbers)

    def note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" or event == "mmap.__new__":
            self.has_hidden_state |= event == "socket.connect" or arguments[2] not in PRIVATE_MEMORY
            return
        # pytest's capture has put its own files in place of these.
        with contextlib.suppress(OSError):
            self.allow(0, 1, 2)
        path = arguments[event == "os.rename"]
        is_reset = event != "open" or arguments[2] & (os.O_TRUNC | os.O_EXCL)
        if not is_reset or not isinstance(path, (str, bytes, os.PathLike)):
            return
        path = os.path.abspath(os.fsdecode(path))
        is_ours = any(support.below(path, it) for it in (support.SANDBOX, support.SLOT, "/dev"))
        if not is_ours and not (event in ("open", "os.mkdir") and os.path.isdir(path)):
            self.prepared.add(path)

    def own_files(self) -> Iterator[tuple[int, os.stat_result]]:
        return ((number, found) for number, found in descriptors() if found[1:3] not in self.allowed)

    def can_be_shared(self) -> bool:
        """A fork has no other threads, and shares connections, pipes, event loops and children."""
        kinds = {stat.S_IFMT(found.st_mode) for _, found in self.own_files()}
        are_plain = kinds <= {stat.S_IFREG, stat.S_IFCHR, stat.S_IFDIR}
        is_alone = len(sys._current_frames()) == 1 and not has_children()
        return are_plain and is_alone and not self.has_hidden_state

    def settle(self) -> None:
        """Notes how the files are that each attempt must find as the start left them."""
        for number, found in self.own_files():
            if stat.S_ISREG(found.st_mode) and not fcntl.fcntl(number, fcntl.F_GETFL) & os.O_APPEND:
                self.offsets[number] = os.lseek(number, 0, os.SEEK_CUR)
        self.settled = self.state()

    def state(self) -> list[object]:
        open_files = [(it.st_size, it.st_mtime_ns) for it in map(os.fstat, self.offsets)]
        return [*open_files, *(stamp for path in sorted(self.prepared) for stamp in stamps(path))]

    def is_unchanged(self) -> bool:
        return self.state() == self.settled

    def rewind(self) -> None:
        for number, offset in self.offsets.items():
            os.lseek(number, offset, os.SEEK_SET)
