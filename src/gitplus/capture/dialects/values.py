"""Turns a signal's fields into the parts of a record. Every string passes the label gate on the way."""

import re
from functools import lru_cache
from typing import Any, get_args

import msgspec

from gitplus.capture.dialects.vocabulary import Fields
from gitplus.otlp.signals import STATUS_ERROR, STATUS_OK, Log, Span, Value
from gitplus.privacy.labels import error_class, identifier, label
from gitplus.records.document import MAX_COUNT
from gitplus.records.trace import (
    Agent,
    Attempt,
    Context,
    Conversation,
    LimitSource,
    Model,
    Outcome,
    Response,
    Result,
    Status,
    Timing,
    Usage,
)

MAX_ATTEMPTS = 100
_MAX_FINISH_REASONS = 128
_DIGITS = re.compile(r"[0-9]{1,19}").fullmatch
_MAX_TIME = 2**63
_COUNTS = ("input", "output", "cache_read", "cache_write", "reasoning")
_STATUSES: dict[int, Status] = {STATUS_OK: "ok", STATUS_ERROR: "error"}
_LIMIT_SOURCES: dict[object, LimitSource] = {source: source for source in get_args(LimitSource)}
_CONTEXT_FIELDS = frozenset({"render_bytes", "compacted", "window", "input_limit"})
_AGENT_FIELDS = frozenset({"agent_id", "agent_name", "agent_version", "agent_instance"})
_RENAMED_PROVIDERS = {
    "gemini": "gcp.gemini",
    "vertex_ai": "gcp.vertex_ai",
    "az.ai.inference": "azure.ai.inference",
    "az.ai.openai": "azure.ai.openai",
    "xai": "x_ai",
}


class Malformed(ValueError):
    """A signal that cannot be true, such as one with a negative token count. It is rejected whole."""


def count(value: Value | None) -> int | None:
    """A whole number from 0 up, written as an integer, a float or digits. Anything else is unknown."""
    if (type(value) is str and _DIGITS(value)) or (type(value) is float and value.is_integer()):
        value = int(value)
    return value if type(value) is int and 0 <= value <= MAX_COUNT else None


def tokens(fields: Fields, name: str) -> int | None:
    """A token count. Raises Malformed rather than let a call look cheaper than it was."""
    value = fields.get(name)
    if value is None or (type(value) is int and 0 <= value <= MAX_COUNT):
        return value
    if (number := count(value)) is None:
        raise Malformed(f"the {name.replace('_', '-')} token count is not a whole number from 0 to 2^53")
    return number


def add_tokens(fields: Fields, total: str, *parts: str) -> None:
    """Convert a count that leaves out `parts` to the conventions', which includes them."""
    if (base := tokens(fields, total)) is not None:
        fields[total] = base + sum(tokens(fields, part) or 0 for part in parts)
        fields["strict"] = False


def flag(value: Value | None) -> bool | None:
    """A boolean, written as one or as a word."""
    return {"true": True, "false": False}.get(str(value).lower())


def embedded_json(value: Value | None) -> dict[str, Any]:
    """An attribute that holds a JSON object as text. A cut or absent one reads as empty."""
    try:
        return msgspec.json.decode(value, type=dict[str, Any]) if isinstance(value, str) else {}
    except (msgspec.DecodeError, RecursionError):
        return {}


def take(fields: Fields, source: object, names: dict[str, str]) -> None:
    """Fill in the fields that are still unknown from a decoded object's scalars."""
    for key, field in names.items():
        if isinstance(source, dict) and isinstance(value := source.get(key), str | int | float):
            fields.setdefault(field, value)


def usage(fields: Fields) -> Usage | None:
    """The usage, converted if the numbers themselves prove that input leaves out cache, or output reasoning."""
    counts = taken, made, read, written, reasoning = [tokens(fields, name) for name in _COUNTS]
    if counts.count(None) == len(counts):
        return None
    cached = (read or 0) + (written or 0)
    excess = (count(fields["total"]) or 0) - (taken or 0) - (made or 0) if "total" in fields else None
    if cached and taken is not None and (cached > taken or cached == excess):
        add_tokens(fields, "input", "cache_read", "cache_write")
        taken = tokens(fields, "input")
    if reasoning and made is not None and (reasoning > made or reasoning == excess != cached):
        add_tokens(fields, "output", "reasoning")
        made = tokens(fields, "output")
    if "estimator" in fields:
        return Usage("estimated", taken, made, read, written, reasoning, None, label(fields["estimator"]) or "unknown")
    return Usage("provider", taken, made, read, written, reasoning, tokens(fields, "cache_write_1h") or None)


def model(fields: Fields) -> Model | None:
    """The provider, and the two model names, neither ever copied from the other."""
    provider = label(fields.get("provider"))
    requested, answered = label(fields.get("requested_model")), label(fields.get("response_model"))
    return Model(provider and _provider(provider), requested, answered) if provider or requested or answered else None


@lru_cache(maxsize=256)
def _provider(name: str) -> str:
    return _RENAMED_PROVIDERS.get(name.lower(), name.lower())


def response(fields: Fields) -> Response | None:
    """The finish reasons as the provider spelled them, and the ids that identify the call."""
    finish = fields.get("finish")
    reasons = list(filter(None, map(label, finish[:_MAX_FINISH_REASONS] if isinstance(finish, list) else [finish])))
    own, request = identifier(fields.get("response_id")), identifier(fields.get("request_id"))
    return Response(reasons or None, own, request) if reasons or own or request else None


def outcome(item: Span | Log, fields: Fields) -> Outcome | None:
    """A span's own status, unless the dialect knows better. A log has one only if it says so."""
    error = error_class(fields.get("error"))
    status: Status | None = _STATUSES.get(item.status, "unset") if isinstance(item, Span) else None
    if "success" in fields and (success := flag(fields["success"])) is not None:
        status = "ok" if success else "error"
    if status == "error" and error is None and isinstance(item, Span):
        raised = (event.attributes.get("exception.type") for event in item.events)
        error = error_class(next(filter(None, raised), None))
    if status is None:
        return Outcome("error", error) if error else None
    return Outcome(status, error)


def timing(item: Span | Log, fields: Fields) -> Timing | None:
    """A span's own times. A log is emitted at the end, and may say how long it took."""
    if isinstance(item, Span):
        start, end = item.start, item.end
    else:
        took = _milliseconds(fields.get("duration_ms"), 1)
        start, end = 0 if took is None else item.time - took * 1_000_000, item.time
    first = None
    if "first_chunk_seconds" in fields:
        first = _milliseconds(fields["first_chunk_seconds"], 1000)
    elif "first_chunk_ms" in fields:
        first = _milliseconds(fields["first_chunk_ms"], 1)
    found = Timing(start if 0 < start < _MAX_TIME else None, end if 0 < end < _MAX_TIME else None, first)
    return found if found.start_unix_nano or found.end_unix_nano else None


def _milliseconds(value: Value | None, scale: int) -> int | None:
    if isinstance(value, float | int):
        return round(value * scale) if 0 <= value < 2**32 else None
    return None if (whole := count(value)) is None else _milliseconds(whole, scale)


def attempts(span: Span, fields: Fields) -> list[Attempt] | None:
    """The attempts that the instrumentation itself counted. A status that it left out stays `unset`."""
    seen: list[Attempt] = []
    for event in span.events:
        if event.name in ("gen_ai.attempt", "gen_ai.request.attempt") and len(seen) < MAX_ATTEMPTS:
            told = event.attributes
            index = count(told.get("gen_ai.attempt.index", told.get("attempt"))) or len(seen) + 1
            status = label(told.get("gen_ai.attempt.status")) or "unset"
            seen.append(Attempt(index, status, error_class(told.get("error.type"))))
    return seen or counted_attempts(fields)


def counted_attempts(fields: Fields) -> list[Attempt] | None:
    """Attempts of which only the number of resends is known."""
    resends = count(fields["resends"]) if "resends" in fields else None
    return [Attempt(index + 1, "unset") for index in range(min(resends + 1, MAX_ATTEMPTS))] if resends else None


def context(fields: Fields) -> Context | None:
    """The two limits, each with its source."""
    if _CONTEXT_FIELDS.isdisjoint(fields):
        return None
    window, limit = count(fields.get("window")), count(fields.get("input_limit"))
    return Context(
        count(fields.get("render_bytes")),
        flag(fields.get("compacted")),
        window,
        _LIMIT_SOURCES.get(str(fields.get("window_source")), "other") if window else None,
        limit,
        _LIMIT_SOURCES.get(str(fields.get("input_limit_source")), "other") if limit else None,
    )


def agent(fields: Fields) -> Agent | None:
    """The agent that acted."""
    if _AGENT_FIELDS.isdisjoint(fields):
        return None
    names = [label(fields.get(field)) for field in ("agent_id", "agent_name", "agent_version", "agent_instance")]
    return Agent(*names) if any(names) else None


def conversation(fields: Fields) -> Conversation | None:
    """The producer's own conversation id. It correlates, and never names a session."""
    external = label(fields.get("conversation"))
    return Conversation(external) if external else None


def result(fields: Fields) -> Result | None:
    """The size of a tool's result, never its body."""
    body = fields.get("tool_result")
    size = count(fields.get("result_bytes"))
    if size is None and isinstance(body, str):
        size = len(body.encode())
    found = Result(size, None, flag(fields.get("truncated")), count(fields.get("exit_code")))
    return found if found != Result() else None
