"""How `split` grows with its input, and what `--apply` costs beside running the suite for each commit."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

from harness import Scratch, compare

GROUPS = 10


def work(folder: Path, files: int, functions: int) -> Scratch:
    """Each function is fixed and gets a test: two hunks, and a commit."""
    folder.mkdir()
    scratch = Scratch(folder)
    scratch.write(".gitignore", "__pycache__\n.pytest_cache\n")
    scratch.write("test_slow.py", "import time\n\n\ndef test_slow():\n    time.sleep(1)\n")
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
    scratch.run("git stdd split --json > ../plan.json")
    plan = json.loads((folder / "plan.json").read_text())
    if (len(plan["hunks"]), len(plan["commits"])) != (2 * files * functions, files * functions):
        sys.exit(f"{len(plan['hunks'])} hunks in {len(plan['commits'])} commits are not what was made")
    return scratch


def main() -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        usual, wide, deep = (
            work(folder / "a", 25, 10),
            work(folder / "b", 250, 10),
            work(folder / "c", 25, 100),
        )
        print("Planning; the baseline has 500 hunks")
        grows_evenly = compare(
            lambda: usual.run("git stdd split"),
            {
                "5,000 hunks, in more files": (lambda: wide.run("git stdd split"), 12),
                "5,000 hunks, in longer files": (lambda: deep.run("git stdd split"), 12),
            },
        )
        small = work(folder / "d", 2, GROUPS // 2)

        def apply() -> float:
            seconds = small.run("git stdd split --apply --fresh")
            small.run("git stdd split --undo")
            return seconds

        print(f"Applying {GROUPS} groups; the baseline runs the suite {GROUPS} times")
        suite = "python3 -m pytest -q;" * GROUPS
        return compare(lambda: small.run(suite), {"split --apply": (apply, 1.3)}) and grows_evenly


if __name__ == "__main__":
    sys.exit(not main())
