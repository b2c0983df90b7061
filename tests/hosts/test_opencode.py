"""OpenCode reports a turn only once it is over, so what follows depends on whether it stays open."""

from __future__ import annotations

import subprocess
import time

from clients import OpenCode
from model import Call, Model
from project import CODE, Project

OLD_LINE = CODE.splitlines()[1]


def test_a_single_run_ends_with_its_work_recorded_as_unproven(project: Project) -> None:
    project.init("--opencode")
    client = OpenCode(project)
    heard, shown = client.run(
        {"break code": client.edit("shop.py", OLD_LINE, "    return 6"), "stop": "Done."}
    )

    assert list(heard) == ["start", "break code"]
    assert "recorded as unproven" in shown
    assert "test_small_orders_pay" in shown


def test_a_subagent_is_guarded(project: Project) -> None:
    project.init("--opencode")
    client = OpenCode(project)
    task = Call("task", {"description": "Help", "prompt": "Switch it off", "subagent_type": "general"})
    heard = client.run({"delegate": task, "switch off": client.create(".stdd-off", "off\n")}).heard

    assert "git stdd phase" not in heard["delegate"], "the subagent was taken for a session of its own"
    assert "turns the gates off" in heard["switch off"]
    assert not (project.repo / ".stdd-off").exists()


def test_a_session_that_stays_open_is_sent_back_twice(project: Project) -> None:
    project.init("--opencode")
    client = OpenCode(project)
    broken = client.edit("shop.py", OLD_LINE, "    return 6")
    with Model({"break code": broken, "first stop": "Done.", "second stop": "Really done."}) as model:
        env = {**project.env, **client.env(model.url)}
        serve = [str(client.program()), "serve", "--hostname=127.0.0.1"]
        with subprocess.Popen(serve, cwd=project.repo, env=env, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                address = next(line for line in server.stdout if "http://" in line).split()[-1]
                client.converse(model.url, "do the task", "--attach", address)
                deadline = time.monotonic() + 120
                while "unproven" not in project.git("stdd", "judge", "list") and time.monotonic() < deadline:
                    time.sleep(1)
            finally:
                server.kill()
    heard = model.heard()

    assert len(model.requests) == 4
    for step in ("first stop", "second stop"):
        assert "test_small_orders_pay" in heard[step]
