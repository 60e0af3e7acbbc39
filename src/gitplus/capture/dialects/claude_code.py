"""Claude Code: a span and a log for each call and each tool, joined by the request or tool-use id."""

from typing import ClassVar

from gitplus.capture.dialects import values
from gitplus.capture.dialects.conventions import NOTHING, Conventions, Reading
from gitplus.capture.dialects.vocabulary import Aliases, Fields
from gitplus.otlp.signals import Log, Origin, Span
from gitplus.records import trace

_OWN_SPANS = "claude_code."


class ClaudeCode(Conventions):
    mapping = "claude-code/1"
    session_attribute = "session.id"
    aliases: ClassVar[Aliases] = {
        "request_id": "request_id",
        "output_tokens": "output",
        "cache_read_tokens": "cache_read",
        "cache_creation_tokens": "cache_write",
        "cache_creation_1h_tokens": "cache_write_1h",
        "context_window_size": "window",
        "duration_ms": "duration_ms",
        "ttft_ms": "first_chunk_ms",
        "success": "success",
        "error.type": "error",
        "error_type": "error",
        "session.id": "conversation",
        "agent_id": "agent_instance",
        "agent.name": "agent_name",
        "tool_name": "tool_name",
        "tool_use_id": "tool_call_id",
        "tool_result_size_bytes": "result_bytes",
        "trigger": "reason",
        "pre_tokens": "before_tokens",
        "post_tokens": "after_tokens",
    }

    @staticmethod
    def claims(origin: Origin) -> bool:
        return origin.scope.startswith("com.anthropic.claude_code")

    def span(self, span: Span, fields: Fields) -> Reading:
        match span.name.removeprefix(_OWN_SPANS):
            case "llm_request":
                values.take(fields, span.attributes, {"model": "requested_model", "stop_reason": "finish"})
                return [self._call(span, fields)]
            case "tool":
                return [self.tool(span, fields)]
            case "interaction":
                return [self.agent(span, fields)]
            case "compaction":  # Its log says whether it worked.
                return NOTHING
        return super().span(span, fields)

    def log(self, log: Log, fields: Fields) -> Reading:
        match log.name.removeprefix(_OWN_SPANS):
            case "api_request":
                # The log's `model` is the one that answered.
                values.take(fields, log.attributes, {"model": "response_model"})
                return [self._call(log, fields | {"success": True, "window_source": "runtime"})]
            case "api_error":
                values.take(fields, log.attributes, {"model": "requested_model", "status_code": "error"})
                fields["resends"] = (values.count(log.attributes.get("attempt")) or 1) - 1
                return [self._call(log, fields | {"success": False})]
            case "tool_result":
                return [self.tool(log, fields)]
            case "compaction":
                return NOTHING if values.flag(fields.get("success")) is False else [self.compaction(log, fields)]
        return super().log(log, fields)

    def _call(self, item: Span | Log, fields: Fields) -> trace.InvocationTelemetry:
        """The bare `input_tokens` leaves cached tokens out, unlike the conventions' attribute."""
        if "input" not in fields:
            values.take(fields, item.attributes, {"input_tokens": "input"})
            values.add_tokens(fields, "input", "cache_read", "cache_write")
        return self.call(item, {"operation": "chat", "provider": "anthropic"} | fields)
