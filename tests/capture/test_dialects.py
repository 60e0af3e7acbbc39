"""Each producer's trap, in the smallest signals that show it."""

import json

import pytest

from tests.support import otlp
from tests.support.projected import only, projected, token_pairs

CLAUDE, CODEX, GEMINI = "com.anthropic.claude_code.events", "codex_otel.log_only", "gemini-cli"


def usage(invocation):
    return {
        name.removesuffix("Tokens"): count for name, count in invocation["runtime"]["usage"].items() if name != "source"
    }


def test_claude_codes_log_leaves_cache_out_and_joins_its_span_by_request_id():
    bare = {
        "request_id": "req_1",
        "input_tokens": 50,
        "cache_read_tokens": 900,
        "cache_creation_tokens": 50,
        "output_tokens": 7,
    }
    log = otlp.logs(otlp.log("api_request", bare | {"model": "answered", "duration_ms": 5}), scope=CLAUDE)
    span = otlp.span("claude_code.llm_request", bare | {"model": "asked", "gen_ai.usage.input_tokens": 1000}, took=3)
    assert usage(only(log)) == {"input": 1000, "output": 7, "cacheReadInput": 900, "cacheWriteInput": 50}
    both = only(log, otlp.traces(span, scope="com.anthropic.claude_code.tracing"))
    assert usage(both) == usage(only(log))
    assert both["runtime"]["model"] == {"provider": "anthropic", "requested": "asked", "response": "answered"}
    assert both["runtime"]["timing"]["latencyMs"] == 3000


def codex(name, at, **told):
    return otlp.log("event", {"event.name": f"codex.{name}", "conversation.id": "c", "model": "gpt-5"} | told, at=at)


def codex_request(at, status):
    return codex("api_request", at, duration_ms="100", **{"http.response.status_code": status})


def codex_completed(at, **told):
    return codex("sse_event", at, **{"event.kind": "response.completed"}, **told)


def test_codex_retries_are_attempts_and_its_span_is_the_same_call():
    counted = codex_completed(3.1, input_token_count="70", output_token_count="5", tool_token_count="75")
    logs = otlp.logs(codex_request(1, 529), codex_request(3, 200), codex_completed(3.05), counted, scope=CODEX)
    span = otlp.span(
        "handle_responses", {"gen_ai.usage.input_tokens": 70, "gen_ai.usage.output_tokens": 5}, at=3, took=0.2
    )
    invocation = only(logs, otlp.traces(span, scope="codex_exec"))
    assert usage(invocation) == {"input": 70, "output": 5}
    assert invocation["runtime"]["attempts"] == [
        {"index": 1, "status": "error", "errorType": "529"},
        {"index": 2, "status": "ok"},
    ]


def test_a_codex_call_that_was_cut_or_refused_is_a_call_of_its_own_with_no_usage():
    cut = codex_completed(1.3, **{"error.message": "Incomplete response returned, reason: max_output_tokens"})
    first = [codex_request(1, 200), codex_completed(1.1, input_token_count="9")]
    audit = projected(otlp.logs(codex_request(0.5, 400), *first, codex_request(1.2, 200), cut, scope=CODEX))
    refused, answered, short = (invocation["runtime"] for invocation in audit["invocations"])
    assert (refused["outcome"]["errorType"], answered.get("response")) == ("400", None)
    assert (short["response"], short["outcome"]) == ({"finishReasons": ["max_output_tokens"]}, {"status": "ok"})
    assert "usage" not in short


def test_gemini_adds_thoughts_and_its_three_signals_are_one_call():
    told = {"model": "answered", "input_token_count": 80, "output_token_count": 30, "thoughts_token_count": 12}
    details = {"gen_ai.response.id": "g1", "gen_ai.request.model": "answered", "gen_ai.usage.output_tokens": 30}
    logs = [
        otlp.log("gemini_cli.api_response", told, at=1),
        otlp.log("gen_ai.client.inference.operation.details", details, at=1),
    ]
    span = otlp.span(
        "llm_call", {"gen_ai.operation.name": "llm_call", "gen_ai.request.model": "asked"}, at=0, took=1.01
    )
    invocation = only(otlp.logs(*logs, scope=GEMINI), otlp.traces(span, scope=GEMINI))
    assert usage(invocation) == {"input": 80, "output": 42, "reasoningOutput": 12}
    assert invocation["runtime"]["model"] == {"requested": "asked", "response": "answered"}


@pytest.mark.parametrize(
    "request_",
    [
        otlp.logs(
            codex(
                "tool_result", 1, tool_name="exec_command", success="true", output="Process exited with code 2\nOutput:"
            ),
            scope=CODEX,
        ),
        otlp.logs(
            otlp.log("gemini_cli.tool_call", {"function_name": "sh", "success": True, "metadata": '{"exitCode": 2}'}),
            scope=GEMINI,
        ),
        otlp.traces(otlp.tool("bash", {"process.exit.code": 2}), scope="github.copilot"),
    ],
    ids=["codex", "gemini", "copilot"],
)
def test_a_command_that_exits_2_has_failed(request_):
    [tool] = projected(request_)["operations"]
    assert (tool["outcome"], tool["result"]["exitCode"]) == ({"status": "error", "errorType": "nonzero_exit"}, 2)


@pytest.mark.parametrize(
    ("request_", "count"),
    [
        (otlp.logs(otlp.log("compaction", {"success": "true", "pre_tokens": 9}), scope=CLAUDE), 1),
        (otlp.logs(otlp.log("compaction", {"success": "false"}), scope=CLAUDE), 0),
        (otlp.logs(otlp.log("gemini_cli.chat_compression", {"tokens_before": 9, "tokens_after": 3}), scope=GEMINI), 1),
        (otlp.logs(otlp.log("gemini_cli.chat_compression", {"tokens_before": 3, "tokens_after": 9}), scope=GEMINI), 0),
        (otlp.traces(otlp.span("codex.compaction"), otlp.span("run_pre_sampling_compact"), scope="codex_exec"), 1),
        (
            otlp.traces(
                otlp.span(events=[otlp.event("github.copilot.session.compaction_complete", {})]), scope="github.copilot"
            ),
            1,
        ),
    ],
)
def test_a_compaction_is_recorded_only_when_one_happened(request_, count):
    assert [operation["type"] for operation in projected(request_)["operations"]] == ["context-compaction"] * count


def test_copilots_echoed_model_is_not_taken_for_the_response():
    invocation = only(otlp.traces(otlp.chat(told={"gen_ai.response.model": "gpt-4o"}), scope="github.copilot"))
    assert "response" not in invocation["runtime"]["model"]


@pytest.mark.parametrize("scope", ["ai", "opencode"])
@pytest.mark.parametrize("taken", [904, 1004], ids=["version 5", "version 6"])
def test_vercel_counts_anthropics_cache_once_and_not_the_parent(scope, taken):
    raw = json.dumps({"anthropic": {"usage": {"input_tokens": 904, "cache_read_input_tokens": 100}}})
    told = {"ai.usage.inputTokens": taken, "ai.usage.outputTokens": 3, "ai.response.providerMetadata": raw}
    parent = otlp.span("ai.streamText", told | {"ai.operationId": "ai.streamText"})
    call = otlp.span("do", told | {"ai.operationId": "ai.streamText.doStream"}, parent=parent)
    assert usage(only(otlp.traces(call, parent, scope=scope))) == {"input": 1004, "output": 3, "cacheReadInput": 100}


def test_openinference_reads_its_own_names_and_skips_chains():
    told = {"llm.token_count.prompt": 8, "llm.token_count.completion": 2, "llm.model_name": "answered"}
    call = told | {"openinference.span.kind": "LLM", "llm.invocation_parameters": '{"model": "asked"}'}
    spans = otlp.span("c", call), otlp.span("chain", told | {"openinference.span.kind": "CHAIN"})
    invocation = only(otlp.traces(*spans, scope="openinference.instrumentation.openai"))
    assert (usage(invocation), invocation["runtime"]["model"]) == (
        {"input": 8, "output": 2},
        {"requested": "asked", "response": "answered"},
    )


def test_old_openllmetry_names_no_operation():
    told = {"llm.request.type": "completion", "gen_ai.system": "Anthropic", "gen_ai.usage.prompt_tokens": 4}
    found = only(otlp.traces(otlp.span("anthropic.chat", told), scope="opentelemetry.instrumentation.anthropic"))
    assert (found["runtime"]["operation"], found["runtime"]["model"]) == ({"name": "chat"}, {"provider": "anthropic"})


def test_strands_is_not_a_provider():
    found = only(
        otlp.traces(otlp.chat(told={"gen_ai.provider.name": "strands-agents"}), scope="strands.telemetry.tracer")
    )
    assert found["runtime"]["model"] == {"requested": "gpt-4o"}


@pytest.mark.parametrize(("provider", "output"), [("openai", 700), ("gcp.gemini", 1200)])
def test_adk_counts_reasoning_once_and_call_llm_is_the_same_call(provider, output):
    told = {"gen_ai.provider.name": provider, "gen_ai.usage.reasoning.output_tokens": 500}
    outer = otlp.span("call_llm", told | {"gen_ai.usage.input_tokens": 9, "gen_ai.usage.output_tokens": 1200})
    request = otlp.traces(otlp.chat(9, 1200, told, parent=outer), outer, scope="gcp.vertex.agent", version="2.17.1")
    assert token_pairs(projected(request)) == [(9, output)]


def test_litellm_writes_lists_and_details_as_text():
    told = {
        "gen_ai.operation.name": "acompletion",
        "gen_ai.response.finish_reasons": '["tool_calls"]',
        "metadata.usage_object": "{'prompt_tokens_details': {'cached_tokens': 70}}",
    }
    found = only(otlp.traces(otlp.chat(told=told), otlp.chat(told={"litellm.cache_hit": True}), scope="litellm"))
    assert (found["runtime"]["operation"], found["runtime"]["response"]) == (
        {"name": "chat"},
        {"finishReasons": ["tool_calls"]},
    )
    assert usage(found)["cacheReadInput"] == 70
