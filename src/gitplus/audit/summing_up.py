"""Writes summaries. Only a trace that is closed, and wholly verified, gets one: any other is read each time."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from gitplus.audit import shares, summaries
from gitplus.audit.reader import Reader
from gitplus.audit.session import Session, moment
from gitplus.errors import GitPlusError
from gitplus.ledger.writer import Writer
from gitplus.records import ids
from gitplus.records.document import encode
from gitplus.records.session import MAX_SHARES, SessionSummary
from gitplus.trust.capabilities import needed_for

RECORDS_IN_PASSING = 5000
SESSIONS_IN_PASSING = 20
_PERIODS = (86_400, 1_800)  # A few prices change with the time of day.


def sum_up(writer: Writer, reader: Reader, session: Session) -> bool:
    """Add a summary to a session that was read whole, unless it has one. Returns whether it has one now."""
    ref, membership, trace = ids.SESSION_REFS + session.id, reader.membership, session.trace
    if not trace or membership is None or any(problem.ref != ref for problem in session.problems):
        return False
    if summaries.current(session.judged, session.trace_head, membership):
        return True
    key, signers = writer.signer.fingerprint, sorted({signer for record in trace for signer in record.signers})
    envelopes = [record.envelope for record in trace if record.envelope]
    if key not in signers or not membership.may(key, needed_for(ref)):
        return False
    if any(envelope.repo != membership.repo_id for envelope in envelopes):  # Those rest on other keys' standing too.
        return False
    rows = session.projection.invocations
    for period in _PERIODS:
        summary = SessionSummary(
            trace=ids.qualify(session.trace_head or ""),
            records=len(trace),
            signers=signers,
            basis=summaries.basis(membership, signers),
            coverage=session.coverage.level,
            order_attested=all(envelope.parents is not None for envelope in envelopes),
            started_at=session.started_at,
            agent=session.traced_agent,
            imported=session.imported,
            invocations=len(rows),
            shares=shares.share_out(((row.call.fact, moment(row)) for row in rows if row.call), period),
        )
        exact = not rows or shares.total(summary.shares, len(rows), reader.prices) == session.usage
        if exact and len(summary.shares) <= MAX_SHARES and _is_readable(summary):
            writer.append({ref: [summary]})
            return True
    return False


def sum_up_in_passing(writer: Writer, names: Iterable[str]) -> None:
    """After recording, sum up as many sessions as keeps nobody waiting. A failure loses nothing, and is not said."""
    left = RECORDS_IN_PASSING
    with suppress(GitPlusError, OSError), writer, Reader(writer.store) as reader:
        for name in sorted(names, reverse=True)[:SESSIONS_IN_PASSING]:
            count = writer.store.records.ask("rev-list", "--count", f"-{left + 1}", ids.TRACE_REFS + name, "--")
            if count and int(count) <= left:
                left -= int(count)
                sum_up(writer, reader, reader.session(name))


def _is_readable(summary: SessionSummary) -> bool:
    """A sum may pass the largest count that a record can hold."""
    with suppress(msgspec.MsgspecError, OverflowError):
        return msgspec.json.decode(encode(summary), type=SessionSummary) == summary
    return False
