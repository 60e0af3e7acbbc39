"""What a call cost, derived from its reported usage and a named list of prices. No price is never a price of zero."""

import math
import os
import re
import sqlite3
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

import msgspec

from gitplus.errors import BadInput
from gitplus.ledger.derived import Derived
from gitplus.records.document import Document
from gitplus.records.trace import Model, Usage

OVERRIDES = "git config"
_DATE = re.compile(r"(?:[-@](?:\d{4}-\d\d-\d\d|\d{8}|\d{3,4}))?").fullmatch
_SETTING = "gitplus.price."
_SCHEMA = "CREATE TABLE IF NOT EXISTS rates (key TEXT PRIMARY KEY, rates BLOB) WITHOUT ROWID"

Tiers = list[tuple[int, float]]
"""Dollars a million tokens or requests, each with the input size above which it applies, in rising order."""


class Cost(Document):
    usd: float
    source: str
    priced_as: str


class Rates(msgspec.Struct):
    """One model's prices. They hold for `period` seconds, or for ever if that is 0."""

    source: str
    model: str
    tiers: dict[str, Tiers]
    period: int = 0

    def cost(self, usage: Usage, calls: int = 1, size: int | None = None) -> Cost | None:
        """Cached tokens are part of input, and are priced apart where the list has a price for them."""
        taken, made = usage.input_tokens or 0, usage.output_tokens or 0
        read, written = usage.cache_read_input_tokens or 0, usage.cache_write_input_tokens or 0
        hour = min(usage.cache_write_1h_input_tokens or 0, written) if "cache_write_1h" in self.tiers else 0
        counts = {"cache_read": read, "cache_write": written - hour, "cache_write_1h": hour}
        if "output_reasoning" in self.tiers:
            counts["output_reasoning"] = min(usage.reasoning_output_tokens or 0, made)
        counts = {kind: count for kind, count in counts.items() if kind in self.tiers}
        reasoning = counts.get("output_reasoning", 0)
        counts |= {"input": max(0, taken - sum(counts.values()) + reasoning), "output": made - reasoning}
        counts["request"] = calls * ("request" in self.tiers)
        total = 0.0
        for kind, count in counts.items():
            if count and kind not in self.tiers:
                return None
            for above, price in reversed(self.tiers.get(kind, ())):
                if (taken if size is None else size) > above:
                    total += count * price
                    break
        return Cost(round(total / 1e6, 12), self.source, self.model)


class Prices:
    """The user's own prices, then the catalogue's. Look-ups are kept, since the catalogue is slow to load."""

    def __init__(self, config: Mapping[str, list[str]], state: Path) -> None:
        self._overrides = _overrides(config)
        self._kept = Derived(state, "prices", _SCHEMA)
        self._known: dict[tuple[str | None, str, int], Rates | None] = {}
        catalogue = find_spec("genai_prices")
        self._edition = str(os.stat(catalogue.origin).st_mtime_ns) if catalogue and catalogue.origin else ""

    @property
    def state(self) -> str:
        """Changes whenever a cost could."""
        return self._edition + msgspec.json.encode(self._overrides).decode()

    def close(self) -> None:
        self._kept.close()

    def cost(
        self, model: Model | None, usage: Usage | None, seconds: int, calls: int = 1, size: int | None = None
    ) -> Cost | None:
        """The cost at the prices of the time, or None if the model or the usage is unknown.

        If `usage` sums several `calls`, `size` is the input of one, which sets the tier.
        """
        if model is None or usage is None or (usage.input_tokens is None and usage.output_tokens is None):
            return None
        answered, asked = model.response, model.requested
        # A dated name is priced as the name that was asked for. Any other model that answered is not.
        names = [name for name in (answered, asked) if name and (not answered or _is_snapshot(answered, name))]
        for name in names:
            if rates := self._overrides.get(name.lower()):
                return rates.cost(usage, calls, size)
        for name in names:
            rates = self._listed(model.provider, name, 0)
            if rates and rates.period:
                rates = self._listed(model.provider, name, seconds - seconds % rates.period)
            if rates:
                return rates.cost(usage, calls, size)
        return None

    def _listed(self, provider: str | None, name: str, seconds: int) -> Rates | None:
        if (provider, name, seconds) not in self._known:
            key = f"{self._edition} {provider} {seconds} {name}"

            def look_up(database: sqlite3.Connection) -> Rates | None:
                if row := database.execute("SELECT rates FROM rates WHERE key = ?", [key]).fetchone():
                    return msgspec.json.decode(row[0], type=Rates) if row[0] else None
                from gitplus.audit.catalogue import listed_rates

                found = listed_rates(provider, name, seconds)
                rates = Rates(*found) if found else None
                database.execute("REPLACE INTO rates VALUES (?, ?)", [key, rates and msgspec.json.encode(rates)])
                return rates

            self._known[provider, name, seconds] = self._kept.run(look_up)
        return self._known[provider, name, seconds]


def _is_snapshot(answered: str, name: str) -> bool:
    """`gpt-5-2025-08-07` is `gpt-5`, and `gpt-5-mini` is not."""
    return answered.startswith(name) and bool(_DATE(answered.removeprefix(name)))


def _overrides(config: Mapping[str, list[str]]) -> dict[str, Rates]:
    kinds = {"input": "input", "output": "output", "cacheread": "cache_read", "cachewrite": "cache_write"}
    found: dict[str, Rates] = {}
    for setting, values in config.items():
        if setting.startswith(_SETTING):
            model, _, kind = setting.removeprefix(_SETTING).rpartition(".")
            try:
                price = float(values[-1].removeprefix("$"))
            except ValueError:
                price = math.nan
            if not model or kind not in kinds or not 0 <= price < math.inf:
                raise BadInput(
                    f"The setting {setting} = {values[-1]} is not a price",
                    f"Set {_SETTING}MODEL.input, output, cacheRead or cacheWrite to dollars a million tokens.",
                )
            found.setdefault(model.lower(), Rates(OVERRIDES, model, {})).tiers[kinds[kind]] = [(-1, price)]
    return found
