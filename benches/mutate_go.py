"""`mutate` beside `go test` for each of the same mutants, on the CSV writer of Go's own library."""

from __future__ import annotations

import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness import TOOLS, Invalid, Scratch, Table
from mutants import UNNOTICED, Tally, disagreements, mutants_of, side_by_side

PACKAGE, FILE = "encoding/csv", "writer.go"
TARGET = 0.2


def prepare(folder: Path) -> Scratch:
    """Makes the package a module of its own, without the examples, which import the library's copy."""
    scratch, programs = Scratch(folder / "go"), TOOLS / "conda/bin"
    scratch.add_to_path(programs)
    scratch.environment["CGO_ENABLED"] = "0"
    root = subprocess.check_output([programs / "go", "env", "GOROOT"], text=True).strip()
    left_out = shutil.ignore_patterns("example_test.go")
    shutil.copytree(Path(root) / "src" / PACKAGE, scratch.root, ignore=left_out, dirs_exist_ok=True)
    # The first build compiles the library that the tests use, which a developer's machine has cached.
    scratch.run("go mod init example.invalid/csv; go test ./...")
    scratch.run(f"git add -- . ':!{FILE}'; git commit -qm tests; git add .; git commit -qm code")
    return scratch


def go_test_for_each(scratch: Scratch) -> Tally:
    """Each round adds a comment of its own, or Go's cache would hold the mutants of the round before."""
    viable = [it for it in mutants_of(scratch) if it["result"] not in ("unviable", "unbuilt")]
    marker = scratch.root / "round.go"
    marker.write_text(f"package csv\n\n// {time.time_ns()}\n")
    started = time.perf_counter()
    found = disagreements(
        viable, "go test -failfast -vet=off -count=1 ./...", scratch.root, scratch.environment
    )
    seconds = time.perf_counter() - started
    marker.unlink()
    if found:
        raise Invalid("\n".join(found))
    return Tally(seconds, len(viable), sum(it["result"] in UNNOTICED for it in viable))


def tables(folder: Path) -> Iterator[Table]:
    scratch = prepare(folder)
    rivals = {"`go test` for each mutant": lambda: go_test_for_each(scratch)}
    yield side_by_side(f"`mutate` on Go: `{FILE}` of {PACKAGE}", scratch, rivals, TARGET)
