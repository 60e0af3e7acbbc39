"""The commits from which Git itself brings lines into the work tree, as when an agent pulls, merges or checks out."""

import os
from contextlib import suppress
from itertools import takewhile, zip_longest
from typing import NamedTuple

from gitplus.git import refs, revisions
from gitplus.git.repository import Repository

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD")
_COMMITTED = ("commit: ", "commit (initial): ", "commit (amend): ")
_REFLOG_FILES = ("logs/HEAD", "reftable/tables.list")
_TIPS = 16
_MAX_MOVES = 1000
_STASH = "refs/stash"


class Arrival(NamedTuple):
    """`made_here` marks a commit of what the work tree held already."""

    commit: str
    made_here: bool = False


class Arrivals:
    """Follows one work tree. `tips` are the latest branches as they were at the start."""

    def __init__(self, checkout: Repository) -> None:
        self._checkout = checkout
        self._stamp = self._stamp_now()
        self._last = self._reflog(1) if self._stamp else []
        self._stash: str | None = None
        self.tips: list[str] = []

    def look_around(self) -> None:
        """Note the branches and the stash. It may take long, so the constructor's caller does not wait for it."""
        latest = ("for-each-ref", "--sort=-committerdate", f"--count={_TIPS}", "--format=%(objectname)")
        self.tips = list(set(self._checkout.git(*latest, "refs/heads", "refs/remotes").decode().split()))
        self._stash = refs.read(self._checkout, _STASH)

    def have_moved(self) -> bool:
        return self._stamp_now() != self._stamp

    def moves(self) -> list[Arrival]:
        """Where HEAD has been since the last call, in order."""
        if not self.have_moved():
            return []
        self._stamp, entries, found = self._stamp_now(), self._reflog(_MAX_MOVES), []
        new = list(takewhile(lambda entry: entry not in self._last, entries))
        for entry, earlier in zip_longest(new, entries[1 : len(new) + 1], fillvalue=""):
            commit, _, message = entry.split("\t", 2)
            if not earlier.startswith(commit):
                found.append(Arrival(commit, message.startswith(_COMMITTED)))
        self._last = entries[:1] or self._last
        self.tips = [tip for tip in self.tips if Arrival(tip, True) not in found]  # The agent was quicker than we.
        return found[::-1]

    def standing(self) -> list[Arrival]:
        """What a merge, pick or rebase has stopped at, and an earlier stash that has been popped."""
        found: list[Arrival] = []
        for name in _UNFINISHED:
            try:
                found += map(Arrival, (self._checkout.worktree_git_dir / name).read_text().split())
            except FileNotFoundError:
                if not self._checkout.refs_are_files and (commit := revisions.peel(self._checkout, name, "commit")):
                    found.append(Arrival(commit))
        if self._stash and refs.read(self._checkout, _STASH) != self._stash:
            found.append(Arrival(self._stash))
        return found

    def _reflog(self, count: int) -> list[str]:
        """HEAD's latest entries, newest first. Each has its commit, its second and its message."""
        form = ("--no-show-signature", "--date=unix", "--format=%H%x09%gd%x09%gs")
        listed = self._checkout.ask("log", "--walk-reflogs", f"--max-count={count}", *form, "HEAD", "--") or ""
        return [f"{entry.rstrip()}\t" for entry in listed.split("\n") if entry]

    def _stamp_now(self) -> list[tuple[int, int]]:
        found = []
        for name in _REFLOG_FILES:
            with suppress(FileNotFoundError):
                status = os.stat(self._checkout.worktree_git_dir / name)
                found.append((status.st_size, status.st_mtime_ns))
        return found
