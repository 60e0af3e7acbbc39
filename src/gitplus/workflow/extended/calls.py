"""The model and tool calls of one agent run, each once, whatever the agent's own telemetry looks like.

The agent's step writes them down as plain facts, and the job's last step makes spans of them.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from gitplus.audit.projection import Projection
from gitplus.audit.sightings import Thing, failure_of, interval, own_span
from gitplus.capture.dialects.conventions import INFERENCE
from gitplus.records.trace import GATEWAY_SCOPE, InvocationTelemetry, ToolOperation
from gitplus.words import some
from gitplus.workflow.loose import known
from gitplus.workflow.runtime import mirror, payload
from gitplus.workflow.runtime.runner import Runner
from gitplus.workflow.runtime.usage import Usage

TOOL = "execute_tool"
FAILURE = "gh_aw.agent.error"


class Call(msgspec.Struct, omit_defaults=True):
    """`own` are the agent's own spans of it. `retried` holds the error of each attempt before the last."""

    operation: str
    times: tuple[int, int] | None
    told: dict[str, Any]
    error: str = ""
    retried: list[str] = []
    own: list[payload.SpanId] = []


def save(runner: Runner, path: Path, projection: Projection, content: Mapping[str, dict[str, Any]]) -> None:
    """`content` is by span id, and is empty unless it may be captured."""
    calls = list(_calls(projection, runner.capture != "none"))
    for call in calls:
        call.told |= {key: value for span_id in call.own for key, value in content.get(span_id, {}).items()}
    data = b"".join(payload.encode(call) + b"\n" for call in calls)
    if len(data) > mirror.MAX_BYTES:
        data = data[: data.rfind(b"\n", 0, mirror.MAX_BYTES) + 1]
        runner.report(FAILURE, f"Level 3 is full, and leaves out {some(len(calls) - len(data.splitlines()), 'call')}")
    mirror.replace(path, data)


def load(runner: Runner, path: Path) -> list[Call]:
    calls: list[Call] = []
    with runner.carrying_on(FAILURE, "An agent's calls could not be read back"):
        calls += msgspec.json.Decoder(Call).decode_lines(mirror.read(path))
    return [call for call in calls if call.operation == TOOL or call.operation in INFERENCE]


def path_of(folder: Path, run_id: str) -> Path:
    return folder / f"calls-{run_id}.jsonl"


def _calls(projection: Projection, sizes: bool) -> Iterator[Call]:
    for row in projection.invocations:
        if row.call and not row.aggregate:
            yield _model_call(row.call)
    for operation in (*projection.operations, *(one for row in projection.invocations for one in row.operations)):
        if isinstance(operation.thing.fact, ToolOperation):
            yield _tool_call(operation.thing, sizes)


def _model_call(thing: Thing[InvocationTelemetry]) -> Call:
    fact = thing.fact
    model, response = fact.model, fact.response
    told = {
        "gen_ai.provider.name": model and model.provider,
        "gen_ai.request.model": model and model.requested,
        "gen_ai.response.model": model and model.response,
        "gen_ai.response.id": response and response.id,
        "gen_ai.response.finish_reasons": response and response.finish_reasons,
        **(Usage.of(fact.usage).tokens if fact.usage else {}),
    }
    call = _call(fact.operation.name if fact.operation and fact.operation.name in INFERENCE else "chat", thing, told)
    call.retried = [attempt.error_type or "_OTHER" for attempt in (fact.attempts or [])[:-1]]
    return call


def _tool_call(thing: Thing[ToolOperation], sizes: bool) -> Call:
    tool, result = thing.fact.tool, thing.fact.result
    scopes = {seen.fact.capture.producer for seen in thing.sightings if seen.fact.capture}
    told = {
        "gen_ai.tool.name": tool.name,
        "gen_ai.tool.call.id": tool.call_id,
        "mcp.method.name": "tools/call" if GATEWAY_SCOPE in scopes or tool.name.startswith("mcp__") else None,
        "gitplus.tool.result_bytes": result.bytes if result and sizes else None,
    }
    return _call(TOOL, thing, told)


def _call(operation: str, thing: Thing[Any], told: dict[str, Any]) -> Call:
    error = failure_of(thing.fact) or ""
    own = [key[1] for seen in thing.sightings if (key := own_span(seen.fact))]
    return Call(operation, interval(thing.fact), known(told), error, own=list(dict.fromkeys(own)))
