"""The flat tables. A field is a column, in every format, and a value that is not known is None."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal

import msgspec

from gitplus.audit.projection import Invocation, Operation
from gitplus.audit.session import Session
from gitplus.audit.sightings import Seen, duration
from gitplus.errors import BadInput
from gitplus.export.selection import SECOND, Exported, Part, started
from gitplus.records import ids, trace
from gitplus.records.document import type_of

Table = Literal["invocations", "operations"]

_EPOCH = datetime.fromtimestamp(0, UTC)
_NO_CALL, _NO_CAPTURE = trace.InvocationTelemetry(), trace.Capture("")
_NO_MODEL, _NO_USAGE, _NO_RESPONSE = trace.Model(), trace.Usage("other"), trace.Response()


class Row(msgspec.Struct, kw_only=True, gc=False):
    """The columns of both tables."""

    session: str
    id: str
    time: datetime
    day: date
    duration_ms: float | None
    agent: str | None
    branch: str | None
    lane: str
    status: str | None
    error_type: str | None
    conversation: str | None
    trace_id: str | None
    span_id: str | None
    transport: str | None
    producer: str | None
    signer: str | None
    coverage: str
    uncounted: str | None


class InvocationRow(Row, kw_only=True):
    """One logical model call."""

    operation: str | None
    provider: str | None
    model: str | None
    requested_model: str | None
    input_tokens: int | None
    output_tokens: int | None
    cache_read_input_tokens: int | None
    cache_write_input_tokens: int | None
    cache_write_1h_input_tokens: int | None
    reasoning_output_tokens: int | None
    usage_source: str | None
    cost_usd: float | None
    price_source: str | None
    aggregate: bool
    first_chunk_ms: int | None
    attempts: int | None
    finish_reasons: str | None
    response_id: str | None
    request_id: str | None
    input_limit_tokens: int | None


class OperationRow(Row, kw_only=True):
    """Anything else that an agent did. It has no tokens: those of an agent run would count its calls twice."""

    invocation: str | None
    type: str
    name: str | None
    tool_call_id: str | None = None
    exit_code: int | None = None
    result_bytes: int | None = None
    changed_paths: int | None = None


TABLES: dict[str, type[Row]] = {"invocations": InvocationRow, "operations": OperationRow}


def row_type(table: str) -> type[Row]:
    """Raises BadInput for a name that is not in TABLES."""
    if table not in TABLES:
        raise BadInput(f"No table is called {table!r}", f"Choose {' or '.join(TABLES)}.")
    return TABLES[table]


def rows(parts: Iterable[Part], kind: type[Row], tally: Exported) -> Iterator[Row]:
    """The rows of one table, in ledger order within each session."""
    for part in parts:
        maker = _Maker(part.session)
        if kind is InvocationRow:
            tally.rows += len(part.invocations)
            yield from (maker.invocation(*entry) for entry in part.invocations)
        else:
            tally.rows += len(part.operations)
            yield from (maker.operation(*entry) for entry in part.operations)


def id_of(first: Seen[Any]) -> str:
    """A record's id, and for an entry of a batch record its index too."""
    return first.record if first.index is None else f"{first.record}#{first.index}"


def branch_of(session: Session) -> str | None:
    """The branch that a session began on, as `usage` names it."""
    return next((branch.removeprefix("refs/heads/") for branch in session.work.branches), None)


class _Maker:
    def __init__(self, session: Session) -> None:
        self._signers = {record.oid: record.signers[0] for record, _ in session.judged if record.signers}
        self._of_session = {
            "session": session.id,
            "agent": session.agent,
            "branch": branch_of(session),
            "coverage": session.coverage.level,
        }

    def invocation(self, row: Invocation, uncounted: str | None) -> InvocationRow:
        call = row.call.fact if row.call else _NO_CALL
        model, usage, response = call.model or _NO_MODEL, call.usage or _NO_USAGE, call.response or _NO_RESPONSE
        return InvocationRow(
            **self._common(call, row.first, row.lane, uncounted),
            operation=call.operation.name if call.operation else None,
            provider=model.provider,
            model=model.response or model.requested or None,
            requested_model=model.requested,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_input_tokens=usage.cache_read_input_tokens,
            cache_write_input_tokens=usage.cache_write_input_tokens,
            cache_write_1h_input_tokens=usage.cache_write_1h_input_tokens,
            reasoning_output_tokens=usage.reasoning_output_tokens,
            usage_source=call.usage.source if call.usage else None,
            cost_usd=row.cost.usd if row.cost else None,
            price_source=row.cost.source if row.cost else None,
            aggregate=row.aggregate,
            first_chunk_ms=call.timing.first_chunk_ms if call.timing else None,
            attempts=len(call.attempts) if call.attempts else None,
            finish_reasons=",".join(response.finish_reasons or ()) or None,
            response_id=response.id,
            request_id=response.request_id,
            input_limit_tokens=context.effective_input_limit_tokens if (context := row.context) else None,
        )

    def operation(self, operation: Operation, home: Invocation | None, uncounted: str | None) -> OperationRow:
        fact = operation.thing.fact
        row = OperationRow(
            **self._common(fact, operation.thing.first, operation.lane, uncounted),
            invocation=id_of(home.first) if home else None,
            type=type_of(fact),
            name=None,
        )
        match fact:
            case trace.ToolOperation(tool=tool, result=result, mutation=mutation):
                row.name, row.tool_call_id = tool.name, tool.call_id
                row.exit_code, row.result_bytes = (result.exit_code, result.bytes) if result else (None, None)
                row.changed_paths = mutation.paths if mutation else None
            case trace.AgentOperation(agent=trace.Agent(name=name)) | trace.Retrieval(data_source=name):
                row.name = name
            case trace.WorkspaceTransition(paths=paths):
                row.changed_paths = paths
        return row

    def _common(self, fact: trace.Sighting, first: Seen[Any], lane: str, uncounted: str | None) -> dict[str, Any]:
        start, took, capture = started(fact, first), duration(fact), fact.capture or _NO_CAPTURE
        outcome: trace.Outcome | None = getattr(fact, "outcome", None)
        return self._of_session | {
            "id": id_of(first),
            "time": _EPOCH + timedelta(microseconds=start // 1000),
            "day": date.fromtimestamp(start // SECOND),
            "duration_ms": None if took is None else took / 1e6,
            "lane": lane,
            "status": outcome.status if outcome and outcome.status != "unset" else None,
            "error_type": outcome and outcome.error_type,
            "conversation": fact.conversation and fact.conversation.external_id,
            "trace_id": capture.trace_id,
            "span_id": capture.span_id,
            "transport": capture.transport or None,
            "producer": capture.producer,
            "signer": self._signers.get(ids.bare(first.record)),
            "uncounted": uncounted,
        }
