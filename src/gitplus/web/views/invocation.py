"""One row in full, and the signed records behind it."""

import re
from urllib.parse import quote

from gitplus.audit.documents import Json, invocation_document, operation_document
from gitplus.audit.projection import Invocation
from gitplus.records import ids, trace
from gitplus.records.document import Document, known
from gitplus.trust.verdict import Verdict
from gitplus.web.desk import Desk, NotFound
from gitplus.web.endpoints import Text, endpoint
from gitplus.web.flight import Entry, Flight

TRACE_URL = "gitplus.traceurl"
_LISTED_AT_MOST = 200


class Signed(Document):
    """`payload` is the exact text that `signatures` sign."""

    record: str
    verdict: Verdict
    signers: tuple[str, ...]
    parents: list[str]
    payload: str
    signatures: str


@endpoint("/api/sessions/{session}/invocations/{invocation}")
def invocation(desk: Desk, session: Text, invocation: Text) -> Json:
    """An Invocation as the audit has it, with the files that it was `shown` and its `edits`.

    It is named by its number from 1, or by any of its records. The id of an operation's row gives that `operation`.
    """
    flight = desk.flight(session).with_content()
    numbered = re.fullmatch("[1-9][0-9]{0,8}", invocation) and flight.calls[int(invocation) - 1 : int(invocation)]
    if (entry := numbered[0] if numbered else flight.find(invocation)) is None:
        raise NotFound(f"This session has no Invocation {invocation}", "It may have been redacted. Choose another row.")
    return entry_document(entry, desk.store.checkout.setting(TRACE_URL) or "")


@endpoint("/api/sessions/{session}/records/{record}")
def record(desk: Desk, session: Text, record: Text) -> Signed:
    """A record as it was signed. One that is redacted, or cannot be relied on, is not given."""
    return signed(desk.flight(session), record)


def entry_document(entry: Entry, pattern: str) -> Json:
    """`pattern` is the address of a trace in the user's backend, or empty."""
    row = entry.subject
    if not isinstance(row, Invocation):
        link = _trace_url(pattern, row.thing.fact.capture)
        place = known(id=entry.id, index=entry.index, lane=row.lane, records=[row.thing.first.record], traceUrl=link)
        return place | {"operation": operation_document(row)}
    shown = row.shown
    files = [
        known(path=one.path, whole=one.whole, lines=one.lines or None, outdated=one.outdated, ownWords=one.own_words)
        for one in (list(shown.files.values())[:_LISTED_AT_MOST] if shown else ())
    ]
    edits = [
        known(path=one.path, before=one.before, after=one.after, context=shown and shown.state_of(one.path))
        for one in row.edits[:_LISTED_AT_MOST]
    ]
    document = invocation_document(row)
    if row.context and row.context.effective_input_limit_tokens:
        told = (thing.fact.context for thing in (row.call, row.exposure) if thing)
        given = any(context and context.effective_input_limit_tokens for context in told)
        document["evidence"]["inputLimit"] = "reported" if given else "derived"
    return document | known(
        index=entry.index,
        number=entry.number,
        shown=files,
        edits=edits,
        moreEdits=len(row.edits) - len(edits) or None,
        traceUrl=_trace_url(pattern, (row.call.fact if row.call else row.first.fact).capture),
    )


def signed(flight: Flight, name: str) -> Signed:
    found, verdict = flight.records.get(ids.bare(name), (None, None))
    if found is None or verdict not in (Verdict.VERIFIED, Verdict.NOT_ADMITTED):
        raise NotFound(f"The record {name} is {verdict or 'not in this session'}", "`git+ verify` says more.")
    payload, signatures = (data.decode(errors="replace") for data in (found.payload, found.signatures))
    parents = list(map(ids.qualify, found.parents))
    return Signed(ids.qualify(found.oid), verdict, found.signers, parents, payload, signatures)


def _trace_url(pattern: str, capture: trace.Capture | None) -> str | None:
    if not (capture and capture.trace_id and pattern.lower().startswith(("http://", "https://"))):
        return None
    values = {"trace": capture.trace_id, "span": capture.span_id or ""}
    return re.sub(r"(?i)\{(trace|span)_?id\}", lambda found: quote(values[found[1].lower()], safe=""), pattern)
