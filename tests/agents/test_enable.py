"""Real agents' edits and hooks: under a run, through a shim, and started as an editor does, past the shim."""

import json
from concurrent.futures import ThreadPoolExecutor
from copy import copy

import pytest

from demo.model_server import ModelServer, Reply, Tool
from tests.agents.conftest import Flight, enable
from tests.agents.drivers import AGENTS, CANARY, LAST_WORDS, PROGRAMS, new_workspace
from tests.agents.leaks import leaks
from tests.support.hooks import operations, settle

pytestmark = pytest.mark.agents
enabled = pytest.mark.parametrize("mode", ["enable"], indirect=True)

COMMAND = f"echo made > made.txt # {CANARY}-command"
SHELLS = {
    "claude": (Tool("Bash", {"command": COMMAND}), ["--allowedTools=Bash"]),
    "codex": (Tool("exec_command", {"cmd": COMMAND}), ["--sandbox=danger-full-access"]),
    "gemini": (Tool("run_shell_command", {"command": COMMAND}), ["--yolo"]),
    "copilot": (Tool("bash", {"command": COMMAND, "description": CANARY}), ["--allow-all-tools"]),
    "opencode": (Tool("bash", {"command": COMMAND, "description": CANARY}), []),
}


def edit(flight, program):
    """Have the agent write a file, with the trust that its user would have given to our hooks."""
    name, workspace = flight.agent.name, flight.workspace
    tool, options = SHELLS[name]
    flight.server.script.clear()
    flight.server.script.extend([Reply(f"Writing, {CANARY}-output", tool=tool), Reply(LAST_WORDS)])
    workspace.write(workspace.home / ".copilot/config.json", json.dumps({"trustedFolders": [str(workspace.repo)]}))
    workspace.env["NO_PROXY"] = "127.0.0.1"
    trust = ["--dangerously-bypass-hook-trust"] if name == "codex" else []
    flight.run(program, *flight.agent.headless, *options, *trust)
    settle(workspace.repo)
    audit = workspace.audit()
    [call], [transition] = operations(audit, "tool-operation"), operations(audit, "workspace-transition")
    assert transition.get("operation"), (call, transition)
    assert call["mutation"] == {"paths": 1, **{side: transition[side] for side in ("beforeTree", "afterTree")}}
    assert len(workspace.output("git", "for-each-ref", "refs/hub/trace/").splitlines()) == 1
    assert leaks(workspace) == []
    return audit, call


@pytest.mark.parametrize("name", AGENTS)
def test_an_edit_is_one_operation_with_its_transition(flight, name):
    edit(flight, name)
    flight.assert_recorded()


@enabled
@pytest.mark.parametrize("name", ["gemini", "copilot"])
def test_hooks_alone(flight, name):
    audit, call = edit(flight, PROGRAMS / name)
    assert (call["capture"]["stage"], call["outcome"]["status"], audit["invocations"]) == ("hook", "ok", [])
    assert "fired hooks, but sent no telemetry" in audit["coverageReasons"][0]


@enabled
@pytest.mark.parametrize("name", ["claude", "codex"])
def test_hooks_and_the_transcript(flight, name):
    audit, _ = edit(flight, PROGRAMS / name)
    usages = [row["runtime"]["usage"] for row in audit["invocations"]]
    served = [(call.usage.input, call.usage.output) for call in flight.server.ledger]
    assert [(usage["inputTokens"], usage["outputTokens"]) for usage in usages] == served
    assert {(row["capture"]["transport"], row["capture"]["signal"]) for row in audit["invocations"]} == {
        ("hook", "transcript")
    }


def test_one_user_in_three_repositories_at_once_one_not_enabled(tmp_path):
    first = new_workspace(tmp_path)

    def beside(name):
        workspace = copy(first)
        workspace.repo, workspace.env = first.root / name, dict(first.env)
        first.output("git", "clone", "--quiet", ".", str(workspace.repo))
        return workspace

    workspaces = [first, beside("second"), beside("third")]
    agents = [AGENTS[name] for name in ("claude", "codex", "claude")]
    servers = [ModelServer(agent.script(workspace)) for agent, workspace in zip(agents, workspaces, strict=True)]
    with servers[0], servers[1], servers[2], ThreadPoolExecutor() as pool:
        flights = list(map(Flight, agents, workspaces, servers, [enable, enable, lambda workspace: []]))
        workspaces[2].env["PATH"] = first.env["PATH"]
        list(pool.map(Flight.headless, flights))
    for flight in flights[:2]:
        flight.assert_recorded()
    assert not servers[2].script
    assert workspaces[2].output("git", "for-each-ref", "refs/hub/", "refs/meta/") == b""
    assert list((workspaces[2].repo / ".git").glob("gitplus*")) == []
