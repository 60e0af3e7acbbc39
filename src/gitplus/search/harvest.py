"""Gathers what can be found on one ref. A term that recurs is kept once, with the first and last time that it came."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Self

import msgspec

from gitplus.context.evidence import Evidence, sources
from gitplus.context.trees import Absent, Mismatch
from gitplus.errors import BadInput
from gitplus.ledger.parcel import TEXT
from gitplus.ledger.store import Store
from gitplus.links import strokes
from gitplus.links.index import LINES
from gitplus.records import ids
from gitplus.records.context_pack import spell_path
from gitplus.records.context_render import decode_render
from gitplus.records.record import Record
from gitplus.records.session import SessionProduced
from gitplus.records.trace import Batch, ContextExposure, Sighting, ToolOperation, WorkspaceTransition
from gitplus.search.changes import Change, changed_paths
from gitplus.search.terms import Term, terms
from gitplus.trust.tombstones import named_objects
from gitplus.work.reading import Reading

# The keys of a message that hold its framing, not what was said.
_FRAMING = frozenset({"salt", "role", "type", "id", "tool_call_id", "tool_use_id", "finish_reason", "signature"})


class Found(msgspec.Struct, gc=False):
    """`record` is the hex id of the first that has the term. Times are milliseconds."""

    record: str
    first: int
    last: int


def telling(history: list[Record]) -> list[Record]:
    """The records whose signatures a harvest rests on. Most only repeat a model's or a tool's name."""
    first: dict[Term, Record] = {}
    last: dict[Term, Record] = {}
    chosen = {r.oid for r in history if not isinstance(r.fact, Sighting | Batch) or named_objects(r)}
    for record in history:
        for term in terms(record.fact):
            first.setdefault(term, record)
            last[term] = record
    chosen.update(record.oid for record in (*first.values(), *last.values()))
    return [record for record in history if record.oid in chosen]


class Harvester:
    """Reads packs, renders and trees from the repository and from the private store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._evidence = Evidence(store, "", {})
        self._holders = {repository.objects_dir: repository for repository in sources(store)}.values()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._evidence.__exit__()

    def harvest(self, reading: Reading) -> tuple[dict[Term, Found], set[str]]:
        """The ref's terms, and the commits whose paths must wait until they have been fetched."""
        found: dict[Term, Found] = {}
        changes: dict[Change, Record] = {}

        def add(record: Record, new: Iterable[Term]) -> None:
            time = _time(record)
            for term in new:
                if term.text.strip():
                    known = found.setdefault(term, Found(record.oid, time, time))
                    known.first, known.last = min(known.first, time), max(known.last, time)

        on_trace = reading.ref.startswith(ids.TRACE_REFS)
        trusted = (
            [r for r, verdict in reading.judged if verdict.counts] if on_trace else [r for r, _ in reading.trusted()]
        )
        if trusted and not on_trace:
            add(trusted[0], [Term(reading.ref.split("/")[2], "id", ids.name_of(reading.ref))])
        for record in trusted:
            add(record, terms(record.fact))
            if on_trace and record.oid not in reading.fates:
                add(record, self._retained(reading, record))
                changes |= dict.fromkeys(_transitions(record), record)
            elif isinstance(record.fact, SessionProduced):
                add(record, _written(reading, record, record.fact))
                changes |= dict.fromkeys(((ids.bare(commit),) for commit in record.fact.commits), record)
        awaited: set[str] = set()
        for holder in self._holders if on_trace else [self._store.checkout]:
            paths, awaited = changed_paths(holder, changes)
            for change in paths.keys() & changes.keys():
                field = "changed" if on_trace else "committed"
                add(changes.pop(change), (Term("path", field, path) for path in paths[change]))
        return found, set() if on_trace else awaited

    def _retained(self, reading: Reading, record: Record) -> Iterator[Term]:
        named = (record.envelope and record.envelope.content) or {}
        if TEXT in named and (data := reading.contents.read(record.oid, named[TEXT]).data):
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                for field, value in msgspec.json.decode(data, type=dict[str, object]).items():
                    yield from (Term("content", field[:20], text) for text in _strings({field: value}))
        if isinstance(exposure := record.fact, ContextExposure):
            pack = self._evidence.pack(record.oid, exposure).pack
            yield from (Term("path", "shown", item.path) for item in (pack.items if pack else ()))
            with suppress(Absent, Mismatch, BadInput):
                for segment in decode_render(self._evidence.retained_render(record.oid, exposure)):
                    yield Term("content", "render", segment.body.decode(errors="replace"))


def _written(reading: Reading, record: Record, produced: SessionProduced) -> Iterator[Term]:
    """A commit link's paths outlast the commit, which a squash may have taken away."""
    if (named := (produced.content or {}).get(LINES)) and (data := reading.contents.read(record.oid, named).data):
        yield from (Term("path", "written", spell_path(stroke.path)) for stroke in strokes.decode(data, ""))


def _transitions(record: Record) -> Iterator[Change]:
    for fact in record.fact.entries if isinstance(record.fact, Batch) else [record.fact]:
        change = (
            fact.mutation
            if isinstance(fact, ToolOperation)
            else fact
            if isinstance(fact, WorkspaceTransition)
            else None
        )
        if change and change.before_tree and change.after_tree:
            yield ids.bare(change.before_tree), ids.bare(change.after_tree)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if key.rpartition(".")[2] not in _FRAMING])
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)


def _time(record: Record) -> int:
    """When it happened if that is known, as in an imported session, and else when it was recorded."""
    fact = record.fact.entries[0] if isinstance(record.fact, Batch) else record.fact
    timing = fact.timing if isinstance(fact, Sighting) else None
    if timing and (nanoseconds := timing.end_unix_nano or timing.start_unix_nano):
        return nanoseconds // 1_000_000
    return (record.envelope and ids.milliseconds_of(record.envelope.issued_at)) or 0
