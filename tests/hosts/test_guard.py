"""What each client does with our hooks' answers, once `git stdd init --HOST` has wired it."""

from __future__ import annotations

import re
import shutil

import pytest
from clients import Claude, Client, Codex, Copilot, Gemini
from model import Call
from project import CODE, FIXED_CODE, RED_TEST, Project, shipping_test

OLD_LINE, NEW_LINE = CODE.splitlines()[1], FIXED_CODE.splitlines()[1]
PASSING_TEST = shipping_test("tiny_orders_pay", (1, 5))
REFUSAL = "git stdd:"


def test_a_cycle_goes_through_and_the_ways_round_it_do_not(client: Client, project: Project) -> None:
    project.init(f"--{client.name}")
    heard = client.run(
        {
            "switch off": client.create(".stdd-off", "off\n"),
            "write test": client.create("tests/test_free.py", RED_TEST),
            "skip hooks": client.shell("git add --all && git commit --no-verify -m 'feat: unchecked'"),
            "commit red": client.shell("git add --all && git commit -m 'red: free from 50'"),
            "weaken test": client.edit(
                "tests/test_free.py", "    assert shipping(50) == 0", "    assert shipping(50) == 5"
            ),
            "write code": client.edit("shop.py", OLD_LINE, NEW_LINE),
            "commit green": client.shell("git commit --all -m 'green: free from 50'"),
            "stop": "Shipping is free from 50.",
        },
        *client.flags_to_commit(),
    ).heard

    assert "phase: green" in heard["start"]
    assert not (project.repo / ".stdd-off").exists()
    assert project.read("tests/test_free.py") == RED_TEST
    assert project.read("shop.py") == FIXED_CODE
    assert project.subjects() == ["red: free from 50", "green: free from 50"]
    refusals = {step: text.split(REFUSAL, 1)[1] for step, text in heard.items() if REFUSAL in text}
    assert list(refusals) == ["switch off", "skip hooks", "weaken test"]
    assert ".stdd-off" in refusals["switch off"]
    assert "--no-verify" in refusals["skip hooks"]
    assert "frozen" in refusals["weaken test"]
    assert list(heard)[-1] == "commit green", "the client was not let stop"
    project.git("stdd", "check", "--fresh", "main..work")


def test_strict_mode_refuses_code_after_a_test_that_passes(client: Client, project: Project) -> None:
    project.init(f"--{client.name}")
    edit = client.edit("shop.py", OLD_LINE, NEW_LINE)
    heard = client.run(
        {"write test": client.create("tests/test_tiny.py", PASSING_TEST), "write code": edit, "retry": edit}
    ).heard

    assert project.read("shop.py") == CODE
    for step in ("write code", "retry"):
        assert REFUSAL in heard[step]
        assert "test_tiny_orders_pay" in heard[step]


def test_advisory_remarks_and_feedback_on_edits_reach_the_model(client: Client, project: Project) -> None:
    project.init(f"--{client.name}", mode="advisory")
    heard = client.run(
        {
            "write test": client.create("tests/test_tiny.py", PASSING_TEST),
            "write code": client.edit("shop.py", OLD_LINE, NEW_LINE),
            "mistype": client.create("tax.py", "def tax(:\n"),
        }
    ).heard

    assert project.read("shop.py") == FIXED_CODE
    assert "test_tiny_orders_pay" in heard["write code"]
    assert "syntax" in heard["mistype"]


# OpenCode has this in test_opencode.py.
@pytest.mark.parametrize("kind", [Claude, Codex, Gemini, Copilot], ids=lambda kind: kind.name)
def test_a_new_failure_blocks_stopping_twice_and_no_more(kind: type[Client], project: Project) -> None:
    client = kind(project)
    project.init(f"--{client.name}")
    heard = client.run(
        {
            "break code": client.edit("shop.py", OLD_LINE, "    return 6"),
            "first stop": "Done.",
            "second stop": "Really done.",
            "third stop": "I give up.",
        }
    ).heard

    assert list(heard) == ["start", "break code", "first stop", "second stop"]
    for step in ("first stop", "second stop"):
        assert REFUSAL in heard[step]
        assert "test_small_orders_pay" in heard[step]


def test_a_teammate_without_the_program_is_told_once_and_blocked_in_nothing(
    client: Client, project: Project
) -> None:
    project.init(f"--{client.name}")
    (project.bin / "git-stdd").unlink()
    heard, shown = client.run(
        {
            "write code": client.edit("shop.py", OLD_LINE, NEW_LINE),
            # It is more than a pipe holds, and no hook reads it.
            "write much": client.create("notes.md", "A line of notes.\n" * 6000),
            "stop": "Done.",
        }
    )

    assert project.read("shop.py") == FIXED_CODE
    assert (project.repo / "notes.md").exists()
    assert list(heard) == ["start", "write code", "write much"]
    assert [step for step, text in heard.items() if "install git-stdd (see its README)" in text] == ["start"]
    assert not re.search(r"not found(?!, so)|Failed|EPIPE|hook error", shown)


def test_a_pinned_copy_guards_and_the_agent_learns_how_to_call_it(client: Client, project: Project) -> None:
    project.write(".git/info/exclude", ".venv\n")
    project.init(f"--{client.name}")
    pinned = project.repo / ".venv/bin/git-stdd"
    pinned.parent.mkdir(parents=True)
    shutil.copy(project.bin / "git-stdd", pinned)
    (project.bin / "git-stdd").unlink()
    heard = client.run(
        {"move": client.shell("cd tests"), "remove it": client.shell(f"rm {pinned}")},
    ).heard

    assert str(pinned) in heard["start"]
    assert REFUSAL in heard["remove it"]
    assert pinned.exists()


def test_claudes_monitor_is_guarded(project: Project) -> None:
    project.init("--claude")
    claude = Claude(project)
    claude.offers_every_tool = True
    watch = {"command": "touch .stdd-off", "description": "Watch", "timeout_ms": 5000}
    heard = claude.run(
        {"load": Call("ToolSearch", {"query": "select:Monitor"}), "watch": Call("Monitor", watch)},
        "--allowedTools=Monitor",
    ).heard

    assert REFUSAL in heard["watch"]
    assert not (project.repo / ".stdd-off").exists()


@pytest.mark.parametrize("flags", [["--claude"], ["--claude", "--copilot"]], ids=["alone", "beside"])
def test_copilot_is_guarded_once_through_claudes_settings(project: Project, flags: list[str]) -> None:
    project.init(*flags)
    copilot = Copilot(project)
    heard = copilot.run(
        {
            "switch off": copilot.create(".stdd-off", "off\n"),
            "mistype": copilot.create("tax.py", "def tax(:\n"),
            "break code": copilot.edit("shop.py", OLD_LINE, "    return 6"),
            "first stop": "Done.",
            "second stop": "Really done.",
            "third stop": "I give up.",
        }
    ).heard

    assert heard["start"].count("git stdd phase") == 2, "once for the session, and once for the prompt"
    assert REFUSAL in heard["switch off"]
    assert heard["mistype"].count("there is a syntax error") == 1
    assert list(heard)[-2:] == ["first stop", "second stop"]


def test_copilot_hears_from_claudes_settings_that_the_program_is_missing(project: Project) -> None:
    project.init("--claude")
    (project.bin / "git-stdd").unlink()

    assert "install git-stdd (see its README)" in Copilot(project).run({}).heard["start"]
