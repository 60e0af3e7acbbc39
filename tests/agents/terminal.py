"""Drive an interactive program through a pseudo-terminal."""

import os
import pty
import re
import select
import signal
import subprocess
import termios
import time

PATIENCE_SECONDS = 90
_ESCAPES = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\s")
_ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}
"""A program may wait for the terminal to say where the cursor is, and what kind of terminal it is."""


class Terminal:
    """The program leads a session of its own, which ends with the `with` block."""

    def __init__(self, command, cwd, env):
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (40, 120))
        env = env | {"TERM": "xterm-256color"}
        self._process = subprocess.Popen(command, cwd=cwd, env=env, preexec_fn=lambda: os.login_tty(slave))
        os.close(slave)
        self._seen = b""

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        os.close(self._master)

    def expect(self, text):
        """Wait until `text` has been drawn. Spaces do not count, since cursor moves may stand for them."""
        self._until(lambda: self._has_drawn(text), repr(text))

    def dismiss(self, until):
        """Press Escape each second until some text is drawn. A dialogue that has just opened ignores keys."""
        pressed = time.monotonic()

        def gone():
            nonlocal pressed
            if not (drawn := self._has_drawn(until)) and time.monotonic() > pressed + 1:
                pressed = time.monotonic()
                os.write(self._master, b"\x1b")
            return drawn

        self._until(gone, repr(until))

    def enter(self, line):
        """Paste a line, and press Enter once it shows."""
        self._seen = b""
        os.write(self._master, b"\x1b[200~" + line.encode() + b"\x1b[201~")
        self.expect(line)
        os.write(self._master, b"\r")

    def wait(self):
        self._until(lambda: self._process.poll() is not None, "the exit")
        return self._process.returncode

    def _has_drawn(self, text):
        return _ESCAPES.sub(b"", text.encode()) in _ESCAPES.sub(b"", self._seen)

    def _until(self, done, what):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not done():
            assert time.monotonic() < deadline, f"waited in vain for {what}: {self._last_words()}"
            if select.select([self._master], [], [], 0.05)[0]:
                try:
                    drawn = os.read(self._master, 65536)
                except OSError:
                    self._process.wait(PATIENCE_SECONDS)
                    deadline = 0
                    continue
                self._seen += drawn
                for question, answer in _ANSWERS.items():
                    os.write(self._master, answer * drawn.count(question))

    def _last_words(self):
        return " ".join(_ESCAPES.sub(b" ", self._seen).decode("ascii", "ignore").split())[-1000:]
