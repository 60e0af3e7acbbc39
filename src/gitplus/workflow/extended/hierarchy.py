"""A job's part of the native hierarchy (section 9): the job, its agent runs, and their model and tool calls.

Each span is fitted inside its parent. Those below the job restate what Level 2 spans tell, and link to them.
"""

from collections.abc import Iterator
from typing import Any

from gitplus.otlp.signals import CLIENT
from gitplus.records.trace import RESTATES
from gitplus.workflow.extended import bounds, calls, ids
from gitplus.workflow.extended.calls import TOOL, Call
from gitplus.workflow.loose import word
from gitplus.workflow.runtime import job
from gitplus.workflow.runtime.attributes import SYSTEMS
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.job import Job
from gitplus.workflow.runtime.metrics import OTHER
from gitplus.workflow.runtime.payload import INTERNAL, Event, Link, Span, pairs
from gitplus.workflow.runtime.redaction import CAPTURED
from gitplus.workflow.runtime.runner import Runner

RESULTS = {"success": "success", "failure": "failure", "cancelled": "cancellation", "skipped": "skip"}
"""From the words of Actions to those of the CI/CD conventions."""
TASK = "cicd.pipeline.task.name"

_SHIPPED = ("job.name", "error.count", "warning.count", "output.item_count", "engine.id")


def job_spans(runner: Runner, state: Job, root: Context, closing: list[Span]) -> list[Span]:
    """The job's span comes first. `closing` are Level 2's agent spans, and then its conclusion."""
    *agents, conclusion = closing
    told, own = conclusion.told, ids.job_of(root, state.context.span_id)
    began = min((span.times[0] for span in state.setup.spans), default=0) if state.setup else state.started
    end = max(conclusion.times[1], state.started)
    result = RESULTS.get(runner.get("GITPLUS_JOB_STATUS").lower(), "success")
    result = "timeout" if result != "success" and told["gh-aw.run.status"] == "timeout" else result
    shipped = {f"gh-aw.{name}": told.get(f"gh-aw.{name}") for name in _SHIPPED}
    whole = task(runner.job, own, root, (began, end), result, state.resource, shipped)
    whole.links = [Link(state.context.trace_id, state.context.span_id)]
    whole.events = [
        Event("gh_aw.job.setup.completed", state.started),
        *(
            Event("gh_aw.export.failure", state.started, attributes=pairs({"endpoint": said.get("endpoint")}))
            for said in state.diagnostics
            if said.get("event") == "gh_aw.export.failure"
        ),
        *(Event("gh_aw.policy.decision", end, attributes=pairs(one)) for one in _decisions(runner)),
        Event("gh_aw.job.finalization.started", end),
    ]
    spans = [whole]
    for before, agent in zip([None, *agents], agents, strict=False):
        spans += _agent(runner, state, own, _fitted(agent.times, (began, end)), agent)
        if before and before.failed:
            whole.events.append(Event("gh_aw.agent.retry", _fitted(agent.times, (began, end))[0]))
    return spans


def task(
    name: str,
    own: Context,
    root: Context,
    times: tuple[int, int],
    result: str,
    resource: dict[str, Any],
    more: dict[str, Any],
) -> Span:
    """Actions tells a job neither its number nor its address, so these are the span's id and the run's page."""
    told = {
        TASK: name,
        "cicd.pipeline.task.run.id": own.span_id,
        "cicd.pipeline.task.run.result": result,
        "cicd.pipeline.task.run.url.full": resource.get("github.actions.run_url"),
    }
    return job.span(name, own, root.span_id, times, told | more, error=error_of(result))


def error_of(result: str) -> tuple[str, str] | None:
    return (result, "") if result in ("failure", "timeout") else None


def _agent(runner: Runner, state: Job, parent: Context, times: tuple[int, int], shipped: Span) -> Iterator[Span]:
    told, own = shipped.told, parent.child()
    engine = word(told, "gh-aw.engine.id")
    attributes = {key: told.get(key) for key in ("gen_ai.provider.name", "gen_ai.request.model", "gh-aw.turns")}
    attributes |= {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": engine, RESTATES: True}
    name = f"invoke_agent {engine}" if engine in SYSTEMS else "invoke_agent"
    error = (word(told, "error.type"), "") if shipped.failed else None
    span = job.span(name, own, parent.span_id, times, attributes, error=error)
    span.links = [Link(shipped.trace_id, shipped.span_id)]
    yield span
    for call in calls.load(runner, calls.path_of(job.folder_of(runner, state.context), shipped.span_id)):
        yield _call(runner, call, own, times, shipped.trace_id)


def _call(runner: Runner, call: Call, parent: Context, within: tuple[int, int], trace_id: str) -> Span:
    if call.operation == TOOL:
        subject = bounds.tool(word(call.told, "gen_ai.tool.name"))
    else:
        subject = bounds.model(word(call.told, "gen_ai.request.model"), runner.get("GH_AW_INFO_MODEL"))
    name = call.operation if subject in ("", OTHER) else f"{call.operation} {subject}"
    times = _fitted(call.times or (within[1], within[1]), within)
    told = call.told | {"gen_ai.operation.name": call.operation, RESTATES: True}
    told[CAPTURED] = None if runner.capture == "none" else runner.capture
    kind = INTERNAL if call.operation == TOOL and "mcp.method.name" not in told else CLIENT
    span = job.span(name, parent.child(), parent.span_id, times, told, kind, (call.error, "") if call.error else None)
    span.links = [Link(trace_id, span_id) for span_id in call.own]
    span.events = [Event("gh_aw.model.retry", times[0], attributes=pairs({"error.type": why})) for why in call.retried]
    return span


def _fitted(times: tuple[int, int], within: tuple[int, int]) -> tuple[int, int]:
    start, end = (min(max(moment, within[0]), within[1]) for moment in times)
    return start, max(start, end)


def _decisions(runner: Runner) -> Iterator[dict[str, str]]:
    """Whether the actor may start the agent, what threat detection found, and whether content may be captured."""
    made = {}
    if "GITPLUS_ACTIVATED" in runner.environ:
        made["activation"] = runner.get("GITPLUS_ACTIVATED") == "true"
    if runner.get("GH_AW_DETECTION_CONCLUSION") in ("success", "failure"):
        made["threat_detection"] = runner.get("GH_AW_DETECTION_CONCLUSION") == "success"
    if runner.wants_content:
        made["capture_content"] = runner.capture == "full"
    for policy, allowed in made.items():
        yield {"gh-aw.policy.name": policy, "gh-aw.policy.decision": "allow" if allowed else "deny"}
