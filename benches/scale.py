"""What our own process costs at a usual size and at ten times it. It reads /proc, and so needs Linux."""

from __future__ import annotations

import itertools
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness import MOST_GROWTH, PROGRAM, Invalid, Scratch, Table, duration, figure, in_turns
from split import fix_every_function

ROUNDS = 3
MOST_MEGABYTES = 200
# unittest starts quickly, and leaves more of the time to us.
SETTINGS = '[[suite]]\nrunner = "unittest"\ncommand = "python3 -m unittest"\n'
NUMBERS = itertools.count(100)


class Cost(NamedTuple):
    # With its children.
    wall: float
    cpu: float
    megabytes: float


@dataclass
class Job:
    name: str
    arguments: str
    # A pattern that the output has only if the work was done.
    expected: str
    # Runs untimed, and gives the standard input.
    before: Callable[[Scratch], str] = lambda _: ""


def cost(scratch: Scratch, job: Job) -> Cost:
    """What `wait4` reports would take in the children, such as git and the tests."""
    with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile("w+") as output:
        given.write(job.before(scratch))
        given.seek(0)
        started, kilobytes = time.perf_counter(), 0
        command = [str(PROGRAM), *job.arguments.split()]
        with subprocess.Popen(
            command, cwd=scratch.root, env=scratch.environment, stdin=given, stdout=output, stderr=output
        ) as process:
            while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                kilobytes = int(peak[1]) if peak else kilobytes
                time.sleep(0.001)
            wall = time.perf_counter() - started
            # The clock that `clock_getcpuclockid` names, which lasts until the process is reaped.
            cpu = time.clock_gettime(~process.pid << 3 | 2)
        output.seek(0)
        text = output.read()
    if not kilobytes:
        raise Invalid(f"`{job.arguments}` ended before its memory was read")
    if not re.search(job.expected, text, re.MULTILINE):
        raise Invalid(f"`{job.arguments}` did not print {job.expected!r}:\n{text[-2000:]}")
    return Cost(wall, cpu, kilobytes * 1024 / 1e6)


def table(folder: Path, unit: str, usual: int, make: Callable[[Scratch, int], list[Job]]) -> Table:
    scratches = {size: Scratch(folder / f"{size} {unit}".replace(" ", "-")) for size in (usual, 10 * usual)}
    rows = []
    for jobs in zip(*(make(scratch, size) for size, scratch in scratches.items())):
        runs = [partial(cost, scratch, job) for scratch, job in zip(scratches.values(), jobs)]
        small, large = (Cost(*map(statistics.median, zip(*costs))) for costs in in_turns(runs, ROUNDS))
        growth = max(after / before for before, after in zip(small, large))
        cells = [
            jobs[0].name,
            f"{duration(small.wall)}, {duration(large.wall)}",
            f"{duration(small.cpu)}, {duration(large.cpu)}",
            f"{small.megabytes:.0f} MB, {large.megabytes:.0f} MB",
            figure(growth),
            f"{MOST_GROWTH} and {MOST_MEGABYTES} MB",
        ]
        rows.append((cells, growth <= MOST_GROWTH and large.megabytes <= MOST_MEGABYTES))
    columns = ["Command", "Wall time", "Our CPU time", "Our peak memory", "Most growth", "Target"]
    return Table(f"{usual:,} and {10 * usual:,} {unit}", columns, rows)


def start(scratch: Scratch) -> None:
    scratch.write(".stdd.toml", SETTINGS)
    scratch.write(".gitignore", "__pycache__\n")
    scratch.write("shop.py", "def rate(count):\n    return 19\n")
    scratch.run("git add .; git commit -qm 'feat: shop'")


def cases(checks: dict[str, str]) -> str:
    head = "import unittest\n\nimport shop\n\n\nclass Shop(unittest.TestCase):\n"
    return head + "\n".join(
        f"    def test_{name}(self):\n        {check}\n" for name, check in checks.items()
    )


def stage_a_new_tree(scratch: Scratch) -> str:
    scratch.run(f"echo 'REVISION = {next(NUMBERS)}' > revision.py; git add revision.py")
    return ""


def on_a_fix(scratch: Scratch) -> list[Job]:
    """Commits a fix with one new test."""
    scratch.write("shop.py", "def rate(count):\n    return 19 if count else 7\n")
    scratch.write("test_fix.py", cases({"nothing": "self.assertEqual(shop.rate(0), 7)"}))
    scratch.run("git add .; git commit -qm 'fix: the rate of nothing'")
    return [
        Job("`prove`", "prove --fresh HEAD", "^proven"),
        Job("`check`", "check --fresh --json HEAD", '"ok": ?true'),
        Job("`mutate --max 2`", "mutate --fresh --max 2 HEAD", "2 mutants"),
        Job("`gate`", "gate --json", '"ok": ?true', stage_a_new_tree),
        Job("`smells --all`", "smells --all --json", '"ok": ?true'),
    ]


def files(scratch: Scratch, count: int) -> list[Job]:
    def with_a_frozen_test(scratch: Scratch) -> str:
        if not (scratch.root / "test_red.py").exists():
            scratch.write("test_red.py", cases({"red": "self.assertEqual(shop.rate(1), SIX)"}) + "SIX = 6\n")
            scratch.run("git stdd init --hook none; git add .; git commit -qm 'red: six'")
        return scratch.tool_call("Edit", file_path="test_red.py", old_string="= 6", new_string="= 19")

    scratch.fill(count)
    start(scratch)
    history = replace(red_and_green(scratch, 10), name="`check`, 10 commits")
    scratch.run(
        "git rm -q test_shop.py; git checkout -q HEAD~10 shop.py; git commit -qm 'chore: start again'"
    )
    return [
        history,
        *on_a_fix(scratch),
        Job("`split`", "split", "revision.py"),
        Job("The guard, on a frozen test's helper", "agent-hook claude", "test-changed", with_a_frozen_test),
        Job("`status`", "status", "test_red"),
    ]


def red_and_green(scratch: Scratch, count: int) -> Job:
    """Makes so many commits, and gives the job of checking them."""
    checks = {}
    for number in range(count // 2):
        checks[f"after_{number}"] = f"self.assertGreater(shop.rate(1), {19 + number})"
        scratch.write("test_shop.py", cases(checks))
        scratch.run(f"git add .; git commit -qm 'red: more than {19 + number}'")
        scratch.write("shop.py", f"def rate(count):\n    return {20 + number}\n")
        scratch.run(f"git commit -qam 'green: more than {19 + number}'")
    scratch.run("git tag cycles")
    return Job("`check`", f"check --fresh --json cycles~{count}..cycles", '"ok": ?true')


def commits(scratch: Scratch, count: int) -> list[Job]:
    start(scratch)
    return [red_and_green(scratch, count)]


def tests(scratch: Scratch, count: int, each: int) -> list[Job]:
    for file in range(count // each):
        numbers = range(file * each + 1, (file + 1) * each + 1)
        checks = {f"count_{number}": f"self.assertEqual(shop.rate({number}), 19)" for number in numbers}
        scratch.write(f"test_part{file}.py", cases(checks))

    def with_no_locks(scratch: Scratch) -> str:
        (scratch.root / ".stdd-locks.json").unlink(missing_ok=True)
        return ""

    start(scratch)
    return [
        *on_a_fix(scratch),
        Job("`lock`", "lock", str(count + 1), with_no_locks),
        Job("`verify`", "verify", str(count + 1)),
    ]


class Shape(NamedTuple):
    """A file of tests. Each `@` in `test` stands for its number."""

    name: str
    path: str
    head: str
    test: str
    tail: str = ""


SHAPES = [
    Shape("Python", "test_shop.py", "from shop import rate\n", "def test_@():\n    assert rate(@) == 19\n"),
    Shape(
        "a class and a helper each",
        "test_shop.py",
        "from shop import rate\n",
        "def ok_@(x):\n    assert x == 19\nclass Test@:\n    def test_it(self):\n        ok_@(rate(@))\n",
    ),
    Shape(
        "one `describe`",
        "shop.test.js",
        "const { rate } = require('./shop');\ndescribe('rate', () => {\n",
        "it('case @', () => expect(rate(@)).toBe(19));\n",
        "});\n",
    ),
    Shape(
        "inline Rust",
        "src/lib.rs",
        "pub fn rate(_: u32) -> u32 { 19 }\n#[cfg(test)]\nmod tests {\nuse super::*;\n",
        "#[test]\nfn case_@() { assert_eq!(rate(@), 19); }\n",
        "}\n",
    ),
]


def one_file(scratch: Scratch, count: int) -> list[Job]:
    """Each shape is a branch, where a `red:` adds the tests. The suite is empty, so that the time is ours."""

    def switch(number: int, scratch: Scratch) -> str:
        scratch.run(f"git checkout -q shape{number}; git clean -qf")
        return ""

    start(scratch)
    scratch.write(".stdd.toml", '[[suite]]\ncommand = "true"\n')
    scratch.run("git commit -qam 'chore: no suite'")
    jobs = []
    for number, shape in enumerate(SHAPES):
        scratch.run(f"git checkout -qb shape{number} main")
        body = "".join(shape.test.replace("@", str(it)) for it in range(count))
        scratch.write(shape.path, shape.head + body + shape.tail)
        scratch.run("git add .; git commit -qm 'red: all'")
        before = partial(switch, number)
        jobs += [
            Job(f"`lock`, {shape.name}", "lock", str(count), before),
            Job(f"`status`, {shape.name}", "status", shape.path, before),
            Job(f"`check`, {shape.name}", "check --fresh --json HEAD", "false-red", before),
        ]
    return jobs


def bundles(scratch: Scratch, kilobytes: int, line_end: str) -> list[Job]:
    """Five bundles, whose names do not say what they are, are rebuilt with a fix."""

    def build(value: int) -> None:
        for chunk in range(5):
            numbers = range(kilobytes * 23 + chunk)
            functions = (f"function a{it}(b,c){{return b>{value}?c+{it}:b-c}};{line_end}" for it in numbers)
            scratch.write(f"public/chunk{chunk}.js", "".join(functions))

    build(1)
    start(scratch)
    build(2)
    jobs = [job for job in on_a_fix(scratch) if job.name in ("`prove`", "`check`", "`smells --all`")]
    return [*jobs, Job("`lock`", "lock", "1 test")]


def hunks(scratch: Scratch, count: int) -> list[Job]:
    def commit(scratch: Scratch) -> str:
        scratch.run("git add .; git diff --cached --quiet || git commit -qm 'fix: every step'")
        return ""

    fix_every_function(scratch, count // 20, 10)
    return [
        Job("`split`", "split --json", '"ok": ?true'),
        Job("`smells`", "smells --json", '"ok": ?true'),
        Job("`check`", "check --fresh --json HEAD", '"ok": ?true', commit),
    ]


def tables(folder: Path) -> Iterator[Table]:
    yield table(folder, "files", 5_000, files)
    yield table(folder, "commits", 10, commits)
    yield table(folder, "tests, 20 to a file", 500, partial(tests, each=20))
    yield table(folder, "tests in 5 files", 500, lambda scratch, count: tests(scratch, count, count // 5))
    yield table(folder, "tests in one class", 500, lambda scratch, count: tests(scratch, count, count))
    yield table(folder, "tests in one file", 500, one_file)
    yield table(folder, "kB in each of 5 minified bundles", 100, partial(bundles, line_end=""))
    yield table(folder, "kB in each of 5 bundles with short lines", 100, partial(bundles, line_end="\n"))
    yield table(folder, "hunks", 100, hunks)
