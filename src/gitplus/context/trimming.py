"""Keeps the private store within its size, by dropping the uncommitted work of the oldest sessions."""

import time
from contextlib import suppress
from itertools import accumulate

from gitplus.context.private import PrivateStore
from gitplus.errors import StorageError
from gitplus.git.reader import reachable

MAX_BYTES = 2**30
_DAY = 24 * 3600


def trim_daily(store: PrivateStore) -> None:
    """Trim, unless that was done in the last day. If it fails or is cut short, the next run does it."""
    stamp = store.path / "trimmed"
    with suppress(OSError, StorageError):
        if not stamp.exists() or abs(time.time() - stamp.stat().st_mtime) > _DAY:
            trim(store, MAX_BYTES)
            stamp.touch()


def trim(store: PrivateStore, limit: int) -> None:
    """Past `limit` bytes, keep the newest sessions that fit, and those of the last day, which may still be running."""
    sizes = store.sizes()
    if sum(sizes.values()) <= limit:
        return
    latest = store.sessions()
    pins = {name: store.pins(name) for name in sorted(latest, key=latest.__getitem__, reverse=True)}
    # Git lists what each tree holds before it goes on to the next.
    listed = reachable(store.repository, [oid for oids in pins.values() for oid in oids])
    totals = accumulate(sizes.get(oid, 0) for oid in listed)
    beyond = {oid for oid, total in zip(listed, totals, strict=True) if total > limit}
    for name, oids in pins.items():
        if latest[name] < time.time() - _DAY and not beyond.isdisjoint(oids):
            store.forget(name)
    store.prune()
