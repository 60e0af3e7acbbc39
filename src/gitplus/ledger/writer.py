"""The one writer. When `append` returns, its records are signed, on disk and readable by any process."""

import os
import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from gitplus.errors import StorageError
from gitplus.git import loose, refs
from gitplus.git.files import HeldFolder
from gitplus.git.objects import identity
from gitplus.git.pack import Pack, Stencils
from gitplus.git.shelf import Shelf
from gitplus.git.updater import Updater
from gitplus.git.upkeep import Upkeep
from gitplus.ledger import content, genesis, heads_seen
from gitplus.ledger.container import Sealer
from gitplus.ledger.history import read_membership
from gitplus.ledger.keys import find_signer
from gitplus.ledger.parcel import Parcel
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.authority import Request
from gitplus.records.document import Fact
from gitplus.records.payload import Join, Stamper
from gitplus.records.sshsig import Signer
from gitplus.records.trace import WriterClosed
from gitplus.trust.membership import Membership

_RACES = 30

Select = Callable[[str, str | None, Sequence[Fact]], Sequence[Fact]]
"""Given a ref, its head and the facts on offer, chooses what to write. It runs during the writer's turn."""


class Writer:
    """Appends for one key. It is not thread-safe.

    A `lasting` writer puts its id in its trace records and owes each such ref a closing record, so that a reader
    can tell a whole lane from one that was cut short. A one-off append owes nothing.
    """

    def __init__(self, store: Store, signer: Signer, *, lasting: bool = False) -> None:
        self.store = store
        self.signer = signer
        self.cosigners: Sequence[Signer] = ()
        self.id = _new_id() if lasting else None
        self.written: Counter[str] = Counter()
        self.upkeep = Upkeep(store.records)
        self._identity = identity(store.checkout)
        self._shelf = Shelf(store.records)
        self._updater = Updater(store.records)
        self._stencils: Stencils = {}
        self._lanes: dict[str, str] = {}
        self._membership: Membership | None = None
        self._held = ExitStack()
        with suppress(OSError):  # Some file systems have no locks.
            self._held.enter_context(HeldFolder(store.writers, shared=True))

    @classmethod
    def open(cls, store: Store, say: Callable[[str], None], key: Path | None = None, *, lasting: bool = False) -> Self:
        """A writer with the user's key. The first use makes a key and a genesis, and says so in one line."""
        made = []
        with _storage_errors(store):
            signer, new_key = find_signer(store.checkout, key)
            if new_key:
                made.append(f"a signing key ({new_key})")
            if refs.read(store.records, ids.GENESIS_REF) is None and genesis.found(store, [signer]):
                made.append(f"this repository's genesis ({ids.GENESIS_REF})")
        if made:
            say(f"made {' and '.join(made)}")
        writer = cls(store, signer, lasting=lasting)
        if key is None:
            writer.introduce()
        return writer

    def introduce(self) -> None:
        """Put a key that the trust log has never heard of on it, so that its records read as waiting, not as forged."""
        if not self.membership().knows(self.signer.fingerprint):
            self.append({ids.TRUST_LOG_REF: [Request(self.signer.public_line)]})
            self.written.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def membership(self) -> Membership:
        """The repository's authority as it is now."""
        if not self._membership or self._membership.head != refs.read(self.store.records, ids.TRUST_LOG_REF):
            self._membership = read_membership(self.store.records)
        if not self._membership:
            raise StorageError("The repository's genesis is gone", "Start again to make a new one.")
        return self._membership

    def append(
        self,
        facts: Mapping[str, Sequence[Fact]],
        select: Select | None = None,
        then: Callable[[dict[str, list[str]]], None] | None = None,
        parcel: Parcel | None = None,
    ) -> dict[str, list[str]]:
        """Write facts to their refs in one pack, and return the records' hex ids by ref. Raises StorageError.

        `then` gets the same answer before the writer's turn ends. `parcel` holds the content that the facts name.
        """
        with _storage_errors(self.store), refs.turn(self.store.records, facts) as my_turn:
            heads = {ref: refs.read(self.store.records, ref) for ref in facts}
            chosen = {ref: select(ref, heads[ref], offered) if select else offered for ref, offered in facts.items()}
            work = {ref: (new, [head] if (head := heads[ref]) else []) for ref, new in chosen.items() if new}
            written = self.seal(work)
            if written:
                self.publish({ref: refs.Move(heads[ref], oids[-1]) for ref, oids in written.items()}, my_turn)
            if then:
                then(written)
        for ref, oids in written.items():
            self.written[ref] = self.written.pop(ref, 0) + len(oids)  # The least recently used stay first.
        if parcel:  # After the records: content with no record could never be redacted.
            with _storage_errors(self.store):
                for ref, oids in written.items():
                    named = {oid: getattr(fact, "content", None) for oid, fact in zip(oids, chosen[ref], strict=True)}
                    content.share(self.store, ids.name_of(ref), named, parcel)
        if written:
            self.upkeep.after_write()
        return written

    def answer_for(self, ref: str) -> None:
        """Close `ref` at the end even if nothing is written to it, so that its silence is on record."""
        self.written[ref] += 0

    def close_lanes(self, used: Iterable[str], last: Sequence[Fact] = ()) -> None:
        """End trace refs with the facts `last` and the closing record. What is appended later starts a new lane."""
        counts = {ref: self.written[ref] + len(last) for ref in used if ref.startswith(ids.TRACE_REFS)}
        if self.id and counts:
            self.append({ref: [*last, WriterClosed(count)] for ref, count in counts.items()})
            self.id = _new_id()
            for ref in counts:
                del self.written[ref], self._lanes[ref]

    def close(self, last: Sequence[Fact] = ()) -> None:
        """Close the lane of each trace ref that this writer used."""
        try:
            self.close_lanes(self.written, last)
        finally:
            self._held.close()
            self._updater.close()
            self.upkeep.finish()

    def seal(
        self, work: Mapping[str, tuple[Sequence[Fact], Sequence[str]]], membership: Membership | None = None
    ) -> dict[str, list[str]]:
        """Sign each ref's facts onto its parents, and install them all as one pack. No ref moves."""
        if not work:
            return {}
        membership = membership or self.membership()
        signers = [self.signer, *self.cosigners]
        pack = Pack(self.store.records.object_format, self._stencils)
        written = {}
        for ref, (facts, parents) in work.items():
            binding: dict[str, str | None] = {"repo": membership.repo_id}
            if ref.startswith(ids.RECORD_REFS):
                binding["task" if ref.startswith(ids.TASK_REFS) else "session"] = ids.name_of(ref)
            if ref != ids.TRUST_LOG_REF:
                binding["trustHead"] = membership.head
            if self.id and ref.startswith(ids.TRACE_REFS):
                binding["writer"] = self._lanes.setdefault(ref, self.id)
            written[ref] = Sealer(pack, ref, signers, self._identity).chain(Stamper(binding), facts, parents)
        self._shelf.install(pack)
        return written

    def publish(self, moves: dict[str, refs.Move], my_turn: bool) -> None:
        """Move the refs. Where another writer came first, join the two heads: records are never signed again."""
        ours = {ref: move.new for ref, move in moves.items() if move.new}
        for race in range(_RACES):
            with suppress(refs.Moved):
                if not loose.advance(self.store.records, moves):
                    refs.move(self.store.records, moves, my_turn=my_turn, updater=self._updater)
                return heads_seen.remember(self.store, moves)
            time.sleep(random.uniform(0, 0.005 * race))
            heads = {ref: refs.read(self.store.records, ref) for ref in moves}
            lost = {ref: head for ref, head in heads.items() if head != moves[ref].old}
            joins = self.seal({ref: ([Join()], [ours[ref], head]) for ref, head in lost.items() if head})
            moves |= {ref: refs.Move(head, joins[ref][0] if head else ours[ref]) for ref, head in lost.items()}
        raise StorageError("Other writers keep moving this session's ref", "Try again.")


def _new_id() -> str:
    return os.urandom(8).hex()


@contextmanager
def _storage_errors(store: Store) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = store.records.git_dir
        if error.filename and not Path(error.filename).is_relative_to(place):
            place = error.filename
        raise StorageError(f"Cannot write to {place}: {error.strerror}", "Free space or fix its permissions.") from None
