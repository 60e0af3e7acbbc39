"""Follows each line of the work tree from snapshot to snapshot, and keeps the session's journal."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from gitplus.context.private import PrivateStore
from gitplus.links import journal
from gitplus.links.arrivals import Arrival, Arrivals
from gitplus.links.changes import Change
from gitplus.links.files import Files
from gitplus.links.strokes import ADDED, REMOVED, Stroke
from gitplus.links.text import Mark, Text, pair, score
from gitplus.links.timing import Edit, Ruling, Signals

MAX_LINES_AT_ONCE = 100_000
MAX_LINES = 500_000
_GIT_AT_WORK = 2000  # Milliseconds by which HEAD may move after the files have.


@dataclass(eq=False, slots=True)
class _Line:
    """A line that came or went while we watched. Its `edit` is dropped if that turns out to have been Git's doing.

    `place` is among the edit's lines.
    """

    edit: Edit | None
    path: bytes
    sign: str
    mark: Mark
    place: int = -1
    committed: bool = False


class Tracker:
    """One writer's view of one work tree. It is not thread-safe."""

    def __init__(self, store: PrivateStore, session: str, signals: Signals) -> None:
        self.arrivals = Arrivals(store.checkout)
        self._store = store
        self._signals = signals
        self._journals, self._name = journal.Journals(store.checkout.git_dir), journal.new_name(session)
        self._edits: list[Edit] = []
        self._lines: list[_Line] = []
        self._files: dict[bytes, tuple[str, dict[int, _Line]]] = {}
        self._cut: defaultdict[bytes, list[tuple[_Line, _Line | None]]] = defaultdict(list)
        self._recent: list[tuple[Edit, list[_Line]]] = []
        self._pointed: set[bytes] = set()

    def changed(self, before: str, after: str, since: int, when: Callable[[bytes], int]) -> None:
        """Take in a step from one tree to the next. `when` gives the millisecond at which a path changed."""
        self._recent = [(edit, lines) for edit, lines in self._recent if edit.moment >= since - _GIT_AT_WORK]
        with Files(self._store.repository) as files:
            entries = files.between(before, after)
            moves = self.arrivals.moves()
            asked = [(tip, path) for path, _, _ in entries for tip in self.arrivals.tips]
            known = {(path, blob) for (_, path), blob in zip(asked, files.blobs(asked), strict=True) if blob}
            room, steps = min(MAX_LINES_AT_ONCE, MAX_LINES - len(self._lines)), []
            for path, old, new in entries:
                if room > 0:
                    change = files.change((path, old, new))
                    room -= sum(map(len, change.fresh.values()))
                    oid, owners = self._files.get(path, ("", {}))
                    steps.append((change, Edit(path, since, when(path)), owners if oid == old else {}, new))
            went = [self._remove(change, edit, owners) for change, edit, owners, _ in steps]
            for (change, edit, owners, new), lines in zip(steps, went, strict=True):
                lines += self._add(change, edit, owners, new)
                if (change.path, new) in known:  # A file that some branch had already.
                    for line in lines:
                        line.edit = None
                else:
                    self._edits.append(edit)
                    self._lines += lines
                    self._recent.append((edit, lines))
            self._disown(files, [*moves, *self.arrivals.standing()])

    def latest_paths(self, most: int) -> list[bytes]:
        """The files that changed last."""
        return list(dict.fromkeys(edit.path for edit in self._edits[: -8 * most : -1]))[:most]

    def save(self) -> None:
        """Write the journal as the signals now have it."""
        if moves := self.arrivals.moves():
            with Files(self._store.repository) as files:
                self._disown(files, moves)
        of_edits, of_lines = self._signals.rule(self._edits)
        strokes: dict[tuple[Edit, bytes, str, Ruling], Stroke] = {}
        for line in self._lines:
            if (edit := line.edit) and (ruling := of_lines.get((edit, line.place)) or of_edits.get(edit)):
                if (key := (edit, line.path, line.sign, ruling)) not in strokes:
                    grade, slack, cause = ruling
                    strokes[key] = Stroke(line.sign, grade, edit.moment, slack, cause, line.path)
                strokes[key].marks.append(line.mark)
        paths = {stroke.path for stroke in strokes.values()}
        for path in self._pointed - paths:
            self._journals.unpoint(self._name, path)
        if strokes or self._pointed:
            self._journals.write(self._name, list(strokes.values()))
        for path in paths - self._pointed:
            self._journals.point(self._name, path)
        self._pointed = paths

    def _remove(self, change: Change, edit: Edit, owners: dict[int, _Line]) -> list[_Line]:
        old, lines = change.texts[REMOVED], []
        for place, mark in sorted(old.marks(change.fresh[REMOVED]).items(), reverse=True):
            lines.append(_Line(edit, change.path, REMOVED, mark))
            self._cut[old.lines[place]].append((lines[-1], owners.get(place)))
        return lines

    def _add(self, change: Change, edit: Edit, owners: dict[int, _Line], oid: str) -> list[_Line]:
        """A line that was cut earlier, from any file, stays with whoever had it: it was moved, or put back."""
        new, lines = change.texts[ADDED], []
        now = {place: owners[was] for place, was in change.pairs.items() if was in owners}
        for place in sorted(change.fresh[ADDED]):
            mark, cut = new.mark(place), self._cut.get(new.lines[place], [])
            fits = [(score(mark, entry[0].mark), entry) for entry in cut[:-17:-1]]
            fit, entry = max(fits, key=lambda found: found[0], default=(-1, None))
            if entry is None or fit < max(mark[5], entry[0].path != change.path):
                lines.append(now.setdefault(place, _Line(edit, change.path, ADDED, mark, len(edit.lines))))
                edit.lines.append(new.lines[place])
                continue
            cut.remove(entry)
            removal, owner = entry
            if removal.path == change.path:
                removal.edit = None
            elif owner:
                self._lines.append(owner := _Line(owner.edit, change.path, ADDED, mark, owner.place, owner.committed))
            if owner:
                now[place] = owner
        _mark_anew(new, now)
        self._files[change.path] = oid, now
        return lines

    def _disown(self, files: Files, arrivals: list[Arrival]) -> None:
        """Of the latest lines, those that came with a commit are not the session's, unless it had committed them."""
        paths = list({edit.path for edit, _ in self._recent})
        recent = {line for _, lines in self._recent for line in lines}
        for commit, made_here in dict.fromkeys(arrivals) if recent else ():
            found = [line for line in recent if line.sign == REMOVED]
            for path, theirs in zip(paths, files.blobs([(commit, path) for path in paths]), strict=True):
                oid, owners = self._files[path]
                found += [owners[place] for place in pair(files.text(theirs), files.text(oid)) if place in owners]
            for line in recent.intersection(found):
                line.committed |= made_here
                line.edit = line.edit if line.committed else None


def _mark_anew(text: Text, owners: dict[int, _Line]) -> None:
    """A line is likeliest to be committed among the neighbours that it had last."""
    by_edit: defaultdict[Edit | None, set[int]] = defaultdict(set)
    for place, line in owners.items():
        by_edit[line.edit].add(place)
    for places in by_edit.values():
        for place, mark in text.marks(places).items():
            owners[place].mark = mark
