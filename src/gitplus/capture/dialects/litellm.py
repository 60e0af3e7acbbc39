"""LiteLLM: its own function names as operations, and lists and token details written out as text."""

import re

from gitplus.capture.dialects import values
from gitplus.capture.dialects.conventions import NOTHING, Conventions, Reading
from gitplus.capture.dialects.vocabulary import Fields
from gitplus.otlp.signals import Origin, Span

_DETAIL = re.compile(r"'(\w{1,40}_tokens)': (\d{1,15})")
_DETAILS = {
    "cached_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
    "reasoning_tokens": "reasoning",
}
_OPERATIONS = {
    "embedding": "embeddings",
    "text_completion": "text_completion",
    "completion": "chat",
    "responses": "chat",
}


class LiteLlm(Conventions):
    mapping = "litellm/1"

    @staticmethod
    def claims(origin: Origin) -> bool:
        return origin.scope == "litellm"

    def span(self, span: Span, fields: Fields) -> Reading:
        told = span.attributes
        if span.name == "raw_gen_ai_request" or values.flag(told.get("litellm.cache_hit")):
            return NOTHING  # A copy of its parent; or an answer from LiteLLM's cache, for which no model was called.
        if operation := _OPERATIONS.get(str(fields.get("operation", told.get("llm.request.type"))).removeprefix("a")):
            fields["operation"] = operation
        if isinstance(finish := fields.get("finish"), str):
            fields["finish"] = re.findall(r"[\w-]+", finish[:1024])
        if fields.get("response_id") == told.get("litellm.call_id"):  # Its own id, in place of one that never came.
            fields.pop("response_id", None)
        values.take(fields, dict(_DETAIL.findall(str(told.get("metadata.usage_object")))), _DETAILS)
        return super().span(span, fields)
