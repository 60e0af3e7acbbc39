"""The work tree as a Git tree in the private store. The user's index is copied, and never written or locked."""

import os
import shutil
import stat
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple, Self

from gitplus.context import caps
from gitplus.context.private import PrivateStore
from gitplus.context.trees import GITLINK
from gitplus.errors import StorageError
from gitplus.git import revisions

STAND_IN = b"git+ omitted this file: "
_SETTINGS = (
    "core.hooksPath=/dev/null",  # Writing an index would fire the user's post-index-change hook.
    "core.splitIndex=false",  # Its shared half would land in the user's Git directory.
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.looseCompression=1",
    "index.skipHash=true",
)
_OPTIONS = [word for setting in _SETTINGS for word in ("-c", setting)]
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty")


class Snapshot(NamedTuple):
    """`omitted` counts the changed files whose content is not in the tree."""

    tree: str
    omitted: int = 0


class Snapshots:
    """Takes snapshots of one work tree. Each costs a `git status`, and the hashing of what changed since the last."""

    def __init__(self, store: PrivateStore, *, untracked: bool = True) -> None:
        """Notes the user's index and the time at once, so that `first` can be slow."""
        if store.checkout.work_tree is None:
            raise StorageError("A bare repository has no work tree")
        self.store = store
        self._status = (*_STATUS, "--untracked-files=all" if untracked else "--untracked-files=no")
        self._root = os.fsencode(store.checkout.work_tree) + b"/"
        self._cleanup = ExitStack()
        scratch = self._cleanup.enter_context(store.scratch())
        self._index = Path(scratch, "index")
        self._theirs = store.checkout.worktree_git_dir / "index"
        self._began = os.stat(scratch).st_ctime_ns  # The file system's clock, which lags the process's.
        self._stand_ins: dict[bytes, bytes] = {}
        self._tree: str | None = None
        self._seed()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def first(self, moment: int | None = None) -> Snapshot:
        """The work tree as it was at `moment`, or when this object was made. What changed later reads as staged."""
        snapshot = self._take(moment or self._began)
        self.changes(revisions.peel(self.store.checkout, "HEAD", "tree"), snapshot.tree)
        return snapshot

    def take(self) -> Snapshot:
        """The work tree as it is."""
        if self._mark() != self._seeded:
            self._seed()
        try:
            return self._take(None)
        except StorageError:  # Most likely a file changed as Git read it.
            self._seed()
            return self._take(None)

    def changes(self, before: str | None, after: str) -> list[bytes]:
        """The paths that differ between two trees. Both sides are kept, whatever becomes of the user's history."""
        git = self.store.repository.git
        before = before or git("hash-object", "-t", "tree", "--stdin").decode().strip()
        if before == after:
            return []
        words = git("diff-tree", "-r", "-t", "-z", before, after).split(b"\0")
        paths, oids = [], [before, after]
        for entry, path in zip(words[:-1:2], words[1::2], strict=True):
            fields = entry[1:].split()
            sides = [(mode, oid) for mode, oid in zip(fields[:2], fields[2:4], strict=True) if int(mode)]
            oids += [oid.decode() for mode, oid in sides if mode != GITLINK]
            if any(mode != b"040000" for mode, _ in sides):
                paths.append(path)
        self.store.keep(oids[: 4 * caps.MAX_PATHS])
        return paths

    def changed_at(self, path: bytes) -> int:
        """When a path last changed, in nanoseconds. For one that is gone, when its folder did."""
        while path:
            with suppress(OSError):
                return os.lstat(self._root + path).st_ctime_ns
            path = path.rpartition(b"/")[0]
        return os.stat(self._root).st_ctime_ns

    def _take(self, moment: int | None) -> Snapshot:
        gone, edited, new = self._scan()
        if self._tree and any(path.rpartition(b"/")[2] == b".gitignore" for path in (*gone, *edited, *new)):
            self._seed()  # Files that we took as new may be ignored now.
            gone, edited, new = self._scan()
        chosen = [*caps.uncrowded(edited), *caps.uncrowded(new)]
        omitted = len(edited) + len(new) - len(chosen)
        if moment:
            gone, chosen = ([path for path in paths if self.changed_at(path) < moment] for paths in (gone, chosen))
        whole, stand_ins = self._sort(chosen)
        placed = self._stand_ins if self._tree else {}
        entries = [b"0 %s\t%s\0" % (self._null, path) for path in gone]
        for path, text in stand_ins.items():
            if placed.get(path) != text:
                entries.append(b"100644 %s\t%s\0" % (self.store.write(text).encode(), path))
        if entries:
            self._git("update-index", "-z", "--index-info", stdin=b"".join(entries))
        if whole:
            self._git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=b"\0".join(whole))
        if entries or whole or not self._tree:
            self._tree = self._git("write-tree", "--missing-ok").decode().strip()
        self._stand_ins = stand_ins
        return Snapshot(self._tree, omitted + len(stand_ins))

    def _scan(self) -> tuple[list[bytes], list[bytes], list[bytes]]:
        """The paths that are gone, edited and new. Only the first scan of a copy pays to refresh it."""
        gone, edited, new = [], [], []
        for entry in self._git(*["--no-optional-locks"] * bool(self._tree), *self._status).split(b"\0")[:-1]:
            state, path = entry[:2], entry[3:]
            if state == b"??":
                new += [] if path.endswith(b"/") else [path]  # A folder here is another repository.
            elif state[1:] == b"D" and b"U" not in state:
                gone.append(path)
            elif state[1:] != b" ":
                edited.append(path)
        return gone, edited, new

    def _sort(self, paths: list[bytes]) -> tuple[list[bytes], dict[bytes, bytes]]:
        """The paths to store whole, and the text that stands in for each of the others."""
        sizes, texts, stand_ins = {}, {}, {}
        for path in paths:
            try:
                info = os.lstat(self._root + path)
            except OSError:
                sizes[path] = 0
                continue
            texts[path] = STAND_IN + b"%d bytes, modified at %d\n" % (info.st_size, info.st_mtime_ns)
            is_file = stat.S_ISREG(info.st_mode) and os.access(self._root + path, os.R_OK)
            storable = is_file or stat.S_ISLNK(info.st_mode) or stat.S_ISDIR(info.st_mode)
            if storable and self._stand_ins.get(path) != texts[path]:
                sizes[path] = info.st_size
            else:
                stand_ins[path] = texts[path]
        stand_ins |= {path: texts[path] for path in caps.oversized(sizes) if path in texts}
        return [path for path in sizes if path not in stand_ins], stand_ins

    def _seed(self) -> None:
        """Start again from the user's index. Its time of writing must be kept, for Git to trust the right entries."""
        self._seeded, self._tree = self._mark(), None
        self._index.with_suffix(".lock").unlink(missing_ok=True)  # Git dies if a file shrinks as it is read.
        try:
            shutil.copy2(self._theirs, self._index)
        except FileNotFoundError:
            self._index.unlink(missing_ok=True)

    def _mark(self) -> list[tuple[int, int]]:
        """Changes when the user stages something or excludes it."""
        files = (self._theirs, self.store.checkout.git_dir / "info" / "exclude")
        return [(info.st_ino, info.st_mtime_ns) for path in files if path.exists() and (info := path.stat())]

    @property
    def _null(self) -> bytes:
        return b"0" * (40 if self.store.checkout.object_format == "sha1" else 64)

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return self.store.in_checkout(*_OPTIONS, *arguments, stdin=stdin, env={"GIT_INDEX_FILE": str(self._index)})
