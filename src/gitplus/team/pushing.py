"""Pushes refs in atomic batches, each with a signed checkpoint, and narrows a refusal down to what caused it."""

import re
from collections.abc import Collection, Mapping, Sequence

from gitplus.batching import batched
from gitplus.git import refs
from gitplus.git.transit import Transit
from gitplus.ledger import checkpoints, heads_seen
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.progress import step
from gitplus.records import ids
from gitplus.records.authority import Checkpoint
from gitplus.records.document import Fact
from gitplus.records.ids import CHECKPOINT_REF

Group = dict[str, str]
"""Refs that land together or not at all, with their heads."""

is_race = re.compile(r"[^:]*(fetch first|fast-forward|stale info|lock|transaction|failed to update|old value)").match
"""Whether Git's part of a refusal, before any words of a hook, says that another push came first."""
_is_stale = re.compile(r"[^:]*(fetch first|fast-forward|stale info)").match
_is_bystander = re.compile(r"[^:]*atomic").match
_REFS_A_PUSH = 4000
_FAILED_PUSHES = 64


def groups(outgoing: Mapping[str, str], entombed: Collection[str]) -> list[Group]:
    """The trust log, then each session's refs. Those of a session that has no tombstone need not land together."""
    found: dict[str, Group] = {}
    for ref in sorted(
        outgoing, key=lambda ref: (ref != ids.TRUST_LOG_REF, ids.name_of(ref), ref.startswith(ids.CONTENT_REFS))
    ):
        together = ref.startswith((*ids.RECORD_REFS, ids.CONTENT_REFS)) and ids.name_of(ref) in entombed
        found.setdefault(ids.name_of(ref) if together else ref, {})[ref] = outgoing[ref]
    return list(found.values())


class Pusher:
    """One round of pushes, against the remote's refs as they were listed. With no `writer`, no checkpoint is signed.

    Git does not say on which ref a transaction failed. That is mostly a lost race, which only the next round can mend,
    so the ref is searched for only if the remote is known to be `still`.
    """

    def __init__(
        self, store: Store, transit: Transit, theirs: Mapping[str, str], writer: Writer | None, *, still: bool
    ) -> None:
        self.landed: dict[str, str] = {}
        self.refused: dict[str, str] = {}
        self._store = store
        self._transit = transit
        self._leases = {ref: oid for ref, oid in theirs.items() if ref.startswith(ids.CONTENT_REFS)}
        self._theirs = theirs.get(CHECKPOINT_REF)
        self._writer = writer
        self._still = still
        self._failures = 0

    def push(self, wanted: Sequence[Group]) -> None:
        """Push all that the remote will take, and then the checkpoints of it."""
        done = 0
        with step("Pushing", len(wanted)) as reached:
            for batch in batched(wanted, _REFS_A_PUSH):
                if self._failures or not self._with_checkpoint(_joined(batch)):
                    self._apart([group for group in batch if self.refused.keys().isdisjoint(group)])
                reached(done := done + len(batch))

    def push_checkpoints(self) -> None:
        """Push the checkpoints that have not gone with their batch."""
        head = refs.read(self._store.records, CHECKPOINT_REF)
        if head and head != self._theirs and CHECKPOINT_REF not in self.refused:
            self.refused |= self._transit.push({CHECKPOINT_REF: head}, {})

    def _with_checkpoint(self, heads: Group) -> bool:
        """The usual case takes one push. The checkpoint becomes ours only once it is true."""
        if self._writer is None or not (facts := _checkpoints(heads)):
            return False
        old = refs.read(self._store.records, CHECKPOINT_REF)
        new = self._writer.seal({CHECKPOINT_REF: (facts, [old] if old else [])})[CHECKPOINT_REF][-1]
        if refused := self._transit.push(heads | {CHECKPOINT_REF: new}, self._leases):
            self.refused |= {ref: reason for ref, reason in refused.items() if _is_stale(reason)}
            self._failures += 1
            return False
        self.landed |= heads
        self._theirs, moves = new, {CHECKPOINT_REF: refs.Move(old, new)}
        with refs.turn(self._store.records, moves) as my_turn:
            refs.move(self._store.records, moves, my_turn=my_turn)
            heads_seen.remember(self._store, moves)
        return True

    def _apart(self, batch: Sequence[Group]) -> None:
        """Records go before content, which stays behind if a ref of its session does: a tombstone may be there."""
        before = set(self.landed)
        content = [group for group in batch if all(ref.startswith(ids.CONTENT_REFS) for ref in group)]
        alone = set(_joined(content))
        self._narrow([group for group in batch if alone.isdisjoint(group)])
        held = {ids.name_of(ref) for ref in self.refused}
        self._narrow([group for group in content if held.isdisjoint(map(ids.name_of, group))])
        facts = _checkpoints({ref: head for ref, head in self.landed.items() if ref not in before})
        if self._writer and facts:
            self._writer.append({CHECKPOINT_REF: facts})

    def _narrow(self, batch: Sequence[Group]) -> None:
        if not batch:
            return
        if not (refused := self._transit.push(heads := _joined(batch), self._leases)):
            self.landed |= heads
            return
        self._failures += 1
        blamed = {ref: reason for ref, reason in refused.items() if not _is_bystander(reason)}
        innocent = [group for group in batch if blamed.keys().isdisjoint(group)]
        raced = not self._still and any(map(is_race, refused.values()))
        if 0 < len(innocent) < len(batch) and self._failures <= _FAILED_PUSHES:
            self.refused |= {ref: refused[ref] for ref in refused.keys() - _joined(innocent).keys()}
            self._narrow(innocent)
        elif raced or len(batch) == 1 or self._failures > _FAILED_PUSHES:
            self.refused |= refused
        else:  # A pre-receive hook, too, refuses the whole push and does not say for which ref.
            for half in batched(batch, (len(batch) + 1) // 2):
                self._narrow(half)


def _joined(batch: Sequence[Group]) -> Group:
    return {ref: head for group in batch for ref, head in group.items()}


def _checkpoints(heads: Group) -> list[Fact]:
    chains = [ref for ref in heads if not ref.startswith(ids.CONTENT_REFS)]
    parts = batched(chains, checkpoints.MAX_HEADS)
    return [Checkpoint({ref: ids.qualify(heads[ref]) for ref in part}) for part in parts]
