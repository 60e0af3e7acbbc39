"""The bodies of OTLP responses."""

import msgspec
from google.protobuf.message import DecodeError
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces

from gitplus.otlp.request import Encoding, Receipt, Signal


def success(signal: Signal, encoding: Encoding, receipt: Receipt) -> bytes:
    """An `Export…ServiceResponse`, with a partial success if anything was rejected."""
    if not receipt.rejected:
        return b"{}" if encoding == "json" else b""
    if encoding == "json":
        counted = "rejectedSpans" if signal == "traces" else "rejectedLogRecords"
        return msgspec.json.encode({"partialSuccess": {counted: str(receipt.rejected), "errorMessage": receipt.reason}})
    if signal == "traces":
        spans = traces.ExportTracePartialSuccess(rejected_spans=receipt.rejected, error_message=receipt.reason)
        return traces.ExportTraceServiceResponse(partial_success=spans).SerializeToString()
    records = logs.ExportLogsPartialSuccess(rejected_log_records=receipt.rejected, error_message=receipt.reason)
    return logs.ExportLogsServiceResponse(partial_success=records).SerializeToString()


def rejected_in(reply: bytes) -> int:
    """The count in a protobuf response. Those of all three signals have one layout."""
    try:
        return max(traces.ExportTraceServiceResponse.FromString(reply).partial_success.rejected_spans, 0)
    except DecodeError:
        return 0


def failure(encoding: Encoding, message: str) -> bytes:
    """A `google.rpc.Status`."""
    if encoding == "json":
        return msgspec.json.encode({"message": message})
    return bytes(Status(message=message.encode(errors="replace").decode()).SerializeToString())
