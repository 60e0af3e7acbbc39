"""One session: its whole audit, and the overview that heads its page."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

import msgspec

from gitplus.audit import documents, totals
from gitplus.audit.documents import Json
from gitplus.audit.projection import Invocation, Operation
from gitplus.audit.sightings import CLOCK_STEP, interval
from gitplus.records import trace
from gitplus.records.document import Document, known
from gitplus.trust.advice import admission, next_step
from gitplus.trust.verdict import Problem, Verdict
from gitplus.web.desk import Desk
from gitplus.web.endpoints import Limit, Offset, Text, endpoint, paged
from gitplus.web.flight import Flight
from gitplus.web.views.sessions import title_of, trust_of

_NAMED_AT_MOST = 3


class Advice(Document):
    """One kind of problem: the first records that have it, and what to do."""

    kind: Verdict
    damage: bool
    count: int
    records: list[str]
    next_step: str


@endpoint("/api/sessions/{session}")
def audit(desk: Desk, session: Text, offset: Offset = 0, limit: Limit | None = None) -> Json:
    """What `session show --audit --json` gives. `offset` and `limit` page its `invocations`, and add their `total`."""
    found = desk.flight(session).with_content().session
    rows = found.projection.invocations
    if not offset and limit is None:
        whole = documents.audit_document(found)
        if not any(row.exposures for row in rows):
            del whole["files"]  # The page reads the edits of any session; the command, of one with exposures.
        return whole
    part = msgspec.structs.replace(found.projection, invocations=paged(rows, offset, limit), operations=[])
    document = documents.audit_document(msgspec.structs.replace(found, projection=part))
    return {name: value for name, value in document.items() if name not in ("operations", "files")} | {
        "total": len(rows)
    }


@endpoint("/api/sessions/{session}/overview")
def overview(desk: Desk, session: Text) -> Json:
    """What `session show --json` gives, with coverage, advice, sums by model and tool, and the series of the charts.

    Each of `series` has a value or null for every Invocation. `compactions` are the numbers of those that one followed.
    """
    return overview_of(desk.flight(session))


def overview_of(flight: Flight) -> Json:
    session, rows = flight.session, flight.session.projection.invocations
    trusted = [row for row in rows if row.trust is Verdict.VERIFIED]
    times = [when for row in trusted if row.call and (when := interval(row.call.fact))]
    document = documents.session_document(session)
    del document["problems"]
    return document | known(
        title=title_of(session.work.prompts[0].prompt) if session.work.prompts else None,
        agentName=session.agent,
        branches=[branch.removeprefix("refs/heads/") for branch in session.work.branches],
        coverage=session.coverage.level,
        coverageReasons=session.coverage.reasons,
        trust=trust_of([problem.kind for problem in session.problems]),
        advice=list(_advice(session.problems)),
        lanes=list(Counter(entry.subject.lane for entry in flight.entries)),
        columns=max((entry.column for entry in flight.entries), default=0) + 1,
        spanMs=(max(end for _, end in times) - min(start for start, _ in times)) / 1e6 if times else None,
        models=_models(trusted),
        tools=_tools([*session.projection.operations, *(one for row in trusted for one in row.operations)]),
        series=_series(rows),
        compactions=_compactions(flight),
    )


def _advice(problems: list[Problem]) -> Iterator[Advice]:
    kinds: defaultdict[Verdict, list[Problem]] = defaultdict(list)
    for problem in problems:
        kinds[problem.kind].append(problem)
    for kind, found in sorted(kinds.items(), key=lambda pair: not pair[0].is_damage):
        keys = dict.fromkeys(p.signer for p in found if p.signer) if kind is Verdict.NOT_ADMITTED else {}
        step = " ".join([next_step(found[0]), *(f"`{admission(key)}`" for key in keys)])
        yield Advice(kind, kind.is_damage, len(found), [one.record for one in found[:_NAMED_AT_MOST]], step)


def _models(rows: list[Invocation]) -> list[Json]:
    models: defaultdict[str, list[Invocation]] = defaultdict(list)
    for row in rows:
        if row.call:
            models[totals.model_name(row.call.fact)].append(row)
    return [{"name": name, "usage": totals.total(its)} for name, its in models.items()]


def _tools(operations: list[Operation]) -> dict[str, int]:
    facts = (operation.thing.fact for operation in operations)
    return dict(Counter(fact.tool.name for fact in facts if isinstance(fact, trace.ToolOperation)).most_common())


def _series(rows: list[Invocation]) -> dict[str, list[float | None]]:
    counted = [row if row.trust is Verdict.VERIFIED else None for row in rows]
    usages = [row.call.fact.usage if row and row.call else None for row in counted]
    return {
        "input": [usage.input_tokens if usage else None for usage in usages],
        "cacheRead": [usage.cache_read_input_tokens if usage else None for usage in usages],
        "output": [usage.output_tokens if usage else None for usage in usages],
        "pressure": [row.input_pressure if row else None for row in counted],
        "cost": [row.cost.usd if row and row.cost else None for row in counted],
    }


def _compactions(flight: Flight) -> list[int]:
    """A compaction may be recorded after the call that followed it, so the clock of its own lane places it.

    A lane in which none was seen has one where its calls start to say that the conversation is compacted.
    """
    seen: defaultdict[str, list[tuple[int, trace.ContextCompaction]]] = defaultdict(list)
    calls: defaultdict[str, list[tuple[int, trace.InvocationTelemetry]]] = defaultdict(list)
    for entry in flight.entries:
        subject = entry.subject
        if isinstance(subject, Invocation) and subject.call:
            calls[subject.lane].append((entry.number, subject.call.fact))
        elif isinstance(subject, Operation) and isinstance(subject.thing.fact, trace.ContextCompaction):
            seen[subject.lane].append((entry.number, subject.thing.fact))
    found = set[int]()
    for lane, compactions in seen.items():
        ends = sorted((when[1], number) for number, call in calls[lane] if (when := interval(call)))
        for above, compaction in compactions:
            earlier = bisect_left(ends, (when[1] + CLOCK_STEP, 0)) if (when := interval(compaction)) else 0
            found.add(ends[earlier - 1][1] if earlier else above)
    for lane in calls.keys() - seen.keys():
        said = ((number, bool(call.context and call.context.compacted)) for number, call in calls[lane])
        found.update(number for (number, before), (_, after) in pairwise(said) if after and not before)
    return sorted(found)
