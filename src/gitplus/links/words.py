"""Whose line it is, judged by the arguments of the tool calls. They are held in memory, and never stored."""

import os
from collections.abc import Iterable, Sequence

_IGNORED = b" \t\r\n\f\v\\\"',;"  # What a formatter and a shell's quoting change.
_TELLING = 8
_MAX_BYTES = 2**20
_MAX_PIECES = 256


class Words:
    """What one tool call was given."""

    def __init__(self, texts: Iterable[str]) -> None:
        given = [text[:_MAX_BYTES].encode(errors="replace").strip() for text in texts][:_MAX_PIECES]
        self._whole = _plain(b"\0".join(given))[:_MAX_BYTES]
        ends = (line for text in given for line in (text.partition(b"\n")[0], text.rpartition(b"\n")[2]))
        self._fragments = set(filter(None, map(_plain, ends)))

    def names(self, path: bytes) -> bool:
        return _plain(os.path.basename(path)) in self._whole

    def spell(self, lines: Sequence[bytes], *, in_part: bool) -> set[int]:
        """The lines spelled out. An editor may replace a line `in_part`; of a command, short ones prove nothing."""
        plain = list(map(_plain, lines))
        found, start = set(), 0
        for place, line in enumerate(plain):  # Lines come in order, so the search mostly goes on where it was.
            if (at := self._whole.find(line, start)) >= 0 or (at := self._whole.find(line)) >= 0:
                found.add(place)
                start = at
        if not in_part:
            return found if any(len(plain[place]) >= _TELLING for place in found) else set()
        return found | {place for place, line in enumerate(plain) if any(part in line for part in self._fragments)}


def _plain(text: bytes) -> bytes:
    return text.translate(None, _IGNORED)
