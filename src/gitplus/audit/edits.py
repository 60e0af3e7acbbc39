"""Which files changed after which Invocation, from the views of the exposures and the workspace transitions."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, pairwise

from gitplus.audit.presence import Edit
from gitplus.audit.projection import Invocation, Operation, Projection
from gitplus.audit.sightings import end_of, place_of, start_of
from gitplus.context.trees import FOLDER, Absent, Entry, Mismatch, Trees
from gitplus.records import ids, trace
from gitplus.records.context_pack import raw_path, spell_path

_MAX_A_STEP = 2000


def attach(projection: Projection, trees: Trees) -> None:
    """Fill in each row's `edits`, and the projection's `final_blobs`. Trees that are not here add nothing.

    An edit goes with the Invocation whose tool call made it. Failing that, it goes with the one whose conversation went
    on after the change, and failing that, as uncertain, with the last one before it.
    """
    rows = projection.invocations
    operations = [(op, row) for row in rows for op in row.operations] + [(op, None) for op in projection.operations]
    operations.sort(key=lambda found: found[0].thing.first.position)
    moves = [(op, fact, row) for op, row in operations if type(fact := op.thing.fact) is trace.WorkspaceTransition]
    stages = [(tree, list(group)) for tree, group in groupby(sorted(filter(_view, rows), key=_made), _view)]
    if moves and not (stages and end_of(moves[-1][1]) < _made(stages[-1][1][-1])):
        stages.append((moves[-1][1].after_tree, []))

    seen: defaultdict[tuple[str, str | None], list[tuple[Edit, Invocation]]] = defaultdict(list)
    for (before, earlier), (after, later) in pairwise(stages):
        row, uncertain = _continued(earlier, later)
        for edit in _between(trees, before, after):
            edit.uncertain = uncertain
            row.edits.append(edit)
            seen[edit.path, edit.after].append((edit, row))
    tools: dict[object, Operation] = {(one.record, one.index): op for op, _ in operations for one in op.thing.sightings}
    for move, fact, asker in moves:
        tool = tools.get(place_of(fact.operation))
        for edit in _between(trees, fact.before_tree, fact.after_tree):
            home, edit.uncertain = _last_before(rows, tool or move), True
            if twins := seen[edit.path, edit.after]:
                edit, home = twins.pop(0)
                home.edits.remove(edit)
            if asker:
                home, edit.uncertain = asker, False
            edit.tool = tool.thing.fact.tool.name if tool and type(tool.thing.fact) is trace.ToolOperation else None
            (home.edits if home else projection.early_edits).append(edit)
    projection.final_blobs = _blobs(trees, stages[-1][0] if stages else None, rows)


def _view(row: Invocation) -> str:
    """The work tree at the call, if known. A harness may pack any revision, so only a request's view counts."""
    pack = row.shown and row.shown.pack
    return pack.view.tree if pack and row.exposure and row.exposure.fact.from_request else ""


def _continued(earlier: list[Invocation], later: list[Invocation]) -> tuple[Invocation, bool]:
    """Of the calls before a change, the one whose reply led to it, and whether that is a guess."""
    followed = {row.shown.previous for row in later if row.shown}
    suspects = [row for row in earlier if row.first.record in followed]
    if suspects:
        return suspects[-1], len(suspects) > 1
    last = earlier[-1]
    return last, len(earlier) > 1 and not (last.shown and last.shown.previous)


def _made(row: Invocation) -> int:
    return start_of(row.exposure.fact) if row.exposure else 0


def _last_before(rows: Sequence[Invocation], operation: Operation) -> Invocation | None:
    place = bisect_left(rows, operation.thing.first.position, key=lambda row: row.first.position)
    return rows[place - 1] if place else None


def _between(trees: Trees, before: str, after: str) -> list[Edit]:
    edits: list[Edit] = []
    with suppress(Absent, Mismatch):
        for edit in _differences(trees, b"", Entry(FOLDER, ids.bare(before)), Entry(FOLDER, ids.bare(after))):
            edits.append(edit)
            if len(edits) == _MAX_A_STEP:
                break
    return edits


def _differences(trees: Trees, path: bytes, before: Entry | None, after: Entry | None) -> Iterator[Edit]:
    if before == after:
        return
    was, now = (ids.qualify(side.oid) if side and side.mode != FOLDER else None for side in (before, after))
    if was != now:
        yield Edit(spell_path(path), was, now)
    old, new = (trees.listing(side.oid) if side and side.mode == FOLDER else {} for side in (before, after))
    for name in sorted({name for name, _ in old.items() ^ new.items()}):
        yield from _differences(trees, path + b"/" + name if path else name, old.get(name), new.get(name))


def _blobs(trees: Trees, tree: str | None, rows: Sequence[Invocation]) -> dict[str, str | None]:
    """What each path that was shown held in the last tree that was seen. A path is left out if that is not known."""
    distinct = {id(row.shown.files): row.shown.files for row in rows if row.shown}
    found: dict[str, str | None] = {}
    for path in set().union(*distinct.values()) if tree else ():
        with suppress(Absent, Mismatch):
            entry = trees.locate(tree or "", raw_path(path))
            found[path] = entry and ids.qualify(entry.oid)
    return found
