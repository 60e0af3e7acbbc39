"""The official SDK's client and server, with the gateway between them."""

from collections import Counter
from contextlib import ExitStack

import anyio
import pytest
from mcp import Client, StdioServerParameters, types

from tests.support.sandbox import Sandbox
from tests.workflow.gateway.support import SDK_SERVER, serving
from tests.workflow.support import SECRET, SPAN, TRACE, decoded

TEXT = "CANARY é\n\u2028 " + "x" * 200_000


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    sandbox = Sandbox.create(tmp_path_factory.mktemp("servers"))
    with serving(sandbox, *SDK_SERVER, "sse") as sse, serving(sandbox, *SDK_SERVER, "json") as plain:
        yield {"sse": sse, "json": plain}


async def converse(target, mode, streams):
    """Returns what the server saw of one request."""
    progress, changed = [], anyio.Event()

    async def note(done, total, message):
        progress.append(done)

    async def choose(context, params):
        return types.ElicitResult(action="accept", content={"colour": "green"})

    async def hear(message):
        if isinstance(message, types.ToolListChangedNotification):
            changed.set()

    async def give_up(*_):
        scope.cancel()

    async def said(*arguments, **options):
        return (await client.call_tool(*arguments, **options)).content[0].text

    with anyio.fail_after(100):
        async with Client(target, mode=mode, elicitation_callback=choose, message_handler=hear) as client:
            assert (client.protocol_version >= "2026") == (mode == "auto")
            assert "echo" in [tool.name for tool in (await client.list_tools()).tools]
            assert await said("echo", {"text": TEXT}) == TEXT
            assert await said("routed", {"region": " Zürich"}) == " Zürich"
            assert (await client.call_tool("fail", {"text": "CANARY"})).is_error
            if streams:
                assert await said("count", progress_callback=note) == "counted"
                with anyio.CancelScope() as scope:
                    await client.call_tool("wait", progress_callback=give_up)
                assert await said("was_cancelled") == "yes"
                assert progress == [1, 2]
            if streams and mode == "legacy":
                assert await said("ask") == "green"
                await changed.wait()
            return (await client.call_tool("seen")).structured_content


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize("shape", ["stdio", "bridge sse", "bridge json", "listener sse", "listener json"])
def test_a_whole_conversation(sandbox, backend, urls, shape, mode):
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": backend.url,
        "OTEL_EXPORTER_OTLP_HEADERS": f"authorization=Bearer {SECRET}",
        "TRACEPARENT": f"00-{TRACE}-{SPAN}-01",
        "KEY": "CANARY-key",
    }
    front, _, answers = shape.partition(" ")
    behind = ["--url", urls[answers], "--header", "X-Key: ${KEY}"] if answers else ["--", *SDK_SERVER]
    with ExitStack() as stack:
        if front == "listener":
            target = stack.enter_context(serving(sandbox, "git+", "mcp", "--port", "0", *behind, env=env))
        else:
            target = StdioServerParameters(command="git+", args=["mcp", *behind], env=sandbox.env | env)
        seen = anyio.run(converse, target, mode, answers != "json")

    spans = decoded(backend.requests)
    assert {(span.trace, span.scope.name) for span in spans} == {(TRACE, "gh-aw-mcpg")}
    tools = {span.told["gen_ai.tool.name"]: span for span in spans if span.name == "mcp.tool_call"}
    assert len(tools) == Counter(span.name for span in spans)["mcp.tool_call"]
    errors = {name: span.told["error.type"] for name, span in tools.items() if span.raw.status.code == 2}
    assert errors == {"fail": "tool_error"} | ({} if answers == "json" else {"wait": "cancelled"})

    by_id = {span.id: span for span in spans}
    outbound = by_id[seen["meta"]["traceparent"].split("-")[2]]
    inbound = by_id[tools["seen"].parent]
    assert (outbound.name, outbound.raw.kind, outbound.parent) == ("gateway.backend.execute", 3, tools["seen"].id)
    assert (inbound.name, inbound.raw.kind, inbound.parent) == ("gateway.request", 2, SPAN)
    assert outbound.told["gen_ai.agent.id"] == "notes"
    assert outbound.told["mcp.protocol.version"].startswith("2026" if mode == "auto" else "2025")
    assert ("url.path" in inbound.told) == (front == "listener")
    if answers:
        assert (seen["headers"]["traceparent"], seen["headers"]["x-key"]) == (seen["meta"]["traceparent"], "CANARY-key")
        assert (outbound.told["http.request.method"], outbound.told["http.response.status_code"]) == ("POST", 200)
        assert ("mcp.session.id" in outbound.told) == (mode == "legacy")
    assert SECRET not in str(seen)
    sent = b"".join(request.body for request in backend.requests).decode()
    assert not [text for text in ("CANARY", SECRET, seen["headers"].get("mcp-session-id")) if text and text in sent]
