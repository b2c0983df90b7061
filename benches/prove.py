"""A warm `prove` of a one-test fix, beside the plain script, on a 5-second pytest suite."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from harness import Scratch, compare

PLAIN_SCRIPT = """
git worktree add -q --detach ../plain HEAD
cd ../plain
python3 -m pytest -q
git checkout -q HEAD~ -- shop.py
if python3 -m pytest -q; then exit 1; fi
git worktree remove --force .
"""


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(Path(folder))
        tests = "".join(f"def test_{number}():\n    time.sleep(0.1)\n" for number in range(48))
        scratch.write("test_shop.py", f"import shop, time\n{tests}")
        scratch.write("shop.py", "def rate():\n    return 19\n")
        scratch.run("git add .; git commit -qm start")
        scratch.write("shop.py", "def rate():\n    return 7\n")
        scratch.run("echo 'def test_rate(): assert shop.rate() == 7' >> test_shop.py; git commit -qam fix")
        return compare(
            lambda: scratch.run(PLAIN_SCRIPT),
            {
                "prove, warm sandbox": (lambda: scratch.run("git stdd prove --fresh"), 0.25),
                "prove, stored results too": (lambda: scratch.run("git stdd prove"), 0.25),
            },
        )


if __name__ == "__main__":
    sys.exit(not main())
