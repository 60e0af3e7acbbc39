"""The first step of a job: find its trace, tell later steps and jobs, and send the setup span."""

import json
import sys
import time
from pathlib import Path
from typing import Any

from gitplus.workflow import names
from gitplus.workflow.extended import ids
from gitplus.workflow.loose import known
from gitplus.workflow.names import ENDPOINT, JOB_FOLDER, MODE
from gitplus.workflow.runtime import attributes, context, endpoints, job, mirror
from gitplus.workflow.runtime.context import Context
from gitplus.workflow.runtime.delivery import FLUSH_SECONDS, deliver
from gitplus.workflow.runtime.job import Job
from gitplus.workflow.runtime.payload import Span
from gitplus.workflow.runtime.runner import Runner

MISSING_CONFIGURATION = 78
"""The only exit status that fails the step: `EX_CONFIG` of sysexits."""

_HELPERS = Path(__file__).with_name("helpers")


def set_up(runner: Runner) -> int:
    """Returns the exit status, and never raises."""
    with runner.carrying_on("gh_aw.setup.failure", "This job sends no telemetry"):
        return _set_up(runner)
    return 0


def _set_up(runner: Runner) -> int:
    start = time.time_ns()
    endpoints.mask(runner)
    event, resource = context.event_of(runner), attributes.resource(runner)
    caller = context.caller_of(runner, event)
    common = attributes.triggering(event) | attributes.common(runner, resource, caller, start)
    theirs = context.active(runner) if runner.get("GITPLUS_ADOPT") else None
    if theirs and theirs.span_id:
        state = Job(theirs, time.time_ns(), resource, common, adopted=True)
        span = _adopt(runner, state, start)
    else:
        parent = context.incoming(runner, caller)
        state = Job(parent.child(), time.time_ns(), resource, common)
        span = _span(runner, state, parent.span_id, start)
        _install_helpers(runner)
    _announce(runner, state, span.parent_span_id)
    if runner.signals:
        state.root = ids.root_of(runner, state.context, detached=context.is_dispatched(event, caller))
        if not span.parent_span_id and state.root.trace_id == span.trace_id:  # Or the trace would have two roots.
            span.parent_span_id = ids.job_of(state.root, span.span_id).span_id
    state.setup = job.record(runner, state.wrap(span), to_mirror=not state.adopted)
    state.save(runner)

    found = endpoints.resolve(runner)
    if runner.get(ENDPOINT) in found.refused:  # No gateway or SDK may use what we refused to.
        runner.hand_on("GITHUB_ENV", {ENDPOINT: ""})
    at_once = not runner.signals or ("traces" in runner.signals and runner.get(MODE) in ("", "direct"))
    if state.context.sampled and at_once:
        work = {place: (destination, [state.setup]) for place, destination in found.usable.items()}
        state.delivered = [place for place, sent in deliver(runner, work, FLUSH_SECONDS).items() if sent.whole]
    state.diagnostics = runner.diagnostics
    state.save(runner)
    return MISSING_CONFIGURATION if found.fatal else 0


def _span(runner: Runner, state: Job, parent: str, start: int) -> Span:
    told = attributes.with_custom(runner, state.common)
    return job.span(job.built_in_name(runner, "setup"), state.context, parent, (start, state.started), told)


def _adopt(runner: Runner, state: Job, start: int) -> Span:
    """gh-aw's action has written the setup span to the mirror. It keeps all that it has, and gains what it lacks."""
    mirrored = (found for payload in job.read(runner.mirror)[0] for found in payload.walk())
    found = next((found for found in mirrored if found[2].span_id == state.context.span_id), None)
    if found is None:
        return _span(runner, state, "", start)
    resource, scope, theirs = found
    state.resource |= resource.told | attributes.own_resource(runner)
    state.common |= theirs.told
    state.version = scope.version
    ours = _span(runner, state, theirs.parent_span_id, theirs.times[0])
    ours.name, ours.end_time_unix_nano = theirs.name, theirs.end_time_unix_nano
    return ours


def _announce(runner: Runner, state: Job, parent: str) -> None:
    """Later jobs hang from this job's parent, or from its setup span if it has none."""
    own = state.context
    for_children = json.dumps(_aw_context(runner, state), separators=(",", ":"))
    variables = {
        names.STARTED: str(state.started // 10**6),
        JOB_FOLDER: str(job.folder_of(runner, own)),
        "GITPLUS_PYTHON": sys.executable,
        "GITPLUS_AW_CONTEXT": for_children,
    }
    outputs = {
        "trace-id": own.trace_id,
        "span-id": own.span_id,
        "parent-span-id": parent or own.span_id,
        "traceparent": own.traceparent,
        "next-traceparent": Context(own.trace_id, parent or own.span_id, own.sampled).traceparent,
        "aw-context": for_children,
    }
    runner.hand_on("GITHUB_ENV", own.variables | variables)
    runner.hand_on("GITHUB_OUTPUT", outputs)


def _aw_context(runner: Runner, state: Job) -> dict[str, Any]:
    """What a called or dispatched workflow, ours or gh-aw's, needs to continue this trace."""
    own, common = state.context, state.common
    told = {
        "otel_trace_id": own.trace_id,
        "otel_parent_span_id": own.span_id,
        "traceparent": own.traceparent,
        "repo": runner.get("GITHUB_REPOSITORY"),
        "run_id": runner.get("GITHUB_RUN_ID"),
        "run_attempt": common["gh-aw.run.attempt"],
        "workflow_id": state.resource.get("github.workflow_ref"),
        "episode_id": common.get("gh-aw.episode.id"),
        "hop_id": common.get("gh-aw.hop.id"),
        "origin_event": common.get("gh-aw.origin.event") or common.get("gh-aw.event_name"),
        "root_repo": common.get("gh-aw.root.repo"),
        "root_workflow_id": common.get("gh-aw.root.workflow_id"),
        "item_type": common.get("gh-aw.trigger.item_type"),
        "item_number": common.get("gh-aw.trigger.item_number"),
    }
    return {key: runner.redactor.text(str(value)) for key, value in known(told).items()}


def _install_helpers(runner: Runner) -> None:
    """Put the JavaScript helpers where newer and older workflows look for gh-aw's."""
    for folder in (runner.temp / "gh-aw" / "actions", runner.folder / "actions"):
        with runner.carrying_on(job.MIRROR_FAILURE, f"The helpers were not copied to {folder}"):
            for helper in _HELPERS.glob("*.cjs"):
                mirror.replace(folder / helper.name, helper.read_bytes())
