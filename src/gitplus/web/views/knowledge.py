"""Concepts and memory."""

from gitplus.knowledge import checking, memory
from gitplus.knowledge.checking import Checked
from gitplus.records.document import Document
from gitplus.web.desk import Desk
from gitplus.web.endpoints import Limit, Offset, endpoint, paged


class Concepts(Document):
    bundle: str
    concepts: list[Checked]
    total: int


class Memories(Document):
    """`sessions` counts those that it was distilled from."""

    entries: list[memory.Entry]
    total: int
    sessions: int


@endpoint("/api/concepts")
def concepts(desk: Desk, offset: Offset = 0, limit: Limit = 100) -> Concepts:
    """The Concepts of the work tree, each checked against it now. Those that need attention come first."""
    report = checking.check(desk.store)
    found = sorted(report.concepts, key=lambda concept: concept.standing == "current")
    return Concepts(report.bundle, paged(found, offset, limit), len(found))


@endpoint("/api/memory")
def memories(desk: Desk, offset: Offset = 0, limit: Limit = 100) -> Memories:
    """The notes of all sessions. Those that most sessions made come first."""
    found = desk.once("memory", lambda: memory.distill(desk.store, None))
    return Memories(paged(found.entries, offset, limit), len(found.entries), found.sessions)
