"""Folds a session ref into what was asked for, decided and produced. It never reads a trace."""

from collections.abc import Iterable

import msgspec

from gitplus.ledger.content import State
from gitplus.records import ids
from gitplus.records.document import Document
from gitplus.records.record import Record
from gitplus.records.session import (
    DecisionRequested,
    DecisionResolved,
    OutcomeEvaluated,
    SessionAgent,
    SessionOpened,
    SessionProduced,
    SessionUsage,
)


class Prompt(Document):
    role: str
    prompt: str


class Decision(Document):
    id: str
    question: str
    options: list[str]
    chose: str | None = None
    note: str | None = None


class Absent(Document):
    """A record whose text is not here, and why."""

    record: str
    state: State


class Work(msgspec.Struct):
    """The distilled provenance of one session."""

    agent: SessionAgent | None = None
    branch: str | None = None
    instructions: str | None = None
    prompts: list[Prompt] = []
    commits: list[str] = []
    refs: list[str] = []
    pulls: list[str] = []
    notes: list[str] = []
    decisions: list[Decision] = []
    usage: list[SessionUsage] = []
    absent: list[Absent] = []
    evaluations: list[OutcomeEvaluated] = []

    @property
    def outcomes(self) -> list[OutcomeEvaluated]:
        """The last evaluation of each item."""
        return list({one.item: one for one in sorted(self.evaluations, key=lambda one: one.evaluated_unix_ms)}.values())

    @property
    def branches(self) -> list[str]:
        """The branch that it opened on, then the refs that it produced."""
        return list(dict.fromkeys(filter(None, [self.branch, *self.refs])))


def fold(records: Iterable[tuple[Record, State]]) -> Work:
    """The work in trusted, unveiled records. The opening with the lowest id names the agent; the last answer wins."""
    work = Work()
    openings: dict[str, SessionOpened] = {}
    decisions: dict[str, Decision] = {}
    answers: dict[str, DecisionResolved] = {}
    for record, state in records:
        if state is not State.PRESENT:
            work.absent.append(Absent(ids.qualify(record.oid), state))
        record_id = record.envelope.id if record.envelope else ""
        match record.fact:
            case SessionOpened() as opened:
                openings[record_id] = opened
                work.prompts += [Prompt(opened.role, opened.prompt)] if opened.prompt else []
            case SessionProduced() as produced:
                work.commits += produced.commits
                work.refs += produced.refs
                work.pulls += produced.pulls
                work.notes += filter(None, [produced.note])
                work.usage += filter(None, [produced.usage])
            case DecisionRequested(question=question, options=options):
                decisions[record_id] = Decision(record_id, question, options)
            case DecisionResolved() as answer:
                answers[answer.decision] = answer
            case OutcomeEvaluated() as evaluation:
                work.evaluations.append(evaluation)
    if openings:
        first = openings[min(openings)]
        work.agent, work.branch = first.agent, first.branch
        work.instructions = first.context.instructions if first.context else None
    for name in decisions.keys() & answers.keys():
        decisions[name].chose, decisions[name].note = answers[name].chose, answers[name].note
    work.decisions = list(decisions.values())
    return work
