"""A task, and a list of them."""

from collections.abc import Iterable, Iterator

from gitplus.cli import advice, phrases, terminal
from gitplus.cli.sheet import BOLD, DOUBT, Row
from gitplus.ledger.content import State
from gitplus.trust.verdict import Verdict
from gitplus.work.tasks.task import Task


def task_table(tasks: Iterable[Task]) -> list[str]:
    """`task list`."""
    rows = [[phrases.short_session(task.task), _status(task), _title(task)] for task in tasks]
    return terminal.fitted(terminal.table(["TASK", "STATUS", "TITLE"], rows, []))


def task_rows(task: Task) -> list[Row]:
    """`task show`."""
    return [Row(None, [f"Task {task.task}"], BOLD), *(row._replace(indent=2) for row in _rows(task))]


def _status(task: Task) -> str:
    return task.closed.outcome[:12] if task.closed else task.status if task.exists else "-"


def _title(task: Task) -> str:
    if task.text is not State.PRESENT:
        return f"({task.text.replace('-', ' ')})"
    return " ".join(task.title.split()) if task.exists else "(not trusted)"


def _rows(task: Task) -> Iterator[Row]:
    yield Row("title", [_title(task)])
    yield from (Row("", [line]) for line in task.description.splitlines() if line.strip())
    yield Row("status", [f"closed as {task.closed.outcome}" if task.closed else _status(task)])
    if task.claim:
        yield Row("claim", [f"by {task.claim.by[:23]}", f"until {phrases.local_time(task.claim.expires_at)}"])
    if task.opened_at:
        yield Row("opened", [f"by {task.openers[0][:23]}", phrases.local_time(task.opened_at)])
    yield Row("branch", [ref.removeprefix("refs/heads/") for ref in task.refs])
    yield Row("pulls", task.pulls)
    yield Row("parent", [task.parent] if task.parent else [])
    yield Row("children", list(map(phrases.short_session, task.children)))
    yield Row("sessions", task.sessions)
    yield Row("ignored", list(map(phrases.short_record, task.ignored)), DOUBT)
    yield from advice.problem_rows(p for p in task.problems if p.kind is not Verdict.REDACTED or task.exists)
