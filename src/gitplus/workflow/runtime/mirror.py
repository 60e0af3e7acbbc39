"""Files of JSON lines that several processes append to: private, bounded, and never torn (section 14)."""

import codecs
import errno
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from gitplus.git.files import acquire
from gitplus.otlp.request import Signal

NAME = "otel.jsonl"
MAX_BYTES = 16 * 2**20
_PATIENCE_SECONDS = 2


def name_for(signal: Signal) -> str:
    return NAME if signal == "traces" else f"otel-{signal}.jsonl"


def private_folder(folder: Path) -> Path:
    """Create `folder`, and whatever is missing above it, for its owner alone."""
    for missing in reversed([part for part in (folder, *folder.parents) if not part.exists()]):
        missing.mkdir(mode=0o700, exist_ok=True)
    return folder


def append(path: Path, line: bytes, *, rotate: bool = False) -> None:
    """Add one line. A full file moves aside to `.1` if `rotate` is set. Raises OSError, also if the file is full."""
    private_folder(path.parent)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        with _open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT) as file:
            if not acquire(file.fileno(), deadline):
                raise OSError(errno.EBUSY, "another process keeps it locked")
            found = os.fstat(file.fileno())
            if not _is_at(found, path):
                continue  # Another writer moved it aside while we waited.
            if found.st_size + len(line) + 2 <= MAX_BYTES:
                with suppress(PermissionError):
                    os.fchmod(file.fileno(), 0o600)
                torn = found.st_size and os.pread(file.fileno(), 1, found.st_size - 1) != b"\n"
                return _add_whole(file.fileno(), b"\n" * bool(torn) + line + b"\n", found.st_size)
            if not (rotate and found.st_size):
                raise OSError(errno.EFBIG, f"it is full at {MAX_BYTES // 2**20} MiB")
            path.replace(f"{path}.1")


def read(path: Path) -> bytes:
    """The start of a regular file that anyone in the job may have replaced. Anything else reads as empty."""
    try:
        with _open(path, os.O_RDONLY) as file:
            return file.read(MAX_BYTES)
    except OSError:
        return b""


def lines(path: Path) -> Iterator[bytes]:
    return (line for line in read(path).removeprefix(codecs.BOM_UTF8).splitlines() if line.strip())


def replace(path: Path, data: bytes) -> None:
    """Write a private file whole."""
    draft = private_folder(path.parent) / f".{os.urandom(8).hex()}"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_all(descriptor: int, data: bytes) -> None:
    left = memoryview(data)
    while left:
        left = left[os.write(descriptor, left) :]


def _add_whole(descriptor: int, data: bytes, size: int) -> None:
    """A disk that fills takes a part without complaint, and refuses only the rest."""
    try:
        write_all(descriptor, data)
    except OSError:
        os.ftruncate(descriptor, size)
        raise


def _open(path: Path, flags: int) -> BinaryIO:
    """The folder is shared with the agent, so a link is not followed and a pipe is not waited for."""
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "it is not a regular file")
    return open(descriptor, "rb")


def _is_at(found: os.stat_result, path: Path) -> bool:
    try:
        return os.path.samestat(found, path.lstat())
    except FileNotFoundError:
        return False
