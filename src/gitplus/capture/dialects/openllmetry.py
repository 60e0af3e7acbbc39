"""OpenLLMetry (Traceloop). Older releases name no operation, and number their completions."""

from typing import ClassVar

from gitplus.capture.dialects import values
from gitplus.capture.dialects.conventions import Conventions, Reading
from gitplus.capture.dialects.vocabulary import Aliases, Fields
from gitplus.otlp.signals import Origin, Span

_REQUEST_TYPES = {"chat": "chat", "completion": "chat", "embedding": "embeddings"}
_ENTITIES = {"tool": "execute_tool", "agent": "invoke_agent", "workflow": "invoke_workflow"}
_INSTRUMENTED = (
    "anthropic openai openai.v1 langchain bedrock vertexai google_generativeai cohere mistralai ollama groq together"
)
_SCOPES = frozenset({"traceloop.tracer", *(f"opentelemetry.instrumentation.{name}" for name in _INSTRUMENTED.split())})


class OpenLLMetry(Conventions):
    mapping = "openllmetry/1"
    aliases: ClassVar[Aliases] = {"gen_ai.completion.0.finish_reason": "finish", "llm.usage.total_tokens": "total"}

    @staticmethod
    def claims(origin: Origin) -> bool:
        return origin.scope in _SCOPES

    def span(self, span: Span, fields: Fields) -> Reading:
        told = span.attributes
        if operation := _REQUEST_TYPES.get(str(told.get("llm.request.type"))):
            fields.setdefault("operation", operation)
        elif operation := _ENTITIES.get(str(told.get("traceloop.span.kind"))):
            fields.setdefault("operation", operation)
            values.take(
                fields, told, {"traceloop.entity.name": "tool_name" if operation == "execute_tool" else "agent_name"}
            )
        return super().span(span, fields)
