from __future__ import annotations

from pathlib import Path

import pytest
from clients import Claude, Client, Codex, Copilot, Gemini, OpenCode
from project import Project


@pytest.fixture
def project(tmp_path: Path) -> Project:
    return Project(tmp_path.resolve())


@pytest.fixture(params=[Claude, Codex, Gemini, Copilot, OpenCode], ids=lambda kind: kind.name)
def client(request: pytest.FixtureRequest, project: Project) -> Client:
    kind: type[Client] = request.param
    return kind(project)
