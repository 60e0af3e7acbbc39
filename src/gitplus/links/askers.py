"""The Invocation that asked for a tool call."""

from functools import cache
from typing import NamedTuple

from gitplus.audit.causes import stopped_for_a_tool
from gitplus.audit.projection import Invocation, Operation, Projection
from gitplus.audit.sightings import interval
from gitplus.records.trace import InvocationTelemetry, ToolOperation


class Asker(NamedTuple):
    """`inferred` says that the trace does not tie the two together, so that order had to choose."""

    invocation: Invocation | None
    tool: str | None = None
    inferred: bool = False


class Askers:
    """Those of one session."""

    def __init__(self, projection: Projection) -> None:
        self._rows = projection.invocations
        homes: list[tuple[Invocation | None, Operation]] = [(None, one) for one in projection.operations]
        homes += [(row, one) for row in self._rows for one in row.operations]
        self._homes = {
            seen.record: (row, operation)
            for row, operation in homes
            if isinstance(operation.thing.fact, ToolOperation)
            for seen in operation.thing.sightings
        }
        self.of = cache(self._of)

    def _of(self, cause: str) -> Asker:
        """For a tool call's record. With no tool call, only a session of one Invocation leaves no choice."""
        if not cause:
            return Asker(self._rows[0], inferred=True) if len(self._rows) == 1 else Asker(None)
        if cause not in self._homes:
            return Asker(None)
        row, operation = self._homes[cause]
        tool = operation.thing.fact
        if row or not (ran := interval(tool)):
            return Asker(row, tool.tool.name)
        calls = ((row, interval(row.call.fact)) for row in self._rows if row.call and row.lane == operation.lane)
        earlier = {made[0]: row for row, made in calls if made and made[0] <= ran[0] and not row.aggregate}
        last = earlier[max(earlier)] if earlier else None
        if last and last.call and _may_have_asked(last.call.fact, tool):
            return Asker(last, tool.tool.name, True)
        return Asker(None, tool.tool.name)


def _may_have_asked(call: InvocationTelemetry, tool: ToolOperation) -> bool:
    """Time alone is no cause. A conversation goes by turns, and a call may say that it stopped for a tool."""
    return stopped_for_a_tool(call) or (call.conversation is not None and call.conversation == tool.conversation)
