"""Signals as a queue for the main thread.

The kernel may hand a signal to any thread, and Python then runs its handler only once the main thread wakes up. A
main thread that is waiting for just that signal never would.
"""

import os
import signal
from collections.abc import Iterable


class Interrupts:
    """Catches signals from now on. One that was ignored, as under nohup, stays so, and children inherit that."""

    def __init__(self, numbers: Iterable[signal.Signals]) -> None:
        self._reading, writing = os.pipe()
        os.set_blocking(writing, False)
        signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
        for number in numbers:
            if number == signal.SIGCHLD or signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, lambda *_: None)

    def next(self) -> int:
        """Wait for a signal, and return its number."""
        return os.read(self._reading, 1)[0]
