"""However an agent is started, its audit equals the model server's ledger."""

import json

import pytest

from demo.compare import TOKENS
from demo.model_server import Reply
from gitplus.capture.harness.agents import AGENTS as HARNESSES
from tests.agents.drivers import AGENTS, CANARY, INSTALLED, LAST_WORDS, PROGRAMS, PROMPT
from tests.agents.terminal import Terminal

pytestmark = pytest.mark.agents
every_agent = pytest.mark.parametrize("name", AGENTS)


@every_agent
def test_headless(flight):
    assert LAST_WORDS in flight.headless().stdout
    flight.assert_recorded()
    assert flight.workspace.output("git", "status", "--porcelain") == b""


@every_agent
def test_from_a_subfolder(flight):
    flight.headless(folder="src")
    flight.assert_recorded()


@every_agent
def test_through_npx(flight, name):
    (flight.workspace.repo / "node_modules").symlink_to(INSTALLED / "node_modules")
    flight.workspace.env["PATH"] = flight.workspace.env["PATH"].replace(f"{PROGRAMS}:", "")
    flight.run("npx", "--no-install", HARNESSES[name].package, *flight.agent.headless)
    flight.assert_recorded()


@every_agent
def test_through_a_wrapper_script(flight, name):
    flight.run(flight.script(f'exec {name} "$@"'), *flight.agent.headless)
    flight.assert_recorded()


@pytest.mark.parametrize("mode", ["run"], indirect=True)
@pytest.mark.parametrize("name", ["claude", "gemini", "copilot", "opencode"])
def test_through_a_script_that_gives_the_full_path(flight, name):
    flight.run(flight.script(f'exec {PROGRAMS / name} "$@"'), *flight.agent.headless)
    flight.assert_recorded()


@pytest.mark.parametrize(("name", "ready", "leave"), [("claude", "\u276f", "/exit"), ("codex", "scripted-1", "/quit")])
def test_interactive(flight, name, ready, leave):
    with Terminal([*flight.prefix, name], flight.workspace.repo, flight.workspace.env) as terminal:
        if name == "codex" and not flight.prefix:
            terminal.expect("Trust all and continue")
            terminal.dismiss(until=ready)
        terminal.expect(ready)
        terminal.enter(PROMPT)
        terminal.expect(LAST_WORDS)
        terminal.enter(leave)
        assert terminal.wait() == 0
    flight.assert_recorded()


@every_agent
def test_variables_that_would_silence_it(flight):
    flight.workspace.env |= {
        "OTEL_SDK_DISABLED": "true",
        "OTEL_TRACES_EXPORTER": "none",
        "OTEL_LOGS_EXPORTER": "none",
        "OTEL_TRACES_SAMPLER": "always_off",
        "OTEL_EXPORTER_OTLP_CERTIFICATE": "/nowhere.pem",
        "TRACEPARENT": f"00-{'1' * 32}-{'2' * 16}-00",
    }
    flight.headless()
    flight.assert_recorded()


@every_agent
def test_a_run_that_ends_in_an_error(flight, name):
    """Claude Code answers a 400 by trying again with fewer features."""
    flight.server.script.pop()
    flight.server.script[-1] = Reply(f"Forbidden, {CANARY}-error", status=403 if name == "claude" else 400)
    flight.headless(succeeds=False)
    flight.assert_recorded()


@pytest.mark.parametrize("name", ["claude", "gemini", "copilot", "opencode"])
def test_a_reply_that_is_cut_short(flight):
    flight.server.script.pop()
    flight.server.script[-1] = Reply(LAST_WORDS, cut_short=True)
    flight.headless()
    flight.assert_recorded()


@pytest.mark.parametrize("name", ["codex"])
def test_codex_gives_no_usage_for_a_reply_that_is_cut_short_and_coverage_says_so(flight):
    flight.server.script.clear()
    flight.server.script.append(Reply(LAST_WORDS, cut_short=True))
    flight.headless(succeeds=False)
    flight.assert_recorded(unreported=TOKENS)
    assert flight.workspace.audit()["coverage"] == "degraded"


@pytest.mark.parametrize("name", ["claude"])
def test_claudes_own_settings_option_still_applies(flight):
    flight.headless("--settings", json.dumps({"env": {"ANTHROPIC_MODEL": "claude-opus-4-6"}}))
    flight.assert_recorded()
    assert {call.requested_model for call in flight.server.ledger} == {"claude-opus-4-6"}


@pytest.mark.parametrize("name", ["codex"])
def test_codexs_own_overrides_still_apply(flight):
    flight.run("codex", "-c", 'model="scripted-2"', "exec", "-c", 'otel.exporter="none"', PROMPT)
    flight.assert_recorded()
    assert {call.requested_model for call in flight.server.ledger} == {"scripted-2"}
