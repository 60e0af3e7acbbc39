"""The user's commits, as far as links need them."""

from collections.abc import Sequence
from typing import NamedTuple

from gitplus.git.repository import Repository
from gitplus.links.trailer import session_in


class Commit(NamedTuple):
    """`second` is when it was committed."""

    oid: str
    parents: list[str]
    second: int
    author: str
    message: str

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0]

    @property
    def trailers(self) -> list[str]:
        """The sessions that its message names."""
        return list(dict.fromkeys(filter(None, map(session_in, self.message.split("\n")))))


def listed(checkout: Repository, revisions: Sequence[str], *options: str) -> list[Commit]:
    """The commits that `git rev-list` selects. Raises StorageError for a revision that names nothing."""
    if not revisions:
        return []
    asked = ("rev-list", "--no-commit-header", "--encoding=UTF-8", "--format=%x00%H %ct %P%n%an%n%B", *options)
    stdin = "".join(f"{revision}\n" for revision in revisions).encode(errors="surrogateescape")
    found = []
    for entry in checkout.git(*asked, "--stdin", stdin=stdin).decode(errors="replace").split("\0")[1:]:
        head, author, message = entry.split("\n", 2)
        oid, second, *parents = head.split(" ")
        found.append(Commit(oid, list(filter(None, parents)), int(second or 0), author, message))
    return found
