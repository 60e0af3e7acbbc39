"""Gemini CLI: a log has the usage, another the response id, and a span the requested model. None has a join key."""

from typing import ClassVar

from gitplus.capture.dialects import values
from gitplus.capture.dialects.conventions import DETAILS_EVENT, NOTHING, Conventions, Reading
from gitplus.capture.dialects.vocabulary import Aliases, Fields
from gitplus.otlp.signals import Log, Origin, Span


class GeminiCli(Conventions):
    mapping = "gemini-cli/1"
    session_attribute = "session.id"
    aliases: ClassVar[Aliases] = {
        "session.id": "conversation",
        "input_token_count": "input",
        "output_token_count": "output",
        "cached_content_token_count": "cache_read",
        "thoughts_token_count": "reasoning",
        "tool_token_count": "tool_prompt",
        "finish_reasons": "finish",
        "duration_ms": "duration_ms",
        "function_name": "tool_name",
        "tool_type": "tool_kind",
        "content_length": "result_bytes",
        "success": "success",
        "tokens_before": "before_tokens",
        "tokens_after": "after_tokens",
    }

    @staticmethod
    def claims(origin: Origin) -> bool:
        return origin.scope == "gemini-cli"

    def span(self, span: Span, fields: Fields) -> Reading:
        fields.pop("agent_name", None)  # Always the program's own name.
        match fields.get("operation"):
            case "llm_call":
                return [self.call(span, _without_usage(fields))]
            case "agent_call":
                return [self.agent(span, fields | {"agent_instance": span.span_id})]
            case "tool_call":  # Its log has the outcome and the result's size.
                return NOTHING
        return super().span(span, fields)

    def log(self, log: Log, fields: Fields) -> Reading:
        told = log.attributes
        match log.name.removeprefix("gemini_cli."):
            case "api_response":
                values.take(fields, told, {"model": "response_model"})
                values.add_tokens(fields, "output", "reasoning")
                values.add_tokens(fields, "input", "tool_prompt")
                return [self.call(log, fields | {"operation": "generate_content", "success": True})]
            case "api_error":
                values.take(fields, told, {"model": "requested_model"})
                return [self.call(log, fields | {"operation": "generate_content", "success": False})]
            case "tool_call":
                values.take(fields, values.embedded_json(told.get("metadata")), {"exitCode": "exit_code"})
                return [self.tool(log, fields)]
            case "agent.start":
                values.take(fields, told, {"agent_name": "agent_name"})
                return [self.agent(log, fields)]
            case "chat_compression":
                before, after = values.count(fields.get("before_tokens")), values.count(fields.get("after_tokens"))
                # The event also fires for a summary that came out no shorter, and was thrown away.
                return NOTHING if before and after and after >= before else [self.compaction(log, fields)]
            case "tool_output_truncated":
                return [self.truncation(log, fields | {"reason": "tool-output"})]
        return self._details(log, fields) if log.name == DETAILS_EVENT else self.unread(log)

    def _details(self, log: Log, fields: Fields) -> Reading:
        """Its output count leaves thoughts out, and its requested model is really the one that answered."""
        if "response_id" not in fields:
            return NOTHING
        fields.pop("requested_model", None)
        return [self.call(log, _without_usage(fields))]


def _without_usage(fields: Fields) -> Fields:
    kept = {name: value for name, value in fields.items() if name not in ("input", "output")}
    return kept | {"operation": "generate_content"}
