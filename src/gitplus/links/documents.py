"""The JSON documents of `why`. Unknown values are left out."""

from gitplus.audit.documents import Json, invocation_document
from gitplus.links.answers import Account, Answer, Doubt, Evidence, Line, Link, LinkedCommit, Step
from gitplus.records.document import known


def answer_document(answer: Answer) -> Json:
    """`why --json`."""
    return known(
        sessions=[account_document(account) for account in answer.sessions],
        possible=[account_document(account) for account in answer.possible],
        revision=answer.revision,
        path=answer.path and printable(answer.path),
        commits=[commit_document(linked) for linked in answer.commits],
        lines=[line_document(line) for line in answer.lines] if answer.path else None,
    )


def account_document(account: Account) -> Json:
    session = account.session
    return link_document(account.link) | known(
        agent=session and session.agent,
        startedAt=session and session.started_at,
        models=account.models or None,
        prompts=session and session.work.prompts,
        decisions=session and session.work.decisions,
        notes=session and session.work.notes,
        usage=session and session.usage,
        problems=session and session.problems,
        steps=[_step(step) for step in account.steps] or None,
    )


def link_document(link: Link) -> Json:
    """`evidence` is the strongest of `evidenceKinds`."""
    counted = bool(link.causes)
    return known(
        id=link.session,
        evidence=link.evidence,
        evidenceKinds=[kind for kind in Evidence if kind in link.kinds],
        doubts=[{"kind": doubt, "text": doubt.sentence} for doubt in Doubt if doubt in link.doubts] or None,
        linesAdded=link.added.total() if counted else None,
        linesRemoved=link.removed.total() or None,
        paths=[printable(path) for path in sorted({*link.added, *link.removed})] or None,
    )


def commit_document(linked: LinkedCommit) -> Json:
    commit = linked.commit
    return known(
        id=commit.oid,
        subject=commit.subject,
        author=commit.author,
        linesAdded=linked.added,
        sessions=[link_document(link) for link in linked.links if link.given],
        possible=[link_document(link) for link in linked.links if not link.given] or None,
    )


def line_document(line: Line) -> Json:
    return known(
        line=line.number,
        text=line.text,
        commit=line.commit,
        session=line.session,
        evidence=line.evidence,
        invocation=line.invocation,
        operation=line.cause,
        possible=line.possible or None,
    )


def _step(step: Step) -> Json:
    invocation = step.invocation and invocation_document(step.invocation)
    return known(
        lines=step.lines,
        tools=step.tools or None,
        shown=step.shown,
        inferred=step.inferred or None,
        invocation=invocation,
    )


def printable(path: str) -> str:
    """JSON cannot hold a path's bytes that are not UTF-8."""
    return path.encode(errors="surrogateescape").decode(errors="replace")
