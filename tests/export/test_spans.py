"""The OTLP export: its ids, parents and times, and sending it."""

import json

import pytest

import gitplus
from tests import otlp_backend
from tests.support import otlp


def spans_in(text):
    resources = [resource for line in text.splitlines() for resource in json.loads(line)["resourceSpans"]]
    return {span["spanId"]: span for resource in resources for span in resource["scopeSpans"][0]["spans"]}


def told(span):
    return {pair["key"]: next(iter(pair["value"].values())) for pair in span["attributes"]}


def exported(sandbox, *requests):
    sandbox.gitplus("ingest", "-", stdin="".join(json.dumps(request) + "\n" for request in requests))
    return spans_in(sandbox.gitplus("export", "--otlp").stdout)


def test_spans_keep_their_ids_parents_and_times_and_only_calls_have_tokens(sandbox):
    root = otlp.span("GET /secret-path", at=0, took=99)
    run = otlp.agent("planner", {"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10}, parent=root, at=1)
    call = otlp.chat(told={"gen_ai.input.messages": "zanzibar"}, parent=run, at=2)
    tool = otlp.tool("Bash", {"error.type": "Timeout"}, parent=call, at=3, status={"code": 2})
    inner, orphan = otlp.chat(7, 3, parent=tool, at=4), otlp.chat(parent=otlp.span(), at=50)
    found = exported(sandbox, otlp.traces(root, run, call, tool, inner, orphan))
    same = ("traceId", "parentSpanId", "startTimeUnixNano", "endTimeUnixNano", "kind")
    for span in (run, call, tool, orphan):
        assert [found[span["spanId"]][key] for key in same] == [span[key] for key in same]
    names = ["unrecorded", "invoke_agent planner", "chat gpt-4o", "execute_tool Bash", "chat gpt-4o", "chat gpt-4o"]
    assert [found.pop(span["spanId"])["name"] for span in (root, run, call, tool, inner, orphan)] == names
    assert found == {}
    found = spans_in(text := sandbox.gitplus("export", "--otlp").stdout)
    assert ("zanzibar" in text, "secret-path" in text) == (False, False)
    moved, filler, failed = (found[span["spanId"]] for span in (inner, root, tool))
    assert (moved["parentSpanId"], moved["links"][0]["spanId"]) == (run["spanId"], tool["spanId"])
    assert (filler["startTimeUnixNano"], filler["endTimeUnixNano"]) == (run[same[2]], inner[same[3]])
    assert (failed["status"], told(failed)["error.type"]) == ({"code": 2}, "Timeout")
    assert sum(int(told(span).get("gen_ai.usage.input_tokens", 0)) for span in found.values()) == 207


def test_what_was_no_span_gets_lasting_ids_under_its_session(sandbox):
    odd = {"transport": "hook", "traceId": "not hex", "spanId": "0" * 16, "parentSpanId": "0" * 16}
    calls = [{"type": "invocation-telemetry"}, {"type": "invocation-telemetry", "capture": odd}]
    sandbox.record(*calls, {"type": "tool-operation", "tool": {"name": "edit"}})
    first, second = (sandbox.gitplus("export", "--otlp").stdout for _ in range(2))
    assert first == second
    call, looped, tool, root = spans_in(first).values()
    assert (root["name"], call["parentSpanId"], tool["parentSpanId"]) == ("session s", root["spanId"], root["spanId"])
    assert "parentSpanId" not in looped
    assert all(int(looped[key], 16) and len(looped[key]) == size for key, size in (("traceId", 32), ("spanId", 16)))


def test_a_receiver_restores_the_sessions(every_case, sandbox):
    with otlp.Server(sandbox) as server:
        sent = ("export", "--endpoint", server.url, "--header", f"Authorization=Bearer {otlp.TOKEN}")
        for protocol in ("grpc", "http/protobuf"):
            assert "spans of 3 sessions" in every_case.gitplus(*sent, "--protocol", protocol).stderr
    assert gitplus.usage("session", repo=sandbox.repo).rows == gitplus.usage("session", repo=every_case.repo).rows


@pytest.mark.parametrize(("usual", "given"), [(None, True), ("{}/", True), ("https://other.example.invalid", False)])
def test_the_credentials_of_another_endpoint_are_not_sent(every_case, usual, given):
    with otlp_backend.over_http() as inbox:
        env = {
            "OTEL_EXPORTER_OTLP_HEADERS": "x-key=made-up",
            "OTEL_EXPORTER_OTLP_ENDPOINT": (usual or "").format(inbox.url),
        }
        every_case.gitplus("export", "--endpoint", f"{inbox.url}/v1/traces", env=env)
    [delivery] = inbox.deliveries
    assert (delivery.path, delivery.request.encoding, "x-key" in delivery.headers) == ("/v1/traces", "protobuf", given)


def test_a_refusal_is_a_failure_and_overload_is_waited_out(every_case):
    with otlp_backend.over_http() as inbox:
        inbox.refusals += [401, 503]
        address = inbox.url.replace("//", "//me:made-up@")
        said = every_case.gitplus("export", "--endpoint", address, status=1).stderr
        assert ("after 0 spans: HTTP 401" in said, "made-up" in said) == (True, False)
        said = every_case.gitplus("export", "--endpoint", address).stderr
        assert f"sent {len(inbox.spans)} spans" in said
