"""A call that both the agent and the gateway report is one operation."""

import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitplus.audit.projection import project
from gitplus.audit.sightings import Seen
from gitplus.records.trace import GATEWAY_SCOPE, Capture, Outcome, Timing, Tool, ToolOperation

SECOND = 10**9
HASHED = f"{'a' * 64}/{hashlib.sha256(b'read_file').hexdigest()}"


def tool(producer, name, start, end, call_id=None, outcome=None):
    capture = Capture("otel", None, "t", f"{producer}{name}{start}", None, "span", producer)
    timing = Timing(int(start * SECOND), int(end * SECOND))
    return ToolOperation(tool=Tool(name, call_id), capture=capture, timing=timing, outcome=outcome)


def operations(*facts):
    found = project([Seen(fact, str(at), None, at, "", "") for at, fact in enumerate(facts)]).operations
    return [operation.thing for operation in found]


@pytest.mark.parametrize("name", ["read_file", "mcp__files__read_file", "files-read-file", "mcp_tool", HASHED])
def test_by_name_and_time(name):
    failed = Outcome("error", "tool_error")
    (one,) = operations(tool(GATEWAY_SCOPE, "read_file", 2, 3, outcome=failed), tool("agent", name, 1, 4))
    assert (one.fact.capture.producer, one.fact.outcome, one.fact.tool.name[-4:]) == ("agent", failed, "file")


def test_by_id_whatever_the_name():
    assert len(operations(tool(GATEWAY_SCOPE, "a", 2, 3, "call_1"), tool("agent", "b", 1, 4, "call_1"))) == 1


@pytest.mark.parametrize(("name", "start"), [("bash", 1), ("thread_file", 1), ("read_file", 3.5)])
def test_another_tool_or_time_is_another_call(name, start):
    assert len(operations(tool(GATEWAY_SCOPE, "read_file", 2, 3), tool("agent", name, start, 4))) == 2


@given(st.lists(st.integers(1, 50), min_size=1, max_size=8, unique=True), st.randoms(use_true_random=False))
def test_calls_side_by_side_pair_off_in_any_order_and_when_resent(starts, random):
    facts = [tool("agent", "s_read", start, 100) for start in starts]
    facts += [tool(GATEWAY_SCOPE, "read", start + 0.5, 99) for start in starts] * 2
    random.shuffle(facts)
    assert [len(one.sightings) for one in operations(*facts)] == [3] * len(starts)
