"""Works out what each side of a ref has that the other lacks, and checks only that."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from gitplus.errors import TooLarge
from gitplus.git.reader import Objects
from gitplus.git.repository import Repository
from gitplus.ledger.history import ceiling, read_histories, verified, walk
from gitplus.records import ids
from gitplus.records.record import Record
from gitplus.trust.membership import Membership
from gitplus.trust.verdict import Problem, Verdict
from gitplus.trust.verdicts import judge, problems

Heads = Mapping[str, str]


@dataclass
class Difference:
    """`shared` is what both sides have, where it had to be read."""

    incoming: list[Record] = field(default_factory=list)
    outgoing: list[Record] = field(default_factory=list)
    shared: list[Record] = field(default_factory=list)
    too_long: bool = False

    @classmethod
    def between(cls, ours: Sequence[Record], theirs: Sequence[Record]) -> "Difference":
        both = {record.oid for record in ours} & {record.oid for record in theirs}
        return cls(
            [record for record in theirs if record.oid not in both],
            [record for record in ours if record.oid not in both],
            [record for record in ours if record.oid in both],
        )

    def damage(self, ref: str, membership: Membership | None) -> tuple[list[Problem], list[Problem]]:
        """What is wrong with what would come, and with what would go. Call it after `verify_new`.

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


def compare(repository: Repository, wanted: Sequence[str], ours: Heads, theirs: Heads) -> dict[str, Difference]:
    """The difference of each ref. Where one side only added to the other, nothing older is read."""
    found = {ref: Difference(incoming=new) for ref, new in _extensions(repository, wanted, theirs, ours)}
    rest = [ref for ref in wanted if ref not in found]
    found |= {ref: Difference(outgoing=new) for ref, new in _extensions(repository, rest, ours, theirs)}
    rest = [ref for ref in rest if ref not in found]
    mine, yours = (dict(read_histories(repository, {r: side[r] for r in rest if r in side})) for side in (ours, theirs))
    for ref in rest:
        a, b = mine.get(ref, []), yours.get(ref, [])
        found[ref] = (
            Difference.between(a, b) if isinstance(a, list) and isinstance(b, list) else Difference(too_long=True)
        )
    return found


def verify_new(differences: Mapping[str, Difference]) -> None:
    """Check the signatures of all that differs."""
    verified([record for found in differences.values() for record in (*found.incoming, *found.outgoing)])


def _extensions(
    repository: Repository, wanted: Sequence[str], ahead: Heads, behind: Heads
) -> Iterator[tuple[str, list[Record]]]:
    """The refs on which all that is `ahead` descends from the head `behind`, each with what was added."""
    if not (wanted := [ref for ref in wanted if ref in ahead]):
        return
    with Objects(repository) as objects:
        most = ceiling(repository, ids.TRACE_REFS)[1]
        ends = [*(ahead[ref] for ref in wanted), *(f"^{behind[ref]}" for ref in wanted if ref in behind)]
        objects.preload(ends, f"--max-count={most}")
        for ref in wanted:
            try:
                added = walk(objects, ref, ahead[ref], ceiling(repository, ref), objects.not_preloaded)
            except TooLarge:
                continue
            base = behind.get(ref)
            bases = {parent for record in added for parent in record.parents or [None]} - {r.oid for r in added}
            attested = all(record.envelope and record.envelope.parents is not None for record in added)
            if bases == {base} and (base is None or attested):
                yield ref, added
