"""Runs the benchmarks and prints their tables in Markdown. Exits with 1 if any misses its target."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import channel
import gate
import guard
import mutate_go
import mutate_javascript
import mutate_python
import mutate_rust
import packages
import prove
import review
import scale
import split
from harness import ROOT, Invalid

BENCHMARKS = {
    "review": review.tables,
    "prove": prove.tables,
    "gate": gate.tables,
    "mutate-rust": mutate_rust.tables,
    "mutate-go": mutate_go.tables,
    "packages": packages.tables,
    "guard": guard.tables,
    "split": split.tables,
    "channel": channel.tables,
    "scale": scale.tables,
    "mutate-python": mutate_python.tables,
    "mutate-javascript": mutate_javascript.tables,
}


def misses_of(name: str) -> list[str]:
    misses, started = [], time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        try:
            for table in BENCHMARKS[name](Path(folder).resolve()):
                print(table, end="\n\n", flush=True)
                misses += table.misses()
        except (Invalid, OSError, subprocess.CalledProcessError) as error:
            misses.append(f"{name} did not finish: {error}")
    print(f"{name} took {time.perf_counter() - started:.0f} s", file=sys.stderr)
    return misses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)} (default: all)")
    names = parser.parse_args().names or list(BENCHMARKS)
    for name in names:
        if name not in BENCHMARKS:
            parser.error(f"{name!r} is not one of {', '.join(BENCHMARKS)}")
    for command in (["tests/tools/install.sh"], ["cargo", "build", "--quiet", "--locked", "--release"]):
        if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
            return 2
    misses = [miss for name in names for miss in misses_of(name)]
    for miss in misses:
        print(f"missed: {miss}", file=sys.stderr)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
