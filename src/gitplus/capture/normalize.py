"""From one decoded request to the facts of each session that it is for, and to what was lost on the way."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import msgspec

from gitplus.capture.dialects import dialect_for
from gitplus.capture.dialects.conventions import Conventions
from gitplus.capture.dialects.values import Malformed, count
from gitplus.otlp.request import Receipt, Request
from gitplus.otlp.signals import PARENT_IS_REMOTE, Export, Group, Log, Span
from gitplus.records.trace import Sighting, SpanLink, TraceHealth

Route = Callable[[Request, Group, str | None], str]
"""Names the session of a group's signals, given the producer's own session id where its dialect has one."""
Hear = Callable[[Span | Log, Sequence[Sighting]], list[Sighting]]
"""Sees each signal with its facts, where text is captured, and may add facts."""

# A rejection threshold above zero, or a sampling probability below one, in OpenTelemetry's part of `tracestate`.
_SAMPLED = re.compile(r"(?:^|,)\s*ot=(?:[^,]*;)?(?:th:0*[1-9a-f]|p:[1-9])").search


class Harvest(msgspec.Struct):
    """What one request holds for one session. `bystanders` are the spans that were not recorded."""

    facts: list[Sighting] = []
    bystanders: list[SpanLink] = []
    rejected: Counter[str] = msgspec.field(default_factory=Counter)
    unrecognized: int = 0
    sampled: bool = False
    shed: bool = False

    def health(self, request: Request, stage: str | None) -> TraceHealth | None:
        """The record of this request's losses, if it had any."""
        if not (self.rejected or self.unrecognized or self.sampled or self.shed):
            return None
        return TraceHealth(
            stage=stage,
            source="otel",
            sampling="probabilistic" if self.sampled else "unknown",
            transformed=False,
            dropped=self.rejected.total(),
            reasons=["malformed"] * bool(self.rejected) + ["sdk-limits"] * self.shed or None,
            unrecognized=self.unrecognized or None,
            request=request_digest(request),
        )


def normalize(
    request: Request, export: Export, route: Route, stage: str | None, hear: Hear | None = None
) -> dict[str, Harvest]:
    """Read every signal with its producer's dialect. One that is rejected costs only itself."""
    harvests: defaultdict[str, Harvest] = defaultdict(Harvest)
    for group in export.groups:
        dialect = dialect_for(group.origin, stage)
        sessions: defaultdict[str | None, list[Span | Log]] = defaultdict(list)
        if attribute := dialect.session_attribute:
            for item in group.items:
                sessions[str(item.attributes.get(attribute) or group.resource.get(attribute, "")) or None].append(item)
        for own, items in (sessions or {None: group.items}).items():
            _read(dialect, items, harvests[route(request, group, own)], hear)
    if export.broken:
        next(iter(harvests.values())).rejected += export.broken
    return harvests


def receipt(harvests: dict[str, Harvest]) -> Receipt:
    """The partial success to answer with."""
    rejected = sum((harvest.rejected for harvest in harvests.values()), Counter[str]())
    return Receipt(rejected.total(), "; ".join(f"{number} because {why}" for why, number in rejected.most_common(5)))


def request_digest(request: Request) -> str:
    """Tells a request that is sent again from a new one."""
    return hashlib.sha256(request.body).hexdigest()[:16]


def _read(dialect: Conventions, items: list[Span | Log], harvest: Harvest, hear: Hear | None) -> None:
    for item in items:
        try:
            facts = dialect.read(item)
        except Malformed as error:
            harvest.rejected[str(error)] += 1
            facts = ()
        if facts is None:
            harvest.unrecognized += 1
        elif facts:
            harvest.facts += facts
        if hear:
            harvest.facts += hear(item, facts or ())
        if isinstance(item, Log):
            continue
        if not facts or not (facts[0].capture and facts[0].capture.signal == "span"):
            is_root = item.flags & PARENT_IS_REMOTE or item.name.startswith(dialect.roots)
            parent = None if is_root else item.parent_id
            harvest.bystanders.append(SpanLink(item.trace_id, item.span_id, parent))
        elif item.shed:
            harvest.shed = True
        if (item.trace_state and _SAMPLED(item.trace_state)) or _sample_rate(item):
            harvest.sampled = True


def _sample_rate(span: Span) -> bool:
    """Tail samplers such as Refinery say how many spans each kept one stands for."""
    return "SampleRate" in span.attributes and (count(span.attributes["SampleRate"]) or 0) > 1
