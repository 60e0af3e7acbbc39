"""The rules by which one piece of a request is said to hold a file's text. A doubt means no claim."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from gitplus.capture.exposure import lines as line_rules
from gitplus.capture.exposure.formats import Piece
from gitplus.capture.exposure.lines import Version, weight
from gitplus.capture.exposure.names import Names
from gitplus.capture.exposure.stretches import Stretch, Text, share_out

_MAX_ASKED = 512
_MAX_MENTIONED = 64
_MAX_ARGUMENT = 4096
_ENOUGH = 60
"""Characters of telling lines that show a file which nothing names."""
_ENOUGH_OF_WHOLE = 24
_PLENTY = 300
_MAX_PROBE = 200
_LINES_A_PROBE = 3

# How a piece points to a path. The second of each pair is for a name that is the whole path.
_MENTIONED, _HEADED, _ASKED = 1, 2, 4


class Case:
    """One piece, the files that it may hold, and the stretches that are so far proven to be theirs."""

    def __init__(self, piece: Piece, names: Names) -> None:
        lines, mentioned = line_rules.read(piece.text, names)
        self.proven: list[Stretch] = []
        self.disputed = 0
        self._text = Text(lines)
        self._unproven: list[list[Stretch]] = []
        self._stretches: list[Stretch] = []
        self._holders: defaultdict[str, set[str]] = defaultdict(set)
        self._probed: set[str] = set()
        self._rare: set[str] = set()
        self._common: set[str] = set()
        self._pointers = dict.fromkeys(list(dict.fromkeys(mentioned))[:_MAX_MENTIONED], _MENTIONED)
        for argument in piece.arguments:
            self._pointers |= dict.fromkeys(names.globbed(argument) if piece.placement == "tool" else (), _MENTIONED)
        for paths in (paths for argument in piece.arguments for paths in names.in_text(argument[:_MAX_ARGUMENT])):
            for path in paths:
                self._pointers[path] = max(self._pointers.get(path, 0), _ASKED + _is_likeliest(path, paths))
        found = (path for line in lines for path in (line.paths or (line.heading if line.number else ())))
        asked = sorted(self._pointers, key=self._pointers.__getitem__, reverse=True)
        self.leads = list(dict.fromkeys([*asked, *found]))[:_MAX_ASKED]
        """The paths to try first."""
        self.tried: set[str] = set()

    def consider(self, versions: Iterable[Version]) -> None:
        """Judge again, with these versions too. Of one path's versions, the likeliest comes first.

        A text is clean if files explain nearly all of it. A file that a tool call asked for then needs no more proof.
        """
        for version in versions:
            for stretch in self._text.stretches(version):
                self._stretches.append(stretch)
                for line in stretch.lines:
                    self._holders[line].add(version.path)
        won, self.disputed = share_out(self._stretches, self._rank)
        by_path: defaultdict[str, list[Stretch]] = defaultdict(list)
        for stretch in won:
            by_path[stretch.version.path].append(stretch)
        leftover = sum(map(weight, self._outside(won)))
        is_clean = 4 * leftover <= sum(weight(line) for stretch in won for line in stretch.lines)
        self.proven, self._unproven = [], []
        for stretches in by_path.values():
            self.proven += (proven := self._proven(stretches, is_clean))
            self._unproven += [] if proven else [stretches]

    def probes(self, at_most: int) -> list[str]:
        """Lines to look for in the whole repository: one for each file in doubt, then some of what is unexplained."""
        doubted = [self._fresh(line for stretch in group for line in stretch.lines) for group in self._unproven]
        chosen = [max(lines, key=_fitness) for lines in doubted if lines][:at_most]
        open_ = self._fresh(self._outside(self.proven))
        if sum(map(len, open_)) < _ENOUGH_OF_WHOLE:
            return chosen
        step = max(_LINES_A_PROBE, -(-len(open_) // at_most))
        return chosen + [max(open_[start : start + step], key=_fitness) for start in range(0, len(open_), step)]

    def learn(self, probes: Iterable[str], holders: Mapping[str, list[str] | None]) -> list[str]:
        """Take in a search's result, where None is for a line that many files have. Returns new paths to try."""
        paths: list[str] = []
        for probe in probes:
            self._probed.add(probe)
            found = holders.get(probe, [])
            (self._common if found is None else self._rare).add(probe)
            paths += found or ()
        return paths

    def _pointer(self, stretch: Stretch) -> int:
        line, path = self._text.lines[stretch.start], stretch.version.path
        if path in line.paths:
            return _ASKED + 2 + _is_likeliest(path, line.paths)
        return max(
            self._pointers.get(path, 0), _HEADED + _is_likeliest(path, line.heading) if path in line.heading else 0
        )

    def _outside(self, stretches: list[Stretch]) -> list[str]:
        """The text's other lines, without their prefixes. Search output can be no other file's than it says."""
        inside = {index for stretch in stretches for index in range(stretch.start, stretch.end)}
        return [line.readings[-1] for at, line in enumerate(self._text.lines) if at not in inside and not line.paths]

    def _fresh(self, lines: Iterable[str]) -> list[str]:
        return [line for line in lines if weight(line) and line not in self._probed and "\0" not in line]

    def _rank(self, stretch: Stretch) -> tuple[int, ...]:
        return stretch.end - stretch.start, self._pointer(stretch), self._text.is_placed(stretch), stretch.is_whole

    def _proven(self, stretches: list[Stretch], is_clean: bool) -> list[Stretch]:
        """Those of one path's stretches that count. Once the file is proven, so is any telling stretch of it."""
        asked = is_clean and self._pointer(stretches[0]) >= _ASKED
        sure = [stretch for stretch in stretches if self._is_sure(stretch) or (asked and stretch.is_whole)]
        telling = [stretch for stretch in stretches if any(map(weight, stretch.lines))]
        if not (sure or (asked and telling) or self._is_unique(stretches, is_clean)):
            return []
        return list({*sure, *telling, *(stretch for stretch in stretches if stretch.end - stretch.start > 2)})

    def _is_sure(self, stretch: Stretch) -> bool:
        """Search output gives its path; or the text names the file, and has its line numbers or all of a long one."""
        pointer = self._pointer(stretch)
        if pointer > _ASKED + 1:
            return True
        placed = self._text.is_placed(stretch) and not self._text.is_contradicted(stretch)
        return pointer >= _HEADED and (placed or (stretch.is_whole and sum(map(weight, stretch.lines)) >= _PLENTY))

    def _is_unique(self, stretches: list[Stretch], is_clean: bool) -> bool:
        """A search showed which other files have its lines, and something sets it apart from them all."""
        lines = {line for stretch in stretches for line in stretch.lines} - self._common
        total, is_whole = sum(map(weight, lines)), stretches[0].is_whole
        has_own = any(weight(line) for line in lines if len(self._holders[line]) == 1)
        if self._rare.isdisjoint(lines):
            return False
        if is_whole:
            return total >= _ENOUGH_OF_WHOLE and (has_own or is_clean or total >= _PLENTY)
        return total >= _ENOUGH and has_own and len(lines) > 1


def _is_likeliest(path: str, paths: Sequence[str]) -> bool:
    """Whether a name that may mean any of `paths` is all of this one."""
    return all(other == path or other.endswith(f"/{path}") for other in paths)


def _fitness(line: str) -> int:
    """A long line is likelier to be in one file only, but a very long one may have been cut."""
    return len(line) if len(line) <= _MAX_PROBE else 1
