"""The JSON documents that scripts and pages rely on. Unknown values are left out."""

from typing import Any

import msgspec

from gitplus.audit import shown, tapped
from gitplus.audit.grid import grid
from gitplus.audit.projection import Invocation, Operation
from gitplus.audit.session import Session
from gitplus.audit.sightings import duration
from gitplus.records import trace
from gitplus.records.document import known as _known
from gitplus.work.sessions import Work

Json = dict[str, Any]
"""Values may be record structs, which `records.document.encode` writes as they are."""

_OBSERVED_TRANSPORTS = ("hook", "tap")


def session_document(session: Session) -> Json:
    """`session show --json`."""
    return _known(
        session=session.id,
        startedAt=session.started_at,
        imported=session.imported or None,
        **_work(session.work),
        untrusted=session.untrusted_work and _work(session.untrusted_work),
        usage=session.usage,
        unadmittedUsage=session.unadmitted_usage,
        verifiedRecords=session.verified,
        summary=session.summary and {"record": session.summary[0], "traceRecords": session.summary[1].records},
        orderAttested=session.order_attested,
        problems=session.problems,
    )


def _work(work: Work) -> Json:
    return _known(
        agent=work.agent,
        branch=work.branch,
        instructions=work.instructions,
        prompts=work.prompts,
        commits=work.commits,
        refs=work.refs,
        pulls=work.pulls,
        outcomes=work.outcomes or None,
        notes=work.notes,
        decisions=work.decisions,
        absentText=work.absent or None,
    )


def audit_document(session: Session) -> Json:
    """`session show --audit --json`."""
    shown.attach(session)
    projection = session.projection
    return session_document(session) | {
        "coverage": session.coverage.level,
        "coverageReasons": session.coverage.reasons,
        "lanes": projection.lanes,
        "invocations": [invocation_document(row) for row in projection.invocations],
        "operations": [operation_document(operation) for operation in projection.operations],
        **({} if projection.final_blobs is None else {"files": grid(projection)}),
    }


def invocation_document(row: Invocation) -> Json:
    """One Invocation. `evidence` gives the class of each kind of value: observed, reported or derived."""
    call = row.call.fact if row.call else None
    context: Json = msgspec.to_builtins(row.context) or {}
    context |= _known(inputPressure=row.input_pressure) | _exposure(row)
    return _known(
        id=row.first.record,
        records=row.records,
        lane=row.lane,
        position=row.first.position,
        recordedAt=row.first.issued_at,
        trust=row.trust,
        context=context,
        runtime=_runtime(row, call) if call else None,
        cost=row.cost,
        operations=[operation_document(operation) for operation in row.operations],
        capture=row.first.fact.capture or {} if call is None else call.capture or {},
        evidence=evidence(row),
    )


def operation_document(operation: Operation) -> Json:
    """One operation: its merged fact, and where it was first recorded."""
    first, fact = operation.thing.first, operation.thing.fact
    return _known(
        id=first.record,
        locator=None if first.index is None else trace.Locator(first.record, first.index),
        lane=operation.lane,
        position=first.position,
        linkedBy=operation.linked_by,
        mutationEvidence="derived" if operation.by_file_times else None,
        **(msgspec.to_builtins(fact) | {"timing": _timing(fact)}),
    )


def evidence(row: Invocation) -> dict[str, str]:
    """Transport never upgrades a class: only what a hook or a tap measured itself is observed."""
    if row.call is None:
        return {}
    call = row.call.fact
    measured = "observed" if call.capture and call.capture.transport in _OBSERVED_TRANSPORTS else "reported"
    exposed = row.exposures and row.exposures[0].exposure.fact.capture
    classes = {
        "exposure": exposed and {trace.TAP: "observed", trace.REQUEST_LOG: "reported"}.get(exposed.transport),
        "model": call.model and "reported",
        "usage": call.usage and ("derived" if call.usage.source == "estimated" else "reported"),
        "outcome": call.outcome and "reported",
        "attempts": ("observed" if is_tapped(row) else measured) if call.attempts else None,
        "timing": call.timing and measured,
        "renderBytes": "observed" if call.context and call.context.render_bytes is not None else None,
        "inputPressure": None if row.input_pressure is None else "derived",
        "cost": row.cost and "derived",
    }
    return {name: kind for name, kind in classes.items() if kind}


def is_tapped(row: Invocation) -> bool:
    """Whether the tap saw the call, whatever else did."""
    return any(map(tapped.is_request, row.call.sightings if row.call else ()))


def _exposure(row: Invocation) -> Json:
    """`unlisted` is the state of every file that the session's `files` do not show for this Invocation."""
    if not row.exposures:
        return {}
    (exposure, joined_by), seen = row.exposures[0], row.shown
    fact = exposure.fact
    known = _known(
        exposure=exposure.first.record,
        joinedBy=joined_by or None,
        source=fact.capture and fact.capture.transport,
        pack=fact.pack,
        renderDigest=fact.render_digest,
        unseen=fact.unseen,
        droppedPieces=fact.dropped_pieces,
        packState=seen and seen.standing,
    )
    if not (seen and seen.pack):
        return known
    return known | _known(
        view=seen.pack.view,
        omissions=seen.pack.omissions,
        files=len(seen.files),
        unlisted="unknown" if seen.partial else "absent",
        previous=seen.previous,
        entered=[one.path for one in seen.entered] or None,
        changed=[one.path for one in seen.changed] or None,
        left=seen.left or None,
        maybeHeld=len(seen.held) or None,
    )


def _runtime(row: Invocation, call: trace.InvocationTelemetry) -> Json:
    return _known(
        operation=call.operation,
        model=call.model,
        usage=call.usage,
        aggregate=row.aggregate or None,
        outcome=call.outcome,
        response=call.response,
        attempts=call.attempts,
        timing=_timing(call),
        agent=call.agent,
        conversation=call.conversation,
    )


def _timing(fact: trace.Sighting) -> Json | None:
    if fact.timing is None:
        return None
    took = duration(fact)
    timing: Json = msgspec.to_builtins(fact.timing)
    return timing if took is None else timing | {"latencyMs": took / 1e6}
