"""The arguments of tool calls, where telemetry has them. They show which lines a call wrote, and are never stored."""

from collections.abc import Iterator, Sequence

from gitplus.capture.shapes import strings
from gitplus.otlp.signals import Log, Span
from gitplus.records.trace import Sighting, ToolOperation

_ATTRIBUTES = ("gen_ai.tool.call.arguments", "ai.toolCall.args", "arguments", "function_args")


def quoted(item: Span | Log, facts: Sequence[Sighting]) -> Iterator[tuple[str, list[str]]]:
    """The id of the tool call that a signal tells of, with the texts that it was given."""
    for fact in facts:
        if type(fact) is ToolOperation and fact.tool.call_id:
            yield fact.tool.call_id, list(strings([item.attributes.get(name) for name in _ATTRIBUTES]))
