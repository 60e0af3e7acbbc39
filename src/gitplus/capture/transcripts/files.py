"""Opens a transcript, tells whose it is, and reads it on from where the last reading stopped."""

import re
import sys
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase
from itertools import islice
from pathlib import Path
from typing import TypeVar
from zlib import crc32

import msgspec

from gitplus.capture.dialects.values import Malformed
from gitplus.capture.transcripts import claude_code, codex
from gitplus.capture.transcripts.parser import Head
from gitplus.errors import BadInput
from gitplus.privacy.labels import label
from gitplus.records.trace import Sighting

MAX_ROW_BYTES = 256 * 2**20
SUFFIXES = (".jsonl", ".jsonl.zst")

_T = TypeVar("_T")
_HEAD_ROWS = 1000
_SEAM_BYTES = 4096
_BUFFER_BYTES = 2**16
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, Malformed)
_SURROGATES = re.compile(rb"\\u[dD][89a-fA-F][0-9a-fA-F]{2}").sub


class Cursor(msgspec.Struct):
    """`stamp` is the file's size and time at the last reading, and `seam` a checksum of both ends of what was read."""

    parser: claude_code.ClaudeCode | codex.Codex
    offset: int = 0
    seam: int = 0
    stamp: tuple[int, int] = (0, 0)


def read_head(path: Path) -> Head | None:
    """None for a file that is not, or not yet, a transcript. Raises BadInput."""
    with _opened(path) as file:
        if found := codex.head(_first_rows(file, codex.decode)):
            return found
        file.seek(0)
        return claude_code.head(_first_rows(file, claude_code.decode), path.stem)


def with_sub_agents(path: Path) -> list[Path]:
    """A transcript, and those that Claude Code keeps for its sub-agents and errands in a folder of the same name."""
    folder = path.parent / path.stem / "subagents"
    return [path, *sorted(folder.rglob("agent-*.jsonl")), *sorted(folder.glob("model-calls/*.jsonl*"))]


def read_on(path: Path, cursor: Cursor | None, transport: str) -> tuple[Cursor | None, list[Sighting], list[int]]:
    """The new cursor, the new facts, and the offsets of rows that could not be read. Raises BadInput.

    A last row that is still being written is left for the next reading. A file that was rewritten is read again.
    """
    facts: list[Sighting] = []
    broken = []
    with _opened(path) as file:
        status = path.stat()
        stamp = (status.st_size, status.st_mtime_ns)
        if cursor and cursor.stamp == stamp:
            return cursor, [], []
        if cursor is None or _seam(file, cursor.offset) != cursor.seam:
            if (head := read_head(path)) is None:
                return None, [], []
            kind = codex.Codex if head.agent == "codex" else claude_code.ClaudeCode
            cursor = Cursor(kind(transport, label(head.conversation)))
            file.seek(0)
        while line := file.readline(MAX_ROW_BYTES):
            try:
                facts += _decoded(line, cursor.parser.read) if not line.isspace() else ()
            except _UNREADABLE:
                if not line.endswith(b"\n") and len(line) < MAX_ROW_BYTES:
                    break
                broken.append(cursor.offset)
            cursor.offset += len(line)
        cursor.seam, cursor.stamp = _seam(file, cursor.offset), stamp
    return cursor, [*facts, *cursor.parser.pause()], broken


def _decoded(line: bytes, decode: Callable[[bytes], _T]) -> _T:
    """JavaScript cuts long output in the middle of a character, and strict JSON refuses the half that is left."""
    try:
        return decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return decode(_SURROGATES(rb"\\ufffd", line.removeprefix(BOM_UTF8)).decode(errors="replace").encode())


def _first_rows(file: BufferedIOBase, decode: Callable[[bytes], _T]) -> Iterator[_T]:
    for line in islice(iter(lambda: file.readline(MAX_ROW_BYTES), b""), _HEAD_ROWS):
        with suppress(*_UNREADABLE):
            yield _decoded(line, decode)


def _seam(file: BufferedIOBase, offset: int) -> int:
    file.seek(0)
    opening = crc32(file.read(min(offset, _SEAM_BYTES)))
    file.seek(start := max(0, offset - _SEAM_BYTES))
    return crc32(file.read(offset - start), opening)


@contextmanager
def _opened(path: Path) -> Iterator[BufferedIOBase]:
    """Codex compresses the transcripts that have not changed for a week."""
    errors: tuple[type[Exception], ...] = (OSError, EOFError)
    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a regular file", "Save the transcript to one.")
        if path.suffix != ".zst":
            with path.open("rb", _BUFFER_BYTES) as plain:
                yield plain  # type: ignore[misc]
            return
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        errors += (zstd.ZstdError,)
        with zstd.ZstdFile(path) as packed:
            yield packed
    except errors as error:
        raise BadInput(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
