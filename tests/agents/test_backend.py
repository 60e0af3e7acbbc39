"""An agent that the user had pointed at a backend is recorded, and that backend gets what it got before."""

import json

import pytest

from tests import otlp_backend
from tests.agents.drivers import AGENTS, CANARY

pytestmark = [pytest.mark.agents, pytest.mark.parametrize("mode", ["run"], indirect=True)]


@pytest.fixture
def http():
    with otlp_backend.over_http() as inbox:
        yield inbox


@pytest.fixture
def grpc():
    with otlp_backend.over_grpc() as inbox:
        yield inbox


def authorizations(inbox):
    return {delivery.headers.get("authorization") for delivery in inbox.deliveries}


def holds_content(inbox):
    return any(f"{CANARY}-prompt".encode() in request.body for request in inbox.requests)


@pytest.mark.parametrize(
    ("name", "signals"),
    [
        ("claude", set()),
        ("codex", set()),
        ("gemini", set()),
        ("copilot", {"traces", "metrics"}),
        ("opencode", {"traces", "logs"}),
    ],
)
def test_the_standard_variables_bring_only_what_they_switch_on(flight, http, signals):
    flight.workspace.env |= {"OTEL_EXPORTER_OTLP_ENDPOINT": http.url, "NO_PROXY": "127.0.0.1"}
    flight.headless()
    flight.assert_recorded()
    assert http.signals == signals
    assert not holds_content(http)


@pytest.mark.parametrize("name", ["claude"])
def test_claudes_user_settings(flight, grpc):
    env = {
        "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
        "OTEL_LOGS_EXPORTER": "otlp",
        "OTEL_METRICS_EXPORTER": "otlp",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
        "OTEL_EXPORTER_OTLP_ENDPOINT": grpc.url,
        "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": grpc.url,
        "OTEL_EXPORTER_OTLP_LOGS_HEADERS": "Authorization=stale",
    }
    text = json.dumps({"env": env, "otelHeadersHelper": """echo '{"Authorization": "theirs"}'"""})
    path = flight.workspace.write(flight.workspace.home / ".claude" / "settings.json", text)
    flight.workspace.env["no_proxy"] = "127.0.0.1"
    flight.headless()
    flight.assert_recorded()
    assert (grpc.signals, authorizations(grpc)) == ({"logs", "metrics"}, {"theirs"})
    assert path.read_text() == text


@pytest.mark.parametrize("name", ["claude"])
def test_a_backend_that_a_wrapper_script_sets(flight, http):
    flight.workspace.env["NO_PROXY"] = "127.0.0.1"
    script = flight.script(
        "export CLAUDE_CODE_ENABLE_TELEMETRY=1 OTEL_LOGS_EXPORTER=otlp OTEL_EXPORTER_OTLP_PROTOCOL=http/json",
        f"export OTEL_EXPORTER_OTLP_ENDPOINT={http.url} OTEL_EXPORTER_OTLP_HEADERS=Authorization=theirs",
        'exec claude "$@"',
    )
    flight.run(script, *AGENTS["claude"].headless)
    flight.assert_recorded()
    assert (http.signals, authorizations(http)) == ({"logs"}, {"theirs"})
    assert {request.encoding for request in http.requests} == {"json"}


@pytest.mark.parametrize("name", ["codex"])
@pytest.mark.parametrize("kind", ["http", "grpc"])
def test_codexs_configuration(flight, kind, request):
    inbox = request.getfixturevalue(kind)
    target = f'endpoint = "{inbox.url}/v1/logs", protocol = "json"' if kind == "http" else f'endpoint = "{inbox.url}"'
    path = flight.workspace.home / ".codex" / "config.toml"
    exporter = f'otel.exporter = {{ otlp-{kind} = {{ {target}, headers = {{ Authorization = "theirs" }} }} }}\n'
    path.write_text(path.read_text() + exporter)
    flight.workspace.env["no_proxy"] = "127.0.0.1"
    flight.headless()
    flight.assert_recorded()
    assert (inbox.signals, authorizations(inbox)) == ({"logs"}, {"theirs"})
    assert not holds_content(inbox)


@pytest.mark.parametrize("name", ["gemini"])
def test_geminis_settings(flight, grpc):
    path = flight.workspace.home / ".gemini" / "settings.json"
    telemetry = {"enabled": True, "otlpEndpoint": grpc.url, "otlpHeaders": {"Authorization": "theirs"}}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"telemetry": telemetry}))
    flight.workspace.env["no_proxy"] = "127.0.0.1"
    flight.headless()
    flight.assert_recorded()
    assert (grpc.signals, authorizations(grpc)) == ({"traces", "logs", "metrics"}, {"theirs"})
    assert b"Finished-" in b"".join(request.body for request in grpc.requests), "logPrompts is on by default"


@pytest.mark.parametrize("name", ["copilot"])
def test_copilots_headers_provider(flight, http):
    provider = {"path": "echo", "args": ['{"Authorization": "theirs"}']}
    settings = json.dumps({"telemetry": {"headersProvider": provider}})
    flight.workspace.write(flight.workspace.home / ".copilot" / "settings.json", settings)
    flight.workspace.env |= {"OTEL_EXPORTER_OTLP_ENDPOINT": http.url, "NO_PROXY": "127.0.0.1"}
    flight.headless()
    flight.assert_recorded()
    assert authorizations(http) == {"theirs"}
