"""Our arithmetic against that of the price list's own library."""

import random
from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data import providers

from gitplus.audit.prices import Prices
from gitplus.capture.dialects import values
from gitplus.errors import BadInput
from gitplus.records.trace import Model, Usage

NOW = 1_798_000_000
USAGE = Usage("provider", 1000, 100, 900, 50)


@pytest.mark.parametrize("provider", providers, ids=lambda provider: provider.id)
def test_every_listed_model_costs_what_the_library_says(provider, tmp_path):
    prices, draw, wrong = Prices({}, tmp_path), random.Random(provider.id), []
    for model in provider.models:
        for _ in range(12 if isinstance(model.prices, list) else 2):
            taken = draw.choice([1, 128_000, 200_000, 200_001, 272_001, draw.randrange(1, 10**6)])
            written = draw.randint(0, taken - (read := draw.randint(0, taken)))
            made, when = draw.randrange(10**4), draw.randrange(1_700_000_000, 1_830_000_000)
            usage = Usage("provider", taken, made, read, written, draw.randint(0, made), draw.randint(0, written))
            theirs = genai_prices.Usage(
                input_tokens=taken,
                output_tokens=made,
                cache_read_tokens=read,
                cache_write_tokens=written,
                cache_write_1h_tokens=usage.cache_write_1h_input_tokens,
                output_reasoning_tokens=usage.reasoning_output_tokens,
            )
            ours = prices.cost(Model(provider.id, model.id), usage, when)
            try:
                listed = genai_prices.calc_price(
                    theirs, model.id, provider_id=provider.id, genai_request_timestamp=datetime.fromtimestamp(when, UTC)
                )
            except LookupError:
                listed = None
            both = listed and listed.model_price.input_mtok is not None and listed.model_price.output_mtok is not None
            if (ours or both) and (ours and ours.usd) != pytest.approx(float(listed.total_price)):
                wrong.append((model.id, ours, listed.model_price))
    assert wrong == []


def test_a_call_counted_anthropic_style_has_the_same_total_and_cost(tmp_path):
    usages = [values.usage({"input": n, "output": 100, "cache_read": 900, "cache_write": 50}) for n in (1000, 50)]
    assert usages == [USAGE, USAGE]
    cost = Prices({}, tmp_path).cost(Model("anthropic", "claude-sonnet-4-5"), USAGE, NOW)
    assert cost.usd == pytest.approx((50 * 3 + 900 * 0.3 + 50 * 3.75 + 100 * 15) / 1e6)


@pytest.mark.parametrize(("answered", "source"), [("gpt-5-2025-08-07", "git config"), ("gpt-5-mini", "genai-prices")])
def test_an_override_covers_a_models_snapshots_and_not_its_siblings(tmp_path, answered, source):
    prices = Prices({"gitplus.price.GPT-5.input": ["1"], "gitplus.price.GPT-5.output": ["$2"]}, tmp_path)
    assert prices.cost(Model("openai", "gpt-5", answered), USAGE, NOW).source.startswith(source)


def test_an_override_with_no_output_price_leaves_the_call_unpriced(tmp_path):
    assert Prices({"gitplus.price.m.input": ["1"]}, tmp_path).cost(Model(None, "m"), USAGE, NOW) is None


@pytest.mark.parametrize(("kind", "price"), [("input", "1,5"), ("input", "-1"), ("input", "nan"), ("colour", "1")])
def test_a_bad_override_is_named(tmp_path, kind, price):
    with pytest.raises(BadInput, match="is not a price"):
        Prices({f"gitplus.price.m.{kind}": [price]}, tmp_path)
