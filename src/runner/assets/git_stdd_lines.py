"""Ways to hear that a line of a watched file runs.

A place is a file's number and a line. The entry of a function is its first line, negated.
"""

from __future__ import annotations

import builtins
import sys
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType, FrameType
    from typing import Any

    # It says whether that place may be passed over until `listen_again`.
    Visit = Callable[[int, int], bool]

HAS_LOCALS = 0x02


def within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            yield from within(constant)


def is_function(code: CodeType) -> bool:
    return bool(code.co_flags & HAS_LOCALS) and not code.co_name.startswith(("<", "__annotate__"))


def first_line(node: Any) -> int:
    """Of a statement in a syntax tree, with its decorators."""
    return int(min(it.lineno for it in [node, *getattr(node, "decorator_list", [])]))


class Monitor:
    """From Python 3.12. Other code runs at full speed, and so does a line that has been heard."""

    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self.api: Any = vars(sys)["monitoring"]
        self.tool = next(tool for tool in (4, 3, 2) if self.api.get_tool(tool) is None)
        self.events = self.api.events.LINE | self.api.events.PY_START
        # Equal code may come from two files, so it is known by its identity.
        self.files: dict[int, tuple[CodeType, int]] = {}
        self.heard: dict[int, CodeType] = {}
        self.api.use_tool_id(self.tool, "git-stdd")
        self.api.register_callback(self.tool, self.api.events.LINE, self.on_line)
        self.api.register_callback(self.tool, self.api.events.PY_START, self.on_start)

    def watch(self, module: CodeType, file: int) -> None:
        for code in within(module):
            self.files[id(code)] = code, file
            self.api.set_local_events(self.tool, code, self.events)

    def on_line(self, code: CodeType, line: int) -> object:
        key = id(code)
        self.heard[key] = code
        return self.api.DISABLE if self.visit(self.files[key][1], line) else None

    def on_start(self, code: CodeType, offset: int) -> object:
        return self.on_line(code, -code.co_firstlineno) if is_function(code) else self.api.DISABLE

    def listen_again(self) -> None:
        # `restart_events` would slow all other code, and a coverage tool too.
        while self.heard:
            code = self.heard.popitem()[1]
            self.api.set_local_events(self.tool, code, 0)
            self.api.set_local_events(self.tool, code, self.events)

    def is_displaced(self) -> bool:
        return bool(self.api.get_tool(self.tool) != "git-stdd")


class Tracer:
    """Hears every line of the files that it is given, and slows the whole process."""

    def __init__(
        self, visit: Callable[[int, int], object], file_of: Callable[[CodeType], int | None]
    ) -> None:
        self.visit, self.file_of = visit, file_of

    def start(self) -> None:
        import threading

        threading.settrace(self.on_call)
        sys.settrace(self.on_call)

    def on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        file = self.file_of(code)
        if file is None:
            return None
        if is_function(code):
            self.visit(file, -code.co_firstlineno)

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            if event == "line":
                self.visit(file, frame.f_lineno)
            return on_line

        return on_line


class Probes:
    """Before Python 3.12. An imported file is compiled with probes, and any other use of it is traced."""

    def __init__(self, visit: Visit, texts: list[bytes], number_of: Callable[[str], int | None]) -> None:
        self.visit, self.texts = visit, texts
        self.traced: dict[int, tuple[CodeType | None, int | None]] = {}
        self.tracer = Tracer(visit, lambda code: self.traced.get(id(code), (None, None))[1])
        # For each file, a flag for each line and then one for each entry.
        self.unheard = [[True] * (2 * text.count(b"\n") + 4) for text in texts]
        self.heard: list[tuple[int, int]] = []
        vars(builtins).update({f"_git_stdd_{file}": flags for file, flags in enumerate(self.unheard)})
        vars(builtins)["_git_stdd_probe"] = self.on_probe
        plain = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            file = number_of(loader.path) if type(loader) is SourceFileLoader else None
            code = plain(loader, name)
            is_as_given = file is not None and loader.get_data(loader.path) == texts[file]
            return with_probes(texts[file], loader.path, file) if file is not None and is_as_given else code

        setattr(SourceFileLoader, "get_code", get_code)  # noqa: B010

    def on_probe(self, file: int, line: int) -> None:
        if self.visit(file, line):
            self.unheard[file][line] = False
            self.heard.append((file, line))

    def watch(self, module: CodeType, file: int) -> None:
        if "_git_stdd_probe" in module.co_names or not module.co_names:
            return
        self.tracer.start()
        self.traced.update({id(code): (code, file) for code in within(module)})
        if sys.version_info < (3, 10):
            # These may have been optimised away.
            for line, text in enumerate(self.texts[file].split(b"\n"), 1):
                if text.split()[:1] in ([b"break"], [b"continue"], [b"pass"]):
                    self.visit(file, line)

    def listen_again(self) -> None:
        while self.heard:
            file, line = self.heard.pop()
            self.unheard[file][line] = True
        if self.is_displaced():
            self.tracer.start()

    def is_displaced(self) -> bool:
        return bool(self.traced) and sys.gettrace() != self.tracer.on_call


def with_probes(text: bytes, path: str, file: int) -> CodeType:
    import ast
    import warnings

    def probe(line: int) -> ast.stmt:
        at: Any = {"lineno": abs(line), "end_lineno": abs(line), "col_offset": 0, "end_col_offset": 0}
        place: Any = ast.Constant(line, **at)
        flags, hear = (ast.Name(f"_git_stdd_{name}", ast.Load(), **at) for name in (file, "probe"))
        index = vars(ast)["Index"](place) if sys.version_info < (3, 9) else place
        call = ast.Expr(ast.Call(hear, [ast.Constant(file, **at), place], [], **at), **at)
        return ast.If(ast.Subscript(flags, index, ast.Load(), **at), [call], [], **at)

    def must_lead(node: Any) -> bool:
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        return is_text or isinstance(node, ast.ImportFrom) and node.module == "__future__"

    def add_probes(node: Any) -> None:
        for part in [*getattr(node, "handlers", []), *getattr(node, "cases", [])]:
            add_probes(part)
        for field in ("body", "orelse", "finalbody"):
            body: list[ast.stmt] = []
            is_entered = isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and field == "body"
            due = [-first_line(node)] if is_entered else []
            for statement in getattr(node, field, []):
                add_probes(statement)
                due.append(first_line(statement))
                if not must_lead(statement):
                    body += map(probe, due)
                    due = []
                body.append(statement)
            if body:
                setattr(node, field, [*body, *map(probe, due)])

    # The plain file has been compiled, and has given its warnings.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(text, path)
        add_probes(tree)
        return compile(tree, path, "exec", dont_inherit=True)
