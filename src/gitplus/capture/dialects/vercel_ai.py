"""Vercel AI SDK 5 and 6: the call is a `do…` span, and its parent repeats the usage. Version 7 is conventional."""

from typing import ClassVar

from gitplus.capture.dialects import values
from gitplus.capture.dialects.conventions import Conventions, Reading
from gitplus.capture.dialects.vocabulary import Aliases, Fields
from gitplus.otlp.signals import Origin, Span

_CALLS = {"doGenerate": "chat", "doStream": "chat", "doEmbed": "embeddings"}
_RUNS = frozenset({"generateText", "streamText", "generateObject", "streamObject", "embed", "embedMany"})


class VercelAi(Conventions):
    mapping = "vercel-ai/1"
    aliases: ClassVar[Aliases] = {
        "ai.model.provider": "provider",
        "ai.model.id": "requested_model",
        "ai.response.finishReason": "finish",
        "ai.response.msToFirstChunk": "first_chunk_ms",
        "ai.usage.inputTokens": "input",
        "ai.usage.promptTokens": "input",
        "ai.usage.tokens": "input",
        "ai.usage.outputTokens": "output",
        "ai.usage.completionTokens": "output",
        "ai.usage.inputTokenDetails.cacheReadTokens": "cache_read",
        "ai.usage.cachedInputTokens": "cache_read",
        "ai.usage.inputTokenDetails.cacheWriteTokens": "cache_write",
        "ai.usage.outputTokenDetails.reasoningTokens": "reasoning",
        "ai.usage.reasoningTokens": "reasoning",
        "ai.usage.totalTokens": "total",
        "ai.telemetry.functionId": "agent_name",
        "ai.telemetry.metadata.sessionId": "conversation",
        "ai.toolCall.name": "tool_name",
        "ai.toolCall.id": "tool_call_id",
        "ai.toolCall.result": "tool_result",
    }

    @staticmethod
    def claims(origin: Origin) -> bool:
        return origin.scope == "ai"

    def span(self, span: Span, fields: Fields) -> Reading:
        if "ai.operationId" not in span.attributes:
            return super().span(span, fields)
        step = str(span.attributes["ai.operationId"]).rpartition(".")[2]
        if "provider" in fields:
            fields["provider"] = str(fields["provider"]).partition(".")[0]
        _add_anthropic_cache(span, fields)
        if step in _CALLS:
            return [self.call(span, fields | {"operation": _CALLS[step]})]
        if step in _RUNS:
            return [self.agent(span, fields)]
        return [self.tool(span, fields)] if step == "toolCall" else self.unread(span)


def _add_anthropic_cache(span: Span, fields: Fields) -> None:
    """Version 5 passes Anthropic's own input count on, which leaves cached tokens out."""
    anthropic = values.embedded_json(span.attributes.get("ai.response.providerMetadata")).get("anthropic")
    if isinstance(anthropic, dict) and isinstance(raw := anthropic.get("usage"), dict):
        values.take(
            fields, raw, {"cache_read_input_tokens": "cache_read", "cache_creation_input_tokens": "cache_write"}
        )
        if raw.get("input_tokens") == fields.get("input"):
            values.add_tokens(fields, "input", "cache_read", "cache_write")
            fields.pop("total", None)
