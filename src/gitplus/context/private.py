"""The private object store, for uncommitted work.

It is a bare repository inside the Git directory. No ref of the user's repository leads into it, so no push, clone or
bundle carries it, and the user's `git gc` does not know of it. It borrows committed objects from the user's store;
`keep` copies those that must outlive a rewritten history.
"""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from gitplus.git.files import HeldFolder
from gitplus.git.objects import id_lines
from gitplus.git.reader import reachable
from gitplus.git.repository import Repository

FOLDER = "gitplus-private"
MAX_FILE_BYTES = 5 * 2**20
MAX_BYTES_AT_ONCE = 64 * 2**20

_LEEWAY = 3600  # Seconds that a writer has between storing an object and pinning it.
_CONFIG = """[core]
repositoryformatversion = 1
bare = true
[extensions]
objectformat = {}
[gc]
auto = 0
pruneExpire = never
"""


class PrivateStore:
    """`repository` reads both the private and the borrowed objects, and writes only private ones."""

    def __init__(self, checkout: Repository, draft: Path | None = None) -> None:
        """Make the store on first use. A `draft` is one in a scratch folder, whose objects stay only if adopted."""
        self.checkout = checkout
        self.path = (draft or checkout.git_dir) / FOLDER
        self._lender = checkout.git_dir / FOLDER / "objects" if draft else checkout.objects_dir
        self._objects = self.path / "objects"
        self._pins = self.path / "pins"
        if not self.path.exists():
            self._create()
        env = {name: value for name, value in checkout.env.items() if name != "GIT_OBJECT_DIRECTORY"}
        self.repository = replace(
            checkout, git_dir=self.path, worktree_git_dir=self.path, objects_dir=self._objects, work_tree=None, env=env
        )

    def in_checkout(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        """Run Git with the user's work tree, settings and refs, but with every object that it makes kept here."""
        private = {"GIT_OBJECT_DIRECTORY": str(self._objects), **(env or {})}
        return self.checkout.git(*arguments, stdin=stdin, env=private)

    def write(self, data: bytes) -> str:
        """Store a blob, and return its hex id."""
        oid = self.repository.git("hash-object", "-w", "--stdin", stdin=data).decode().strip()
        self.keep([oid])  # Git does not write what it can borrow.
        return oid

    def keep(self, oids: Iterable[str]) -> None:
        """Copy these objects, and not what they lead to, out of the user's store. Those past the caps stay borrowed."""
        borrowed = [oid for oid in dict.fromkeys(oids) if not self._loose(oid).exists()]
        if not borrowed:
            return
        answers = self.repository.git("cat-file", "--batch-check=%(objectsize) %(objectname)", stdin=id_lines(borrowed))
        found = [line.split() for line in answers.decode().splitlines() if not line.endswith(" missing")]
        chosen, total = [], 0
        for size, oid in sorted((int(size), oid) for size, oid in found):
            total += size
            if size <= MAX_FILE_BYTES and total <= MAX_BYTES_AT_ONCE:
                chosen.append(oid)
        pack = self.repository.git("pack-objects", "--quiet", "--stdout", "--window=0", stdin=id_lines(chosen))
        with self.scratch() as folder:  # With nothing to borrow from, Git unpacks every object.
            self.repository.git("unpack-objects", "-q", stdin=pack, env={"GIT_OBJECT_DIRECTORY": folder})
            for oid in chosen:
                self._loose(oid).parent.mkdir(exist_ok=True)
                os.replace(Path(folder, oid[:2], oid[2:]), self._loose(oid))

    @contextmanager
    def draft(self) -> Iterator["PrivateStore"]:
        """A store that reads this one's objects, and whose own are gone at the end unless they were adopted."""
        with self.scratch() as folder:
            yield PrivateStore(self.checkout, Path(folder))

    def discard(self, tree: str, but: Iterable[str]) -> None:
        """Remove from a draft what `tree` holds and the trees `but` do not."""
        for oid in reachable(self.repository, [tree, *(f"^{kept}" for kept in but)]):
            self._loose(oid).unlink(missing_ok=True)

    def adopt(self, draft: "PrivateStore", trees: Iterable[str]) -> None:
        """Move here what these trees hold of a draft's objects. The draft still reads them."""
        for oid in draft.sizes().keys() & reachable(draft.repository, trees):
            self._loose(oid).parent.mkdir(exist_ok=True)
            os.replace(draft._loose(oid), self._loose(oid))

    def pin(self, session: str, oids: Iterable[str]) -> None:
        """Have `prune` spare these trees or blobs, and all that they hold, until the session is forgotten."""
        with open(self._pins / session, "ab") as file:
            file.write(id_lines(oids))

    def pins(self, session: str) -> list[str]:
        """What a session has pinned."""
        with suppress(FileNotFoundError):
            return (self._pins / session).read_text().split()
        return []

    def sessions(self) -> dict[str, float]:
        """Each session that has pins, with the time of its latest."""
        return {path.name: path.stat().st_mtime for path in self._pins.iterdir()}

    def forget(self, session: str, but: Collection[str] = ()) -> set[str]:
        """Drop a session's pins, and return those that were dropped. `prune` then removes what only they held."""
        pins = set(self.pins(session))
        if kept := pins.intersection(but):
            (self._pins / session).write_bytes(id_lines(kept))
        else:
            (self._pins / session).unlink(missing_ok=True)
        return pins - kept

    def erase(self, oids: Iterable[str]) -> int:
        """Remove these objects and all that they hold, however new, unless a pin leads there. Returns how many went."""
        self._sweep()
        held = self._held()
        # Leaves first, so that a run that is killed can be repeated.
        doomed = [self._loose(oid) for oid in reversed(reachable(self.repository, oids)) if oid not in held]
        paths = [path for path in doomed if path.exists()]
        for path in paths:
            path.unlink(missing_ok=True)
        return len(paths)

    def sizes(self) -> dict[str, int]:
        """The bytes on disk of each object that is not borrowed."""
        return {path.parent.name + path.name: path.stat().st_blocks * 512 for path in self._objects.glob("??/*")}

    def prune(self, leeway: int = _LEEWAY) -> None:
        """Remove what no pin leads to, unless it was written in the last `leeway` seconds."""
        self._sweep()
        held = self._held()
        now = time.time()
        for path in self._objects.glob("??/*"):
            with suppress(FileNotFoundError):
                if path.parent.name + path.name not in held and path.stat().st_mtime <= now - leeway:
                    path.unlink()

    @contextmanager
    def scratch(self) -> Iterator[str]:
        """A folder on the store's file system. Those that a killed process left behind are removed first."""
        self._sweep()
        parent = self.path / "scratch"
        with ExitStack() as cleanup:
            with HeldFolder(parent):  # So that no sweep finds the folder before it is held.
                folder = cleanup.enter_context(tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True))
                cleanup.enter_context(HeldFolder(Path(folder)))
            yield folder

    def _sweep(self) -> None:
        with HeldFolder(parent := self.path / "scratch"):
            for folder in parent.iterdir():
                with suppress(OSError), HeldFolder(folder, fcntl.LOCK_NB):
                    shutil.rmtree(folder)

    def _held(self) -> set[str]:
        return set(reachable(self.repository, [oid for name in os.listdir(self._pins) for oid in self.pins(name)]))

    def _loose(self, oid: str) -> Path:
        return self._objects / oid[:2] / oid[2:]

    def _create(self) -> None:
        """Build it aside, so that a reader or a rival never finds half of one."""
        with tempfile.TemporaryDirectory(prefix=f"{FOLDER}-", dir=self.path.parent) as aside:
            draft = Path(aside) / FOLDER
            draft.mkdir(mode=0o700)
            for name in ("objects/info", "refs", "pins", "scratch"):
                (draft / name).mkdir(parents=True)
            (draft / "HEAD").write_text("ref: refs/heads/none\n")
            (draft / "config").write_text(_CONFIG.format(self.checkout.object_format))
            borrowed = os.path.relpath(self._lender, self._objects)
            (draft / "objects/info/alternates").write_bytes(os.fsencode(borrowed) + b"\n")
            try:
                draft.rename(self.path)
            except OSError:
                if not self.path.exists():
                    raise
