"""Finds the sessions that wrote the lines of commits."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from gitplus.ledger.store import Store
from gitplus.links.changes import Change, discount_moves
from gitplus.links.commits import Commit
from gitplus.links.files import Files
from gitplus.links.index import LinkIndex
from gitplus.links.matching import Candidates, Credit, credit
from gitplus.links.strokes import ADDED, REMOVED, Stroke
from gitplus.links.text import Text, line_hash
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
        """What each commit changed. A `hasty` caller skips the files that are not new, and that no session touched."""
        entries = self.files.in_commits(commit.oid for commit in commits)
        for commit in commits:
            own = entries.get(commit.oid, [])
            if hasty:
                own = [(path, old, new) for path, old, new in own if not old or self.index.touches(path)]
            changes = [self.files.change(entry) for entry in own]
            discount_moves(changes)
            sides = [(change, sign) for change in changes for sign in (ADDED, REMOVED) if change.fresh[sign]]
            yield commit, [Credited(c, s, self.of_lines(c, s, c.fresh[s], commit)) for c, s in sides]

    def of_lines(self, change: Change, sign: str, places: set[int], commit: Commit | None) -> dict[int, Credit]:
        """The credits for some lines of a commit, or of the work tree."""
        text, second = change.texts[sign], commit.second if commit else int(time.time()) + 1
        candidates = self.index.candidates(change.path, sign, map(text.mark, places))
        foreign = {stroke for found in candidates.values() for stroke, _ in found if stroke.path != change.path}
        if foreign:
            moved = self._moved(foreign, text, commit) if sign == ADDED and commit else set()
            candidates = _without(candidates, foreign - moved)
        credits = credit(change, sign, places, candidates, second)
        if any(not self.index.unadmitted.isdisjoint(found.strokes) for found in credits.values()):
            # A key that waits to be admitted can neither claim a line nor put another's claim in doubt.
            for found in credits.values():
                found.sure = False
            credits |= credit(change, sign, places, _without(candidates, self.index.unadmitted), second)
        return credits

    def _moved(self, strokes: set[Stroke], text: Text, commit: Commit) -> set[Stroke]:
        """The strokes whose lines have come here from their own file, and were not just written alike.

        Either that file is gone and most of the stroke is here, or this very commit took them out of it.
        """
        paths = list({stroke.path for stroke in strokes})
        revisions = [commit.oid, *commit.parents[:1]]
        blobs = iter(self.files.blobs([(revision, path) for path in paths for revision in revisions]))
        versions = {path: [next(blobs) for _ in revisions] for path in paths}
        here, moved = {line_hash(line): line for line in text.lines}, set()
        for stroke in strokes:
            now, then = versions[stroke.path][0], versions[stroke.path][-1]
            if now and now == then:
                continue
            own = self.index.lines_of(stroke)
            lines = [here[key] for key in own if key in here]
            left = any(len(self.files.text(then).places(it)) > len(self.files.text(now).places(it)) for it in lines)
            if left or (not now and 2 * len(lines) >= len(own)):
                moved.add(stroke)
        return moved


def _without(candidates: Candidates, strokes: set[Stroke]) -> Candidates:
    return {line: [entry for entry in found if entry[0] not in strokes] for line, found in candidates.items()}
