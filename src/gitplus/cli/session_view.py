"""A session in a list, and the head of `session show`: the work, the totals, and whether the record is whole."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from gitplus.audit.session import Session
from gitplus.audit.totals import Totals
from gitplus.cli import advice, phrases, terminal
from gitplus.cli.sheet import BAD, BOLD, DIM, DOUBT, GOOD, Row
from gitplus.records import ids
from gitplus.trust.verdict import Verdict
from gitplus.work.sessions import Work

if TYPE_CHECKING:
    from gitplus.audit.entry import Summary

_COVERAGE_STYLES = {"complete": GOOD, "unknown": DOUBT, "degraded": BAD}


def session_rows(session: Session, *, audit: bool) -> Iterator[Row]:
    """The rows above the Invocations."""
    yield Row(None, [f"Session {session.id}"], BOLD)
    rows = [*_origin(session), *_work(session.work, session.agent), *_usage(session), *_trust(session)]
    if audit:
        level, reasons = session.coverage
        rows += [Row("coverage", [level], _COVERAGE_STYLES[level]), *(Row("", [reason]) for reason in reasons)]
    yield from (row._replace(indent=2) for row in rows if row.parts)
    work = session.untrusted_work or Work()
    if claims := [row for row in _work(work, work.agent.kind if work.agent else None) if row.parts]:
        yield Row(None, ["Not trusted, since its signer is revoked or not admitted:"], DOUBT, 2)
        yield from (row._replace(indent=4, style=DOUBT) for row in claims)


def _origin(session: Session) -> Iterator[Row]:
    yield Row("started", [phrases.local_time(session.started_at)] if session.started_at else [])
    yield Row("source", ["imported from the agent's transcript"] * session.imported)


def _work(work: Work, agent: str | None) -> Iterator[Row]:
    details = [work.agent.model, work.agent.harness] if work.agent else []
    yield Row("agent", [name for name in (agent, *details) if name])
    yield Row("branch", [ref.removeprefix("refs/heads/") for ref in work.branches])
    yield from (Row("prompt", [prompt.prompt]) for prompt in work.prompts)
    yield Row("commits", [commit[:12] for commit in work.commits])
    yield Row("pulls", work.pulls)
    yield Row("outcomes", phrases.results(Counter(outcome.result for outcome in work.outcomes)))
    yield from (Row("note", [note]) for note in work.notes)
    for decision in work.decisions:
        waiting = [f"open: {' or '.join(decision.options) or 'any answer'}", decision.id]
        answer = waiting if decision.chose is None else [f"chose {decision.chose}" if decision.chose else "answered"]
        yield Row("decision", [part for part in (decision.question, *answer, decision.note) if part])
    for state, count in Counter(absent.state for absent in work.absent).items():
        yield Row("text", [f"{state.replace('-', ' ')}: that of {phrases.some(count, 'record')}"], DOUBT)


def _usage(session: Session) -> Iterator[Row]:
    usage = session.usage
    if usage == Totals():
        why = "no trusted record tells of a call" if session.problems else "nothing was captured"
        yield Row("usage", [f"unknown: {why}"], DOUBT)
    else:
        counted = [phrases.some(usage.invocations, "Invocation")] if usage.invocations else []
        yield Row("usage", counted + phrases.tokens(usage))
    if usage.cost_usd is not None:
        yield Row("cost", [f"{phrases.cost(usage)} (derived from {' and '.join(usage.price_sources)})"])
    for place, caveat in enumerate(phrases.cost_caveats(usage)):
        first = place == 0 and usage.cost_usd is None
        yield Row("cost" if first else "", [f"unknown: {caveat}" if first else caveat], DOUBT)
    if apart := session.unadmitted_usage:
        counted = [f"not admitted, so summed apart: {phrases.some(apart.invocations or 0, 'Invocation')}"]
        yield Row("", counted + phrases.tokens(apart), DOUBT)


def _trust(session: Session) -> Iterator[Row]:
    verified = [f"{session.verified:,} verified", *([] if session.order_attested else ["order not attested"])]
    yield Row("records", verified, None if session.problems else GOOD)
    if session.summary:
        summed = phrases.some(session.summary[1].records, "record")
        yield Row("trace", [f"{summed}, by its signed summary", "--audit checks each"], DIM)
    yield from advice.problem_rows(session.problems)


def session_table(sessions: Iterable["Summary"]) -> list[str]:
    """`session list`. An exclamation mark says that the session has problems."""
    rows = (
        [
            phrases.short_session(summary.id),
            phrases.local_time(summary.started_at),
            (summary.agent or "-")[:12],
            phrases.number(summary.usage.invocations),
            phrases.cost(summary.usage),
            _coverage(summary) + " !" * bool(summary.problems),
        ]
        for summary in sessions
    )
    return terminal.table(["SESSION", "STARTED", "AGENT", "CALLS", "COST", "COVERAGE"], rows, [3, 4])


def _coverage(summary: "Summary") -> str:
    """Where it is unknown for a plain reason, the reason."""
    if Verdict.REDACTED in summary.verdicts and not summary.usage.invocations:
        return "redacted"
    return "imported" if summary.imported and summary.coverage == "unknown" else summary.coverage


def record_documents(session: Session) -> list[dict[str, Any]]:
    """Each record in order, with its verdict. Of one that may have been altered, nothing is repeated."""
    documents = []
    for record, verdict in session.judged:
        found: dict[str, Any] = {"record": ids.qualify(record.oid), "verdict": verdict}
        if record.signers and (envelope := record.envelope):
            found |= {"type": envelope.type, "issuedAt": envelope.issued_at, "signer": record.signers[0]}
            found |= {"content": list(envelope.content)} if envelope.content else {}
        documents.append(found)
    return documents


def record_table(documents: list[dict[str, Any]]) -> list[str]:
    """`session show --records`."""
    rows = (
        [phrases.short_record(d["record"]), d.get("type", "-")[:24], d["verdict"], ",".join(d.get("content", ()))]
        for d in documents
    )
    return terminal.table(["RECORD", "TYPE", "VERDICT", "CONTENT"], rows, [])
