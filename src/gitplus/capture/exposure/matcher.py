"""Finds the repository text in model requests. Each piece of a conversation is examined once, when it first appears."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from gitplus.capture.exposure.claims import Case
from gitplus.capture.exposure.formats import Piece
from gitplus.capture.exposure.formats.base import Placement
from gitplus.capture.exposure.lines import Version
from gitplus.capture.exposure.names import Names

_REMEMBERED = 50_000
_MAX_ROUNDS = 12


class Library(Protocol):
    """The files of a repository. All I/O is behind this."""

    names: Names

    @property
    def probes_at_once(self) -> int:
        """How many lines one search can afford."""

    def versions(self, path: str) -> Sequence[Version]:
        """The text versions that a path has had, the current one first."""

    def search(self, lines: Sequence[str]) -> Mapping[str, list[str] | None] | None:
        """The paths that hold each line, or None for a line that many hold. None if there is no time to search."""


class Excerpt(NamedTuple):
    """The bytes from `start` to `end` of one version of a file, which are its lines from `first` to `last`."""

    path: str
    blob: str
    start: int
    end: int
    first: int
    last: int
    size: int
    placement: Placement


class Found(NamedTuple):
    """`doubts` counts the pieces with text that is `ambiguous` between files, or that was `not-searched` for."""

    excerpts: list[Excerpt]
    doubts: Counter[str]


class Matcher:
    """Remembers each piece's result under its hash, and none of its text."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._known: OrderedDict[int, tuple[list[Excerpt], list[str]]] = OrderedDict()

    def find(self, pieces: Sequence[Piece]) -> Found:
        """The excerpts in a request, by path, with those that touch joined."""
        keyed = {hash(piece): piece for piece in pieces}
        self._examine({key: piece for key, piece in keyed.items() if key not in self._known})
        excerpts: list[Excerpt] = []
        doubts: Counter[str] = Counter()
        for key in keyed:
            self._known.move_to_end(key)
            excerpts += self._known[key][0]
            doubts.update(self._known[key][1])
        while len(self._known) > max(_REMEMBERED, len(keyed)):
            self._known.popitem(last=False)
        return Found(_joined(excerpts), doubts)

    def _examine(self, pieces: Mapping[int, Piece]) -> None:
        """Try the files that are named, then search for what is left. The model's own words are not searched for."""
        cases = {key: Case(piece, self._library.names) for key, piece in pieces.items()}
        for case in cases.values():
            self._try(case, case.leads)
        unsearched = self._search([case for key, case in cases.items() if pieces[key].placement != "assistant"])
        for key, case in cases.items():
            excerpts = [
                Excerpt(
                    version.path,
                    version.blob,
                    *version.span(place, place + end - start),
                    len(version.data),
                    pieces[key].placement,
                )
                for version, start, end, place in case.proven
            ]
            self._known[key] = excerpts, ["ambiguous"] * (case.disputed > 2) + ["not-searched"] * (case in unsearched)

    def _search(self, cases: list[Case]) -> set[Case]:
        """Search in rounds, for as long as each brings a new file. Returns the cases that got no search."""
        for round_ in range(_MAX_ROUNDS):
            cases = [case for case in cases if case.probes(1)]
            if not cases:
                break
            share = max(1, self._library.probes_at_once // len(cases))
            probes = {case: case.probes(share) for case in cases}
            holders = self._library.search([probe for lines in probes.values() for probe in lines])
            if holders is None:
                return set(cases)
            learnt = {case: case.learn(lines, holders) for case, lines in probes.items()}
            for case in cases:
                self._try(case, learnt[case])
            # A first round may have hit only lines that many files share.
            hit = {case for case in cases if any(probe in holders for probe in probes[case])}
            cases = [case for case in cases if learnt[case] or (round_ == 0 and case in hit)]
        return set()

    def _try(self, case: Case, paths: Iterable[str]) -> None:
        if paths := list(dict.fromkeys(paths)):
            new = [path for path in paths if path not in case.tried]
            case.tried.update(new)
            case.consider(version for path in new for version in self._library.versions(path))


def _joined(excerpts: list[Excerpt]) -> list[Excerpt]:
    """What the model wrote itself is kept apart from what it was given, unless it was given that too."""
    groups: defaultdict[tuple[str, str, bool], list[Excerpt]] = defaultdict(list)
    for excerpt in sorted(set(excerpts)):
        group = groups[excerpt.path, excerpt.blob, excerpt.placement == "assistant"]
        if not group or excerpt.start > group[-1].end:
            group.append(excerpt)
        elif excerpt.end > group[-1].end:
            group[-1] = group[-1]._replace(end=excerpt.end, last=excerpt.last)
    return [
        excerpt
        for (path, blob, own), group in groups.items()
        for excerpt in group
        if not (
            own and any(e.start <= excerpt.start and excerpt.end <= e.end for e in groups.get((path, blob, False), ()))
        )
    ]
