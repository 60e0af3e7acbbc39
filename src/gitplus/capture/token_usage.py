"""Reads a line of `token-usage.jsonl`, which gh-aw's firewall writes for each model request, as an OTLP log event."""

import json
from datetime import datetime
from typing import Any

from gitplus.capture.dialects.conventions import DETAILS_EVENT
from gitplus.errors import BadInput
from gitplus.otlp.request import Request
from gitplus.records.trace import PROXY_SCOPE

_MAX_LINE = 2**14
_COUNTS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_tokens": "cache_read.input_tokens",
    "cache_write_tokens": "cache_creation.input_tokens",
    "reasoning_tokens": "reasoning.output_tokens",
}


def as_request(request: Request) -> Request:
    """Any other request comes back as it is. Raises BadInput."""
    if request.encoding != "json" or len(request.body) > _MAX_LINE or b'"input_tokens"' not in request.body:
        return request
    try:
        line = json.loads(request.body)
    except (ValueError, RecursionError):
        return request
    if not isinstance(line, dict) or not line.keys() >= {"input_tokens", "provider"}:
        return request
    try:
        ended = int(datetime.fromisoformat(line["timestamp"]).timestamp() * 1000) * 10**6
    except (KeyError, TypeError, ValueError, OverflowError):
        raise BadInput("A line of token usage has no valid timestamp") from None
    status = line.get("status")
    told = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": line["provider"],
        "gen_ai.request.model": line.get("model"),
        "gen_ai.response.id": line.get("request_id"),
        "duration_ms": line.get("duration_ms"),
        "error.type": str(status) if type(status) is int and status >= 400 else None,
        **{f"gen_ai.usage.{name}": count for name, count in _counts(line).items()},
    }
    attributes = [
        {"key": key, "value": {"stringValue" if type(value) is str else "intValue": value}}
        for key, value in told.items()
        if type(value) in (str, int)
    ]
    event = {"eventName": DETAILS_EVENT, "timeUnixNano": str(ended), "attributes": attributes}
    document = {"resourceLogs": [{"scopeLogs": [{"scope": {"name": PROXY_SCOPE}, "logRecords": [event]}]}]}
    return Request("logs", "json", json.dumps(document).encode())


def _counts(line: dict[str, Any]) -> dict[str, int]:
    """Input gains the cache where the line says that it lacks it, or is Anthropic's, or is too small to hold it."""
    counts = {name: line[key] for key, name in _COUNTS.items() if type(line.get(key)) is int}
    cached = counts.get("cache_read.input_tokens", 0) + counts.get("cache_creation.input_tokens", 0)
    anthropic = line["provider"] == "anthropic" or str(line.get("path")).partition("?")[0].endswith("/messages")
    if "input_tokens" in counts:
        included = line.get("input_tokens_include_cache", not anthropic and cached <= counts["input_tokens"])
        counts["input_tokens"] += 0 if included else cached
    return counts
