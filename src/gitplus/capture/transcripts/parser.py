"""What the readers of all transcripts share."""

from typing import Any, ClassVar

import msgspec

from gitplus.capture.dialects import values
from gitplus.capture.dialects.vocabulary import Fields
from gitplus.capture.shapes import tables
from gitplus.privacy.labels import error_class, identifier, label
from gitplus.records import ids, trace
from gitplus.records.trace import Sighting

_MILLISECOND = 1_000_000


class Head(msgspec.Struct):
    """What a transcript's first rows say. `parent` is the conversation that started it as a sub-agent."""

    agent: str
    conversation: str
    parent: str | None
    started_ms: int
    folder: str
    branch: str | None


class Asked(msgspec.Struct, array_like=True):
    """A tool call that has no result yet. `by` is the provider's id of the model call."""

    name: str
    at: int | None
    by: str | None


class Parser(msgspec.Struct, tag=True):
    """Reads one file's rows in order. Its fields are kept between readings, so they hold only what a record may."""

    mapping: ClassVar[str]

    transport: str
    conversation: str | None
    asked: dict[str, Asked] = {}

    def read(self, line: bytes) -> list[Sighting]:
        """The facts that a row completes. Raises DecodeError or Malformed."""
        raise NotImplementedError

    def pause(self) -> list[Sighting]:
        """What is held back for rows that may never come."""
        raise NotImplementedError

    def call(self, fields: Fields, start: int | None, end: int | None) -> trace.InvocationTelemetry:
        """A model call. No call takes and makes nothing, so two zeros mean that usage was not reported."""
        usage = values.usage(fields)
        return trace.InvocationTelemetry(
            operation=trace.Operation("chat"),
            model=values.model(fields),
            response=values.response(fields),
            usage=usage if usage and (usage.input_tokens or usage.output_tokens) else None,
            outcome=_outcome(fields),
            context=values.context(fields),
            **self._setting(fields, start, end),
        )

    def ask(self, call_id: object, name: object, at: int | None, by: str | None) -> None:
        """Remember a tool call until its result comes."""
        if known := identifier(call_id):
            self.asked[known] = Asked(label(name) or "unknown", at, by)

    def tool(self, call_id: object, fields: Fields, end: int | None) -> list[Sighting]:
        """The tool call that a result ends. A command that exits with a status other than 0 has failed."""
        if (asked := self.asked.pop(str(call_id), None)) is None:
            return []
        if (result := values.result(fields)) and result.exit_code:
            fields.update(success=False, error="nonzero_exit")
        tool, setting = trace.Tool(asked.name, str(call_id)), self._setting(fields, asked.at, end)
        return [trace.ToolOperation(tool=tool, outcome=_outcome(fields), result=result, request_id=asked.by, **setting)]

    def compaction(self, fields: Fields, at: int | None) -> trace.ContextCompaction:
        """The agent wrote down that it compacted the conversation."""
        return trace.ContextCompaction(
            evidence="reported",
            reason=label(fields.get("reason")),
            before_tokens=values.count(fields.get("before_tokens")),
            after_tokens=values.count(fields.get("after_tokens")),
            **self._setting(fields, None, at),
        )

    def _setting(self, fields: Fields, start: int | None, end: int | None) -> dict[str, Any]:
        producer = self.mapping.partition("/")[0]
        return {
            "capture": trace.Capture(self.transport, signal=trace.TRANSCRIPT, producer=producer, mapping=self.mapping),
            "agent": values.agent(fields),
            "conversation": trace.Conversation(self.conversation) if self.conversation else None,
            "timing": trace.Timing(start and start * _MILLISECOND, end * _MILLISECOND) if end else None,
        }


def milliseconds(timestamp: object) -> int | None:
    """An ISO 8601 time as milliseconds since 1970, if a record can hold it."""
    found = ids.milliseconds_of(str(timestamp)) or 0
    return found if 0 < found * _MILLISECOND < 2**63 else None


def text_of(content: object) -> str:
    """A tool's result, whether it is one text or a list of blocks."""
    return content if isinstance(content, str) else "".join(str(block.get("text", "")) for block in tables(content))


def _outcome(fields: Fields) -> trace.Outcome | None:
    if "success" not in fields:
        return None
    return trace.Outcome("ok") if fields["success"] else trace.Outcome("error", error_class(fields.get("error")))
