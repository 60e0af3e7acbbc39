"""The demo does the main job, and its check can fail."""

import shlex
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest
from openai import OpenAI

from demo.compare import differences
from demo.model_server import Call, ModelServer, Reply
from demo.model_server.script import Usage


def test_the_demo_prints_an_audit_that_equals_the_servers_ledger(tmp_path):
    command = [sys.executable, "-m", "demo", str(tmp_path)]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    audit = done.stdout.partition("$ git+ session show --audit")[2]
    assert "read_file" in audit
    assert "length" in audit
    assert "The audit equals the model server's ledger: 5 calls" in audit
    assert "shown      CHANGES.md" in audit.partition("$ git+ why")[2]
    program, *words, repo = shlex.split(audit.splitlines()[-1])
    assert words == ["ui", "--repo"]
    assert all((Path(__file__).parents[1] / path).exists() for path in (program, f"{repo}/.git/refs/hub"))


LEDGER = [asdict(Call(1, "m", 429)), asdict(Call(2, "m", 200, "m-1", Usage(10, 5, 0, 0, 0), "length"))]
REFUSED = {"outcome": {"status": "error"}}
ANSWERED = {
    "model": {"requested": "m", "response": "m-1"},
    "usage": {"inputTokens": 10, "outputTokens": 5},
    "response": {"finishReasons": ["length"]},
}


@pytest.mark.parametrize(
    ("runtimes", "equal"),
    [
        ([REFUSED, ANSWERED], True),
        ([ANSWERED | {"attempts": [{"status": "error"}, {"status": "ok"}]}], True),
        ([ANSWERED], False),
        ([REFUSED], False),
        ([REFUSED, ANSWERED, ANSWERED], False),
        ([REFUSED, ANSWERED | {"usage": {"inputTokens": 11, "outputTokens": 5}}], False),
        ([REFUSED, ANSWERED | {"response": {"finishReasons": ["stop"]}}], False),
    ],
)
def test_a_missing_doubled_or_altered_call_is_a_difference(runtimes, equal):
    audit = {"invocations": [{"runtime": runtime} for runtime in runtimes]}
    assert (differences(LEDGER, audit) == []) == equal


def test_the_real_sdk_reads_the_counts_that_the_ledger_holds():
    messages = [{"role": "user", "content": "Hello"}]
    with ModelServer([Reply()]) as server, OpenAI(base_url=server.url, api_key="made-up") as client:
        chat = client.chat.completions.create(model="m", messages=messages)
        *_, chunk = client.chat.completions.create(model="m", messages=messages, stream=True)
        response = client.responses.create(model="m", input="Hello")
        *_, event = client.responses.create(model="m", input="Hello", stream=True)
    read = [(reply.usage.prompt_tokens, reply.usage.completion_tokens) for reply in (chat, chunk)]
    read += [(reply.usage.input_tokens, reply.usage.output_tokens) for reply in (response, event.response)]
    assert read == [(call.usage.input, call.usage.output) for call in server.ledger]
