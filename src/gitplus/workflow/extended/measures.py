"""The metrics of section 11, read off the native spans so that the two cannot disagree."""

from collections.abc import Iterable
from typing import Any

from gitplus.capture.dialects.conventions import INFERENCE
from gitplus.workflow.extended import bounds
from gitplus.workflow.loose import count, json_list, json_object, word
from gitplus.workflow.runtime.attributes import SYSTEMS
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.job import Job
from gitplus.workflow.runtime.metrics import Metrics, one_of
from gitplus.workflow.runtime.payload import Span
from gitplus.workflow.runtime.runner import Runner

_CALL_SECONDS = [0.01 * 2**power for power in range(14)]
_TOKENS = [4**power for power in range(14)]
_RUN_SECONDS = (10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600)
_TURNS = (1, 2, 4, 8, 16, 32, 64, 128, 256)


def of_spans(runner: Runner, metrics: Metrics, spans: Iterable[Span]) -> None:
    for span in spans:
        told, (start, end) = span.told, span.times
        own, seconds = Context.of(span), (end - start) / 1e9
        operation = told.get("gen_ai.operation.name")
        if operation in INFERENCE:
            _model_call(runner, metrics, told, seconds, own)
        elif operation == "invoke_agent" and (turns := count(told.get("gh-aw.turns"))):
            engine = {"gh-aw.engine.id": one_of(told.get("gen_ai.agent.name"), SYSTEMS)}
            metrics.observe("gh_aw.agent.turns", "{turn}", turns, _TURNS, engine, own)
        elif not operation and (result := told.get("cicd.pipeline.result")):
            name, error = {"cicd.pipeline.name": told.get("cicd.pipeline.name")}, {"error.type": told.get("error.type")}
            executing = name | {"cicd.pipeline.run.state": "executing"}
            ended = executing | error | {"cicd.pipeline.result": result}
            metrics.held("cicd.pipeline.run.active", "{run}", span.times, executing)
            metrics.observe("cicd.pipeline.run.duration", "s", seconds, _RUN_SECONDS, ended, own)
            if span.failed:
                metrics.count("cicd.pipeline.run.errors", "{error}", 1, name | error, own)


def of_files(runner: Runner, metrics: Metrics, state: Job, own: Context) -> None:
    """What gh-aw's files tell. Later jobs download the agent's, so only its own job counts them."""
    if runner.job != "agent":
        return
    for item in json_list(runner.document("agent_output.json", state.since).get("items")):
        kind = one_of(word(json_object(item), "type").replace("-", "_"), bounds.OUTPUT_TYPES)
        metrics.count("gh_aw.workflow.output.items", "{item}", 1, {"gh-aw.output.type": kind}, own)
    credits = runner.document("agent_usage.json", state.since).get("ai_credits")
    if isinstance(credits, int | float) and 0 <= credits < 2**53:
        engine = {"gh-aw.engine.id": one_of(state.common.get("gh-aw.engine.id"), SYSTEMS)}
        metrics.count("gh_aw.ai.credits.usage", "{credit}", float(credits), engine, own)


def of_failures(metrics: Metrics, diagnostics: Iterable[dict[str, Any]], own: Context) -> None:
    for said in diagnostics:
        if said.get("event") == "gh_aw.export.failure":
            place = "primary" if said.get("endpoint") == 1 else "secondary" if said.get("endpoint") else "local"
            cause = one_of(said.get("cause"), ("rejected", "http_4xx", "http_5xx", "timeout", "unavailable"))
            dimensions = {"gh-aw.otlp.endpoint_class": place, "error.type": cause}
            metrics.count("gh_aw.otlp.export.failures", "{failure}", 1, dimensions, own)


def _model_call(runner: Runner, metrics: Metrics, told: dict[str, Any], seconds: float, own: Context) -> None:
    shared = {
        "gen_ai.operation.name": told["gen_ai.operation.name"],
        "gen_ai.provider.name": one_of(told.get("gen_ai.provider.name"), bounds.PROVIDERS),
        "gen_ai.request.model": bounds.model(word(told, "gen_ai.request.model"), runner.get("GH_AW_INFO_MODEL")),
    }
    if seconds:
        failed = {"error.type": bounds.error(word(told, "error.type"))}
        metrics.observe("gen_ai.client.operation.duration", "s", seconds, _CALL_SECONDS, shared | failed, own)
    for kind in ("input", "output"):
        if (tokens := count(told.get(f"gen_ai.usage.{kind}_tokens"))) is not None:
            typed = shared | {"gen_ai.token.type": kind}
            metrics.observe("gen_ai.client.token.usage", "{token}", tokens, _TOKENS, typed, own)
