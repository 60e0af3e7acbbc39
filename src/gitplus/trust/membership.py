"""Who may do what, folded from the genesis and the trust log. Invalid entries stay in the log and are skipped."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import msgspec

from gitplus.errors import GitPlusError
from gitplus.records import ids
from gitplus.records.authority import Genesis, Grant, Request, Revoke, fingerprint
from gitplus.records.payload import Envelope
from gitplus.records.record import Record
from gitplus.records.sshsig import line_fingerprint
from gitplus.trust.capabilities import ADMIN, allows
from gitplus.trust.log import Event, Roots, fold, last_grant, open_revocations
from gitplus.trust.verdict import Verdict

COMPROMISED = "compromised"
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
"""What decoding raises for JSON that anyone may have written."""


class Membership:
    """The authority of one repository.

    `applicants` are the public keys that introduced themselves. `beginnings` are the ids of the geneses that yielded
    to this one, each with the keys that said so.
    """

    def __init__(self, genesis: Record, log: Sequence[Record]) -> None:
        try:
            self.genesis = msgspec.json.decode(genesis.payload, type=Genesis)
        except UNREADABLE as error:
            raise GitPlusError(f"The genesis cannot be read: {error}", "Fetch it again from a good clone.") from None
        self.founding = genesis
        self.log = log
        self.repo_id = fingerprint(genesis.payload)
        self.head = log[-1].oid if log else None
        self.applicants: dict[str, str] = {}
        self.beginnings: dict[str, set[str]] = {}
        roots = Roots.of(self.genesis.root_keys, self.genesis.threshold)
        self.founded = roots.agree(genesis.signers)
        self._pasts: dict[str | None, int] = {}
        entries = []
        for place, entry in enumerate(log if self.founded else ()):
            past = bit = 1 << place
            for parent in entry.parents:
                past |= self._pasts.get(parent, 0)
            self._pasts[entry.oid] = past
            if entry.envelope and entry.envelope.repo == self.repo_id:
                self._hear(entry)
                entries.append((entry, bit, past))
        folded = fold(roots, entries)
        self.roots, self.members, self.events = folded.roots, folded.members, folded.events
        self.has_expiries = any(isinstance(e.fact, Grant) and e.fact.expires_at is not None for e in self.events)

    @property
    def state(self) -> str:
        """Changes whenever a verdict could. Derived state is keyed on it."""
        begun = (repo + key for repo, keys in self.beginnings.items() for key in keys)
        return fingerprint(" ".join([self.rights, *sorted([*self.applicants, *begun])]).encode())

    @property
    def rights(self) -> str:
        """Like `state`, but a newcomer leaves it as it is. They change only `unknown-signer` and `wrong-repository`."""
        return fingerprint(" ".join([self.repo_id, *sorted(event.oid for event in self.events)]).encode())

    def events_of(self, keys: Iterable[str]) -> list[str]:
        """The ids of the grants and revocations of these keys."""
        return sorted(event.oid for key in keys for event in self.members.get(key, ()))

    def knows(self, key: str) -> bool:
        """Whether the trust log has heard of a key."""
        return key in self.members or key in self.applicants or key in self.roots.keys

    def grant(self, key: str) -> Grant | None:
        """The key's latest grant, whether or not it still holds."""
        return last_grant(self.members.get(key, ()))

    def revocation(self, key: str) -> Revoke | None:
        """The gravest revocation that stands against the key."""
        standing = [e.fact for e in open_revocations(self.members.get(key, ())) if isinstance(e.fact, Revoke)]
        return max(standing, key=lambda revoke: revoke.reason == COMPROMISED, default=None)

    def may(self, key: str, capability: str | None) -> bool:
        """Whether the key holds `capability` now."""
        grant = None if self.revocation(key) else self.grant(key)
        return grant is not None and allows(grant, capability, ids.timestamp(ids.now_ms()))

    def binds(self, repo: str) -> bool:
        """Whether records that were signed for `repo` belong here."""
        return repo == self.repo_id or repo in self.beginnings

    def standing(
        self, key: str, envelope: Envelope, capability: str | None, accepted: Callable[[Event], bool]
    ) -> Verdict:
        """Whether the key had the right to sign a record. `accepted` says if a revocation names the record."""
        if not (events := self.members.get(key)):
            return Verdict.NOT_ADMITTED if self.knows(key) else Verdict.UNKNOWN_SIGNER
        seen = self._pasts.get(envelope.trust_head)
        if _revoked(open_revocations(events, seen or 0), seen, accepted):
            return Verdict.REVOKED
        held = last_grant(events, seen or -1)
        if envelope.repo != self.repo_id:
            vouchers = self.beginnings[envelope.repo]
            if key not in vouchers and not any(self.may(voucher, ADMIN) for voucher in vouchers):
                return Verdict.NOT_ADMITTED
            held = None if held and held.earlier is False else held
        if held and allows(held, capability, envelope.issued_at):
            return Verdict.VERIFIED
        later = (e.fact for e in events if isinstance(e.fact, Grant) and e.fact.earlier and not e.bit & (seen or 0))
        admitted = any(allows(grant, capability, envelope.issued_at) for grant in later)
        return Verdict.VERIFIED if admitted else Verdict.NOT_ADMITTED

    def _hear(self, entry: Record) -> None:
        request = entry.fact
        if not isinstance(request, Request) or (key := line_fingerprint(request.public_key)) not in entry.signers:
            return
        assert key
        self.applicants[key] = request.public_key
        with suppress(*UNREADABLE):
            former = msgspec.json.decode(text := (request.genesis or "").encode(), type=Genesis)
            if former.automatic and Roots.of(former.root_keys, former.threshold).agree([key]):
                self.beginnings.setdefault(fingerprint(text), set()).add(key)


def _revoked(revocations: list[Event], seen: int | None, accepted: Callable[[Event], bool]) -> bool:
    """Revocations of one kind pool the heads that they accept. One that names none follows the reference's rule."""
    pools: dict[bool, bool] = {}
    for event in revocations:
        assert isinstance(event.fact, Revoke)
        grave = event.fact.reason == COMPROMISED
        if event.bit & (seen or 0) or (event.fact.accepts is None and (grave or seen is None)):
            return True
        if event.fact.accepts is not None:
            pools[grave] = pools.get(grave) or accepted(event)
    return not all(pools.values())
