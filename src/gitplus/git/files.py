"""Durable writes and advisory locks that a dead process cannot leave behind."""

import fcntl
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def write_durably(files: Mapping[str, bytes], mode: int = 0o444) -> None:
    """Create the files and flush them to disk."""
    with ExitStack() as opened:
        descriptors = []
        for path, data in files.items():
            descriptors.append(descriptor := os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
            opened.callback(os.close, descriptor)
            while data:
                data = data[os.write(descriptor, data) :]
            if sys.platform == "linux":  # This starts the writing, so that the flushes overlap.
                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        for descriptor in descriptors:
            os.fsync(descriptor)


def create_private(path: Path, data: bytes) -> bool:
    """Create a secret file whole, readable by its owner alone. Returns False if it exists already."""
    if path.exists():
        return False
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    (path.parent / ".gitignore").write_text("*\n")  # Some people keep their home folder in Git.
    draft = path.with_name(f".{os.urandom(8).hex()}")
    try:
        write_durably({str(draft): data}, 0o600)
        os.link(draft, path)
    except FileExistsError:
        return False
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)
    return True


def rewrite(path: Path, data: bytes) -> None:
    """Write a file of the user's whole or not at all. It keeps its mode, and a link to it stays one."""
    path = path.resolve()
    draft = path.with_name(f".{os.urandom(8).hex()}")
    try:
        write_durably({str(draft): data}, 0o600 if (existed := path.exists()) else 0o666)
        if existed:
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def sync_folder(folder: Path | str) -> None:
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
            descriptors.append(_open_or_make(path))
        yield all(acquire(descriptor, deadline) for descriptor in descriptors)
    finally:
        for descriptor in descriptors:
            _release(descriptor)


class HeldFolder:
    """A lock on a folder, which ends with the process."""

    def __init__(self, folder: Path, flags: int = 0, *, shared: bool = False) -> None:
        self._descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | flags)
        except OSError:
            self.__exit__()
            raise

    def __enter__(self) -> None:
        """It is held already."""

    def __exit__(self, *_: object) -> None:
        _release(self._descriptor)


@contextmanager
def held_temporary_folder(prefix: str) -> Iterator[Path]:
    """A private folder for as long as the block runs. Those of this prefix that a killed process left go first."""
    from tempfile import TemporaryDirectory, gettempdir

    for folder in Path(gettempdir()).glob(f"{prefix}*"):
        with suppress(OSError):
            # An empty one may be so new that it is not held yet.
            if folder.lstat().st_uid == os.getuid() and os.listdir(folder):
                with HeldFolder(folder, fcntl.LOCK_NB):
                    shutil.rmtree(folder)
    with TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as name, HeldFolder(Path(name)):
        yield Path(name)


def _open_or_make(path: Path) -> int:
    with suppress(FileNotFoundError):
        return os.open(path, os.O_RDONLY)
    path.parent.mkdir(parents=True, exist_ok=True)
    return os.open(path, os.O_RDONLY | os.O_CREAT, 0o666)


def _release(descriptor: int) -> None:
    """Closing alone would leave the lock with any child that was forked meanwhile."""
    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)


def acquire(descriptor: int, deadline: float) -> bool:
    """Lock an open file, unless it is still taken at `deadline`, a monotonic time."""
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.002)
        else:
            return True
