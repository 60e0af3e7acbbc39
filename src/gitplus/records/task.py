"""The facts on a task ref. We leave their free text empty and keep it as content; the reference has it inline."""

from gitplus.records.document import Content, Fact

OUTCOMES = ("completed", "abandoned", "superseded")


class TaskOpened(Fact, tag="task.opened", kw_only=True):
    title: str
    description: str
    refs: list[str]
    pulls: list[str]
    parent: str | None = None
    content: Content | None = None


class TaskClaimed(Fact, tag="task.claimed"):
    expires_at: str


class TaskReleased(Fact, tag="task.released"):
    pass


class TaskClosed(Fact, tag="task.closed", kw_only=True):
    outcome: str
    pulls: list[str]
    sessions: list[str]


class TaskReopened(Fact, tag="task.reopened"):
    pass


class TaskReparented(Fact, tag="task.reparented"):
    """An empty `parent` detaches the task."""

    parent: str


TaskFact = TaskOpened | TaskClaimed | TaskReleased | TaskClosed | TaskReopened | TaskReparented
