"""A named pipe from hooks to whoever records them. Nothing waits on disk, and a dead reader shows at once."""

import errno
import fcntl
import json
import os
import select

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gitplus.capture.hooks.payloads import Json

RUN_CHANNEL = "hooks"
"""The name of a run's channel, in its scratch folder."""

_PATIENCE = 1  # Seconds that a hook waits for a reader that has fallen behind.


def send(path: str, event: "Json") -> bool:
    """Returns False if nobody is listening."""
    try:
        pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno in (errno.ENXIO, errno.ENOENT):
            return False
        raise
    try:
        select.select([], [pipe], [], _PATIENCE)
        os.write(pipe, json.dumps(event).encode() + b"\n")
    finally:
        os.close(pipe)
    return True


def listen(path: str) -> int:
    """Make the channel. Holding both ends, the listener never reads an end of file between two hooks."""
    if not os.path.exists(path):
        os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR)


def receive(pipe: int, patience: float | None) -> "list[Json]":
    """The events that have come, or that come within `patience` seconds."""
    data = b""
    while select.select([pipe], [], [], patience if not data else 0 if data.endswith(b"\n") else _PATIENCE)[0]:
        data += os.read(pipe, 2**16)
    return [_parsed(line) for line in data.splitlines()]


def _parsed(line: bytes) -> "Json":
    """A line too long to be written at once may be cut by another. Its event must be missed, not the listener die."""
    try:
        return dict(json.loads(line))
    except (TypeError, ValueError):
        return {"kind": "broken"}


def lock(folder: str) -> int:
    """Wait for the lock on a folder, and hold it until the descriptor is closed."""
    descriptor = os.open(folder, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    return descriptor
