"""The least that Codex's `workspace-write` sandbox must allow for our commands and git hooks."""

from __future__ import annotations

import json

import pytest
from clients import Codex
from project import FIXED_CODE, RED_TEST, Project

COMMANDS = {
    "status": "git stdd status",
    "prove": "git stdd prove",
    "commit": "git add --all && git commit -m 'feat: free from 50'",
}
SIGNS_OF_SUCCESS = {"status": "phase: green", "prove": "proven:", "commit": "] feat: free from 50"}


def working_commands(project: Project, *flags: str) -> list[str]:
    project.write("shop.py", FIXED_CODE)
    project.write("tests/test_free.py", RED_TEST)
    codex = Codex(project)
    heard = codex.run({name: codex.shell(command) for name, command in COMMANDS.items()}, *flags).heard
    working = [name for name, sign in SIGNS_OF_SUCCESS.items() if sign in heard[name]]
    for name in COMMANDS.keys() - working:
        assert "read-only" in heard[name].lower()
    return working


def move_to_linked_worktree(project: Project) -> None:
    project.git("worktree", "add", project.scratch / "linked")
    project.repo = project.scratch / "linked"


def test_only_a_commit_needs_more_than_the_sandbox_allows(project: Project) -> None:
    project.init()

    assert working_commands(project) == ["status", "prove"]


def test_settings_can_open_the_git_folder(project: Project) -> None:
    project.init()
    roots = json.dumps([str(project.repo / ".git")])
    project.write(".codex/config.toml", f"[sandbox_workspace_write]\nwritable_roots = {roots}\n")

    assert working_commands(project) == list(COMMANDS)


@pytest.mark.parametrize("linked", [False, True], ids=["clone", "linked"])
def test_the_same_flags_do_for_any_worktree(project: Project, linked: bool) -> None:
    project.init()
    if linked:
        move_to_linked_worktree(project)

    assert working_commands(project, *Codex(project).flags_to_commit()) == list(COMMANDS)


def test_a_linked_worktree_needs_its_own_git_folder_named_too(project: Project) -> None:
    project.init()
    move_to_linked_worktree(project)

    assert working_commands(project, *Codex(project).add_dirs("--git-common-dir")) == ["status", "prove"]
