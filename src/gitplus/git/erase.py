"""Takes chosen objects out of an object store, and leaves every other one, reachable or not, where it is."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress

from gitplus.errors import StorageError
from gitplus.git.objects import id_lines
from gitplus.git.repository import Repository
from gitplus.git.shelf import Shelf
from gitplus.git.staging import discard

_WRITE_SECONDS = 10.0


class Eraser:
    """Works on the packs that exist when it is made. Make and use it inside `Shelf.exclusively`."""

    def __init__(self, repository: Repository, shelf: Shelf) -> None:
        self._repository = repository
        self._shelf = shelf
        self._folder = folder = repository.objects_dir / "pack"
        self._ours = set(shelf.packs())
        self._theirs = {index.stem for index in folder.glob("pack-*.idx")} - self._ours

    def erase(self, doomed: set[str], litter: set[str]) -> set[str]:
        """Remove `doomed` objects wherever they are, and `litter` where that is cheap. Returns what went."""
        unwanted = doomed | litter
        ours = {name: held for name in self._ours if not unwanted.isdisjoint(held := self._ids(name))}
        theirs = {name: held for name in self._theirs if doomed and not doomed.isdisjoint(held := self._ids(name))}
        loose = {oid: path for oid in unwanted if (path := self._repository.objects_dir / oid[:2] / oid[2:]).exists()}
        gone = unwanted.intersection([*loose, *(oid for held in (ours | theirs).values() for oid in held)])
        with self._without_graph() if gone else nullcontext():
            if ours or theirs:
                kept = dict.fromkeys(oid for held in ours.values() for oid in held if oid not in unwanted)
                self._shelf.replace(list(ours), id_lines(kept))
            for name, held in theirs.items():
                self._rewrite(name, [oid for oid in held if oid not in unwanted])
            for path in loose.values():
                path.unlink(missing_ok=True)
        if not self._shelf.sweep(_WRITE_SECONDS):  # A write that was killed may hold the same bytes.
            raise StorageError("Another process is stuck in a write", "End it, and run `git+ gc` to finish erasing.")
        return gone

    def replace_ours(self, kept: Iterable[str]) -> None:
        """Remove all that our packs hold but `kept`."""
        with self._without_graph():
            self._shelf.replace(list(self._ours), id_lines(kept))

    @contextmanager
    def _without_graph(self) -> Iterator[None]:
        """`git fsck` fails if a commit graph names a commit that is gone."""
        graphs = list(self._repository.objects_dir.glob("info/commit-graph*"))
        for graph in graphs:
            discard(graph)
        yield
        if graphs:
            self._repository.ask("commit-graph", "write", "--reachable", "--no-progress")

    def _ids(self, name: str) -> list[str]:
        with suppress(FileNotFoundError):
            return self._shelf.ids(name).decode().split()
        return []

    def _rewrite(self, name: str, kept: list[str]) -> None:
        """Replace a pack of the user's with one that keeps its marks and its age."""
        old = self._folder / name
        age = old.with_suffix(".pack").stat().st_mtime
        if kept:
            command = ("-c", "core.fsync=pack,pack-metadata", "pack-objects", "--quiet", "--delta-base-offset")
            for checksum in self._repository.git(*command, str(self._folder / "pack"), stdin=id_lines(kept)).split():
                new = self._folder / f"pack-{checksum.decode()}"
                os.utime(new.with_suffix(".pack"), (age, age))
                for mark in (".keep", ".promisor"):
                    with suppress(FileNotFoundError):
                        shutil.copyfile(old.with_suffix(mark), new.with_suffix(mark))
        for part in sorted(self._folder.glob(f"{name}.*"), key=lambda part: part.suffix != ".idx"):
            part.unlink()
