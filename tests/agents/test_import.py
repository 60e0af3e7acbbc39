"""Live capture and import together must equal the model server's ledger."""

import json
from dataclasses import asdict

import pytest

from demo.model_server import Reply
from tests.agents.leaks import leaks
from tests.transcripts.logs import counted, served

pytestmark = pytest.mark.agents

RESUME = {"claude": ["claude", "--continue", "-p", "Go on"], "codex": ["codex", "exec", "resume", "--last", "Go on"]}


@pytest.mark.parametrize("name", RESUME)
def test_live_capture_plus_import_equals_the_ledger(flight, name):
    def gitplus(*arguments):
        return json.loads(flight.workspace.output("git+", *arguments, "--json"))

    flight.headless()
    assert gitplus("import") == {"sessions": [], "calls": 0, "alreadyRecorded": 2}

    flight.prefix = []
    flight.server.script.append(Reply())
    flight.run(*RESUME[name])
    gitplus("import")
    expected = served([asdict(call) for call in flight.server.ledger])
    assert counted(gitplus("usage")["total"]) == expected
    assert sum(one["usage"]["invocations"] for one in gitplus("session", "list")["sessions"]) == expected["invocations"]
    assert leaks(flight.workspace) == []
