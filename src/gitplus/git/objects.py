"""The bytes of Git's commits and trees."""

import hashlib
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from gitplus.git.repository import Repository

_NOT_IN_IDENTITY = re.compile(r"[<>\x00-\x1f]")
_ID = rb"[0-9a-fA-F]{40}(?:[0-9a-fA-F]{24})?"
_TREE_AND_PARENTS = re.compile(rb"tree %b\n(?:parent %b\n)*" % (_ID, _ID)).match


class Commit(NamedTuple):
    """What a reader needs of a commit, as hex ids."""

    tree: str
    parents: tuple[str, ...]


def object_id(object_format: str, kind: bytes, data: bytes) -> str:
    """The hex id that Git gives these bytes."""
    return hashlib.new(object_format, b"%b %d\0%b" % (kind, len(data), data)).hexdigest()


def parse_commit(data: bytes) -> Commit:
    """The tree and parents, which Git always writes first. What is no commit has neither."""
    words = start[0].decode().lower().split() if (start := _TREE_AND_PARENTS(data)) else ["tree", ""]
    return Commit(words[1], tuple(words[3::2]))


def parse_tree(data: bytes, id_size: int) -> dict[bytes, str]:
    """Entry names and their hex ids. An entry that is cut off is left out."""
    entries = {}
    start = 0
    while 0 < (end := data.find(b"\0", start)) < len(data) - id_size:
        name = data[start:end].partition(b" ")[2]
        start = end + 1 + id_size
        entries[name] = data[end + 1 : start].hex()
    return entries


def id_lines(oids: Iterable[str]) -> bytes:
    """Hex ids, one a line, as Git reads them from standard input."""
    return "".join(f"{oid}\n" for oid in oids).encode()


def identity(repository: Repository) -> bytes:
    """`Name <email>` as the user gave it to Git. Git's own guess would store their login and host name."""

    def first(part: str, default: str) -> str:
        given = (
            repository.env.get(f"GIT_COMMITTER_{part.upper()}"),
            repository.setting(f"committer.{part}"),
            repository.setting(f"user.{part}"),
        )
        return next(filter(None, (_NOT_IN_IDENTITY.sub("", value or "").strip() for value in given)), default)

    return os.fsencode(f"{first('name', 'git+')} <{first('email', 'git-plus@localhost')}>")
