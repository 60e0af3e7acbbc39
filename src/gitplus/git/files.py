"""Durable writes and advisory locks that a dead process cannot leave behind."""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


def write_durably(path: Path, data: bytes, mode: int = 0o444) -> None:
    """Create `path` and flush it to disk."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def create_private(path: Path, data: bytes) -> bool:
    """Create a secret file whole, readable by its owner alone. Returns False if it exists already."""
    if path.exists():
        return False
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    (path.parent / ".gitignore").write_text("*\n")  # Some people keep their home folder in Git.
    draft = path.with_name(f".{os.urandom(8).hex()}")
    try:
        write_durably(draft, data, 0o600)
        os.link(draft, path)
    except FileExistsError:
        return False
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)
    return True


def sync_folder(folder: Path) -> None:
    """Flush the names in `folder` to disk."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def locks(paths: Iterable[Path], patience: float) -> Iterator[bool]:
    """Hold a lock on each path. Yields False, rather than waiting on, if one is still taken after `patience`."""
    deadline = time.monotonic() + patience
    descriptors = []
    try:
        for path in sorted(set(paths)):
            path.parent.mkdir(parents=True, exist_ok=True)
            descriptors.append(os.open(path, os.O_RDONLY | os.O_CREAT, 0o666))
        yield all(_acquire(descriptor, deadline) for descriptor in descriptors)
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


class HeldFolder:
    """A lock on a folder, which ends with the process."""

    def __init__(self, folder: Path, flags: int = 0) -> None:
        self._descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | flags)
        except OSError:
            self.__exit__()
            raise

    def __enter__(self) -> None:
        """It is held already."""

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)


def _acquire(descriptor: int, deadline: float) -> bool:
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.002)
        else:
            return True
