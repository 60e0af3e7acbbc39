"""The commits from which Git itself brings lines into the work tree, as when an agent pulls, merges or checks out."""

from contextlib import suppress
from typing import BinaryIO, NamedTuple

from gitplus.git import refs
from gitplus.git.repository import Repository

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD")
_COMMITTED = (b"commit: ", b"commit (initial): ", b"commit (amend): ")
_TIPS = 16
_SEAM = 4096  # Bytes in which the reflog's last entry is looked for.
_STASH = "refs/stash"


class Arrival(NamedTuple):
    """`made_here` marks a commit of what the work tree held already."""

    commit: str
    made_here: bool = False


class Arrivals:
    """Follows one work tree. `tips` are the latest branches as they were at the start."""

    def __init__(self, checkout: Repository) -> None:
        self._checkout = checkout
        self._log = checkout.worktree_git_dir / "logs" / "HEAD"
        self._read, self._last = self._size(), b""
        with suppress(FileNotFoundError), open(self._log, "rb") as log:
            log.seek(max(0, self._read - _SEAM))
            self._last = b"".join(log.read(min(self._read, _SEAM)).splitlines(keepends=True)[-1:])
        self._stash: str | None = None
        self.tips: list[str] = []

    def look_around(self) -> None:
        """Note the branches and the stash. It takes a process, which the constructor's caller would wait for."""
        latest = ("for-each-ref", "--sort=-committerdate", f"--count={_TIPS}", "--format=%(objectname)")
        self.tips = list(set(self._checkout.git(*latest, "refs/heads", "refs/remotes").decode().split()))
        self._stash = refs.read(self._checkout, _STASH)

    def have_moved(self) -> bool:
        return self._size() != self._read

    def moves(self) -> list[Arrival]:
        """Where HEAD has been since the last call, in order."""
        found = []
        with suppress(FileNotFoundError), open(self._log, "rb") as log:
            entries = self._read_on(log)
            for head, _, message in (entry.partition(b"\t") for entry in entries):
                if len(oids := head.split()) > 2 and oids[0] != oids[1] and oids[1].isalnum():
                    found.append(Arrival(oids[1].decode(), message.startswith(_COMMITTED)))
        self.tips = [tip for tip in self.tips if Arrival(tip, True) not in found]  # The agent was quicker than we.
        return found

    def standing(self) -> list[Arrival]:
        """What a merge, pick or rebase has stopped at, and an earlier stash that has been popped."""
        found: list[Arrival] = []
        for name in _UNFINISHED:
            with suppress(FileNotFoundError):
                found += map(Arrival, (self._checkout.worktree_git_dir / name).read_text().split())
        if self._stash and refs.read(self._checkout, _STASH) != self._stash:
            found.append(Arrival(self._stash))
        return found

    def _read_on(self, log: BinaryIO) -> list[bytes]:
        """The reflog's new entries. A `git gc`, such as a pull sets off, may have taken old ones from its start."""
        log.seek(self._read - len(self._last))
        if not (data := log.read()).startswith(self._last):
            log.seek(0)
            data = log.read()
        start = data.find(self._last) + len(self._last) if self._last in data else 0
        *entries, unfinished = data[start:].split(b"\n")
        self._read = log.tell() - len(unfinished)
        self._last = entries[-1] + b"\n" if entries else self._last * bool(start)
        return entries

    def _size(self) -> int:
        return self._log.stat().st_size if self._log.exists() else 0
