"""A program at a real pseudo-terminal."""

import os
import pty
import signal
import termios
from contextlib import contextmanager, suppress


@contextmanager
def at_terminal(sandbox, *command, rows=1000, env=None):
    """The process, and our side of its terminal, which is 80 columns wide."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (rows, 80))
    env = {"TERM": "xterm"} | (env or {})

    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.login_tty(theirs)

    with sandbox.start(*command, env=env, stdout=None, stderr=None, preexec_fn=take_terminal) as process:
        os.close(theirs)
        try:
            yield process, ours
        finally:
            process.kill()
            os.close(ours)


def shown(sandbox, *command, **options):
    """All that a command writes to its terminal."""
    written = b""
    with at_terminal(sandbox, *command, **options) as (_, terminal), suppress(OSError):  # Linux ends it with EIO.
        while chunk := os.read(terminal, 65536):
            written += chunk
    return written.decode().replace("\r\n", "\n")
