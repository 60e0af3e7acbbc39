"""What `--tap` would redirect, and where it refuses. Nothing is started, and nothing is sent."""

import json

import pytest

from gitplus.capture.forward.selection import select
from gitplus.capture.harness import Endpoint, wire
from gitplus.capture.harness.tapping import Routes, upstream_url
from gitplus.otlp.request import Request
from tests.support import otlp

TAP, GATEWAY = "http://127.0.0.1:2", "https://gateway.invalid/llm"
OURS = Endpoint("http://127.0.0.1:1", "token", "/logs")
BODIES = "OTEL_LOG_RAW_API_BODIES"


@pytest.fixture
def launch(tmp_path, monkeypatch):
    (tmp_path / "repo").mkdir()
    monkeypatch.chdir(tmp_path / "repo")

    def launched(command, files=(), **env):
        for name, text in dict(files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text if isinstance(text, str) else json.dumps(text))
        routes = Routes(TAP)
        environ = {"HOME": str(tmp_path / "home"), "PATH": "", **env}
        return wire(command.split(), environ, OURS, tmp_path, routes), list(routes.upstreams.values())

    return launched


@pytest.mark.parametrize(
    ("command", "files", "env", "why"),
    [
        ("claude", {}, {}, "policy"),
        ("claude", {}, {"ANTHROPIC_BASE_URL": "https://API.anthropic.com/"}, "policy"),
        ("claude", {}, {"ANTHROPIC_BASE_URL": GATEWAY, "CLAUDE_CODE_USE_BEDROCK": "1"}, "cloud"),
        ("claude", {"repo/.claude/settings.json": {"env": {"ANTHROPIC_BASE_URL": GATEWAY}}}, {}, "repository"),
        ("claude", {}, {"ANTHROPIC_BASE_URL": "http://[broken"}, "not an http"),
        ("codex", {}, {"OPENAI_API_KEY": "k"}, "subscription"),
        ("gemini", {}, {}, "subscription"),
        ("copilot", {}, {}, "subscription"),
    ],
)
def test_an_agent_with_something_to_lose_runs_untapped(launch, command, files, env, why):
    started, upstreams = launch(command, files, **env)
    (notice,) = started.notices
    assert "is not tapped" in notice
    assert why in notice
    assert upstreams == []
    assert TAP not in repr((started.argv, started.env))
    assert started.env[BODIES] == "file:/logs/claude"


def test_claude_goes_to_the_gateway_that_its_settings_name_and_keeps_no_log(launch):
    settings = {"home/.claude/settings.json": {"env": {"ANTHROPIC_BASE_URL": GATEWAY}}}
    started, upstreams = launch("claude", settings, ANTHROPIC_BASE_URL="https://overridden.invalid")
    assert upstreams == [GATEWAY]
    with open(started.argv[-1]) as ours:
        assert json.load(ours)["env"]["ANTHROPIC_BASE_URL"].startswith(TAP)
    assert BODIES not in started.env


@pytest.mark.parametrize(
    ("files", "env", "untouched"),
    [
        ({"repo/.env": f"\ufeffexport OPENAI_BASE_URL = {GATEWAY}\r\n"}, {}, "OPENAI_BASE_URL"),
        ({".env": f"OPENAI_API_BASE={GATEWAY}"}, {}, "OPENAI_BASE_URL"),
        ({}, {"OPENAI_API_BASE": GATEWAY}, "OPENAI_BASE_URL"),
        ({"home/.claude/remote-settings.json": {"permissions": {}}}, {}, "ANTHROPIC_BASE_URL"),
    ],
)
def test_a_default_provider_never_replaces_one_that_is_named_elsewhere(launch, files, env, untouched):
    started, _ = launch("agent", files, **env)
    assert untouched not in started.env
    assert started.env["GOOGLE_GEMINI_BASE_URL"].startswith(TAP)


def test_a_shim_takes_a_coding_agent_off_the_tap_and_leaves_other_programs_on_it(launch, tmp_path):
    outer, _ = launch("script")
    claude, other = (wire(command, outer.env, OURS, tmp_path) for command in (["claude"], ["npx", "tsx"]))
    assert "ANTHROPIC_BASE_URL" not in claude.env
    assert claude.env[BODIES] == "file:/logs/claude"
    assert other.env["ANTHROPIC_BASE_URL"] == outer.env["ANTHROPIC_BASE_URL"]


def test_a_request_log_of_the_users_own_is_left_alone(launch):
    started, _ = launch("claude", **{BODIES: "file:/mine"})
    assert started.env[BODIES] == "file:/mine"
    assert BODIES in started.notices[-1]


@pytest.mark.parametrize("theirs", [{}, {BODIES: "file:/mine"}])
def test_the_users_backend_gets_no_event_that_only_our_log_causes(launch, theirs):
    backend = {"OTEL_EXPORTER_OTLP_ENDPOINT": GATEWAY, "OTEL_LOGS_EXPORTER": "otlp"}
    started, _ = launch("claude", CLAUDE_CODE_ENABLE_TELEMETRY="1", **backend, **theirs)
    events = [otlp.log("", {"event.name": name}) for name in ("api_request", "api_request_body")]
    body = json.dumps(otlp.logs(*events, scope="com.anthropic.claude_code.events")).encode()
    ((_, forwarded),) = select([Request("logs", "json", body)], started.backend.agents)
    assert b'"api_request"' in forwarded.body
    assert (b"api_request_body" in forwarded.body) == bool(theirs)


@pytest.mark.parametrize(
    ("upstream", "asked", "sent"),
    [
        (f"{GATEWAY}/v1/", "/responses", f"{GATEWAY}/v1/responses"),
        (f"{GATEWAY}?version=1", "/chat/completions", f"{GATEWAY}/chat/completions?version=1"),
        ("https://api.anthropic.com", "/messages", "https://api.anthropic.com/v1/messages"),
        ("https://gateway.invalid", "//other.invalid/x", "https://gateway.invalid//other.invalid/x"),
    ],
)
def test_a_request_keeps_its_provider_and_path(upstream, asked, sent):
    routes = Routes(TAP)
    name, slash, rest = (routes.to(upstream) + asked).removeprefix(f"{TAP}/").partition("/")
    assert upstream_url(routes.upstreams[name], slash + rest, "") == sent
