"""The story of one file in a session: shown, dropped, edited, committed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gitplus.audit import shown
from gitplus.audit.presence import Edit, Presence, State
from gitplus.audit.projection import Invocation, Projection
from gitplus.audit.session import Session
from gitplus.audit.sightings import interval
from gitplus.errors import BadInput, StorageError
from gitplus.git.repository import Repository
from gitplus.records import ids, trace
from gitplus.records.context_pack import raw_path, spell_path
from gitplus.records.document import Document


class Event(Document, kw_only=True):
    """`kind` is shown, changed, held, dropped, compaction, edited or committed. `number` counts Invocations from 1.

    An edit's `context` is the file's state in the Invocation that it followed.
    """

    kind: str
    invocation: str | None = None
    number: int | None = None
    lane: str | None = None
    input_pressure: float | None = None
    whole: bool | None = None
    lines: list[tuple[int, int]] | None = None
    outdated: bool = False
    own_words: bool = False
    evidence: str | None = None
    context: State | None = None
    tool: str | None = None
    before_blob: str | None = None
    after_blob: str | None = None
    commit: str | None = None


class Story(Document):
    """`unknown_in` counts the Invocations of which it is not known whether they were shown the file."""

    path: str
    shown_in: int
    unknown_in: int
    events: list[Event]


def repository_path(checkout: Repository, given: str, repo: Path | None) -> str:
    """A path as a user types it: from the current folder, or from the top if that folder is not in the work tree."""
    top = checkout.work_tree or Path(os.sep)
    here = (repo or Path()).resolve()
    full = Path(os.path.normpath((here if checkout.work_tree and here.is_relative_to(top) else top) / given))
    full = full if full.is_relative_to(top) else full.parent.resolve() / full.name
    if not full.is_relative_to(top) or full == top or (checkout.work_tree and full.is_dir() and not full.is_symlink()):
        raise BadInput(f"{given} is no file of this repository", "Give --file the path of one file.")
    return spell_path(os.fsencode(full.relative_to(top)))


def tell(session: Session, path: str) -> Story:
    """Only what changed is an event."""
    shown.attach(session, always=True)
    projection = session.projection
    rows = {row.first.record: row for row in projection.invocations}
    events = [_edited(edit) for edit in projection.early_edits if edit.path == path]
    states: dict[str, State] = {}
    for number, row in enumerate(projection.invocations, 1):
        at: dict[str, Any] = {"invocation": row.first.record, "number": number, "lane": row.lane}
        before = rows.get(row.shown.previous or "") if row.shown else None
        states[row.first.record] = state = _state(row, path, states.get(before.first.record) if before else None)
        if row.shown and before and path in row.shown.left:
            events += _compactions(projection, before, row)
            events.append(Event(kind="dropped", **at))
        elif row.shown and before and before.shown and path in row.shown.held - before.shown.held:
            events.append(Event(kind="held", **at))
        elif row.shown and (one := row.shown.files.get(path)):
            earlier = before.shown.files.get(path) if before and before.shown else None
            if one is not earlier:
                events.append(_seen("changed" if earlier else "shown", one, at))
        events += [
            _edited(edit, context="unknown" if edit.uncertain else state, **at)
            for edit in row.edits
            if edit.path == path
        ]
    if blobs := {event.after_blob for event in events if event.kind == "edited"}:
        events += _commits(session, path, blobs)
    counted = list(states.values())
    return Story(path, counted.count("present"), counted.count("unknown"), events)


def _state(row: Invocation, path: str, before: State | None) -> State:
    """A file that was seen to leave the conversation has not moved to a part of the request that is out of sight."""
    if row.shown is None:
        return "unknown"
    state = row.shown.state_of(path)
    if state == "unknown" and row.shown.pack and not row.shown.provider_holds:
        return "absent" if path in row.shown.left or before == "absent" else state
    return state


def _seen(kind: str, one: Presence, at: dict[str, Any]) -> Event:
    return Event(
        kind=kind, whole=one.whole, lines=one.lines or None, outdated=one.outdated, own_words=one.own_words, **at
    )


def _edited(edit: Edit, **at: Any) -> Event:
    return Event(kind="edited", tool=edit.tool, before_blob=edit.before, after_blob=edit.after, **at)


def _compactions(projection: Projection, before: Invocation, row: Invocation) -> list[Event]:
    """The lane's compaction that ended between two of its calls, with the highest input pressure that led up to it."""
    start, end = ((interval(one.call.fact) if one.call else None) or (0, 0) for one in (before, row))
    for operation in projection.operations:
        fact, place = operation.thing.fact, operation.thing.first.position
        if isinstance(fact, trace.ContextCompaction) and operation.lane == row.lane:
            when = interval(fact)
            if start[0] <= when[1] <= end[1] if when and end[1] else before.first.position < place < row.first.position:
                leading = [
                    one for one in projection.invocations[: projection.invocations.index(row)] if one.lane == row.lane
                ]
                pressure = max(filter(None, (one.input_pressure for one in leading[-2:])), default=None)
                return [Event(kind="compaction", lane=row.lane, evidence=fact.evidence, input_pressure=pressure)]
    return []


def _commits(session: Session, path: str, blobs: set[str | None]) -> Iterator[Event]:
    """The commits, on any branch since the session began, that left the file exactly as one of its edits did."""
    options = ("--reverse", "--format=%H", "--raw", "--no-abbrev", "--no-renames", "--no-show-signature")
    since = f"--since={(session.started_at or '1971-01-01T00:00:00')[:19]}Z"
    where = ("--full-history", "--branches", "--remotes", "--ignore-missing", "HEAD", "--", os.fsdecode(raw_path(path)))
    commit = ""
    with suppress(StorageError):
        for line in session.store.checkout.git("--literal-pathspecs", "log", *options, since, *where).splitlines():
            if not line.startswith(b":"):
                commit = line.decode() or commit
            elif (blob := ids.qualify(line.split()[3].decode()) if int(line.split()[1]) else None) in blobs:
                yield Event(kind="committed", commit=ids.qualify(commit), after_blob=blob)
