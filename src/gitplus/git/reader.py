"""Reads objects through `git cat-file`, which knows every object format, alternate and pack layout."""

import io
import subprocess
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, TYPE_CHECKING, Self

from gitplus.git.objects import id_lines
from gitplus.git.repository import Repository

if TYPE_CHECKING:
    from typing_extensions import Buffer

_PIPE = 2**16
_GATHERING_SECONDS = 0.0002
MAX_OBJECT_BYTES = 2**20
"""Unless a reader asks for more, larger objects read as absent. No record is that large."""
# A process that lasts would otherwise keep every pack mapped that it has read from.
_FRUGALLY = ("-c", "core.packedGitWindowSize=8m", "-c", "core.packedGitLimit=64m")


class Objects:
    """Objects by hex id. `preload` fetches many at once; anything else is fetched when asked for."""

    def __init__(self, repository: Repository, limit: int = MAX_OBJECT_BYTES) -> None:
        self._limit = limit
        self._repository = repository
        self._loaded: dict[str, tuple[bytes, bytes]] = {}
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process:
                pass
            self._process = None

    def preload(self, revisions: Iterable[str], *options: str) -> None:
        """Load the commits that `git rev-list` selects, with their trees and top-level files.

        Damage ends the load early and is not reported here: `get` then finds what can still be read.
        """
        selection = ("--objects", "--no-object-names", "--filter=tree:2", "--missing=allow-any", *options, "--stdin")
        with (
            self._repository.spawn("rev-list", *selection) as listing,
            self._repository.spawn("cat-file", "--batch", "--buffer", stdin=listing.stdout) as reading,
        ):
            assert listing.stdin
            assert reading.stdout
            with suppress(BrokenPipeError), listing.stdin:
                listing.stdin.write("".join(f"{revision}\n" for revision in revisions).encode())
            answers = _answers(
                io.BufferedReader(_Unhurried(reading.stdout.fileno(), closefd=False), _PIPE), self._limit
            )
            self._loaded.update((oid, found) for oid, found in answers if found)

    @property
    def not_preloaded(self) -> Container[str]:
        """Every id but those that `preload` brought."""
        return _AllBut(self._loaded)

    def get(self, oid: str, kind: bytes) -> bytes | None:
        """The object's bytes, or None if it is missing, corrupt, oversized or of another kind."""
        found = self._loaded.get(oid) or self._fetch(oid)
        return found[1] if found and found[0] == kind else None

    def start(self) -> subprocess.Popen[bytes]:
        """Start Git now, so that it is ready by the first `get`."""
        self._process = self._process or self._repository.spawn(*_FRUGALLY, "cat-file", "--batch")
        return self._process

    def expect(self, commit: str, *files: bytes) -> None:
        """Load a commit that is not here yet, with its tree and some files in it, in one exchange with Git."""
        if commit not in self._loaded:
            paths = (b"%b:%b" % (commit.encode(), name) for name in (b"", *files))
            self._loaded.update((oid, found) for oid, found in self._ask(commit.encode(), *paths) if found)

    def read_ahead(self, oids: Iterable[str]) -> None:
        """Load up to a few hundred objects in one exchange with Git, in place of all that were loaded."""
        names = [oid.encode() for oid in oids]
        self._loaded = {oid: found for oid, found in (self._ask(*names) if names else ()) if found}

    def _fetch(self, oid: str) -> tuple[bytes, bytes] | None:
        return next((found for _, found in self._ask(oid.encode())), None)

    def _ask(self, *names: bytes) -> list[tuple[str, tuple[bytes, bytes] | None]]:
        process = self.start()
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(b"\n".join(names) + b"\n")
            process.stdin.flush()
        answers = list(islice(_answers(process.stdout, self._limit), len(names)))
        if len(answers) < len(names):
            self.__exit__()  # Git exits on a corrupt object.
        return answers


class _Unhurried(io.FileIO):
    """Git writes each blob by itself, and waking a reader for each costs it half as much again. So let some gather."""

    def readinto(self, buffer: "Buffer", /) -> int:
        count = super().readinto(buffer) or 0
        if 0 < count < _PIPE // 2:
            time.sleep(_GATHERING_SECONDS)
        return count


class _AllBut:
    def __init__(self, held: Container[str]) -> None:
        self._held = held

    def __contains__(self, oid: object) -> bool:
        return oid not in self._held


def kinds(repository: Repository, oids: Iterable[str]) -> dict[str, str]:
    """Those of the objects that are present, each with its type."""
    asked = id_lines(oids)
    answer = (
        repository.git("cat-file", "--buffer", "--batch-check=%(objectname) %(objecttype)", stdin=asked)
        if asked
        else b""
    )
    return {oid: kind for oid, kind in map(str.split, answer.decode().splitlines()) if kind != "missing"}


def reachable(repository: Repository, oids: Iterable[str], *options: str) -> list[str]:
    """The objects that can be reached from `oids`, as far as they are present."""
    walk = (
        "rev-list",
        "--objects",
        "--no-object-names",
        "--missing=allow-any",
        "--ignore-missing",
        *options,
        "--stdin",
    )
    return repository.git(*walk, stdin=id_lines(oids)).decode().split()


def _answers(stream: IO[bytes], limit: int) -> Iterator[tuple[str, tuple[bytes, bytes] | None]]:
    for line in stream:
        header = line.split()
        if len(header) != 3:
            yield "", None
            continue
        size = int(header[2])
        if size > limit:
            for start in range(0, size + 1, MAX_OBJECT_BYTES):
                stream.read(min(MAX_OBJECT_BYTES, size + 1 - start))
            yield "", None
            continue
        data = stream.read(size)
        if not stream.read(1):
            return
        yield header[0].decode(), (header[1], data)
