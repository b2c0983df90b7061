"""What a gigabyte of installed packages adds to `prove`, on the first run and on later ones."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from harness import Entrant, Scratch, Table, compare

TEST = "require('node:test')('rate', async () => {{ {} }})\n"
BODY = (
    "await require('node:timers/promises').setTimeout(1000); "
    "require('node:assert').ok(require('./shop') == 7)"
)


def project(folder: Path, packages: int) -> Scratch:
    """Each package has a hundred files of 10 KB, ten to a folder."""
    scratch = Scratch(folder)
    scratch.write(".gitignore", "node_modules\n")
    scratch.write("package.json", '{"scripts": {"test": "node --test"}}')
    scratch.write("shop.js", "module.exports = 19\n")
    scratch.run("git add .; git commit -qm start")
    scratch.write("shop.js", "module.exports = 7\n")
    scratch.write("shop.test.js", TEST.format(BODY))
    for file in range(packages * 100):
        path = f"node_modules/package{file // 100}/lib{file // 10 % 10}/{file % 10}.js"
        scratch.write(path, os.urandom(5000).hex())
    return scratch


def tables(folder: Path) -> Iterator[Table]:
    small, large = project(folder / "small", 0), project(folder / "large", 1000)

    def first_run() -> float:
        large.run("git stdd clean")
        return large.run("git stdd prove")

    yield compare(
        "`prove` with a gigabyte of packages",
        Entrant("No packages", lambda: small.run("git stdd prove --fresh")),
        [
            Entrant("The first run", first_run),
            Entrant("A later run", lambda: large.run("git stdd prove --fresh"), 1.1),
        ],
        rounds=3,
    )
