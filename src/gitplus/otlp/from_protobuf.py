"""Decodes OTLP's binary encoding."""

from collections.abc import Iterable
from typing import Any

from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from gitplus.errors import BadInput
from gitplus.otlp import signals
from gitplus.otlp.request import Signal
from gitplus.otlp.signals import Attributes, Event, Export, Scalar, Span, Value

MESSAGES: dict[Signal, type[Message]] = {
    "traces": ExportTraceServiceRequest,
    "logs": ExportLogsServiceRequest,
    "metrics": ExportMetricsServiceRequest,
}
_SCALARS = frozenset({"string_value", "int_value", "double_value", "bool_value"})


def decode(signal: Signal, body: bytes) -> Export:
    """The spans or logs of a request. Metrics are checked and then dropped. Raises BadInput."""
    export, request = Export(), parse(signal, body)
    if signal == "traces":
        _add_spans(export, request)
    elif signal == "logs":
        _add_logs(export, request)
    return export


def parse(signal: Signal, body: bytes) -> Any:
    """The request as the protobuf library holds it. Raises BadInput."""
    message = MESSAGES[signal]
    try:
        return message.FromString(body)
    except DecodeError:
        raise BadInput(
            f"The data is not a whole protobuf {message.__name__}, or is nested over 100 deep",
            "Check the signal, the content type and the compression.",
        ) from None


def _add_spans(export: Export, request: ExportTraceServiceRequest) -> None:
    for source in request.resource_spans:
        resource = _attributes(source.resource.attributes)
        for scoped in source.scope_spans:
            items = export.open_group(resource, scoped.scope.name, scoped.scope.version, scoped.schema_url)
            items += filter(None, map(_span, scoped.spans))
            if broken := len(scoped.spans) - len(items):
                export.broken[signals.BAD_ID] += broken


def _span(span: trace_pb2.Span) -> Span | None:
    trace, own = signals.trace_id(span.trace_id.hex()), signals.span_id(span.span_id.hex())
    if trace is None or own is None:
        return None
    events = span.events
    return Span(
        trace,
        own,
        signals.span_id(span.parent_span_id.hex()),
        span.name,
        span.kind,
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        span.status.code,
        span.flags,
        span.trace_state,
        span.dropped_attributes_count + span.dropped_events_count,
        _attributes(span.attributes),
        [Event(event.name, event.time_unix_nano, _attributes(event.attributes)) for event in events] if events else (),
    )


def _add_logs(export: Export, request: ExportLogsServiceRequest) -> None:
    for source in request.resource_logs:
        resource = _attributes(source.resource.attributes)
        for scoped in source.scope_logs:
            items = export.open_group(resource, scoped.scope.name, scoped.scope.version, scoped.schema_url)
            for record in scoped.log_records:
                time = record.time_unix_nano or record.observed_time_unix_nano
                attributes = _attributes(record.attributes)
                items.append(
                    signals.log(record.trace_id.hex(), record.span_id.hex(), record.event_name, time, attributes)
                )


def _attributes(pairs: Iterable[KeyValue]) -> Attributes:
    return {
        pair.key: value
        for pair in pairs
        if (value := (boxed := pair.value).string_value or boxed.int_value or _value(boxed)) is not None
    }


def _value(boxed: AnyValue) -> Value | None:
    if boxed.HasField("array_value"):
        items = (item.string_value or _scalar(item) for item in boxed.array_value.values)
        return [item for item in items if item is not None]
    return _scalar(boxed)


def _scalar(boxed: AnyValue) -> Scalar | None:
    kind = boxed.WhichOneof("value")
    return getattr(boxed, kind) if kind in _SCALARS else None
