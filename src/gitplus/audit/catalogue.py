"""Reads a model's prices from genai-prices' bundled list. Importing this is slow, and nothing uses the network."""

from datetime import UTC, datetime

import genai_prices
from genai_prices.types import StartDateConstraint, TieredPrices

_KINDS = ("input", "output", "cache_read", "cache_write", "cache_write_1h", "output_reasoning")
_PROVIDERS = {"gcp": "google", "aws": "aws", "azure": "azure", "x_ai": "x-ai", "mistral_ai": "mistral"}
_DAY, _HALF_HOUR = 86_400, 1_800


def listed_rates(
    provider: str | None, name: str, seconds: int
) -> tuple[str, str, dict[str, list[tuple[int, float]]], int] | None:
    """The source, the model's listed name, its prices at that time, and how long such prices hold."""
    bare = name.removeprefix(f"{provider}/")  # Routers put the provider in front, and so do some listed names.
    if provider:
        provider = _PROVIDERS.get(provider.partition(".")[0], provider)
    when = datetime.fromtimestamp(seconds, UTC)
    try:
        found = genai_prices.calc_price(genai_prices.Usage(), name, provider_id=provider, genai_request_timestamp=when)
    except LookupError:
        return listed_rates(provider, bare, seconds) if bare != name else None
    tiers = {}
    for kind in _KINDS:
        price = getattr(found.model_price, f"{kind}_mtok", None)
        if isinstance(price, TieredPrices):
            tiers[kind] = [(-1, float(price.base)), *sorted((tier.start, float(tier.price)) for tier in price.tiers)]
        elif price is not None:
            tiers[kind] = [(-1, float(price))]
    if fee := getattr(found.model_price, "requests_kcount", None):
        tiers["request"] = [(-1, float(fee) * 1000)]
    period = 0
    if isinstance(schedule := found.model.prices, list):
        dated = all(entry.constraint is None or isinstance(entry.constraint, StartDateConstraint) for entry in schedule)
        period = _DAY if dated else _HALF_HOUR
    return f"genai-prices {genai_prices.__version__}", found.model.id, tiers, period
