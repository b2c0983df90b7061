"""Our commands and git hooks inside Claude Code's own sandbox, with nothing opened for them."""

from __future__ import annotations

import json

from clients import Claude
from project import FIXED_CODE, RED_TEST, Project, tool


def test_proving_and_committing_work_while_the_home_is_read_only(project: Project) -> None:
    for name in ("bwrap", "socat"):
        (project.bin / name).symlink_to(tool(name))
    sandbox = {"enabled": True, "allowUnsandboxedCommands": False, "failIfUnavailable": True}
    project.write(project.home / ".claude/settings.json", json.dumps({"sandbox": sandbox}))
    project.init("--claude")
    project.write("shop.py", FIXED_CODE)
    project.write("tests/test_free.py", RED_TEST)
    claude = Claude(project)
    heard = claude.run(
        {
            "write home": claude.shell("touch ~/.cache/git-stdd/probe"),
            "prove": claude.shell("git stdd prove"),
            "commit": claude.shell("git add shop.py tests && git commit -m 'feat: free from 50'"),
        }
    ).heard

    assert "Read-only" in heard["write home"]
    assert "proven:" in heard["prove"]
    assert project.subjects() == ["feat: free from 50"]
