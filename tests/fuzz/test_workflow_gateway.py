"""Whatever a client or a server sends, the gateway passes it on or fails in the open, and its spans stay valid."""

import json
import re

import httpx2
from hypothesis import given
from hypothesis import strategies as st

from gitplus.otlp.request import Request
from gitplus.workflow.gateway.body import Body
from gitplus.workflow.gateway.calls import Tracer
from gitplus.workflow.gateway.messages import Frame
from gitplus.workflow.gateway.routing import Routing
from gitplus.workflow.gateway.spans import Route, spans_of
from gitplus.workflow.runtime import payload
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.payload import Payload, Scope
from tests.support.otlp import as_json
from tests.workflow.gateway.test_wire import fetch
from tests.workflow.mutants import mistyped, reshaped
from tests.workflow.support import SPAN, TRACE, decoded

BYTES = [b"", b"\n", b"\r", b"\0", b"\xff", b'"', b"{", b"[" * 2000, b"\\ud800", b"9" * 30, b"e999", b","]
PARAMS = {
    "name": "echo",
    "arguments": {"a": {"b": "c"}},
    "_meta": {"traceparent": f"00-{TRACE}-{SPAN}-01", "callId": "a"},
}
CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": PARAMS}
TOOL = {"name": "echo", "inputSchema": {"properties": {"a": {"properties": {"b": {"x-mcp-header": "B"}}}}}}
CLIENT = [
    CALL,
    [CALL, {"method": "notifications/cancelled", "params": {"requestId": 1}}],
    CALL | {"method": "initialize"},
]
SERVER = [
    {"id": 1, "result": {"isError": True, "serverInfo": {"name": "a"}, "tools": [TOOL]}},
    {"id": 1, "error": {"code": 1}},
]


def frames(valid):
    return st.sampled_from(valid).flatmap(lambda one: reshaped(one).map(as_json) | mistyped(as_json(one), BYTES))


def without_context(data):
    document = json.loads(data.decode(errors="surrogateescape"), parse_int=str, parse_float=str)
    for message in document if isinstance(document, list) else [document]:
        if isinstance(message, dict) and isinstance(params := message.setdefault("params", {}), dict):
            meta = params.setdefault("_meta", {})
            params["_meta"] = meta | {"traceparent": ""} if isinstance(meta, dict) else meta
    return document


@given(frames(CLIENT) | st.binary(), frames(SERVER) | st.binary())
def test_json_rpc(sent, answered):
    ended, routing = [], Routing()
    tracer, request, answer = Tracer(Context(TRACE, SPAN), ended.append), Frame(sent), Frame(answered)
    calls = tracer.from_client(request)
    tracer.from_server(answer)
    tracer.close()
    assert answer.encode() == answered
    assert without_context(request.encode()) == without_context(sent) if calls else request.encode() == sent
    assert sorted(map(id, ended)) == sorted(map(id, calls))
    spans = [span for call in ended for span in spans_of(call, Route())]
    assert len(decoded([Request("traces", "json", payload.encode(Payload.of({}, Scope(), spans)))])) == len(spans)
    for listing in answer.messages:
        routing.learn(listing)
    for message in request.messages:
        assert all(re.fullmatch("[ -~]*", name + value) for name, value in routing.headers(message).items())


def as_a_browser_reads(stream):
    """The algorithm of the HTML standard, on a whole stream."""
    messages, data, event, last, pending = [], [], b"", b"", b""
    for line in re.split(rb"\r\n|\r|\n", stream.removeprefix(b"\xef\xbb\xbf"))[:-1]:
        name, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if not line:
            messages += [b"\n".join(data).strip()] * (event in (b"", b"message"))
            data, event, last = [], b"", pending
        data += [value] * (name == b"data")
        event = value if name == b"event" else event
        pending = value if name == b"id" and b"\0" not in value else pending
    return list(filter(None, messages)), last


FIELDS = [
    b"data",
    b"data: a",
    b"event: ",
    b"message",
    b"id:1",
    b"retry:",
    b"9" * 12,
    b":",
    b" ",
    b"\0",
    b"\xef\xbb\xbf",
]


@given(
    st.lists(st.sampled_from([*FIELDS, b"\n", b"\n", b"\n\n", b"\r", b"\r\n"]), max_size=30).map(b"".join),
    st.integers(1, 9),
)
def test_server_sent_events(stream, size):
    body = Body(httpx2.Response(200, headers={"content-type": "text/event-stream"}))
    found = [message for at in range(0, len(stream), size) for message in body.feed(stream[at : at + size])]
    messages, last = as_a_browser_reads(stream)
    assert found == messages
    assert body.last_event == (last.decode() if last.isascii() else "")
    assert 0 <= body.retry <= 60


CHUNKED = b"HTTP/1.1 200 OK\r\na: b\r\ntransfer-encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n"


@given(
    mistyped(CHUNKED, [b"", b"\r\n", b"\n", b"\0", b"\xff", b" ", b"1", b"f" * 20, b"content-length: 3\r\n", CHUNKED])
)
def test_an_http_response_gives_only_its_own_bytes_or_an_error(response):
    try:
        (body,), _ = fetch(response)
    except httpx2.TransportError:
        return
    rest = iter(response)
    assert all(byte in rest for byte in body)
    assert not response.startswith(CHUNKED) or body == b"hello"
