"""What several commands say of something that is amiss, and the next step."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from gitplus.cli import phrases
from gitplus.cli.sheet import BAD, DIM, DOUBT, Row
from gitplus.trust.advice import admission, next_step
from gitplus.trust.verdict import Problem, Verdict

SCRUBBED = "something that looks like a credential was left out of the text"
_NAMED_AT_MOST = 3


def problem_rows(problems: Iterable[Problem]) -> Iterator[Row]:
    """For each kind of problem, the first records that have it, and what to do."""
    kinds: defaultdict[Verdict, list[Problem]] = defaultdict(list)
    for problem in problems:
        kinds[problem.kind].append(problem)
    for kind, found in kinds.items():
        named = phrases.few([phrases.short_record(problem.record or "") for problem in found], _NAMED_AT_MOST)
        label, style = ("problem", BAD) if kind.is_damage else ("notice", DOUBT)
        yield Row(label, [kind.replace("-", " "), *filter(None, named)], style)
        yield Row("", [next_step(found[0])], DIM)
        if kind is Verdict.NOT_ADMITTED:
            yield from (Row("", [admission(key)]) for key in dict.fromkeys(p.signer for p in found) if key)
