"""What the argument of `why` means."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from gitplus.errors import BadInput
from gitplus.git import revisions
from gitplus.git.repository import Repository

_LINES = re.compile(r"(.+?)[:#]L?(\d{1,9})(?:[-,]L?(\d{1,9})|:\d+)?:?", re.DOTALL).fullmatch


class File(NamedTuple):
    """`path` starts at the repository's root."""

    path: str
    span: tuple[int, int] | None = None


def file_in(checkout: Repository, given: str, folder: Path, revision: str | None) -> File | None:
    """The file that an argument names, starting in `folder`. None if it is to be read as a commit or a range."""
    if path := _find(checkout, given, folder, revision):
        if not revision and revisions.resolve(checkout, given):
            raise BadInput(f"{given} is both a file and a revision", f"Write ./{given} or {given}^0.")
        return File(path)
    if (lines := _LINES(given)) and (path := _find(checkout, lines[1], folder, revision)):
        first, last = int(lines[2]), int(lines[3] or lines[2])
        if not 0 < first <= last:
            raise BadInput(f"{given} names no lines", "They count from 1, as in PATH:10 or PATH:10-20.")
        return File(path, (first, last))
    if revision:
        raise BadInput(f"{revision} has no file {lines[1] if lines else given}", "--rev goes with PATH or PATH:LINE.")
    if (".." in given and not given.startswith("../")) or revisions.resolve(checkout, given):
        return None
    if (folder / given).is_dir():
        raise BadInput(f"{given} is a folder", "Name a file in it, or a range of commits.")
    raise BadInput(f"{given} names no file, commit or range here", "Give COMMIT, A..B, PATH or PATH:LINE.")


def _find(checkout: Repository, given: str, folder: Path, revision: str | None) -> str | None:
    root = checkout.work_tree
    whole = Path(os.path.normpath(folder / given))
    path = os.path.relpath(Path(os.path.realpath(whole.parent), whole.name), root) if root else os.path.normpath(given)
    if path.startswith("../"):
        return None
    if root and not revision:
        return path if (root / path).is_file() or (root / path).is_symlink() else None
    kind = checkout.ask("cat-file", "-t", "--end-of-options", f"{revision or 'HEAD'}:{path}")
    return path if kind == "blob" else None
