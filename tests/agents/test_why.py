"""Lines that a real agent writes, with its editor and with its shell, lead back to the calls that asked for them."""

import json
from threading import Thread

import pytest

from demo.model_server import Reply, Tool
from tests.agents.conftest import MODES
from tests.agents.drivers import PROGRAMS
from tests.support.hooks import settle, until

pytestmark = pytest.mark.agents

EDITED, SCRIPTED, TYPED = "written_with_the_editor = 1", "written_with_the_shell = 2", "typed_by_a_person = 3"
# The person saves a file in the middle of a long command.
COMMAND = f"echo '{SCRIPTED}' > scripted.py; sleep 1; touch wait; while [ ! -e typed.py ]; do sleep 0.1; done; sleep 1"
TOOLS = {
    "claude": (["--allowedTools=Bash,Write"], "Write", "file_path", "content", "Bash", "command"),
    "codex": (["--dangerously-bypass-approvals-and-sandbox"], None, None, None, "exec_command", "cmd"),
    "gemini": (["--yolo"], "write_file", "file_path", "content", "run_shell_command", "command"),
    "copilot": (["--allow-all-tools"], "create", "path", "file_text", "bash", "command"),
    "opencode": ([], "write", "filePath", "content", "bash", "command"),
}


@pytest.mark.parametrize("name", TOOLS)
def test_each_line_has_its_invocation(flight, name):
    options, editor, path, content, shell, command = TOOLS[name]
    workspace, repo = flight.workspace, flight.workspace.repo
    patch = f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: edited.py\n+{EDITED}\n*** End Patch\nEOF"
    edit = (
        Tool(editor, {path: str(repo / "edited.py"), content: f"{EDITED}\n"}) if editor else Tool(shell, {"cmd": patch})
    )
    run = Tool(shell, {command: COMMAND} | ({"description": "Write"} if shell == "bash" else {}))
    flight.server.script.clear()
    flight.server.script.extend([Reply(tool=edit), Reply(tool=run), Reply()])

    def person():
        until((repo / "wait").exists)
        (repo / "typed.py").write_text(f"{TYPED}\n")

    (typing := Thread(target=person)).start()
    flight.headless(*options)
    typing.join()
    workspace.output("git", "add", "edited.py", "scripted.py", "typed.py")
    workspace.output("git", "commit", "-qm", "By hand")
    answers = [
        json.loads(workspace.output("git+", "why", f"{file}.py:1", "--json"))
        for file in ("edited", "scripted", "typed")
    ]
    audit = workspace.audit()
    lines = [answer["lines"][0] for answer in answers]
    assert [line.get("session") for line in lines] == [audit["session"], audit["session"], None]
    asking = [row for row in audit["invocations"] if row["operations"]] or audit["invocations"][:2]
    assert [line.get("invocation") for line in lines[:2]] == [row["id"] for row in asking]
    assert (audit["session"].encode() in workspace.output("git", "log", "-1")) == (not flight.prefix)


@pytest.mark.parametrize(
    ("mode", "by_path"),
    [(MODES["run"], False), (MODES["enable"], False), (MODES["enable"], True)],
    ids=["run", "shim", "editor"],
)
@pytest.mark.parametrize("name", ["copilot"])
def test_hooks_give_the_arguments(flight, by_path):
    """Both lines come in the middle of a long command, where times give neither to anybody."""
    workspace, repo = flight.workspace, flight.workspace.repo
    command = f"sleep 1; echo '{SCRIPTED}' > a.py; touch wait; while [ ! -e done ]; do sleep 0.1; done; sleep 1"
    flight.server.script.clear()
    flight.server.script.extend([Reply(tool=Tool("bash", {"command": command, "description": "Write"})), Reply()])

    def person():
        until((repo / "wait").exists)
        (repo / "a.py").write_text(f"{SCRIPTED}\n{TYPED}\n")
        (repo / "done").touch()

    (typing := Thread(target=person)).start()
    workspace.write(workspace.home / ".copilot/config.json", json.dumps({"trustedFolders": [str(repo)]}))
    flight.run(str(PROGRAMS / "copilot") if by_path else "copilot", "--allow-all-tools", *flight.agent.headless)
    typing.join()
    settle(repo)
    workspace.output("git", "add", "a.py")
    workspace.output("git", "commit", "-qm", "By hand")
    lines = json.loads(workspace.output("git+", "why", "a.py", "--json"))["lines"]
    assert [line.get("session") for line in lines] == [workspace.audit()["session"], None]
