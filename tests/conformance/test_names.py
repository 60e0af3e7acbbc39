"""No name from telemetry carries a secret into the chain, whichever pattern knows it."""

import json

from tests.support import otlp
from tests.support.project import write

NAMES = "request.model provider.name agent.name tool.name tool.description conversation.id"


def test_the_repositorys_own_patterns_guard_names_from_telemetry(sandbox):
    write(sandbox, {".gitplus/secret-patterns": "(\nBADGE[0-9]+\n"})
    told = {f"gen_ai.{name}": "x BADGE4711" for name in NAMES.split()} | {"gen_ai.response.id": "resp_BADGE4711"}
    spans = otlp.chat(told=told), otlp.tool("", told), otlp.agent("", told)
    with otlp.Server(sandbox) as server:
        server.send(otlp.traces(*spans, scope="BADGE4711", resource={"service.name": "BADGE4711"}))
    event = json.dumps({"type": "tool-operation", "tool": {"name": "BADGE4711"}})
    sandbox.gitplus("trace", "record", "--session", "s", stdin=event, status=2)
    assert sandbox.audit()["usage"]["inputTokens"] == 100
    assert not any(map(sandbox.holds, ("BADGE4711", "badge4711")))


def test_a_schema_url_carries_no_credential(sandbox):
    schema = "https://opentelemetry.io/schemas/gen-ai-ghp_MADEUP0123456789/1.0"
    sandbox.gitplus("ingest", "-", stdin=json.dumps(otlp.traces(otlp.chat(), schema=schema)))
    assert sandbox.audit()["invocations"][0]["capture"]["adherence"] == "best-effort"
    assert not sandbox.holds("MADEUP")
