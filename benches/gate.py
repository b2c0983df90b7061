"""`gate` beside the bare test command, with a 1-second pytest suite among 20,000 files."""

from __future__ import annotations

import itertools
import sys
import tempfile
from pathlib import Path

from harness import Scratch, compare


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(Path(folder))
        for number in range(20_000):
            scratch.write(f"app/part{number // 100}/module{number % 100}.py", f"VALUE = {number}\n")
        tests = "".join(f"def test_{number}():\n    time.sleep(0.1)\n" for number in range(8))
        scratch.write("tests/test_shop.py", f"import shop, time\n{tests}")
        scratch.write("shop.py", "")
        scratch.write("pytest.ini", "[pytest]\ntestpaths = tests\n")
        scratch.write(".gitignore", "__pycache__\n")
        scratch.run("git add .; git -c gc.auto=0 commit -qm start; git gc -q")
        edits = itertools.count()

        def on_a_new_tree() -> float:
            scratch.write("shop.py", f"RATE = {next(edits)}\n")
            scratch.run("git add shop.py")
            return scratch.run("git stdd gate")

        return compare(
            lambda: scratch.run("python3 -m pytest -q"),
            {
                "gate, warm sandbox": (on_a_new_tree, 1.2),
                "gate, tree already tested": (lambda: scratch.run("git stdd gate"), 0.06),
            },
        )


if __name__ == "__main__":
    sys.exit(not main())
