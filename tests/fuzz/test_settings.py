"""The agents' settings files, which `run` reads and `enable` edits."""

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitplus.capture.enable import edits, hook_files
from gitplus.capture.harness import Endpoint, settings, wire
from gitplus.capture.harness.tapping import Routes
from gitplus.errors import BadInput
from tests.fuzz.bending import bent, torn

SCRIPT = Path("/home/me/.config/gitplus/hook")
THEIRS = [{"matcher": 'a "}" // /*', "hooks": [{"type": "command", "command": "echo ] \\"}]}]
HOOKS = {"env": {"hooks": {"Stop": []}}, "hooks": {"Stop": THEIRS, "SessionEnd": [], "agentStop": THEIRS}}
NOISE = ["", " ", "\r\n", "\t", "// a } 'comment\"\n", '/* "hooks": { */']
SETTINGS = {
    "env": {
        "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
        "OTEL_LOGS_EXPORTER": "otlp",
        "ANTHROPIC_BASE_URL": "http://a.invalid",
    },
    "otelHeadersHelper": "helper",
    "telemetry": {"enabled": True, "otlpHeaders": '{"a": "b"}', "headersProvider": {"path": "~/a", "args": ["b"]}},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "provider": {"a": {"options": {"baseURL": "http://a.invalid"}}},
    "experimental": {"openTelemetry": True},
}
TOML = b"""model_provider = "a"
model_providers.a.base_url = "http://a.invalid"
[otel.exporter.otlp-http]
endpoint = "http://a.invalid"
headers = { a = "b", since = 2026-01-01 }
tls = { ca-certificate = "~nobody-here/a" }
"""


def typed(value, rng):
    """As a person might write it, with comments and trailing commas."""
    if not isinstance(value, dict | list):
        return rng.choice(NOISE) + json.dumps(value) + rng.choice(NOISE)
    if isinstance(value, list):
        ends, items = "[]", [typed(item, rng) for item in value]
    else:
        ends, items = "{}", [f"{typed(key, rng)}:{typed(item, rng)}" for key, item in value.items()]
    return ends[0] + ",".join(items) + rng.choice(["", ","]) * bool(items) + rng.choice(NOISE) + ends[1]


@given(bent(HOOKS), st.randoms(use_true_random=True))
def test_comments_and_trailing_commas_change_nothing(document, rng):
    assert settings.parse_json(typed(document, rng)) == document


@given(
    st.sampled_from(list(hook_files.FILES)), bent(HOOKS) | st.just(HOOKS), st.randoms(use_true_random=True), st.data()
)
def test_hooks_go_in_beside_the_users_and_come_out_again(agent, document, rng, data):
    original = (rng.choice(["", "\ufeff"]) + typed(document, rng)).encode()
    original = data.draw(st.just(original) | torn(original))
    with tempfile.TemporaryDirectory() as folder, suppress(BadInput):
        (path := Path(folder, "settings.json")).write_bytes(original)
        before = settings.parse_json(os.fsdecode(original).removeprefix("\ufeff")) or {}
        edit, text = edits.plan(path, Path(folder), lambda text: hook_files.add(text, agent, SCRIPT))
        after = settings.parse_json(text.removeprefix("\ufeff"))
        assert hook_files.missing(text, agent, SCRIPT) == []
        assert {**before, "hooks": after["hooks"]}.items() <= after.items()
        for hook, entries in before.get("hooks", {}).items():
            assert entries == after["hooks"][hook] or entries == after["hooks"][hook][1:]
        edits.write(path, text)
        edits.undo(edit, Path(folder), hook_files.tidy)
        assert path.read_bytes() == original
        edits.write(path, json.dumps(data.draw(bent(after)), indent=1))
        edits.undo(edit, Path(folder), hook_files.tidy)


@pytest.mark.parametrize("text", ["/* " * 200_000, '"\\' * 200_000, '{"a":' * 200_000, ", " * 200_000])
def test_a_long_damaged_file_is_refused(text):
    assert settings.parse_json(text) is None


@given(st.sampled_from(["claude", "codex", "gemini", "copilot", "opencode"]), bent(SETTINGS), torn(TOML))
def test_no_settings_keep_an_agent_from_being_recorded(agent, document, toml):
    names = [
        ".claude/settings.json",
        ".gemini/settings.json",
        ".copilot/settings.json",
        ".config/opencode/opencode.json",
    ]
    with tempfile.TemporaryDirectory() as home:
        for name in (*names, ".codex/config.toml"):
            (path := Path(home, name)).parent.mkdir(parents=True)
            path.write_bytes(toml if path.suffix == ".toml" else json.dumps(document).encode())
        ours = Endpoint("http://127.0.0.1:1", "token")
        launch = wire([agent], {"HOME": home, "PATH": home}, ours, Path(home), Routes(ours.url))
    assert launch.env["OTEL_EXPORTER_OTLP_ENDPOINT"].startswith(ours.url)
    assert not any(b"\0" in os.fsencode(word) for word in (*launch.argv, *launch.env.values()))
