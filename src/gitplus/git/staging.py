"""Where files are written before they get their names.

Each writer shares a lock on the folder while it has drafts there. So whoever holds that lock alone knows that all
that is half done was left by a killed process.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gitplus.git.files import HeldFolder, locks
from gitplus.git.repository import Repository


class Staging:
    """The drafts of one repository."""

    def __init__(self, repository: Repository) -> None:
        self.folder = repository.objects_dir / "gitplus-staging"  # `git prune` would remove a `tmp_` name.

    @contextmanager
    def draft(self) -> Iterator[str]:
        """An unused path. If the block fails, all that starts with that path is removed."""
        name = os.urandom(8).hex()
        if not self.folder.is_dir():
            self.folder.mkdir(exist_ok=True)
        with HeldFolder(self.folder, shared=True):
            try:
                yield f"{self.folder}/{name}"
            except BaseException:
                for path in self.folder.glob(f"{name}*"):
                    discard(path)
                raise

    def drafts(self) -> set[Path]:
        """Those of writes that are under way, or were killed."""
        return set(self.folder.glob("[0-9a-f]*"))

    @contextmanager
    def idle(self, patience: float) -> Iterator[bool]:
        """Wait for a moment with no write under way, and hold new ones back. Yields whether one came."""
        self.folder.mkdir(exist_ok=True)
        with locks([self.folder], patience) as alone:
            yield alone


def discard(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
