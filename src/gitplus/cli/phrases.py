"""How numbers, ids and times read."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from gitplus.audit.totals import Totals
from gitplus.records import ids
from gitplus.records.trace import Usage
from gitplus.words import some as some

_TOKEN_WORDS = {
    "input_tokens": "input",
    "cache_read_input_tokens": "cache-read",
    "cache_write_input_tokens": "cache-write",
    "output_tokens": "output",
    "reasoning_output_tokens": "reasoning",
}


def few(names: Sequence[str], most: int = 8) -> list[str]:
    """The first names, then `and 12 more`."""
    more = len(names) - most
    return [*names[:most], *([f"and {more:,} more"] if more > 0 else [])]


def results(counts: Mapping[Any, int]) -> list[str]:
    """`2 accepted`, `1 lifecycle close`."""
    return [f"{count:,} {result.replace('_', ' ')}" for result, count in sorted(counts.items())]


def tokens(usage: Usage | Totals) -> list[str]:
    """Each count that is known, exactly. A part of input or output is left out when it is zero."""
    counts = ((getattr(usage, name), word) for name, word in _TOKEN_WORDS.items())
    return [f"{count:,} {word}" for count, word in counts if count or (count == 0 and word in ("input", "output"))]


def number(count: int | None) -> str:
    """A count for a table, where an unknown one is a dash."""
    return "-" if count is None else f"{count:,}"


def dollars(amount: float) -> str:
    """Never rounded to zero."""
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"


def cost(totals: Totals) -> str:
    """A total cost for a table. A plus sign says that some calls are not in it."""
    if totals.cost_usd is None:
        return "unpriced" if totals.unpriced_models else "-"
    return dollars(totals.cost_usd) + ("+" if totals.unpriced_models or totals.without_usage else "")


def cost_caveats(totals: Totals) -> list[str]:
    """What a total leaves out, or only estimates."""
    caveats = [f"no price for {', '.join(totals.unpriced_models)}"] if totals.unpriced_models else []
    caveats += [f"{some(totals.without_usage, 'call')} reported no usage"] if totals.without_usage else []
    return caveats + ([f"the tokens of {some(totals.estimated, 'call')} are estimated"] if totals.estimated else [])


def latency(nanoseconds: int) -> str:
    """`840 ms`, `2.52 s`."""
    return f"{nanoseconds / 1e6:.0f} ms" if nanoseconds < 999_500_000 else f"{nanoseconds / 1e9:,.2f} s"


def short_record(record: str) -> str:
    """A qualified id, cut to what commands still accept."""
    return record[: record.find(":") + 13]


def short_session(name: str) -> str:
    """A UUIDv7 cut to its millisecond; any other name whole."""
    return name[:13] if ids.id_time(name) else name


def local_time(timestamp: str | None) -> str:
    """A record's time to the minute, in the local time zone."""
    with suppress(ValueError, OverflowError):
        return f"{datetime.fromisoformat(timestamp or '').astimezone():%Y-%m-%d %H:%M}"
    return "-"
