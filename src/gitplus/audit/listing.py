"""The list of sessions, filtered and a page at a time."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime

from gitplus.audit.entry import Summary
from gitplus.audit.index import Index
from gitplus.audit.reader import Reader
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.document import Document
from gitplus.work.branches import spellings


@dataclass(frozen=True)
class Filter:
    """Every part that is given must hold. The times bound a session's start; `until` itself is outside."""

    branch: str | None = None
    agent: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    among: Collection[str] | None = None


class Page(Document):
    """Its own JSON document. `total` counts the sessions on all pages."""

    sessions: list[Summary]
    total: int


def list_sessions(store: Store, wanted: Filter | None = None, limit: int | None = None, offset: int = 0) -> Page:
    """Newest first."""
    with Reader(store) as reader:
        found = chosen(store, Index(reader).summaries(), wanted or Filter())
    return Page(found[offset:][:limit], len(found))


def chosen(store: Store, summaries: list[Summary], wanted: Filter) -> list[Summary]:
    """Those that pass the filter."""
    for test in _tests(store, wanted):
        summaries = list(filter(test, summaries))
    return summaries


def _tests(store: Store, wanted: Filter) -> list[Callable[[Summary], bool]]:
    tests: list[Callable[[Summary], bool]] = []
    if wanted.among is not None:
        names = set(wanted.among)
        tests.append(lambda summary: summary.id in names)
    if wanted.branch:
        branches = spellings(store.checkout, wanted.branch)
        tests.append(lambda summary: not branches.isdisjoint(summary.branches))
    if agent := (wanted.agent or "").strip().casefold():
        tests.append(lambda summary: (summary.agent or "").casefold() == agent)
    if wanted.since or wanted.until:
        start = wanted.since.timestamp() * 1000 if wanted.since else 0
        end = wanted.until.timestamp() * 1000 if wanted.until else float("inf")
        tests.append(lambda summary: start <= (ids.milliseconds_of(summary.started_at or "") or -1) < end)
    return tests
