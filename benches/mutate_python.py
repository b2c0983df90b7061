"""`mutate` beside irradiate and mutmut, on a module of a package from PyPI."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import Scratch, Table
from mutants import Tally, side_by_side

IRRADIATE, MUTMUT = "0.4.3", "3.10.0"
TARGET = 0.7


@dataclass
class Subject:
    package: str
    version: str
    module: str
    test_needs: str
    for_mutmut: str = ""

    @property
    def path(self) -> str:
        return f"src/{self.package}/{self.module}.py"


# mutmut runs the tests twice in one process, which two files that test other modules cannot stand.
MUTMUT_ON_HUMANIZE = """also_copy = scripts
pytest_add_cli_args =
  --ignore=tests/test_filesize.py
  --ignore=tests/test_lists.py
"""
SUBJECTS = [
    Subject("humanize", "4.17.0", "number", "freezegun==1.5.5", MUTMUT_ON_HUMANIZE),
]


def prepare(scratch: Scratch, subject: Subject) -> None:
    """Makes a project with an editable install, whose last commit adds the module."""
    name, pip = subject.package, f"{sys.executable} -m pip --quiet --python .venv/bin/python"
    tools = f"pytest==9.2.0 irradiate=={IRRADIATE} mutmut=={MUTMUT} {subject.test_needs}"
    # pip needs the user's own settings to find the registry.
    script = f"""
        {sys.executable} -m venv --without-pip .venv
        {pip} download --no-deps --no-binary {name} --dest .. {name}=={subject.version}
        tar xzf ../{name}-{subject.version}.tar.gz --strip-components 1
        {pip} install {tools} --editable .
    """
    subprocess.run(["sh", "-ec", script], cwd=scratch.root, check=True, stdout=sys.stderr)
    scratch.add_to_path(scratch.root / ".venv/bin")
    settings = f"[mutmut]\nsource_paths = src\nonly_mutate = {subject.path}\n{subject.for_mutmut}"
    scratch.write("setup.cfg", settings)
    # humanize's benchmarks check nothing, and need a plugin of their own.
    scratch.run(f"""
        rm -f tests/test_benchmarks.py
        printf '%s\\n' .venv .irradiate mutants __pycache__ >> .gitignore
        git add .; git rm -q --cached {subject.path}; git commit -qm 'all else'
        git add .; git commit -qm 'the module'
        pytest -q
    """)


def irradiate(scratch: Scratch, subject: Subject) -> Tally:
    scratch.run("rm -rf .irradiate mutants")
    seconds = scratch.run(
        f"irradiate run {subject.path} --workers 1 --no-cache --report json -o ~/theirs.json"
    )
    files = json.loads((scratch.home / "theirs.json").read_text())["files"]
    results = [mutant["status"] for file in files.values() for mutant in file["mutants"]]
    survivors = results.count("Survived") + results.count("NoCoverage")
    return Tally(seconds, results.count("Killed") + results.count("Timeout") + survivors, survivors)


def mutmut(scratch: Scratch, subject: Subject) -> Tally:
    scratch.run("rm -rf .irradiate mutants")
    seconds = scratch.run("mutmut run --max-children 1")
    record = json.loads((scratch.root / f"mutants/{subject.path}.meta").read_text())
    codes = list(record["exit_code_by_key"].values())
    # 33 says that no test runs it.
    return Tally(seconds, len(codes), codes.count(0) + codes.count(33))


def table(scratch: Scratch, subject: Subject) -> Table:
    prepare(scratch, subject)
    rivals = {
        f"irradiate {IRRADIATE}": lambda: irradiate(scratch, subject),
        f"mutmut {MUTMUT}": lambda: mutmut(scratch, subject),
    }
    title = f"`mutate` on `{subject.module}.py` of {subject.package} {subject.version}"
    return side_by_side(title, scratch, rivals, TARGET, rounds=3)


def tables(folder: Path) -> Iterator[Table]:
    for subject in SUBJECTS:
        yield table(Scratch(folder / subject.package), subject)
