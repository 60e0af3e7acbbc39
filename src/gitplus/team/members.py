"""Changes to who may do what. Each is folded before it is published, so one that would not count is refused."""

import os
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from gitplus.batching import batched
from gitplus.errors import BadInput, GitPlusError
from gitplus.git import refs
from gitplus.git.reader import Objects
from gitplus.ledger.history import fold_membership, read_histories, verified
from gitplus.ledger.keys import public_line
from gitplus.ledger.writer import Writer
from gitplus.progress import track
from gitplus.records import ids
from gitplus.records.authority import Grant, Revoke, RootChange
from gitplus.records.document import Fact
from gitplus.records.ids import TRUST_LOG_REF
from gitplus.records.payload import Tombstone
from gitplus.records.record import Record
from gitplus.records.sshsig import line_fingerprint
from gitplus.team import remotes
from gitplus.trust.capabilities import CAPABILITIES, RECORDING, is_known
from gitplus.trust.log import Roots
from gitplus.trust.membership import COMPROMISED, Membership

_IDS_AN_ENTRY = 2500


def find_key(membership: Membership | None, given: str) -> str:
    """The public key that a file holds, that is spelled out, or that the start of a known fingerprint names."""
    if line_fingerprint(given):
        return " ".join(given.split()[:2])
    known: dict[str, str] = {}
    if membership:
        granted = {key: grant.public_key or "" for key in membership.members if (grant := membership.grant(key))}
        known = membership.applicants | membership.roots.keys | granted
    start = "SHA256:" + given.removeprefix("SHA256:")
    matches = [line for key, line in known.items() if key.startswith(start) and len(start) >= 15]
    if len(matches) == 1:
        return matches[0]
    if given.startswith("SHA256:"):
        raise BadInput(
            f"No one key with the fingerprint {given} is known here",
            "Run `git+ sync` after its holder has, or give the public key that `git+ hub whoami` shows them.",
        )
    return public_line(Path(os.path.expanduser(given)))


def fingerprint_of(line: str) -> str:
    """Of a line that `find_key` gave."""
    return line_fingerprint(line) or ""


def grant(membership: Membership, line: str, given: Sequence[str], expires: int | None, earlier: bool | None) -> Grant:
    """A key's first grant admits what it has signed so far, unless `earlier` says otherwise."""
    key = fingerprint_of(line)
    if unknown := [name for name in given if not is_known(name)]:
        raise BadInput(f"There is no capability {unknown[0]}", f"Choose from {', '.join(sorted(CAPABILITIES))}.")
    held = membership.grant(key)
    return Grant(
        subject=key,
        public_key=line,
        capabilities=list(dict.fromkeys(given or (held.capabilities if held else RECORDING))),
        expires_at=None if expires is None else ids.timestamp(expires),
        earlier=(None if held else True) if earlier is None else earlier,
    )


def revocation(writer: Writer, key: str, reason: str, since: int | None = None) -> list[Revoke]:
    """It accepts the key's records that are here now; of a compromised key, only those from before `since`."""
    membership = writer.membership()
    if (standing := membership.revocation(key)) and (reason != COMPROMISED or standing.reason == COMPROMISED):
        raise BadInput(f"{key} is revoked already ({standing.reason})", "`git+ hub grant` would reinstate it.")
    heads: list[str] = []
    stones: list[str] = []
    records = writer.store.records
    chains = remotes.held(records)
    chains = {ref: head for ref, head in chains.items() if not ref.startswith((ids.CONTENT_REFS, "refs/meta/trust/"))}
    chains = chains if reason != COMPROMISED or since else {}
    for _, (_, history) in zip(track("Reading", chains), read_histories(records, chains), strict=True):
        if not isinstance(history, list):
            raise history
        accepted = _accepted(verified(history), key, since)
        stones += [ids.qualify(record.oid) for record in accepted if isinstance(record.fact, Tombstone)]
        heads += map(ids.qualify, _tips(history, {record.oid for record in accepted}))
    when = ids.timestamp(since) if since else None
    parts = list(zip_longest(batched(heads, _IDS_AN_ENTRY), batched(stones, _IDS_AN_ENTRY), fillvalue=())) or [((), ())]
    return [
        Revoke(subject=key, reason=reason, compromised_at=when, accepts=[*accepts], tombstones=[*tombstones] or None)
        for accepts, tombstones in parts
    ]


def root_change(roots: Roots, add: Sequence[str], remove: Sequence[str], threshold: int | None) -> RootChange:
    """`add` and `remove` are public key lines."""
    gone = set(map(fingerprint_of, remove))
    if strangers := gone - roots.keys.keys():
        raise BadInput(f"{strangers.pop()} is not a root key", "`git+ hub members` lists them.")
    keys = {key: line for key, line in (roots.keys | Roots.of(add, 1).keys).items() if key not in gone}
    wanted = threshold or roots.threshold
    if wanted > len(keys):
        raise BadInput(f"A threshold of {wanted} needs as many root keys, not {len(keys)}", "Add one, or lower it.")
    return RootChange(list(keys.values()), wanted)


def rotation(writer: Writer, old: str, new: str) -> list[Fact]:
    """The new key takes the old one's grant and its place among the roots. What the old one has signed stands."""
    membership, key = writer.membership(), fingerprint_of(old)
    held = None if membership.revocation(key) else membership.grant(key)
    if key == fingerprint_of(new) or not (held or key in membership.roots.keys):
        raise BadInput(f"There is nothing to rotate from {key}", "Name a member's key, and then a different one.")
    facts: list[Fact] = []
    if held:
        expires = ids.milliseconds_of(held.expires_at) if held.expires_at else None
        facts += [grant(membership, new, held.capabilities, expires, None), *revocation(writer, key, "rotated")]
    return facts + ([root_change(membership.roots, [new], [old], None)] if key in membership.roots.keys else [])


def enact(writer: Writer, facts: Sequence[Fact]) -> None:
    """Append to the trust log, unless the fold would skip one of the entries."""
    records, now = writer.store.records, writer.membership()
    trial = writer.seal({TRUST_LOG_REF: (facts, [now.head or now.founding.oid])})[TRUST_LOG_REF]
    with Objects(records) as objects:
        counted = {event.oid for event in fold_membership(records, objects, now.founding.oid, trial[-1]).events}
    for oid, fact in zip(trial, facts, strict=True):
        if oid not in counted:
            quorum = f"{now.roots.threshold} of the root keys (repeat --key)"
            right = "member.revoke" if isinstance(fact, Revoke) else "member.invite and all that is granted"
            needs = quorum if isinstance(fact, RootChange) else f"a member with {right}, or {quorum}"
            raise GitPlusError(f"{writer.signer.fingerprint} may not do that", f"It takes {needs}.")
    with refs.turn(records, [TRUST_LOG_REF]) as my_turn:
        writer.publish({TRUST_LOG_REF: refs.Move(now.head, trial[-1])}, my_turn)


def _accepted(history: Sequence[Record], key: str, since: int | None) -> list[Record]:
    """The key's records, up to the first on each path that is not from before `since`."""
    late: set[str] = set()
    for record in history if since else ():
        issued = ids.milliseconds_of(record.envelope.issued_at) if record.envelope else None
        if late.intersection(record.parents) or (since and key in record.signers and (issued or since) >= since):
            late.add(record.oid)
    return [record for record in history if key in record.signers and record.oid not in late]


def _tips(history: Sequence[Record], chosen: set[str]) -> list[str]:
    """Those of the `chosen` records that no other of them descends from."""
    below: set[str] = set()
    for record in reversed(history):
        if record.oid in chosen or record.oid in below:
            below.update(record.parents)
    return sorted(chosen - below)
