"""Answers where a commit, a range or a file's lines came from.

with Why(store) as why:
    answer = why.file("src/app.py", span=(10, 10))
documents.answer_document(answer)
"""

import os
from functools import cache
from typing import Self

from gitplus.audit.projection import Invocation
from gitplus.audit.reader import Reader
from gitplus.audit.session import Session
from gitplus.errors import BadInput, StorageError, TooLarge
from gitplus.git.repository import Repository
from gitplus.ledger.history import read_membership
from gitplus.ledger.store import Store
from gitplus.links import commits
from gitplus.links.answers import Account, Answer, Doubt, Line, Link, Step
from gitplus.links.askers import Askers
from gitplus.links.authors import Authors
from gitplus.links.commits import Commit
from gitplus.links.linker import Linker, merged
from gitplus.records.context_pack import OWN_WORDS
from gitplus.work.writing import resolve

MAX_COMMITS = 10_000


class Why:
    """Answers against the records as they were at its first question."""

    def __init__(self, store: Store, reader: Reader | None = None) -> None:
        self.store = store
        self.reader = reader or Reader(store)
        self._owns_reader = reader is None
        self.authors = Authors(store, self.reader.membership)
        self._linker = Linker(store, self.authors)
        self._session = cache(self.reader.session)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.authors.__exit__()
        if self._owns_reader:
            self.reader.__exit__()

    def commits(self, revisions: str) -> Answer:
        """For one commit, or for a range such as `A..B`. A merge stands for the commits that it brought in."""
        linked = self._linker.commits(select(self.store.checkout, revisions))
        links = merged(link for one in linked for link in one.links)
        return Answer([self._account(link, []) for link in links], linked, linked[0].commit.oid if linked else None)

    def file(self, path: str, revision: str | None = None, span: tuple[int, int] | None = None) -> Answer:
        """For a path from the repository's root, or for its lines in `span`. The default revision is the work tree."""
        checkout = self.store.checkout
        oid = resolve(checkout, revision or "HEAD") if revision or checkout.work_tree is None else None
        lines, linked, links = self._linker.lines(os.fsencode(path), oid, span)
        return Answer([self._account(link, lines) for link in links], linked, oid, path, lines)

    def _account(self, link: Link, lines: list[Line]) -> Account:
        if not link.doubts.isdisjoint({Doubt.NO_RECORDS, Doubt.REDACTED}):
            return Account(link, None)
        session = self._session(link.session)
        askers, steps = Askers(session.projection), dict[Invocation | None, Step]()
        for cause, count in link.causes.items():
            row, tool, inferred = askers.of(cause)
            if row or tool:
                step = steps.setdefault(row, Step(row))
                step.lines += count
                step.tools = list(dict.fromkeys(filter(None, [*step.tools, tool])))
                step.inferred |= inferred
        for line in (line for line in lines if line.session == link.session):
            row = askers.of(line.cause or "").invocation
            line.invocation = row.first.record if row else None
        ordered = sorted(steps.values(), key=lambda step: step.invocation.first.position if step.invocation else 1e18)
        self._add_shown(session, ordered)
        return Account(link, session, ordered)

    def _add_shown(self, session: Session, steps: list[Step]) -> None:
        if exposed := [(step, row.exposure) for step in steps if (row := step.invocation) and row.exposure]:
            from gitplus.context.evidence import Evidence

            with Evidence(self.store, session.id, session.fates) as evidence:
                for step, exposure in exposed:
                    if pack := evidence.pack(exposure.first.record, exposure.fact).pack:
                        step.shown = list(dict.fromkeys(item.path for item in pack.items if item.reason != OWN_WORDS))


def sessions_in(store: Store, revisions: str) -> list[str]:
    """The sessions that are linked to a commit or a range, those with most lines first. No trace is read."""
    with Authors(store, read_membership(store.records)) as authors:
        linked = Linker(store, authors).commits(select(store.checkout, revisions))
    return [link.session for link in merged(link for one in linked for link in one.links) if link.given]


def select(checkout: Repository, revisions: str) -> list[Commit]:
    """The commits that a revision or a range means, newest first."""
    if revisions.startswith("-") or not revisions.isprintable():
        raise BadInput(f"{revisions!r} is no revision", "Give one such as HEAD, or a range such as main..HEAD.")
    asked = [revisions]
    if ".." not in revisions:
        [one] = commits.listed(checkout, [resolve(checkout, revisions)], "--no-walk")
        if len(one.parents) < 2:
            return [one]
        asked = [one.oid, f"^{one.parents[0]}"]
    try:
        found = commits.listed(checkout, asked, "--date-order", f"--max-count={MAX_COMMITS + 1}")
    except StorageError:
        raise BadInput(f"{revisions} names no range here", "Check both of its ends, and fetch them.") from None
    if len(found) > MAX_COMMITS:
        raise TooLarge(f"{revisions} has more than {MAX_COMMITS:,} commits", "Give a shorter range.")
    return found
