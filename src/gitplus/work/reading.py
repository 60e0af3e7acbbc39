"""Reads many record refs with few processes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from gitplus.errors import TooLarge
from gitplus.git import refs
from gitplus.git.reader import Objects
from gitplus.ledger import pin
from gitplus.ledger.content import Contents, State
from gitplus.ledger.history import ceiling, read_histories, read_membership, verified
from gitplus.ledger.parcel import MAX_CONTENT_BYTES
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.payload import Tombstone
from gitplus.records.record import Record
from gitplus.trust import verdicts
from gitplus.trust.membership import Membership
from gitplus.trust.tombstones import Fate
from gitplus.trust.verdict import Verdict


class Reading(NamedTuple):
    """One ref's records. `contents` can be used until the next reading is asked for."""

    ref: str
    judged: verdicts.Judged
    fates: dict[str, Fate]
    contents: Contents

    @property
    def whole(self) -> bool:
        """No ref moves when missing objects arrive, so nothing may be kept of a reading that lacked any."""
        return all(verdict is not Verdict.MISSING_OBJECTS for _, verdict in self.judged)

    def trusted(self) -> Iterator[tuple[Record, State]]:
        """The records that count, with their text where it is present."""
        return self.contents.unveil(record for record, verdict in self.judged if verdict.counts)


class Refs:
    """The refs in some folders and the authority, as they were at one moment."""

    def __init__(self, store: Store, *prefixes: str) -> None:
        self.store = store
        self.membership = checked_membership(store)
        self.heads = {ref: head for ref, head in refs.under(store.records, *prefixes).items() if ref.count("/") == 3}
        self._contents = refs.read_many(store.records, {ids.CONTENT_REFS + ids.name_of(ref) for ref in self.heads})
        self._ceilings = " ".join(str(ceiling(store.records, prefix)[1]) for prefix in prefixes)

    def key(self, ref: str) -> str:
        """Changes whenever a reading of `ref` could, except with the standing of its signers."""
        return f"{self.heads[ref]} {self._content(ref)} {self._ceilings}"

    def read(
        self, wanted: Iterable[str], only: Callable[[list[Record]], list[Record]] | None = None
    ) -> Iterator[Reading]:
        """Each ref's reading. One that is over its ceiling has no records. See `judge_some` for `only`."""
        records = self.store.records
        with Objects(records, MAX_CONTENT_BYTES) as objects:
            for ref, walked in read_histories(records, {ref: self.heads[ref] for ref in wanted}):
                history = [] if isinstance(walked, TooLarge) else walked
                judged = judge_some(ref, history, self.membership, only(history) if only else history)
                if only and not all(verdict.counts for _, verdict in judged):
                    judged = judge_some(ref, history, self.membership, history)
                fates = verdicts.fates(ref, history, self.membership)
                yield Reading(
                    ref, judged, fates, Contents(self.store, ids.name_of(ref), fates, (objects, self._content(ref)))
                )

    def _content(self, ref: str) -> str | None:
        return self._contents.get(ids.CONTENT_REFS + ids.name_of(ref))


def checked_membership(store: Store) -> Membership | None:
    """The repository's authority, which must be the pinned one."""
    membership = read_membership(store.records)
    pin.check(membership, pin.pinned(store))
    return membership


def judge_some(
    ref: str, history: Sequence[Record], membership: Membership | None, chosen: list[Record]
) -> verdicts.Judged:
    """The verdicts of the `chosen` records alone, so that the other signatures need not be checked."""
    oids = {record.oid for record in chosen}
    verified([record for record in history if record.oid in oids or isinstance(record.fact, Tombstone)])
    return [(record, verdict) for record, verdict in verdicts.judge(ref, history, membership) if record.oid in oids]
