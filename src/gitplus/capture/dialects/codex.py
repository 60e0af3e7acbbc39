"""Codex: the call is a log, its HTTP requests are other logs, and a span repeats its usage with no join key."""

import re
from typing import ClassVar

from gitplus.capture.dialects import values
from gitplus.capture.dialects.conventions import NOTHING, Conventions, Reading
from gitplus.capture.dialects.vocabulary import Aliases, Fields
from gitplus.otlp.signals import Log, Origin, Span
from gitplus.records import trace

_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (\d{1,3})$", re.MULTILINE).search
_INCOMPLETE = re.compile(r"Incomplete response returned, reason: (\w{1,40})$").search
SHELLS = frozenset({"exec_command", "write_stdin", "shell", "shell_command"})


def exit_code(result: str) -> str | None:
    """The status that Codex writes above a command's output."""
    exited = _EXIT_CODE(result[:400].partition("Output:")[0])
    return exited[1] if exited else None


class Codex(Conventions):
    mapping = "codex/1"
    aliases: ClassVar[Aliases] = {
        "model": "requested_model",
        "conversation.id": "conversation",
        "input_token_count": "input",
        "output_token_count": "output",
        "cached_token_count": "cache_read",
        "cache_write_token_count": "cache_write",
        "reasoning_token_count": "reasoning",
        "codex.usage.reasoning_output_tokens": "reasoning",
        "duration_ms": "duration_ms",
        "success": "success",
        "tool_name": "tool_name",
        "call_id": "tool_call_id",
        "output": "tool_result",
        "output_truncated": "truncated",
    }

    @staticmethod
    def claims(origin: Origin) -> bool:
        return origin.scope.startswith(("codex_", "codex-"))

    def span(self, span: Span, fields: Fields) -> Reading:
        if "operation" in fields:
            return super().span(span, fields)
        if span.name == "handle_responses" and "input" in fields:
            span.start = 0  # The span covers the stream's last event only.
            return [self.call(span, {"operation": "chat"} | fields)]
        return [self.compaction(span, fields)] if span.name == "codex.compaction" else NOTHING

    def log(self, log: Log, fields: Fields) -> Reading:
        told = log.attributes
        if log.name == "codex.tool_result":
            if str(fields.get("tool_name")) in SHELLS and (status := exit_code(str(fields.get("tool_result")))):
                fields["exit_code"] = status
            return [self.tool(log, fields)]
        if log.name == "codex.api_request" and "responses" in str(told.get("endpoint", "responses")):
            return [self._attempt(log, fields)]
        if told.get("event.kind") == "response.completed":
            return self._completed(log, fields)
        return super().log(log, fields)

    def _attempt(self, log: Log, fields: Fields) -> trace.InvocationAttempt:
        status = values.count(log.attributes.get("http.response.status_code"))
        outcome = trace.Outcome("ok")
        if "error.message" in log.attributes or (status or 0) >= 400:
            outcome = trace.Outcome("error", str(status or "_OTHER"))
        return trace.InvocationAttempt(outcome=outcome, model=values.model(fields), **self.setting(log, fields))

    def _completed(self, log: Log, fields: Fields) -> Reading:
        """The event fires twice, and only the second has usage, or says why there is none."""
        fields.pop("duration_ms", None)
        fields.update(operation="chat", success=True)
        if "error.message" in log.attributes:
            cut = _INCOMPLETE(str(log.attributes["error.message"])[-200:])
            fields.update({"finish": cut[1]} if cut else {"success": False})
        elif "input" not in fields:
            return self.unread(log)
        return [self.call(log, fields)]
