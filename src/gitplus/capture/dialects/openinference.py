"""OpenInference: `llm.*` attributes, and a span kind in place of an operation name."""

from typing import ClassVar

from gitplus.capture.dialects import values
from gitplus.capture.dialects.conventions import NOTHING, Conventions, Reading
from gitplus.capture.dialects.vocabulary import Aliases, Fields
from gitplus.otlp.signals import Origin, Span

_OPERATIONS = {
    "LLM": "chat",
    "EMBEDDING": "embeddings",
    "TOOL": "execute_tool",
    "AGENT": "invoke_agent",
    "RETRIEVER": "retrieval",
}


class OpenInference(Conventions):
    mapping = "openinference/1"
    aliases: ClassVar[Aliases] = {
        "llm.provider": "provider",
        "llm.system": "provider",
        "llm.finish_reason": "finish",
        "llm.token_count.prompt": "input",
        "llm.token_count.completion": "output",
        "llm.token_count.total": "total",
        "llm.token_count.prompt_details.cache_read": "cache_read",
        "llm.token_count.prompt_details.cache_write": "cache_write",
        "llm.token_count.completion_details.reasoning": "reasoning",
        "session.id": "conversation",
        "agent.name": "agent_name",
        "tool.name": "tool_name",
        "tool.id": "tool_call_id",
        "tool.description": "tool_description",
    }

    @staticmethod
    def claims(origin: Origin) -> bool:
        return "openinference" in origin.scope

    def span(self, span: Span, fields: Fields) -> Reading:
        told = span.attributes
        if "openinference.span.kind" not in told:
            return super().span(span, fields)
        operation = _OPERATIONS.get(str(told["openinference.span.kind"]).upper())
        if operation is None:  # A chain's token counts repeat those of the calls inside it.
            return NOTHING
        if operation == "chat":
            values.take(
                fields, values.embedded_json(told.get("llm.invocation_parameters")), {"model": "requested_model"}
            )
            values.take(fields, values.embedded_json(told.get("output.value")), {"id": "response_id"})
        # The model's name is overwritten with the response's once there is one.
        model = "response_model" if "input" in fields or "finish" in fields else "requested_model"
        values.take(
            fields, told, {"llm.model_name": model, "embedding.model_name": model, "output.value": "tool_result"}
        )
        return super().span(span, fields | {"operation": operation})
