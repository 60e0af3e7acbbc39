"""Real agents in compiled workflows, with an MCP server behind the gateway."""

import json

import pytest

from demo.model_server import ModelServer, Reply, Tool
from tests.agents.drivers import AGENTS, CANARY, KEY, LAST_WORDS, PROMPT, new_workspace
from tests.otlp_backend import over_http
from tests.support.sandbox import Sandbox
from tests.workflow.actions import act, lint
from tests.workflow.extended import ALL, spans_at
from tests.workflow.gateway.support import PLAIN_SERVER
from tests.workflow.history import fresh_clone, with_origin
from tests.workflow.support import SECRET, Job, compiled, in_file, markdown, step

pytestmark = pytest.mark.agents

SERVERS = {"notes": {"command": PLAIN_SERVER[0], "args": list(PLAIN_SERVER[1:]), "allowed": ["echo"]}}
TOOLS = {"claude": ("mcp__notes__echo", None), "codex": ("echo", "mcp__notes"), "copilot": ("notes-echo", None)}


def prepared(name, root, server):
    workspace = new_workspace(root)
    AGENTS[name].prepare(workspace, server.url)
    sandbox = Sandbox(workspace.home, workspace.repo)
    sandbox.env = workspace.env | {"NO_PROXY": "127.0.0.1"}
    return sandbox


def script(name):
    return [Reply(tool=Tool(TOOLS[name][0], {"text": CANARY}, TOOLS[name][1])), Reply(LAST_WORDS)]


def assert_one_span_a_call(spans, server):
    native = [span for span in spans if "gitplus.restates" in span.told]
    taken = [span.told["gen_ai.usage.input_tokens"] for span in native if span.name.startswith("chat")]
    assert sorted(taken) == sorted(call.usage.input for call in server.ledger)
    (tool,) = (span for span in native if span.name.startswith("execute_tool"))
    assert (tool.told["mcp.method.name"], tool.raw.kind, tool.raw.status.code) == ("tools/call", 3, 0)
    gateway = [
        span.name for span in spans if span.scope.name == "gh-aw-mcpg" and span.told["mcp.method.name"] == "tools/call"
    ]
    assert sorted(gateway) == ["gateway.backend.execute", "gateway.request", "mcp.tool_call"]


@pytest.mark.parametrize("name", ["codex", "copilot"])
def test_mcp_servers_go_through_the_gateway(name, tmp_path):
    path = markdown(tmp_path / "source", engine=name, **{"mcp-servers": SERVERS})
    running = step(compiled(path)["jobs"]["agent"], "agentic_execution")
    held = {variable: value for variable, value in running["env"].items() if variable.startswith("GITPLUS_MCP")}
    with ModelServer(script(name)) as server:
        job = Job(prepared(name, tmp_path, server), **ALL | {"GH_AW_INFO_ENGINE_ID": name}).setup()
        job.run("sh", "-ec", running["run"], env={"GITPLUS": "git+", "GITPLUS_PROMPT": PROMPT} | held)
    assert_one_span_a_call(in_file(job.conclude().artifact / "otel.jsonl"), server)


def test_a_run_under_act_becomes_signed_history(tmp_path):
    with ModelServer(script("claude")) as server, over_http() as backend:
        sandbox = prepared("claude", tmp_path, server)
        origin, key = with_origin(sandbox)
        otlp = {
            "endpoint": backend.url,
            "headers": "x-key=${{ secrets.TOKEN }}",
            "signals": ["traces", "metrics", "logs"],
        }
        front = {"observability": {"otlp": otlp, "record": True}, "mcp-servers": SERVERS}
        dump = [{"run": 'env > "$KEPT/env-agent"'}]
        path = markdown(sandbox.repo, body=PROMPT, engine="claude", steps=dump, **front)
        compiled(path)
        assert lint(sandbox) == []
        log, kept = act(sandbox, path.with_suffix(".lock.yml"), "-s", f"GITPLUS_KEY={key}")
    assert "not recorded" not in log
    spans = spans_at(backend)
    assert_one_span_a_call(spans, server)
    assert [span.name for span in spans if span.parent not in {other.id for other in spans}] == ["RUN demo"]
    assert backend.signals == {"traces", "metrics", "logs"}
    mirrors = list(kept.glob("otel-*/*.jsonl"))
    assert json.loads(sandbox.gitplus("workflow", "validate", "--level=3", "--json", *mirrors).stdout)["findings"] == []

    reader = fresh_clone(sandbox, origin, "reader")
    reader.gitplus("sync")
    reader.gitplus("verify")
    audit = reader.audit()
    usages = [row["runtime"]["usage"] for row in audit["invocations"]]
    ledger = [(call.usage.input, call.usage.output) for call in server.ledger]
    assert sorted((usage["inputTokens"], usage["outputTokens"]) for usage in usages) == sorted(ledger)
    operations = [*audit["operations"], *(one for row in audit["invocations"] for one in row["operations"])]
    assert sum("tool" in one for one in operations) == 1
    assert audit["coverage"] == "unknown"
    left = b"".join([*(path.read_bytes() for path in kept.glob("otel-*/*")), *(sent.body for sent in backend.requests)])
    for secret in (SECRET, KEY, CANARY, key.splitlines()[3]):
        assert secret.encode() not in left
        assert secret not in reader.git("log", "--glob=refs/hub", "-p")
    assert not any(secret in (kept / "env-agent").read_text() for secret in (SECRET, key.splitlines()[3]))


def test_full_content_from_a_real_agent_is_redacted(tmp_path):
    allowed = {"GH_AW_OTEL_CAPTURE_CONTENT": "full", "GITPLUS_REDACT": CANARY, "GITPLUS_ALLOW_CONTENT": "true"}
    with ModelServer([Reply(LAST_WORDS)]) as server:
        job = Job(prepared("copilot", tmp_path, server), **ALL | allowed).setup()
        job.run("git+", "workflow", "job", "agent", "--", "copilot", "-p", PROMPT)
    mirror = job.conclude().artifact / "otel.jsonl"
    (told,) = (span.told for span in in_file(mirror) if "gen_ai.output.messages" in span.told)
    assert json.loads(told["gen_ai.output.messages"])[0]["parts"][0]["content"] == "Finished-[redacted]-output"
    assert CANARY not in mirror.read_text()
