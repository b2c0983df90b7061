"""Gives the functions that are in memory the code of a file that has been changed on disk."""

from __future__ import annotations
import __future__

import ast
import gc
import warnings
from importlib.util import decode_source
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType

import git_stdd_support as support
from git_stdd_lines import first_line, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

CODE = {FunctionType: "__code__", GeneratorType: "gi_code", CoroutineType: "cr_code"}
CODE[AsyncGeneratorType] = "ag_code"
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def statements_round(node: Any, line: int) -> list[Any]:
    """Lists the statements that hold a line, from the outermost."""
    for part in ast.iter_child_nodes(node):
        if isinstance(part, ast.stmt):
            if first_line(part) <= line <= (part.end_lineno or 0):
                return [part, *statements_round(part, line)]
        elif not isinstance(part, ast.expr):
            found = statements_round(part, line)
            if found:
                return found
    return []


def code_of(definition: Any, module: CodeType) -> CodeType:
    place = definition.name, first_line(definition)
    return next(code for code in within(module) if (code.co_name, code.co_firstlineno) == place)


class File:
    """A file as it was loaded."""

    def __init__(self, path: str, text: bytes, holders: list[tuple[Any, CodeType]]) -> None:
        self.path, self.holders = path, holders
        self.lines = decode_source(text).split("\n")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.tree = ast.parse(text)
            self.code = compile(text, path, "exec", dont_inherit=True)

    def indent(self, statement: Any) -> str:
        return str(self.lines[statement.lineno - 1][: statement.col_offset])

    def compile_alone(self, outer: list[Any], function: Any, lines: list[str], old: CodeType) -> CodeType:
        """Compiles a function's new lines in their place, with only the names of the classes round it."""
        heads = [f"class {it.name}:" if isinstance(it, ast.ClassDef) else "if 1:" for it in outer]
        text = [self.indent(statement) + head for statement, head in zip(outer, heads)]
        text += [""] * (first_line(function) - 1 - len(text)) + lines
        if "__class__" in old.co_freevars:
            # The function must keep its closure, though it may have lost its `super()`.
            text.append(f"{self.indent(function.body[0])}if 0: __class__")
        flags = self.code.co_flags & __future__.annotations.compiler_flag
        with warnings.catch_warnings():
            # The project may make an error of a warning, which only an import would show.
            warnings.simplefilter("error")
            return code_of(function, compile("\n".join(text), old.co_filename, "exec", flags, True))

    def swaps(self) -> list[tuple[Any, CodeType]] | None:
        text = support.read(self.path)
        old, new = self.lines, decode_source(text).split("\n")
        line = next(number for number, pair in enumerate(zip(old, new), 1) if pair[0] != pair[1])
        around = statements_round(self.tree, line)
        functions = [it for it in around if isinstance(it, DEFINITIONS)]
        # A function's head has run where it was defined.
        if not functions or line < functions[-1].body[0].lineno or self.indent(functions[-1].body[0]).strip():
            return None
        function, lost = functions[0], len(old) - len(new)
        start, end = first_line(function), function.end_lineno or 0
        if lost < 0 or old[end:] != new[end - lost :]:
            return None
        before = list(within(code_of(function, self.code)))
        outer, lines = around[: around.index(function)], new[start - 1 : end - lost]
        after = list(within(self.compile_alone(outer, function, lines, before[0])))
        if [it.co_name for it in before] != [it.co_name for it in after]:
            before, after = before[:1], after[:1]
        swaps = []
        for holder, code in self.holders:
            if start <= code.co_firstlineno <= end:
                # Code that is not the file's has been rewritten, and a generator is in the middle of its own.
                if type(holder) is not FunctionType or before.count(code) != 1:
                    return None
                swaps.append((holder, after[before.index(code)]))
        if not swaps or any(holder.__code__.co_freevars != code.co_freevars for holder, code in swaps):
            return None
        if lost:
            # The later functions are still to be found on their lines.
            raw = text.split(b"\n")
            with open(self.path, "wb") as file:
                file.write(b"\n".join(raw[: end - lost] + [b""] * lost + raw[end - lost :]))
        return swaps


class Functions:
    def __init__(self, paths: list[str], texts: list[bytes]) -> None:
        self.paths, self.texts = paths, texts
        self.files: dict[int, File] = {}
        by_name: dict[str, list[tuple[Any, CodeType]]] = {}
        for holder in [it for it in gc.get_objects() if type(type(it)) is type and type(it) in CODE]:
            code = getattr(holder, CODE[type(holder)])
            if isinstance(code, CodeType):
                by_name.setdefault(code.co_filename, []).append((holder, code))
        self.holders: dict[object, list[tuple[Any, CodeType]]] = {support.identity(it): [] for it in paths}
        for name, holders in by_name.items():
            self.holders.get(support.identity(name), []).extend(holders)

    def swap(self, number: int) -> Callable[[], None] | None:
        """What puts this file's change in place; `None` unless that is the same as having loaded it so."""
        path = self.paths[number]
        try:
            if number not in self.files:
                self.files[number] = File(path, self.texts[number], self.holders[support.identity(path)])
            swaps = self.files[number].swaps()
        except (SyntaxError, ValueError, StopIteration, Warning, KeyError, RecursionError):
            return None

        def put_in_place() -> None:
            for function, code in swaps or ():
                function.__code__ = code

        return put_in_place if swaps else None
