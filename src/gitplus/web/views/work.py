"""Tasks, decisions, and the search over all that is recorded."""

from gitplus.records.document import Document
from gitplus.search import finder
from gitplus.web.desk import Desk
from gitplus.web.endpoints import Limit, Offset, Text, endpoint, paged
from gitplus.work.gists import Asked, list_decisions
from gitplus.work.tasks.board import list_tasks
from gitplus.work.tasks.task import Status, Task


class Tasks(Document):
    tasks: list[Task]
    total: int


class Decisions(Document):
    decisions: list[Asked]
    total: int


@endpoint("/api/tasks")
def tasks(desk: Desk, status: Status | None = None, offset: Offset = 0, limit: Limit = 100) -> Tasks:
    """The tasks, newest first."""
    found = [task for task in list_tasks(desk.store) if status in (None, task.status)]
    return Tasks(paged(found, offset, limit), len(found))


@endpoint("/api/decisions")
def decisions(desk: Desk, offset: Offset = 0, limit: Limit = 100) -> Decisions:
    """What agents asked people to decide: the open questions first, then the newest."""
    found = sorted(
        desk.once("decisions", lambda: list_decisions(desk.store)), key=lambda a: a.decision.chose is not None
    )
    return Decisions(paged(found, offset, limit), len(found))


@endpoint("/api/search")
def search(desk: Desk, q: Text, kind: Text = "", offset: Offset = 0, limit: Limit = 50) -> finder.Results:
    """What `git+ search --json` gives."""
    return finder.search(desk.store, finder.Query(q, [kind] if kind else ()), limit, offset)
