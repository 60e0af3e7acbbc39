"""Spans of time as people type them."""

import re

from gitplus.errors import BadInput

_SPAN = re.compile(r"([0-9]{1,5}) ?([smhdwy])").fullmatch
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400, "y": 365 * 86_400}
_LONGEST = 1000 * _SECONDS["y"]


def milliseconds(text: str, where: str) -> int:
    """`90d` as milliseconds. `where` names the option or setting that it came from."""
    found = _SPAN(text.strip().lower())
    if not found or (seconds := int(found[1]) * _SECONDS[found[2]]) > _LONGEST:
        raise BadInput(f"{where} is {text[:40]!r}, which is no span of time", "Give one such as 12h, 90d, 4w or 1y.")
    return seconds * 1000
