"""One session as it was read: verified, folded, projected and priced."""

from contextlib import suppress
from datetime import datetime

import msgspec

from gitplus.audit.coverage import Coverage
from gitplus.audit.projection import Invocation, Projection
from gitplus.audit.sightings import interval
from gitplus.audit.totals import Totals
from gitplus.ledger.store import Store
from gitplus.records.record import Record
from gitplus.records.session import SessionSummary
from gitplus.records.trace import IMPORT
from gitplus.trust import verdicts
from gitplus.trust.tombstones import Fate
from gitplus.trust.verdict import Problem, Verdict
from gitplus.work.sessions import Work

_PASSING = (Verdict.MISSING_OBJECTS, Verdict.REWOUND, Verdict.MISSING_SESSION)


class Session(msgspec.Struct):
    """`usage` sums trusted Invocations. Those of a signer who is not admitted are listed, but summed apart.

    `fates` has the hex id of each record whose content is gone, for `ledger.content.Contents`. `summary` is set if
    it stood in for the trace, with its qualified id; the projection is then empty. `untrusted_work` is what the
    session's records say that were signed by a known key which had no right to write them.
    """

    id: str
    work: Work
    projection: Projection
    coverage: Coverage
    usage: Totals
    unadmitted_usage: Totals | None
    problems: list[Problem]
    verified: int
    order_attested: bool
    started_at: str | None
    store: Store
    fates: dict[str, Fate] = {}
    judged: verdicts.Judged = []
    trace_head: str | None = None
    trace: list[Record] = []
    summary: tuple[str, SessionSummary] | None = None
    untrusted_work: Work | None = None

    @property
    def lasting(self) -> bool:
        """Whether it reads the same until a ref moves. Missing objects may arrive, and a lost head be forgotten."""
        return all(problem.kind not in _PASSING for problem in self.problems)

    @property
    def imported(self) -> bool:
        """Whether `git+ import` recorded any of its calls."""
        if self.summary:
            return self.summary[1].imported
        captures = (row.call.fact.capture for row in self.projection.invocations if row.call)
        return any(capture and capture.transport == IMPORT for capture in captures)

    @property
    def agent(self) -> str | None:
        """The coding agent that was started, else the one in the trace."""
        return (self.work.agent and self.work.agent.kind) or self.traced_agent

    @property
    def traced_agent(self) -> str | None:
        """The name that the telemetry gives its agent or its dialect."""
        if self.summary:
            return self.summary[1].agent
        call = next((row.call.fact for row in self.projection.invocations if row.call), None)
        dialect = (call.capture.mapping or "").partition("/")[0] if call and call.capture else ""
        named = next((lane.agent for lane in self.projection.lanes if lane.agent), None)
        return CODING_AGENTS.get(dialect) or named


CODING_AGENTS = {
    "claude-code": "claude",
    "codex": "codex",
    "gemini-cli": "gemini",
    "copilot-cli": "copilot",
    "opencode": "opencode",
}


def moment(row: Invocation) -> int:
    """The second at which a call was made, or else recorded."""
    if row.call and (when := interval(row.call.fact)):
        return when[0] // 1_000_000_000
    with suppress(ValueError):
        return max(0, int(datetime.fromisoformat(row.first.issued_at).timestamp()))
    return 0
