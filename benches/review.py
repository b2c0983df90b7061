"""A warm `review` beside reprove, on what changed between releases of a package from PyPI."""

from __future__ import annotations

import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import Scratch, Table, duration, figure, in_turns

REPROVE = "0.1.3"
RELEASES = [("4.12.1", "4.12.2"), ("4.12.2", "4.12.3"), ("4.12.3", "4.13.0")]
# A review may take this many times as long as the tests, or this many seconds if that is more.
MOST_TIMES, MOST_SECONDS = 3, 15
PLAIN_COMMITS = 12


def prepare(scratch: Scratch, old: str, new: str) -> None:
    """Puts one release on main, and the next on a branch with many plain commits."""
    pip = f"{sys.executable} -m pip --quiet --python .venv/bin/python"
    unpack = "tar xzf ../humanize-$version.tar.gz --strip-components 1"
    # pip needs the user's own settings to find the registry.
    script = f"""
        {sys.executable} -m venv --without-pip .venv
        for version in {new} {old}; do
            {pip} download --no-deps --no-binary humanize --dest .. humanize==$version
        done
        {unpack}
        {pip} install pytest==9.2.0 freezegun==1.5.5 reprove=={REPROVE} --editable .
    """
    subprocess.run(["sh", "-ec", script], cwd=scratch.root, check=True, stdout=sys.stderr)
    scratch.add_to_path(scratch.root / ".venv/bin")
    scratch.run(f"""
        printf '%s\\n' .venv __pycache__ >> .git/info/exclude
        git add .; git commit -qm {old}; git switch -qc next
        version={new}; {unpack}; git add .
        for _ in $(seq {PLAIN_COMMITS}); do git commit -q --allow-empty -m 'feat: {new}'; done
    """)


def row(scratch: Scratch, old: str, new: str) -> tuple[list[str], bool]:
    prepare(scratch, old, new)
    runs = [
        lambda: scratch.run("pytest -q"),
        lambda: scratch.run("reprove verify --base main --no-llm"),
        lambda: scratch.run("git stdd review --fresh"),
    ]
    tests, theirs, ours = map(statistics.median, in_turns(runs, rounds=1))
    allowed = max(MOST_TIMES * tests, MOST_SECONDS)
    cells = [f"{old} to {new}", *map(duration, [tests, theirs, ours]), figure(ours / theirs)]
    return [*cells, duration(allowed)], ours <= allowed


def tables(folder: Path) -> Iterator[Table]:
    rows = [row(Scratch(folder / new), old, new) for old, new in RELEASES]
    columns = ["Change", "The tests", f"reprove {REPROVE}", "`review --fresh`", "Ratio to reprove", "Target"]
    yield Table("`review` on releases of humanize", columns, rows)
