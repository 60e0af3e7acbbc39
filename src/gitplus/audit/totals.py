"""Sums of usage and cost. A count that no call reported is left out, never zero."""

from collections.abc import Iterable, Sequence

import msgspec

from gitplus.audit.prices import Cost
from gitplus.audit.projection import Invocation
from gitplus.audit.sightings import failed
from gitplus.records.document import Document
from gitplus.records.trace import InvocationTelemetry

TOKEN_FIELDS = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_write_input_tokens",
    "reasoning_output_tokens",
)
PICO = 10**12
UNKNOWN_MODEL = "unknown model"


class Totals(Document):
    """`cost_usd` is derived, and leaves out `unpriced_models`.

    `without_usage` counts calls that did not fail, yet reported no tokens; `estimated` those whose tokens are a guess.
    """

    invocations: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_write_input_tokens: int | None = None
    reasoning_output_tokens: int | None = None
    cost_usd: float | None = None
    price_sources: list[str] = msgspec.field(default_factory=list)
    unpriced_models: list[str] = msgspec.field(default_factory=list)
    without_usage: int = 0
    estimated: int = 0


def total(invocations: Sequence[Invocation]) -> Totals:
    """The sums over `invocations`."""
    return summed([(row.call.fact, row.cost, 1) for row in invocations if row.call], len(invocations))


def summed(calls: Sequence[tuple[InvocationTelemetry, Cost | None, int]], invocations: int) -> Totals:
    """The sums over `calls`, each with its cost and the number of calls that it adds up."""
    usages = [fact.usage for fact, _, _ in calls if fact.usage]
    costs = [cost for _, cost, _ in calls if cost]
    totals = Totals(
        invocations=invocations or None,
        cost_usd=dollars(cost.usd for cost in costs) if costs else None,
        price_sources=sorted({cost.source for cost in costs}),
        unpriced_models=sorted({model_name(fact) for fact, cost, _ in calls if fact.usage and not cost}),
        without_usage=sum(count for fact, _, count in calls if lacks_usage(fact)),
        estimated=sum(count for fact, _, count in calls if fact.usage and fact.usage.source == "estimated"),
    )
    for name in TOKEN_FIELDS:
        setattr(totals, name, known_sum(getattr(usage, name) for usage in usages))
    return totals


def dollars(costs: Iterable[float]) -> float:
    """The sum of costs that have 12 decimals, as decimals add: the same in any order, and in any other tool."""
    return sum(round(cost * PICO) for cost in costs) / PICO


def known_sum(counts: Iterable[int | None]) -> int | None:
    """The sum of the counts that are known, if any is."""
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def model_name(call: InvocationTelemetry) -> str:
    """The model that a call is summed under: the one that answered, if that is known."""
    return (call.model and (call.model.response or call.model.requested)) or UNKNOWN_MODEL


def lacks_usage(call: InvocationTelemetry) -> bool:
    """Whether a call may have cost something that no total holds."""
    return call.usage is None and not failed(call)
