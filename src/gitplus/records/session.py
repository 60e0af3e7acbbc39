"""The facts on a session ref. We leave their free text empty and keep it as content; the reference has it inline."""

from gitplus.records.document import Content, Count, Document, Fact, nullable


class SessionAgent(Document):
    kind: str
    model: str
    harness: str


class SessionContext(Document):
    instructions: str | None = None


class SessionUsage(Document):
    input_tokens: Count | None = None
    output_tokens: Count | None = None


class SessionOpened(Fact, tag="session.opened", kw_only=True):
    """`branch` is the full name of the branch that was checked out."""

    agent: SessionAgent
    prompt: str
    role: str
    context: SessionContext | None = nullable()
    branch: str | None = None
    content: Content | None = None


class SessionProduced(Fact, tag="session.produced", kw_only=True):
    commits: list[str]
    refs: list[str]
    pulls: list[str]
    note: str | None = nullable()
    usage: SessionUsage | None = nullable()
    content: Content | None = None


class DecisionRequested(Fact, tag="decision.requested", kw_only=True):
    """The record's own id names the decision."""

    question: str
    options: list[str]
    refs: list[str]
    content: Content | None = None


class DecisionResolved(Fact, tag="decision.resolved", kw_only=True):
    decision: str
    chose: str
    note: str | None = nullable()
    content: Content | None = None


SessionFact = SessionOpened | SessionProduced | DecisionRequested | DecisionResolved
