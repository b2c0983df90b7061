"""How `split` grows with its input, and what `--apply` costs beside running the suite for each commit."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from harness import MOST_GROWTH, Entrant, Invalid, Scratch, Table, compare

GROUPS = 10


def fix_every_function(scratch: Scratch, files: int, functions: int) -> None:
    """Each function is fixed and gets a test: two hunks, and a commit."""
    scratch.write(".gitignore", "__pycache__\n.pytest_cache\n")
    for is_fixed in (False, True):
        for file in range(files):
            code, tests = "", f"import part{file}\n"
            for number in range(functions):
                name, sign = f"step{file}x{number}", "+" if is_fixed else "-"
                code += f"def {name}(value):\n    result = value {sign} {number + 1}\n    return result\n\n\n"
                tests += (
                    is_fixed * f"\n\ndef test_{name}():\n    assert part{file}.{name}(0) == {number + 1}\n"
                )
            scratch.write(f"part{file}.py", code)
            scratch.write(f"test_part{file}.py", tests)
        if not is_fixed:
            scratch.run("git add .; git commit -qm start")


def work(folder: Path, files: int, functions: int) -> Scratch:
    scratch = Scratch(folder)
    scratch.write("test_slow.py", "import time\n\n\ndef test_slow():\n    time.sleep(1)\n")
    fix_every_function(scratch, files, functions)
    scratch.run("git stdd split --json > ../plan.json")
    plan = json.loads((folder / "plan.json").read_text())
    if (len(plan["hunks"]), len(plan["commits"])) != (2 * files * functions, files * functions):
        raise Invalid(f"{len(plan['hunks'])} hunks in {len(plan['commits'])} commits are not what was made")
    return scratch


def table_of(folder: Path, rows: int) -> Scratch:
    """Every third row of one table changes, and is a hunk."""
    scratch = Scratch(folder)
    for step in (0, 1):
        lines = (f'    "key{row}": {row + step * (row % 3 == 0)},\n' for row in range(rows))
        scratch.write("table.py", "TABLE = {\n" + "".join(lines) + "}\n")
        if not step:
            scratch.run("git add .; git commit -qm start")
    return scratch


def tables(folder: Path) -> Iterator[Table]:
    usual, wide, deep = work(folder / "a", 25, 10), work(folder / "b", 250, 10), work(folder / "c", 25, 100)
    yield compare(
        "Planning a `split`",
        Entrant("500 hunks", lambda: usual.run("git stdd split")),
        [
            Entrant("5,000 hunks, in more files", lambda: wide.run("git stdd split"), MOST_GROWTH),
            Entrant("5,000 hunks, in longer files", lambda: deep.run("git stdd split"), MOST_GROWTH),
        ],
    )
    short, long = table_of(folder / "e", 1_500), table_of(folder / "f", 15_000)
    yield compare(
        "Planning the rows of one table",
        Entrant("500 hunks", lambda: short.run("git stdd split")),
        [Entrant("5,000 hunks", lambda: long.run("git stdd split"), MOST_GROWTH)],
    )
    small = work(folder / "d", 2, GROUPS // 2)

    def apply() -> float:
        seconds = small.run("git stdd split --apply --fresh")
        small.run("git stdd split --undo")
        return seconds

    yield compare(
        "Applying a `split`",
        Entrant(f"The suite, {GROUPS} times", lambda: small.run("python3 -m pytest -q;" * GROUPS)),
        [Entrant(f"`split --apply --fresh`, {GROUPS} commits", apply, 1.3)],
        rounds=3,
    )
