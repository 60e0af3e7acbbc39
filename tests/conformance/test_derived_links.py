"""Links that rest on times are not shown as if they were seen."""

import json

from tests.support import otlp
from tests.workspace.test_transitions import fly


def line_with(sandbox, words):
    [line] = [line for line in sandbox.gitplus("session", "show", "--audit").stdout.splitlines() if words in line]
    return line


def test_a_tool_that_is_placed_by_its_siblings_says_so(sandbox):
    run = otlp.agent("lead")
    call = otlp.chat(told={"gen_ai.response.finish_reasons": ["tool_calls"]}, parent=run)
    sandbox.gitplus("ingest", "-", stdin=json.dumps(otlp.traces(run, call, otlp.tool("edit", parent=run))))
    assert "derived" in line_with(sandbox, "tool edit")


def test_a_change_that_file_times_give_to_a_tool_says_so(sandbox):
    fly(sandbox, "send(tool('edit', 'one', 'a')); await_transitions(1)")
    assert "derived" in line_with(sandbox, "changed 1 path")
