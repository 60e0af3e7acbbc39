"""Lists and finds tasks. A `Task` is its own JSON document."""

from gitplus.errors import BadInput
from gitplus.git import refs
from gitplus.ledger import checkpoints, heads_seen
from gitplus.ledger.content import Contents
from gitplus.ledger.history import read_history
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.trust import verdicts
from gitplus.work.folds import folded
from gitplus.work.reading import Reading, checked_membership
from gitplus.work.tasks.task import Task, fold


def list_tasks(store: Store) -> list[Task]:
    """Every task, newest first. One whose opening is redacted or not trusted has `exists` false."""
    now = ids.now_ms()
    tasks = {name: task.at(now) for name, task in sorted(folded(store, ids.TASK_REFS, Task, fold).items())}
    for task in tasks.values():
        if task.exists and task.parent in tasks:
            tasks[task.parent].children.append(task.task)
    return sorted(tasks.values(), key=lambda task: (task.opened_at or "", task.task), reverse=True)


def show_task(store: Store, wanted: str) -> Task:
    """The task that `wanted` names or starts, with every signature checked now, and with its children."""
    task = read_task(store, find_task(store, wanted))
    task.children = next((listed.children for listed in list_tasks(store) if listed.task == task.task), [])
    return task


def read_task(store: Store, name: str) -> Task:
    """The task as its ref is now, without its children."""
    ref, membership = ids.TASK_REFS + name, checked_membership(store)
    seen, signed = heads_seen.recall(store, [ref]), checkpoints.vouched(store, membership, [ref])
    history = read_history(store.records, ref, refs.read(store.records, ref))
    fates = verdicts.fates(ref, history, membership)
    with Contents(store, name, fates) as contents:
        task = fold(Reading(ref, verdicts.judge(ref, history, membership), fates, contents))
    task.problems += checkpoints.absences(ref, {record.oid for record in history}, seen[ref], signed[ref])
    return task.at(ids.now_ms())


def find_task(store: Store, wanted: str) -> str:
    """The id that `wanted` is or starts."""
    name = wanted.strip().removeprefix(ids.TASK_REFS)
    if ids.is_session(name) and refs.read(store.records, ids.TASK_REFS + name):
        return name
    names = sorted(refs.names_in(store.records, ids.TASK_REFS))
    matches = [task for task in names if name and task.lower().startswith(name.lower())]
    if len(matches) > 1:
        listed = ", ".join(matches[:5]) + (", …" if len(matches) > 5 else "")
        raise BadInput(f"{wanted} starts {len(matches)} tasks: {listed}", "Give more of the id.")
    if not matches:
        raise BadInput(
            f"No task is called {wanted}", "`git+ task list --all` shows the tasks, and `git+ sync` fetches others'."
        )
    return matches[0]
