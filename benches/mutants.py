"""What the mutation benchmarks share. As a program, it checks `mutate` against a cold run of each mutant.

git stdd mutate HEAD --json | python3 benches/mutants.py 'pytest -x -q'
"""

from __future__ import annotations

import json
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Invalid, Scratch, Table, duration, figure

# Some rivals take minutes for a run.
ROUNDS = 1
FEWEST_MUTANTS = 50
UNNOTICED = ("survived", "unrun", "unbuilt")


@dataclass
class Tally:
    seconds: float
    viable: int
    # With those that no test runs.
    survivors: int


def mutants_of(scratch: Scratch) -> list[Any]:
    """The mutants of the last run of `ours`."""
    return list(json.loads((scratch.home / "ours.json").read_text())["mutants"])


def ours(scratch: Scratch) -> Tally:
    seconds = scratch.run("git stdd mutate HEAD --fresh --json > ~/ours.json || [ $? = 1 ]")
    results = [it["result"] for it in mutants_of(scratch) if it["result"] not in ("unviable", "unbuilt")]
    if len(results) < FEWEST_MUTANTS:
        raise Invalid(f"too few mutants: {(scratch.home / 'ours.json').read_text()[-2000:]}")
    return Tally(seconds, len(results), sum(result in UNNOTICED for result in results))


def side_by_side(
    title: str,
    scratch: Scratch,
    rivals: Mapping[str, Callable[[], Tally]],
    target: float,
    rounds: int = ROUNDS,
) -> Table:
    """Times `mutate` on the last commit beside the fastest rival. Our first run, which makes the sandbox, has
    a row of its own."""
    first = ours(scratch)
    turns = zip(*[[run() for run in [lambda: ours(scratch), *rivals.values()]] for _ in range(rounds)])
    our, *theirs = (
        Tally(statistics.median(it.seconds for it in tallies), tallies[-1].viable, tallies[-1].survivors)
        for tallies in turns
    )
    best = min(it.seconds / it.viable for it in theirs)

    def cells(it: Tally) -> list[str]:
        return [str(it.viable), str(it.survivors), duration(it.seconds), duration(it.seconds / it.viable)]

    def ratio(it: Tally) -> float:
        return it.seconds / it.viable / best

    rows = [([name, *cells(it), "", ""], True) for name, it in zip(rivals, theirs)]
    rows.append((["`mutate`, first run", *cells(first), figure(ratio(first)), ""], True))
    rows.append((["`mutate --fresh`", *cells(our), figure(ratio(our)), str(target)], ratio(our) <= target))
    return Table(title, ["Run", "Viable mutants", "Survivors", "Time", "For each", "Ratio", "Target"], rows)


def passes(command: str, root: Path, environment: Mapping[str, str], seconds: float | None) -> bool:
    quiet = subprocess.DEVNULL
    # Python trusts its bytecode for a file of the same size and second.
    variables = {**environment, "PYTHONDONTWRITEBYTECODE": "1"}
    with subprocess.Popen(
        command, shell=True, cwd=root, env=variables, stdout=quiet, stderr=quiet, start_new_session=True
    ) as process:
        try:
            return process.wait(seconds) == 0
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return False


def disagreements(
    mutants: Sequence[Any], command: str, root: Path, environment: Mapping[str, str]
) -> list[str]:
    """Writes each mutant to its file in turn, and runs `command` within the time that `mutate` allows."""
    started = time.perf_counter()
    if not passes(command, root, environment, None):
        raise Invalid(f"`{command}` fails on the unmutated code")
    limit, found = (time.perf_counter() - started) * 3 + 5, []
    for mutant in mutants:
        path = root / mutant["path"]
        original = path.read_bytes()
        lines = original.splitlines(keepends=True)
        head, tail = b"".join(lines[: mutant["line"] - 1]), b"".join(lines[mutant["line"] - 1 :])
        before, after = (text.encode() for text in mutant["diff"])
        try:
            path.write_bytes(head + tail.replace(before, after, 1))
            has_passed = passes(command, root, environment, limit)
        finally:
            path.write_bytes(original)
        if has_passed != (mutant["result"] in UNNOTICED):
            place = f"{mutant['path']}:{mutant['line']}: {mutant['from']} -> {mutant['to']}"
            found.append(f"{place}: {mutant['result']}, and cold it {'passes' if has_passed else 'fails'}")
    return found


def main() -> int:
    mutants = json.load(sys.stdin)["mutants"]
    found = disagreements(mutants, sys.argv[1], Path.cwd(), os.environ)
    print(*found, f"{len(mutants) - len(found)} of {len(mutants)} agree", sep="\n")
    return 1 if found or not mutants else 0


if __name__ == "__main__":
    sys.exit(main())
