"""Turns a session's hook events into facts, leaving out what telemetry or a transcript has told already."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from gitplus.capture.hooks.quotes import Quotes
from gitplus.capture.selection import is_plain_read, only_reads
from gitplus.capture.transitions import Transitions, Written
from gitplus.privacy.labels import error_class, identifier, label
from gitplus.records import trace
from gitplus.records.document import Fact

MAPPING = "hooks/1"

Event = dict[str, Any]


class Witness:
    """A tool call with an id is always written, since readers merge on the id. What has no id cannot be merged, so
    it waits for `finish`, and is written only if no other source told of its kind. `alone` says that no
    telemetry will. `began` is the time of the first event.
    """

    def __init__(self, record: Callable[[Sequence[Fact]], object], transitions: Transitions, *, alone: bool) -> None:
        self.transcripts: list[str] = []
        self.began = 0
        self._record = record
        self._transitions = transitions
        self._alone = alone
        self._quotes = Quotes(transitions.quote, alone=alone)
        self._starts: dict[tuple[object, ...], int] = {}
        self._reads: list[Fact] = []
        self._held: list[trace.Sighting] = []
        self._told: set[type] = set()
        self._digests: deque[int] = deque(maxlen=64)

    def hear(self, event: Event) -> None:
        """An event that two hooks report counts once."""
        if "digest" in event:
            if event["digest"] in self._digests:
                return
            self._digests.append(event["digest"])
        self.began = self.began or event["time"]
        call = event["session"], event.get("instance"), event.get("call") or event.get("tool")
        match event["kind"]:
            case "before":
                self._starts[call] = event["time"]
            case "after":
                fact = _tool(event, self._starts.pop(call, None))
                self._quotes.expect(event, fact)
                self._tool(fact)
            case "arguments":
                self._quotes.hear(event)
            case "compacted":
                reason = label(event.get("reason"))
                self._held.append(trace.ContextCompaction(evidence="observed", reason=reason, **_setting(event)))
            case _:
                self._transitions.boundary()
                if event.get("transcript") not in (None, *self.transcripts):
                    self.transcripts.append(event["transcript"])

    def saw(self, written: Written) -> None:
        """Learn what the other sources tell."""
        for _, record in written:
            for fact in record.entries if type(record) is trace.Batch else (record,):
                if isinstance(fact, trace.Sighting) and not (fact.capture and fact.capture.mapping == MAPPING):
                    self._told.add(type(fact))
                    if type(fact) is trace.ToolOperation:
                        self._quotes.told(fact)

    @property
    def calls_told(self) -> bool:
        """Whether any source has told of a model call."""
        return trace.InvocationTelemetry in self._told

    def finish(self) -> None:
        """Write what has waited."""
        untold, self._held = [fact for fact in self._held if type(fact) not in self._told], []
        self._write(*untold)

    def _tool(self, fact: trace.ToolOperation) -> None:
        if not (fact.tool.call_id or self._alone):
            self._held.append(fact)
            if not only_reads(fact):
                self._transitions.boundary()
        elif is_plain_read(fact) and len(self._reads) + 1 < trace.MAX_BATCH_ENTRIES:
            self._reads.append(fact)
        else:
            self._write(fact)

    def _write(self, *facts: Fact) -> None:
        reads, self._reads = self._reads, []
        self._record([*reads, *facts])


def _tool(event: Event, start: int | None) -> trace.ToolOperation:
    """A command that exits with a status other than 0 has failed, whatever the agent says."""
    status, outcome = event.get("exit"), None
    if status or event.get("ok") is False:
        outcome = trace.Outcome("error", error_class(event.get("error")) or ("nonzero_exit" if status else None))
    elif event.get("ok"):
        outcome = trace.Outcome("ok")
    result = trace.Result(bytes=event.get("bytes"), truncated=event.get("truncated"), exit_code=status)
    return trace.ToolOperation(
        tool=trace.Tool(label(event["tool"]) or "unknown", identifier(event.get("call"))),
        outcome=outcome,
        result=None if result == trace.Result() else result,
        **_setting(event, start),
    )


def _setting(event: Event, start: int | None = None) -> dict[str, Any]:
    instance, session = identifier(event.get("instance")), identifier(event["session"])
    return {
        "capture": trace.Capture("hook", "hook", producer=event["agent"], mapping=MAPPING),
        "agent": trace.Agent(instance=instance) if instance else None,
        "conversation": trace.Conversation(session) if session else None,
        "timing": trace.Timing(start, event["time"]),
    }
