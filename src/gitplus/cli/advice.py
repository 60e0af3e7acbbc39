"""The rows in which `verify`, `sync` and `session show` say what is wrong, and the next step."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from gitplus.cli import phrases
from gitplus.cli.sheet import BAD, DIM, DOUBT, Row
from gitplus.trust.advice import admission, next_step
from gitplus.trust.verdict import Problem, Verdict

_NAMED_AT_MOST = 3


def problem_rows(problems: Iterable[Problem]) -> Iterator[Row]:
    """For each kind of problem, the first records that have it, and what to do."""
    kinds: defaultdict[Verdict, list[Problem]] = defaultdict(list)
    for problem in problems:
        kinds[problem.kind].append(problem)
    for kind, found in kinds.items():
        named = [phrases.short_record(problem.record) for problem in found[:_NAMED_AT_MOST] if problem.record]
        more = [f"and {len(found) - _NAMED_AT_MOST:,} more"] if len(found) > _NAMED_AT_MOST else []
        label, style = ("problem", BAD) if kind.is_damage else ("notice", DOUBT)
        yield Row(label, [kind.replace("-", " "), *named, *more], style)
        yield Row("", [next_step(found[0])], DIM)
        if kind is Verdict.NOT_ADMITTED:
            yield from (Row("", [admission(key)]) for key in dict.fromkeys(p.signer for p in found) if key)
