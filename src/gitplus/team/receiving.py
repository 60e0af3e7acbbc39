"""The first half of a sync: fetch, check and join. No local ref ever moves to history that fails its check."""

from collections.abc import Callable, Mapping, Sequence

from gitplus.batching import batched
from gitplus.git import refs
from gitplus.git.reader import kinds
from gitplus.git.transit import Transit, Unreachable
from gitplus.ledger import heads_seen
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.progress import step
from gitplus.records import ids
from gitplus.records.payload import Join
from gitplus.team import remotes
from gitplus.team.comparing import Difference, Heads
from gitplus.team.moving import REFS_AT_ONCE, move_many

_REFS_A_FETCH = 8000
_MIXED_AT_MOST = 1000
_FAILED_FETCHES = 64


def fetch(transit: Transit, ours: Heads, theirs: Heads) -> dict[str, str]:
    """Fetch the heads that differ and are not here. Returns the reason for each ref that would not come.

    Raises Moved if one of those has changed since it was listed.
    """
    differing = [ref for ref, head in theirs.items() if ours.get(ref) != head]
    here = kinds(transit.view, {theirs[ref] for ref in differing})
    wanted = [ref for ref in differing if theirs[ref] not in here]
    # An old content commit can outlast what it held.
    doubtful = [ref for ref in differing if theirs[ref] in here and ref.startswith(ids.CONTENT_REFS)]
    for batch in batched(doubtful, REFS_AT_ONCE):
        if transit.view.ask("rev-list", "--quiet", "--objects", *(theirs[ref] for ref in batch)) is None:
            wanted += batch
    failed = _fetch(transit, wanted, ours, theirs)
    now = remotes.listed(transit) if failed else {}
    if any(now.get(ref) != theirs[ref] for ref in failed):
        raise refs.Moved("The remote's refs keep moving", "Try again.")
    if reason := failed.get(ids.GENESIS_REF) or failed.get(ids.TRUST_LOG_REF):
        raise Unreachable(f"Cannot fetch the remote's trust refs: {reason}", "Nothing was changed.")
    return {ref: f"not fetched: {reason}" for ref, reason in failed.items()}


def _fetch(transit: Transit, wanted: Sequence[str], ours: Heads, theirs: Heads) -> dict[str, str]:
    """A fetch that fails is narrowed down to the refs that make it fail."""
    failed: dict[str, str] = {}
    pending, failures, done = _portions(wanted), 0, 0
    with step("Fetching", len(wanted)) as reached:
        while pending:
            batch = pending.pop()
            reason = transit.fetch({theirs[ref] for ref in batch}, {ref: ours[ref] for ref in batch if ref in ours})
            failures += bool(reason)
            if reason and len(batch) > 1 and failures < _FAILED_FETCHES:
                pending += batched(batch, (len(batch) + 1) // 2)
            else:
                failed |= dict.fromkeys(batch, reason) if reason else {}
                reached(done := done + len(batch))
    return failed


def _portions(wanted: Sequence[str]) -> list[Sequence[str]]:
    """Much content comes in packs of its own, so that erasing some never rewrites a large pack of records."""
    content = {ref for ref in wanted if ref.startswith(ids.CONTENT_REFS)} if len(wanted) > _MIXED_AT_MOST else set()
    parts = (sorted(part, key=ids.name_of) for part in (content, set(wanted) - content))
    return [batch for part in parts for batch in batched(part, _REFS_A_FETCH)]


def take_in(
    store: Store, good: Mapping[str, Difference], ours: Heads, theirs: Heads, writer: Callable[[], Writer]
) -> int:
    """Move each ref forwards, or to a signed join. Returns the number of joins."""
    incoming = [ref for ref, difference in good.items() if difference.incoming]
    if not incoming:
        return 0
    diverged = [ref for ref in incoming if good[ref].outgoing]
    if diverged:
        writer()  # It may ask for a passphrase, which nobody should wait for.
    with refs.turn(store.records, incoming) as my_turn:
        try:
            moves = _moves(incoming, diverged, ours, theirs, writer)
            move_many(store, moves, my_turn)
        except refs.Moved:  # An agent has recorded meanwhile.
            now = refs.read_many(store.records, incoming)
            diverged = [ref for ref in incoming if ref in now and (good[ref].outgoing or now[ref] != ours.get(ref))]
            moves = _moves(incoming, diverged, now, theirs, writer)
            move_many(store, moves, my_turn)
        heads_seen.remember(store, moves)
    return len(diverged)


def _moves(
    incoming: Sequence[str], diverged: Sequence[str], ours: Heads, theirs: Heads, writer: Callable[[], Writer]
) -> dict[str, refs.Move]:
    joins = writer().seal({ref: ([Join()], [ours[ref], theirs[ref]]) for ref in diverged}) if diverged else {}
    return {ref: refs.Move(ours.get(ref), joins[ref][0] if ref in joins else theirs[ref]) for ref in incoming}
