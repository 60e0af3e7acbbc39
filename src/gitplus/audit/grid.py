"""Files against Invocations, at a size that grows with the changes and not with their product."""

from collections.abc import Mapping

import msgspec

from gitplus.audit.presence import Presence
from gitplus.audit.projection import Projection
from gitplus.records.document import Document


class Cells(Document):
    """A file as the Invocations at the indexes from `first` to `last`, both included, were shown it."""

    first: int
    last: int
    whole: bool
    blobs: list[str]
    lines: list[tuple[int, int]] | None = None
    outdated: bool = False
    own_words: bool = False
    changed_since: bool = False


class Edited(Document):
    """`after` is the index of the Invocation that it followed, if any did come first."""

    after: int | None = None
    before_blob: str | None = None
    after_blob: str | None = None
    tool: str | None = None
    uncertain: bool = False


class FileRow(Document):
    path: str
    shown: list[Cells] = msgspec.field(default_factory=list)
    edits: list[Edited] = msgspec.field(default_factory=list)


def grid(projection: Projection) -> list[FileRow]:
    """A row for each file that was shown or edited, by path. `audit.shown.attach` must have run."""
    rows: dict[str, FileRow] = {}
    open_: dict[Presence, Cells] = {}
    before: Mapping[str, Presence] = {}

    def row_of(path: str) -> FileRow:
        return rows.get(path) or rows.setdefault(path, FileRow(path))

    for edit in projection.early_edits:
        row_of(edit.path).edits.append(Edited(None, edit.before, edit.after, edit.tool))
    for index, invocation in enumerate(projection.invocations):
        files = invocation.shown.files if invocation.shown else {}
        if files is not before:
            now = set(files.values())
            for one in open_.keys() - now:
                open_.pop(one).last = index - 1
            for one in now.difference(open_):
                open_[one] = _cells(one, index, projection)
                row_of(one.path).shown.append(open_[one])
        before = files
        for edit in invocation.edits:
            row_of(edit.path).edits.append(Edited(index, edit.before, edit.after, edit.tool, edit.uncertain))
    return [rows[path] for path in sorted(rows)]


def _cells(one: Presence, index: int, projection: Projection) -> Cells:
    final = projection.final_blobs or {}
    changed = one.path in final and final[one.path] not in one.versions
    last = len(projection.invocations) - 1
    return Cells(index, last, one.whole, one.versions, one.lines or None, one.outdated, one.own_words, changed)
