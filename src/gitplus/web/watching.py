"""Tells that a repository may have changed, from a few `stat` calls, however many refs it has."""

import os
import time
from zlib import crc32

from gitplus.git.packed import CLOCK_STEP
from gitplus.ledger.store import Store
from gitplus.records import ids

# Git moves a ref by renaming a file into its folder, which changes the folder's time.
_FOLDERS = (*ids.RECORD_REFS, ids.CONTENT_REFS, *map(os.path.dirname, (ids.CHECKPOINT_REF, ids.TRUST_LOG_REF)))
_FILES = ("packed-refs", "reftable", "config", "objects/pack")


def stamp(store: Store) -> str:
    """Differs after any record ref, HEAD or setting has moved.

    Two changes within one step of a file system's clock look like one, so it differs once more after such a step.
    """
    records, checkout = store.records.git_dir, store.checkout
    paths = [f"{records}/{name}" for name in (*_FOLDERS, *_FILES)]
    paths += [f"{checkout.git_dir}/{name}" for name in ("config", "refs/heads", "reftable")]
    paths += [f"{checkout.worktree_git_dir}/{name}" for name in ("HEAD", "logs/HEAD")]
    times, now = list(map(_modified, paths)), time.time_ns()
    return f"{crc32(repr(times).encode()):08x}{'+' * any(abs(now - one) < CLOCK_STEP for one in times)}"


def _modified(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
