"""Sessions and Invocations as plain, typed values. A value that is not known is None, never zero."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from gitplus.api.arguments import Place, When, moment, open_store
from gitplus.audit import projection
from gitplus.audit.entry import Summary
from gitplus.audit.finding import find_session
from gitplus.audit.index import Index
from gitplus.audit.prices import Cost
from gitplus.audit.reader import Reader
from gitplus.audit.sightings import duration, interval
from gitplus.audit.totals import Totals
from gitplus.audit.usage import Report, report
from gitplus.records import trace
from gitplus.trust.verdict import Problem, Verdict


@dataclass(frozen=True)
class ToolCall:
    """One use of a tool. `result` has its size and exit status, never its body."""

    name: str
    outcome: trace.Outcome | None
    result: trace.Result | None


@dataclass(frozen=True)
class Invocation:
    """One logical model call, however many signals and retries told of it.

    `id` is its first record's. `usage.input_tokens` includes cached tokens, and `cost` is derived. `aggregate` marks
    an agent's totals that stand in for calls which were not seen one by one. Only a `trusted` call is in any sum.
    """

    id: str
    lane: str
    trusted: bool
    aggregate: bool
    started_at: datetime | None
    seconds: float | None
    model: trace.Model | None
    usage: trace.Usage | None
    cost: Cost | None
    outcome: trace.Outcome | None
    response: trace.Response | None
    attempts: tuple[trace.Attempt, ...]
    capture: trace.Capture | None
    tools: tuple[ToolCall, ...]


@dataclass(frozen=True)
class Session:
    """One session, with every signature checked. `tools` are the tool calls that belong to no known Invocation."""

    id: str
    agent: str | None
    branch: str | None
    invocations: tuple[Invocation, ...]
    tools: tuple[ToolCall, ...]
    usage: Totals
    coverage: Literal["complete", "degraded", "unknown"]
    coverage_reasons: tuple[str, ...]
    problems: tuple[Problem, ...]


def sessions(repo: Place = None) -> list[Summary]:
    """Every session in short, newest first, as `git+ session list` has them. Raises GitPlusError."""
    with Reader(open_store(repo)) as reader:
        return Index(reader).summaries()


def read_session(name: str | None = None, repo: Place = None) -> Session:
    """The session with this id or start of an id, or else the latest. Raises GitPlusError if there is none."""
    with Reader(store := open_store(repo)) as reader:
        found = reader.session(find_session(store, name)[0])
    return Session(
        id=found.id,
        agent=found.agent,
        branch=found.work.branch,
        invocations=tuple(map(_invocation, found.projection.invocations)),
        tools=_tools(found.projection.operations),
        usage=found.usage,
        coverage=found.coverage.level,
        coverage_reasons=tuple(found.coverage.reasons),
        problems=tuple(found.problems),
    )


def usage(
    by: Literal["day", "model", "agent", "session", "branch"] = "day",
    since: When = None,
    repo: Place = None,
) -> Report:
    """The sums of `git+ usage`, in which a call that two sessions hold counts once. Raises GitPlusError."""
    with Reader(open_store(repo)) as reader:
        return report(Index(reader), by, moment(since))


def _invocation(row: projection.Invocation) -> Invocation:
    call = row.call.fact if row.call else trace.InvocationTelemetry()
    when, took = interval(call), duration(call)
    return Invocation(
        id=row.first.record,
        lane=row.lane,
        trusted=row.trust is Verdict.VERIFIED,
        aggregate=row.aggregate,
        started_at=datetime.fromtimestamp(when[0] / 1e9, UTC) if when else None,
        seconds=None if took is None else took / 1e9,
        model=call.model,
        usage=call.usage,
        cost=row.cost,
        outcome=call.outcome,
        response=call.response,
        attempts=tuple(call.attempts or ()),
        capture=call.capture,
        tools=_tools(row.operations),
    )


def _tools(operations: list[projection.Operation]) -> tuple[ToolCall, ...]:
    facts = (operation.thing.fact for operation in operations)
    return tuple(ToolCall(f.tool.name, f.outcome, f.result) for f in facts if isinstance(f, trace.ToolOperation))
