"""Compares the parents that records were signed with to those that they have, and names each break once.

Changing one commit changes the id of every later one, so after a break no signed parent matches. Those later
records are innocent, and only the place of the break gets a verdict.
"""

from collections.abc import Mapping, Sequence

from gitplus.records import ids
from gitplus.records.record import Record
from gitplus.trust.verdict import Verdict

_EXPLAINS = (Verdict.ALTERED, Verdict.REPEATED, Verdict.WRONG_REPOSITORY, Verdict.WRONG_SESSION, Verdict.UNREADABLE)


def signed_parents(record: Record) -> tuple[str, ...] | None:
    """The hex ids of the commits that it was signed to follow. None if its order is not attested."""
    parents = record.envelope.parents if record.envelope else None
    return None if parents is None else tuple(map(ids.bare, parents))


def breaks(history: Sequence[Record], verdicts: Mapping[str, Verdict]) -> dict[str, Verdict]:
    """`dropped` for a record whose predecessor is gone, and `reordered` for one that was moved."""
    broken = {oid for oid, verdict in verdicts.items() if verdict in _EXPLAINS}
    misplaced = {
        record.oid: signed
        for record in history
        if record.oid not in broken and (signed := signed_parents(record)) is not None and signed != record.parents
    }
    if not misplaced:
        return {}
    present = {oid for record in history for oid in (record.oid, *record.parents)}
    wanted_places = set(misplaced.values())
    found = {}
    for record in history:
        if (claimed := misplaced.get(record.oid)) is None or broken.intersection(record.parents):
            continue
        if present.issuperset(claimed):
            found[record.oid] = Verdict.REORDERED
        elif not misplaced.keys() & record.parents:
            # If another record belongs in this one's place, the two were swapped and nothing is gone.
            found[record.oid] = Verdict.REORDERED if record.parents in wanted_places else Verdict.DROPPED
    return found
