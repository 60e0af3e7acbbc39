"""The gate for strings that enter the permanent chain, from which nothing can be erased."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import filterfalse

from gitplus.privacy.secrets import DEFAULT, holds

MAX_LABEL = 256

# The shapes of ids that providers and harnesses issue. They differ on every call, so they skip the cache and the scan.
# The only credentials that are letters and digits alone start with AKIA, ASIA or AIza.
_ISSUED_ID = re.compile(r"(?:chatcmpl-|(?:resp|msg|req|call|toolu)_)(?!AKIA|ASIA|AIza)[A-Za-z0-9]{1,96}").fullmatch
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]").search
_ERROR_CLASS = re.compile(r"[\w.:$-]{1,128}").fullmatch
_own: dict[str, re.Pattern[str]] = {}


def withhold(patterns: Iterable[str]) -> None:
    """From now on, let no name pass in this process that a repository's own pattern matches.

    The gate is here and not in the writer, because a name may be folded or cut on its way there.
    A pattern that is invalid does not stop the others.
    """
    global _own
    for pattern in filterfalse(_own.__contains__, patterns):
        with suppress(re.error):
            _own = {**_own, pattern: re.compile(pattern)}  # Other threads may be reading the old one.
            _checked.cache_clear()


def label(value: object) -> str | None:
    """`value` if it is a short, printable, single-line name with no credential in it."""
    return _checked(value) if type(value) is str and 0 < len(value) <= MAX_LABEL else None


def identifier(value: object) -> str | None:
    """Like `label`, for values that seldom repeat."""
    return value if type(value) is str and not _own and _ISSUED_ID(value) else label(value)


def error_class(value: object) -> str | None:
    """A low-cardinality error class. Anything that reads like a message becomes the conventions' `_OTHER`."""
    if value is None or value == "":
        return None
    name = label(str(value))
    return name if name and _ERROR_CLASS(name) else "_OTHER"


@lru_cache(maxsize=4096)
def _checked(text: str) -> str | None:
    return None if _CONTROL(text) or DEFAULT.finds(text) or any(holds(own, text) for own in _own.values()) else text
