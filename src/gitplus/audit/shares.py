"""Sums calls into the few shares of a summary, and prices those again. A cost is derived, so none is signed."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

import msgspec

from gitplus.audit import totals
from gitplus.audit.prices import Prices
from gitplus.audit.totals import Totals
from gitplus.records.session import Share
from gitplus.records.trace import InvocationTelemetry, Outcome

# Input sizes above which some price lists charge more. A share is split there, so that one price covers all of it.
_STEPS = (32_000, 100_000, 128_000, 200_000, 256_000, 272_000)
_COUNTS = (*totals.TOKEN_FIELDS, "cache_write_1h_input_tokens")


def share_out(calls: Iterable[tuple[InvocationTelemetry, int]], period: int) -> list[Share]:
    """Calls, each with its second, that have one model, kind of usage, size and `period` of time go together."""
    shares: dict[object, Share] = {}
    for call, second in calls:
        usage, size = call.usage, (call.usage and call.usage.input_tokens) or 0
        known = usage and (usage.source, *(getattr(usage, name) is None for name in _COUNTS))
        failed = usage is None and not totals.lacks_usage(call)
        key = repr(call.model), known, failed, bisect_left(_STEPS, size), second // period
        if (share := shares.get(key)) is None:
            copy = usage and msgspec.structs.replace(usage)
            shares[key] = Share(1, second, (size, size), call.model, copy, failed)
            continue
        share.calls, share.input_range = (
            share.calls + 1,
            (min(share.input_range[0], size), max(share.input_range[1], size)),
        )
        for name in _COUNTS if usage else ():
            setattr(share.usage, name, totals.known_sum(getattr(part, name) for part in (share.usage, usage)))
    return list(shares.values())


def total(shares: Sequence[Share], invocations: int, prices: Prices) -> Totals | None:
    """The totals at the reader's prices. None if the calls of one share would be priced differently."""
    parts = []
    for share in shares:
        least, most = (prices.cost(share.model, share.usage, share.second, share.calls, n) for n in share.input_range)
        if least != most:
            return None
        outcome = Outcome("error") if share.failed else None
        parts.append((InvocationTelemetry(model=share.model, usage=share.usage, outcome=outcome), most, share.calls))
    return totals.summed(parts, invocations)
