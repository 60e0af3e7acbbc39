"""opencode: the Vercel AI SDK's spans, among many of its own."""

from gitplus.capture.dialects import values
from gitplus.capture.dialects.conventions import Reading
from gitplus.capture.dialects.vercel_ai import VercelAi
from gitplus.capture.dialects.vocabulary import Fields
from gitplus.otlp.signals import Origin, Span


class Opencode(VercelAi):
    mapping = "opencode/1"
    roots = ("SessionHttpApi.",)  # It exits before it sends the span of the HTTP request to itself.

    @staticmethod
    def claims(origin: Origin) -> bool:
        return origin.scope == "opencode"

    def span(self, span: Span, fields: Fields) -> Reading:
        if span.name == "SessionCompaction.process":
            return [self.compaction(span, fields)]
        if "ai.operationId" not in span.attributes:
            return super().span(span, fields)
        fields.pop("agent_name", None)  # The name of a function. Sub-agents differ in their session id.
        values.take(fields, span.attributes, {"session.id": "conversation"})
        metadata = values.embedded_json(fields.get("tool_result")).get("metadata")
        values.take(fields, metadata, {"exit": "exit_code", "truncated": "truncated"})
        return super().span(span, fields)
