"""What a snapshot leaves out, so that a flood of files or a huge one costs little."""

from collections import Counter
from collections.abc import Mapping, Sequence

from gitplus.context.private import MAX_BYTES_AT_ONCE, MAX_FILE_BYTES

MAX_PATHS = 2000


def uncrowded(paths: Sequence[bytes]) -> list[bytes]:
    """At most MAX_PATHS of them. The deepest folders that hold more go whole, so that an edit beside a flood stays."""
    kept = list(paths)
    if len(kept) > MAX_PATHS:
        counts = Counter(path.rpartition(b"/")[0] for path in kept)
        folders = {folder: tuple(folder.split(b"/")) if folder else () for folder in counts}
        for depth in range(max(map(len, folders.values())), -1, -1):
            below: Counter[tuple[bytes, ...]] = Counter()
            for folder, parts in folders.items():
                if len(parts) >= depth:
                    below[parts[:depth]] += counts[folder]
            folders = {folder: parts for folder, parts in folders.items() if below[parts[:depth]] <= MAX_PATHS}
        kept = [path for path in kept if path.rpartition(b"/")[0] in folders]
    return kept


def oversized(sizes: Mapping[bytes, int]) -> set[bytes]:
    """The files that are too big alone, and the biggest of those that are too big together."""
    total, over = 0, set()
    for path in sorted(sizes, key=sizes.__getitem__):
        total += sizes[path]
        if sizes[path] > MAX_FILE_BYTES or total > MAX_BYTES_AT_ONCE:
            over.add(path)
    return over
