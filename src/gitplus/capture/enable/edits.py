"""Changes to the user's files. Each only inserts text, so it is undone exactly, and no copy of a file is kept."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from gitplus.git.files import rewrite


class Edit(msgspec.Struct):
    """`path` is relative to the state file's folder. `made` counts the file and its folders, if we created them."""

    path: str
    insertions: list[str]
    made: int = 0


Insert = Callable[[str], tuple[str, list[str]]]
"""Given a file's text, returns the new text and the pieces that were put into it."""


def read(path: Path) -> str:
    """The text, such that writing it gives the same bytes. A missing file is empty."""
    return os.fsdecode(path.read_bytes()) if path.exists() else ""


def write(path: Path, text: str) -> None:
    """Make or replace a file whole."""
    path.resolve().parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        open(path, "ab").close()  # Renaming would get around a file that the user made read-only.
    rewrite(path, os.fsencode(text))


def plan(path: Path, base: Path, insert: Insert) -> tuple[Edit, str]:
    """The edit, and the file's text after it."""
    text, insertions = insert(read(path))
    made = sum(not os.path.lexists(place) for place in (path, *path.parents))
    return Edit(os.path.relpath(path, base), insertions, made), text


def appending(lines: str) -> Insert:
    """Puts whole lines at the end."""

    def insert(text: str) -> tuple[str, list[str]]:
        addition = ("\n" if text and not text.endswith("\n") else "") + lines
        return text + addition, [addition]

    return insert


def undo(edit: Edit, base: Path, tidy: Callable[[str, str], str] | None) -> None:
    """Take our pieces out, and keep whatever else has changed. `tidy` may correct the text that results."""
    path = located(edit, base)
    undone = now = read(path)
    for piece in reversed(edit.insertions):
        before, found, after = undone.rpartition(piece)
        # A newline that we supplied stays if lines have been added after ours.
        undone = before + ("\n" if found and after and piece[0] == piece[-1] == "\n" else "") + after
    undone = tidy(now, undone) if tidy else undone
    if edit.made and undone.strip() in ("", "{}"):
        path.unlink(missing_ok=True)
        with suppress(OSError):
            for folder in path.parents[: edit.made - 1]:
                folder.rmdir()
    elif undone != now:
        write(path, undone)


def located(edit: Edit, base: Path) -> Path:
    return Path(os.path.normpath(base / edit.path))
