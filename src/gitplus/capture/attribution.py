"""Which tool call changed the work tree. It is known only when one call, and no other, can have done it."""

import re
from collections import OrderedDict
from collections.abc import Hashable
from typing import NamedTuple

from gitplus.audit.sightings import interval, own_span
from gitplus.capture.selection import only_reads
from gitplus.links.timing import CLOCK_STEP
from gitplus.records.trace import Reference, ToolOperation

# A sub-agent's tool calls are reported themselves, and lie inside the call that started it.
_DELEGATES = re.compile(r"task|agent|(invoke|spawn|wait)_agent", re.IGNORECASE).fullmatch
_CLOCK_STEP = CLOCK_STEP * 10**6
_REMEMBERED = 256


class _Call(NamedTuple):
    record: Reference
    start: int
    end: int


def may_write(tool: ToolOperation) -> bool:
    return not (only_reads(tool) or _DELEGATES(tool.tool.name))


def call_key(record: Reference, tool: ToolOperation) -> Hashable:
    """What the sightings of one tool call share."""
    fired = tool.capture and tool.capture.transport == "hook" and tool.timing and tool.timing.end_unix_nano
    return tool.tool.call_id or own_span(tool) or (hook_key(fired) if fired else repr(record))


def hook_key(fired: int) -> str:
    """The key of a call that has no id, by the nanosecond at which its last hook fired."""
    return f"hook {fired}"


class Suspects:
    """The latest tool calls that may have written something. Times are in nanoseconds."""

    def __init__(self) -> None:
        self._calls: OrderedDict[Hashable, _Call] = OrderedDict()

    def note(self, record: Reference, tool: ToolOperation) -> None:
        """Sightings of one call add up to the longest time that any of them gives it."""
        if not may_write(tool) or not (ran := interval(tool)):
            return
        key = call_key(record, tool)
        known = self._calls.get(key, _Call(record, *ran))
        self._calls[key] = _Call(known.record, min(known.start, ran[0]), max(known.end, ran[1]))
        if len(self._calls) > _REMEMBERED:
            self._calls.popitem(last=False)

    def cause(self, since: int, first: int, last: int) -> Reference | None:
        """For changes from `first` to `last`, after a snapshot at `since`.

        A file keeps only the time of its last change, so any other call since that snapshot may have had a part.
        """
        ran = [call for call in self._calls.values() if call.end > since and call.start - _CLOCK_STEP <= last]
        if len(ran) == 1 and ran[0].start - _CLOCK_STEP <= first and last <= ran[0].end + _CLOCK_STEP:
            return ran[0].record
        return None
