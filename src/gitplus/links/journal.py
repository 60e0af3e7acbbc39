"""The strokes of this machine's sessions. They tell of uncommitted work, so they live in the private store.

`lines/SESSION WRITER` is one writer's journal. `lines/by-path/HASH` names the latest journals that touch a path, so
that the commit hook reads a few of them however many there are.
"""

import os
from zlib import crc32

from gitplus.links import strokes
from gitplus.links.strokes import Stroke

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from gitplus.git.files import HeldFolder

FOLDER = "gitplus-private/lines"
_LATEST = 16


class Journals:
    """The journals of one repository."""

    def __init__(self, git_dir: "str | os.PathLike[str]") -> None:
        self._folder = f"{os.fspath(git_dir)}/{FOLDER}"

    def write(self, name: str, written: list[Stroke]) -> None:
        """Replace a journal."""
        os.makedirs(f"{self._folder}/by-path", exist_ok=True)
        with open(draft := f"{self._folder}/.{name}", "wb") as file:
            file.write(strokes.encode(written))
        os.replace(draft, f"{self._folder}/{name}")

    def point(self, name: str, path: bytes) -> None:
        """Note that a journal touches a path. Call it after the `write` that makes this true."""
        with self._held(), open(self._pointer(path), "ab") as file:
            file.write(os.fsencode(name) + b"\n")

    def unpoint(self, name: str, path: bytes) -> None:
        """Undo that, while the journal still names the path: a pointer tells of it, and nothing else leads there."""
        self._keep(self._pointer(path), name.__ne__)

    def names(self, session: str | None = None) -> list[str]:
        """Every journal, or a session's."""
        found = (name for name in self._files() if " " in name and not name.startswith("."))
        return [name for name in found if session in (None, session_of(name))]

    def stamps(self) -> dict[str, str]:
        """The name of each journal, with a value that changes when the journal does."""
        found = {}
        for name in self.names():
            try:
                info = os.stat(f"{self._folder}/{name}")
            except FileNotFoundError:
                continue
            found[name] = f"{info.st_mtime_ns} {info.st_ino} {info.st_size}"
        return found

    def sessions(self) -> dict[str, float]:
        """Each session that has a journal, with the time at which it last wrote."""
        written = sorted((int(stamp.partition(" ")[0]) / 1e9, name) for name, stamp in self.stamps().items())
        return {session_of(name): moment for moment, name in written}

    def erase(self, session: str) -> None:
        """Remove a session's journals, and any draft that a killed writer left."""
        for name in self._files():
            if name.startswith((f"{session} ", f".{session} ")):
                self.remove(name)

    def remove(self, name: str) -> None:
        """Remove one journal, and what points to it."""
        for path in {stroke.path for stroke in self.read(name)}:
            self.unpoint(name, path)
        os.unlink(f"{self._folder}/{name}")

    def sweep(self) -> None:
        """Remove what points to journals that are gone, such as a killed erasure leaves."""
        folder = f"{self._folder}/by-path"
        for pointer in os.listdir(folder) if os.path.isdir(folder) else ():
            self._keep(f"{folder}/{pointer}", lambda name: os.path.exists(f"{self._folder}/{name}"))

    def read(self, name: str, lines: set[int] | None = None) -> list[Stroke]:
        """A journal, whole or with the marks of some `lines` alone."""
        return strokes.decode(_tail(f"{self._folder}/{name}", None), session_of(name), lines)

    def latest_on(self, path: bytes) -> list[str]:
        """The last few journals that touch a path."""
        return list(map(os.fsdecode, _tail(self._pointer(path), 256 * _LATEST).splitlines()[-_LATEST:]))

    def _keep(self, pointer: str, wanted: "Callable[[str], bool]") -> None:
        with self._held():
            rows = _tail(pointer, None).splitlines()
            if kept := [row + b"\n" for row in rows if wanted(os.fsdecode(row))]:
                if len(kept) < len(rows):
                    with open(pointer, "wb") as file:
                        file.writelines(kept)
            elif os.path.exists(pointer):
                os.unlink(pointer)

    def _files(self) -> list[str]:
        return os.listdir(self._folder) if os.path.isdir(self._folder) else []

    def _held(self) -> "HeldFolder":
        from pathlib import Path

        from gitplus.git.files import HeldFolder

        return HeldFolder(Path(self._folder))

    def _pointer(self, path: bytes) -> str:
        return f"{self._folder}/by-path/{crc32(path):08x}"


def new_name(session: str) -> str:
    """The name for one more writer's journal."""
    return f"{session} {os.urandom(6).hex()}"


def session_of(name: str) -> str:
    return name.partition(" ")[0]


def _tail(path: str, size: int | None) -> bytes:
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - size) if size else 0)
            return file.read()
    except FileNotFoundError:
        return b""
