"""Shares a byte budget among files, and finds the part of each that is worth its share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate

from gitplus.context.selector.words import split, terms_of

MIN_EXCERPT = 768
_LEAD_IN = 4  # An excerpt gives up to this fraction of its bytes to what comes before its first match.


def allowances(sizes: Sequence[int], budget: int) -> list[int]:
    """The bytes for each of the first files. Better ones get more, and none gets a scrap."""
    least: list[int] = []
    for size in sizes:
        need = min(size, MIN_EXCERPT if least else min(MIN_EXCERPT, budget))
        if need > budget:
            break
        least.append(need)
        budget -= need
    weights = [1 / (place + 1) for place in range(len(least))]
    left = sum(weights)
    for place in sorted(range(len(least)), key=lambda place: (sizes[place] - least[place]) / weights[place]):
        more = min(sizes[place] - least[place], int(budget * min(1, weights[place] / left + 1e-9)))
        least[place] += more
        budget -= more
        left = max(left - weights[place], 1e-9)
    return least


def excerpt(text: bytes, allowance: int, weights: Mapping[str, float]) -> tuple[int, int]:
    """The byte range of the whole lines that best cover the weighted terms. A line is cut only if it alone is over."""
    lines = text.splitlines(keepends=True)
    starts = [0, *accumulate(map(len, lines))]
    hits = {word: found for word in set(split(text)) if (found := [t for t in terms_of(word) if t in weights])}
    held = [[term for word in split(line) for term in hits.get(word, ())] for line in lines] if hits else []
    best, first, end, reach = 0.0, 0, 0, allowance - allowance // _LEAD_IN
    window: Counter[str] = Counter()
    for line, terms in enumerate(held):
        if terms:
            while end < len(lines) and (end <= line or starts[end + 1] - starts[line] <= reach):
                for term in held[end]:
                    window[term] += 1
                end += 1
            score = round(sum(weights[term] * count / (count + 1) for term, count in window.items()), 6)
            if score > best:
                best, first = score, line
            window.subtract(terms)
    anchor = starts[first]
    lead = max(allowance // _LEAD_IN, allowance - (len(text) - anchor))
    while first and anchor - starts[first - 1] <= lead and starts[first + 1] - starts[first - 1] <= allowance:
        first -= 1
    start = starts[first]
    stop = max(at for at in starts[first:] if at - start <= allowance)
    if stop <= anchor:
        start = anchor
        stop = start + len(text[start : start + allowance].decode(errors="ignore").encode())
    return start, stop
