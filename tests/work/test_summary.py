"""`session show` without `--audit` gives the audit's numbers, from the summary if that is current and else afresh."""

import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitplus.audit import shares, totals
from gitplus.audit.prices import Prices
from gitplus.audit.reader import Reader
from gitplus.audit.summing_up import sum_up_in_passing
from gitplus.ledger import history
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.trace import InvocationTelemetry, Model, Outcome, Usage
from tests.support import otlp

TRACE = ids.TRACE_REFS + "s"
CALL = {"type": "invocation-telemetry", "usage": {"source": "provider", "inputTokens": 7, "outputTokens": 1}}


def ingest(person, *spans):
    request = otlp.traces(*spans or [otlp.chat(100, 10), otlp.chat(300, 30)])
    person.gitplus("ingest", "--session", "s", "-", stdin=json.dumps(request))


def from_summary(person, name="s"):
    """Whether the summary stood in. Either way, all that is shown must be what the trace says."""
    with Reader(Store.open(person.repo)) as reader:
        short, whole = reader.outline(name), reader.session(name)
    for field in ("usage", "unadmitted_usage", "problems", "agent", "started_at", "order_attested", "imported"):
        assert getattr(short, field) == getattr(whole, field)
    assert short.coverage.level == whole.coverage.level
    return bool(short.summary)


def test_show_opens_no_record_of_the_trace(sandbox, monkeypatch):
    ingest(sandbox)
    shown = sandbox.json("session", "show")
    assert (shown["usage"]["inputTokens"], shown["usage"]["costUsd"]) == (400, 0.0014)
    assert "signed summary" in sandbox.gitplus("session", "show").stdout
    opened, real = [], history.open_record
    monkeypatch.setattr(
        history, "open_record", lambda objects, name, oid: opened.append(oid) or real(objects, name, oid)
    )
    with Reader(Store.open(sandbox.repo)) as reader:
        reader.outline("s")
    assert sandbox.git("rev-parse", ids.SESSION_REFS + "s") in opened
    assert not set(opened) & set(sandbox.git("rev-list", TRACE).split())


def test_a_session_that_grows_is_read_until_it_is_summed_up_again(sandbox):
    ingest(sandbox)
    sandbox.record(CALL)
    assert not from_summary(sandbox)
    assert sandbox.json("session", "show")["usage"]["inputTokens"] == 407
    for _ in range(2):
        sandbox.gitplus("session", "summarize")
    assert from_summary(sandbox)
    assert sandbox.git("rev-list", "--count", ids.SESSION_REFS + "s") == "2"


def test_a_trace_that_is_open_or_cut_short_gets_no_summary(sandbox):
    ingest(sandbox)
    with sandbox.writer(lasting=True) as writer:
        writer.append({TRACE: [InvocationTelemetry(usage=Usage("provider", 5, 5))]})
        sandbox.gitplus("session", "summarize", status=1)
        assert not from_summary(sandbox)


def test_run_signs_a_summary(sandbox):
    sandbox.gitplus("run", "--session", "s", "--", sys.executable, "-c", "")
    assert from_summary(sandbox)


def test_serve_signs_a_summary_when_it_stops(sandbox):
    with otlp.Server(sandbox, "--session", "s") as server:
        server.send(otlp.traces(otlp.chat()))
        assert not from_summary(sandbox)
    assert from_summary(sandbox)


def test_a_redaction_or_a_rewind_sets_it_aside(ann):
    ingest(ann)
    summed = ann.git("rev-parse", TRACE)
    ann.redact(ann.git("rev-list", "--max-parents=0", TRACE))
    assert not from_summary(ann)
    ann.git("update-ref", TRACE, summed)
    assert not from_summary(ann)


def test_it_outlasts_others_grants_but_not_its_signers_revocation(team, ann, bob):
    ingest(bob)
    bob.sync(), ann.sync()
    team.admit(ann, team.clone("cy"))
    assert from_summary(ann)
    with ann.writer() as writer:
        writer.append({TRACE: [InvocationTelemetry(usage=Usage("provider", 5, 5))]})
        sum_up_in_passing(writer, ["s"])
    assert from_summary(ann)
    ann.revoke(bob, "compromised")
    assert not from_summary(ann)


def test_cost_follows_the_readers_prices(sandbox):
    ingest(sandbox)
    sandbox.git("config", "gitplus.price.gpt-4o.input", "1000")
    sandbox.git("config", "gitplus.price.gpt-4o.output", "0")
    assert from_summary(sandbox)
    assert sandbox.json("session", "show")["usage"]["costUsd"] == 0.4


def test_sums_too_large_for_a_record_are_not_signed(sandbox):
    ingest(sandbox, otlp.chat(2**53 - 1), otlp.chat(2**53 - 1))
    assert not from_summary(sandbox)
    sandbox.gitplus("verify")


@st.composite
def calls(draw):
    taken = draw(st.sampled_from([0, 10, 199_999, 200_000, 200_001, 900_000]))
    usage = Usage(draw(st.sampled_from(["provider", "estimated"])), taken, draw(st.none() | st.integers(0, 9000)))
    usage.cache_read_input_tokens = draw(st.none() | st.integers(0, taken))
    provider, name = draw(
        st.sampled_from([("anthropic", "claude-sonnet-4-5"), ("google", "gemini-2.5-pro"), (None, "x")])
    )
    return InvocationTelemetry(
        model=Model(provider, name),
        usage=draw(st.sampled_from([usage, None])),
        outcome=Outcome(draw(st.sampled_from(["ok", "error"]))),
    )


@pytest.fixture(scope="module")
def prices(tmp_path_factory):
    return Prices({}, tmp_path_factory.mktemp("state"))


@settings(max_examples=60)
@given(made=st.lists(calls(), max_size=25))
def test_shares_sum_and_cost_what_the_calls_do(prices, made):
    second = otlp.EPOCH // otlp.SECOND
    each = totals.summed([(call, prices.cost(call.model, call.usage, second), 1) for call in made], len(made))
    assert shares.total(shares.share_out([(call, second) for call in made], 86_400), len(made), prices) == each
