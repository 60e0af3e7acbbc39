"""The repository, and its list of sessions."""

from collections.abc import Callable
from typing import Literal

import msgspec

from gitplus.audit import listing
from gitplus.audit.documents import Json
from gitplus.audit.entry import Summary
from gitplus.audit.finding import unfetched
from gitplus.audit.moments import parse_moment
from gitplus.records.document import Document
from gitplus.trust.verdict import Verdict
from gitplus.web.desk import Desk
from gitplus.web.endpoints import Limit, Offset, Text, endpoint, paged
from gitplus.web.openapi import Refusal
from gitplus.work.gists import gists

Trust = Literal["verified", "open", "notice", "damaged"]
_TITLE_LENGTH = 200
_CHOICES = 200
_ORDERS: dict[str, Callable[[Summary], float | None]] = {
    "invocations": lambda summary: summary.usage.invocations,
    "input": lambda summary: summary.usage.input_tokens,
    "output": lambda summary: summary.usage.output_tokens,
    "cost": lambda summary: summary.usage.cost_usd,
}


class Place(Document):
    """`notice` says why records may exist that are not here."""

    name: str
    notice: Refusal | None = None


class SessionList(Document):
    """`total` and `dearest`, the highest cost, are of all pages. `agents` and `branches` are of every session."""

    sessions: list[Json]
    total: int
    agents: list[str]
    branches: list[str]
    dearest: float | None = None


@endpoint("/api/repository")
def repository(desk: Desk) -> Place:
    """The repository's name, and whether its records are fetched."""
    checkout, notice = desk.store.checkout, unfetched(desk.store, desk.reader.membership)
    name = (checkout.work_tree or checkout.git_dir).name.encode(errors="replace").decode()
    return Place(name, Refusal(notice.problem, notice.remedy) if notice else None)


@endpoint("/api/sessions")
def list_sessions(
    desk: Desk,
    q: Text = "",
    agent: Text = "",
    branch: Text = "",
    since: Text = "",
    coverage: Literal["complete", "degraded", "unknown"] | None = None,
    trust: Trust | None = None,
    sort: Literal["started", "invocations", "input", "output", "cost"] = "started",
    offset: Offset = 0,
    limit: Limit | None = None,
) -> SessionList:
    """What `session list --json` gives, with each session's `title` and `trust`. With no `limit`, all of them.

    Each word of `q` must be in the id, title, agent or branch.
    """
    every, named = summaries(desk), titles(desk)
    wanted = listing.Filter(branch=branch, agent=agent, since=parse_moment(since) if since else None)
    found = listing.chosen(desk.store, every, wanted)
    if coverage or trust:
        found = [one for one in found if coverage in (None, one.coverage) and trust in (None, trust_of(one.verdicts))]
    for word in q.casefold().split():
        found = [
            s for s in found if word in " ".join([s.id, named.get(s.id, ""), s.agent or "", *s.branches]).casefold()
        ]
    if order := _ORDERS.get(sort):
        found = sorted(found, key=lambda summary: -(order(summary) or 0))
    rows = [
        msgspec.to_builtins(one)
        | {"trust": trust_of(one.verdicts)}
        | ({"title": named[one.id]} if one.id in named else {})
        for one in paged(found, offset, limit)
    ]
    agents, branches = desk.once("choices", lambda: _choices(every))
    return SessionList(rows, len(found), agents, branches, max(filter(None, map(_ORDERS["cost"], found)), default=None))


def summaries(desk: Desk) -> list[Summary]:
    return desk.once("summaries", desk.index.summaries)


def titles(desk: Desk) -> dict[str, str]:
    """The start of the first prompt of each session that has one."""
    return desk.once("titles", lambda: {k: title_of(v.prompt) for k, v in gists(desk.store).items() if v.prompt})


def title_of(prompt: str) -> str:
    return " ".join(prompt[: 2 * _TITLE_LENGTH].split())[:_TITLE_LENGTH]


def trust_of(verdicts: list[Verdict]) -> Trust:
    """The worst that a session's problems say, in a word."""
    if any(verdict.is_damage for verdict in verdicts):
        return "damaged"
    if set(verdicts) - {Verdict.NOT_CLOSED, Verdict.REDACTED}:
        return "notice"
    return "open" if Verdict.NOT_CLOSED in verdicts else "verified"


def _choices(every: list[Summary]) -> tuple[list[str], list[str]]:
    """Those that were used last."""
    agents = dict.fromkeys(one.agent for one in every if one.agent)
    branches = dict.fromkeys(branch.removeprefix("refs/heads/") for one in every for branch in one.branches)
    return sorted(list(agents)[:_CHOICES]), sorted(list(branches)[:_CHOICES])
