"""Brings two sides to one genesis and one trust log, before any record is looked at."""

from collections.abc import Callable, Mapping

from gitplus.errors import GitPlusError
from gitplus.git import refs
from gitplus.git.reader import Objects
from gitplus.git.repository import Repository
from gitplus.ledger import heads_seen, pin
from gitplus.ledger.history import fold_membership
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.records import ids
from gitplus.records.authority import Request, RootChange
from gitplus.records.ids import GENESIS_REF, TRUST_LOG_REF
from gitplus.records.payload import Join
from gitplus.team.comparing import Difference
from gitplus.trust.membership import Membership

FORMER_REFS = "refs/meta/trust/former/"
_UNTOUCHED = "Nothing was changed on either side."


def authority(repository: Repository, heads: Mapping[str, str]) -> Membership | None:
    """The authority that one side's refs give."""
    if GENESIS_REF not in heads:
        return None
    with Objects(repository) as objects:
        return fold_membership(repository, objects, heads[GENESIS_REF], heads.get(TRUST_LOG_REF))


def check(store: Store, ours: Membership | None, theirs: Membership | None) -> bool:
    """Refuse a genesis or a trust log that cannot be accepted. Returns whether our genesis must yield."""
    expected = pin.pinned(store)
    pin.check(theirs, expected, "The remote's")
    if theirs and not theirs.founded:
        raise GitPlusError("The remote's genesis is not signed by its roots", _UNTOUCHED)
    yields = bool(ours and theirs and ours.repo_id != theirs.repo_id)
    if ours and theirs and yields and not ours.genesis.automatic:
        raise GitPlusError(
            f"The remote's genesis is {theirs.repo_id}, and this repository's is {ours.repo_id}",
            f"Only one that first use made can yield. {_UNTOUCHED} Check that this is the right remote.",
        )
    if not yields:
        pin.check(ours, expected)
    difference = Difference.between(ours.log if ours and not yields else [], theirs.log if theirs else [])
    for whose, found in zip(("The remote's", "This"), difference.damage(TRUST_LOG_REF, theirs or ours), strict=True):
        if found:
            raise GitPlusError(
                f"{whose} trust log is damaged: {found[0].record} is {found[0].kind}",
                f"{_UNTOUCHED} Restore {TRUST_LOG_REF} from a clone where `git+ verify` passes.",
            )
    return yields


def settle(
    store: Store, ours: Membership | None, theirs: Membership, yields: bool, writer: Callable[[], Writer]
) -> None:
    """Take in the remote's genesis and log. Raises Moved if a writer here came first."""
    genesis, head = theirs.founding.oid, theirs.head
    if ours is None:
        _move(store, {TRUST_LOG_REF: refs.Move(refs.read(store.records, TRUST_LOG_REF), head)})
        _move(store, {GENESIS_REF: refs.Move(None, genesis)})
    elif yields:
        _yield(store, ours, theirs, writer())
    elif (difference := Difference.between(ours.log, theirs.log)).incoming:
        if difference.outgoing and ours.head and head:
            [head] = writer().seal({TRUST_LOG_REF: ([Join()], [ours.head, head])})[TRUST_LOG_REF]
        assert head
        joined = authority(store.records, {GENESIS_REF: genesis, TRUST_LOG_REF: head})
        assert joined
        changes = {event.oid for event in ours.events if isinstance(event.fact, RootChange)}
        if not changes <= {event.oid for event in joined.events}:
            raise GitPlusError(
                "The remote's trust log would undo a change of root keys that this clone has seen",
                f"{_UNTOUCHED} The roots must agree on one {TRUST_LOG_REF}, and push it.",
            )
        _move(store, {TRUST_LOG_REF: refs.Move(ours.head, head)})


def _yield(store: Store, ours: Membership, theirs: Membership, writer: Writer) -> None:
    """The key that made our genesis says so on their log, so that what it signed belongs there as it is."""
    if writer.signer.public_line not in ours.genesis.root_keys:
        raise GitPlusError(
            f"This clone's genesis is not the remote's, and was not made with your key: {ours.repo_id}",
            f"If it is yours, give that key with --key. {_UNTOUCHED}",
        )
    request = Request(writer.signer.public_line, ours.founding.payload.decode())
    [entry] = writer.seal({TRUST_LOG_REF: ([request], [theirs.head or theirs.founding.oid])}, theirs)[TRUST_LOG_REF]
    former = {f"{FORMER_REFS}{ours.founding.oid}/{ids.name_of(GENESIS_REF)}": ours.founding.oid}
    former |= {f"{FORMER_REFS}{ours.founding.oid}/{ids.name_of(TRUST_LOG_REF)}": ours.head} if ours.head else {}
    kept = refs.under(store.records, FORMER_REFS)
    with refs.turn(store.records, former) as my_turn:
        refs.move(
            store.records, {r: refs.Move(None, oid) for r, oid in former.items() if r not in kept}, my_turn=my_turn
        )
    # The genesis goes last: until it has moved, the next sync starts this again.
    _move(store, {TRUST_LOG_REF: refs.Move(ours.head, entry)})
    _move(store, {GENESIS_REF: refs.Move(ours.founding.oid, theirs.founding.oid)})


def _move(store: Store, moves: dict[str, refs.Move]) -> None:
    with refs.turn(store.records, moves) as my_turn:
        refs.move(store.records, moves, my_turn=my_turn)
        heads_seen.remember(store, {ref: move for ref, move in moves.items() if ref != GENESIS_REF})
