"""A session's rows, a page at a time."""

from typing import Literal

from gitplus.audit import totals
from gitplus.audit.documents import Json, operation_document
from gitplus.audit.projection import Invocation
from gitplus.audit.sightings import duration, failed
from gitplus.records import trace
from gitplus.records.document import Document, known
from gitplus.trust.verdict import Verdict
from gitplus.web.desk import Desk
from gitplus.web.endpoints import Limit, Offset, Text, endpoint, paged
from gitplus.web.flight import Entry

Tag = Literal["failed", "retried", "tools", "edits", "context"]
_NAMED_AT_MOST = 6
_LIFECYCLE = (trace.ContextCompaction, trace.ContextTruncation)


class Rows(Document):
    rows: list[Json]
    total: int


@endpoint("/api/sessions/{session}/rows")
def rows(
    desk: Desk, session: Text, lane: Text = "", only: Tag | None = None, offset: Offset = 0, limit: Limit = 200
) -> Rows:
    """Invocations in short, and the operations that have none, in the order of the signed history.

    `above` and `below` are the columns in which a lane's line enters and leaves the row.
    """
    found = desk.flight(session).with_content().entries
    if lane or only:
        found = [one for one in found if lane in ("", one.subject.lane) and (only is None or only in tags(one))]
    return Rows([row_document(entry) for entry in paged(found, offset, limit)], len(found))


def row_document(entry: Entry) -> Json:
    subject = entry.subject
    place = known(
        id=entry.id,
        lane=subject.lane,
        column=entry.column,
        above=entry.above,
        below=entry.below,
        fork=entry.fork,
        tags=tags(entry),
    )
    if isinstance(subject, Invocation):
        return place | {"number": entry.number} | _in_short(subject)
    return place | {"operation": operation_document(subject)}


def tags(entry: Entry) -> list[Tag]:
    """What a row can be filtered by. A finish such as `length` is no failure."""
    row = entry.subject if isinstance(entry.subject, Invocation) else None
    call = row.call.fact if row and row.call else None
    operations = entry.subject.operations if isinstance(entry.subject, Invocation) else [entry.subject]
    facts = [operation.thing.fact for operation in operations]
    lost = row and ((row.shown and row.shown.left) or (call and call.context and call.context.compacted))
    holds: dict[Tag, object] = {
        "failed": any(map(failed, [call, *facts])),
        "retried": call and len(call.attempts or ()) > 1,
        "tools": any(isinstance(fact, trace.ToolOperation) for fact in facts),
        "edits": (row and row.edits) or any(isinstance(fact, trace.WorkspaceTransition) for fact in facts),
        "context": lost or any(isinstance(fact, _LIFECYCLE) for fact in facts),
    }
    return [tag for tag, true in holds.items() if true]


def _in_short(row: Invocation) -> Json:
    call = row.call.fact if row.call else trace.InvocationTelemetry()
    tools = [one.thing.fact for one in row.operations if isinstance(one.thing.fact, trace.ToolOperation)]
    took = duration(call)
    return known(
        model=totals.model_name(call) if call.model else None,
        usage=call.usage,
        cost=row.cost.usd if row.cost else None,
        latencyMs=None if took is None else took / 1e6,
        pressure=row.input_pressure,
        finish=call.response.finish_reasons if call.response else None,
        error=(call.outcome.error_type or "error") if call.outcome and failed(call) else None,
        attempts=len(call.attempts) if call.attempts else None,
        tools=[{"name": tool.tool.name, "failed": failed(tool)} for tool in tools[:_NAMED_AT_MOST]],
        moreTools=max(0, len(tools) - _NAMED_AT_MOST) or None,
        edits=_few([edit.path for edit in row.edits]),
        entered=_few([one.path for one in row.shown.entered] if row.shown else []),
        left=_few(row.shown.left if row.shown else []),
        unanswered=row.call is None or None,
        aggregate=row.aggregate or None,
        trust=None if row.trust is Verdict.VERIFIED else row.trust,
    )


def _few(paths: list[str]) -> Json | None:
    return {"first": paths[0], "count": len(paths)} if paths else None
