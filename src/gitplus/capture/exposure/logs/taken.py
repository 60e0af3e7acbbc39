"""Takes log files off the disk the moment that they appear, and goes on reading them through their descriptors."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


class Taken:
    """A file that has no name any more. What its writer still adds is gone once both sides have closed it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.data = b""
        self._file = open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0)  # noqa: SIM115
        path.unlink()
        self._grew = time.monotonic()

    @property
    def written_at(self) -> int:
        return os.fstat(self._file.fileno()).st_mtime_ns

    @property
    def idle_seconds(self) -> float:
        return time.monotonic() - self._grew

    def read(self) -> bytes:
        """What has been written since the last read."""
        if new := self._file.readall():
            self._grew = time.monotonic()
        return new

    def fill(self) -> bool:
        """Add what is new to `data`, and say whether there was any."""
        self.data += (new := self.read())
        return bool(new)

    def lines(self) -> list[bytes]:
        """The lines that have been completed since the last call."""
        self.fill()
        *lines, self.data = self.data.split(b"\n")
        return lines

    def close(self) -> None:
        self._file.close()


def take_all(folder: Path) -> Iterator[Taken]:
    """The files that are now in a folder or below it. An empty one stays: Claude Code opens it again to fill it."""
    for parent, _, names in os.walk(folder):
        for name in sorted(names):
            with suppress(FileNotFoundError):
                info = (path := Path(parent, name)).lstat()
                if stat.S_ISREG(info.st_mode) and info.st_size:
                    yield Taken(path)
