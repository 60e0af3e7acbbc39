"""Builds a version 2 pack and its index in memory, as gitformat-pack(5) describes them."""

import hashlib
import struct
from bisect import bisect_left
from functools import lru_cache

from isal.isal_zlib import adler32, compress, crc32

from gitplus.errors import StorageError
from gitplus.git.stencil import MAX_SIZE, Stencil

COMMIT, TREE, BLOB, _OFFSET_DELTA = 1, 2, 3, 6
_NAMES = {COMMIT: b"commit", TREE: b"tree", BLOB: b"blob"}
_HEADER_SIZE = 12
_INDEX_START = b"\xfftOc\0\0\0\2"
_FIRST_BYTES = [bytes([first]) for first in range(1, 256)]
_MAX_SIZES = 512
_SHAPES_A_SIZE = 6
_INCOMPRESSIBLE = 128
_stored_header = struct.Struct("<3sHH").pack

Stencils = dict[tuple[int, int], list[Stencil]]
"""What a writer has learnt about its objects, by kind and size. Pass the same one to each of its packs."""


class Pack:
    """Objects on their way into one pack file, which must stay under 2 GiB."""

    def __init__(self, object_format: str, stencils: Stencils) -> None:
        if len(stencils) > _MAX_SIZES:
            stencils.clear()
        self._hash = getattr(hashlib, object_format)
        self._stencils = stencils
        self._bases: dict[Stencil, int] = {}
        self._entries: list[bytes] = []
        self._places: dict[bytes, tuple[int, int]] = {}
        self._size = _HEADER_SIZE

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, kind: int, data: bytes) -> bytes:
        """Add an object and return its raw id."""
        size = len(data)
        oid: bytes = self._hash(b"%b %d\0%b" % (_NAMES[kind], size, data)).digest()
        if oid in self._places:
            return oid
        if size < _INCOMPRESSIBLE:
            entry = _entry_header(kind, size) + _stored(data)
        else:
            entry = self._as_delta(kind, data) or _entry_header(kind, size) + compress(data, 1)
        self._places[oid] = (crc32(entry), self._size)
        self._entries.append(entry)
        self._size += len(entry)
        return oid

    def _as_delta(self, kind: int, data: bytes) -> bytes | None:
        """The entry as a delta on an earlier object of this pack. If there is none, `data` becomes that base."""
        if len(data) > MAX_SIZE:
            return None
        stencils = self._stencils.setdefault((kind, len(data)), [])
        for stencil in stencils:
            if delta := stencil.delta(data):
                break
        else:
            if (widened := next((stencil for stencil in stencils if stencil.widen(data)), None)) is None:
                stencils[:] = [widened := Stencil(data), *stencils[: _SHAPES_A_SIZE - 1]]
            stencil, delta = widened, widened.delta(data)
        if delta and (base := self._bases.get(stencil)):
            return _entry_header(_OFFSET_DELTA, len(delta)) + _distance(self._size - base) + _stored(delta)
        self._bases[stencil] = self._size
        return None

    def finish(self) -> tuple[str, bytes, bytes]:
        """The pack's name, its bytes and its index."""
        count = len(self._entries)
        pack = b"".join([struct.pack(">4sII", b"PACK", 2, count), *self._entries])
        checksum = self._hash(pack).digest()
        oids = sorted(self._places)
        fanout = [bisect_left(oids, first) for first in _FIRST_BYTES]
        checks, offsets = zip(*map(self._places.__getitem__, oids), strict=True)
        index = b"".join(
            [
                _INDEX_START,
                struct.pack(">256I", *fanout, count),
                *oids,
                struct.pack(f">{2 * count}I", *checks, *offsets),
                checksum,
            ]
        )
        return f"pack-{checksum.hex()}", pack + checksum, index + self._hash(index).digest()


def indexed_ids(index: bytes, object_format: str) -> bytes:
    """The ids in a pack index, one hex id a line. It is checked, since the pack may be replaced by just these."""
    checksum = hashlib.new(object_format)
    id_size = checksum.digest_size
    checksum.update(memoryview(index)[:-id_size])
    if not index.startswith(_INDEX_START) or not index.endswith(checksum.digest()):
        raise StorageError("A pack's index is damaged, or of version 1", "Find it with `git fsck`, and rebuild it.")
    start = len(_INDEX_START) + 256 * 4
    count = int.from_bytes(index[start - 4 : start])
    return index[start : start + count * id_size].hex("\n", id_size).encode() + b"\n"


def _stored(data: bytes) -> bytes:
    """A zlib stream of one uncompressed block, without the cost of setting up a compressor."""
    return _stored_header(b"\x78\x01\x01", len(data), len(data) ^ 0xFFFF) + data + adler32(data).to_bytes(4)


@lru_cache(maxsize=4096)
def _entry_header(kind: int, size: int) -> bytes:
    header = bytearray([kind << 4 | size & 0x0F])
    size >>= 4
    while size:
        header[-1] |= 0x80
        header.append(size & 0x7F)
        size >>= 7
    return bytes(header)


def _distance(back: int) -> bytes:
    encoded, length = back & 0x7F, 1
    while back := back >> 7:
        back -= 1
        encoded |= (back & 0x7F | 0x80) << 8 * length
        length += 1
    return encoded.to_bytes(length)
