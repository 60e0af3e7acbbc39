"""`serve`: gRPC, TLS, tokens, and how a signal finds its session."""

import datetime
import ssl
import sys

import grpc
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from tests.support import otlp
from tests.support.projected import token_pairs

BEARER = [("authorization", f"Bearer {otlp.TOKEN}")]
TRACES = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
EXPORTING_PROGRAM = """
import importlib, sys
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
exporter = importlib.import_module(f"opentelemetry.exporter.otlp.proto.{sys.argv[1]}.trace_exporter").OTLPSpanExporter()
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(exporter))
told = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 12, "gen_ai.usage.output_tokens": 3}
provider.get_tracer("program").start_span("chat", attributes=told).end()
"""


def sessions(sandbox):
    return {entry["id"]: entry["usage"]["inputTokens"] for entry in sandbox.json("session", "list")["sessions"]}


@pytest.mark.parametrize("transport", ["grpc", "http"])
def test_a_real_exporter_of_either_transport_reaches_run(sandbox, transport):
    done = sandbox.gitplus("run", "--", sys.executable, "-c", EXPORTING_PROGRAM, transport)
    audit = sandbox.audit()
    assert (token_pairs(audit), audit["coverage"]) == ([(12, 3)], "complete")
    assert all(line.startswith("git+: ") for line in done.stderr.splitlines())


def test_the_printed_variables_are_all_that_a_sender_needs_and_hold_no_token(sandbox):
    server = sandbox.start("git+", "serve", "--port", "0")
    exports = server.stdout.readline() + server.stdout.readline()
    sandbox.run("sh", "-c", exports + '"$@"', "sh", sys.executable, "-c", EXPORTING_PROGRAM, "http")
    server.terminate()
    assert (sandbox.home / ".config/gitplus/token").read_text() not in exports + server.communicate()[1]
    assert (server.returncode, token_pairs(sandbox.audit())) == (0, [(12, 3)])


def test_grpc_answers_with_the_statuses_that_otlp_defines(sandbox):
    with otlp.Server(sandbox, "--session", "s") as server, grpc.insecure_channel(server.url[7:]) as channel:
        export = channel.unary_unary(TRACES)
        body = otlp.as_protobuf(otlp.traces(otlp.chat(), otlp.chat(-1)))
        answer = export(body, metadata=BEARER, compression=grpc.Compression.Gzip)
        assert ExportTraceServiceResponse.FromString(answer).partial_success.rejected_spans == 1
        for sent, metadata, code in ((body, [], "UNAUTHENTICATED"), (body[:-3], BEARER, "INVALID_ARGUMENT")):
            with pytest.raises(grpc.RpcError) as refused:
                export(sent, metadata=metadata)
            assert refused.value.code().name == code
        details = otlp.log("gen_ai.client.inference.operation.details", {"gen_ai.usage.input_tokens": 4})
        logs = channel.unary_unary("/opentelemetry.proto.collector.logs.v1.LogsService/Export")
        logs(otlp.as_protobuf(otlp.logs(details)), metadata=BEARER)
    assert token_pairs(sandbox.audit()) == [(4, 0), (100, 10)]


def test_another_address_needs_tls(sandbox):
    assert "needs TLS" in sandbox.gitplus("serve", "--host", "0.0.0.0", status=2).stderr


def test_tls_serves_both_transports(sandbox):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, now - datetime.timedelta(1), now + datetime.timedelta(1)
        )
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (sandbox.home / "cert.pem").write_bytes(certificate)
    (sandbox.home / "key.pem").write_bytes(secret)
    with otlp.Server(sandbox, "--session", "s", "--tls-cert", "../cert.pem", "--tls-key", "../key.pem") as server:
        url = server.url.replace("127.0.0.1", "localhost")
        context = ssl.create_default_context(cadata=certificate.decode())
        assert otlp.post(url, otlp.traces(otlp.chat(1)), context=context)[0] == 200
        with grpc.secure_channel(url.removeprefix("https://"), grpc.ssl_channel_credentials(certificate)) as channel:
            channel.unary_unary(TRACES)(otlp.as_protobuf(otlp.traces(otlp.chat(2))), metadata=BEARER)
    assert token_pairs(sandbox.audit()) == [(1, 10), (2, 10)]


def test_a_signal_finds_its_session_by_header_then_resource_then_service_and_day(sandbox):
    named = {"gitplus.session": "by-resource"}
    unroutable = otlp.traces(otlp.chat(4, told={"gen_ai.conversation.id": "other", "gitplus.session": "other"}))
    with otlp.Server(sandbox) as server:
        server.post(otlp.traces(otlp.chat(1), resource=named), headers={"gitplus-session": "by-header"})
        server.send(otlp.traces(otlp.chat(2), resource=named))
        server.post(unroutable, headers={"baggage": "gitplus.session=other"})
        assert server.post(otlp.traces(otlp.chat(8)), headers={"gitplus-session": "../heads/main"})[0] == 400
    with otlp.Server(sandbox) as server:
        server.send(unroutable)
    assert sessions(sandbox) == {"by-header": 1, "by-resource": 2, "test-agent-2027-01-02": 4}


def test_each_session_of_a_coding_agent_gets_one_of_its_own(sandbox):
    def call(session, tokens):
        return otlp.log("api_request", {"session.id": session, "input_tokens": tokens, "request_id": f"req_{tokens}"})

    with otlp.Server(sandbox) as server:
        server.send(otlp.logs(call("a", 1), call("b", 2), call("a", 4), scope="com.anthropic.claude_code.events"))
    assert sorted(sessions(sandbox).values()) == [2, 5]
