"""What can be found in one fact: the names in the chain, and the text that a person gave."""

from collections.abc import Iterator
from typing import NamedTuple

from gitplus.records import session, task, trace
from gitplus.records.document import Fact


class Term(NamedTuple):
    """`field` says which part of a record the text is."""

    kind: str
    field: str
    text: str


def terms(fact: Fact | None) -> Iterator[Term]:
    """The fact's terms. Some may be empty."""
    if isinstance(fact, trace.Batch):
        for entry in fact.entries:
            yield from terms(entry)
    elif isinstance(fact, trace.Sighting):
        yield from _of_sighting(fact)
    elif isinstance(fact, trace.TraceHealth):
        yield from (Term("error", "capture", reason) for reason in fact.reasons or ())
    else:
        yield from _of_work(fact)


def _of_work(fact: Fact | None) -> Iterator[Term]:
    match fact:
        case session.SessionOpened(agent=agent):
            yield Term("session", "prompt", fact.prompt)
            yield Term("session", "agent", _joined(" ", agent.kind, agent.harness))
            yield Term("model", "model", agent.model)
            yield from _links("session", refs=[fact.branch or ""])
        case session.SessionProduced():
            yield Term("session", "note", fact.note or "")
            yield from _links("session", refs=fact.refs, pull=fact.pulls, commit=fact.commits)
        case session.DecisionRequested():
            yield Term("decision", "question", _joined(" · ", fact.question, *fact.options))
        case session.DecisionResolved():
            yield Term("decision", "answer", _joined(" · ", fact.chose, fact.note))
        case task.TaskOpened():
            yield Term("task", "task", _joined(" · ", fact.title, fact.description))
            yield from _links("task", refs=fact.refs, pull=fact.pulls)
        case task.TaskClosed():
            yield from _links("task", refs=[], pull=fact.pulls, session=fact.sessions)


def _links(kind: str, refs: list[str], **others: list[str]) -> Iterator[Term]:
    yield from (Term(kind, "branch", ref.removeprefix("refs/heads/")) for ref in refs)
    yield from (Term(kind, field, value) for field, values in others.items() for value in values)


def _of_sighting(fact: trace.Sighting) -> Iterator[Term]:
    subject = None
    if model := getattr(fact, "model", None):
        subject = model.response or model.requested
        for name in filter(None, [model.response, model.requested]):
            if name == subject or not subject.startswith(name):  # A dated name has the name that was asked for.
                yield Term("model", "model", _joined(" ", model.provider, name))
    if isinstance(fact, trace.ToolOperation):
        subject = fact.tool.name
        yield Term("tool", "tool", subject)
    if fact.agent and fact.agent.name:
        yield Term("session", "agent", fact.agent.name)
    for ending in (getattr(fact, "outcome", None), *(getattr(fact, "attempts", None) or ())):
        if ending and (ending.status == "error" or ending.error_type):
            yield Term("error", "error", _joined(" in ", ending.error_type or "error", subject))


def _joined(separator: str, *parts: str | None) -> str:
    return separator.join(filter(None, parts))
