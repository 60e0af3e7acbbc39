"""Open a request as a protobuf message and close it again, in either encoding, for those who must alter one."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message

from gitplus.errors import BadInput
from gitplus.otlp.from_json import whole_characters
from gitplus.otlp.from_protobuf import MESSAGES as MESSAGES
from gitplus.otlp.from_protobuf import parse
from gitplus.otlp.request import Encoding, Request, Signal

GRPC_METHODS: dict[Signal, str] = {
    "traces": "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
    "logs": "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
    "metrics": "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
}
_IDS = ("traceId", "spanId", "parentSpanId")
"""OTLP's JSON has these in hexadecimal, where protobuf's own JSON has base64."""


def to_message(request: Request) -> Any:
    """Raises BadInput."""
    try:
        if request.encoding == "protobuf":
            return parse(request.signal, request.body)
        text = whole_characters(request.body).decode()
        document = json.loads(text, object_hook=_ids(lambda digits: b64encode(bytes.fromhex(digits)).decode()))
        return json_format.ParseDict(document, MESSAGES[request.signal](), ignore_unknown_fields=True)
    except (BadInput, json_format.ParseError, OverflowError, ValueError, TypeError, RecursionError):
        raise BadInput(f"not a valid OTLP {request.signal} request") from None


def with_message(request: Request, message: Message) -> Request:
    """`request` with another body, in the same encoding."""
    if request.encoding == "protobuf":
        return replace(request, body=message.SerializeToString())
    text = json_format.MessageToJson(message, use_integers_for_enums=True, indent=None)
    document = json.loads(text, object_hook=_ids(lambda text: b64decode(text).hex()))
    return replace(request, body=json.dumps(document, separators=(",", ":")).encode())


def recode(request: Request, encoding: Encoding) -> Request:
    if request.encoding == encoding:
        return request
    return with_message(replace(request, encoding=encoding), to_message(request))


def _ids(convert: Callable[[str], str]) -> Callable[[dict[str, Any]], dict[str, Any]]:
    return lambda fields: fields | {name: convert(fields[name]) for name in _IDS if fields.get(name)}
