"""Keeps packs and loose refs few, beside the appends. None of it is needed for a record to be safe.

Small packs are merged in a thread. What may take seconds goes to a process of its own, which can outlive the writer.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from threading import Thread

from gitplus.errors import GitPlusError
from gitplus.git import refs
from gitplus.git.repository import Repository
from gitplus.git.shelf import LARGE, SMALL, Shelf, Tier

LOOSE_REFS = 1000
"""This many loose refs of ours are packed."""
_WRITES_A_LOOK = 4
_AT_REST = SMALL._replace(crowd=6)
_PILE_UP = 2 * SMALL.crowd
_PILE_UP_SECONDS = 0.25
_RETRY_SECONDS = 60


class Upkeep:
    """For one writer."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._shelf = Shelf(repository)
        self._writes = 0
        self._thread: Thread | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._started = 0.0

    def after_write(self) -> None:
        """Start what is due. Only a writer that outruns the merging of small packs waits, and only for that."""
        self._writes += 1
        if self._writes % _WRITES_A_LOOK != 1:
            return
        with suppress(OSError, RuntimeError):  # No thread starts while Python exits.
            if self._writes == 1:
                self._shelf.sweep()
            small, large = self._counts()
            if (small >= SMALL.crowd or large >= LARGE.crowd) and not (self._thread and self._thread.is_alive()):
                thread = Thread(target=self._tidy, args=[SMALL, _PILE_UP_SECONDS if small >= _PILE_UP else 0])
                thread.start()
                self._thread = thread
            if small >= _PILE_UP and self._thread:
                self._thread.join()

    def finish(self) -> None:
        """Wait for the thread, and leave few small packs: each one slows every command of the user's a little."""
        if self._thread:
            self._thread.join()
        with suppress(OSError):
            if self._writes and self._counts()[0] >= _AT_REST.crowd:
                self._tidy(_AT_REST, 0)

    def settle(self) -> None:
        """Wait for the process too. This is for a command that wrote in bulk, and that no agent is waiting for."""
        self.finish()
        if self._process:
            self._process.wait()

    def _counts(self) -> list[int]:
        """Of small packs, and of large ones."""
        sizes = self._shelf.packs().values()
        return [sum(size in tier.sizes for size in sizes) for tier in (SMALL, LARGE)]

    def _tidy(self, tier: Tier, patience: float) -> None:
        with suppress(OSError, GitPlusError):  # A later write tries again.
            self._shelf.sweep()
            self._shelf.merge(tier, patience=patience)
            if (self._counts()[1] >= LARGE.crowd or _refs_are_due(self._repository)) and self._may_start():
                place = self._repository.work_tree or self._repository.git_dir
                self._started = time.monotonic()
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, place],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )

    def _may_start(self) -> bool:
        if self._process and self._process.poll() != 0 and time.monotonic() < self._started + _RETRY_SECONDS:
            return False
        with self._shelf.exclusively(0, LARGE) as free:
            return free


def _refs_are_due(repository: Repository) -> bool:
    if (repository.setting("gc.packrefs") or "").lower() in ("false", "no", "off", "0"):
        return False
    counts = (_entries(folder) for folder in repository.git_dir.glob("refs/hub/*/"))
    return sum(counts) >= LOOSE_REFS


def _entries(folder: Path) -> int:
    with os.scandir(folder) as entries:
        return len(list(islice(entries, LOOSE_REFS)))


def _slow_part(repository: Repository) -> None:
    shelf = Shelf(repository)
    shelf.merge(LARGE, patience=1)
    with shelf.exclusively(0, LARGE) as alone:
        if alone and _refs_are_due(repository):
            refs.pack(repository)


if __name__ == "__main__":
    os.nice(10)
    _slow_part(Repository.discover(Path(sys.argv[1]), ours=True))
