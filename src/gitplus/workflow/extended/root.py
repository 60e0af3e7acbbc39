"""The last job of a run: it ends the `RUN` span, once every job's result is known (sections 9.3 and 16)."""

import time
from pathlib import Path

from gitplus.workflow.extended import hierarchy, ids
from gitplus.workflow.extended.hierarchy import RESULTS, TASK
from gitplus.workflow.extended.shipping import Extras, ship
from gitplus.workflow.runtime import attributes, context, endpoints, job, mirror
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.job import Job
from gitplus.workflow.runtime.payload import SERVER, Link, Span
from gitplus.workflow.runtime.redaction import is_unbounded
from gitplus.workflow.runtime.runner import Runner

_LONGEST_RUN = 36 * 86400 * 10**9
"""Actions ends a run after 35 days. A time further from now than this is not believed."""


def finish(runner: Runner, artifacts: Path) -> None:
    """Never raises."""
    with runner.carrying_on("gh_aw.export.failure", "The run's span was lost"):
        _finish(runner, artifacts)


def _finish(runner: Runner, artifacts: Path) -> None:
    """`GITPLUS_NEEDS` has a line for each job: its name, its result and, if it got so far, its setup span's id."""
    endpoints.mask(runner)
    now, event, resource = time.time_ns(), context.event_of(runner), attributes.resource(runner)
    caller = context.caller_of(runner, event)
    origin = context.incoming(Runner({**runner.environ, "GITPLUS_PARENT": ""}), caller)
    trace = context.from_traceparent(runner.get("GITPLUS_PARENT")) or origin
    root = ids.root_of(runner, trace, detached=context.is_dispatched(event, caller))
    needs = [(*words, "")[:3] for line in runner.get("GITPLUS_NEEDS").splitlines() if len(words := line.split()) > 1]

    measured = _job_spans(artifacts, root, now)
    moments = [moment for span in measured for moment in span.times] or [now]
    start, end = min(moments), max(moments)
    seen = {span.told[TASK] for span in measured}
    unmeasured = [
        hierarchy.task(
            name, ids.job_of(root, setup or name), root, (end, end), RESULTS.get(result, "error"), resource, more
        )
        for name, result, setup in needs
        if name not in seen and (more := {"gh-aw.job.name": name, "gitplus.unmeasured": True})
    ]
    state = Job(root, now, resource, attributes.common(runner, resource, caller, now))
    span = _root_span(runner, state, origin, (start, end), _result({result for _, result, _ in needs}, measured))
    ship(runner, state, Extras(root, [span, *unmeasured]))


def _job_spans(artifacts: Path, root: Context, now: int) -> list[Span]:
    """The artifacts may also hold those of other attempts, and of called workflows."""
    mirrored = (line for path in artifacts.rglob(mirror.NAME) for line in job.read(path)[0])
    spans = (span for line in mirrored for span in line.spans if span.parent_span_id == root.span_id)
    tasks = (span for span in spans if isinstance(span.told.get(TASK), str))
    return [span for span in tasks if all(abs(moment - now) < _LONGEST_RUN for moment in span.times)]


def _result(results: set[str], measured: list[Span]) -> str:
    worst = next((result for result in ("failure", "cancelled", "success") if result in results), "skipped")
    overdue = any(span.told.get("cicd.pipeline.task.run.result") == "timeout" for span in measured)
    return "timeout" if overdue and worst in ("failure", "cancelled") else RESULTS[worst]


def _root_span(runner: Runner, state: Job, origin: Context, times: tuple[int, int], result: str) -> Span:
    """What started the run is its parent if they share a trace, and is linked to otherwise."""
    root, name, attempt = state.context, state.resource["gh-aw.workflow.name"], state.common["gh-aw.run.attempt"]
    told = {
        "cicd.pipeline.name": name,
        "cicd.pipeline.action.name": "RUN",
        "cicd.pipeline.result": result,
        "cicd.pipeline.run.id": runner.get("GITHUB_RUN_ID"),
        "cicd.pipeline.run.url.full": state.resource.get("github.actions.run_url"),
        "gh-aw.run.attempt": int(attempt) if attempt.isdecimal() else None,
        **{f"gh-aw.{key}": state.common.get(f"gh-aw.{key}") for key in ("run.actor", "event_name", "staged")},
    }
    parent = origin.span_id if origin.trace_id == root.trace_id else ""
    title = "RUN" if is_unbounded(name) else f"RUN {name}"
    span = job.span(title, root, parent, times, told, SERVER, hierarchy.error_of(result))
    span.links = [Link(origin.trace_id, origin.span_id)] if origin.span_id and not parent else []
    return span
