"""Where a repository asks for it, the prompt is kept as content, and can be taken back."""

import pytest

from tests.agents.conftest import MODES
from tests.agents.drivers import AGENTS, KEY, PROMPT
from tests.agents.leaks import leaks

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("mode", [MODES["run"]], ids=["run"])
@pytest.mark.parametrize("name", [name for name in AGENTS if name != "codex"])
def test_the_prompt_is_captured_and_redacted(flight):
    output = flight.workspace.output
    output("git", "config", "gitplus.captureContent", "true")
    flight.headless()
    session = flight.workspace.audit()["session"]
    stored = output("git", "archive", f"refs/hub/content/{session}").decode(errors="replace")
    assert PROMPT in stored
    assert KEY not in stored
    output("git+", "redact", session, "--reason", "a mistake")
    assert leaks(flight.workspace) == []
