"""The last step of a job: end its spans, write them down, send what is waiting, and prepare the artifact."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from gitplus.workflow.runtime import attributes, context, endpoints, job, mirror, payload
from gitplus.workflow.runtime.delivery import Delivery, deliver
from gitplus.workflow.runtime.job import Job
from gitplus.workflow.runtime.payload import Payload
from gitplus.workflow.runtime.results import closing_spans
from gitplus.workflow.runtime.runner import Runner

FLUSH_SECONDS = 10
MANIFEST_VERSION = 1

_is_built_in = re.compile(r"gh-aw\..+\.(?:setup|conclusion|agent)").fullmatch


def conclude(runner: Runner) -> None:
    """The order is that of section 16: spans end, the mirror is written, and only then is anything sent."""
    endpoints.mask(runner)
    setup = context.active(runner)
    if setup is None or not setup.span_id:
        runner.report("gh_aw.context.invalid", "No telemetry was sent, since the job's setup did not run")
        return
    folder = job.folder_of(runner, setup)
    state = job.load(folder) or Job(setup, time.time_ns(), attributes.resource(runner))
    state.context = setup
    opening = [runner.redactor.payload(state.setup)] if state.setup else []
    seen = {setup.span_id}
    elsewhere = _gathered(runner, state, _read(runner, folder / job.SENT), seen)
    waiting = [*_read(runner, folder / job.WAITING), *(_from_gh_aw(runner, state) if state.adopted else ())]
    waiting = _gathered(runner, state, waiting, seen)
    closing = [job.record(runner, state.wrap(span)) for span in closing_spans(runner, state)]

    usable = endpoints.resolve(runner).usable if setup.sampled else {}
    work = {
        place: (destination, [*([] if place in state.delivered else opening), *closing, *waiting])
        for place, destination in usable.items()
    }
    deliveries = deliver(runner, work, FLUSH_SECONDS)
    with runner.carrying_on(job.MIRROR_FAILURE, "The artifact was not written"):
        _write_artifact(runner, state, [*opening, *elsewhere, *waiting, *closing], deliveries)


def _read(runner: Runner, path: Path) -> list[Payload]:
    payloads, unreadable = job.read(path)
    if unreadable:
        runner.report("gh_aw.mirror.read_failure", f"{unreadable} line(s) of the job's mirror are not OTLP spans")
    return payloads


def _from_gh_aw(runner: Runner, state: Job) -> Iterator[Payload]:
    """What gh-aw's helpers wrote to the mirror under this job's setup span."""
    children = defaultdict(list)
    for found in (found for written in job.read(runner.mirror)[0] for found in written.walk()):
        children[found[2].parent_span_id].append(found)
    parents = [state.context.span_id]
    while parents:
        for _, scope, span in children.pop(parents.pop(), ()):
            if not _is_built_in(span.name):
                parents.append(span.span_id)
                yield Payload.of({}, scope, [span])


def _gathered(runner: Runner, state: Job, payloads: list[Payload], seen: set[str]) -> list[Payload]:
    """Spans that untrusted steps wrote: each once, under the job's own resource, and filtered again.

    This step knows the credentials, and theirs did not. Nor can they pass a span off as a built-in one.
    """
    fresh = {span.span_id: (scope, span) for written in payloads for _, scope, span in written.walk()}
    kept = [(scope, span) for scope, span in fresh.values() if not (span.span_id in seen or _is_built_in(span.name))]
    seen.update(fresh)
    return [runner.redactor.payload(line) for line in state.in_lines(kept)]


def _write_artifact(runner: Runner, state: Job, payloads: list[Payload], deliveries: dict[int, Delivery]) -> None:
    """A new folder, so that it holds these two files and nothing that an earlier step put there."""
    folder = job.folder_of(runner, state.context) / f"artifact-{state.context.child().span_id}"
    data = b"".join(payload.encode(line) + b"\n" for line in payloads)
    manifest = {
        "schemaVersion": MANIFEST_VERSION,
        "traceId": state.context.trace_id,
        "sampled": state.context.sampled,
        "redaction": "default",
        "signals": {"spans": sum(1 for line in payloads for _ in line.walk())},
        "files": {"otel.jsonl": {"lines": len(payloads), "bytes": len(data)}},
        "endpoints": [
            {"endpoint": place, "complete": sent.whole and not sent.rejected} for place, sent in deliveries.items()
        ],
        "diagnostics": [
            {key: runner.redactor.text(value) if isinstance(value, str) else value for key, value in told.items()}
            for told in (*state.diagnostics, *runner.diagnostics)
        ],
    }
    mirror.replace(folder / "otel.jsonl", data)
    mirror.replace(folder / "manifest.json", json.dumps(manifest, indent=2).encode() + b"\n")
    name = f"otel-{runner.get('GITHUB_JOB') or 'job'}-{state.context.span_id}"
    runner.hand_on("GITHUB_OUTPUT", {"artifact-name": name, "artifact-path": str(folder)})
