"""The facts on a session ref. We leave their free text empty and keep it as content; the reference has it inline."""

from typing import Annotated, Literal

import msgspec

from gitplus.records.document import Content, Count, Document, Fact, QualifiedId, nullable
from gitplus.records.trace import Model, Usage

MAX_SHARES = 200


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


class Share(Document):
    """Calls that are priced alike. `usage` sums them; `input_range` has the least and most input of any one.

    `second` is when one of them was made. `failed` says why there is no usage.
    """

    calls: Count
    second: Annotated[int, msgspec.Meta(ge=0, le=2**37)]
    input_range: tuple[Count, Count]
    model: Model | None = None
    usage: Usage | None = None
    failed: bool = False


class SessionSummary(Fact, tag="session.summary", kw_only=True):
    """What the trace said at the head `trace`, whose `records` were all verified under `basis`."""

    trace: QualifiedId
    records: Count
    signers: list[str]
    basis: str
    coverage: Literal["complete", "degraded", "unknown"]
    order_attested: bool
    started_at: str | None = None
    agent: str | None = None
    imported: bool = False
    invocations: Count
    shares: Annotated[list[Share], msgspec.Meta(max_length=MAX_SHARES)]


OutcomeResult = Literal[
    "accepted", "rejected", "ignored", "pending", "lifecycle", "lifecycle_close", "unknown", "error", "skipped"
]


class OutcomeEvaluated(Fact, tag="session.outcome", kw_only=True):
    """What had become of one of a workflow's outputs. `item` is a digest that names it, and `kind` is its type."""

    item: str
    kind: str
    result: OutcomeResult
    detail: str
    evaluated_unix_ms: Count
    repository: str | None = None
    number: Count | None = None
    zero_touch: bool | None = None
    resolution_seconds: Count | None = None


SessionFact = SessionOpened | SessionProduced | DecisionRequested | DecisionResolved
