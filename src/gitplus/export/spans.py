"""Sessions as OTLP trace requests."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import IO, Any

import msgspec

from gitplus import __version__
from gitplus.batching import batched
from gitplus.export.conventions import SCHEMA_URL, Told
from gitplus.export.rows import branch_of
from gitplus.export.selection import Exported, Part
from gitplus.export.tree import Node, Tree
from gitplus.otlp.request import Request
from gitplus.otlp.signals import STATUS_ERROR, STATUS_OK

_SPANS_A_REQUEST = 500
_SCOPE = {"name": "gitplus.export", "version": __version__}
_STATUSES = {"ok": STATUS_OK, "error": STATUS_ERROR}
_KINDS = {str: "stringValue", bool: "boolValue", float: "doubleValue"}

_Json = dict[str, Any]


def requests(parts: Iterable[Part], tally: Exported) -> Iterator[Request]:
    """JSON requests. Each session is a resource, named so that `git+ serve` gives it a session of its own again."""
    for batch in batched(_spans(parts), _SPANS_A_REQUEST):
        resources = [
            {
                "resource": resource,
                "scopeSpans": [{"scope": _SCOPE, "schemaUrl": SCHEMA_URL, "spans": [span for _, span in pairs]}],
            }
            for resource, pairs in groupby(batch, itemgetter(0))
        ]
        yield Request("traces", "json", msgspec.json.encode({"resourceSpans": resources}))
        tally.rows += len(batch)


def write_spans(parts: Iterable[Part], tally: Exported, file: IO[bytes], *, protobuf: bool) -> None:
    """A request a line, as a Collector's file exporter writes them. In protobuf, requests end to end are one."""
    for request in requests(parts, tally):
        if protobuf:
            from gitplus.otlp.recode import recode

            file.write(recode(request, "protobuf").body)
        else:
            file.write(request.body + b"\n")


def _spans(parts: Iterable[Part]) -> Iterator[tuple[_Json, _Json]]:
    for part in parts:
        session, tree = part.session, Tree(part)
        told = {
            "service.name": "gitplus",
            "gitplus.session": session.id,
            "gitplus.agent": session.agent,
            "vcs.ref.head.name": branch_of(session),
        }
        resource = {"attributes": _attributes(told)}
        yield from ((resource, _span(tree, node, session.id)) for node in tree.nodes())


def _span(tree: Tree, node: Node, session: str) -> _Json:
    name, kind, told, events = node.telling
    span: _Json = {
        "traceId": tree.trace_id(node.key),
        "spanId": tree.span_id(node.key),
        "name": name,
        "kind": kind,
        "startTimeUnixNano": str(node.start),
        "endTimeUnixNano": str(node.end),
        "attributes": _attributes({"session.id": session} | told),
    }
    if node.parent:
        span["parentSpanId"] = tree.span_id(node.parent)
    if node.moved_from:
        span["links"] = [{"traceId": span["traceId"], "spanId": tree.span_id(node.moved_from)}]
    if node.outcome and node.outcome.status in _STATUSES:
        span["status"] = {"code": _STATUSES[node.outcome.status]}
    if events:
        span["events"] = [{"name": n, "timeUnixNano": str(node.end), "attributes": _attributes(t)} for n, t in events]
    return span


def _attributes(told: Told) -> list[_Json]:
    return [{"key": key, "value": _value(value)} for key, value in told.items() if value is not None]


def _value(value: Any) -> _Json:
    if kind := _KINDS.get(type(value)):
        return {kind: value}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(_value, value))}}
    return {"intValue" if -(2**63) <= value < 2**63 else "stringValue": str(value)}
