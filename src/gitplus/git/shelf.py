"""Our packs in a repository's object store: installed durably, marked `.keep`, and merged by us.

The mark keeps them from counting towards the user's automatic `git gc`, and from being pruned before their ref
has moved. We never touch a pack that lacks our mark.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from gitplus.git.files import locks, sync_folder, write_durably
from gitplus.git.pack import Pack, indexed_ids
from gitplus.git.repository import Repository
from gitplus.git.staging import Staging, discard

MARK = b"gitplus\n"
_PARTS = (".idx", ".pack", ".rev", ".bitmap", ".keep")  # In the order of removal: Git finds a pack by its index.
_PACK_SETTINGS = ("-c", "core.fsync=pack,pack-metadata", "-c", "pack.indexVersion=2", "-c", "pack.packSizeLimit=0")


class Tier(NamedTuple):
    """Packs of these sizes are merged once `crowd` of them have gathered. No tier waits for another."""

    lock: str
    sizes: range
    crowd: int


SMALL = Tier("lock", range(2**20), 16)
LARGE = Tier("lock-large", range(2**20, 64 * 2**20), 4)
"""A still larger pack is left alone, which bounds the time and memory of a merge."""


class Shelf:
    """The packs that Git+ wrote to one repository."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._folder = repository.objects_dir / "pack"
        self._staging = Staging(repository)
        self._sizes: dict[str, int | None] = {}

    def install(self, pack: Pack) -> None:
        """Make the pack's objects durable and visible to every reader."""
        name, data, index = pack.finish()
        with self._staging.draft() as draft:
            write_durably({f"{draft}.pack": data, f"{draft}.idx": index})
            self._publish(draft, name)

    def adopt(self, folder: Path) -> None:
        """Make the packs that Git wrote to `folder`, on the same file system, ours."""
        with self._staging.draft():
            for index in list(folder.glob("pack-*.idx")):
                self._publish(f"{folder}/{index.stem}", index.stem)

    def packs(self) -> dict[str, int]:
        """The names and sizes of our packs."""
        names = (name.removesuffix(".keep") for name in os.listdir(self._folder) if name.endswith(".keep"))
        known = self._sizes
        self._sizes = found = {name: known.get(name) or self._size_if_ours(name) for name in names}
        return {name: size for name, size in found.items() if size}

    def ids(self, name: str) -> bytes:
        """The ids of a pack's objects, one a line."""
        return indexed_ids((self._folder / f"{name}.idx").read_bytes(), self._repository.object_format)

    def merge(self, *tiers: Tier, patience: float = 0) -> None:
        """Merge the smallest packs, leaving those that dwarf the rest, so each object is copied O(log n) times."""
        for tier in tiers or (SMALL, LARGE):
            with self.exclusively(patience, tier) as alone:
                packs = sorted((size, name) for name, size in self.packs().items() if size in tier.sizes)
                if alone and len(packs) >= tier.crowd:
                    while len(packs) > tier.crowd // 2 and 2 * packs[-1][0] > sum(size for size, _ in packs[:-1]):
                        packs.pop()
                    names = [name for _, name in packs]
                    self.replace(names, b"".join(map(self.ids, names)))

    @contextmanager
    def exclusively(self, patience: float, *tiers: Tier) -> Iterator[bool]:
        """Keep other processes from removing packs. Yields whether that worked; writers are never held up."""
        with locks([self._staging.folder / tier.lock for tier in tiers or (SMALL, LARGE)], patience) as alone:
            yield alone

    def replace(self, names: list[str], ids: bytes) -> None:
        """Replace packs with one that holds `ids`. Call it inside `exclusively`."""
        with self._staging.draft() as draft:
            kept = self._repack(Path(draft), ids) if ids else None
            # Like `git repack`, drop a multi-pack index before the packs that it names.
            for stale in sorted(self._folder.glob("multi-pack-index*")):
                discard(stale)
            for name in set(names) - {kept}:
                self._remove(name)

    def sweep(self, patience: float = 0) -> bool:
        """Remove what killed writers left half done. Returns False if live ones made that impossible to tell."""
        if not (suspects := self._unfinished()):
            return True
        with self._staging.idle(patience) as idle:
            left = suspects & self._unfinished()
            for path in left if idle else ():
                self._remove(path.stem) if path.parent == self._folder else discard(path)
        return idle or not left

    def _unfinished(self) -> set[Path]:
        present = set(os.listdir(self._folder))
        marked = (name.removesuffix(".keep") for name in present if name.endswith(".keep"))
        halves = (name for name in marked if f"{name}.idx" not in present and self._is_ours(name))
        return self._staging.drafts() | {self._folder / f"{name}.keep" for name in halves}

    def _repack(self, stage: Path, ids: bytes) -> str:
        """Git gets an object store of its own, or a failure would leave its temporary files in the user's."""
        (stage / "info").mkdir(parents=True)
        (stage / "info/alternates").write_text("../..\n")
        command = ("pack-objects", "--quiet", "--delta-base-offset", "--window=4", "--threads=1", f"{stage}/pack")
        checksum = self._repository.git(*_PACK_SETTINGS, *command, stdin=ids, env={"GIT_OBJECT_DIRECTORY": str(stage)})
        name = f"pack-{checksum.decode().strip()}"
        self._publish(f"{stage}/{name}", name)
        discard(stage)
        return name

    def _publish(self, draft: str, name: str) -> None:
        with open(f"{draft}.keep", "wb", buffering=0) as mark:
            mark.write(MARK)
        if not self._folder.is_dir():
            self._folder.mkdir(exist_ok=True)
        for suffix in (".keep", ".pack", ".idx"):
            os.rename(draft + suffix, f"{self._folder}/{name}{suffix}")
        sync_folder(self._folder)

    def _is_ours(self, name: str) -> bool:
        with suppress(FileNotFoundError), open(f"{self._folder}/{name}.keep", "rb", buffering=0) as mark:
            return mark.read(len(MARK) + 1) == MARK
        return False

    def _size_if_ours(self, name: str) -> int | None:
        with suppress(FileNotFoundError):
            if self._is_ours(name) and os.path.exists(f"{self._folder}/{name}.idx"):
                return os.path.getsize(f"{self._folder}/{name}.pack")
        return None

    def _remove(self, name: str) -> None:
        for suffix in _PARTS:
            with suppress(FileNotFoundError):
                os.unlink(f"{self._folder}/{name}{suffix}")
