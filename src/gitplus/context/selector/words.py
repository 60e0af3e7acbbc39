"""Turns code and prose into terms, so that `refreshToken`, `refresh_token` and "refreshing tokens" meet."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

MAX_TASK_TERMS = 128
DEFINED = "="
"""Marks a term that is part of a name which the file defines."""

_MAX_WORD = 80
_BREAKS = bytes(c if c > 127 or chr(c).isalnum() or c == ord("_") else ord(" ") for c in range(256))
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese have no spaces, so pairs of characters stand in.
_PARTS = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z{_UNSPACED}]+|\d+)").findall
_DEFINITION = re.compile(
    rb"(?:def|class|func|function|fn|struct|enum|trait|interface|type|export const) (?:\([^)\n]{1,80}\) )?(\w+)"
).findall
_SUFFIX = re.compile(r"(?<=...)(?:ations?|ions?|ings?|ies|ied|ed|es|ers?|(?<!s)s|e|y)$")
FILLER = frozenset(
    "a an and are as at be by can do does for from how i if in into is it its of on or should so that the this to "  # noqa: SIM905
    "was we what when where which why will with".split()
)


def task_terms(task: str) -> list[str]:
    """The distinct terms of a task, in order, without filler."""
    words = (word for word in split(task.encode(errors="replace")) if word.decode().lower() not in FILLER)
    return list(dict.fromkeys(term for word in words for term in terms_of(word)))[:MAX_TASK_TERMS]


def count_terms(text: bytes) -> dict[str, int]:
    """How often each term occurs."""
    counts: dict[str, int] = {}
    for word, count in Counter(split(text)).items():
        for term in terms_of(word):
            counts[term] = counts.get(term, 0) + count
    counts.update((DEFINED + term, 1) for name in _DEFINITION(text) for term in terms_of(name))
    return counts


def split(text: bytes) -> list[bytes]:
    """Identifiers and words."""
    return text.translate(_BREAKS).split()


@lru_cache(maxsize=2**16)
def terms_of(word: bytes) -> Sequence[str]:
    """The stems of a word's parts and, if it has several, of the whole."""
    if len(word) > _MAX_WORD and word.isascii():
        return ()
    parts = [stem for piece in word.split(b"_") for stem in _stems(piece)]
    if len(parts) > 1 and word.isascii():
        parts.append("".join(parts))
    return [part for part in parts if len(part) > 1]


@lru_cache(maxsize=2**16)
def _stems(piece: bytes) -> list[str]:
    return [_SUFFIX.sub("", (pair or part).lower()) for pair, part in _PARTS(piece.decode(errors="replace"))]
