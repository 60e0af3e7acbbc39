"""What a span says of a call or an operation, in the words of the GenAI semantic conventions 1.41."""

from typing import Any, NamedTuple

from gitplus.audit.projection import Invocation, Operation
from gitplus.audit.sightings import failure_of
from gitplus.capture.dialects.conventions import INFERENCE
from gitplus.export.rows import id_of
from gitplus.otlp.signals import CLIENT
from gitplus.records import trace

SCHEMA_URL = "https://opentelemetry.io/schemas/1.41.0"
INTERNAL = 1
_RUNS = ("invoke_agent", "invoke_workflow", "create_agent")

Told = dict[str, Any]
"""Attributes. Those that are None are left out."""


class Telling(NamedTuple):
    """A span but for its ids and times."""

    name: str
    kind: int
    attributes: Told
    events: tuple[tuple[str, Told], ...] = ()


def of_invocation(row: Invocation, call: trace.InvocationTelemetry) -> Telling:
    """Only these spans have tokens, so that a backend's sum is that of `usage`."""
    names = _RUNS if row.aggregate else ("chat", *INFERENCE)
    operation = call.operation.name if call.operation and call.operation.name in names else names[0]
    model, response, usage = call.model or trace.Model(), call.response or trace.Response(), call.usage
    first_chunk = call.timing.first_chunk_ms if call.timing else None
    told: Told = _setting(call, row.lane) | {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": model.provider,
        "gen_ai.request.model": model.requested,
        "gen_ai.response.model": model.response,
        "gen_ai.response.id": response.id,
        "gen_ai.response.finish_reasons": response.finish_reasons,
        "gen_ai.response.time_to_first_chunk": None if first_chunk is None else first_chunk / 1000,
        "gitplus.invocation": id_of(row.first),
        "gitplus.cost.usd": row.cost and row.cost.usd,
    }
    if usage:
        told |= {
            "gen_ai.usage.input_tokens": usage.input_tokens,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cache_read_input_tokens,
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_input_tokens,
            "gen_ai.usage.reasoning.output_tokens": usage.reasoning_output_tokens,
            "gitplus.usage.cache_write_1h_input_tokens": usage.cache_write_1h_input_tokens,
            "gitplus.usage.estimator": (usage.estimator or "unknown") if usage.source == "estimated" else None,
        }
    if row.aggregate:
        return Telling(_named(operation, told.get("gen_ai.agent.name")), INTERNAL, told)
    return Telling(
        _named(operation, model.requested or model.response), CLIENT, told, tuple(map(_try, call.attempts or ()))
    )


def of_operation(operation: Operation, home: Invocation | None) -> Telling:
    """A call span that turned out to wrap others gets no operation name, and so reads as no call."""
    fact = operation.thing.fact
    told = _setting(fact, operation.lane) | {"gitplus.invocation": home and id_of(home.first)}
    match fact:
        case trace.ToolOperation(tool=tool, result=result):
            name, subject = "execute_tool", tool.name
            told |= {"gen_ai.tool.name": tool.name, "gen_ai.tool.call.id": tool.call_id, "gen_ai.tool.type": tool.kind}
            told["process.exit.code"] = result and result.exit_code
        case trace.Retrieval(data_source=source):
            name, subject = "retrieval", source or ""
            told["gen_ai.data_source.id"] = source
        case trace.AgentOperation(operation=run) if run.name in _RUNS:
            name, subject = run.name, told.get("gen_ai.agent.name") or ""
        case trace.AgentOperation(operation=run):
            return Telling(f"{run.name} (wrapper)", INTERNAL, told)
        case _:
            event = _event(fact)
            return Telling(event[0], INTERNAL, told, (event,))
    return Telling(_named(name, subject), INTERNAL, told | {"gen_ai.operation.name": name})


def _setting(fact: trace.Sighting, lane: str) -> Told:
    told = {
        "gitplus.lane": lane,
        "gen_ai.conversation.id": fact.conversation and fact.conversation.external_id,
        "error.type": failure_of(fact),
    }
    if agent := fact.agent:
        told |= {"gen_ai.agent.id": agent.id, "gen_ai.agent.name": agent.name, "gen_ai.agent.version": agent.version}
    return told


def _named(operation: str, subject: str | None) -> str:
    return f"{operation} {subject}" if subject else operation


def _try(attempt: trace.Attempt) -> tuple[str, Told]:
    told = {"gen_ai.attempt.index": attempt.index, "gen_ai.attempt.status": attempt.status}
    return "gen_ai.attempt", told | {"error.type": attempt.error_type}


def _event(fact: trace.WorkspaceTransition | trace.ContextCompaction | trace.ContextTruncation) -> tuple[str, Told]:
    if isinstance(fact, trace.WorkspaceTransition):
        trees = {"gitplus.workspace.before_tree": fact.before_tree, "gitplus.workspace.after_tree": fact.after_tree}
        return "gitplus.workspace.transition", trees
    kind = "compaction" if isinstance(fact, trace.ContextCompaction) else "truncation"
    names = ("strategy", "reason", "before_tokens", "after_tokens")
    return f"gitplus.context.{kind}", {f"gitplus.context.{name}": getattr(fact, name, None) for name in names}
