"""Runs a Git command that talks to a remote, and ends it if it gets nowhere. Git itself would wait for ever."""

import os
import re
import selectors
import signal
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile

from gitplus.progress import step

_METER = re.compile(rb"(?:remote: )?([A-Z][a-z]{1,14} [a-z]{1,14}): +(?:\d+% \((\d{1,12})/(\d{1,12})\)|\d+(?:,|$))")
_STATISTICS = re.compile(rb"(?:remote: )?(?:Total \d|Delta compression )")
_KEPT_BYTES = 2**16
_GLANCE_SECONDS = 0.2


class Stalled(Exception):
    """The command was ended."""


def run(
    command: Sequence[str], folder: Path, env: Mapping[str, str], stdin: bytes, patience: float
) -> subprocess.CompletedProcess[bytes]:
    """Like `subprocess.run`, less the progress meters. Raises Stalled after `patience` seconds with no advance.

    The command stays in our process group, since Git and SSH ask for passwords at the terminal.
    """
    with TemporaryFile() as given, TemporaryFile() as answer:
        given.write(stdin)
        given.seek(0)
        with subprocess.Popen(command, cwd=folder, env=env, stdin=given, stdout=answer, stderr=subprocess.PIPE) as git:
            try:
                said = _follow(git, patience)
            except BaseException:
                for pid in _family(git.pid):
                    with suppress(OSError):
                        os.kill(pid, signal.SIGTERM)
                raise
        answer.seek(0)
        return subprocess.CompletedProcess(command, git.returncode, answer.read(), said)


def _follow(git: subprocess.Popen[bytes], patience: float) -> bytes:
    """Git advances while a meter moves or it computes. What a hook on the server prints is no advance."""
    assert git.stderr
    worked: set[tuple[int, str]] = set()
    with _Stderr() as stderr, selectors.DefaultSelector() as selector:
        selector.register(git.stderr, selectors.EVENT_READ)
        while True:
            ended = git.poll() is not None  # An SSH connection that is kept for reuse may hold the pipe open.
            if selector.select(0 if ended else _GLANCE_SECONDS):
                if not (chunk := os.read(git.stderr.fileno(), _KEPT_BYTES)):
                    return stderr.said
                stderr.hear(chunk)
            elif ended:
                return stderr.said
            if time.monotonic() - stderr.advanced > patience:
                working = {(pid, used) for pid, used in _family(git.pid).items() if used.strip("0:")}
                if working <= worked:
                    raise Stalled
                worked, stderr.advanced = working, time.monotonic()


class _Stderr(ExitStack):
    """Passes Git's meters on as our own progress, and keeps the start of all else."""

    def __init__(self) -> None:
        super().__init__()
        self.advanced = time.monotonic()
        self._kept = self._unfinished = self._phase = b""
        self._reached: Callable[[int], None] = lambda done: None

    @property
    def said(self) -> bytes:
        return self._kept + self._unfinished

    def hear(self, chunk: bytes) -> None:
        *lines, self._unfinished = re.split(rb"[\r\n]", self._unfinished[:_KEPT_BYTES] + chunk)
        for line in map(bytes.rstrip, lines):
            if meter := _METER.match(line):
                self.advanced = time.monotonic()
                if meter[1] != self._phase:
                    self.close()
                    self._phase = meter[1]
                    self._reached = self.enter_context(step(meter[1].decode(), int(meter[3] or 0)))
                self._reached(int(meter[2] or 0))
            elif line and not _STATISTICS.match(line) and len(self._kept) < _KEPT_BYTES:
                self._kept += line + b"\n"


def _family(root: int) -> dict[int, str]:
    """A process and its descendants, each with the whole seconds of CPU that it has used. Without `ps`, only itself."""
    children, used = defaultdict(list), {}
    with suppress(OSError):
        listing = subprocess.run(["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "time="], capture_output=True).stdout
        for pid, parent, clock in re.findall(r"(\d+) +(\d+) +([\d:-]+)", listing.decode()):
            children[int(parent)].append(int(pid))
            used[int(pid)] = clock
    family = [root]
    for member in family:
        family += children[member]
    return {member: used.get(member, "") for member in family}
