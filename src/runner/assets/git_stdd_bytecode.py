"""Keeps compiled code from one run to the next.

Python's own cache trusts a file's size and second, which a mutant can leave alone. This one goes by the text.
"""

from __future__ import annotations

import marshal
import sys
from _imp import source_hash
from importlib.machinery import SourceFileLoader
from posix import getpid, mkdir, rename

import git_stdd_support as support

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

FOLDER = f"{support.SLOT}/bytecode"
tracked: set[bytes] = set()


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def may_keep(path: str) -> bool:
    """An untracked file may hold secrets, and a test's own will not be there again."""
    if not support.below(path, support.SANDBOX) or "-packages/" in path:
        return any(support.below(path, folder) for folder in (support.SCRATCH, sys.prefix, sys.base_prefix))
    if not tracked:
        tracked.update(support.read(f"{support.SCRATCH}/tracked").split(b"\0"))
    return encoded(path[len(support.SANDBOX) + 1 :]) in tracked


def compiled(path: str, text: bytes, way: object, make: Callable[[], CodeType]) -> CodeType:
    """There is one entry for each file and each `way` of compiling it."""
    # A warning of the compiler's may be an error.
    filters = getattr(sys.modules.get("warnings"), "filters", [])
    strictness = filters if any(it[0] == "error" for it in filters) else None
    options = sys.version, sys.flags.optimize, sys._xoptions, strictness
    entry = f"{FOLDER}/{source_hash(0, encoded(repr((path, way, options)))).hex()}"
    key = source_hash(0, encoded(path) + text)
    try:
        kept = support.read(entry)
        if kept[:8] == key and kept[8:16] == source_hash(0, kept[16:]):
            code: CodeType = marshal.loads(kept[16:])
            return code
    except OSError:
        pass
    code = make()
    try:
        if may_keep(path):
            if support.identity(FOLDER) is None:
                mkdir(FOLDER)
            draft, kept = f"draft-{getpid()}-{key.hex()}", marshal.dumps(code)
            support.append(draft, key + source_hash(0, kept) + kept)
            rename(f"{support.SCRATCH}/{draft}", entry)
    except (OSError, ValueError):
        pass
    return code


def keep_imports() -> None:
    plain: Any = SourceFileLoader.source_to_code

    def source_to_code(loader: Any, data: Any, path: Any, *others: Any, **options: Any) -> Any:
        if type(data) is not bytes or type(path) is not str or options:
            return plain(loader, data, path, *others, **options)
        return compiled(path, data, others, lambda: plain(loader, data, path, *others))

    if plain.__module__ != __name__:
        setattr(SourceFileLoader, "source_to_code", source_to_code)  # noqa: B010


def keep_rewritten_asserts(version: str) -> None:
    rewrite: Any = sys.modules.get("_pytest.assertion.rewrite")
    plain: Any = getattr(rewrite, "_rewrite_test", None)

    def rewrite_test(path: Any, config: Any) -> Any:
        # The first of the pair only goes into pytest's own cache.
        if not sys.dont_write_bytecode:
            return plain(path, config)
        way = version, config.getini("enable_assertion_pass_hook"), rewrite.rewrite_asserts.__module__
        return None, compiled(str(path), support.read(str(path)), way, lambda: plain(path, config)[1])

    if plain is not None:
        rewrite._rewrite_test = rewrite_test
