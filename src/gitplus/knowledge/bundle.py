"""The files of a bundle, on disk or in a tree. A symbolic link is never followed."""

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gitplus.errors import BadInput
from gitplus.git.reader import Objects
from gitplus.git.repository import Repository
from gitplus.knowledge.concepts import BUNDLE, MAX_BYTES, is_concept
from gitplus.records import ids


class File(NamedTuple):
    """`id` is the path in the bundle without `.md`, and `path` is that in the repository."""

    id: str
    path: str
    data: bytes


def folder_of(checkout: Repository, given: str | None) -> str:
    """The bundle's path from the top of the repository."""
    folder = posixpath.normpath(given or checkout.setting("gitplus.knowledge") or BUNDLE)
    if folder.startswith("/") and checkout.work_tree:
        folder = os.path.relpath(os.path.realpath(folder), checkout.work_tree)
    if folder.startswith("/") or folder.split("/")[0] in (".", ".."):
        raise BadInput(f"The bundle {folder} is no folder inside the repository", f"Give one such as {BUNDLE}.")
    return folder


def on_disk(work_tree: Path, folder: str) -> Iterator[File]:
    """The Concepts in a work tree, whether or not Git tracks them."""
    root = work_tree / folder
    for path in sorted(root.rglob("*")):
        if is_concept(path.name) and path.is_file() and path.resolve() == path:
            with path.open("rb") as file:
                yield _file(folder, path.relative_to(work_tree).as_posix(), file.read(MAX_BYTES + 1))


def in_tree(repository: Repository, tree: str, folder: str) -> Iterator[File]:
    """The Concepts in a tree. One whose blob is not here has no bytes."""
    listing = repository.git("--literal-pathspecs", "ls-tree", "-r", "-l", "-z", ids.bare(tree), "--", f"{folder}/")
    with Objects(repository, MAX_BYTES) as objects:
        for entry in os.fsdecode(listing).split("\0")[:-1]:
            described, _, path = entry.partition("\t")
            mode, _, oid, size = described.split()
            if mode.startswith("100") and is_concept(path):
                oversized = size.isdecimal() and int(size) > MAX_BYTES
                yield _file(folder, path, bytes(MAX_BYTES + 1) if oversized else objects.get(oid, b"blob") or b"")


def _file(folder: str, path: str, data: bytes) -> File:
    spelled = os.fsencode(path).decode(errors="replace")
    return File(spelled[len(folder) + 1 : -len(".md")], spelled, data)
