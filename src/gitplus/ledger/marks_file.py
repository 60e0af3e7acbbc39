"""The files in which the tombstone look-up keeps what the walk of each ref found, under that ref's head."""

import os
from contextlib import suppress
from pathlib import Path
from zlib import crc32

import msgspec

from gitplus.trust.tombstones import Mark


class Entry(msgspec.Struct, omit_defaults=True, gc=False):
    head: str
    marks: tuple[Mark, ...] = ()


class _File(msgspec.Struct):
    key: str
    checksum: int
    refs: msgspec.Raw
    packed: str = ""


_decode_entries = msgspec.json.Decoder(dict[str, Entry]).decode


class MarksFile:
    """One that is missing, damaged or made under another `key` holds nothing.

    `packed` is the stamp of a `packed-refs` in which every ref that has no entry here is known to have no tombstone.
    """

    def __init__(self, path: Path, key: str) -> None:
        self._path, self._key = path, key
        self.entries: dict[str, Entry] = {}
        self.packed = ""
        with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            file = msgspec.json.decode(path.read_bytes(), type=_File)
            if file.key == key and file.checksum == crc32(file.packed.encode(), crc32(file.refs)):
                self.entries, self.packed = _decode_entries(file.refs), file.packed

    def save(self, entries: dict[str, Entry], packed: str = "") -> None:
        """In place: a reader who meets a half-written file fails the checksum, and walks."""
        if (entries, packed) == (self.entries, self.packed):
            return
        with suppress(OSError, UnicodeEncodeError):
            body = msgspec.json.encode(entries)
            self._path.parent.mkdir(exist_ok=True)
            with open(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
                checksum = crc32(packed.encode(), crc32(body))
                file.write(msgspec.json.encode(_File(self._key, checksum, msgspec.Raw(body), packed)))
                file.truncate()
