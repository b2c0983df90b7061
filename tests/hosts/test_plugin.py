"""The clients accept plugin/, and find the skills and commands that it and `init` give them."""

from __future__ import annotations

import shutil
from pathlib import Path

import pytest
from clients import Claude, Client, Codex, Gemini
from model import Call, Step
from project import ROOT, Project

SKILLS = sorted(path.name for path in (ROOT / "plugin/stdd/skills").iterdir())
LINE_OF_TDD = (ROOT / "plugin/stdd/skills/tdd/SKILL.md").read_text().splitlines()[-1]


@pytest.fixture
def plugins(project: Project) -> Path:
    """A copy, since clients go on using the folder that they installed from."""
    shutil.copytree(ROOT / ".claude-plugin", project.scratch / "source/.claude-plugin")
    return Path(shutil.copytree(ROOT / "plugin", project.scratch / "source/plugin", symlinks=True))


@pytest.mark.parametrize(
    "folder", ["..", ".", "stdd", "damascus"], ids=["root", "marketplace", "stdd", "damascus"]
)
def test_claude_validates_strictly(project: Project, plugins: Path, folder: str) -> None:
    assert "Validation passed" in Claude(project).cli("plugin", "validate", "--strict", plugins / folder)


def test_gemini_validates_the_extension(project: Project, plugins: Path) -> None:
    assert "successfully validated" in Gemini(project).cli("extensions", "validate", plugins / "gemini")


@pytest.mark.parametrize("kind", [Claude, Codex, Gemini], ids=lambda kind: kind.name)
def test_the_installed_plugin_needs_only_a_plain_init(
    kind: type[Client], project: Project, plugins: Path
) -> None:
    client = kind(project)
    script: dict[str, Step] = {"switch off": client.create(".stdd-off", "off\n")}
    if client.name == "gemini":
        client.cli("extensions", "install", "--consent", plugins / "gemini")
        shutil.rmtree(plugins)
        script["load"] = Call("activate_skill", {"name": "tdd"})
        prompt, listing = "go", "<name>{}</name>"
    else:
        client.cli("plugin", "marketplace", "add", plugins.parent)
        client.cli("plugin", "install" if client.name == "claude" else "add", "stdd@stdd")
        prompt, listing = "/stdd:tdd go" if client.name == "claude" else "$stdd:tdd go", "- stdd:{}:"
    project.init()
    heard = client.run(script, prompt=prompt).heard

    assert [name for name in SKILLS if listing.format(name) in heard["start"]] == SKILLS
    assert LINE_OF_TDD in heard.get("load", heard["start"])
    assert "phase: green" in heard["start"]
    assert "git stdd:" in heard["switch off"]
    assert not (project.repo / ".stdd-off").exists()


def test_the_commands_that_init_writes_can_be_called(client: Client, project: Project) -> None:
    project.init(f"--{client.name}")
    command = {"claude": "/stdd:tdd", "gemini": "/stdd:tdd", "codex": "$stdd-tdd"}.get(
        client.name, "/stdd-tdd"
    )
    # Without a terminal, Copilot leaves it to the model to load the skill.
    script: dict[str, Step] = (
        {"load": Call("skill", {"skill": "stdd-tdd"})} if client.name == "copilot" else {}
    )
    heard = client.run(script, prompt=f"{command} free shipping from fifty").heard

    assert LINE_OF_TDD in heard.get("load", heard["start"])
    assert "free shipping from fifty" in heard["start"]
