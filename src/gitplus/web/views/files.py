"""What was in context when: every file against the Invocations, and the story of one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal

import msgspec

from gitplus.audit import story
from gitplus.audit.documents import Json
from gitplus.audit.grid import FileRow
from gitplus.audit.story import Event
from gitplus.records import ids
from gitplus.records.document import Document, known
from gitplus.web.desk import Desk
from gitplus.web.endpoints import Limit, Offset, Text, endpoint, paged
from gitplus.web.flight import Flight

Finding = Literal["left", "not-shown", "unknown", "in-context", "created"]
_WORST_FIRST: tuple[Finding, ...] = ("left", "not-shown", "unknown", "in-context", "created")


class Grid(Document):
    """`unknown` are the first and last indexes of each run of Invocations that may have been shown more.

    `packs` counts the Invocations by the state of their Context Pack, or under `none`.
    """

    files: list[Json]
    total: int
    unknown: list[tuple[int, int]]
    packs: dict[str, int]


@endpoint("/api/sessions/{session}/files")
def files(desk: Desk, session: Text, offset: Offset = 0, limit: Limit = 200) -> Grid:
    """Each file that was shown or edited, the edited ones first. An edit's `context` is its file's state just then."""
    return grid_of(desk.flight(session).with_content(), offset, limit)


@endpoint("/api/sessions/{session}/story")
def file_story(desk: Desk, session: Text, path: Text) -> Json:
    """One file: shown, dropped, edited, committed. Each edit has a `finding`, and the story has the most telling."""
    return story_of(desk.flight(session).with_content(), path)


def grid_of(flight: Flight, offset: int, limit: int | None) -> Grid:
    rows = flight.session.projection.invocations
    unknown, start = [], 0
    for doubtful, run in groupby(row.shown is None or row.shown.pack is None or row.shown.partial for row in rows):
        end = start + sum(1 for _ in run)
        unknown += [(start, end - 1)] * doubtful
        start = end
    packs = Counter[str](row.shown.standing if row.shown else "none" for row in rows)
    page = paged(sorted(flight.files, key=lambda file: not file.edits), offset, limit)
    return Grid([_file(flight, file) for file in page], len(flight.files), unknown, dict(packs))


def story_of(flight: Flight, path: str) -> Json:
    told = story.tell(flight.session, path)
    judged = list(_judged(told.events))
    events = [msgspec.to_builtins(event) | known(finding=finding) for event, finding in judged]
    document: Json = msgspec.to_builtins(msgspec.structs.replace(told, events=[]))
    return document | known(events=events, finding=_worst(judged), invocations=len(flight.calls))


def finding_between(flight: Flight, path: str, before: str, after: str) -> Finding | None:
    """The most telling finding of the edits between two versions of a file, named by hex id or by "" if absent.

    A session may have edited a file for several commits. If it never left it as `after`, which edits count is unknown.
    """
    edits = [(event, finding) for event, finding in _judged(story.tell(flight.session, path).events) if finding]
    versions = [[ids.bare(blob or "") for blob in (edit.before_blob, edit.after_blob)] for edit, _ in edits]
    end = max((place + 1 for place, (_, made) in enumerate(versions) if made == after), default=0)
    if not end:
        return _worst(edits) if len({finding for _, finding in edits}) == 1 else None
    return _worst(edits[max((place for place in range(end) if versions[place][0] == before), default=0) : end])


def _judged(events: list[Event]) -> Iterator[tuple[Event, Finding | None]]:
    dropped = set[str | None]()
    for event in events:
        if event.kind == "dropped":
            dropped.add(event.lane)
        yield event, _finding(event, event.lane in dropped) if event.kind == "edited" else None


def _worst(judged: Iterable[tuple[Event, Finding | None]]) -> Finding | None:
    found = {finding for _, finding in judged}
    return next((finding for finding in _WORST_FIRST if finding in found), None)


def _finding(edit: Event, was_dropped: bool) -> Finding:
    if edit.before_blob is None:
        return "created"
    if edit.context == "absent":
        return "left" if was_dropped else "not-shown"
    return "in-context" if edit.context == "present" else "unknown"


def _file(flight: Flight, file: FileRow) -> Json:
    rows, edits = flight.session.projection.invocations, []
    for edit in file.edits:
        shown = rows[edit.after].shown if edit.after is not None and edit.before_blob else None
        edits.append(msgspec.to_builtins(edit) | known(context=shown and shown.state_of(file.path)))
    return {"path": file.path, "shown": file.shown, "edits": edits}
