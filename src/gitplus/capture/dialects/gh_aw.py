"""The built-in spans of an agentic CI workflow. The agent span says `chat`, but sums a whole run."""

from typing import ClassVar

from gitplus.capture.dialects import values
from gitplus.capture.dialects.conventions import NOTHING, Conventions, Reading
from gitplus.capture.dialects.vocabulary import Aliases, Fields
from gitplus.otlp.signals import Origin, Span
from gitplus.records.trace import PROXY_SCOPE, RESTATES, RUN_TOTALS_MAPPING


class GhAw(Conventions):
    mapping = f"{RUN_TOTALS_MAPPING}1"
    aliases: ClassVar[Aliases] = {"duration_ms": "duration_ms"}

    @staticmethod
    def claims(origin: Origin) -> bool:
        return origin.scope in ("gh-aw", PROXY_SCOPE)

    def span(self, span: Span, fields: Fields) -> Reading:
        """A conclusion has the totals if there is no agent span. Other jobs' conclusions only repeat them."""
        if RESTATES in span.attributes:
            return NOTHING
        if not span.name.startswith("gh-aw."):
            return super().span(span, fields)
        counted = "input" in fields or "output" in fields
        if not (span.name.endswith(".agent") or (span.name == "gh-aw.agent.conclusion" and counted)):
            return NOTHING
        if fields.get("provider") == "anthropic":
            values.add_tokens(fields, "input", "cache_read", "cache_write")
            fields.pop("total", None)
        return [self.agent(span, fields)]
