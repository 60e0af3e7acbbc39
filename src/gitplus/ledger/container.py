"""The container of a record: a commit whose tree holds `NAME.json` and `NAME.sig`."""

from collections.abc import Iterable, Sequence

from gitplus.git.pack import BLOB, COMMIT, TREE, Pack
from gitplus.records import ids
from gitplus.records.document import Fact
from gitplus.records.payload import Stamper
from gitplus.records.sshsig import Signer, signature_file


def payload_name(ref: str) -> bytes:
    """The NAME that records on `ref` use."""
    return {ids.GENESIS_REF: b"genesis", ids.TRUST_LOG_REF: b"entry", ids.POLICY_REF: b"policy"}.get(ref, b"event")


class Sealer:
    """Signs payloads for one ref and adds their commits to a pack."""

    def __init__(self, pack: Pack, ref: str, signers: Sequence[Signer], identity: bytes) -> None:
        self._add = pack.add
        self._signers = signers
        self._tree = b"100644 %b.json\0%%b100644 %b.sig\0%%b" % (payload_name(ref), payload_name(ref))
        moment = b"%b %d +0000\n" % (identity, ids.now_ms() // 1000)
        self._people = b"author " + moment + b"committer " + moment

    def seal(self, payload: bytes, subject: bytes, parents: Sequence[str]) -> str:
        """Add one record, and return its commit's hex id."""
        add = self._add
        tree = add(TREE, self._tree % (add(BLOB, payload), add(BLOB, signature_file(payload, self._signers))))
        links = "\nparent ".join([tree.hex(), *parents]).encode()
        return add(COMMIT, b"tree %b\n%b\n%b\n" % (links, self._people, subject)).hex()

    def chain(self, stamper: Stamper, facts: Iterable[Fact], parents: Sequence[str]) -> list[str]:
        """Add a record for each fact, each after the one before, and return their hex ids."""
        oids = []
        for fact in facts:
            payload, subject = stamper.stamp(fact, parents)
            parents = [self.seal(payload, subject, parents)]
            oids += parents
        return oids
