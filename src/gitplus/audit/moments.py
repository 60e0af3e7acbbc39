"""Moments as people type them."""

import re
from datetime import datetime, timedelta

from gitplus.errors import BadInput

_AGO = re.compile(r"(\d{1,5})[ .]*(h|hours?|d|days?|w|weeks?)(?:[ .]+ago)?").fullmatch
_UNITS = {"h": "hours", "d": "days", "w": "weeks"}
_DAY = re.compile(r"today|yesterday|\d{4}-?\d\d-?\d\d").fullmatch


def parse_moment(text: str, *, end: bool = False) -> datetime:
    """A date, a time, `today`, `yesterday`, or a span ago such as `7d`. Without an offset it is local time.

    A day stands for its start, or with `end` for the start of the next.
    """
    wanted, now = text.strip().lower(), datetime.now()
    try:
        if wanted in ("today", "yesterday"):
            moment = datetime.combine(now, datetime.min.time()) - timedelta(days=wanted == "yesterday")
        elif ago := _AGO(wanted):
            moment = now - timedelta(**{_UNITS[ago[2][0]]: int(ago[1])})
        else:
            moment = datetime.fromisoformat(wanted.upper())
        return (moment + timedelta(days=bool(end and _DAY(wanted)))).astimezone()
    except (ValueError, OverflowError):
        raise BadInput(f"{text!r} is not a time", "Write it like 2027-01-31, 2027-01-31T09:00, 7d or 12h.") from None
