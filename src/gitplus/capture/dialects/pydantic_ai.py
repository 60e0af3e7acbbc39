"""pydantic-ai: the conventions, with an agent's totals and some token details under names of its own."""

from typing import ClassVar

from gitplus.capture.dialects.conventions import Conventions, Reading
from gitplus.capture.dialects.vocabulary import Aliases, Fields
from gitplus.otlp.signals import Origin, Span


class PydanticAi(Conventions):
    mapping = "pydantic-ai/1"
    aliases: ClassVar[Aliases] = {
        "gen_ai.aggregated_usage.input_tokens": "input",
        "gen_ai.aggregated_usage.output_tokens": "output",
        "gen_ai.aggregated_usage.cache_read.input_tokens": "cache_read",
        "gen_ai.usage.details.cache_read_tokens": "cache_read",
        "gen_ai.usage.details.cache_write_tokens": "cache_write",
        "gen_ai.usage.details.reasoning_tokens": "reasoning",
        "agent_name": "agent_name",
    }

    @staticmethod
    def claims(origin: Origin) -> bool:
        return origin.scope == "pydantic-ai"

    def span(self, span: Span, fields: Fields) -> Reading:
        if "operation" not in fields:  # Early releases name the operation on model calls only.
            if "tool_name" in fields:
                return [self.tool(span, fields)]
            if "agent_name" in fields:
                return [self.agent(span, fields)]
        return super().span(span, fields)
