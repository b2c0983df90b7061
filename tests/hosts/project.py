"""A small pytest project in a scratch repository, with a scratch home and nothing of the user's."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

CODE = "def shipping(total):\n    return 5\n"
FIXED_CODE = "def shipping(total):\n    return 0 if total >= 50 else 5\n"


def tool(name: str) -> Path:
    found = shutil.which(name)
    if found is None:
        raise RuntimeError(f"{name} is missing; tests/run.sh --hosts says what these tests need")
    return Path(found).absolute()


def shipping_test(name: str, *cases: tuple[int, int]) -> str:
    checks = "".join(f"    assert shipping({total}) == {fee}\n" for total, fee in cases)
    return f"from shop import shipping\n\n\ndef test_{name}():\n{checks}"


# Fails on CODE. It passes on FIXED_CODE, and kills every mutant of it.
RED_TEST = shipping_test("free_from_fifty", (49, 5), (50, 0), (80, 0))


class Project:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.repo = scratch / "repo"
        self.home = scratch / "home"
        self.bin = scratch / "bin"
        for folder in (self.repo, self.home, self.bin, scratch / "tmp"):
            folder.mkdir()
        (self.bin / "git-stdd").symlink_to(tool(os.environ.get("GIT_STDD_BIN", "git-stdd")))
        for name in ("git", "node"):
            (self.bin / name).symlink_to(tool(name))
        path = os.pathsep.join([str(self.bin), str(Path(sys.executable).parent), os.defpath])
        self.env = {"PATH": path, "HOME": str(self.home), "TMPDIR": str(scratch / "tmp")}
        # Codex runs commands in a login shell, where the system's profile resets PATH.
        self.write(self.home / ".profile", f"PATH={shlex.quote(path)}\n")
        self.write(self.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")

        # That plugin is among our tools, and opens a socket, which Codex's sandbox forbids.
        self.write("pytest.ini", "[pytest]\npythonpath = .\naddopts = -p no:rerunfailures\n")
        self.write(".gitignore", "__pycache__\n.pytest_cache\n")
        self.write("shop.py", CODE)
        self.write("tests/test_small.py", shipping_test("small_orders_pay", (10, 5)))
        self.git("init", "--initial-branch", "main")
        self.commit("feat: charge for shipping")

    def init(self, *flags: str, mode: str = "strict") -> None:
        """Runs `git stdd init`, commits what it wrote, and starts a branch for the agent."""
        self.write(".stdd.toml", f'mode = "{mode}"\n')
        self.git("stdd", "init", *flags)
        self.commit("chore: set up git-stdd")
        self.git("switch", "--create", "work")

    def write(self, path: str | Path, text: str) -> None:
        file = self.repo / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def read(self, path: str) -> str:
        return (self.repo / path).read_text()

    def run(self, *command: str | Path, **env: str) -> str:
        """What the command printed on both streams. It must succeed."""
        done = subprocess.run(
            command,
            cwd=self.repo,
            env={**self.env, **env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        print("$", *command, f"\n{done.stdout}")
        done.check_returncode()
        return done.stdout

    def git(self, *arguments: str | Path) -> str:
        return self.run("git", *arguments)

    def commit(self, subject: str) -> None:
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", subject)

    def subjects(self) -> list[str]:
        """Of the commits since `init`, oldest first."""
        return self.git("log", "--reverse", "--format=%s", "main..").splitlines()
