"""Runs a command as if the shell had: the terminal, open files, signals and exit status all pass through."""

import errno
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence

from gitplus.capture.interrupts import Interrupts
from gitplus.errors import GitPlusError

_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
_PASSED_ON = (*_FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)


class CannotStart(GitPlusError):
    """The command did not start. Its exit status is the one that a shell gives."""

    def __init__(self, program: str, error: OSError) -> None:
        super().__init__(f"Cannot start {program}: {error.strerror}", "Check its name, and that it is executable.")
        self.exit_status = 127 if error.errno == errno.ENOENT else 126


class Child:
    """A started command. From now on the signals that would end this process go to it, so that we outlive it."""

    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], stdin: int | None = None, stdout: int | None = None
    ) -> None:
        self._interrupts = Interrupts([*_PASSED_ON, signal.SIGCHLD])
        try:
            self._process = subprocess.Popen(argv, env=env, stdin=stdin, stdout=stdout, close_fds=False)
        except OSError as error:
            raise CannotStart(argv[0], error) from None

    def wait(self) -> int:
        """The exit status, or the negative number of the signal that ended it."""
        pid = self._process.pid
        while True:
            changed, status = os.waitpid(pid, os.WUNTRACED | os.WNOHANG)
            if not changed:
                number = self._interrupts.next()
                # The terminal signals the child itself.
                if number in _PASSED_ON and not (number in _FROM_KEYBOARD and _in_foreground()):
                    os.kill(pid, number)
            elif not os.WIFSTOPPED(status):
                self._process.returncode = os.waitstatus_to_exitcode(status)
                return self._process.returncode
            elif _in_foreground():  # A full-screen program suspends only itself, and the shell is waiting for us.
                signal.raise_signal(signal.SIGTSTP)
                os.kill(pid, signal.SIGCONT)


def exit_like(status: int) -> int:
    """The status to exit with. After a Ctrl-C we die of it too, since that is what stops a shell's loop."""
    if status == -signal.SIGINT and _in_foreground():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.kill(os.getpid(), signal.SIGINT)
    return status if status >= 0 else 128 - status


def _in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
