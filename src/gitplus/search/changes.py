"""The paths that commits and workspace transitions changed, as far as their objects are here."""

import re
from collections.abc import Collection
from contextlib import suppress

from gitplus.context.caps import MAX_PATHS
from gitplus.errors import StorageError
from gitplus.git.reader import kinds
from gitplus.git.repository import Repository
from gitplus.records.context_pack import spell_path

Change = tuple[str, ...]
"""The hex id of a commit, or those of two trees."""

_PIECE = re.compile(rb":[^\0]*\0([^\0]*)\0|([0-9a-f ]+)[\0\n]")
_HEX = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}").fullmatch


def changed_paths(repository: Repository, changes: Collection[Change]) -> tuple[dict[Change, list[str]], set[str]]:
    """At most MAX_PATHS for each change, and the objects that are not here."""
    named = {oid for change in changes for oid in change if _HEX(oid)}
    here = kinds(repository, named)
    readable = [c for c in changes if all(here.get(oid) == ("commit" if len(c) == 1 else "tree") for oid in c)]
    found: dict[Change, list[str]] = {}
    paths: list[str] = []
    asked = "".join(" ".join(change) + "\n" for change in readable).encode()
    with suppress(StorageError):  # A partial clone has commits without their trees.
        listing = repository.git("diff-tree", "--stdin", "--root", "-r", "-z", stdin=asked) if asked else b""
        for path, heading in _PIECE.findall(listing):
            if heading:
                found[tuple(heading.decode().split())] = paths = []
            elif len(paths) < MAX_PATHS:
                paths.append(spell_path(path))
    return found, named - here.keys()
