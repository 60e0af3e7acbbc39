"""Specification 1's normalization of the GenAI conventions."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitplus.capture.dialects import DIALECTS, vocabulary
from gitplus.capture.dialects.values import Malformed
from gitplus.otlp.signals import Event, Log, Origin, Span
from gitplus.records import payload
from tests.support import otlp
from tests.support.projected import harvest, only, projected

SECRET = "ghp_" + "madeUp0123456789" * 2


def schema(version):
    return f"https://opentelemetry.io/schemas/{version}"


def runtime(*spans, **scope):
    return only(otlp.traces(*spans, **scope))["runtime"]


def test_a_compliant_span_keeps_every_meaning():
    told = {
        "gen_ai.response.model": "gpt-4o-2024-08-06",
        "gen_ai.response.id": "chatcmpl-1",
        "gen_ai.response.finish_reasons": ["length"],
        "gen_ai.usage.cache_read.input_tokens": 60,
        "gen_ai.usage.cache_creation.input_tokens": 0,
        "gen_ai.usage.reasoning.output_tokens": 4,
        "gen_ai.agent.id": "a1",
        "gen_ai.agent.name": "coder",
        "gen_ai.agent.version": "2",
        "gen_ai.conversation.id": "c1",
    }
    invocation = only(otlp.traces(otlp.chat(told=told, status={"code": 1}), schema=schema("1.41.0")))
    assert invocation["runtime"].pop("timing")["latencyMs"] == 1000
    assert invocation["runtime"] == {
        "operation": {"name": "chat"},
        "model": {"provider": "openai", "requested": "gpt-4o", "response": "gpt-4o-2024-08-06"},
        "usage": {
            "source": "provider",
            "inputTokens": 100,
            "outputTokens": 10,
            "cacheReadInputTokens": 60,
            "cacheWriteInputTokens": 0,
            "reasoningOutputTokens": 4,
        },
        "outcome": {"status": "ok"},
        "response": {"finishReasons": ["length"], "id": "chatcmpl-1"},
        "agent": {"id": "a1", "name": "coder", "version": "2"},
        "conversation": {"externalId": "c1"},
    }
    assert invocation["capture"]["semconv"]["revision"] == "1.41.0"
    assert invocation["capture"]["adherence"] == "strict"
    assert invocation["evidence"]["usage"] == invocation["evidence"]["model"] == "reported"


def test_what_is_unknown_is_left_out():
    found = runtime(otlp.span("chat", {"gen_ai.operation.name": "chat", "gen_ai.response.model": "m"}, took=30))
    assert found.keys() == {"operation", "model", "outcome", "timing"}
    assert (found["model"], found["outcome"]) == ({"response": "m"}, {"status": "unset"})


@pytest.mark.parametrize(
    ("declared", "provider", "tokens", "adherence"),
    [
        ("1.26.0", "old", 1, "strict"),
        ("1.36.0", "old", 2, "strict"),
        ("1.37.0", "new", 2, "strict"),
        (None, "new", 2, "best-effort"),
    ],
)
def test_the_declared_revision_decides_between_old_and_new_names(declared, provider, tokens, adherence):
    told = {"gen_ai.system": "old", "gen_ai.provider.name": "new", "gen_ai.usage.prompt_tokens": 1}
    invocation = only(otlp.traces(otlp.chat(2, None, told), schema=schema(declared) if declared else ""))
    assert invocation["runtime"]["model"]["provider"] == provider
    assert invocation["runtime"]["usage"]["inputTokens"] == tokens
    assert invocation["capture"]["adherence"] == adherence
    assert invocation["capture"].get("semconv", {}).get("revision") == declared


def test_an_attribute_newer_than_the_declared_revision_is_read_as_best_effort():
    span = otlp.chat(told={"gen_ai.usage.cache_write.input_tokens": 9})
    invocation = only(otlp.traces(span, schema=schema("1.37.0")))
    assert invocation["runtime"]["usage"]["cacheWriteInputTokens"] == 9
    assert (invocation["capture"]["semconv"]["revision"], invocation["capture"]["adherence"]) == (
        "1.37.0",
        "best-effort",
    )


@pytest.mark.parametrize(("taken", "total"), [(1000, None), (50, None), (1000, 1010), (50, 1010)])
def test_input_includes_cache_however_it_was_counted(taken, total):
    cache = {"gen_ai.usage.cache_read.input_tokens": 900, "gen_ai.usage.cache_write.input_tokens": 50}
    assert runtime(otlp.chat(taken, told=cache | {"gen_ai.usage.total_tokens": total}))["usage"]["inputTokens"] == 1000


def test_an_error_keeps_its_class_and_never_its_message():
    failed = otlp.chat(None, None, {"error.type": "timeout"}, status={"code": 2, "message": "CANARY"})
    assert runtime(failed)["outcome"] == {"status": "error", "errorType": "timeout"}
    assert runtime(otlp.chat(told={"error.type": "It said CANARY"}))["outcome"] == {
        "status": "unset",
        "errorType": "_OTHER",
    }


def test_attempts_appear_only_when_they_were_observed():
    tries = [
        otlp.event(
            "gen_ai.attempt", {"gen_ai.attempt.index": 1, "gen_ai.attempt.status": "error", "error.type": "timeout"}
        ),
        otlp.event("gen_ai.attempt", {"gen_ai.attempt.index": 2, "gen_ai.attempt.status": "ok"}),
    ]
    assert runtime(otlp.chat(events=tries))["attempts"] == [
        {"index": 1, "status": "error", "errorType": "timeout"},
        {"index": 2, "status": "ok"},
    ]
    resent = runtime(otlp.chat(told={"http.request.resend_count": 1}))
    assert resent["attempts"] == [{"index": 1, "status": "unset"}, {"index": 2, "status": "unset"}]
    assert "attempts" not in runtime(otlp.chat(took=600))


def test_pressure_is_derived_from_the_input_limit_and_never_from_the_window():
    window = {"gitplus.context.window_tokens": 200, "gitplus.context.window_source": "model-catalog"}
    assert only(otlp.traces(otlp.chat(told=window)))["context"] == {
        "contextWindowTokens": 200,
        "contextWindowSource": "model-catalog",
    }
    limit = {"gitplus.context.effective_input_limit_tokens": 125, "gitplus.context.render_bytes": 7}
    invocation = only(otlp.traces(otlp.chat(told=window | limit)))
    assert invocation["context"]["inputPressure"] == 0.8
    assert (invocation["evidence"]["inputPressure"], invocation["evidence"]["renderBytes"]) == ("derived", "observed")


def test_estimated_usage_says_so():
    invocation = only(otlp.traces(otlp.chat(told={"gitplus.usage.estimator": "tiktoken"})))
    assert invocation["runtime"]["usage"].items() >= {"source": "estimated", "estimator": "tiktoken"}.items()
    assert invocation["evidence"]["usage"] == "derived"


def test_the_compacted_flag_is_no_compaction_record_but_an_event_is():
    audit = projected(otlp.traces(otlp.chat(told={"gen_ai.conversation.compacted": True})))
    assert (audit["invocations"][0]["context"], audit["operations"]) == ({"compacted": True}, [])
    told = {"gitplus.context.strategy": "summary", "gitplus.context.before_tokens": 9}
    [compaction] = projected(otlp.logs(otlp.log("gitplus.context.compaction", told)))["operations"]
    assert compaction.items() >= {"type": "context-compaction", "strategy": "summary", "beforeTokens": 9}.items()


def test_a_tool_keeps_its_summary_and_a_retrieval_is_no_exposure():
    told = {"gen_ai.tool.call.id": "call_1", "gen_ai.tool.type": "function", "gen_ai.tool.call.result": "né"}
    retrieval = otlp.span("r", {"gen_ai.operation.name": "retrieval", "gen_ai.data_source.id": "docs"})
    audit = projected(
        otlp.traces(otlp.tool("edit", told | {"gen_ai.tool.description": "Edits."}), retrieval, otlp.chat())
    )
    tool, found = audit["operations"]
    assert tool["tool"] == {"name": "edit", "callId": "call_1", "kind": "function", "description": "Edits."}
    assert tool["result"] == {"bytes": 3}
    assert (found["type"], audit["invocations"][0]["context"]) == ("retrieval-diagnostic", {})


def test_an_unknown_producer_gets_best_effort_and_what_is_not_understood_is_counted():
    odd = otlp.span("ask", {"gen_ai.operation.name": "ask", "gen_ai.usage.input_tokens": 5})
    assert only(otlp.traces(odd, schema=schema("1.41.0")))["capture"]["adherence"] == "best-effort"
    found = harvest(otlp.traces(otlp.span("llm", {"acme.prompt_tokens": 5}), otlp.span("db", {"max_output_tokens": 1})))
    assert (found.facts, found.unrecognized) == ([], 1)


def test_content_and_secrets_reach_no_object_index_or_log(sandbox):
    leak = f"CANARY {SECRET}"
    names = [name.attribute for name in vocabulary._CONVENTIONS if "tokens" not in name.attribute]
    everywhere = dict.fromkeys(names, SECRET) | {"gen_ai.input.messages": leak, "gen_ai.tool.call.result": leak}
    raised = [otlp.event("exception", {"exception.type": leak, "exception.message": leak})]
    spans = [
        otlp.span(
            leak, everywhere | {"gen_ai.operation.name": name}, status={"code": 2, "message": leak}, events=raised
        )
        for name in ("chat", "execute_tool", "invoke_agent", "retrieval")
    ]
    resource = {"service.name": SECRET, "host.name": "CANARY", "vcs.repository.url.full": f"https://me:{SECRET}@host/r"}
    with otlp.Server(sandbox) as server:
        server.send(otlp.traces(*spans, otlp.chat(leak), scope=SECRET, resource=resource))
    shown = json.dumps(sandbox.audit()) + sandbox.gitplus("session", "list").stdout + server.stderr
    assert len(sandbox.audit()["operations"]) == 3
    assert not any(sandbox.holds(text) or text in shown for text in ("CANARY", "madeUp"))


SCALARS = st.one_of(st.text(max_size=8), st.integers(-(2**63), 2**63), st.floats(), st.booleans(), st.integers(0, 99))
NAMES = "chat execute_tool llm_request tool api_request api_error tool_result api_response tool_call handle_responses"
NAMES += (
    " codex.tool_result codex.api_request gitplus.context.compaction gen_ai.attempt chat_compression LLM ai.doStream"
)


@settings(max_examples=400)
@given(
    data=st.data(), dialect=st.sampled_from(DIALECTS), name=st.sampled_from(NAMES.split()), time=st.integers(-1, 2**64)
)
def test_any_signal_is_rejected_or_becomes_records_that_read_back(data, dialect, name, time):
    keys = [*dialect.aliases, *dialect.aliases, *(known.attribute for known in vocabulary._CONVENTIONS)]
    told = data.draw(st.dictionaries(st.sampled_from(keys), SCALARS | st.lists(SCALARS, max_size=2), max_size=6))
    told |= dict.fromkeys(["gen_ai.operation.name", "openinference.span.kind", "ai.operationId"], name)
    span = Span("a" * 32, "b" * 16, None, name, 3, time, time, 2, 0, "", 0, told, [Event(name, time, told)])
    for item in (span, Log(None, None, name, time, told)):
        try:
            facts = dialect(Origin("", "scope", "2.1", ""), None).read(item)
        except Malformed:
            continue
        for fact in facts or ():
            assert payload.decode(payload.Stamper({"repo": "r"}).stamp(fact, [])[0])[1] == fact
