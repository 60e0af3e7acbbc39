"""The spans, metrics and logs of an evaluation (sections 11 to 13). Only news and errors are sent."""

from collections.abc import Mapping
from typing import Any

from gitplus.records import ids
from gitplus.workflow.loose import known
from gitplus.workflow.outcomes.evaluation import Evaluation
from gitplus.workflow.outcomes.rules import RULES
from gitplus.workflow.outcomes.source import Source
from gitplus.workflow.outlet import Outlet, Quiet
from gitplus.workflow.runtime import job
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.logs import Logs
from gitplus.workflow.runtime.metrics import Metrics, one_of
from gitplus.workflow.runtime.payload import SCOPE, Link, Span
from gitplus.workflow.runtime.redaction import MAX_NAME

_PREFIX = "gh-aw.outcome."
_HOUR = 3600
_BOUNDS = (60, 600, *(hours * _HOUR for hours in (1, 4, 12, 24, 72, 168, 336, 720)))


def export(environ: Mapping[str, str], source: Source, found: list[Evaluation], token: str) -> None:
    """A trace of its own, whose spans link to the run's root. It never raises."""
    news = [one for one in found if one.first or one.finding.error or one.newly_untouched]
    if not news:
        return
    runner = Quiet(environ)
    with runner.carrying_on("gh_aw.export.failure", "The outcomes were not exported"):
        runner.mask([token] if token else [])
        outlet, root = Outlet(runner, None, SCOPE), Context.new_trace().child()
        run = source.run_id and str(source.run_id)
        named = {"gh-aw.workflow.name": source.workflow or "unknown", "gh-aw.repository": source.repository}
        # Outside of Actions there is no run of our own, and section 8 requires one.
        outlet.resource = known(named | {"gh-aw.run.id": run, "github.run_id": run}) | outlet.resource
        resource = {key: runner.redactor.text(str(value)) for key, value in outlet.resource.items()}
        metrics, logs = Metrics(resource, news[0].times[0]), Logs(outlet.resource, runner.redactor)
        workflow = source.workflow and runner.redactor.text(source.workflow, MAX_NAME)
        whole = (found[0].times[0], found[-1].times[1])
        spans = [job.span("gh-aw.outcome.collect", root, "", whole, _of_source(source))]
        for one in news:
            own = root.child()
            _measure(metrics, one, workflow, own)
            if one.first or one.finding.error:
                spans.append(_span(one, source, own, root))
                logs.add("gh_aw.outcome.evaluation", "error" if one.finding.error else "info", spans[-1].told, own)
        outlet.send(spans, SCOPE)
        outlet.send_encoded("metrics", metrics.encode(), len(metrics))
        outlet.send_encoded("logs", logs.encode(), len(logs))
    runner.sum_up()


def _of_source(source: Source) -> dict[str, Any]:
    """Each under its present name and under that of version 0.3.0."""
    told = {
        "source_run_id": source.run_id and str(source.run_id),
        "run_id": source.run_id,
        **dict.fromkeys(("source_workflow", "workflow"), source.workflow or "unknown"),
        "repo": source.repository,
    }
    return {_PREFIX + name: value for name, value in told.items()}


def _span(one: Evaluation, source: Source, own: Context, root: Context) -> Span:
    item, finding = one.item, one.finding
    told = {
        "type": item.type,
        "result": finding.result,
        "repo": item.repository or source.repository,
        "url": item.url,
        "detail": finding.detail,
        "created_at": ids.timestamp(item.created) if item.created else None,
        "event": source.event,
        "zero_touch": finding.zero_touch,
        "resolution_sec": one.seconds_until(finding.at),
        "pending_age_sec": one.seconds_until(one.times[1] // 10**6) if finding.result == "pending" else None,
        **finding.counts,
    }
    attributes = _of_source(source) | {_PREFIX + name: value for name, value in told.items()}
    error = (finding.error.kind, finding.error.problem) if finding.error else None
    span = job.span("gh-aw.outcome.evaluate", own, root.span_id, one.times, attributes, error=error)
    span.links = [Link(source.root.trace_id, source.root.span_id)] if source.root else []
    return span


def _measure(metrics: Metrics, one: Evaluation, workflow: str | None, span: Context) -> None:
    kind = {f"{_PREFIX}type": one_of(one.item.type, RULES), f"{_PREFIX}source_workflow": workflow}
    if one.newly_untouched:
        metrics.count("gh_aw.outcome.zero_touch", "{item}", 1, kind, span if one.first else None)
    if one.first or one.finding.error:
        dimensions = kind | {f"{_PREFIX}result": one.finding.result}
        metrics.count("gh_aw.outcome.evaluations", "{evaluation}", 1, dimensions, span)
        if (seconds := one.seconds_until(one.finding.at)) is not None:
            metrics.observe("gh_aw.outcome.resolution.duration", "s", seconds, _BOUNDS, dimensions, span)
