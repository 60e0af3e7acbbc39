"""Turns code and prose into terms, so that `refreshToken`, `refresh_token` and "refreshing tokens" meet."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain

MAX_TASK_TERMS = 128
DEFINED = "="
"""Marks a term that is part of a name which the file defines."""

_MAX_WORD = 80
_REMEMBERED = 2**16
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


def count_terms(text: bytes) -> Counter[str]:
    """How often each term occurs."""
    counts = Counter(all_terms(text))
    defined = set(chain.from_iterable(map(terms_of, _DEFINITION(text))))
    counts.update(map(DEFINED.__add__, defined))
    return counts


def all_terms(text: bytes) -> Iterator[str]:
    """The terms of each word, in order."""
    return chain.from_iterable(map(terms_of, split(text)))


def split(text: bytes) -> list[bytes]:
    """Identifiers and words."""
    return text.translate(_BREAKS).split()


class _Memo(dict[bytes, tuple[str, ...]]):
    """A cache that is bounded in bytes, as `lru_cache` is not, and whose hits run no Python."""

    def __init__(self, work_out: Callable[[bytes], tuple[str, ...]]) -> None:
        self._work_out = work_out

    def __missing__(self, word: bytes) -> tuple[str, ...]:
        if len(self) >= _REMEMBERED:
            self.clear()
        found = self._work_out(word)
        if len(word) <= _MAX_WORD:
            self[word] = found
        return found


def _terms(word: bytes) -> tuple[str, ...]:
    """The stems of a word's parts and, if it has several, of the whole."""
    is_ascii = word.isascii()
    if is_ascii and len(word) > _MAX_WORD:
        return ()
    parts = [*chain.from_iterable(map(_stems_of, word.split(b"_")))]
    if is_ascii and len(parts) > 1:
        parts.append("".join(parts))
    return tuple([part for part in parts if len(part) > 1])


def _stems(piece: bytes) -> tuple[str, ...]:
    return tuple([_SUFFIX.sub("", (pair or part).lower()) for pair, part in _PARTS(piece.decode(errors="replace"))])


terms_of = _Memo(_terms).__getitem__
_stems_of = _Memo(_stems).__getitem__
