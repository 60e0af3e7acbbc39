import json
import os
import pty
import re
import termios
from contextlib import suppress

import pytest

from gitplus.records.trace import InvocationTelemetry, Model
from tests.support import otlp

CALL = {
    "type": "invocation-telemetry",
    "capture": {"transport": "otel", "stage": "sdk-export"},
    "operation": {"name": "chat"},
    "model": {"provider": "acme", "requested": "model-x", "response": "model-x-20260815"},
    "usage": {"source": "provider", "inputTokens": 118420, "outputTokens": 4281, "cacheReadInputTokens": 90210},
    "outcome": {"status": "ok"},
    "response": {"finishReasons": ["length"]},
    "context": {"compacted": True, "effectiveInputLimitTokens": 180000, "effectiveInputLimitSource": "harness-config"},
    "attempts": [{"index": 1, "status": "error", "errorType": "timeout"}, {"index": 2, "status": "ok"}],
    "timing": {"startUnixNano": 10**18, "endUnixNano": 10**18 + 2_500_000_000},
}


def shown(sandbox, *arguments):
    return sandbox.gitplus("session", "show", "--audit", *arguments).stdout


def on_terminal(sandbox, rows, **env):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (rows, 80))
    process = sandbox.start(
        "git+", "session", "show", "--audit", stdin=theirs, stdout=theirs, env={"TERM": "xterm"} | env
    )
    os.close(theirs)
    output = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while chunk := terminal.read(4096):
            output += chunk
    process.communicate()
    return output.decode()


def test_the_detail_view(sandbox):
    [record] = sandbox.record(CALL)
    assert shown(sandbox).partition("\n\n")[2] == (
        f"""● Invocation {record[:17]}
    Context
      compacted prior conversation (reported)
      limit      180,000 input tokens (harness-config)
      pressure   66% of the input limit (derived)
    Runtime
      chat · acme
      requested  model-x
      response   model-x-20260815
      usage      118,420 input · 90,210 cache-read · 4,281 output (reported)
      finish     length
      latency    2.50 s (reported)
    Attempts
      1 error timeout
      2 success
    Capture
      OTel GenAI · sdk-export

No call has an exposure, so what the model was shown is unknown.
"""
    )


def test_lanes_stand_side_by_side_and_long_names_fit_80_columns(sandbox):
    lead = otlp.agent("lead")
    helpers = [otlp.agent("helper" * 30, parent=lead, at=0) for _ in range(12)]
    calls = [otlp.chat(told={"gen_ai.request.model": "m" * 200}, parent=parent) for parent in [lead, *helpers] * 2]
    sandbox.gitplus("ingest", "-", stdin=json.dumps(otlp.traces(lead, *helpers, *calls)))
    text = shown(sandbox)
    assert max(map(len, text.splitlines())) <= 80
    assert re.search(r"^│ ● │ .*Invocation", text, re.MULTILINE)
    assert text.count("Invocation sha1:") == 26


def test_recorded_text_cannot_drive_the_terminal(sandbox):
    with sandbox.writer() as writer:
        writer.append({"refs/hub/trace/s": [InvocationTelemetry(model=Model(requested="\x1b[2J\nforged\u202e"))]})
    assert r"\x1b[2J\nforged\u202e" in shown(sandbox)


def test_a_terminal_gets_colour_and_a_pager_only_when_needed_and_length_is_no_error(sandbox):
    sandbox.record(CALL)
    pager = {"PAGER": "sed s/^/paged:/"}
    tall = on_terminal(sandbox, 100, **pager)
    assert "\x1b[1m" in tall
    assert "paged:" not in tall
    assert "\x1b[31m" not in tall
    assert "paged:" in on_terminal(sandbox, 10, **pager)
    assert "\x1b" not in on_terminal(sandbox, 100, NO_COLOR="1") + shown(sandbox)


def test_a_closed_pipe_ends_quietly(sandbox):
    sandbox.record(*[CALL] * 300)
    assert sandbox.run("sh", "-c", "git+ session show --audit | head -1").stderr == ""


def test_sessions_are_listed_newest_first_and_found_by_abbreviation(sandbox):
    for name in ("beta-2", "alpha", "beta-1"):
        sandbox.record(CALL, session=name)
    assert [entry["id"] for entry in sandbox.json("session", "list")["sessions"]] == ["beta-1", "alpha", "beta-2"]
    assert [sandbox.audit(*wanted)["session"] for wanted in ((), ("AL",), ("refs/hub/trace/beta-2",))] == [
        "beta-1",
        "alpha",
        "beta-2",
    ]
    assert "beta-1, beta-2" in sandbox.gitplus("session", "show", "beta", status=2).stderr
    assert "No session or record" in sandbox.gitplus("session", "show", "gamma", status=2).stderr


def test_a_branch_finds_its_latest_session(sandbox):
    for branch, session in (("feature/a", "one"), ("other", "two")):
        sandbox.git("checkout", "-q", "-b", branch)
        sandbox.gitplus("run", "--session", session, "true")
    assert {sandbox.audit("--branch", name)["session"] for name in ("feature/a", "refs/heads/feature/a")} == {"one"}


def test_an_empty_repository_says_what_to_do(sandbox):
    assert sandbox.json("session", "list") == {"sessions": []}
    assert "git+ run" in sandbox.gitplus("session", "show", status=2).stderr


@pytest.mark.parametrize("command", ["session list", "session show", "ingest -", "serve", "trace record --session s"])
def test_outside_a_repository_the_error_says_so(sandbox, command):
    assert "No Git repository" in sandbox.at(sandbox.home).gitplus(*command.split(), status=2).stderr
