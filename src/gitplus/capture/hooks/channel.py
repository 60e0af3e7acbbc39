"""A named pipe from hooks to whoever records them. Nothing waits on disk, and a dead reader shows at once."""

import errno
import fcntl
import json
import os
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gitplus.capture.hooks.payloads import Json

RUN_CHANNEL = "hooks"
"""The name of a run's channel, in its scratch folder."""

_PATIENCE = 1  # Seconds that a hook waits for a reader that has fallen behind.
_ARGUMENTS_PATIENCE = 0.01
_MAX_ARGUMENTS = 2**18  # Bytes of JSON.
_CAPACITY = 2**20


def send(path: str, event: "Json", arguments: object = None) -> bool:
    """Returns False if nobody is listening. A tool call's `arguments` follow its event, if there is room for them."""
    try:
        pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno in (errno.ENXIO, errno.ENOENT):
            return False
        raise
    try:
        select.select([], [pipe], [], _PATIENCE)
        os.write(pipe, _line(event))
        if arguments and len(data := json.dumps(arguments).encode()) <= _MAX_ARGUMENTS:
            _send_pieces(pipe, event, data)
    finally:
        os.close(pipe)
    return True


def _send_pieces(pipe: int, event: "Json", data: bytes) -> None:
    """Each is short enough to be written at once, so no other hook can cut it. Half the pipe is kept for events."""
    from binascii import b2a_base64
    from termios import FIONREAD

    head = {"kind": "arguments", "agent": event["agent"], "session": event["session"], "time": event["time"]}
    room = select.PIPE_BUF - len(_line(head | {"text": "", "more": False}))
    text, waited = b2a_base64(data, newline=False).decode(), 0.0
    for start in range(0, len(text), room):
        began = time.monotonic()
        ready = select.select([], [pipe], [], max(0, _ARGUMENTS_PATIENCE - waited))[1]
        waited += time.monotonic() - began
        if not ready or int.from_bytes(fcntl.ioctl(pipe, FIONREAD, bytes(4)), sys.byteorder) > _CAPACITY // 2:
            return
        try:
            os.write(pipe, _line(head | {"text": text[start : start + room], "more": start + room < len(text)}))
        except (BlockingIOError, BrokenPipeError):
            return


def _line(event: "Json") -> bytes:
    return json.dumps(event).encode() + b"\n"


def listen(path: str) -> int:
    """Make the channel. Holding both ends, the listener never reads an end of file between two hooks."""
    if not os.path.exists(path):
        os.mkfifo(path, 0o600)
    pipe = os.open(path, os.O_RDWR)
    if sys.platform == "linux":
        try:  # noqa: SIM105 (a hook has no time to import contextlib)
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _CAPACITY)
        except OSError:
            pass
    return pipe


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
