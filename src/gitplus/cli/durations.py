"""Spans of time as people type them."""

import re

from gitplus.errors import BadInput

_SPAN = re.compile(r"([0-9]{1,9})[ .]?([a-z]*)").fullmatch
_DAY = 86_400
_UNITS = {
    1: "s sec secs second seconds",
    60: "min mins minute minutes",
    3600: "h hr hrs hour hours",
    _DAY: "d day days",
    7 * _DAY: "w week weeks",
    30 * _DAY: "mo month months",
    365 * _DAY: "y year years",
}
_SECONDS = {word: seconds for seconds, words in _UNITS.items() for word in words.split()}
_SHORT = _SECONDS | {"": 1, "m": 60}
_LONGEST = 1000 * _SECONDS["y"]


def is_span(text: str) -> bool:
    """Whether `text` is a number and a word, as no date is."""
    return bool((found := _SPAN(text.strip().lower())) and found[2])


def milliseconds(text: str, where: str, *, short: bool = False) -> int:
    """`90d` or `90 days` as milliseconds. `where` names the option or setting that it came from.

    Only where spans are `short` does `m` mean minutes, and a bare number seconds. Elsewhere `6m` may be meant as
    months, and reading it as minutes would erase nearly everything.
    """
    found, units = _SPAN(text.strip().lower()), _SHORT if short else _SECONDS
    if found and found[2] == "m" and not short:
        raise BadInput(
            f"{where} is {found[0]!r}, which could be minutes or months", f"Write {found[1]}min or {found[1]}mo."
        )
    if not found or found[2] not in units or (seconds := int(found[1]) * units[found[2]]) > _LONGEST:
        raise BadInput(f"{where} is {text[:40]!r}, which is no span of time", "Give one such as 12h, 90d, 4w or 1y.")
    return seconds * 1000
