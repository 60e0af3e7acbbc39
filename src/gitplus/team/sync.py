"""Exchanges records with one remote: fetch, check, join, push, erase. A round that loses a race is done again."""

import random
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from gitplus.errors import StorageError
from gitplus.git import refs
from gitplus.git.transit import Transit, without_secrets
from gitplus.git.upkeep import Upkeep
from gitplus.ledger import pin
from gitplus.ledger.history import read_membership
from gitplus.ledger.removals import Removed, removed
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.links import settling
from gitplus.progress import step
from gitplus.records import ids
from gitplus.records.ids import CHECKPOINT_REF, CONTENT_REFS, GENESIS_REF, TRUST_LOG_REF
from gitplus.team import content_merge, erasure, exchange, founding, pushing, receiving, remotes, turn
from gitplus.team.comparing import Heads
from gitplus.team.exchange import Report
from gitplus.trust.membership import Membership

_ROUNDS = 12
_LONGEST_PAUSE = 20
_TRUST = (GENESIS_REF, TRUST_LOG_REF)


class Sync:
    """One sync. The key is loaded only if something must be signed. `report` stands also if `run` raises."""

    def __init__(self, store: Store, remote: str | None, key: Path | None, say: Callable[[str], None]) -> None:
        self._store = store
        self._remote = remotes.choose(store.checkout, remote)
        self.report = Report(without_secrets(self._remote))
        self.membership: Membership | None = None
        self._say = say
        self._open = partial(Writer.open, store, say, key)
        self._key = key
        self._opened: Writer | None = None
        self._cleanup = ExitStack()
        self._gone: Removed | None = None
        self._still = False
        self._shares_genesis = False
        self._their_log: set[str] = set()

    def run(self, *, push: bool = True, dry_run: bool = False) -> Report:
        """Raises Unreachable if the remote cannot be read or written; what was fetched before that is kept."""
        store = self._store
        with turn.alone(store), self._cleanup:
            try:
                with Transit(store.checkout, store.records, self._remote) as transit:
                    linked = self._link(transit, dry_run) if push else []
                    self._rounds(transit, push, dry_run)
                    for ref in (prefix + name for name in linked for prefix in (ids.SESSION_REFS, CONTENT_REFS)):
                        self.report.sent[ref] = self.report.sent.get(ref, 0) + 1
            finally:
                if not dry_run:
                    self.report.erased = erasure.erase(store, self._gone or removed(store)).objects
                    upkeep = Upkeep(store.records)
                    upkeep.after_write()
                    upkeep.finish()
        return self.report

    def writer(self) -> Writer:
        """The user's writer."""
        self._opened = self._opened or self._cleanup.enter_context(self._open())
        return self._opened

    def _link(self, transit: Transit, dry_run: bool) -> list[str]:
        """Write the links of new commits. A dry run writes none, and returns the sessions whose fingerprints wait."""
        store, remote = self._store, self._remote

        def pushed() -> list[str]:
            return remotes.pushed(store.checkout, remote, transit.listing("refs/heads/*"))

        try:
            with step("Linking"):
                if dry_run:
                    return settling.share(store, None, self.report.remote, pushed)
                settling.record(store, self.writer)
                settling.share(store, self.writer, self.report.remote, pushed)
        except StorageError as error:  # Trouble with the user's commits holds no record back.
            self._say(f"new commits were not linked, and the next sync tries again: {error}")
        return []

    def _rounds(self, transit: Transit, push: bool, dry_run: bool) -> None:
        """A refusal is taken for a lost race until two listings in a row show that nobody has won one."""
        report = self.report
        contested: dict[str, str | None] = {}
        for race in range(_ROUNDS):
            report.retries, last = race, race == _ROUNDS - 1
            began, theirs = time.monotonic(), remotes.listed(transit)
            still = bool(contested) and all(theirs.get(ref) == head for ref, head in contested.items())
            if still and self._still:
                return
            self._still, contested = still, {}
            report.refused, report.damaged_there, report.damaged_here, self._gone = {}, [], [], None
            try:
                if not self._round(transit, theirs, push, dry_run) or last:
                    return
                contested = {ref: theirs.get(ref) for ref in report.refused}
            except refs.Moved:
                if last:
                    raise
            # Rivals must spread out over several times the length of a round, or they would meet again.
            time.sleep(random.uniform(0, min((time.monotonic() - began) * 2 ** (race - 1), _LONGEST_PAUSE)))

    def _round(self, transit: Transit, theirs: Heads, push: bool, dry_run: bool) -> bool:
        """Returns whether to try again."""
        store, report, ours = self._store, self.report, remotes.held(self._store.records)
        report.refused |= receiving.fetch(transit, ours, theirs)
        if not dry_run:
            transit.adopt()
        self._agree_on_trust(transit, ours, theirs, dry_run)
        moved = exchange.Exchange()
        for batch in exchange.differences(transit.view if dry_run else store.records, ours, theirs, report):
            if not dry_run:
                batch = exchange.undamaged(batch, self.membership, report)
                report.joined += receiving.take_in(store, batch, ours, theirs, self.writer)
            moved.note(batch, ours, theirs, report)

        # Tombstones are read before any content moves, and where they cannot be, it stays.
        self._gone = gone = removed(store, read=moved.read)
        if not dry_run and moved.misses_vouched_heads(store.records):
            raise refs.Moved("The remote's refs keep moving", "Try again.")
        stuck = report.left_behind
        held = {ids.name_of(ref) for ref in stuck | gone.unread if ref.startswith((*ids.RECORD_REFS, CONTENT_REFS))}
        names = {ids.name_of(ref) for ref, _ in ours.items() ^ theirs.items() if ref.startswith(CONTENT_REFS)}
        names = (names | {name for name, _, _ in erasure.pending(store, gone)}) - held
        if dry_run:
            leaving = moved.going | exchange.content_leaving(transit.view, names, ours, theirs, gone)
            leaving[GENESIS_REF] = int(GENESIS_REF in ours and not self._shares_genesis)
            leaving[TRUST_LOG_REF] = 1 if report.yielded else self._unsent_entries()
            report.sent = {ref: count for ref, count in leaving.items() if count and push}
            return False
        report.received |= dict.fromkeys(content_merge.merge(store, sorted(names), theirs, gone), 1)
        return push and self._push(transit, theirs, moved.going, names, gone, CHECKPOINT_REF not in stuck)

    def _agree_on_trust(self, transit: Transit, ours: Heads, theirs: Heads, dry_run: bool) -> None:
        store, alike = self._store, all(ours.get(ref) == theirs.get(ref) for ref in _TRUST)
        self.membership = mine = founding.authority(store.records, ours)
        yours = mine if alike else founding.authority(transit.view, theirs)
        yields = founding.check(store, mine, yours)
        self.report.yielded |= yields
        self._shares_genesis = yours is not None
        self._their_log = {entry.oid for entry in yours.log} if yours else set()
        if dry_run:
            return
        if yours and not alike:
            founding.settle(store, mine, yours, yields, self.writer)
        if self._key and (mine or yours):
            self.writer().introduce()
        if self._key or not alike:
            self.membership = read_membership(store.records)
        if yours:
            self._pin(yours)

    def _push(
        self, transit: Transit, theirs: Heads, going: dict[str, int], names: set[str], gone: Removed, logged: bool
    ) -> bool:
        report, membership = self.report, self.membership
        if membership is None:
            return False
        going.pop(CHECKPOINT_REF, None)
        writer = self.writer() if going or membership.head != theirs.get(TRUST_LOG_REF) else None
        if writer:
            self.membership = membership = writer.membership()
        going |= {CONTENT_REFS + name: 1 for name in names}
        going[TRUST_LOG_REF] = self._unsent_entries()
        ours = refs.read_many(self._store.records, [*going, GENESIS_REF])
        outgoing = {ref: ours[ref] for ref in going if ref in ours and ours[ref] != theirs.get(ref)}
        # Trust goes first and alone: of two founders only one goes on, and no record arrives before its signer.
        if not self._shares_genesis or TRUST_LOG_REF in outgoing:
            first = (TRUST_LOG_REF,) if self._shares_genesis else _TRUST
            refused = transit.push({ref: ours[ref] for ref in first if ref in ours}, {})
            report.refused |= refused
            if any(map(pushing.is_race, refused.values())):
                return True
            if not refused:
                self._pin(membership)
        signs = writer and logged and not membership.revocation(writer.signer.fingerprint)
        pusher = pushing.Pusher(self._store, transit, theirs, writer if signs else None, still=self._still)
        pusher.push(pushing.groups(outgoing, gone.content))
        if logged:
            pusher.push_checkpoints()
        report.sent |= {ref: report.sent.get(ref, 0) + going[ref] for ref in pusher.landed}
        report.refused |= pusher.refused
        return any(map(pushing.is_race, pusher.refused.values()))

    def _unsent_entries(self) -> int:
        return sum(entry.oid not in self._their_log for entry in self.membership.log) if self.membership else 0

    def _pin(self, membership: Membership) -> None:
        if not (pin.pinned(self._store) or self.report.pinned):
            pin.pin(self._store, membership.repo_id)
            self.report.pinned = True
