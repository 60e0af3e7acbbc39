"""Request logs are joined to their calls by ids, and never outlast a run."""

import json
import os
import signal
import sys
import time
from pathlib import Path

from tests.shown import example

PRELUDE = f"""
import json, os, subprocess, sys, time
sys.path.insert(0, {str(Path(__file__).parent)!r})
from logging_agent import *
TEXT = {example.FILES[example.TEST]!r} + "CANARY"

def report(**call):
    event = json.dumps(dict(type="invocation-telemetry", **call))
    subprocess.run(["git+", "trace", "record", "--session", "s"], input=event, text=True, check=True)
"""


def run(project, program):
    project.commit(example.FILES)
    done = project.sandbox.gitplus("run", "--session", "s", "--", sys.executable, "-c", PRELUDE + program)
    assert not project.sandbox.holds("CANARY")
    return done, project.sandbox.audit()


def logs(sandbox):
    return list((sandbox.repo / ".git/gitplus-private/requests").iterdir())


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_ids_decide_the_join_whatever_the_order_and_time_alone_joins_nothing(project):
    _, audit = run(
        project,
        """
claude("retried", TEXT); claude("a", TEXT, "msg_a"); claude("b", "No file", "msg_b"); claude("failed", "Refused")
claude("lost", "Its call never reports", "msg_lost")
now = dict(startUnixNano=time.time_ns() - 10**9, endUnixNano=time.time_ns())
usage = dict(source="provider", inputTokens=5)
report(response=dict(id="msg_b"), usage=usage); report(response=dict(id="msg_a"), usage=usage)
report(conversation=dict(externalId="other"), timing=now, outcome=dict(status="error"))
report(conversation=dict(externalId="c"), timing=now, outcome=dict(status="error"))
""",
    )
    found = {}
    for row in audit["invocations"]:
        runtime, context = row.get("runtime", {}), row["context"]
        name = runtime.get("response", {}).get("id") or runtime.get("conversation", {}).get("externalId")
        found[name] = context.get("joinedBy"), context.get("files"), context.get("source")
    assert len(audit["invocations"]) == 5
    assert found == {
        "msg_a": ("response-id", 1, "request-log"),
        "msg_b": ("response-id", 0, "request-log"),
        "c": ("conversation", 0, "request-log"),
        "other": (None, None, None),
        None: (None, 0, "request-log"),
    }
    text = project.sandbox.gitplus("session", "show", "--audit").stdout
    for words in ("read from the agent's log afterwards", "the call never reported", "no exposure"):
        assert words in text


def test_codex_is_joined_by_conversation_and_usage_and_a_websocket_request_is_read_whole(project):
    _, audit = run(
        project,
        """
codex, now = Codex(), time.time_ns() // 10**6
started = codex.payload(dict(turn_id="t", model_context_window=200))
codex.event("protocol_event_observed", now, event_type="turn_started", event_payload=started)
parts = [codex.payload(dict(role="user", content=words)) for words in (TEXT, "Go on")]
request = codex.payload(dict(previous_response_id="resp_0", input="Go on"))
codex.event("inference_started", now, inference_call_id="1", thread_id="c", codex_turn_id="t",
            request_payload=request, prepared_prompt_payload=codex.payload([]) | dict(parts=parts))
time.sleep(0.2)
answer = codex.payload(dict(token_usage=dict(input_tokens=50, output_tokens=3)))
codex.event("inference_completed", now, inference_call_id="1", response_payload=answer)
for output in (2, 3):
    report(conversation=dict(externalId="c"), usage=dict(source="provider", inputTokens=50, outputTokens=output))
""",
    )
    other, context = (row["context"] for row in audit["invocations"])
    assert other == {}
    assert (context["joinedBy"], context["entered"], context["inputPressure"]) == ("usage", [example.TEST], 0.25)
    assert "unseen" not in context


def test_a_log_that_cannot_be_read_is_deleted_and_the_loss_is_said(project):
    done, audit = run(
        project,
        """
claude("a", TEXT, "msg_a")
folder = os.environ["OTEL_LOG_RAW_API_BODIES"][5:]
open(folder + "/cut.request.json", "w").write('{"messages": "CANARY')
""",
    )
    assert "1 exposure not recorded" in done.stderr
    assert "What some calls were shown could not be recorded." in audit["coverageReasons"]


def test_logs_are_taken_at_once_and_a_killed_recorder_leaves_none(project):
    sandbox = project.sandbox
    program = """
claude("a", TEXT, "msg_a"); print(os.getpid(), flush=True); input()
try:
    claude("b", TEXT)
except OSError:
    print("refused")
"""
    with sandbox.start("git+", "run", "--", sys.executable, "-c", PRELUDE + program, stdin=-1) as recorder:
        recorder.stdout.readline()
        (folder,) = logs(sandbox)
        assert folder.stat().st_mode & 0o077 == 0
        until(lambda: not list(folder.glob("claude/*")))
        os.kill(recorder.pid, signal.SIGSTOP)
        (folder / "claude/unread.request.json").write_text(json.dumps("CANARY"))
        recorder.kill()
        until(folder.is_file)
        assert recorder.communicate("\n")[0] == "refused\n"
    assert not sandbox.holds("CANARY")


def test_the_next_run_clears_up_after_a_machine_that_went_down(sandbox):
    sandbox.gitplus("run", "--", "true")
    (stopper,) = logs(sandbox)
    os.utime(stopper, (0, 0))
    (left := stopper.with_name("left")).mkdir()
    (left / "a.request.json").write_text("CANARY")
    sandbox.gitplus("run", "--", "true")
    assert not sandbox.holds("CANARY")
    assert not stopper.exists()


def test_the_logs_can_be_switched_off(sandbox):
    sandbox.git("config", "gitplus.requestLogs", "false")
    env = sandbox.gitplus("run", "--", "env").stdout
    assert "RAW_API_BODIES" not in env
    assert "GEMINI_TELEMETRY_LOG_PROMPTS=off" in env
