import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from gitplus.otlp.request import MAX_BODY_BYTES
from tests.support import otlp
from tests.support.projected import token_pairs

JSON = {"Content-Type": "application/json"}
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture
def server(sandbox):
    with otlp.Server(sandbox, "--session", "s", "--unsampled") as running:
        yield running


def commits(sandbox):
    return int(sandbox.git("rev-list", "--count", "refs/hub/trace/s"))


def test_one_span_in_every_form_is_one_record_with_exact_numbers(sandbox, server):
    span = otlp.chat(42, 7)
    request = otlp.traces(span)
    as_json, as_protobuf = otlp.as_json(request), otlp.as_protobuf(request)
    numeric = as_json.replace(b'"42"', b"42").replace(
        f'"{span["endTimeUnixNano"]}"'.encode(), span["endTimeUnixNano"].encode()
    )
    forms = [
        (numeric, JSON),
        (as_json, {"Content-Type": "Application/JSON; charset=utf-8"}),
        (as_json.replace(otlp.TRACE.encode(), otlp.TRACE.upper().encode()), JSON),
        (as_protobuf, {}),
        (gzip.compress(as_protobuf), GZIP),
        (iter([as_json[:50], as_json[50:]]), JSON),
    ]
    for body, headers in forms:
        assert server.post(body, headers=headers)[0] == 200
    assert commits(sandbox) == 1
    [invocation] = sandbox.audit()["invocations"]
    assert invocation["runtime"]["usage"] == {"source": "provider", "inputTokens": 42, "outputTokens": 7}
    assert invocation["runtime"]["timing"] == {
        "startUnixNano": int(span["startTimeUnixNano"]),
        "endUnixNano": int(span["endTimeUnixNano"]),
        "latencyMs": 1000,
    }


@pytest.mark.parametrize("index", ["kept", "deleted", "corrupt"])
def test_a_batch_sent_again_after_a_restart_adds_nothing(sandbox, index):
    root = otlp.span("request")
    batch = otlp.traces(otlp.chat(parent=root), otlp.tool("read", parent=root), otlp.tool("grep"), otlp.chat(-1), root)
    with otlp.Server(sandbox, "--session", "s") as server:
        server.send(batch)
    before = commits(sandbox)
    [file] = (sandbox.repo / ".git/gitplus").glob("seen-*.sqlite")
    if index == "deleted":
        file.unlink()
    elif index == "corrupt":
        file.write_bytes(b"not a database" * 100)
    with otlp.Server(sandbox, "--session", "s") as server:
        server.send(batch)
    assert commits(sandbox) == before


def test_a_rewound_ref_takes_a_resent_span_again(sandbox, server):
    first, second = otlp.traces(otlp.chat(1)), otlp.traces(otlp.chat(2))
    server.send(first, second)
    sandbox.git("update-ref", "refs/hub/trace/s", "refs/hub/trace/s^")
    server.send(second)
    assert token_pairs(sandbox.audit()) == [(1, 10), (2, 10)]


def test_a_log_adds_a_record_only_if_it_brings_new_facts(sandbox, server):
    span = otlp.chat(5, 6)
    told = {"gen_ai.usage.input_tokens": 5, "gen_ai.usage.output_tokens": 6}
    details = "gen_ai.client.inference.operation.details"
    server.send(otlp.traces(span), otlp.logs(otlp.log(details, told, inside=span)))
    assert commits(sandbox) == 1
    server.send(otlp.logs(otlp.log(details, told | {"gen_ai.response.id": "resp_1"}, inside=span)))
    [invocation] = sandbox.audit()["invocations"]
    assert (len(invocation["records"]), invocation["runtime"]["response"]) == (2, {"id": "resp_1"})
    assert sandbox.audit(invocation["records"][1])["invocations"] == [invocation]


BROKEN = {
    "short id": {"spanId": "abcd"},
    "zero id": {"traceId": "0" * 32},
    "id that is not hex": {"traceId": "S/kvNXezTaajzpKdDg5HNg=="},
    "attributes of the wrong type": {"attributes": "none"},
    "negative count": {"attributes": otlp.chat(-5)["attributes"]},
    "count that is a word": {"attributes": otlp.chat("many")["attributes"]},
    "count that is a fraction": {"attributes": otlp.chat(1.5)["attributes"]},
    "count past 2^53": {"attributes": otlp.chat(2**60)["attributes"]},
}


def test_a_broken_span_is_named_in_a_partial_success_and_costs_only_itself(sandbox, server):
    for fault in BROKEN.values():
        spans = otlp.chat(), otlp.chat(at=-7 * 86400), otlp.chat(kind=None), otlp.chat() | fault
        status, body, _ = server.post(otlp.traces(*spans))
        partial = json.loads(body)["partialSuccess"]
        assert (status, partial["rejectedSpans"]) == (200, "1")
        assert partial["errorMessage"]
    answer = server.post(otlp.as_protobuf(otlp.traces(otlp.chat(-1))))[1]
    assert ExportTraceServiceResponse.FromString(answer).partial_success.rejected_spans == 1
    server.stop()
    audit = sandbox.audit()
    assert (len(audit["invocations"]), audit["coverage"]) == (3 * len(BROKEN), "degraded")
    assert f"{len(BROKEN) + 1} signals dropped or rejected." in audit["coverageReasons"]


def test_unreadable_requests_get_a_status_and_a_reason_and_weaken_coverage(sandbox, server):
    good = otlp.as_protobuf(otlp.traces(otlp.chat()))
    deep = b'{"resourceSpans": [{"x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}]}"
    refusals = [
        (gzip.compress(good)[:-9], GZIP, 400, "gzip"),
        (good[:-3], {}, 400, "protobuf"),
        (gzip.compress(bytes(MAX_BODY_BYTES + 1), 1), GZIP, 413, "64 MiB"),
        (b"", {"Content-Length": str(MAX_BODY_BYTES + 1)}, 413, "64 MiB"),
        (good, {"Content-Encoding": "br"}, 415, "encoding"),
        (good, {"Content-Type": "text/plain"}, 415, "content type"),
        (good, JSON, 400, "JSON"),
        (b'{"resourceSpans": 3}', JSON, 400, "resourceSpans"),
        (b'{"resource_spans": []}', JSON, 400, "resourceSpans"),
        (deep, JSON, 400, "nested"),
    ]
    for body, headers, expected, reason in refusals:
        status, answer, sent = server.post(body, headers=headers)
        is_json = sent["Content-Type"] == "application/json"
        assert status == expected
        assert reason in (json.loads(answer)["message"] if is_json else Status.FromString(answer).message)
    assert server.post(good)[0] == 200
    server.stop()
    audit = sandbox.audit()
    assert (len(audit["invocations"]), audit["coverage"]) == (1, "degraded")


def test_huge_deep_or_cut_values_in_a_span_do_not_cost_the_call(sandbox, server):
    nested = {"stringValue": "x"}
    for _ in range(40):
        nested = {"kvlistValue": {"values": [{"key": "k", "value": {"arrayValue": {"values": [nested]}}}]}}
    told = {"gen_ai.input.messages": nested, "prompt": "half an emoji \ud83d", "gen_ai.response.model": "m" * 2**22}
    server.send(otlp.traces(otlp.chat(told=told)))
    assert sandbox.audit()["invocations"][0]["runtime"]["model"] == {"provider": "openai", "requested": "gpt-4o"}


def test_the_token_is_needed_and_strangers_leave_no_mark(sandbox, server):
    request = otlp.traces(otlp.chat())
    assert [server.post(request, token=token)[0] for token in (None, "wrong", otlp.TOKEN[:-1])] == [401] * 3
    assert server.post(request, token=None, path="/t/wrong/v1/traces")[0] == 401
    assert (server.post(b"", path="/v1/other")[0], server.post(None, method="GET")[0]) == (404, 405)
    assert sandbox.git("for-each-ref", "refs/hub") == ""
    assert server.post(request, token=None, path=f"/t/{otlp.TOKEN}/v1/traces")[0] == 200
    server.stop()
    assert sandbox.audit()["coverage"] == "complete"


def test_metrics_are_accepted_and_make_no_invocation(sandbox, server):
    point = {"attributes": otlp.chat()["attributes"], "count": "1", "sum": 100}
    metric = {"name": "gen_ai.client.token.usage", "histogram": {"dataPoints": [point]}}
    body = otlp.as_json({"resourceMetrics": [{"scopeMetrics": [{"metrics": [metric]}]}]})
    assert server.post(body, path="/v1/metrics", headers=JSON)[:2] == (200, b"{}")
    assert server.post(b"", path="/v1/metrics")[:2] == (200, b"")
    assert sandbox.git("for-each-ref", "refs/hub") == ""


def test_a_stalled_sender_holds_up_nobody(sandbox, server):
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port)) as stalled, ThreadPoolExecutor(8) as pool:
        head = (
            f"POST /t/{otlp.TOKEN}/v1/traces HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n{{"
        )
        stalled.sendall(head.encode())
        list(pool.map(server.send, [otlp.traces(otlp.chat()) for _ in range(40)]))
    assert len(sandbox.audit()["invocations"]) == 40
