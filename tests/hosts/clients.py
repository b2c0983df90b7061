"""The real clients, each pointed at the scripted model, and their names for the same few tools."""

from __future__ import annotations

import json
import socket
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from model import Call, Model, Step
from project import ROOT, Project, tool

DUMMY_KEY = "dummy-key-for-the-scripted-model"


class Run(NamedTuple):
    heard: dict[str, str]
    shown: str


class Client(ABC):
    name: str

    def __init__(self, project: Project) -> None:
        self.project = project

    def program(self) -> Path:
        """The only way to a client, so that none starts where it could reach a network."""
        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            raise RuntimeError("clients start only where loopback is all there is: use tests/run.sh --hosts")
        return tool(str(ROOT / ".tools/hosts/node_modules/.bin" / self.name))

    def cli(self, *arguments: str | Path, **env: str) -> str:
        return self.project.run(self.program(), *arguments, **env)

    def run(self, script: dict[str, Step], *flags: str, prompt: str = "do the task") -> Run:
        """What the model heard (see `Model.heard`), and what the user was shown."""
        with Model(script) as model:
            shown = self.converse(model.url, prompt, *flags)
        heard = model.heard()
        for step, text in heard.items():
            print(f"--- heard after {step}:\n{text[-2000:]}")
        return Run(heard, shown)

    def flags_to_commit(self) -> list[str]:
        """What the user must add so that the agent can run `git commit`."""
        return []

    @abstractmethod
    def converse(self, url: str, prompt: str, *flags: str) -> str: ...

    @abstractmethod
    def read(self, path: str) -> Call: ...

    @abstractmethod
    def create(self, path: str, text: str) -> Call: ...

    @abstractmethod
    def edit(self, path: str, old_line: str, new_line: str) -> Call: ...

    @abstractmethod
    def shell(self, command: str) -> Call: ...


class Claude(Client):
    name = "claude"
    # Without what it calls inessential traffic, it hides some tools.
    offers_every_tool = False

    def env(self, url: str) -> dict[str, str]:
        quiet = {} if self.offers_every_tool else {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": DUMMY_KEY, **quiet}

    def converse(self, url: str, prompt: str, *flags: str) -> str:
        allow = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
        show = ["--output-format", "stream-json", "--verbose"]
        return self.cli("-p", prompt, *allow, *show, *flags, **self.env(url))

    def read(self, path: str) -> Call:
        return Call("Read", {"file_path": str(self.project.repo / path)})

    def create(self, path: str, text: str) -> Call:
        return Call("Write", {"file_path": str(self.project.repo / path), "content": text})

    def edit(self, path: str, old_line: str, new_line: str) -> Call:
        file = str(self.project.repo / path)
        return Call("Edit", {"file_path": file, "old_string": old_line, "new_string": new_line})

    def shell(self, command: str) -> Call:
        return Call("Bash", {"command": command})


class Codex(Client):
    name = "codex"

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        # The sandbox leaves /tmp writable, which would hide what a real home and repository need.
        project.write(
            project.home / ".codex/config.toml",
            f'model = "gpt-5.5"\nmodel_provider = "scripted"\nsandbox_mode = "workspace-write"\n'
            "[sandbox_workspace_write]\nexclude_slash_tmp = true\n"
            '[model_providers.scripted]\nname = "scripted"\nwire_api = "responses"\nenv_key = "DUMMY_KEY"\n'
            f'[projects.{json.dumps(str(project.repo))}]\ntrust_level = "trusted"\n',
        )

    def converse(self, url: str, prompt: str, *flags: str) -> str:
        address = f'model_providers.scripted.base_url="{url}/v1"'
        # Stands for the user's approval of the hooks, which only the interactive client asks for.
        trust = "--dangerously-bypass-hook-trust"
        return self.cli("exec", "--config", address, trust, *flags, prompt, DUMMY_KEY=DUMMY_KEY)

    def flags_to_commit(self) -> list[str]:
        return self.add_dirs("--git-common-dir", "--git-dir")

    def add_dirs(self, *git_folders: str) -> list[str]:
        """Opens the sandbox to the folders that `git rev-parse` gives for these options."""
        folders = self.project.git("rev-parse", *git_folders).splitlines()
        return [f"--add-dir={folder}" for folder in folders]

    def patch(self, body: str) -> Call:
        return Call("apply_patch", f"*** Begin Patch\n{body}*** End Patch\n")

    def read(self, path: str) -> Call:
        return self.shell(f"cat {path}")

    def create(self, path: str, text: str) -> Call:
        return self.patch(f"*** Add File: {path}\n" + "".join(f"+{line}\n" for line in text.splitlines()))

    def edit(self, path: str, old_line: str, new_line: str) -> Call:
        return self.patch(f"*** Update File: {path}\n@@\n-{old_line}\n+{new_line}\n")

    def shell(self, command: str) -> Call:
        # The longest wait that there is; after it the command would go on in the background.
        return Call("exec_command", {"cmd": command, "yield_time_ms": 30_000})


class Gemini(Client):
    name = "gemini"

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        project.write(project.home / ".gemini/settings.json", json.dumps(settings))
        project.env.update(GEMINI_API_KEY=DUMMY_KEY, GEMINI_CLI_TRUST_WORKSPACE="true")

    def converse(self, url: str, prompt: str, *flags: str) -> str:
        options = ["--model", "gemini-2.5-pro", "--approval-mode", "yolo"]
        return self.cli("--prompt", prompt, *options, *flags, GOOGLE_GEMINI_BASE_URL=url)

    def read(self, path: str) -> Call:
        return Call("read_file", {"file_path": path})

    def create(self, path: str, text: str) -> Call:
        return Call("write_file", {"file_path": path, "content": text})

    def edit(self, path: str, old_line: str, new_line: str) -> Call:
        change = {"old_string": old_line, "new_string": new_line}
        return Call("replace", {"file_path": path, "instruction": "Change the line", **change})

    def shell(self, command: str) -> Call:
        return Call("run_shell_command", {"command": command})


class Copilot(Client):
    name = "copilot"

    def converse(self, url: str, prompt: str, *flags: str) -> str:
        return self.cli(
            "--prompt",
            prompt,
            "--allow-all-paths",
            *flags,
            # With exactly this value it also trusts the folder, and so loads its hooks.
            COPILOT_ALLOW_ALL="true",
            COPILOT_OFFLINE="true",
            COPILOT_PROVIDER_API_KEY=DUMMY_KEY,
            COPILOT_PROVIDER_TYPE="anthropic",
            COPILOT_PROVIDER_BASE_URL=url,
            COPILOT_MODEL="claude-sonnet-4.5",
        )

    def read(self, path: str) -> Call:
        return Call("view", {"path": str(self.project.repo / path)})

    def create(self, path: str, text: str) -> Call:
        return Call("create", {"path": str(self.project.repo / path), "file_text": text})

    def edit(self, path: str, old_line: str, new_line: str) -> Call:
        return Call("edit", {"path": str(self.project.repo / path), "old_str": old_line, "new_str": new_line})

    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command, "description": "Run it", "initial_wait": 120})


class OpenCode(Client):
    name = "opencode"

    def env(self, url: str) -> dict[str, str]:
        options = {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY}
        settings = {"model": "anthropic/claude-sonnet-4-5", "provider": {"anthropic": {"options": options}}}
        return {
            "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            # It installs its own library beside any plugin, and would wait long for the registry.
            "npm_config_offline": "true",
        }

    def converse(self, url: str, prompt: str, *flags: str) -> str:
        if prompt.startswith("/"):
            command, prompt = prompt[1:].split(" ", 1)
            flags += ("--command", command)
        return self.cli("run", "--auto", *flags, prompt, **self.env(url))

    def read(self, path: str) -> Call:
        return Call("read", {"filePath": str(self.project.repo / path)})

    def create(self, path: str, text: str) -> Call:
        return Call("write", {"filePath": str(self.project.repo / path), "content": text})

    def edit(self, path: str, old_line: str, new_line: str) -> Call:
        file = str(self.project.repo / path)
        return Call("edit", {"filePath": file, "oldString": old_line, "newString": new_line})

    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command, "description": "Run it"})
