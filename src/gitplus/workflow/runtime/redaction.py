"""The one filter that every span passes before the mirror, an artifact or an endpoint gets it (section 15)."""

import re
from collections.abc import Iterable
from typing import Any

from gitplus.privacy.secrets import DEFAULT
from gitplus.workflow.headers import is_sensitive
from gitplus.workflow.runtime.payload import Attributed, Payload, Span, pairs

REDACTED = "[REDACTED]"
TRUNCATED = "gitplus.truncated_values"
MAX_ATTRIBUTES = 128
MAX_VALUE = 1024
MAX_NAME = 128
MAX_ITEMS = 32
"""Events in a span, links in a span, and items in an array."""

_MAX_SCANNED = 64 * MAX_VALUE
is_content = re.compile(
    r"gen_ai\.(?:(?:input|output)\.messages|system_instructions|tool\.(?:call\.(?:arguments|result)|definitions)"
    r"|retrieval\.(?:documents|query\.text)|(?:prompt|completion)(?:\.\d.*)?)"
    r"|(?:input|output)\.value|llm\.(?:input|output)_messages.*|exception\.stacktrace"
).fullmatch
is_header = re.compile(r"(?:http|rpc)\.(?:\w+\.)?(?:request|response)\.(?:header|metadata)\..*").fullmatch


class Redactor:
    """`known` are the credentials that this step holds. They are removed whatever their shape."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known = sorted(known, key=len, reverse=True)

    def text(self, text: str, limit: int = MAX_VALUE) -> str:
        """Scrubbed before it is cut, so that no half of a credential is left."""
        text = text[:_MAX_SCANNED].encode(errors="replace").decode()
        for secret in self._known:
            text = text.replace(secret, REDACTED)
        return DEFAULT.scrub(text)[:limit]

    def payload(self, payload: Payload) -> Payload:
        """Filter `payload` in place."""
        for source in payload.resource_spans:
            self.attributes(source.resource)
            for scoped in source.scope_spans:
                scope = scoped.scope
                scope.name, scope.version = self.text(scope.name, MAX_NAME), self.text(scope.version, MAX_NAME)
                for span in scoped.spans:
                    self._span(span)
        return payload

    def _span(self, span: Span) -> None:
        span.name = self.text(span.name, MAX_NAME)
        start = int(span.start_time_unix_nano)
        span.start_time_unix_nano, span.end_time_unix_nano = str(start), str(max(start, int(span.end_time_unix_nano)))
        span.dropped_events_count += len(span.events[MAX_ITEMS:])
        span.dropped_links_count += len(span.links[MAX_ITEMS:])
        del span.events[MAX_ITEMS:], span.links[MAX_ITEMS:]
        for event in span.events:
            event.name, event.time_unix_nano = self.text(event.name, MAX_NAME), str(event.time_unix_nano)
        for holder in (span, *span.events, *span.links):
            self.attributes(holder)
        if span.status:
            span.status.message = self.text(span.status.message)
        if span.failed and "error.type" not in span.told:
            span.attributes = pairs({"error.type": "_OTHER"}) + span.attributes
            self.attributes(span)

    def attributes(self, holder: Attributed) -> None:
        """Filter the attributes of `holder` in place."""
        told = holder.told
        earlier = told.pop(TRUNCATED, 0)
        allowed = [key for key in told if not (is_content(key) or is_header(key)) and self.text(key, MAX_NAME) == key]
        kept = allowed[: MAX_ATTRIBUTES - 1]
        holder.dropped_attributes_count += len(allowed) - len(kept)
        cut = sum(_too_long(told[key]) for key in kept) + (earlier if type(earlier) is int else 0)
        holder.attributes = pairs({key: self._value(key, told[key]) for key in kept} | {TRUNCATED: cut or None})

    def _value(self, key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self._value(key, item) for item in value[:MAX_ITEMS]]
        if isinstance(value, str):
            return REDACTED if is_sensitive(key) else self.text(value)
        return value


def _too_long(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) > MAX_ITEMS or any(map(_too_long, value))
    return isinstance(value, str) and len(value) > MAX_VALUE
