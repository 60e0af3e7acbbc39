import subprocess
from dataclasses import asdict

import pytest

from demo.compare import differences
from demo.model_server import ModelServer
from tests.agents.drivers import AGENTS, PROGRAMS, new_workspace
from tests.agents.leaks import leaks


def enable(workspace):
    """As in a terminal that was opened afterwards."""
    workspace.output("git+", "enable", "--yes")
    workspace.env["PATH"] = workspace.output("sh", "-c", '. ~/.profile; printf %s "$PATH"').decode()
    return []


MODES = {"run": lambda workspace: ["git+", "run", "--"], "enable": enable}
"""Each way to have an agent recorded: it sets the workspace up, and returns what goes before the command."""


class Flight:
    """One agent in its own repository and home, with its own model server."""

    def __init__(self, agent, workspace, server, mode):
        self.agent, self.workspace, self.server = agent, workspace, server
        agent.prepare(workspace, server.url)
        self.prefix = mode(workspace)

    def run(self, *command, folder=".", succeeds=True):
        done = subprocess.run(
            [*self.prefix, *command],
            cwd=self.workspace.repo / folder,
            env=self.workspace.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert (done.returncode == 0) == succeeds, done.stderr
        return done

    def headless(self, *options, **named):
        return self.run(self.agent.name, *options, *self.agent.headless, **named)

    def script(self, *lines):
        path = self.workspace.write(self.workspace.root / "wrapper", "\n".join(["#!/bin/sh", *lines, ""]))
        path.chmod(0o755)
        return str(path)

    def assert_recorded(self, unreported=()):
        assert not self.server.script, "the agent stopped before the script's end"
        ledger = [asdict(call) for call in self.server.ledger]
        assert differences(ledger, self.workspace.audit(), [*self.agent.unreported, *unreported]) == []
        assert len(self.workspace.output("git", "for-each-ref", "refs/hub/trace/").splitlines()) == 1
        assert leaks(self.workspace) == []


@pytest.fixture(params=MODES)
def mode(request):
    return MODES[request.param]


@pytest.fixture
def flight(name, mode, tmp_path):
    """For a test that is parametrized by an agent's `name`."""
    assert (PROGRAMS / name).exists(), "run `make test-agents`, which installs the agents"
    agent, workspace = AGENTS[name], new_workspace(tmp_path)
    with ModelServer(agent.script(workspace)) as server:
        yield Flight(agent, workspace, server, mode)
