"""Spans and log records, the same whichever encoding brought them."""

from collections import Counter
from collections.abc import Sequence

import msgspec

Scalar = str | int | float | bool
Value = Scalar | list[Scalar]
Attributes = dict[str, Value]
"""Maps, bytes, nested arrays and empty values are left out: no fact is read from them."""

CLIENT = 3
STATUS_OK, STATUS_ERROR = 1, 2
PARENT_IS_REMOTE = 0x200
BAD_ID = "a span needs a trace id of 16 bytes and a span id of 8, written as hex in JSON"
_NO_TRACE, _NO_SPAN = "0" * 32, "0" * 16


class Origin(msgspec.Struct, frozen=True):
    """Who emitted a signal: the resource's service, and the instrumentation scope."""

    service: str
    scope: str
    version: str
    schema_url: str


class Event(msgspec.Struct, gc=False):
    name: str
    time: int
    attributes: Attributes


class Span(msgspec.Struct, gc=False):
    """Ids are lower-case hex and times are nanoseconds. `shed` counts what the SDK's limits cut from it."""

    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    kind: int
    start: int
    end: int
    status: int
    flags: int
    trace_state: str
    shed: int
    attributes: Attributes
    events: Sequence[Event]


class Log(msgspec.Struct, gc=False):
    """`name` is the event name. The body is never read: it is free text."""

    trace_id: str | None
    span_id: str | None
    name: str
    time: int
    attributes: Attributes


class Group(msgspec.Struct):
    """The signals of one scope of one resource."""

    origin: Origin
    resource: Attributes
    items: list[Span | Log]


class Export(msgspec.Struct):
    """A decoded request. `broken` counts the items that could not be decoded, by reason."""

    groups: list[Group] = []
    broken: Counter[str] = msgspec.field(default_factory=Counter)

    def open_group(self, resource: Attributes, scope: str, version: str, schema_url: str) -> list[Span | Log]:
        """Start a group, and return the list for its items."""
        origin = Origin(str(resource.get("service.name", "")), scope, version, schema_url)
        self.groups.append(group := Group(origin, resource, []))
        return group.items


def trace_id(digits: str) -> str | None:
    """`digits`, if they are a valid trace id."""
    return digits if len(digits) == 32 and digits != _NO_TRACE else None


def span_id(digits: str) -> str | None:
    """`digits`, if they are a valid span id."""
    return digits if len(digits) == 16 and digits != _NO_SPAN else None


def log(trace: str, span: str, name: str, time: int, attributes: Attributes) -> Log:
    """A log record. Producers that put the event's name in `event.name` use the field for other things."""
    return Log(trace_id(trace), span_id(span), str(attributes.get("event.name") or name), time, attributes)
