"""Finds the sessions that wrote the lines of commits."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from gitplus.ledger.store import Store
from gitplus.links.changes import Change, discount_moves
from gitplus.links.commits import Commit
from gitplus.links.files import Files
from gitplus.links.index import LinkIndex
from gitplus.links.matching import Credit, credit
from gitplus.links.strokes import ADDED, REMOVED
from gitplus.trust.membership import Membership


class Credited(NamedTuple):
    """The lines that a commit added to one file, or removed from it. `credits` has those that any session claims."""

    change: Change
    sign: str
    credits: dict[int, Credit]


class Authors:
    """Matches the user's files against the index."""

    def __init__(self, store: Store, membership: Membership | None) -> None:
        self.index = LinkIndex(store, membership)
        self.files = Files(store.checkout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.index.__exit__()
        self.files.__exit__()

    def of_commits(self, commits: Sequence[Commit], *, hasty: bool = False) -> Iterator[tuple[Commit, list[Credited]]]:
        """What each commit changed. A `hasty` caller skips commits that add no file and touch no session's."""
        entries = self.files.in_commits(commit.oid for commit in commits)
        for commit in commits:
            own = entries.get(commit.oid, [])
            if hasty and not any(not old or self.index.touches(path) for path, old, _ in own):
                own = []
            changes = [self.files.change(entry) for entry in own]
            discount_moves(changes)
            sides = [(change, sign) for change in changes for sign in (ADDED, REMOVED) if change.fresh[sign]]
            yield commit, [Credited(c, s, self.of_lines(c, s, c.fresh[s], commit.oid, commit.second)) for c, s in sides]

    def of_lines(self, change: Change, sign: str, places: set[int], revision: str, second: int) -> dict[int, Credit]:
        """The credits for some lines. A mark from another file counts only if its line has left that file."""
        text = change.texts[sign]
        marks = {place: text.mark(place) for place in places}
        candidates = self.index.candidates(change.path, sign, marks.values())
        elsewhere = list({stroke.path for found in candidates.values() for stroke, _ in found} - {change.path})
        blobs = self.files.blobs([(revision, path) for path in elsewhere]) if sign == ADDED else []
        origins = dict(zip(elsewhere, blobs, strict=False))
        for line, key in {(text.lines[place], mark[0]) for place, mark in marks.items()} if elsewhere else ():
            candidates[key] = [
                (stroke, mark)
                for stroke, mark in candidates.get(key, ())
                if stroke.path == change.path
                or (stroke.path in origins and not self.files.text(origins[stroke.path]).places(line))
            ]
        credits = credit(change, sign, places, candidates, second)
        for found in credits.values():
            # A key that waits to be admitted can neither claim a line nor put another's claim in doubt.
            if not self.index.unadmitted.isdisjoint(found.strokes):
                trusted = {
                    key: [entry for entry in entries if entry[0] not in self.index.unadmitted]
                    for key, entries in candidates.items()
                }
                for doubted in credits.values():
                    doubted.sure = False
                return credits | credit(change, sign, places, trusted, second)
        return credits
