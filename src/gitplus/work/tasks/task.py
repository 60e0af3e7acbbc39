"""Folds a task ref. The result does not depend on the clock, so every clone names the same claimant."""

from typing import Literal

import msgspec

from gitplus.ledger.content import State
from gitplus.records import ids
from gitplus.records.document import Document, nullable
from gitplus.records.record import Record
from gitplus.records.task import TaskClaimed, TaskClosed, TaskOpened, TaskReleased, TaskReopened, TaskReparented
from gitplus.trust import verdicts
from gitplus.trust.verdict import Problem, Verdict
from gitplus.work.reading import Reading

Status = Literal["open", "claimed", "closed"]


class Claim(Document):
    by: str
    expires_at: str
    record: str

    def holds_at(self, milliseconds: int) -> bool:
        return milliseconds < (ids.milliseconds_of(self.expires_at) or 0)


class Closure(Document):
    outcome: str
    pulls: list[str]


class Task(msgspec.Struct, rename="camel"):
    """`ignored` are trusted records that had no right to do what they say. `text` says why there is no title."""

    task: str
    exists: bool = False
    title: str = ""
    description: str = ""
    text: State = State.PRESENT
    status: Status = "open"
    available: bool = False
    opened_at: str | msgspec.UnsetType = msgspec.UNSET
    openers: list[str] = []
    refs: list[str] = []
    pulls: list[str] = []
    parent: str | None = nullable()
    children: list[str] = []
    claim: Claim | None = nullable()
    closed: Closure | None = nullable()
    sessions: list[str] = []
    ignored: list[str] = []
    redacted: list[str] = []
    unreadable: list[str] = []
    problems: list[Problem] = []

    def is_opener(self, signers: tuple[str, ...]) -> bool:
        """Where the opening is gone with its signature, any member stands in for the opener."""
        return not self.openers or not set(self.openers).isdisjoint(signers)

    def at(self, milliseconds: int) -> "Task":
        """The task at a moment, by which its claim may have run out."""
        claim = self.claim if self.claim and self.claim.holds_at(milliseconds) else None
        status: Status = "closed" if self.closed else "claimed" if claim else "open"
        return msgspec.structs.replace(self, claim=claim, status=status, available=self.exists and status == "open")


def fold(reading: Reading) -> Task:
    """The first opening wins, and so does a claim made while no other held. Pass the result through `Task.at`."""
    task = Task(ids.name_of(reading.ref), problems=verdicts.problems(reading.ref, reading.judged))
    trusted = list(reading.trusted())
    opening, state = next((found for found in trusted if isinstance(found[0].fact, TaskOpened)), (None, None))
    for record, verdict in reading.judged:
        if verdict is Verdict.REDACTED:
            task.redacted.append(ids.qualify(record.oid))
            if not (opening or record.parents or task.openers):
                task.text, task.openers = State.REDACTED, list(record.signers)
        if record.fact is None:
            task.unreadable.append(record.oid)
    if opening and state and opening.envelope and isinstance(fact := opening.fact, TaskOpened):
        task.exists, task.opened_at, task.openers = True, opening.envelope.issued_at, list(opening.signers)
        task.refs, task.pulls, task.parent, task.text = fact.refs, list(fact.pulls), fact.parent or None, state
        task.title, task.description = fact.title, fact.description
    task.ignored = [
        ids.qualify(record.oid) for record, _ in trusted if record is not opening and not _apply(task, record)
    ]
    task.pulls, task.sessions = list(dict.fromkeys(task.pulls)), list(dict.fromkeys(task.sessions))
    return task


def _apply(task: Task, record: Record) -> bool:
    issued = ids.milliseconds_of(record.envelope.issued_at) if record.envelope else None
    ours = task.claim is not None and task.claim.by in record.signers
    match record.fact:
        case TaskClaimed(expires_at=end) if not task.closed and (
            ours or not (task.claim and task.claim.holds_at(issued or 0))
        ):
            task.claim = Claim(record.signers[0], end, ids.qualify(record.oid))
        case TaskReleased() if ours or task.claim is None:
            task.claim = None
        case TaskClosed() as closed if task.is_opener(record.signers):
            task.closed, task.claim = Closure(closed.outcome, closed.pulls), None
            task.pulls += closed.pulls
            task.sessions += closed.sessions
        case TaskReopened() if task.is_opener(record.signers):
            task.closed = None
        case TaskReparented(parent=parent):
            task.parent = parent or None
        case TaskOpened() | TaskClaimed() | TaskReleased() | TaskClosed() | TaskReopened():
            return False
    return True
