"""Reads a session's Context Packs, and gives each Invocation what it was shown and the edits that followed it."""

from collections import defaultdict
from operator import attrgetter

from gitplus.audit import edits
from gitplus.audit.presence import Presence, Shown
from gitplus.audit.projection import Invocation
from gitplus.audit.session import Session
from gitplus.context.evidence import Evidence, Finding
from gitplus.records import ids
from gitplus.records.context_pack import Item

_HIDING = frozenset({"provider-history", "system-prompt", "attachment"})
_READ_AHEAD = 64
_MAX_PASSED_OVER = 256
_INCOMPLETE = frozenset({"not-searched", "item-limit"})


def attach(session: Session, *, always: bool = False) -> None:
    """Fill in `shown` and `edits`, once. A session with no exposure is left as it is, unless `always`."""
    projection = session.projection
    exposed = [row for row in projection.invocations if row.exposure]
    if projection.final_blobs is not None or not (exposed or always):
        return
    with Evidence(session.store, session.id, session.fates) as evidence:
        _read(exposed, evidence, session)
        _compare(exposed)
        edits.attach(projection, evidence.trees)


class _Sorter:
    """Sorts packs' items by path. Consecutive packs share most of theirs, so only what differs is looked at."""

    def __init__(self) -> None:
        self._items: dict[int, Item] = {}
        self._files: dict[str, Presence] = {}
        self._known: dict[frozenset[int], Presence] = {}

    def by_path(self, listed: list[Item]) -> dict[str, Presence]:
        """Equal items must be the same object, as those of one `Evidence` are."""
        items, files = dict(zip(map(id, listed), listed, strict=True)), self._files.copy()
        touched: defaultdict[str, set[int]] = defaultdict(set)
        for key in items.keys() ^ self._items.keys():
            touched[(items.get(key) or self._items[key]).path].add(key)
        for path, keys in touched.items():
            if now := frozenset(keys.symmetric_difference(map(id, files.pop(path).items) if path in files else ())):
                if now not in self._known:
                    ordered = sorted(map(items.__getitem__, now), key=lambda item: (item.blob or "", item.range or ()))
                    self._known[now] = Presence.of(ordered)
                files[path] = self._known[now]
        self._items, self._files = items, files
        return files


def _read(rows: list[Invocation], evidence: Evidence, session: Session) -> None:
    packs: dict[object, tuple[Finding, dict[str, Presence]]] = {}
    sorter = _Sorter()
    for place, row in enumerate(rows):
        if place % _READ_AHEAD == 0:
            evidence.trees.read_ahead(
                {one.exposures[0].exposure.fact.pack for one in rows[place : place + _READ_AHEAD]}
            )
        exposure = row.exposures[0].exposure
        record, fact = exposure.first.record, exposure.fact
        key = fact.pack, session.fates.get(ids.bare(record)), fact.content is None or "pack" in fact.content
        if key not in packs:
            finding = evidence.pack(record, fact)
            packs[key] = finding, sorter.by_path(finding.pack.items) if finding.pack else {}
        finding, files = packs[key]
        omissions = (finding.pack and finding.pack.omissions) or ()
        partial = not _HIDING.isdisjoint(fact.unseen or ()) or any(one.reason in _INCOMPLETE for one in omissions)
        row.shown = Shown(finding.state, finding.pack, files, partial, "provider-history" in (fact.unseen or ()))


def _compare(rows: list[Invocation]) -> None:
    """An exposure that was read from a request names the one before it. Any other follows the last of its lane."""
    by_record = {one.first.record: (row, one.fact.previous) for row in rows for one, _ in row.exposures}
    last_of: dict[str, Invocation] = {}
    for row in rows:
        assert row.exposure
        fact = row.exposure.fact
        before = _followed(row, by_record) if fact.from_request else last_of.get(row.lane)
        last_of[row.lane] = row
        if row.shown and row.shown.pack:
            _differ(row.shown, before)


def _followed(row: Invocation, by_record: dict[str, tuple[Invocation, str | None]]) -> Invocation | None:
    """A sub-agent's request can look like a sequel of another's, so the way back passes over other lanes."""
    named = row.exposures[0].exposure.fact.previous
    for _ in range(_MAX_PASSED_OVER):
        before, named = by_record.get(named or "", (None, None))
        if before is None or (before is not row and (before.lane == row.lane or not (before.call and row.call))):
            return before
    return None


def _differ(shown: Shown, before: Invocation | None) -> None:
    earlier = before.shown if before else Shown("verified")
    if before and not (earlier and earlier.pack):
        return
    assert earlier
    shown.previous = before.first.record if before else None
    gone = []
    if shown.files is not earlier.files:
        new = sorted(set(shown.files.values()).difference(earlier.files.values()), key=attrgetter("path"))
        shown.entered = [one for one in new if one.path not in earlier.files]
        shown.changed = [one for one in new if one.path in earlier.files]
        gone = sorted(earlier.files.keys() - shown.files.keys())
    if shown.provider_holds:
        shown.held = earlier.held.union(gone).difference(shown.files)
    else:
        shown.left = sorted({*gone, *earlier.held.difference(shown.files)})
