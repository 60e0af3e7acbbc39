"""A repository with something for every view: five real agents' telemetry, a tapped run, work and knowledge."""

from pathlib import Path

from demo.model_server import Reply, Tool
from tests.agents.drivers import AGENTS
from tests.shown import example
from tests.shown.conftest import Project

FIXTURES = Path(__file__).parents[1] / "fixtures"
PROMPT, NOTE = "Note the token's expiry", "gotcha: expiry tests need a frozen clock"
QUESTION, TASK, CONCEPT = "Keep the old lifetime?", "Tokens expire early", "A token lasts to its last second"


def call(model="gpt-4o", **fields):
    """An event for `trace record`."""
    usage = {"source": "provider", "inputTokens": 100, "outputTokens": 10}
    return {"type": "invocation-telemetry", "model": {"requested": model}, "usage": usage} | fields


def ingest(sandbox, agent):
    sandbox.gitplus("ingest", "--session", agent, *sorted((FIXTURES / agent).glob("[0-9]*")))


def build(sandbox, agents=tuple(AGENTS)):
    """Returns the tapped session's id, and the commit that holds its edit of a file that had left the context."""

    def shell(command, **more):
        return Reply(tool=Tool("shell", {"cmd": command}), **more)

    for agent in agents:
        ingest(sandbox, agent)
    project = Project(sandbox)
    project.commit(example.FILES)
    sandbox.git("config", "gitplus.limit.gpt-5-mini.input", "100000")
    sandbox.git("config", "gitplus.traceUrl", "http://localhost/trace/{traceId}?span={spanId}")
    sandbox.gitplus("knowledge", "new", "expiry", "--title", CONCEPT, "--evidence", example.TEST)
    project.commit()
    filling = [shell(f"cat {example.TEST}"), Reply(status=503), shell("true", padding=90_500)]
    project.plain_agent([*filling, Reply(example.SUMMARY), shell(example.EDIT), Reply(cut_short=True)])
    session, commit = sandbox.json("session", "show")["session"], project.commit()
    sandbox.gitplus("session", "open", "--session", session, "--prompt", PROMPT)
    sandbox.gitplus("session", "produce", "--session", session, "--note", NOTE)
    sandbox.gitplus("session", "ask", "--session", session, "--question", QUESTION, "--option", "yes,no")
    sandbox.gitplus("task", "open", "--title", TASK)
    return session, commit
