"""The index gives what reading every record gives, and a change costs only what it touched."""

import random
import shutil
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from gitplus.audit import totals
from gitplus.audit.finding import all_sessions
from gitplus.audit.index import Index
from gitplus.audit.reader import Reader
from gitplus.audit.session import moment
from gitplus.audit.usage import report
from gitplus.ledger import keys
from gitplus.ledger.store import Store
from gitplus.progress import watched
from gitplus.records import ids
from gitplus.records.authority import Checkpoint
from gitplus.search.finder import Query, search
from tests.usage.test_usage import NEW_YEAR, add, call


def listed(sandbox):
    """The summaries by id, and how many sessions' records had to be read for them."""
    sizes = [0]
    with (
        Reader(Store.open(sandbox.repo)) as reader,
        watched(lambda step: step and step.name == "Reading sessions" and sizes.append(step.total)),
    ):
        return {summary.id: summary for summary in Index(reader).summaries()}, max(sizes)


def test_sums_from_any_second_on_equal_those_of_the_calls_themselves(sandbox):
    rng = random.Random(7)
    seconds = rng.sample(range(0, 6000, 2), 150)
    for part in range(3):
        models = ["gpt-4o", "gpt-5-mini", "home-made"]
        add(sandbox, f"s{part}", *(call(at, rng.choice(models), taken=rng.randrange(10**5)) for at in seconds[part::3]))
    store = Store.open(sandbox.repo)
    with Reader(store) as reader:
        rows = [row for name in all_sessions(store) for row in reader.session(name).projection.invocations]
        for start in (0, 899, 900, 901, 7000, *seconds[:10], *(at + 1 for at in seconds[:10])):
            found = report(Index(reader), "model", datetime.fromtimestamp(NEW_YEAR + start, UTC)).total
            expected = totals.total([row for row in rows if moment(row) >= NEW_YEAR + start])
            assert found == expected


def test_a_large_cost_is_the_exact_sum_of_its_calls(sandbox):
    taken = random.Random(1).sample(range(10**8, 10**9), 400)
    add(sandbox, "a", *(call(1000 * place, taken=count) for place, count in enumerate(taken)))
    exact = sum(count * Decimal("0.0000025") + 100 * Decimal("0.00001") for count in taken)
    assert (
        sandbox.json("usage")["total"]["costUsd"] == sandbox.json("session", "show")["usage"]["costUsd"] == float(exact)
    )


@pytest.mark.parametrize("python", [sys.executable, shutil.which("false")])
def test_other_processes_read_what_this_one_would_and_one_that_fails_costs_only_time(sandbox, monkeypatch, python):
    for number in range(5):
        add(sandbox, f"s{number}", call(number * 10), call(0))
    store = Store.open(sandbox.repo)
    alone = listed(sandbox), search(store, Query("gpt"))
    shutil.rmtree(store.state)
    monkeypatch.setattr("gitplus.audit.index._SESSIONS_A_PROCESS", 1)
    monkeypatch.setattr("gitplus.search.index._REFS_A_PROCESS", 1)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    if python == sys.executable:
        monkeypatch.setattr("gitplus.ledger.entries.Entry.of", None)  # Nothing may be read here.
    monkeypatch.setattr("sys.executable", python)
    assert (listed(sandbox), search(store, Query("gpt"))) == alone


def test_days_are_right_in_a_zone_that_is_three_quarters_of_an_hour_off(sandbox):
    midnight = 86_400 - (5 * 60 + 45) * 60
    add(sandbox, "a", call(midnight - 2), call(midnight), call(midnight + 2))
    sandbox.env["TZ"] = "NPT-5:45"
    assert [row["invocations"] for row in sandbox.json("usage")["rows"]] == [1, 2]


def test_new_prices_and_new_members_read_no_record_again(sandbox):
    add(sandbox, "a", call(0, "home-made"))
    add(sandbox, "b", call(10))
    found, read = listed(sandbox)
    assert (read, found["a"].usage.cost_usd) == (2, None)
    for kind in ("input", "output"):
        sandbox.git("config", f"gitplus.price.home-made.{kind}", "10")
    keys.create(sandbox.home / "other")
    sandbox.gitplus("hub", "grant", sandbox.home / "other.pub")
    found, read = listed(sandbox)
    assert (read, found["a"].usage.cost_usd, found["a"].usage.unpriced_models) == (0, 0.011, [])


def test_a_change_in_a_key_s_standing_reads_only_what_it_signed(sandbox):
    add(sandbox, "a", call(0))
    keys.create(other := sandbox.home / "other")
    sandbox.gitplus("hub", "grant", f"{other}.pub")
    event = '{"type": "invocation-telemetry", "usage": {"source": "provider", "inputTokens": 5}}'
    sandbox.gitplus("trace", "record", "--session", "b", "--key", other, stdin=event)
    assert listed(sandbox)[0]["b"].usage.input_tokens == 5
    sandbox.gitplus("hub", "revoke", f"{other}.pub", "--reason", "compromised")
    found, read = listed(sandbox)
    assert (read, found["b"].usage.input_tokens, found["a"].usage.input_tokens) == (1, None, 1000)


def test_a_checkpoint_that_names_a_missing_head_shows_in_the_list(sandbox):
    add(sandbox, "a", call(0))
    ref = ids.TRACE_REFS + "a"
    assert listed(sandbox)[0]["a"].problems == 0
    for head, expected in ((sandbox.git("rev-parse", ref), (0, 0)), ("1" * 40, (1, 1))):
        with sandbox.writer() as writer:
            writer.append({ids.CHECKPOINT_REF: [Checkpoint(heads={ref: ids.qualify(head)})]})
        found, read = listed(sandbox)
        assert (read, found["a"].problems) == expected


def test_a_redaction_leaves_no_byte_of_its_session_in_an_index_and_keeps_the_others(sandbox):
    for number in range(12):
        add(sandbox, f"s{number}", call(10 * number, "zebrafish" if number == 5 else f"model{number}"))
    store = Store.open(sandbox.repo)
    listed(sandbox)
    assert search(store, Query("zebrafish")).total == 1
    files = [file for name in ("audit", "search") for file in store.state.glob(f"{name}-*.sqlite")]
    assert [b"zebrafish" in file.read_bytes() for file in files] == [True, True]
    sandbox.gitplus("redact", "--session", "s5", "--reason", "a mistake")
    assert not any(b"ebrafish" in file.read_bytes() for file in store.state.glob("*.sqlite*"))
    found, read = listed(sandbox)
    assert (len(found), read, search(store, Query("model")).total) == (12, 1, 11)
