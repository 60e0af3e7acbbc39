"""A logs request in OTLP's JSON encoding (section 12). A record's body is its event's name, and the rest attributes."""

import time
from collections.abc import Mapping
from typing import Any

import msgspec

from gitplus import __version__
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.payload import SCOPE, Attributed, pairs
from gitplus.workflow.runtime.redaction import Redactor

MAX_RECORDS = 1000
SEVERITIES = {"info": (9, "INFO"), "warning": (13, "WARN"), "error": (17, "ERROR")}


class Logs:
    """Records past `MAX_RECORDS` are counted in the resource's `gitplus.dropped_records`."""

    def __init__(self, resource: Mapping[str, Any], redactor: Redactor) -> None:
        self._resource, self._redactor = resource, redactor
        self._records: list[dict[str, Any]] = []
        self._dropped = 0

    def __len__(self) -> int:
        return len(self._records)

    def add(
        self, event: str, severity: str, attributes: Mapping[str, Any], span: Context | None = None, at: int = 0
    ) -> None:
        """`event` must be a name of ours, never one from input."""
        if len(self._records) >= MAX_RECORDS:
            self._dropped += 1
            return
        now, (number, text) = time.time_ns(), SEVERITIES[severity]
        record = {
            "timeUnixNano": str(at or now),
            "observedTimeUnixNano": str(now),
            "severityNumber": number,
            "severityText": text,
            "eventName": event,
            "body": {"stringValue": event},
            **self._filtered(attributes),
        }
        place = {"traceId": span.trace_id, "spanId": span.span_id, "flags": int(span.sampled)} if span else {}
        self._records.append(record | place)

    def encode(self) -> bytes:
        """One line, which is both the request's body and a line of `otel-logs.jsonl`."""
        scoped = {"scope": {"name": SCOPE, "version": __version__}, "logRecords": self._records}
        resource = self._filtered({**self._resource, "gitplus.dropped_records": self._dropped or None})
        return msgspec.json.encode({"resourceLogs": [{"resource": resource, "scopeLogs": [scoped]}]})

    def _filtered(self, attributes: Mapping[str, Any]) -> dict[str, Any]:
        self._redactor.attributes(holder := Attributed(attributes=pairs(attributes)))
        return dict(msgspec.to_builtins(holder))
