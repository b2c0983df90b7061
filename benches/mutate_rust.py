"""`mutate` beside cargo-mutants, on the code that matches versions in the `semver` crate."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import TOOLS, Scratch, Table
from mutants import Tally, side_by_side

CARGO_MUTANTS = "27.1.0"
CRATE, VERSION, FILE = "semver", "1.0.26", "src/eval.rs"
TARGET = 0.2


def fetch(folder: Path) -> Path:
    """Has Cargo download the crate, and says where it unpacked it."""
    (folder / "src").mkdir(parents=True)
    (folder / "src/lib.rs").touch()
    manifest = f'[package]\nname = "fetch"\nedition = "2021"\n[dependencies]\n{CRATE} = "={VERSION}"\n'
    (folder / "Cargo.toml").write_text(manifest)
    listed = subprocess.check_output(["cargo", "metadata", "--quiet", "--format-version=1"], cwd=folder)
    package = next(it for it in json.loads(listed)["packages"] if it["name"] == CRATE)
    return Path(package["manifest_path"]).parent


def prepare(folder: Path) -> Scratch:
    scratch, tools = Scratch(folder / "rust"), TOOLS / "cargo-mutants"
    install = ["cargo", "install", "--quiet", "--locked", "--version", CARGO_MUTANTS, "cargo-mutants"]
    subprocess.run([*install, "--root", str(tools)], check=True)
    sysroot = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
    scratch.add_to_path(tools / "bin", Path(sysroot) / "bin")
    shutil.copytree(fetch(folder / "fetch"), scratch.root, dirs_exist_ok=True)
    subprocess.run(["cargo", "fetch", "--quiet"], cwd=scratch.root, check=True)
    scratch.environment["CARGO_HOME"] = os.environ.get("CARGO_HOME", str(Path.home() / ".cargo"))
    scratch.environment["CARGO_NET_OFFLINE"] = "true"
    scratch.run(f"git add -- . ':!{FILE}'; git commit -qm tests; git add .; git commit -qm code")
    return scratch


def cargo_mutants(scratch: Scratch) -> Tally:
    # It exits with 2 for a survivor, and with 3 for a timeout.
    seconds = scratch.run(f"cargo mutants --file {FILE} --output ~ || case $? in 2 | 3) ;; *) false ;; esac")
    counts = json.loads((scratch.home / "mutants.out/outcomes.json").read_text())
    return Tally(seconds, counts["total_mutants"] - counts["unviable"], counts["missed"])


def tables(folder: Path) -> Iterator[Table]:
    scratch = prepare(folder)
    rivals = {f"cargo-mutants {CARGO_MUTANTS}": lambda: cargo_mutants(scratch)}
    yield side_by_side(f"`mutate` on Rust: `{FILE}` of {CRATE} {VERSION}", scratch, rivals, TARGET)
