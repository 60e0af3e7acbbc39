"""Reads the files of commits and snapshots as `Text`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Self

from gitplus.git.reader import Objects
from gitplus.git.repository import Repository
from gitplus.links import changes
from gitplus.links.changes import Change, Entry
from gitplus.links.text import MAX_BYTES, Text


class Files:
    """The files of one repository."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._objects = Objects(repository, MAX_BYTES)
        self.text = lru_cache(64)(self._text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._objects.__exit__()

    def change(self, entry: Entry) -> Change:
        path, old, new = entry
        return Change(path, self.text(old), self.text(new))

    def blobs(self, wanted: Sequence[tuple[str, bytes]]) -> list[str]:
        """The hex id of each path in its commit. It is empty where there is no such file."""
        asked = [b"%b:%b" % (commit.encode(), b"/" if b"\n" in path else path) for commit, path in wanted]
        check = ("cat-file", "--buffer", "--batch-check=%(objectname) %(objecttype)")
        answers = self.repository.git(*check, stdin=b"\n".join(asked) + b"\n").split(b"\n")[:-1] if asked else []
        return [answer[:-5].decode() if answer.endswith(b" blob") else "" for answer in answers]

    def between(self, before: str, after: str) -> list[Entry]:
        """What differs between two trees."""
        return changes.parse(self.repository.git("diff-tree", *changes.RAW, before, after)).get("", [])

    def in_commits(self, commits: Iterable[str]) -> Mapping[str, list[Entry]]:
        """What each commit changes. A merge changes nothing."""
        asked = "".join(f"{commit}\n" for commit in commits).encode()
        return changes.parse(self.repository.git("diff-tree", *changes.RAW, "--root", "--stdin", stdin=asked))

    def _text(self, oid: str) -> Text:
        return Text(self._objects.get(oid, b"blob") if oid else b"", oid)
