"""The one filter that every span passes before the mirror, an artifact or an endpoint gets it (section 15)."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from gitplus.privacy.secrets import Scanner
from gitplus.workflow.headers import is_sensitive
from gitplus.workflow.loose import encodable
from gitplus.workflow.runtime.payload import Attributed, Payload, Span, pairs

REDACTED = "[REDACTED]"
TRUNCATED = "gitplus.truncated_values"
MAX_ATTRIBUTES = 128
MAX_VALUE = 1024
MAX_NAME = 128
MAX_ITEMS = 32
"""Events in a span, links in a span, and items in an array."""
MAX_CONTENT = 2**14
CAPTURED = "gitplus.capture_content"
"""On a native span: how much of its content was allowed."""
STANDARD_CONTENT = tuple(
    f"gen_ai.{name}"
    for name in ("input.messages", "output.messages", "system_instructions", "tool.call.arguments", "tool.call.result")
)

_CREDENTIALS = (
    r"(?i)\b(?:password|passwd|pwd|accountkey|sharedaccesskey)\s{0,4}=\s{0,4}[^\s;]+",
    r"(?i)\b(?:proxy-)?authorization:[^\n]+",
)
"""Connection strings and headers, whatever their values look like. Telemetry can spare a false match."""
_MAX_DEPTH = 16
_REMEMBERED = 4096
_MAX_SCANNED = 64 * MAX_VALUE
is_content = re.compile(
    r"gen_ai\.(?:(?:input|output)\.messages|system_instructions|tool\.(?:call\.(?:arguments|result)|definitions)"
    r"|retrieval\.(?:documents|query\.text)|(?:prompt|completion)(?:\.\d.*)?)"
    r"|(?:input|output)\.value|llm\.(?:input|output)_messages.*|exception\.stacktrace"
).fullmatch
is_unbounded = re.compile(r"[0-9a-f]{32}|\d{7}|#\d|://").search
is_header = re.compile(r"(?:http|rpc)\.(?:\w+\.)?(?:request|response)\.(?:header|metadata)\..*").fullmatch
_is_sensitive = lru_cache(_REMEMBERED)(is_sensitive)


class Redactor:
    """`known` are the credentials that this step holds. They are removed whatever their shape.

    `patterns` are the repository's own. With `content`, the native spans keep the conventions' content attributes.
    """

    def __init__(self, known: Iterable[str] = (), patterns: Iterable[str] = (), *, content: bool = False) -> None:
        self._scanner = Scanner([*_CREDENTIALS, *filter(None, patterns)])
        self._content = content
        self._known = sorted(known, key=len, reverse=True)
        # Names and short values repeat on every span.
        self._short, self._key = lru_cache(_REMEMBERED)(self._scrubbed), lru_cache(_REMEMBERED)(self._may_stay)

    def text(self, text: str, limit: int = MAX_VALUE) -> str:
        """Scrubbed before it is cut, so that no half of a credential is left."""
        return (self._short(text) if len(text) <= MAX_NAME else self._scrubbed(text[:_MAX_SCANNED]))[:limit]

    def content(self, value: Any) -> str:
        """JSON that keeps its schema: each text in it is cut on its own, and the oldest messages give way."""
        with suppress(ValueError, RecursionError):
            value = json.loads(value) if isinstance(value, str) else value
        kept = self._inside(value, "", _MAX_DEPTH)
        while len(text := json.dumps(kept, ensure_ascii=False, default=str)) > MAX_CONTENT:
            kept = kept[1:] if isinstance(kept, list) else None
        return text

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
        start, end = span.times
        span.start_time_unix_nano, span.end_time_unix_nano = str(start), str(max(start, end))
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
        allowed = [key for key in told if len(key) <= MAX_NAME and self._key(key)]
        wanted = [key for key in STANDARD_CONTENT if key in told and self._content and told.get(CAPTURED) == "full"]
        kept = allowed[: MAX_ATTRIBUTES - 1 - len(wanted)]
        holder.dropped_attributes_count += len(allowed) - len(kept)
        cut = sum(_too_long(told[key]) for key in kept) + (earlier if type(earlier) is int else 0)
        content = {key: self.content(told[key]) for key in wanted}
        values = {key: self._value(key, told[key]) for key in kept}
        holder.attributes = pairs(values | content | {TRUNCATED: cut or None})

    def _may_stay(self, key: str) -> bool:
        return not (is_content(key) or is_header(key)) and self.text(key, MAX_NAME) == key

    def _scrubbed(self, text: str) -> str:
        text = encodable(text)
        for secret in self._known:
            text = text.replace(secret, REDACTED)
        return self._scanner.scrub(text)

    def _inside(self, value: Any, key: str, depth: int) -> Any:
        if isinstance(value, dict):
            items = list(value.items())[:MAX_ATTRIBUTES] if depth else ()
            return {self.text(str(name), MAX_NAME): self._inside(item, str(name), depth - 1) for name, item in items}
        if isinstance(value, list):
            return [self._inside(item, key, depth - 1) for item in value[-MAX_ITEMS:] if depth]
        return self._value(key, value) if isinstance(value, str | int | float) else None

    def _value(self, key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self._value(key, item) for item in value[:MAX_ITEMS]]
        if isinstance(value, str):
            return REDACTED if _is_sensitive(key) else self.text(value)
        return value


def _too_long(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) > MAX_ITEMS or any(map(_too_long, value))
    return isinstance(value, str) and len(value) > MAX_VALUE
