"""The private folder that a run's request logs pass through. It is made before the child starts."""

import fcntl
import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from gitplus.context.private import PrivateStore
from gitplus.git.files import HeldFolder
from gitplus.git.repository import Repository

_STOPPER_SECONDS = 7 * 24 * 3600
# It waits for the end of its input, which comes when this process ends, however that happens.
_JANITOR = 'read _; for _ in 1 2 3 4 5 6 7 8 9; do rm -rf "$1"; true >"$1" && exit; done'


class LogFolder:
    """When the run ends, an empty file takes the folder's place, so that an agent which lives on can log no more.

    If this process is killed, a shell does that. If both are, the next run in the repository clears up.
    """

    def __init__(self, checkout: Repository) -> None:
        parent = PrivateStore(checkout).path / "requests"
        parent.mkdir(mode=0o700, exist_ok=True)
        self.path = parent / os.urandom(8).hex()
        with HeldFolder(parent):  # So that no sweep finds the folder before it is held.
            _sweep(parent)
            self.path.mkdir(mode=0o700)
            self._held = HeldFolder(self.path)
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "git+", str(self.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])},
            start_new_session=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._janitor.communicate()
        self._held.__exit__()


def _sweep(parent: Path) -> None:
    for path in parent.iterdir():
        with suppress(OSError):
            if path.is_dir():
                with HeldFolder(path, fcntl.LOCK_NB):
                    shutil.rmtree(path)
                    path.touch()
            elif path.stat().st_mtime < time.time() - _STOPPER_SECONDS:
                path.unlink()
