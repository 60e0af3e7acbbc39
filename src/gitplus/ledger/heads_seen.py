"""The heads that this clone has had, so that a ref that was moved back or deleted shows.

Refs that share a turn share a file of `OID REF` lines. A move overwrites its old head in place, and only that: a
head that the ref left in any other way stays, as the evidence.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress

from gitplus.git import refs
from gitplus.ledger.store import Store

_LINE = re.compile(rb"^([0-9a-f]{40}|[0-9a-f]{64}) (refs/\S+)$", re.MULTILINE)


def remember(store: Store, moves: Mapping[str, refs.Move]) -> None:
    """Note moves that have been made. Call it during the refs' turn."""
    queues = defaultdict(list)
    for ref, move in moves.items():
        queues[refs.queue_of(ref)].append((os.fsencode(ref), move))
    folder = f"{store.state}/heads"
    with suppress(OSError):
        os.makedirs(folder, exist_ok=True)
        for queue, moved in queues.items():
            with open(os.open(f"{folder}/{queue}", os.O_RDWR | os.O_CREAT, 0o666), "r+b", buffering=0) as file:
                lines, added = file.readall(), []
                for name, (old, new) in moved:
                    place = lines.find(b"%b %b\n" % (old.encode(), name)) if old else -1
                    if new and place >= 0:
                        os.pwrite(file.fileno(), new.encode(), place)
                    elif new:
                        added.append(b"%b %b\n" % (new.encode(), name))
                file.write(b"".join(added))


def recall(store: Store, wanted: Collection[str] | None = None) -> dict[str, set[str]]:
    """The remembered heads of the `wanted` refs, or of all. Call it before reading the refs themselves."""
    folder = store.state / "heads"
    found = defaultdict(set)
    for path in folder.glob("*") if wanted is None else {folder / refs.queue_of(ref) for ref in wanted}:
        with suppress(OSError):
            for oid, name in _LINE.findall(path.read_bytes()):
                if wanted is None or os.fsdecode(name) in wanted:
                    found[os.fsdecode(name)].add(oid.decode())
    return found


def forget(store: Store, unwanted: Collection[str]) -> None:
    """Take the refs as they are now."""
    with refs.turn(store.records, unwanted):
        for path in {store.state / "heads" / refs.queue_of(ref) for ref in unwanted}:
            with suppress(FileNotFoundError):
                lines = _LINE.findall(path.read_bytes())
                path.write_bytes(b"".join(b"%b %b\n" % line for line in lines if os.fsdecode(line[1]) not in unwanted))
