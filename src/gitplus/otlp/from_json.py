"""Decodes OTLP's JSON encoding. Each item is decoded apart, so that a broken one costs only itself."""

import re
from typing import Annotated

import msgspec

from gitplus.errors import BadInput
from gitplus.otlp import signals
from gitplus.otlp.signals import Attributes, Event, Export, Log, Scalar, Span, Value

_Hex = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-fA-F]*\Z")]
_ENUMS = {
    "SPAN_KIND_INTERNAL": 1,
    "SPAN_KIND_SERVER": 2,
    "SPAN_KIND_CLIENT": signals.CLIENT,
    "SPAN_KIND_PRODUCER": 4,
    "SPAN_KIND_CONSUMER": 5,
    "STATUS_CODE_OK": signals.STATUS_OK,
    "STATUS_CODE_ERROR": signals.STATUS_ERROR,
}
# JavaScript writes half of a surrogate pair when it cuts a long string through an emoji.
_ESCAPE = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)


class _Message(msgspec.Struct, rename="camel", gc=False):
    """Any field may be null, and an integer may be written as a string."""


class _Array(_Message):
    values: "list[_AnyValue] | None" = None


class _AnyValue(_Message):
    string_value: str | None = None
    int_value: int | None = None
    double_value: float | None = None
    bool_value: bool | None = None
    array_value: _Array | None = None


class _Pair(_Message):
    key: str | None = None
    value: _AnyValue | None = None


class _Attributed(_Message):
    attributes: list[_Pair] | None = None


class _Event(_Attributed):
    name: str | None = None
    time_unix_nano: int | None = None


class _Status(_Message):
    code: int | str | None = None


class _Item(_Attributed):
    trace_id: _Hex | None = None
    span_id: _Hex | None = None


class _Span(_Item):
    parent_span_id: _Hex | None = None
    name: str | None = None
    kind: int | str | None = None
    start_time_unix_nano: int | None = None
    end_time_unix_nano: int | None = None
    status: _Status | None = None
    flags: int | None = None
    trace_state: str | None = None
    dropped_attributes_count: int | None = None
    dropped_events_count: int | None = None
    events: list[_Event] | None = None


class _Log(_Item):
    event_name: str | None = None
    time_unix_nano: int | None = None
    observed_time_unix_nano: int | None = None


class _Scope(_Message):
    name: str | None = None
    version: str | None = None


class _Scoped(_Message):
    scope: _Scope | None = None
    schema_url: str | None = None
    spans: list[msgspec.Raw] | None = None
    log_records: list[msgspec.Raw] | None = None


class _Source(_Message):
    resource: _Attributed | None = None
    scope_spans: list[_Scoped] | None = None
    scope_logs: list[_Scoped] | None = None


class _Request(_Message):
    resource_spans: list[_Source] | None = None
    resource_logs: list[_Source] | None = None
    resource_metrics: list[_Message] | None = None


_request = msgspec.json.Decoder(_Request, strict=False).decode
_span = msgspec.json.Decoder(_Span, strict=False).decode
_log = msgspec.json.Decoder(_Log, strict=False).decode
_keys = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def decode(body: bytes) -> Export:
    """The spans and logs of a request, whichever signal it was sent as. Raises BadInput."""
    request = _parse(whole_characters(body))
    export = Export()
    for source in (*(request.resource_spans or ()), *(request.resource_logs or ())):
        resource = _attributes(source.resource or _Attributed())
        for scoped in (*(source.scope_spans or ()), *(source.scope_logs or ())):
            scope = scoped.scope or _Scope()
            items = export.open_group(resource, scope.name or "", scope.version or "", scoped.schema_url or "")
            for convert, raws in ((_to_span, scoped.spans), (_to_log, scoped.log_records)):
                for raw in raws or ():
                    try:
                        items.append(convert(raw))
                    except (msgspec.DecodeError, ValueError, RecursionError) as error:
                        export.broken[_reason(error)] += 1
    return export


def whole_characters(body: bytes) -> bytes:
    """`body` with a question mark for each escape that is half a character."""
    return _ESCAPE.sub(lambda found: found[1] or b"?", body) if b"\\ud" in body or b"\\uD" in body else body


def _parse(body: bytes) -> _Request:
    try:
        request = _request(body)
        if request == _Request() and _keys(body):
            raise BadInput("The JSON has no resourceSpans, resourceLogs or resourceMetrics", "Send an OTLP request.")
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"The data is not OTLP JSON: {_reason(error)}", "Send one whole request, in UTF-8.") from None
    return request


def _reason(error: Exception) -> str:
    """Says what is wrong without quoting the value, which may be content."""
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if isinstance(error, UnicodeDecodeError):
        return "it is not UTF-8"
    return signals.BAD_ID if "regex" in str(error) else str(error)[:200]


def _to_span(raw: msgspec.Raw) -> Span:
    span = _span(raw)
    trace, own = signals.trace_id((span.trace_id or "").lower()), signals.span_id((span.span_id or "").lower())
    if trace is None or own is None:
        raise ValueError(signals.BAD_ID)
    return Span(
        trace,
        own,
        signals.span_id((span.parent_span_id or "").lower()),
        span.name or "",
        _enum(span.kind),
        span.start_time_unix_nano or 0,
        span.end_time_unix_nano or 0,
        _enum(span.status.code if span.status else None),
        span.flags or 0,
        span.trace_state or "",
        (span.dropped_attributes_count or 0) + (span.dropped_events_count or 0),
        _attributes(span),
        list(map(_to_event, span.events)) if span.events else (),
    )


def _to_event(event: _Event) -> Event:
    return Event(event.name or "", event.time_unix_nano or 0, _attributes(event))


def _to_log(raw: msgspec.Raw) -> Log:
    record = _log(raw)
    time = record.time_unix_nano or record.observed_time_unix_nano or 0
    trace, span = (record.trace_id or "").lower(), (record.span_id or "").lower()
    return signals.log(trace, span, record.event_name or "", time, _attributes(record))


def _enum(value: int | str | None) -> int:
    if isinstance(value, str):
        return int(value) if value.isdecimal() else _ENUMS.get(value, 0)
    return value or 0


def _attributes(holder: _Attributed) -> Attributes:
    return {
        pair.key or "": value
        for pair in holder.attributes or ()
        if (boxed := pair.value) and (value := boxed.string_value or boxed.int_value or _value(boxed)) is not None
    }


def _value(boxed: _AnyValue) -> Value | None:
    if boxed.array_value:
        return [item for item in map(_scalar, boxed.array_value.values or ()) if item is not None]
    return _scalar(boxed)


def _scalar(boxed: _AnyValue) -> Scalar | None:
    for value in (boxed.string_value, boxed.int_value, boxed.double_value, boxed.bool_value):
        if value is not None:
            return value
    return None
