"""Stretches of a text that are also stretches of a file, and which file has the best right to each line."""

import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count, groupby
from typing import NamedTuple

from gitplus.capture.exposure.lines import Line, Version

_MAX_STARTS = 16  # Places in a file from which one line is followed.


class Stretch(NamedTuple):
    """The text's lines from `start` to `end` are the version's lines from `place` on."""

    version: Version
    start: int
    end: int
    place: int

    @property
    def lines(self) -> list[str]:
        return self.version.lines[self.place : self.place + self.end - self.start]

    @property
    def is_whole(self) -> bool:
        return self.end - self.start == len(self.version.lines)


class Text:
    """The lines of one piece of a request, indexed by what each may read as."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self._at: defaultdict[str, list[int]] = defaultdict(list)
        for index, line in enumerate(lines):
            for reading in {*line.readings, *line.found}:
                self._at[reading].append(index)

    def stretches(self, version: Version) -> Iterator[Stretch]:
        """From each line that is in the version and not yet in a stretch, the longest stretch."""
        done = 0
        for index in sorted({index for line in self._at.keys() & version.places.keys() for index in self._at[line]}):
            if index >= done and (places := self._starts(version, index)):
                best = max((self._grown(version, index, place) for place in places), key=self._merit)
                done = best.end
                yield self._with_edges(best)

    def is_placed(self, stretch: Stretch) -> bool:
        """Whether the text gives the stretch the line number that it has in the file."""
        return self.lines[stretch.start].number == stretch.version.numbers[stretch.place]

    def is_contradicted(self, stretch: Stretch) -> bool:
        """Whether the text goes on with the next line number, and so with something that the file does not have."""
        last, after = [*self.lines[stretch.end - 1 : stretch.end + 1], None][:2]
        return bool(last and after and last.number and after.number and 0 < after.number - last.number <= 3) and (
            not self._starts(stretch.version, stretch.end)
        )

    def _merit(self, stretch: Stretch) -> tuple[int, bool]:
        return stretch.end - stretch.start, self.is_placed(stretch)

    def _starts(self, version: Version, index: int) -> list[int]:
        """The first few places of a line, and the one that its number points to."""
        line = self.lines[index]
        places = [
            place for reading in _readings(line, version) for place in version.places.get(reading, ())[:_MAX_STARTS]
        ]
        numbered = bisect_left(version.numbers, line.number or 0)
        return [*places, numbered] if line.number and self._same(version, index, numbered) else places

    def _same(self, version: Version, index: int, place: int) -> bool:
        inside = 0 <= index < len(self.lines) and 0 <= place < len(version.lines)
        return inside and version.lines[place] in _readings(self.lines[index], version)

    def _grown(self, version: Version, index: int, place: int) -> Stretch:
        before = next(step for step in count() if not self._same(version, index - step - 1, place - step - 1))
        after = next(step for step in count(1) if not self._same(version, index + step, place + step))
        return Stretch(version, index - before, index + after, place - before)

    def _with_edges(self, stretch: Stretch) -> Stretch:
        """A file's first and last lines may share a line with what wraps them, such as `<file>` and `</file>`."""
        version, start, end, place = stretch
        last = place + end - start == len(version.lines) - 1
        if last and end < len(self.lines) and any(r.startswith(version.lines[-1]) for r in self.lines[end].readings):
            end += 1
        if place == 1 and start and self.lines[start - 1].readings[0].endswith(version.lines[0]):
            start, place = start - 1, 0
        return Stretch(version, start, end, place)


def share_out(stretches: Sequence[Stretch], rank: Callable[[Stretch], tuple[int, ...]]) -> tuple[list[Stretch], int]:
    """Give each line to the stretch of highest rank. Where two paths have the same right to it, neither gets it.

    Of one path's equal stretches, the earliest in `stretches` wins. Also returns the number of lines in dispute.
    """

    def entry(order: int, stretch: Stretch) -> tuple[list[int], int, int, Stretch]:
        return [-part for part in rank(stretch)], stretch.start, order, stretch

    waiting = [entry(order, stretch) for order, stretch in enumerate(stretches)]
    heapq.heapify(waiting)
    taken: set[int] = set()
    won, disputed = [], 0
    while waiting:
        standing, start, order, stretch = heapq.heappop(waiting)
        if not taken.isdisjoint(range(start, stretch.end)):
            for rest in _untaken(stretch, taken):
                heapq.heappush(waiting, entry(order, rest))
            continue
        paths = {stretch.version.path}
        while waiting and waiting[0][:2] == (standing, start) and waiting[0][3].end == stretch.end:
            paths.add(heapq.heappop(waiting)[3].version.path)
        taken.update(range(start, stretch.end))
        if len(paths) == 1:
            won.append(stretch)
        else:
            disputed += stretch.end - start
    return won, disputed


def _untaken(stretch: Stretch, taken: set[int]) -> Iterator[Stretch]:
    for is_taken, group in groupby(range(stretch.start, stretch.end), taken.__contains__):
        if not is_taken:
            indexes = list(group)
            yield Stretch(stretch.version, indexes[0], indexes[-1] + 1, stretch.place + indexes[0] - stretch.start)


def _readings(line: Line, version: Version) -> tuple[str, ...]:
    return line.readings + line.found if version.path in line.paths else line.readings
