"""A metrics request in OTLP's JSON encoding (section 11).

Every point is a delta, since no process outlives its job. A dimension's values must be a closed set: see `one_of`.
"""

import time
from bisect import bisect_left
from collections.abc import Container, Mapping, Sequence
from typing import Any

import msgspec

from gitplus import __version__
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.payload import SCOPE, pairs

OTHER = "_OTHER"
RESOURCE = ("service.name", "service.version", "gh-aw.workflow.name", "deployment.environment")
"""All of a resource that is the same for every run (section 8.3)."""

_DELTA = 1

Dimensions = Mapping[str, str | None]


def one_of(value: object, allowed: Container[str]) -> str:
    return value if isinstance(value, str) and value in allowed else OTHER


class Metrics:
    """Points with the same name and dimensions add up. `span` becomes a point's exemplar, if it was sampled."""

    def __init__(self, resource: Mapping[str, Any], since: int | None = None) -> None:
        self._resource = {key: resource[key] for key in RESOURCE if key in resource}
        self._since = since or time.time_ns()
        self._metrics: dict[str, dict[str, Any]] = {}
        self._points: dict[tuple[object, ...], dict[str, Any]] = {}
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def count(self, name: str, unit: str, value: float, dimensions: Dimensions, span: Context | None = None) -> None:
        """Add to a counter."""
        point = self._point(name, unit, "sum", dimensions, value, span)
        if isinstance(value, int) and "asDouble" not in point:
            point["asInt"] = point.get("asInt", 0) + value
        else:
            point["asDouble"] = point.get("asDouble", point.pop("asInt", 0)) + value

    def held(self, name: str, unit: str, times: tuple[int, int], dimensions: Dimensions) -> None:
        """Raise an up-down counter by one for `times`. Both steps are in one request, so that it cannot drift."""
        start, end = times
        for step, since, at in ((1, start - 1, start), (-1, start, max(end, start + 1))):
            point = {"attributes": pairs(dimensions), "startTimeUnixNano": str(since), "timeUnixNano": str(at)}
            self._add(name, unit, "sum", point | {"asInt": step}, monotonic=False)

    def observe(
        self,
        name: str,
        unit: str,
        value: float,
        bounds: Sequence[float],
        dimensions: Dimensions,
        span: Context | None = None,
    ) -> None:
        """Add to a histogram, whose buckets end at `bounds`."""
        point = self._point(name, unit, "histogram", dimensions, value, span)
        point.setdefault("explicitBounds", list(bounds))
        point.setdefault("bucketCounts", [0] * (len(bounds) + 1))[bisect_left(bounds, value)] += 1
        point["count"], point["sum"] = point.get("count", 0) + 1, point.get("sum", 0) + value
        point["min"], point["max"] = min(point.get("min", value), value), max(point.get("max", value), value)

    def encode(self) -> bytes:
        """One line, which is both the request's body and a line of `otel-metrics.jsonl`."""
        now = str(max(time.time_ns(), self._since))
        for point in self._points.values():
            for stamped in (point, *point.get("exemplars", ())):
                stamped["timeUnixNano"] = now
        scoped = {"scope": {"name": SCOPE, "version": __version__}, "metrics": list(self._metrics.values())}
        source = {"resource": {"attributes": pairs(self._resource)}, "scopeMetrics": [scoped]}
        return msgspec.json.encode({"resourceMetrics": [source]})

    def _point(
        self, name: str, unit: str, kind: str, dimensions: Dimensions, value: float, span: Context | None
    ) -> dict[str, Any]:
        given = {key: told for key, told in sorted(dimensions.items()) if told}
        if (key := (name, *given.items())) not in self._points:
            self._points[key] = {"attributes": pairs(given), "startTimeUnixNano": str(self._since)}
            self._add(name, unit, kind, self._points[key], monotonic=kind == "sum")
        point = self._points[key]
        if span and span.sampled and all(value >= kept["asDouble"] for kept in point.get("exemplars", ())):
            point["exemplars"] = [{"traceId": span.trace_id, "spanId": span.span_id, "asDouble": value}]
        return point

    def _add(self, name: str, unit: str, kind: str, point: dict[str, Any], *, monotonic: bool) -> None:
        data = {"aggregationTemporality": _DELTA, "dataPoints": []} | ({"isMonotonic": True} if monotonic else {})
        self._metrics.setdefault(name, {"name": name, "unit": unit, kind: data})[kind]["dataPoints"].append(point)
        self._count += 1
