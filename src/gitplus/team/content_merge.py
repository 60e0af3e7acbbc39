"""Replaces content refs by the union of both sides, minus what tombstones name."""

from collections.abc import Collection, Iterable, Mapping

from gitplus.batching import batched
from gitplus.git import refs
from gitplus.git.objects import identity, parse_commit
from gitplus.git.pack import Pack
from gitplus.git.reader import Objects
from gitplus.git.shelf import Shelf
from gitplus.ledger import content, content_tree
from gitplus.ledger.content_tree import ContentTree
from gitplus.ledger.removals import Removed
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.team.moving import REFS_AT_ONCE, move_many

_RACES = 5


def merge(store: Store, names: Iterable[str], theirs: Mapping[str, str], gone: Removed) -> set[str]:
    """Bring the named sessions' content up to date with the fetched tips `theirs`. Returns the refs that gained."""
    gained: dict[str, int] = {}
    for batch in batched([ids.CONTENT_REFS + name for name in names], REFS_AT_ONCE):
        with content.writing(store), refs.turn(store.records, batch) as my_turn:
            for race in range(_RACES):
                try:
                    move_many(store, _moves(store, batch, theirs, gone, gained), my_turn)
                    break
                except refs.Moved:
                    if race == _RACES - 1:
                        raise
    return {ref for ref, count in gained.items() if count}


def _moves(
    store: Store, batch: Collection[str], theirs: Mapping[str, str], gone: Removed, gained: dict[str, int]
) -> dict[str, refs.Move]:
    ours = refs.read_many(store.records, batch)
    pack, written, moves = Pack(store.records.object_format, {}), False, {}
    with Objects(store.records) as objects:
        for ref in batch:
            tips = list(dict.fromkeys(filter(None, [theirs.get(ref), ours.get(ref)])))
            dead = gone.content.get(ids.name_of(ref), {})
            gained[ref] = int(ref not in ours and ref in theirs)
            if len(tips) > 1 or (tips and dead):
                live = {
                    entry for tip in tips for entry in ContentTree(objects, tip).entries() if entry.record not in dead
                }
                gained[ref] = len(live - ContentTree(objects, ours.get(ref)).entries())
                tree = content_tree.write_tree(pack, live, {})
                tips = [tip for tip in tips if parse_commit(objects.get(tip, b"commit") or b"") == (tree, ())]
                if not tips:
                    tips, written = (
                        [content_tree.write_commit(pack, ids.name_of(ref), identity(store.checkout), tree)],
                        True,
                    )
            if tips and tips[0] != ours.get(ref):
                moves[ref] = refs.Move(ours.get(ref), tips[0])
    if written:
        Shelf(store.records).install(pack)
    return moves
