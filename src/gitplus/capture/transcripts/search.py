"""Finds the transcripts of a repository, and groups them into sessions."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from gitplus.capture.transcripts import files
from gitplus.capture.transcripts.parser import Head
from gitplus.git.repository import Repository
from gitplus.records import ids


@dataclass
class Family:
    """One conversation's transcripts: its own first, then its sub-agents'. `head` is that of the first."""

    head: Head
    paths: list[Path] = field(default_factory=list)

    @property
    def session(self) -> str:
        """An id that stays the same as the transcripts grow or move, and sorts by when they began."""
        return ids.derived_id(self.head.started_ms, f"{self.head.agent} {self.head.conversation}".encode())


def homes(environ: Mapping[str, str]) -> list[Path]:
    """The folders in which the two agents keep transcripts."""
    claude = Path(environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    codex = Path(environ.get("CODEX_HOME") or "~/.codex").expanduser()
    return [claude / "projects", codex / "sessions", codex / "archived_sessions"]


def under(folder: Path) -> Iterator[Path]:
    """The files below `folder` that may be transcripts. Those in a `subagents` folder come with their session's."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name != "subagents")
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(files.SUFFIXES))


def inside(repository: Repository) -> Callable[[str], bool]:
    """Whether a folder, which may be gone by now, is in one of the worktrees and not in a repository nested there."""
    listed = os.fsdecode(repository.git("worktree", "list", "--porcelain", "-z")).split("\0")
    roots = {Path(line.removeprefix("worktree ")).resolve() for line in listed if line.startswith("worktree ")}
    roots.update(filter(None, [repository.work_tree]))

    @cache
    def holds(folder: str) -> bool:
        if not os.path.isabs(folder) or "\0" in folder:
            return False
        path = Path(os.path.realpath(folder))
        return next((p for p in (path, *path.parents) if p in roots or os.path.exists(p / ".git")), None) in roots

    return holds


def families(found: Iterable[tuple[Path, Head]]) -> list[Family]:
    """Oldest first, so that a call belongs to the session that made it, and not to a fork."""
    ordered = sorted(found, key=lambda one: (one[1].parent is not None, one[1].started_ms, os.path.getmtime(one[0])))
    by_conversation: dict[tuple[str, str | None], Family] = {}
    for path, head in ordered:
        family = by_conversation.get((head.agent, head.parent or head.conversation)) or Family(head)
        family.paths += files.with_sub_agents(path)
        by_conversation[head.agent, head.conversation] = family
    return sorted({id(one): one for one in by_conversation.values()}.values(), key=lambda one: one.head.started_ms)
