"""Model requests and replies, from the tap and from the agents' logs. A bad one costs only itself."""

import gzip
import json
import socket
import sys
import tempfile
from pathlib import Path
from unittest.mock import Mock
from urllib.parse import urlsplit

import httpx2
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from demo.model_server import Reply, Tool, anthropic, gemini, openai_chat, openai_responses, script
from gitplus.capture.exposure import formats
from gitplus.capture.exposure.claims import Case
from gitplus.capture.exposure.exposer import Sent
from gitplus.capture.exposure.lines import Version
from gitplus.capture.exposure.logs.reader import LogReader
from gitplus.capture.exposure.names import Names
from gitplus.capture.harness.tapping import Routes
from gitplus.capture.tap import calls, server
from gitplus.capture.tap.proxy import Exchange
from gitplus.errors import BadInput, GitPlusError, TooLarge
from gitplus.otlp.listen import listen
from gitplus.records.trace import Capture
from tests.fuzz.bending import as_lines, assert_storable, bent, bent_lines, torn
from tests.shown import logging_agent
from tests.shown.logging_agent import zstd

TEXT, CALL = {"type": "text", "text": "a text"}, {"name": "read", "arguments": '{"path": "a.py"}'}
REQUESTS = {
    formats.ANTHROPIC: {
        "system": [TEXT],
        "messages": [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "input": {"path": "a.py"}}]},
            {"role": "user", "content": [TEXT, {"type": "tool_result", "tool_use_id": "1", "content": [TEXT]}]},
            {"role": "user", "content": [{"type": "document", "source": {"type": "text", "data": "a file"}}]},
        ],
    },
    formats.CHAT: {
        "messages": [
            {"role": "assistant", "content": [TEXT], "tool_calls": [{"id": "1", "function": CALL}]},
            {"role": "tool", "tool_call_id": "1", "content": "a result"},
        ]
    },
    formats.RESPONSES: {
        "input": [
            {"role": "user", "content": [TEXT]},
            {"type": "function_call", "call_id": "1", **CALL},
            {"type": "function_call_output", "call_id": "1", "output": "a result"},
        ]
    },
    formats.GEMINI: {
        "contents": [
            {"role": "model", "parts": [TEXT, {"functionCall": {"name": "read", "args": {"path": "a.py"}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "read", "response": {"output": "a result"}}}]},
            {"role": "user", "parts": [{"inlineData": {"mimeType": "text/plain", "data": "YQ"}}]},
        ]
    },
}
SERVED = script.Answer(1, "m", Reply("Done", tool=Tool("read", {})), script.Usage.of_call(1, False))
PROVIDERS = dict(zip(REQUESTS, (anthropic, openai_chat, openai_responses, gemini), strict=True))
apis = st.sampled_from(list(REQUESTS))


def exchange(api, body=b"", reply=b"", coding=""):
    return Exchange(api, {}, body, coding, 1, 200, {"content-encoding": coding}, [reply], len(reply), 1, 2)


def told(api, reply):
    ended = exchange(api, reply=reply)
    answer = calls._answer(ended)
    return calls._fact(Sent(Capture("tap"), 1), ended, answer, calls._outcome(ended, answer))


def stream(events, end="\n"):
    return "".join(f"data: {json.dumps(event)}{end}{end}" for event in events).encode()


@given(apis, st.data())
def test_a_request_gives_texts_or_is_refused(api, data):
    request = REQUESTS[api] | {"model": "m", "tools": [CALL], "max_tokens": 5}
    try:
        prompt = calls._prompt(exchange(api, data.draw(bent_lines([request]))))
    except BadInput:
        return
    assert all(type(text) is str for piece in prompt.pieces for text in (piece.text, *piece.arguments))


@given(apis, st.data())
def test_a_reply_of_any_shape_leaves_its_call_on_record(api, data):
    whole, events = PROVIDERS[api].whole(SERVED), list(PROVIDERS[api].stream(SERVED))
    assert_storable(told(api, data.draw(bent_lines([whole]) | bent(events).map(stream) | torn(stream(events)))))


@pytest.mark.parametrize("api", REQUESTS)
@pytest.mark.parametrize(("lead", "end"), [("", "\r\n"), ("", "\r"), ("\ufeff", "\n"), (": ping\n\n", "\n")])
def test_each_form_of_a_stream_gives_the_served_usage(api, lead, end):
    usage = told(api, lead.encode() + stream(PROVIDERS[api].stream(SERVED), end)).usage
    assert (usage.input_tokens, usage.output_tokens) == (SERVED.usage.input, SERVED.usage.output)


def test_a_body_is_not_inflated_past_the_limit(monkeypatch):
    monkeypatch.setattr(calls, "MAX_RECORDED_BYTES", 2**20)
    packed = gzip.compress(b" " * 2**22 + b'{"usage": {"input_tokens": 1}}')
    with pytest.raises(TooLarge):
        calls._prompt(exchange(formats.RESPONSES, packed, coding="gzip"))
    assert calls._answer(exchange(formats.RESPONSES, reply=packed, coding="gzip")).fields == {}


SOURCE = b"".join(b"value_%d = compute(%d, 'of a line')\n" % (number, number) for number in range(6))
LISTING = b"".join(b"a.py:%d:%b\n" % pair for pair in enumerate(SOURCE.splitlines(), 1))


@given(torn(SOURCE), torn(SOURCE + LISTING), st.text("a.py*[]/ \\'", max_size=12))
def test_only_lines_that_a_text_has_are_claimed(file, shown, argument):
    (names := Names(["/repo"])).add(["a.py"])
    case = Case(formats.Piece("tool", text := shown.decode(errors="replace"), "1", (argument,)), names)
    case.consider([Version("a.py", "", file)])
    assert all(line in text for stretch in case.proven for line in stretch.lines)


def answers(write):
    """The response ids of the exposures that a folder of logs leads to. Only our own errors may be losses."""
    exposer = Mock()
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder))
        LogReader(Path(folder), exposer).stop()
        assert not any(path.is_file() and path.stat().st_size for path in Path(folder).rglob("*"))
    assert all(isinstance(call.args[0], GitPlusError) for call in exposer.lose.call_args_list)
    return [call.args[1].response_id for call in exposer.write.call_args_list if call.args[1:]]


@given(
    bent_lines([REQUESTS[formats.ANTHROPIC] | {"metadata": {"user_id": '{"session_id": "c"}'}}]),
    bent_lines([{"request_file": "bad.request.json", "message_id": "msg_1"}]),
)
def test_claude_codes_log_goes_on_after_a_bad_request(request, index):
    def write(folder):
        (folder / "claude").mkdir()
        (folder / "claude/bad.request.json").write_bytes(request)
        (folder / "claude/index.jsonl").write_bytes(index + b"\n")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("OTEL_LOG_RAW_API_BODIES", f"file:{folder}/claude")
            logging_agent.claude("good", "a text", "msg_good")

    assert "msg_good" in answers(write)


def rollout(call):
    def event(kind, role, **told):
        named = {f"{role}_payload": {"raw_payload_id": f"{call} {role}"}}
        return {"wall_time_unix_ms": 1, "payload": {"type": kind, "inference_call_id": call, **named, **told}}

    parts = {"parts": [{"raw_payload_id": f"{call} request"}]}
    return [
        event("protocol_event_observed", "event", event_type="turn_started"),
        event("inference_started", "request", thread_id=call, codex_turn_id="1", prepared_prompt_payload=parts),
        event("inference_completed", "response", response_id=f"resp_{call}"),
    ]


def shard(call, body):
    names = [f"{call} {role}".encode() for role in ("event", "request", "response")]
    return zstd.compress(
        b"".join(len(n).to_bytes(2, "little") + len(body).to_bytes(8, "little") + n + body for n in names)
    )


BODY = {"turn_id": "1", "model_context_window": 9, "token_usage": {"input_tokens": 1}}


@given(bent_lines(rollout("bad")), bent_lines([BODY]).map(lambda body: shard("bad", body)) | torn(shard("bad", b"{}")))
def test_codexs_log_goes_on_after_a_bad_event(events, payloads):
    def write(folder):
        (folder / "codex/1/payloads").mkdir(parents=True)
        (folder / "codex/1/trace.jsonl").write_bytes(events + b"\n" + as_lines(rollout("good")))
        (folder / "codex/1/payloads/1.zst").write_bytes(payloads)
        (folder / "codex/1/payloads/2.zst").write_bytes(shard("good", as_lines([BODY])))

    assert "resp_good" in answers(write)


@pytest.fixture(scope="module")
def tap():
    """Its client reaches no network: it only notes the URLs that it is asked for."""
    asked, interval, (listener, url) = [], sys.getswitchinterval(), listen()

    async def provider(request):
        asked.append(request.url)
        return httpx2.Response(200, stream=httpx2.ByteStream(b"{}"))

    routes = Routes(url)
    base = urlsplit(routes.to("http://provider.invalid/gateway"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(server, "upstream_client", lambda: httpx2.AsyncClient(transport=httpx2.MockTransport(provider)))
        running = server.Tap(listener, routes.upstreams)
    yield base, asked
    running.stop()
    sys.setswitchinterval(interval)


@given(
    st.lists(st.sampled_from([*"/?#@:%\\[é\x7f", "..", "%2e", "/messages"]), max_size=5).map("".join),
    st.just(b"Content-Length: 2\r\n") | torn(b"Content-Length: 2\r\nConnection: x\r\nX: 1\r\n"),
)
@example("/" + "a" * 65_500, b"")
def test_the_tap_passes_a_request_to_its_provider_or_refuses_it(tap, rest, headers):
    base, asked = tap
    with socket.create_connection((base.hostname, base.port), timeout=30) as client:
        head = f"POST {base.path}/{rest} HTTP/1.1\r\nHost: tap\r\nConnection: close\r\n".encode()
        client.sendall(head + headers + b"\r\n{}\r\n\r\n" + b" " * 10)
        client.settimeout(30 if headers == b"Content-Length: 2\r\n" else 0.2)  # Torn ones may promise a longer body.
        try:
            status = client.recv(12)[9:]
        except (TimeoutError, ConnectionResetError):
            status = b"400" if client.gettimeout() < 1 else b""
    assert status == b"200" or status.startswith(b"4")
    assert {url.host for url in asked} <= {"provider.invalid"}
