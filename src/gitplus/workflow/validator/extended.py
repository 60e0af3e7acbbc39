"""What Level 3 adds to the judgement of mirrors. A run's files are judged together, since its root is in the last."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from google.protobuf import json_format

from gitplus.capture.dialects.conventions import INFERENCE
from gitplus.errors import GitPlusError
from gitplus.otlp.recode import to_message
from gitplus.otlp.request import Request, Signal
from gitplus.otlp.signals import CLIENT
from gitplus.privacy.secrets import DEFAULT
from gitplus.records.trace import RESTATES
from gitplus.workflow.runtime.payload import INTERNAL, SERVER, Span
from gitplus.workflow.runtime.redaction import is_content, is_unbounded
from gitplus.workflow.validator.findings import Finding, must, should

_is_unique = re.compile(
    r"(?:^|[._])(?:run|trace|span|session|conversation|actor|user|job|response|request|call)[._]id$"
    r"|(?:^|[._])(?:sha|url|actor|number|message)(?:\.full)?$"
).search


class _Placed(NamedTuple):
    file: str
    line: int
    parent: str
    start: int
    end: int
    role: str


class Hierarchy:
    """Holds the places of the native spans of every file."""

    def __init__(self) -> None:
        self._spans: dict[tuple[str, str], _Placed] = {}
        self._files: dict[str, None] = {}

    def add(self, file: str, number: int, span: Span) -> Iterator[Finding]:
        told = span.told
        self._files[file] = None
        operation = str(told.get("gen_ai.operation.name")) if RESTATES in told else ""
        role = "root" if "cicd.pipeline.result" in told else "job" if "cicd.pipeline.task.name" in told else operation
        if not role:
            return
        self._spans[span.trace_id, span.span_id] = _Placed(file, number, span.parent_span_id, *span.times, role)
        kinds = {"root": SERVER, "job": INTERNAL, "invoke_agent": INTERNAL} | dict.fromkeys(INFERENCE, CLIENT)
        if span.kind != kinds.get(role, span.kind):
            yield should("9.2", number, "a native span is of the wrong kind")
        if role == "root" and span.name.partition(" ")[0] != "RUN":
            yield should("9.3", number, "the root span is not named RUN")
        result = told.get("cicd.pipeline.result") or told.get("cicd.pipeline.task.run.result")
        if result in ("failure", "timeout") and not span.failed:
            yield must("10.5", number, "a failed run or job does not have the status ERROR")

    def findings(self) -> Iterator[tuple[str, Finding]]:
        """Each with its file."""
        if self._files and not self._spans:
            yield next(iter(self._files)), must("2.3", 1, "there is no native span, so this is not Level 3 telemetry")
        for (trace, _), span in self._spans.items():
            parent = self._spans.get((trace, span.parent))
            if parent and not parent.start <= span.start <= span.end <= parent.end:
                yield span.file, must("9.2", span.line, "a native span is not within its parent")
            elif not parent and span.role == "job":
                yield span.file, should("9.3", span.line, "a job's RUN span is in none of these files")
            elif not parent and span.role != "root":
                yield span.file, must("9.2", span.line, "an agent's span has no native parent")


def other_signal(number: int, signal: Signal, line: bytes) -> Iterator[Finding]:
    """A line of metrics or of logs."""
    try:
        msgspec.json.decode(line)  # Protobuf's reader does not survive half a character in a key.
        document = json_format.MessageToDict(to_message(Request(signal, "json", line)))
    except (GitPlusError, json_format.Error, msgspec.DecodeError, ValueError, RecursionError):
        yield must("14", number, f"a line is not valid OTLP JSON of {signal}")
        return
    if DEFAULT.finds(line.decode(errors="replace")):
        yield must("15.1", number, f"a line of {signal} holds a credential")
    for source in document.get("resourceMetrics", ()):
        yield from _dimensions(number, source.get("resource", {}), "8.3")
        for metric in (metric for scoped in source.get("scopeMetrics", ()) for metric in scoped.get("metrics", ())):
            name = metric.get("name", "")
            if name.endswith(".duration") and metric.get("unit") != "s":
                yield must("4.4", number, "a duration is not in seconds")
            kinds = (data for data in metric.values() if isinstance(data, dict))
            for point in (point for data in kinds for point in data.get("dataPoints", ())):
                yield from _dimensions(number, point, "11.1")
                if name == "gen_ai.client.token.usage" and "gen_ai.token.type" not in _told(point):
                    yield must("11.2", number, "token usage does not tell input from output")
    for source in document.get("resourceLogs", ()):
        for record in (record for scoped in source.get("scopeLogs", ()) for record in scoped.get("logRecords", ())):
            if any(map(is_content, _told(record))):
                yield must("12.4", number, "a log record holds content")
            if not ({"timeUnixNano", "severityNumber"} <= record.keys() and record.keys() & {"eventName", "body"}):
                yield should("12.1", number, "a log record lacks its time, severity or event name")


def _dimensions(number: int, holder: dict[str, Any], section: str) -> Iterator[Finding]:
    for key, text in _told(holder).items():
        is_name = key.endswith((".model", ".version", ".name"))
        if _is_unique(key) or is_content(key) or (is_unbounded(text) and not is_name):
            yield must(section, number, f"`{DEFAULT.scrub(key)[:64]}` is an unbounded dimension")


def _told(holder: dict[str, Any]) -> dict[str, str]:
    return {pair.get("key", ""): pair.get("value", {}).get("stringValue", "") for pair in holder.get("attributes", ())}
