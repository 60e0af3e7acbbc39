"""Moves many refs at a time, in batches small enough that a recording agent is never kept waiting."""

from collections.abc import Mapping

from gitplus.git import refs
from gitplus.git.updater import Updater
from gitplus.ledger.store import Store

REFS_AT_ONCE = 1000
_FLUSHED_AT_MOST = 100


def move_many(store: Store, moves: Mapping[str, refs.Move], my_turn: bool) -> None:
    """Like `refs.move`. A large batch of new refs is not flushed one by one: the remote has them all."""
    if moves:
        durably = len(moves) <= _FLUSHED_AT_MOST or any(move.old for move in moves.values())
        with Updater(store.records, durably=durably) as updater:
            refs.move(store.records, moves, my_turn=my_turn, updater=updater)
