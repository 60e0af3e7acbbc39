"""What the tap and the gateway share: finding, for each thing that they saw pass, the agent's own report of it."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from gitplus.audit.sightings import S, Thing, end_of, interval
from gitplus.records.trace import Sighting

LOG_SLACK = 10**9
"""A log that gives only its call's end comes a little after the answer has passed."""
_A = TypeVar("_A", bound=Hashable)
_B = TypeVar("_B", bound=Hashable)


class Offer(NamedTuple, Generic[_A, _B]):
    """Two that may be one. The lower `doubt` is taken first."""

    doubt: tuple[int, ...]
    one: _A
    other: _B


def pair_off(offers: Iterable[Offer[_A, _B]]) -> dict[_A, _B]:
    """Each with at most one other."""
    pairs: dict[_A, _B] = {}
    taken: set[_B] = set()
    for _, one, other in sorted(offers, key=lambda offer: offer.doubt):
        if one not in pairs and other not in taken:
            pairs[one] = other
            taken.add(other)
    return pairs


def nearest(things: Sequence[Thing[S]], fact: Sighting, count: int) -> Sequence[Thing[S]]:
    """Of `things`, which are in the order of their ends, the `count` that ended on each side of `fact`."""
    place = bisect_left(things, end_of(fact), key=lambda thing: end_of(thing.fact))
    return things[max(0, place - count) : place + count]


def overlap(one: Sighting, other: Sighting, slack: int, *, untimed: bool) -> bool:
    """Whether the two were under way at once, give or take `slack`. `untimed` is the answer if one has no time."""
    a, b = interval(one), interval(other)
    return a[0] <= b[1] + slack and b[0] <= a[1] + slack if a and b else untimed
