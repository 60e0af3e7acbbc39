"""Changes a task. Each change is checked during the writer's turn, so that nothing is written that would not count."""

from collections.abc import Callable, Sequence

from gitplus.errors import BadInput, GitPlusError
from gitplus.ledger.parcel import Parcel
from gitplus.ledger.writer import Writer
from gitplus.records import ids
from gitplus.records import task as facts
from gitplus.records.document import Fact
from gitplus.trust.capabilities import needed_for
from gitplus.work.tasks.board import list_tasks, read_task
from gitplus.work.tasks.task import Task


def open_task(writer: Writer, opened: facts.TaskOpened) -> tuple[str, bool]:
    """Returns the new task's id, and whether a credential was taken out of its text."""
    if not opened.title.strip():
        raise BadInput("The title is empty", "Say in a few words what is to be done.")
    name, parcel = ids.new_id(), Parcel(writer.store)
    writer.append({ids.TASK_REFS + name: [parcel.veil(opened, "title", "description")]}, parcel=parcel)
    return name, parcel.scrubbed


def claim(writer: Writer, name: str, milliseconds: int, *, renew: bool = False) -> Task:
    """Take the task for a while. Agents on one machine share a key, so our own claim is replaced only on request."""

    def check(task: Task) -> None:
        if task.closed or not task.exists:
            raise GitPlusError(f"The task is {'closed' if task.closed else 'not open'}", "Choose another one.")
        ours = task.claim and task.claim.by == writer.signer.fingerprint
        if task.claim and not (ours and renew):
            raise GitPlusError(
                f"The task is claimed by {'your key' if ours else task.claim.by} until {task.claim.expires_at}",
                "Choose another one, or give --renew to extend the claim." if ours else "Choose another one.",
            )

    return _change(writer, name, facts.TaskClaimed(ids.timestamp(ids.now_ms() + milliseconds)), check)


def release(writer: Writer, name: str) -> Task:
    """Give up our claim."""

    def check(task: Task) -> None:
        if task.claim is None:
            raise GitPlusError("The task is not claimed", "There is nothing to release.")
        if task.claim.by != writer.signer.fingerprint:
            raise GitPlusError(
                f"Only the claimant, {task.claim.by}, can release the task",
                f"The claim ends by itself at {task.claim.expires_at}.",
            )

    return _change(writer, name, facts.TaskReleased(), check)


def close(writer: Writer, name: str, closed: facts.TaskClosed) -> Task:
    """End the task. Closing it again replaces the outcome, and adds to its sessions and pull requests."""
    return _change(writer, name, closed, lambda task: _check_opener(writer, task, "close"))


def reopen(writer: Writer, name: str) -> Task:
    """Undo the closing."""

    def check(task: Task) -> None:
        _check_opener(writer, task, "reopen")
        if not task.closed:
            raise GitPlusError("The task is not closed", "There is nothing to reopen.")

    return _change(writer, name, facts.TaskReopened(), check)


def reparent(writer: Writer, name: str, parent: str | None) -> Task:
    """File the task under another, or under none."""
    parents, above = {task.task: task.parent for task in list_tasks(writer.store)}, parent
    while above:
        if above == name:
            raise BadInput("A task cannot be filed under itself, or under one of its own", "Choose another parent.")
        above = parents.pop(above, None)
    return _change(writer, name, facts.TaskReparented(parent or ""), lambda task: None)


def _check_opener(writer: Writer, task: Task, verb: str) -> None:
    if not task.is_opener((writer.signer.fingerprint,)):
        raise GitPlusError(f"Only the key that opened the task can {verb} it", f"Ask the holder of {task.openers[0]}.")


def _change(writer: Writer, name: str, fact: facts.TaskFact, check: Callable[[Task], None]) -> Task:
    ref, key = ids.TASK_REFS + name, writer.signer.fingerprint
    if not writer.membership().may(key, needed_for(ref)):
        raise GitPlusError(
            "Your key may not change tasks here", f"Ask an admin to run `git+ hub grant {key[:23]} --earlier`."
        )

    def select(_ref: str, _head: str | None, offered: Sequence[Fact]) -> Sequence[Fact]:
        check(read_task(writer.store, name))
        return offered

    [oid] = writer.append({ref: [fact]}, select)[ref]
    task = read_task(writer.store, name)
    overtaken = isinstance(fact, facts.TaskClaimed) and task.claim and task.claim.record != ids.qualify(oid)
    if overtaken or ids.qualify(oid) in task.ignored:
        raise GitPlusError("Another writer changed the task first", "`git+ task show` says how it stands.")
    return task
