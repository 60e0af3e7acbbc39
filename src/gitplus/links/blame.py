"""The commit that last wrote each line of a file, as `git blame` has it. Changes of white space are seen through."""

import codecs
import os
from typing import NamedTuple

from gitplus.errors import BadInput, StorageError
from gitplus.git.repository import Repository


class Origin(NamedTuple):
    """A file in the commit that wrote some lines, which is empty for uncommitted ones, and the version before it."""

    commit: str
    path: bytes
    previous: tuple[str, bytes] | None


class Blamed(NamedTuple):
    """`was` is the line's number in its origin."""

    number: int
    text: bytes
    origin: Origin
    was: int


def blame(checkout: Repository, path: bytes, revision: str | None, span: tuple[int, int] | None) -> list[Blamed]:
    """The lines of a file at a revision, or else in the work tree."""
    lines = ["-L", "{},{}".format(*span)] if span else []
    asked = ("blame", "--porcelain", "--root", "-w", "--no-textconv", *lines, *filter(None, [revision]))
    try:
        return _parse(checkout.git(*asked, "--", os.fsdecode(path)))
    except StorageError as error:
        is_new = "no such path" in error.problem or "no such ref" in error.problem
        if revision or not is_new or not (data := on_disk(checkout, path)):
            raise BadInput(error.problem[:1].upper() + error.problem[1:]) from None
    texts = data.removesuffix(b"\n").split(b"\n")
    every = [Blamed(number, text, Origin("", path, None), number) for number, text in enumerate(texts, 1)]
    if span and span[0] > len(every):
        raise BadInput(f"File {os.fsdecode(path)} has only {len(every):,} lines")
    return every[span[0] - 1 : span[1]] if span else every


def on_disk(checkout: Repository, path: bytes) -> bytes | None:
    """What a snapshot would take a file in the work tree to hold."""
    file = checkout.work_tree / os.fsdecode(path) if checkout.work_tree else None
    if file and file.is_symlink():
        return os.fsencode(os.readlink(file))
    return file.read_bytes() if file and file.is_file() else None


def _parse(porcelain: bytes) -> list[Blamed]:
    found: list[Blamed] = []
    origins: dict[bytes, Origin] = {}
    head: list[bytes] = []
    previous = None
    for row in porcelain.split(b"\n")[:-1]:
        key, _, value = row.partition(b" ")
        if row.startswith(b"\t"):
            found.append(Blamed(int(head[2]), row[1:], origins[head[0]], int(head[1])))
            head, previous = [], None
        elif not head:
            head = row.split()
        elif key == b"previous":
            commit, _, name = value.partition(b" ")
            previous = commit.decode(), _unquoted(name)
        elif key == b"filename":
            origins[head[0]] = Origin(head[0].decode() if head[0].strip(b"0") else "", _unquoted(value), previous)
    return found


def _unquoted(name: bytes) -> bytes:
    return codecs.decode(name[1:-1], "unicode_escape").encode("latin-1") if name.startswith(b'"') else name
