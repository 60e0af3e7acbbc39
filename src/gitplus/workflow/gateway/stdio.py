"""Stands between a client and a server that it starts, both on stdio. Each direction has a thread of its own."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from threading import Thread
from typing import BinaryIO

from gitplus.capture.child import Child
from gitplus.workflow.gateway.calls import Tracer
from gitplus.workflow.gateway.messages import MAX_BYTES, Frame
from gitplus.workflow.runtime.mirror import write_all

_DRAIN_SECONDS = 0.5


def lines(source: BinaryIO) -> Iterator[tuple[bytes, bool]]:
    """Each line, and whether it is whole. One that is too long comes in pieces."""
    at_start = True
    while piece := source.readline(MAX_BYTES):
        ends = piece.endswith(b"\n")
        yield piece, at_start and (ends or len(piece) < MAX_BYTES)
        at_start = ends


class _Pump(Thread):
    """When either end closes, so does the other, as if the two were joined directly."""

    def __init__(self, source: int, target: int, change: Callable[[bytes], bytes]) -> None:
        super().__init__(daemon=True)
        self.busy = False
        self._source, self._sink, self._change = source, target, change
        self.start()

    def run(self) -> None:
        with suppress(OSError), open(self._source, "rb") as source:
            for line, whole in lines(source):
                self.busy = True
                write_all(self._sink, self._change(line) if whole else line)
                self.busy = False
        self.busy = False
        os.close(self._sink)


def relay(command: Sequence[str], env: Mapping[str, str], tracer: Tracer) -> int:
    """Run the server to its end, and return its status."""

    def from_client(line: bytes) -> bytes:
        frame = Frame(line)
        if not (tracer.from_client(frame) and tracer.tracing):
            return line
        return frame.encode().rstrip(b"\r\n") + line[len(line.rstrip(b"\r\n")) :]

    def from_server(line: bytes) -> bytes:
        tracer.from_server(Frame(line))
        return line

    (its_input, to_server), (from_it, its_output) = os.pipe(), os.pipe()
    child = Child(command, env, its_input, its_output)
    os.close(its_input)
    os.close(its_output)
    _Pump(_taken(0), to_server, from_client)
    answers = _Pump(from_it, _taken(1), from_server)
    status = child.wait()
    # A process that the server left behind may hold its output open for ever. A slow client is waited for.
    quiet_since = time.monotonic()
    while answers.is_alive() and time.monotonic() - quiet_since < _DRAIN_SECONDS:
        answers.join(0.01)
        quiet_since = time.monotonic() if answers.busy else quiet_since
    return status


def _taken(standard: int) -> int:
    """A standard stream for a pump alone to use and close."""
    own, nothing = os.dup(standard), os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, standard)
    os.close(nothing)
    os.set_blocking(own, True)
    return own
