"""Git deltas between objects that differ only at fixed offsets, at about a microsecond each.

Records of one shape have the same length and differ in ids, counts and times. A stencil learns where, and then
cuts those bytes out with one `struct` call. That is both faster and smaller than deflating each object.
"""

import re
import struct

_UNCHANGED = re.compile(rb"\0{8,}")  # A shorter run costs more to copy than to repeat.
_MAX_INSERT = 127
_VARYING = 140  # About what the ids, times and counts of a record take.
MAX_SIZE = 4096


class Stencil:
    """Which bytes the objects of one size share with an example."""

    def __init__(self, example: bytes) -> None:
        self._example = example
        self._differences = 0
        self._cut([(0, len(example))])

    def delta(self, data: bytes) -> bytes | None:
        """A delta that makes `data` from the example, or from any other object that fits. None if `data` does not."""
        parts = self._unpack(data)
        return self._template % parts[::2] if parts[1::2] == self._shared else None

    def widen(self, data: bytes) -> bool:
        """Make `data` fit, unless it is so unlike the example that every later delta would be large."""
        differences = self._differences | int.from_bytes(data) ^ int.from_bytes(self._example)
        shared = [run.span() for run in _UNCHANGED.finditer(differences.to_bytes(len(data)))]
        if len(data) - sum(end - start for start, end in shared) > _VARYING + len(data) // 10:
            return False
        self._differences = differences
        self._cut(shared)
        return True

    def _cut(self, shared: list[tuple[int, int]]) -> None:
        """Lay the object out as inserted and copied pieces in turn. Either kind may be empty."""
        size = len(self._example)
        widths: list[int] = []
        template = _escaped(_varint(size) * 2)
        position = 0
        for start, end in [*shared, (size, size)]:
            while start - position > _MAX_INSERT:
                widths += (_MAX_INSERT, 0)
                template += bytes([_MAX_INSERT]) + b"%b"
                position += _MAX_INSERT
            widths += (start - position, end - start)
            template += (_escaped(bytes([start - position])) if start > position else b"") + b"%b"
            if end > start:
                template += _escaped(struct.pack("<BHH", 0b1011_0011, start, end - start))
            position = end
        self._unpack = struct.Struct("".join(f"{width}s" for width in widths)).unpack
        self._shared = self._unpack(self._example)[1::2]
        self._template = template


def _escaped(literal: bytes) -> bytes:
    return literal.replace(b"%", b"%%")


def _varint(size: int) -> bytes:
    return bytes([size]) if size < 0x80 else bytes([size & 0x7F | 0x80, size >> 7])
