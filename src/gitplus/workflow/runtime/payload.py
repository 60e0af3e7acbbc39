"""A trace request in OTLP's JSON encoding, as the mirror holds it. Fields that are not named here do not survive."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from gitplus.batching import batched
from gitplus.otlp.signals import STATUS_ERROR
from gitplus.workflow.loose import encodable

INTERNAL, SERVER = 1, 2
SCOPE = "gh-aw"
_SPANS_A_LINE = 100

TraceId = Annotated[str, Meta(pattern=r"\A(?!0{32})[0-9a-f]{32}\Z")]
SpanId = Annotated[str, Meta(pattern=r"\A(?!0{16})[0-9a-f]{16}\Z")]
Nanoseconds = Annotated[str, Meta(pattern=r"\A[0-9]{1,19}\Z")] | Annotated[int, Meta(ge=0, le=2**63 - 1)]
Count = Annotated[int, Meta(ge=0, lt=2**31)]


class Message(msgspec.Struct, rename="camel", omit_defaults=True, kw_only=True):
    pass


class Array(Message):
    values: "list[Value]" = []


class Value(Message):
    string_value: str | None = None
    bool_value: bool | None = None
    int_value: int | float | str | None = None
    """gh-aw's helper writes every number here."""
    double_value: float | None = None
    array_value: Array | None = None


class Pair(Message):
    key: str
    value: Value = msgspec.field(default_factory=Value)


class Attributed(Message, kw_only=True):
    attributes: list[Pair] = []
    dropped_attributes_count: Count = 0

    @property
    def told(self) -> dict[str, Any]:
        """The attributes as plain values."""
        return {pair.key: value for pair in self.attributes if (value := plain(pair.value)) is not None}


class Event(Attributed):
    name: str = ""
    time_unix_nano: Nanoseconds = 0


class Link(Attributed):
    trace_id: TraceId
    span_id: SpanId


class Status(Message):
    code: Annotated[int, Meta(ge=0, le=2)] = 0
    message: str = ""


class Span(Attributed):
    trace_id: TraceId
    span_id: SpanId
    name: str
    start_time_unix_nano: Nanoseconds
    end_time_unix_nano: Nanoseconds
    parent_span_id: Annotated[str, Meta(pattern=r"\A(?:[0-9a-f]{16})?\Z")] = ""
    kind: Annotated[int, Meta(ge=0, le=5)] = 0
    flags: Count = 0
    status: Status | None = None
    events: list[Event] = []
    links: list[Link] = []
    dropped_events_count: Count = 0
    dropped_links_count: Count = 0

    @property
    def times(self) -> tuple[int, int]:
        return int(self.start_time_unix_nano), int(self.end_time_unix_nano)

    @property
    def failed(self) -> bool:
        return self.status is not None and self.status.code == STATUS_ERROR


class Scope(Message):
    name: str = ""
    version: str = ""


class Scoped(Message):
    scope: Scope = msgspec.field(default_factory=Scope)
    spans: list[Span] = []


class Source(Message):
    resource: Attributed = msgspec.field(default_factory=Attributed)
    scope_spans: list[Scoped] = []


class Payload(Message):
    resource_spans: list[Source]

    @classmethod
    def of(cls, resource: Mapping[str, Any], scope: Scope, spans: list[Span]) -> "Payload":
        return cls([Source(Attributed(attributes=pairs(resource)), [Scoped(scope, spans)])])

    @classmethod
    def lines(cls, resource: Mapping[str, Any], scope: Scope, spans: list[Span]) -> "list[Payload]":
        """The same, in payloads of a modest size."""
        return [cls.of(resource, scope, some) for some in batched(spans, _SPANS_A_LINE)]

    def walk(self) -> Iterator[tuple[Attributed, Scope, Span]]:
        """Each span, with its resource and scope."""
        for source in self.resource_spans:
            yield from ((source.resource, scoped.scope, span) for scoped in source.scope_spans for span in scoped.spans)

    @property
    def spans(self) -> list[Span]:
        return [span for _, _, span in self.walk()]


decode = msgspec.json.Decoder(Payload).decode
encode = msgspec.json.Encoder().encode
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def pairs(told: Mapping[str, Any]) -> list[Pair]:
    """Attributes from plain values. What is unknown or empty is left out."""
    return [Pair(str(key), _value(value)) for key, value in told.items() if value is not None and value != ""]


def plain(value: Value) -> Any:
    if value.string_value is not None:
        return value.string_value
    if value.array_value is not None:
        return [item for inner in value.array_value.values if not isinstance(item := plain(inner), list | None)]
    if isinstance(digits := value.int_value, str):
        return int(digits) if len(digits) <= 20 and digits.removeprefix("-").isdecimal() else None
    scalars = (value.bool_value, value.int_value, value.double_value)
    return next((scalar for scalar in scalars if scalar is not None), None)


def _value(value: Any) -> Value:
    if type(value) is str:
        return Value(string_value=encodable(value))
    if isinstance(value, bool):
        return Value(bool_value=value)
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return Value(int_value=value if abs(value) < 2**53 else str(value))
    if isinstance(value, float) and math.isfinite(value):
        return Value(double_value=value)
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return Value(array_value=Array([_value(item) for item in value]))
    return Value(string_value=encodable(str(value)))
