"""Our packs in a repository's object store: installed durably, marked `.keep`, and merged by us.

The mark keeps them from counting towards the user's automatic `git gc`, and from being pruned before their ref
has moved. We never touch a pack that lacks our mark.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gitplus.git.files import locks, sync_folder, write_durably
from gitplus.git.pack import Pack, indexed_ids
from gitplus.git.repository import Repository

MARK = b"gitplus\n"
MERGE_AT = 16
"""This many small packs are merged into one."""
_FULL_BYTES = 64 * 2**20  # A pack this large is left alone, which bounds the time and memory of a merge.
_ABANDONED_SECONDS = 3600
_PARTS = (".idx", ".pack", ".rev", ".bitmap", ".keep")  # In the order of removal: Git finds a pack by its index.


class Shelf:
    """The packs that Git+ wrote to one repository."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._folder = repository.objects_dir / "pack"
        self._staging = repository.objects_dir / "gitplus-staging"  # `git prune` would remove a `tmp_` name.
        self._ours: dict[str, int | None] = {}

    def install(self, pack: Pack) -> None:
        """Make the pack's objects durable and visible to every reader."""
        name, data, index = pack.finish()
        with self._stage() as stage:
            write_durably(stage / f"{name}.pack", data)
            write_durably(stage / f"{name}.idx", index)
            self._publish(stage, name)

    def adopt(self, folder: Path) -> None:
        """Make the packs that Git wrote to `folder`, on the same file system, ours."""
        self._folder.mkdir(exist_ok=True)
        for index in list(folder.glob("pack-*.idx")):
            self._publish(folder, index.stem)

    def unfinished(self) -> set[Path]:
        """The stages and packs of writes that are under way, or were killed."""
        marks = (mark for mark in self._folder.glob("*.keep") if not mark.with_suffix(".idx").exists())
        halves = (mark.with_suffix(".pack") for mark in marks if mark.with_suffix(".pack").exists())
        ours = {pack for pack in halves if pack.with_suffix(".keep").read_bytes() == MARK}
        return ours | {stage for stage in self._staging.glob("*") if stage.is_dir()}

    def packs(self) -> dict[str, int]:
        """The names and sizes of our packs."""
        names = (name.removesuffix(".keep") for name in os.listdir(self._folder) if name.endswith(".keep"))
        known = self._ours
        self._ours = found = {name: known.get(name) or self._size_if_ours(name) for name in names}
        return {name: size for name, size in found.items() if size}

    def backlog(self) -> int:
        """How many packs are waiting to be merged."""
        return sum(size < _FULL_BYTES for size in self.packs().values())

    def merge(self, patience: float = 0) -> None:
        """Merge the smallest packs, leaving those that dwarf the rest, so each object is copied O(log n) times."""
        with self.exclusively(patience) as alone:
            if not alone or self.backlog() < MERGE_AT:
                return
            small = sorted((size, name) for name, size in self.packs().items() if size < _FULL_BYTES)
            while len(small) > MERGE_AT // 2 and 2 * small[-1][0] > sum(size for size, _ in small[:-1]):
                small.pop()
            names = [name for _, name in small]
            self.replace(names, b"".join(map(self.ids, names)))
            self._sweep()

    @contextmanager
    def exclusively(self, patience: float) -> Iterator[bool]:
        """Keep other processes from removing packs. Yields whether that worked; writers are never held up."""
        with locks([self._staging / "lock"], patience) as alone:
            yield alone

    def ids(self, name: str) -> bytes:
        """The ids of a pack's objects, one a line."""
        id_size = 32 if self._repository.object_format == "sha256" else 20
        return indexed_ids((self._folder / f"{name}.idx").read_bytes(), id_size)

    def replace(self, names: list[str], ids: bytes) -> None:
        """Replace packs with one that holds `ids`. Call it inside `exclusively`."""
        kept = []
        if ids:
            with self._stage() as stage:
                settings = ("-c", "core.fsync=pack,pack-metadata", "-c", "pack.indexVersion=2")
                options = ("--quiet", "--delta-base-offset", "--window=4", "--threads=1")
                written = self._repository.git(*settings, "pack-objects", *options, str(stage / "pack"), stdin=ids)
                kept = [f"pack-{checksum}" for checksum in written.decode().split()]
                for name in kept:
                    self._publish(stage, name)
        # Like `git repack`, drop a multi-pack index before the packs that it names.
        for stale in (*self._folder.glob("multi-pack-index"), *self._folder.glob("multi-pack-index-*")):
            stale.unlink(missing_ok=True)
        shutil.rmtree(self._folder / "multi-pack-index.d", ignore_errors=True)
        for name in set(names).difference(kept):
            self._remove(name)

    @contextmanager
    def _stage(self) -> Iterator[Path]:
        stage = self._staging / os.urandom(8).hex()
        stage.mkdir(parents=True)
        try:
            yield stage
        except BaseException:
            shutil.rmtree(stage, ignore_errors=True)
            raise
        for leftover in os.listdir(stage):
            os.unlink(stage / leftover)
        stage.rmdir()

    def _publish(self, stage: Path, name: str) -> None:
        (stage / f"{name}.keep").write_bytes(MARK)
        for suffix in (".keep", ".pack", ".idx"):
            os.rename(f"{stage}/{name}{suffix}", f"{self._folder}/{name}{suffix}")
        sync_folder(self._folder)

    def _size_if_ours(self, name: str) -> int | None:
        with suppress(FileNotFoundError):
            if (self._folder / f"{name}.keep").read_bytes() == MARK and (self._folder / f"{name}.idx").exists():
                return (self._folder / f"{name}.pack").stat().st_size
        return None

    def _remove(self, name: str) -> None:
        for suffix in _PARTS:
            (self._folder / f"{name}{suffix}").unlink(missing_ok=True)

    def _sweep(self) -> None:
        """Remove what killed writers left half done."""
        cutoff = time.time() - _ABANDONED_SECONDS
        with suppress(FileNotFoundError):
            for stage in self._staging.iterdir():
                if stage.is_dir() and stage.stat().st_mtime < cutoff:
                    shutil.rmtree(stage, ignore_errors=True)
            for mark in self._folder.glob("*.keep"):
                whole = mark.with_suffix(".idx").exists()
                if not whole and mark.stat().st_mtime < cutoff and mark.read_bytes() == MARK:
                    self._remove(mark.stem)
