"""Hooks pass a tool call's arguments on, and those say which lines it wrote."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gitplus.capture.hooks import channel
from gitplus.capture.hooks.quotes import Quotes
from gitplus.records.trace import Timing, Tool, ToolOperation
from tests.support.hooks import CANARY, fire, operations, settle, until
from tests.support.why import START, function, writers

EDIT = ToolOperation(tool=Tool("edit"))
SECOND = 10**9
COPILOT = """
import json, subprocess, sys
[hook] = json.load(open(sys.argv[sys.argv.index("--plugin-dir") + 1] + "/hooks.json"))["hooks"]["postToolUse"]
for moment in (1, 1, 2):
    payload = {"sessionId": "s", "timestamp": moment, "toolName": "edit", "toolArgs": {"path": "a"}}
    subprocess.run(hook["bash"], shell=True, input=json.dumps(payload).encode(), check=True)
"""


@pytest.mark.parametrize(
    ("agent", "hooks", "fields"),
    [
        ("claude", "UserPromptSubmit PreToolUse PostToolUse Stop", lambda given: {"tool_use_id": "e"}),
        ("gemini", "BeforeAgent BeforeTool AfterTool AfterAgent", lambda given: {}),
        (
            "copilot",
            "userPromptSubmitted preToolUse postToolUse agentStop",
            lambda given: {"tool_input": None, "toolArgs": json.dumps(given)},
        ),
    ],
)
def test_a_line_saved_during_an_edit_stays_the_persons(sandbox, agent, hooks, fields):
    turn, before, after, stop = hooks.split()
    (sandbox.repo / "app.py").write_text(START)
    sandbox.git("add", "app.py")
    sandbox.git("commit", "-qm", "Start")
    sandbox.gitplus("enable", "--yes")
    given = {"path": "app.py", "old": CANARY * 5000, "new": function("agents")}
    call = {"tool_name": "edit", "tool_input": given} | fields(given)
    fire(sandbox, agent, turn)
    until(lambda: sandbox.git("for-each-ref", "refs/hub/trace/"))
    fire(sandbox, agent, before, **call)
    (sandbox.repo / "app.py").write_text(START + function("agents") + function("persons"))
    fire(sandbox, agent, after, **call)
    fire(sandbox, agent, stop)
    settle(sandbox.repo)
    sandbox.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", "Both", "app.py")
    session, found = sandbox.audit()["session"], writers(sandbox)
    assert found["agents"] == session != found["persons"]
    assert not sandbox.holds(CANARY)


@pytest.fixture
def pipe(tmp_path):
    descriptor = channel.listen(path := str(tmp_path / "pipe"))
    yield path, descriptor
    os.close(descriptor)


def send(pipe, time, given):
    event = {"agent": "copilot", "kind": "after", "session": "s" * 128, "tool": "edit", "time": time}
    assert channel.send(pipe[0], event, given)


def hear(pipe, quotes):
    """Returns the times of the calls that ended."""
    events = channel.receive(pipe[1], 0)
    for event in events:
        quotes.hear(event) if event["kind"] == "arguments" else quotes.expect(event, EDIT)
    return sorted(event["time"] for event in events if event["kind"] == "after")


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="only its pipes hold this much")
@pytest.mark.parametrize(("size", "whole"), [(2000, range(16, 17)), (20_000, range(16)), (50_000, range(1))])
def test_hooks_at_once_lose_no_event_and_arguments_come_whole_or_not_at_all(pipe, size, whole):
    texts, heard = {time: f'é"{time:x}\n' * size for time in range(16)}, {}
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda time: send(pipe, time, {"text": texts[time]}), texts))
    assert hear(pipe, Quotes(heard.__setitem__, alone=True)) == list(texts)
    assert heard.items() <= {f"hook {time}": [text] for time, text in texts.items()}.items()
    assert len(heard) in whole


@pytest.mark.parametrize("hooks_first", [True, False])
def test_a_hook_with_no_id_finds_its_call_in_telemetry(pipe, hooks_first):
    heard = {}
    quotes = Quotes(heard.__setitem__, alone=False)
    for second in (2, 4, 9):
        send(pipe, second * SECOND, [f"at {second}"])
    if hooks_first:
        hear(pipe, quotes)
    for name, call, start, end in (("bash", "other", 0, 10), ("edit", "short", 1, 2), ("edit", "long", 0, 5)):
        quotes.told(ToolOperation(tool=Tool(name, call), timing=Timing(start * SECOND + 1, end * SECOND)))
    hear(pipe, quotes)
    assert heard == {"short": ["at 2"], "long": ["at 4"]}


def test_a_run_gives_copilot_a_hook_and_a_call_that_two_hooks_report_counts_once(sandbox):
    (program := sandbox.home / "copilot").write_text(f"#!{sys.executable}\n{COPILOT}")
    program.chmod(0o755)
    sandbox.gitplus("run", "--", program)
    assert [call["tool"]["name"] for call in operations(sandbox.audit(), "tool-operation")] == ["edit", "edit"]
