"""The files that a conversation may hold: every version that the work tree has been seen in during the run."""

import os
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import lru_cache
from typing import NamedTuple

from gitplus.capture.exposure.lines import Version
from gitplus.capture.exposure.names import Names
from gitplus.context.caps import MAX_PATHS
from gitplus.context.private import MAX_FILE_BYTES, PrivateStore
from gitplus.context.snapshots import Snapshots
from gitplus.context.views import OpenView, on_head
from gitplus.git.reader import Objects
from gitplus.git.repository import Repository
from gitplus.records.context_pack import spell_path

_MAX_VERSIONS = 8
_MAX_HOLDERS = 8
_CACHED_VERSIONS = 256
_SEARCH_EFFORT = 400_000  # Files times lines in one search.
_SEARCH_SECONDS, _SEARCH_SHARE = 5, 0.2  # Searching may take this long, and this share of the run besides.
_GREP = ("grep", "--untracked", "--no-color", "--no-line-number", "--no-column", "-I", "-F", "-o", "-z", "-f", "-")


class _State(NamedTuple):
    """A tree, and the first moment at which the work tree differed from the tree before."""

    tree: str
    since: int


class WorkTree:
    """A `matcher.Library` over snapshots. The first stands for the moment `began`. It is not thread-safe."""

    def __init__(self, checkout: Repository, session: str, began: int) -> None:
        self.deadline = float("inf")
        """No search starts after this monotonic time."""
        self._checkout, self._session = checkout, session
        self._store = PrivateStore(checkout)
        self._cleanup = ExitStack()
        self._snapshots = self._cleanup.enter_context(Snapshots(self._store))
        self._objects = self._cleanup.enter_context(Objects(self._store.repository, MAX_FILE_BYTES))
        self.version = lru_cache(_CACHED_VERSIONS)(self._read)
        self.names = Names(_roots(checkout))
        self._started, self._searched = time.monotonic(), 0.0
        self._checked = began
        self._states = [_State(self._snapshots.first(began).tree, 0)]
        self._current = 0
        self._first = self._listing(self._states[0].tree)
        self._later: defaultdict[str, list[tuple[int, str | None]]] = defaultdict(list)
        self.names.add(self._first)
        self._store.pin(session, [self._states[0].tree])

    def close(self) -> None:
        self._cleanup.close()

    def view_at(self, moment: int) -> OpenView:
        """The work tree when a request was made, even if it has changed since. It becomes the current one."""
        if moment > self._checked:
            self._checked = time.time_ns()
            self._note(self._snapshots.take().tree)
        self._current = max(place for place, state in enumerate(self._states) if state.since <= moment)
        return OpenView(on_head(self._checkout, self._states[self._current].tree), self._store.repository)

    def home_of(self, path: str, blob: str) -> str | None:
        """A tree that has this version of a file, or None if the current one does."""
        if self._blob_at(path, self._current) == blob:
            return None
        return self._states[next(place for place, held in self._history(path) if held == blob)].tree

    @property
    def probes_at_once(self) -> int:
        return max(8, min(256, _SEARCH_EFFORT // max(1, len(self.names))))

    def versions(self, path: str) -> Sequence[Version]:
        earlier = [blob for place, blob in reversed(self._history(path)) if place <= self._current]
        blobs = list(filter(None, dict.fromkeys(earlier)))[:_MAX_VERSIONS]
        return [version for blob in blobs if (version := self.version(path, blob))]

    def search(self, lines: Sequence[str]) -> Mapping[str, list[str] | None] | None:
        """The lines go to Git on its standard input, where no other user can read them."""
        began = time.monotonic()
        if began > self.deadline or self._searched > _SEARCH_SECONDS + _SEARCH_SHARE * (began - self._started):
            return None
        asked = "".join(f"{line}\n" for line in lines).encode(errors="replace")
        with self._checkout.spawn("-c", "submodule.recurse=false", *_GREP) as grep:
            output = grep.communicate(asked)[0]
        self._searched += time.monotonic() - began
        if grep.returncode > 1:
            return None
        holders: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for hit in output.split(b"\n"):
            path, _, line = hit.partition(b"\0")
            holders[line.decode(errors="replace")][spell_path(path)] = None
        return {line: list(paths) if len(paths) <= _MAX_HOLDERS else None for line, paths in holders.items()}

    def _history(self, path: str) -> list[tuple[int, str | None]]:
        return [(0, self._first.get(path)), *self._later.get(path, ())]

    def _blob_at(self, path: str, state: int) -> str | None:
        return next(blob for place, blob in reversed(self._history(path)) if place <= state)

    def _note(self, tree: str) -> None:
        before = self._states[-1]
        if tree == before.tree:
            return
        paths = self._snapshots.changes(before.tree, tree)
        since = min(map(self._snapshots.changed_at, paths[:MAX_PATHS]), default=0)
        self._states.append(_State(tree, max(since, before.since)))
        self._store.pin(self._session, [tree])
        words = self._store.repository.git("diff-tree", "-r", "-z", before.tree, tree).split(b"\0")
        for entry, raw in zip(words[:-1:2], words[1::2], strict=True):
            _, mode, _, blob, _ = entry.decode().split()
            self._later[path := spell_path(raw)].append((len(self._states) - 1, blob if mode[:3] == "100" else None))
            self.names.add([path])

    def _listing(self, tree: str) -> dict[str, str]:
        """The blob of each regular file. Text that is read through a link belongs to the link's target."""
        entries = (
            entry.partition(b"\t") for entry in self._store.repository.git("ls-tree", "-r", "-z", tree).split(b"\0")
        )
        return {spell_path(path): head[12:].decode() for head, _, path in entries if head.startswith(b"100")}

    def _read(self, path: str, blob: str) -> Version | None:
        data = self._objects.get(blob, b"blob")
        return Version(path, blob, data) if data and b"\0" not in data[:8000] else None


def _roots(checkout: Repository) -> list[str]:
    """The work tree's real path, and the one by which the user's shell reached it."""
    roots = [str(checkout.work_tree)]
    with suppress(KeyError, OSError):
        roots.append(os.path.normpath(os.path.join(os.environ["PWD"], os.path.relpath(roots[0]))))
    return [root for root in roots if os.path.realpath(root) == roots[0]]
