"""The OpenTelemetry GenAI conventions: the mapping for any producer, and the base of every dialect."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar

from gitplus.capture.dialects import values
from gitplus.capture.dialects.vocabulary import Aliases, Fields, Vocabulary
from gitplus.otlp.signals import CLIENT, PARENT_IS_REMOTE, Log, Origin, Span
from gitplus.privacy.labels import identifier, label
from gitplus.records import ids, trace
from gitplus.records.trace import Sighting

INFERENCE = frozenset({"chat", "generate_content", "text_completion", "embeddings"})
DETAILS_EVENT = "gen_ai.client.inference.operation.details"
_AGENTS = frozenset({"invoke_agent", "invoke_workflow", "create_agent"})
_EVENTS = "gitplus."
_TOKEN_COUNT = re.compile(r"(?:input|output|prompt|completion)[._]?tokens?(?:[._]?count)?$|token_count", re.I).search

Reading = Sequence[Sighting] | None
"""The facts in a signal. None means that it looks like a model call, but was not understood."""
NOTHING: Reading = ()


class Conventions:
    """Reads the signals of one origin. A dialect overrides `aliases`, `span` and `log`, and bumps `mapping`."""

    mapping: ClassVar[str] = "genai/1"
    aliases: ClassVar[Aliases] = {}
    roots: ClassVar[tuple[str, ...]] = ()
    """The name prefixes of spans that hold all of their work, so that no parent of theirs is missed."""
    session_attribute: ClassVar[str | None] = None
    """An attribute that names the producer's session on every one of its signals."""

    def __init__(self, origin: Origin, stage: str | None) -> None:
        self.origin = origin
        self.vocabulary = Vocabulary(origin.schema_url, self.aliases)
        revision = self.vocabulary.revision
        self._semconv = trace.Semconv(trace.SEMCONV_PROFILE, revision) if revision else None
        self._producer = label(origin.scope)
        self._stage = stage

    @staticmethod
    def claims(origin: Origin) -> bool:
        """Whether this is the dialect of `origin`."""
        return True

    def read(self, item: Span | Log) -> Reading:
        """Raises Malformed for a signal that must be rejected."""
        fields = self.vocabulary.read(item.attributes)
        if isinstance(item, Log):
            return self.log(item, fields)
        found = self.span(item, fields)
        for event in item.events:
            if told := self.event(Log(item.trace_id, item.span_id, event.name, event.time, event.attributes)):
                found = [*(found or ()), *told]
        return found

    def span(self, span: Span, fields: Fields) -> Reading:
        """The facts in a span, by its operation name, or as best effort if it has usage but no known name."""
        operation = str(fields.get("operation"))
        if operation in INFERENCE:
            return [self.call(span, fields)]
        if operation == "execute_tool":
            return [self.tool(span, fields)]
        if operation in _AGENTS:
            return [self.agent(span, fields)]
        if operation == "retrieval":
            source, ended = label(fields.get("data_source")), values.outcome(span, fields)
            return [trace.Retrieval(data_source=source, outcome=ended, **self.setting(span, fields))]
        if "input" in fields or "output" in fields or (span.kind == CLIENT and "requested_model" in fields):
            fields["strict"] = False
            return [self.call(span, fields)]
        return self.unread(span)

    def log(self, log: Log, fields: Fields) -> Reading:
        """The facts in a log record. A details event that precedes its response tells of no call yet."""
        if log.name == DETAILS_EVENT:
            answered = not fields.keys().isdisjoint(("input", "output", "response_id", "finish", "error"))
            return [self.call(log, fields)] if answered else NOTHING
        return self.event(log) or self.unread(log)

    def event(self, event: Log) -> Reading:
        """The facts in a point-in-time event, which may be a log record or sit on a span."""
        if not event.name.startswith(_EVENTS):
            return NOTHING
        fields = self.vocabulary.read(event.attributes)
        if event.name == "gitplus.context.compaction":
            return [self.compaction(event, fields)]
        if event.name == "gitplus.context.truncation":
            return [self.truncation(event, fields)]
        before, after = str(fields.get("before_tree")), str(fields.get("after_tree"))
        if event.name == "gitplus.workspace.transition" and ids.is_qualified(before) and ids.is_qualified(after):
            return [trace.WorkspaceTransition(before_tree=before, after_tree=after, **self.setting(event, fields))]
        return NOTHING

    def unread(self, item: Span | Log) -> Reading:
        """No facts. If the signal counts tokens, a model call may have been missed."""
        return None if any(map(_counts_tokens, item.attributes)) else NOTHING

    def call(self, item: Span | Log, fields: Fields) -> trace.InvocationTelemetry:
        """One model call."""
        operation, exposure = label(fields.get("operation")), fields.get("exposure")
        if operation == "embeddings":  # A step of retrieval, which must not stand in for the call that follows.
            exposure = None
        return trace.InvocationTelemetry(
            exposure=exposure if isinstance(exposure, str) and ids.is_qualified(exposure) else None,
            operation=trace.Operation(operation) if operation else None,
            model=values.model(fields),
            response=values.response(fields),
            usage=values.usage(fields),
            outcome=values.outcome(item, fields),
            context=values.context(fields),
            attempts=values.attempts(item, fields) if isinstance(item, Span) else values.counted_attempts(fields),
            **self.setting(item, fields),
        )

    def tool(self, item: Span | Log, fields: Fields) -> trace.ToolOperation:
        """One tool call. A command that exits with a status other than 0 has failed, whatever the harness says."""
        if (result := values.result(fields)) and result.exit_code:
            fields.update(success=False, strict=False)
            fields.setdefault("error", "nonzero_exit")
        return trace.ToolOperation(
            tool=trace.Tool(
                label(fields.get("tool_name")) or "unknown",
                identifier(fields.get("tool_call_id")),
                label(fields.get("tool_kind")),
                label(fields.get("tool_description")),
            ),
            outcome=values.outcome(item, fields),
            result=result,
            request_id=identifier(fields.get("request_id")),
            **self.setting(item, fields),
        )

    def agent(self, item: Span | Log, fields: Fields) -> trace.AgentOperation:
        """One run of an agent or workflow."""
        if "workflow_name" in fields:
            fields.setdefault("agent_name", fields["workflow_name"])
        operation = str(fields.get("operation"))
        return trace.AgentOperation(
            operation=trace.Operation(operation if operation in _AGENTS else "invoke_agent"),
            model=values.model(fields),
            usage=values.usage(fields),
            outcome=values.outcome(item, fields),
            **self.setting(item, fields),
        )

    def compaction(self, item: Span | Log, fields: Fields) -> trace.ContextCompaction:
        """The harness says that it compacted the conversation."""
        strategy = label(fields.get("strategy"))
        return trace.ContextCompaction(strategy=strategy, **_lifecycle(fields), **self.setting(item, fields))

    def truncation(self, item: Span | Log, fields: Fields) -> trace.ContextTruncation:
        """The harness says that it cut something out of the context."""
        return trace.ContextTruncation(**_lifecycle(fields), **self.setting(item, fields))

    def setting(self, item: Span | Log, fields: Fields) -> dict[str, Any]:
        """What every sighting has: how it was captured, who acted, and when."""
        span = item if isinstance(item, Span) else None
        capture = trace.Capture(
            "otel",
            self._stage,
            item.trace_id,
            item.span_id,
            span.parent_id if span else None,
            "span" if span else "log",
            self._producer,
            self.mapping,
            self._semconv,
            "strict" if fields["strict"] else "best-effort",
            True if span and span.flags & PARENT_IS_REMOTE else None,
        )
        return {
            "capture": capture,
            "agent": values.agent(fields),
            "conversation": values.conversation(fields),
            "timing": values.timing(item, fields),
        }


def _lifecycle(fields: Fields) -> dict[str, Any]:
    before, after = values.count(fields.get("before_tokens")), values.count(fields.get("after_tokens"))
    return {
        "evidence": "reported",
        "reason": label(fields.get("reason")),
        "before_tokens": before,
        "after_tokens": after,
    }


@lru_cache(maxsize=4096)
def _counts_tokens(attribute: str) -> bool:
    return bool(_TOKEN_COUNT(attribute[-64:])) and "max" not in attribute.lower()
