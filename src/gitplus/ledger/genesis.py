"""Founds a repository's authority: the genesis, and the first key's grant."""

import uuid
from collections.abc import Sequence

from gitplus.git import refs
from gitplus.git.objects import identity
from gitplus.git.pack import Pack
from gitplus.git.shelf import Shelf
from gitplus.ledger.container import Sealer
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.authority import Genesis, Grant, fingerprint
from gitplus.records.document import encode
from gitplus.records.payload import VERSION, Stamper
from gitplus.records.sshsig import Signer
from gitplus.trust.capabilities import ADMIN


def found(store: Store, signers: Sequence[Signer], others: Sequence[str] = (), threshold: int | None = None) -> bool:
    """Write a genesis whose roots are `signers` and the public keys `others`. With no threshold it is automatic.

    Returns False if there is one already.
    """
    records = store.records
    roots = list(dict.fromkeys([*(signer.public_line for signer in signers), *others]))
    automatic = None if threshold else True
    payload = encode(Genesis(VERSION, records.object_format, str(uuid.uuid4()), roots, threshold or 1, automatic))
    repo_id = fingerprint(payload)
    grant = Grant(subject=signers[0].fingerprint, public_key=roots[0], capabilities=[ADMIN])

    pack, person = Pack(records.object_format, {}), identity(store.checkout)
    genesis = Sealer(pack, ids.GENESIS_REF, signers, person).seal(payload, f"genesis {repo_id}".encode(), [])
    [entry] = Sealer(pack, ids.TRUST_LOG_REF, signers, person).chain(Stamper({"repo": repo_id}), [grant], [genesis])
    with refs.turn(records, [ids.GENESIS_REF, ids.TRUST_LOG_REF]) as my_turn:
        if refs.read(records, ids.GENESIS_REF):
            return False
        Shelf(records).install(pack)
        # Git renames the two refs in turn. The log goes first, so that a kill never leaves a genesis without it.
        stale_log = refs.read(records, ids.TRUST_LOG_REF)
        try:
            refs.move(records, {ids.TRUST_LOG_REF: refs.Move(stale_log, entry)}, my_turn=my_turn)
            refs.move(records, {ids.GENESIS_REF: refs.Move(None, genesis)}, my_turn=my_turn)
        except refs.Moved:
            return False
    return True
