"""Gives the lines of a file to the strokes whose marks they bear, and says when that is in doubt."""

from gitplus.links.changes import Change
from gitplus.links.strokes import DOUBT, GRADES, SPELLED, TOOL, Stroke
from gitplus.links.text import Mark, score

Candidates = dict[int, list[tuple[Stroke, Mark]]]
"""Marks by the hash of their line."""

_SKEW = 300_000  # Milliseconds by which the clock of whoever rewrote a commit may be behind the writer's.
_SAME_CHANGE = 2000
_CLEARLY = 4
_ELSEWHERE = 2  # The score that a mark from another file needs.
_TOO_LATE = 3  # And one that, by the clocks, was made after the commit.
_CROWD = 1024


class Credit:
    """The strokes that claim one line, best first. `sure` says that the first has it."""

    __slots__ = ("strokes", "sure")

    def __init__(self, strokes: list[Stroke], sure: bool) -> None:
        self.strokes, self.sure = strokes, sure

    @property
    def sessions(self) -> list[str]:
        """The session that wrote the line, or else those that may have."""
        return list(dict.fromkeys(stroke.session for stroke in self.strokes[: 1 if self.sure else None]))


def credit(change: Change, sign: str, wanted: set[int], candidates: Candidates, second: int) -> dict[int, Credit]:
    """The credits for the `wanted` places of a change that was committed at `second`."""
    text, fresh, committed = change.texts[sign], change.fresh[sign], second * 1000 + 999
    claims: dict[int, list[tuple[Stroke, int]]] = {}
    for line in {text.lines[place] for place in wanted}:
        places = text.places(line)
        offered = [
            (stroke, mark)
            for stroke, mark in candidates.get(text.mark(places[0])[0], ())
            if stroke.moment <= committed + _SKEW * stroke.shared
        ]
        if offered:
            for place, stroke, fit in _assign(
                {p: text.mark(p) for p in places}, offered, fresh, change.path, committed
            ):
                claims.setdefault(place, []).append((stroke, fit))
    return {place: _judge(claims[place], committed) for place in wanted & claims.keys()}


def _assign(
    twins: dict[int, Mark], offered: list[tuple[Stroke, Mark]], fresh: set[int], path: bytes, committed: int
) -> list[tuple[int, Stroke, int]]:
    """A mark stands for one line: the one that fits it best, and of two alike the one that was there already."""
    near: dict[tuple[int, int], list[int]] = {}
    crowded = len(twins) * len(offered) > _CROWD  # Then only lines that share three neighbours are compared.
    for place, own in twins.items() if crowded else ():
        near.setdefault((3, own[3]), []).append(place)
        near.setdefault((4, own[4]), []).append(place)
    options = []
    for number, (stroke, mark) in enumerate(offered):
        need = mark[5] if stroke.path == path else max(mark[5], _ELSEWHERE)
        need = need if stroke.moment <= committed else max(need, _TOO_LATE)
        for place in {*near.get((3, mark[3]), [])[:32], *near.get((4, mark[4]), [])[:32]} if crowded else twins:
            if (fit := score(mark, twins[place])) >= need:
                options.append((-fit, place in fresh, -GRADES.index(stroke.grade), -stroke.moment, place, number))
    used: set[object] = set()
    assigned = []
    for misfit, _, _, _, place, number in sorted(options):
        stroke = offered[number][0]
        if used.isdisjoint(taken := (number, (place, stroke.session, stroke.shared))):
            used.update(taken)
            assigned.append((place, stroke, -misfit))
    return assigned


def _judge(claims: list[tuple[Stroke, int]], committed: int) -> Credit:
    """Sessions in one work tree all see each change. It goes to the one whose signals fix it clearly best."""

    def rank(claim: tuple[Stroke, int]) -> tuple[int, ...]:
        stroke, fit = claim
        return stroke.grade != DOUBT, stroke.moment <= committed, fit, stroke.moment, not stroke.shared

    ranked = [stroke for stroke, _ in sorted(claims, key=rank, reverse=True)]
    witnesses = [stroke for stroke in ranked if abs(stroke.moment - ranked[0].moment) <= _SAME_CHANGE]
    witnesses.sort(key=lambda stroke: (-_strength(stroke), stroke.moment, stroke.slack))
    best = witnesses[0]
    contested = any(
        (_strength(other), other.moment) == (_strength(best), best.moment)
        and other.slack <= _CLEARLY * max(1, best.slack)
        for other in witnesses
        if other.session != best.session
    )
    return Credit(witnesses, best.grade != DOUBT and not contested)


def _strength(stroke: Stroke) -> int:
    return GRADES.index(stroke.grade) + ((stroke.grade, stroke.slack) == (TOOL, SPELLED))
