"""What `why` finds."""

from collections import Counter
from enum import StrEnum

import msgspec

from gitplus.audit.projection import Invocation
from gitplus.audit.session import Session
from gitplus.links.commits import Commit


class Evidence(StrEnum):
    """From the strongest: a signed record lists the commit, its message names the session, or the lines match."""

    RECORDED = "recorded"
    TRAILER = "trailer"
    MATCHED = "matched"


class Doubt(StrEnum):
    NO_TOOLS = "no-tool-calls"
    TIMING = "timing"
    LINES_UNKNOWN = "lines-unknown"
    NOT_ADMITTED = "signer-not-admitted"
    NO_RECORDS = "no-records"
    REDACTED = "redacted"

    @property
    def sentence(self) -> str:
        return _SENTENCES[self]


_SENTENCES = {
    Doubt.NO_TOOLS: "It reported no tool calls, so whatever changed while it ran counts as its work.",
    Doubt.TIMING: "Some lines that changed while it was at work are not counted: a person or another session may "
    "have written them.",
    Doubt.LINES_UNKNOWN: "It is linked to the commit, but which lines it wrote is not known here.",
    Doubt.NOT_ADMITTED: "Its signer has not been admitted: see `git+ hub members`.",
    Doubt.NO_RECORDS: "The commit names it, but none of its records is here.",
    Doubt.REDACTED: "It was redacted.",
}


class Link(msgspec.Struct):
    """One session's part in what was asked about. Unless it is `given`, the session only may have had one.

    `added` counts its lines by path, and `causes` by the record of the tool call that wrote them.
    """

    session: str
    given: bool = False
    kinds: set[Evidence] = set()
    doubts: set[Doubt] = set()
    added: Counter[str] = msgspec.field(default_factory=Counter)
    removed: Counter[str] = msgspec.field(default_factory=Counter)
    causes: Counter[str] = msgspec.field(default_factory=Counter)

    @property
    def evidence(self) -> Evidence:
        return next(kind for kind in Evidence if kind in self.kinds)


class LinkedCommit(msgspec.Struct):
    """`added` counts all the non-blank lines that it wrote, whoever's they are."""

    commit: Commit
    links: list[Link]
    added: int | None = None


class Line(msgspec.Struct):
    """`commit` is None while it is uncommitted. `possible` are sessions that may have written it, if none is sure.

    `invocation` is the id of the Invocation that asked for the tool call `cause`.
    """

    number: int
    text: str
    commit: str | None
    session: str | None = None
    evidence: Evidence | None = None
    possible: list[str] = []
    cause: str | None = None
    invocation: str | None = None


class Step(msgspec.Struct):
    """An Invocation that wrote some of the lines, the tools that it used, and the paths that it is known to have seen.

    `invocation` is None for tool calls that have none. It is `inferred` if it is only the last one before them.
    """

    invocation: Invocation | None
    tools: list[str] = []
    lines: int = 0
    shown: list[str] | None = None
    inferred: bool = False


class Account(msgspec.Struct):
    """A link, with the session behind it. `session` is None if its records are not here."""

    link: Link
    session: Session | None
    steps: list[Step] = []

    @property
    def models(self) -> list[str]:
        """Those of the Invocations that wrote the lines, or else all of the session's."""
        rows = [step.invocation for step in self.steps if step.invocation]
        rows = rows or (self.session.projection.invocations if self.session else [])
        told = [model for row in rows if row.call and (model := row.call.fact.model)]
        declared = self.session.work.agent.model if self.session and self.session.work.agent else None
        return list(dict.fromkeys(filter(None, [m.response or m.requested for m in told] or [declared])))


class Answer(msgspec.Struct):
    """`path` and `lines` are there for a question about a file. `revision` is None for the work tree."""

    accounts: list[Account]
    commits: list[LinkedCommit]
    revision: str | None
    path: str | None = None
    lines: list[Line] = []

    @property
    def sessions(self) -> list[Account]:
        return [account for account in self.accounts if account.link.given]

    @property
    def possible(self) -> list[Account]:
        return [account for account in self.accounts if not account.link.given]
