"""Each real agent calls an MCP tool through the gateway, and the audit has that call once."""

import json

import pytest

from demo.model_server import ModelServer, Reply, Tool
from tests.agents.conftest import MODES, Flight
from tests.agents.drivers import AGENTS, CANARY, LAST_WORDS, new_workspace
from tests.workflow.gateway.support import PLAIN_SERVER

pytestmark = pytest.mark.agents

GATEWAY = {"command": "git+", "args": ["mcp", "--", *PLAIN_SERVER]}


def claude(workspace):
    config = json.dumps({"mcpServers": {"notes": GATEWAY}})
    return [f"--mcp-config={config}", "--allowedTools=mcp__notes__echo"]


def codex(workspace):
    settings = GATEWAY | {"required": True, "default_tools_approval_mode": "approve"}
    return [f"-cmcp_servers.notes.{name}={json.dumps(value)}" for name, value in settings.items()]


def gemini(workspace):
    path = workspace.home / ".gemini" / "settings.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"mcpServers": {"notes": GATEWAY | {"trust": True}}}))
    return []


def copilot(workspace):
    config = json.dumps({"mcpServers": {"notes": GATEWAY | {"type": "local", "tools": ["*"]}}})
    return ["--additional-mcp-config", config, "--allow-all-tools"]


def opencode(workspace):
    servers = {"mcp": {"notes": {"type": "local", "command": ["git+", *GATEWAY["args"]]}}}
    config = json.loads(workspace.env["OPENCODE_CONFIG_CONTENT"]) | servers
    workspace.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    return []


@pytest.mark.parametrize(
    ("configure", "tool"),
    [
        (claude, "mcp__notes__echo"),
        (gemini, "mcp_notes_echo"),
        (copilot, "notes-echo"),
        (opencode, "notes_echo"),
        (codex, "echo"),
    ],
)
def test_a_call_through_the_gateway_appears_once(configure, tool, tmp_path):
    workspace = new_workspace(tmp_path)
    asked = Tool(tool, {"text": CANARY}, "mcp__notes" if configure is codex else None)
    with ModelServer([Reply(tool=asked), Reply(LAST_WORDS)]) as server:
        flight = Flight(AGENTS[configure.__name__], workspace, server, MODES["run"])
        flight.headless(*configure(workspace))
        flight.assert_recorded()
    audit = workspace.audit()
    operations = [*audit["operations"], *(one for row in audit["invocations"] for one in row["operations"])]
    (called,) = (one for one in operations if "tool" in one)
    assert called["tool"]["name"].endswith("echo")
    assert called["capture"]["producer"] != "gh-aw-mcpg"
    assert "gh-aw-mcpg" in workspace.output("git", "log", "--glob=refs/hub/trace", "-p").decode()
