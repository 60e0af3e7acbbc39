"""Works out what each side of a ref has that the other lacks, reading little more than that."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from gitplus.batching import batched
from gitplus.errors import StorageError, TooLarge
from gitplus.git.objects import id_lines
from gitplus.git.reader import Objects
from gitplus.git.repository import Repository
from gitplus.ledger.history import ceiling, read_histories, walk
from gitplus.records.record import Record
from gitplus.team.moving import REFS_AT_ONCE
from gitplus.trust.membership import Membership
from gitplus.trust.verdict import Problem, Verdict
from gitplus.trust.verdicts import judge, problems

Heads = Mapping[str, str]

_RECORDS_AT_ONCE = 20_000
_UNCOUNTED_REFS = 8
_DEPTHS = (0, 64, 1024, 16_384)
"""How many older records of a ref are added to each look, before it is read whole."""


@dataclass
class Difference:
    """`shared` is what both sides have, where it had to be read."""

    incoming: list[Record] = field(default_factory=list)
    outgoing: list[Record] = field(default_factory=list)
    shared: list[Record] = field(default_factory=list)

    @classmethod
    def between(cls, ours: Sequence[Record], theirs: Sequence[Record]) -> "Difference":
        both = {record.oid for record in ours} & {record.oid for record in theirs}
        return cls(
            [record for record in theirs if record.oid not in both],
            [record for record in ours if record.oid not in both],
            [record for record in ours if record.oid in both],
        )

    @property
    def new(self) -> list[Record]:
        """What only one side has."""
        return [*self.incoming, *self.outgoing]

    def damage(self, ref: str, membership: Membership | None) -> tuple[list[Problem], list[Problem]]:
        """What is wrong with what would come, and with what would go. Check the signatures of `new` first.

        A revoked key's record travels: its author may not have known, and it reads as revoked everywhere.
        """
        sides = (
            judge(ref, self.incoming, membership, [*self.shared, *self.outgoing]) if self.incoming else [],
            judge(ref, self.outgoing, membership, self.shared) if self.outgoing else [],
        )
        coming, going = (
            [found for found in problems(ref, side) if found.kind.is_damage and found.kind is not Verdict.REVOKED]
            for side in sides
        )
        return coming, going


def compare(
    repository: Repository, wanted: Sequence[str], ours: Heads, theirs: Heads
) -> Iterator[dict[str, Difference | None]]:
    """The difference of each ref, in batches that fit in memory. None is a ref that is too long to read."""
    pending = list(batched(wanted, REFS_AT_ONCE))[::-1]
    while pending:
        batch = pending.pop()
        ranges = [found for pair in ((ours, theirs), (theirs, ours)) if (found := _beyond(batch, *pair))]
        if len(batch) > _UNCOUNTED_REFS and sum(_count(repository, found) for found in ranges) >= _RECORDS_AT_ONCE:
            pending += list(batched(batch, (len(batch) + 3) // 4))[::-1]
        else:
            yield _compare(repository, batch, ranges, ours, theirs)


def _beyond(wanted: Sequence[str], ahead: Heads, behind: Heads) -> list[str]:
    """The revisions that select what is `ahead` and not `behind`."""
    wanted = [ref for ref in wanted if ref in ahead]
    return [*(ahead[ref] for ref in wanted), *(f"^{behind[ref]}" for ref in wanted if ref in behind)]


def _count(repository: Repository, revisions: Sequence[str]) -> int:
    try:
        asked = ("rev-list", "--count", "--ignore-missing", f"--max-count={_RECORDS_AT_ONCE}", "--stdin")
        return int(repository.git(*asked, stdin=id_lines(revisions)))
    except StorageError:  # Damage, which the reading will name.
        return _RECORDS_AT_ONCE


def _compare(
    repository: Repository, batch: Sequence[str], ranges: Sequence[Sequence[str]], ours: Heads, theirs: Heads
) -> dict[str, Difference | None]:
    """Git's choice of what to load rests on dates, which clocks can upset. So it is a hint, and `_settled` decides."""
    found: dict[str, Difference | None] = {}
    with Objects(repository) as objects:
        for revisions in ranges:
            objects.preload(revisions, f"--max-count={max(ceiling(repository, ref)[1] for ref in batch)}")
        edges: dict[str, set[str]] = {ref: set() for ref in batch}
        for depth in _DEPTHS:
            if depth and edges:
                objects.preload(set().union(*edges.values()), f"--max-count={depth * len(edges)}")
            for ref in list(edges):
                try:
                    mine, my_edge = _recent(repository, objects, ref, ours.get(ref))
                    yours, your_edge = _recent(repository, objects, ref, theirs.get(ref))
                except TooLarge:
                    found[ref] = None
                else:
                    difference, edges[ref] = Difference.between(mine, yours), my_edge | your_edge
                    if my_edge != your_edge or not _settled(difference, my_edge):
                        continue
                    found[ref] = difference
                del edges[ref]
    here, there = (
        dict(read_histories(repository, {r: side[r] for r in edges if r in side})) for side in (ours, theirs)
    )
    for ref in edges:
        a, b = here.get(ref, []), there.get(ref, [])
        found[ref] = Difference.between(a, b) if isinstance(a, list) and isinstance(b, list) else None
    return found


def _recent(repository: Repository, objects: Objects, ref: str, head: str | None) -> tuple[list[Record], set[str]]:
    """The records up to `head` that are loaded, and the commits at which they end."""
    if head is None:
        return [], set()
    records = walk(objects, ref, head, ceiling(repository, ref), objects.not_preloaded)
    return records, {head, *(parent for r in records for parent in r.parents)} - {r.oid for r in records}


def _settled(difference: Difference, edge: Collection[str]) -> bool:
    """Whether nothing beyond the `edge`, which both sides have, could change the difference or its verdicts.

    A record that descends from all of the edge is not beyond it. If it has signed its parents, neither is a copy of it.
    """
    if not edge:
        return True
    reach = {oid: 1 << place for place, oid in enumerate(edge)}
    for record in (*difference.shared, *difference.new):
        reach[record.oid] = reduce(or_, (reach[parent] for parent in record.parents), 0)
    whole = (1 << len(edge)) - 1
    return all(reach[r.oid] == whole and r.envelope and r.envelope.parents is not None for r in difference.new)
