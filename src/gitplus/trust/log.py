"""Folds the trust log. An entry is judged by what its author could see, so that forking the log gains nothing."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from gitplus.records import ids
from gitplus.records.authority import Grant, Revoke, RootChange
from gitplus.records.record import Record
from gitplus.records.sshsig import line_fingerprint
from gitplus.trust.capabilities import allows, is_known


class Roots(NamedTuple):
    """The keys, by fingerprint, of which `threshold` together may do anything."""

    keys: dict[str, str]
    threshold: int

    @classmethod
    def of(cls, public_lines: Iterable[str], threshold: int) -> "Roots":
        return cls({name: line for line in public_lines if (name := line_fingerprint(line))}, threshold)

    def agree(self, signers: Iterable[str]) -> bool:
        return len(self.keys.keys() & signers) >= max(self.threshold, 1)


class Event(NamedTuple):
    """An entry that counts. `bit` stands for it in sets of entries, and `past` is the set of it and its ancestors."""

    oid: str
    bit: int
    past: int
    fact: Grant | Revoke | RootChange
    by_quorum: bool

    def is_beside(self, bit: int, past: int) -> bool:
        """Whether neither this nor the other entry knew of the other."""
        return not (self.bit & past or bit & self.past)


def open_revocations(events: Sequence[Event], seen: int = -1) -> list[Event]:
    """A key's revocations that no grant among the entries `seen` has knowingly ended."""
    grants = [event for event in events if isinstance(event.fact, Grant) and event.bit & seen]
    revocations = (event for event in events if isinstance(event.fact, Revoke))
    return [event for event in revocations if not any(grant.past & event.bit for grant in grants)]


def last_grant(events: Sequence[Event], seen: int = -1) -> Grant | None:
    """A key's latest grant among the entries `seen`."""
    return next((e.fact for e in reversed(events) if isinstance(e.fact, Grant) and e.bit & seen), None)


class Fold:
    """One pass over the log. What a key wrote unaware of one of the `limits` on it is skipped."""

    def __init__(self, roots: Roots, limits: Sequence[Event] = ()) -> None:
        self.roots = roots
        self.events: list[Event] = []
        self.members: dict[str, list[Event]] = {}
        self._limits = limits

    def apply(self, entry: Record, bit: int, past: int) -> bool:
        """Take the next entry in, if its signers had the right."""
        fact = entry.fact
        if entry.envelope is None or not isinstance(fact, Grant | Revoke | RootChange):
            return False
        beside = [limit for limit in self._limits if limit.is_beside(bit, past)]
        changes = [Roots.of(e.fact.root_keys, e.fact.threshold) for e in beside if isinstance(e.fact, RootChange)]
        quorum = all(roots.agree(entry.signers) for roots in (self.roots, *changes))
        if isinstance(fact, RootChange):
            wanted = Roots.of(fact.root_keys, fact.threshold)
            if not quorum or not 1 <= wanted.threshold <= len(wanted.keys):
                return False
            self.roots = wanted
        elif isinstance(fact, Grant) and not _well_formed(fact):
            return False
        elif not quorum:
            # Two members who revoke each other are both out. Only the roots' word cannot be answered.
            binding = (e.fact for e in beside if e.by_quorum or isinstance(fact, Grant))
            able = set(entry.signers) - {limit.subject for limit in binding if isinstance(limit, Revoke)}
            needed = self._needed(fact, past)
            if not any(self._holds(signer, needed, entry.envelope.issued_at, past) for signer in able):
                return False
        self.events.append(event := Event(entry.oid, bit, past, fact, quorum))
        if not isinstance(fact, RootChange):
            self.members.setdefault(fact.subject, []).append(event)
        return True

    def _needed(self, fact: Grant | Revoke, past: int) -> list[str]:
        if isinstance(fact, Revoke):
            return ["member.revoke"]
        reinstates = any(event.bit & past for event in open_revocations(self.members.get(fact.subject, ()), past))
        return ["member.invite", *fact.capabilities, *["member.revoke"] * reinstates]

    def _holds(self, signer: str, needed: list[str], when: str, past: int) -> bool:
        events = self.members.get(signer, ())
        if any(event.bit & past for event in open_revocations(events, past)):
            return False
        grant = last_grant(events, past)
        return grant is not None and all(allows(grant, name, when) for name in needed)


def fold(roots: Roots, entries: Sequence[tuple[Record, int, int]]) -> Fold:
    """Fold entries, each with its bit and its past. A forked log is folded again under the limits that were found."""

    def under(limits: Sequence[Event]) -> Fold:
        result = Fold(roots, limits)
        applied: set[bytes] = set()
        for entry, bit, past in entries:
            if entry.payload not in applied and result.apply(entry, bit, past):
                applied.add(entry.payload)
        return result

    result = under(())
    if any(not later.past & event.bit for event, later in pairwise(result.events)):
        result = under([event for event in result.events if event.by_quorum and not isinstance(event.fact, Grant)])
        result = under([event for event in result.events if not isinstance(event.fact, Grant)])
    return result


def _well_formed(grant: Grant) -> bool:
    readable = grant.expires_at is None or ids.milliseconds_of(grant.expires_at) is not None
    return (
        readable
        and all(map(is_known, grant.capabilities))
        and line_fingerprint(grant.public_key or "") == grant.subject
    )
