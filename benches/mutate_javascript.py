"""`mutate` beside Stryker, with per-test coverage and one job, on packages that ship their tests."""

from __future__ import annotations

import json
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import Invalid, Scratch, Table
from mutants import Tally, side_by_side

TARGET = 0.7
# The last that runs on Node 20.
STRYKER = "9.6.1"


@dataclass
class Subject:
    package: str
    runner: str
    tools: str
    mutated: list[str]
    # These tests need files that the package does not ship.
    left_out: str = ""


URL_TEMPLATE = ["lib/url-template.js"]
SUBJECTS = [
    Subject("url-template@2.0.8", "mocha", "mocha@11.8.0 expect.js@0.2.0", URL_TEMPLATE),
    Subject("url-template@2.0.8", "jest", "jest@30.5.2 expect.js@0.2.0", URL_TEMPLATE),
    Subject(
        "entities@6.0.0", "vitest", "vitest@4.1.12", ["src/encode.ts", "src/escape.ts"], "src/index.spec.ts"
    ),
]


def prepare(home: Path, subject: Subject) -> Scratch:
    """Commits the package without the mutated files, and then with them."""
    scratch, runner, files = Scratch(home), subject.runner, " ".join(subject.mutated)
    programs = [shutil.which(name) for name in ("node", "npm")]
    if None in programs:
        raise Invalid("Node and npm are not installed")
    scratch.add_to_path(*(Path(str(program)).parent for program in programs))
    fetch = partial(subprocess.run, cwd=scratch.root, shell=True, check=True, stdout=subprocess.DEVNULL)
    fetch(f"npm pack --silent {subject.package} && tar xzf *.tgz --strip-components 1")
    scratch.run(f"rm -rf *.tgz dist {subject.left_out}")
    manifest = json.loads((scratch.root / "package.json").read_text())
    kept = {key: manifest[key] for key in ("name", "version", "type") if key in manifest}
    tests = {"jest": {"testMatch": ["**/test/*-test.js"]}} if runner == "jest" else {}
    scratch.write("package.json", json.dumps({**kept, **tests, "scripts": {"test": runner}}))
    rival = f"@stryker-mutator/core@{STRYKER} @stryker-mutator/{runner}-runner@{STRYKER}"
    fetch(f"npm install --silent --no-audit --no-fund --ignore-scripts --save-dev {subject.tools} {rival}")
    settings = {
        "testRunner": runner,
        "coverageAnalysis": "perTest",
        "concurrency": 1,
        "mutate": subject.mutated,
        "reporters": ["json"],
        "jsonReporter": {"fileName": str(home / "stryker.json")},
    }
    scratch.write("stryker.config.json", json.dumps(settings))
    scratch.write(".gitignore", "node_modules\n.stryker-tmp\n")
    scratch.run(
        f"git add -A; git rm -q --cached {files}; git commit -qm tests; git add -A; git commit -qm code"
    )
    return scratch


def stryker(scratch: Scratch) -> Tally:
    seconds = scratch.run("node_modules/.bin/stryker run")
    files = json.loads((scratch.home / "stryker.json").read_text())["files"].values()
    results = [mutant["status"] for file in files for mutant in file["mutants"]]
    survivors = results.count("Survived") + results.count("NoCoverage")
    if "Killed" not in results:
        raise Invalid("Stryker killed no mutant")
    return Tally(seconds, survivors + results.count("Killed") + results.count("Timeout"), survivors)


def tables(folder: Path) -> Iterator[Table]:
    for subject in SUBJECTS:
        scratch = prepare(folder / subject.runner, subject)
        title = f"Mutating {subject.package.replace('@', ' ')} with {subject.runner.title()}"
        yield side_by_side(title, scratch, {f"Stryker {STRYKER}": partial(stryker, scratch)}, TARGET)
