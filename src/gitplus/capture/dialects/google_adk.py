"""Google's Agent Development Kit. Version 1 wraps each call in `call_llm`, which repeats its usage."""

import re

from gitplus.capture.dialects import values
from gitplus.capture.dialects.conventions import NOTHING, Conventions, Reading
from gitplus.capture.dialects.vocabulary import Fields
from gitplus.otlp.signals import Log, Origin, Span

_LAST_SEEN_DOUBLING = (2, 17)


class GoogleAdk(Conventions):
    mapping = "google-adk/1"

    @staticmethod
    def claims(origin: Origin) -> bool:
        return origin.scope == "gcp.vertex.agent"

    def span(self, span: Span, fields: Fields) -> Reading:
        if span.name == "execute_tool (merged)":  # A summary of tool calls that have their own spans.
            return NOTHING
        if fields.get("provider") == "gcp.vertex.agent":
            del fields["provider"]
        if span.name == "call_llm":
            fields.setdefault("operation", "generate_content")
        self._count_reasoning_once(fields)
        return super().span(span, fields)

    def log(self, log: Log, fields: Fields) -> Reading:
        self._count_reasoning_once(fields)
        return super().log(log, fields)

    def _count_reasoning_once(self, fields: Fields) -> None:
        """The kit adds reasoning to output, as Gemini's counts need. OpenAI's, through LiteLLM, had it already."""
        version = tuple(map(int, re.findall(r"\d{1,6}", self.origin.version)[:2]))
        output, reasoning = values.tokens(fields, "output") or 0, values.tokens(fields, "reasoning") or 0
        if (
            fields.get("provider") == "openai"
            and (2, 0) <= version <= _LAST_SEEN_DOUBLING
            and 0 < 2 * reasoning <= output
        ):
            fields.update(output=output - reasoning, strict=False)
