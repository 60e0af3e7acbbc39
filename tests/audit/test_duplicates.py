"""A call seen twice is one Invocation, and two calls are never one."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import otlp
from tests.support.projected import only, projected, token_pairs

ID = "gen_ai.response.id"
FAILED = {"status": {"code": 2}}


def totals(taken, made):
    return {"gen_ai.usage.input_tokens": taken, "gen_ai.usage.output_tokens": made}


def test_of_two_instrumentations_the_inner_count_wins_and_the_outer_adds_what_it_knows():
    outer = otlp.chat(100, 11, {ID: "r", "gen_ai.agent.name": "coder"}, at=0, took=3, traceId="f" * 32)
    inner = otlp.chat(100, 10, {ID: "r"}, at=1)
    runtime = only(otlp.traces(outer, scope="framework"), otlp.traces(inner, scope="sdk"))["runtime"]
    assert (runtime["usage"]["outputTokens"], runtime["agent"], runtime["timing"]["latencyMs"]) == (
        10,
        {"name": "coder"},
        3000,
    )


def test_a_server_that_reuses_one_response_id_still_makes_separate_calls():
    outers = [otlp.chat(told={ID: "same"}, at=10 * n, took=3) for n in range(40)]
    inners = [otlp.chat(told={ID: "same"}, at=10 * n + 1) for n in range(40)]
    assert len(projected(otlp.traces(*outers))["invocations"]) == 40
    assert len(projected(otlp.traces(*outers), otlp.traces(*inners, scope="sdk"))["invocations"]) == 40


def test_identical_concurrent_calls_of_one_producer_stay_apart():
    spans = [otlp.chat(at=0), otlp.chat(at=0), otlp.chat(None, None, at=0), otlp.chat(None, None, at=0, **FAILED)]
    assert len(projected(otlp.traces(*spans))["invocations"]) == 4


def test_a_failure_that_two_instrumentations_saw_in_different_traces_is_one():
    outer, inner = (
        otlp.chat(None, None, at=0, took=3, traceId="f" * 32, **FAILED),
        otlp.chat(None, None, at=1, **FAILED),
    )
    assert (
        only(otlp.traces(outer, scope="framework"), otlp.traces(inner, scope="sdk"))["runtime"]["outcome"]["status"]
        == "error"
    )


def test_a_fallback_in_a_span_of_its_own_is_a_call_of_its_own():
    outer = otlp.chat(5, 6, at=0, took=9)
    tries = otlp.chat(None, None, at=1, parent=outer, **FAILED), otlp.chat(5, 6, at=3, parent=outer)
    assert token_pairs(projected(otlp.traces(*tries, outer))) == [(0, 0), (5, 6)]


def test_a_call_span_around_several_calls_is_a_wrapper():
    outer = otlp.chat(30, 3)
    audit = projected(otlp.traces(outer, otlp.chat(10, 1, parent=outer), otlp.chat(20, 2, parent=outer)))
    assert (token_pairs(audit), len(audit["operations"])) == ([(10, 1), (20, 2)], 1)


def test_a_call_inside_a_tool_inside_a_call_is_its_own():
    outer = otlp.chat(10, 1)
    tool = otlp.tool("summarize", parent=outer)
    assert token_pairs(projected(otlp.traces(outer, tool, otlp.chat(20, 2, parent=tool)))) == [(10, 1), (20, 2)]


def test_an_agents_totals_stand_in_until_its_calls_arrive(sandbox):
    run = otlp.agent("coder", totals(30, 3))
    step = otlp.span("step", parent=run)
    with otlp.Server(sandbox, "--session", "s", "--unsampled") as server:
        server.send(otlp.traces(run, step))
        audit = sandbox.audit()
        assert (token_pairs(audit), audit["invocations"][0]["runtime"]["aggregate"]) == ([(30, 3)], True)
        assert audit["coverage"] == "degraded"
        server.send(otlp.traces(otlp.chat(10, 1, parent=step), otlp.chat(20, 2, parent=step)))
    audit = sandbox.audit()
    assert (token_pairs(audit), audit["coverage"]) == ([(10, 1), (20, 2)], "complete")


def test_a_remote_agents_totals_count_beside_local_calls():
    local = otlp.agent("lead", totals(40, 4))
    spans = local, otlp.chat(10, 1, parent=local), otlp.agent("remote", totals(30, 3), parent=local)
    assert token_pairs(projected(otlp.traces(*spans))) == [(10, 1), (30, 3)]


def test_growing_reports_of_one_response_are_one_call_with_the_last_count(sandbox):
    rows = [
        {
            "type": "invocation-telemetry",
            "response": {"id": "msg_1"},
            "usage": {"source": "provider", "inputTokens": 9, "outputTokens": made},
        }
        for made in (2, 300, 2)
    ]
    sandbox.record(*rows)
    assert token_pairs(sandbox.audit()) == [(9, 300)]


def test_a_cycle_of_parents_ends():
    one, other = otlp.chat(1), otlp.agent("a")
    one["parentSpanId"], other["parentSpanId"] = other["spanId"], one["spanId"]
    itself = otlp.chat(2)
    itself["parentSpanId"] = itself["spanId"]
    assert token_pairs(projected(otlp.traces(one, other, itself))) == [(1, 10), (2, 10)]


WAYS = st.sets(st.sampled_from(["id", "nested", "other trace", "log", "resent"]))


@settings(max_examples=150)
@given(calls=st.lists(st.tuples(st.integers(1, 3), WAYS), min_size=1, max_size=6), rng=st.randoms())
def test_however_calls_are_doubled_and_ordered_each_counts_once(calls, rng):
    run = otlp.agent("coder", totals(sum(taken for taken, _ in calls), len(calls)))
    requests = [otlp.traces(run)]
    for number, (taken, ways) in enumerate(calls):
        told, at = {ID: f"r{number}" if "id" in ways else None}, number / 2
        span = otlp.chat(taken, 1, told, at=at, took=0.3, parent=run)
        requests += [otlp.traces(span)] * (2 if "resent" in ways else 1)
        if "nested" in ways:
            requests.append(otlp.traces(otlp.chat(taken, 1, told, at=at + 0.1, took=0.1, parent=span), scope="sdk"))
        if "other trace" in ways:
            around = otlp.chat(taken, 1, told, at=at - 0.05, took=0.4, traceId=f"{number + 1:032x}")
            requests.append(otlp.traces(around, scope="framework"))
        if "log" in ways:
            requests.append(
                otlp.logs(otlp.log("gen_ai.client.inference.operation.details", totals(taken, 1) | told, inside=span))
            )
    rng.shuffle(requests)
    assert token_pairs(projected(*requests)) == sorted((taken, 1) for taken, _ in calls)
