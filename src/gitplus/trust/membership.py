"""Who may do what, folded from the genesis and the trust log. Invalid entries stay in the log and are skipped."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import msgspec

from gitplus.errors import GitPlusError
from gitplus.records.authority import Genesis, Grant, Revoke, RootChange, fingerprint
from gitplus.records.record import Record
from gitplus.records.sshsig import line_fingerprint

ADMIN = "repo.admin"
CAPABILITIES = frozenset(
    f"{area}.{action}"
    for area, actions in {
        "repo": "read admin",
        "source": "push force-push delete",
        "hub": "create-pr comment review approve merge redact session task queue trace",
        "social": "write",
        "member": "invite revoke",
        "policy": "write",
    }.items()
    for action in actions.split()
)


@dataclass
class Member:
    """The grants and revocations that count for one key, each with the id of its log entry, in log order."""

    events: list[tuple[str, Grant | Revoke]] = field(default_factory=list)

    def may(self, capability: str, when: str) -> bool:
        """Whether the key holds `capability` after its last event."""
        last = self.events[-1][1] if self.events else None
        return isinstance(last, Grant) and allows(last, capability, when)


class Membership:
    """The authority of one repository."""

    def __init__(self, genesis: Record, log: Sequence[Record]) -> None:
        try:
            self.genesis = msgspec.json.decode(genesis.payload, type=Genesis)
        except msgspec.DecodeError as error:
            raise GitPlusError(f"The genesis cannot be read: {error}", "Fetch it again from a good clone.") from None
        self.repo_id = fingerprint(genesis.payload)
        self.head = log[-1].oid if log else None
        self.roots = _fingerprints(self.genesis.root_keys)
        self.threshold = self.genesis.threshold
        self.members: dict[str, Member] = {}
        self._parents = {entry.oid: entry.parents for entry in log}
        self._visible: dict[str, frozenset[str]] = {}
        self.founded = self._is_quorum(genesis.signers)
        if self.founded:
            self._fold(log)

    @property
    def state(self) -> str:
        """Changes whenever a verdict could. Derived state is keyed on it."""
        entries = sorted(entry for member in self.members.values() for entry, _ in member.events)
        return fingerprint(" ".join([self.repo_id, *entries]).encode())

    def visible(self, head: str | None) -> frozenset[str] | None:
        """The log entries that a writer who had seen `head` knew of. None if that head is not in the log."""
        if head is None or head not in self._parents:
            return None
        if head not in self._visible:
            seen, pending = set(), [head]
            while pending:
                if (entry := pending.pop()) not in seen:
                    seen.add(entry)
                    pending += self._parents.get(entry, ())
            self._visible[head] = frozenset(seen)
        return self._visible[head]

    def _fold(self, log: Sequence[Record]) -> None:
        applied = set()
        for entry in log:
            envelope = entry.envelope
            if envelope is None or envelope.repo != self.repo_id or entry.payload in applied:
                continue
            if self._apply(entry, envelope.issued_at):
                applied.add(entry.payload)

    def _apply(self, entry: Record, when: str) -> bool:
        match entry.fact:
            case Grant() as event if _well_formed(event):
                needed = ["member.invite", *event.capabilities]
                if self._last_event(event.subject) is Revoke:
                    needed.append("member.revoke")
            case Revoke() as event:
                needed = ["member.revoke"]
            case RootChange(root_keys=keys, threshold=threshold):
                valid = self._is_quorum(entry.signers) and 1 <= threshold <= len(_fingerprints(keys))
                if valid:
                    self.roots, self.threshold = _fingerprints(keys), threshold
                return valid
            case _:
                return False
        signers = (self.members[signer] for signer in entry.signers if signer in self.members)
        if self._is_quorum(entry.signers) or any(all(s.may(name, when) for name in needed) for s in signers):
            self.members.setdefault(event.subject, Member()).events.append((entry.oid, event))
            return True
        return False

    def _last_event(self, subject: str) -> type | None:
        return type(self.members[subject].events[-1][1]) if subject in self.members else None

    def _is_quorum(self, signers: Iterable[str]) -> bool:
        return len(self.roots.intersection(signers)) >= max(self.threshold, 1)


def allows(grant: Grant, capability: str, when: str) -> bool:
    """Whether `grant` gave `capability` at the time `when`."""
    held = grant.capabilities
    has = ADMIN in held or capability in held or (capability.startswith("hub.check:") and "hub.check:*" in held)
    return has and (grant.expires_at is None or when < grant.expires_at)


def _well_formed(grant: Grant) -> bool:
    known = all(name in CAPABILITIES or name.startswith("hub.check:") for name in grant.capabilities)
    return known and line_fingerprint(grant.public_key or "") == grant.subject


def _fingerprints(public_lines: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(None, map(line_fingerprint, public_lines)))
