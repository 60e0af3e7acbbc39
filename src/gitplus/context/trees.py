"""Follows paths through trees, in any of several object stores, and trusts no object that does not hash to its id."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self

from gitplus.errors import GitPlusError
from gitplus.git.objects import object_id, parse_commit
from gitplus.git.reader import Objects
from gitplus.git.repository import Repository
from gitplus.records import ids
from gitplus.records.context_pack import Item, View, raw_path, spell_path
from gitplus.records.context_render import MAX_RENDER_BYTES

FOLDER, SYMLINK, GITLINK = b"40000", b"120000", b"160000"


class Absent(GitPlusError):
    """An object is in none of the stores."""


class Mismatch(GitPlusError):
    """An object is not what it is said to be."""


class Entry(NamedTuple):
    mode: bytes
    oid: str


def parse_listing(tree: bytes, id_size: int) -> dict[bytes, Entry]:
    """A tree's entries by name, as far as it is well formed."""
    found = re.findall(rb"(?s)0*+(\d++) ([^\0]*+)\0(.{%d})|.+" % id_size, tree)
    return {name: Entry(mode, raw.hex()) for mode, name, raw in found if mode}


class Trees:
    """`visited` collects the hex ids of the objects that were read: all that it takes to repeat the same checks."""

    def __init__(self, *repositories: Repository) -> None:
        distinct = {repository.objects_dir: repository for repository in repositories}
        self.visited: set[str] = set()
        self._format = repositories[0].object_format
        self._stores = [Objects(repository, MAX_RENDER_BYTES) for repository in distinct.values()]
        self._listings: dict[str, dict[bytes, Entry]] = {}
        self._sizes: dict[str, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for store in self._stores:
            store.__exit__()

    def read(self, name: str, kind: bytes) -> bytes:
        """An object's bytes. Raises Absent or Mismatch."""
        oid = ids.bare(name)
        data = next((data for store in self._stores if (data := store.get(oid, kind)) is not None), None)
        if data is None:
            raise Absent(f"The {kind.decode()} {oid[:12]} is not here")
        if object_id(self._format, kind, data) != oid:
            raise Mismatch(f"The {kind.decode()} {oid[:12]} does not hash to its id")
        self.visited.add(oid)
        return data

    def read_ahead(self, names: Iterable[str]) -> None:
        """Say which objects are about to be read."""
        self._stores[0].read_ahead(map(ids.bare, names))

    def of_commit(self, commit: str) -> str:
        """The qualified id of a commit's tree."""
        tree = parse_commit(self.read(commit, b"commit")).tree
        self.visited.remove(ids.bare(commit))
        return ids.qualify(tree)

    def listing(self, tree: str) -> dict[bytes, Entry]:
        """A tree's entries by name."""
        oid = ids.bare(tree)
        if oid not in self._listings:
            self._listings[oid] = parse_listing(self.read(oid, b"tree"), len(oid) // 2)
        return self._listings[oid]

    def locate(self, tree: str, path: bytes) -> Entry | None:
        """What is at `path`. A symbolic link is never followed."""
        entry: Entry | None = Entry(FOLDER, tree)
        for name in path.split(b"/"):
            entry = self.listing(entry.oid).get(name) if entry and entry.mode == FOLDER else None
        return entry

    def item(self, tree: str, path: bytes) -> Item | None:
        """The whole file, or the submodule, that is at `path`."""
        entry = self.locate(tree, path)
        if entry is None or entry.mode == FOLDER:
            return None
        if entry.mode == GITLINK:
            return Item("gitlink", spell_path(path), commit=ids.qualify(entry.oid))
        return Item("blob", spell_path(path), ids.qualify(entry.oid))

    def check(self, view: View, item: Item) -> None:
        """Raises Mismatch unless the item is at its path, with its range inside it."""
        entry = self.locate(item.tree or view.tree, raw_path(item.path))
        if entry is None or entry.mode == FOLDER:
            raise Mismatch(f"The view has no file {item.path}")
        if ids.qualify(entry.oid) != (item.commit if entry.mode == GITLINK else item.blob):
            raise Mismatch(f"The view has another version of {item.path}")
        if item.range:
            if entry.oid not in self._sizes:
                self._sizes[entry.oid] = len(self.read(entry.oid, b"blob"))
            if item.range[1] > self._sizes[entry.oid]:
                raise Mismatch(f"The range ends after {item.path} does")
        if item.blob:
            self.visited.add(entry.oid)
