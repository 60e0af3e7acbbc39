"""Each engine's compiled step runs the real agent, and its span has the model server's totals."""

import pytest

from demo.model_server import ModelServer
from tests.agents.drivers import AGENTS, CANARY, PROMPT, new_workspace
from tests.support.sandbox import Sandbox
from tests.workflow.support import Job, compiled, in_file, markdown, step

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("name", ["claude", "codex", "copilot", "gemini"])
def test_a_compiled_engine_step(name, tmp_path):
    agent, workspace = AGENTS[name], new_workspace(tmp_path)
    running = step(compiled(markdown(tmp_path / "source", engine=name))["jobs"]["agent"], "agentic_execution")
    with ModelServer(agent.script(workspace)) as server:
        agent.prepare(workspace, server.url)
        sandbox = Sandbox(workspace.home, workspace.repo)
        sandbox.env = workspace.env
        job = Job(sandbox, GH_AW_INFO_ENGINE_ID=name).setup()
        job.run("sh", "-ec", running["run"], env={"GITPLUS": "git+", "GITPLUS_PROMPT": PROMPT})
    mirror = job.conclude().artifact / "otel.jsonl"
    (told,) = (span.told for span in in_file(mirror) if span.name == "gh-aw.agent.agent")
    cache = ["cache_read.input_tokens", "cache_creation.input_tokens"] if name == "claude" else []
    taken = sum(told.get(f"gen_ai.usage.{count}", 0) for count in ["input_tokens", *cache])
    assert taken == sum(call.usage.input for call in server.ledger if call.usage) > 0
    assert told["gen_ai.usage.output_tokens"] == sum(call.usage.output for call in server.ledger if call.usage)
    assert CANARY not in mirror.read_text()
    sandbox.gitplus("workflow", "validate", mirror)
    sandbox.gitplus("ingest", mirror)
    assert sandbox.audit()["usage"]["inputTokens"] == taken
