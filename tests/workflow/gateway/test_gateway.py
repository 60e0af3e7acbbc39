import json
import signal
import subprocess
import sys
from itertools import pairwise
from types import SimpleNamespace

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitplus.workflow.gateway.body import Body
from gitplus.workflow.gateway.calls import Tracer
from gitplus.workflow.gateway.messages import Frame
from gitplus.workflow.runtime.context import Context
from tests.workflow.gateway.support import PLAIN_SERVER, call, request, serving
from tests.workflow.support import SECRET, SPAN, TRACE, Job, decoded, endpoints, in_file

PARENT = f"00-{TRACE}-{SPAN}-01"
SECRETS = [
    "ghp_" + "a1B2" * 9,
    "Bearer " + "q7Zx" * 8,
    "password=made-up-hunter22",
    "postgres://app:made-up-pass@db.invalid/app",
    "-----BEGIN OPENSSH PRIVATE KEY-----\nbWFkZS11cA==\n-----END OPENSSH PRIVATE KEY-----",
    SECRET,
]


def through(sandbox, lines, env=None, status=0):
    done = sandbox.gitplus("mcp", "--", *PLAIN_SERVER, sandbox.repo, stdin=lines, env=env, status=status)
    return done, (sandbox.repo / "received").read_bytes().decode(errors="surrogateescape")


def to(backend):
    return {"OTEL_EXPORTER_OTLP_ENDPOINT": backend.url}


def test_all_but_requests_pass_byte_for_byte(sandbox, backend):
    lines = '{ "method" : "notifications/x",  "params": {"n": 1e400}}\r\n\nnot json \udcff\n{"id":1,"result":{}}\n'
    lines += '{"id":2,"method":"odd","params":[1]}\n' + "[" * 100_000 + "\nno end"
    assert through(sandbox, lines, to(backend))[1] == lines


def test_with_nowhere_to_send_spans_nothing_changes(sandbox):
    done, received = through(sandbox, call(1, text="hi"))
    assert (received, done.stderr) == (call(1, text="hi"), "")


def test_the_servers_status_is_ours_and_open_calls_end(sandbox, backend):
    through(sandbox, request(1, "exit"), to(backend), status=7)
    assert {span.told["error.type"] for span in decoded(backend.requests)} == {"connection_closed"}
    assert "Cannot start" in sandbox.gitplus("mcp", "--", "./absent", status=127).stderr


def test_a_signal_reaches_the_server_and_spans_are_flushed(sandbox, backend):
    with sandbox.start("git+", "mcp", *PLAIN_SERVER, env=to(backend), stdin=subprocess.PIPE) as gateway:
        print(call(1), end="", file=gateway.stdin, flush=True)
        gateway.stdout.readline()
        gateway.terminate()
        assert gateway.wait(60) == 128 + signal.SIGTERM
    assert len(backend.spans) == 3


def test_a_closed_port_is_a_warning(sandbox, down):
    done, _ = through(sandbox, call(1), {"OTEL_EXPORTER_OTLP_ENDPOINT": down})
    assert "result" in json.loads(done.stdout)
    assert "did not reach" in done.stderr


def test_the_clients_context_is_the_parent_and_its_sampling_is_honoured(sandbox, backend):
    metas = [{"traceparent": one, "tracestate": "a=b"} for one in (PARENT, PARENT[:-1] + "0", "CANARY")]
    done, received = through(sandbox, "".join(map(call, (1, 2, 3), metas)), to(backend))
    kept, unsampled, fresh = (json.loads(line)["params"]["_meta"] for line in received.splitlines())
    assert (kept["traceparent"][:35], kept["tracestate"], unsampled["traceparent"][-2:]) == (PARENT[:35], "a=b", "00")
    assert list(fresh) == ["traceparent"]
    roots = {s.told["jsonrpc.request.id"]: s.parent for s in decoded(backend.requests) if s.name == "gateway.request"}
    assert roots == {"1": SPAN, "3": ""}
    assert "gh_aw.context.invalid" in done.stderr
    assert "CANARY" not in done.stderr


def test_in_a_job_spans_wait_for_its_last_step_in_its_one_trace(sandbox, backend):
    job = Job(sandbox, trusted=endpoints((backend.url, f"Authorization=Bearer {SECRET}"))).setup()
    done, _ = through(sandbox, call(1, {"traceparent": PARENT}), job.env)
    assert json.loads(done.stdout)["id"] == 1
    spans = job.conclude().spans
    assert {span.trace for span in decoded(backend.requests)} == {spans["gh-aw.agent.setup"].trace}
    assert {span.name for span in backend.spans} == set(spans) > {"mcp.tool_call"}
    assert spans["gateway.request"].raw.links[0].span_id.hex() == SPAN
    sandbox.gitplus("workflow", "validate", job.artifact / "otel.jsonl")


def test_under_a_jobs_agent_all_three_spans_are_sent_on(sandbox, backend):
    job = Job(sandbox, trusted=endpoints(backend.url)).setup()
    (sandbox.repo / "calls").write_text(call(1))
    script = 'env -i PATH="$PATH" git+ mcp "$@" < calls'
    job.run("git+", "workflow", "job", "agent", "--", "sh", "-c", script, "sh", *PLAIN_SERVER)
    spans = job.conclude().spans
    chain = [
        spans[name] for name in ("gh-aw.agent.agent", "gateway.request", "mcp.tool_call", "gateway.backend.execute")
    ]
    assert [(span.trace, span.parent) for span in chain[1:]] == [(span.trace, span.id) for span in chain[:-1]]
    assert chain[-1].told["jsonrpc.request.id"] == "1"


def test_an_endpoint_without_headers_is_dropped_under_ignore(sandbox, backend):
    through(sandbox, call(1), endpoints(backend.url) | {"GH_AW_OTLP_IF_MISSING": "ignore"})
    assert not backend.requests


def test_no_secret_is_exported_mirrored_or_inherited(sandbox, backend):
    job = Job(sandbox, **endpoints((backend.url, f"Authorization=Bearer {SECRET}")), OWN_KEY="the-servers-own")
    job.env |= {"OTEL_EXPORTER_OTLP_TRACES_HEADERS": f"k={SECRET}", "GITPLUS_OTLP_TOKEN": SECRET}
    lines = [call(one, {"callId": one}, name=one, text=one) + request(f"{one} 2", one, text=one) for one in SECRETS]
    done, _ = through(sandbox, "".join(lines), job.env)
    assert len([json.loads(line) for line in done.stdout.splitlines()]) == 2 * len(SECRETS)
    assert len(in_file(job.mirror)) == len(backend.spans) == 5 * len(SECRETS)
    inherited = (sandbox.repo / "environ").read_text()
    told = b"".join(one.body for one in backend.requests).decode() + job.mirror.read_text() + done.stderr + inherited
    assert not [part for part in ("a1B2", "q7Zx", "hunter22", "made-up-pass", "bWFkZS11cA", SECRET) if part in told]
    assert "the-servers-own" in inherited


@pytest.mark.parametrize("start", ["", 'env -i PATH="$PATH"'], ids=["inherited", "bare"])
def test_under_run_each_call_is_recorded_and_the_server_gets_no_token(sandbox, tmp_path, start):
    lines = call(1, text="CANARY") + call(2, name=SECRETS[0]) + request(3, "tools/list")
    script = f'echo "$OTEL_EXPORTER_OTLP_HEADERS" >&2; {start} git+ mcp -- "$@"'
    done = sandbox.gitplus("run", "--", "sh", "-c", script, "sh", *PLAIN_SERVER, tmp_path, stdin=lines)
    assert [one["tool"]["name"] for one in sandbox.audit()["operations"]] == ["echo", "[redacted]"]
    inherited = (tmp_path / "environ").read_text()
    assert done.stderr.partition("Bearer ")[2][:32] not in inherited
    assert "GITPLUS_RUN" not in inherited
    assert "/gitplus-" not in json.loads(inherited)["PATH"]
    assert not sandbox.holds("CANARY")
    assert not sandbox.holds(SECRETS[0])


@pytest.mark.parametrize(
    ("answer", "said", "error"),
    [
        ((401, {}, {"error": "invalid_token"}), "HTTP 401", "401"),
        ((429, {}, ""), "HTTP 429", "429"),
        ((400, {}, {"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": "no"}}), "no", "-32600"),
        ((200, {"content-type": "text/event-stream"}, ""), "without an answer", "connection_closed"),
    ],
)
def test_every_request_is_answered_when_the_server_fails(sandbox, backend, scripted, answer, said, error):
    done = sandbox.gitplus("mcp", "--url", scripted(lambda *_: answer), stdin=call("a"), env=to(backend))
    reply = json.loads(done.stdout)
    assert reply["id"] == "a"
    assert said in reply["error"]["message"]
    assert {span.told["error.type"] for span in decoded(backend.requests)} == {error}


def test_a_server_that_is_down(sandbox, down):
    assert (
        "did not answer" in json.loads(sandbox.gitplus("mcp", "--url", down, stdin=call(1)).stdout)["error"]["message"]
    )


def test_a_redirect_is_followed_only_within_the_origin(sandbox, scripted):
    heard = []
    other = scripted(lambda *request: heard.append(request) or (200, {}, {}))
    answers = {"/a": (307, {"location": "/b"}, ""), "/b": (200, {}, {"jsonrpc": "2.0", "id": 1, "result": {}})}
    url = scripted(lambda path, *_: answers.get(path, (307, {"location": other}, "")))
    assert "result" in json.loads(sandbox.gitplus("mcp", "--url", f"{url}/a", stdin=call(1)).stdout)
    assert "HTTP 307" in sandbox.gitplus("mcp", "--url", url, "--header", "k: v", stdin=call(1)).stdout
    assert not heard


def test_a_stream_that_ends_early_is_resumed(sandbox, backend, scripted):
    def answer(path, headers, body):
        reply = 'data: {"jsonrpc": "2.0", "id": 1, "result": {}}' if headers["last-event-id"] == "e1" else "id: e1"
        return 200, {"content-type": "text/event-stream"}, f"retry: 1\n{reply}\n\n".encode()

    assert "result" in json.loads(
        sandbox.gitplus("mcp", "--url", scripted(answer), stdin=call(1), env=to(backend)).stdout
    )
    assert not [span for span in backend.spans if span.status.code]


def test_the_listener_serves_only_this_machine(sandbox, scripted):
    url = scripted(lambda *_: (202, {}, ""))
    with serving(sandbox, "git+", "mcp", "--url", url, "--port", "0") as ours, httpx2.Client(trust_env=False) as client:
        tries = ({}, {"origin": "http://localhost:3000"}, {"origin": "https://example.invalid"}, {"host": "x.invalid"})
        assert [client.post(ours, headers=headers).status_code for headers in tries] == [202, 202, 403, 403]
        assert client.post(f"{ours}/other").status_code == 404


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "either"),
        (["--port", "0", "cat"], "go with --url"),
        (["--url", "nonsense"], "not an http"),
        (["--url", "{down}", "--header", "CANARY"], "Name: value"),
        (["--url", "{down}", "--header", "k: ${{UNSET}}"], "not set"),
        (["--url", "{down}", "--header", "k: ${{OTEL_EXPORTER_OTLP_HEADERS}}"], "exporter's credential"),
    ],
)
def test_wrong_use(sandbox, down, arguments, said):
    done = sandbox.gitplus("mcp", *(argument.format(down=down) for argument in arguments), status=2)
    assert said in done.stderr
    assert "CANARY" not in done.stderr


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@given(VALUES, st.booleans())
def test_a_request_gains_its_context_and_nothing_else(arguments, batched):
    sent = json.loads(call(1, {"progressToken": 5}, value=arguments))
    frame = Frame(json.dumps([sent, {"method": "n"}] if batched else sent).encode())
    (started,) = Tracer(Context(TRACE, SPAN), lambda _: None).from_client(frame)
    sent["params"]["_meta"]["traceparent"] = started.outbound.traceparent
    assert json.loads(frame.encode()) == ([sent, {"method": "n"}] if batched else sent)


@given(st.sampled_from([b"\n", b"\r\n", b"\r"]), st.lists(st.integers(0, 90)))
def test_events_are_found_however_they_are_cut(end, cuts):
    stream = b"\xef\xbb\xbfdata: {\ndata:}\n\n: ping\n\nevent: other\ndata: 1\n\nid: 7\ndata: 2\n\n".replace(b"\n", end)
    body, places = Body(SimpleNamespace(headers={"content-type": "text/event-stream"})), [0, *sorted(cuts), sys.maxsize]
    found = [data for start, stop in pairwise(places) for data in body.feed(stream[start:stop])]
    assert (found, body.last_event) == ([b"{\n}", b"2"], "7")
