"""A file as its non-blank lines, and the marks by which a line is known again after history has been rewritten."""

from zlib import crc32

Mark = tuple[int, int, int, int, int, int]
"""Hashes of a line, of the line before, the line after, the three before and the three after; then the `score` that
a line needs to pass for it."""

MAX_BYTES = 2**20
"""A larger file, like a binary one, counts as one line."""

_BOM = b"\xef\xbb\xbf"
_TELLING, _SHORT = 24, 6  # Lengths from which a line needs no neighbour to be known by, and only one.
_BEST = 4
_TWINS = 64


class Text:
    """`lines` have lost all their white space. Everything else here counts places in that list."""

    def __init__(self, data: bytes | None, oid: str = "") -> None:
        """`data` is None for a file that is too large to read."""
        self.opaque = data is None or b"\0" in data[:8000]
        body = b"\0" + oid.encode() if data is None or self.opaque else data
        self._every = bare(body).split(b"\n")
        self.lines = list(filter(None, self._every))
        self._places: dict[bytes, list[int]] | None = None

    def numbers(self) -> list[int]:
        """Each line's number in the file."""
        return [number for number, line in enumerate(self._every, 1) if line]

    def places(self, line: bytes) -> list[int]:
        """Where a line occurs."""
        if self._places is None:
            self._places = {}
            for place, found in enumerate(self.lines):
                self._places.setdefault(found, []).append(place)
        return self._places.get(line, [])

    def mark(self, place: int) -> Mark:
        lines = self.lines
        line, before, after = lines[place], lines[max(0, place - 3) : place], lines[place + 1 : place + 4]
        return (
            line_hash(line),
            _brief(before[-1:]),
            _brief(after[:1]),
            _brief(before),
            _brief(after),
            0 if len(line) >= _TELLING else 1 if len(line) >= _SHORT else 2,
        )

    def marks(self, own: set[int]) -> dict[int, Mark]:
        """The marks of one writer's lines. Each needs a better score than any line of another writer has now."""
        marks, rivals = {}, {}
        for place in own:
            line, mark = self.lines[place], self.mark(place)
            if line not in rivals:
                rivals[line] = [self.mark(twin) for twin in self.places(line)[: 4 * _TWINS] if twin not in own]
            beaten = max((score(mark, rival) for rival in rivals[line]), default=-1)
            marks[place] = (*mark[:5], min(_BEST, max(mark[5], beaten + 1)))
        return marks


def bare(data: bytes) -> bytes:
    """Lines without their white space."""
    return data.removeprefix(_BOM).translate(None, b" \t\r\f\v")


def line_hash(line: bytes) -> int:
    """48 bits of a `bare` line."""
    return crc32(line) << 16 | crc32(line[::-1]) & 0xFFFF


def score(one: Mark, other: Mark) -> int:
    """How far the surroundings of two equal lines agree, from 0 to 4."""
    return (one[1] == other[1]) + (one[2] == other[2]) + (one[3] == other[3]) + (one[4] == other[4])


def pair(old: Text, new: Text) -> dict[int, int]:
    """For each line of `new` that was there before, its place in `old`. A line that only moved was there before.

    Lines that are alone of their kind anchor their neighbours. The others pair by their surroundings, then in order.
    """
    before, after = old.lines, new.lines
    start, most = 0, min(len(before), len(after))
    while start < most and before[start] == after[start]:
        start += 1
    end = 0
    while end < most - start and before[-1 - end] == after[-1 - end]:
        end += 1
    pairs = dict(zip(range(start), range(start), strict=True))
    pairs.update(zip(range(len(after) - end, len(after)), range(len(before) - end, len(before)), strict=True))
    free, pending = set(range(start, len(before) - end)), range(start, len(after) - end)
    for reach in (None, 1, 0) if free and pending else ():
        theirs = _grouped(before, sorted(free), reach or 0)
        for key, places in _grouped(after, [place for place in pending if place not in pairs], reach or 0).items():
            twins = theirs.get(key, [])
            if reach is not None or len(places) == len(twins) == 1:
                for place, twin in zip(places, twins, strict=False):
                    _extend(before, after, place, twin, pairs, free)
    return pairs


def _extend(before: list[bytes], after: list[bytes], at: int, twin: int, pairs: dict[int, int], free: set[int]) -> None:
    for step, place, other in ((1, at, twin), (-1, at - 1, twin - 1)):
        while other in free and 0 <= place < len(after) and place not in pairs and after[place] == before[other]:
            pairs[place] = other
            free.remove(other)
            place, other = place + step, other + step


def _grouped(lines: list[bytes], places: list[int], reach: int) -> dict[bytes, list[int]]:
    groups: dict[bytes, list[int]] = {}
    for place in places:
        key = b"\n".join(lines[max(0, place - reach) : place + reach + 1]) if reach else lines[place]
        groups.setdefault(key, []).append(place)
    return groups


def _brief(lines: list[bytes]) -> int:
    return crc32(b"\n".join(lines)) & 0xFFFF
