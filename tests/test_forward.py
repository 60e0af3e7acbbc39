"""What the user's own backend gets while a run has taken over the endpoint."""

import datetime
import ipaddress
import json
import random
import socket
from contextlib import closing
from pathlib import Path

import grpc
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from gitplus.capture.forward import Forwarder, backlog
from gitplus.capture.harness import Endpoint, wire
from gitplus.otlp.destination import Destination
from gitplus.otlp.export import Exporter
from gitplus.otlp.recode import recode
from gitplus.otlp.request import Request
from tests import otlp_backend
from tests.support import otlp

TRACE = "0af7651916cd43dd8448eb211c80319c"


def spans(*trace_ids, service="shop", scope="shop.web"):
    items = [
        {"traceId": trace, "spanId": "b7ad6b7169203331", "name": scope, "kind": 3} for trace in trace_ids or [TRACE]
    ]
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}
    document = {"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": {"name": scope}, "spans": items}]}]}
    return Request("traces", "json", json.dumps(document, indent=1).encode())


LOGS = Request("logs", "json", b'{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"eventName": "seen"}]}]}]}')


@pytest.fixture
def forwarder(tmp_path):
    """Takes the user's `OTEL_EXPORTER_OTLP_*` variables by their endings, and others by their full names."""

    def start(environ=None, **exporter):
        environ = {f"OTEL_EXPORTER_OTLP_{name.upper()}": str(value) for name, value in exporter.items()} | (
            environ or {}
        )
        environ |= {"HOME": str(tmp_path), "PATH": str(tmp_path)}
        return Forwarder(wire(["agent"], environ, Endpoint("http://127.0.0.1:1", "ours"), tmp_path).backend)

    return start


def forward(forwarder, *requests):
    for request in requests:
        forwarder.offer(request)
    return forwarder.close(60)


@pytest.fixture
def http():
    with otlp_backend.over_http() as inbox:
        yield inbox


@pytest.fixture
def tls(tmp_path):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=backend")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (tmp_path / "cert.pem").write_bytes(certificate.public_bytes(pem))
    (tmp_path / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return tmp_path / "cert.pem", tmp_path / "key.pem"


def test_a_request_arrives_byte_for_byte_with_the_users_headers(forwarder, http):
    sent = [spans(), recode(spans(), "protobuf"), LOGS]
    assert forward(forwarder(endpoint=f"{http.url}/otlp/", headers="X-Key=a%20b=", compression="gzip"), *sent) == []
    assert http.requests == sent
    assert [delivery.path for delivery in http.deliveries] == ["/otlp/v1/traces", "/otlp/v1/traces", "/otlp/v1/logs"]
    headers = http.deliveries[0].headers
    assert (headers["x-key"], headers["content-encoding"], "authorization" in headers) == ("a b=", "gzip", False)


def test_a_signals_own_variables_win_and_other_signals_go_nowhere(forwarder, http):
    forward(forwarder(traces_endpoint=f"{http.url}/my/traces", headers="a=1", traces_headers="b=2"), spans(), LOGS)
    (delivery,) = http.deliveries
    assert (delivery.path, delivery.headers["b"], "a" in delivery.headers) == ("/my/traces", "2", False)


@pytest.mark.parametrize(
    ("environ", "signals"),
    [
        ({"OTEL_LOGS_EXPORTER": "none"}, {"traces"}),
        ({"OTEL_TRACES_EXPORTER": "console"}, {"logs"}),
        ({"OTEL_TRACES_EXPORTER": "console,otlp"}, {"logs", "traces"}),
        ({"OTEL_SDK_DISABLED": "true"}, set()),
        ({"OTEL_TRACES_SAMPLER": "always_off"}, {"logs"}),
    ],
)
def test_a_signal_that_was_off_stays_off(forwarder, http, environ, signals):
    assert forward(forwarder(environ, endpoint=http.url), spans(), LOGS) == []
    assert http.signals == signals


@pytest.mark.parametrize(
    ("service", "scope"),
    [("claude-code", "x"), ("renamed", "com.anthropic.claude_code.tracing"), ("codex_exec", "x"), ("x", "gemini-cli")],
)
def test_an_agent_that_only_we_switched_on_is_not_forwarded(forwarder, http, service, scope):
    forward(forwarder(endpoint=http.url), spans(service=service, scope=scope), spans())
    assert http.requests == [spans()]


@pytest.mark.parametrize("asked", [False, True])
def test_opencodes_prompts_go_only_to_those_who_asked(forwarder, http, asked):
    environ = {"OPENCODE_CONFIG_CONTENT": json.dumps({"experimental": {"openTelemetry": asked}})}
    recorded = sorted((Path(__file__).parent / "fixtures" / "opencode").glob("*.traces.json"))
    forward(forwarder(environ, endpoint=http.url), *(Request("traces", "json", path.read_bytes()) for path in recorded))
    assert http.spans
    assert any(pair.key.startswith("ai.prompt") for span in http.spans for pair in span.attributes) == asked


def test_the_users_ratio_keeps_whole_traces(forwarder, http):
    dice = random.Random(1)
    traces = [dice.randbytes(16).hex() for _ in range(1000)]
    environ = {"OTEL_TRACES_SAMPLER": "parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.25"}
    forward(forwarder(environ, endpoint=http.url), spans(*traces), recode(spans(*traces), "protobuf"))
    kept = [span.trace_id.hex() for span in http.spans]
    assert 200 < len(set(kept)) < 300
    assert set(kept) < set(traces)
    assert len(kept) == 2 * len(set(kept))


@pytest.mark.parametrize(
    ("sampler", "flags", "kept"),
    [("", "00", ["f" * 32]), ("always_on", "00", [TRACE, "f" * 32]), ("parentbased_always_off", "01", [TRACE])],
)
def test_an_inherited_decision_applies_to_its_trace(forwarder, http, sampler, flags, kept):
    environ = {"OTEL_TRACES_SAMPLER": sampler, "TRACEPARENT": f"00-{TRACE}-b7ad6b7169203331-{flags}"}
    forward(forwarder(environ, endpoint=http.url), spans(TRACE, "f" * 32))
    assert [span.trace_id.hex() for span in http.spans] == kept


def test_grpc_when_the_user_chose_it_or_the_producer_did(forwarder):
    binary = Request("traces", "protobuf", recode(spans(), "protobuf").body, over_grpc=True)
    with otlp_backend.over_grpc() as inbox:
        inbox.refusals.append(grpc.StatusCode.UNAVAILABLE)
        assert forward(forwarder(endpoint=inbox.url, protocol="grpc", headers="X-Key=k"), spans()) == []
        assert forward(forwarder(endpoint=inbox.url.removeprefix("http://"), insecure="true"), binary) == []
    assert inbox.requests == [binary, binary]
    assert inbox.deliveries[0].headers["x-key"] == "k"


@pytest.mark.parametrize(
    ("serve", "protocol"), [(otlp_backend.over_http, "http/json"), (otlp_backend.over_grpc, "grpc")]
)
def test_mutual_tls(forwarder, tls, serve, protocol):
    client = {"protocol": protocol, "client_certificate": tls[0], "client_key": tls[1]}
    with serve(tls) as inbox:
        assert forward(forwarder(endpoint=inbox.url, certificate=tls[0], **client), spans()) == []
        assert len(forward(forwarder(endpoint=inbox.url, **client), spans())) == 1, "an unknown authority is refused"
    assert len(inbox.spans) == 1


def test_overload_is_retried(forwarder, http):
    http.refusals += [429, 503]
    assert forward(forwarder(endpoint=http.url), spans()) == []
    assert http.requests == [spans()]


@pytest.mark.parametrize("status", [400, 401, 302, 307])
def test_a_refusal_or_redirect_is_final_and_told_without_secrets(forwarder, http, status):
    http.refusals.append(status)
    url = http.url.replace("//", "//me:SECRET@") + "/SECRET"
    (notice,) = forward(forwarder(endpoint=url, headers="x-key=SECRET"), spans(), LOGS)
    assert f"1 request did not reach your OTLP backend ({http.url.removeprefix('http://')}: HTTP {status})" in notice
    assert http.requests == [LOGS]
    assert http.deliveries[0].headers["authorization"] == "Basic bWU6U0VDUkVU"


def test_a_closed_port_is_told_once(forwarder):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        (notice,) = forward(forwarder(endpoint=f"http://127.0.0.1:{unheard.getsockname()[1]}"), *[spans()] * 20)
    assert "20 requests" in notice
    assert "refused" in notice


@pytest.mark.parametrize(
    "setting", [{"endpoint": "file:///etc/hosts"}, {"certificate": "/nowhere.pem"}, {"headers": "a=%0Ab"}]
)
def test_unusable_settings_are_told(forwarder, http, setting):
    (notice,) = forward(forwarder(**{"endpoint": http.url, **setting}), spans())
    assert "address" in notice
    assert http.requests == []


def test_a_broken_request_costs_no_other(forwarder, http):
    (notice,) = forward(forwarder(endpoint=http.url), Request("traces", "protobuf", b"\xff"), spans())
    assert "not a valid OTLP traces request" in notice
    assert http.requests == [spans()]


def test_a_backend_that_hangs_holds_up_nothing(forwarder, http, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_BYTES", 10_000)
    http.open.clear()
    hanging = forwarder(endpoint=http.url)
    for _ in range(1000):
        hanging.offer(spans())
    assert http.knocked.wait(60)
    (notice,) = hanging.close(0)
    assert "1,000 requests did not reach your OTLP backend (it was too slow)" in notice


def test_a_backlog_is_sent_in_few_requests(forwarder, http, monkeypatch):
    monkeypatch.setattr(backlog, "LATE_SECONDS", -1)
    http.open.clear()
    slow = forwarder(endpoint=http.url)
    slow.offer(LOGS)
    assert http.knocked.wait(60)
    traces = [f"{number:032x}" for number in range(1, 101)]
    for trace in traces:
        slow.offer(spans(trace))
        slow.offer(spans(service="claude-code"))
    http.open.set()
    assert slow.close(60) == []
    assert [span.trace_id.hex() for span in http.spans] == traces
    assert len(http.requests) == 2


def test_no_backend_is_no_work(forwarder):
    assert forward(forwarder(), spans()) == []


@pytest.mark.parametrize("protocol", ["http/protobuf", "http/json", "grpc"])
def test_a_partial_success_is_counted_and_no_proxy_gets_what_is_for_this_machine(sandbox, http, monkeypatch, protocol):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", http.url)
    request = Request("traces", "json", json.dumps(otlp.traces(otlp.chat(), otlp.chat(spanId="00"))).encode())
    with otlp.Server(sandbox) as server, closing(Exporter(Destination(server.url, protocol=protocol))) as exporter:
        assert exporter.send(request, {"authorization": f"Bearer {otlp.TOKEN}"}) == 1
    assert not http.knocked.is_set()
